# Scaled dot-product attention becomes one operator, on heads that are merged into the last axis.
# attention-operands.yaml then lets it absorb what stands around it.
#
# The first rule is the plain case. Each definition stands below its first use, and these are shared:
#
#   SplitHeads(x, heads), MergeHeads(x)   [batch, tokens, heads * size] to [batch, heads, tokens, size], and back
#   Permuted(x, p), MaybeScaled(x, k)     x, with or without a Transpose by p, or a factor k
#   Product(a, b, alpha, pa, pb)          alpha times the matrix product of Permuted(a, pa) and Permuted(b, pb)
#   same(a, b), may_be(size, whole)       certainly equal; equal on some inputs at least
#
# For a query whose keys are all masked by -inf, a plain Softmax and onnxruntime's operators give
# NaN, and PyTorch's sdpa export gives zeros. The standard Attention should give zeros, but gives NaN
# in some releases of onnxruntime, so no rule relies on either. Each case keeps what was there.

- rule: attention
  doc: Attention weighs the values by the softmax of the scaled and masked products of queries and keys.
  phase: recognize
  match: out = BroadcastAttending(q, pq, k, pk, v, mask, scale, false)
  emit: |
    y = FusedAttention(Permuted(q, pq), Permuted(k, pk), v, mask, NaNIfBlind(mask), scale, out)
    SplitHeads(y, shape(v)[1])
  fires:
    - MatMul(Softmax(MatMul(f32[B,2,3,4], f32[B,2,4,5]) / 2), f32[B,2,5,6])
      => Transpose(View(Attention(_, _, _, scale=0.5, q_num_heads=2, kv_num_heads=2)), **_) on onnx/23
    - MatMul(Softmax(MatMul(f32[B,2,S,4] * 3, f32[B,2,4,T] * 2) + f32[B,1,1,T]), f32[B,2,T,4])
      => Transpose(View(ms.MultiHeadAttention(_, _, _, none, none, Expand(_, _), scale=6, num_heads=2)), **_)
      on onnxruntime/17
    - MatMul(Softmax(MatMul(f32[B,2,S,4], f32[B,2,4,T]) + f32[B,1,S,T]), f32[B,2,T,4])
      => Transpose(View(ms.MultiHeadAttention(_, _, _, none, none, Expand(_, [1,2,1,1]), **_)), **_) on onnxruntime/17
    - mask = f32[B,1,S,T]; MatMul(Softmax(MatMul(f32[B,2,S,4], f32[B,2,4,T]) + mask), f32[B,2,T,4])
      => Transpose(View(ms.MultiHeadAttention(*_, **_)), **_) on onnxruntime@1.21.1/17
    - MatMul(Softmax(ms.FusedMatMul(f32[B,2,S,4], f32[B,2,T,4], transB=1) + f32[S,1]), f32[B,2,T,4])
      => Transpose(View(Attention(_, _, _, Expand(_, _), **_)), **_) on onnx/23
    - x = f32[B,2,4,4]; MatMul(Softmax(MatMul(x, x) + f32[N,1,4,4]), x)
      => Transpose(View(ms.MultiHeadAttention(*_, **_)), **_) on onnxruntime/17
    - MatMul(Softmax(MatMul(f32[A,2,S,4], f32[B,2,4,T]) + f32[C,1,R,U]), f32[D,2,V,4])
      => Transpose(View(Attention(*_, **_)), **_) on onnx/23
    - MatMul(Cast(Softmax(Cast(MatMul(f16[1,2,3,4], f16[1,2,4,3]), to=f32)), to=f16), f16[1,2,3,4])
      => Transpose(View(Attention(_, _, _, **_)), **_) on onnx/23
  skips:
    - MatMul(Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3]), axis=2), f32[1,2,3,4]) because Softmax(s, axis=-1)
    - MatMul(Softmax(MatMul(f32[2,2,3,4], f32[1,2,4,3])), f32[2,2,3,4])
      because may_all_be([shape(q)[pq[0]], shape(k)[p[0]], shape(v)[0]], batch)
    - MatMul(Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3])), f32[5,1,2,3,4])
      because rank(q) == rank(k) == rank(v) == rank(out) == 4
    - MatMul(Softmax(MatMul(f32[1,2,3,4], f32[1,1,4,3])), f32[1,2,3,4])
      because shape(q)[pq[1]] == shape(k)[p[1]] == shape(v)[1] == shape(out)[1]
    - MatMul(Softmax(MatMul(f32[1,2,1,4], f32[1,2,4,3]) + f32[3,3]), f32[1,2,3,4])
      because may_be(shape(s)[2], rows) and may_be(shape(s)[3], shape(v)[2])
    - k = f32[1,2,4,4]; MatMul(Softmax(MatMul(Compress(k, bool[4], axis=2), k)), k) because target on onnx/23
    - MatMul(Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3]) * 0), f32[1,2,3,4]) because scale > 0
    - MatMul(Softmax(MatMul(Relu(f32[A,2,S,4]), f32[B,2,4,T])), f32[C,2,T,4])
      because not would_copy_cache(q, shape(k)[pk], v, batch)
    - p = Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3])); MatMul(p, f32[1,2,3,4]), p because cost
    - MatMul(Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3])), f32[1,2,3,4]) because target on onnx/17

