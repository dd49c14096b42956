# onnxruntime's normalizations that first add a skip connection. They are slow on the CPU, so the
# plain onnxruntime target lacks them.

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
      on onnxruntime-compact/17
    - x = f16[3,8] + f16[3,8]; h = Cast(x, to=f32);
      f16[8] * Cast(h * Reciprocal(Sqrt(ReduceMean(Pow(h, 2), axes=[1]) + 1e-6)), to=f16)
      => y, *_ = ms.SkipSimplifiedLayerNormalization(_, _, _, **_); y on onnxruntime-compact/17
  skips:
    - x = f32[B,S,8] + f32[B,T,8]; x / Sqrt(ReduceMean(x * x, axes=[2]) + 0.25) * f32[8]
      because shape(x) == shape(skip) on onnxruntime-compact/17
    - x = f32[2,N,8] + f32[2,N,8] + f32[M,8]; x / Sqrt(ReduceMean(x * x, axes=[2]) + 0.25) * f32[8]
      because bias == none or shape(bias) == shape(x)[-1:] on onnxruntime-compact/17

# Before opset 17, there is no LayerNormalization for the next rule to start from.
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
      => y, *_ = ms.SkipLayerNormalization(_, _, _, _, _, epsilon=0.25); y on onnxruntime-compact/11
  skips:
    - x = f32[4,4] + f32[4,4]; d = x - ReduceMean(x, axes=[0]);
      d / Sqrt(ReduceMean(d * d, axes=[0]) + 0.25) * f32[4] + f32[4]
      because over == [rank(x) - 1] and fits(eps, x) on onnxruntime-compact/17
    - x = f32[4,4] + f32[4,4]; d = x - ReduceMean(x, axes=[1]);
      d / Sqrt(ReduceMean(d * d, axes=[1]) + 0.25) * f32[4] + f32[N]
      because shape(gamma) == shape(beta) == shape(x)[-1:] on onnxruntime-compact/17

- rule: skip-into-layer-norm
  doc: onnxruntime's form of LayerNormalization first adds a skip connection and a bias.
  phase: finish
  match: |
    total = Skipping(x, skip, bias)
    LayerNormalization(total, gamma, beta, epsilon=eps), total
  where:
    - all(shape(c) == shape(x)[-1:] for c in [gamma, beta] if c)
  emit: |
    y, none, none, added = ms.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=eps)
    y, added
  fires:
    - LayerNormalization(f32[8] + f32[B,S,8] + f32[B,S,8], f32[8], f32[8], epsilon=0.25)
      => y, *_ = ms.SkipLayerNormalization(_, _, _, _, _, epsilon=0.25); y on onnxruntime-compact/17
    - x = f32[B,8] + f32[B,8]; LayerNormalization(x, f32[8]), Relu(x)
      => y, *_, total = ms.SkipLayerNormalization(_, _, _, **_); y, Relu(total) on onnxruntime-compact/17
  skips:
    - LayerNormalization(f32[2,S,8] + f32[2,S,8], f32[N])
      because all(shape(c) == shape(x)[-1:] for c in [gamma, beta] if c) on onnxruntime-compact/17
    - LayerNormalization(f32[2,3,8] + f32[2,3,8], f32[3,8], axis=1)
      because LayerNormalization(total, gamma, beta, epsilon=eps) on onnxruntime-compact/17
