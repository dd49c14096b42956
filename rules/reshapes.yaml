# Reshape, Flatten, Squeeze and Unsqueeze keep the elements in their order, so only the last shape
# of a chain matters. Each rule here holds for empty tensors too.

- define: states_sizes(target, out)
  doc: Each computed entry of the target is the size that the result has, and so is no 0 that copies one.
  value: all(is_const(entry) or entry == size for entry, size in zip(elements(target), shape(out)))

- rule: merge-reshapes
  doc: Only the last shape matters, provided it can be written without the first.
  phase: clean
  cases:
    - match: out = View(View(x))
      emit: Reshaped(x, shape(out))
    - match: Reshape(View(x), target, allowzero=1)
      emit: Reshape(x, target, allowzero=1)
    - match: out = Reshape(View(x), target)
      where:
        - numbers = [size for size in elements(target) if is_const(size)]
        - 0 not in numbers
        - states_sizes(target, out)
        - may_be_empty = not is_const(*elements(target)) and -1 not in numbers
      emit: Reshape(x, target, allowzero=may_be_empty)
  fires:
    - Reshape(Reshape(f32[2,3,4], shape=[6,4]), shape=[0,2,2]) => Reshape(_, shape=[6,2,2])
    - Unsqueeze(Unsqueeze(f32[B,S], axes=[1]), axes=[2]) => Unsqueeze(_, axes=[1,2])
    - Squeeze(Reshape(Relu(f32[B,3]), shape=[0,1,3]), axes=[1]) => Relu(_)
    - Squeeze(Squeeze(f32[1,B,1,S], axes=[0]), axes=[1]) => Squeeze(_, axes=[0,2])
    - Flatten(Unsqueeze(f32[B,S,N], axes=[0]), axis=3) => Flatten(_, axis=2)
    - Reshape(Flatten(f32[B,2,S,3], axis=2), Shape(f32[B,S,6])) => Reshape(_, _, allowzero=1)
    - x = f32[B,S,6]; Reshape(Flatten(x, axis=2), Shape(f32[B,2,S,3]), allowzero=1) => Reshape(_, _, allowzero=1)
    - Reshape(Flatten(f32[...]), shape=[-1,1]) => Reshape(_, shape=[-1,1])
  skips:
    - Reshape(Flatten(f32[B,S,N], axis=2), shape=[0,-1,2]) because 0 not in numbers
    - Reshape(Flatten(f32[B,S,6], axis=2), Shape(f32[B,S,2,3])) because states_sizes(target, out)
    - Reshape(Flatten(f32[B,2,S,3], axis=2), Shape(f32[B,S,6])) because target on onnx/13

- rule: squeeze-computed
  doc: A computed target can do without the last axes of size 1, if they are squeezed at once.
  phase: clean
  match: |
    y = Reshape(x, Concat(*sizes, tail, axis=0), allowzero=literal)
    Squeeze(y, axes=gone)
  where:
    - kept = elements(tail)[:-len(gone)]
    - sorted(gone) == axes(y)[-len(gone):] and elements(tail) == kept + [1 for axis in gone]
  emit: Reshape(x, Concat(*sizes, *([kept] if kept else []), axis=0), allowzero=literal)
  fires:
    - Squeeze(Reshape(f32[N,3], Concat(Shape(f32[B,S]), [3,1], axis=0)), axes=[3]) => Reshape(_, Concat(_, [3], axis=0))
  skips:
    - Squeeze(Reshape(f32[N,3], Concat(Shape(f32[B]), [1,3], axis=0)), axes=[1])
      because sorted(gone) == axes(y)[-len(gone):] and elements(tail) == kept + [1 for axis in gone]

- rule: constant-reshape
  doc: A computed target that only repeats sizes of the input need not be computed.
  phase: clean
  match: out = Reshape(x, target, allowzero=_)
  where:
    - not is_const(target)
  emit: Reshaped(x, shape(out))
  fires:
    - x = f32[B,S,6]; Reshape(x, Concat(Shape(x, end=2), [-1,3], axis=0)) => Reshape(_, shape=[0,0,2,3])
    - Reshape(f32[B,S,6], Concat(Shape(f32[B,S], end=1) * Shape(f32[B,S], start=1), [2,3], axis=0))
      => Reshape(_, shape=[-1,2,3])
  skips:
    - Reshape(f32[2,6], shape=[-1,3]) because not is_const(target)
    - Reshape(f32[B,S], Shape(f32[S,B])) because emit

- define: are_numbers(inputs)
  doc: Each is absent, or has one element.
  value: all(c == none or prod(shape(c)) == 1 for c in inputs)

- define: add_no_axes(inputs, n)
  doc: Each is absent, or has at most n axes.
  value: all(c == none or rank(c) <= n for c in inputs)