# ---- What it matches ----

- define: BroadcastAttending(q, pq, k, pk, v, mask, scale, guarded)
  doc: Attention, spelled out, of the queries Permuted(q, pq) to the keys Permuted(k, pk). Dynamic axes may broadcast.
  forms:
    - is: |
        s = Scores(q, k, pq, p, scale)
        out = MatMul(Weights(s | s + mask, guarded), v)
      where:
        - rank(q) == rank(k) == rank(v) == rank(out) == 4
        - shape(q)[pq[1]] == shape(k)[p[1]] == shape(v)[1] == shape(out)[1]
        - batch, _, rows, _ = shape(out)
        - may_all_be([shape(q)[pq[0]], shape(k)[p[0]], shape(v)[0]], batch)
        - may_be(shape(s)[2], rows) and may_be(shape(s)[3], shape(v)[2])
        - scale > 0
        - pk = swap_last(p)
        - not would_copy_cache(q, shape(k)[pk], v, batch)

- define: would_copy_cache(q, keys, v, batch)
  doc: |
    Computed queries attend to values that the caller keeps, as in a decoder's cross-attention, and those or the
    keys would have to be broadcast. The copies take longer than the attention does.
  value: |
    is_whole = reaches(keys[0], batch) and reaches(shape(v)[0], batch) and reaches(keys[2], shape(v)[2])
    producer(v) == none and producer(q) != none and not is_whole

- define: Scores(a, b, pa, pb, scale)
  doc: scale times the matrix product of Permuted(a, pa) and Permuted(b, pb).
  forms:
    - is: MaybeScaled(Product(MaybeScaled(a, ka), MaybeScaled(b, kb), alpha, pa, pb), k)
      where:
        - scale = ka * kb * alpha * k

- define: Weights(s, guarded)
  doc: The softmax of each row of s. If it is guarded, as in PyTorch's sdpa, NaN becomes 0.
  forms:
    - is: Softmax(s, axis=-1) | Cast(Softmax(Cast(s, to=f32), axis=-1), to=_)
      where:
        - guarded = false
    - is: |
        p = Softmax(s, axis=-1)
        Where(IsNaN(p), 0, p)
      where:
        - guarded = true

- define: may_all_be(sizes, whole)
  doc: None of these sizes, which broadcast to `whole`, is a 1 that always has to.
  value: all(may_be(size, whole) for size in sizes)

