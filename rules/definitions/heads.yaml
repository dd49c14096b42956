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

- define: is_attention(name)
  doc: The operator of that name is a fused attention.
  value: name in ["Attention", "ms.Attention", "ms.MultiHeadAttention", "ms.GroupQueryAttention"]
