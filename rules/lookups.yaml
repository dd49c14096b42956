# Lookups in short lists: the amounts of a Pad, and the labels of a classifier.

- define: is_short_list(x)
  doc: x is a vector of integers, of at most 64.
  value: is_int(x) and rank(x) == 1 and shape(x)[0] <= 64

- define: Picked(x, places)
  doc: The elements of the vector x at these places, under any shape.
  forms:
    - is: Gather(x, places) | View(x)

- rule: shuffle-as-gather
  doc: Reordering a short list, as PyTorch does the amounts of `pad`, is one Gather of it.
  match: |
    table = Picked(x, places)
    Op(name, table, *others, **rest)
  where:
    - name in ["Transpose", "Slice"]
    - is_short_list(x) and is_const(places, *others)
  emit: Gather(x, Op(name, places if places else Reshape(range(shape(x)[0]), shape=shape(table)), *others, **rest))
  fires:
    - Transpose(Slice(Reshape(i64[6], shape=[-1,2]), [-1], [-9], [0], [-1])) => Gather(_, _)
  skips:
    - Abs(Reshape(i64[6], shape=[-1,2])) because name in ["Transpose", "Slice"]
    - Transpose(Reshape(f32[6], shape=[-1,2])) because is_short_list(x) and is_const(places, *others)

- define: part_at(parts, place)
  doc: The element at that place of a Concat of vectors, if it is a whole operand or a number.
  value: |
    starts = [sum(shape(y)[0] for y in parts[:i]) for i in range(len(parts))]
    part, at = [[y, place - start] for y, start in zip(parts, starts) if start <= place][-1]
    part if shape(part) == [1] else [elements(part)[at]]

- rule: gather-of-list
  doc: A list can be joined in the order in which it is then picked.
  match: |
    list = Concat(*parts, axis=0)
    out = Gather(list, places)
  where:
    - is_short_list(list) and is_short_list(out)
    - all(-shape(list)[0] <= i < shape(list)[0] for i in elements(places))
  emit: Concat(*[part_at(parts, position(i, shape(list)[0])) for i in elements(places)], axis=0)
  fires:
    - Gather(Concat([7,8], Abs(i64[1]), Neg(i64[1]), axis=0), [3,1,2]) => Concat(Neg(_), [8], Abs(_), axis=0)
  skips:
    - Gather(Concat(f32[1], f32[1], axis=0), [1,0]) because is_short_list(list) and is_short_list(out)
    - Gather(Concat(i64[1], i64[1], axis=0), [2,0]) because all(-shape(list)[0] <= i < shape(list)[0] for i in elements(places))
    - Gather(Concat(i64[2], i64[1], axis=0), [2,0]) because emit

- rule: feature-extractor-as-gather
  doc: ArrayFeatureExtractor looks up a vector of labels as Gather does, but for the shape.
  exact: true
  match: |
    picked = ai.onnx.ml.ArrayFeatureExtractor(labels, i)
    out = View(picked | Cast(picked, to=_))
  where:
    - rank(labels) == 1
  emit: Typed(Gather(labels, Reshaped(i, shape(out))), dtype(out))
  fires:
    - Reshape(ai.onnx.ml.ArrayFeatureExtractor(const(i32[4]), ArgMax(f32[N,4], axis=1)), shape=[-1])
      => Gather(_, Squeeze(_, axes=[1]))
  skips:
    - Reshape(ai.onnx.ml.ArrayFeatureExtractor(f32[4,4], const(i64[2], [0,3])), shape=[-1]) because rank(labels) == 1

- rule: label-is-place
  doc: Where the classes are numbered from 0, the place of the best one is its label.
  match: |
    labels = Counting(n); best = ArgMax(x, axis=k, **_)
    Gather(labels, best)
  where:
    - rank(labels) == 1 and dtype(labels) == i64 and shape(x)[k] <= n
  emit: best
  fires:
    - Gather([0,1,2], ArgMax(f32[N,3], axis=1)) => ArgMax(_, axis=1)
  skips:
    - Gather(const(i32[3], [0,1,2]), ArgMax(f32[N,3], axis=1))
      because rank(labels) == 1 and dtype(labels) == i64 and shape(x)[k] <= n

- rule: squeeze-into-argmax
  doc: ArgMax and ArgMin can themselves drop the axis that they search.
  exact: true
  cases:
    - match: Squeeze(ArgMax(x, axis=k, keepdims=1, **rest), axes=[k])
      emit: ArgMax(x, axis=k, keepdims=0, **rest)
    - match: Squeeze(ArgMin(x, axis=k, keepdims=1, **rest), axes=[k])
      emit: ArgMin(x, axis=k, keepdims=0, **rest)
  fires:
    - Squeeze(ArgMax(f32[N,3]), axes=[0]) => ArgMax(_, keepdims=0)
    - Squeeze(ArgMin(f32[N,3], axis=-1), axes=[1]) => ArgMin(_, axis=1, keepdims=0)

- rule: cast-of-lookup
  doc: What is looked up in a short constant list can be cast beforehand.
  exact: true
  match: Cast(Gather(labels, i), to=t)
  where:
    - is_const(labels) and prod(shape(labels)) <= 64
  emit: Gather(Cast(labels, to=t), i)
  fires:
    - Cast(Gather(const(i32[4]), i64[N]), to=i64) => Gather(_, _)
  skips:
    - Cast(Gather(const(i8[100]), i64[N]), to=i64) because is_const(labels) and prod(shape(labels)) <= 64
