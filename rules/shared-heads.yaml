# Grouped-query attention without a copy of the keys and values.
#
# The query heads of a group all read one head of keys. So they can stand one after another on the
# axis of tokens, as [batch, shared heads, group * tokens, size], and the keys need no repeating.
#
# The shapes name their batch, and do not copy it with a 0. Where only one size is computed, onnxruntime
# makes that -1 on loading, which fails on an empty batch.

- define: StackedHeads(x, shared)
  doc: x, of [batch, heads, rows, size], with the heads of each of that many groups joined into one.
  emit: |
    batch, heads, rows, size = shape(x)
    times = heads // shared
    Reshaped(x, [batch, shared, times * rows, size])
    | Reshape(x, Concat(SizeOf(x, 0), [shared], SizeOf(x, 2) * times, [0], axis=0))

- define: UnstackedHeads(y, x)
  doc: y, whose heads are stacked, with the heads and the rows of x.
  emit: |
    _, heads, rows, _ = shape(x)
    Reshaped(y, [shape(y)[0], heads, rows, shape(y)[3]])
    | Reshape(y, Concat(SizeOf(y, 0), [heads], SizeOf(x, 2), [0], axis=0))

- define: may_hold_cache(keys, queries)
  doc: There may be more keys than queries. If not, repeating the keys costs little beside the products.
  value: not same(keys, queries)

- rule: stack-heads
  doc: The heads that meet one repeated matrix are the rows of one product with it.
  phase: finish
  match: |
    repeated = Repeated(b)
    Product(a, Permuted(MaybeScaled(repeated, k), p), alpha, [0,1,2,3], pb)
  where:
    - p[:2] == pb[:2] == [0, 1]
    - may_hold_cache(shape(b)[2], shape(a)[2])
  emit: |
    heads = shape(repeated)[1]
    left, right = a if same(shape(a)[1], heads) else Expand(a, [heads, 1, 1]), Permuted(TimesNumber(b, k), p)
    UnstackedHeads(Product(StackedHeads(left, shape(b)[1]), right, alpha, [0,1,2,3], pb), left)
  fires:
    - MatMul(f32[B,4,S,T], Gather(f32[B,2,T,8], [0,0,1,1], axis=1)) => Reshape(MatMul(Reshape(_, _), _), _) on onnx/13
    - MatMul(f32[A,4,S,8], Transpose(Gather(f32[B,2,T,8], [0,0,1,1], axis=1) * 0.5, perm=[0,1,3,2]))
      => Reshape(MatMul(Reshape(_, _), Transpose(_ * 0.5, **_)), _)
    - ms.FusedMatMul(f32[1,3,2,64], Gather(f32[1,1,99,64], [0,0,0], axis=1), alpha=2, transB=1)
      => Reshape(ms.FusedMatMul(Reshape(_, shape=[1,1,6,64]), _, alpha=2, transB=1), shape=[1,3,2,99])
  skips:
    - MatMul(f32[4,4,S,T], Transpose(Gather(f32[4,2,T,8], [0,0,1,1], axis=1), perm=[1,0,2,3]))
      because p[:2] == pb[:2] == [0, 1]
    - MatMul(f32[B,4,S,S], Gather(f32[B,2,S,8], [0,0,1,1], axis=1)) because may_hold_cache(shape(b)[2], shape(a)[2])
    - MatMul(f32[1,4,1,2], Gather(f32[1,2,2,2], [0,0,1,1], axis=1)) because cost

