# Root-mean-square normalization that is spelled out becomes one operator.

- rule: rms-norm
  doc: RMS normalization divides each row by the root of its mean square, and scales it.
  phase: recognize
  cases:
    - match: RMSNormalizing(x, gamma, eps)
      emit: RMSNormalization(x, gamma, epsilon=eps)
    # Twice x normalizes alike. onnxruntime's own operator for plain x fails ONNX's checker.
    - match: RMSNormalizing(x, gamma, eps)
      where:
        - dtype(x) != f16
      emit: ms.SkipSimplifiedLayerNormalization(x, x, gamma, epsilon=4 * eps)
  fires:
    - x = f32[B,2,S,8]; f32[8] * (x * (1 / Sqrt(ReduceMean(Pow(x, 2), axes=[-1]) + 0.25)))
      => RMSNormalization(_, _, epsilon=0.25) on onnx/23
    - x = f32[B,S,8]; x * Pow(ReduceMean(x * x, axes=[2]) + 0.25, -0.5) * f32[8]
      => ms.SkipSimplifiedLayerNormalization(x, x, _, epsilon=1) on onnxruntime-compact/17
  skips:
    - x = f32[4,4]; x / Sqrt(ReduceMean(x * x, axes=[0]) + 0.25) * f32[4]
      because over == [rank(x) - 1] and fits(eps, x) on onnxruntime-compact/17
    - x = f32[4,4]; x / Sqrt(ReduceMean(x * x, axes=[1]) + 0.25) * f32[4,1] because shape(gamma) == shape(x)[-1:]
      on onnxruntime-compact/17
    - x = f64[4,4]; x / Sqrt(ReduceMean(x * x, axes=[1]) + 0.25) * f64[4]
      because dtype(gamma) == dtype(x) != f64 on onnx/23
    - x = f16[4,4]; x / Sqrt(ReduceMean(x * x, axes=[1]) + 0.25) * f16[4] because dtype(x) != f16
      on onnxruntime-compact/17
    - x = f32[4,4]; x / Sqrt(ReduceMean(Pow(x, 4), axes=[1]) + 0.25) * f32[4] because 2 on onnxruntime-compact/17
    - x = f32[4,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 0.25) * f32[4]
      because producer(x) != "Sub" on onnxruntime-compact/17
