# An attention operator absorbs what stands around it: repeated heads, a cache, and projections.
#
# These rules keep the `kind` of operator, and with it what a fully masked query gives.

- define: BiasOrZeros(b, x)
  doc: The list b or, if there is none, a zero for each column of x.
  emit: b or Filled(0, dtype(x), shape(x)[-1:])

- rule: attention-scale
  doc: A factor on the queries is a factor on the scores.
  phase: recognize
  match: Attend(kind, Scaled(q, factor), k, v, mask, scale, heads)
  where:
    - scale * factor > 0
  emit: Attend(kind, q, k, v, mask, scale * factor, heads)
  fires:
    - x = f32[2,3,8]; ms.MultiHeadAttention(x * 0.5, x, x, num_heads=2, scale=3)
      => ms.MultiHeadAttention(_, _, _, num_heads=2, scale=1.5)
  skips:
    - x = f32[2,3,8]; ms.MultiHeadAttention(x * 0, x, x, num_heads=2, scale=3) because scale * factor > 0

# ---- The guard that attention-then-guard leaves ----

- rule: self-attention-guard
  doc: When attention projects one input three ways, a NaN in it spoils the values too, and no guard helps.
  phase: recognize
  match: |
    v = Projected(x, _, _)
    y = Attend(_, Projected(x, wq, bq), Projected(x, wk, bk), v, mask, _, _)
    Where(IsNaN(y), TimesZero(v, 1), y)
  where:
    - is_finite(mask)
    - all(is_finite(w) for w in [wq, bq, wk, bk])
  emit: y
  fires:
    - x = f32[2,3,4]; w = const(f32[4,4]); v = MatMul(x, w) + const(f32[4]);
      y = ms.MultiHeadAttention(MatMul(x, w), MatMul(x, w), v, num_heads=2);
      Where(IsNaN(y), ReduceSum(v * 0, axes=[1]), y) => ms.MultiHeadAttention(*_, **_)
  skips:
    - x = f32[2,3,4]; w = const(f32[4,4]); v = MatMul(x, w);
      y = ms.MultiHeadAttention(MatMul(f32[2,3,4], w), v, v, num_heads=2);
      Where(IsNaN(y), ReduceSum(v * 0, axes=[1]), y) because x
    - v = MatMul(f32[2,3,4], const(f32[4,4]));
      y = ms.MultiHeadAttention(v, v, v, none, none, f32[1,1,3,3], num_heads=2);
      Where(IsNaN(y), ReduceSum(v * 0, axes=[1]), y) because is_finite(mask)
    - x = f32[2,3,4]; v = MatMul(x, const(f32[4,4]));
      y = ms.MultiHeadAttention(MatMul(x, const(f32[4,4], inf)), v, v, num_heads=2);
      Where(IsNaN(y), ReduceSum(v * 0, axes=[1]), y) because all(is_finite(w) for w in [wq, bq, wk, bk])

