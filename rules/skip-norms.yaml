# onnxruntime's normalizations that first add a skip connection.

- define: Skipping(x, skip, bias)
  doc: The sum of two tensors of one shape, and perhaps a bias for each column.
  forms:
    - is: x + bias + skip | x + skip
      where:
        - shape(x) == shape(skip)
        - bias == none or shape(bias) == shape(x)[-1:]

- rule: skip-rms-norm
  doc: onnxruntime adds a skip connection and normalizes the sum in one pass.
  phase: recognize
  match: |
    total = Skipping(x, skip, bias)
    RMSNormalizing(total, gamma, eps), total
  emit: |
    y, none, none, added = ms.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, epsilon=eps)
    y, added
  fires:
    - x = f32[B,S,8] + f32[B,S,8]; x / Sqrt(ReduceMean(x * x, axes=[2]) + 0.25) * f32[8], Relu(x)
      => y, *_, total = ms.SkipSimplifiedLayerNormalization(_, _, _, epsilon=0.25); y, Relu(total)
    - x = f16[3,8] + f16[3,8]; h = Cast(x, to=f32);
      f16[8] * Cast(h * Reciprocal(Sqrt(ReduceMean(Pow(h, 2), axes=[1]) + 1e-6)), to=f16)
      => y, *_ = ms.SkipSimplifiedLayerNormalization(_, _, _, **_); y
  skips:
    - x = f32[B,S,8] + f32[B,T,8]; x / Sqrt(ReduceMean(x * x, axes=[2]) + 0.25) * f32[8]
      because shape(x) == shape(skip)
    - x = f32[2,N,8] + f32[2,N,8] + f32[M,8]; x / Sqrt(ReduceMean(x * x, axes=[2]) + 0.25) * f32[8]
      because bias == none or shape(bias) == shape(x)[-1:]

# From opset 17 on, layer-norm gets there first, and its operator is the quicker.
- rule: skip-layer-norm
  doc: onnxruntime adds a skip connection and standardizes the sum in one operator.
  phase: recognize
  match: |
    total = Skipping(x, skip, bias)
    Standardized(total, over, eps) * gamma + beta, total
  where:
    - over == [rank(x) - 1] and fits(eps, x)
    - shape(gamma) == shape(beta) == shape(x)[-1:]
  emit: |
    y, none, none, added = ms.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=scalar(eps))
    y, added
  fires:
    - x = f32[8] + f32[B,S,8] + f32[B,S,8]; d = x - ReduceMean(x, axes=[-1]);
      d / Sqrt(ReduceMean(Pow(d, 2), axes=[-1]) + 0.25) * f32[8] + f32[8]
      => y, *_ = ms.SkipLayerNormalization(_, _, _, _, _, epsilon=0.25); y on onnxruntime/11
  skips:
    - x = f32[4,4] + f32[4,4]; d = x - ReduceMean(x, axes=[0]); d / Sqrt(ReduceMean(d * d, axes=[0]) + 0.25) * f32[4] + f32[4]
      because over == [rank(x) - 1] and fits(eps, x)
    - x = f32[4,4] + f32[4,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 0.25) * f32[4] + f32[N]
      because shape(gamma) == shape(beta) == shape(x)[-1:]
