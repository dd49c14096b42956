# For backends that have only basic operators: arithmetic, Min, Max, Less, Greater, Equal, logic, Where,
# Relu, Sigmoid, Tanh, Exp, Log, Sqrt, Erf, reductions, MatMul, Conv, and those that move data.
#
# A rule may emit an operator that another rule here lowers further.

# ---- Comparisons and remainders ----

- define: Between(x, low, high)
  doc: min(max(x, low), high), where an absent bound is the end of a float's finite range.
  emit: |
    a = -largest(dtype(x)) if low == none and is_float(x) else low
    b = largest(dtype(x)) if high == none and is_float(x) else high
    raised = x if a == none else Max(x, a) | Where(Less(x, a), a, x)
    raised if b == none else Min(raised, b) | Where(Greater(raised, b), b, raised)

- rule: lower-clip
  doc: Clip is a maximum and then a minimum.
  phase: lower
  match: Clip(x, low, high) | Clip(x, min=low, max=high)
  where:
    - dtype(x) != f64 or is_const(low, high) # Where stands in for Max there, and would miss a NaN bound
  emit: Between(x, low, high)
  fires:
    - Clip(f32[8], f32[], f32[]) => Min(Max(_, _), _)
    - Clip(f32[8], 0) => Min(Max(_, 0), largest(f32))
    - Clip(i32[8], max=1) => Min(_, 1)
    - Clip(f64[8], -0.5, 0.5) => Where(Greater(y, 0.5), 0.5, y)
    - Clip(f32[8], min=-0.5, max=0.5) => Min(Max(_, -0.5), 0.5) on onnx/10
  skips:
    - Clip(f64[8], f64[]) because dtype(x) != f64 or is_const(low, high)

- rule: lower-or-equal
  doc: Greater or equal is two comparisons, which are both false for NaN.
  phase: lower
  cases:
    - match: GreaterOrEqual(a, b)
      emit: Or(Greater(a, b), Equal(a, b))
    - match: LessOrEqual(a, b)
      emit: Or(Less(a, b), Equal(a, b))
  fires:
    - GreaterOrEqual(f32[2,3], f32[3]) => Or(Greater(a, b), Equal(a, b))
    - LessOrEqual(i64[8], 1) => Or(Less(a, 1), Equal(a, 1))

- rule: lower-is-nan
  doc: NaN alone is not equal to itself, nor on the near side of either infinity.
  phase: lower
  match: IsNaN(x)
  emit: Not(Equal(x, x)) | Not(Or(Less(x, inf), Greater(x, -inf)))
  fires:
    - IsNaN(Sqrt(f32[8])) => Not(Equal(x, x))
    - IsNaN(Sqrt(f32[8])) => Not(Or(_, _)) on onnx/9

- define: Remainder(x, y)
  doc: What is left of x by a division that rounds toward zero. For floats that takes f64, in which it is exact.
  emit: |
    (x - x / y * y if is_int(x)
     else Where(Less(Abs(x), Abs(y)), x, Sign(x) * Cast(Leftover(Cast(Abs(x), to=f64), Cast(Abs(y), to=f64)), to=dtype(x))))

- define: Leftover(x, y)
  doc: The remainder of two positive floats.
  emit: x - Floor(x / y) * y

- define: WithSignOf(r, y)
  doc: The remainder r, moved by y if their signs differ.
  emit: |
    differs = Less(Sign(r) * Sign(y), 0)
    Where(differs, r + y, r) | r + y * Cast(differs, to=dtype(r))

