# Matrix products absorb a bias, and the constant scales of their columns.
#
# As in matmul.yaml these come last, because other rules look for a plain MatMul.

- rule: bias-into-gemm
  doc: A product of two matrices absorbs what is added to it.
  phase: finish
  cases:
    - match: |
        y = Product(a, b, alpha, pa, pb)
        Plus(y, c, sign)
      where:
        - rank(a) == rank(b) == 2
        - fits(c, y)
      emit: Gemm(a, b, c, alpha=alpha, beta=sign, transA=pa != [0,1], transB=pb != [0,1])
    - match: |
        y = Gemm(a, b, bias, beta=beta, **rest)
        Plus(y, c, sign)
      where:
        - bias and is_const(bias, c)
        - fits(c, y)
      emit: Gemm(a, b, Plus(bias * beta, c, sign), **rest)
  fires:
    - MatMul(f32[N,4], f32[4,5]) + f32[5] => Gemm(_, _, _)
    - f32[3,5] + Gemm(f32[3,4], f32[5,4], alpha=2, beta=0.25, transB=1) => Gemm(_, _, _, alpha=2, transB=1)
    - ms.FusedMatMul(f32[4,3], f32[4,5], transA=1) - f32[3,1] => Gemm(_, _, _, beta=-1, transA=1)
    - Gemm(f32[3,4], f32[4,5], const(f32[5]), beta=2) - const(f32[3,1]) => Gemm(_, _, _)
  skips:
    - MatMul(f32[2,3,4], f32[4,5]) + f32[5] because rank(a) == rank(b) == 2
    - MatMul(f32[N,4], f32[4,5]) + f32[3,5] because fits(c, y)
    - MatMul(i32[3,4], i32[4,5]) + i32[5] because target
    - Gemm(f32[3,4], f32[4,5], f32[5]) + f32[5] because bias and is_const(bias, c)
    - Gemm(f32[N,4], f32[4,5], const(f32[5])) + const(f32[3,5]) because fits(c, y)

- rule: gemm-zero-bias
  doc: A bias of zeros adds nothing.
  match: Gemm(a, b, c, beta=_, **rest)
  where:
    - all_equal(c, 0)
  emit: Gemm(a, b, **rest)
  fires:
    - Gemm(f32[3,4], f32[5,4], const(f32[5], 0), beta=2, transB=1) => Gemm(_, _, transB=1)
  skips:
    - Gemm(f32[3,4], f32[4,2], const(f32[2], [0,1])) because all_equal(c, 0)
    - Gemm(f32[3,4], f32[4,2], const(f32[2], 0)) because emit on onnx/9

- define: ColumnsAsChannels(y, moved, p)
  doc: Permuted(moved, p), whose channels are the columns of y. `moved` is y or a view of it.
  forms:
    - is: |
        moved = y | View(y)
        Permuted(moved, p)
      where:
        - shape(moved)[p[1]] == shape(y)[-1] and prod(shape(moved)[p[1] + 1:]) == 1

- rule: gemm-batchnorm
  doc: Batch normalization at inference scales and shifts each column of a product.
  phase: finish
  cases:
    - match: |
        y = Gemm(x, w, b, beta=times, transB=t, **rest)
        Normalized(ColumnsAsChannels(y, moved, p), gamma, beta, mean, var, eps)
      where:
        - can_rewrite(w) and is_const(b, gamma, beta, mean, var)
      emit: |
        k, bias = NormAffine(b and b * times, gamma, beta, mean, var, eps, dtype(w))
        Permuted(Reshaped(Gemm(x, ScaledColumns(w, k, 1, t), bias, transB=t, **rest), shape(moved)), p)
    - match: Normalized(ColumnsAsChannels(Projected(x, w, b), moved, p), gamma, beta, mean, var, eps)
      where:
        - can_rewrite(w) and is_const(gamma, beta, mean, var)
      emit: |
        k, bias = NormAffine(b, gamma, beta, mean, var, eps, dtype(w))
        y = Gemm(x, w * k, bias) if rank(x) == 2 else Projection(x, w * k, bias)
        Permuted(Reshaped(y, shape(moved)), p)
  fires:
    - v = const(f32[3], 0.5, 2); y = Gemm(f32[N,3], const(f32[3,3]), const(f32[3]), alpha=0.5, beta=2, transB=1);
      BatchNormalization(y, const(f32[3]), const(f32[3]), const(f32[3]), v) => Gemm(_, _, _, alpha=0.5, transB=1)
    - v = const(f32[3], 0.5, 2); BatchNormalization(MatMul(f32[2,3], const(f32[3,3])), v, v, v, v) => Gemm(_, _, _)
    - v = const(f32[3], 0.5, 2); y = Reshape(MatMul(f32[N,4], const(f32[4,3])), [-1,2,3]);
      BatchNormalization(Transpose(y, perm=[0,2,1]), v, v, v, v) => Transpose(View(Gemm(_, _, _)), perm=[0,2,1])
    - v = const(f32[3], 0.5, 2); y = Unsqueeze(Gemm(f32[N,4], const(f32[4,3]), const(f32[3])), axes=[2,3]);
      BatchNormalization(y, v, v, v, v) => View(Gemm(_, _, _))
    - v = const(f32[3], 0.5, 2); y = MatMul(f32[B,S,4], const(f32[4,3])) + const(f32[3]);
      BatchNormalization(Transpose(y, perm=[0,2,1]), v, v, v, v) => Transpose(MatMul(_, _) + _, perm=[0,2,1])
  skips:
    - v = const(f32[3], 0.5, 2); BatchNormalization(Gemm(f32[2,4], f32[4,3], v), v, v, v, v)
      because can_rewrite(w) and is_const(b, gamma, beta, mean, var)
    - v = const(f32[3], 0.5, 2); BatchNormalization(MatMul(f32[2,4], const(f32[4,3])), f32[3], v, v, v)
      because can_rewrite(w) and is_const(gamma, beta, mean, var)
    - v = const(f32[3], 0.5, 2); BatchNormalization(MatMul(f32[2,3,3], const(f32[3,3])), v, v, v, v)
      because shape(moved)[p[1]] == shape(y)[-1] and prod(shape(moved)[p[1] + 1:]) == 1

- rule: product-with-transposed-weight
  doc: Gemm reads a weight transposed, which for a shared one saves a copy, but it takes only two axes.
  phase: finish
  match: y = MatMul(x, Transpose(w, perm=[1,0]))
  where:
    - is_const(w) and rank(x) > 2
  emit: |
    rows = Gemm(Flatten(x, axis=rank(x) - 1), w, transB=1)
    Product(x, w, 1, axes(x), [1,0]) | Reshaped(rows, shape(y))
    | Reshape(rows, Concat(Slice(Shape(x), [0], [-1]), shape(w)[:1], axis=0), allowzero=1)
  fires:
    - MatMul(f32[B,S,128], Transpose(const(f32[128,128]))) => Reshape(Gemm(Flatten(_, axis=2), _, transB=1), _, allowzero=1)
      on onnx/17
    - MatMul(f32[B,1,64], Transpose(const(f32[128,64]))) => Unsqueeze(Gemm(_, _, transB=1), axes=[1]) on onnx/17
  skips:
    - MatMul(f32[B,S,128], Transpose(f32[128,128])) because is_const(w) and rank(x) > 2 on onnx/17
