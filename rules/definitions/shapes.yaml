# Shapes, and the operators that only change or cut them.

- define: Permuted(x, p)
  doc: x with its axes in the order p.
  forms:
    - is: x
      where:
        - p = axes(x)
    - is: Transpose(x, perm=p)

- define: View(x)
  doc: The elements of x, in their order, under some other shape.
  forms:
    - is: Reshape(x, _, allowzero=_) | Flatten(x, axis=_) | Squeeze(x, axes=_) | Unsqueeze(x, axes=_)

- define: Reshaped(x, dims)
  doc: x under the shape dims, where that can be said without computing the shape at run time.
  emit: |
    x if same(shape(x), dims) else (
      Unsqueeze(x, axes=extra_ones(dims, shape(x)))
      | Squeeze(x, axes=extra_ones(shape(x), dims))
      | Reshape(x, shape=reshape_spec(x, dims))
      | Flatten(x, axis=[k for k in axes(x) if same([prod(shape(x)[:k]), prod(shape(x)[k:])], dims)][0]))

- define: Filled(number, type, dims)
  doc: A tensor of that element type and shape, in which every element is the number.
  emit: Expand(Cast(number, to=type), shape=dims)

- define: Counting(n)
  doc: A tensor of any shape that holds 0, 1, ... up to but not including n.
  forms:
    - is: c
      where:
        - n = len(elements(c))
        - elements(c) == range(n)
    - is: |
        counted = Range(0, _, 1)
        View(counted) | counted
      where:
        - n = shape(counted)[0]

- define: Fill(c, sizes)
  doc: The constant c, of one element, repeated to a shape that is computed. A c of none is the float 0.
  forms:
    - is: ConstantOfShape(sizes, value=c) | Expand(c, sizes)
      where:
        - c == none or is_const(c) and prod(shape(c)) == 1

- define: FillValue(c)
  doc: The c of a Fill, without axes.
  emit: Reshape(c, shape=[]) if c else Cast(0, to=f32)

- define: SizeOf(x, axis)
  doc: The size of one axis, as a tensor of one element.
  emit: Gather(Shape(x), [axis])

- define: position(index, size)
  doc: Where a forward slice starts or ends on an axis of this size.
  value: min(index, size) if index >= 0 else max(index + size, 0)

- define: Part(x, k, start, length)
  doc: A run of neighbouring positions along axis k of x.
  forms:
    - is: out = Slice(x, starts=[first], ends=_, axes=[k], steps=[1])
      where:
        - start, length = position(first, shape(x)[k]), shape(out)[k]
    - is: Gather(x, at, axis=k)
      where:
        - shape(at) == [1] and -shape(x)[k] <= scalar(at) < shape(x)[k]
        - start, length = position(scalar(at), shape(x)[k]), 1

- define: Pick(x, i, k)
  doc: Place i of axis k of x, without that axis.
  forms:
    - is: Gather(x, i, axis=k) | Squeeze(Part(x, k, i, 1), axes=[k])

- define: parts_at(parts, k, start, length)
  doc: Those of the parts that take up just that stretch of axis k, once they are joined along it.
  value: |
    lengths = [shape(x)[k] for x in parts]
    [x for x, at, n in zip(parts, offsets(lengths), lengths) if (at == start and n == length) | false]

- define: same(a, b)
  doc: Whether a and b are certainly equal. Unlike ==, this is never unknown.
  value: (a == b) | false

- define: may_be(size, whole)
  doc: Whether a size that broadcasts to `whole` is that on some inputs at least, and is not always 1.
  value: same(size, whole) or not is_const(size)

- define: beside(x, k)
  doc: The sizes of x, without that of axis k.
  value: shape(x)[:k] + shape(x)[k + 1:]

- define: reduced(dims, over, keep)
  doc: The shape that a reduction leaves.
  value: "[1 if k in over else dims[k] for k in range(len(dims)) if keep or k not in over]"

- define: varies_along(c, x, axis)
  doc: c broadcasts to x, and holds one value for each index of that axis, or one for all.
  value: |
    aligned = range(rank(x) - rank(c), rank(x))
    fits(c, x) and all(size == 1 or at == axis for at, size in zip(aligned, shape(c)))
