# Tables that are looked up by row: one-hot products, what follows a lookup, and BERT's embedding.

- rule: one-hot-product
  doc: A product with one-hot rows looks rows up. An id that matches no class gets a row of zeros.
  match: |
    classes = Counting(n)
    hot = Equal(ids, classes)
    MatMul(Cast(hot, to=_), w)
  where:
    - is_int(ids) and shape(hot) == shape(ids)[:-1] + [n] and shape(ids)[-1] == 1 and shape(classes)[-1] == n
    - can_rewrite(w) and rank(w) == 2 and is_finite(w)
  emit: |
    table = Concat(w, Filled(0, dtype(w), [1, shape(w)[1]]), axis=0)
    Gather(table, Clip(Squeeze(ids, axes=[rank(ids) - 1]), min=-1, max=n))
  fires:
    - MatMul(Cast(Equal(i32[B,S,1], const(i32[1,1,3], [0,1,2])), to=f32), const(f32[3,4])) => Gather(_, Clip(_, -1, 3))
  skips:
    - MatMul(Cast(Equal(i32[B,3], const(i32[3], [0,1,2])), to=f32), const(f32[3,4]))
      because is_int(ids) and shape(hot) == shape(ids)[:-1] + [n] and shape(ids)[-1] == 1 and shape(classes)[-1] == n
    - MatMul(Cast(Equal(i32[B,1], const(i32[3], [0,1,2])), to=f32), const(f32[3,4], inf))
      because can_rewrite(w) and rank(w) == 2 and is_finite(w)

- define: AsRow(c)
  doc: A constant that varies along its last axis alone, with no other axis.
  emit: c if c == none or rank(c) <= 1 else Reshape(c, shape=[-1])

- rule: elementwise-of-table
  doc: What is done alike to each row that is looked up can be done to a small table beforehand.
  match: |
    rows = Gather(table, ids)
    out = Op(name, *before, rows, *after, **rest)
  where:
    - is_elementwise(name) and is_float(table) and dtype(out) == dtype(table)
    - is_const(table) and rank(table) == 2 and prod(shape(table)) <= 65536 and uses(table) == uses(rows) == 1
    - all(c == none or is_const(c) and varies_along(c, rows, rank(rows) - 1) for c in before + after)
  emit: Gather(Op(name, *[AsRow(c) for c in before], table, *[AsRow(c) for c in after], **rest), ids)
  fires:
    - Tanh(const(f32[1,1,4]) - Gather(const(f32[5,4]), i64[B,S])) => Gather(_, _)
  skips:
    - Softmax(Gather(const(f32[5,4]), i64[B]), axis=0)
      because is_elementwise(name) and is_float(table) and dtype(out) == dtype(table)
    - Tanh(Gather(f32[5,4], i64[B]))
      because is_const(table) and rank(table) == 2 and prod(shape(table)) <= 65536 and uses(table) == uses(rows) == 1
    - Gather(const(f32[4,4]), i64[4]) + const(f32[4,1])
      because all(c == none or is_const(c) and varies_along(c, rows, rank(rows) - 1) for c in before + after)

# ---- BERT's embedding ----

- define: Lookup(table, ids)
  doc: A row of the matrix for each of the ids, which are [batch, tokens] or broadcast to that.
  forms:
    - is: Gather(table, ids)
      where:
        - rank(table) == 2 and rank(ids) <= 2

- define: Numbered(places, at, tokens)
  doc: The first rows of a table, for that many tokens. `at` counts them, unless the rows are a constant already.
  forms:
    - is: places
      where:
        - is_const(places) and prod(shape(places)[:-2]) == 1 and rank(places) in [2, 3]
        - at, tokens = none, shape(places)[-2]
    - is: |
        at = Counting(tokens)
        Lookup(places, at)
      where:
        - shape(at)[-1] == tokens
    - is: |
        whole = Counting(most); at = Slice(whole, starts=[0], ends=[tokens], axes=[1], steps=[1])
        Lookup(places, at)
      where:
        - shape(whole) == [1, most] and most > 1 # or its one id would broadcast to more tokens

- define: Embedded(words, ids, places, at, segments, kinds)
  doc: The sum of each token's row in a table of words, in one of places, and perhaps in one of segments.
  forms:
    - is: |
        word = Lookup(words, ids); place = Numbered(places, at, tokens)
        word + place + Lookup(segments, kinds) | word + place
      where:
        - rank(ids) == 2 and shape(ids)[1] == tokens
        - all(shape(table)[-1] == shape(words)[1] for table in [places, segments] if table)

- define: RowIds(ids, table)
  doc: The ids as EmbedLayerNormalization takes them, in 32 bits and counted from the table's start.
  emit: Typed(Mod(ids, shape(table)[0]), i32)

- define: Embedding(words, ids, places, at, segments, kinds, gamma, beta, eps)
  doc: EmbedLayerNormalization, which broadcasts none of its ids, and by default counts the tokens.
  emit: |
    a, b = RowIds(ids, words), kinds and RowIds(kinds, segments)
    is_even = kinds == none or same(shape(kinds), shape(ids))
    c, d = (a if is_even else Expand(a, Shape(kinds))), (b if is_even else Expand(b, Shape(ids)))
    positions = none if same(shape(c)[1], shape(ids)[1]) else Expand(Typed(at, i32), Shape(c))
    ms.EmbedLayerNormalization(c, d, words, Reshaped(places, shape(places)[-2:]), segments, gamma, beta, none, positions,
                               epsilon=eps, mask_index_type=0)