- rule: guard-shared-values
  doc: The guard can look at the values before they are repeated and merged.
  phase: recognize
  enabling: true
  cases:
    - match: TimesZero(Merged(v), 1)
      emit: MergeHeads(TimesZero(v, 2))
    - match: TimesZero(Gather(v, order, axis=1), 2)
      where:
        - rank(order) == 1
      emit: Gather(TimesZero(v, 2), order, axis=1)
  fires:
    - ReduceSum(Reshape(Transpose(Gather(f32[B,2,T,4], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,16]) * 0,
      axes=[1])
      => View(Transpose(Gather(ReduceSum(_, axes=[2]), _, axis=1), **_))
  skips:
    - ReduceSum(Gather(f32[2,2,3,4], 1, axis=1) * 0, axes=[2]) because rank(order) == 1
    - ReduceSum(Reshape(Transpose(f32[2,2,3,4], perm=[0,2,1,3]), shape=[2,6,4]) * 0, axes=[1])
      because shape(y) == [shape(x)[0], shape(x)[2], shape(x)[1] * shape(x)[3]]

- rule: guard-as-product
  doc: A product with zeros reads a cache once, where scaling and summing it take three passes.
  phase: finish
  match: TimesZero(v, 2)
  where:
    - rank(v) == 4
  emit: MatMul(Expand(Filled(0, dtype(v), [1, 1]), SizeOf(v, 2)), v)
  fires:
    - ReduceSum(f32[B,2,T,8] * 0, axes=[2]) => MatMul(Expand(_, _), _)
  skips:
    - ReduceSum(f32[B,2,T] * 0, axes=[2]) because rank(v) == 4

# ---- Keys and values ----

- define: repeats_within_rows(order, x, y, heads)
  doc: x is [batch, tokens, heads, size], `order` takes each head equally often in a row, and y merges the result.
  value: |
    batch, tokens, shared, size = shape(x)
    heads % shared == 0 and elements(order) == [i * shared // heads for i in range(heads)] and (
      shape(y) == [batch, tokens, heads * size])

- define: SharedHeads(x, p)
  doc: The heads of Permuted(x, p), each repeated equally often, in a layout that MultiHeadAttention takes.
  forms:
    - is: Merged(Repeated(x)) | Repeated(x)
      where:
        - p = [0, 1, 2, 3]
    - is: y = View(Gather(x, order, axis=2))
      where:
        - p, heads = [0, 2, 1, 3], len(elements(order))
        - repeats_within_rows(order, x, y, heads)

- rule: grouped-attention
  doc: Query heads can share the heads of keys and values, which then need not be repeated.
  phase: recognize
  enabling: true
  cases:
    - match: Attend("standard", q, Merged(Repeated(k)), Merged(Repeated(v)), mask, scale, heads)
      where:
        - shape(k)[1] == shape(v)[1] and shape(k)[3] * heads == shape(q)[2]
      emit: Attention(q, MergeHeads(k), MergeHeads(v), mask, scale=scale, q_num_heads=heads, kv_num_heads=shape(k)[1])
    - match: Attend("onnxruntime", q, SharedHeads(a, pa), SharedHeads(b, pb), mask, scale, heads)
      where:
        - _, shared, tokens, size = shape(a)[pa]
        - shape(b)[pb] == shape(a)[pa] and shape(q)[1:] == [tokens, heads * size] # with a cache it takes one batch entry
        - size % 8 == 0
      emit: |
        k, v = Permuted(a, pa), Permuted(b, pb)
        length = Cast(SizeOf(q, 1), to=i32)
        y = ms.GroupQueryAttention(q, MergeHeads(k), MergeHeads(v), none, none, Expand(length - 1, SizeOf(q, 0)), length,
                                   attention_bias=mask, scale=scale, causal=0, num_heads=heads, kv_num_heads=shared)
        y if shape(q)[0] > 0 and tokens > 0 else none # it fails without tokens, and crashes on an empty batch
  fires:
    - k = Reshape(Transpose(Gather(f32[B,2,T,8], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,32]);
      Attention(f32[B,S,32], k, k, f32[S,T], q_num_heads=4, kv_num_heads=4)
      => Attention(*_, q_num_heads=4, kv_num_heads=2) on onnx/23
    - k = Reshape(Transpose(Gather(f32[2,2,3,8], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,32]);
      ms.MultiHeadAttention(f32[2,3,32], k, k, none, none, f32[2,1,3,3], num_heads=4)
      => ms.GroupQueryAttention(*_, causal=0, num_heads=4, kv_num_heads=2) on onnxruntime@1.30
    - k = Gather(f32[2,2,3,8], [0,0,1,1], axis=1);
      ms.MultiHeadAttention(f32[2,3,32], k, k, none, none, f32[2,4,3,3], num_heads=4)
      => ms.GroupQueryAttention(*_, causal=0, num_heads=4, kv_num_heads=2) on onnxruntime@1.30
    - k = Reshape(Gather(f32[2,3,2,8], [0,0,1,1], axis=2), shape=[0,0,32]); ms.MultiHeadAttention(f32[2,3,32], k, k, num_heads=4)
      => ms.GroupQueryAttention(*_, causal=0, num_heads=4, kv_num_heads=2) on onnxruntime@1.30
  skips:
    - k = Reshape(Gather(f32[2,3,2,8], [0,1,0,1], axis=2), shape=[0,0,32]); ms.MultiHeadAttention(f32[2,3,32], k, k, num_heads=4)
      because repeats_within_rows(order, x, y, heads) on onnxruntime@1.30
    - k = Gather(f32[2,2,3,8], [0,0,1,1], axis=1); ms.MultiHeadAttention(f32[2,3,32], k, k, num_heads=4)
      because target on onnxruntime@1.29
    - k = Gather(f32[B,2,3,8], [0,0,1,1], axis=1); ms.MultiHeadAttention(f32[B,3,32], k, k, num_heads=4)
      because emit on onnxruntime@1.30
    - k = Reshape(Transpose(Gather(f32[B,2,T,8], [0,1,0,1], axis=1), perm=[0,2,1,3]), shape=[0,0,32]);
      Attention(f32[B,S,32], k, k, q_num_heads=4, kv_num_heads=4) because repeats_each_head(order, x, heads, times)
      on onnx/23
    - k = Reshape(Transpose(Gather(f32[B,2,T,8], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,32]);
      Attention(f32[B,S,32], k, k, q_num_heads=8, kv_num_heads=8)
      because shape(k)[1] == shape(v)[1] and shape(k)[3] * heads == shape(q)[2] on onnx/23
    - k = Reshape(Transpose(Gather(f32[B,2,T,8], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,32]);
      ms.MultiHeadAttention(f32[B,S,32], k, k, num_heads=4)
      because shape(b)[pb] == shape(a)[pa] and shape(q)[1:] == [tokens, heads * size] on onnxruntime@1.30
    - k = Reshape(Transpose(Gather(f32[B,2,S,4], [0,0,1,1], axis=1), perm=[0,2,1,3]), shape=[0,0,16]);
      ms.MultiHeadAttention(f32[B,S,16], k, k, num_heads=4) because size % 8 == 0 on onnxruntime@1.30

- define: can_append(past, x)
  doc: The cache has the batch and heads of x, or x has elements, so that CacheFor can give it those.
  value: same(beside(past, 2), beside(x, 2)) or prod(shape(x)) > 0

- define: CacheFor(past, x)
  doc: The cache with the batch of x, which has elements. onnxruntime's Concat takes an empty cache of any batch.
  emit: |
    batch, heads, _, size = shape(x)
    past if same(shape(past)[:2] + shape(past)[3:], [batch, heads, size]) else (
      Reshape(past, Concat(SizeOf(x, 0), [heads, 0, size], axis=0)))

- rule: attention-cache
  doc: Attention appends its keys and values to a cache itself.
  phase: recognize
  enabling: true
  cases:
    - match: |
        keys = Concat(past_k, k, axis=2); values = Concat(past_v, v, axis=2)
        y = Attention(q, Merged(keys), Merged(values), mask, scale=scale, q_num_heads=heads, kv_num_heads=shared)
        y, keys, values
      where:
        - shape(k)[:3] == shape(v)[:3] and unless_empty(shape(k)[2]) > 0
      emit: |
        out, all_k, all_v = Attention(q, MergeHeads(k), MergeHeads(v), mask, CacheFor(past_k, k), CacheFor(past_v, v),
                                      scale=scale, q_num_heads=heads, kv_num_heads=shared)
    - match: |
        keys = Concat(past_k, k, axis=2); values = Concat(past_v, v, axis=2)
        Attend("onnxruntime", q, Merged(keys), Merged(values), mask, scale, heads), keys, values
      where:
        - shape(k) == shape(v)
        - can_append(past_k, k) and can_append(past_v, v)
      emit: |
        out, all_k, all_v = ms.MultiHeadAttention(q, MergeHeads(k), MergeHeads(v), attention_bias=mask,
                                                  past_key=CacheFor(past_k, k), past_value=CacheFor(past_v, v),
                                                  scale=scale, num_heads=heads)
  fires:
    - k = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2); v = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2);
      Attention(f32[B,S,16], Reshape(Transpose(k, perm=[0,2,1,3]), shape=[0,0,8]),
      Reshape(Transpose(v, perm=[0,2,1,3]), shape=[0,0,8]), q_num_heads=4, kv_num_heads=2), k, v
      => y, k, v = Attention(_, _, _, none, _, _, **_) on onnx/23
    - k = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2); v = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2);
      ms.MultiHeadAttention(f32[B,S,8], Reshape(Transpose(k, perm=[0,2,1,3]), shape=[0,0,8]),
      Reshape(Transpose(v, perm=[0,2,1,3]), shape=[0,0,8]), num_heads=2), k, v
      => y, k, v = ms.MultiHeadAttention(*_, **_)
    - k = Concat(f32[N,2,P,4], f32[3,2,2,4], axis=2); v = Concat(f32[M,2,P,4], f32[3,2,2,4], axis=2);
      ms.MultiHeadAttention(f32[3,2,8], *[Reshape(Transpose(x, perm=[0,2,1,3]), shape=[0,0,8]) for x in [k, v]],
      num_heads=2), k, v
      => y, k, v = ms.MultiHeadAttention(_, _, _, none, none, none, Reshape(_, _), Reshape(_, _), **_)
  skips:
    - k = Concat(f32[N,2,P,4], f32[B,2,2,4], axis=2); v = Concat(f32[N,2,P,4], f32[B,2,2,4], axis=2);
      ms.MultiHeadAttention(f32[B,2,8], *[Reshape(Transpose(x, perm=[0,2,1,3]), shape=[0,0,8]) for x in [k, v]],
      num_heads=2), k, v because can_append(past_k, k) and can_append(past_v, v)
    - k = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2); v = Concat(f32[B,2,S,4], f32[B,2,P,4], axis=2);
      Attention(f32[B,S,8], *[Reshape(Transpose(x, perm=[0,2,1,3]), shape=[0,0,8]) for x in [k, v]],
      q_num_heads=2, kv_num_heads=2), k, v
      because shape(k)[:3] == shape(v)[:3] and unless_empty(shape(k)[2]) > 0 on onnx/23
    - k = Concat(f32[B,2,P,4], f32[B,2,S,4], axis=2); v = Concat(f32[B,2,P,6], f32[B,2,S,6], axis=2);
      ms.MultiHeadAttention(f32[B,S,8], Reshape(Transpose(k, perm=[0,2,1,3]), shape=[0,0,8]),
      Reshape(Transpose(v, perm=[0,2,1,3]), shape=[0,0,12]), num_heads=2), k, v because shape(k) == shape(v)

