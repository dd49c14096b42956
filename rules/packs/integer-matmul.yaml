# For backends that multiply quantized matrices as integers.

- define: Dequantized(q, scale, zero, column)
  doc: The integers q, less one zero point, times a scale for each index of the axis `column`, or one for "all".
  forms:
    - is: DequantizeLinear(q, scale, zero, axis=_, output_dtype=_)
      where:
        - prod(shape(scale)) == 1
        - column = "all"
    - is: DequantizeLinear(q, scale, zero, axis=column, output_dtype=_)
      where:
        - zero == none or all_equal(zero, elements(zero)[0])

- define: OneZeroPoint(zero, t)
  doc: A zero point of type t that is the same everywhere, as a scalar.
  emit: |
    (Cast(0, to=t) if zero == none
     else zero if rank(zero) == 0
     else Gather(zero, 0))

- define: Scale(s)
  doc: A scale in f32, as a scalar if it is one number.
  emit: Typed(Gather(s, 0) if shape(s) == [1] else s, f32)

- define: Signed(q)
  doc: Bytes as i8. An unsigned one is lowered by 128, which cancels against its zero point.
  emit: q if dtype(q) == i8 else Cast(Cast(q, to=i32) - 128, to=i8)

- define: IntegerProduct(a, b, za, zb)
  doc: The exact product of a - za and b - zb, in i32 if that cannot overflow and otherwise in i64.
  emit: |
    is_narrow = (dtype(a) in [i8, u8] and dtype(b) in [i8, u8] and shape(a)[-1] <= 2147483647 // (255 * 255)) | false
    (MatMul(Cast(a, to=i64) - Cast(za, to=i64), Cast(b, to=i64) - Cast(zb, to=i64)) if not is_narrow
     else MatMulInteger(a, b, za, zb) if dtype(a) == dtype(b)
     else MatMulInteger(Signed(a), Signed(b), Signed(za), Signed(zb)))

- rule: integer-product
  doc: The scales of two dequantized operands factor out of their product.
  phase: lower
  match: |
    left = Permuted(Dequantized(a, sa, za, "all"), p)
    right = Permuted(Dequantized(b, sb, zb, column), q)
    y = Product(left, right, alpha, pa, pb) | FlaggedProduct(left, right, alpha, pa, pb, c, beta)
  where:
    - dtype(a) in [i8, u8, i16, u16] and dtype(b) in [i8, u8, i16, u16]
    - column == "all" or (rank(b) >= 2 and column == q[pb][-1])
    - (prod(shape(a)) != 0) | true # an empty sum is 0 even if a scale is NaN
  emit: |
    sums = IntegerProduct(Permuted(a, p[pa]), Permuted(b, q[pb]), OneZeroPoint(za, dtype(a)), OneZeroPoint(zb, dtype(b)))
    rescaled = Cast(sums, to=f32) * TimesNumber(Scale(sa) * Scale(sb), alpha)
    PlusMultiple(Typed(rescaled, dtype(y)), c, beta)
  fires:
    - MatMul(DequantizeLinear(i8[N,3,4], 0.5, const(i8[], -3)), DequantizeLinear(const(i8[4,5], -128, 127), 0.25))
      => Cast(MatMulInteger(_, _, _, _), to=f32) * _
    - a = DequantizeLinear(u8[3,4], 0.5, u8[]); w = DequantizeLinear(const(i8[4,4], -128, 127), const(f32[4]), axis=0);
      Gemm(a, w, f32[4], alpha=2, beta=3, transB=1) => Cast(MatMulInteger(_, Transpose(_), _, _), to=f32) * _ + _
    - MatMul(DequantizeLinear(u8[4], f16[]), Transpose(DequantizeLinear(u8[5,4], const(f16[5]), const(u8[5], 7), axis=0)))
      => Cast(_, to=f16)
    - MatMul(DequantizeLinear(i16[3,4], 0.5), DequantizeLinear(i16[4,5], const(f32[1]))) => Cast(MatMul(_, _), to=f32) * _
    - MatMul(DequantizeLinear(i8[3,K], 0.5), DequantizeLinear(i8[K,5], 0.5)) => Cast(MatMul(_, _), to=f32) * _
  skips:
    - MatMul(DequantizeLinear(i8[3,0], f32[]), DequantizeLinear(i8[0,5], 0.5)) because (prod(shape(a)) != 0) | true
    - MatMul(DequantizeLinear(i32[3,4], 0.5), DequantizeLinear(i8[4,5], 0.5))
      because dtype(a) in [i8, u8, i16, u16] and dtype(b) in [i8, u8, i16, u16]
    - MatMul(DequantizeLinear(i8[3,4], 0.5), DequantizeLinear(i8[4,4], const(f32[4]), axis=0))
      because column == "all" or (rank(b) >= 2 and column == q[pb][-1])
    - MatMul(DequantizeLinear(i8[3,4], const(f32[4])), DequantizeLinear(i8[4,4], 0.5)) because "all"
    - MatMul(DequantizeLinear(i8[3,4], 0.5), DequantizeLinear(i8[4,2], const(f32[2]), const(i8[2], [1,2])))
      because zero == none or all_equal(zero, elements(zero)[0])
