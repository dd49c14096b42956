# Matrix products absorb the scales and transposes around them.
#
# These rules come last, because other rules look for a plain MatMul.

- define: Multiple(a, b, alpha, flags)
  doc: alpha times a matrix product of a and b, whatever its flags make of them.
  forms:
    - is: MatMul(a, b, **flags)
      where:
        - alpha = 1
    - is: Gemm(a, b, none, alpha=alpha, beta=_, **flags)
    - is: ms.FusedMatMul(a, b, alpha=alpha, **flags)

- define: TransposingProduct(a, b, alpha, pa, pb, p)
  doc: Product(a, b, alpha, pa, pb), spelled with a Transpose by p on one of its operands.
  forms:
    - is: Product(a, Transpose(b, perm=p), alpha, pa, q)
      where:
        - pb = p[q]
    - is: Product(Transpose(a, perm=p), b, alpha, q, pb)
      where:
        - pa = p[q]

- rule: div-to-alpha
  doc: A constant factor on a product, or on one of its operands, moves into its alpha.
  phase: finish
  cases:
    - match: |
        Scaled(Multiple(a, b, alpha, flags), k)
        | Multiple(Prescaled(a, k), b, alpha, flags)
        | Multiple(a, Prescaled(b, k), alpha, flags)
      where:
        - k != 0 # a product with alpha 0 may never look at a NaN
      emit: Multiple(a, b, alpha * k, flags)
    - match: Scaled(Gemm(a, b, c, alpha=alpha, beta=beta, **flags), k)
      where:
        - k != 0
      emit: Gemm(a, b, c, alpha=alpha * k, beta=beta * k, **flags)
    - match: |
        Gemm(Prescaled(a, k), b, c, alpha=alpha, **rest)
        | Gemm(a, Prescaled(b, k), c, alpha=alpha, **rest)
      where:
        - k != 0
      emit: Gemm(a, b, c, alpha=alpha * k, **rest)
  fires:
    - MatMul(f32[2,3,4], f32[4,5]) / 8 => ms.FusedMatMul(_, _, alpha=0.125)
    - MatMul(f32[3,4], f32[4,5]) / 8 => Gemm(_, _, alpha=0.125) on onnx/17
    - MatMul(f32[2,3,4] * 0.5, f32[4,5] / 4) => ms.FusedMatMul(_, _, alpha=0.125)
    - 3 * ms.FusedMatMul(f32[2,4,3], f32[4,5], alpha=2, transA=1) => ms.FusedMatMul(_, _, alpha=6, transA=1)
    - ms.FusedMatMul(f32[2,3,4], f32[4,5], alpha=2) / 2 => MatMul(_, _)
    - MatMul(f32[4], f32[4,5]) / 8 => ms.FusedMatMul(_, _, alpha=0.125)
    - Gemm(f32[3,4], f32[4,5], f32[5], beta=3) / 2 => Gemm(_, _, _, alpha=0.5, beta=1.5)
    - Gemm(f32[3,4] * 2, f32[4,5], f32[5], beta=3) => Gemm(_, _, _, alpha=2, beta=3)
  skips:
    - MatMul(i32[3,4], i32[4,5]) / 2 because is_float(c)
    - MatMul(i32[3,4], i32[4,5]) * 2 because is_float(c)
    - MatMul(f32[3,4], f32[4,5]) / const(f32[5]) because k = 1 / scalar(c)
    - MatMul(f32[3,4], f32[4,5]) / 0 because k = 1 / scalar(c)
    - MatMul(f32[3,4], f32[4,5]) * 0 because k != 0
    - Gemm(f32[3,4], f32[4,5], f32[5]) * 0 because k != 0
    - Gemm(f32[3,4] * 0, f32[4,5], f32[5]) because k != 0
    - MatMul(f32[3,4], f32[4,5]) / const(f32[1,1,1]) because fits(c, x)
    - MatMul(f32[3,4], f32[4,5]) * const(f32[1,1,1]) because fits(c, x)
    - MatMul(f32[2,3,4], f32[4,5]) / 8 because target on onnx/17
    - MatMul(f64[2,3,4], f64[4,5]) / 8 because target
    - m = MatMul(f32[3,4], f32[4,5]); m / 8, m because cost
    - x = f32[3,4]; MatMul(x * (1 + Erf(x / 1.4142135)) * 0.5, f32[4,5]) because not is_half_of_gelu(x, k)

