"""What an optimized model holds, and whether onnxruntime gets the original's outputs from it."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from corpus import Arrays, Model


@dataclass(frozen=True)
class Judgement:
    operators: dict[str, int]
    bytes: int
    standard: bool  # or no less so than the original
    checker_says: str = ""
    runtime_says: str = ""
    error: float = 0.0  # the largest of any output, over that output's largest value
    half_precision: bool = False

    @property
    def nodes(self) -> int:
        return sum(self.operators.values())


def open_session(path: Path, optimizations: bool = False) -> ort.InferenceSession:
    options = ort.SessionOptions()
    if not optimizations:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from all_nodes(graph.node)


def census(path: Path) -> tuple[dict[str, int], set[str]]:
    """The operators other than Constant, and those that neither ONNX nor the model defines."""
    model = onnx.load(path, load_external_data=False)
    bodies = [model.graph.node, *(function.node for function in model.functions)]
    nodes = [node for body in bodies for node in all_nodes(body)]
    local = {(function.domain, function.name) for function in model.functions}
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    foreign = {
        node.op_type
        for node in nodes
        if (node.domain, node.op_type) not in local
        and not onnx.defs.has(node.op_type, opsets.get(node.domain, 1), node.domain)
    }
    return dict(Counter(node.op_type for node in nodes if node.op_type != "Constant")), foreign


def outputs_of(path: Path, model: Model) -> Arrays:
    session = open_session(path)
    return {
        f"{turn} {port.name}": array
        for turn, feed in enumerate([*model.feeds(), model.single_feed()])
        for port, array in zip(session.get_outputs(), session.run(None, feed), strict=True)
    }


def distance(got: Arrays, wanted: Arrays) -> float:
    def layout(arrays: Arrays) -> list[object]:
        return [(name, array.dtype, array.shape) for name, array in arrays.items()]

    if layout(got) != layout(wanted):
        return math.inf
    errors = [
        np.abs(np.subtract(got[name], want, dtype=np.float32)).max() / np.abs(want).max()
        for name, want in wanted.items()
        if not np.array_equal(got[name], want)
    ]
    return float(np.nan_to_num(errors, nan=math.inf, posinf=math.inf).max(initial=0))


def one_line(refusal: Exception) -> str:
    return textwrap.shorten(str(refusal), 200)


def judge_original(model: Model, reference: Path) -> Judgement:
    """Also saves its outputs as the reference."""
    outputs = outputs_of(model.path, model)
    np.savez(reference, allow_pickle=False, **outputs)
    weights = onnx.load(model.path, load_external_data=False).graph.initializer
    half = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in weights)
    size = model.path.stat().st_size
    return Judgement(census(model.path)[0], size, standard=True, half_precision=half)


def judge(path: Path, model: Model, reference: Path) -> Judgement:
    operators, foreign = census(path)
    standard = foreign <= census(model.path)[1]
    size = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
    checker_says, runtime_says, error = "", "", math.inf
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as refusal:
        checker_says = one_line(refusal)
    try:
        got = outputs_of(path, model)
    except Exception as refusal:  # onnxruntime's errors share no narrower base
        runtime_says = one_line(refusal)
    else:
        error = distance(got, dict(np.load(reference)))
    return Judgement(operators, size, standard, checker_says, runtime_says, error)
