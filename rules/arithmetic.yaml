# Arithmetic that does nothing, or that can be done once on constants.
#
# An operand goes only if it does not enlarge the result. The sign of a zero may change, but NaN and
# infinity are not assumed away: for floats, x * 0 and x - x stay.

- define: is_ordinary(c)
  doc: Adding c is not an epsilon or a rounding trick, which work only in the order in which they are written.
  value: is_int(c) or 0.01 <= max(abs(e) for e in elements(c)) <= 100

- rule: add-zero
  doc: Adding or subtracting zero changes nothing.
  phase: clean
  match: x + c | x - c
  where:
    - is_neutral(c, 0, x)
  emit: x
  fires:
    - 0 + Abs(f32[N,3]) => Abs(_)
    - Abs(i64[2,3]) - const(i64[3], 0) => Abs(_)
  skips:
    - Abs(f32[3]) + const(f32[2,3], 0) because is_neutral(c, 0, x)
    - Abs(f32[2,N]) + const(f32[4], 0) because is_neutral(c, 0, x)
    - 0 - Abs(f32[3]) because is_neutral(c, 0, x)

- rule: times-one
  doc: Multiplying or dividing by one, or raising to it, changes nothing.
  phase: clean
  exact: true
  match: x * c | x / c | Pow(x, c)
  where:
    - is_neutral(c, 1, x)
  emit: x
  fires:
    - const(f32[3], 1) * Abs(f32[N,3]) => Abs(_)
    - Abs(i32[3]) / 1 => Abs(_)
    - Pow(Abs(f32[3]), 1) => Abs(_)
  skips:
    - Abs(f32[3]) * const(f32[1,1], 1) because is_neutral(c, 1, x)
    - Abs(f32[3]) * default(f32[], 1) because is_neutral(c, 1, x)
    - 1 / Abs(f32[3]) because is_neutral(c, 1, x)

- rule: lone-operand
  doc: The sum, mean, minimum or maximum of one tensor is that tensor.
  phase: clean
  match: Sum(x) | Mean(x) | Min(x) | Max(x) | Min(x, x) | Max(x, x)
  emit: x
  fires:
    - Sum(Mean(Abs(f32[3]))) => Abs(_)
    - x = Abs(f32[3]); Max(x, x) => Abs(_)
  skips:
    - Max(f32[3], f32[3]) because x

- rule: sum-of-two
  doc: A Sum of two operands is an Add, which other rules and runtimes know.
  exact: true
  match: Sum(a, b)
  emit: Add(a, b)
  fires:
    - Sum(f32[N,3], f32[3]) => _ + _

- rule: own-inverse
  doc: Negating twice, or taking the reciprocal twice, gives back the start.
  phase: clean
  match: Neg(Neg(x)) | Reciprocal(Reciprocal(x))
  emit: x
  fires:
    - Neg(Neg(Abs(i32[3]))) => Abs(_)
    - Reciprocal(Reciprocal(Exp(f32[3]))) => Exp(_)
  skips:
    - Neg(Relu(Neg(f32[3]))) because Neg(x)

- define: is_never_negative(x)
  doc: The operator that computes x gives no negative number.
  value: producer(x) == "Relu" or (is_float(x) and producer(x) in ["Abs", "Exp", "Sigmoid", "Softmax", "Softplus"])

- rule: idempotent
  doc: Rounding a whole number, rectifying one that is not negative, or the sign of a sign changes nothing.
  phase: clean
  cases:
    - match: Floor(x) | Ceil(x) | Round(x)
      where:
        - producer(x) in ["Floor", "Ceil", "Round"]
      emit: x
    - match: Abs(x) | Relu(x)
      where:
        - is_never_negative(x)
      emit: x
    - match: x = Sign(_); Sign(x)
      emit: x
  fires:
    - Floor(Ceil(f32[8])) => Ceil(_)
    - Relu(Abs(Sigmoid(f32[8]))) => Sigmoid(_)
    - Sign(Sign(Neg(f32[8]))) => Sign(Neg(_))
  skips:
    - Floor(Abs(f32[8])) because producer(x) in ["Floor", "Ceil", "Round"]
    # The absolute value of the lowest integer is negative.
    - Relu(Abs(i8[8])) because is_never_negative(x)

- rule: absolute-value
  doc: An absolute value does not depend on its operand's sign.
  phase: clean
  match: Abs(-x | Abs(x))
  emit: Abs(x)
  fires:
    - Abs(-Tanh(f32[8])) => Abs(Tanh(_))
    - Abs(Abs(i8[8] + 2)) => Abs(_ + 2)
  skips:
    - Abs(Tanh(-f32[8])) because -x