- rule: grouped-attention-cache
  doc: GroupQueryAttention appends to a cache of shared heads, for one batch entry or for one new token.
  phase: recognize
  enabling: true
  match: |
    keys = Concat(past_k, k, axis=2); values = Concat(past_v, v, axis=2)
    y = Attend("onnxruntime", q, Merged(Repeated(keys)), Merged(Repeated(values)), mask, scale, heads)
    y, keys, values
  where:
    - batch, shared, tokens, size = shape(k)
    - shape(v) == shape(k) and shape(q) == [batch, tokens, heads * size] and size % 8 == 0
    - 1 in [n for n in [batch, tokens] if is_const(n)] and batch * tokens > 0
  emit: |
    length = Cast(SizeOf(past_k, 2) + SizeOf(q, 1), to=i32)
    out, all_k, all_v = ms.GroupQueryAttention(q, MergeHeads(k), MergeHeads(v), CacheFor(past_k, k), CacheFor(past_v, v),
                                               Expand(length - 1, SizeOf(q, 0)), length, attention_bias=mask,
                                               scale=scale, causal=0, num_heads=heads, kv_num_heads=shared)
  fires:
    - k, v = [Concat(f32[1,2,2,8], f32[1,2,3,8], axis=2) for i in range(2)];
      a, b = [MergeHeads(Gather(x, [0,0,1,1], axis=1)) for x in [k, v]];
      ms.MultiHeadAttention(f32[1,3,32], a, b, none, none, f32[1,1,3,5], num_heads=4), k, v
      => y, k, v = ms.GroupQueryAttention(*_, causal=0, **_) on onnxruntime@1.30
    - k, v = [Concat(f32[3,1,P,8], f32[3,1,1,8], axis=2) for i in range(2)];
      ms.MultiHeadAttention(f32[3,1,16], *[MergeHeads(Gather(x, [0,0], axis=1)) for x in [k, v]], num_heads=2), k, v
      => y, k, v = ms.GroupQueryAttention(*_, causal=0, **_) on onnxruntime@1.30
  skips:
    - k, v = [Concat(f32[3,1,P,8], f32[3,1,2,8], axis=2) for i in range(2)];
      ms.MultiHeadAttention(f32[3,2,16], *[MergeHeads(Gather(x, [0,0], axis=1)) for x in [k, v]], num_heads=2), k, v
      because 1 in [n for n in [batch, tokens] if is_const(n)] and batch * tokens > 0 on onnxruntime@1.30
    - k, v = [Concat(f32[1,1,P,8], f32[1,1,2,8], axis=2) for i in range(2)];
      ms.MultiHeadAttention(f32[1,3,16], *[MergeHeads(Gather(x, [0,0], axis=1)) for x in [k, v]], num_heads=2), k, v
      because shape(v) == shape(k) and shape(q) == [batch, tokens, heads * size] and size % 8 == 0 on onnxruntime@1.30

