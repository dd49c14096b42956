# PyTorch's sdpa export clears the NaNs in attention's weights, which takes longer than their Softmax.
# Where the attention has not been fused, that guard goes, or moves to the smaller result.

- define: Cleared(p)
  doc: p with 0 in place of NaN.
  forms:
    - is: Where(IsNaN(p), 0, p)

- define: WideScores(s)
  doc: Attention's scores, if they are not float16, where adding the lowest float may overflow.
  forms:
    - is: s = MaybeScaled(Product(_, _, _, _, _), _)
      where:
        - dtype(s) != f16

- rule: needless-guard
  doc: Finite scores under a finite mask give no NaN to clear.
  match: |
    p = Softmax(WideScores(_) | WideScores(_) + mask, axis=-1)
    Cleared(p)
  where:
    - inputs_are_finite()
    - is_finite(mask)
  emit: p
  fires:
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -1e30));
      Where(IsNaN(p), 0, p) => Softmax(_)
  skips:
    - p = Softmax(MatMul(f32[2,3,4], f32[2,4,3])); Where(IsNaN(p), 0, p) because inputs_are_finite()
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -inf));
      Where(IsNaN(p), 0, p) because is_finite(mask)
    - x = Sin(Cast(i8[2,3,3], to=f16)); p = Softmax(MatMul(x, x)); Where(IsNaN(p), 0, p) because dtype(s) != f16

- rule: guard-by-mask
  doc: Of finite scores, only the mask can make a row NaN, and it shows which rows those are.
  enabling: true # the layers share all the new nodes but one
  match: MatMul(Cleared(Softmax(WideScores(s) + mask, axis=-1)), v)
  where:
    - inputs_are_finite()
    - rank(mask) == rank(v) == 4 and shape(mask)[1] == 1 and not is_finite(mask)
  emit: |
    sees = Sees(mask)
    MatMul(Softmax(s + Where(sees, mask, 0), axis=-1), v) * Cast(sees, to=dtype(v))
  fires:
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), x) => MatMul(Softmax(_), _) * _
  skips:
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), f32[B,2,3,3]) because inputs_are_finite()
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,2,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), x) because rank(mask) == rank(v) == 4 and shape(mask)[1] == 1 and not is_finite(mask)

- define: may_be_long(v)
  doc: The values may have so many tokens that a row of weights is far longer than a row of the result.
  value: (shape(v)[2] >= 4 * shape(v)[3]) | true

- rule: guard-after-product
  doc: A row of weights is all NaN or has none, so its result can be replaced by that of one more row, of zeros.
  phase: finish
  enabling: true # short rows lose far less than long ones gain
  match: |
    p = Softmax(_, axis=-1)
    stacked = Reshape(Cleared(p), to, allowzero=zero)
    MatMul(stacked, v)
  where:
    - rank(stacked) == rank(v) == 4 and shape(stacked)[3] == shape(p)[-1]
    - may_be_long(v)
  emit: |
    rows = MatMul(Pad(Reshape(p, to, allowzero=zero), pads=[0,0,0,0,0,0,1,0]), v)
    y = Slice(rows, starts=[0], ends=[-1], axes=[2])
    Where(IsNaN(y), Gather(rows, [-1], axis=2), y)
  fires:
    - p = Softmax(f32[B,4,S,T] + Where(bool[B,1,S,1], 0.0, -inf));
      MatMul(Reshape(Where(IsNaN(p), 0, p), [0,2,-1,0]), f32[B,2,T,4]) => Where(IsNaN(y), _, y) on onnx/17
  skips:
    - p = Softmax(f32[1,2,4,32]); MatMul(Reshape(Where(IsNaN(p), 0, p), [1,1,4,64]), f32[1,1,64,4])
      because rank(stacked) == rank(v) == 4 and shape(stacked)[3] == shape(p)[-1]
    - p = Softmax(f32[1,2,4,8]); MatMul(Reshape(Where(IsNaN(p), 0, p), [1,1,8,8]), f32[1,1,8,4]) because may_be_long(v)
