# A factor can stand on either operand of a product, or on its result. The cost picks the smallest.

- define: takes_factor(x, k)
  doc: x can be multiplied by k without overflowing, underflowing in float16, or losing its place after a quantizer.
  value: (1 / 64 if dtype(x) == f16 else 0) <= abs(k) <= 1 and producer(x) != "DequantizeLinear"

- define: ProductOfActivations(a, b)
  doc: A product of two computed tensors. Weights take a factor for nothing, in matmul.yaml.
  forms:
    - is: MatMul(a, b)
      where:
        - not is_const(a) and not is_const(b)

- rule: scale-smaller-operand
  doc: A constant factor on a product, or on one operand, can stand on the other.
  phase: economize
  cases:
    - match: ProductOfActivations(MaybeScaled(a, j), Permuted(Prescaled(b, k), p))
      where:
        - takes_factor(a, j * k)
      emit: MatMul(TimesNumber(a, j * k), Permuted(b, p))
    - match: ProductOfActivations(Prescaled(a, k), b)
      where:
        - takes_factor(b, k)
      emit: MatMul(a, b * k)
    - match: Scaled(ProductOfActivations(a, b), k)
      where:
        - takes_factor(a, k)
      emit: MatMul(a * k, b)
  fires:
    - MatMul(f32[B,S,8] * 0.5, Transpose(f32[B,T,8] / 4, perm=[0,2,1])) => MatMul(_ * 0.125, Transpose(_, **_))
    - MatMul(Relu(f32[2,8]), f32[8,T] * 0.25) => MatMul(Relu(_) * 0.25, _)
    - MatMul(f32[S,8] * 0.25, Relu(f32[8,2])) => MatMul(_, Relu(_) * 0.25)
    - MatMul(Relu(f32[S,4]), f32[4,T]) / 2 => MatMul(Relu(_) * 0.5, _)
  skips:
    - MatMul(f32[S,8], f32[8,T] * 0.25) because cost
    - MatMul(f32[S,64], f32[64,T]) * 0.25 because cost
    - MatMul(f32[2,8], f32[8,T] * 3) because takes_factor(a, j * k)
    - MatMul(f16[S,8] * 0.001, f16[8,2]) because takes_factor(b, k)
    - MatMul(DequantizeLinear(i8[S,4], 0.5), f32[4,T]) / 2 because takes_factor(a, k)
    - MatMul(f32[S,8] * 0.25, const(f32[8,2])) because not is_const(a) and not is_const(b)