- rule: attention-on-split-heads
  doc: The operators also take heads that are split, so those that come that way need no merging.
  phase: finish
  cases:
    - match: Attend("onnxruntime", q, Merged(k), Merged(v), mask, scale, heads)
      where:
        - shape(k) == shape(v) and shape(k)[1] == heads
      emit: Attend("onnxruntime", q, k, v, mask, scale, heads)
    - match: Attention(q, Merged(k), Merged(v), mask, scale=scale, q_num_heads=heads, kv_num_heads=shared)
      where:
        - shape(k)[1] == shape(v)[1] == shared
      emit: MergeHeads(Attention(SplitHeads(q, heads), k, v, mask, scale=scale))
  fires:
    - k = Reshape(Transpose(f32[B,2,T,4], perm=[0,2,1,3]), shape=[0,0,8]);
      ms.MultiHeadAttention(f32[B,S,8], k, k, num_heads=2) => ms.MultiHeadAttention(_, k, k, **_)
    - x = Reshape(Transpose(f32[B,2,T,4], perm=[0,2,1,3]), shape=[0,0,8]);
      Attention(f32[B,S,16], x, Reshape(Transpose(f32[B,2,T,6], perm=[0,2,1,3]), shape=[0,0,12]),
      q_num_heads=4, kv_num_heads=2) => View(Transpose(Attention(_, _, _), **_)) on onnx/23
  skips:
    - k = Reshape(Transpose(f32[B,2,T,4], perm=[0,2,1,3]), shape=[0,0,8]);
      ms.MultiHeadAttention(f32[B,S,8], k, k, num_heads=4) because shape(k) == shape(v) and shape(k)[1] == heads
    - x = Reshape(Transpose(f32[B,2,T,4], perm=[0,2,1,3]), shape=[0,0,8]);
      Attention(x, x, x, q_num_heads=4, kv_num_heads=4)
      because shape(k)[1] == shape(v)[1] == shared on onnx/23

