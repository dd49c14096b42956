# Batch and instance normalization absorb the constant scales and shifts of their channels.

- define: ChannelNorm(x, gamma, beta, statistics, rest)
  doc: A normalization that ends by scaling and shifting each channel.
  forms:
    - is: InstanceNormalization(x, gamma, beta, **rest)
      where:
        - statistics = []
    - is: BatchNormalization(x, gamma, beta, mean, var, training_mode=0, **rest)
      where:
        - statistics = [mean, var]

- define: Renormalized(x, gamma, beta, statistics, rest)
  doc: Builds what ChannelNorm matches.
  emit: |
    (BatchNormalization(x, gamma, beta, *statistics, **rest) if len(statistics) == 2
     else InstanceNormalization(x, gamma, beta, **rest))

- rule: channel-norm-affine
  doc: A factor on a normalized channel scales its scale and its bias, and an addend joins its bias.
  cases:
    - match: |
        y = ChannelNorm(x, gamma, beta, statistics, rest)
        Times(y, c, power)
      where:
        - uses(y) == 1 and is_const(gamma, beta, c)
        - varies_along(c, y, 1)
      emit: |
        k = Cast(PerChannel(c, y), to=dtype(gamma))
        Renormalized(x, Times(gamma, k, power), Times(beta, k, power), statistics, rest)
    - match: |
        y = ChannelNorm(x, gamma, beta, statistics, rest)
        Plus(y, c, sign)
      where:
        - uses(y) == 1 and is_const(beta, c)
        - varies_along(c, y, 1)
      emit: Renormalized(x, gamma, Plus(beta, Cast(PerChannel(c, y), to=dtype(beta)), sign), statistics, rest)
  fires:
    - v = const(f32[3], 0.5, 2); BatchNormalization(f32[2,3,4], const(f32[3]), const(f32[3]), const(f32[3]), v)
      * const(f32[3,1]) - const(f32[1,3,1]) => BatchNormalization(_, _, _, _, _)
    - InstanceNormalization(f32[2,3,4], const(f32[3]), const(f32[3]), epsilon=0.5) / 3 + const(f32[3,1])
      => InstanceNormalization(_, _, _, epsilon=0.5)
  skips:
    - y = InstanceNormalization(f32[2,3,4], const(f32[3]), const(f32[3])); y * 2, y
      because uses(y) == 1 and is_const(gamma, beta, c)
    - y = InstanceNormalization(f32[2,3,4], const(f32[3]), const(f32[3])); y + 2, y
      because uses(y) == 1 and is_const(beta, c)
    - InstanceNormalization(f32[2,3,3], const(f32[3]), const(f32[3])) * const(f32[3]) because varies_along(c, y, 1)
    - InstanceNormalization(f32[2,3,3], const(f32[3]), const(f32[3])) + const(f32[3]) because varies_along(c, y, 1)

- rule: merge-batchnorms
  doc: Batch normalization scales and shifts the channels that another normalization has.
  match: |
    y = ChannelNorm(x, scale, shift, statistics, rest)
    Normalized(y, gamma, beta, mean, var, eps)
  where:
    - uses(y) == 1 and is_const(scale, shift, gamma, beta, mean, var)
  emit: |
    k, bias = NormAffine(shift, gamma, beta, mean, var, eps, dtype(scale))
    Renormalized(x, scale * k, bias, statistics, rest)
  fires:
    - v = const(f32[3], 0.5, 2); y = BatchNormalization(Relu(f32[2,3,4]), const(f32[3]), const(f32[3]), v, v);
      BatchNormalization(y, const(f32[3]), const(f32[3]), const(f32[3]), v) => BatchNormalization(Relu(_), _, _, _, _)
  skips:
    - v = const(f32[3], 0.5, 2); y = BatchNormalization(f32[2,3,4], v, v, v, v); BatchNormalization(y, v, v, v, v), y
      because uses(y) == 1 and is_const(scale, shift, gamma, beta, mean, var)
