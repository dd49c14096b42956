# Expand is put off for as long as operators broadcast by themselves, and then often goes.

- define: broadcasts_all(name)
  doc: Whether the operator is elementwise and broadcasts each of its operands against the others.
  value: is_elementwise(name) and name not in ["PRelu", "Clip"]

- rule: needless-expand
  doc: An operand need not be broadcast to sizes that the other operands bring anyway.
  cases:
    - match: out = Op(name, *before, Expand(x, _) | ConstantOfShape(_, value=x), *after, **rest)
      where:
        - broadcasts_all(name)
        - broadcast(*[shape(y) for y in [*before, x, *after]]) == shape(out)
      emit: Op(name, *before, x, *after, **rest)
    - match: |
        wide = Expand(x, _)
        out = MatMul(*before, wide, *after)
      where:
        - y in before + after
        - shape(x)[-2:] == shape(wide)[-2:] and min(rank(x), rank(y)) >= 2
        - broadcast(shape(x)[:-2], shape(y)[:-2]) == shape(out)[:-2]
      emit: MatMul(*before, x, *after)
    - match: out = Expand(Expand(x, _), target)
      where:
        - broadcast(shape(x), elements(target)) == shape(out)
      emit: Expand(x, target)
  fires:
    - y = f32[B,3]; Expand(f32[3], Shape(y)) - y => _ - _
    - y = f32[B,3]; y * ConstantOfShape(Shape(y), value=const(f32[1], 2)) => _ * 2
    - y = f32[B,3,4]; MatMul(Expand(f32[1,2,3], Concat(Shape(y, end=1), [1,1], axis=0)), y) => MatMul(_, _)
    - y = f32[B,2,3]; MatMul(y, Expand(f32[3,4], Concat(Shape(y, end=1), [1,1], axis=0))) => MatMul(_, _)
    - Expand(Expand(f32[1,1], [1,3]), [2,3]) => Expand(_, [2,3])
  skips:
    - MatMul(Expand(f32[1,3], [3,3]), f32[3,3]) because broadcasts_all(name)
    - Expand(f32[3], Shape(f32[B,1])) + f32[N,3]
      because broadcast(*[shape(y) for y in [*before, x, *after]]) == shape(out)
    - MatMul(Expand(f32[1,3], Shape(f32[B,3])), f32[3,3])
      because shape(x)[-2:] == shape(wide)[-2:] and min(rank(x), rank(y)) >= 2
    - MatMul(Expand(f32[1,2,3], Shape(f32[B,1,1])), f32[3,3])
      because broadcast(shape(x)[:-2], shape(y)[:-2]) == shape(out)[:-2]
    - Expand(Expand(f32[1,1], Shape(f32[B])), [2,1]) because broadcast(shape(x), elements(target)) == shape(out)

- define: may_divide_by_zero(name, last)
  doc: Whether the operator divides integers by its last operand, and so fails if that holds a 0.
  value: name in ["Div", "Mod"] and is_int(last) and not ((scalar(ReduceMin(Abs(last))) > 0) | false)

- rule: elementwise-before-expand
  doc: Broadcasting is associative, so it can wait until the work on the smaller tensor is done.
  cases:
    - match: Op(name, *before, Expand(x, target), *after, **rest)
      where:
        - broadcasts_all(name)
        - not may_divide_by_zero(name, [x, *after][-1]) # an Expand to nothing would have hidden it
      emit: Expand(Op(name, *before, x, *after, **rest), target)
    - match: Op(name, *before, ConstantOfShape(target, value=c), *after, **rest)
      where:
        - broadcasts_all(name)
        - not may_divide_by_zero(name, [c, *after][-1])
      emit: Expand(Op(name, *before, FillValue(c), *after, **rest), target)
  fires:
    - Exp(ConstantOfShape(Shape(f32[B,3]))) => Expand(1, _)
    - Where(Expand(bool[B,1], [1,4]), 0.0, f32[1]) => Expand(Where(_, _, _), _)
    - Expand(i64[1], Shape(f32[B])) / 2 => Expand(_ / 2, _)
  skips:
    - n = Shape(f32[B]); i64[1] / Expand(n, n) because not may_divide_by_zero(name, [x, *after][-1])
    - n = Shape(f32[B]); Mod(ConstantOfShape(n, value=const(i64[1], 6)), n) because not may_divide_by_zero(name, [c, *after][-1])
    - Softmax(Expand(f32[3,1], [3,3])) because broadcasts_all(name)
    - Softmax(ConstantOfShape(Shape(f32[B,3]))) because broadcasts_all(name)
    - e = Expand(f32[3,1], [3,3]); Relu(e), e because cost

