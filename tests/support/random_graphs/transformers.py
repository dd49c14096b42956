"""Motifs of attention blocks."""

import numpy as np

from support.random_graphs.builder import JITTER, frequent_motif, require
from support.random_graphs.layers import bias, swap_last
from support.random_graphs.shapes import END, shape_from

HEAD = 4


def heads_of(g, x, heads, biased):
    y = g.op("MatMul", x, g.weights([x.shape[-1], heads * HEAD], x.dtype))
    y = bias(g, y) if biased else y
    y = g.op("Reshape", y, shape_from(g, y, g.pick([0, 0, heads, HEAD], [[0], [1], -1, HEAD])))
    return g.op("Transpose", y, perm=[0, 2, 1, 3])


def repeated(g, x, times):
    """Grouped-query attention's copies of each head."""
    axis = g.near(2, 1)
    wide = g.op("Unsqueeze", x, axes=[axis])
    items = [[0], [1], [2], [3]]
    items.insert(axis, times)
    wide = g.op("Expand", wide, shape_from(g, x, items))
    return g.op("Reshape", wide, shape_from(g, x, [[0], x.shape[1] * times, [2], HEAD]))


def rotated(g, x, cos, sin):
    half = g.near(HEAD // 2, 1)
    front = g.op("Slice", x, starts=[0], ends=[half], axes=[3])
    back = g.op("Slice", x, starts=[half], ends=[g.pick(HEAD, END)], axes=[3])
    parts = [g.op("Neg", back), front]
    return x * cos + g.op("Concat", *g.near(parts, parts[::-1]), axis=3) * sin


def rotary_tables(g, x):
    shape = [g.pick(1, x.shape[0]), x.shape[2]]
    angles = g.input([*shape, HEAD // 2], x.dtype)
    other = g.input([*shape, HEAD // 2], x.dtype) if g.maybe(0.2) else angles
    angles = g.op("Concat", angles, other, axis=2)
    return [g.op("Unsqueeze", g.op(op, angles), axes=[1]) for op in ("Cos", "Sin")]


def masked(g, scores):
    """Some rows lose all their keys."""
    batch, heads, rows, keys = scores.shape
    shape = g.pick(
        [batch, 1, 1, keys], [batch, 1, rows, keys], [1, heads, rows, keys], [rows, keys]
    )
    if g.maybe(0.3):
        return scores + g.input(g.near(shape, [keys], [rows, 1]), scores.dtype)
    keep = g.input(shape, "bool")
    lowest = g.constant(g.pick(np.finfo(scores.dtype).min, -np.inf), scores.dtype)
    if g.maybe(0.3):
        return g.op("Where", keep, scores, lowest)
    return scores + g.op("Where", keep, g.constant(0, scores.dtype), lowest)


@frequent_motif
def attention(g, x):
    require(x.dtype in JITTER)
    if x.rank != 3 or not isinstance(x.shape[-1], int):
        x = g.input([g.pick("B", "B", 1, 2), g.pick("S", "S", 3), 8], x.dtype)
    heads, group, biased = g.pick(1, 2, 2), g.pick(1, 1, 2), g.maybe()
    memory = g.input([g.near(x.shape[0], 1), "T", x.shape[2]], x.dtype) if g.maybe(0.25) else x
    q = heads_of(g, x, heads * group, biased)
    k, v = (heads_of(g, memory, heads, g.near(biased, not biased)) for _ in "kv")
    if memory is x and g.maybe(0.3):
        tables = rotary_tables(g, q)
        q, k = rotated(g, q, *tables), rotated(g, k, *tables)
    if group > 1:
        k, v = repeated(g, k, group), repeated(g, v, group)

    k, scale = swap_last(g, k), g.near(HEAD**-0.5, 1.5, -0.5)
    if scale > 0 and g.maybe(0.3):
        scores = g.op("MatMul", q * scale**0.5, k * scale**0.5)
    else:
        scores = g.op("MatMul", q, k) * scale
    weights = g.op("Softmax", masked(g, scores) if g.maybe(0.7) else scores, axis=g.near(3, 2))
    if g.maybe(0.3):
        weights = g.op("Where", g.op("IsNaN", weights), g.constant(0, x.dtype), weights)
    y = g.op("MatMul", weights, v)
    if g.maybe(0.1):
        return y
    y = g.op("Transpose", y, perm=g.near([0, 2, 1, 3], [0, 2, 3, 1]))
    return g.op("Reshape", y, shape_from(g, y, g.pick([0, 0, -1], [[0], [1], [2, 3]])))