- rule: elementwise-before-reshape
  doc: An elementwise operator does not care for shapes, so a reshape can wait, and meet the next.
  cases:
    - match: |
        view = Op(kind, x, *sizes, **how)
        out = Op(name, *before, view, *after, **rest)
      where:
        - kind in ["Reshape", "Flatten", "Squeeze", "Unsqueeze"]
        - is_elementwise(name)
        - are_numbers([*before, *after])
        - add_no_axes([*before, *after], min(rank(x), rank(view)))
      emit: Op(kind, Op(name, *before, x, *after, **rest), *sizes, **how)
    - match: |
        view = Op(kind, x, *sizes, **how)
        other = View(y)
        Op(name, view, other, **rest)
      where:
        - kind in ["Reshape", "Flatten", "Squeeze", "Unsqueeze"]
        - is_elementwise(name)
        - shape(x) == shape(y) and shape(view) == shape(other)
      emit: Op(kind, Op(name, x, y, **rest), *sizes, **how)
  fires:
    - Relu(Reshape(f32[2,6], shape=[3,4])) => Reshape(Relu(_), _)
    - 2 - Unsqueeze(f32[B,6], axes=[1]) => Unsqueeze(2 - _, axes=[1])
    - Clip(Flatten(f32[2,3,2]), none, 0.5) => Flatten(Clip(_, none, _))
    - Flatten(f32[B,3,2]) / Reshape(f32[B,3,2], shape=[0,6]) => Flatten(_ / _)
  skips:
    - Relu(Transpose(f32[2,2])) because kind in ["Reshape", "Flatten", "Squeeze", "Unsqueeze"]
    - Softmax(Reshape(f32[2,6], shape=[3,4])) because is_elementwise(name)
    - Reshape(f32[2,6], shape=[3,4]) + const(f32[4]) because are_numbers([*before, *after])
    - Reshape(f32[6], shape=[2,3]) + const(f32[1,1]) because add_no_axes([*before, *after], min(rank(x), rank(view)))
    - Transpose(f32[2,2]) + Flatten(f32[2,2]) because kind in ["Reshape", "Flatten", "Squeeze", "Unsqueeze"]
    - MatMul(Reshape(f32[4,4], shape=[4,2,2]), Reshape(f32[4,4], shape=[4,2,2])) because is_elementwise(name)
    - Unsqueeze(f32[3], axes=[0]) + Unsqueeze(f32[3], axes=[1])
      because shape(x) == shape(y) and shape(view) == shape(other)
    - v = Flatten(f32[2,3,2]); Relu(v), v because cost

- rule: unflatten-gemm
  doc: MatMul takes leading axes itself, so rows need not be flattened for it and restored after.
  phase: clean
  match: |
    rows = View(x)
    product = Gemm(rows, w, c, transB=t)
    out = View(product)
  where:
    - shape(out)[-1] == shape(product)[1] and 2 < rank(out) <= 4
    - c == none or rank(c) < 2 or shape(c)[0] == 1
    - c == none or shape(x)[:-1] == shape(out)[:-1] # or an Add only takes the place of a Reshape
  emit: |
    y = MatMul(Reshaped(x, [*shape(out)[:-1], shape(rows)[1]]), Transpose(w) if t else w)
    y + c if c else y
  fires:
    - x = f32[B,S,4]; Reshape(Gemm(Reshape(x, shape=[-1,4]), const(f32[4,4]), const(f32[4])), Shape(x), allowzero=1)
      => MatMul(_, _) + _
    - Reshape(Gemm(Flatten(f32[2,3,4], axis=2), const(f32[5,4]), transB=1), shape=[2,3,5]) => MatMul(_, _)
  skips:
    - Reshape(Gemm(Flatten(f32[2,3,4], axis=2), const(f32[4,6])), shape=[3,6,2])
      because shape(out)[-1] == shape(product)[1] and 2 < rank(out) <= 4
    - Reshape(Gemm(Flatten(f32[2,3,4], axis=2), const(f32[4,5]), f32[6,5]), shape=[2,3,5])
      because c == none or rank(c) < 2 or shape(c)[0] == 1
    - Reshape(Gemm(Flatten(f32[2,3,2,2], axis=2), const(f32[4,5]), f32[5]), shape=[2,3,5])
      because c == none or shape(x)[:-1] == shape(out)[:-1]

