"""Motifs that move data, and that compute shapes."""

import numpy as np
from onnx import numpy_helper

from support.random_graphs.arithmetic import combine, elementwise, operand
from support.random_graphs.builder import frequent_motif, motif, require

END = 2**63 - 1


def size_of(g, x, axis):
    """As a list of one, in one of the ways that exporters spell it."""
    match g.pick("gather", "scalar", "slice", "window"):
        case "gather":
            return g.op("Gather", g.op("Shape", x), g.constant([g.spell(axis, x.rank)]))
        case "window" if g.opset >= 15:
            return g.op("Shape", x, start=g.spell(axis, x.rank), end=axis + 1)
        case "slice":
            return g.op("Slice", g.op("Shape", x), starts=[axis], ends=[axis + 1])
    return g.op("Unsqueeze", g.op("Gather", g.op("Shape", x), g.constant(axis)), axes=[0])


def shape_from(g, x, items):
    """Each item is a number, or a list of x's axes that stands for the product of their sizes."""

    def part(item):
        if isinstance(item, int):
            return g.constant([item])
        size, *others = (size_of(g, x, axis) for axis in item)
        for other in others:
            size = size * other
        return size

    require(items)
    if all(isinstance(item, int) for item in items):
        return g.constant(items)
    shape = g.op("Concat", *map(part, items), axis=0)
    return g.cast(g.cast(shape, g.pick("int32", "float32")), "int64") if g.maybe(0.1) else shape


@motif
def transpose(g, x):
    require(x.rank)
    return g.op("Transpose", x, perm=g.near(g.random.sample(range(x.rank), x.rank), None))


