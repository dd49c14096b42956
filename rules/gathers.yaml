# Gathers that need no index, and other ways of moving blocks that one Gather can say.

- define: is_grid(rows, columns)
  doc: Whether every axis along which the first tensor varies comes before those of the second.
  value: |
    rank(rows) == rank(columns) and any([
      same(prod(shape(rows)[k:]), 1) and same(prod(shape(columns)[:k]), 1) for k in axes(rows)])

- define: spans_grid(x, rows, columns)
  doc: x has the shape that the rows and the columns broadcast to.
  value: shape(x) == broadcast(shape(rows), shape(columns))

- define: Unpacked(x, p, k)
  doc: Permuted(x, p), with its axis k made the outer part of the axis that follows it in x.
  emit: |
    s, dims = p[k], shape(x)
    joined = Reshaped(x, [*dims[:s], dims[s] * dims[s + 1], *dims[s + 2:]])
    Permuted(joined, dropping(p, s))

- define: dropping(p, s)
  doc: The permutation p once axis s is gone.
  value: "[axis - (axis > s) for axis in p if axis != s]"

- rule: gather-all
  doc: Taking every position in order only changes the shape.
  cases:
    - match: |
        data = View(x) | x
        out = Gather(data, Counting(n), axis=k)
      where:
        - n == shape(data)[k]
      emit: Reshaped(x, shape(out))
    - match: |
        data = View(x) | x
        rows = Counting(m); columns = Counting(n)
        out = Gather(data, rows * stride + columns, axis=k)
      where:
        - scalar(stride) == n and m * n == shape(data)[k]
        - is_grid(rows, columns)
      emit: Reshaped(x, shape(out))
    - match: |
        rows = Counting(m); columns = Counting(n)
        first = Expand(rows, both); second = Expand(columns, both)
        out = GatherND(x, Concat(Unsqueeze(first, axes=[-1]), Unsqueeze(second, axes=[-1]), axis=-1))
      where:
        - shape(x)[:2] == [m, n] and spans_grid(first, rows, columns)
        - is_grid(rows, columns)
      emit: Reshaped(x, shape(out))
  fires:
    - Gather(Relu(f32[2,3]), [0,1,2], axis=1) => Relu(_)
    - Gather(f32[B,1,3], 0, axis=1) => Squeeze(_, axes=[1])
    - x = f32[S,3]; Gather(x, Unsqueeze(Range(0, Gather(Shape(x), 0), 1), axes=[0])) => Unsqueeze(_, axes=[0])
    - x = f32[B,S]; b = Gather(Shape(x), 0); s = Gather(Shape(x), 1);
      Gather(Flatten(x, axis=2), Unsqueeze(Range(0, b, 1), axes=[1]) * s + Unsqueeze(Range(0, s, 1), axes=[0]))
      => Unsqueeze(_, axes=[2])
    - r = Expand(const(i64[2,1], [0,1]), [2,3]); c = Expand(const(i64[1,3], [0,1,2]), [2,3]);
      GatherND(Relu(f32[2,3]), Concat(Unsqueeze(r, axes=[2]), Unsqueeze(c, axes=[2]), axis=2)) => Relu(_)
  skips:
    - Gather(Relu(f32[2,3]), [0,2,1], axis=1) because elements(c) == range(n)
    - Gather(Relu(f32[B,3]), [0,1]) because n == shape(data)[k]
    - Gather(Relu(f32[4]), const(i64[2,1], [0,1]) * 1 + const(i64[1,2], [0,1]))
      because scalar(stride) == n and m * n == shape(data)[k]
    - Gather(Relu(f32[4]), const(i64[1,2], [0,1]) * 2 + const(i64[2,1], [0,1])) because is_grid(rows, columns)
    - r = Expand(const(i64[2,1], [0,1]), [2,2]); c = Expand(const(i64[1,2], [0,1]), [2,2]);
      GatherND(f32[B,S], Concat(Unsqueeze(r, axes=[2]), Unsqueeze(c, axes=[2]), axis=2))
      because shape(x)[:2] == [m, n] and spans_grid(first, rows, columns)
    - r = Expand(const(i64[1,2], [0,1]), [2,2]); c = Expand(const(i64[2,1], [0,1]), [2,2]);
      GatherND(Relu(f32[2,2]), Concat(Unsqueeze(r, axes=[2]), Unsqueeze(c, axes=[2]), axis=2))
      because is_grid(rows, columns)

