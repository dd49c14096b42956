# Linear maps of one input, whose results are added, are one map with the sum of their weights.

- define: LinearMap(x, w, transposed, bias)
  doc: x times the constant matrix w, or times its transpose, plus a bias or none.
  forms:
    - is: MatMul(x, w) | Gemm(x, w, bias, transB=t)
      where:
        - is_const(w) and rank(w) == 2 and is_float(w)
        - transposed = t == 1

- define: Adapter(x, down, down_transposed, up, up_transposed, k)
  doc: A second linear map of x, with a factor k. It may pass through a few columns, as LoRA's does.
  forms:
    - is: |
        narrow = LinearMap(x, down, down_transposed, none)
        MaybeScaled(LinearMap(narrow, up, up_transposed, none) | narrow, k)

- define: TransposedIf(w, transposed)
  doc: The matrix w, or its transpose.
  emit: Transpose(w) if transposed else w

- rule: merge-linear-branches
  doc: x W + k x A B = x (W + k A B).
  match: |
    main = LinearMap(x, w, t, bias); side = Adapter(x, down, td, up, tu, k)
    main + side | main + side + other
  where:
    - can_rewrite(w) and shape(main) == shape(side)
  emit: |
    a = TransposedIf(down, td != t); b = TransposedIf(up, tu != t) if up else none
    whole = w + TimesNumber((MatMul(b, a) if t else MatMul(a, b)) if up else a, k)
    y = Gemm(x, whole, bias, transB=t) if t or bias else MatMul(x, whole)
    y + other if other else y
  fires:
    - x = f32[B,S,4]; MatMul(x, const(f32[4,5])) + MatMul(MatMul(x, const(f32[4,2])), const(f32[2,5])) * 2 => MatMul(_, _)
    - x = f32[B,S,4]; const(f32[5]) + MatMul(x, const(f32[4,5])) + MatMul(MatMul(x, const(f32[4,2])), const(f32[2,5]))
      => MatMul(_, _) + _
    - x = f32[B,4]; Gemm(x, const(f32[5,4]), f32[5], transB=1)
      + Gemm(Gemm(x, const(f32[2,4]), transB=1), const(f32[5,2]), transB=1) / 4 => Gemm(_, _, _, transB=1)
    - x = f32[B,4]; MatMul(x, const(f32[4,5])) + MatMul(x, const(f32[4,5])) => MatMul(_, _)
  skips:
    - x = f32[B,4]; MatMul(x, const(f32[4,5])) + MatMul(x, const(f32[4,1]))
      because can_rewrite(w) and shape(main) == shape(side)
    - x = f32[B,4]; MatMul(x, const(f32[4,5])) + MatMul(x, f32[4,5]) because is_const(w) and rank(w) == 2 and is_float(w)

- define: PlainConv(x, w, b, pads, strides, group)
  doc: A convolution with constant weights and stated padding, and without dilation.
  forms:
    - is: Conv(x, w, b, pads=pads, strides=strides, group=group, kernel_shape=_)
      where:
        - is_const(w, b)

- define: CenteredFilters(w, w_pads, pads)
  doc: The filters w, widened with zeros so that they give with `pads` what they gave with `w_pads`.
  emit: |
    extra, n = [a - b for a, b in zip(pads, w_pads)], rank(w) - 2
    Pad(w, pads=[0, 0, *extra[:n], 0, 0, *extra[n:]])

- define: lies_inside(small, small_pads, large, pads)
  doc: A window of the sizes `small` lies inside one of the sizes `large`, and has as many places.
  value: |
    extra, n = [a - b for a, b in zip(pads, small_pads)], len(small)
    min(extra) >= 0 and [small[i] + extra[i] + extra[n + i] for i in range(n)] == large

