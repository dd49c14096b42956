# Instance normalization that is spelled out, also of groups of channels, becomes one operator.

- define: channel_axis(x, over)
  doc: The only axis of x that is neither its first nor among those that it is standardized over.
  value: |
    others = without(axes(x), over)
    others[1] if len(others) == 2 and others[0] == 0 else none

- define: is_per_channel(c, x, k)
  doc: c holds one value for each index of axis k of x, and there are several.
  value: varies_along(c, x, k) and prod(shape(c)) == shape(x)[k] > 1

- define: InstanceNorm(x, k, gamma, beta, epsilon)
  doc: InstanceNormalization for channels on axis k. Without gamma or beta, it scales by 1 and adds 0.
  emit: |
    p, channels = move(axes(x), k, 1), [shape(x)[k]]
    scale = Reshape(gamma, shape=[-1]) if gamma else Filled(1, dtype(x), channels)
    bias = Reshape(beta, shape=[-1]) if beta else Filled(0, dtype(x), channels)
    moved = Permuted(x, p)
    has_places = all(size > 0 for size in shape(moved)[2:]) | false
    y = InstanceNormalization(moved if has_places else AsPlaces(moved), scale, bias, epsilon=epsilon)
    Permuted(y if has_places else Reshape(y, Shape(moved), allowzero=1), inverse(p))

- define: AsPlaces(x)
  doc: x as [batch, channels, places], with no batch if it has no places. onnxruntime crashes on a channel without any.
  emit: |
    sizes = Shape(x, start=2)
    places = sizes if rank(x) == 3 else ReduceProd(sizes, axes=[0])
    Reshape(x, Concat([-1, shape(x)[1]], Max(places, [1]), axis=0))

- rule: instance-norm
  doc: Instance normalization standardizes each channel of each entry of the batch, and scales it.
  phase: recognize
  cases:
    - match: ScaledStandard(x, over, eps, gamma)
      where:
        - k = channel_axis(x, over)
        - is_per_channel(gamma, x, k) and fits(eps, x)
      emit: InstanceNorm(x, k, gamma, none, scalar(eps))
    - match: ShiftedStandard(x, over, eps, gamma, beta)
      where:
        - k = channel_axis(x, over)
        - is_per_channel(gamma, x, k) and is_per_channel(beta, x, k) and fits(eps, x)
      emit: InstanceNorm(x, k, gamma, beta, scalar(eps))
  fires:
    - x = f32[N,3,4,5]; d = x - ReduceMean(x, axes=[2,3]);
      d / Sqrt(ReduceMean(d * d, axes=[2,3]) + 0.25) * const(f32[3,1,1]) => InstanceNormalization(_, _, _, epsilon=0.25)
    - x = f32[N,H,W,3]; m = ReduceMean(x, axes=[1,2]); d = x - m;
      k = Reciprocal(Sqrt(ReduceMean(d * d, axes=[1,2]) + 1e-5)) * f32[3]; x * k + (f32[3] - m * k)
      => Transpose(View(InstanceNormalization(View(Transpose(_, perm=[0,3,1,2])), _, _)), perm=[0,2,3,1])
  skips:
    - x = f32[N,3,3]; d = x - ReduceMean(x, axes=[2]); d / Sqrt(ReduceMean(d * d, axes=[2]) + 0.25) * f32[3]
      because is_per_channel(gamma, x, k) and fits(eps, x)
    - x = f32[N,3,3]; m = ReduceMean(x, axes=[1]); d = x - m;
      k = Reciprocal(Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5)) * f32[3]; x * k + (f32[3,1] - m * k)
      because is_per_channel(gamma, x, k) and is_per_channel(beta, x, k) and fits(eps, x)

- rule: groups-as-instances
  doc: TensorFlow standardizes each group of channels as one, and folds each channel's scale into the same factor.
  phase: recognize
  match: ShiftedStandard(x, over, eps, gamma, beta)
  where:
    - k = channel_axis(x, over)
    - len(over) > 1 and not varies_along(gamma, x, k) and fits(eps, x)
  emit: InstanceNorm(x, k, none, none, scalar(eps)) * gamma + beta
  fires:
    - x = f32[N,5,2,3]; m = ReduceMean(x, axes=[1,3]); d = x - m;
      k = Reciprocal(Sqrt(ReduceMean(d * d, axes=[1,3]) + 1e-3)) * f32[2,3]; x * k + (f32[2,3] - m * k)
      => Transpose(InstanceNormalization(Transpose(_, **_), _, _, **_), **_) * _ + _
  skips:
    - x = f32[N,5,3]; m = ReduceMean(x, axes=[2]); d = x - m;
      k = Reciprocal(Sqrt(ReduceMean(d * d, axes=[2]) + 1e-3)) * f32[3]; x * k + (f32[3] - m * k)
      because len(over) > 1 and not varies_along(gamma, x, k) and fits(eps, x)

