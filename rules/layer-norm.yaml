# Layer normalization that is spelled out becomes one operator, which absorbs its scale and bias.

- define: can_layer_norm(x, over, epsilon)
  doc: LayerNormalization works on the last axes, takes one epsilon, and computes in f32.
  value: sorted(over) == axes(x)[-len(over):] and fits(epsilon, x) and dtype(x) != f64

- define: spans_last(c, x, n)
  doc: c holds one value for each position in the last n axes of x.
  value: fits(c, x) and shape(c)[-n:] == shape(x)[-n:] and prod(shape(c)[:-n]) == 1

- define: LastAxes(c, n)
  doc: c without the axes of size 1 before its last n.
  emit: c if rank(c) <= n else Reshape(c, shape=shape(c)[-n:])

- define: LayerNorm(x, gamma, beta, n, epsilon)
  doc: LayerNormalization over the last n axes.
  emit: |
    LayerNormalization(x, LastAxes(gamma, n), beta and LastAxes(beta, n), axis=-n, epsilon=epsilon)

- rule: layer-norm
  doc: Layer normalization standardizes the last axes and scales them.
  phase: recognize
  cases:
    - match: ScaledStandard(x, over, eps, gamma)
      where:
        - can_layer_norm(x, over, eps)
        - spans_last(gamma, x, len(over))
      emit: LayerNorm(x, gamma, none, len(over), scalar(eps))
    - match: ShiftedStandard(x, over, eps, gamma, beta)
      where:
        - can_layer_norm(x, over, eps)
        - spans_last(gamma, x, len(over)) and spans_last(beta, x, len(over))
      emit: LayerNorm(x, gamma, beta, len(over), scalar(eps))
  fires:
    - x = f32[2,8]; d = x - ReduceMean(x, axes=[1]); const(f32[8]) * (d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5))
      => LayerNormalization(_, _) on onnx/17
    - x = f32[N,3,4]; d = x - ReduceMean(x, axes=[2,1]);
      d * Pow(0.25 + ReduceMean(Pow(d, 2), axes=[2,1]), -0.5) * const(f32[1,3,4])
      => LayerNormalization(_, _, axis=1, epsilon=0.25)
    - x = f32[2,8]; m = ReduceMean(x, axes=[1]); v = Relu(ReduceMean(x * x, axes=[1]) - m * m);
      (x - m) * (Reciprocal(Sqrt(v + 1e-5)) * f32[8]) => LayerNormalization(_, _)
    - x = f32[2,8]; m = ReduceMean(x, axes=[1]); d = x - m; k = 1 / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[8];
      x * k + (f32[8] - m * k) => LayerNormalization(_, _, _)
    - x = f32[N,T,4]; d = x - GlobalAveragePool(x); d * (f32[4] / Sqrt(GlobalAveragePool(d * d) + 1e-3))
      => LayerNormalization(_, _, epsilon=_)
    - x = f32[N,8]; m = ReduceMean(x, axes=[1], keepdims=0); v = ReduceMean(x * x, axes=[1], keepdims=0) - m * m;
      (x - Unsqueeze(m, axes=[1])) * (Unsqueeze(Reciprocal(Sqrt(Max(0, v) + 1e-5)), axes=[1]) * const(f32[1,8]))
      => LayerNormalization(_, _)
  skips:
    - x = f32[4,4]; d = x - ReduceMean(x, axes=[0]); d / Sqrt(ReduceMean(d * d, axes=[0]) + 1e-5) * f32[4]
      because can_layer_norm(x, over, eps)
    - x = f64[2,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 0.25) * f64[4]
      because can_layer_norm(x, over, eps)
    - x = f32[4,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[4,1]
      because spans_last(gamma, x, len(over))
    - x = f32[4,4]; m = ReduceMean(x, axes=[0]); d = x - m; k = 1 / Sqrt(ReduceMean(d * d, axes=[0]) + 1e-5) * f32[4];
      x * k + (f32[4] - m * k) because can_layer_norm(x, over, eps)
    - x = f32[4,4]; m = ReduceMean(x, axes=[1]); d = x - m; k = 1 / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[4];
      x * k + (f32[4,1] - m * k) because spans_last(gamma, x, len(over)) and spans_last(beta, x, len(over))

- rule: layer-norm-of-inner-axis
  doc: Another axis is normalized by making it the last, which is quicker than the steps are.
  phase: recognize
  match: ScaledStandard(x, [k], eps, gamma)
  where:
    - k < rank(x) - 1 and can_layer_norm(x, [rank(x) - 1], eps)
    - varies_along(gamma, x, k) and prod(shape(gamma)) == shape(x)[k]
    - shape(x)[k] >= 16 # on shorter rows the operator is the slower
  emit: |
    p = move(axes(x), k, -1)
    Transpose(LayerNorm(Transpose(x, perm=p), Reshape(gamma, shape=[-1]), none, 1, scalar(eps)), perm=inverse(p))
  fires:
    - x = f32[N,16,H,W]; d = x - ReduceMean(x, axes=[1]);
      const(f32[16,1,1]) * (d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5))
      => Transpose(LayerNormalization(Transpose(_, perm=[0,2,3,1]), _), perm=[0,3,1,2])
  skips:
    - x = f32[N,16]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[16]
      because k < rank(x) - 1 and can_layer_norm(x, [rank(x) - 1], eps)
    - x = f32[N,4,3]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[4,1]
      because shape(x)[k] >= 16
    - x = f32[N,16,16]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[16]
      because varies_along(gamma, x, k) and prod(shape(gamma)) == shape(x)[k]

