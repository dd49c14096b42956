# Convolutions absorb the constant scales and shifts of their channels.
#
# The weights of Conv are [outputs, inputs / group, ...], and those of ConvTranspose are
# [inputs, outputs / group, ...].

- define: Convolution(x, w, b, out, group, rest)
  doc: Conv or ConvTranspose, whose output channels lie along axis `out` of w.
  forms:
    - is: Conv(x, w, b, group=group, **rest)
      where:
        - out = 0
    - is: ConvTranspose(x, w, b, group=group, **rest)
      where:
        - out = 1

- rule: conv-batchnorm
  doc: Batch normalization at inference scales and shifts each output channel.
  match: Normalized(Convolution(x, w, b, out, group, rest), gamma, beta, mean, var, eps)
  where:
    - can_rewrite(w) and is_const(b, gamma, beta, mean, var)
  emit: |
    k, bias = NormAffine(b, gamma, beta, mean, var, eps, dtype(w))
    Convolution(x, ScaledFilters(w, k, out, group), bias, out, group, rest)
  fires:
    - v = const(f32[4], 0.5, 2); y = Conv(f32[1,6,5,5], const(f32[4,3,3,3]), group=2);
      BatchNormalization(y, const(f32[4]), const(f32[4]), const(f32[4]), v) => Conv(_, _, _, group=2)
    - v = const(f32[6], 0.5, 2); y = ConvTranspose(f32[N,4,5], const(f32[4,3,2]), const(f32[6]), group=2, strides=[2]);
      BatchNormalization(y, const(f32[6]), const(f32[6]), const(f32[6]), v, epsilon=0.5)
      => ConvTranspose(_, _, _, group=2, strides=[2])
    - v = const(f32[4], 0.5, 2); BatchNormalization(Conv(f16[1,3,5], const(f16[4,3,3])), v, v, v, v) => Conv(_, _, _)
  skips:
    - v = const(f32[4], 0.5, 2); BatchNormalization(Conv(f32[1,3,5], f32[4,3,3]), v, v, v, v)
      because can_rewrite(w) and is_const(b, gamma, beta, mean, var)
    - v = const(f32[4], 0.5, 2); y = Conv(f32[1,3,5], const(f32[4,3,3])); BatchNormalization(y, v, v, v, v), y
      because cost
    - v = const(f32[4], -2, -1); BatchNormalization(Conv(f32[1,3,5], const(f32[4,3,3])), v, v, v, v) because emit

- rule: conv-scale
  doc: A factor on an output channel scales its filter and its bias.
  match: |
    y = Convolution(x, w, b, out, group, rest)
    Times(y, c, power)
  where:
    - can_rewrite(w) and is_const(b, c)
    - varies_along(c, y, 1)
  emit: |
    k = Times(1, PerChannel(c, y), power)
    Convolution(x, ScaledFilters(w, k, out, group), b and b * k, out, group, rest)
  fires:
    - const(f32[4,1,1]) * Conv(f32[1,2,4,4], const(f32[4,2,2,2]), const(f32[4])) => Conv(_, _, _)
    - Conv(f32[1,2,4], const(f32[4,1,2]), group=2) / 3 => Conv(_, _, group=2)
    - ConvTranspose(f32[1,4,3], const(f32[4,2,2]), group=2) * const(f32[1,4,1]) => ConvTranspose(_, _, group=2)
  skips:
    - Conv(f32[1,2,4], f32[3,2,2]) * 2 because can_rewrite(w) and is_const(b, c)
    - w = const(f16[20,20,3]); Conv(f16[1,20,4], w) * 2, Conv(f16[1,20,4], w) because can_rewrite(w) and is_const(b, c)
    - Conv(f32[1,2,4], const(f32[3,2,2])) * const(f32[3]) because varies_along(c, y, 1)
    - Conv(f32[1,2,4], const(f32[1,2,2])) * const(f32[3,1]) because varies_along(c, y, 1)
    - Conv(f16[1,2,4], const(f16[3,2,2], 0.001, 0.002)) * 0.001 because emit