- define: Attending(q, pq, k, pk, v, mask, scale, guarded)
  doc: BroadcastAttending, where the operands certainly have one batch, and the mask enlarges nothing.
  forms:
    - is: BroadcastAttending(q, pq, k, pk, v, mask, scale, guarded)
      where:
        - batch, heads, rows, _ = shape(q)[pq]
        - batch == shape(k)[pk[0]] == shape(v)[0]
        - scores = [batch, heads, rows, shape(k)[pk[2]]]
        - mask == none or broadcast(shape(mask), scores) == scores

# ---- What it emits ----

- define: FusedAttention(q, k, v, mask, standard_mask, scale, out)
  doc: |
    The standard operator, or else onnxruntime's, for the result `out`. Neither broadcasts its operands.
    The standard one fails without tokens, so it takes no number of them that comes from data.
  emit: |
    batch, _, rows, _ = shape(out)
    operands, columns = [q, k, v, mask], shape(v)[2]
    a, b = Widened(q, batch, operands, rows, [mask]), Widened(k, batch, operands, columns, [v])
    c = Widened(v, batch, operands, columns, [])
    has_tokens = all(unless_empty(size) > 0 for size in [batch, rows, columns]) | false
    RuntimeAttention(a, b, c, mask, scale) if not has_tokens else (
      StandardAttention(a, b, c, standard_mask, scale) | RuntimeAttention(a, b, c, mask, scale))

- define: StandardAttention(q, k, v, mask, scale)
  doc: The standard operator, from split heads to merged ones.
  emit: |
    Attention(MergeHeads(q), MergeHeads(k), MergeHeads(v), mask and FullMask(AboveLowest(mask), q, k),
              scale=scale, q_num_heads=shape(q)[1], kv_num_heads=shape(q)[1])

- define: RuntimeAttention(q, k, v, mask, scale)
  doc: onnxruntime's operator, from split heads to merged ones. Some releases need the mask once for each head.
  emit: |
    a, b, c, heads = MergeHeads(q), MergeHeads(k), MergeHeads(v), shape(q)[1]
    ms.MultiHeadAttention(a, b, c, attention_bias=mask and FullMask(mask, q, k), scale=scale, num_heads=heads)
    | ms.MultiHeadAttention(a, b, c, attention_bias=mask and MaskForHeads(mask, q, k, heads),
                            scale=scale, num_heads=heads)

# ---- Masks ----

- define: FullMask(mask, q, k)
  doc: The mask with four axes, and an element for each query and each key, as onnxruntime needs it.
  emit: MaskForHeads(mask, q, k, 1)

- define: MaskForHeads(mask, q, k, heads)
  doc: The mask with four axes, an element for each query and each key, and at least that many heads.
  emit: |
    *_, layers, rows, columns = [1, 1, 1, *shape(mask)]
    has_heads = heads == 1 or same(layers, heads)
    has_rows, has_columns = reaches(rows, shape(q)[2]), reaches(columns, shape(k)[2])
    sizes = [[1, heads], [1] if has_rows else SizeOf(q, 2), [1] if has_columns else SizeOf(k, 2)]
    mask if has_heads and has_rows and has_columns and rank(mask) == 4 else Expand(mask, Concat(*sizes, axis=0))

- define: AboveLowest(mask)
  doc: The mask, one rounding nearer to 0. onnxruntime's standard Attention reads the lowest float as -inf.
  emit: mask * (1 - 1 / 2048 if dtype(mask) == f16 else 1 - 1 / 16777216)

- define: NaNIfBlind(mask)
  doc: The mask, with NaN in place of each row that is all -inf.
  emit: mask if is_finite(mask) else mask + 0 * (ReduceMax(mask, axes=[-1]) if rank(mask) else mask)

