"""Many independent nodes in one model, so that one `regraft run` evaluates them all."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.judge import assert_same_value, run_model


class Batch:
    """With `symbolic`, each node's first input is a graph input with symbolic axes."""

    def __init__(self, regraft, symbolic=False):
        self.regraft, self.symbolic, self.rng = regraft, symbolic, np.random.default_rng(0)
        self.nodes, self.constants, self.feed = [], [], {}

    def normal(self, *shape, dtype="float32"):
        return np.asarray(self.rng.standard_normal(shape), dtype)

    def integers(self, *shape, dtype):
        """Over the whole range of the type."""
        info = np.iinfo(dtype)
        return self.rng.integers(info.min, info.max, shape, dtype, endpoint=True)

    def sizes(self, count, least, most):
        return self.rng.integers(least, most + 1, count).tolist()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def add(self, op, *inputs, outputs=1, **attributes):
        label = f"{len(self.nodes)} {op} {attributes} {[np.shape(x) for x in inputs]}"
        names = ["" if x is None else f"{label} in {i}" for i, x in enumerate(inputs)]
        for index, (x, name) in enumerate(zip(inputs, names, strict=True)):
            if self.symbolic and index == 0 and name:
                self.feed[name] = np.asarray(x)
            elif name:
                self.constants.append(numpy_helper.from_array(np.asarray(x), name))
        results = [f"{label} out {i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, **attributes))

    def model(self, opset):
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(x.dtype),
                [f"n{index}_{axis}" for axis in range(x.ndim)],
            )
            for index, (name, x) in enumerate(self.feed.items())
        ]
        outputs = [onnx.ValueInfoProto(name=name) for node in self.nodes for name in node.output]
        graph = helper.make_graph(self.nodes, "batch", inputs, outputs, self.constants)
        versions = {node.domain: 1 for node in self.nodes} | {"": opset}
        opsets = [helper.make_opsetid(*version) for version in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def write_feed(self, folder):
        for index, x in enumerate(self.feed.values()):
            onnx.save_tensor(numpy_helper.from_array(x), folder / f"input_{index}.pb")

    def run(self, opset, status=0):
        folder, path = self.regraft.folder, self.regraft.file(self.model(opset))
        self.write_feed(folder)
        arguments = ("--inputs", folder, "--outputs", folder / "out", "--check-shapes")
        return self.regraft("run", path, *arguments, status=status)

    def results(self, opset):
        self.run(opset)
        count = sum(len(node.output) for node in self.nodes)
        paths = [self.regraft.folder / "out" / f"output_{i}.pb" for i in range(count)]
        return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]

    def expect(self, opset, wanted):
        """`wanted` has an array for each output."""
        names = [name for node in self.nodes for name in node.output]
        assert names
        for got, want, name in zip(self.results(opset), wanted, names, strict=True):
            assert_same_value(got, np.asarray(want), name)

    def compare(self, opset):
        """onnxruntime is the judge."""
        [wanted] = run_model(self.model(opset), [self.feed])
        self.expect(opset, wanted.values())
