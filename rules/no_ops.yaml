# Nodes that hand on their input as it is.

- rule: identity
  doc: Identity, and joining or splitting into one part, change nothing.
  phase: clean
  cases:
    - match: Identity(x) | Concat(x, axis=_)
      emit: x
    - match: |
        [y] = Split(x, **_)
      emit: x
  fires:
    - Relu(Identity(f32[2,3])) => Relu(_)
    - Identity(Relu(f32[2,3])) => Relu(_)
    - Concat(Relu(f32[2,3]), axis=1) => Relu(_)
    - Split(Relu(f32[2,3]), split=[3], axis=1) => Relu(_)
  skips:
    - Identity(f32[2,3]) because cost

- rule: idle-dropout
  doc: Dropout does nothing unless it is training.
  phase: clean
  exact: true
  match: Dropout(x, ratio=_, training_mode=training, seed=_)
  where:
    - not training
  emit: x
  fires:
    - Dropout(Relu(f32[2,3])) => Relu(_)
    - Dropout(Relu(f32[2,3]), 0.5, const(bool[], 0)) => Relu(_)
    - Dropout(Relu(f32[2,3]), ratio=0.2) => Relu(_) on onnx/10
  skips:
    - Dropout(Relu(f32[20,3]), 0.5, const(bool[], 1)) because not training
    - Dropout(Relu(f32[2,3]), 0.5, bool[]) because training

- rule: same-shape
  doc: Reshaping, broadcasting or tiling to the shape that a tensor has leaves it as it is.
  phase: clean
  match: out = View(x) | Expand(x, _) | Tile(x, _)
  where:
    - shape(out) == shape(x)
  emit: x
  fires:
    - Reshape(Relu(f32[B,3]), shape=[-1,3]) => Relu(_)
    - Flatten(Relu(f32[B,3])) => Relu(_)
    - x = Relu(f32[B,3]); Expand(x, Shape(x)) => Relu(_)
    - Tile(Relu(f32[B,3]), [1,1]) => Relu(_)
  skips:
    - Reshape(Relu(f32[2,3]), shape=[3,2]) because shape(out) == shape(x)
    - Expand(Relu(f32[B,3]), Shape(f32[N,3])) because shape(out) == shape(x)

- rule: whole-slice
  doc: A forward slice that is as large as its input is all of it.
  phase: clean
  match: out = Slice(x, starts=_, ends=_, axes=_, steps=steps)
  where:
    - shape(out) == shape(x)
    - all([step > 0 for step in steps])
  emit: x
  fires:
    - Slice(Relu(f32[B,3]), starts=[0,-5], ends=[9223372036854775807,3]) => Relu(_)
  skips:
    - Slice(Relu(f32[B,3]), starts=[0], ends=[100]) because shape(out) == shape(x)
    - Slice(Relu(f32[2,3]), starts=[-1], ends=[-100], steps=[-1]) because all([step > 0 for step in steps])

- rule: empty-pad
  doc: Padding by nothing changes nothing, whatever the mode.
  phase: clean
  match: Pad(x, pads=pads, **_)
  where:
    - not any(pads)
  emit: x
  fires:
    - Pad(Relu(f32[2,3]), pads=[0,0,0,0], mode="edge") => Relu(_)
  skips:
    - Pad(Relu(f32[2,3]), pads=[0,1,0,-1]) because not any(pads)

- rule: unit-pool
  doc: A window of one element that visits every element copies them.
  phase: clean
  match: |
    MaxPool(x, kernel_shape=kernel, strides=strides, pads=pads, **_)
    | AveragePool(x, kernel_shape=kernel, strides=strides, pads=pads, **_)
  where:
    - prod(kernel) == prod(strides or []) == 1 and not any(pads or [])
  emit: x
  fires:
    - MaxPool(Relu(f32[1,2,3,3]), kernel_shape=[1,1]) => Relu(_)
    - AveragePool(Relu(f32[1,2,3]), kernel_shape=[1], strides=[1]) => Relu(_)
  skips:
    - MaxPool(Relu(f32[1,2,3,3]), kernel_shape=[3,3], pads=[1,1,1,1])
      because prod(kernel) == prod(strides or []) == 1 and not any(pads or [])

- rule: same-size-resize
  doc: Resizing by a factor of 1 samples each element at its own place.
  phase: clean
  match: out = Resize(x, scales=scales, coordinate_transformation_mode=placing, **_)
  where:
    - shape(out) == shape(x)
    - all([scale == 1 for scale in scales or []])
    - placing not in ["tf_crop_and_resize", "tf_half_pixel_for_nn"]
  emit: x
  fires:
    - Resize(Relu(f32[1,2,3,3]), scales=[1.0,1.0,1.0,1.0], mode="linear") => Relu(_)
    - Resize(Relu(f32[1,2,3,3]), sizes=[1,2,3,3]) => Relu(_)
  skips:
    - Resize(Relu(f32[1,2,3,3]), sizes=[1,2,3,6]) because shape(out) == shape(x)
    - Resize(Relu(f32[1,2,3,3]), scales=[1.0,1.0,1.0,1.3], mode="linear")
      because all([scale == 1 for scale in scales or []])
    - Resize(Relu(f32[1,4]), [0.0,0.0,1.0,0.5], sizes=[1,4], coordinate_transformation_mode="tf_crop_and_resize")
      because placing not in ["tf_crop_and_resize", "tf_half_pixel_for_nn"]