# ---- Projections ----

- rule: widen-before-attention
  doc: Queries, keys and values that come from one tensor can be broadcast while they are one.
  phase: recognize
  cases:
    - match: |
        Attend(kind, Expand(Projected(x, wq, bq), to), Expand(Projected(x, wk, bk), to),
               Expand(Projected(x, wv, bv), to), mask, scale, heads)
      where:
        - same(elements(to)[2:], [1])
      emit: |
        y = Expand(x, to)
        Attend(kind, Projection(y, wq, bq), Projection(y, wk, bk), Projection(y, wv, bv), mask, scale, heads)
    - match: |
        q, k, v = Split(Projected(x, w, b), axis=2, split=widths, num_outputs=_)
        Attend(kind, Expand(q, to), Expand(k, to), Expand(v, to), mask, scale, heads)
      where:
        - rank(x) == 3 and same(elements(to)[2:], [1])
      emit: |
        first, second, third = Split(Projection(Expand(x, to), w, b), axis=2, split=widths)
        Attend(kind, first, second, third, mask, scale, heads)
  fires:
    - x = f32[1,S,4]; to = Shape(f32[B,1,1]);
      ms.MultiHeadAttention(*[Expand(MatMul(x, const(f32[4,4])), to) for i in range(3)], num_heads=2)
      => x = Expand(_, _); ms.MultiHeadAttention(MatMul(x, _), MatMul(x, _), MatMul(x, _), **_)
    - q, k, v = Split(MatMul(f32[1,S,4], const(f32[4,12])) + const(f32[12]), axis=2, split=[4,4,4]);
      to = Shape(f32[B,1,1]); ms.MultiHeadAttention(*[Expand(x, to) for x in [q, k, v]], num_heads=2)
      => q, k, v = Split(MatMul(Expand(_, _), _) + _, **_); ms.MultiHeadAttention(q, k, v, **_)
  skips:
    - x = f32[1,S,4]; to = Shape(f32[B,1,2]);
      ms.MultiHeadAttention(*[Expand(MatMul(x, const(f32[4,1])), to) for i in range(3)], num_heads=2)
      because same(elements(to)[2:], [1])
    - q, k, v = Split(MatMul(f32[1,S,4], const(f32[4,3])), axis=2, split=[1,1,1]);
      to = Shape(f32[B,1,2]); ms.MultiHeadAttention(*[Expand(x, to) for x in [q, k, v]], num_heads=2)
      because rank(x) == 3 and same(elements(to)[2:], [1])