- rule: conv-bias
  doc: What is added to an output channel joins its bias.
  match: |
    y = Convolution(x, w, b, out, group, rest)
    Plus(y, c, sign)
  where:
    - is_const(b, c)
    - varies_along(c, y, 1)
  emit: Convolution(x, w, Plus(b or 0, PerChannel(c, y), sign), out, group, rest)
  fires:
    - Conv(f32[1,2,4,4], f32[4,2,2,2]) + const(f32[4,1,1]) => Conv(_, _, _)
    - ConvTranspose(f32[1,4,3], f32[4,2,2], const(f32[4]), group=2) - 3 => ConvTranspose(_, _, _, group=2)
  skips:
    - Conv(f32[1,2,4], f32[3,2,2]) + f32[3,1] because is_const(b, c)
    - Conv(f32[1,2,4], f32[3,2,2]) + const(f32[3]) because varies_along(c, y, 1)

- define: Rearranged(y, p, k)
  doc: A view of Permuted(y, p), the result of a convolution, whose axis k is still its channels.
  forms:
    - is: |
        y = Conv(*_, **_) | ConvTranspose(*_, **_)
        moved = Permuted(y, p)
        out = View(moved)
      where:
        - k in axes(out)
        - at = inverse(p)[1]
        - shape(out)[k] == shape(y)[1] and prod(shape(out)[k + 1:]) == prod(shape(moved)[at + 1:])

- rule: channels-before-squeeze
  doc: TensorFlow and Paddle run a 1-D convolution in 2-D. Its channels can be shifted or scaled before the extra axis goes.
  cases:
    - match: |
        line = Rearranged(y, p, k)
        Op(name, *before, line, *after)
      where:
        - name in ["Add", "Sub", "Mul", "Div"]
        - all(is_const(c) and varies_along(c, line, k) for c in before + after)
      emit: |
        sizes = [-1, *[1 for size in shape(y)[2:]]]
        left, right = [[Reshape(c, shape=sizes) for c in side] for side in [before, after]]
        Reshaped(Permuted(Op(name, *left, y, *right), p), shape(line))
    - match: |
        line = Rearranged(y, p, 1)
        Normalized(line, gamma, beta, mean, var, eps)
      emit: Reshaped(Permuted(BatchNormalization(y, gamma, beta, mean, var, epsilon=eps), p), shape(line))
  fires:
    - Squeeze(Conv(f32[N,2,6,1], f32[3,2,3,1]), axes=[3]) + const(f32[1,3,1]) => Squeeze(Conv(_, _) + _, axes=[3])
    - Squeeze(Transpose(Conv(f32[N,2,1,T], f32[3,2,1,1]), perm=[0,2,3,1]), axes=[1]) + const(f32[3])
      => Squeeze(Transpose(Conv(_, _) + _, **_), axes=[1])
    - v = const(f32[3], 0.5, 2); BatchNormalization(Squeeze(Conv(f32[N,2,1,T], f32[3,2,1,1]), axes=[2]), v, v, v, v)
      => Squeeze(BatchNormalization(*_, **_), axes=[2])
  skips:
    - Max(Squeeze(Conv(f32[1,2,3], f32[3,2,1]), axes=[0]), const(f32[3,1])) because name in ["Add", "Sub", "Mul", "Div"]
    - Squeeze(Conv(f32[N,2,5,1], f32[3,2,3,1]), axes=[3]) + const(f32[3])
      because all(is_const(c) and varies_along(c, line, k) for c in before + after)
    - Reshape(Conv(f32[1,2,2], f32[3,2,1]), [2,3]) + const(f32[3])
      because shape(out)[k] == shape(y)[1] and prod(shape(out)[k + 1:]) == prod(shape(moved)[at + 1:])