@motif
def reshape(g, x):
    order, items = list(range(x.rank)), []
    if g.maybe(0.15):
        g.random.shuffle(order)
    for axis in order:
        size = x.shape[axis]
        if items and isinstance(items[-1], list) and g.maybe(0.3):
            items[-1].append(axis)
        elif size in (4, 6, 8, 12) and g.maybe():
            items += g.random.sample([2, size // 2], 2)
        elif size != 1 or g.maybe():
            spellings = [[axis], [axis], size if isinstance(size, int) else [axis]]
            items.append(g.pick(*spellings, 0 if len(items) == axis else [axis]))
        items += [1] * g.maybe(0.1)
    if items and g.maybe():
        items[g.random.randrange(len(items))] = -1
    allowzero = 1 if g.opset >= 14 and g.maybe(0.2) else None
    y = g.op("Reshape", x, shape_from(g, x, items), allowzero=allowzero)
    # ONNX forbids a -1 beside a literal 0, and onnxruntime makes up a size for it.
    require(not (allowzero and -1 in items) or all(array.size for array in y.arrays))
    return y


@motif
def unit_axes(g, x):
    ones = [g.spell(axis, x.rank) for axis, size in enumerate(x.shape) if size == 1]
    if ones and g.maybe(0.6):
        return g.op("Squeeze", x, axes=g.near(g.random.sample(ones, g.pick(1, len(ones))), None))
    if g.maybe(0.25):
        return g.op("Flatten", x, axis=g.random.randint(0, x.rank))
    added = g.pick(1, 1, 2)
    require(x.rank + added <= 5)
    axes = g.random.sample(range(x.rank + added), added)
    return g.op("Unsqueeze", x, axes=[g.spell(axis, x.rank + added) for axis in axes])


@frequent_motif
def moves(g, x):
    for _ in range(g.pick(2, 3, 4)):
        x = g.pick(transpose, transpose, reshape, reshape, unit_axes, unit_axes, gather, cut)(g, x)
        if g.maybe(0.2):
            x = elementwise(g, x)
    return x


@motif
def there_and_back(g, x):
    def work(y, other):
        match g.pick("elementwise", "elementwise", "pair", "softmax", "concat", "pad", "none"):
            case "elementwise":
                return elementwise(g, y)
            case "pad":
                sides = [g.pick(0, 1) for _ in range(2 * y.rank)]
                return g.op("Pad", y, pads=sides, mode=g.pick(None, "edge"))
            case "pair":
                return combine(g, y, other(), ["Add", "Mul", "Sub"])
            case "softmax":
                return g.op("Softmax", y, axis=g.axis(y.rank))
            case "concat":
                return g.op("Concat", y, other(), axis=g.axis(y.rank))
        return y

    require(x.rank)
    if g.maybe(0.4):
        y = reshape(g, x)
        return g.op("Reshape", work(y, lambda: g.like(y)), g.op("Shape", x))
    perm = g.random.sample(range(x.rank), x.rank)
    y = g.op("Transpose", x, perm=perm)
    y = work(y, lambda: g.op("Transpose", g.like(x), perm=g.near(perm, perm[::-1])))
    return g.op("Transpose", y, perm=g.near(np.argsort(perm).tolist(), perm))


@motif
def cut(g, x):
    for _ in range(g.pick(1, 1, 2)):
        axes = g.axes(x.rank)
        windows = [(0, END, 1), (0, END, 1), (1, END, 1), (0, -1, 1), (0, 1, 1), (-1, END, 1)]
        windows += [(0, 2, 1), (0, 4, 1), (-3, 5, 1), (0, END, 2), (-1, -END, -1), (END, 0, -2)]
        starts, ends, steps = map(list, zip(*(g.pick(*windows) for _ in axes), strict=True))
        if len(axes) == 1 and g.maybe(0.25):
            ends = size_of(g, x, g.near(axes[0] % x.rank, 0))
        steps = None if set(steps) == {1} and g.maybe() else steps
        x = g.op("Slice", x, starts=starts, ends=ends, axes=axes, steps=steps)
    return x


@motif
def gather(g, x):
    axis = g.axis(x.rank)
    size = min(array.shape[axis] for array in x.arrays)
    everything = list(range(size))
    indices = g.pick(0, -1, size - 1, [0], [-1], everything, everything[::-1], [[0], [size - 1]])
    return g.op("Gather", x, g.constant(indices, g.near("int64", "int32")), axis=axis)


def pieces(g, x, axis):
    size = x.shape[axis]
    require(isinstance(size, int) and size > 1)
    edges = [0, *sorted(g.random.sample(range(1, size), min(size - 1, g.pick(1, 2)))), size]
    sizes = np.diff(edges).tolist()
    match g.pick("split", "split", "slice", "gather", "sequence"):
        case "split":
            even = {"num_outputs": 2} if g.opset >= 18 else {}
            if g.maybe(0.3):
                return g.op("Split", x, axis=axis, outputs=2, **even)
            return g.op("Split", x, split=sizes, axis=axis, outputs=len(sizes))
        case "slice":
            return [
                g.op("Slice", x, starts=[g.near(start, 0)], ends=[start + length], axes=[axis])
                for start, length in zip(edges, sizes, strict=False)
            ]
        case "gather":
            rows = [g.op("Gather", x, g.constant(at), axis=axis) for at in range(min(size, 4))]
            return [g.op("Unsqueeze", row, axes=[axis]) for row in rows] if g.maybe() else rows
    split = g.pick(sizes, sizes, 1, 2, None)
    parts = g.op("SplitToSequence", x, split=split, axis=axis, keepdims=g.pick(0, 1))
    count = len(parts.arrays[0])
    return [g.op("SequenceAt", parts, g.constant(g.spell(at, count))) for at in range(count)]


@motif
def apart_and_together(g, x):
    axis = g.axis(x.rank)
    parts = pieces(g, x, axis)
    if g.maybe(0.3):
        return parts[0] * parts[-1] if g.maybe() else g.pick(*parts)
    return g.op(
        "Concat", *g.pick(parts, parts, parts[::-1], parts[1:], [x, *parts]), axis=g.near(axis, 0)
    )


@motif
def together_and_apart(g, x):
    axis, parts = g.axis(x.rank), [x, *(g.like(x) for _ in range(g.pick(0, 1, 1, 2)))]
    if g.maybe(0.2):
        sequence = g.op("SequenceConstruct", *parts)
        if g.maybe():
            return g.op("SequenceAt", sequence, g.constant(g.axis(len(parts))))
        return g.op("ConcatFromSequence", sequence, axis=axis, new_axis=g.pick(0, 1))
    whole = g.op("Concat", *parts, axis=axis)
    match g.pick("concat", "pieces", "cut", "gather"):
        case "concat":
            return g.op("Concat", *g.random.sample([whole, x], 2), axis=g.near(axis, -1))
        case "pieces":
            return g.pick(*pieces(g, whole, axis))
        case "cut":
            return cut(g, whole)
    return gather(g, whole)


@motif
def expand(g, x):
    if g.maybe(0.2):
        return g.op("Tile", x, g.constant([g.near(1, 2) for _ in range(x.rank)]))
    small = x if g.maybe(0.3) else g.input([g.pick(d, 1) for d in x.shape], x.dtype)
    items = [g.pick([axis], [axis], 1) for axis in range(x.rank)]
    shape = shape_from(g, x, g.near(items, [2, *items], [1, *items], items[1:]))
    if g.maybe(0.3):  # PyTorch's way to turn -1 into 1
        one = numpy_helper.from_array(np.ones(1, "int64"))
        ones = g.op("ConstantOfShape", g.op("Shape", shape), value=one)
        shape = g.op("Where", g.op("Equal", shape, ones * -1), ones, shape)
    y = g.op("Expand", small, shape)
    return combine(g, y, x, ["Add", "Mul"]) if g.maybe() else elementwise(g, y)


@motif
def filled_like(g, x):
    value = numpy_helper.from_array(np.full(1, g.pick(0, 1, 2), x.dtype))
    y = g.op("ConstantOfShape", g.op("Shape", x), value=value)
    y = g.apply_motif(y) if g.maybe(0.3) else y
    return combine(g, g.pick(x, operand(g, x)), y)


@motif
def size_arithmetic(g, x):
    require(x.rank)
    size = size_of(g, x, g.random.randrange(x.rank))
    for _ in range(g.pick(1, 2, 3)):
        other = g.pick(size_of(g, x, g.random.randrange(x.rank)), g.constant([g.pick(1, 2, 3, -2)]))
        size = g.op(g.pick("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"), size, other)
    match g.pick("scale", "test", "slice", "range"):
        case "scale":
            return x * g.cast(size, x.dtype)
        case "test":
            test = g.op(g.pick("Equal", "Greater", "Less"), size, g.constant(g.pick(0, 1, 2)))
            return g.op("Where", test, x, g.op("Neg", x))
        case "slice":
            return g.op("Slice", x, starts=[g.pick(0, 1)], ends=size, axes=[g.axis(x.rank)])
    limit = g.op("Squeeze", size, axes=[0])
    places = g.op("Range", g.constant(g.pick(0, 0, 1)), limit, g.constant(g.pick(1, 1, 2)))
    return g.op("Gather", x, places, axis=g.axis(x.rank)) if g.maybe() else places


@motif
def repeat(g, x):
    """Each slice along an axis, or the whole axis, several times."""
    require(x.rank)
    axis, times = g.random.randrange(x.rank), g.pick(2, 3)
    at, items = g.pick(axis + 1, axis + 1, axis), [[n] for n in range(x.rank)]
    wide = g.op("Unsqueeze", x, axes=[at])
    wide = g.op("Expand", wide, shape_from(g, x, [*items[:at], times, *items[at:]]))
    items[axis] = x.shape[axis] * times if isinstance(x.shape[axis], int) else -1
    return g.op("Reshape", wide, shape_from(g, x, items))


@motif
def stacked(g, x):
    axis = g.random.randint(0, x.rank)
    parts = [g.op("Unsqueeze", y, axes=[axis]) for y in (x, g.like(x), g.like(x))]
    whole = g.op("Concat", *parts, axis=axis)
    whole = transpose(g, whole) if g.maybe(0.2) else whole
    return g.op("Gather", whole, g.constant(g.pick(0, 1, -1, [2], [[1]])), axis=axis)


@motif
def unpacked(g, x):
    """Queries, keys and values out of one tensor."""
    count, shape = g.pick(2, 3), g.dims(g.pick(1, 2, 3))
    shape.insert(at := g.random.randint(0, len(shape)), count)
    perm = g.random.sample(range(len(shape)), len(shape))
    packed = g.op("Transpose", g.input(shape, x.dtype), perm=perm)
    rows = [g.op("Gather", packed, g.constant(n), axis=perm.index(at)) for n in range(count)]
    return rows[0] * rows[1] - rows[-1]


@motif
def indexed_by_counting(g, x):
    def count(axis):
        limit = g.op("Squeeze", size_of(g, x, g.near(axis, 1 - axis)), axes=[0])
        places = g.op("Range", g.constant(g.near(0, 1)), limit, g.constant(1))
        return g.op("Unsqueeze", places, axes=[g.near(1 - axis, axis)])

    require(x.rank >= 2)
    rows, columns = count(0), count(1)
    if g.maybe(0.2):
        return g.op("And", g.op("GreaterOrEqual", rows, g.constant(0)), g.input([1], "bool"))
    if g.maybe():
        flat = g.op("Flatten", x, axis=2)
        return g.op("Gather", flat, rows * size_of(g, x, g.near(1, 0)) + columns, axis=0)
    both = g.op("Shape", rows + columns)
    grids = [g.op("Unsqueeze", g.op("Expand", it, both), axes=[-1]) for it in (rows, columns)]
    return g.op("GatherND", x, g.op("Concat", *g.near(grids, grids[::-1]), axis=-1))


@motif
def resize(g, x):
    require(g.opset >= 13 and x.rank == 4)
    scales = g.constant([1, 1, *(g.pick(1, 1, 1.1, 2) for _ in "hw")], "float32")
    placing = g.pick(None, "align_corners", "asymmetric", "pytorch_half_pixel")
    size = {"scales": scales} if g.maybe() else {"sizes": g.op("Shape", x)}
    mode = g.pick("nearest", "linear")
    return g.op("Resize", x, mode=mode, coordinate_transformation_mode=placing, **size)


@motif
def scatter(g, x):
    require(x.rank)
    rows = list(range(x.arrays[0].shape[0]))
    indices = g.constant([[row] for row in g.near(rows, rows[::-1], rows[1:])])
    reduction = g.near(None, "add") if g.opset >= 16 else None
    updates = g.input([indices.shape[0], *x.shape[1:]], x.dtype)
    return g.op("ScatterND", x, indices, updates, reduction=reduction)
