# An Einsum that is a simpler operator becomes it, which other rules and more runtimes understand.

- define: ends_with(labels, ending)
  doc: An operand with the labels `ending` lines up with these when it is broadcast.
  value: len(ending) <= len(labels) and labels[len(labels) - len(ending):] == ending

- rule: einsum-of-one
  doc: An Einsum of one operand sums the axes that its result lacks, and orders the rest.
  phase: clean
  match: y = Einsum(x, equation=_)
  where:
    - have, want = subscripts(y)
    - are_distinct(have)
  emit: Relabelled(x, have, want)
  fires:
    - Einsum(f32[2,3,4], equation="abc->cab") => Transpose(_, perm=[2,0,1])
    - Einsum(f32[2,3,4], equation="...j->...") => ReduceSum(_, axes=[2], keepdims=0)
    - Einsum(Abs(f32[2,3]), equation="ij") => Abs(_)
  skips:
    - Einsum(f32[3,3], equation="ii->i") because are_distinct(have)

- rule: einsum-to-mul
  doc: An Einsum that sums nothing, and whose operands broadcast as they stand, multiplies them.
  phase: clean
  match: y = Einsum(a, b, equation=_)
  where:
    - left, right, result = subscripts(y)
    - ends_with(result, left) and ends_with(result, right)
  emit: a * b
  fires:
    - Einsum(f32[2,3], f32[3], equation="ij,j->ij") => _ * _
  skips:
    - Einsum(f32[3,3], f32[3], equation="ij,i->ij") because ends_with(result, left) and ends_with(result, right)

- define: is_matmul(a, b, result)
  doc: MatMul takes operands with the labels a and b to that result.
  value: |
    batch = a[:-2] if len(a) > len(b) else b[:-2]
    lines_up = ends_with(batch, a[:-2]) and ends_with(batch, b[:-2])
    lines_up and result == batch + a[-2:-1] + b[-2:][1:]

- rule: einsum-to-matmul
  doc: An Einsum that sums two operands over one axis is a matrix product, here with one Transpose at most.
  phase: clean
  enabling: true
  match: y = Einsum(first, second, equation=_)
  where:
    - one, two, result = subscripts(y)
    - a, b, la, lb in [[first, second, one, two], [second, first, two, one]]
    - inner = without(la, result)
    - len(inner) == 1 and without(lb, result) == inner
    - shape(a)[positions(inner, la)] == shape(b)[positions(inner, lb)]
    - columns = among(result, lb)
    - ma, mb = among(result, la) + inner, columns[:-1] + inner + columns[-1:]
    - is_matmul(ma, mb, result)
    - (la == ma and len(lb) == len(mb)) or (lb == mb and len(la) == len(ma))
  emit: MatMul(Permuted(a, positions(ma, la)), Permuted(b, positions(mb, lb)))
  fires:
    - Einsum(Abs(f32[B,2,3,4]), Exp(f32[B,2,4,5]), equation="bhij,bhjd->bhid") => MatMul(Abs(_), Exp(_))
    - Einsum(f32[2,4,4], f32[2,4,4], equation="...id,...jd->...ij") => MatMul(_, Transpose(_, perm=[0,2,1]))
    - Einsum(Exp(f32[4,5]), Abs(f32[2,3,4]), equation="df,bsd->bsf") => MatMul(Abs(_), Exp(_))
    - Einsum(Abs(f32[3,4]), Exp(f32[4]), equation="ij,j") => MatMul(Abs(_), Exp(_))
    - Einsum(f32[4], f32[4], equation="i,i") => MatMul(_, _)
  skips:
    - Einsum(f32[2,3,4], f32[3,4,5], equation="abc,bcd->ad") because len(inner) == 1 and without(lb, result) == inner
    - Einsum(f32[3,N], f32[4,5], equation="ij,jk->ik")
      because shape(a)[positions(inner, la)] == shape(b)[positions(inner, lb)]
    - Einsum(f32[3,3], f32[3,3], equation="ij,ij->i") because is_matmul(ma, mb, result)
    - Einsum(f32[2,3,4,5], f32[2,3,4,5], equation="bqhd,bkhd->bhqk")
      because (la == ma and len(lb) == len(mb)) or (lb == mb and len(la) == len(ma))

- rule: einsum-of-heads
  doc: A dense layer that splits its result into heads, or that joins them, is a MatMul where they are merged.
  cases:
    - match: |
        y = Einsum(x, w, equation=_)
        out = View(y | y + b)
      where:
        - rows, weights, result = subscripts(y)
        - are_distinct(rows + weights[1:]) and weights[0] == rows[-1] and result == rows[:-1] + weights[1:]
        - is_const(w, b) and shape(w)[0] == shape(x)[-1] and (b == none or shape(b) == shape(w)[1:])
        - shape(out) == shape(x)[:-1] + [prod(shape(w)[1:])]
      emit: PlusMultiple(MatMul(x, Flatten(w)), b and Reshape(b, shape=[-1]), 1)
    - match: |
        heads = View(x)
        y = Einsum(heads, w, equation=_)
      where:
        - rows, weights, result = subscripts(y)
        - are_distinct(rows + weights[2:]) and weights[:-1] == rows[-2:] and result == rows[:-2] + weights[2:]
        - is_const(w) and shape(w)[:2] == shape(heads)[-2:] and shape(x) == shape(y)[:-1] + [prod(shape(w)[:2])]
      emit: MatMul(x, Flatten(w, axis=2))
  fires:
    - Reshape(Einsum(f32[B,S,4], const(f32[4,2,3]), equation="abc,cde->abde") + const(f32[2,3]), [0,0,6]) => MatMul(_, _) + _
    - Einsum(Reshape(f32[B,S,6], [0,0,2,3]), const(f32[2,3,4]), equation="abcd,cde->abe") => MatMul(_, _)
  skips:
    - Reshape(Einsum(f32[B,4], const(f32[4,2,2]), equation="ac,cde->aed"), [0,4])
      because are_distinct(rows + weights[1:]) and weights[0] == rows[-1] and result == rows[:-1] + weights[1:]
    - Reshape(Einsum(f32[B,4], const(f32[4,2,3]), equation="ac,cde->ade") + const(f32[3]), [0,6])
      because is_const(w, b) and shape(w)[0] == shape(x)[-1] and (b == none or shape(b) == shape(w)[1:])
    - Reshape(Einsum(f32[B,4], const(f32[4,2,3]), equation="ac,cde->ade"), [-1,3])
      because shape(out) == shape(x)[:-1] + [prod(shape(w)[1:])]
    - Einsum(Reshape(f32[B,4], [0,2,2]), const(f32[2,2,3]), equation="acd,dce->ae")
      because are_distinct(rows + weights[2:]) and weights[:-1] == rows[-2:] and result == rows[:-2] + weights[2:]
    - Einsum(Reshape(f32[3,8], [6,2,2]), const(f32[2,2,3]), equation="acd,cde->ae")
      because is_const(w) and shape(w)[:2] == shape(heads)[-2:] and shape(x) == shape(y)[:-1] + [prod(shape(w)[:2])]
