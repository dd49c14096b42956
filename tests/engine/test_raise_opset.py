"""--opset, with onnxruntime and ONNX's checker as the judges, and the hints that lead to it."""

import itertools

import numpy as np
import onnx
import pytest

from support.batch import Batch
from support.judge import assert_same_interface, assert_same_outputs, count_operators, run_model
from support.node_cases import read_values

NEWEST_IN_ONNXRUNTIME = 28
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
EMPTY = np.zeros(0, "float32")


def text(opset, graph, functions=""):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]> g {graph} {functions}'
    )


def raised(regraft, model, opset, *options):
    """No other pass or rule hides what raising does."""
    after = regraft.optimize(model, "--opset", opset, *(options or ["--only", "dead-code"]))
    for scope in (after, *after.functions):
        assert {entry.version for entry in scope.opset_import if not entry.domain} == {opset}
    return after


def add_changed_operators(batch, opset):
    """Every operator of opset 11 whose parameters or meaning have changed since."""
    normal = batch.normal
    for op, axis in itertools.product(["Softmax", "LogSoftmax", "Hardmax"], [None, 0, -2, 2, -1]):
        batch.add(op, normal(2, 3, 4), axis=axis)
    for name, axes in itertools.product(REDUCTIONS, [None, [1], [-1, 0]]):
        batch.add("Reduce" + name, abs(normal(2, 3, 4)), axes=axes, keepdims=batch.pick(0, 1))
    batch.add("Squeeze", normal(1, 3, 1), axes=[-1])
    batch.add("Squeeze", normal(1, 3, 1))
    batch.add("Unsqueeze", normal(2, 3), axes=[3, 0])
    batch.add("Split", normal(2, 6), outputs=3, axis=1)
    batch.add("Split", normal(5, 2), outputs=2, split=[1, 4])
    batch.add("Dropout", normal(2, 3), ratio=0.25)
    batch.add("Dropout", normal(2, 3))
    batch.add("BatchNormalization", normal(2, 3, 4), *[abs(normal(3)) for _ in range(4)])
    batch.add("Resize", normal(1, 2, 3, 3), EMPTY, np.float32([1, 1, 2, 1.5]), mode="linear")
    batch.add("Resize", normal(1, 2, 3, 3), EMPTY, EMPTY, np.int64([1, 2, 5, 4]))
    regions = np.float32([[0.5, 1, 4, 4.5]]), np.int64([0])
    if opset < 22:  # onnxruntime has no later RoiAlign
        batch.add("RoiAlign", normal(1, 2, 6, 6), *regions, output_height=2, output_width=2)


@pytest.mark.parametrize("opset", [12, 13, 14, 16, 18, 21, NEWEST_IN_ONNXRUNTIME])
def test_changed_operators_compute_what_they_did(regraft, opset):
    batch = Batch(regraft, symbolic=True)
    add_changed_operators(batch, opset)
    before = batch.model(11)
    after = raised(regraft, before, opset)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = after.ir_version, {"": opset}
    for node in after.graph.node:
        onnx.checker.check_node(node, context)
    assert_same_outputs(before, after, [batch.feed])


def test_later_changes(regraft):
    batch = Batch(regraft, symbolic=True)
    for mode in [None, "bilinear", "nearest", "bicubic"]:
        batch.add("GridSample", batch.normal(1, 2, 4, 4), batch.normal(1, 3, 3, 2), mode=mode)
    for axis in [None, 2]:
        batch.add("DFT", batch.normal(2, 4, 8, 2), axis=axis)
    before = batch.model(17)
    assert_same_outputs(before, raised(regraft, before, 20), [batch.feed])


