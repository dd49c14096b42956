"""A lower --opset, with onnxruntime and ONNX's checker as the judges."""

import itertools
import json
import os
import re

import numpy as np
import onnx
import pytest

from support import EXAMPLE
from support.batch import Batch
from support.conformance import RANDOM_CASES
from support.downloads import minilm
from support.judge import assert_same_outputs, count_operators, run_model
from support.node_cases import read_values
from support.random_graphs import random_case

SEEDS = range(*map(int, os.environ.get("REGRAFT_SEEDS", "0:40").split(":")))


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


def runs(model, feed):
    try:
        run_model(model, [feed])
    except Exception:  # onnxruntime lacks the operator or the type
        return False
    return True


def fix_parameters(model, feed):
    """The cases give axes and sizes as inputs, where a real model has constants."""
    for port in [*model.graph.input][1:]:
        value = feed[port.name]
        if isinstance(value, np.ndarray) and value.ndim <= 1 and value.size <= 8:
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
            model.graph.input.remove(port)
            del feed[port.name]


@pytest.mark.parametrize(("opset", "least"), [(11, 150), (18, 60)])
@pytest.mark.release_only
def test_onnx_s_own_cases(regraft, node_cases, opset, least):
    """One case for each operator and set of parameters is refused by name, or gives the same."""
    seen, judged = set(), 0
    for case in node_cases:
        before = onnx.load(case.model_path)
        node, *others = before.graph.node
        own = max((e.version for e in before.opset_import if not e.domain), default=0)
        key = (node.op_type, len(node.input), len(node.output), *(a.name for a in node.attribute))
        if own <= opset or others or key in seen or case.name in RANDOM_CASES:
            continue
        seen.add(key)
        values = read_values(case.data_sets[0], "input", before.graph.input)
        feed = {port.name: value for port, value in zip(before.graph.input, values, strict=True)}
        fix_parameters(before, feed)
        arguments = regraft.file(before), "out.onnx", "--opset", opset, "--only=dead-code"
        done = regraft("optimize", *arguments, status=(0, 2))
        if done.returncode:
            assert re.search(rf"\w+ '.*' cannot be lowered to opset {opset}: ", done.stderr), (
                case.name
            )
            continue
        after = onnx.load(regraft.folder / "out.onnx")
        try:
            onnx.checker.check_model(after, full_check=case.name != "test_mvn")  # fails as it is
            if runs(before, feed):
                assert_same_outputs(before, after, [feed])
                judged += 1
        except Exception as error:
            error.add_note(case.name)
            raise
    assert judged >= least, judged


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs(regraft, seed):
    case = random_case(seed)
    own = max(entry.version for entry in case.model.opset_import if not entry.domain)
    opset = min(own, 11 + seed % 3)
    arguments = regraft.file(case.model), "out.onnx", "--opset", opset
    done = regraft("optimize", *arguments, status=(0, 2))
    if done.returncode:
        assert f"cannot be lowered to opset {opset}: " in done.stderr
        return
    after = onnx.load(regraft.folder / "out.onnx")
    onnx.checker.check_model(after, full_check=True)
    assert not case.differences(after)


