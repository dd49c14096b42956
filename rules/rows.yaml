# A Slice or a Gather moves towards the inputs, so that what it would drop is never computed.
#
# A `pick` says which positions of an axis are taken: [start, end] for a Slice, and [indices] for a Gather.

- define: Picking(y, k, pick)
  doc: Some positions along axis k of y.
  forms:
    - is: Slice(y, starts=[start], ends=[end], axes=[k], steps=[1])
      where:
        - pick = [start, end]
    - is: Gather(y, indices, axis=k)
      where:
        - rank(indices) <= 1
        - pick = [indices]

- define: drops_axis(pick)
  doc: The pick is a Gather of a scalar index.
  value: len(pick) == 1 and rank(pick[0]) == 0

- define: PickedRows(x, k, pick)
  doc: Those positions along axis k of x. The axis stays, even for a scalar index.
  emit: |
    Slice(x, starts=pick[:1], ends=pick[1:], axes=[k]) if len(pick) == 2 else (
      Gather(x, Unsqueeze(pick[0], axes=[0]) if drops_axis(pick) else pick[0], axis=k))

- define: AsPicked(rows, k, pick)
  doc: PickedRows in the shape that Picking gives.
  emit: Squeeze(rows, axes=[k]) if drops_axis(pick) else rows

- define: is_at_an_end(pick)
  doc: The pick takes the first positions or the last, and so also suits an operand that has only one.
  value: |
    (scalar(pick[0]) in [0, -1] if len(pick) == 1 else
     pick[0] == 0 and pick[1] > 0 or pick[0] < 0 and pick[1] == 9223372036854775807) | false

- define: is_constant_along(x, axis)
  doc: x is absent, or is certainly broadcast along that axis, which counts from the back.
  value: x == none or rank(x) < -axis or same(shape(x)[axis], 1)

- define: can_pick(operands, y, k, pick)
  doc: The operands, which broadcast to y, can be picked from in its place. A quantizer's values stay whole.
  value: |
    axis = k - rank(y)
    varying = [x for x in operands if not is_constant_along(x, axis)]
    len(varying) > 0 and all((same(shape(x)[axis], shape(y)[k]) or is_at_an_end(pick))
                             and producer(x) != "DequantizeLinear" for x in varying)

- define: PickedOperand(x, y, k, pick)
  doc: The part of x that broadcasts to those positions along axis k of y.
  emit: x if is_constant_along(x, k - rank(y)) else PickedRows(x, k - rank(y) + rank(x), pick)

- rule: rows-of-elementwise
  doc: Each element of the result needs only the elements at its own place.
  phase: economize
  match: |
    y = Op(name, *xs, **rest)
    Picking(y, k, pick)
  where:
    - is_elementwise(name)
    - rank(y) > 1 # a list is mostly one of sizes, which other rules see through
    - can_pick(xs, y, k, pick)
  emit: AsPicked(Op(name, *[PickedOperand(x, y, k, pick) for x in xs], **rest), k, pick)
  fires:
    - Slice(f32[B,S,4] + f32[4], [1], [3], [1]) => Slice(_, [1], [3], [1]) + _
    - Gather(f32[B,S,4] * f32[B,T,1], 0, axis=1) => Squeeze(Gather(_, [0], axis=1) * Gather(_, [0], axis=1), axes=[1])
    - Slice(f32[S,64] - f32[T,64], [-2], [9223372036854775807]) => Slice(_, **_) - Slice(_, **_)
    - Gather(Clip(f32[B,9,4], none, 0.5), [7,2], axis=1) => Clip(Gather(_, _, axis=1), none, _)
  skips:
    - Gather(Softmax(f32[S,4], axis=0), [1]) because is_elementwise(name)
    - Gather(Relu(f32[S]), [1]) because rank(y) > 1
    - Gather(f32[S,64] + f32[T,64], [1]) because can_pick(xs, y, k, pick)
    - Slice(f32[S,64] + f32[T,64], [0], [-1]) because can_pick(xs, y, k, pick)
    - Gather(Relu(f32[2,4]), [0,0,1,1]) because cost
    - y = Relu(f32[S,4]); Gather(y, [0]), y because cost
    - Gather(Relu(f32[9,4]), const(i64[2,2])) because rank(indices) <= 1

- define: keeps_apart(name, axis, k)
  doc: The operator of that name, working on `axis`, mixes no two positions along axis k.
  value: |
    (name in ["Softmax", "LogSoftmax"] and k != axis
     or name in ["LayerNormalization", "RMSNormalization"] and k < axis)

