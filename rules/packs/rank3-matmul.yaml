# For backends whose only product is TOSA's MATMUL: [N,H,C] by [N,C,W], with no broadcasting.
#
# Shapes are computed in the graph, so that any axis may be dynamic. The built-in rules then turn
# them into constants where they can.

- define: Contraction(name, a, between, b, after)
  doc: MatMul, or a quantized product with one scale and zero point for each operand, and its other inputs.
  forms:
    - is: MatMul(a, b)
      where:
        - name, between, after = "MatMul", [], []
    - is: MatMulInteger(a, b, za, zb)
      where:
        - name, between, after = "MatMulInteger", [], [za, zb]
        - are_single(after)
    - is: QLinearMatMul(a, sa, za, b, sb, zb, sy, zy)
      where:
        - name, between, after = "QLinearMatMul", [sa, za], [sb, zb, sy, zy]
        - are_single(between + after)

- define: are_single(parameters)
  doc: Each is absent, or one number.
  value: all(x == none or (rank(x) <= 1 and prod(shape(x)) == 1) for x in parameters)

- define: is_rank3(a, b)
  doc: The operands are known to have TOSA's shapes.
  value: (rank(a) == rank(b) == 3 and shape(a)[0] == shape(b)[0]) | false

- define: Sizes(x, start, stop)
  doc: The sizes of a range of x's axes, as a tensor.
  emit: Slice(Shape(x), starts=[start], ends=[stop], axes=[0])

- define: Count(x, start, stop)
  doc: The product of the sizes of a range of x's axes, as a tensor of one element.
  emit: ReduceProd(Sizes(x, start, stop), axes=[0]) if shape(x)[start:stop] else [1]

- define: ShapedAs(x, sizes)
  doc: x reshaped to the tensors `sizes`, joined, among which 0 means 0.
  emit: |
    joined = Concat(*sizes, axis=0)
    (Reshape(x, joined, allowzero=1)
     | Reshape(x, shape=reshape_spec(x, elements(joined)))
     | Reshape(ZerosToCopy(x, shape(joined)[0]), joined))

- define: BatchedLike(x, other)
  doc: x, broadcast along the other operand's batch axes.
  emit: |
    (x if fits_batch(other, x)
     else Expand(x, Concat(Sizes(other, 0, -2), [1, 1], axis=0)))

- define: fits_batch(x, other)
  doc: x's batch axes are known not to enlarge the other operand's.
  value: |
    sizes = shape(x)[:-2]
    room = shape(other)[rank(other) - rank(x):-2]
    (rank(x) <= rank(other) and all(n == 1 or n == m for n, m in zip(sizes, room))) | false

- rule: spell-out-product
  doc: A product's transposes, factor and bias are operators of their own.
  phase: lower
  match: FlaggedProduct(a, b, alpha, pa, pb, c, beta)
  emit: PlusMultiple(PlainProduct(a, b, alpha, pa, pb), c, beta)
  fires:
    - Gemm(f32[4,4], f32[5,4], f32[5], alpha=2, beta=3, transB=1) => MatMul(_, Transpose(_)) * 2 + _ * 3
    - Gemm(f32[4,3], f32[4,5], transA=1) => MatMul(Transpose(_), _)
    - ms.FusedMatMul(f32[3,2,4], f32[2,5,4], transBatchA=1, transB=1)
      => MatMul(Transpose(_, perm=[1,0,2]), Transpose(_, perm=[0,2,1]))
  skips:
    - Gemm(i32[3,4], i32[4,5], alpha=0.5) because emit

- define: outlasting(x, labels, result)
  doc: The labels of x that are not summed ahead of a product. An empty sum there would not cancel the other's NaN.
  value: "[label for label, n in zip(labels, shape(x)) if label in result or not ((n > 0) | false)]"

