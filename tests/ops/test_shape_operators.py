"""Shape, layout and indexing operators, on what ONNX's conformance cases leave out."""

import itertools
import re

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.judge import assert_same_value, run_model

INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)
FLOATS = [np.float32, np.float64, np.float16]
DTYPES = [*FLOATS, np.int64, np.int32, np.uint8, bool, object]


class Graph:
    """Builds a model in which every node's outputs are outputs. Lists become constants."""

    def __init__(self, opset, **inputs):
        self.opset, self.nodes, self.constants = opset, [], []
        self.inputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ]

    def name(self, value):
        if isinstance(value, str):
            return value
        array = np.array(value, np.int64) if isinstance(value, list | int) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, op, *inputs, outputs=1, **parameters):
        """A parameter becomes an attribute or an input, whichever the opset has."""
        schema, inputs = onnx.defs.get_schema(op, self.opset), list(inputs)
        for port in schema.inputs[len(inputs) :]:
            inputs.append(parameters.pop(port.name, ""))
        while inputs and isinstance(inputs[-1], str) and not inputs[-1]:
            inputs.pop()
        names = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, map(self.name, inputs), names, **parameters))
        return names[0] if outputs == 1 else names

    def model(self):
        outputs = [onnx.ValueInfoProto(name=name) for node in self.nodes for name in node.output]
        graph = helper.make_graph(self.nodes, "g", self.inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def start_run(regraft, graph, status=0):
    for folder in ("in", "out"):
        (regraft.folder / folder).mkdir(exist_ok=True)
    model = regraft.file(graph.model())
    return regraft("run", model, "--inputs", "in", "--outputs", "out", status=status)


def run(regraft, graph):
    start_run(regraft, graph)
    count = sum(len(node.output) for node in graph.nodes)
    paths = [regraft.folder / f"out/output_{index}.pb" for index in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


class Cases:
    """Each add_* method adds one valid node with random data and parameters."""

    def __init__(self, opset, seed):
        self.g, self.rng, self.opset = Graph(opset), np.random.default_rng(seed), opset

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, least_rank=1, smallest=0):
        sizes = (smallest, 1, 2, 3, 3, 4, 5)
        return [self.pick(*sizes) for _ in range(self.int(least_rank, 4))]

    def data(self, shape, dtypes=None):
        dtypes = dtypes or (DTYPES if self.opset >= 9 else FLOATS)
        dtype, numbers = np.dtype(self.pick(*dtypes)), self.rng.integers(-9, 10, shape)
        if dtype.kind == "O":
            numbers = np.array([f"s{number}" for number in numbers.flat]).reshape(shape)
        return np.array(numbers > 0 if dtype.kind == "b" else numbers).astype(dtype)

    def like(self, x, shape):
        return self.data(shape, [x.dtype])

    def spelled(self, axis, rank):
        return axis - rank * self.int(0, self.opset >= 11)

    def axis(self, rank):
        return self.spelled(self.int(0, rank - 1), rank)

    def axes(self, rank):
        chosen = self.rng.permutation(rank)[: self.int(1, rank)]
        return [self.spelled(int(axis), rank) for axis in chosen]

    def indices(self, size, shape):
        return self.rng.integers(-size * (self.opset >= 11), size, shape)

    def add_slice(self):
        x = self.data(self.shape())
        axes, bounds = self.axes(x.ndim), (*range(-7, 8), INT64_MIN, INT64_MAX - 1)
        lists = {name: [self.pick(*bounds) for _ in axes] for name in ("starts", "ends")}
        if self.int(0, 3):
            lists["axes"] = axes
            if self.opset >= 10:
                lists["steps"] = [self.pick(1, 2, 3, -1, -1, -2, 100, -100) for _ in axes]
        self.g("Slice", x, **lists)

    def add_reshapes(self):
        x = self.data(self.shape(smallest=1))
        target = [0, *map(int, self.rng.permutation(x.shape[1:])), 1]
        target[self.int(0, x.ndim)] = -1
        self.g("Reshape", x, target)
        self.g("Flatten", x, axis=self.pick(self.axis(x.ndim), x.ndim))
        axes = self.axes(x.ndim + 1)
        unsqueezed = self.g("Unsqueeze", x, axes=[axis % (x.ndim + 1) for axis in axes])
        self.g("Squeeze", unsqueezed, axes=[axes[0] % (x.ndim + 1)])
        self.g("Squeeze", unsqueezed)

    def add_rearrangements(self):
        x = self.data(self.shape())
        self.g("Transpose", x)
        self.g("Transpose", x, perm=self.rng.permutation(x.ndim).tolist())
        self.g("Tile", x, [self.int(0, 3) for _ in x.shape])
        if self.opset >= 8:
            sizes = [self.int(1, 3) if size == 1 else self.pick(1, size) for size in x.shape]
            self.g("Expand", x, [2, *sizes][self.int(0, x.ndim) :])

    def add_blocks(self):
        block = self.int(1, 3)
        x = self.data([2, 2 * block**2, block, 2 * block], [np.float32])
        self.g("SpaceToDepth", x, blocksize=block)
        mode = {"mode": self.pick("DCR", "CRD")} if self.opset >= 11 else {}
        self.g("DepthToSpace", x, blocksize=block, **mode)

    def add_split_and_concat(self):
        shape, sizes = self.shape(), [self.int(0, 3) for _ in range(3)]
        axis = self.axis(len(shape))
        shape[axis] = sum(sizes)
        x = self.data(shape)
        parts = self.g("Split", x, split=sizes, axis=axis, outputs=3)
        self.g("Concat", *parts[::-1], axis=axis)
        uneven = {"num_outputs": 3} if self.opset >= 18 else {}
        shape[axis] = self.pick(5, 7, 8) if uneven else 6
        self.g("Split", self.data(shape), axis=axis, outputs=3, **uneven)

    def add_pad(self):
        mode = self.pick("constant", "reflect", "edge", *["wrap"] * (self.opset >= 19))
        x = self.data([size + 4 for size in self.shape()[:3]], [np.float32, np.float64])
        extra = {"axes": self.axes(x.ndim)} if self.opset >= 18 else {}
        least = -1 if mode == "constant" else 0
        pads = [self.int(least, 3) for _ in range(2 * len(extra.get("axes", x.shape)))]
        extra |= {"value": 1.5} if self.opset < 11 else {"constant_value": x.dtype.type(1.5)}
        self.g("Pad", x, pads=pads, mode=mode, **extra)

    def add_gathers(self):
        # onnxruntime's Gather copies only the first string of each slice.
        x = self.data(self.shape(smallest=1), [*FLOATS, np.int64, np.uint8, bool])
        axis = self.axis(x.ndim)
        self.g("Gather", x, self.indices(x.shape[axis], self.shape(0)[:2]), axis=axis)
        if self.opset < 12:
            return
        shape = [self.int(1, size) for size in x.shape]
        self.g("GatherElements", x, self.indices(x.shape[axis], shape), axis=axis)
        batch = self.int(0, x.ndim - 1)
        sizes = x.shape[batch : self.int(batch + 1, x.ndim)]
        tuples = np.stack([self.indices(size, [*x.shape[:batch], 3]) for size in sizes], -1)
        self.g("GatherND", x, tuples, batch_dims=batch)

    def add_scatters(self):
        if self.opset < 9:
            return
        reduction = self.pick("none", "add", "mul", "max", "min") if self.opset >= 18 else "none"
        extra = {} if reduction == "none" else {"reduction": reduction}
        x = self.data(self.shape(smallest=1), [np.float32, np.int64] if extra else None)
        axis, shape = self.axis(x.ndim), [self.int(1, size) for size in x.shape]
        shape[axis] = 4 if extra else 1
        op = "Scatter" if self.opset < 11 else "ScatterElements"
        self.g(op, x, self.indices(x.shape[axis], shape), self.like(x, shape), axis=axis, **extra)
        if self.opset >= 11:
            length, count = self.int(1, x.ndim), shape[axis]
            tuples = np.stack([self.indices(size, [count]) for size in x.shape[:length]], -1)
            self.g("ScatterND", x, tuples, self.like(x, [count, *x.shape[length:]]), **extra)

    def add_searches(self):
        x = self.data(self.shape(smallest=1), [np.float32])
        axis = self.axis(x.ndim)
        k = self.int(1, x.shape[axis])
        extra = {"k": k} if self.opset < 10 else {"K": [k]}
        extra |= {"largest": self.int(0, 1)} if self.opset >= 11 else {}
        self.g("TopK", x, axis=axis, outputs=2, **extra)
        if self.opset >= 11:
            along = self.pick({}, {"axis": axis})
            self.g("NonZero", x)
            self.g("Compress", x, self.data([k], [bool]), **along)
            few = self.data(x.shape, [np.int64]) % 2 if along else self.data(x.shape, [object])
            self.g("Unique", few, sorted=self.int(0, 1), outputs=4, **along)

    def add_others(self):
        if self.opset < 14:
            return
        x = self.data(self.shape(2, smallest=1), [np.float32, np.int64])
        self.g("Trilu", x, self.int(-6, 6), upper=self.int(0, 1))
        self.g("EyeLike", self.like(x, x.shape[:2]), k=self.int(-6, 6))
        time = self.int(0, 1)
        lengths = self.rng.integers(1, x.shape[time] + 1, x.shape[1 - time])
        self.g("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)
        self.g("OneHot", x.astype(np.int64), 5, [2, 7], axis=self.axis(x.ndim + 1))
        self.g("Range", self.int(-5, 5), self.int(-5, 5), self.pick(1, 2, -1, -3))
        self.g("Range", *np.float32([self.int(-5, 5), self.int(-5, 5), self.pick(0.75, -0.5)]))


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 13, 18, 21])
def test_random_nodes_agree_with_onnxruntime(regraft, opset):
    cases = Cases(opset, seed=opset)
    adders = [name for name in vars(Cases) if name.startswith("add_")] + ["add_slice"] * 3
    for name in adders * 8:
        getattr(cases, name)()
    (wanted,) = run_model(cases.g.model(), [{}])
    for got, (name, want) in zip(run(regraft, cases.g), wanted.items(), strict=True):
        assert_same_value(got, want, name)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_pads_may_be_wider_than_the_data_and_crop_first(regraft, mode):
    g, x = Graph(21), np.arange(12).reshape(3, 4)
    g("Pad", x, [7, -1, 0, 9], mode=mode)
    assert_same_value(run(regraft, g)[0], np.pad(x[:, 1:], [(7, 0), (0, 9)], mode))