- rule: merge-masks
  doc: A bias and a mask on attention's scores are one addend, which all layers can share.
  phase: recognize
  match: |
    s = Scores(_, _, _, _, _)
    biased = s + bias
    Softmax(biased + mask, axis=3)
  emit: Softmax(s + (bias + mask), axis=3)
  fires:
    - Softmax(MatMul(f32[2,2,3,4], f32[2,2,4,3]) + f32[1,2,3,3] + f32[2,1,1,3]) => Softmax(MatMul(_, _) + _)
  skips:
    - Softmax(Relu(f32[2,2,3,3]) + f32[1,2,3,3] + f32[2,1,1,3]) because MatMul(a, b)

- rule: subtracted-mask
  doc: Subtracting a mask times a number, as Keras does, is adding it times the opposite number.
  phase: recognize
  match: |
    s = Scores(_, _, _, _, _)
    Softmax(s - mask * c, axis=k)
  where:
    - is_const(c)
  emit: Softmax(s + mask * -c, axis=k)
  fires:
    - Softmax(MatMul(f32[2,3,4], f32[2,4,3]) - f32[2,1,3] * 4) => Softmax(MatMul(_, _) + _ * -4)
  skips:
    - Softmax(MatMul(f32[2,3,4], f32[2,4,3]) - f32[2,1,3] * f32[]) because is_const(c)

- rule: zero-mask
  doc: A mask of zeros adds nothing, however far it is broadcast.
  phase: clean
  match: |
    mask = Expand(c, _)
    x + mask
  where:
    - all_equal(c, 0)
    - fits(mask, x)
  emit: x
  fires:
    - Relu(f32[B,2,3]) + Expand(const(f32[1,3], 0, 0), Concat(Shape(f32[B]), [1,1], axis=0)) => Relu(_)
  skips:
    - Relu(f32[2,3]) + Expand(const(f32[3]), [2,3]) because all_equal(c, 0)
    - Relu(f32[B,3]) + Expand(const(f32[3], 0, 0), Shape(f32[N,3])) because fits(mask, x)

# ---- Weights that are guarded against NaN ----

- rule: guarded-attention
  doc: Where no NaN can come in, a guard against it only gives zeros to a query whose keys are all masked.
  phase: recognize
  cases:
    - match: out = BroadcastAttending(q, pq, k, pk, v, mask, scale, true)
      where:
        - inputs_are_finite()
        - is_finite(mask)
      emit: SplitHeads(FusedAttention(Permuted(q, pq), Permuted(k, pk), v, mask, mask, scale, out), shape(v)[1])
    - match: out = BroadcastAttending(q, pq, k, pk, v, mask, scale, true)
      where:
        - inputs_are_finite()
        - rank(mask) == 4 and shape(mask)[1] == 1
      emit: |
        sees = Sees(mask)
        cleared = Where(sees, mask, 0)
        y = FusedAttention(Permuted(q, pq), Permuted(k, pk), v, cleared, cleared, scale, out)
        SplitHeads(y * Cast(Squeeze(sees, axes=[1]), to=dtype(v)), shape(v)[1])
  fires:
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), x) => Transpose(View(Attention(_, _, _, _, **_) * _), **_) on onnx/23
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -1e30));
      MatMul(Where(IsNaN(p), 0, p), x) => Transpose(View(ms.MultiHeadAttention(*_, **_)), **_) on onnxruntime/17
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), x) => Transpose(View(ms.MultiHeadAttention(*_, **_) * _), **_) on onnxruntime/17
  skips:
    - p = Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3]) + Where(bool[1,1,3,3], 0.0, -1e30));
      MatMul(Where(IsNaN(p), 0, p), f32[1,2,3,4]) because inputs_are_finite()
    - p = Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3])); MatMul(Where(IsNaN(p), 0, p), f32[1,2,3,4])
      because inputs_are_finite() on onnx/23
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x) + Where(bool[B,2,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), x) because rank(mask) == 4 and shape(mask)[1] == 1 on onnxruntime/17
    - x = Sin(Cast(i8[B,2,3,3], to=f32)); p = Softmax(MatMul(x, x)); MatMul(Where(IsNaN(p), 1, p), x)
      because Where(IsNaN(p), 0, p)

