"""Rules over users' own operators, and users' own targets."""

import json

import numpy as np
import onnx
import pytest

from support.judge import assert_same_outputs, count_operators
from support.rule_files import model, rule, write

SWISH = {
    "operator": "acme.Swish(x, bias=none, beta=1.0)",
    "opset": 3,
    "means": "h = x + bias if bias else x; h * Sigmoid(beta * h)",
}
NPU = {"target": "npu", "extends": "onnx", "operators": {"acme.Swish": ["f32"]}}
FUSE = rule("x * Sigmoid(Scaled(x, k))", "acme.Swish(x, beta=k)")
SIGNATURE = "(float[N,4] x) => (float[N,4] y)"
SPELLED_OUT = model(
    f"{SIGNATURE} <float k = {{1.5}}>", "s = Mul(x, k)\ng = Sigmoid(s)\ny = Mul(x, g)"
)
FUSED = model(SIGNATURE, "y = acme.Swish <beta = 1.5> (x)", acme=7)


def optimize(regraft, graph, entries, *options, status=0):
    """The finished process, and the result. The target is npu, if the entries have it."""
    options = ["--target", "npu", *options] if NPU in entries else options
    choice = ["--rules", write(regraft, entries), "--no-builtin-rules"]
    done = regraft("optimize", regraft.file(graph), "out.onnx", *choice, *options, status=status)
    return done, None if status else onnx.load(regraft.folder / "out.onnx")


def test_an_operator_with_a_meaning_is_emitted_and_verified(regraft):
    done, result = optimize(
        regraft, SPELLED_OUT, [SWISH, NPU, FUSE], "--strict", "--verify", "model"
    )
    (node,) = result.graph.node
    assert (node.domain, node.op_type) == ("acme", "Swish")
    assert [(a.name, a.f) for a in node.attribute] == [("beta", 1.5)]
    assert {o.domain: o.version for o in result.opset_import} == {"": 17, "acme": 3}
    assert "1 verified" in done.stdout


def test_verify_and_run_evaluate_it_when_given_the_rules(regraft):
    for name, text in {"a": SPELLED_OUT, "b": FUSED, "c": FUSED.replace("1.5", "1.6")}.items():
        onnx.save(onnx.parser.parse_model(text), regraft.folder / f"{name}.onnx")
    x = np.linspace(-2, 2, 8, dtype=np.float32).reshape(2, 4)
    np.save(regraft.folder / "x.npy", x)
    options = ["--inputs", ".", "--rules", write(regraft, [SWISH])]
    regraft("verify", "a.onnx", "b.onnx", status=3)
    regraft("verify", "a.onnx", "b.onnx", *options)
    regraft("verify", "c.onnx", "a.onnx", *options, status=1)
    regraft("run", "b.onnx", "--outputs", "out", *options)
    y = onnx.numpy_helper.to_array(onnx.load_tensor(regraft.folder / "out/output_0.pb"))
    np.testing.assert_allclose(y, x / (1 + np.exp(-1.5 * x)), rtol=1e-6)


def test_a_wrong_rewrite_over_it_is_refuted(regraft):
    wrong = FUSE | {"emit": "acme.Swish(x, beta=k * 1.01)"}
    done, result = optimize(regraft, SPELLED_OUT, [SWISH, NPU, wrong])
    assert "1 refuted" in done.stdout and "Swish" not in count_operators(result)


def test_it_is_matched_in_any_version_of_its_domain(regraft):
    lower = rule("acme.Swish(x, beta=k)", "x * Sigmoid(x * k)", phase="lower")
    _, result = optimize(regraft, FUSED, [SWISH, lower], "--strict")
    assert_same_outputs(onnx.parser.parse_model(SPELLED_OUT), result)


def test_without_a_meaning_its_rewrites_are_unchecked(regraft):
    entries = [{"operator": SWISH["operator"]}, FUSE, NPU]
    done, result = optimize(regraft, SPELLED_OUT, entries)
    assert "acme.Swish cannot be evaluated" in done.stdout and count_operators(result) == {
        "Swish": 1
    }
    optimize(regraft, SPELLED_OUT, entries, "--strict", status=1)

    entries[1] = FUSE | {"fires": ["x = f32[2]; x * Sigmoid(x * 2) => acme.Swish(_, beta=2)"]}
    assert "1 unchecked" in regraft("rules", "test", write(regraft, entries)).stdout