- rule: gemm-between-transposes
  doc: A product treats all rows alike, so they can be put in their final order before it.
  phase: clean
  match: |
    t = Transpose(x, perm=p); rows = View(t)
    product = Gemm(rows, w, c, transB=flipped)
    y = View(product)
    out = Transpose(y, perm=[1, 0, 2])
  where:
    - shape(y) == shape(t)[:2] + shape(product)[1:] and prod(shape(t)[2:]) == shape(rows)[1]
    - c == none or rank(c) < 2 or shape(c)[0] == 1
  emit: |
    moved = Reshaped(Permuted(x, [p[1], p[0], *p[2:]]), shape(out)[:2] + shape(rows)[1:])
    is_shared = flipped and uses(w) > 1 # so that its transpose would be a second copy
    z = Product(moved, w, 1, [0, 1, 2], [1, 0]) if is_shared else MatMul(moved, Transpose(w) if flipped else w)
    PlusMultiple(z, c, 1)
  fires:
    - rows = Reshape(Transpose(f32[B,2,S,3], perm=[2,0,1,3]), [-1,6]);
      Transpose(Reshape(Gemm(rows, const(f32[4,6]), f32[4], transB=1), Shape(f32[S,B,4]), allowzero=1), perm=[1,0,2])
      => MatMul(Reshape(Transpose(_, perm=[0,2,1,3]), [0,0,6]), _) + _
  skips:
    - Transpose(Reshape(Gemm(Reshape(Transpose(f32[2,3,4], perm=[1,0,2]), [6,4]), f32[4,4]), [2,3,4]), perm=[1,0,2])
      because shape(y) == shape(t)[:2] + shape(product)[1:] and prod(shape(t)[2:]) == shape(rows)[1]
    - Transpose(Reshape(Gemm(Reshape(Transpose(f32[2,3,4], perm=[1,0,2]), [6,4]), f32[4,4], f32[6,4]), [3,2,4]), perm=[1,0,2])
      because c == none or rank(c) < 2 or shape(c)[0] == 1

- rule: unflatten-computed
  doc: A product on the axes that its operands had needs no shapes to be computed, as an exported Einsum does.
  phase: clean
  cases:
    - match: |
        rows = View(x)
        out = Reshape(Product(rows, w, 1, [0, 1], pw), target, allowzero=_)
      where:
        - not is_const(target) and is_const(w) and rank(w) == 2
        - n in [2, 3]
        - shape(out)[:n] == shape(x)[:n] and prod(shape(x)[n:]) == shape(rows)[1]
      emit: Reshaped(MatMul(Reshaped(x, [*shape(x)[:n], shape(rows)[1]]), Permuted(w, pw)), shape(out))
    - match: |
        left = View(a); right = View(b)
        out = Reshape(MatMul(left, Permuted(right, p)), target, allowzero=_)
      where:
        - not is_const(target) and p[0] == 0
        - batch = shape(out)[:2]
        - shape(left)[:-2] == shape(right)[:-2] == [prod(batch)]
      emit: |
        first, second = Reshaped(a, batch + shape(left)[1:]), Reshaped(b, batch + shape(right)[1:])
        Reshaped(MatMul(first, Permuted(second, [0, *[axis + 1 for axis in p]])), shape(out))
  fires:
    - x = f32[B,S,4]; Reshape(Gemm(Reshape(x, [-1,4]), const(f32[6,4]), transB=1), Shape(f32[B,S,2,3,1]), allowzero=1)
      => Reshape(MatMul(_, _), [0,0,2,3,1])
    - a = Reshape(f32[B,2,1,3,4], [-1,3,4]); b = Reshape(f32[B,2,5,1,4], [-1,5,4]);
      Reshape(MatMul(a, Transpose(b, perm=[0,2,1])), Shape(f32[B,2,3,5,1]), allowzero=1)
      => Unsqueeze(MatMul(Squeeze(_, axes=[2]), Transpose(Squeeze(_, axes=[3]), perm=[0,1,3,2])), axes=[4])
  skips:
    - Reshape(MatMul(Reshape(f32[2,3,4], [6,4]), const(f32[4,6])), [2,3,2,3])
      because not is_const(target) and is_const(w) and rank(w) == 2
    - Reshape(MatMul(Reshape(f32[B,3,4], [-1,6]), const(f32[6,6])), Shape(f32[B,3,2,2]), allowzero=1)
      because shape(out)[:n] == shape(x)[:n] and prod(shape(x)[n:]) == shape(rows)[1]
    - a = Reshape(f32[2,2,3,3], [4,3,3]); Reshape(MatMul(a, a), [2,2,3,3]) because not is_const(target) and p[0] == 0
    - Reshape(MatMul(Reshape(f32[B,2,3,3], [-1,3,3]), Reshape(f32[9], [1,3,3])), Shape(f32[B,2,3,3]), allowzero=1)
      because shape(left)[:-2] == shape(right)[:-2] == [prod(batch)]

- define: is_rebatched(x, view, out)
  doc: x holds the matrices of `view` under the batch axes of `out`.
  value: shape(x) == shape(out)[:-2] + shape(view)[-2:]

- define: has_product_shape(out, a, w)
  doc: w is a matrix, and `out` has the shape of its product with a.
  value: rank(w) == 2 and shape(a) == shape(out)[:-1] + shape(w)[:1] and shape(out)[-1] == shape(w)[1]