def test_strings_are_gathered_and_padded(regraft):
    g, x = Graph(21), np.array([["a", "bb"], ["", "ccc"]], object)
    g("Pad", g("Gather", x, [-1, 0]), [0, 1, 0, 0])
    assert run(regraft, g)[1].tolist() == [["", "", "ccc"], ["", "a", "bb"]]


def test_a_squeeze_that_runtimes_disagree_on_is_not_evaluated(regraft):
    g = Graph(18)
    g("Squeeze", [[1, 2]], [])
    assert "Squeeze" in start_run(regraft, g, status=3).stderr


def test_one_hot_counts_from_the_end_only_since_opset_11(regraft):
    for opset, expected in ((9, [[0, 0]]), (11, [[0, 1]])):
        g = Graph(opset)
        g("OneHot", [-1], 2, [0, 1])
        assert run(regraft, g)[0].tolist() == expected


def test_an_integer_mean_rounds_down_and_does_not_overflow(regraft):
    g = Graph(29)
    g("ScatterElements", [INT64_MAX, -1], [0, 1], [INT64_MAX - 2, -2], reduction="mean")
    assert run(regraft, g)[0].tolist() == [INT64_MAX - 1, -2]


X = np.zeros((2, 3), np.float32)
INVALID = [
    ("Gather", [X, [2]], {}, "index 2 is outside an axis of size 2"),
    ("Gather", [X, [INT64_MIN]], {}, "is outside an axis"),
    ("Gather", [X[:0], [0]], {}, "outside an axis of size 0"),
    ("GatherElements", [X, [[-3]]], {}, "index -3 is outside"),
    ("GatherElements", [X, [[0, 0, 0, 0]]], {}, "larger than the data"),
    ("GatherND", [X, [[1, 3]]], {}, "index 3 is outside"),
    ("GatherND", [X, [[0, 0, 0]]], {}, "too long"),
    ("ScatterElements", [X, [[2]], X[:1, :1]], {}, "index 2 is outside"),
    ("ScatterND", [X, [[2]], X[:1]], {}, "index 2 is outside"),
    ("ScatterND", [X, [[1]], X], {}, "the updates"),
    ("TensorScatter", [X, X[:, :2], [0, 2]], {"axis": 1}, "does not fit"),
    ("Compress", [X, np.ones(3, bool)], {"axis": 0}, "index 2 is outside"),
    ("ReverseSequence", [X, [1, 3, 1]], {}, "length 3"),
    ("TopK", [X, [4]], {"outputs": 2}, "K is larger"),
    ("Reshape", [X, [4, -1]], {}, "element counts"),
    ("Reshape", [X, [-1, -1]], {}, "one -1"),
    ("Reshape", [X, [2**62, 2**62, -1]], {}, "impossible shape"),
    ("Reshape", [X[:0], [0, -1]], {}, "any size"),
    ("Squeeze", [X, [0]], {}, "removed axis"),
    ("Slice", [X, [0], [1], [0], [0]], {}, "a step is 0"),
    ("Split", [X, [1, 2]], {"outputs": 2}, "sum of the parts"),
    ("Concat", [X, X.T], {"axis": 0}, "not joined"),
    ("Concat", [X[:, :0], X[:0]], {"axis": 1}, "leaves a part of the result undefined"),
    ("Expand", [X, [3, 3]], {}, "do not broadcast"),
    ("Tile", [X, [1, -1]], {}, "negative"),
    ("Tile", [X, [1, INT64_MAX]], {}, "too large"),
    ("Pad", [X, [0, -4, 0, 0]], {}, "impossible shape"),
    ("Pad", [X, [0, INT64_MAX, 0, 1]], {}, "too large"),
    ("Pad", [X[:0], [1, 0, 0, 0]], {"mode": "edge"}, "no elements"),
    ("Range", [0, 1, 0], {}, "delta is 0"),
]


