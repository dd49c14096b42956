"""Builds a graph node by node, running each in onnxruntime as it is added.

So a motif may be careless: a node that is invalid at any of the sizes rejects the motif. So does
one that would magnify rounding errors, which shows in a second run whose results are all jittered.
"""

import math
import random
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.judge import open_session, run_model

OPSETS = (10, 11, 12, 13, 14, 17, 17, 18, 18, 20, 21, 23, 24)
SYMBOLS = {"B": (2, 1, 3), "S": (5, 3, 1), "T": (3, 3, 4), "P": (2, 4, 1)}  # in each feed
SYMBOLS |= {"Z": (3, 0, 2), "U": (1, 1, 3)}  # one that may be empty, and one that broadcasts to B
FEEDS = 3
JITTER = {"float16": 1e-3, "float32": 1e-6, "float64": 1e-13}
TOLERANCE = {"float16": 4e-2, "float32": 2e-4, "float64": 1e-10}
LARGEST_VALUE, LARGEST_COUNT = 1e3, 20_000
MOTIFS = []


class Rejected(Exception):
    pass


def motif(function):
    """A motif takes the builder and a value, and returns the value that it makes."""
    MOTIFS.append(function)
    return function


def frequent_motif(function):
    """For those with many variants."""
    MOTIFS.extend([function] * 3)
    return function


def require(condition):
    if not condition:
        raise Rejected


def kind_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def is_close(got, want, tolerance):
    if got.shape != want.shape or got.dtype != want.dtype:
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    scale = float(np.abs(want[np.isfinite(want)]).max(initial=1))
    return np.allclose(got, want, rtol=0, atol=tolerance * scale, equal_nan=True)


def binary(op, swap=False):
    def method(self, other):
        other = other if isinstance(other, Value) else self.g.constant(other, self.dtype)
        turn = swap or (op in ("Add", "Mul") and self.g.maybe(0.3))
        return self.g.op(op, *((other, self) if turn else (self, other)))

    return method


@dataclass(eq=False)
class Value:
    g: "Builder"
    name: str
    arrays: list  # one for each feed, and then the jittered ones
    tolerance: float = 0  # that of the narrowest float type on the way here

    @property
    def dtype(self):
        return self.arrays[0].dtype.name

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        """Each axis is a number, a symbol, or else the tuple of its sizes."""
        names = {sizes: name for name, sizes in SYMBOLS.items()}
        axes = zip(*(array.shape for array in self.arrays[:FEEDS]), strict=True)
        return [sizes[0] if len(set(sizes)) == 1 else names.get(sizes, sizes) for sizes in axes]

    def info(self):
        return helper.make_tensor_value_info(self.name, kind_of(self.dtype), [None] * self.rank)

    __add__, __sub__, __mul__, __truediv__ = map(binary, ("Add", "Sub", "Mul", "Div"))
    __radd__, __rsub__, __rmul__, __rtruediv__ = (
        binary(op, swap=True) for op in ("Add", "Sub", "Mul", "Div")
    )


@dataclass
class Case:
    model: onnx.ModelProto
    feeds: list
    outputs: list

    def differences(self, model):
        """The outputs that `model` gets wrong."""
        return [
            f"{output.name} in feed {turn}"
            for turn, results in enumerate(run_model(model, self.feeds))
            for output in self.outputs
            if not is_close(results[output.name], output.arrays[turn], output.tolerance)
        ]


@cache
def session_for(model_bytes):
    return open_session(onnx.load_from_string(model_bytes))