- rule: einsum-as-product
  doc: An Einsum of two operands multiplies them once their batch, kept and summed axes are grouped.
  phase: lower
  match: y = Einsum(a, b, equation=_)
  where:
    - la, lb, result = subscripts(y)
    - shared = among(la, lb)
    - are_distinct(la) and are_distinct(lb)
    - shape(a)[positions(shared, la)] == shape(b)[positions(shared, lb)]
  emit: |
    batch, inner = among(shared, result), without(shared, result)
    rows, columns = without(outlasting(a, la, result), lb), without(outlasting(b, lb, result), la)
    left, right = Relabelled(a, la, batch + rows + inner), Relabelled(b, lb, batch + inner + columns)
    n, h, c = len(batch), len(batch + rows), len(batch + inner)
    product = MatMul(ShapedAs(left, [Count(left, 0, n), Count(left, n, h), Count(left, h, rank(left))]),
                     ShapedAs(right, [Count(left, 0, n), Count(left, h, rank(left)), Count(right, c, rank(right))]))
    Relabelled(ShapedAs(product, [Sizes(left, 0, h), Sizes(right, c, rank(right))]), batch + rows + columns, result)
  fires:
    - Einsum(f32[B,3,2,4], f32[B,5,2,4], equation="bqhd,bkhd->bhqk") => Reshape(MatMul(_, _), _, **_)
    - Einsum(f32[2,3,4], f32[4,3,5], equation="abc,cbd->da") => Transpose(Reshape(MatMul(_, _), _, **_))
    - Einsum(f32[2,3], f32[3,4], equation="ij,jk->i") => Reshape(MatMul(_, Reshape(ReduceSum(_, **_), _, **_)), _, **_)
    - Einsum(f32[2,3], f32[3,K], equation="ij,jk->i") => ReduceSum(Reshape(MatMul(_, _), _, **_), **_)
    - Einsum(f32[2], f32[3], equation="i,j") => Reshape(MatMul(_, _), _, **_)
  skips:
    - Einsum(f32[3,3], f32[3], equation="ii,i") because are_distinct(la) and are_distinct(lb)
    - Einsum(f32[2,1], f32[3,4], equation="ij,jk->ik")
      because shape(a)[positions(shared, la)] == shape(b)[positions(shared, lb)]

- rule: product-to-rank3
  doc: A vector is a matrix of one row or column, and batch axes flatten into one, or into the rows.
  phase: lower
  cases:
    - match: Contraction(name, a, between, b, after)
      where:
        - rank(b) == 1
      emit: Squeeze(Op(name, a, *between, Unsqueeze(b, axes=[1]), *after), axes=[rank(a) - 1])
    - match: Contraction(name, a, between, b, after)
      where:
        - rank(a) == 1
      emit: Squeeze(Op(name, Unsqueeze(a, axes=[0]), *between, b, *after), axes=[rank(b) - 2])
    - match: y = Contraction(name, a, between, b, after)
      where:
        - not is_rank3(a, b)
        - prod(shape(b)[:-2]) == 1 # one matrix serves all rows, and so is not copied
      emit: |
        rows = Unsqueeze(Flatten(a, axis=rank(a) - 1), axes=[0])
        matrix = Unsqueeze(Flatten(b, axis=rank(b) - 1), axes=[0])
        leading = [[1] for axis in range(rank(y) - rank(a))]
        ShapedAs(Op(name, rows, *between, matrix, *after), [*leading, Sizes(a, 0, -1), Sizes(b, -1, rank(b))])
    - match: y = Contraction(name, a, between, b, after)
      where:
        - not is_rank3(a, b)
      emit: |
        left, right, r = BatchedLike(a, b), BatchedLike(b, a), rank(y)
        n = Count(left, 0, -2)
        product = Op(name, ShapedAs(left, [n, Sizes(left, -2, r)]), *between, ShapedAs(right, [n, Sizes(right, -2, r)]), *after)
        ShapedAs(product, [Sizes(left, 0, -1), Sizes(right, -1, r)])
  fires:
    - MatMul(f32[B,S,4], const(f32[4,5])) => Reshape(MatMul(_, _), _, **_)
    - MatMul(f32[3,4], f32[1,1,4,5]) => Reshape(MatMul(_, _), _, **_)
    - MatMul(f32[4], f32[4]) => Squeeze(Squeeze(_, **_), **_)
    - MatMul(f32[4], f32[2,4,5]) => Squeeze(Reshape(MatMul(_, _), _, **_), axes=[1])
    - MatMul(f32[B,2,S,4], f32[B,2,4,S]) => Reshape(MatMul(Reshape(_, _, **_), Reshape(_, _, **_)), _, **_)
    - MatMul(f32[2,1,3,4], f32[6,4,5]) => Reshape(MatMul(Reshape(Expand(_, _), _, **_), Reshape(Expand(_, _), _, **_)), _, **_)
    - MatMul(f32[M,3,4], f32[N,4,5]) => Reshape(MatMul(_, _), _, **_)
    - MatMulInteger(i8[2,3,4], i8[4,5], none, i8[]) => Reshape(MatMulInteger(_, _, none, _), _, **_)
    - z = const(i8[], 1); QLinearMatMul(i8[3,4], 0.5, z, i8[4,5], 0.5, z, 8.0, z) => Reshape(QLinearMatMul(*_), _, **_)
  skips:
    - MatMul(f32[N,3,4], f32[N,4,5]) because not is_rank3(a, b)
    - MatMul(f32[1,3,4], f32[1,4,5]) because not is_rank3(a, b)
    - MatMulInteger(i8[3,4], i8[4,5], none, i8[5]) because are_single(after)
    - z = const(i8[], 1); QLinearMatMul(i8[3,4], 0.5, z, i8[4,5], const(f32[5]), const(i8[5]), 8.0, z)
      because are_single(between + after)

