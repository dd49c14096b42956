# Root-mean-square normalization that is spelled out becomes one operator.

- define: RMSNormalizing(x, gamma, epsilon)
  doc: x over the root of its last axis's mean square, times gamma. It is computed in f32.
  forms:
    - is: |
        h = x | Cast(x, to=f32)
        v = MeanOfSquares(h, over) + eps
        n = h / Sqrt(v) | h * (Reciprocal(Sqrt(v)) | 1 / Sqrt(v) | Pow(v, -0.5))
        gamma * (n | Cast(n, to=_))
      where:
        - over == [rank(x) - 1] and fits(eps, x)
        - shape(gamma) == shape(x)[-1:]
        - dtype(gamma) == dtype(x) != f64
        - producer(x) != "Sub" # which would make it half of a layer normalization
        - epsilon = scalar(eps)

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
