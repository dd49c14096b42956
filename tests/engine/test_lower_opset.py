"""A lower --opset, with onnxruntime and ONNX's checker as the judges."""

import itertools
import json

import numpy as np
import onnx
import pytest

from support import EXAMPLE
from support.batch import Batch
from support.downloads import minilm
from support.judge import assert_same_outputs, count_operators, run_model
from support.node_cases import read_values


def text(opset, graph, functions=""):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g {graph} {functions}'
    )


def lowered(regraft, model, opset, *options):
    """No other pass or rule hides what lowering does."""
    after = regraft.optimize(model, "--opset", opset, *(options or ["--only", "dead-code"]))
    for scope in (after, *after.functions):
        assert {entry.version for entry in scope.opset_import if not entry.domain} == {opset}
    return after


def check_nodes(model, opset):
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": opset}
    for node in model.graph.node:
        onnx.checker.check_node(node, context)


def add_changed_operators(batch):
    """Operators of opset 21 in the forms that opset 11 lacks."""
    normal, ints = batch.normal, np.int64
    for op, axis in itertools.product(["Softmax", "LogSoftmax", "Hardmax"], [None, 0, -2, 2]):
        batch.add(op, normal(2, 3, 4), axis=axis)
    for op, noop in itertools.product(["ReduceSum", "ReduceMean", "ReduceL2"], [0, 1]):
        batch.add(op, normal(2, 3, 4), ints([-1, 0]), noop_with_empty_axes=noop)
    batch.add("ReduceMax", normal(2, 3), ints([]))
    batch.add("Squeeze", normal(1, 3, 1), ints([-1]))
    batch.add("Unsqueeze", normal(2, 3), ints([3, 0]))
    batch.add("Split", normal(5, 2), ints([1, 4]), outputs=2)
    batch.add("Shape", normal(2, 3, 4), start=-2)
    batch.add("Reshape", normal(2, 3, 4), ints([4, -1]), allowzero=1)
    batch.add("Dropout", normal(2, 3), np.float32(0.25), np.bool_(False), seed=3)
    batch.add("Pad", normal(2, 3), ints([1, 2]), np.float32(7), ints([-1]))
    batch.add("Resize", normal(1, 2, 3, 3), None, np.float32([2, 1.5]), axes=[2, 3], mode="linear")
    batch.add("Resize", normal(1, 2, 3, 3), None, None, ints([1, 2, 5, 4]), antialias=0)
    batch.add("AveragePool", normal(1, 2, 4), kernel_shape=[2], dilations=[1])
    batch.add("Trilu", normal(2, 3, 4), ints(-1))
    batch.add("Cast", normal(3), to=onnx.TensorProto.INT32, saturate=0)
    batch.add("LayerNormalization", normal(2, 4), normal(4), normal(4))
    batch.add("GroupNormalization", normal(2, 4, 3), normal(4), normal(4), num_groups=2)
    for op in ["Gelu", "HardSwish", "Mish", "Celu"]:
        batch.add(op, normal(2, 3))
    batch.add("LessOrEqual", normal(3), normal(3))
    batch.add("Clip", ints([-5, 0, 5]), ints(-1), ints(2))
    regions = np.float32([[0.5, 1, 4, 4.5]]), ints([0])
    mode = {"coordinate_transformation_mode": "output_half_pixel"}
    batch.add("RoiAlign", normal(1, 2, 6, 6), *regions, output_height=2, output_width=2, **mode)


@pytest.mark.parametrize("opset", [11, 12, 13, 15, 17, 19])
def test_changed_operators_compute_what_they_did(regraft, opset):
    batch = Batch(regraft, symbolic=True)
    add_changed_operators(batch)
    before = batch.model(21)
    after = lowered(regraft, before, opset, "--only=dead-code", "--strict")
    check_nodes(after, opset)
    assert_same_outputs(before, after, [batch.feed])


def with_constant_parameters(model, feed):
    """The cases give axes and sizes as inputs, where a real model has constants."""
    for port in [*model.graph.input][1:]:
        value = feed[port.name]
        if isinstance(value, np.ndarray) and value.ndim <= 1 and value.size <= 8:
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
            model.graph.input.remove(port)
            del feed[port.name]
    return model


@pytest.mark.parametrize(("opset", "least"), [(11, 0), (17, 0)])
def test_onnx_s_own_cases(regraft, node_cases, opset, least):
    """Every case of one node that onnxruntime runs is refused by name, or gives what it gave."""
    seen, judged, problems, refused = set(), 0, [], []
    for case in node_cases:
        before = onnx.load(case.model_path)
        own = max((e.version for e in before.opset_import if not e.domain), default=0)
        node, *others = before.graph.node
        if own <= opset or others or node.op_type in ("Bernoulli", "RandomUniformLike"):
            continue
        if "training_dropout" in case.name:
            continue
        values = read_values(case.data_sets[0], "input", before.graph.input)
        feed = {port.name: value for port, value in zip(before.graph.input, values, strict=True)}
        with_constant_parameters(before, feed)
        try:
            run_model(before, [feed])
        except Exception:  # onnxruntime lacks the operator or the type
            continue
        arguments = regraft.file(before), "out.onnx", "--opset", opset, "--only=dead-code"
        done = regraft("optimize", *arguments, status=(0, 1, 2))
        if done.returncode:
            refused.append(f"{done.returncode} {node.op_type}:" + done.stderr.partition("opset")[2][3:].strip())
            continue
        try:
            after = onnx.load(regraft.folder / "out.onnx")
            onnx.checker.check_model(after, full_check=True)
            assert_same_outputs(before, after, [feed])
            assert " 0 refuted" in done.stdout or "refuted" not in done.stdout, "refuted"
        except Exception as e:
            problems.append(f"{case.name}: {str(e)[:170]}".replace("\n", " "))
        judged += 1
    import collections
    print(judged, len(refused), *sorted(collections.Counter(refused).items()), "PROBLEMS", *problems, sep="\n")
    assert not problems
