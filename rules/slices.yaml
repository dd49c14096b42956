# Slice, Split and Concat: cutting tensors along an axis and joining them again.

- rule: merge-slices
  doc: Slices of different axes are one slice, and so is a run within a run.
  phase: clean
  cases:
    - match: Slice(Slice(x, starts=s1, ends=e1, axes=a1, steps=t1), starts=s2, ends=e2, axes=a2, steps=t2)
      where:
        - not any([axis in a1 for axis in a2])
      emit: Slice(x, starts=s1 + s2, ends=e1 + e2, axes=a1 + a2, steps=t1 + t2)
    - match: Part(Part(x, k, outer, _), k, inner, length)
      emit: Slice(x, starts=[outer + inner], ends=[outer + inner + length], axes=[k])
  fires:
    - Slice(Slice(f32[4,5], starts=[1], ends=[3], axes=[0]), starts=[0], ends=[2], axes=[-1])
      => Slice(_, starts=[1,0], ends=[3,2])
    - Slice(Slice(f32[B,7], starts=[1], ends=[-1], axes=[1]), starts=[-3], ends=[9], axes=[1])
      => Slice(_, starts=[3], ends=[6], axes=[1])
  skips:
    - Slice(Slice(f32[4,9], starts=[1], ends=[8], axes=[1], steps=[2]), starts=[1], ends=[3], axes=[-1])
      because not any([axis in a1 for axis in a2])

- define: is_to_end(start, end, step)
  doc: A Slice with these bounds takes all of any axis.
  value: start == 0 and end >= 2147483647 and step == 1

- rule: slice-fewer-axes
  doc: An axis that a Slice takes whole need not be named.
  phase: clean
  match: Slice(x, starts=starts, ends=ends, axes=over, steps=steps)
  where:
    - cut = [i for i in range(len(over)) if not is_to_end(starts[i], ends[i], steps[i])]
    - 0 < len(cut) < len(over)
  emit: Slice(x, starts=starts[cut], ends=ends[cut], axes=over[cut], steps=steps[cut])
  fires:
    - Slice(f32[B,4,S], [2,0], [4,9223372036854775807], [1,2]) => Slice(_, starts=[2], ends=[4], axes=[1])
  skips:
    - Slice(f32[3,4], [1,-1], [3,-9], [0,1], [1,-1]) because 0 < len(cut) < len(over)

- rule: slices-to-split
  doc: Runs that cover an axis once are a Split.
  cases:
    - match: Part(x, k, 0, m), Part(x, k, m, n)
      where:
        - m + n == shape(x)[k]
      emit: a, b = Split(x, split=[m, n], axis=k)
    - match: Part(x, k, 0, l), Part(x, k, l, m), Part(x, k, l + m, n)
      where:
        - l + m + n == shape(x)[k]
      emit: a, b, c = Split(x, split=[l, m, n], axis=k)
    - match: Part(x, k, 0, j), Part(x, k, j, l), Part(x, k, j + l, m), Part(x, k, j + l + m, n)
      where:
        - j + l + m + n == shape(x)[k]
      emit: a, b, c, d = Split(x, split=[j, l, m, n], axis=k)
  fires:
    - x = f32[B,4]; Slice(x, [2], [9], [1]) - Slice(x, [0], [-2], [1]) => a, b = Split(_, split=[2,2], axis=1); b - a
    - x = f32[3]; Slice(x, [0], [1]), Slice(x, [1], [2]), Slice(x, [2], [3]) => a, b, c = Split(_, split=[1,1,1])
    - x = f32[5]; Slice(x, [0], [1]), Slice(x, [1], [2]), Slice(x, [2], [3]), Slice(x, [3], [5])
      => a, b, c, d = Split(_, split=[1,1,1,2])
  skips:
    - x = f32[B,5]; Slice(x, [0], [2], [1]), Slice(x, [2], [4], [1]) because m + n == shape(x)[k]
    - x = f32[4]; Slice(x, [0], [1]), Slice(x, [1], [2]), Slice(x, [2], [3]) because l + m + n == shape(x)[k]
    - x = f32[5]; Slice(x, [0], [1]), Slice(x, [1], [2]), Slice(x, [2], [3]), Slice(x, [3], [4])
      because j + l + m + n == shape(x)[k]

- rule: elementwise-before-split
  doc: What is done to each element of both parts can be done to the whole.
  match: |
    a, b = Split(x, **how)
    Op(name, a, *numbers), Op(name, b, *numbers)
  where:
    - is_elementwise(name) and uses(a) == uses(b) == 1
    - all(is_const(c) and rank(c) == 0 for c in numbers)
  emit: c, d = Split(Op(name, x, *numbers), **how)
  fires:
    - a, b = Split(f32[B,4], split=[2,2], axis=1); n = const(f32[], 2); Pow(a, n) + Pow(b, n)
      => c, d = Split(Pow(_, 2), axis=1, **_); c + d
  skips:
    - a, b = Split(f32[B,4], split=[2,2], axis=1); Softmax(a), Softmax(b)
      because is_elementwise(name) and uses(a) == uses(b) == 1
    - a, b = Split(f32[B,4], split=[2,2], axis=1); c = const(f32[2]); Sub(a, c), Sub(b, c)
      because all(is_const(c) and rank(c) == 0 for c in numbers)

