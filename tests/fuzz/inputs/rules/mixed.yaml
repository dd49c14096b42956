- rule: double-negation
  doc: Two negations cancel.
  match: Neg(Neg(x))
  where: [is_float(x)]
  emit: x
  fires:
    - Relu(Neg(Neg(f32[2,3]))) => Relu(_)
  skips:
    - Neg(Neg(i32[2])) because is_float(x)
