# Activation functions that are spelled out become one operator.
#
# Softplus and Swish are left spelled out: onnxruntime runs those two slower than their parts.

- define: Gated(x, t)
  doc: x * (1 + t) / 2.
  forms:
    - is: 0.5 * x * (1 + t)
    - is: x * (1 + t) / 2 | x * ((1 + t) / 2) | x / 2 * (1 + t)
    - is: x * (0.5 + 0.5 * t)
    - is: 0.5 * (x + x * t) | 0.5 * x + 0.5 * x * t

- define: GeluCubic(x)
  doc: sqrt(2 / pi) * (x + 0.044715 * x^3).
  forms:
    - is: ~0.79788456 * (x + (~0.044715 * Pow(x, 3) | ~0.044715 * x * x * x))
    - is: ~0.79788456 * x * (1 + (~0.044715 * Pow(x, 2) | ~0.044715 * x * x))
    - is: ~0.79788456 * x + (~0.035677408 * Pow(x, 3) | ~0.035677408 * x * x * x)
    - is: x * (~0.79788456 + (~0.035677408 * Pow(x, 2) | ~0.035677408 * x * x))

- rule: gelu
  doc: GELU is x times the normal distribution function of x.
  phase: recognize
  match: Gated(x, Erf(x / ~sqrt(2) | x * ~sqrt(0.5)))
  emit: Gelu(x) | ms.Gelu(x)
  fires:
    - x = f32[2,8]; x * (Erf(x / 1.4142135) + 1) * 0.5 => Gelu(_)
    - x = f16[2,8]; x * (0.5 * (1 + Erf(x * 0.707))) => Gelu(_)
    - x = f32[8]; x / 2 * (1 + Erf(x / 1.4142135)) => Gelu(_)
    - x = f32[8]; (Erf(x * 0.70710678) * 0.5 + 0.5) * x => Gelu(_)
    - x = f32[8]; h = x * 0.5; h + h * Erf(x * 0.70710678) => Gelu(_)
    - x = f32[2,8]; x * 0.5 * (1 + Erf(x / 1.41421)) => ms.Gelu(_) on onnxruntime/17
  skips:
    - x = f32[2,8]; x * 0.5 * (1 + Erf(x / 1.4)) because ~sqrt(2)
    - f32[2,8] * 0.5 * (1 + Erf(f32[2,8] / 1.4142135)) because x
    - x = f32[2,8]; x * 0.5 * (1 + Erf(x / 1.4142135)) because target on onnx/17

- rule: gelu-tanh
  doc: GELU's usual approximation puts the tanh of a cubic in place of the error function.
  phase: recognize
  match: Gated(x, Tanh(GeluCubic(x)))
  emit: Gelu(x, approximate="tanh") | ms.FastGelu(x)
  fires:
    - x = f32[2,8]; 0.5 * x * (1 + Tanh(0.7978846 * (x + 0.044715 * Pow(x, 3)))) => Gelu(_, approximate="tanh")
    - x = f32[8]; x * (0.5 * (1 + Tanh(0.7978846 * (x + 0.044715 * (x * x * x))))) => Gelu(_, approximate="tanh")
    - x = f16[8]; 0.5 * x * (1 + Tanh(x * 0.7978846 * (1 + 0.044715 * x * x))) => Gelu(_, approximate="tanh")
    - x = f32[8]; 0.5 * x * (1 + Tanh(0.7978846 * x + 0.0356774 * Pow(x, 3))) => Gelu(_, approximate="tanh")
    - x = f32[8]; 0.5 * x * (1 + Tanh(x * (0.7978846 + 0.0356774 * x * x))) => ms.FastGelu(_) on onnxruntime/17
  skips:
    - x = f32[8]; 0.5 * x * (1 + Tanh(0.7978846 * (x + 0.044715 * Pow(x, 2)))) because 3

