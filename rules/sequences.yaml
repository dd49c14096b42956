# Sequences whose length is known, and optionals that hold something, become plain tensors, which
# every runtime can handle.

- define: Sequence(items)
  doc: A sequence of exactly these tensors.
  forms:
    - is: SequenceEmpty(dtype=_)
      where:
        - items = []
    - is: SequenceConstruct(*items)

- rule: known-sequence
  doc: What is put into a sequence is what comes out of it.
  phase: clean
  cases:
    - match: SequenceAt(Sequence(items), position=i)
      emit: items[i]
    - match: SequenceLength(Sequence(items))
      emit: len(items)
    - match: SequenceInsert(Sequence(items), x, position=given)
      where:
        - i = len(items) if given == none else given
        - -len(items) <= i <= len(items)
        - len(items) < 32 # each step rebuilds the list, so a long run is left to merge-appends
      emit: SequenceConstruct(*items[:i], x, *items[i:])
    - match: ConcatFromSequence(Sequence(items), axis=k)
      emit: Concat(*items, axis=k)
  fires:
    - SequenceAt(SequenceConstruct(f32[2], Relu(f32[3])), -1) => Relu(_)
    - Size(f32[B]) + SequenceLength(SequenceConstruct(f32[2], f32[3])) => _ + 2
    - ConcatFromSequence(SequenceInsert(SequenceConstruct(f32[2,1]), Relu(f32[2,3]), 0), axis=-1)
      => Concat(Relu(_), _, axis=1)
    - ConcatFromSequence(SequenceInsert(SequenceInsert(SequenceEmpty(), f32[2]), Relu(f32[3])), axis=0)
      => Concat(_, Relu(_), axis=0)
  skips:
    - SequenceAt(SequenceConstruct(f32[2], f32[2]), i64[]) because i
    - SequenceInsert(SequenceConstruct(f32[2]), f32[2], 2) because -len(items) <= i <= len(items)
    - x = f32[2]; SequenceInsert(SequenceConstruct(*[x for i in range(32)]), x) because len(items) < 32

- define: chunks(total, size)
  doc: The sizes of the parts that cutting off `size` at a time makes.
  value: "[min(size, total - i * size) for i in range((total + size - 1) // size)]"

- define: part_lengths(x, sizes, k)
  doc: The lengths of the parts that a SplitToSequence with constant sizes makes.
  value: elements(sizes) if rank(sizes) else chunks(shape(x)[k], scalar(sizes))

- rule: sequence-to-split
  doc: The parts of a tensor need no sequence to hold them.
  phase: clean
  cases:
    - match: |
        sequence = SplitToSequence(x, sizes, axis=k, keepdims=_)
        SequenceAt(sequence, position=i), sequence
      where:
        - uses(sequence) <= 256
        - lengths = part_lengths(x, sizes, k)
        - 32 <= len(lengths) <= 256 and min(lengths) > 0 # the other readers then share this long Split
      emit: |
        [*parts] = Split(x, split=lengths, axis=k)
        parts[i], SequenceConstruct(*parts)
    - match: |
        sequence = SplitToSequence(x, sizes, axis=k, keepdims=_)
        SequenceAt(sequence, position=i)
      where:
        - uses(sequence) <= 256 # each reader builds the whole Split, before equal nodes are merged
      emit: |
        [*parts] = Split(x, split=part_lengths(x, sizes, k), axis=k)
        parts[i]
    - match: SequenceAt(SplitToSequence(x, sizes, axis=k, keepdims=_), position=i)
      where:
        - rank(sizes) == 1 and not is_const(sizes)
      emit: |
        [*parts] = Split(x, split=Typed(sizes, i64), axis=k)
        parts[i]
    - match: SequenceAt(SplitToSequence(x, axis=k, keepdims=keep), position=i)
      emit: Gather(x, [i] if keep else i, axis=k)
  fires:
    - SequenceAt(SplitToSequence(f32[B,5], 2, axis=1), -1) => _, _, c = Split(_, split=[2,2,1], axis=1); c
    - SequenceAt(SplitToSequence(f32[5,B], [1,4]), 0) => a, _ = Split(_, split=[1,4]); a
    - SequenceAt(SplitToSequence(f32[B,3], axis=1, keepdims=0), 1) => Gather(_, 1, axis=1)
    - x = f32[S]; SequenceAt(SplitToSequence(Pad(x, pads=[0,2]), Concat(Shape(x), [2], axis=0)), 1) => _, b = Split(_, _); b
    - s = SplitToSequence(f32[31], 1); SequenceAt(s, 0) + SequenceAt(s, i64[]) => _ + SequenceAt(SplitToSequence(_, _), _)
    - s = SplitToSequence(f32[32], 1); SequenceAt(s, 0) + SequenceAt(s, i64[]) => _ + SequenceAt(SequenceConstruct(*_), _)
  skips:
    - SequenceAt(SplitToSequence(f32[3,2]), i64[]) because i
    - s = SplitToSequence(f32[64], 2); Sum(*[SequenceAt(s, 0) for i in range(257)]) because uses(sequence) <= 256
    - x = f32[S]; SequenceAt(SplitToSequence(Concat(x, x, axis=0), Size(x)), 0) because rank(sizes) == 1 and not is_const(sizes)

- rule: split-to-sequence
  doc: A long sequence of all the parts of a tensor, if it is still needed, is one SplitToSequence.
  match: |
    [*parts] = Split(x, split=sizes, axis=k)
    SequenceConstruct(*parts)
  where:
    - len(sizes) >= 32
  emit: SplitToSequence(x, sizes, axis=k)
  fires:
    - "[*parts] = Split(f32[B,32], split=[1 for i in range(32)], axis=1); SequenceConstruct(*parts) => SplitToSequence(_, _, axis=1)"
  skips:
    - a, b = Split(f32[B,5], split=[2,3], axis=1); SequenceConstruct(a, b) because len(sizes) >= 32

- rule: known-optional
  doc: A tensor is there, whether or not it is wrapped in an Optional.
  phase: clean
  cases:
    - match: OptionalGetElement(Optional(x, type=_) | x)
      where:
        - rank(x) >= 0
      emit: x
    - match: OptionalHasElement(Optional(x, type=_) | x)
      where:
        - rank(x) >= 0
      emit: Cast(1, to=bool)
  fires:
    - OptionalGetElement(Optional(Relu(f32[N,2]))) => Relu(_)
    - And(OptionalHasElement(Optional(f32[2])), bool[2]) => And(true, _)
  skips:
    - OptionalGetElement(Identity(Optional(f32[2]))) because rank(x) >= 0
    - OptionalHasElement(Identity(Optional(f32[2]))) because rank(x) >= 0
