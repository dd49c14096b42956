# A chain of Relu, Min, Max and Clip with constant bounds is one of them.
#
# All four pass NaN on. A Clip without a bound stops at the type's largest finite number, so unlike
# the others it changes infinity.

- define: Clamp(x, low, high)
  doc: The simplest operator that gives Clamped(x, low, high).
  emit: |
    ((Relu(x) | Max(x, 0)) if low == 0 and high == inf
     else Max(x, low) if high == inf
     else Min(x, high) if low == -inf
     else Clip(x, min=low, max=high))

- rule: merge-clips
  doc: Clamping twice is clamping once, to the first bounds clamped by the second.
  phase: clean
  match: Clamped(Clamped(x, a, b), low, high)
  emit: Clamp(x, min(max(min(a, b), low), high), min(max(b, low), high))
  fires:
    - Min(Relu(f32[8]), 6) => Clip(_, 0, 6)
    - Max(-0.5, Min(f32[8], 0.5)) => Clip(_, -0.5, 0.5)
    - Min(Max(i64[8], 1), 2) => Clip(_, 1, 2)
    - Clip(Clip(f32[8], -2, -0.5), 0.25, 2) => Clip(_, 0.25, 0.25)
    - Min(Max(f32[8], 2), 0.25) => Clip(_, 0.25, 0.25)
    - Relu(Clip(f32[8], 0.25)) => Clip(_, 0.25, largest(f32))
    - Clip(Relu(f32[8]), max=-0.5) => Clip(_, -0.5, -0.5)
    - Relu(Clip(i32[8], 2)) => Max(_, 2)
    - Relu(Max(f32[8], -1)) => Relu(_)
    - Min(Min(f32[8], 1), 0.5) => Min(_, 0.5)
    - Relu(Clip(f32[8], min=-1, max=0.5)) => Clip(_, min=0, max=0.5) on onnx/10
  skips:
    - Min(Relu(f32[8]), const(f32[8])) because low, high = -inf, scalar(c)
    - Min(Relu(f32[8]), const(f32[1,1])) because fits(c, x)
    - Relu(Max(f32[8], const(f32[1,1]))) because fits(c, x)
    - Relu(Clip(f32[8], f32[])) because a

- rule: simplest-clip
  doc: A clamp to all numbers does nothing, and one to those from 0 up is Relu.
  phase: clean
  cases:
    - match: Clamped(x, -inf, inf)
      emit: x
    - match: Clamped(x, 0, inf)
      emit: Relu(x)
  fires:
    - Clip(Abs(f32[8]), -inf, inf) => Abs(_)
    - Clip(Abs(i32[8])) => Abs(_)
    - Max(0, f32[8]) => Relu(_)
  skips:
    - Clip(f32[8]) because -inf
    - Clip(f32[8], 0) because inf
