# Rotary position embeddings that are spelled out become one operator.

- define: HalvesSwapped(x)
  doc: The second half of each of x's rows, negated, and then the first.
  forms:
    - is: |
        first, second = Split(x, axis=3, split=[n, n], num_outputs=_)
        Concat(-second, first, axis=3)
    - is: Concat(-Part(x, 3, shape(x)[3] // 2, shape(x)[3] // 2), Part(x, 3, 0, shape(x)[3] // 2), axis=3)

- define: Table(wave, angles, k)
  doc: k times the Cos or Sin of the angles, twice in each row, for all heads alike.
  forms:
    - is: |
        t = MaybeScaled(Op(wave, Concat(angles, angles, axis=2)), k)
        Unsqueeze(t | Cast(t, to=_), axes=[1])

- define: HalfTable(wave, angles, k, x)
  doc: One half of Table(wave, angles, k), without an axis for the heads, in the type of x.
  emit: Typed(TimesNumber(Op(wave, angles), k), dtype(x))

- define: has_angle_per_pair(angles, x)
  doc: The angles are [batch, tokens, pairs], for x of [batch, heads, tokens, 2 * pairs].
  value: rank(angles) == 3 and may_be(shape(angles)[1], shape(x)[2]) and shape(angles)[2] == shape(x)[3] // 2

- define: BroadcastRotating(x, angles, k)
  doc: Each pair of x's elements, half a row apart, turned by its angle and scaled by k. The angles may broadcast.
  forms:
    - is: out = x * Table("Cos", angles, k) + HalvesSwapped(x) * Table("Sin", angles, k)
      where:
        - has_angle_per_pair(angles, x)
        - shape(out) == shape(x)

- define: Rotating(x, angles, k)
  doc: BroadcastRotating, with angles for each token, and for each entry of the batch or certainly for all.
  forms:
    - is: BroadcastRotating(x, angles, k)
      where:
        - shape(angles)[1] == shape(x)[2]
        - same(shape(angles)[0], 1) or shape(angles)[0] == shape(x)[0]

- define: AnglesFor(angles, x)
  doc: The angles, with a row for each token of x, and for each entry of its batch unless they certainly share one.
  emit: |
    batch, tokens, _ = shape(angles)
    has_batch, has_tokens = same(batch, 1) or same(batch, shape(x)[0]), same(tokens, shape(x)[2])
    angles if has_batch and has_tokens else (
      Expand(angles, Concat([1] if has_batch else SizeOf(x, 0), [1] if has_tokens else SizeOf(x, 2), [1], axis=0)))

- rule: rotary-embedding
  doc: A rotary embedding turns pairs of elements by angles that depend on the token's position.
  phase: recognize
  enabling: true
  cases:
    - match: BroadcastRotating(x, angles, k)
      emit: |
        rows = Concat(SizeOf(x, 0), [1, 1], axis=0)
        cos, sin = [HalfTable(wave, AnglesFor(angles, x), k, x) for wave in ["Cos", "Sin"]]
        cos, sin = [t if same(shape(t)[0], shape(x)[0]) else Expand(t, rows) for t in [cos, sin]]
        SplitHeads(RotaryEmbedding(MergeHeads(x), cos, sin, num_heads=shape(x)[1]), shape(x)[1])
    - match: BroadcastRotating(x, angles, k)
      where:
        - batch, _, pairs = shape(angles)
        - same(batch, 1) or unless_empty(shape(x)[0]) > 0 # or it fails, on tables that are shorter than a sequence
      emit: |
        cos, sin = [Reshape(HalfTable(wave, AnglesFor(angles, x), k, x), shape=[-1, pairs]) for wave in ["Cos", "Sin"]]
        places, sizes = Range(0, Gather(Shape(cos), 0), 1), Gather(Shape(x), [0, 2])
        tokens = Gather(Shape(x), 2)
        counted = Unsqueeze(Range(0, Gather(Shape(x), 0), 1) * tokens, axes=[1]) + Range(0, tokens, 1)
        rows = [0] if same(batch, 1) else Reshape(places, sizes, allowzero=1) | counted
        SplitHeads(ms.RotaryEmbedding(MergeHeads(x), rows, cos, sin), shape(x)[1])
  fires:
    - x = f32[B,3,S,4]; a = f32[1,S,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(RotaryEmbedding(_, Expand(_, _), Expand(_, _), num_heads=3)), **_) on onnx/23
    - x = f32[B,3,S,4]; a = f32[B,S,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(ms.RotaryEmbedding(_, Reshape(Range(*_), _, **_), _, _)), **_)
    - x = f32[2,3,5,4]; a = f32[B,S,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(ms.RotaryEmbedding(_, _, View(Cos(Expand(_, _))), _)), **_)
    - x = f16[B,3,S,4]; a = f32[1,S,2]; t = Concat(a, a, axis=2);
      cos, sin = [Unsqueeze(Cast(w * 1.5, to=f16), axes=[1]) for w in [Cos(t), Sin(t)]];
      x * cos + Concat(-Slice(x, [2], [4], [3]), Slice(x, [0], [2], [3]), axis=3) * sin
      => Transpose(View(ms.RotaryEmbedding(_, [0], _, _)), **_)
  skips:
    - x = f32[2,3,5,4]; a = f32[1,1,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because has_angle_per_pair(angles, x)
    - x = f32[1,3,5,4]; a = f32[2,5,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because shape(out) == shape(x)
    - x = Compress(f32[2,3,5,4], bool[2], axis=0); a = ReduceSum(Slice(x, [0], [2], [3]), axes=[1], keepdims=0);
      t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because same(batch, 1) or unless_empty(shape(x)[0]) > 0
    - x = f32[2,3,5,4]; a = f32[1,5,2]; t = Concat(a, -a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because angles
    - x = f32[2,3,5,4]; a = f32[1,5,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(r, -l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because -second
