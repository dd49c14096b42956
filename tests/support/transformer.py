"""Small transformer layers, spelled as PyTorch's exporters spell them, and padded feeds."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, HEADS, SIZE = 11, 4, 8
WIDTH = HEADS * SIZE
FILLS = {"lowest": np.finfo("float32").min, "-inf": -np.inf, "-1e4": -1e4}


@dataclass(frozen=True)
class Layer:
    mask: str = "lowest"  # a key of FILLS, "arithmetic", "given" or "none"
    causal: bool = False
    sdpa: bool = False  # scales both operands, and guards the weights against NaN
    llama: bool = False  # RMS normalization, rotary embeddings and SiLU, and no biases
    shared: int = HEADS
    cache: bool = False
    cross: bool = False
    packed: bool = False
    relative: bool = False  # a learned bias on the scores, as in T5
    positions: bool = False  # each batch entry has its own
    biased: bool = False  # a Llama with biases, as Qwen2 is
    cap: float = 0  # a soft cap on the scores, as in Gemma 2
    window: int = 0  # how far back a query sees, as in Mistral
    dynamo: bool = False  # heads are repeated to the sizes of the first cache

    def model(self):
        return Builder(self).model()

    def feeds(self):
        """Batch 1 and 3, two lengths, padding on each side, a fully masked entry, any cache."""
        sizes = [(1, 5, 0), (1, 1, 4), (3, 1, 4), (3, 5, 0), (3, 2, 3)]
        return [self.feed(*size, side) for size in sizes for side in (1, -1)]

    def feed(self, batch, tokens, past, side):
        rng, past = np.random.default_rng(tokens), past * self.cache
        keys = tokens + (2 if self.cross else past)
        lengths = np.array([keys - 1, keys, 0][:batch])
        seen = (np.arange(keys) < lengths[:, None])[:, ::side]
        arrays = {
            "ids": rng.integers(0, VOCABULARY, (batch, tokens)),
            "mask": seen.astype("int64"),
            "bias": np.where(seen, 0.5, -np.inf)[:, None, None].astype("float32"),
            "positions": rng.integers(0, 9, (batch, tokens)),
            "memory": rng.standard_normal((batch, keys, WIDTH), "float32"),
            "past_k": rng.standard_normal((batch, self.shared, past, SIZE), "float32"),
            "past_v": rng.standard_normal((batch, self.shared, past, SIZE), "float32"),
        }
        return {name: arrays[name] for name in self.inputs()}

    def inputs(self):
        keys = "keys" if self.cross or self.cache else "tokens"
        past = (TensorProto.FLOAT, ["batch", self.shared, "past", SIZE])
        wanted = {
            "ids": (TensorProto.INT64, ["batch", "tokens"]),
            "mask": self.mask not in ("given", "none") and (TensorProto.INT64, ["batch", keys]),
            "bias": self.mask == "given" and (TensorProto.FLOAT, ["batch", 1, 1, keys]),
            "positions": self.positions and (TensorProto.INT64, ["batch", "tokens"]),
            "memory": self.cross and (TensorProto.FLOAT, ["batch", keys, WIDTH]),
            "past_k": self.cache and past,
            "past_v": self.cache and past,
        }
        return {name: port for name, port in wanted.items() if port}


class Builder:
    def __init__(self, layer):
        self.layer, self.rng, self.nodes, self.weights = layer, np.random.default_rng(0), [], []
        self.outputs = {}

    def op(self, op, *inputs, outputs=1, **attributes):
        """Numbers and arrays among the inputs become constants."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        results = [f"{op}_{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, **attributes))
        return results if outputs > 1 else results[0]

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype("float32") if array.dtype.kind == "f" else array
        self.weights.append(numpy_helper.from_array(array, f"c{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape):
        return self.rng.standard_normal(shape) / 4

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), [axis])

    def count(self, x, axis):
        return self.op("Range", 0, self.op("Gather", self.op("Shape", x), axis), 1)

    def total(self):
        return self.op("Add", self.size("past_k", 2), self.size("ids", 1))

    def count_with_past(self):
        return self.op("Range", 0, self.op("Squeeze", self.total()), 1)

    def reshape(self, x, *sizes):
        sizes = [size if isinstance(size, str) else [size] for size in sizes]
        flags = {"allowzero": 1} if self.layer.dynamo else {}
        return self.op("Reshape", x, self.op("Concat", *sizes, axis=0), **flags)

    def linear(self, x, width):
        y = self.op("MatMul", x, self.weight(WIDTH, width))
        plain = self.layer.llama and not self.layer.biased
        return y if plain else self.op("Add", self.weight(width), y)

    def split_heads(self, x):
        batch = self.size("past_k" if self.layer.dynamo else x, 0)
        heads = self.reshape(x, batch, self.size(x, 1), -1, SIZE)
        return self.op("Transpose", heads, perm=[0, 2, 1, 3])

    def repeat_heads(self, x):
        batch, tokens, shared = self.size(x, 0), self.size(x, 2), self.layer.shared
        if self.layer.dynamo:
            batch, tokens = self.size("past_k", 0), self.total()
        wide = self.op("Concat", batch, [shared, HEADS // shared], tokens, [SIZE], axis=0)
        copies = self.op("Expand", self.op("Unsqueeze", x, [2]), wide)
        return self.reshape(copies, batch, HEADS, tokens, SIZE) if shared < HEADS else x

    def positions(self):
        """Of the queries, as a list."""
        past = self.size("past_k", 2) if self.layer.cache else 0
        return self.op("Add", self.count("ids", 1), past)

    def rotate(self, x):
        at = "positions" if self.layer.positions else self.op("Unsqueeze", self.positions(), [0])
        at = self.op("Cast", self.op("Unsqueeze", at, [2]), to=TensorProto.FLOAT)
        angles = self.op("Mul", at, 0.3 ** np.arange(SIZE // 2))
        both = self.op("Concat", angles, angles, axis=-1)
        cos, sin = (self.op("Unsqueeze", self.op(wave, both), [1]) for wave in ("Cos", "Sin"))
        first = self.op("Slice", x, [0], [SIZE // 2], [3])
        second = self.op("Slice", x, [SIZE // 2], [2**63 - 1], [3])
        swapped = self.op("Concat", self.op("Neg", second), first, axis=-1)
        return self.op("Add", self.op("Mul", x, cos), self.op("Mul", swapped, sin))

    def normalize(self, x):
        gamma = 1 + self.weight(WIDTH)
        if not self.layer.llama:
            return self.op("LayerNormalization", x, gamma, self.weight(WIDTH))
        mean = self.op("ReduceMean", self.op("Pow", x, 2.0), axes=[-1])
        inverse = self.op("Div", 1.0, self.op("Sqrt", self.op("Add", mean, 1e-2)))
        return self.op("Mul", gamma, self.op("Mul", x, inverse))

    def mask(self):
        if self.layer.mask == "given":
            return "bias"
        padding = self.op("Unsqueeze", "mask", [1, 2])
        if self.layer.mask == "arithmetic":
            hidden = self.op("Sub", 1.0, self.op("Cast", padding, to=TensorProto.FLOAT))
            return self.op("Mul", hidden, FILLS["lowest"])
        keys = self.count("ids", 1)
        if self.layer.cache or self.layer.cross:
            keys = self.count("memory", 1) if self.layer.cross else self.count_with_past()
        seen = self.op("Cast", self.op("Gather", padding, keys, axis=3), to=TensorProto.BOOL)
        if self.layer.dynamo:
            seen = self.reshape(seen, self.size("past_k", 0), 1, 1, self.total())
        if self.layer.causal:
            rows = self.op("Unsqueeze", self.positions(), [1])
            seen = self.op("And", self.op("LessOrEqual", keys, rows), seen)
        if self.layer.window:
            oldest = self.op("Sub", rows, self.layer.window)
            seen = self.op("And", self.op("Greater", keys, oldest), seen)
        return self.op("Where", seen, 0.0, FILLS[self.layer.mask])

    def operands(self, x):
        layer = self.layer
        if layer.packed:
            parts = self.op("Split", self.linear(x, 3 * WIDTH), [WIDTH] * 3, axis=2, outputs=3)
        else:
            source = "memory" if layer.cross else x
            parts = self.linear(x, WIDTH), *(self.linear(source, layer.shared * SIZE) for _ in "kv")
        q, k, v = map(self.split_heads, parts)
        if layer.llama:
            q, k = self.rotate(q), self.rotate(k)
        if layer.cache:
            k, v = self.op("Concat", "past_k", k, axis=-2), self.op("Concat", "past_v", v, axis=-2)
            self.outputs |= dict.fromkeys([k, v], ("batch", layer.shared, "total", SIZE))
        return q, self.repeat_heads(k), self.repeat_heads(v)

    def scores(self, q, k, mask):
        flipped = self.op("Transpose", k, perm=[0, 1, 3, 2])
        if self.layer.sdpa:
            s = self.op("MatMul", *(self.op("Mul", x, SIZE**-0.25) for x in (q, flipped)))
        else:
            s = self.op("Div", self.op("MatMul", q, flipped), SIZE**0.5)
        if self.layer.cap:
            s = self.op("Mul", self.op("Tanh", self.op("Div", s, self.layer.cap)), self.layer.cap)
        if self.layer.relative:
            rows = self.op("Unsqueeze", self.positions(), [1])
            distance = self.op("Sub", rows, self.positions())
            s = self.op("Add", s, self.op("Gather", self.weight(1, HEADS, 16), distance, axis=2))
        return self.op("Add", s, mask) if mask else s

    def attend(self, x):
        mask = self.layer.mask != "none" and self.mask()
        q, k, v = self.operands(x)
        weights = self.op("Softmax", self.scores(q, k, mask), axis=-1)
        if self.layer.sdpa:
            weights = self.op("Where", self.op("IsNaN", weights), 0.0, weights)
        y = self.op("Transpose", self.op("MatMul", weights, v), perm=[0, 2, 1, 3])
        return self.linear(self.reshape(y, self.size(x, 0), self.size(x, 1), -1), WIDTH)

    def activate(self, x):
        if self.layer.llama:
            return self.op("Mul", x, self.op("Sigmoid", x))
        gate = self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
        return self.op("Mul", self.op("Mul", x, gate), 0.5)

    def model(self):
        x = self.op("Gather", 4 * self.weight(VOCABULARY, WIDTH), "ids")
        x = self.op("Add", x, self.attend(self.normalize(x)))
        y = self.op("Add", x, self.activate(self.linear(self.normalize(x), WIDTH)))
        self.outputs[y] = ("batch", "tokens", WIDTH)
        port = helper.make_tensor_value_info
        inputs = [port(name, *type_) for name, type_ in self.layer.inputs().items()]
        outputs = [port(name, TensorProto.FLOAT, shape) for name, shape in self.outputs.items()]
        graph = helper.make_graph(self.nodes, "layer", inputs, outputs, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
