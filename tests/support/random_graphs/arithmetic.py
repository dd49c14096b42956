"""Motifs of elementwise operators."""

import math

import numpy as np

from support.random_graphs.builder import JITTER, frequent_motif, motif, require

UNARY = ("Relu", "Neg", "Abs", "Sigmoid", "Tanh", "Erf", "Exp", "Identity", "Floor", "Sign")
TYPES = ("float32", "float16", "float64", "int64", "int32", "int8", "uint8", "bool")
COMPARISONS = ("Greater", "Less", "Equal", "GreaterOrEqual", "LessOrEqual")


def filled(g, x, number):
    return g.constant(np.full(g.broadcastable(x) if g.maybe() else [], number), x.dtype)


def operand(g, x):
    if g.maybe(0.4):
        return g.weights(g.broadcastable(x), x.dtype, positive=g.maybe())
    return g.like(x) if g.maybe(0.2) else filled(g, x, g.pick(2, 0.5, -1, 3, -0.25, 1, 0))


def combine(g, x, y, ops=("Add", "Sub", "Mul", "Div")):
    op = g.pick(*ops)
    x, y = (y, x) if g.maybe(0.3) else (x, y)
    if op == "Div":
        require(all(np.abs(array.astype(float)).min(initial=1) > 0.05 for array in y.arrays))
    return g.op(op, x, y)


def extreme_input(g, x):
    """Ties, infinities and NaN. What is made of it is too large to be built on."""
    numbers = [0, 1, -1, 2, np.nan, np.inf, -np.inf] if x.dtype in JITTER else [0, 1, -1, 2]
    return g.input(x.shape, x.dtype, lambda shape: g.rng.choice(numbers, shape))


@motif
def unary(g, x):
    op = g.pick(*UNARY)
    y = g.op(op, x)
    return g.op(g.pick(op, op, *UNARY), y) if g.maybe() else y


@motif
def elementwise(g, x):
    """One of those that rules move other operators across, or that only looks like one."""
    match g.pick("unary", "binary", "many", "slope", "like", "where", "cast", "clip", "axis"):
        case "unary":
            return g.op(g.pick(*UNARY), x)
        case "many":
            return g.op(g.pick("Sum", "Max", "Mean"), operand(g, x), x, operand(g, x))
        case "slope":
            y = g.op("PRelu", x, operand(g, x))
            require(y.shape == x.shape)  # onnxruntime lets the slope enlarge it; ONNX does not
            return y
        case "like":
            return combine(g, x, operand(g, x), ["CastLike"])
        case "where":
            return g.op("Where", g.weights(g.broadcastable(x), "bool"), x, operand(g, x))
        case "cast":
            return g.cast(x, g.pick(*TYPES))
        case "clip":
            return g.op("Clip", x, min=-0.5, max=1.0)
        case "axis":
            axis = g.axis(x.rank)
            scale = g.weights([x.shape[axis]], "float32", positive=True)
            return g.op("QuantizeLinear", x, scale, axis=axis)
    return combine(g, x, operand(g, x))


@motif
def affine(g, x):
    ops = g.pick(("Add", "Sub"), ("Mul", "Div"), ("Add", "Sub", "Mul", "Div"))
    for _ in range(g.pick(1, 2, 2, 3)):
        x = combine(g, x, operand(g, x), ops)
    return x


@motif
def neutral(g, x):
    x = extreme_input(g, x) if g.maybe(0.3) else x
    op, number = g.pick(("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Mul", 0), ("Mul", -1))
    if g.maybe(0.15):
        return g.op(g.pick("Sum", "Max", "Min", "Mean", "Dropout"), x)
    return combine(g, x, x if g.maybe(0.15) else filled(g, x, number), [op])


@motif
def negations(g, x):
    y = g.like(x)
    result = combine(g, g.op("Neg", x), g.op("Neg", y) if g.maybe() else operand(g, x))
    return g.op("Neg", result) if g.maybe() else result


@motif
def powers(g, x):
    x = g.op("Abs", x) + 0.5 if g.maybe(0.7) else x
    for _ in range(g.pick(1, 2)):
        op = g.pick("Pow", "Pow", "Sqrt", "Reciprocal", "Log", "Exp")
        x = g.op(op, x, filled(g, x, g.pick(1, 2, 0.5, -1, 0, 3))) if op == "Pow" else g.op(op, x)
    return combine(g, x, operand(g, x)) if g.maybe() else x


@motif
def clips(g, x):
    for _ in range(g.pick(1, 2, 2, 3)):
        low, high = g.pick(None, 0.0, -1.0, 1.0), g.pick(None, 6.0, 1.0, -0.5, 0.0)
        op = g.pick("Clip", "Clip", "Relu", "Min", "Max")
        if op in ("Min", "Max"):
            x = combine(g, x, filled(g, x, g.pick(0, 1, -1, 6)), [op])
        else:
            x = g.op(op, x, min=low, max=high) if op == "Clip" else g.op(op, x)
    return x


