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
  doc: Each pair of x's elements, half a row apart, turned by its angle and scaled by k. Either may broadcast.
  forms:
    - is: x * Table("Cos", angles, k) + HalvesSwapped(x) * Table("Sin", angles, k)
      where:
        - has_angle_per_pair(angles, x)
    - is: | # x is a part itself, and merge-slices has cut its halves from the whole
        x = Part(whole, 3, start, length)
        swapped = Concat(-Part(whole, 3, middle, half), Part(whole, 3, start, half), axis=3)
        x * Table("Cos", angles, k) + swapped * Table("Sin", angles, k)
      where:
        - middle == start + half and length == 2 * half and has_angle_per_pair(angles, x)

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

- define: TokensFor(x, angles)
  doc: x, broadcast along its batch and its tokens if the angles may have more, as when a caller gives the positions.
  emit: |
    batch, tokens, _ = shape(angles)
    x if same(broadcast(shape(x), [batch, 1, tokens, 1]), shape(x)) else (
      SplitHeads(Expand(MergeHeads(x), Concat(SizeOf(angles, 0), SizeOf(angles, 1), [1], axis=0)), shape(x)[1]))

- define: StandardRotary(x, cos, sin, interleaved)
  doc: The standard operator, for tables of AnglesFor. It works on merged heads where their number is known.
  emit: |
    rows = Concat(SizeOf(x, 0), [1, 1], axis=0)
    c, s = [t if same(shape(t)[0], shape(x)[0]) else Expand(t, rows) for t in [cos, sin]]
    SplitHeads(RotaryEmbedding(MergeHeads(x), c, s, interleaved=interleaved, num_heads=shape(x)[1]), shape(x)[1])
    | RotaryEmbedding(x, c, s, interleaved=interleaved)

