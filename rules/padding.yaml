# Convolutions and pools do their own padding, where theirs means the same as the Pad before them.

- define: pads_by_axis(x, pads, over)
  doc: Pad's list for some axes of x, as a list for all of them.
  value: "[sum(n for at, n in zip(over, pads) if at == axis) for axis in axes(x)]"

- define: Bordered(x, border, fill)
  doc: The image x inside a border of the number `fill`. The border is listed as Conv lists its pads.
  forms:
    - is: Pad(x, pads=pads, constant_value=[value] | value, axes=over)
      where:
        - fill = value or 0
        - before = pads_by_axis(x, pads[:len(over)], over)
        - after = pads_by_axis(x, pads[len(over):], over)
        - before[:2] == after[:2] == [0, 0]
        - border = before[2:] + after[2:]
        - min(border) >= 0

- define: with_border(border, pads, mode)
  doc: A window's pads once it adds the border too. Unknown if they depend on the input's size.
  value: border if mode == "VALID" else [a + b for a, b in zip(border, pads if mode == "NOTSET" else none)]

- define: same_pads(x, kernel, strides, mode)
  doc: The pads that SAME_UPPER or SAME_LOWER choose for the image x.
  value: |
    totals = [max(k - 1 - (size - 1) % stride, 0) for size, k, stride in zip(shape(x)[2:], kernel, strides)]
    less, more = [n // 2 for n in totals], [n - n // 2 for n in totals]
    less + more if mode == "SAME_UPPER" else more + less if mode == "SAME_LOWER" else none

- define: is_within_kernel(pads, kernel)
  doc: Runtimes refuse a pool whose window could lie wholly in its padding.
  value: all(n < size for n, size in zip(pads, kernel + kernel))

- define: has_pixels(x)
  doc: The image is empty only if an input of the model is. Runtimes refuse to pool an empty one, whatever its pads.
  value: all(unless_empty(size) > 0 for size in shape(x)[2:])

- rule: pad-into-conv
  doc: A convolution pads with zeros.
  cases:
    - match: Conv(Bordered(x, border, 0), w, b, pads=pads, auto_pad=mode, **rest)
      emit: Conv(x, w, b, pads=with_border(border, pads, mode), **rest)
    - match: |
        padded = Bordered(x, border, 0)
        Conv(padded, w, b, auto_pad=mode, strides=strides, group=group)
      emit: |
        pads = with_border(border, same_pads(padded, shape(w)[2:], strides, mode), "NOTSET")
        Conv(x, w, b, pads=pads, strides=strides, group=group)
    - match: ConvInteger(Bordered(x, border, 0), w, none, pads=pads, auto_pad=mode, **rest)
      emit: ConvInteger(x, w, pads=with_border(border, pads, mode), **rest)
  fires:
    - Conv(Pad(f32[N,2,4,4], pads=[0,0,1,0,0,0,2,3]), f32[3,2,2,2], pads=[1,1,0,0]) => Conv(_, _, pads=[2,1,2,3])
    - Conv(Pad(f32[1,1,3,3], pads=[2,0,1,1], axes=[-1,2]), f32[2,1,2,2], auto_pad="VALID") => Conv(_, _, pads=[0,2,1,1])
    - Conv(Pad(f32[1,2,4], pads=[0,0,1,0,0,0], constant_value=[0]), f32[3,2,2]) => Conv(_, _, pads=[1,0])
    - Conv(Pad(f32[1,2,5], pads=[0,0,2,0,0,1]), f32[2,2,3], auto_pad="SAME_UPPER", strides=[2])
      => Conv(_, _, pads=[2,2], strides=[2])
    - Conv(Pad(f32[1,2,N], pads=[0,0,2,0,0,1]), f32[2,2,2], auto_pad="SAME_LOWER") => Conv(_, _, pads=[3,1])
    - ConvInteger(Pad(u8[1,2,4], pads=[0,0,1,0,0,2]), u8[3,2,2], none, const(u8[], 3))
      => ConvInteger(_, _, none, 3, pads=[1,2])
  skips:
    - Conv(Pad(f32[1,2,4], pads=[0,0,1,0,0,1], constant_value=1), f32[3,2,2]) because 0
    - Conv(Pad(f32[1,2,4], pads=[0,1,0,0,0,0]), f32[3,3,2]) because before[:2] == after[:2] == [0, 0]
    - Conv(Pad(f32[1,2,4], pads=[0,0,-1,0,0,1]), f32[3,2,2], pads=[1,1]) because min(border) >= 0
    - Conv(Pad(f32[1,2,N], pads=[0,0,2,0,0,1]), f32[2,2,3], auto_pad="SAME_UPPER", strides=[2]) because emit
    - ConvInteger(Pad(u8[1,2,4], pads=[0,0,1,0,0,2]), u8[3,2,2], const(u8[], 3)) because none

- rule: pad-into-average-pool
  doc: An average that counts its padding pads with zeros.
  match: |
    AveragePool(Bordered(x, border, 0), kernel_shape=kernel, strides=strides, pads=pads, auto_pad=mode,
                count_include_pad=counts)
  where:
    - counts or not pads or not any(pads)
    - is_within_kernel(with_border(border, pads, mode), kernel)
    - has_pixels(x)
  emit: |
    AveragePool(x, kernel_shape=kernel, strides=strides, pads=with_border(border, pads, mode), count_include_pad=1)
  fires:
    - AveragePool(Pad(f32[1,2,5], pads=[0,0,1,0,0,2]), kernel_shape=[3], strides=[2])
      => AveragePool(_, pads=[1,2], count_include_pad=1, **_)
    - AveragePool(Pad(f32[1,2,5], pads=[0,0,1,0,0,0]), kernel_shape=[3], pads=[1,1], count_include_pad=1)
      => AveragePool(_, pads=[2,1], **_)
  skips:
    - AveragePool(Pad(f32[1,2,5], pads=[0,0,1,0,0,0]), kernel_shape=[3], pads=[1,1])
      because counts or not pads or not any(pads)
    - AveragePool(Pad(f32[1,2,5], pads=[0,0,2,0,0,0]), kernel_shape=[2])
      because is_within_kernel(with_border(border, pads, mode), kernel)
    - AveragePool(Pad(Compress(f32[1,2,5], bool[5], axis=2), pads=[0,0,1,0,0,1]), kernel_shape=[2]) because has_pixels(x)

- rule: pad-into-max-pool
  doc: A maximum ignores its padding, as it does a border that no element is below.
  match: MaxPool(Bordered(x, border, fill), kernel_shape=kernel, strides=strides, pads=pads, auto_pad=mode)
  where:
    - fill == -inf or (fill <= 0 and producer(x) == "Relu")
    - is_within_kernel(with_border(border, pads, mode), kernel)
    - has_pixels(x)
  emit: MaxPool(x, kernel_shape=kernel, strides=strides, pads=with_border(border, pads, mode))
  fires:
    - MaxPool(Pad(f32[1,2,5], pads=[0,0,1,0,0,2], constant_value=-inf), kernel_shape=[3]) => MaxPool(_, pads=[1,2], **_)
    - MaxPool(Pad(Relu(f32[1,2,5]), pads=[0,0,1,0,0,1]), kernel_shape=[3], strides=[2])
      => MaxPool(Relu(_), pads=[1,1], **_)
  skips:
    - MaxPool(Pad(f32[1,2,5], pads=[0,0,1,0,0,1]), kernel_shape=[3])
      because fill == -inf or (fill <= 0 and producer(x) == "Relu")
    - MaxPool(Pad(Relu(f32[1,2,5]), pads=[0,0,2,0,0,0]), kernel_shape=[2])
      because is_within_kernel(with_border(border, pads, mode), kernel)
    - MaxPool(Pad(Relu(Compress(f32[1,2,5], bool[5], axis=2)), pads=[0,0,1,0,0,1]), kernel_shape=[2]) because has_pixels(x)
