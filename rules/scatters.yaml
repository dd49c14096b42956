# An assignment to a slice, as in `x[..., 0] = v`, is exported as a ScatterND with an index for every
# element. The indices take a dozen nodes to build, and more memory than the data.

- define: Coordinate(c)
  doc: The values of c, broadcast, as one entry of each of ScatterND's tuples.
  forms:
    - is: Unsqueeze(Expand(c, _) | c, axes=[-1])

- define: counts_along(c, n, k, x)
  doc: c, which holds n values, lays them along axis k of x, and that axis has n places.
  value: |
    n == shape(x)[k] and broadcast(shape(c), [1 for axis in axes(x)]) == [n if axis == k else 1 for axis in axes(x)]

- define: Everywhere(cs, ns)
  doc: ScatterND's tuples, whose entries are the broadcast counts cs of lengths ns.
  forms:
    - is: |
        a = Counting(k); b = Counting(l)
        Concat(Coordinate(a), Coordinate(b), axis=-1)
      where:
        - cs, ns = [a, b], [k, l]
    - is: |
        a = Counting(k); b = Counting(l); c = Counting(m)
        Concat(Coordinate(a), Coordinate(b), Coordinate(c), axis=-1)
      where:
        - cs, ns = [a, b, c], [k, l, m]
    - is: |
        a = Counting(k); b = Counting(l); c = Counting(m); d = Counting(n)
        Concat(Coordinate(a), Coordinate(b), Coordinate(c), Coordinate(d), axis=-1)
      where:
        - cs, ns = [a, b, c, d], [k, l, m, n]

- rule: scatter-grid
  doc: Writing to every element, in order, leaves nothing of the data.
  match: ScatterND(x, Everywhere(cs, ns), updates)
  where:
    - len(cs) == rank(x) and shape(updates) == shape(x)
    - all(counts_along(cs[k], ns[k], k, x) for k in axes(x))
  emit: updates
  fires:
    - x = f32[B,3]; r = Unsqueeze(Range(0, Gather(Shape(x), 0), 1), axes=[1]);
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[2]) for i in [r, [0,1,2]]], axis=2), Relu(x)) => Relu(_)
    - x = f32[2,1,3,2]; counts = [const(i64[2,1,1,1], [0,1]), [0], const(i64[3,1], [0,1,2]), [0,1]];
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[4]) for i in counts], axis=4), Relu(x)) => Relu(_)
  skips:
    - x = f32[2,2]; counts = [[0,1], const(i64[2,1], [0,1])];
      ScatterND(x, Concat(*[Unsqueeze(Expand(i, Shape(x)), axes=[2]) for i in counts], axis=2), Relu(x))
      because all(counts_along(cs[k], ns[k], k, x) for k in axes(x))
    - counts = [const(i64[2,1], [0,1]), [0,1]];
      ScatterND(f32[2,2], Concat(*[Unsqueeze(Expand(i, [3,2,2]), axes=[3]) for i in counts], axis=3), f32[3,2,2])
      because len(cs) == rank(x) and shape(updates) == shape(x)

- rule: scatter-twice
  doc: What is written to the same places again leaves nothing of what was written there before.
  match: ScatterND(ScatterND(x, at, _), at, updates)
  emit: ScatterND(x, at, updates)
  fires:
    - at = const(i64[2,1], [2,0]); ScatterND(ScatterND(Abs(f32[3,2]), at, f32[2,2]), at, f32[2,2]) => ScatterND(Abs(_), _, _)
  skips:
    - ScatterND(ScatterND(f32[3,2], const(i64[1,1], 0), f32[1,2]), const(i64[1,1], 1), f32[1,2]) because at