- rule: absorb-negation
  doc: A sum, or a product with a constant, takes over the sign of its operand.
  exact: true
  cases:
    - match: Plus(x, -y, sign)
      emit: Plus(x, y, -sign)
    - match: Times(-x, c, power) | -Times(x, c, power)
      where:
        - is_const(c) and is_float(c)
      emit: Times(x, -c, power)
  fires:
    - -Abs(f32[3]) + Exp(f32[2,3]) => Exp(_) - Abs(_)
    - Exp(f32[3]) - -Abs(f32[3]) => Exp(_) + Abs(_)
    - -Abs(f32[3]) / 4 => Abs(_) / -4
    - -(Abs(f32[3]) * 4) => Abs(_) * -4
  skips:
    - -f32[3] * f32[3] because is_const(c) and is_float(c)

- rule: times-reciprocal
  doc: Multiplying by a reciprocal is dividing.
  match: |
    r = Reciprocal(y) | 1 / y
    x * r
  where:
    - is_float(y)
    - uses(r) == 1
  emit: x / y
  fires:
    - Reciprocal(Exp(f32[2,1])) * Abs(f32[2,3]) => Abs(_) / Exp(_)
    - Abs(f32[3]) * (1 / Exp(f32[3])) => Abs(_) / Exp(_)
  skips:
    - i32[3] * (1 / i32[3]) because is_float(y)
    - r = Reciprocal(f32[3]); f32[3] * r, r because uses(r) == 1

- rule: merge-factors
  doc: Two constant factors are one.
  match: |
    y = Times(x, c, p)
    Times(y, d, q)
  where:
    - uses(y) == 1
    - is_const(c, d)
    - is_float(x) or p == q == 1
  emit: Times(x, Times(c, d, p * q), p)
  fires:
    - 2 * (Abs(f32[2,3]) * 3) => Abs(_) * 6
    - Abs(f32[2,3]) / 2 / 4 => Abs(_) / 8
    - Abs(f32[2,3]) * const(f32[3]) / const(f32[2,1], 1, 2) => Abs(_) * _
    - Abs(f32[2,3]) / 2 * 8 => Abs(_) / 0.25
    - Abs(i64[3]) * 2 * 4 => Abs(_) * 8
  skips:
    - y = f32[3] * 2; y * 3, y because uses(y) == 1
    - f32[3] * f32[3] * 2 because is_const(c, d)
    - i64[3] / 2 * 2 because is_float(x) or p == q == 1
    - f32[3] * 1e30 * 1e30 because emit
    - f32[2] * const(f32[2], [1, 1e-30]) * 1e-30 because emit

- rule: merge-addends
  doc: Two constant addends are one.
  match: Plus(Plus(x, c, s), d, t)
  where:
    - is_const(c, d)
    - is_ordinary(c) and is_ordinary(d)
  emit: Plus(x, Plus(c, d, s * t), s)
  fires:
    - 2 + (Abs(f32[2,3]) + const(f32[3])) => Abs(_) + _
    - Abs(i64[3]) - 2 + 5 => Abs(_) - -3
    - Abs(u8[3]) - 200 - 100 => Abs(_) - 44
  skips:
    - i64[3] + i64[3] + 2 because is_const(c, d)
    - f32[3] + 1 + 1e-8 because is_ordinary(c) and is_ordinary(d)
    - f32[3] + 12582912 - 12582912 because is_ordinary(c) and is_ordinary(d)

- rule: merge-affine
  doc: A constant factor distributes over a scale and a shift.
  match: Times(Plus(Times(x, a, p), b, sign), c, q)
  where:
    - is_const(a, b, c) and is_float(x)
    - is_ordinary(b) and is_ordinary(c)
  emit: Plus(Times(x, Times(a, c, p * q), p), Times(b, c, q), sign)
  fires:
    - (Abs(f32[2,3]) * 2 + 1) * 4 => Abs(_) * 8 + 4
    - (Abs(f32[2,3]) / 255 - const(f32[3])) / const(f32[3], 0.2, 0.3) => Abs(_) / _ - _
  skips:
    - (i32[3] * 2 + 1) / 4 because is_const(a, b, c) and is_float(x)
    - (f32[3] * -1 + 1) * -1e30 because is_ordinary(b) and is_ordinary(c)