@pytest.mark.release_only
def test_onnx_s_own_cases(regraft, node_cases):
    """One case for each operator and opset that onnxruntime runs both before and after."""
    seen, judged = set(), 0
    for case in node_cases:
        before = onnx.load(case.model_path)
        opset = max((e.version for e in before.opset_import if not e.domain), default=0)
        key = (opset, *sorted({node.op_type for node in before.graph.node}))
        if not 11 <= opset < 22 or len(key) > 2 or key in seen:
            continue
        seen.add(key)
        values = read_values(case.data_sets[0], "input", before.graph.input)
        feed = {port.name: value for port, value in zip(before.graph.input, values, strict=True)}
        try:
            run_model(before, [feed])
        except Exception:  # onnxruntime lacks the operator or the type
            continue
        path = regraft.file(before)
        if regraft("optimize", path, "out.onnx", "--opset=22", status=(0, 2)).returncode:
            before.opset_import[0].version = 22
            with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
                run_model(before, [feed])
            continue
        after = raised(regraft, path, 22)
        onnx.checker.check_model(after)
        assert_same_outputs(before, after, [feed])
        judged += 1
    assert judged >= 80


def test_subgraphs_and_functions_are_raised(regraft):
    before = text(
        11,
        """(float[N,3,4] x, bool c) => (float[N,3] y, float[N,3,4] z) {
            y = If(c) <
                then_branch = a () => (float[N,3] s) { s = ReduceSum<axes=[2], keepdims=0>(x) },
                else_branch = b () => (float[N,3] m) { m = ReduceMax<axes=[2], keepdims=0>(x) }>
            z = local.Normalize(x)
        }""",
        """<domain: "local", opset_import: ["": 11]>
        Normalize (x) => (y) { s = Softmax(x)  m = ReduceMean<axes=[1]>(s)  y = Sub(s, m) }""",
    )
    after = raised(regraft, before, 18)
    assert len(after.functions) == 1
    onnx.checker.check_model(after, full_check=True)
    assert_same_interface(before, after)
    assert_same_outputs(before, after)
    assert_same_outputs(before, raised(regraft, before, 18, "--verify", "model"))


@pytest.mark.parametrize("opset", [13, 14, 23])
@pytest.mark.parametrize("options", [[], ["--strict"]], ids=["alone", "optimized"])
def test_empty_tensors_keep_their_shapes(regraft, opset, options):
    nodes = [f"{op}<axis={axis}>(x)" for op in ("Softmax", "Hardmax") for axis in (0, 1, -2)]
    lines = [f"y{i} = {node}" for i, node in enumerate(nodes)] + ["a, b = Split<axis=-1>(x)"]
    outputs = ", ".join([*(f"y{i}" for i in range(len(nodes))), "a", "b"])
    before = text(11, f"(float[A,B,C,D] x) => ({outputs}) {{ {' '.join(lines)} }}")
    shapes = itertools.product([0, 2], [0, 3], [0, 1], [0, 4])
    feeds = [{"x": np.random.default_rng(0).standard_normal(shape, "float32")} for shape in shapes]
    assert_same_outputs(before, raised(regraft, before, opset, *options), feeds)


def test_a_softmax_over_the_last_axis_stays_one_node(regraft):
    before = text(11, "(float[N,3,4] x) => (float[N,3,4] y) { [norm] y = Softmax<axis=2>(x) }")
    after = raised(regraft, before, 13)
    assert count_operators(after) == {"Softmax": 1}
    assert after.graph.node[0].name == "norm"


