# QuantizeLinear and DequantizeLinear. A runtime finds an operator that it can run on integers by
# the DequantizeLinears before it and the QuantizeLinear after it, so no rule here comes between those.

- define: Requantized(x, scale, zero)
  doc: x quantized by constants that equal these.
  forms:
    - is: QuantizeLinear(x, s, z, axis=_, saturate=_)
      where:
        - scale, zero = scalar(s), scalar(z) if z else 0

- define: Dequantized(q, scale, zero)
  doc: q dequantized by one scale and one zero point, with which quantizing gives every code back.
  forms:
    - is: DequantizeLinear(q, s, z, axis=_)
      where:
        - dtype(s) == f32 and 1e-30 < scalar(s) < 1e30
        - dtype(q) in [u8, i8, u16, i16]
        - scale, zero = scalar(s), scalar(z) if z else 0

- define: is_own_pair(q, d)
  doc: No other reader shares the codes q or their dequantized values d.
  value: uses(q) == uses(d) == 1

- define: only_picks(name)
  doc: Each element of the operator's result is one of its first operand's.
  value: name in ["Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather", "Expand", "Tile"]

- rule: requantize
  doc: Quantizing by the scale and zero point that dequantized gives the same codes.
  phase: clean
  exact: true
  cases:
    - match: |
        d = Dequantized(q, scale, zero)
        out = Requantized(d, scale, zero)
      where:
        - dtype(out) == dtype(q) and is_own_pair(q, d)
        - dtype(q) != i8 or producer(q) == "QuantizeLinear" # onnxruntime makes an adjacent pair unsigned
      emit: q
    - match: |
        d = Dequantized(q, scale, zero)
        out = Requantized(Op(name, d, *others, **rest), scale, zero)
      where:
        - only_picks(name)
        - dtype(out) == dtype(q) != i8 and is_own_pair(q, d)
      emit: Op(name, q, *others, **rest)
  fires:
    - z = const(i8[], 3); QuantizeLinear(DequantizeLinear(QuantizeLinear(f32[N,3], 0.05, z), 0.05, z), 0.05, z)
      => QuantizeLinear(_, _, _)
    - z = const(u8[], 95); QuantizeLinear(Flatten(DequantizeLinear(u8[N,2,3], 0.05, z)), 0.05, z) => Flatten(_)
    - QuantizeLinear(Gather(DequantizeLinear(const(u8[5,3]), 0.05), i64[N]), 0.05) => Gather(_, _)
  skips:
    - QuantizeLinear(DequantizeLinear(u8[3], 0.05), 0.1) because scale
    - QuantizeLinear(DequantizeLinear(u8[3], 0.0), 0.0) because dtype(s) == f32 and 1e-30 < scalar(s) < 1e30
    - QuantizeLinear(DequantizeLinear(i32[3], 0.5), 0.5) because dtype(q) in [u8, i8, u16, i16]
    - d = DequantizeLinear(QuantizeLinear(f32[3], 0.5), 0.5); QuantizeLinear(d, 0.5), d
      because dtype(out) == dtype(q) and is_own_pair(q, d)
    - QuantizeLinear(DequantizeLinear(Abs(i8[3]), 0.5), 0.5, const(i8[], 0))
      because dtype(q) != i8 or producer(q) == "QuantizeLinear"
    - QuantizeLinear(Neg(DequantizeLinear(u8[3], 0.5)), 0.5) because only_picks(name)
    - QuantizeLinear(Flatten(DequantizeLinear(i8[2,3], 0.5)), 0.5, const(i8[], 0))
      because dtype(out) == dtype(q) != i8 and is_own_pair(q, d)

# ---- Weights ----

- define: is_single(scale)
  doc: One scale serves the whole tensor.
  value: prod(shape(scale)) == 1

- define: Laid(c, p, block)
  doc: The scales or zero points c, for a weight that is transposed by p.
  emit: Transpose(c, perm=p) if c and block else c