- rule: rows-of-normalization
  doc: A normalization or a reduction treats each position of its other axes by itself.
  phase: economize
  cases:
    - match: |
        y = Op(name, *xs, axis=axis, **rest)
        Picking(y, k, pick)
      where:
        - keeps_apart(name, axis, k)
        - can_pick(xs, y, k, pick)
      emit: AsPicked(Op(name, *[PickedOperand(x, y, k, pick) for x in xs], axis=axis, **rest), k, pick)
    - match: Picking(Op(name, x, axes=over, keepdims=1), k, pick) # only reductions have both
      where:
        - len(over) > 0 and k not in over
      emit: AsPicked(Op(name, PickedRows(x, k, pick), axes=over), k, pick)
  fires:
    - Gather(LayerNormalization(f32[B,S,4], f32[4], f32[4], epsilon=0.1), 0, axis=1)
      => Squeeze(LayerNormalization(Gather(_, [0], axis=1), _, _, epsilon=0.1), axes=[1])
    - Slice(Softmax(f32[B,4,S], axis=1), [1], [2], [2]) => Softmax(Slice(_, **_), axis=1)
    - Gather(ReduceMean(f32[B,S,4], axes=[2]), [-1], axis=1) => ReduceMean(Gather(_, _, axis=1), axes=[2])
  skips:
    - Gather(Softmax(f32[B,S]), [0], axis=1) because keeps_apart(name, axis, k)
    - Gather(LayerNormalization(f32[B,3,4], f32[3,4], axis=1), [0], axis=2) because keeps_apart(name, axis, k)
    - Gather(Softmax(DequantizeLinear(i8[S,4], 0.5)), [0]) because can_pick(xs, y, k, pick)
    - Gather(ReduceSum(f32[S,4], axes=[0]), [0]) because len(over) > 0 and k not in over

- rule: rows-of-product
  doc: A row of a product needs one row of the left operand, and a column one column of the right.
  phase: economize
  cases:
    - match: |
        y = Product(a, b, alpha, pa, pb)
        Picking(y, k, pick)
      where:
        - min(rank(a), rank(b)) >= 2
        - axis = k - rank(y)
        - axis >= -2 or pa[:-2] + pb[:-2] == axes(a)[:-2] + axes(b)[:-2]
        - can_pick([a, b], y, k, pick) if axis < -2 else producer([a, b][axis]) != "DequantizeLinear"
      emit: |
        left = PickedOperand(a, y, k, pick) if axis < -2 else PickedRows(a, pa[-2], pick) if axis == -2 else a
        right = PickedOperand(b, y, k, pick) if axis < -2 else PickedRows(b, pb[-1], pick) if axis == -1 else b
        AsPicked(Product(left, right, alpha, pa, pb), k, pick)
    - match: |
        y = Gemm(a, b, c, transA=t, **rest)
        Picking(y, 0, pick)
      where:
        - c and producer(a) != "DequantizeLinear"
        - is_constant_along(c, -2) or can_pick([c], y, 0, pick)
      emit: AsPicked(Gemm(PickedRows(a, t, pick), b, PickedOperand(c, y, 0, pick), transA=t, **rest), 0, pick)
  fires:
    - Gather(MatMul(f32[B,S,4], f32[4,5]), -1, axis=1) => Squeeze(MatMul(Gather(_, [-1], axis=1), _), axes=[1])
    - Slice(MatMul(f32[B,S,4], const(f32[4,9])), [2], [4], [2]) => MatMul(_, _)
    - Slice(MatMul(f32[B,3,4], f32[B,4,5]), [1], [2], [0]) => MatMul(Slice(_, **_), Slice(_, **_))
    - Gather(ms.FusedMatMul(f32[B,4,S], f32[4,5], transA=1), [0], axis=1)
      => ms.FusedMatMul(Gather(_, _, axis=2), _, transA=1)
    - Gather(Gemm(f32[4,99], f32[4,64], f32[99,1], transA=1), [3]) => Gemm(*_, transA=1)
    - Gather(Gemm(f32[S,4], f32[4,5], f32[5]), [0]) => Gemm(Gather(_, _), _, _)
  skips:
    - Gather(MatMul(f32[B,S,4], f32[4]), [0], axis=1) because min(rank(a), rank(b)) >= 2
    - Gather(ms.FusedMatMul(f32[3,B,4], f32[B,4,5], transBatchA=1), [0])
      because axis >= -2 or pa[:-2] + pb[:-2] == axes(a)[:-2] + axes(b)[:-2]
    - Gather(MatMul(DequantizeLinear(i8[S,4], 0.5), f32[4,5]), [0])
      because can_pick([a, b], y, k, pick) if axis < -2 else producer([a, b][axis]) != "DequantizeLinear"
    - Gather(Gemm(DequantizeLinear(i8[S,4], 0.5), f32[4,5], f32[5]), [0]) because c and producer(a) != "DequantizeLinear"
    - Gather(Gemm(f32[S,4], f32[4,5], f32[T,5]), [1]) because is_constant_along(c, -2) or can_pick([c], y, 0, pick)

