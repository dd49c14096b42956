"""Rules for surgery: names, questions about weights, tensor attributes and changes of values."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support import EXAMPLE
from support.judge import assert_same_outputs, count_operators, random_feeds, run_model
from support.rule_files import model, rule, write

MASK = """
    - rule: milder-mask
      changes: masked scores become -10000
      tolerance: 1e-4
      match: Where(keep, zero, lowest)
      where:
        - scalar(lowest) <= -largest(dtype(lowest))
      emit: Where(keep, zero, -10000)
      fires:
        - Where(bool[N,4], const(f32[], 0), const(f32[], -inf)) => Where(_, _, -10000)
      skips:
        - Where(bool[4], const(f32[], 0), const(f32[], -1))
          because scalar(lowest) <= -largest(dtype(lowest))
"""
SCALED = model("(float[3] x) => (float[3] y)", "c = Constant<value_float=3.0>() y = Mul(x, c)")
X = np.array([1, -2, 4], np.float32)


def doubling(**more):
    return [rule("Mul(x, c)", "x * (c * 2)", ["is_const(c)"], changes="twice as much", **more)]


def apply(regraft, graph, rules, *options, status=0):
    """The finished command, and the report if there is one."""
    files = [regraft.file(graph), "out.onnx", "--rules", write(regraft, rules)]
    done = regraft("optimize", *files, "--report", "r.json", *options, status=status)
    assert (regraft.folder / "out.onnx").exists() == (status == 0)
    return done, None if status else json.loads((regraft.folder / "r.json").read_text())


def result(regraft):
    return onnx.load(regraft.folder / "out.onnx")


def counts(report, name="mine"):
    return next((entry for entry in report["rules"] if entry["name"] == name), None)


@pytest.mark.parametrize(
    "guards", [['"/layer.1/" in name(y)'], ['part = "/layer.1/"', "part in name(y)"]]
)
def test_a_rule_keeps_to_one_layer(regraft, guards):
    rules = [rule("y = Softmax(x, axis=k)", "Exp(LogSoftmax(x, axis=k))", guards, phase="lower")]
    _, report = apply(regraft, EXAMPLE, rules, "--strict")
    assert counts(report)["verified"] == 1
    nodes = {node.op_type: node.name for node in result(regraft).graph.node}
    assert "/layer.0/" in nodes["Softmax"]
    assert "/layer.1/" in nodes["LogSoftmax"]


@pytest.mark.parametrize(("peak", "clips"), [(5, 0), (-7, 1), (None, 1)])
def test_a_guard_asks_for_the_maximum_of_a_large_weight(regraft, peak, clips):
    graph = onnx.parser.parse_model(
        model(
            f"(int64[N] ids{'' if peak else ', float[300,400] w'}) => (float[N,400] y)",
            "lo = Constant<value_float=-6.0>() hi = Constant<value_float=6.0>() "
            "rows = Gather(w, ids) y = Clip(rows, lo, hi)",
        )
    )
    if peak:
        table = np.random.default_rng(0).uniform(-1, 1, (300, 400)).astype(np.float32)
        table[-1, -1] = peak
        graph.graph.initializer.append(numpy_helper.from_array(table, "w"))
    guards = ["scalar(ReduceMax(Abs(w))) <= 6"]
    rules = [rule("Clip(Gather(w, ids), -6, 6)", "Gather(w, ids)", guards)]
    apply(regraft, graph, rules, "--strict")
    assert [node.op_type for node in result(regraft).graph.node] == ["Gather"] + ["Clip"] * clips
    assert_same_outputs(graph, result(regraft))


@pytest.mark.parametrize("phase", ["simplify", "lower"])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("float", "1.0"),
        ("int64", "1"),
        ("double", "Filled(1, dtype(x), [1])"),
        ("int32", "Cast(1, to=dtype(x))"),
    ],
)
def test_a_rule_emits_a_tensor_attribute(regraft, kind, value, phase):
    body = "z = Constant<value_int=0>() y = Pow(x, z)"
    graph = onnx.parser.parse_model(model(f"({kind}[N,3] x) => ({kind}[N,3] y)", body))
    emit = f"ConstantOfShape(Shape(x), value={value})"
    rules = [rule("Pow(x, 0)", emit, phase=phase, enabling=True)]
    apply(regraft, graph, rules, "--strict", "--only", "mine")
    onnx.checker.check_model(result(regraft), full_check=True)
    assert count_operators(result(regraft))["ConstantOfShape"] == 1
    assert_same_outputs(graph, result(regraft))


def test_a_mask_is_replaced_and_judged_at_the_outputs(regraft):
    options = ["--strict", "--verify", "model", "--report", "r.html"]
    done, report = apply(regraft, EXAMPLE, MASK, *options)
    assert "milder-mask changes values on purpose: masked scores become -10000" in done.stdout
    assert "agrees with the changed input" in done.stdout
    assert "Changed on purpose" in (regraft.folder / "r.html").read_text()
    entry = counts(report, "milder-mask")
    assert (entry["changes"], entry["verified"]) == ("masked scores become -10000", 1)
    assert [change["name"] for change in report["changes"]] == ["last_hidden_state"]
    lowest = min(numpy_helper.to_array(t).min() for t in result(regraft).graph.initializer)
    assert lowest == -10000
    padded = {"input_ids": np.array([[5, 6, 7, 0]]), "attention_mask": np.array([[1, 1, 1, 0]])}
    assert_same_outputs(EXAMPLE, result(regraft), [padded])


def test_without_the_key_the_same_rule_is_refuted(regraft):
    _, report = apply(regraft, EXAMPLE, MASK.replace("changes:", "doc:"))
    assert counts(report, "milder-mask")["fired"] == 0
    assert counts(report, "milder-mask")["refuted"] > 0
    assert report["changes"] == []


def test_a_change_is_made_once_and_measured_on_the_given_inputs(regraft):
    np.savez(regraft.folder / "in.npz", x=X)
    done, report = apply(regraft, SCALED, doubling(), "--inputs", "in.npz")
    np.testing.assert_array_equal(run_model(result(regraft), [{"x": X}])[0]["y"], X * 6)
    assert report["changes"] == [{"rule": "mine", "name": "y", "absolute": 12, "relative": 1}]
    assert "y changes by up to 12 (1 relative)" in done.stdout
    assert counts(report)["unchecked"] == 1


def test_each_rule_is_held_to_its_own_tolerance(regraft):
    slight = rule("Mul(x, c)", "x * (c * 1.01)", name="slight", changes="more", tolerance=0.02)
    _, report = apply(regraft, SCALED, [*doubling(), slight])
    moved = {change["rule"]: change["relative"] for change in report["changes"]}
    assert moved == pytest.approx({"mine": 1, "slight": 0.01}, rel=1e-3)
    assert counts(report, "slight")["verified"] == 1


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        (doubling(tolerance=0.1), [], "'y' changes by up to 1, and the rule's tolerance is 0.1"),
        (doubling(), ["--strict"], "unchecked: it changes values on purpose"),
        ([rule("Mul(x, c)", "Sqrt(x)", changes="a root")], [], "'y' becomes NaN or infinite"),
    ],
)
def test_a_change_that_does_not_pass_writes_nothing(regraft, rules, options, message):
    done, _ = apply(regraft, SCALED, rules, *options, status=1)
    assert message in done.stderr


def test_exact_holds_a_change_back_and_explain_says_so(regraft):
    _, report = apply(regraft, SCALED, doubling(), "--exact")
    assert counts(report) is None
    asked = ["explain", regraft.file(SCALED), "mine", "--rules", "mine.yaml", "--exact"]
    assert "it changes values" in regraft(*asked, status=(0, 1)).stdout


def test_with_checks_off_a_change_is_reported_but_not_measured(regraft):
    done, report = apply(regraft, SCALED, doubling(tolerance=0.1), "--verify", "off")
    assert "mine changes values on purpose" in done.stdout
    assert (counts(report)["unchecked"], report["changes"]) == (1, [])


def test_a_change_in_a_model_that_cannot_run_is_unchecked(regraft):
    body = "c = Constant<value_float=3.0>() m = Mul(x, c) y = acme.Odd(m)"
    graph = model("(float[3] x) => (float[3] y)", body, acme=1)
    done, report = apply(regraft, graph, doubling(tolerance=0.1))
    assert "the model cannot be run to measure the change" in done.stdout
    assert (counts(report)["unchecked"], report["changes"]) == (1, [])


def test_folding_and_the_replay_see_the_changed_values(regraft):
    body = """zero = Constant<value_int=0>() one = Constant<value_int=1>()
        s = Shape(x) c = Constant<value_ints=[3]>() m = Mul(s, c) n = Squeeze(m)
        y = Range(zero, n, one)"""
    graph = onnx.parser.parse_model(model("(float[N] x) => (int64[M] y)", body))
    _, report = apply(regraft, graph, doubling(), "--verify", "model")
    assert report["changes"] == [{"rule": "mine", "name": "y", "absolute": None, "relative": None}]
    assert report["replay"]["size_sets"] > 0
    feeds = random_feeds(graph)
    for feed, outputs in zip(feeds, run_model(result(regraft), feeds), strict=True):
        np.testing.assert_array_equal(outputs["y"], np.arange(len(feed["x"]) * 6))


def test_rules_test_runs_the_examples_and_holds_models_to_the_tolerance(regraft):
    assert "unchecked" not in regraft("rules", "test", write(regraft, MASK), "--guards").stdout
    models = [{"path": regraft.file(SCALED).name, "fired": 1}]
    regraft("rules", "test", write(regraft, doubling(models=models)))
    rules = write(regraft, doubling(models=models, tolerance=0.1))
    assert "the rule's tolerance is 0.1" in regraft("rules", "test", rules, status=1).stdout
    root = rule("Relu(x)", "Sqrt(x)", changes="a root", fires=["Relu(f32[8]) => Sqrt(_)"])
    assert "becomes NaN" in regraft("rules", "test", write(regraft, [root]), status=1).stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"changes": "less", "exact": True}, "so it has no 'exact'"),
        ({"changes": "less", "phase": "lower"}, "so it has no 'phase'"),
        ({"changes": False}, "say what the rule changes"),
    ],
)
def test_keys_that_contradict_a_change_are_refused(regraft, keys, message):
    done, _ = apply(regraft, SCALED, [rule("Relu(x)", "x", **keys)], status=2)
    assert message in done.stderr
