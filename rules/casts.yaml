# A Cast goes only where no value can tell: rounding through a narrower type is kept.

- rule: same-type
  doc: Casting to the type that a tensor has changes nothing.
  phase: clean
  exact: true
  match: out = Cast(x, **_) | CastLike(x, _, **_)
  where:
    - dtype(out) == dtype(x)
  emit: x
  fires:
    - Cast(Relu(i32[2,3]), to=i32) => Relu(_)
    - CastLike(Relu(f32[2,3]), f32[1]) => Relu(_)
  skips:
    - Cast(Relu(f32[2,3]), to=f16) because dtype(out) == dtype(x)

- rule: castlike-to-cast
  doc: Once the other tensor's type is known, the tensor itself is not needed.
  phase: clean
  exact: true
  match: CastLike(x, like, **rest)
  emit: Cast(x, to=dtype(like), **rest)
  fires:
    - CastLike(i64[2,3], f32[B]) => Cast(_, to=f32)

- rule: merge-casts
  doc: A cast that keeps every value can be left out before another.
  phase: clean
  exact: true
  match: out = Cast(wide, **rest); wide = Cast(x, to=_); out
  where:
    - lossless(x, wide)
    - dtype(out) != string # 1 and 1.0 are spelled differently
    - is_float(x) or not is_float(wide) or not is_int(out) or lossless(x, out) # integers wrap, floats do not
  emit: x if dtype(out) == dtype(x) else Cast(x, **rest)
  fires:
    - Cast(Cast(Relu(f16[2,3]), to=f32), to=f16) => Relu(_)
    - Cast(Cast(bool[2,3], to=i64), to=f32) => Cast(_, to=f32)
    - Cast(Cast(i32[2,3], to=i64), to=i8) => Cast(_, to=i8)
  skips:
    - Cast(Cast(f32[2,3], to=f16), to=f32) because lossless(x, wide)
    - Cast(Cast(i32[2,3], to=f32), to=i32) because lossless(x, wide)
    - Cast(Cast(i8[2,3], to=f32), to=string) because dtype(out) != string
    - Cast(Cast(i16[2,3], to=f32), to=u8)
      because is_float(x) or not is_float(wide) or not is_int(out) or lossless(x, out)

- rule: cast-of-fill
  doc: Casting a tensor that repeats one value is repeating that value, cast.
  exact: true
  match: Cast(ConstantOfShape(sizes, value=value), to=t)
  emit: Expand(Cast(FillValue(value), to=t), sizes)
  fires:
    - Cast(ConstantOfShape(Shape(f32[B,3]), value=const(f32[1], 2.5)), to=i32) => Expand(2, _)
    - Cast(ConstantOfShape(Shape(f32[B,3])), to=f16) => Expand(0, _)