- define: RuntimeRotary(x, cos, sin, interleaved, batch)
  doc: The same with onnxruntime's operator, which looks up each token's row. The angles were for that batch.
  emit: |
    c, s = [Reshape(t, shape=[-1, shape(x)[3] // 2]) for t in [cos, sin]]
    places, sizes = Range(0, Gather(Shape(c), 0), 1), Gather(Shape(x), [0, 2])
    tokens = Gather(Shape(x), 2)
    counted = Unsqueeze(Range(0, Gather(Shape(x), 0), 1) * tokens, axes=[1]) + Range(0, tokens, 1)
    rows = [0] if same(batch, 1) else Reshape(places, sizes, allowzero=1) | counted
    SplitHeads(ms.RotaryEmbedding(MergeHeads(x), rows, c, s, interleaved=interleaved), shape(x)[1])
    | ms.RotaryEmbedding(x, rows, c, s, interleaved=interleaved)

- define: Rotary(x, cos, sin, interleaved, batch)
  doc: Either operator. onnxruntime's fails on tables that are shorter than a sequence, as those of an empty batch are.
  emit: |
    has_rows = same(batch, 1) or ((unless_empty(shape(x)[0]) > 0) | false)
    StandardRotary(x, cos, sin, interleaved) if not has_rows else (
      StandardRotary(x, cos, sin, interleaved) | RuntimeRotary(x, cos, sin, interleaved, batch))

- rule: rotary-embedding
  doc: A rotary embedding turns pairs of elements by angles that depend on the token's position.
  phase: recognize
  enabling: true
  match: BroadcastRotating(x, angles, k)
  emit: |
    y = TokensFor(x, angles)
    cos, sin = [HalfTable(wave, AnglesFor(angles, y), k, y) for wave in ["Cos", "Sin"]]
    Rotary(y, cos, sin, none, shape(angles)[0])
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
    - w = f32[B,3,S,12]; a = f32[1,S,2]; t = Concat(a, a, axis=2);
      x, l, r = [Slice(w, [i], [j], [3]) for i, j in [[6,10], [6,8], [8,10]]];
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(ms.RotaryEmbedding(_, [0], _, _)), **_)
    - x = f32[2,H,S,4]; a = f32[1,S,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => ms.RotaryEmbedding(_, [0], _, _)
    - x = f32[B,3,S,4]; a = f32[N,T,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(RotaryEmbedding(*_, **_)), **_) on onnx/23
    - x = f32[1,3,5,4]; a = f32[2,5,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      => Transpose(View(ms.RotaryEmbedding(*_, **_)), **_)
  skips:
    - w = f32[B,3,S,8]; a = f32[1,S,2]; t = Concat(a, a, axis=2);
      x, l, r = [Slice(w, [i], [j], [3]) for i, j in [[0,4], [0,2], [4,6]]];
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because middle == start + half and length == 2 * half and has_angle_per_pair(angles, x)
    - x = f32[2,3,5,4]; a = f32[1,1,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because has_angle_per_pair(angles, x)
    - x = Compress(f32[2,3,5,4], bool[2], axis=0); a = ReduceSum(Slice(x, [0], [2], [3]), axes=[1], keepdims=0);
      t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because target
    - x = f32[2,3,5,4]; a = f32[1,5,2]; t = Concat(a, -a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(-r, l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because angles
    - x = f32[2,3,5,4]; a = f32[1,5,2]; t = Concat(a, a, axis=2); l, r = Split(x, axis=3, split=[2,2]);
      x * Unsqueeze(Cos(t), axes=[1]) + Concat(r, -l, axis=3) * Unsqueeze(Sin(t), axes=[1])
      because -second

# ---- Pairs of neighbours ----

- define: NeighboursSwapped(x)
  doc: The second element of each pair of neighbours in x's rows, negated, and then the first.
  forms:
    - is: |
        odd = Slice(x, starts=[1], ends=_, axes=[3], steps=[2]); even = Slice(x, starts=[0], ends=_, axes=[3], steps=[2])
        out = View(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4))
      where:
        - shape(out) == shape(x) and 2 * shape(odd)[3] == shape(x)[3]

- define: Doubled(half)
  doc: Each element of `half`, whose last axis has size 1, twice in a row, under some shape.
  forms:
    - is: |
        twice = Tile(half, _) | Expand(half, _) | Concat(half, half, axis=-1)
        View(twice)
      where:
        - shape(half)[-1] == 1 and shape(twice) == [*shape(half)[:-1], 2]

- rule: interleaved-rotary-embedding
  doc: The pairs that are turned may be neighbours, and the heads may stand before the tokens or after them.
  phase: recognize
  enabling: true
  match: |
    cosines = Doubled(c); sines = Doubled(s)
    out = x * cosines + NeighboursSwapped(x) * sines
  where:
    - p in [[0,1,2,3], [0,2,1,3]]
    - batch, heads, tokens, size = shape(cosines)[p]
    - heads == 1 and may_be(tokens, shape(x)[p[2]]) and size == shape(x)[3]
    - shape(sines) == shape(cosines) and shape(out) == shape(x)
  emit: |
    y = Permuted(x, p)
    cos, sin = [AnglesFor(Reshaped(half, [batch, tokens, size // 2]), y) for half in [c, s]]
    Permuted(Rotary(y, cos, sin, 1, batch), p)
  fires:
    - x = f32[B,S,3,4]; cos, sin = [Reshape(Tile(f32[1,S,1,2,1], [1,1,1,1,2]), [1,0,1,4]) for i in range(2)];
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * cos + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [0,0,3,4]) * sin
      => Transpose(Transpose(View(ms.RotaryEmbedding(_, [0], _, _, interleaved=1)), **_), **_)
    - x = f32[B,3,S,4]; cos, sin = [Reshape(Expand(f32[B,1,S,2,1], [2]), [0,1,0,4]) for i in range(2)];
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * cos + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [0,3,0,4]) * sin
      => Transpose(View(RotaryEmbedding(_, _, _, interleaved=1, num_heads=3)), **_) on onnx/23
  skips:
    - x = f32[1,3,3,4]; t = Reshape(Expand(f32[1,3,3,2,1], [2]), [1,3,3,4]);
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * t + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [1,3,3,4]) * t
      because heads == 1 and may_be(tokens, shape(x)[p[2]]) and size == shape(x)[3]
    - x = f32[1,3,3,4]; t = Reshape(Expand(f32[2,1,3,2,1], [2]), [2,1,3,4]);
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * t + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [1,3,3,4]) * t
      because shape(sines) == shape(cosines) and shape(out) == shape(x)
    - x = f32[1,3,3,4]; t = Reshape(Expand(f32[1,3,1,2], [2,1]), [1,1,3,4]);
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * t + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [1,3,3,4]) * t
      because shape(half)[-1] == 1 and shape(twice) == [*shape(half)[:-1], 2]
    - x = f32[1,3,3,4]; t = Reshape(Expand(f32[1,3,2,1], [2]), [1,1,3,4]);
      even, odd = [Slice(x, [i], [4], [3], [2]) for i in range(2)];
      x * t + Reshape(Concat(Unsqueeze(-odd, axes=[4]), Unsqueeze(even, axes=[4]), axis=4), [3,1,3,4]) * t
      because shape(out) == shape(x) and 2 * shape(odd)[3] == shape(x)[3]

# ---- Tables that are given, and the two parts turned one by one ----

- define: table_sizes(table, p)
  doc: The table's batch, heads, tokens and pairs, beside an x that has them as Permuted(x, p).
  value: "[1, 1, 1, 1, *shape(table)][-4:][p]"

- define: suit(cos, sin, x, p)
  doc: The tables hold a number for each token and each pair of Permuted(x, p), for all heads alike.
  value: |
    _, heads, tokens, pairs = table_sizes(cos, p)
    shape(cos) == shape(sin) and heads == 1 and may_be(tokens, shape(x)[p[2]]) and 2 * pairs == shape(x)[3]

- define: RotaryBy(x, cos, sin, p, interleaved)
  doc: Either operator, for tables that suit x.
  emit: |
    batch, _, tokens, pairs = table_sizes(cos, p)
    y = Permuted(x, p)
    c, s = [AnglesFor(Reshaped(table, [batch, tokens, pairs]), y) for table in [cos, sin]]
    Permuted(Rotary(y, c, s, interleaved, batch), p)

- define: OneOfTwo(x, k, i)
  doc: Part i of a Split of x in two along axis k.
  forms:
    - is: |
        part, other = Split(x, axis=k, **_)
        part
      where:
        - i = 0
    - is: |
        other, part = Split(x, axis=k, **_)
        part
      where:
        - i = 1

- define: Half(x, i)
  doc: The first or the second half of each of x's rows.
  forms:
    - is: out = OneOfTwo(x, 3, i)
      where:
        - 2 * shape(out)[3] == shape(x)[3]
    - is: Part(x, 3, start, length)
      where:
        - i in [0, 1]
        - 2 * length == shape(x)[3] and start == i * length

- define: Neighbour(x, i)
  doc: The first or the second element of each pair of neighbours in x's rows.
  forms:
    - is: out = Slice(x, starts=[i], ends=_, axes=[3], steps=[2])
      where:
        - 2 * shape(out)[3] == shape(x)[3]
    - is: |
        pairs = View(x)
        Pick(pairs, i, 4) | Squeeze(OneOfTwo(pairs, 4, i), axes=[4])
      where:
        - shape(pairs)[:3] == shape(x)[:3] and shape(pairs)[4:] == [2]

- define: has_equal_halves(table)
  doc: The table is a constant, each of whose rows holds the same numbers twice.
  value: |
    n, last = shape(table)[-1] // 2, rank(table) - 1
    all_equal(Slice(table, [0], [n], [last]) - Slice(table, [n], [2 * n], [last]), 0)

- rule: rotary-by-tables
  doc: The cosines and sines may be any tensors, and each part of the result may be computed by itself.
  phase: recognize
  enabling: true
  cases:
    - match: |
        a = Half(x, 0); b = Half(x, 1)
        out = Concat(a * cos - b * sin, b * cos + a * sin, axis=3)
      where:
        - p in [[0,1,2,3], [0,2,1,3]]
        - suit(cos, sin, x, p) and shape(out) == shape(x)
      emit: RotaryBy(x, cos, sin, p, none)
    - match: |
        a = Neighbour(x, 0); b = Neighbour(x, 1)
        turned = Concat(Unsqueeze(a * cos - b * sin, axes=[4]), Unsqueeze(b * cos + a * sin, axes=[4]), axis=4)
        out = View(turned)
      where:
        - p in [[0,1,2,3], [0,2,1,3]]
        - suit(cos, sin, x, p) and shape(out) == shape(x) and shape(turned)[:3] == shape(x)[:3]
      emit: RotaryBy(x, cos, sin, p, 1)
    - match: out = x * cos + HalvesSwapped(x) * sin
      where:
        - p in [[0,1,2,3], [0,2,1,3]]
        - _, heads, tokens, size = table_sizes(cos, p)
        - shape(cos) == shape(sin) and heads == 1 and may_be(tokens, shape(x)[p[2]]) and size == shape(x)[3]
        - shape(out) == shape(x) and has_equal_halves(cos) and has_equal_halves(sin)
      emit: |
        c, s = [Slice(table, [0], [size // 2], [rank(table) - 1]) for table in [cos, sin]]
        RotaryBy(x, c, s, p, none)
  fires:
    - x = f32[B,2,5,4]; a, b, c, s = Slice(x, [0], [2], [3]), Slice(x, [2], [4], [3]), f32[5,2], f32[5,2];
      Concat(a * c - b * s, a * s + b * c, axis=3) => Transpose(View(RotaryEmbedding(*_, **_)), **_) on onnx/23
    - x = f32[B,S,3,4]; a, b = [Gather(Reshape(x, [0,0,3,2,2]), i, axis=4) for i in [0, 1]]; c, s = f32[S,1,2], f32[S,1,2];
      Reshape(Concat(Unsqueeze(a * c - b * s, axes=[4]), Unsqueeze(a * s + b * c, axes=[4]), axis=4), [0,0,3,4])
      => Transpose(Transpose(View(ms.RotaryEmbedding(_, [0], _, _, interleaved=1)), **_), **_)
    - x = f32[B,5,2,4]; a, b = Split(x, axis=3, split=[2,2]); c, s = f32[5,1,2], f32[5,1,2];
      Concat(a * c - b * s, a * s + b * c, axis=3) => Transpose(Transpose(View(ms.RotaryEmbedding(*_)), **_), **_)
    - x = f32[B,3,2,4]; l, r = Split(x, axis=3, split=[2,2]);
      x * const(f32[2,4], [1,2,1,2,3,4,3,4]) + Concat(-r, l, axis=3) * const(f32[2,4], [5,6,5,6,7,8,7,8])
      => Transpose(View(ms.RotaryEmbedding(_, [0], _, _)), **_)
  skips:
    - x = f32[1,2,3,4]; a, b, c, s = Slice(x, [0], [2], [3]), Slice(x, [2], [4], [3]), f32[2,3,2], f32[2,3,2];
      Concat(a * c - b * s, a * s + b * c, axis=3) because suit(cos, sin, x, p) and shape(out) == shape(x)
    - x = f32[1,2,3,4]; a, b, c, s = Slice(x, [0], [2], [3]), Slice(x, [1], [3], [3]), f32[3,2], f32[3,2];
      Concat(a * c - b * s, a * s + b * c, axis=3) because 2 * length == shape(x)[3] and start == i * length
    - x = f32[1,2,3,3]; a, b = Split(x, axis=3, split=[1,2]); c, s = f32[3,1], f32[3,1];
      Concat(a * c - b * s, a * s + b * c, axis=3) because 2 * shape(out)[3] == shape(x)[3]
    - x = f32[1,2,3,4]; a, b = [Slice(x, [i], [4], [3], [2]) for i in [0, 1]]; c, s = f32[2,3,2], f32[2,3,2];
      Reshape(Concat(Unsqueeze(a * c - b * s, axes=[4]), Unsqueeze(a * s + b * c, axes=[4]), axis=4), [1,2,3,4])
      because suit(cos, sin, x, p) and shape(out) == shape(x) and shape(turned)[:3] == shape(x)[:3]
    - x = f32[1,2,3,4]; a, b = [Slice(x, [i], [2], [3], [2]) for i in [0, 1]]; c, s = f32[3,2], f32[3,2];
      Reshape(Concat(Unsqueeze(a * c - b * s, axes=[4]), Unsqueeze(a * s + b * c, axes=[4]), axis=4), [1,2,3,4])
      because 2 * shape(out)[3] == shape(x)[3]
    - x = f32[1,2,3,4]; a, b = [Gather(Reshape(x, [1,2,3,1,4]), i, axis=4) for i in [0, 1]]; c, s = f32[3,2], f32[3,2];
      Reshape(Concat(Unsqueeze(a * c - b * s, axes=[4]), Unsqueeze(a * s + b * c, axes=[4]), axis=4), [1,2,3,4])
      because shape(pairs)[:3] == shape(x)[:3] and shape(pairs)[4:] == [2]
    - x = f32[1,3,2,4]; l, r = Split(x, axis=3, split=[2,2]); x * const(f32[2,4]) + Concat(-r, l, axis=3) * const(f32[2,4])
      because shape(out) == shape(x) and has_equal_halves(cos) and has_equal_halves(sin)
    - x = f32[1,3,2,4]; l, r = Split(x, axis=3, split=[2,2]); x * const(f32[3,2,4], 1) + Concat(-r, l, axis=3) * const(f32[3,2,4], 1)
      because shape(cos) == shape(sin) and heads == 1 and may_be(tokens, shape(x)[p[2]]) and size == shape(x)[3]

# ---- A part of each head ----

- define: turns_heads(turned, part, tables)
  doc: The result has the shape of the part, and the tables hold an angle for each pair in one of its heads.
  value: shape(turned) == shape(part) and 2 * shape(tables[1])[-1] == shape(part)[3]

- rule: partial-rotary-embedding
  doc: The operators can turn the first elements of each head alone, and copy the others.
  phase: recognize
  match: |
    part = Part(x, 3, start, length)
    merged = View(Permuted(part, p))
    turned = Permuted(View(Op(name, merged, *tables, interleaved=interleaved, num_heads=_)), p)
    Concat(turned, Part(x, 3, start + length, rest), axis=3)
  where:
    - name in ["RotaryEmbedding", "ms.RotaryEmbedding"] and p in [[0,1,2,3], [0,2,1,3]]
    - batch, tokens, heads, _ = shape(part)[p]
    - shape(merged) == [batch, tokens, heads * length] and turns_heads(turned, part, tables)
  emit: |
    whole = Permuted(Slice(x, [start], [start + length + rest], [3]), p)
    y = Op(name, Reshape(whole, shape=[0, 0, heads * (length + rest)]), *tables,
           interleaved=interleaved, num_heads=heads, rotary_embedding_dim=length)
    Permuted(Reshape(y, shape=[0, 0, heads, length + rest]), p)
  fires:
    - x = f32[B,3,S,6]; merged = Reshape(Transpose(Slice(x, [0], [4], [3]), perm=[0,2,1,3]), [0,0,12]);
      y = Reshape(RotaryEmbedding(merged, f32[B,S,2], f32[B,S,2], num_heads=3), [0,0,3,4]);
      Concat(Transpose(y, perm=[0,2,1,3]), Slice(x, [4], [6], [3]), axis=3)
      => Transpose(View(RotaryEmbedding(_, _, _, num_heads=3, rotary_embedding_dim=4)), **_) on onnx/23
    - x = f32[B,5,3,8]; y = ms.RotaryEmbedding(Reshape(Slice(x, [2], [6], [3]), [0,0,12]), [0], f32[5,2], f32[5,2], interleaved=1);
      Concat(Reshape(y, [0,0,3,4]), Slice(x, [6], [8], [3]), axis=3)
      => View(ms.RotaryEmbedding(*_, interleaved=1, num_heads=3, rotary_embedding_dim=4))
  skips:
    - x = f32[1,5,3,6]; y = RotaryEmbedding(Reshape(Slice(x, [0], [4], [3]), [1,5,12]), f32[1,5,3], f32[1,5,3], num_heads=2);
      Concat(Reshape(y, [1,5,3,4]), Slice(x, [4], [6], [3]), axis=3)
      because shape(merged) == [batch, tokens, heads * length] and turns_heads(turned, part, tables) on onnx/23
    - x = f32[1,4,4,6]; merged = Reshape(Transpose(Slice(x, [0], [4], [3]), perm=[0,1,3,2]), [1,4,16]);
      y = Reshape(RotaryEmbedding(merged, f32[1,4,2], f32[1,4,2], num_heads=4), [1,4,4,4]);
      Concat(Transpose(y, perm=[0,1,3,2]), Slice(x, [4], [6], [3]), axis=3)
      because name in ["RotaryEmbedding", "ms.RotaryEmbedding"] and p in [[0,1,2,3], [0,2,1,3]] on onnx/23
