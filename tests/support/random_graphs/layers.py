"""Motifs around matrix products, convolutions and normalizations."""

import numpy as np

from support.random_graphs.arithmetic import affine, clips, combine, gelu, operand
from support.random_graphs.builder import frequent_motif, motif, require
from support.random_graphs.shapes import shape_from, transpose


def swap_last(g, x):
    require(x.rank >= 2)
    return g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def scaled(g, x):
    return combine(g, x, g.constant(g.pick(2, 0.125, -3), x.dtype), ["Mul", "Div"])


def matrix(g, shape, dtype):
    if all(isinstance(d, int) for d in shape) and g.maybe(0.7):
        return g.weights(shape, dtype)
    return g.input(shape, dtype)


def addend(g, shape, dtype):
    """None, zeros, or a matrix."""
    if g.maybe(0.15):
        return g.constant(np.zeros(shape), dtype)
    return matrix(g, shape, dtype) if g.maybe(0.6) else None


def batch_norm(g, x):
    require(x.rank >= 2)
    scale, bias, mean, variance = (g.weights(x.shape[1:2], x.dtype, n == 3) for n in range(4))
    if g.maybe(0.1):
        return g.op("InstanceNormalization", x, scale, bias, epsilon=0.1)
    return g.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=g.pick(None, 0.1))


def per_channel(g, x):
    require(x.rank >= 2)
    ones = [1] * (x.rank - 2)
    shape = g.near(g.pick([x.shape[1], *ones], [1, x.shape[1], *ones]), x.shape[-1:], x.shape[1:2])
    return combine(g, x, g.weights(shape, x.dtype, positive=True))


def activation(g, x):
    op = g.pick("Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid")
    return g.op(op, x, alpha=g.pick(None, 0.3) if op in ("LeakyRelu", "HardSigmoid") else None)


def residual(g, x):
    return x + g.like(x)


def bias(g, x):
    return x + g.weights(x.shape[-1:], x.dtype)


def followed(g, x, *steps):
    for _ in range(g.pick(0, 1, 1, 2, 3)):
        x = g.pick(*steps)(g, x)
    return x


@frequent_motif
def matmul(g, x):
    x = followed(g, x, scaled, swap_last, transpose) if g.maybe() else x
    require(x.rank)
    k, n, batch = x.shape[-1], g.pick(1, 2, 4, x.shape[-1]), g.pick([], [], x.shape[:-2])
    if g.maybe(0.3):
        w = swap_last(g, matrix(g, [*batch, n, k], x.dtype))
    else:
        w = matrix(g, g.near([*batch, k, n], [k]), x.dtype)
    y = g.op("MatMul", x, scaled(g, w) if g.maybe(0.2) else w)
    return followed(g, y, scaled, bias, bias, affine, swap_last, activation, batch_norm, gelu)


@motif
def flattened_matmul(g, x):
    """The leading axes are made one for the product, and then parted again."""
    require(x.rank >= 3)
    last, n = x.rank - 1, g.pick(2, 3)
    if g.maybe():
        a = g.op("Reshape", x, shape_from(g, x, [-1, [last]]))
        b = matrix(g, [x.shape[last], n], x.dtype)
    else:
        batch = g.near(x.shape[:-2], x.shape[-3::-1], [1] * (x.rank - 2))
        w = matrix(g, [*batch, x.shape[last], n], x.dtype)
        a, b = (g.op("Reshape", y, shape_from(g, y, [-1, [last - 1], [last]])) for y in (x, w))
    leading = [[axis] for axis in range(last)]
    shape = shape_from(g, x, [*g.near(leading, leading[::-1]), n])
    return g.op("Reshape", g.op("MatMul", a, b), shape)


@motif
def gemm(g, x):
    require(x.rank >= 2)
    flat = x if x.rank == 2 else g.op("Reshape", x, shape_from(g, x, [-1, [x.rank - 1]]))
    if x.rank == 2:
        flat = followed(g, flat, scaled, swap_last, batch_norm, affine)
    trans_a, trans_b, n = int(x.rank == 2 and g.maybe(0.3)), g.pick(0, 1), g.pick(1, 3, 4)
    require(flat.rank == 2)
    k = flat.shape[1 - trans_a]
    w = matrix(g, [n, k] if trans_b else [k, n], x.dtype)
    c = addend(g, g.pick([n], [n], [1, n], []), x.dtype)
    factors = {"alpha": g.pick(None, None, 0.5), "beta": g.pick(None, None, 2.0, 0.0)}
    y = g.op("Gemm", flat, w, c, transA=trans_a, transB=trans_b, **factors)
    if x.rank > 2:
        y = g.op("Reshape", y, shape_from(g, x, [*([axis] for axis in range(x.rank - 1)), n]))
    return followed(g, y, scaled, bias, affine, swap_last, activation, batch_norm, residual)