- define: beneath(x)
  doc: What x was before one change of layout or of type.
  value: |
    changes = ["Cast", "Expand", "Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"]
    operands(x)[0] if producer(x) in changes and dtype(x) == i64 else x

- define: holds_int16(x)
  doc: x is TOSA's int16, which ONNX spells as a Cast to i64. A constant's Cast may have been folded.
  value: |
    source = beneath(beneath(beneath(beneath(beneath(x)))))
    dtype(x) == i64 and (dtype(source) in [i8, i16] or (all(-32768 <= n < 32768 for n in elements(source)) | false))

- define: have_tosa_types(a, b)
  doc: TOSA has a product of these two element types.
  value: (dtype(a) == dtype(b) and dtype(a) in [f32, f16, bf16, i8]) or (holds_int16(a) and holds_int16(b))

- rule: types-outside-tosa
  doc: TOSA multiplies f32, f16, bf16, i8 and i16.
  phase: lower
  warn: TOSA has no product of these element types
  match: MatMul(a, b) | MatMulInteger(a, b, *_) | QLinearMatMul(a, _, _, b, *_)
  where:
    - not have_tosa_types(a, b)
  fires:
    - MatMul(i32[1,3,4], i32[1,4,5]) => MatMul(_, _)
    - MatMul(i64[1,3,4], i64[1,4,5]) => MatMul(_, _)
    - MatMulInteger(u8[1,3,4], i8[1,4,5]) => MatMulInteger(_, _)
  skips:
    - MatMul(Unsqueeze(Cast(i16[3,4], to=i64), axes=[0]), const(i64[1,4,5])) because not have_tosa_types(a, b)

- define: holds_product(name, inputs)
  doc: The operator of that name multiplies matrices as one of its steps.
  value: is_attention(name) or name in ["Gemm", "ms.FusedGemm", "ms.FusedMatMul"] or (name == "Einsum" and len(inputs) > 1)

- rule: product-outside-tosa
  doc: A product that these rules cannot reach is not made, and one that is there is reported.
  phase: lower
  warn: >-
    the product is not in TOSA's form, because its rank is unknown, it is quantized by row or column,
    or it is part of another operator (which primitive-math may spell out)
  cases:
    - match: y = MatMul(_, _) | MatMulInteger(*_) | QLinearMatMul(*_)
      where:
        - not is_lowered(producer(y), operands(y))
    - match: |
        y, *_ = Op(name, *inputs, **_)
        y
      where:
        - holds_product(name, inputs)
  fires:
    - MatMul(f32[3,4], f32[4,5]) => MatMul(_, _)
    - MatMulInteger(i8[1,3,4], i8[1,4,5], none, i8[5]) => MatMulInteger(*_)
    - Einsum(f32[3,3], f32[3], equation="ii,i") => Einsum(*_, **_)
  skips:
    - MatMul(f32[N,3,4], f32[N,4,5]) because not is_lowered(producer(y), operands(y))

- define: is_lowered(name, inputs)
  doc: A product with these inputs has TOSA's shapes, and one scale and zero point for each operand.
  value: |
    at = 3 if name == "QLinearMatMul" else 1
    is_rank3(inputs[0], inputs[at]) and (are_single(inputs[1:at] + inputs[at + 1:]) | false)
