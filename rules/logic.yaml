# Comparisons, boolean operators and Where.
#
# Every comparison with NaN is false, so for floats Not(Less) is not GreaterOrEqual.

- rule: double-not
  doc: Not undoes Not.
  phase: clean
  match: Not(Not(x))
  emit: x
  fires:
    - Not(Not(IsNaN(f32[3]))) => IsNaN(_)
  skips:
    - Not(IsNaN(f32[3])) because Not(x)

- rule: constant-logic
  doc: A constant operand of And, Or or Xor either decides the result or leaves it to the other.
  phase: clean
  cases:
    - match: And(x, x) | Or(x, x)
      emit: x
    - match: And(x, c)
      where:
        - fits(c, x)
        - all_equal(c, true) or all_equal(x, false)
      emit: x
    - match: Or(x, c)
      where:
        - fits(c, x)
        - all_equal(c, false) or all_equal(x, true)
      emit: x
    - match: Xor(x, c)
      where:
        - is_neutral(c, false, x)
      emit: x
  fires:
    - x = IsNaN(f32[3]); And(x, x) => IsNaN(_)
    - And(const(bool[3], true), IsNaN(f32[2,3])) => IsNaN(_)
    - Or(IsNaN(f32[N]), const(bool[], false)) => IsNaN(_)
    - Not(Or(bool[3], const(bool[3], true))) => Not([1,1,1])
    - Xor(IsNaN(f32[N]), const(bool[], false)) => IsNaN(_)
  skips:
    - And(bool[N], const(bool[3], true)) because fits(c, x)
    - Or(bool[N], const(bool[3], false)) because fits(c, x)
    - And(bool[2], const(bool[2], [0,1])) because all_equal(c, true) or all_equal(x, false)
    - Or(bool[2], const(bool[2], [0,1])) because all_equal(c, false) or all_equal(x, true)
    - Xor(bool[3], const(bool[], true)) because is_neutral(c, false, x)

- rule: decided-where
  doc: A Where whose condition is constant, or whose arms are equal, has no choice to make.
  phase: clean
  cases:
    - match: Where(c, a, b)
      where:
        - is_neutral(c, true, a) or (a == b and fits(c, a))
        - fits(b, a)
      emit: a
    - match: Where(c, a, b)
      where:
        - is_neutral(c, false, b)
        - fits(a, b)
      emit: b
  fires:
    - Where(const(bool[3], true), Abs(f32[2,3]), 0) => Abs(_)
    - Where(const(bool[], false), f32[3], Abs(f32[N,3])) => Abs(_)
    - x = Abs(f32[2,3]); Where(bool[3], x, x) => Abs(_)
  skips:
    - x = f32[3]; Where(bool[2,3], x, x) because is_neutral(c, true, a) or (a == b and fits(c, a))
    - Where(const(bool[2], [0,1]), f32[2], f32[2]) because is_neutral(c, false, b)
    - Where(const(bool[], true), f32[1], f32[N]) because fits(b, a)
    - Where(const(bool[], false), f32[N], f32[1]) because fits(a, b)

- rule: where-not
  doc: Negating the condition swaps the arms.
  match: Where(Not(c), a, b)
  emit: Where(c, b, a)
  fires:
    - Where(Not(IsNaN(f32[3])), Abs(f32[3]), 0) => Where(IsNaN(_), 0, Abs(_))
  skips:
    - Where(bool[3], f32[3], 0) because Not(c)

- rule: or-equal
  doc: Greater or equal is one comparison, and so is less or equal.
  phase: recognize
  exact: true
  cases:
    - match: Or(Greater(a, b), Equal(a, b))
      emit: GreaterOrEqual(a, b)
    - match: Or(Less(a, b), Equal(a, b))
      emit: LessOrEqual(a, b)
  fires:
    - a = Abs(f32[2,3]); b = Exp(f32[3]); Or(Greater(a, b), Equal(a, b)) => GreaterOrEqual(Abs(_), Exp(_))
    - a = Abs(i64[8]); Or(Equal(1, a), Less(a, 1)) => LessOrEqual(Abs(_), 1)
  skips:
    - a = f32[3]; Or(Greater(a, 1), Equal(a, 2)) because b
    - a = f32[3]; Or(Greater(a, 1), Equal(a, 1)) because target on onnx/11

- define: opposite_of(test)
  doc: The comparison of ordered values that holds where this one fails.
  value: |
    pairs = [["Less", "GreaterOrEqual"], ["Greater", "LessOrEqual"]]
    ([b for a, b in pairs if a == test] + [a for a, b in pairs if b == test])[0]

- rule: not-compare
  doc: Integers are ordered, so a negated comparison is the opposite one.
  match: Not(Op(test, a, b))
  where:
    - opposite = opposite_of(test)
    - is_int(a)
  emit: Op(opposite, a, b)
  fires:
    - Not(Less(i64[8], 1)) => GreaterOrEqual(_, 1)
    - Not(Greater(i32[8], 1)) => LessOrEqual(_, 1)
    - Not(GreaterOrEqual(i32[8], 1)) => Less(_, 1)
    - Not(LessOrEqual(u8[8], 1)) => Greater(_, 1) on onnxruntime@1.21
  skips:
    - Not(Less(f32[8], 1)) because is_int(a)

- rule: is-nan
  doc: NaN alone differs from itself.
  phase: recognize
  exact: true
  match: Not(Equal(x, x))
  emit: IsNaN(x)
  fires:
    - x = Sqrt(f32[8]); Not(Equal(x, x)) => IsNaN(Sqrt(_))
  skips:
    - Not(Equal(f32[8], f32[8])) because x
    - x = i32[8]; Not(Equal(x, x)) because emit