- define: is_no_harder(new, old)
  doc: Many backends have no product of more than four axes, so none is made where the model had none.
  value: rank(new) <= max(rank(old), 4)

- rule: unflatten-matmul
  doc: MatMul takes any batch axes, so they need not be flattened for it and restored after.
  cases:
    - match: |
        left = View(a); right = View(b)
        out = View(MatMul(left, right))
      where:
        - rank(left) > 2 and shape(left)[:-2] == shape(right)[:-2]
        - is_rebatched(a, left, out) and is_rebatched(b, right, out)
        - shape(out)[-2:] == [shape(a)[-2], shape(b)[-1]]
        - is_no_harder(out, left)
      emit: MatMul(a, b)
    - match: |
        rows = View(a)
        out = View(MatMul(rows, w))
      where:
        - has_product_shape(out, a, w)
        - is_no_harder(out, rows)
      emit: MatMul(a, w)
  fires:
    - Reshape(MatMul(Reshape(Abs(f32[2,3,4,5]), shape=[6,4,5]), Reshape(Exp(f32[2,3,5,2]), shape=[6,5,2])), shape=[2,3,4,2])
      => MatMul(Abs(_), Exp(_))
    - Reshape(MatMul(Flatten(Abs(f32[2,3,4]), axis=2), f32[4,5]), shape=[2,3,5]) => MatMul(Abs(_), _)
  skips:
    - Reshape(MatMul(Reshape(f32[2,3,4,5], shape=[6,4,5]), Reshape(f32[2,3,5,2], shape=[6,5,2])), shape=[2,3,2,4])
      because shape(out)[-2:] == [shape(a)[-2], shape(b)[-1]]
    - Reshape(MatMul(Reshape(f32[2,3,4,5], shape=[6,4,5]), Reshape(f32[6,5,2], shape=[6,5,2])), shape=[2,3,4,2])
      because is_rebatched(a, left, out) and is_rebatched(b, right, out)
    - Reshape(MatMul(Reshape(f32[4,3,5], shape=[2,2,1,3,5]), Reshape(f32[4,5,2], shape=[2,1,2,5,2])), shape=[8,3,2])
      because rank(left) > 2 and shape(left)[:-2] == shape(right)[:-2]
    - Reshape(MatMul(Reshape(f32[2,3,4], shape=[2,3,4]), f32[2,4,5]), shape=[3,2,5])
      because has_product_shape(out, a, w)
    - Reshape(MatMul(Reshape(f32[2,2,2,3,4], shape=[24,4]), f32[4,5]), shape=[2,2,2,3,5]) because is_no_harder(out, rows)
    - a = Reshape(f32[2,2,2,3,3], shape=[8,3,3]); Reshape(MatMul(a, a), shape=[2,2,2,3,3]) because is_no_harder(out, left)

- rule: unsqueezed-matmul-operand
  doc: MatMul gives an operand leading axes of size 1 by itself.
  match: |
    wide = Unsqueeze(w, axes=added)
    MatMul(x, wide)
  where:
    - added == range(len(added)) and rank(w) >= 2 and rank(wide) <= rank(x)
  emit: MatMul(x, w)
  fires:
    - MatMul(f32[B,2,3,4], Unsqueeze(Abs(f32[2,4,N]), axes=[0])) => MatMul(_, Abs(_))
  skips:
    - MatMul(f32[2,2,3,4], Unsqueeze(f32[2,4,5], axes=[1]))
      because added == range(len(added)) and rank(w) >= 2 and rank(wide) <= rank(x)

- rule: conv-of-one-place
  doc: A convolution of rows that have one place each is a product of matrices.
  enabling: true
  match: |
    rows = View(x)
    y = Conv(rows, w, b, kernel_shape=_, strides=_, dilations=_)
  where:
    - is_const(w) and prod(shape(w)[2:]) == 1 and prod(shape(rows)[2:]) == 1
  emit: Unsqueeze(Gemm(Reshaped(x, shape(rows)[:2]), Flatten(w), b, transB=1), axes=axes(y)[2:])
  fires:
    - Conv(Unsqueeze(f32[B,4], axes=[-1]), const(f32[3,4,1]), f32[3]) => Unsqueeze(Gemm(_, _, _, transB=1), axes=[2])
    - Conv(Reshape(f32[1,B,4], [-1,4,1,1]), const(f32[3,4,1,1]))
      => Unsqueeze(Gemm(Squeeze(_, axes=[0]), _, transB=1), axes=[2,3])
  skips:
    - Conv(Unsqueeze(f32[B,4], axes=[2]), f32[3,4,1])
      because is_const(w) and prod(shape(w)[2:]) == 1 and prod(shape(rows)[2:]) == 1
