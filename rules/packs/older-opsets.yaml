# Says what later opsets added with the operators and attributes of opset 11.
#
# A lower `--opset` applies these rules, and then those of primitive-math, to the nodes that need them.
# A rule may emit a node that another lowers further.

# ---- Shapes ----

- rule: shape-in-full
  doc: A part of a shape is a slice of the whole.
  phase: lower
  match: Shape(x, start=first, end=stop)
  where:
    - first != 0 or stop != none
  emit: Slice(Shape(x), starts=[first], ends=[64 if stop == none else stop])
  fires:
    - Shape(f32[B,S,4], start=1, end=-1) => Slice(Shape(_), starts=[1], ends=[-1])
    - Shape(f32[B,S,4], start=-1) => Slice(Shape(_), starts=[-1], ends=_)
  skips:
    - Shape(f32[B,S]) because first != 0 or stop != none

- define: copies_rightly(target, x)
  doc: Wherever the target may hold a 0, x has that same size.
  value: |
    sizes = elements(target)
    all(same(sizes[at], -1) or ((sizes[at] > 0) | false) or sizes[at] == shape(x)[at] for at in range(len(sizes)))

- rule: reshape-copying-zeros
  doc: A size of 0 used to copy the operand's axis, which is right if that is 0 too.
  phase: lower
  match: out = Reshape(x, target, allowzero=1)
  emit: |
    (Reshape(x, target) if copies_rightly(target, x) | false
     else Reshaped(x, shape(out)) | Reshape(ZerosToCopy(x, rank(out)), target))
  fires:
    - Reshape(f32[B,6], shape=[-1,2,3], allowzero=1) => Reshape(_, shape=[-1,2,3])
    - Reshape(f32[0,6], shape=[0,2,3], allowzero=1) => Reshape(_, shape=[0,2,3])
    - Reshape(f32[6,0], shape=[0,2,3], allowzero=1) => Reshape(Slice(_, _, _), _)

- define: spread(values, over, x, other)
  doc: An item for each axis of x, which is `other` unless that axis is among `over`.
  value: "[([value for value, axis in zip(values, over) if axis == at] + [other])[0] for at in axes(x)]"

- rule: pad-every-axis
  doc: The axes that are not named get no padding.
  phase: lower
  match: Pad(x, widths, value, over, mode=mode)
  emit: |
    named = [axis % rank(x) for axis in elements(over)]
    before, after = elements(widths)[:len(named)], elements(widths)[len(named):]
    Pad(x, spread(before, named, x, 0) + spread(after, named, x, 0), value, mode=mode)
  fires:
    - Pad(f32[N,3,4], [1,0,2,3], f32[], [-1,0]) => Pad(_, [0,0,1,3,0,2], _)

- rule: resize-every-axis
  doc: The axes that are not named keep their size.
  phase: lower
  cases:
    - match: Resize(x, none, factors, axes=over, **rest)
      where:
        - over != none
      emit: Resize(x, none, spread(elements(factors), over, x, 1.0), **rest)
    - match: Resize(x, none, none, sizes, axes=over, keep_aspect_ratio_policy="stretch", **rest)
      emit: Resize(x, none, none, ScatterElements(Shape(x), over, sizes), **rest)
  fires:
    - Resize(f32[N,2,3,3], none, const(f32[2], [2,1.5]), axes=[2,3], mode="linear") => Resize(_, none, _, mode="linear")
    - Resize(f32[N,2,3,3], none, none, [4,5], axes=[3,2]) => Resize(_, none, none, _)
  skips:
    - Resize(f32[2,3], none, const(f32[2], 2)) because over != none

- rule: triangle-by-mask
  doc: A triangle keeps the elements whose column less their row is on one side of k.
  phase: lower
  match: Trilu(x, k, upper=upper)
  emit: |
    rows, columns = [Range(0, Gather(Shape(x), at), 1) for at in [-2, -1]]
    offset = columns - Unsqueeze(rows, axes=[1])
    is_cut = Less(offset, k or 0) if upper else Greater(offset, k or 0)
    And(Not(is_cut), x) if dtype(x) == bool else Where(is_cut, 0, x)
  fires:
    - Trilu(f32[B,S,4], i64[]) => Where(Less(_, _), 0, _)
    - Trilu(bool[3,4], upper=0) => And(Not(Greater(_, 0)), _)

# ---- Axes ----