- rule: stack-attention-heads
  doc: To onnxruntime's attention, the query heads of a group are one head with more tokens.
  phase: economize
  enabling: true # a mask that all heads share is repeated, which costs less than a cache
  match: |
    out = Attend("onnxruntime", q, Merged(Repeated(k)), Merged(Repeated(v)), mask, scale, heads)
    | Attend("onnxruntime", q, Repeated(k), Repeated(v), mask, scale, heads)
  where:
    - shape(k)[1] == shape(v)[1] and shape(k)[3] * heads == shape(q)[2]
    - may_hold_cache(shape(k)[2], shape(q)[1])
  emit: |
    shared, times = shape(k)[1], heads // shape(k)[1]
    batch, tokens = SizeOf(q, 0), SizeOf(q, 1)
    groups = Transpose(Reshape(q, [0, 0, shared, times, shape(k)[3]]), perm=[0,3,1,2,4])
    queries = Reshape(groups, Concat(batch, tokens * times, [shared * shape(k)[3]], axis=0), allowzero=1)
    bias = mask and (Concat(*[mask for i in range(times)], axis=2) if shape(mask)[1] == 1 else StackedHeads(mask, shared))
    y = Attend("onnxruntime", queries, MergeHeads(k), MergeHeads(v), bias, scale, shared)
    parts = Reshape(y, Concat(batch, [times], tokens, [shared, shape(v)[3]], axis=0), allowzero=1)
    Reshape(Transpose(parts, perm=[0,2,3,1,4]), [0, 0, shape(out)[2]])
  fires:
    - k = Gather(f32[B,2,T,4], [0,0,0,1,1,1], axis=1);
      ms.MultiHeadAttention(f32[B,S,24], k, k, none, none, f32[B,6,S,T], num_heads=6, scale=0.5)
      => View(Transpose(View(ms.MultiHeadAttention(*_, num_heads=2, scale=0.5)), **_))
    - k = Reshape(Transpose(Gather(f32[B,1,T,4], [0,0], axis=1), perm=[0,2,1,3]), shape=[0,0,8]);
      ms.MultiHeadAttention(f32[B,S,8], k, k, none, none, f32[B,1,S,T], num_heads=2)
      => View(Transpose(View(ms.MultiHeadAttention(*_, num_heads=1)), **_)) on onnxruntime@1.21.1
    - k = Gather(f32[B,2,T,4], [0,0,1,1], axis=1); ms.MultiHeadAttention(f32[B,S,16], k, k, num_heads=4)
      => View(Transpose(View(ms.MultiHeadAttention(_, _, _, num_heads=2)), **_))
  skips:
    - k = Gather(f32[B,2,S,4], [0,0,1,1], axis=1); ms.MultiHeadAttention(f32[B,S,16], k, k, num_heads=4)
      because may_hold_cache(shape(k)[2], shape(q)[1])
    - ms.MultiHeadAttention(f32[B,S,16], Gather(f32[B,2,T,4], [0,0,1,1], axis=1),
      Gather(f32[B,1,T,4], [0,0,0,0], axis=1), num_heads=4)
      because shape(k)[1] == shape(v)[1] and shape(k)[3] * heads == shape(q)[2]

# ---- PyTorch's dynamo exporter, which takes every cache's sizes from the first ----