@pytest.mark.parametrize(("op", "inputs", "parameters", "cause"), INVALID)
def test_invalid_data_is_an_error_that_names_the_cause(regraft, op, inputs, parameters, cause):
    g = Graph(24)
    g(op, *inputs, **parameters)
    message = start_run(regraft, g, status=2).stderr
    assert op in message
    assert cause in message


def inferred(regraft, graph):
    """For each node's output, the text of its shape and of its contents or None."""
    facts = {}
    for line in regraft("show", "--listing=full", regraft.file(graph.model())).stdout.splitlines():
        if match := re.fullmatch(r"\s*(.*?) = .*  # (.*)", line):
            types = re.findall(r"\w+(\[.*?\])(?: = (\[.*?\]))?", match[2])
            facts |= zip(match[1].split(", "), types, strict=True)
    return facts


def value_of(text, sizes):
    functions = {"broadcast": lambda a, b: b if a == 1 else a}
    return eval(text.replace("/", "//"), functions | sizes)


def assert_inference_is_exact(regraft, graph, smallest):
    """Every shape is known in terms of `n` and `m`, and all that is stated is true."""
    facts = inferred(regraft, graph)
    sizes = [{"n": n, "m": m} for n, m in itertools.product((smallest, 1, 2, 3, 7), repeat=2)]
    feeds = [{"x": np.zeros((size["n"], size["m"], 6), np.float32)} for size in sizes]
    for size, outputs in zip(sizes, run_model(graph.model(), feeds), strict=True):
        for name, real in outputs.items():
            shape, contents = facts[name]
            assert value_of(shape, size) == list(real.shape), (name, shape, size)
            if contents:
                assert value_of(contents, size) == real.ravel().tolist(), (name, contents, size)