- rule: lower-mod
  doc: A remainder is the dividend less a whole multiple of the divisor.
  phase: lower
  match: Mod(x, y, fmod=truncates)
  where:
    - dtype(x) != f64
  emit: Remainder(x, y) if truncates or dtype(x) in [u8, u16, u32, u64] else WithSignOf(Remainder(x, y), y)
  fires:
    - Mod(i32[8] * 7, const(i32[8], [-3,3,-2,2,5,-5,1,-1])) => Where(_, _, _)
    - Mod(i16[8] * 7, -3) => _ + _ on onnxruntime@1.21
    - Mod(u8[8] * 7, 3) => x - x / 3 * 3 on onnxruntime@1.21
    - Mod(i64[8] * 7, -3, fmod=1) => x - x / -3 * -3
    - Mod(f32[2,8], const(f32[8], [0.1,-0.1,inf,0,1,2,3,4]), fmod=1) => Where(_, _, _)
  skips:
    - Mod(f64[8], 0.1, fmod=1) because dtype(x) != f64

- rule: lower-any-all
  doc: Any is a maximum above zero and all is a minimum above zero, also of no elements.
  phase: lower
  match: y = ReduceMax(x, **rest) | ReduceMin(x, **rest)
  where:
    - dtype(x) == bool
  emit: Greater(Op(producer(y), Cast(x, to=i32), **rest), 0)
  fires:
    - ReduceMax(bool[4,2], axes=[1], keepdims=0) => Greater(ReduceMax(Cast(_, to=i32), axes=[1], keepdims=0), 0)
    - ReduceMin(bool[2,0]) => Greater(ReduceMin(_), 0)
  skips:
    - ReduceMax(i32[4,2]) because dtype(x) == bool

# ---- Activations ----

- define: Wide(x)
  doc: x in f32 if it is a narrower float, which is how fused operators compute.
  emit: Cast(x, to=f32) if dtype(x) in [f16, bf16] else x

- define: SpelledGelu(x, approximate)
  doc: Gelu with that attribute.
  emit: |
    h = Wide(x)
    t = Tanh((h + h * h * h * 0.044715) * 0.7978845608028654) if approximate == "tanh" else Erf(h / sqrt(2))
    Typed(h * (t + 1) * 0.5, dtype(x))

- rule: lower-gelu
  doc: GELU is x * (1 + erf(x / sqrt(2))) / 2, or that with a tanh in place of the erf.
  phase: lower
  cases:
    - match: Gelu(x, approximate=approximate) | ms.Gelu(x)
      emit: SpelledGelu(x, approximate)
    - match: ms.BiasGelu(x, bias)
      emit: SpelledGelu(x + bias, "none")
    - match: ms.FastGelu(x, bias)
      emit: SpelledGelu(PlusMultiple(x, bias, 1), "tanh")
  fires:
    - Gelu(f32[8]) => x * (Erf(_) + 1) * 0.5
    - Gelu(f16[8], approximate="tanh") => Cast(x * (Tanh(_) + 1) * 0.5, to=f16)
    - ms.Gelu(f32[8]) => x * (Erf(_) + 1) * 0.5
    - ms.BiasGelu(f32[2,8], f32[8]) => x * (Erf(_) + 1) * 0.5
    - ms.FastGelu(f32[2,8], f32[8]) => x * (Tanh(_) + 1) * 0.5

- rule: lower-activation
  doc: Each activation is its definition.
  phase: lower
  cases:
    - match: HardSigmoid(x, alpha=alpha, beta=beta)
      emit: Typed(Between(Wide(x) * alpha + beta, 0, 1), dtype(x))
    - match: HardSwish(x)
      emit: x * HardSigmoid(x, alpha=1 / 6)
    - match: Swish(x, alpha=alpha) | ms.QuickGelu(x, alpha=alpha)
      emit: x * Sigmoid(TimesNumber(x, alpha))
    - match: Mish(x)
      emit: |
        h = Wide(x)
        e = Exp(Min(h, 20)) # beyond that the gate rounds to 1
        n = e * (e + 2)
        Typed(h * (n / (n + 2)), dtype(x))
    - match: Softsign(x)
      emit: x / (Abs(x) + 1)
    - match: LeakyRelu(x, alpha=alpha)
      emit: Where(Less(x, 0), x * alpha, x)
  fires:
    - HardSwish(f32[8]) => x * Min(Max(_, 0), 1)
    - Swish(f32[8]) => x * Sigmoid(x) on 24
    - ms.QuickGelu(f32[8]) => x * Sigmoid(x * _)
    - Mish(f32[8] * 20) => _ * (_ / _)
    - Softsign(f32[8]) => x / (Abs(x) + 1)
    - LeakyRelu(f32[8], alpha=0.5) => Where(_, x * 0.5, x)