- rule: embed-layer-norm
  doc: onnxruntime looks up a token's word, place and segment, and normalizes their sum, in one operator.
  phase: recognize
  cases:
    - match: |
        x = Embedded(words, ids, places, at, segments, kinds)
        Standardized(x, [2], eps) * gamma + beta
      where:
        - shape(gamma) == shape(beta) == shape(words)[1:] and fits(eps, x)
      emit: Embedding(words, ids, places, at, segments, kinds, gamma, beta, scalar(eps))
    - match: LayerNormalization(Embedded(words, ids, places, at, segments, kinds), gamma, beta, axis=2, epsilon=eps)
      where:
        - shape(gamma) == shape(beta) == shape(words)[1:]
        - kinds == none or shape(kinds) == shape(ids) # broadcasting them takes more nodes than this saves
      emit: Embedding(words, ids, places, at, segments, kinds, gamma, beta, eps)
  fires:
    - ids = i64[B,S]; at = Slice(const(i64[1,6], [0,1,2,3,4,5]), [0], Gather(Shape(ids), [1]), [1], [1]);
      x = Gather(const(f32[9,4]), ids) + Gather(const(f32[2,4]), i64[N,T]) + Gather(const(f32[6,4]), at);
      d = x - ReduceMean(x, axes=[2]); d / Sqrt(ReduceMean(Pow(d, 2), axes=[2]) + 0.25) * f32[4] + f32[4]
      => ms.EmbedLayerNormalization(Expand(_, _), Expand(_, _), *_, **_) on onnxruntime-compact/11
    - ids = i32[B,S]; x = Gather(const(f32[9,4]), ids) + Gather(const(f32[64,4]), Range(0, Gather(Shape(ids), 1), 1));
      LayerNormalization(x, f32[4], f32[4]) => ms.EmbedLayerNormalization(Mod(_, 9), none, *_, **_) on onnxruntime-compact/17
    - x = Gather(const(f32[9,4]), i64[2,3]) + const(f32[1,3,4]) + Gather(const(f32[8,4]), i64[2,3]);
      LayerNormalization(x, f32[4], f32[4]) => ms.EmbedLayerNormalization(*_, **_) on onnxruntime-compact/17
  skips:
    - x = Gather(f32[9,4], i64[B,3]) + Gather(f32[6,4], [0]); LayerNormalization(x, f32[4], f32[4])
      because rank(ids) == 2 and shape(ids)[1] == tokens on onnxruntime-compact/17
    - ids = i64[B,S]; at = Slice(const(i64[1,1], 0), [0], Gather(Shape(ids), [1]), [1], [1]);
      LayerNormalization(Gather(f32[9,4], ids) + Gather(f32[6,4], at), f32[4], f32[4])
      because shape(whole) == [1, most] and most > 1 on onnxruntime-compact/17
    - LayerNormalization(Gather(f32[9,4], i64[2,2]) + Gather(f32[6,4], const(i64[2,1], [0,1])), f32[4], f32[4])
      because shape(at)[-1] == tokens on onnxruntime-compact/17
    - LayerNormalization(Gather(f32[9,4], i64[2,2]) + const(f32[2,2,4]), f32[4], f32[4])
      because is_const(places) and prod(shape(places)[:-2]) == 1 and rank(places) in [2, 3] on onnxruntime-compact/17
    - LayerNormalization(Gather(f32[9,2,4], i64[2]) + const(f32[2,4]), f32[4], f32[4])
      because rank(table) == 2 and rank(ids) <= 2 on onnxruntime-compact/17
    - x = Gather(f32[9,4], i64[B,2]) + Gather(f32[6,4], [0,1]); d = x - ReduceMean(x, axes=[2]);
      d / Sqrt(ReduceMean(d * d, axes=[2]) + 0.25) * f32[4] + f32[N]
      because shape(gamma) == shape(beta) == shape(words)[1:] and fits(eps, x) on onnxruntime-compact/11
    - LayerNormalization(Gather(f32[9,4], i64[B,2]) + Gather(f32[6,4], [0,1]), f32[4], f32[N])
      because shape(gamma) == shape(beta) == shape(words)[1:] on onnxruntime-compact/17
    - x = Gather(f32[9,4], i64[B,2]) + Gather(f32[6,4], [0,1]) + Gather(f32[2,4], i64[N,2]);
      LayerNormalization(x, f32[4], f32[4]) because kinds == none or shape(kinds) == shape(ids) on onnxruntime-compact/17
    - LayerNormalization(Gather(f32[9,4], i64[B,2]) + Gather(f32[6,1], [0,1]), f32[4], f32[4])
      because all(shape(table)[-1] == shape(words)[1] for table in [places, segments] if table) on onnxruntime-compact/17
    - LayerNormalization(Gather(f32[9,4], i64[B,2]) + Gather(f32[6,4], [0,1]), f32[4], f32[4]) because target on onnxruntime/17
