# Softmax and LogSoftmax that are spelled out become one operator.
#
# Only spellings that subtract the maximum count. The others treat an infinite element differently.

- define: Along(name, x, axis)
  doc: The reduction `name` of x along one axis, which stays with size 1 or is put back.
  forms:
    - is: Op(name, x, axes=[axis], keepdims=1)
    - is: Unsqueeze(Op(name, x, axes=[axis], keepdims=0), axes=[axis])
    - is: y = Reshape(Op(name, x, axes=[axis], keepdims=0), _, allowzero=_)
      where:
        - shape(y) == reduced(shape(x), [axis], 1)

- define: BelowPeak(x, axis)
  doc: x minus its maximum along one axis.
  forms:
    - is: x - Along("ReduceMax", x, axis)

- define: SpelledSoftmax(x, axis)
  doc: The exponentials of x, divided by their sum along one axis.
  forms:
    - is: |
        e = Exp(BelowPeak(x, axis))
        total = Along("ReduceSum", e, axis)
        e / total | e * (Reciprocal(total) | 1 / total)

- rule: softmax
  doc: Softmax divides the exponentials by their sum.
  phase: recognize
  match: SpelledSoftmax(x, axis)
  emit: Softmax(x, axis=axis)
  fires:
    - x = f32[2,3,4]; e = Exp(x - ReduceMax(x, axes=[-1])); e / ReduceSum(e, axes=[2]) => Softmax(_)
    - x = f32[3,3]; e = Exp(x - ReduceMax(x, axes=[0])); e * Reciprocal(ReduceSum(e, axes=[0])) => Softmax(_, axis=0)
    - x = f32[2,3]; e = Exp(x - Unsqueeze(ReduceMax(x, axes=[1], keepdims=0), axes=[1]));
      e / Unsqueeze(ReduceSum(e, axes=[1], keepdims=0), axes=[1]) => Softmax(_)
    - x = f32[B,3]; e = Exp(x - ReduceMax(x, axes=[1])); e / Reshape(ReduceSum(e, axes=[1], keepdims=0), [-1,1]) => Softmax(_)
  skips:
    - x = f32[3,3]; e = Exp(x - ReduceMax(x, axes=[1])); e / Reshape(ReduceSum(e, axes=[1], keepdims=0), [1,3])
      because shape(y) == reduced(shape(x), [axis], 1)
    - x = f32[3,3]; e = Exp(x - ReduceMax(x, axes=[0])); e / ReduceSum(e, axes=[1]) because axis
    - x = f32[3,3]; e = Exp(x - ReduceMax(x, axes=[0])); e / ReduceSum(e, axes=[0]) because target on onnx/11

- rule: log-softmax
  doc: LogSoftmax is the logarithm of Softmax, without its underflow.
  phase: recognize
  match: |
    d = BelowPeak(x, axis)
    Log(Softmax(x, axis=axis) | SpelledSoftmax(x, axis)) | d - Log(ReduceSum(Exp(d), axes=[axis]))
  emit: LogSoftmax(x, axis=axis)
  fires:
    - Log(Softmax(f32[2,3,4], axis=1)) => LogSoftmax(_, axis=1)
    - x = f32[2,4]; d = x - ReduceMax(x, axes=[1]); d - Log(ReduceSum(Exp(d), axes=[1])) => LogSoftmax(_)
    - x = f32[2,4]; e = Exp(x - ReduceMax(x, axes=[1])); Log(e / ReduceSum(e, axes=[1])) => LogSoftmax(_)
  skips:
    - Log(Softmax(f32[2,4]) + 1e-9) because Softmax(x, axis=axis)

- rule: softmax-shift
  doc: Softmax and LogSoftmax subtract the maximum themselves.
  cases:
    - match: Softmax(BelowPeak(x, axis), axis=axis)
      emit: Softmax(x, axis=axis)
    - match: LogSoftmax(BelowPeak(x, axis), axis=axis)
      emit: LogSoftmax(x, axis=axis)
  fires:
    - x = Relu(f32[2,4]); Softmax(x - ReduceMax(x, axes=[-1])) => Softmax(Relu(_))
    - x = Relu(f32[2,4]); LogSoftmax(x - ReduceMax(x, axes=[0]), axis=0) => LogSoftmax(Relu(_), axis=0)
  skips:
    - x = f32[4,4]; Softmax(x - ReduceMax(x, axes=[0])) because axis
