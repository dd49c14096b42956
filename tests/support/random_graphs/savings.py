"""Motifs that do more work than they need: dropped rows, repeated heads and parallel branches."""

import math

from support.random_graphs.builder import frequent_motif, motif, require
from support.random_graphs.layers import (
    activation,
    batch_norm,
    bias,
    followed,
    matrix,
    residual,
    scaled,
    swap_last,
)
from support.random_graphs.shapes import END, shape_from, transpose


def linear(g, x, columns=4):
    require(x.rank)
    if x.rank == 2 and g.maybe():
        w, b = matrix(g, [columns, x.shape[1]], x.dtype), g.weights([columns], x.dtype)
        return g.op("Gemm", x, w, *g.pick([], [b]), transB=1)
    return g.op("MatMul", x, matrix(g, [x.shape[-1], columns], x.dtype))


def normalized(g, x):
    if g.maybe():
        return x - g.op("ReduceMean", x, axes=[g.axis(x.rank)])
    if g.maybe():
        return g.op("Softmax", x, axis=g.axis(x.rank))
    return g.op("LayerNormalization", x, g.weights(x.shape[-1:], x.dtype))


def merely_broadcast(g, x):
    return x * g.input([g.pick(d, 1, "U" if d == "B" else d) for d in x.shape], x.dtype)


@frequent_motif
def few_rows(g, x):
    steps = (linear, normalized, activation, bias, residual, transpose, merely_broadcast)
    x = followed(g, g.pick(*steps)(g, x), *steps)
    axis = g.axis(x.rank)
    if g.maybe():
        return g.op("Gather", x, g.constant(g.pick(0, -1, [0], [-1], [1], [0, 0])), axis=axis)
    start, end = g.pick((0, 1), (-1, END), (-2, END), (1, 2), (0, -1), (1, END))
    return g.op("Slice", x, starts=[start], ends=[end], axes=[axis])


@frequent_motif
def repeated_heads(g, x):
    """As either of PyTorch's exporters spells it. The sizes may come from another tensor."""
    shared, times, batch = g.pick(1, 2), g.pick(2, 3), g.pick("B", "Z", 2)
    tokens = g.pick("P", "Z", "T")
    keys = g.input([g.pick(batch, 1, "U"), shared, g.near(tokens, 1), 32], x.dtype)
    like = g.input([batch, 1, tokens, 1], x.dtype) if g.maybe() else keys
    wide = g.op("Unsqueeze", keys, axes=[2])
    wide = g.op("Expand", wide, shape_from(g, like, [[0], shared, times, [2], 32]))
    joined = shape_from(g, like, [[0], shared * times, [2], 32])
    keys = g.op("Reshape", wide, joined, allowzero=g.pick(None, 1, 1))
    if g.maybe(0.3):
        flat = swap_last(g, g.op("Reshape", keys, shape_from(g, like, [-1, [2], 32])))
        keys = g.op("Reshape", flat, shape_from(g, like, [[0], shared * times, 32, [2]]))
    keys = followed(g, keys, swap_last, scaled)
    rows = [g.pick(batch, 1), g.near(shared * times, 1), g.pick("S", "Z", 1), keys.shape[2]]
    left = followed(g, g.input(rows, x.dtype), scaled)
    if g.maybe(0.3):
        left = g.op("Softmax", left - g.pick(0.0, math.inf), axis=-1)
        left = g.op("Where", g.op("IsNaN", left), g.constant(0, x.dtype), left)
    return g.op("MatMul", left, keys)


@motif
def stretched_cache(g, x):
    """Either product with a cache that is broadcast to the sizes of another."""
    batch, tokens = g.pick("B", "Z", 1, 2), g.pick("P", "Z", "T", 1)
    like = g.input([batch, 2, g.pick("S", "Z", 1), tokens], x.dtype)
    sizes = shape_from(g, like, [[0], 2, [3], 4])
    cache = [g.pick(batch, "B", 1, "U"), g.near(2, 1), g.pick(tokens, "P", 1, "U"), g.near(4, 1)]
    cache = g.op("Reshape", g.op("Expand", g.input(cache, x.dtype), sizes), sizes, allowzero=1)
    if g.maybe():
        return g.op("MatMul", like, cache)
    queries = g.op("MatMul", like, g.op("Expand", g.weights([4], x.dtype), sizes))
    return g.op("MatMul", queries, swap_last(g, cache))


@motif
def normalized_columns(g, x):
    y = followed(g, linear(g, x), bias)
    if g.maybe():
        y = g.op("Reshape", y, g.constant(g.pick([-1, 1, 4], [-1, 2, 4], [-1, 4, 1], [-1, 2, 2])))
    return batch_norm(g, g.pick(swap_last, transpose)(g, y))


@motif
def adapter(g, x):
    side = linear(g, linear(g, x, 2) if g.maybe(0.8) else x, g.near(4, 1))
    return followed(g, linear(g, x), bias) + followed(g, side, scaled)


@motif
def conv_branches(g, x):
    x = g.input(["B", 4, "S", 4], x.dtype)
    group, stride = g.pick(1, 2, 4), g.near(1, 2)

    def branch(size):
        w = g.weights([4, 4 // group, size, size], x.dtype)
        pads = g.near([size // 2] * 4, [size - 1, size - 1, 0, 0])
        y = g.op("Conv", x, w, group=group, pads=pads, strides=[stride] * 2)
        return followed(g, y, batch_norm)

    y = branch(3) + branch(g.pick(1, 3))
    return y + batch_norm(g, x) if g.maybe() else y


@motif
def guarded_finite_attention(g, x):
    q = g.op("Sin", g.cast(g.input([g.pick("B", 2), 2, g.pick("S", 3), 4], "int64"), x.dtype))
    seen = g.input([g.pick(q.shape[0], 1), g.near(1, 2), g.pick(q.shape[2], 1), 1], "bool")
    fills = g.constant(0, x.dtype), g.constant(g.pick(-math.inf, -1e4), x.dtype)
    weights = g.op("Softmax", g.op("MatMul", q, swap_last(g, q)) + g.op("Where", seen, *fills))
    return g.op("MatMul", g.op("Where", g.op("IsNaN", weights), fills[0], weights), q)