- define: CountingTo(end)
  doc: A tensor of any shape that holds 0, 1, ... up to but not including the size that `end` holds.
  forms:
    - is: |
        counted = Range(0, end, 1)
        View(counted) | counted
      where:
        - scalar(end) == shape(counted)[0]

- rule: gather-corner
  doc: Taking the first rows and columns of a matrix in order is a Slice.
  cases:
    - match: |
        starts = CountingTo(end) * stride; rows = starts | View(starts); columns = Counting(n)
        out = Gather(View(x), rows + columns)
      where:
        - rank(x) == 2 and scalar(stride) == n == shape(x)[1] and n > 0
        - is_grid(rows, columns) and prod(shape(out)) == scalar(end) * n
      emit: |
        corner = Slice(x, [0], Unsqueeze(end, axes=[0]), [0])
        Unsqueeze(corner, axes=extra_ones(shape(out), [scalar(end), n]))
    - match: |
        rows = CountingTo(bottom); columns = CountingTo(right)
        first = Expand(rows, both); second = Expand(columns, both)
        out = GatherND(x, Concat(Unsqueeze(first, axes=[-1]), Unsqueeze(second, axes=[-1]), axis=-1))
      where:
        - rank(x) == 2 and spans_grid(first, rows, columns)
        - is_grid(rows, columns)
      emit: |
        ends = Concat(Unsqueeze(bottom, axes=[0]), Unsqueeze(right, axes=[0]), axis=0)
        corner = Reshape(Slice(x, [0, 0], ends), ends, allowzero=1) # an empty corner may be wider than x
        Unsqueeze(corner, axes=extra_ones(shape(out), elements(ends)))
  fires:
    - Gather(Flatten(f32[N,3], axis=2), Unsqueeze(Range(0, Size(f32[B]), 1), axes=[1]) * 3 + const(i64[1,3], [0,1,2]))
      => Unsqueeze(Slice(_, [0], _, [0]), axes=[2])
    - r = Unsqueeze(Range(0, Size(f32[B]), 1), axes=[1,2]); c = Unsqueeze(Range(0, Size(f32[S]), 1), axes=[0,1]);
      both = Shape(r + c); GatherND(f32[N,T], Concat(*[Unsqueeze(Expand(i, both), axes=[3]) for i in [r, c]], axis=3))
      => Unsqueeze(Reshape(Slice(_, [0,0], _), _, allowzero=1), axes=[1])
  skips:
    - Gather(Flatten(f32[N,4], axis=2), Unsqueeze(Range(0, Size(f32[B]), 1), axes=[1]) * 3 + const(i64[1,3], [0,1,2]))
      because rank(x) == 2 and scalar(stride) == n == shape(x)[1] and n > 0
    - Gather(Flatten(f32[N,3], axis=2), Unsqueeze(Range(0, Size(f32[B]), 1), axes=[0]) * 3 + const(i64[3,1], [0,1,2]))
      because is_grid(rows, columns) and prod(shape(out)) == scalar(end) * n
    - Gather(Flatten(f32[N,3], axis=2), Unsqueeze(Range(0, Size(f32[B]) - 1, 1), axes=[1]) * 3 + const(i64[1,3], [0,1,2]))
      because scalar(end) == shape(counted)[0]
    - r = Unsqueeze(Range(0, Size(f32[B]), 1), axes=[1,2]); c = Unsqueeze(Range(0, Size(f32[S]), 1), axes=[0,1]);
      both = Shape(r + c); GatherND(f32[N,T,2], Concat(*[Unsqueeze(Expand(i, both), axes=[3]) for i in [r, c]], axis=3))
      because rank(x) == 2 and spans_grid(first, rows, columns)
    - r = Unsqueeze(Range(0, Size(f32[B]), 1), axes=[0,1]); c = Unsqueeze(Range(0, Size(f32[S]), 1), axes=[1,2]);
      both = Shape(r + c); GatherND(f32[N,T], Concat(*[Unsqueeze(Expand(i, both), axes=[3]) for i in [r, c]], axis=3))
      because is_grid(rows, columns)

- rule: count-is-natural
  doc: Counting starts at 0, so testing for that only broadcasts.
  cases:
    - match: |
        i = Counting(_)
        And(GreaterOrEqual(i, 0), x)
      emit: Expand(x, Shape(i))
    - match: |
        i = Counting(_)
        And(Unsqueeze(GreaterOrEqual(i, 0), axes=added), x)
      emit: Expand(x, Shape(Unsqueeze(i, axes=added)))
  fires:
    - And(bool[2,1], GreaterOrEqual(Range(0, Size(f32[S]), 1), 0)) => Expand(_, Shape(_))
    - And(bool[2], Unsqueeze(GreaterOrEqual(Range(0, Size(f32[S]), 1), 0), axes=[1])) => Expand(_, Shape(_))
  skips:
    - And(bool[2,1], GreaterOrEqual(Range(0, Size(f32[S]), 1), 1)) because 0