def test_an_attribute_of_the_caller_is_raised_once_inlined(regraft):
    before = text(
        11,
        "(float[2,3] x) => (float[2,1] y) { y = local.Total<over=[1]>(x) }",
        """<domain: "local", opset_import: ["": 11]>
        Total <over> (x) => (y) { y = ReduceSum<axes: ints = @over>(x) }""",
    )
    assert_same_outputs(before, raised(regraft, before, 13, "--verify", "model"))
    arguments = regraft.file(before), "out.onnx", "--opset=13", "--skip=inline-functions"
    assert "the function's caller" in regraft("optimize", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "node", "message"),
    [
        (10, 13, "y = Relu(x)", "only opset 11 and later"),
        (17, onnx.defs.onnx_opset_version() + 1, "y = Relu(x)", "the newest opset"),
        (17, "new", "y = Relu(x)", "needs a number"),
        (11, 13, "y = Erf(i)", "Erf 'y' cannot be raised to opset 13: it no longer takes i64"),
        (11, 17, "y = LayerNormalization(x, v)", "LayerNormalization 'y' cannot be raised"),
        (18, 21, "y = GroupNormalization<num_groups=2>(x, v, v)", "GroupNormalization 'y' cannot"),
        (11, 14, "y, a, b, c, d = BatchNormalization(x, v, v, v, v)", "meaning has changed"),
        (
            11,
            13,
            'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, s, s)',
            "tf_half_pixel_for_nn is gone",
        ),
        (23, 24, "y = Attention(x, x, x, m)", "its mask may broadcast"),
    ],
)
def test_refusals(regraft, old, new, node, message):
    inputs = "float[1,2,3,2] x, float[2] v, float[4] s, float[3,1] m, int64[2] i"
    path = regraft.file(text(old, f"({inputs}) => (y) {{ {node} }}"))
    assert message in regraft("optimize", path, "out.onnx", "--opset", new, status=2).stderr
    assert not (regraft.folder / "out.onnx").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"), [(10, 13, "only opset 11"), (18, 9, "as far as")]
)
def test_an_opset_that_only_a_function_imports_is_refused_alike(regraft, old, new, message):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["local": 1]>
        g (float[2] x) => (float[2] y) {{ y = local.F(x) }}
        <domain: "local", opset_import: ["": {old}]>
        F (a) => (b) {{ b = Relu(a) }}""")
    result = regraft("optimize", regraft.file(model), "out.onnx", "--opset", new, status=2)
    assert message in result.stderr


def test_the_table_of_changes_reaches_onnx_s_newest_opset(regraft):
    """When this fails, read ONNX's changelog, and extend raise_opset.c and carry_down.c."""
    before = text(11, "(float[2] x) => (float[2] y) { y = Relu(x) }")
    newest = onnx.defs.onnx_opset_version()
    (regraft.folder / "t.yaml").write_text(f"- {{target: t, extends: onnx, up-to-opset: {newest}}}")
    raised(regraft, before, newest, "--rules=t.yaml", "--target=t")


ROI = "[crop] y = RoiAlign(x, box, image)"
QUANTIZE = "q = QuantizeLinear(x, scale)  y = DequantizeLinear(q, scale)"
BRANCH = f"""y = If(c) <then_branch = a () => (float[1,1,1,1] t) {{ {ROI.replace("y =", "t =")} }},
                       else_branch = b () => (float[1,1,1,1] e) {{ e = GlobalMaxPool(x) }}>"""


def with_nodes(nodes, opset=17):
    """An RMS normalization, which opset 23 would fuse, beside the nodes."""
    return text(
        opset,
        f"""(float[1,1,4,4] x, bool c, float[4] g) => (float[_,_,_,_] y, float[1,1,4,4] z)
        <float[1,4] box = {{0, 0, 3, 3}}, int64[1] image = {{0}}, float scale = {{0.1}}> {{
            {nodes}  s = Mul(x, x)  m = ReduceMean<axes=[-1]>(s)  f = Add(m, scale)  r = Sqrt(f)
            n = Div(x, r)  z = Mul(n, g)
        }}""",
        f"""<domain: "local", opset_import: ["": {opset}]>
        Crop (x, box, image) => (y) {{ {ROI} }}"""
        * ("local." in nodes),
    )