- rule: hard-sigmoid
  doc: HardSigmoid is a straight line, clipped to [0, 1].
  phase: recognize
  cases:
    - match: Clamped(Scaled(x, alpha) + c, 0, 1)
      where:
        - fits(c, x)
      emit: HardSigmoid(x, alpha=alpha, beta=scalar(c))
    - match: Scaled(Clamped(x + c, 0, top), alpha)
      where:
        - fits(c, x)
        - top > 0
        - abs(alpha * top - 1) < (1e-3 if dtype(x) == f16 else 1e-6)
      emit: HardSigmoid(x, alpha=alpha, beta=scalar(c) * alpha)
  fires:
    - Clip(f32[2,8] * 0.2 + 0.5, 0, 1) => HardSigmoid(_)
    - Clip(f32[2,8] + 3, 0, 6) / 6 => HardSigmoid(_, alpha=~(1 / 6))
    - 0.25 * Clip(1 + f32[2,8], 0, 4) => HardSigmoid(_, alpha=0.25, beta=0.25)
  skips:
    - Clip(f32[8] * 0.2 + const(f32[1,1], 0.5), 0, 1) because fits(c, x)
    - Clip(f32[8] + const(f32[1,1], 3), 0, 6) / 6 because fits(c, x)
    - Clip(f32[8] + 3, 0, -6) / -6 because top > 0
    - Clip(f32[8] + 3, 0, 6) / 5 because abs(alpha * top - 1) < (1e-3 if dtype(x) == f16 else 1e-6)

- rule: hard-swish
  doc: HardSwish is x * Clip(x + 3, 0, 6) / 6.
  phase: recognize
  cases:
    - match: x * HardSigmoid(x, alpha=~(1 / 6), beta=~0.5)
      emit: HardSwish(x)
    - match: |
        ramp = Clamped(x + 3, 0, 6)
        x * ramp / 6 | x / 6 * ramp | x * ramp * ~(1 / 6)
      emit: HardSwish(x) | x * HardSigmoid(x, alpha=1 / 6)
  fires:
    - x = f32[2,8]; HardSigmoid(x, alpha=0.16666667) * x => HardSwish(_)
    - x = f32[2,8]; x * Clip(x + 3, 0, 6) / 6 => HardSwish(_)
    - x = f32[2,8]; x * 0.16666667 * Clip(x + 3, 0, 6) => y * HardSigmoid(y, alpha=_) on onnx/13
  skips:
    - x = f32[2,8]; x * HardSigmoid(x) because ~(1 / 6)
    - x = i32[2,8]; x * Clip(x + 3, 0, 6) / 6 because emit

- rule: sigmoid
  doc: Sigmoid is 1 / (1 + exp(-x)).
  phase: recognize
  match: |
    d = 1 + Exp(-x | x * -1)
    1 / d | Reciprocal(d)
  emit: Sigmoid(x)
  fires:
    - 1 / (Exp(-f32[2,8]) + 1) => Sigmoid(_)
    - Reciprocal(1 + Exp(f32[2,8] * -1)) => Sigmoid(_)
  skips:
    - 1 / (1 + Exp(f32[2,8] * -2)) because -1

- rule: softsign
  doc: Softsign is x / (1 + |x|).
  phase: recognize
  match: x / (1 + Abs(x))
  emit: Softsign(x)
  fires:
    - x = f32[2,8]; x / (Abs(x) + 1) => Softsign(_)
  skips:
    - f32[2,8] / (1 + Abs(f32[2,8])) because x

- rule: mish
  doc: Mish is x * tanh(softplus(x)).
  phase: recognize
  match: x * Tanh(Softplus(x))
  emit: Mish(x)
  fires:
    - x = f32[2,8]; Tanh(Softplus(x)) * x => Mish(_)
  skips:
    - x = f32[2,8]; x * Tanh(Softplus(x)) because target on onnx/17

- rule: leaky-relu
  doc: LeakyRelu scales the negative elements, and keeps the others.
  phase: recognize
  cases:
    - match: |
        Where(Greater(x, 0) | GreaterOrEqual(x, 0), x, Scaled(x, alpha))
        | Where(Less(x, 0) | LessOrEqual(x, 0), Scaled(x, alpha), x)
      emit: LeakyRelu(x, alpha=alpha)
    - match: Max(Scaled(x, alpha), x)
      where:
        - 0 < alpha <= 1
      emit: LeakyRelu(x, alpha=alpha)
  fires:
    - x = f32[2,8]; Where(Greater(x, 0), x, x * 0.25) => LeakyRelu(_, alpha=0.25)
    - x = f32[2,8]; Where(Less(x, 0), x * 2, x) => LeakyRelu(_, alpha=2)
    - x = f32[2,8]; Max(x, x * 0.25) => LeakyRelu(_, alpha=0.25)
  skips:
    - x = f32[2,8]; Max(x, x * 2) because 0 < alpha <= 1