- rule: attention-then-guard
  doc: A row of weights is all NaN or has none, so the guard can stand after the product.
  phase: recognize
  match: out = BroadcastAttending(q, pq, k, pk, v, mask, scale, true)
  emit: |
    y = FusedAttention(Permuted(q, pq), Permuted(k, pk), v, mask, mask, scale, out)
    SplitHeads(Where(IsNaN(y), TimesZero(MergeHeads(v), 1), y), shape(v)[1])
  fires:
    - p = Softmax(MatMul(f32[B,2,3,4], f32[B,2,4,5]) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), f32[B,2,5,4]) => Transpose(View(Where(_, _, Attention(*_, **_))), **_) on onnx/23
    - p = Softmax(MatMul(f32[B,2,3,4], f32[B,2,4,5]) + Where(bool[B,1,3,1], 0.0, -inf));
      MatMul(Where(IsNaN(p), 0, p), f32[B,2,5,4])
      => Transpose(View(Where(_, _, ms.MultiHeadAttention(*_, **_))), **_) on onnxruntime/17
  skips:
    - p = Softmax(MatMul(f32[1,2,3,4], f32[1,2,4,3])); MatMul(Where(IsNaN(p), 0, p * 2), f32[1,2,3,4])
      because Where(IsNaN(p), 0, p)

# ---- Other spellings ----

- rule: single-head-attention
  doc: Attention on three axes has one head, or has its heads in the batch.
  phase: recognize
  match: |
    s = Scores(q, k, pq, pk, scale)
    out = MatMul(Weights(s | s + mask, false), v)
  where:
    - rank(q) == rank(k) == rank(v) == rank(out) == 3 and scale > 0
    - may_all_be([shape(q)[pq[0]], shape(k)[pk[0]], shape(v)[0]], shape(out)[0])
    - may_be(shape(s)[1], shape(out)[1]) and may_be(shape(s)[2], shape(v)[1])
  emit: |
    a, b, c, y = [Unsqueeze(x, axes=[1]) for x in [Permuted(q, pq), Permuted(k, swap_last(pk)), v, out]]
    wide = Unsqueeze(mask, axes=[1]) if mask and rank(mask) == 3 else mask
    FusedAttention(a, b, c, wide, NaNIfBlind(wide), scale, y)
  fires:
    - MatMul(Softmax(MatMul(f32[B,S,4], Transpose(f32[B,T,4], perm=[0,2,1])) / 2), f32[B,T,6])
      => ms.MultiHeadAttention(_, _, _, scale=0.5, num_heads=1) on onnxruntime/17
    - MatMul(Softmax(MatMul(f32[B,S,4], f32[B,4,T]) + f32[B,1,T]), f32[B,T,4]) => Attention(_, _, _, _, **_) on onnx/23
  skips:
    - MatMul(Softmax(MatMul(f32[2,3,4], f32[2,4,3]) * -1), f32[2,3,4])
      because rank(q) == rank(k) == rank(v) == rank(out) == 3 and scale > 0
    - MatMul(Softmax(MatMul(f32[1,3,4], f32[2,4,3])), f32[2,3,4])
      because may_all_be([shape(q)[pq[0]], shape(k)[pk[0]], shape(v)[0]], shape(out)[0])
    - MatMul(Softmax(MatMul(f32[2,1,4], f32[2,4,3]) + f32[3,3]), f32[2,3,4])
      because may_be(shape(s)[1], shape(out)[1]) and may_be(shape(s)[2], shape(v)[1])

- define: are_alike(q, k, v)
  doc: Queries, keys and values of these shapes have four axes and one batch and number of heads, and are not empty.
  value: len(q) == 4 and q[:2] == k[:2] == v[:2] and q[1] > 0 and all(unless_empty(size) > 0 for size in q + k + v)

