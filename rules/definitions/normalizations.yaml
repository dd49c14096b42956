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

- define: Average(x, over)
  doc: The mean of x over some axes, which stay with size 1.
  forms:
    - is: ReduceMean(x, axes=over)
    - is: GlobalAveragePool(x)
      where:
        - over = axes(x)[2:]
    - is: Unsqueeze(ReduceMean(x, axes=over, keepdims=0), axes=over)

- define: MeanOfSquares(x, over)
  doc: The mean of the squares of x over some axes.
  forms:
    - is: Average(x * x | Pow(x, 2), over)

- define: Centered(x, over)
  doc: x minus its mean over some axes.
  forms:
    - is: x - Average(x, over)

- define: Spread(squares, mean)
  doc: A variance, as the mean of the squares less the square of the mean, perhaps kept from being negative.
  forms:
    - is: |
        difference = squares - (mean * mean | Pow(mean, 2))
        difference | Clamped(difference, 0, inf)

- define: Variance(x, over)
  doc: The variance of x over some axes.
  forms:
    - is: MeanOfSquares(Centered(x, over), over)
    - is: |
        squares = MeanOfSquares(x, over); mean = Average(x, over)
        Spread(squares, mean)

- define: InverseRoot(v)
  doc: One over the square root of v.
  forms:
    - is: Reciprocal(Sqrt(v)) | 1 / Sqrt(v) | Pow(v, -0.5)

- define: Deviation(x, over, epsilon, power)
  doc: The square root of Variance(x, over) + epsilon if power is 1, and its reciprocal if it is -1.
  forms:
    - is: |
        v = Variance(x, over) + epsilon
        Sqrt(v) | Pow(v, 0.5)
      where:
        - power = 1
    - is: InverseRoot(Variance(x, over) + epsilon)
      where:
        - power = -1
    - is: | # Flax drops the axes, and puts them back last
        squares = ReduceMean(x * x | Pow(x, 2), axes=over, keepdims=0); mean = ReduceMean(x, axes=over, keepdims=0)
        Unsqueeze(InverseRoot(Spread(squares, mean) + epsilon), axes=over)
      where:
        - power = -1

- define: Standardized(x, over, epsilon)
  doc: x shifted and scaled to mean 0 and variance 1 over some axes.
  forms:
    - is: Centered(x, over) / Deviation(x, over, epsilon, 1)
    - is: Centered(x, over) * Deviation(x, over, epsilon, -1)

- define: ScaledStandard(x, over, epsilon, gamma)
  doc: Standardized(x, over, epsilon) times gamma, in any order of the factors.
  forms:
    - is: |
        Standardized(x, over, epsilon) * gamma
        | Centered(x, over) * Deviation(x, over, epsilon, -1) * gamma
        | Centered(x, over) * gamma / Deviation(x, over, epsilon, 1)
        | Centered(x, over) * (gamma / Deviation(x, over, epsilon, 1))

- define: ShiftedStandard(x, over, epsilon, gamma, beta)
  doc: ScaledStandard(x, over, epsilon, gamma) plus beta, as TensorFlow spells it, with one factor and one addend for x.
  forms:
    - is: |
        k = Deviation(x, over, epsilon, -1) * gamma | gamma / Deviation(x, over, epsilon, 1)
        x * k + (beta - Average(x, over) * k | -Average(x, over) * k + beta)

- define: RMSNormalizing(x, gamma, epsilon)
  doc: x over the root of its last axis's mean square, times gamma. It is computed in f32.
  forms:
    - is: |
        h = x | Cast(x, to=f32)
        v = MeanOfSquares(h, over) + eps
        n = h / Sqrt(v) | h * InverseRoot(v)
        gamma * (n | Cast(n, to=_))
      where:
        - over == [rank(x) - 1] and fits(eps, x)
        - shape(gamma) == shape(x)[-1:]
        - dtype(gamma) == dtype(x) != f64
        - producer(x) != "Sub" # which would make it half of a layer normalization
        - epsilon = scalar(eps)