- rule: transpose-quantized-weight
  doc: A weight can be transposed while it is quantized, and its scales follow their axis.
  phase: clean
  exact: true
  cases:
    - match: |
        d = DequantizeLinear(w, s, z, axis=k, block_size=block, **rest)
        Transpose(d, perm=p)
      where:
        - is_const(w, s, z) and uses(d) == 1
      emit: |
        moved = none if is_single(s) and not block else inverse(p)[k]
        DequantizeLinear(Transpose(w, perm=p), Laid(s, p, block), Laid(z, p, block), axis=moved, block_size=block, **rest)
    - match: |
        d = DequantizeLinear(QuantizeLinear(w, s, z, axis=k, **how), t, y, axis=k, **rest)
        Transpose(d, perm=p)
      where:
        - is_const(w) and uses(d) == 1
        - max(rank(s), rank(t)) < 2
      emit: |
        moved = none if is_single(s) and is_single(t) else inverse(p)[k]
        DequantizeLinear(QuantizeLinear(Transpose(w, perm=p), s, z, axis=moved, **how), t, y, axis=moved, **rest)
  fires:
    - Transpose(DequantizeLinear(const(i8[2,3]), 0.5)) => DequantizeLinear(_, _) on 11
    - Transpose(DequantizeLinear(const(i8[2,2,2]), const(f32[2]), const(i8[2]), axis=0), perm=[1,2,0])
      => DequantizeLinear(_, _, _, axis=2)
    - Transpose(DequantizeLinear(const(u8[2,8]), const(f32[2,2]), const(u8[2,2]), axis=1, block_size=4))
      => DequantizeLinear(_, _, _, axis=0, block_size=4)
    - s = const(f32[3], 0.01, 0.1); Transpose(DequantizeLinear(QuantizeLinear(const(f32[3,3]), s, axis=0), s, axis=0))
      => DequantizeLinear(QuantizeLinear(_, _, axis=1), _, axis=1)
  skips:
    - Transpose(DequantizeLinear(i8[2,3], 0.5)) because is_const(w, s, z) and uses(d) == 1
    - Transpose(DequantizeLinear(QuantizeLinear(f32[2,3], 0.5), 0.5)) because is_const(w) and uses(d) == 1
    - s = const(f32[2,2], 0.01, 0.1); q = QuantizeLinear(const(f32[2,4]), s, block_size=2);
      Transpose(DequantizeLinear(q, s, block_size=2)) because max(rank(s), rank(t)) < 2

- define: axis_after_reshape(k, before, after)
  doc: Where a reshape leaves axis k. Unknown if it splits that axis or joins it to another.
  value: "[at for at in range(len(after)) if prod(after[:at]) == prod(before[:k]) and after[at] == before[k]][0]"

- rule: reshape-quantized-weight
  doc: A weight can be reshaped while it is quantized, if the axis of its scales stays whole.
  phase: clean
  exact: true
  match: |
    d = DequantizeLinear(w, s, z, axis=k)
    out = View(d)
  where:
    - is_const(w) and uses(d) == 1
  emit: |
    moved = none if is_single(s) else axis_after_reshape(k, shape(w), shape(out))
    DequantizeLinear(Reshape(w, shape=shape(out)), s, z, axis=moved)
  fires:
    - Reshape(DequantizeLinear(const(i8[6]), 0.5), shape=[1,3,2]) => DequantizeLinear(_, _)
    - Unsqueeze(DequantizeLinear(const(i8[2,2]), const(f32[2]), axis=0), axes=[0]) => DequantizeLinear(_, _, axis=1)
  skips:
    - Flatten(DequantizeLinear(i8[2,3,2], 0.5)) because is_const(w) and uses(d) == 1
    - Flatten(DequantizeLinear(const(i8[2,3,2]), const(f32[3]), axis=1)) because emit

- rule: gather-quantized-weight
  doc: Only the rows that are looked up in a table need to be dequantized.
  exact: true
  match: |
    d = DequantizeLinear(w, s, z, axis=_)
    Gather(d, i, axis=k)
  where:
    - is_const(w) and not is_const(i) and uses(d) == 1
    - is_single(s)
  emit: DequantizeLinear(Gather(w, i, axis=k), s, z)
  fires:
    - Gather(DequantizeLinear(const(i8[5,3]), 0.5), i64[B,S]) => DequantizeLinear(Gather(_, _), _)
  skips:
    - Gather(DequantizeLinear(i8[5,3], 0.5), i64[B,S]) because is_const(w) and not is_const(i) and uses(d) == 1
    - Gather(DequantizeLinear(const(i8[5,3]), const(f32[3])), i64[B]) because is_single(s)

- rule: bias-into-matmul-nbits
  doc: MatMulNBits adds a bias to each row itself.
  phase: finish
  match: |
    y = ms.MatMulNBits(a, b, scales, zeros, **rest)
    y + bias
  where:
    - shape(bias) == shape(y)[-1:] and is_const(bias)
    - len(operands(y)) < 5
  emit: ms.MatMulNBits(a, b, scales, zeros, none, bias, **rest)
  fires:
    - const(f32[3]) + ms.MatMulNBits(f32[B,S,16], const(u8[3,1,8]), const(f32[3]), K=16, N=3, block_size=16)
      => ms.MatMulNBits(_, _, _, none, none, _, **_)
  skips:
    - ms.MatMulNBits(f32[3,16], const(u8[3,1,8]), const(f32[3]), K=16, N=3, block_size=16) + const(f32[3,1])
      because shape(bias) == shape(y)[-1:] and is_const(bias)
    - ms.MatMulNBits(f32[3,16], const(u8[3,1,8]), const(f32[3]), bias=f32[3], K=16, N=3, block_size=16) + const(f32[3])
      because len(operands(y)) < 5