# After div-to-alpha, which writes no new weights and so is tried first.
- rule: scale-into-weights
  doc: A constant factor on a column of a product scales that column of its weights.
  phase: finish
  cases:
    - match: |
        y = MatMul(x, w)
        Times(y, c, power)
      where:
        - can_rewrite(w) and is_float(w) and is_const(c)
        - rank(w) >= 2 and varies_along(c, y, rank(y) - 1)
      emit: MatMul(x, ScaledColumns(w, c, power, false))
    - match: |
        y = MatMul(x, w)
        Times(y + b, c, power)
      where:
        - can_rewrite(w) and is_float(w) and is_const(b, c)
        - rank(w) >= 2 and varies_along(c, y, rank(y) - 1)
      emit: MatMul(x, ScaledColumns(w, c, power, false)) + Times(b, c, power)
    - match: |
        y = Gemm(x, w, b, transB=t, **rest)
        Times(y, c, power)
      where:
        - can_rewrite(w) and is_float(w) and is_const(b, c)
        - varies_along(c, y, rank(y) - 1)
      emit: Gemm(x, ScaledColumns(w, c, power, t), b and Times(b, Reshape(c, shape=[-1]), power), transB=t, **rest)
  fires:
    - MatMul(f32[2,3,4], const(f32[4,5])) / 8 => MatMul(_, _)
    - const(f32[1,1,4]) * (const(f32[4]) + MatMul(f32[2,3,4], const(f32[4,4]))) => MatMul(_, _) + _
    - Gemm(f32[3,4], const(f32[4,4]), const(f32[3,1]), beta=2, transB=1) * const(f32[4]) => Gemm(_, _, _, beta=2, transB=1)
  skips:
    - MatMul(i32[3,4], const(i32[4,5])) / 2 because can_rewrite(w) and is_float(w) and is_const(c)
    - MatMul(f32[4,4], const(f32[4])) * const(f32[4]) because rank(w) >= 2 and varies_along(c, y, rank(y) - 1)
    - (MatMul(f32[3,4], const(f32[4,5])) + f32[5]) * 2 because can_rewrite(w) and is_float(w) and is_const(b, c)
    - (MatMul(f32[4,4], const(f32[4,4])) + 1) * const(f32[4,1]) because rank(w) >= 2 and varies_along(c, y, rank(y) - 1)
    - Gemm(f32[3,4], f32[4,5]) * const(f32[5]) because can_rewrite(w) and is_float(w) and is_const(b, c)
    - Gemm(f32[4,4], const(f32[4,4])) * const(f32[4,1]) because varies_along(c, y, rank(y) - 1)
    - w = const(f32[64,64]); MatMul(f32[3,64], w) * 2, MatMul(f32[3,64], w)
      because can_rewrite(w) and is_float(w) and is_const(c)

- rule: transpose-into-matmul
  doc: A product can read either operand with its last two axes swapped.
  phase: finish
  cases:
    - match: TransposingProduct(a, b, alpha, pa, pb, p)
      where:
        - p == swap_last(sorted(p))
      emit: Product(a, b, alpha, pa, pb)
    - match: Gemm(Transpose(a, perm=[1,0]), b, c, transA=t, **rest)
      emit: Gemm(a, b, c, transA=not t, **rest)
    - match: Gemm(a, Transpose(b, perm=[1,0]), c, transB=t, **rest)
      emit: Gemm(a, b, c, transB=not t, **rest)
  fires:
    - MatMul(Transpose(f32[4,3]), f32[4,5]) => Gemm(_, _, transA=1) on onnx/17
    - MatMul(f32[4,4], Transpose(f32[4,4])) => Gemm(_, _, transB=1)
    - MatMul(f32[2,3,4], Transpose(f32[2,5,4], perm=[0,2,1])) => ms.FusedMatMul(_, _, transB=1)
    - MatMul(f32[4], Transpose(f32[5,4])) => ms.FusedMatMul(_, _, transB=1)
    - ms.FusedMatMul(Transpose(f32[2,3,4], perm=[0,2,1]), f32[4,5], transA=1) => MatMul(_, _)
    - Gemm(Transpose(f32[4,3]), Transpose(f32[4,5]), f32[5], transB=1) => Gemm(_, _, _, transA=1)
  skips:
    - MatMul(Transpose(f32[3,2,4], perm=[1,0,2]), f32[2,4,5]) because p == swap_last(sorted(p))
    - MatMul(Transpose(f32[4,3]), f32[4]) because ta == 0 or rank(b) >= 2
    - MatMul(Transpose(i64[4,3]), i64[4,5]) because target

