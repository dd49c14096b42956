# Reductions take in the reshapes, transposes and reductions next to them.

- define: is_plain_reduction(name)
  doc: The operator of that name combines elements as they are, so that it leaves a single one alone.
  value: name in ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"]

- define: Reduction(name, x, over, keep)
  doc: The reduction `name` of x over some axes, which stay with size 1 if `keep`.
  forms:
    - is: Op(name, x, axes=over, keepdims=keep)
      where:
        - is_plain_reduction(name)
        - len(over) > 0 # an empty list stands for every axis

- rule: idle-noop
  doc: A reduction that is given axes has no use for what it would do without any.
  phase: clean
  exact: true
  match: Op(name, x, axes=over, keepdims=keep, noop_with_empty_axes=1)
  where:
    - len(over) > 0
  emit: Op(name, x, axes=over, keepdims=keep)
  fires:
    - ReduceSum(f32[2,3], axes=[1], noop_with_empty_axes=1) => ReduceSum(_, axes=[1])
  skips:
    - ReduceSum(f32[2,3], axes=[], noop_with_empty_axes=1) because len(over) > 0

- define: is_share(k, x, over)
  doc: k is one over the number of elements on those axes of x, to within its rounding.
  value: len(over) > 0 and abs(k * prod(shape(x)[over]) - 1) < (1e-7 if dtype(x) == f32 else 1e-15)

- rule: sum-to-mean
  doc: A sum over its number of terms is their mean.
  phase: clean
  match: Scaled(ReduceSum(x, axes=over, keepdims=keep), k)
  where:
    - is_share(k, x, over)
  emit: ReduceMean(x, axes=over, keepdims=keep)
  fires:
    - ReduceSum(f32[N,3,4], axes=[1,2], keepdims=0) / 12 => ReduceMean(_, axes=[1,2], keepdims=0)
  skips:
    - ReduceSum(f32[N,4], axes=[1]) / 3 because is_share(k, x, over)

- rule: reduce-nothing
  doc: The sum, mean, product or extreme of one element is that element.
  phase: clean
  match: out = Reduction(_, x, over, _)
  where:
    - prod(shape(x)[over]) == 1
  emit: Reshaped(x, shape(out))
  fires:
    - ReduceMean(Relu(f32[B,1,3]), axes=[1]) => Relu(_)
    - ReduceMax(f32[B,1,3], axes=[1], keepdims=0) => Squeeze(_, axes=[1])
  skips:
    - ReduceSum(Relu(f32[B,3]), axes=[0]) because prod(shape(x)[over]) == 1
    - ReduceL2(Relu(f32[B,1]), axes=[1]) because is_plain_reduction(name)
    - ReduceSum(Relu(f32[B]), axes=[]) because len(over) > 0

- rule: reshape-into-keepdims
  doc: A reduction can itself keep or drop the axes that it reduces.
  match: |
    y = Reduction(name, x, over, _)
    out = View(y)
  where:
    - uses(y) == 1 # or x would be reduced twice
    - keep in [0, 1]
    - shape(out) == reduced(shape(x), over, keep)
  emit: Reduction(name, x, over, keep)
  fires:
    - Unsqueeze(ReduceSum(f32[B,3,4], axes=[1], keepdims=0), axes=[1]) => ReduceSum(_, axes=[1])
    - Flatten(ReduceMean(f32[B,3,4,4], axes=[2,3])) => ReduceMean(_, axes=[2,3], keepdims=0)
  skips:
    - y = ReduceSum(f32[B,3], axes=[1], keepdims=0); Unsqueeze(y, axes=[1]), y because uses(y) == 1
    - Unsqueeze(ReduceSum(f32[B,3,N], axes=[1], keepdims=0), axes=[0]) because shape(out) == reduced(shape(x), over, keep)

- rule: merge-reductions
  doc: Reducing twice in the same way is reducing once over all the axes.
  match: Reduction(name, Reduction(name, x, first, keep), second, keep)
  where:
    - is_float(x) or name != "ReduceMean" # an integer mean rounds each time
    - left = [k for k in axes(x) if keep or k not in first]
  emit: Reduction(name, x, [k for k in axes(x) if k in first or k in left[second]], keep)
  fires:
    - ReduceSum(ReduceSum(f32[2,3,4], axes=[0], keepdims=0), axes=[1], keepdims=0) => ReduceSum(_, axes=[0,2], keepdims=0)
    - ReduceMean(ReduceMean(f32[2,3,4], axes=[2]), axes=[1,2]) => ReduceMean(_, axes=[1,2])
  skips:
    - ReduceMean(ReduceMean(i32[2,3,4], axes=[2]), axes=[1]) because is_float(x) or name != "ReduceMean"
    - ReduceSum(ReduceMax(f32[2,3,4], axes=[2]), axes=[1]) because name

- rule: reduce-untransposed
  doc: A reduction finds its axes anywhere, so what is left to transpose is smaller, or nothing.
  match: Reduction(name, Transpose(x, perm=p), over, keep)
  where:
    - left = [axis for axis in p if keep or axis not in p[over]]
  emit: Permuted(Reduction(name, x, sorted(p[over]), keep), inverse(argsort(left)))
  fires:
    - ReduceMean(Transpose(f32[B,3,4,5], perm=[0,2,3,1]), axes=[1,2], keepdims=0) => ReduceMean(_, axes=[2,3], keepdims=0)
    - ReduceMax(Transpose(f32[2,3,4,5], perm=[3,0,1,2]), axes=[2], keepdims=0)
      => Transpose(ReduceMax(_, axes=[1], keepdims=0), perm=[2,0,1])
    - ReduceSum(Transpose(f32[2,3,4], perm=[1,2,0]), axes=[0]) => Transpose(ReduceSum(_, axes=[1]), perm=[1,2,0])