@motif
def casts(g, x):
    y = x
    for _ in range(g.pick(1, 1, 2)):
        y = g.cast(y, g.pick(x.dtype, *TYPES))
    return g.op("CastLike", y, x) if g.maybe(0.2) else g.cast(y, g.near(x.dtype, *TYPES))


@frequent_motif
def comparisons(g, x):
    x = g.cast(x, "int32") if g.maybe(0.2) else x
    a, b = (extreme_input(g, x), extreme_input(g, x)) if g.maybe(0.7) else (x, operand(g, x))
    test = g.op("Equal", a, a) if g.maybe(0.2) else g.op(g.pick(*COMPARISONS), a, g.near(b, a))
    if g.maybe():
        other = g.op(g.near("Equal", *COMPARISONS), *g.pick((a, b), (b, a), (a, a)))
        test = g.op(g.near("Or", "And", "Xor"), test, other)
    for _ in range(g.pick(0, 1, 1, 2)):
        test = g.op("Not", test)
    if g.maybe(0.3):
        test = combine(g, test, filled(g, test, g.maybe()), ["And", "Or", "Xor"])
    return g.op("Where", test, x, g.pick(x, operand(g, x))) if g.maybe(0.7) else test


@motif
def constant_choice(g, x):
    test = g.constant(np.full(g.broadcastable(x), g.maybe()), "bool")
    return g.op("Where", test, *g.random.sample([x, operand(g, x)], 2))


def product_of(g, *factors):
    first, second, third = g.random.sample(factors, 3)
    return first * second * third


@motif
def gelu(g, x):
    other, half = g.like(x) if g.maybe(0.05) else x, g.constant(g.near(0.5, 0.6), x.dtype)
    if g.maybe():
        root = g.near(math.sqrt(2), 1.3)
        curve = g.op("Erf", other / root if g.maybe() else other * (1 / root))
    else:
        cube = g.op("Pow", x, g.constant(g.near(3, 2), x.dtype)) if g.maybe() else x * x * x
        curve = g.op("Tanh", (other + cube * g.near(0.044715, 0.1)) * math.sqrt(2 / math.pi))
    return product_of(g, x, half, curve + g.near(1, 2))


@motif
def gated(g, x):
    other = g.like(x) if g.maybe(0.1) else x
    match g.pick("swish", "hard", "clip", "mish"):
        case "swish":
            return x * g.op("Sigmoid", other * g.pick(1.702, -1) if g.maybe() else other)
        case "hard":
            return x * g.op("HardSigmoid", other, alpha=g.near(1 / 6, None), beta=g.near(0.5, 0.4))
        case "clip":
            gate = g.op("Clip", other + g.near(3, 2), min=0.0, max=g.near(6.0, 3.0))
            return g.pick(lambda: x * gate / 6, lambda: gate / 6 * x, lambda: gate * (1 / 6))()
    return x * g.op("Tanh", g.op("Softplus", other))


@motif
def spelled_activations(g, x):
    x, one = extreme_input(g, x) if g.maybe(0.3) else x, g.near(1, 2)
    match g.pick("sigmoid", "softsign", "where", "max"):
        case "sigmoid":
            return 1 / (one + g.op("Exp", g.op(g.near("Neg", "Abs"), x)))
        case "softsign":
            return x / (one + g.op("Abs", x))
        case "where":
            test = g.op(g.pick(*COMPARISONS), x, filled(g, x, one - 1))
            return g.op("Where", test, *g.random.sample([x, x * g.pick(0.1, 2, 0)], 2))
    return g.op(g.near("Max", "Min"), x * g.pick(0.1, 0.1, 2, -1), x)


@motif
def softmax(g, x):
    axis = g.axis(x.rank)
    x = x - g.op("ReduceMax", x, axes=[g.near(axis, 0)]) if g.maybe() else x
    if g.maybe(0.3):
        powers = g.op("Exp", x)
        y = powers / g.op("ReduceSum", powers, axes=[axis], keepdims=g.near(1, 0))
    else:
        y = g.op("Softmax", x, axis=g.near(axis, None))
    return g.op("Log", y) if g.maybe() else y


@motif
def reduction(g, x):
    op = g.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
    x = g.op("Transpose", x) if g.maybe(0.3) else x
    for _ in range(g.pick(1, 1, 2)):
        axes, keep = g.axes(x.rank), g.pick(0, 1)
        x = g.op(op, x, axes=g.near(axes, None), keepdims=keep)
    return g.op("Squeeze" if keep else "Unsqueeze", x, axes=g.near(axes, [0])) if g.maybe() else x


@motif
def twins(g, x):
    """The same motif twice, or twice but for its random choices."""
    state = g.random.getstate(), g.rng.bit_generator.state
    first = g.apply_motif(x)
    if g.maybe(0.7):
        g.random.setstate(state[0])
    if g.maybe(0.7):
        g.rng.bit_generator.state = state[1]
    return first + g.apply_motif(x)


@motif
def of_constants(g, x):
    y = g.weights([d if isinstance(d, int) else 1 for d in x.shape], x.dtype)
    y = g.apply_motif(g.apply_motif(y))
    return x + y if y.shape == x.shape else y