def symbolic_graph():
    g = Graph(18, x=["n", "m", 6])
    shape = g("Shape", "x")
    return g, shape, g("Slice", shape, [0], [1]), g("Gather", shape, [-2])


def test_symbolic_slices_agree_with_real_runs(regraft):
    g, _, n, m = symbolic_graph()
    bounds = [[0], [2], [-1], [-3], [INT64_MIN], [INT64_MAX - 1], n, m]
    bounds += [g("Neg", n), g("Neg", m), g("Sub", m, n), g("Sub", m, [1])]
    for start, end, step, axis in itertools.product(bounds, bounds, (1, 2, -1, -3), (1, 2)):
        g("Slice", "x", start, end, [axis], [step])
    assert_inference_is_exact(regraft, g, smallest=0)


def test_symbolic_shapes_and_contents_agree_with_real_runs(regraft):
    g, shape, n, m = symbolic_graph()
    for target in ([m, n, [-1]], [[0], [-1], [3]], [[-1], m], [g("Mul", n, m), [2], [-1]]):
        g("Reshape", "x", g("Concat", *target, axis=0))
    joined = g("Concat", "x", g("Slice", "x", [1], [INT64_MAX], [1]), axis=1)
    g("Reshape", g("Transpose", joined), g("Concat", [-1], n, axis=0))
    g("Flatten", joined, axis=2)
    g("Split", g("Tile", "x", [2, 1, 1]), g("Concat", n, n, axis=0), outputs=2)
    g("Split", g("Pad", "x", [0, 2, 0, 0, 0, 0]), axis=1, num_outputs=2, outputs=2)
    g("Pad", "x", g("Concat", n, [-1], axis=0), axes=[1])
    g("Tile", "x", shape)
    g("Expand", g("Unsqueeze", "x", [1]), g("Concat", m, [1, 1], axis=0))
    g("TopK", "x", m, axis=1, outputs=2)
    g("ConstantOfShape", g("Slice", shape, [-1], [INT64_MIN], [0], [-1]))
    size, rows = g("Size", "x"), g("Squeeze", n)
    for start, limit, delta in ((0, size, 1), (rows, size, 4), (rows, -2, -2), (0, size, rows)):
        g("Range", start, limit, delta)
    g("Range", rows, g("Add", rows, 3), 1)
    g("Range", g("CastLike", np.float32(-2), size), size, g("CastLike", np.float32(1), size))
    table = g("Transpose", g("Reshape", g("Tile", shape, [2]), [3, 2]))
    g("Gather", g("Concat", table, g("Expand", m, [2, 1]), axis=1), [[3, 0], [-2, 1]], axis=1)
    last = g("Split", table, [1, 2], axis=1, outputs=2)[1]
    assert_inference_is_exact(regraft, g, smallest=1)
    assert inferred(regraft, g)[last] == ("[2,2]", "[6,m,n,6]")