- define: EinsumScores(q, pq, k, pk, scale)
  doc: scale times the products of the queries Permuted(q, pq) and the keys Permuted(k, pk), by an Einsum.
  forms:
    - is: |
        y = Einsum(MaybeScaled(first, k1), MaybeScaled(second, k2), equation=_)
        MaybeScaled(y, k3)
      where:
        - one, two, result = subscripts(y)
        - q, k, lq, lk in [[first, second, one, two], [second, first, two, one]]
        - batch, heads, rows, columns = result
        - inner = without(lq, result)
        - len(inner) == 1 and len(lq) == len(lk) == 4
        - pq, pk = positions([batch, heads, rows, *inner], lq), positions([batch, heads, columns, *inner], lk)
        - scale = k1 * k2 * k3

- rule: einsum-attention
  doc: Keras and JAX write both products as an Einsum, on heads that stand after the tokens.
  phase: recognize
  match: |
    s = EinsumScores(q, pq, k, pk, scale)
    weights = Weights(s | s + mask, false)
    out = Einsum(weights, v, equation=_)
  where:
    - lw, lv, result = subscripts(out)
    - are_distinct(lw)
    - width = without(lv, lw)
    - pv, back = positions([*lw[:2], lw[3], *width], lv), positions([*lw[:3], *width], result)
    - are_alike(shape(q)[pq], shape(k)[pk], shape(v)[pv]) and rank(v) == rank(out) == 4 and scale > 0
    - shape(q)[pq[3]] == shape(k)[pk[3]] and shape(k)[pk[2]] == shape(v)[pv[2]] and (mask == none or fits(mask, s))
  emit: |
    y = FusedAttention(Permuted(q, pq), Permuted(k, pk), Permuted(v, pv), mask, NaNIfBlind(mask), scale, Permuted(out, back))
    Permuted(SplitHeads(y, shape(v)[pv[1]]), inverse(back))
  fires:
    - x = f32[B,T,2,4]; s = Einsum(x, Relu(x) * 0.5, equation="aecd,abcd->acbe");
      Einsum(Softmax(s + f32[2,1,1]), x, equation="acbe,aecd->abcd")
      => Transpose(Transpose(View(ms.MultiHeadAttention(*_, scale=0.5, num_heads=2)), **_), **_) on onnxruntime/17
  skips:
    - x = f32[2,3,2,4]; Einsum(Softmax(Einsum(x, x, equation="aecd,abcd->acbe") * -1), x, equation="acbe,aecd->abcd")
      because are_alike(shape(q)[pq], shape(k)[pk], shape(v)[pv]) and rank(v) == rank(out) == 4 and scale > 0
    - x = f32[1,3,2,4]; Einsum(Softmax(Einsum(x, x, equation="aecd,abcd->acbe") + f32[2,1,1,1]), x, equation="acbe,aecd->abcd")
      because shape(q)[pq[3]] == shape(k)[pk[3]] and shape(k)[pk[2]] == shape(v)[pv[2]] and (mask == none or fits(mask, s))
    - x = f32[2,3,2,4]; Einsum(Softmax(Einsum(f32[2,3,2,4,2], x, equation="aecdf,abcd->acbe")), x, equation="acbe,aecd->abcd")
      because len(inner) == 1 and len(lq) == len(lk) == 4
    - x = f32[2,3,2,4]; Einsum(Softmax(Einsum(x, x, equation="aecd,abcd->acbe")), x, equation="acbb,abcd->abcd")
      because are_distinct(lw)

