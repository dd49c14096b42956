"""Motifs in the spellings of quantizers, and of PyTorch's pad, squeeze and slice assignment."""

import numpy as np
from onnx import helper, numpy_helper

from support.random_graphs.builder import motif, require
from support.random_graphs.shapes import END, reshape, shape_from, size_of, transpose


@motif
def requantized(g, x):
    require(x.dtype == "float32")
    dtype = g.pick("uint8", "uint8", "int8")

    def step():
        return g.constant(g.near(0.25, 0.5), "float32"), g.constant(g.near(9, 0), dtype)

    y = g.op("DequantizeLinear", g.input(x.shape, dtype), *step())
    y = g.pick(transpose, reshape, lambda g, y: y)(g, y)
    with g.exactly():
        y = g.op("DequantizeLinear", g.op("QuantizeLinear", y, *step()), *step())
    return y


@motif
def quantized_weight(g, x):
    require(x.dtype == "float32")
    shape, axis = [g.pick(1, 2, 2, 4) for _ in range(3)], g.pick(None, 0, 1, -1)
    scale = g.weights([] if axis is None else [shape[axis]], "float32", positive=True)
    w = g.op("DequantizeLinear", g.weights(shape, "int8"), scale, axis=axis)
    if g.maybe(0.3):
        return g.op("Gather", w, g.input(["B"], "int64", np.zeros), axis=g.axis(3))
    return g.pick(transpose, reshape)(g, w)


@motif
def computed_pad(g, x):
    require(x.rank and g.opset >= 11)
    amounts = [g.pick(0, 0, 1, [g.random.randrange(x.rank)]) for _ in range(2 * x.rank)]
    pairs = g.op("Reshape", shape_from(g, x, amounts), shape=[-1, 2])
    pairs = g.op("Slice", pairs, starts=[-1], ends=[-END], axes=[g.near(0, 1)], steps=[-1])
    return g.op("Pad", x, g.op("Reshape", g.op("Transpose", pairs), shape=[-1]))


@motif
def reshaped_fill(g, x):
    require(x.rank)
    value = numpy_helper.from_array(np.array([g.pick(0, 0, 1, 2)], x.dtype))
    axis = g.random.randrange(x.rank)
    source = g.like(x) if g.maybe() else x
    sizes = shape_from(g, source, [[k] for k in range(x.rank) if k != axis])
    fill = g.op("Unsqueeze", g.op("ConstantOfShape", sizes, value=value), axes=[axis])
    fill = (1 - fill) * 3 if g.maybe() else fill
    return x + fill if g.maybe(0.7) else x * fill


@motif
def assignment(g, x):
    require(2 <= x.rank <= 4)
    entries, cut = [], g.pick(None, g.random.randrange(x.rank))
    part = x if cut is None else g.op("Slice", x, starts=[1], ends=[2], axes=[cut])
    for axis in range(x.rank):
        end = g.op("Gather", g.op("Shape", x), g.constant(axis))
        count = g.op("Range", g.constant(0), end, g.constant(1))
        count = g.constant([1]) if axis == cut else count
        count = g.op("Reshape", count, shape=[-1] + [1] * (x.rank - 1 - axis))
        entries.append(g.op("Unsqueeze", g.op("Expand", count, g.op("Shape", part)), axes=[-1]))
    at = g.op("Concat", *g.near(entries, entries[::-1]), axis=-1)
    y = g.op("ScatterND", x, at, g.op("Abs", part))
    return g.op("ScatterND", y, at, part + 1) if g.maybe(0.3) else y


@motif
def enlarged(g, x):
    require(x.rank == 4 and g.opset >= 13)
    sizes = g.op("Shape", x) * g.constant([1, 1, g.pick(1, 2, 3), g.pick(2, 3)])
    placing = g.pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    options = {"mode": g.pick("nearest", "linear"), "coordinate_transformation_mode": placing}
    return g.op("Resize", x, sizes=sizes, **options)


@motif
def focus(g, x):
    require(x.rank == 4 and isinstance(x.shape[1], int))
    places = g.random.sample([[0, 0], [0, 1], [1, 0], g.near([1, 1], [0, 0])], 4)
    parts = [
        g.op("Slice", x, starts=at, ends=[END] * 2, axes=[2, 3], steps=[2, 2]) for at in places
    ]
    return g.op(
        "Conv", g.op("Concat", *parts, axis=1), g.weights([2, 4 * x.shape[1], 1, 1], x.dtype)
    )


@motif
def squeeze_if_single(g, x):
    require(x.rank > 1 and g.opset >= 11)
    rows = g.op("ReduceMax", x, axes=[0]) if g.maybe() else x
    branches = []
    for op, options in (("Squeeze", {"axes": [0]}), ("Identity", {})):
        with g.scope() as nodes:
            y = g.op(op, rows, **options)
        port = helper.make_tensor_value_info(y.name, y.info().type.tensor_type.elem_type, None)
        branches.append(helper.make_graph(nodes, "branch", [], [port]))
    test = g.op("Equal", size_of(g, rows, 0), g.constant(1))
    return transpose(g, g.op("If", test, then_branch=branches[0], else_branch=branches[1]))
