# Definitions that many rules share. Users' rules can use them too.

- define: Permuted(x, p)
  doc: x with its axes in the order p.
  forms:
    - is: x
      where:
        - p = axes(x)
    - is: Transpose(x, perm=p)

- define: Scaled(x, k)
  doc: The float tensor x times the number k.
  forms:
    - is: x * c
      where:
        - is_float(c)
        - k = scalar(c)
        - fits(c, x)
    - is: x / c
      where:
        - is_float(c)
        - k = 1 / scalar(c)
        - fits(c, x)

- define: Times(x, c, power)
  doc: x times the tensor c if power is 1, and x divided by it if power is -1.
  forms:
    - is: x * c
      where:
        - power = 1
    - is: x / c
      where:
        - power = -1

- define: Plus(x, c, sign)
  doc: x plus the tensor c if sign is 1, and x minus it if sign is -1.
  forms:
    - is: x + c
      where:
        - sign = 1
    - is: x - c
      where:
        - sign = -1

- define: varies_along(c, x, axis)
  doc: c broadcasts to x, and holds one value for each index of that axis, or one for all.
  value: |
    aligned = range(rank(x) - rank(c), rank(x))
    fits(c, x) and all(size == 1 or at == axis for at, size in zip(aligned, shape(c)))

- define: can_rewrite(w)
  doc: w is a constant that nothing else reads, or so small that a copy costs nothing.
  value: is_const(w) and (uses(w) == 1 or prod(shape(w)) <= 1024)

- define: is_half_of_gelu(x, k)
  doc: x times k may be the last step of a spelled-out GELU, which runtimes fuse only while it is whole.
  value: k == 0.5 and producer(x) == "Mul"

- define: View(x)
  doc: The elements of x, in their order, under some other shape.
  forms:
    - is: Reshape(x, _, allowzero=_) | Flatten(x, axis=_) | Squeeze(x, axes=_) | Unsqueeze(x, axes=_)

- define: Filled(number, type, dims)
  doc: A tensor of that element type and shape, in which every element is the number.
  emit: Expand(Cast(number, to=type), shape=dims)

- define: Reshaped(x, dims)
  doc: x under the shape dims, where that can be said without computing the shape at run time.
  emit: |
    x if same(shape(x), dims) else (
      Unsqueeze(x, axes=extra_ones(dims, shape(x)))
      | Squeeze(x, axes=extra_ones(shape(x), dims))
      | Reshape(x, shape=reshape_spec(x, dims))
      | Flatten(x, axis=[k for k in axes(x) if same([prod(shape(x)[:k]), prod(shape(x)[k:])], dims)][0]))

- define: same(a, b)
  doc: Whether a and b are certainly equal. Unlike ==, this is never unknown.
  value: (a == b) | false

- define: beside(x, k)
  doc: The sizes of x, without that of axis k.
  value: shape(x)[:k] + shape(x)[k + 1:]

- define: is_attention(name)
  doc: The operator of that name is a fused attention.
  value: name in ["Attention", "ms.Attention", "ms.MultiHeadAttention", "ms.GroupQueryAttention"]

- define: Typed(x, t)
  doc: x with the element type t.
  emit: x if dtype(x) == t else Cast(x, to=t)

- define: TimesNumber(x, k)
  doc: x times the number k.
  emit: x if k == 1 else x * k

- define: PlusMultiple(x, c, k)
  doc: x plus the number k times c, as Gemm adds its bias, which may be absent.
  emit: x + TimesNumber(c, k) if c and k else x