def padded_tokens(batch, length):
    mask = (np.arange(length) < length - 3 * np.arange(batch)[:, None]).astype("int64")
    ids = np.random.default_rng(0).integers(1, 128, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


@pytest.mark.parametrize("fetch", [minilm, lambda: EXAMPLE], ids=["all-MiniLM-L6-v2", "tiny_bert"])
def test_a_transformer_goes_up_and_down_again(regraft, fetch):
    before, raised = onnx.load(fetch()), regraft.optimize(fetch(), "--opset=23")
    assert {"Attention", "Gelu", "LayerNormalization"} <= {*count_operators(raised)}
    after = lowered(regraft, raised, 12, "--strict")
    onnx.checker.check_model(after, full_check=True)
    assert after.ir_version <= 7
    names = [port.name for port in before.graph.input]
    feeds = [padded_tokens(*sizes) for sizes in [(1, 5), (3, 11)]]
    assert_same_outputs(before, after, [{name: feed[name] for name in names} for feed in feeds])


@pytest.mark.parametrize("opset", [11, 13, 17])
def test_the_parts_of_a_split_keep_their_sizes(regraft, opset):
    before = text(
        18,
        """(float[N,7] x, float[N,6] w)
        => (float[N,3] a, float[N,3] b, float[N,1] c, float[N,3] d) {
            a, b, c = Split<axis=-1, num_outputs=3>(x)   d, e = Split<axis=1, num_outputs=2>(w)
        }""",
    )
    after = lowered(regraft, before, opset, "--strict")
    onnx.checker.check_model(after, full_check=True)
    assert_same_outputs(before, after)


@pytest.mark.parametrize("options", [[], ["--strict"]], ids=["alone", "optimized"])
def test_empty_tensors_keep_their_shapes(regraft, options):
    before = text(
        14,
        """(float[A,B,C] x) => (y) {
            t = Transpose<perm=[2,0,1]>(x)   s = Shape(x)   y = Reshape<allowzero=1>(t, s)
        }""",
    )
    feeds = [
        {"x": np.ones(shape, "float32")} for shape in itertools.product([0, 2], [0, 3], [0, 4])
    ]
    assert_same_outputs(before, lowered(regraft, before, 12, *options), feeds)


def test_subgraphs_and_functions_are_lowered(regraft):
    before = text(
        18,
        """(float[N,3,4] x, bool c) => (float[N,3] y, float[N,3,4] z) <int64[1] last = {2}> {
            y = If(c) <
                then_branch = a () => (float[N,3] s) { s = ReduceSum<keepdims=0>(x, last) },
                else_branch = b () => (float[N,3] m) { m = ReduceMax<keepdims=0>(x, last) }>
            z = local.Normalize(x)
        }""",
        """<domain: "local", opset_import: ["": 18]>
        Normalize (x) => (y) { s = Softmax<axis=1>(x)  y = HardSwish(s) }""",
    )
    after = lowered(regraft, before, 11, "--verify=model", "--strict")
    onnx.checker.check_model(after, full_check=True)
    assert_same_outputs(before, after)
    arguments = regraft.file(before), "out.onnx", "--opset=11", "--skip=inline-functions"
    assert "Softmax 's' cannot be lowered" in regraft("optimize", *arguments, status=2).stderr


def test_each_changed_node_is_checked_and_reported(regraft):
    """The large one is checked on a small stand-in."""
    before = text(
        21,
        """(float[8,512,64,640] x) => (y) <int64[1] one = {1}> {
            [total] s = ReduceSum(x, one)   [gate] g = Gelu(s)   y = Relu(g)
        }""",
    )
    lowered(regraft, before, 12, "--only=dead-code", "--report=report.json")
    rewrites = json.loads((regraft.folder / "report.json").read_text())["rewrites"]
    assert {(entry["rule"], entry["node"], entry["verdict"]) for entry in rewrites} == {
        ("lower-opset", "total", "verified"),
        ("lower-opset", "gate", "verified"),
    }


OWN_RULE = """
- rule: my-dot
  doc: A product of two vectors.
  phase: lower
  match: Einsum(a, b, equation="i,i")
  emit: MatMul(a, {})
  fires: ['Einsum(f32[3], f32[3], equation="i,i") => MatMul(_, _)']
"""


@pytest.mark.parametrize(("operand", "status"), [("b", 0), ("a", 2)], ids=["right", "refuted"])
def test_a_rule_of_one_s_own_lowers_what_is_refused(regraft, operand, status):
    before = text(12, '(float[3] a, float[3] b) => (y) { y = Einsum<equation="i,i">(a, b) }')
    (regraft.folder / "dot.yaml").write_text(OWN_RULE.format(operand))
    arguments = "optimize", regraft.file(before), "out.onnx", "--opset=11"
    assert "Einsum 'y' cannot be lowered" in regraft(*arguments, status=2).stderr
    regraft(*arguments, "--rules=dot.yaml", status=status)
    if status == 0:
        assert_same_outputs(before, onnx.load(regraft.folder / "out.onnx"))


@pytest.mark.parametrize(
    ("old", "new", "node", "message"),
    [
        (17, 10, "y = Relu(x)", "can be lowered only as far as 11"),
        (
            18,
            17,
            "y = BitwiseNot(i)",
            "BitwiseNot 'y' cannot be lowered to opset 17: that opset lacks",
        ),
        (13, 12, "y = Unsqueeze(x, i)", "'axes' must be a constant there"),
        (14, 13, "y = Add(u, u)", "input 'A' cannot be u8[2]"),
        (19, 18, 'y = Pad<mode="wrap">(v, i)', 'that opset has no mode="wrap"'),
        (18, 17, 'y = ScatterElements<reduction="max">(v, i, v)', 'no reduction="max"'),
        (13, 12, "y = QuantizeLinear(x, v, u)", "one scale for the whole tensor"),
        (16, 15, "y = RoiAlign(x, r, i)", 'no coordinate_transformation_mode="half_pixel"'),
        (12, 11, "y, mask = Dropout(x)  z = Not(mask)", "runtimes differ on its mask"),
        (24, 22, "y = Attention(x, x, x, short)", "Attention 'y' cannot be lowered"),
        (18, 17, "y, z = Split<num_outputs=2>(n)", "may differ"),
        (
            22,
            21,
            "y = MaxPool<kernel_shape=[1,1], strides=[2,2], ceil_mode=1>(x)",
            "one more window",
        ),
    ],
)
def test_refusals(regraft, old, new, node, message):
    inputs = "float[1,2,3,2] x, float[2] v, float[2,4] r, float[N] n, int64[2] i, uint8[2] u"
    inputs += ", float[3,1] short"
    outputs = "y, z" if "z =" in node else "y"
    path = regraft.file(text(old, f"({inputs}) => ({outputs}) {{ {node} }}"))
    assert message in regraft("optimize", path, "out.onnx", "--opset", new, status=2).stderr
    assert not (regraft.folder / "out.onnx").exists()


def test_a_large_odd_exponent_keeps_its_sign(regraft):
    before = text(18, "(float[2] x, int64[2] n) => (float[2] y) { y = Pow(x, n) }")
    feed = {"x": np.float32([-1, -1]), "n": np.int64([2**24 + 1, 2])}
    assert_same_outputs(before, lowered(regraft, before, 11), [feed])


def test_a_type_that_the_older_kernel_lacks_is_refused(regraft):
    before = text(17, "(int64[2] x, int64[2] k) => (int64[2] y) { y = PRelu(x, k) }")
    done = regraft("optimize", regraft.file(before), "out.onnx", "--opset=12", status=2)
    assert "target onnx may not run it on i64 there" in done.stderr