- rule: reshaped-fill
  doc: A tensor that repeats one value does so under any shape.
  cases:
    - match: out = Op(name, *before, View(Fill(c, _)), *after, **rest)
      where:
        - broadcasts_all(name)
        - broadcast([], *[shape(y) for y in [*before, *after]]) == shape(out)
      emit: Op(name, *before, FillValue(c), *after, **rest)
    - match: |
        zeros = Unsqueeze(Fill(c, sizes), axes=added)
        x + zeros
      where:
        - (c == none or scalar(c) == 0) and shape(sizes) == [rank(zeros) - len(added)]
      emit: |
        places = [-1 if axis in added else axis - len([at for at in added if at < axis]) for axis in axes(zeros)]
        Expand(x, Gather(Concat(sizes, [1], axis=0), places))
  fires:
    - x = f32[B,2,S]; x * Unsqueeze(Expand(3.0, Gather(Shape(x), [0,2])), axes=[1]) => _ * 3
    - f32[B,2,S] + Unsqueeze(ConstantOfShape(Shape(f32[N,T])), axes=[1]) => Expand(_, _)
  skips:
    - MatMul(f32[2,2], Flatten(Expand(3.0, Shape(f32[2,2,1])))) because broadcasts_all(name)
    - f32[B,S] * Unsqueeze(Expand(3.0, Shape(f32[N])), axes=[1])
      because broadcast([], *[shape(y) for y in [*before, *after]]) == shape(out)
    - f32[B,S] + Unsqueeze(Expand(f32[], Shape(f32[N])), axes=[1]) because c == none or is_const(c) and prod(shape(c)) == 1
    - f32[B,S] + Unsqueeze(Expand(3.0, Shape(f32[N])), axes=[1])
      because (c == none or scalar(c) == 0) and shape(sizes) == [rank(zeros) - len(added)]

- rule: transpose-of-tiled-weight
  doc: A weight can be transposed before it is tiled, along axes that the Transpose leaves in place.
  match: Transpose(Tile(w, repeats), perm=p)
  where:
    - is_const(w) and elements(repeats)[p] == elements(repeats)
  emit: Tile(Transpose(w, perm=p), repeats)
  fires:
    - Transpose(Tile(const(f32[2,3,4]), Shape(f32[B,1,1])), perm=[0,2,1]) => Tile(_, _)
  skips:
    - Transpose(Tile(const(f32[2,2]), Shape(f32[B,1]))) because is_const(w) and elements(repeats)[p] == elements(repeats)

- rule: expand-by-factor
  doc: A product broadcasts by itself, once its constant factor has the target's shape.
  phase: finish
  match: Expand(x * c, target)
  where:
    - is_const(c, target) and prod(shape(c) + elements(target)) <= 1024
  emit: x * Expand(c, target)
  fires:
    - Expand(f32[B,1,3] * -2, [1,4,1]) => _ * _
  skips:
    - Expand(f32[B,1] * -2, [1,2000]) because is_const(c, target) and prod(shape(c) + elements(target)) <= 1024

- rule: constant-expand
  doc: A target size that the input has already can be written as 1.
  phase: clean
  match: out = Expand(x, target)
  where:
    - not is_const(target)
    - own = broadcast(shape(x), [1 for size in shape(out)])
  emit: Expand(x, [1 if same(old, new) else new for old, new in zip(own, shape(out))])
  fires:
    - x = f32[B,1,S]; Expand(x, Shape(f32[B,3,S])) => Expand(_, [1,3,1])
  skips:
    - Expand(f32[2,1], [2,3]) because not is_const(target)