@motif
def einsum(g, x):
    require(1 <= x.rank <= 4)
    left = "abcd"[: x.rank]
    sizes = dict(zip(left, x.shape, strict=True)) | {"n": g.pick(2, 3)}
    if g.maybe(0.15):
        kept = g.random.sample(left, g.pick(x.rank, x.rank - 1))
        return g.op("Einsum", x, equation=f"{left}->{''.join(kept)}")
    if g.maybe(0.15):
        other = g.input(g.near(x.shape[-1:], [1]), x.dtype)
        return g.op("Einsum", x, other, equation=f"{left},{left[-1]}->{g.near(left, left[::-1])}")
    right = g.pick(left[:-2], "") + g.pick(left[-1] + "n", "n" + left[-1], left[0] + "n")
    require(len(right) == 2 or all(a.size for a in x.arrays))  # an empty batch crashes onnxruntime
    result = left[:-1] + "n"
    result = g.near(result, result[::-1], left + "n", "n")
    equation = g.near(
        f"{left},{right}->{result}", f"{left},{right}", f"...{left[-1]},{right}->...n"
    )
    return g.op("Einsum", x, matrix(g, [sizes[c] for c in right], x.dtype), equation=equation)


def image(g, x):
    if x.rank in (3, 4) and isinstance(x.shape[1], int) and g.maybe(0.8):
        return x
    space = [g.pick(4, 5, 6, "T") for _ in range(g.pick(1, 2, 2))]
    return g.input([g.pick(1, 2, "B"), g.pick(2, 4), *space], x.dtype)


@motif
def pad(g, x):
    sides = [g.pick(0, 1, 1, 2) if axis > 1 else g.near(0, 1) for axis in [*range(x.rank)] * 2]
    sides = g.near(sides, [0] * len(sides), [*sides[:-1], -1])
    value = {
        "constant_value" if g.opset >= 11 else "value": g.near(
            g.pick(None, 0.0), 1.0, -9.0, -np.inf
        )
    }
    y = g.op("Pad", x, pads=sides, mode=g.near(None, "edge", "reflect"), **value)
    return pad(g, y) if g.maybe(0.15) else y


def window(g, x):
    space = range(x.rank - 2)
    kernel = [g.pick(1, 2, 3) for _ in space]
    pads = [g.random.randrange(size) for size in kernel * 2]
    padding = g.pick({}, {}, {"pads": pads}, {"auto_pad": g.pick("VALID", "SAME_UPPER")})
    return {"kernel_shape": kernel, "strides": [g.pick(1, 1, 2) for _ in space], **padding}