- rule: split-after-moving
  doc: Queries, keys and values that are parts of one tensor can be moved while they are one.
  phase: recognize
  cases:
    - match: |
        q, k, v = Split(x, axis=1, split=[heads, heads, heads], num_outputs=_)
        Attend(kind, Merged(q), Merged(k), Merged(v), mask, scale, heads)
      emit: |
        width = heads * shape(x)[3]
        a, b, c = Split(MergeHeads(x), axis=2, split=[width, width, width])
        Attend(kind, a, b, c, mask, scale, heads)
    # Tracing may freeze the number of keys, by a Reshape that changes nothing unless the batch is empty.
    - match: |
        q, k, v = Split(x, axis=2, split=widths, num_outputs=_)
        keys = k | View(k); values = v | View(v)
        Attend(kind, Transpose(q, perm=[1,0,2]), Transpose(keys, perm=[1,0,2]), Transpose(values, perm=[1,0,2]),
               mask, scale, heads)
      where:
        - shape(keys)[1:] == shape(k)[1:] and shape(values)[1:] == shape(v)[1:]
      emit: |
        a, b, c = Split(Transpose(x, perm=[1,0,2]), axis=2, split=widths)
        Attend(kind, a, b, c, mask, scale, heads)
  fires:
    - q, k, v = Split(f32[B,6,S,4], axis=1, split=[2,2,2]);
      ms.MultiHeadAttention(*[Reshape(Transpose(x, perm=[0,2,1,3]), shape=[0,0,8]) for x in [q, k, v]], num_heads=2)
      => q, k, v = Split(_, axis=2, **_); ms.MultiHeadAttention(q, k, v, **_)
    - q, k, v = Split(f32[S,B,12], axis=2, split=[4,4,4]);
      ms.MultiHeadAttention(*[Transpose(x, perm=[1,0,2]) for x in [q, k, v]], num_heads=2)
      => q, k, v = Split(Transpose(_, **_), axis=2, **_); ms.MultiHeadAttention(q, k, v, **_)
  skips:
    - q, k, v = Split(f32[3,2,20], axis=2, split=[4,8,8]); k = Reshape(k, shape=[6,2,4]); v = Reshape(v, shape=[6,2,4]);
      ms.MultiHeadAttention(*[Transpose(x, perm=[1,0,2]) for x in [q, k, v]], num_heads=2)
      because shape(keys)[1:] == shape(k)[1:] and shape(values)[1:] == shape(v)[1:]

