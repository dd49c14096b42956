# Shape arithmetic that inference has seen through is spelled with the fewest nodes.

- define: FromShape(x)
  doc: A value that is computed from the shape of x in one or two steps.
  forms:
    - is: Op(_, Shape(x, **_), *_, **_) | Op(_, Op(_, Shape(x, **_), *_, **_), *_, **_)

- rule: run-of-shape
  doc: Neighbouring sizes of one tensor, however they were picked, are one Shape node.
  match: out = FromShape(x)
  where:
    - rank(out) == 1 and dtype(out) == i64
    - start in axes(x)
    - end = start + len(elements(out))
    - elements(out) == shape(x)[start:end]
  emit: Shape(x, start=start, end=end if end < rank(x) else none)
  fires:
    - Unsqueeze(Gather(Shape(f32[B,S,4]), 1), axes=[0]) => Shape(_, start=1, end=2)
    - Slice(Shape(f32[B,S,4]), [-2], [9]) => Shape(_, start=1)
  skips:
    - Cast(Shape(f32[B,S,4]), to=i32) because rank(out) == 1 and dtype(out) == i64
    - Gather(Shape(f32[B,S,4]), [1,0]) because elements(out) == shape(x)[start:end]
    - Gather(Shape(f32[B,S,4]), [1]) because target on onnx/13

- define: awaits_activation(x)
  doc: Runtimes fuse the node that computes x with its reader, but only if that is the only one.
  value: producer(x) in ["Conv", "Sigmoid", "HardSigmoid"]

- rule: shape-of-source
  doc: Sizes that an operator passes on can be asked of its input, which leaves its result free.
  phase: clean
  match: out = Shape(y, **_)
  where:
    - x in operands(y)
    - start in axes(x)
    - end = start + len(elements(out))
    - elements(out) == shape(x)[start:end]
    - end <= 1 or not awaits_activation(x)
  emit: Shape(x, start=start, end=end if end < rank(x) else none)
  fires:
    - Shape(Relu(f32[B,3]) + 1) => Shape(_)
    - Shape(MatMul(f32[B,S,3], f32[3,4]), end=2) => Shape(_, end=2)
    - a, b = Split(f32[B,4], split=[2,2], axis=1); Shape(b, end=1) => Shape(_, end=1)
  skips:
    - Shape(Transpose(f32[B,S])) because elements(out) == shape(x)[start:end]
    - Shape(Relu(Conv(f32[B,1,S], const(f32[2,1,3])))) because end <= 1 or not awaits_activation(x)
    - y = Conv(f32[B,1,S], const(f32[2,1,3])); Shape(y * Sigmoid(y)) because end <= 1 or not awaits_activation(x)

- rule: size-of-source
  doc: One size can be asked of an operator's input too before opset 15, whose Shape gives them all.
  match: out = Gather(Shape(y), _)
  where:
    - x in operands(y)
    - at in axes(x)
    - rank(out) == 1 and elements(out) == [shape(x)[at]]
    - at == 0 or not awaits_activation(x)
  emit: Gather(Shape(x), [at])
  fires:
    - Gather(Shape(Transpose(f32[B,S])), [0]) => Gather(Shape(_), [1]) on onnx/13
  skips:
    - Gather(Shape(Flatten(f32[B,S,3])), [1]) because rank(out) == 1 and elements(out) == [shape(x)[at]] on onnx/13
    - Gather(Shape(Relu(Conv(f32[B,1,S], const(f32[2,1,3])))), [2]) because at == 0 or not awaits_activation(x) on onnx/13

- define: keeps_symbols(pairs, out)
  doc: In each pair of a part and a size of `out`, the size is a number, or just what the part holds.
  value: all([is_const(size) or dtype(part) == dtype(out) and elements(part) == [size] for part, size in pairs])

- rule: concat-of-sizes
  doc: A list of sizes in which only numbers were changed can be joined with the new numbers at once.
  match: out = Op(_, *_, Concat(*parts, axis=0), *_, **_)
  where:
    - rank(out) == 1
    - pairs = zip(parts, elements(out))
    - keeps_symbols(pairs, out)
    - not is_const(*elements(out))
  emit: Concat(*[[size] if is_const(size) else part for part, size in pairs], axis=0)
  fires:
    - Where(const(bool[2], [0,1]), 1, Concat(Shape(f32[B]), [-1], axis=0)) => Concat(_, [1], axis=0)
  skips:
    - Unsqueeze(Concat(Shape(f32[B]), [1], axis=0), axes=[0]) because rank(out) == 1
    - Concat(Shape(f32[B]), [1], axis=0) * 2 because keeps_symbols(pairs, out)
    - Concat(Shape(f32[B]), [1], axis=0) * 0 because not is_const(*elements(out))
