"""Motifs of attention blocks."""

import numpy as np

from support.random_graphs.builder import JITTER, frequent_motif, motif, require
from support.random_graphs.layers import bias, swap_last
from support.random_graphs.shapes import END, shape_from

HEAD = 8


def projected(g, x, heads, biased):
    y = g.op("MatMul", x, g.weights([x.shape[-1], heads * HEAD], x.dtype))
    return bias(g, y) if biased else y


def heads_of(g, x):
    items = g.pick([0, 0, x.shape[2] // HEAD, HEAD], [[0], [1], -1, HEAD])
    return g.op("Transpose", g.op("Reshape", x, shape_from(g, x, items)), perm=[0, 2, 1, 3])


def operands(g, x, heads, group):
    """Queries, keys and values, from one product or from three."""
    biased, counts = g.maybe(), [heads * group, heads, heads]
    if g.maybe(0.3):
        packed = projected(g, x, sum(counts), biased)
        if g.maybe():
            return g.op("Split", heads_of(g, packed), split=counts, axis=1, outputs=3)
        parts = g.op("Split", packed, split=[HEAD * n for n in counts], axis=2, outputs=3)
        return [heads_of(g, part) for part in g.near(parts, parts[::-1])]
    memory = g.input([g.near(x.shape[0], 1), "T", x.shape[2]], x.dtype) if g.maybe(0.25) else x
    q = projected(g, x, counts[0], biased)
    k, v = (projected(g, memory, heads, g.near(biased, not biased)) for _ in "kv")
    return [heads_of(g, it) for it in (q * 0.5 if g.maybe(0.2) else q, k, v)]


def after_cache(g, x):
    whole = g.op("Concat", g.input([*x.shape[:2], "P", HEAD], x.dtype), x, axis=2)
    if g.maybe(0.8):
        g.op("Identity", whole)  # which nothing reads, so that it becomes an output
    return whole


def repeated(g, x, times):
    """Grouped-query attention's copies of each head."""
    axis = g.near(2, 1)
    wide = g.op("Unsqueeze", x, axes=[axis])
    items = [[0], [1], [2], [3]]
    items.insert(axis, times)
    wide = g.op("Expand", wide, shape_from(g, x, items))
    return g.op("Reshape", wide, shape_from(g, x, [[0], x.shape[1] * times, [2], HEAD]))


def halves_swapped(g, x, size):
    half = g.near(size // 2, 1)
    front = g.op("Slice", x, starts=[0], ends=[half], axes=[3])
    back = g.op("Slice", x, starts=[half], ends=[g.pick(size, END)], axes=[3])
    parts = [g.op("Neg", back), front]
    return g.op("Concat", *g.near(parts, parts[::-1]), axis=3)


def neighbours_swapped(g, x, size):
    even, odd = (g.op("Slice", x, starts=[i], ends=[END], axes=[3], steps=[2]) for i in (0, 1))
    parts = [g.op("Unsqueeze", part, axes=[4]) for part in (g.op("Neg", odd), even)]
    pairs = g.op("Concat", *g.near(parts, parts[::-1]), axis=4)
    return g.op("Reshape", pairs, shape=[0, 0, 0, size])


def rotated(g, x, swapped, cos, sin):
    """The tables may be for the first part of each head alone."""
    size = cos.shape[3]
    part = x if size == HEAD else g.op("Slice", x, starts=[0], ends=[size], axes=[3])
    y = part * cos + swapped(g, part, size) * sin
    if size == HEAD:
        return y
    return g.op("Concat", y, g.op("Slice", x, starts=[size], ends=[END], axes=[3]), axis=3)


def rotary_tables(g, x):
    size = g.pick(HEAD, HEAD // 2)
    shape = [g.pick(1, x.shape[0]), x.shape[2], size // 2]
    if g.maybe(0.4):
        halves = (g.input([shape[0], 1, *shape[1:], 1], x.dtype) for _ in "cs")
        twice = (g.op("Tile", half, repeats=[1, 1, 1, 1, 2]) for half in halves)
        return [neighbours_swapped, *(g.op("Reshape", t, shape=[0, 0, 0, size]) for t in twice)]
    angles = g.input(shape, x.dtype)
    other = g.input(shape, x.dtype) if g.maybe(0.2) else angles
    angles = g.op("Concat", angles, other, axis=2)
    return [halves_swapped, *(g.op("Unsqueeze", g.op(f, angles), axes=[1]) for f in ("Cos", "Sin"))]


def masked(g, scores):
    """Some rows lose all their keys."""
    batch, heads, rows, keys = scores.shape
    shape = g.pick(
        [batch, 1, 1, keys], [batch, 1, rows, keys], [1, heads, rows, keys], [rows, keys]
    )
    if g.maybe(0.1):
        return scores + g.op(
            "Expand", g.constant(g.near(0, 1), scores.dtype), g.op("Shape", scores)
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
    group = g.pick(1, 1, 2)
    q, k, v = operands(g, x, g.pick(1, 2, 2), group)
    if q.shape[2] == k.shape[2] and g.maybe(0.3):
        tables = rotary_tables(g, q)
        q, k = rotated(g, q, *tables), rotated(g, k, *tables)
    if g.maybe(0.25):
        k, v = after_cache(g, k), after_cache(g, v)
    if group > 1:
        k, v = repeated(g, k, group), repeated(g, v, group)

    k, scale = swap_last(g, k), g.near(HEAD**-0.5, 1.5, -0.5)
    if scale > 0 and g.maybe(0.3):
        scores = g.op("MatMul", q * scale**0.5, k * scale**0.5)
    else:
        scores = g.op("MatMul", q, k) * scale
    if g.maybe(0.1):
        scores = g.op("Tanh", scores) * g.near(3.0, -3.0)
    for _ in range(g.pick(0, 1, 1, 1, 2)):
        scores = masked(g, scores)
    weights = g.op("Softmax", scores, axis=g.near(3, 2))
    if g.maybe(0.3):
        weights = g.op("Where", g.op("IsNaN", weights), g.constant(0, x.dtype), weights)
    y = g.op("MatMul", weights, v)
    if g.maybe(0.1):
        return y
    y = g.op("Transpose", y, perm=g.near([0, 2, 1, 3], [0, 2, 3, 1]))
    return g.op("Reshape", y, shape_from(g, y, g.pick([0, 0, -1], [[0], [1], [2, 3]])))


@motif
def other_attention(g, x):
    """On three axes, with the tokens last, or in windows."""
    require(x.dtype in JITTER)
    kind = g.pick("flat", "channels", "windows")
    batch = g.pick("B", "Z") if g.opset < 23 else "B"  # the standard operator takes no empty input
    leading = {"flat": [batch], "channels": ["B", 2], "windows": [4, 2]}[kind]
    tokens = 3 if kind == "windows" else g.pick("S", 3)
    q = g.input([*leading, tokens, 4], x.dtype)
    k, v = (g.pick(g.like, lambda y: g.op("Tanh", y))(q) for _ in "kv")
    scores = g.op("MatMul", q, swap_last(g, k)) * g.near(0.5, -0.5)
    if kind == "flat" and g.maybe():
        scores = scores + g.input(g.pick([leading[0], 1, tokens], [tokens, tokens]), x.dtype)
    if kind == "windows":
        scores = scores + g.weights([1, 2, 3, 3], x.dtype) if g.maybe() else scores
        mask = g.weights([g.near(1, 2), 2, g.near(1, 2), 3, 3], x.dtype)
        by_image = g.op("Reshape", scores, shape=[-1, 2, 2, 3, 3])
        scores = g.op("Reshape", by_image + mask, shape=[-1, 2, 3, 3])
    weights = g.op("Softmax", scores, axis=scores.rank - g.near(1, 2))
    if kind == "channels":
        return g.op("MatMul", swap_last(g, v), swap_last(g, weights))
    return g.op("MatMul", weights, v)
