# Images that are enlarged, or cut into interleaved parts.

- rule: resize-by-scales
  doc: Sizes that are whole multiples of an image's own need not be computed.
  exact: true
  match: |
    out = Resize(x, roi, _ | none, sizes, axes=_, keep_aspect_ratio_policy="stretch",
                 coordinate_transformation_mode=placing, **rest)
  where:
    - not is_const(sizes)
    - rank(x) >= 4 # or an axis may be too long for a float to hold its size
    - placing != "tf_crop_and_resize"
    - factors = [1 if same(new, old) else new // old for old, new in zip(shape(x), shape(out))]
    - shape(out) == [old * k for old, k in zip(shape(x), factors)] and min(factors) > 0
  emit: Resize(x, roi, [1.0 * k for k in factors], coordinate_transformation_mode=placing, **rest)
  fires:
    - x = f32[N,2,H,W]; Resize(x, sizes=Shape(x) * [1,1,2,3]) => Resize(_, scales=[1,1,2,3])
    - x = f32[N,2,H,3]; Resize(x, sizes=Shape(x) * [1,1,3,2], mode="linear", coordinate_transformation_mode="align_corners")
      => Resize(_, scales=[1,1,3,2], **_)
    - x = f32[N,2,H,W]; Resize(x, sizes=Gather(Shape(x), [3,2]) * [2,3], axes=[3,2]) => Resize(_, scales=[1,1,3,2])
  skips:
    - Resize(f32[1,2,3,3], sizes=[1,2,6,6]) because not is_const(sizes)
    - x = f32[N,2,S]; Resize(x, sizes=Shape(x) * [1,1,2]) because rank(x) >= 4
    - x = f32[1,1,H,W]; Resize(x, [0.0,0.0,0.0,0.0,1.0,1.0,0.5,0.5], sizes=Shape(x) * [1,1,2,2],
      coordinate_transformation_mode="tf_crop_and_resize") because placing != "tf_crop_and_resize"
    - x = f32[N,2,4,4]; Resize(x, sizes=Shape(x) + [0,0,1,1])
      because shape(out) == [old * k for old, k in zip(shape(x), factors)] and min(factors) > 0

- define: Phase(x, place)
  doc: One pixel of each block of 2 by 2 of the image x, at that place in the block, counted row by row.
  forms:
    - is: out = Slice(x, starts=starts, ends=_, axes=over, steps=[2, 2])
      where:
        - sorted(over) == [2, 3] and [2 * size for size in shape(out)[2:]] == shape(x)[2:]
        - row, column = [position(start, size) for start, size in zip(starts[argsort(over)], shape(x)[2:])]
        - place = 2 * row + column

- rule: focus-as-space-to-depth
  doc: YOLO's Focus is SpaceToDepth, with the channels in an order that the weights after it can take.
  match: Conv(Concat(Phase(x, a), Phase(x, b), Phase(x, c), Phase(x, d), axis=1), w, bias, group=1, **rest)
  where:
    - sorted([a, b, c, d]) == range(4) and is_const(w)
    - channels = shape(x)[1]
  emit: |
    order = [inverse([a, b, c, d])[i // channels] * channels + i % channels for i in range(4 * channels)]
    Conv(SpaceToDepth(x, blocksize=2), Gather(w, order, axis=1), bias, **rest)
  fires:
    - x = f32[N,2,4,6]; parts = [Slice(x, at, [99,99], [3,2], [2,2]) for at in [[0,0], [0,1], [1,1], [1,0]]];
      Conv(Concat(*parts, axis=1), const(f32[3,8,2,2])) => Conv(SpaceToDepth(_, blocksize=2), _)
  skips:
    - x = f32[1,1,4,4]; parts = [Slice(x, at, [4,4], [2,3], [2,2]) for at in [[0,0], [0,1], [1,1], [0,0]]];
      Conv(Concat(*parts, axis=1), const(f32[3,4,1,1])) because sorted([a, b, c, d]) == range(4) and is_const(w)
    - x = f32[1,1,5,4]; parts = [Slice(x, at, [4,4], [2,3], [2,2]) for at in [[0,0], [0,1], [1,0], [1,1]]];
      Conv(Concat(*parts, axis=1), const(f32[3,4,1,1]))
      because sorted(over) == [2, 3] and [2 * size for size in shape(out)[2:]] == shape(x)[2:]