- rule: lower-softmax
  doc: Softmax divides the exponentials by their sum, after a shift that keeps them finite.
  phase: lower
  match: y = Softmax(x, axis=-1 | axis) | LogSoftmax(x, axis=-1 | axis)
  emit: |
    h, over = Wide(x), [-1 if axis == none else axis] # the last axis needs no known rank
    d = h - ReduceMax(h, axes=over)
    e = Exp(d)
    total = ReduceSum(e, axes=over)
    Typed(e / total if producer(y) == "Softmax" else d - Log(total), dtype(x))
  fires:
    - Softmax(f32[2,3,4], axis=1) => e / ReduceSum(e, axes=[1])
    - Softmax(f32[...]) => e / ReduceSum(e, axes=[-1])
    - LogSoftmax(f16[2,4]) => Cast(_ - Log(_), to=f16)

# ---- Normalizations ----

- define: SpelledNorm(x, gamma, beta, axis, eps, centers)
  doc: Layer normalization if it `centers`, else RMS normalization, from that axis on or else over the last.
  emit: |
    h, over = Wide(x), [-1] if axis == none else range(axis, rank(x))
    d = h - ReduceMean(h, axes=over) if centers else h
    normalized = d / Sqrt(ReduceMean(d * d, axes=over) + eps)
    Typed(PlusMultiple(normalized * Typed(gamma, dtype(h)), beta and Wide(beta), 1), dtype(gamma))

- rule: lower-norm
  doc: A normalization divides by a root mean square, and scales.
  phase: lower
  cases:
    - match: LayerNormalization(x, gamma, beta, axis=-1 | axis, epsilon=eps, stash_type=_)
      emit: SpelledNorm(x, gamma, beta, axis, eps, true)
    - match: |
        RMSNormalization(x, gamma, axis=-1 | axis, epsilon=eps, stash_type=_)
        | SimplifiedLayerNormalization(x, gamma, axis=-1 | axis, epsilon=eps, stash_type=_)
      emit: SpelledNorm(x, gamma, none, axis, eps, false)
  fires:
    - LayerNormalization(f32[2,3,4], f32[3,4], f32[3,4], axis=1) => (x - ReduceMean(x, axes=[1,2])) / _ * _ + _
    - RMSNormalization(f16[2,8], f16[8]) => Cast(_ / Sqrt(_) * _, to=f16) on 23

- define: SkipSum(x, skip, bias)
  doc: What a skip normalization normalizes.
  emit: PlusMultiple(x + skip, bias, 1)

- rule: lower-instance-norm
  doc: Instance normalization standardizes each channel over its places, and then scales and shifts it.
  phase: lower
  match: InstanceNormalization(x, gamma, beta, epsilon=eps)
  emit: |
    scale, bias = [Unsqueeze(c, axes=axes(x)[1:-1]) for c in [gamma, beta]]
    SpelledNorm(x, scale, bias, 2, eps, true)
  fires:
    - InstanceNormalization(f32[N,3,2,4], f32[3], f32[3]) => _ * _ + _

