"""Rounding is kept where a later node would magnify it, and everywhere under --exact."""

import numpy as np
import onnx
import pytest

from support import EXAMPLE
from support.judge import count_operators, random_feeds, run_model
from support.random_graphs import random_case

HEADER = '<ir_version: 8, opset_import: ["" : 18]> g '
CONSTANTS = "<float a = {0.1}, float b = {30}, float one = {1}, float tiny = {1e-10}>"
TWO_FACTORS = "m = Mul(x, a) v = Mul(m, b)"


def model(body, result="float[N] y", source="float[N] x"):
    return onnx.parser.parse_model(f"{HEADER}({source}) => ({result}) {CONSTANTS} {{ {body} }}")


def assert_same_bits(before, after, feeds):
    for wanted, gotten in zip(run_model(before, feeds), run_model(after, feeds), strict=True):
        for name, want in wanted.items():
            np.testing.assert_array_equal(gotten[name], want, name, strict=True)


def test_factors_merge_where_nothing_jumps(regraft):
    assert count_operators(regraft.optimize(model(f"{TWO_FACTORS} y = Tanh(v)")))["Mul"] == 1


@pytest.mark.parametrize(
    ("jump", "result"),
    [
        ("y = Floor(v)", "float"),
        ("r = Relu(v) y = Ceil(r)", "float"),
        ("y = Round(v)", "float"),
        ("y = Cast<to=7>(v)", "int64"),
        ("y = Less(v, b)", "bool"),
        ("y = Log(v)", "float"),
        ("y = Div(one, v)", "float"),
        (
            """n = Size(x) c = Cast<to=9>(n) y = If(c) <
                 then_branch = t () => (float[N] p) { p = Floor(v) },
                 else_branch = e () => (float[N] q) { q = Neg(x) }>""",
            "float",
        ),
    ],
)
def test_factors_stay_apart_ahead_of_a_jump_or_a_pole(regraft, jump, result):
    before = model(f"{TWO_FACTORS} {jump}", f"{result}[N] y")
    after = regraft.optimize(before)
    assert count_operators(after)["Mul"] == 2
    assert_same_bits(before, after, [{"x": np.arange(1, 500, dtype="float32")}])


def test_exact_rewrites_are_still_made_there(regraft):
    before = model("m = Mul(x, one) n = Neg(m) v = Neg(n) y = Floor(v)")
    assert count_operators(regraft.optimize(before)) == {"Floor": 1}


def test_an_epsilon_is_not_merged_into_a_bias(regraft):
    before = model("d = Sub(x, one) e = Add(d, tiny) y = Log(e)")
    assert_same_bits(before, regraft.optimize(before), [{"x": np.float32([1, 2])}])


@pytest.mark.parametrize(("weights", "factors"), [("trained", 0), ("counted", 2)])
def test_trained_weights_end_the_search(regraft, weights, factors):
    body = "p = MatMul(x, w) m = Mul(p, a) v = Mul(m, b) y = Floor(v)"
    before = model(body, "float[N,8] y", "float[N,8] x")
    w = np.random.default_rng(0).normal(size=(8, 8)) if weights == "trained" else np.tri(8)
    before.graph.initializer.append(onnx.numpy_helper.from_array(w.astype("float32"), "w"))
    assert count_operators(regraft.optimize(before))["Mul"] == factors


def test_explain_says_why_a_rule_was_held_back(regraft):
    source = regraft.file(model(f"{TWO_FACTORS} y = Floor(v)"))
    assert (
        "may round differently ahead of a jump"
        in regraft("explain", source, "merge-factors").stdout
    )


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_a_transformer_keeps_its_bits_and_loses_its_shape_arithmetic(regraft, target):
    before = onnx.load(EXAMPLE)
    after = regraft.optimize(before, "--exact", "--target", target)
    assert len(after.graph.node) < len(before.graph.node) / 2
    assert_same_bits(before, after, random_feeds(before))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_keeps_its_bits(regraft, seed):
    case = random_case(seed)
    after = regraft.optimize(case.model, "--exact", "--target=onnxruntime", "--verify=off")
    assert_same_bits(case.model, after, case.feeds)


HALVING = """
- rule: halving
  doc: To divide is to multiply by the reciprocal.
  exact: true
  match: x / {0}
  emit: x * (1 / {0})
  fires:
    - f32[64] / {0} => _ * _
"""


def test_a_rule_that_says_it_is_exact_fires_ahead_of_a_jump(regraft):
    (regraft.folder / "mine.yaml").write_text(HALVING.format(4))
    regraft("rules", "test", "--tries=0", "mine.yaml")
    before = model("four = Constant<value_float=4.0>() v = Div(x, four) y = Floor(v)")
    assert count_operators(regraft.optimize(before, "--rules=mine.yaml")) == {"Mul": 1, "Floor": 1}


def test_a_rule_is_held_to_its_word(regraft):
    (regraft.folder / "mine.yaml").write_text(HALVING.format(30))
    regraft("rules", "test", "--tries=0", "mine.yaml", status=1)
    (regraft.folder / "mine.yaml").write_text(HALVING.format(30).replace("true", "false"))
    regraft("rules", "test", "--tries=0", "mine.yaml")


def test_kept_nodes_are_spared(regraft):
    (regraft.folder / "mine.yaml").write_text(
        "- rule: mine\n  doc: Ours.\n  keep: we fuse it\n  match: Tanh(Mul(Mul(_, _), _))\n"
    )
    before = model(f"{TWO_FACTORS} y = Tanh(v)")
    assert count_operators(regraft.optimize(before, "--rules=mine.yaml"))["Mul"] == 2