- rule: softmax-on-last-axis
  doc: Before opset 13 these flatten all axes from theirs on, which changes nothing for the last.
  phase: lower
  match: y = Softmax(x, axis=k) | LogSoftmax(x, axis=k) | Hardmax(x, axis=k)
  where:
    - k < rank(x) - 1
  emit: |
    order = move(axes(x), k, rank(x) - 1)
    Transpose(Op(producer(y), Transpose(x, perm=order), axis=-1), perm=inverse(order))
  fires:
    - Softmax(f32[N,3,4,5], axis=1) => Transpose(Softmax(Transpose(_, perm=[0,2,3,1])), perm=[0,3,1,2])
  skips:
    - LogSoftmax(f32[N,3]) because k < rank(x) - 1

- rule: last-extreme
  doc: The last of equal extremes is the first from the other end.
  phase: lower
  match: |
    y = ArgMax(x, axis=k, keepdims=keep, select_last_index=1) | ArgMin(x, axis=k, keepdims=keep, select_last_index=1)
  emit: |
    reversed = Slice(x, starts=[-1], ends=[-9223372036854775807], axes=[k], steps=[-1])
    Gather(Shape(x), k) - 1 - Op(producer(y), reversed, axis=k, keepdims=keep)
  fires:
    - ArgMax(Floor(f32[N,8]), axis=1, select_last_index=1) => _ - ArgMax(_, axis=1)

- rule: group-norm-by-instance
  doc: A group of channels is normalized as one channel is, and then each is scaled.
  phase: lower
  match: GroupNormalization(x, gamma, beta, num_groups=n, epsilon=eps)
  emit: |
    size = prod(shape(x)[1:]) // n
    grouped = (Reshape(x, shape=[0, n, size]) if is_const(size) and size > 0
               else Reshape(x, Concat(SizeOf(x, 0), [n], ReduceProd(Shape(x, start=1)) / n, axis=0), allowzero=1))
    y = InstanceNormalization(grouped, [1 for group in range(n)], [0 for group in range(n)], epsilon=eps)
    scale, shift = [Reshape(c, shape=[-1] + [1 for at in axes(x)[2:]]) for c in [gamma, beta]]
    (Reshaped(y, shape(x)) | Reshape(y, Shape(x), allowzero=1)) * scale + shift
  fires:
    - GroupNormalization(f32[N,4,2,3], f32[4], f32[4], num_groups=2) => Reshape(InstanceNormalization(_, _, _), _) * _ + _
    - GroupNormalization(f32[N,4,H,W], f32[4], f32[4], num_groups=2) => Reshape(_, Shape(_), allowzero=1) * _ + _

# ---- Elements ----

- rule: cast-to-known-type
  doc: The second operand only names a type.
  phase: lower
  match: CastLike(x, like, **rest)
  emit: Cast(x, to=dtype(like), **rest)
  fires:
    - CastLike(i64[2,3], f32[B]) => Cast(_, to=f32)

- rule: integer-extreme
  doc: The larger or smaller of two integers is a choice between them.
  phase: lower
  cases:
    - match: y = Max(a, b) | Min(a, b)
      where:
        - is_int(a)
      emit: Where(Less(a, b), b, a) if producer(y) == "Max" else Where(Less(a, b), a, b)
    - match: Relu(x)
      where:
        - is_int(x)
      emit: Max(x, 0)
  fires:
    - Max(i64[2,3], i64[3]) => Where(Less(a, b), b, a)
    - Min(i32[4], 1) => Where(Less(a, b), a, b)
    - Relu(i32[4]) => Where(Less(_, _), _, _)
  skips:
    - Max(f32[4], f32[4]) because is_int(a)
    - Relu(f32[4]) because is_int(x)

- rule: power-of-one-type
  doc: An integer exponent of a float is that same number as a float, if that has room for its last digit.
  phase: lower
  match: Pow(x, n)
  where:
    - dtype(x) in [f32, f64] and is_int(n)
  emit: |
    is_small = all(abs(i) <= 16777216 for i in elements(n)) | false
    Pow(x, Cast(n, to=dtype(x))) if is_small else Typed(Pow(Typed(x, f64), Cast(n, to=f64)), dtype(x))
  fires:
    - Pow(f32[4], const(i64[], 3)) => Pow(_, Cast(_, to=f32))
  skips:
    - Pow(f32[4], f32[]) because dtype(x) in [f32, f64] and is_int(n)

- rule: celu-by-elu
  doc: Celu is Elu on another scale.
  phase: lower
  match: Celu(x, alpha=alpha)
  where:
    - alpha > 0
  emit: Elu(x / alpha) * alpha
  fires:
    - Celu(f32[8], alpha=2) => Elu(_ / 2) * 2
  skips:
    - Celu(f32[8], alpha=-2) because alpha > 0
