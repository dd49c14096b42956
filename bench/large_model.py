"""Optimizes a generated model with gigabytes of external data, and runs the result in onnxruntime.

It exits 1 unless peak memory is under 300 MB and the result computes what NumPy does. The folder
needs room for twice the model, and is left as it was.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from tools import Runner

Floats = NDArray[np.float32]

WIDTH = 4096
WEIGHT_BYTES = 4 * WIDTH * WIDTH
MOST_PEAK_BYTES = 300e6
TOLERANCE = 1e-3  # of the largest output


def append_weight(data: BinaryIO, name: str, weight: Floats) -> TensorProto:
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=weight.shape)
    tensor.data_location = TensorProto.EXTERNAL
    place = {"location": Path(data.name).name, "offset": data.tell(), "length": weight.nbytes}
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    data.write(weight.data)
    return tensor


def layer_nodes(index: int, is_transposed: bool) -> list[onnx.NodeProto]:
    """x + tanh(x·W / 64 + bias), spelled with nodes that are to be rewritten."""
    steps = [
        ("Transpose" if is_transposed else "Identity", ["stored"], "weight"),
        ("MatMul", ["x", "weight"], "product"),
        ("Div", ["product", "divisor"], "scaled"),
        ("Add", ["scaled", "bias"], "sum"),
        ("Tanh", ["sum"], "change"),
    ]
    nodes = [
        helper.make_node(operator, [f"{name}{index}" for name in inputs], [f"{output}{index}"])
        for operator, inputs, output in steps
    ]
    return [*nodes, helper.make_node("Add", [f"x{index}", f"change{index}"], [f"x{index + 1}"])]


def generate(path: Path, layers: int, x: Floats) -> Floats:
    """Writes the model, and returns its output for `x`."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(WIDTH * WIDTH + layers, np.float32)
    nodes, weights = [], []
    with path.with_suffix(".bin").open("wb") as data:
        for index in range(layers):
            stored = noise[index : index + WIDTH * WIDTH].reshape(WIDTH, WIDTH)
            bias, divisor = rng.standard_normal(WIDTH, np.float32), np.array(64, np.float32)
            is_transposed = index % 4 == 0
            nodes += layer_nodes(index, is_transposed)
            weights += [
                append_weight(data, f"stored{index}", stored),
                append_weight(data, f"bias{index}", bias),
                numpy_helper.from_array(divisor, f"divisor{index}"),
            ]
            x = x + np.tanh(x @ (stored.T if is_transposed else stored) / divisor + bias)

    first, last = (
        helper.make_tensor_value_info(f"x{index}", TensorProto.FLOAT, ["batch", WIDTH])
        for index in (0, layers)
    )
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    path.write_bytes(model.SerializeToString())
    return x


def run_in_onnxruntime(path: Path, x: Floats) -> Floats:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")  # it copies each weight
    options.intra_op_num_threads = 1
    return np.asarray(onnxruntime.InferenceSession(path, options).run(None, {"x0": x})[0])


def describe(path: Path) -> str:
    nodes = onnx.load(path, load_external_data=False).graph.node
    size = sum(file.stat().st_size for file in path.parent.glob(f"{path.stem}.*"))
    return f"{size / 1e9:.2f} GB, {dict(Counter(node.op_type for node in nodes))}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=8, help="of 2**30 bytes; default 8")
    parser.add_argument("--folder", type=Path, help="default: the temporary folder")
    parser.add_argument("--regraft", type=Path, default=Path(__file__).parents[1] / "build/regraft")
    options = parser.parse_args()

    x = np.random.default_rng(1).standard_normal((2, WIDTH), np.float32)
    with TemporaryDirectory(dir=options.folder) as folder:
        source, output = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        wanted = generate(source, max(1, round(options.gigabytes * 2**30 / WEIGHT_BYTES)), x)
        print(f"before       {describe(source)}", flush=True)
        cost = Runner(options.regraft, cpu_limit=600).run("regraft", source, output)
        print(f"after        {describe(output)}")
        print(f"peak memory  {cost.peak_bytes / 1e6:.0f} MB")
        print(f"time         {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of processor")
        error = np.abs(run_in_onnxruntime(output, x) - wanted).max() / np.abs(wanted).max()
    print(f"onnxruntime  differs from NumPy by {error:.1e} of the largest output")
    return 0 if cost.peak_bytes < MOST_PEAK_BYTES and error < TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
