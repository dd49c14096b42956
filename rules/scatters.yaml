# An assignment to a slice, as in `x[..., 0] = v`, is exported as a ScatterND with an index for every
# element. The indices take a dozen nodes to build, and more memory than the data.

- define: Run(start, n)
  doc: A tensor of any shape that holds n whole numbers in a row, from `start` on.
  forms:
    - is: c
      where:
        - start, n = elements(c)[0], len(elements(c))
        - elements(c) == range(start, start + n)
    - is: Counting(n)
      where:
        - start = 0

- define: Coordinate(run)
  doc: One entry of each of ScatterND's tuples. `run` is its start, its length and its shape before broadcasting.
  forms:
    - is: |
        c = Run(start, n)
        Expand(c, _) | c
      where:
        - run = [start, n, shape(c)]
    - is: |
        c = Run(start, n)
        Unsqueeze(Expand(c, _), axes=[-1])
      where:
        - run = [start, n, shape(c) + [1]]

- define: Grid(runs)
  doc: ScatterND's tuples, with an entry from each of the runs.
  forms:
    - is: Concat(Coordinate(a), Coordinate(b), axis=-1)
      where:
        - runs = [a, b]
    - is: Concat(Coordinate(a), Coordinate(b), Coordinate(c), axis=-1)
      where:
        - runs = [a, b, c]
    - is: Concat(Coordinate(a), Coordinate(b), Coordinate(c), Coordinate(d), axis=-1)
      where:
        - runs = [a, b, c, d]

- define: is_block(runs, x, updates)
  doc: Each run lies along its own axis of x, and the updates have an element for each tuple.
  value: |
    ones = [1 for axis in range(len(runs) + 1)]
    len(runs) == rank(x) and shape(updates) == [n for start, n, dims in runs] and all(
      broadcast(runs[k][2], ones) == ones[:k] + [runs[k][1]] + ones[k + 1:] for k in axes(x))

- define: partial_axes(runs, x)
  doc: The axes of x that their runs may not cover.
  value: "[k for k in axes(x) if not same(runs[k][:2], [0, shape(x)[k]])]"

- rule: scatter-block
  doc: Writing to a run of one axis, and to all of the others, joins the updates to what lies beside them.
  cases:
    - match: ScatterND(x, Grid(runs), updates)
      where:
        - is_block(runs, x, updates)
        - partial_axes(runs, x) == []
      emit: updates
    - match: ScatterND(x, Grid(runs), updates)
      where:
        - is_block(runs, x, updates)
        - len(partial_axes(runs, x)) == 1
        - k = partial_axes(runs, x)[0]
        - start, end, size = runs[k][0], runs[k][0] + runs[k][1], shape(x)[k]
        - 0 <= start and end <= size
      emit: |
        before = [Slice(x, [0], [start], [k])] if start > 0 else []
        after = [Slice(x, [end], [size], [k])] if end < size else []
        Concat(*before, updates, *after, axis=k)
  fires:
    - x = f32[B,3]; r = Unsqueeze(Range(0, Gather(Shape(x), 0), 1), axes=[1]);
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[2]) for i in [r, [0,1,2]]], axis=2), Relu(x)) => Relu(_)
    - x = f32[2,1,3]; counts = [const(i64[2,1,1], [0,1]), [0], [0,1,2]];
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, [2,1,3]), axes=[3]) for i in counts], axis=3), Relu(x)) => Relu(_)
    - x = f32[2,1,3,2]; counts = [const(i64[2,1,1,1], [0,1]), [0], const(i64[3,1], [0,1,2]), [0,1]];
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[4]) for i in counts], axis=4), Relu(x)) => Relu(_)
    - x = f32[B,4]; r = Unsqueeze(Range(0, Gather(Shape(x), 0), 1), axes=[1,2]);
      ScatterND(x, Concat(r, Expand([2], Shape(r)), axis=2), f32[B,1]) => Concat(Slice(*_), _, Slice(*_), axis=1)
  skips:
    - x = f32[2,2]; counts = [[0,1], const(i64[2,1], [0,1])];
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[2]) for i in counts], axis=2), Relu(x))
      because is_block(runs, x, updates)
    - counts = [const(i64[2,1], [0,1]), [0,2]];
      ScatterND(f32[2,3], Concat(*[Unsqueeze(Expand(i, [2,2]), axes=[2]) for i in counts], axis=2), f32[2,2])
      because elements(c) == range(start, start + n)
    - ScatterND(f32[2,2], Concat(const(i64[1,1,1], 0), const(i64[1,1,1], 1), axis=2), f32[1,1])
      because len(partial_axes(runs, x)) == 1
    - ScatterND(f32[1,2], Concat(const(i64[1,1,1], 0), const(i64[1,1,1], -1), axis=2), f32[1,1])
      because 0 <= start and end <= size
    - ScatterND(f32[B,1], Concat(const(i64[1,1,1], 0), const(i64[1,1,1], 0), axis=2), f32[1,1])
      because 0 <= start and end <= size
    - counts = [[0,1], const(i64[2,1], [0,1])];
      ScatterND(f32[2,3], Concat(*[Unsqueeze(Expand(i, [2,2]), axes=[2]) for i in counts], axis=2), f32[2,2])
      because is_block(runs, x, updates)

- rule: scatter-twice
  doc: What is written to the same places again leaves nothing of what was written there before.
  match: ScatterND(ScatterND(x, at, _), at, updates)
  emit: ScatterND(x, at, updates)
  fires:
    - at = const(i64[2,1], [2,0]); ScatterND(ScatterND(Abs(f32[3,2]), at, f32[2,2]), at, f32[2,2])
      => ScatterND(Abs(_), _, _)
  skips:
    - ScatterND(ScatterND(f32[3,2], const(i64[1,1], 0), f32[1,2]), const(i64[1,1], 1), f32[1,2]) because at