@frequent_motif
def convolution(g, x):
    x = image(g, x)
    x = followed(g, x, pad, pad, per_channel, batch_norm, scaled) if g.maybe() else x
    require(x.rank in (3, 4) and isinstance(x.shape[1], int))
    op, options = g.pick("Conv", "Conv", "ConvTranspose"), window(g, x)
    group = 2 if x.shape[1] % 2 == 0 and g.maybe(0.3) else 1
    maps = group * g.pick(1, 2, 4)
    channels = [maps, x.shape[1] // group] if op == "Conv" else [x.shape[1], maps // group]
    w = g.weights([*channels, *options["kernel_shape"]], x.dtype)
    b = addend(g, [maps], x.dtype)
    y = g.op(op, x, w, b, group=group, dilations=g.near(None, [2] * (x.rank - 2)), **options)
    return followed(g, y, batch_norm, batch_norm, per_channel, scaled, activation, clips, residual)


@motif
def pooling(g, x):
    x = image(g, x)
    x = pad(g, g.op("Relu", x) if g.maybe() else x) if g.maybe(0.8) else x
    op, options = g.pick("MaxPool", "AveragePool"), window(g, x)
    if op == "AveragePool":
        options["count_include_pad"] = g.pick(0, 1)
    return g.op(op, x, ceil_mode=g.near(0, 1), **options)


@motif
def normalization_chain(g, x):
    return followed(g, batch_norm(g, followed(g, x, per_channel)), per_channel, batch_norm, scaled)


@frequent_motif
def norm(g, x):
    """Layer or root-mean-square normalization, spelled out or not."""
    x = residual(g, bias(g, x) if g.maybe() else x) if g.maybe() else x
    require(x.rank)
    axes = g.near([g.spell(x.rank - 1, x.rank)], g.axes(x.rank), list(range(1, x.rank)))
    epsilon = g.pick(1e-5, 0.1)
    if g.maybe(0.3):
        op = g.pick("LayerNormalization", "LayerNormalization", "RMSNormalization")
        axis = g.near(-1, 0, -2)
        y = g.op(op, x, g.weights(x.shape[axis:], x.dtype), axis=axis, epsilon=epsilon)
    else:
        h = g.cast(x, "float32") if g.maybe(0.3) else x
        h = h - g.op("ReduceMean", h, axes=g.near(axes, [0])) if g.maybe() else h
        square = h * h if g.maybe() else g.op("Pow", h, g.constant(g.near(2, 4), h.dtype))
        mean = g.op("ReduceMean", square, axes=axes, keepdims=g.near(1, 0))
        root = g.op("Sqrt", mean + g.constant(np.full(g.near([], [1] * 4), epsilon), h.dtype))
        y = g.pick(lambda: h / root, lambda: h * g.op("Reciprocal", root), lambda: h * (1 / root))()
        y = y if y.dtype == x.dtype else g.cast(y, x.dtype)
    if g.maybe(0.7):
        y = y * (g.weights(x.shape[-1:], x.dtype) if g.maybe(0.8) else operand(g, y))
    return followed(g, y, bias, bias, scaled, affine)


def averaged(g, x, axes):
    if axes == list(range(2, x.rank)) and g.maybe():
        return g.op("GlobalAveragePool", x)
    if g.maybe(0.7):
        return g.op("ReduceMean", x, axes=axes)
    sizes = [x.shape[axis] for axis in axes]
    require(all(isinstance(size, int) for size in sizes))
    total = g.op("ReduceSum", x, axes=axes, keepdims=0) / (np.prod(sizes) + g.near(0, 1))
    return g.op("Unsqueeze", total, axes=axes)


@frequent_motif
def channel_norm(g, x):
    """Instance normalization, or layer normalization of any axis, in several spellings."""
    require(x.rank >= 2)
    axis = g.pick(1, x.rank - 1)
    axes = g.pick([axis], [k for k in range(1, x.rank) if k != axis] or [axis])
    shape = g.near([x.shape[axis], *[1] * (x.rank - 1 - axis)], x.shape[-1:])
    gamma, beta, mean = g.weights(shape, x.dtype), g.weights(shape, x.dtype), averaged(g, x, axes)
    centred = x - mean
    root = g.op("Sqrt", averaged(g, centred * centred, axes) + 0.1)
    if g.maybe(0.3):
        factor = g.op("Reciprocal", root) * gamma
        return x * factor + (beta - mean * factor)
    return g.pick(lambda: centred / root * gamma, lambda: centred * (gamma / root))() + beta


@motif
def group_norm(g, x):
    x = x if x.rank > 2 and g.maybe() else g.input(["B", 4, g.pick("S", 3), 2], x.dtype)
    require(all(array.size for array in x.arrays))  # or onnxruntime crashes on the original
    scale, shift = (g.constant([g.near(value, 2), value], x.dtype) for value in (1, 0))
    y = g.op("InstanceNormalization", g.op("Reshape", x, shape=[0, 2, -1]), scale, shift)
    shape = [x.shape[1], *[1] * (x.rank - 2)]
    y = g.op("Reshape", y, g.op("Shape", x))
    return y * g.weights(shape, x.dtype) + g.weights(shape, x.dtype)


@motif
def line_conv(g, x):
    """A 1-D convolution as TensorFlow exports it."""
    require(x.rank == 3)
    axis = g.pick(2, 3)
    w = g.weights([3, x.shape[1], 1, 1], x.dtype)
    y = g.op("Squeeze", g.op("Conv", g.op("Unsqueeze", x, axes=[axis]), w), axes=[axis])
    return followed(g, y, per_channel, per_channel, activation)


@motif
def biased_gelu(g, x):
    x = bias(g, x) if g.maybe(0.8) else x + operand(g, x)
    return gelu(g, x) if g.maybe() else g.op("Gelu", x, approximate=g.pick(None, "tanh"))


@motif
def quantized(g, x):
    scale, zero = g.constant(0.05, "float32"), g.constant(g.pick(0, 3), g.pick("int8", "uint8"))
    if g.maybe():
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero)
    codes = g.weights([*x.shape[-1:], 3], zero.dtype)
    return followed(
        g, g.op("MatMul", x, g.op("DequantizeLinear", codes, scale, zero)), scaled, bias
    )