- rule: flip-batch-transpose
  doc: A product can read either operand through any permutation that its transBatch flag spells.
  phase: finish
  match: TransposingProduct(a, b, alpha, pa, pb, p)
  where:
    - p != swap_last(sorted(p))
  emit: Product(a, b, alpha, pa, pb)
  fires:
    - MatMul(Transpose(f32[3,2,4], perm=[1,0,2]), Transpose(f32[5,2,4], perm=[1,2,0]))
      => ms.FusedMatMul(_, _, transBatchA=1, transB=1, transBatchB=1)
    - ms.FusedMatMul(Transpose(f32[2,4,3], perm=[2,0,1]), f32[2,4,5], transBatchA=1) => ms.FusedMatMul(_, _, transA=1)
    - ms.FusedMatMul(Transpose(f32[2,3,4], perm=[1,0,2]), f32[2,4,5], transBatchA=1) => MatMul(_, _)
  skips:
    - MatMul(Transpose(f32[2,4,3], perm=[0,2,1]), f32[2,4,5]) because p != swap_last(sorted(p))
    - MatMul(Transpose(f32[3,2,4], perm=[1,0,2]), f32[4,5]) because ba + bb == 0 or rank(a) == rank(b) >= 3

- rule: transpose-of-matmul
  doc: (AB)' = B'A', for each matrix of a batch.
  phase: finish
  cases:
    - match: Transpose(Product(a, b, alpha, pa, pb), perm=p)
      where:
        - min(rank(a), rank(b)) >= 2
        - p == swap_last(sorted(p))
      emit: Product(b, a, alpha, swap_last(pb), swap_last(pa))
    - match: Transpose(FlaggedProduct(a, b, alpha, pa, pb, c, beta), perm=[1,0])
      where:
        - c and (is_const(c) or prod(shape(c)) == 1)
      emit: |
        bias = c if prod(shape(c)) == 1 else Transpose(Reshape(c, shape=[-1, shape(c)[-1]]))
        Gemm(b, a, bias, alpha=alpha, beta=beta, transA=pb == [0,1], transB=pa == [0,1])
  fires:
    - Transpose(Gemm(f32[4,4], f32[4,4], const(f32[4]), beta=2, transB=1)) => Gemm(_, _, _, beta=2, transB=1)
    - Transpose(Gemm(f32[3,4], f32[4,5], const(f32[3,5]))) => Gemm(_, _, _, transA=1, transB=1)
    - Transpose(Gemm(f32[4,3], f32[4,5], f32[1], transA=1)) => Gemm(_, _, _, transA=1)
    - Transpose(MatMul(f32[3,4], f32[4,5])) => Gemm(_, _, transA=1, transB=1)
    - Transpose(ms.FusedMatMul(f32[2,4,4], f32[4,4], transA=1), perm=[0,2,1]) => ms.FusedMatMul(_, _, transA=1)
  skips:
    - Transpose(MatMul(f32[2,3,4], f32[4])) because min(rank(a), rank(b)) >= 2
    - Transpose(MatMul(f32[2,3,4], f32[4,5])) because p == swap_last(sorted(p))
    - Transpose(Gemm(f32[3,4], f32[4,5], f32[5])) because c and (is_const(c) or prod(shape(c)) == 1)