def reads(node):
    """Its inputs, and what its subgraphs capture."""
    names = dict.fromkeys(node.input)
    for graph in (attribute.g for attribute in node.attribute):
        own = {value.name for value in graph.input} | {n for it in graph.node for n in it.output}
        names |= {name: None for inner in graph.node for name in reads(inner) if name not in own}
    return [name for name in names if name]


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(self.random.getrandbits(64))
        self.opset = self.pick(*OPSETS)
        self.dtype = self.pick(*["float32"] * 7, "float16", "float64", "int64", "int32")
        self.numbers, self.values, self.is_closed = count(), {}, False
        self.has_empty_axes, self.shares_names = self.maybe(0.25), self.maybe(0.3)
        self.jitters = True
        self.nodes, self.inputs, self.initializers, self.functions, self.pool = [], [], [], [], []

    # Choices

    def pick(self, *choices):
        return self.random.choice(choices)

    def maybe(self, chance=0.5):
        return self.random.random() < chance

    def near(self, usual, *misses):
        return self.pick(*misses) if self.maybe(0.1) else usual

    def axis(self, rank):
        require(rank)
        return self.spell(self.random.randrange(rank), rank)

    def axes(self, rank):
        require(rank)
        chosen = self.random.sample(range(rank), min(rank, self.pick(1, 1, 2, 3)))
        return [self.spell(axis, rank) for axis in chosen]

    def spell(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.maybe(0.3) else axis

    def dims(self, rank):
        empty = ["Z", "Z", "Z"] if self.has_empty_axes else []
        return [self.pick(1, 1, 2, 2, 3, 4, 4, 6, 32, "B", "S", "T", *empty) for _ in range(rank)]

    def broadcastable(self, x):
        """A static shape that goes with x's, and now and then enlarges it."""
        shape = [d if isinstance(d, int) and self.maybe(0.4) else 1 for d in x.shape]
        shape = shape[self.random.randint(0, x.rank) :]
        return self.near(shape, [1] * (x.rank + 1), [2 if d == 1 else 1 for d in x.shape])

    # Leaves

    def _value(self, stem, arrays, tolerance=0):
        value = Value(self, f"{stem}{next(self.numbers)}", arrays, tolerance)
        self.values[value.name] = value
        return value

    def _data(self, shape, dtype, spread=1):
        if dtype == "bool":
            return np.asarray(self.rng.random(shape) < 0.6)
        scale = spread if dtype in JITTER else 4
        return np.asarray(scale * self.rng.standard_normal(shape)).astype(dtype)

    def _declared(self, size):
        if isinstance(size, int):
            return size
        if size == "U" or (self.shares_names and self.maybe(0.7)):
            return "B"
        return "n{}_{}_{}".format(*size) if isinstance(size, tuple) else size

    def input(self, shape, dtype=None, fill=None):
        """`fill` makes the array for a shape."""
        require(not self.is_closed)
        dtype = dtype or self.dtype
        sizes = [[d] * FEEDS if isinstance(d, int) else SYMBOLS.get(d, d) for d in shape]
        shapes = [[size[n] for size in sizes] for n in range(FEEDS)]
        require(max(map(math.prod, shapes)) <= LARGEST_COUNT)
        arrays = [np.asarray(fill(s), dtype) if fill else self._data(s, dtype) for s in shapes]
        value = self._value("x", arrays * 2)
        declared = [None if self.maybe(0.03) else self._declared(d) for d in shape]
        self.inputs.append(helper.make_tensor_value_info(value.name, kind_of(dtype), declared))
        return value

    def constant(self, data, dtype="int64"):
        require(dtype in JITTER or np.isfinite(data).all())
        array = np.asarray(data).astype(dtype)
        value = self._value("c", [array] * 2 * FEEDS)
        tensor = numpy_helper.from_array(array, value.name)
        if self.is_closed or self.maybe(0.2):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
            return value
        self.initializers.append(tensor)
        if dtype in JITTER and self.maybe(0.03):  # only a default, which the feeds override
            value.arrays = [np.asarray(array + 0.5, dtype)] * 2 * FEEDS
            self.inputs.append(
                helper.make_tensor_value_info(value.name, tensor.data_type, array.shape)
            )
        return value

    def weights(self, shape, dtype, positive=False):
        require(all(isinstance(d, int) for d in shape))
        data = self._data(shape, dtype, 0.5)
        return self.constant(np.abs(data) + 0.5 if positive else data, dtype)

    def like(self, x):
        """Something with x's type and shape: a value that there is, or a new input."""
        twins = [v for v in self.pool if (v.shape, v.dtype) == (x.shape, x.dtype)]
        use_twin = twins and not self.is_closed and self.maybe(0.7)
        shape = ["U" if d == "B" and self.shares_names and self.maybe() else d for d in x.shape]
        return self.pick(*twins) if use_twin else self.input(shape, x.dtype)

    def cast(self, x, dtype):
        return self.op("Cast", x, to=kind_of(dtype))

    # Nodes

    def op(self, op, *inputs, outputs=None, domain="", inner=(), **attributes):
        """A keyword names an attribute or an input, whichever it is in this opset.

        `inner` holds the results of the node's subgraphs or function.
        """
        inputs, attributes = list(inputs), {k: v for k, v in attributes.items() if v is not None}
        if not domain:
            require(onnx.defs.has(op, self.opset))
            for index, port in enumerate(onnx.defs.get_schema(op, self.opset).inputs):
                if (given := attributes.pop(port.name, None)) is not None:
                    dtype = inputs[0].dtype if isinstance(given, float) else "int64"
                    inputs += [None] * (index - len(inputs))
                    inputs.append(
                        given if isinstance(given, Value) else self.constant(given, dtype)
                    )
        require(not any(isinstance(it, Value) or it == [] for it in attributes.values()))
        if op == "Squeeze" and self.opset < 11 and "axes" in attributes:
            attributes["axes"].sort()  # or onnx's own inference, and so its checker, goes wrong
        names = [x.name if x else "" for x in inputs]
        node = helper.make_node(op, names, [], domain=domain, **attributes)
        results = self._results(node, outputs or 1, inner)
        if op.startswith("Cast") and inputs[0].dtype in JITTER and "int" in results[0].dtype:
            # Out of the integer's range the result is undefined.
            require(all(map(np.array_equal, map(np.trunc, inputs[0].arrays), results[0].arrays)))
        node.output.extend(result.name for result in results)
        self.nodes.append(node)
        return results if outputs else results[0]

    def _results(self, node, outputs, inner):
        sources = [self.values[name] for name in reads(node)]
        results = []
        for arrays in zip(*self._run(node, sources, outputs), strict=True):
            tolerance = max([0, *(source.tolerance for source in (*sources, *inner))])
            if isinstance(arrays[0], np.ndarray):
                tolerance = max(tolerance, TOLERANCE.get(arrays[0].dtype.name, 0))
                arrays = self._screened(arrays, tolerance)
            results.append(self._value(node.op_type.lower(), arrays, tolerance))
        return results

    def _run(self, node, sources, outputs):
        probe = onnx.NodeProto()
        probe.CopyFrom(node)
        probe.output.extend(f"out{index}" for index in range(outputs))
        names = {source.name: source.name for source in sources}
        if not any(attribute.HasField("g") for attribute in node.attribute):
            names = {name: f"in{index}" for index, name in enumerate(names)}  # to share sessions
            probe.input[:] = [names.get(name, "") for name in node.input]
        ports = [
            helper.make_tensor_sequence_value_info(name, kind_of(x.arrays[0][0].dtype), None)
            if isinstance(x.arrays[0], list)
            else helper.make_tensor_value_info(name, kind_of(x.dtype), None)
            for name, x in zip(names.values(), sources, strict=True)
        ]
        ends = [onnx.ValueInfoProto(name=name) for name in probe.output]
        try:
            session = session_for(self._model([probe], ports, ends).SerializeToString())
            return [
                session.run(None, {names[x.name]: x.arrays[turn] for x in sources})
                for turn in range(2 * FEEDS)
            ]
        except Exception:  # onnxruntime's errors share no narrower base
            raise Rejected from None

    def _screened(self, arrays, tolerance):
        exact, jittered = list(arrays[:FEEDS]), list(arrays[FEEDS:])
        require(len({array.ndim for array in exact}) == 1)
        require(all(array.size <= LARGEST_COUNT for array in exact))
        require(exact[0].size and (self.has_empty_axes or all(array.size for array in exact)))
        require(all(map(is_close, jittered, exact, [tolerance / 4] * FEEDS)))
        if not self.jitters:
            return exact + exact
        if jitter := JITTER.get(exact[0].dtype.name):
            noise = [1 + jitter * self.rng.uniform(-1, 1, array.shape) for array in exact]
            with np.errstate(over="ignore"):
                jittered = [
                    np.asarray(a * n, a.dtype) for a, n in zip(jittered, noise, strict=True)
                ]
        else:  # far from overflow, which can trap
            require(all(np.abs(a.astype(float)).max(initial=0) <= LARGEST_COUNT for a in exact))
        return exact + jittered

    # Graphs

    @contextmanager
    def scope(self, closed=False):
        """Collects a subgraph's nodes. A closed one can read nothing from outside."""
        outer = self.nodes, self.is_closed
        self.nodes, self.is_closed = [], closed or self.is_closed
        try:
            yield self.nodes
        finally:
            self.nodes, self.is_closed = outer

    @contextmanager
    def exactly(self):
        """For floats whose every rounding must be kept, so that none need be allowed for."""
        self.jitters = False
        try:
            yield
        finally:
            self.jitters = True

    def parameter(self, arrays, tolerance=0):
        return self._value("p", arrays, tolerance)

    def apply_motif(self, x):
        """One that fits x, if a few tries find it."""
        for _ in range(4):
            lists = (self.nodes, self.inputs, self.initializers, self.functions)
            lengths = list(map(len, lists))
            with suppress(Rejected):
                return self.pick(*MOTIFS)(self, x)
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
        return x

    def grow(self):
        if not self.pool or self.maybe(0.12):
            self.pool.append(self.input(self.dims(self.pick(1, 2, 2, 3, 3, 4, 4))))
        result = self.apply_motif(self.pool[-1] if self.maybe(0.75) else self.pick(*self.pool))
        if all(
            np.abs(array.astype(float)).max(initial=0) < LARGEST_VALUE for array in result.arrays
        ):
            self.pool.append(result)

    def _model(self, nodes, inputs, outputs, initializers=()):
        graph = helper.make_graph(nodes, "g", inputs, outputs, initializers)
        used = {node.domain for node in nodes} | {function.domain for function in self.functions}
        opsets = [helper.make_opsetid(d, 1 if d else self.opset) for d in sorted(used | {""})]
        functions = self.functions if "local" in used else []
        return helper.make_model(graph, ir_version=10, opset_imports=opsets, functions=functions)

    def _declare_stale_shapes(self, graph, values):
        """As after an export at the first feed's sizes, whose inputs were made dynamic later."""
        for value in values:
            if self.maybe():
                sizes = [self.near(size, "B") for size in value.arrays[0].shape]
                info = helper.make_tensor_value_info(value.name, kind_of(value.dtype), sizes)
                graph.value_info.append(info)

    def finish(self):
        """The outputs are most of the values that nothing reads, and a few that something does."""
        read = {name for node in self.nodes for name in reads(node)}
        made = [self.values[name] for node in self.nodes for name in node.output]
        tensors = [value for value in made if isinstance(value.arrays[0], np.ndarray)]
        outputs = [v for v in tensors if self.maybe(0.03 if v.name in read else 0.95)]
        require(outputs)
        model = self._model(self.nodes, self.inputs, [v.info() for v in outputs], self.initializers)
        feeds = [{x.name: self.values[x.name].arrays[n] for x in self.inputs} for n in range(FEEDS)]
        try:
            if self.maybe(0.3):
                model = onnx.shape_inference.infer_shapes(model, data_prop=True)
            elif self.maybe(0.3):
                self._declare_stale_shapes(model.graph, [v for v in tensors if v not in outputs])
            onnx.checker.check_model(model, full_check=True)
            case = Case(model, feeds, outputs)
            require(not case.differences(model))
        except Exception:
            raise Rejected from None
        return case
