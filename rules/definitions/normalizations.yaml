# Batch, layer and RMS normalization, spelled out or fused.

- define: Normalized(x, gamma, beta, mean, var, eps)
  doc: Batch normalization at inference.
  forms:
    - is: BatchNormalization(x, gamma, beta, mean, var, epsilon=eps, momentum=_)

- define: NormAffine(b, gamma, beta, mean, var, eps, t)
  doc: The vectors k and bias, of type t, for which Normalized(y + b, ...) is y * k + bias.
  emit: |
    k = Cast(gamma, to=t) / Sqrt(Cast(var, to=t) + eps)
    k, ((b or 0) - Cast(mean, to=t)) * k + Cast(beta, to=t)

- define: MeanOfSquares(x, over)
  doc: The mean of the squares of x over some axes.
  forms:
    - is: ReduceMean(x * x | Pow(x, 2), axes=over)

- define: Centered(x, over)
  doc: x minus its mean over some axes.
  forms:
    - is: x - ReduceMean(x, axes=over)

- define: Variance(x, over)
  doc: The variance of x over some axes.
  forms:
    - is: MeanOfSquares(Centered(x, over), over)
    - is: |
        mean = ReduceMean(x, axes=over)
        difference = MeanOfSquares(x, over) - (mean * mean | Pow(mean, 2))
        difference | Clamped(difference, 0, inf)

- define: Deviation(x, over, epsilon, power)
  doc: The square root of Variance(x, over) + epsilon if power is 1, and its reciprocal if it is -1.
  forms:
    - is: |
        v = Variance(x, over) + epsilon
        Sqrt(v) | Pow(v, 0.5)
      where:
        - power = 1
    - is: |
        v = Variance(x, over) + epsilon
        Reciprocal(Sqrt(v)) | 1 / Sqrt(v) | Pow(v, -0.5)
      where:
        - power = -1

- define: Standardized(x, over, epsilon)
  doc: x shifted and scaled to mean 0 and variance 1 over some axes.
  forms:
    - is: Centered(x, over) / Deviation(x, over, epsilon, 1)
    - is: Centered(x, over) * Deviation(x, over, epsilon, -1)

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
