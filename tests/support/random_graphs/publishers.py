"""Motifs in the spellings of Keras, JAX and Paddle."""

from support.random_graphs.builder import JITTER, motif, require


def ids_below(g, size, shape):
    return g.input(shape, "int64", lambda sizes: g.rng.integers(-size, size, sizes))


@motif
def one_hot_product(g, x):
    require(x.dtype in JITTER)
    ids = g.op("Unsqueeze", ids_below(g, 5, g.dims(2)), axes=[2])
    hot = g.op("Equal", ids, g.constant(g.near([0, 1, 2], [1, 2, 3], [0, 2, 1])))
    return g.op("MatMul", g.cast(hot, x.dtype), g.weights([3, 4], x.dtype))


@motif
def table(g, x):
    require(x.dtype in JITTER)
    rows = g.op("Gather", g.weights([5, 4], x.dtype), ids_below(g, 5, g.dims(g.pick(1, 2))))
    rows = rows - g.weights(g.broadcastable(rows), x.dtype)
    return g.op("Tanh", rows) if g.maybe() else rows


@motif
def line_convolution(g, x):
    require(x.dtype in JITTER)
    image = g.input(["B", 2, 1, g.pick(1, 3, "S")], x.dtype)
    y = g.op("Conv", image, g.weights([3, 2, 1, 1], x.dtype))
    if g.maybe():
        y = g.op("Squeeze", g.op("Transpose", y, perm=[0, 2, 3, 1]), axes=[1])
    else:
        y = g.op("Reshape", y, shape=g.near([0, 3, -1], [0, -1, 3]))
    return y + g.weights(g.broadcastable(y), x.dtype)


@motif
def einsum_attention(g, x):
    require(x.dtype in JITTER)
    x = g.input(["B", g.pick("S", 2), 4], x.dtype)
    q, k, v = (
        g.op("Einsum", x, g.weights([4, 2, 2], x.dtype), equation="abc,cde->abde") for _ in "qkv"
    )
    scores = g.op("Einsum", k, q * 0.5, equation=g.near("aecd,abcd->acbe", "aecd,abcd->aceb"))
    weights = g.op("Softmax", scores, axis=g.near(3, 2))
    y = g.op("Einsum", weights, v, equation=g.near("acbe,aecd->abcd", "aceb,aecd->abdc"))
    return g.op("Einsum", y, g.weights([2, 2, 4], x.dtype), equation="abcd,cde->abe")


@motif
def rotation_by_parts(g, x):
    require(x.dtype in JITTER)
    x = g.input(["B", 3, 3, 4], x.dtype)
    shape = g.near(g.pick([3, 2], [3, 1, 2], ["B", 1, 3, 2]), [3, 3, 2], [3, 1])
    cos, sin = g.input(shape, x.dtype), g.input(shape, x.dtype)
    interleaves = g.maybe()
    bounds = [(0, 4, 2), (1, 4, 2)] if interleaves else [(0, 2, 1), (2, 4, 1)]
    a, b = (g.op("Slice", x, starts=[s], ends=[e], axes=[3], steps=[n]) for s, e, n in bounds)
    parts = [a * cos - b * sin, b * cos + a * sin][:: g.near(1, -1)]
    if not interleaves:
        return g.op("Concat", *parts, axis=3)
    pairs = g.op("Concat", *(g.op("Unsqueeze", part, axes=[4]) for part in parts), axis=4)
    return g.op("Reshape", pairs, shape=[0, 3, 3, 4])