# A phase later than layer-norm, which needs no tensor of ones.
- rule: layer-norm-unscaled
  doc: Standardizing the last axes is layer normalization with a scale of ones.
  match: Standardized(x, over, eps)
  where:
    - can_layer_norm(x, over, eps)
  emit: |
    n = len(over)
    LayerNorm(x, Filled(1, dtype(x), shape(x)[-n:]), none, n, scalar(eps))
  fires:
    - x = f32[N,8]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5)
      => LayerNormalization(_, _)
  skips:
    - x = f32[4,4]; d = x - ReduceMean(x, axes=[0]); d / Sqrt(ReduceMean(d * d, axes=[0]) + 1e-5)
      because can_layer_norm(x, over, eps)
    - x = f32[4,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[0]) + 1e-5) because over

- define: Repeating(number)
  doc: A tensor all of whose elements are that number, 0 or 1.
  forms:
    - is: Fill(c, _) | c
      where:
        - number in [0, 1]
        - number == 0 if c == none else all_equal(c, number)

- rule: instances-as-rows
  doc: Instance normalization of a tensor's rows, as the channels of one entry, is its layer normalization.
  phase: recognize
  match: |
    rows = View(x)
    out = View(InstanceNormalization(rows, Repeating(1), Repeating(0), epsilon=eps))
  where:
    - shape(out) == shape(x) and prod(shape(rows)[2:]) == shape(x)[-1] and shape(rows)[0] == 1
  emit: LayerNorm(x, Filled(1, dtype(x), shape(x)[-1:]), none, 1, eps)
  fires:
    - x = Reshape(f32[B,3,4], [1,-1,4,1]); n = Shape(x, start=1, end=2);
      Reshape(InstanceNormalization(x, Expand(1.0, n), ConstantOfShape(n)), [-1,3,4]) => LayerNormalization(_, _, **_)
  skips:
    - Reshape(InstanceNormalization(Reshape(f32[2,3,4], [1,2,12]), const(f32[2], 1), const(f32[2], 0)), [2,3,4])
      because shape(out) == shape(x) and prod(shape(rows)[2:]) == shape(x)[-1] and shape(rows)[0] == 1
    - Reshape(InstanceNormalization(Reshape(f32[2,4], [1,2,4]), const(f32[2], [1,2]), const(f32[2], 0)), [2,4])
      because number == 0 if c == none else all_equal(c, number)

- rule: layer-norm-bias
  doc: What is added to a layer normalization joins its bias.
  phase: recognize
  match: |
    y = LayerNormalization(x, gamma, beta, axis=axis, epsilon=eps)
    y + c
  where:
    - uses(y) == 1
    - spans_last(c, x, rank(x) - axis)
    - prod(shape(gamma)[:axis - rank(x)]) == 1
    - beta == none or is_const(beta, c)
  emit: LayerNorm(x, gamma, beta + c if beta else c, rank(x) - axis, eps)
  fires:
    - LayerNormalization(f32[2,8], f32[8]) + f32[8] => LayerNormalization(_, _, _)
    - const(f32[1,8]) + LayerNormalization(f32[2,8], f32[8], const(f32[8])) => LayerNormalization(_, _, _)
  skips:
    - y = LayerNormalization(f32[2,8], f32[8]); y + f32[8], y because uses(y) == 1
    - LayerNormalization(f32[8,8], f32[8]) + f32[8,1] because spans_last(c, x, rank(x) - axis)
    - LayerNormalization(f32[2,8], f32[N,8]) + f32[8] because prod(shape(gamma)[:axis - rank(x)]) == 1
    - LayerNormalization(f32[2,8], f32[8], f32[8]) + f32[8] because beta == none or is_const(beta, c)

- rule: layer-norm-scale
  doc: A constant factor on a layer normalization scales its scale and its bias.
  match: |
    y = LayerNormalization(x, gamma, beta, axis=axis, epsilon=eps)
    Times(y, c, power)
  where:
    - uses(y) == 1
    - is_const(gamma, beta, c)
    - fits(c, x) and prod(shape(c)[:axis - rank(x)]) == 1
  emit: LayerNorm(x, Times(gamma, c, power), beta and Times(beta, c, power), rank(x) - axis, eps)
  fires:
    - LayerNormalization(f32[2,8], const(f32[8])) * const(f32[1,8]) => LayerNormalization(_, _)
    - LayerNormalization(f32[2,8], const(f32[8]), const(f32[8])) / 3 => LayerNormalization(_, _, _)
  skips:
    - y = LayerNormalization(f32[2,8], const(f32[8])); y * 3, y because uses(y) == 1
    - LayerNormalization(f32[2,8], f32[8]) * 3 because is_const(gamma, beta, c)
    - LayerNormalization(f32[8,8], const(f32[8])) * const(f32[8,1])
      because fits(c, x) and prod(shape(c)[:axis - rank(x)]) == 1