@pytest.mark.parametrize(
    ("nodes", "options", "opset", "lacked", "highest"),
    [
        (ROI, [], 23, "RoiAlign 'crop'", 21),
        (ROI, ["--target=onnxruntime-cuda@1.32"], 22, "RoiAlign 'crop'", 21),
        (BRANCH, [], 23, "RoiAlign 'crop'", 21),
        ("y = local.Crop(x, box, image)", ["--skip=inline-functions"], 23, "RoiAlign 'crop'", 21),
        (QUANTIZE, ["--target=onnxruntime"], 23, "QuantizeLinear 'q'", 22),
        (QUANTIZE, [], 28, "QuantizeLinear 'q'", 27),
        ("y = Relu(x)", [], 29, "any model", 28),
        ("y = Relu(x)", ["--target=onnxruntime@1.22.1"], 23, "any model", 22),
    ],
)
def test_an_opset_that_the_target_cannot_run(regraft, nodes, options, opset, lacked, highest):
    before = with_nodes(nodes)
    arguments = regraft.file(before), "out.onnx", *options
    message = regraft("optimize", *arguments, "--opset", opset, status=2).stderr
    assert f"cannot run {lacked} in opset {opset};" in message
    assert f"the highest lower opset that works is {highest}" in message
    assert not (regraft.folder / "out.onnx").exists()
    assert_same_outputs(before, regraft.optimize(before, *options, "--opset", highest))


def test_a_refusal_names_the_release_that_has_the_operator(regraft):
    before = with_nodes(QUANTIZE)
    message = regraft("optimize", regraft.file(before), "out.onnx", "--opset=23", status=2).stderr
    assert "target onnx@1.24 runs this one" in message
    assert_same_outputs(before, regraft.optimize(before, "--opset=23", "--target=onnx@1.24"))


def test_an_operator_that_is_lacking_already_does_not_stop_raising(regraft):
    graph = "(float[1,1,4,4] x) => (y) { y = GlobalLpPool(x) }"
    raised(regraft, text(22, graph), 23)


@pytest.mark.parametrize(
    ("nodes", "target", "opsets"),
    [
        ("y = Relu(x)", "onnx", [23]),
        ("y = Relu(x)", "onnx@1.22", []),
        (QUANTIZE, "onnx", [24]),
        (QUANTIZE, "onnx@1.24", [23]),
        (BRANCH, "onnx", []),
        (f"{ROI.replace('y =', 'unused =')}  y = Relu(x)", "onnx", []),
    ],
)
def test_only_an_opset_that_runs_is_hinted_at(regraft, nodes, target, opsets):
    done = regraft("optimize", regraft.file(with_nodes(nodes)), "out.onnx", "--target", target)
    hints = [line.split() for line in done.stdout.splitlines() if line.startswith("--opset")]
    assert [int(words[1]) for words in hints] == opsets


HINTED = """
- rule: my-swish
  doc: An operator that opset 24 and onnxruntime each have.
  match: x * Sigmoid(x)
  where: [rank(x) == 1]
  emit: Swish(x) | ms.QuickGelu(x, alpha=1)
  fires: ["x = f32[2]; x * Sigmoid(x) => ms.QuickGelu(_, alpha=1) on onnxruntime/17"]
"""


@pytest.mark.parametrize(
    ("tensor", "options", "hints"),
    [
        ("float[2]", [], ["--opset 24", "--target onnxruntime"]),
        ("double[2]", [], ["--target onnxruntime-cuda"]),
        ("double[2]", ["--target=onnxruntime"], []),
        ("float[2,2]", [], []),
        ("float[2]", ["--opset=24"], []),
    ],
)
def test_hints_name_the_flags_that_would_help(regraft, tensor, options, hints):
    (regraft.folder / "swish.yaml").write_text(HINTED)
    graph = f"({tensor} x) => (z) {{ s = Sigmoid(x) y = Mul(x, s) t = Sigmoid(y) z = Mul(y, t) }}"
    arguments = regraft.file(text(17, graph)), "out.onnx", "--rules=swish.yaml", "--only=my-swish"
    lines = regraft("optimize", *arguments, *options).stdout.splitlines()
    assert [line for line in lines if "would allow" in line] == [
        f"{flag} would allow my-swish (2)" for flag in hints
    ]