- rule: lower-skip-norm
  doc: A skip normalization adds, and then normalizes the last axis.
  phase: lower
  cases:
    - match: |
        y = (ms.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=eps)
             | ms.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, epsilon=eps))
      emit: SpelledNorm(SkipSum(x, skip, bias), gamma, beta, none, eps, producer(y) == "ms.SkipLayerNormalization")
    - match: |
        y, _, _, total = ms.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=eps)
        y, total
      emit: |
        h = SkipSum(x, skip, bias)
        SpelledNorm(h, gamma, beta, none, eps, true), h
    - match: |
        y, _, _, total = ms.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, epsilon=eps)
        y, total
      emit: |
        h = SkipSum(x, skip, bias)
        SpelledNorm(h, gamma, none, none, eps, false), h
  fires:
    - ms.SkipLayerNormalization(f32[2,3,8], f32[2,3,8], f32[8], f32[8], f32[8]) => _ / Sqrt(_) * _ + _
    - ms.SkipSimplifiedLayerNormalization(f32[2,3,8], f32[2,3,8], f32[8]) => (_ + _) / Sqrt(_) * _
    - y, m, d, total = ms.SkipLayerNormalization(f32[2,3,8], f32[2,3,8], f32[8]); y * total => _ / _ * _ * (_ + _)
    - y, m, d, total = ms.SkipSimplifiedLayerNormalization(f32[2,3,8], f32[2,3,8], f32[8]); y * total => _ / _ * _ * (_ + _)

# ---- Products and convolutions ----

- define: NamedActivation(x, name, parameters)
  doc: The activation that onnxruntime's FusedConv and FusedGemm name.
  emit: |
    (x if not name
     else Clip(x, min=parameters[0], max=parameters[1]) if name == "Clip"
     else HardSigmoid(x, alpha=parameters[0], beta=parameters[1]) if name == "HardSigmoid"
     else LeakyRelu(x, alpha=parameters[0]) if name == "LeakyRelu"
     else Op(name, x) if name in ["Relu", "Sigmoid", "Tanh", "HardSwish"]
     else none)

- rule: lower-fused-product
  doc: The transposes, factors, addends and activation of a product or convolution are operators of their own.
  phase: lower
  cases:
    - match: FlaggedProduct(a, b, alpha, pa, pb, c, beta)
      emit: PlusMultiple(PlainProduct(a, b, alpha, pa, pb), c, beta)
    - match: ms.FusedGemm(a, b, c, activation=name, activation_alpha=first, activation_beta=second, **rest)
      emit: NamedActivation(Gemm(a, b, c, **rest), name, [first, second])
    - match: ms.FusedConv(x, w, b, addend, activation=name, activation_params=parameters, **rest)
      emit: NamedActivation(PlusMultiple(Conv(x, w, b, **rest), addend, 1), name, parameters)
  fires:
    - ms.FusedMatMul(f32[2,3,4], f32[5,4], alpha=2, transB=1) => MatMul(_, Transpose(_)) * 2
    - ms.FusedGemm(f32[4,3], f32[4,5], f32[5], transA=1, activation="LeakyRelu", activation_alpha=0.5)
      => LeakyRelu(MatMul(Transpose(_), _) + _, alpha=0.5)
    - ms.FusedConv(f32[1,2,4], f32[3,2,2], f32[3], f32[1,3,3], activation="Relu") => Relu(Conv(_, _, _) + _)
    - ms.FusedConv(f32[1,2,4], f32[4,1,2], group=2, activation="Clip", activation_params=[0,6])
      => Clip(Conv(_, _, group=2), 0, 6)

- rule: lower-quantized-product
  doc: An integer product, the quantization before it and the scales and bias after it are operators of their own.
  phase: lower
  cases:
    - match: ms.DynamicQuantizeMatMul(x, b, b_scale, b_zero, bias)
      emit: |
        a, a_scale, a_zero = DynamicQuantizeLinear(x)
        PlusMultiple(Cast(MatMulInteger(a, b, a_zero, b_zero), to=f32) * (a_scale * b_scale), bias, 1)
    - match: ms.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero, bias)
      where:
        - dtype(a_scale) == f32 and rank(a_scale) == 0
      emit: PlusMultiple(Cast(MatMulInteger(a, b, a_zero, b_zero), to=f32) * (a_scale * b_scale), bias, 1)
  fires:
    - ms.DynamicQuantizeMatMul(f32[B,2,4], i8[4,3], f32[3], i8[3], f32[3]) => Cast(MatMulInteger(_, _, _, _), to=f32) * _ + _
    - ms.MatMulIntegerToFloat(u8[2,4], i8[4,3], f32[], f32[3]) => Cast(MatMulInteger(_, _), to=f32) * _
  skips:
    - ms.MatMulIntegerToFloat(u8[2,4], i8[4,3], f16[], f16[3]) because dtype(a_scale) == f32 and rank(a_scale) == 0