- rule: conv-input-scale
  doc: A factor on an input channel scales the weights that read it, and leaves the padding zero.
  match: Convolution(Times(x, c, power), w, b, out, group, rest)
  where:
    - can_rewrite(w) and is_const(c)
    - varies_along(c, x, 1)
    - prod(shape(c)) > 1 or not is_half_of_gelu(x, scalar(c))
  emit: |
    k = Times(1, PerChannel(c, x), power)
    Convolution(x, ScaledFilters(w, k, 1 - out, group), b, out, group, rest)
  fires:
    - Conv(Relu(f32[1,4,5]) * const(f32[4,1]), const(f32[6,2,2]), group=2, pads=[1,1])
      => Conv(Relu(_), _, group=2, pads=[1,1])
    - ConvTranspose(Relu(f32[1,4,3]) / const(f32[4,1], 1, 2), const(f32[4,3,2]), group=2)
      => ConvTranspose(Relu(_), _, group=2)
  skips:
    - Conv(f32[1,2,4] * 2, f32[3,2,2]) because can_rewrite(w) and is_const(c)
    - Conv(f32[1,4,4] * const(f32[4]), const(f32[3,4,2])) because varies_along(c, x, 1)
    - x = f32[1,2,4]; Conv(x * (1 + Erf(x / 1.4142135)) * 0.5, const(f32[3,2,2]))
      because prod(shape(c)) > 1 or not is_half_of_gelu(x, scalar(c))

- define: can_cancel(c)
  doc: Enough digits survive if c, which may be the input's mean, is subtracted after a sum and not before.
  value: dtype(c) in [f32, f64] and max(abs(e) for e in elements(c)) <= 256

- rule: conv-input-shift
  doc: Without padding, what is added to an input channel adds the same to every output position.
  match: Conv(Plus(x, c, sign), w, b, group=group, pads=pads, auto_pad=mode, **rest)
  where:
    - is_const(w, b, c)
    - varies_along(c, x, 1)
    - mode == "VALID" or (mode == "NOTSET" and not any(pads))
    - can_cancel(c)
    - scalar(ReduceMax(Abs(c)) * ReduceMax(Abs(w))) <= 256 # large weights tell of an input that stays near c
  emit: |
    shift = ReduceSum(ScaledFilters(w, PerChannel(c, x), 1, group), axes=axes(w)[1:], keepdims=0)
    Conv(x, w, Plus(b or 0, shift, sign), group=group, **rest)
  fires:
    - Conv(Relu(f32[1,4,5]) - const(f32[4,1]), const(f32[6,2,2]), group=2) => Conv(Relu(_), _, _, group=2)
    - Conv(1 + Relu(f32[1,2,5]), const(f32[3,2,2]), const(f32[3]), auto_pad="VALID") => Conv(Relu(_), _, _)
  skips:
    - Conv(f32[1,2,4] + 1, f32[3,2,2]) because is_const(w, b, c)
    - Conv(f32[1,4,4] + const(f32[4]), const(f32[3,4,2])) because varies_along(c, x, 1)
    - Conv(f32[1,2,4] + 1, const(f32[3,2,2]), pads=[0,1])
      because mode == "VALID" or (mode == "NOTSET" and not any(pads))
    - Conv(f16[1,2,4] - 100, const(f16[3,2,2])) because can_cancel(c)
    - Conv(f32[1,2,4] - 1e6, const(f32[3,2,2])) because can_cancel(c)
    - Conv(f32[1,2,4] - 200, const(f32[3,2,2], -100, 100)) because scalar(ReduceMax(Abs(c)) * ReduceMax(Abs(w))) <= 256

- rule: conv-zero-bias
  doc: A bias of zeros adds nothing.
  cases:
    - match: Convolution(x, w, b, out, group, rest)
      where:
        - all_equal(b, 0)
      emit: Convolution(x, w, none, out, group, rest)
    - match: QLinearConv(x, sx, zx, w, sw, zw, sy, zy, b, **rest)
      where:
        - all_equal(b, 0)
      emit: QLinearConv(x, sx, zx, w, sw, zw, sy, zy, **rest)
  fires:
    - z = const(u8[], 1); QLinearConv(u8[1,2,4], 0.5, z, u8[3,2,2], 0.5, z, 0.5, z, const(i32[3], 0))
      => QLinearConv(_, _, _, _, _, _, _, _)
    - Conv(f32[1,2,4], f32[3,2,2], const(f32[3], 0)) => Conv(_, _)
    - ConvTranspose(f32[1,2,4], f32[2,3,2], const(f32[3], 0)) => ConvTranspose(_, _)
  skips:
    - Conv(f32[1,2,4], f32[3,2,2], const(f32[3], [0,0,1])) because all_equal(b, 0)
    - z = const(u8[], 1); QLinearConv(u8[1,2,4], 0.5, z, u8[3,2,2], 0.5, z, 0.5, z, const(i32[3], 2))
      because all_equal(b, 0)
