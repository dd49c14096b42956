"""Many seeded variants of a pattern in one model, optimized once and judged by onnxruntime."""

from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.judge import assert_same_outputs, count_operators

SPECIAL = (np.nan, np.inf, -np.inf, 0, 1, -3)


class Sweep:
    """Values are names. An array or number among an operator's inputs becomes a constant."""

    def __init__(self, regraft, opset=21, dtype="float32"):
        self.regraft, self.opset, self.dtype = regraft, opset, dtype
        self.rng, self.numbers = np.random.default_rng(opset), count()
        self.nodes, self.constants, self.inputs, self.feed = [], [], [], {}

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def sizes(self, length, least, most):
        return self.rng.integers(least, most + 1, length).tolist()

    def normal(self, *shape):
        return np.asarray(self.rng.standard_normal(shape), self.dtype)

    def positive(self, *shape):
        return np.asarray(self.rng.uniform(0.5, 2, shape), self.dtype)

    def integers(self, *shape, dtype):
        info = np.iinfo(dtype)
        return np.asarray(self.rng.integers(info.min, info.max, shape, dtype, endpoint=True))

    def input(self, data, dynamic=()):
        """`dynamic` lists the axes that are declared as symbols of their own."""
        name, data = f"x{next(self.numbers)}", np.asarray(data)
        shape = [f"{name}_{at}" if at in dynamic else n for at, n in enumerate(data.shape)]
        kind = helper.np_dtype_to_tensor_dtype(data.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        self.feed[name] = data
        return name

    def special(self):
        """An input whose first row holds NaN, the infinities and round numbers."""
        return self.input(np.vstack([SPECIAL, 3 * self.normal(3, 6)]).astype(self.dtype))

    def _name_of(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        dtype = self.dtype if isinstance(value, int | float) else None
        name = f"c{next(self.numbers)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def __call__(self, op, *inputs, outputs=1, **attributes):
        domain, _, op = op.replace("ms.", "com.microsoft.").rpartition(".")
        names = [self._name_of(value) for value in inputs]
        results = [f"{op}{next(self.numbers)}" for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, domain=domain, **attributes))
        return results[0] if outputs == 1 else results

    def either(self, op, a, b):
        return self(op, *self.pick((a, b), (b, a)))

    def reduce(self, op, x, axes, **attributes):
        if self.opset >= (13 if op == "ReduceSum" else 18):
            return self(op, x, axes, **attributes)
        return self(op, x, axes=axes, **attributes)

    def model(self):
        """Every value that no node reads is an output."""
        read = {""} | {name for node in self.nodes for name in node.input}
        ends = [name for node in self.nodes for name in node.output if name not in read]
        outputs = [onnx.ValueInfoProto(name=name) for name in ends]
        graph = helper.make_graph(self.nodes, "sweep", self.inputs, outputs, self.constants)
        versions = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        opsets = [helper.make_opsetid(*version) for version in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def optimize(self, *options):
        """Counts the result's operators. Checks are off, so that a wrong rule has its way.

        There must be no warning.
        """
        before, options = self.model(), (*options, "--verify", "off")
        output = self.regraft.folder / "swept.onnx"
        assert not self.regraft("optimize", self.regraft.file(before), output, *options).stderr
        self.result = onnx.load(output)
        assert_same_outputs(before, self.result, [self.feed])
        assert self.regraft.optimize(self.result, *options) == self.result, "a second run differs"
        return count_operators(self.result)