- rule: packed-attention
  doc: onnxruntime's Attention projects its input to queries, keys and values in one product.
  phase: simplify
  cases:
    - match: |
        Attend("onnxruntime", Projected(x, wq, bq), Projected(x, wk, bk), Projected(x, wv, bv), mask, scale, heads)
      where:
        - shape(wq) == shape(wv)
      emit: |
        bias = Concat(BiasOrZeros(bq, wq), BiasOrZeros(bk, wk), BiasOrZeros(bv, wv), axis=0)
        ms.Attention(x, Concat(wq, wk, wv, axis=1), bias, attention_bias=mask, scale=scale, num_heads=heads)
    - match: |
        q, k, v = Split(Permuted(Projected(x, w, b), p), axis=2, **_)
        Attend("onnxruntime", q, k, v, mask, scale, heads)
      where:
        - shape(q) == shape(v) and p[2:] == [2]
      emit: ms.Attention(Permuted(x, p), w, BiasOrZeros(b, w), attention_bias=mask, scale=scale, num_heads=heads)
  fires:
    - x = f32[B,S,6]; ms.MultiHeadAttention(MatMul(x, const(f32[6,4])) + const(f32[4]), MatMul(x, const(f32[6,4])),
      const(f32[4]) + MatMul(x, const(f32[6,4])), none, none, f32[B,2,S,S], num_heads=2)
      => ms.Attention(_, _, _, none, none, _, num_heads=2)
    - q, k, v = Split(Transpose(MatMul(f32[S,B,6], const(f32[6,12])), perm=[1,0,2]), axis=2, split=[4,4,4]);
      ms.MultiHeadAttention(q, k, v, num_heads=2, scale=0.25)
      => ms.Attention(Transpose(_, **_), _, _, num_heads=2, scale=0.25)
  skips:
    - k = MatMul(f32[B,S,4], const(f32[4,4])); ms.MultiHeadAttention(k, k, k, none, none, f32[B,1,S,S], num_heads=2)
      because target on onnxruntime@1.21.0
    - w = const(f32[4,4]); k = MatMul(f32[2,3,4], w); ms.MultiHeadAttention(MatMul(f32[2,3,4], w), k, k, num_heads=2)
      because x
    - k = MatMul(f32[2,3,4], f32[4,4]); ms.MultiHeadAttention(k, k, k, num_heads=2) because is_const(w, b)
    - k = MatMul(f32[2,3,4], const(f32[4,4])) + const(f32[3,4]); ms.MultiHeadAttention(k, k, k, num_heads=2)
      because rank(w) == 2 and (b == none or shape(b) == shape(w)[1:])
    - x = f32[2,3,4]; k = MatMul(x, const(f32[4,4]));
      ms.MultiHeadAttention(k, k, MatMul(x, const(f32[4,10])), num_heads=2)
      because shape(wq) == shape(wv)
    - q, k, v = Split(MatMul(f32[2,3,4], const(f32[4,12])), axis=2, split=[2,2,8]);
      ms.MultiHeadAttention(q, k, v, num_heads=2) because shape(q) == shape(v) and p[2:] == [2]
    - k = MatMul(f16[2,3,4], const(f16[4,4])); ms.MultiHeadAttention(k, k, k, num_heads=2) because target on onnxruntime@1.32

- define: is_token_bias(b, x)
  doc: x has merged heads, and b is absent or holds a value for each element of a token.
  value: rank(x) == 3 and (b == none or shape(b) == shape(x)[2:])

- rule: attention-bias
  doc: MultiHeadAttention adds the biases of the projections while it splits their heads.
  phase: finish
  match: Attend("onnxruntime", q + bq, k + bk | k, v + bv, mask, scale, heads)
  where:
    - is_const(bq, bk, bv)
    - is_token_bias(bq, q) and is_token_bias(bk, k) and is_token_bias(bv, v)
  emit: |
    bias = Concat(bq, BiasOrZeros(bk, k), bv, axis=0)
    ms.MultiHeadAttention(q, k, v, bias, attention_bias=mask, scale=scale, num_heads=heads)
  fires:
    - ms.MultiHeadAttention(f32[B,S,4] + const(f32[4]), f32[B,T,4], const(f32[6]) + f32[B,T,6], num_heads=2)
      => ms.MultiHeadAttention(_, _, _, _, num_heads=2)
  skips:
    - x = f32[2,3,4] + f32[4]; ms.MultiHeadAttention(x, x, x, num_heads=2) because is_const(bq, bk, bv)
    - x = f32[2,3,4] + const(f32[3,4]); ms.MultiHeadAttention(x, x, x, num_heads=2)
      because is_token_bias(bq, q) and is_token_bias(bk, k) and is_token_bias(bv, v)