# ---- Attention ----

# In these two, a computed size stays on the last axis, where a 0 copies the 0 that it came from.
- define: AsHeads(x, heads)
  doc: x as [batch, heads, tokens, size], unless it is that already.
  emit: |
    (x if rank(x) == 4
     else Transpose(Reshape(x, shape=[0, 0, heads, shape(x)[2] // heads])
                    | Reshape(Unsqueeze(x, axes=[2]), Concat([0, 0, heads], SizeOf(x, 2) / heads, axis=0)),
                    perm=[0,2,1,3]))

- define: JoinHeads(y, like)
  doc: y as [batch, tokens, heads * size], if that is the rank of `like`.
  emit: |
    (y if rank(like) == 4
     else Reshape(Transpose(y, perm=[0,2,1,3]), shape=[0, 0, shape(y)[1] * shape(y)[3]])
          | Squeeze(Reshape(Transpose(y, perm=[0,2,1,3]), Concat([0, 0, 1], SizeOf(y, 1) * SizeOf(y, 3), axis=0)), axes=[2]))

- define: Cached(past, x, heads)
  doc: The heads of x, after those of the past if there is one.
  emit: Concat(past, AsHeads(x, heads), axis=2) if past else AsHeads(x, heads)

- define: SharedHeads(x, q)
  doc: Keys or values, with a head for each head of the queries q.
  emit: |
    (x if same(shape(x)[1], shape(q)[1])
     else Gather(x, [head * shape(x)[1] // shape(q)[1] for head in range(shape(q)[1])], axis=1))

- define: Affinities(q, k, scale)
  doc: The scaled products of queries and keys. The scale is 1 / sqrt(size) unless it is given.
  emit: TimesNumber(MatMul(q, Transpose(SharedHeads(k, q), perm=[0,1,3,2])), scale or 1 / sqrt(shape(q)[3]))

- define: Tokens(x)
  doc: The number of tokens in heads x, as a scalar tensor.
  emit: Gather(Shape(x), 2)

- define: MaskBias(mask, q, k, past, causal)
  doc: What the standard Attention adds to its scores, or none.
  emit: |
    hidden, seen = Cast(-inf, to=dtype(q)), Cast(0, to=dtype(q))
    given = mask and (Where(mask, seen, hidden) if dtype(mask) == bool else mask)
    position = causal and Unsqueeze(PlusMultiple(Range(0, Tokens(q), 1), past and Tokens(past), 1), axes=[1])
    Where(Greater(Range(0, Tokens(k), 1), position), hidden, given or seen) if causal else given

- define: AttendMasked(q, k, v, mask, past, causal, scale, cap)
  doc: The standard Attention on heads, in which a query that sees no key gives zeros.
  emit: |
    scores = Tanh(Affinities(q, k, scale) / cap) * cap if cap else Affinities(q, k, scale)
    bias = MaskBias(mask, q, k, past, causal)
    weights = Softmax(PlusMultiple(scores, bias, 1), axis=-1)
    MatMul(Where(Equal(ReduceMax(bias, axes=[-1]), -inf), 0, weights) if mask else weights, SharedHeads(v, q))

- define: covers_keys(mask, k, past)
  doc: The mask is not one that the newer opsets would pad.
  value: |
    keys = shape(k)[-2] + (shape(past)[2] if past else 0)
    not mask or same(shape(mask)[-1], keys) or fits([keys], shape(mask)[-1:])

- rule: lower-attention
  doc: Attention weighs the values by the softmax of the masked products of queries and keys.
  phase: lower
  cases:
    - match: |
        Attention(q, k, v, mask, q_num_heads=heads, kv_num_heads=shared, is_causal=causal, scale=scale,
                  softcap=cap, softmax_precision=_)
      where:
        - covers_keys(mask, k, none)
      emit: |
        JoinHeads(AttendMasked(AsHeads(q, heads), AsHeads(k, shared), AsHeads(v, shared), mask, none, causal, scale, cap), q)
    - match: |
        y, keys, values = Attention(q, k, v, mask, pk, pv, q_num_heads=heads, kv_num_heads=shared, is_causal=causal,
                                    scale=scale, softcap=cap, softmax_precision=_)
        y, keys, values
      where:
        - covers_keys(mask, k, pk)
      emit: |
        ks, vs = Cached(pk, k, shared), Cached(pv, v, shared)
        JoinHeads(AttendMasked(AsHeads(q, heads), ks, vs, mask, pk, causal, scale, cap), q), ks, vs
  fires:
    - Attention(f32[B,2,S,4], f32[B,2,T,4], f32[B,2,T,6]) => MatMul(Softmax(MatMul(_, _) * 0.5), _) on 23
    - Attention(f32[2,4,3,4], f32[2,2,3,4], f32[2,2,3,4], bool[3,3], is_causal=1, softcap=2) => MatMul(Where(_, 0, _), _) on 23
    - Attention(f32[B,S,8], f32[B,S,4], f32[B,S,4], f32[B,1,S,S], q_num_heads=4, kv_num_heads=2, scale=0.25)
      => Reshape(_, _) on 24
    - y, k, v = Attention(f32[1,2,3,4], f32[1,2,3,4], f32[1,2,3,4], none, f32[1,2,P,4], f32[1,2,P,4], is_causal=1); y, k, v
      => MatMul(_, _), Concat(_, _, axis=2), Concat(_, _, axis=2) on 23
  skips:
    - q = f32[1,2,3,4]; Attention(q, q, q, f32[3,2]) because covers_keys(mask, k, none) on 24
    - q = f32[1,2,3,4]; y, k, v = Attention(q, q, q, f32[3,3], q, q); y, k, v because covers_keys(mask, k, pk) on 24

- define: Thirds(x, widths)
  doc: The three parts of the last axis of x that have these widths.
  emit: |
    first, second, third = Split(x, split=widths, axis=rank(x) - 1)
    first, second, third

- define: BiasedOperands(qkv, bias)
  doc: The queries, keys and values in the list qkv, each plus its part of the bias if there is one.
  emit: "[x + part for x, part in zip(qkv, Thirds(bias, [shape(x)[2] for x in qkv]))] if bias else qkv"

- define: AttendBiased(q, keys, values, mask, heads, scale)
  doc: onnxruntime's attention of the queries q to keys and values that are split into heads.
  emit: JoinHeads(MatMul(Softmax(PlusMultiple(Affinities(AsHeads(q, heads), keys, scale), mask, 1), axis=-1), values), q)

- rule: lower-multi-head-attention
  doc: onnxruntime's attention operators also project or bias their operands, and split them into heads.
  phase: lower
  cases:
    - match: ms.MultiHeadAttention(q, k, v, bias, none, mask, num_heads=heads, scale=scale, mask_filter_value=_)
      emit: |
        qs, ks, vs = BiasedOperands([q, k, v], bias)
        AttendBiased(qs, AsHeads(ks, heads), AsHeads(vs, heads), mask, heads, scale)
    - match: |
        y, keys, values = ms.MultiHeadAttention(q, k, v, bias, none, mask, pk, pv, num_heads=heads, scale=scale,
                                                mask_filter_value=_)
        y, keys, values
      emit: |
        qs, ks, vs = BiasedOperands([q, k, v], bias)
        all_keys, all_values = Cached(pk, ks, heads), Cached(pv, vs, heads)
        AttendBiased(qs, all_keys, all_values, mask, heads, scale), all_keys, all_values
    - match: |
        ms.Attention(x, w, bias, none, none, mask, num_heads=heads, qkv_hidden_sizes=widths, scale=scale,
                     mask_filter_value=_)
      emit: |
        q, k, v = Thirds(PlusMultiple(MatMul(x, w), bias, 1), widths or [shape(w)[1] // 3 for part in range(3)])
        AttendBiased(q, AsHeads(k, heads), AsHeads(v, heads), mask, heads, scale)
  fires:
    - ms.MultiHeadAttention(f32[B,S,8], f32[B,T,8], f32[B,T,4], f32[20], none, f32[B,1,S,T], num_heads=2) => Reshape(_, _)
    - ms.MultiHeadAttention(f32[2,3,8], f32[2,2,5,4], f32[2,2,5,4], num_heads=2, scale=2) => Reshape(_, _)
    - y, k, v = ms.MultiHeadAttention(f32[1,3,8], f32[1,3,8], f32[1,3,8], none, none, none, f32[1,2,P,4], f32[1,2,P,4],
      num_heads=2); y, k, v => Reshape(_, _), Concat(_, _, axis=2), Concat(_, _, axis=2)
    - ms.MultiHeadAttention(f32[B,S,D], f32[B,T,D], f32[B,T,E], num_heads=2, scale=2) => Squeeze(_, axes=[2])
    - ms.Attention(f32[B,S,4], f32[4,12], f32[12], num_heads=2) => Reshape(_, _)
    - ms.Attention(f32[2,3,4], f32[4,10], f32[10], none, none, f32[1,2,3,3], num_heads=2, qkv_hidden_sizes=[4,4,2])
      => Reshape(_, _)
  skips:
    - q = f32[2,3,8]; ms.MultiHeadAttention(q, q, q, none, i32[2], num_heads=2) because none

- define: holds_only(x, n)
  doc: Every element of x is known to be the size n.
  value: all(e == n for e in elements(operands(x)[0] if producer(x) == "Expand" else x))

- rule: lower-group-query-attention
  doc: Over whole sequences and without a cache, GroupQueryAttention is attention with shared heads.
  phase: lower
  match: |
    y, *_ = ms.GroupQueryAttention(q, k, v, none, none, last, length, none, none, none, mask,
                                   num_heads=heads, kv_num_heads=shared, causal=causal, scale=scale)
    y
  where:
    - holds_only(length, shape(q)[1]) and holds_only(last, shape(q)[1] - 1)
  emit: |
    qs, ks, vs = AsHeads(q, heads), AsHeads(k, shared), AsHeads(v, shared)
    AttendBiased(q, ks, SharedHeads(vs, qs), MaskBias(mask, qs, ks, none, causal), heads, scale)
  fires:
    - ms.GroupQueryAttention(f32[2,3,32], f32[2,3,16], f32[2,3,16], none, none, const(i32[2], 2), const(i32[], 3),
      num_heads=4, kv_num_heads=2) => Reshape(_, _)
    - q = f32[B,S,16]; n = Cast(Shape(q, start=1, end=2), to=i32); last = Expand(n - 1, Shape(q, end=1));
      ms.GroupQueryAttention(q, f32[B,S,8], f32[B,S,8], none, none, last, n, attention_bias=f32[B,1,S,S],
      causal=0, num_heads=2, kv_num_heads=1) => Reshape(_, _)
  skips:
    - ms.GroupQueryAttention(f32[2,3,16], f32[2,3,8], f32[2,3,8], none, none, i32[2], const(i32[], 3), num_heads=2,
      kv_num_heads=1) because holds_only(length, shape(q)[1]) and holds_only(last, shape(q)[1] - 1)

# ---- Rotary embeddings ----

- define: LastSlice(x, start, stop, step)
  doc: x[..., start:stop:step].
  emit: Slice(x, starts=[start], ends=[stop], axes=[rank(x) - 1], steps=[step])

- define: Rotated(x, cos, sin, heads, width, interleaved)
  doc: Turns pairs among the first `width` elements of each head, by cos and sin of [batch, tokens, width / 2].
  emit: |
    h, pairs = AsHeads(x, heads), width // 2
    c, s = [Unsqueeze(LastSlice(table, 0, pairs, 1), axes=[1]) for table in [cos, sin]]
    a = LastSlice(h, 0, width, 2) if interleaved else LastSlice(h, 0, pairs, 1)
    b = LastSlice(h, 1, width, 2) if interleaved else LastSlice(h, pairs, width, 1)
    halves = Concat(a * c - b * s, a * s + b * c, axis=3)
    turned = Gather(halves, [at // 2 + at % 2 * pairs for at in range(width)], axis=3) if interleaved else halves
    JoinHeads(turned if width == shape(h)[3] else Concat(turned, LastSlice(h, width, shape(h)[3], 1), axis=3), x)

- rule: lower-rotary
  doc: A rotary embedding turns pairs of elements by the angles of their token's position.
  phase: lower
  cases:
    - match: RotaryEmbedding(x, cos, sin, at, num_heads=heads, rotary_embedding_dim=_, interleaved=interleaved)
      emit: |
        c, s = [Gather(table, at) if at else table for table in [cos, sin]]
        Rotated(x, c, s, heads, 2 * shape(cos)[-1], interleaved)
    - match: ms.RotaryEmbedding(x, ids, cos, sin, num_heads=heads, rotary_embedding_dim=given, interleaved=interleaved)
      where:
        - not given or given == 2 * shape(cos)[1] # onnxruntime reads wider tables as if they were packed
      emit: |
        width = 2 * shape(cos)[1]
        at = ids if rank(ids) == 2 else Unsqueeze(Range(0, Gather(Shape(x), rank(x) - 2), 1) + ids, axes=[0])
        Rotated(x, Gather(cos, at), Gather(sin, at), heads if given else shape(x)[-1] // width, width, interleaved)
  fires:
    - RotaryEmbedding(f32[B,2,S,4], f32[B,S,2], f32[B,S,2]) => Concat(_, _, axis=3) on 23
    - RotaryEmbedding(f32[2,3,12], f32[8,2], f32[8,2], const(i64[2,3]), num_heads=2, rotary_embedding_dim=4, interleaved=1)
      => Reshape(_, _) on 23
    - ms.RotaryEmbedding(f32[2,3,8], const(i64[1], 2), f32[8,2], f32[8,2]) => Reshape(_, _)
    - ms.RotaryEmbedding(f32[2,2,3,6], const(i64[2,3]), f32[8,2], f32[8,2], num_heads=2, rotary_embedding_dim=4)
      => Concat(_, _, axis=3)
  skips:
    - ms.RotaryEmbedding(f32[2,2,3,6], const(i64[2,3]), f32[8,3], f32[8,3], num_heads=2, rotary_embedding_dim=4)
      because not given or given == 2 * shape(cos)[1]

# ---- What is left ----

- define: is_composite(name)
  doc: This pack lowers the operator of that name, at least in its usual forms.
  value: |
    is_attention(name) or name in [
      "Clip", "GreaterOrEqual", "LessOrEqual", "IsNaN", "Mod", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish",
      "Softsign", "Swish", "Softmax", "LogSoftmax", "LayerNormalization", "RMSNormalization", "RotaryEmbedding", "Gemm",
      "SimplifiedLayerNormalization", "ms.SkipLayerNormalization", "ms.SkipSimplifiedLayerNormalization", "ms.Gelu",
      "ms.BiasGelu", "ms.FastGelu", "ms.QuickGelu", "ms.FusedMatMul", "ms.FusedGemm", "ms.FusedConv", "ms.RotaryEmbedding",
      "ms.MatMulIntegerToFloat", "ms.DynamicQuantizeMatMul"]

- rule: not-primitive
  doc: A composite operator that no rule here can lower is not made, and one that is there is reported.
  phase: lower
  warn: no rule spells out the operator with these options, element types or unknown sizes
  match: |
    y, *_ = Op(name, *_, **_)
    y
  where:
    - is_composite(name)
  fires:
    - Mod(f64[8], 0.1, fmod=1) => Mod(_, _, fmod=1)
  skips:
    - Tanh(f32[8]) because is_composite(name)