- rule: reshape-indices
  doc: A Gather lays out its result as its indices are, so constant indices can take a reshape.
  cases:
    - match: out = View(Gather(x, i, axis=k))
      where:
        - is_const(i)
        - inner = shape(out)[k:rank(out) - rank(x) + k + 1]
        - shape(out) == [*shape(x)[:k], *inner, *shape(x)[k + 1:]]
      emit: Gather(x, Reshaped(i, inner), axis=k)
    - match: Unsqueeze(Gather(x, i, axis=k), axes=[k]) # whatever is known of the sizes
      where:
        - is_const(i)
      emit: Gather(x, Unsqueeze(i, axes=[0]), axis=k)
    - match: out = View(Part(x, k, start, 1))
      where:
        - shape(out) == [*shape(x)[:k], *shape(x)[k + 1:]]
      emit: Gather(x, start, axis=k)
  fires:
    - Unsqueeze(Gather(f32[B,3,4], 1, axis=1), axes=[1]) => Gather(_, [1], axis=1)
    - Reshape(Gather(f32[B,3,4], [2,0,1,1], axis=1), shape=[0,2,2,4]) => Gather(_, _, axis=1)
    - Squeeze(Gather(f32[B,3,4], [2], axis=1), axes=[1]) => Gather(_, 2, axis=1)
    - Squeeze(Slice(f32[B,3,4], [-1], [3], [1]), axes=[1]) => Gather(_, 2, axis=1)
  skips:
    - Unsqueeze(Gather(f32[B,3,4], i64[], axis=1), axes=[1]) because is_const(i)
    - Reshape(Gather(f32[2,3,4], [1], axis=1), shape=[4,1,2])
      because shape(out) == [*shape(x)[:k], *inner, *shape(x)[k + 1:]]
    - Reshape(Slice(f32[B,3,N], [0], [1], [1]), Shape(f32[N,B])) because shape(out) == [*shape(x)[:k], *shape(x)[k + 1:]]

- define: unviewed(x)
  doc: What x is a view of, or else x.
  value: operands(x)[0] if producer(x) in ["Reshape", "Flatten", "Squeeze", "Unsqueeze"] else x

- rule: gather-of-stack
  doc: Taking one place of a concatenation gives back what was put there.
  phase: clean
  match: out = Gather(Concat(*parts, axis=k), i, axis=k)
  where:
    - part in parts_at(parts, k, scalar(i), 1)
  emit: Reshaped(unviewed(part), shape(out)) | Reshaped(part, shape(out))
  fires:
    - Gather(Concat(f32[2,3], Unsqueeze(Relu(f32[3]), axes=[0]), axis=0), 2) => Relu(_)
  skips:
    - Gather(Concat(f32[2,3], Unsqueeze(Relu(f32[3]), axes=[0]), axis=0), 1)
      because part in parts_at(parts, k, scalar(i), 1)

