# For a smaller graph with an onnxruntime target. It is not among the default rules because
# onnxruntime's CPU kernel is slower than the nodes that it replaces.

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
      => y, *_ = ms.SkipLayerNormalization(_, _, _, _, _, epsilon=0.25); y
    - x = f32[B,8] + f32[B,8]; LayerNormalization(x, f32[8]), Relu(x)
      => y, *_, total = ms.SkipLayerNormalization(_, _, _, **_); y, Relu(total)
  skips:
    - LayerNormalization(f32[2,S,8] + f32[2,S,8], f32[N])
      because all(shape(c) == shape(x)[-1:] for c in [gamma, beta] if c)
    - LayerNormalization(f32[2,3,8] + f32[2,3,8], f32[3,8], axis=1)
      because LayerNormalization(total, gamma, beta, epsilon=eps)