@pytest.mark.parametrize(
    "declaration",
    [
        {"outputs": [{"type": "dtype(x)", "shape": "shape(x)[:-1] + [shape(x)[-1] // k]"}]},
        {"means": "Slice(x, starts=[0], ends=[shape(x)[-1] // k], axes=[-1])"},
    ],
    ids=["stated", "meant"],
)
def test_shapes_pass_through_it(regraft, declaration):
    body = "h = acme.Half(x)\ns = Shape <start = 1> (h)\ny = Identity(s)"
    graph = model("(float[N,8] x) => (int64[1] y)", body, acme=1)
    _, result = optimize(regraft, graph, [{"operator": "acme.Half(x, k=2)", **declaration}])
    assert [onnx.numpy_helper.to_array(t).tolist() for t in result.graph.initializer] == [[4]]


def test_a_node_with_an_undeclared_attribute_is_left_alone(regraft):
    graph = regraft.file(FUSED.replace("beta", "gamma"))
    entries = [SWISH, rule("acme.Swish(x, **_)", "x")]
    assert count_operators(optimize(regraft, graph, entries)[1]) == {"Swish": 1}
    report = regraft("explain", graph, "mine", "--rules", "mine.yaml").stdout
    assert "attribute 'gamma' is not known" in report


def test_every_kind_of_parameter_reaches_the_meaning(regraft):
    operator = {
        "operator": 'acme.Ends(*xs, mode="max", axes=[-1], gain=[2.0], keep=int)',
        "means": "all = Concat(*xs, axis=0) * gain[0]\n"
        "low = ReduceMin(all, axes=axes, keepdims=keep)\n"
        'high = ReduceMax(all, axes=axes, keepdims=keep); high if mode == "max" else low, low',
    }
    fuse = rule(
        "t = Concat(*xs, axis=0) * 2\n"
        "ReduceMax(t, axes=[-1], keepdims=k), ReduceMin(t, axes=[-1], keepdims=k)",
        "high, low = acme.Ends(*xs, keep=k); high, low",
        fires=[
            "t = Concat(f32[N,3], f32[2,3], axis=0) * 2;"
            " ReduceMax(t, axes=[1]), ReduceMin(t, axes=[1])"
            " => a, b = acme.Ends(_, _, keep=1); a, b"
        ],
    )
    target = NPU | {"operators": {"acme.Ends": "any"}}
    report = regraft("rules", "test", write(regraft, [operator, target, fuse])).stdout
    assert report.startswith("mine  .\n")


def test_an_operator_cannot_mean_itself(regraft):
    circular = [SWISH | {"means": "acme.Swish(x)"}, NPU, FUSE]
    done, _ = optimize(regraft, SPELLED_OUT, circular, "--strict", status=1)
    assert "its meaning at mine.yaml" in done.stderr


@pytest.mark.parametrize(
    ("operators", "fires"),
    [({}, False), ({"acme.Swish": ["f32"]}, True), ({"acme.Swish": ["f16"]}, False)],
)
def test_a_target_decides_the_types_of_an_operator_that_it_lists(regraft, operators, fires):
    target = {"target": "own", "extends": "onnx", "operators": operators}
    _, result = optimize(regraft, SPELLED_OUT, [SWISH, target, FUSE], "--target", "own")
    assert ("Swish" in count_operators(result)) == fires


@pytest.mark.parametrize(
    ("types", "target", "hint", "reason"),
    [
        (["f32"], "npu", "--target npu", "but target npu has"),
        (["f16"], None, "A target that lists the operators to emit", "entry must list it"),
    ],
)
def test_the_default_target_emits_none_and_says_what_would(regraft, types, target, hint, reason):
    entries = [SWISH, {"target": "npu", "operators": {"acme.Swish": types}}, FUSE]
    done, result = optimize(regraft, SPELLED_OUT, entries, "--report", "report.json")
    assert "Swish" not in count_operators(result)
    assert f"{hint} would allow mine (1)" in done.stdout
    hints = json.loads((regraft.folder / "report.json").read_text())["hints"]
    assert hints == [{"rule": "mine", "target": target, "opset": None, "count": 1}]
    assert reason in regraft("explain", "out.onnx", "mine", "--rules", "mine.yaml").stdout


def test_a_target_can_take_an_operator_from_the_shipped_rules(regraft):
    graph = model(SIGNATURE, "s = Softplus(x)\nt = Tanh(s)\ny = Mul(x, t)", opset=18)
    name = write(regraft, [{"target": "npu", "extends": "onnx", "operators": {"Mish": []}}])
    assert "Mish" in count_operators(regraft.optimize(graph, "--rules", name))
    assert "Mish" not in count_operators(
        regraft.optimize(graph, "--rules", name, "--target", "npu")
    )