# onnxruntime's own operator needs merged heads, and with those Transposes is slower than the two products.
- rule: channels-first-attention
  doc: With the tokens on the last axis, the values are multiplied by the transposed weights.
  phase: recognize
  match: MatMul(v, Transpose(Weights(Scores(q, k, pq, pk, scale), false), perm=[0,1,3,2]))
  where:
    - are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0
  emit: |
    y = Attention(Permuted(q, pq), Permuted(k, swap_last(pk)), Transpose(v, perm=[0,1,3,2]), scale=scale)
    Transpose(y, perm=[0,1,3,2])
  fires:
    - s = MatMul(Transpose(f32[B,2,4,S], perm=[0,1,3,2]), f32[B,2,4,T]) / 2;
      MatMul(f32[B,2,6,T], Transpose(Softmax(s), perm=[0,1,3,2])) => Transpose(Attention(_, _, _, scale=0.5), **_) on onnx/23
  skips:
    - MatMul(f32[1,2,6,3], Transpose(Softmax(MatMul(f32[2,2,3,4], f32[2,2,4,3])), perm=[0,1,3,2]))
      because are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0 on onnx/23
    - x = f32[N,N,N,N]; MatMul(x, Transpose(Softmax(MatMul(Transpose(x, perm=[0,1,3,2]), x)), perm=[0,1,3,2]))
      because are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0 on onnx/23

- rule: capped-attention
  doc: A soft cap bounds the scores by cap * tanh(scores / cap), before the mask is added.
  phase: recognize
  match: |
    s = Scaled(Tanh(Scores(q, k, pq, pk, scale)), cap)
    MatMul(Weights(s | s + mask, false), v)
  where:
    - are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0 and cap > 0
    - mask == none or fits(mask, s)
  emit: |
    a, b = Permuted(q, pq), Permuted(k, swap_last(pk))
    Attention(a, b, v, mask and FullMask(AboveLowest(NaNIfBlind(mask)), a, b), scale=scale * cap, softcap=cap)
  fires:
    - MatMul(Softmax(Tanh(MatMul(f32[B,2,S,4], f32[B,2,4,T]) / 8) * 2 + f32[B,1,S,T]), f32[B,2,T,4])
      => Attention(_, _, _, _, scale=0.25, softcap=2) on onnx@1.27/23
  skips:
    - MatMul(Softmax(Tanh(MatMul(f32[1,2,3,4], f32[1,2,4,3])) * -2), f32[1,2,3,4])
      because are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0 and cap > 0 on onnx/23
    - MatMul(Softmax(Tanh(MatMul(f32[1,2,3,4], f32[1,2,4,3])) * 2 + f32[2,1,3,3]), f32[1,2,3,4])
      because mask == none or fits(mask, s) on onnx/23
    - MatMul(Softmax(Tanh(MatMul(f32[1,2,3,4], f32[1,2,4,3])) * 2), f32[1,2,3,4]) because target on onnxruntime@1.27/23
    - MatMul(Softmax(Tanh(MatMul(f32[1,2,3,4], f32[1,2,4,3])) * 2 + f32[3,3]), f32[1,2,3,4]) because target on onnx/23

