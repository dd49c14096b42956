# Attention's operands, with their heads split or merged.

- define: SplitHeads(x, heads)
  doc: x, of [batch, tokens, heads * size], as [batch, heads, tokens, size].
  emit: Transpose(Reshape(x, shape=[0, 0, heads, shape(x)[2] // heads]), perm=[0,2,1,3])

- define: MergeHeads(x)
  doc: x, of [batch, heads, tokens, size], as [batch, tokens, heads * size].
  emit: Reshape(Transpose(x, perm=[0,2,1,3]), shape=[0, 0, shape(x)[1] * shape(x)[3]])

- define: TimesZero(v, axis)
  doc: What weights of 0 make of the values, whose tokens lie along that axis. It is 0 or NaN.
  forms:
    - is: ReduceSum(v * 0, axes=[axis])

- define: Sees(mask)
  doc: The rows of a mask whose maximum is finite. The others turn finite scores into NaN weights.
  # To OpenVINO the maximum of -inf is the lowest float, so the finite elements become 0 first.
  emit: Equal(ReduceMax(Where(IsInf(mask), mask, 0), axes=[3]), 0)

- define: is_attention(name)
  doc: The operator of that name is a fused attention.
  value: name in ["Attention", "ms.Attention", "ms.MultiHeadAttention", "ms.GroupQueryAttention"]

- define: Attend(kind, q, k, v, mask, scale, heads)
  doc: Attention on merged heads, as many for the keys as for the queries.
  forms:
    - is: Attention(q, k, v, mask, scale=scale, q_num_heads=heads, kv_num_heads=heads)
      where:
        - kind = "standard"
    - is: ms.MultiHeadAttention(q, k, v, none, none, mask, scale=scale, num_heads=heads)
      where:
        - kind = "onnxruntime"

- define: Merged(x)
  doc: MergeHeads(x), however it gets its shape.
  forms:
    - is: y = View(Transpose(x, perm=[0,2,1,3]))
      where:
        - shape(y) == [shape(x)[0], shape(x)[2], shape(x)[1] * shape(x)[3]]

- define: repeats_each_head(order, x, heads, times)
  doc: The indices `order` take each head of x that many times in a row, which makes `heads` of them.
  value: rank(x) == 4 and heads == times * shape(x)[1] and elements(order) == [i // times for i in range(heads)]

- define: Repeated(x)
  doc: x with each of its heads repeated equally often.
  forms:
    - is: y = Gather(x, order, axis=1)
      where:
        - heads, times = shape(y)[1], shape(y)[1] // shape(x)[1]
        - repeats_each_head(order, x, heads, times)
