# Transposes move towards the outputs, and reshapes that can pass them towards the inputs, until
# each meets its own kind.
#
# Three shared words are used here. View(x) is any Reshape, Flatten, Squeeze or Unsqueeze of x.
# Reshaped(x, dims) and Permuted(x, p) build a reshape and a Transpose, or nothing if x is that already.

- rule: merge-transposes
  doc: Two permutations compose, and the identity disappears.
  phase: clean
  cases:
    - match: Transpose(Transpose(x, perm=p), perm=q)
      emit: x if p[q] == sorted(p) else Transpose(x, perm=p[q])
    - match: Transpose(x, perm=p)
      where:
        - p == sorted(p)
      emit: x
  fires:
    - Transpose(Transpose(f32[2,3,4], perm=[1,0,2]), perm=[0,2,1]) => Transpose(_, perm=[1,2,0])
    - Transpose(Transpose(Relu(f32[2,3,4]))) => Relu(_)
    - Transpose(Relu(f32[2,2]), perm=[0,1]) => Relu(_)
  skips:
    - Transpose(Relu(Transpose(f32[2,2]))) because p == sorted(p)

# ---- Reshapes ----

- define: lasting_order(groups, p)
  doc: The axes of a reshaped Transpose(x, perm=p), in the order in which x holds their elements.
  value: argsort([[-1, *[p[g[0]] for g in groups[:i + 1] if g]][-1] for i in range(len(groups))])

- define: ReshapedTranspose(x, dims, q)
  doc: A reshape of a transposed x that equals Permuted(Reshaped(x, dims), q).
  forms:
    - is: |
        t = Transpose(x, perm=p)
        out = View(t)
      where:
        - groups = regroup(shape(t), shape(out))
        - order = lasting_order(groups, p)
        - dims, q = shape(out)[order], inverse(order)
        - regroup(shape(x), dims) == p[groups[order]]

- rule: reshape-through-transpose
  doc: A reshape that only splits axes, or joins those that stay neighbours, can come first.
  phase: clean
  cases:
    - match: ReshapedTranspose(View(x), dims, q)
      emit: Permuted(Reshaped(x, dims), q)
    - match: Transpose(ReshapedTranspose(x, dims, q), perm=r)
      emit: Permuted(Reshaped(x, dims), q[r])
  fires:
    - x = f32[B,2,S,4]; Reshape(Transpose(Reshape(x, Concat([-1], Shape(x, start=2), axis=0)), perm=[0,2,1]),
      Shape(f32[B,2,4,S])) => Transpose(_, perm=[0,1,3,2])
    - Squeeze(Transpose(Unsqueeze(f32[S,B,3,4], axes=[0]), perm=[3,1,2,0,4]), axes=[3]) => Transpose(_, perm=[2,0,1,3])
    - Transpose(Reshape(Transpose(f32[2,6,5], perm=[0,2,1]), shape=[2,5,2,3]), perm=[0,2,1,3])
      => Transpose(Reshape(_, shape=[2,2,3,5]), perm=[0,1,3,2])
  skips:
    - Flatten(Transpose(Reshape(f32[2,9], shape=[2,3,3]), perm=[0,2,1]))
      because regroup(shape(x), dims) == p[groups[order]]

- rule: transpose-of-units
  doc: Moving only axes of size 1 leaves the elements in their order, so it merges with a reshape.
  cases:
    - match: |
        t = Transpose(y, perm=p); y = View(x)
        out = View(t) | t
      where:
        - moved = [axis for axis in p if not same(shape(y)[axis], 1)]
        - moved == sorted(moved)
      emit: Reshaped(x, shape(out))
    - match: out = View(Transpose(x, perm=p))
      where:
        - moved = [axis for axis in p if not same(shape(x)[axis], 1)]
        - moved == sorted(moved)
      emit: Reshaped(x, shape(out))
  fires:
    - Transpose(Unsqueeze(f32[B,3], axes=[0]), perm=[1,2,0]) => Unsqueeze(_, axes=[2])
    - Flatten(Transpose(f32[B,1,1,4], perm=[0,3,1,2])) => Squeeze(_, axes=[1,2])
  skips:
    - Transpose(Unsqueeze(f32[3,3], axes=[0]), perm=[2,1,0]) because moved == sorted(moved)
    - Flatten(Transpose(f32[2,3,3], perm=[0,2,1])) because moved == sorted(moved)

- rule: needless-units
  doc: Axes of size 1 that a reshape takes away again need not be added for a transpose.
  match: out = View(Transpose(Unsqueeze(x, axes=added), perm=p))
  emit: Reshaped(Permuted(x, inverse(argsort(without(p, added)))), shape(out))
  fires:
    - Reshape(Transpose(Unsqueeze(f32[B,2,S,4], axes=[1]), perm=[0,3,1,2,4]), [0,0,8])
      => Reshape(Transpose(_, perm=[0,2,1,3]), _)

# ---- Other operators ----

- define: is_thin(c, n)
  doc: c is absent, or has at most n axes, of which at most one is longer than 1.
  value: c == none or (rank(c) <= n and prod(shape(c)) == max([1, *shape(c)]))

- define: Unpermuted(c, p)
  doc: A constant that broadcasts against x as c does against Transpose(x, perm=p).
  emit: |
    c if c == none or prod(shape(c)) == 1 else (
      Transpose(Reshaped(c, broadcast(shape(c), [1 for axis in p])), perm=inverse(p)))

- rule: elementwise-before-transpose
  doc: An elementwise operator does not care for the order of axes, so a transpose can wait.
  cases:
    - match: Op(name, *before, Transpose(x, perm=p), *after, **rest)
      where:
        - is_elementwise(name)
        - is_const(*before, *after)
        - all(is_thin(c, len(p)) for c in [*before, *after])
      emit: |
        y = Op(name, *[Unpermuted(c, p) for c in before], x, *[Unpermuted(c, p) for c in after], **rest)
        Transpose(y, perm=p)
    - match: Op(name, Transpose(x, perm=p), Transpose(y, perm=p), **rest)
      where:
        - is_elementwise(name)
      emit: Transpose(Op(name, x, y, **rest), perm=p)
  fires:
    - Relu(Transpose(f32[2,3,4], perm=[1,2,0])) => Transpose(Relu(_), perm=[1,2,0])
    - const(f32[3]) - Transpose(f32[3,3,3], perm=[1,2,0]) => Transpose(_ - _, perm=[1,2,0])
    - Clip(Transpose(f32[2,3]), none, 0.5) => Transpose(Clip(_, none, _))
    - Transpose(f32[2,3]) - Transpose(f32[2,1]) => Transpose(_ - _)
  skips:
    - Softmax(Transpose(f32[3,3])) because is_elementwise(name)
    - Transpose(f32[3,3]) + f32[3] because is_const(*before, *after)
    - Transpose(f32[3,3]) + const(f32[3,3]) because all(is_thin(c, len(p)) for c in [*before, *after])
    - MatMul(Transpose(f32[3,3]), Transpose(f32[3,3])) because is_elementwise(name)
    - t = Transpose(f32[2,3]); Relu(t), t because cost