- rule: windowed-attention
  doc: Swin adds a mask for each window to scores that it regroups by image. The mask can be repeated for each image instead.
  phase: recognize
  match: |
    s = Scores(q, k, pq, pk, scale)
    by_image = View(s | s + bias)
    masked = View(by_image + mask)
    out = MatMul(Weights(masked, false), v)
  where:
    - are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0
    - shape(masked) == shape(s) and shape(by_image)[2:] == shape(s)[1:]
    - windows = shape(by_image)[1]
    - shape(mask) == [1, windows, 1, *shape(s)[2:]] and (bias == none or fits(bias, s))
  emit: |
    repeats = Concat(SizeOf(v, 0), [1, 1, 1], axis=0) / [windows, 1, 1, 1]
    tiled = Tile(Squeeze(mask, axes=[0]), repeats)
    both = tiled + bias if bias else tiled
    y = FusedAttention(Permuted(q, pq), Permuted(k, swap_last(pk)), v, both, NaNIfBlind(both), scale, out)
    SplitHeads(y, shape(v)[1])
  fires:
    - q, k = Reshape(f32[B,6,3,4], [-1,2,3,4]), Reshape(f32[B,6,4,3], [-1,2,4,3]);
      s = Reshape(MatMul(q, k) + f32[1,2,3,3], [-1,3,2,3,3]) + f32[1,3,1,3,3];
      MatMul(Softmax(Reshape(s, [-1,2,3,3])), q)
      => Transpose(View(ms.MultiHeadAttention(_, _, _, none, none, Tile(_, _) + _, **_)), **_) on onnxruntime/17
  skips:
    - s = Reshape(MatMul(f32[4,1,3,3], f32[4,1,3,3]), [2,2,1,3,3]) + f32[1,2,1,3,3];
      MatMul(Softmax(Reshape(s, [4,1,3,3])), f32[1,1,3,3])
      because are_alike(shape(q)[pq], shape(k)[pk], shape(v)) and scale > 0
    - s = Reshape(MatMul(f32[4,2,3,3], f32[4,2,3,3]), [2,4,1,3,3]) + f32[1,4,1,3,3];
      MatMul(Softmax(Reshape(s, [4,2,3,3])), f32[4,2,3,3])
      because shape(masked) == shape(s) and shape(by_image)[2:] == shape(s)[1:]
    - s = Reshape(MatMul(f32[4,1,3,3], f32[4,1,3,3]), [2,2,1,3,3]) + f32[2,2,1,3,3];
      MatMul(Softmax(Reshape(s, [4,1,3,3])), f32[4,1,3,3])
      because shape(mask) == [1, windows, 1, *shape(s)[2:]] and (bias == none or fits(bias, s))

# ---- Broadcasting ----
#
# MatMul and Add stretch a dynamic axis that turns out to be 1, and the fused operators do not.
# So an operand is expanded, unless its sizes are known to agree with the result's.

- define: reaches(size, whole)
  doc: Whether a size that broadcasts to `whole` is that already, unless an input is empty. If not, the operators fail.
  value: same(unless_empty(size), unless_empty(whole)) or ((unless_empty(size) > 1) | false)

- define: Widened(x, batch, operands, tokens, partners)
  doc: Split heads, broadcast to that batch as by the operands, and to that many tokens as by the partners.
  emit: |
    has_batch, has_tokens = reaches(shape(x)[0], batch), reaches(shape(x)[2], tokens)
    x if has_batch and has_tokens else SplitHeads(Expand(MergeHeads(x), (
      BatchTarget(x, operands if has_tokens else [], batch)
      | Concat([1] if has_batch else Widening(x, operands, -4, batch),
               [1] if has_tokens else Widening(x, partners, -2, tokens), [1], axis=0))), shape(x)[1])

- define: BatchTarget(x, others, batch)
  doc: The target [batch, 1, 1] for Expand, picked from the shape of an operand that has both sizes.
  emit: |
    y = [y for y in others if y != none and same(rank(y), 4) and same(shape(y)[1], 1)
         and same(broadcast(shape(x)[:1], shape(y)[:1]), [batch])][0]
    Gather(Shape(y), [0, 1, 1])

- define: Widening(x, others, axis, whole)
  doc: The size with which Expand makes an axis of x `whole`, as the others do. The axis counts from the back.
  emit: |
    wider = [y for y in others if may_widen(y, x, axis)]
    sources = [y for y in wider if same(shape(y)[axis], whole)][:1] or wider
    BroadcastSize([SizeOf(y, rank(y) + axis) for y in sources])

- define: may_widen(y, x, axis)
  doc: y is present, and broadcasting against it may enlarge that axis of x. The axis counts from the back.
  value: y != none and rank(y) >= -axis and not same(broadcast([shape(x)[axis]], [shape(y)[axis]]), [shape(x)[axis]])

- define: BroadcastSize(sizes)
  doc: The size that these broadcast to. It is not their maximum, since 0 and 1 give 0.
  emit: sizes[0] if len(sizes) == 1 else Shape(Sum(*[Expand(Cast([0], to=f32), size) for size in sizes]))