def test_common_idioms_get_the_plainest_shapes(regraft):
    g, _, n, m = symbolic_graph()
    longer = g("Concat", "x", "x", axis=1)
    plainest = {
        g("Slice", "x", [0], [2**31 - 1], [1]): "[n,m,6]",
        g("Slice", "x", [-1], [INT64_MIN], [1], [-1]): "[n,m,6]",
        g("Slice", "x", g("Neg", m), [INT64_MAX], [1]): "[n,m,6]",
        g("Slice", longer, m, [INT64_MAX], [1]): "[n,m,6]",
        g("Slice", longer, [0], [INT64_MAX], [1], [2]): "[n,m,6]",
        g("Slice", "x", [1], [INT64_MAX], [1]): "[n,max(m-1,0),6]",
        g("Reshape", longer, g("Concat", n, [-1, 4], axis=0)): "[n,3*m,4]",
        g("Reshape", g("Reshape", "x", [-1, 6]), g("Concat", [-1], m, [6], axis=0), allowzero=1): (
            "[n,m,6]"
        ),
    }
    facts = inferred(regraft, g)
    assert {name: facts[name][0] for name in plainest} == plainest


def test_a_target_that_may_be_minus_one_is_not_taken_for_a_size(regraft):
    g = Graph(18, x=["n", "m", 6])
    difference = g("Sub", g("Shape", "x", end=1), g("Shape", "x", start=1, end=2))
    result = g("Reshape", "x", g("Concat", difference, [6], axis=0))
    assert inferred(regraft, g)[result][0] == "[m*n,6]"


def test_equalities_are_learned_from_concat(regraft):
    g = Graph(18, x=["n", 2], y=["m", 3])
    g("Concat", "x", "y", axis=1)
    rows = g("Shape", "x", end=1), g("Shape", "y", end=1)
    facts = inferred(regraft, g)
    assert facts[rows[0]] == facts[rows[1]]