- rule: repeat-after-broadcast
  doc: Heads that are repeated while other axes are broadcast can be repeated afterwards.
  phase: recognize
  enabling: true
  match: Reshape(Expand(Unsqueeze(x, axes=[2]), wide), joined, allowzero=1)
  where:
    - batch, shared, times, tokens, size = elements(wide)
    - elements(joined) == [batch, shared * times, tokens, size] and rank(x) == 4
  emit: |
    sizes = Gather(wide, [0, 1, 3, 4])
    whole = Reshape(Expand(x, sizes), sizes, allowzero=1) # an empty result may have other sizes than x
    Gather(whole, [i // times for i in range(shared * times)], axis=1)
  fires:
    - b, t = Shape(f32[B]), Shape(f32[T]);
      Reshape(Expand(Unsqueeze(f32[A,H,S,4], axes=[2]), Concat(b, [2,3], t, [4], axis=0)),
      Concat(b, [6], t, [4], axis=0), allowzero=1) => Gather(Reshape(Expand(_, _), _, allowzero=1), [0,0,0,1,1,1], axis=1)
  skips:
    - Reshape(Expand(Unsqueeze(f32[2,2,3,4], axes=[2]), [2,2,3,3,4]), [3,6,2,4], allowzero=1)
      because elements(joined) == [batch, shared * times, tokens, size] and rank(x) == 4

- define: Stretched(x, sizes)
  doc: x, broadcast to the sizes [batch, heads, tokens, size], of which it has the last.
  forms:
    - is: Reshape(Expand(x, sizes), sizes, allowzero=1)
      where:
        - rank(x) == 4 and elements(sizes)[3:] == shape(x)[3:] and shape(x)[3] > 0

- define: Stretch(x, sizes)
  doc: How often Stretched(x, sizes) holds each token. It is 1, unless the caches differ in length.
  emit: Gather(sizes, [2]) / Max(SizeOf(x, 2), 1)

- define: meets_cache(a, x, sizes)
  doc: x may hold a cache, and a product with a broadcasts its batch and its heads to those sizes.
  value: shape(a)[:-2] == elements(sizes)[:2] and may_hold_cache(shape(x)[2], shape(a)[2])

- rule: repeat-rows-not-cache
  doc: In place of a token that is repeated, the rows that meet it can be. Without repeats, that copies no cache.
  phase: finish
  enabling: true # the cost cannot tell that there are mostly no repeats
  cases:
    - match: Product(a, Permuted(Stretched(k, sizes), p), alpha, [0,1,2,3], pb)
      where:
        - p[pb] == [0, 1, 3, 2] and meets_cache(a, k, sizes)
      emit: |
        times, front, rows = Stretch(k, sizes), Gather(sizes, [0, 1]), SizeOf(a, 2)
        copies = Tile(a, Concat([1, 1, 1], times, axis=0))
        queries = Reshape(copies, Concat(front, rows * times, shape(k)[3:], axis=0), allowzero=1)
        y = Product(queries, Permuted(k, p), alpha, [0,1,2,3], pb)
        Reshape(y, Concat(front, rows, Gather(sizes, [2]), axis=0), allowzero=1)
    - match: MatMul(a, Stretched(v, sizes))
      where:
        - meets_cache(a, v, sizes)
      emit: |
        times, front, rows = Stretch(v, sizes), Gather(sizes, [0, 1]), SizeOf(a, 2)
        y = MatMul(Reshape(a, Concat(front, rows * times, SizeOf(v, 2), axis=0), allowzero=1), v)
        parts = Reshape(y, Concat(front, rows, times, shape(v)[3:], axis=0), allowzero=1)
        ReduceSum(parts, axes=[3], keepdims=0)
  fires:
    - sizes = Shape(f32[B,2,T,4]); k = Reshape(Expand(f32[B,2,U,4], sizes), sizes, allowzero=1);
      MatMul(f32[B,2,S,4], Transpose(k, perm=[0,1,3,2])) => View(MatMul(View(Tile(_, _)), Transpose(_, **_))) on onnx/18
    - sizes = Shape(f32[B,2,T,4]); MatMul(f32[B,2,S,T], Reshape(Expand(f32[A,H,U,4], sizes), sizes, allowzero=1))
      => ReduceSum(View(MatMul(View(_), _)), axes=[3], keepdims=0)
  skips:
    - sizes = Shape(f32[B,2,T,4]); MatMul(f32[B,2,S,T], Reshape(Expand(f32[B,2,U,1], sizes), sizes, allowzero=1))
      because rank(x) == 4 and elements(sizes)[3:] == shape(x)[3:] and shape(x)[3] > 0
    - sizes = Shape(f32[B,2,T,4]); k = Reshape(Expand(f32[B,2,U,4], sizes), sizes, allowzero=1);
      MatMul(f32[1,2,S,4], Transpose(k, perm=[0,1,3,2])) because p[pb] == [0, 1, 3, 2] and meets_cache(a, k, sizes)
    - sizes = Shape(f32[B,2,T,4]); MatMul(f32[B,2,U,T], Reshape(Expand(f32[B,2,U,4], sizes), sizes, allowzero=1))
      because meets_cache(a, v, sizes)

- rule: transpose-of-flat-heads
  doc: Joining the batch and the heads to swap the last two axes, and parting them again, only swaps those.
  phase: clean
  match: Reshape(Transpose(Reshape(x, flat), perm=[0,2,1]), parted)
  where:
    - batch, heads, tokens, size = shape(x)
    - elements(flat) == [-1, tokens, size] and elements(parted) == [batch, heads, size, tokens]
    - heads > 0 and size > 0
  emit: Transpose(x, perm=[0,1,3,2])
  fires:
    - x = f32[B,2,T,4]; b, t = SizeOf(x, 0), SizeOf(x, 2);
      Reshape(Transpose(Reshape(x, Concat([-1], t, [4], axis=0)), perm=[0,2,1]), Concat(b, [2,4], t, axis=0))
      => Transpose(_, perm=[0,1,3,2])
  skips:
    - Reshape(Transpose(Reshape(f32[2,2,3,4], [-1,4,3]), perm=[0,2,1]), [2,2,4,3])
      because elements(flat) == [-1, tokens, size] and elements(parted) == [batch, heads, size, tokens]
    - x = f32[B,H,3,4]; Reshape(Transpose(Reshape(x, [-1,3,4]), perm=[0,2,1]), Concat(Shape(x, end=2), [4,3], axis=0))
      because heads > 0 and size > 0