- rule: gathers-to-split
  doc: Taking each place of a short axis in turn is one Split of the axis that follows it.
  phase: clean
  cases:
    - match: |
        t = Permuted(x, p)
        Pick(t, 0, k), Pick(t, 1, k)
      where:
        - shape(t)[k] == 2
        - n, axis = shape(x)[p[k] + 1], inverse(dropping(p, p[k]))[p[k]]
      emit: a, b = Split(Unpacked(x, p, k), split=[n, n], axis=axis)
    - match: |
        t = Permuted(x, p)
        Pick(t, 0, k), Pick(t, 1, k), Pick(t, 2, k)
      where:
        - shape(t)[k] == 3
        - n, axis = shape(x)[p[k] + 1], inverse(dropping(p, p[k]))[p[k]]
      emit: a, b, c = Split(Unpacked(x, p, k), split=[n, n, n], axis=axis)
    - match: |
        first, second, third = Split(Permuted(x, p), axis=k, split=[1, 1, 1], num_outputs=_)
        Squeeze(first, axes=[k]), Squeeze(second, axes=[k]), Squeeze(third, axes=[k])
      where:
        - n, axis = shape(x)[p[k] + 1], inverse(dropping(p, p[k]))[p[k]]
      emit: a, b, c = Split(Unpacked(x, p, k), split=[n, n, n], axis=axis)
  fires:
    - t = Transpose(f32[B,5,3,2,4], perm=[2,0,3,1,4]); Gather(t, 0), Gather(t, 1), Gather(t, 2)
      => a, b, c = Split(Transpose(Reshape(_, shape=[0,5,6,4]), perm=[0,2,1,3]), split=[2,2,2], axis=1)
    - x = f32[B,2,4]; Gather(x, 1, axis=1) - Gather(x, 0, axis=1) => a, b = Split(_, split=[4,4], axis=1); b - a
    - x = f32[B,2,4]; Squeeze(Slice(x, [1], [2], [1]), axes=[1]) - Gather(x, 0, axis=1)
      => a, b = Split(_, split=[4,4], axis=1); b - a
    - q, k, v = Split(f32[B,3,4], axis=1, split=[1,1,1]); Squeeze(q, axes=[1]), Squeeze(k, axes=[1]), Squeeze(v, axes=[1])
      => a, b, c = Split(_, split=[4,4,4], axis=1)
  skips:
    - x = f32[B,N,4]; Gather(x, 0, axis=1), Gather(x, 1, axis=1) because shape(t)[k] == 2
    - x = f32[4,2]; Gather(x, 0), Gather(x, 1), Gather(x, 2) because shape(t)[k] == 3

- define: has_long_rows(x, k)
  doc: Whether a Gather along axis k copies enough at a time to be as quick as a plain copy.
  value: prod([size for size in shape(x)[k + 1:] if is_const(size)]) >= 32

- rule: roll-as-gather
  doc: Swapping the two parts of an axis reorders its positions, in one copy instead of two.
  phase: finish
  match: |
    a, b = Split(x, axis=k, split=[m, n], num_outputs=_)
    Concat(b, a, axis=k)
  where:
    - has_long_rows(x, k)
  emit: Gather(x, range(m, m + n) + range(m), axis=k)
  fires:
    - a, b = Split(f32[B,5,32], split=[2,3], axis=1); Concat(b, a, axis=1) => Gather(_, [2,3,4,0,1], axis=1)
  skips:
    - a, b = Split(f32[B,5], split=[2,3], axis=1); Concat(b, a, axis=1) because has_long_rows(x, k)

- rule: repeat-as-gather
  doc: Broadcasting along an axis of size 1 and joining it to the one before repeats each position.
  phase: clean
  match: |
    wide = Expand(x, _)
    out = View(wide)
  where:
    - k in axes(out)
    - front, size, back = shape(x)[:k], shape(x)[k], shape(x)[k + 2:]
    - times = shape(wide)[k + 1]
    - shape(x)[k + 1] == 1 and shape(wide) == [*front, size, times, *back]
    - shape(out) == [*front, size * times, *back]
    - has_long_rows(out, k) or not is_const(*back)
  emit: Gather(Squeeze(x, axes=[k + 1]), [i // times for i in range(size * times)], axis=k)
  fires:
    - Reshape(Expand(f32[B,2,1,32], [1,1,3,1]), shape=[0,6,32]) => Gather(Squeeze(_, axes=[2]), [0,0,0,1,1,1], axis=1)
  skips:
    - Reshape(Expand(f32[2,3,32], [1,3,1]), shape=[6,32])
      because shape(x)[k + 1] == 1 and shape(wide) == [*front, size, times, *back]
    - Reshape(Expand(f32[2,1,32,B], [1,3,1,1]), Shape(f32[N,32,S])) because shape(out) == [*front, size * times, *back]
    - Reshape(Expand(f32[2,1,4], [1,3,1]), shape=[6,4]) because has_long_rows(out, k) or not is_const(*back)

- rule: scatter-all
  doc: Writing to every position of the first axis, in order, leaves nothing of the data.
  match: at = Counting(n); ScatterND(x, at, updates)
  where:
    - shape(at) == [n, 1] and n == shape(x)[0]
  emit: updates
  fires:
    - ScatterND(f32[3,4], const(i64[3,1], [0,1,2]), Relu(f32[3,4])) => Relu(_)
    - x = f32[B,4]; ScatterND(x, Unsqueeze(Range(0, Gather(Shape(x), 0), 1), axes=[1]), Relu(f32[B,4])) => Relu(_)
  skips:
    - ScatterND(f32[3,4], const(i64[2,1], [0,1]), f32[2,4]) because shape(at) == [n, 1] and n == shape(x)[0]