- rule: flatten-concat
  doc: Concatenation along one axis is associative, and an empty operand adds nothing to it.
  phase: clean
  cases:
    - match: Concat(*before, Concat(*inner, axis=k), *after, axis=k)
      where:
        - len(before) + len(inner) + len(after) <= 256 # or a shared operand doubles the list at each level
      emit: Concat(*before, *inner, *after, axis=k)
    - match: out = Concat(*before, empty, *after, axis=k)
      where:
        - shape(empty)[k] == 0
        - before or rank(empty) == 1 or beside(out, k) == beside(after[0], k) # if all are empty, the first gives the shape
      emit: Concat(*before, *after[:1], *[x for x in after[1:] if not same(shape(x)[k], 0)], axis=k)
  fires:
    - Concat(f32[2,1], Concat(f32[2,2], f32[2,3], axis=-1), axis=1) => Concat(_, _, _, axis=1)
    - Concat(f32[2,1], f32[2,0], f32[2,3], axis=1) => Concat(_, _, axis=1)
    - Concat(f32[1,0], f32[B,3], f32[B,1], axis=1) => Concat(_, _, axis=1)
  skips:
    - Concat(f32[1,0], f32[B,S], axis=1) because before or rank(empty) == 1 or beside(out, k) == beside(after[0], k)
    - Concat(f32[2,4], Concat(f32[2,2], f32[2,2], axis=1), axis=0) because shape(empty)[k] == 0
    - x = f32[1]; Concat(x, Concat(*[x for i in range(256)], axis=0), axis=0)
      because len(before) + len(inner) + len(after) <= 256

- rule: split-then-concat
  doc: All the parts, in order, are the whole.
  phase: clean
  match: |
    [*parts] = Split(x, axis=k, **_)
    Concat(*before, *parts, *after, axis=k)
  emit: Concat(*before, x, *after, axis=k) if before or after else x
  fires:
    - a, b = Split(Relu(f32[2,5]), split=[2,3], axis=1); Concat(a, b, axis=1) => Relu(_)
    - a, b = Split(f32[2,5], split=[2,3], axis=1); Concat(f32[2,1], a, b, axis=1) => Concat(_, _, axis=1)
  skips:
    - a, b = Split(f32[2,5], split=[2,3], axis=1); Concat(b, a, axis=1) because parts

- rule: part-of-concat
  doc: Cutting where tensors were joined gives them back.
  phase: clean
  cases:
    - match: out = Part(Concat(*parts, axis=k), k, start, length)
      where:
        - x in parts_at(parts, k, start, length)
        - beside(out, k) == beside(x, k) # an empty operand need not agree with the others
      emit: x
    - match: a, b = Split(Concat(x, y, axis=k), axis=k, **_)
      where:
        - shape(a) == shape(x) and beside(b, k) == beside(y, k)
      emit: x, y
    - match: a, b, c = Split(Concat(x, y, z, axis=k), axis=k, **_)
      where:
        - shape(a) == shape(x) and shape(b) == shape(y) and beside(c, k) == beside(z, k)
      emit: x, y, z
  fires:
    - Slice(Concat(f32[2,2], Relu(f32[2,3]), f32[2,1], axis=1), [2], [-1], [1]) => Relu(_)
    - Gather(Concat(f32[2], Relu(f32[1]), axis=0), [-1]) => Relu(_)
    - a, b = Split(Concat(Relu(f32[2]), Abs(f32[2]), axis=0), split=[2,2]); a - b => Relu(_) - Abs(_)
    - a, b, c = Split(Concat(f32[1], f32[2], Relu(f32[2]), axis=0), split=[1,2,2]); a * b - c => _ - Relu(_)
  skips:
    - Gather(Concat(f32[2], Relu(f32[1]), axis=0), 2) because shape(at) == [1] and -shape(x)[k] <= scalar(at) < shape(x)[k]
    - a, b = Split(Concat(f32[B], f32[N], axis=0), num_outputs=2); a, b
      because shape(a) == shape(x) and beside(b, k) == beside(y, k)
    - Slice(Concat(f32[B,2,N], f32[A,3,S], axis=1), [2], [5], [1]) because beside(out, k) == beside(x, k)
    - a, b, c = Split(Concat(f32[B], f32[N], f32[S], axis=0), num_outputs=3); a, b, c
      because shape(a) == shape(x) and shape(b) == shape(y) and beside(c, k) == beside(z, k)
    - Slice(Concat(f32[2,2], Relu(f32[2,3]), f32[2,1], axis=1), [1], [4], [1])
      because x in parts_at(parts, k, start, length)

- rule: merge-pads
  doc: Padding twice with one value is padding once by the sum.
  match: Pad(Pad(x, pads=first, constant_value=value), pads=second, constant_value=value)
  where:
    - min(first + second) >= 0
  emit: Pad(x, pads=[a + b for a, b in zip(first, second)], constant_value=value)
  fires:
    - Pad(Pad(f32[2,3], pads=[0,1,0,0]), pads=[1,1,0,2]) => Pad(_, pads=[1,2,0,2])
  skips:
    - Pad(Pad(f32[2,3], pads=[0,-1,0,0]), pads=[0,1,0,0]) because min(first + second) >= 0
    - Pad(Pad(f32[2,3], [0,1,0,0], 1), [0,1,0,0], 2) because value
