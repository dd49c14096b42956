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

- rule: elementwise-before-expand
  doc: Broadcasting is associative, so it can wait until the work on the smaller tensor is done.
  match: Op(name, *before, Expand(x, target), *after, **rest)
  where:
    - broadcasts_all(name)
  emit: Expand(Op(name, *before, x, *after, **rest), target)
  fires:
    - Where(Expand(bool[B,1], [1,4]), 0.0, f32[1]) => Expand(Where(_, _, _), _)
  skips:
    - Softmax(Expand(f32[3,1], [3,3])) because broadcasts_all(name)
    - e = Expand(f32[3,1], [3,3]); Relu(e), e because cost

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