- rule: rows-of-attention
  doc: Each query attends by itself, with its own row of the mask.
  phase: economize
  cases:
    - match: Picking(Attend("onnxruntime", q, k, v, mask, scale, heads), 1, pick)
      emit: |
        bias = mask and PickedRows(mask, 2, pick)
        AsPicked(Attend("onnxruntime", PickedRows(q, 1, pick), k, v, bias, scale, heads), 1, pick)
    - match: |
        y = Attention(q, k, v, mask, scale=scale, q_num_heads=heads, kv_num_heads=shared)
        out = Picking(y, at, pick)
      where:
        - at == rank(y) - 2
        - drops_axis(pick) or unless_empty(shape(out)[at]) > 0 # it fails without tokens
        - is_constant_along(mask, -2) or same(shape(mask)[-2], shape(y)[at]) or is_at_an_end(pick)
      emit: |
        rows = Attention(PickedRows(q, at, pick), k, v, PickedOperand(mask, y, at, pick),
                         scale=scale, q_num_heads=heads, kv_num_heads=shared)
        AsPicked(rows, at, pick)
  fires:
    - k = f32[B,T,8]; Gather(ms.MultiHeadAttention(f32[B,S,8], k, k, none, none, f32[B,2,S,T], num_heads=2), 0, axis=1)
      => Squeeze(ms.MultiHeadAttention(Gather(_, **_), _, _, none, none, Gather(_, _, axis=2), **_), axes=[1])
    - k = f32[B,T,4]; Gather(Attention(f32[B,S,8], k, k, f32[S,T], q_num_heads=2, kv_num_heads=1), [-1], axis=1)
      => Attention(Gather(_, _, axis=1), _, _, Gather(_, _), **_) on onnx/23
    - k = f32[B,2,T,4]; Slice(Attention(f32[B,2,9,4], k, k), [2], [4], [2]) => Attention(Slice(_, **_), _, _) on onnx/23
  skips:
    - k = f32[B,2,T,4]; Gather(Attention(f32[B,2,S,4], k, k), [0], axis=1) because at == rank(y) - 2 on onnx/23
    - k = f32[B,2,T,4]; Slice(Attention(f32[B,2,S,4], k, k), [2], [4], [2])
      because drops_axis(pick) or unless_empty(shape(out)[at]) > 0 on onnx/23
    - k = f32[B,2,T,4]; Gather(Attention(f32[B,2,S,4], k, k, f32[R,T]), [1], axis=2)
      because is_constant_along(mask, -2) or same(shape(mask)[-2], shape(y)[at]) or is_at_an_end(pick) on onnx/23

- rule: rows-of-transpose
  doc: The positions of an axis are the same wherever a transpose puts it.
  phase: economize
  match: Picking(Transpose(x, perm=p), k, pick)
  emit: AsPicked(Transpose(PickedRows(x, p[k], pick), perm=p), k, pick)
  fires:
    - Slice(Transpose(f32[B,2,S,4], perm=[0,2,1,3]), [0], [1], [1]) => Transpose(Slice(_, [0], [1], [2]), **_)
    - Gather(Transpose(f32[S,B,4], perm=[1,0,2]), 0, axis=1) => Squeeze(Transpose(Gather(_, [0]), **_), axes=[1])

- rule: rows-of-reshape
  doc: An axis that a reshape leaves whole has the same positions before it.
  match: |
    y = View(x)
    out = Picking(y, k, pick)
  where:
    - len(pick) == 2 or prod(shape(pick[0])) == 1 # more indices may well repeat positions
    - j in axes(x)
    - shape(x)[j] == shape(y)[k] and (same(shape(x)[:j], shape(y)[:k]) or prod(shape(x)[:j]) == prod(shape(y)[:k]))
  emit: Reshaped(PickedRows(x, j, pick), shape(out))
  fires:
    - Gather(Reshape(f32[B,S,2,4], shape=[0,0,8]), [-1], axis=1) => Reshape(Gather(_, [-1], axis=1), _)
    - Slice(Reshape(f32[2,3,9,4], shape=[6,9,4]), [1], [3], [1]) => Reshape(Slice(_, [1], [3], [2]), _)
  skips:
    - Gather(Reshape(f32[B,2,2,4], shape=[0,0,8]), [0,0,1,1], axis=1) because len(pick) == 2 or prod(shape(pick[0])) == 1
    - Gather(Reshape(f32[3,2], shape=[2,3]), [1], axis=1)
      because shape(x)[j] == shape(y)[k] and (same(shape(x)[:j], shape(y)[:k]) or prod(shape(x)[:j]) == prod(shape(y)[:k]))