- define: IdentityFilters(w)
  doc: Filters of one element, grouped like w, that copy each channel.
  emit: |
    channels, width, *window = shape(w)
    ones = Equal(Unsqueeze([c % width for c in range(channels)], axes=[1]), range(width))
    Reshape(Cast(ones, to=dtype(w)), shape=[channels, width, *[1 for size in window]])

- rule: merge-conv-branches
  doc: A smaller convolution of the same input, or its batch normalization, adds to the middle of the filters.
  cases:
    - match: |
        main = PlainConv(x, w, b, pads, strides, group); side = PlainConv(x, v, c, v_pads, strides, group)
        main + side | main + side + other
      where:
        - can_rewrite(w) and shape(w)[0] == shape(v)[0]
        - lies_inside(shape(v)[2:], v_pads, shape(w)[2:], pads)
      emit: |
        y = PlainConv(x, w + CenteredFilters(v, v_pads, pads), b + c if b and c else b or c, pads, strides, group)
        y + other if other else y
    - match: |
        main = PlainConv(x, w, b, pads, strides, group); side = Normalized(x, gamma, beta, mean, var, eps)
        main + side | main + side + other
      where:
        - can_rewrite(w) and is_const(gamma, beta, mean, var)
        - shape(w)[0] == shape(w)[1] * group and prod(strides) == 1
        - no_pads = [0 for size in pads]
        - lies_inside(strides, no_pads, shape(w)[2:], pads)
      emit: |
        k, shift = NormAffine(none, gamma, beta, mean, var, eps, dtype(w))
        v = ScaledFilters(IdentityFilters(w), k, 0, group)
        y = PlainConv(x, w + CenteredFilters(v, no_pads, pads), b + shift if b else shift, pads, strides, group)
        y + other if other else y
  fires:
    - x = f32[B,4,5,6]; Conv(x, const(f32[6,2,1,1]), const(f32[6]), group=2, strides=[2,2])
      + Conv(x, const(f32[6,2,3,3]), group=2, strides=[2,2], pads=[1,1,1,1]) => Conv(_, _, _, **_)
    - x = f32[B,2,5]; Conv(x, const(f32[3,2,4]), const(f32[3]), pads=[2,1]) + f32[5]
      + Conv(x, const(f32[3,2,2]), const(f32[3]), pads=[0,1]) => Conv(_, _, _, pads=[2,1]) + _
    - x = f32[B,4,5]; s = const(f32[4], 0.5, 2); Conv(x, const(f32[4,2,3]), const(f32[4]), group=2, pads=[1,1])
      + BatchNormalization(x, const(f32[4]), const(f32[4]), const(f32[4]), s) => Conv(_, _, _, **_)
  skips:
    - x = f32[1,2,5]; Conv(x, const(f32[3,2,1])) + Conv(x, const(f32[1,2,1]))
      because can_rewrite(w) and shape(w)[0] == shape(v)[0]
    - x = f32[1,2,5]; Conv(x, const(f32[3,2,3]), pads=[2,0]) + Conv(x, const(f32[3,2,3]), pads=[0,2])
      because lies_inside(shape(v)[2:], v_pads, shape(w)[2:], pads)
    - x = f32[1,2,5]; Conv(x, const(f32[3,2,1])) + Conv(x, f32[3,2,1]) because is_const(w, b)
    - x = f32[1,2,5]; s = const(f32[2], 0.5, 2); Conv(x, const(f32[2,2,1])) + BatchNormalization(x, f32[2], s, s, s)
      because can_rewrite(w) and is_const(gamma, beta, mean, var)
    - x = f32[1,2,5]; s = const(f32[2], 0.5, 2); Conv(x, const(f32[1,2,1])) + BatchNormalization(x, s, s, s, s)
      because shape(w)[0] == shape(w)[1] * group and prod(strides) == 1
    - x = f32[1,2,3]; s = const(f32[2], 0.5, 2); Conv(x, const(f32[2,2,3])) + BatchNormalization(x, s, s, s, s)
      because lies_inside(strides, no_pads, shape(w)[2:], pads)
