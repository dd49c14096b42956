- rule: never
  doc: No model has this rank, so with `--only never` nothing is rewritten.
  match: Neg(Neg(x))
  where:
    - rank(x) < 0
  emit: x