- rule: own-statistics
  doc: A batch of one that is normalized by its own mean and variance, as tf2onnx spells Keras's layer normalization.
  phase: recognize
  match: |
    mean = ReduceMean(x, axes=over)
    variance = Scaled(ReduceSumSquare(x - mean, axes=over, keepdims=0), share)
    Normalized(x, gamma, beta, View(mean), variance, eps)
  where:
    - shape(x)[0] == 1 and rank(x) > 2 and sorted(over) == without(axes(x), [1])
    - abs(share * prod(shape(x)[2:]) - 1) < 1e-7 and dtype(gamma) == dtype(x)
  emit: InstanceNormalization(x, gamma, beta, epsilon=eps)
  fires:
    - x = f32[1,N,4,1]; m = ReduceMean(x, axes=[0,2,3]); v = ReduceSumSquare(x - m, axes=[0,2,3], keepdims=0) / 4;
      BatchNormalization(x, f32[N], f32[N], Squeeze(m, axes=[0,2,3]), v, epsilon=0.25)
      => InstanceNormalization(_, _, _, epsilon=0.25)
  skips:
    - x = f32[2,3,4]; m = ReduceMean(x, axes=[0,2]); v = ReduceSumSquare(x - m, axes=[0,2], keepdims=0) / 4;
      BatchNormalization(x, f32[3], f32[3], Squeeze(m, axes=[0,2]), v)
      because shape(x)[0] == 1 and rank(x) > 2 and sorted(over) == without(axes(x), [1])
    - x = f32[1,3,4]; m = ReduceMean(x, axes=[0,2]); v = ReduceSumSquare(x - m, axes=[0,2], keepdims=0) / 3;
      BatchNormalization(x, f32[3], f32[3], Squeeze(m, axes=[0,2]), v)
      because abs(share * prod(shape(x)[2:]) - 1) < 1e-7 and dtype(gamma) == dtype(x)

- define: may_be_layer_norm(x, over)
  doc: x is standardized over its last axis alone, whose size is known. Runtimes fuse that themselves.
  value: over == [rank(x) - 1] and is_const(shape(x)[-1])

# A phase later than instance-norm and layer-norm, which need no tensor of ones.
- rule: instance-norm-unscaled
  doc: Standardizing each channel is instance normalization with a scale of ones.
  match: Standardized(x, over, eps)
  where:
    - channel_axis(x, over) == 1 and fits(eps, x)
    - not may_be_layer_norm(x, over)
  emit: InstanceNorm(x, 1, none, none, scalar(eps))
  fires:
    - x = f32[N,3,T]; d = x - ReduceMean(x, axes=[2]); d / Sqrt(ReduceMean(d * d, axes=[2]) + 1e-5)
      => View(InstanceNormalization(_, _, _))
  skips:
    - x = f32[3,3,T]; d = x - ReduceMean(x, axes=[0,2]); d / Sqrt(ReduceMean(d * d, axes=[0,2]) + 1e-5)
      because channel_axis(x, over) == 1 and fits(eps, x)
    - x = f32[N,3,4]; d = x - ReduceMean(x, axes=[2]); d / Sqrt(ReduceMean(d * d, axes=[2]) + 1e-5)
      because not may_be_layer_norm(x, over)

# Before opset 17 there is no LayerNormalization. The spellings that onnxruntime fuses on loading are kept.
- rule: rows-as-instances
  doc: Standardizing one axis is instance normalization of rows that have one channel each.
  match: ScaledStandard(x, [k], eps, gamma)
  where:
    - is_per_channel(gamma, x, k) and fits(eps, x)
    - k == rank(x) - 1 or shape(x)[k] >= 16 # shorter rows are not worth the Transposes
  emit: |
    p = move(axes(x), k, -1)
    moved = Permuted(x, p)
    y = InstanceNorm(Reshaped(moved, [prod(beside(x, k)), 1, shape(x)[k]]), 1, none, none, scalar(eps))
    Permuted(Reshaped(y, shape(moved)) | Reshape(y, Shape(moved), allowzero=1), inverse(p)) * gamma
  fires:
    - x = f32[N,T,4]; d = x - GlobalAveragePool(x); d * (f32[4] / Sqrt(GlobalAveragePool(d * d) + 1e-3))
      => View(InstanceNormalization(_, _, _, epsilon=_)) * _ on onnx/15
    - x = f32[N,16,3]; d = x - ReduceMean(x, axes=[1]); d * Pow(ReduceMean(d * d, axes=[1]) + 1e-5, -0.5) * f32[16,1]
      => Transpose(View(InstanceNormalization(_, _, _)), perm=[0,2,1]) * _ on onnx/13
  skips:
    - x = f32[N,4,3]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[4,1]
      because k == rank(x) - 1 or shape(x)[k] >= 16
    - x = f32[N,4]; d = x - ReduceMean(x, axes=[1]); d / Sqrt(ReduceMean(d * d, axes=[1]) + 1e-5) * f32[N,1]
      because is_per_channel(gamma, x, k) and fits(eps, x)
