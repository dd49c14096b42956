"""`rules test` finds the faults of rules that hold on all their examples."""

import onnx
import pytest

from support.judge import assert_same_outputs
from support.rule_files import rule, write

# By what the search has to change: a match, a replacement, guards, and an example that holds.
WRONG = {
    "a permutation": (
        "Transpose(Transpose(x, perm=p), perm=p)",
        "x",
        [],
        "Abs(Transpose(Transpose(f32[2,3,4], perm=[0,2,1]), perm=[0,2,1]))",
    ),
    "a rank": ("Softmax(x, axis=1)", "Exp(LogSoftmax(x))", [], "Softmax(f32[2,3], axis=1)"),
    "a size": (
        "x + c",
        "x",
        ["all_equal(c, 0)", "rank(c) == 1", "rank(x) == 2"],
        "Relu(f32[2,3]) + const(f32[3], 0)",
    ),
    "a size to 0": (
        "Reshape(x, t, allowzero=1)",
        "Reshape(x, t)",
        [],
        "Reshape(f32[2,3], Shape(f32[3,2]), allowzero=1)",
    ),
    "a size to a symbol": (
        "Gather(x, c, axis=k)",
        "Slice(x, starts=[i], ends=[max(i + 1, 1)], axes=[k])",
        ["rank(c) == 1", "i = scalar(c)"],
        "Gather(f32[4,3], [1])",
    ),
    "an axis": ("Softmax(x, axis=_)", "Exp(LogSoftmax(x))", [], "Softmax(f32[2,3], axis=-1)"),
    "an attribute": ("Elu(x, alpha=_)", "Celu(x)", [], "Elu(f32[8])"),
    "a mode": (
        "Pad(x, p, mode=m)",
        'Pad(x, p, mode="edge")',
        ['m == "wrap" or (m == "reflect" and shape(x) == [1])'],
        'Pad(f32[1], [0,0], mode="reflect")',
    ),
    "a constant": ("Relu(x * c)", "Relu(x) * c", ["is_const(c)"], "Relu(f32[8] * 2)"),
    "one element": (
        "x * c",
        "x",
        ["elements(c)[0] == 1", "shape(c) == shape(x)"],
        "Relu(f32[4]) * const(f32[4], 1)",
    ),
    "an optional operand": (
        "Gemm(a, b, _)",
        "MatMul(a, b)",
        [],
        "Gemm(f32[2,3], f32[3,4], const(f32[4], 0))",
    ),
    "a shared operand": ("Abs(x) * Abs(y)", "x * y", [], "x = f32[8]; Abs(x) * Abs(x)"),
    "an operator": ("Op(name, -x)", "Op(name, x)", [], "Cos(-f32[8])"),
    "a neighbour": (
        "Abs(x)",
        "x",
        ['producer(x) in ["Exp", "Tanh"]'],
        "Cos(Abs(Exp(f32[8]))), Abs(Exp(f32[8]))",
    ),
}


def wrong_rule(regraft, name):
    match, emit, where, example = WRONG[name]
    return write(regraft, [rule(match, emit, where, fires=[f"{example} => _"], enabling="true")])


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_rule_is_refuted_beyond_its_examples(regraft, name):
    path = wrong_rule(regraft, name)
    regraft("rules", "test", path, "--tries=0")
    report = regraft("rules", "test", path, status=1).stdout
    assert "in a graph that the search found" in report
    assert "the rewrite changes the result" in report


def test_the_search_starts_from_an_example_that_cannot_be_evaluated(regraft):
    wrong = rule(
        "Abs(NonZero(x))", "-NonZero(x)", [], fires=["Abs(NonZero(f32[])) => _"], enabling="true"
    )
    path = write(regraft, [wrong])
    assert "UNCHECKED" in regraft("rules", "test", path, "--tries=0").stdout
    assert "the rewrite changes the result" in regraft("rules", "test", path, status=1).stdout


def test_onnxruntime_confirms_the_saved_counter_example(regraft):
    path = wrong_rule(regraft, "a permutation")
    report = regraft("rules", "test", path, "--save", "saved", status=1).stdout
    assert regraft("rules", "test", path, status=1).stdout == report
    found = regraft.folder / "saved/mine.fires-1.found.onnx"
    after = regraft.optimize(found, "--rules", path, "--only", "mine", "--verify", "off")
    with pytest.raises(AssertionError):
        assert_same_outputs(onnx.load(found), after)


def test_sound_rules_pass_on_more_graphs_with_more_tries(regraft):
    def variations(tries):
        names = "merge-transposes,hard-sigmoid,layer-norm-bias"
        report = regraft("rules", "test", "--only", names, "--tries", tries).stdout
        return int(report.split("(with ")[1].split()[0])

    assert variations(0) < variations(100) < variations(600)


@pytest.mark.parametrize(
    ("pack", "names"),
    [
        ("primitive-math", "lower-gelu,lower-norm,lower-multi-head-attention"),
        ("rank3-matmul", "einsum-as-product,product-to-rank3"),
    ],
)
def test_lowerings_hold_in_tails_and_on_empty_axes(regraft, pack, names):
    regraft("rules", "test", pack, "--only", names)


@pytest.mark.parametrize("tries", ["-1", "many", "1.5", ""])
def test_tries_is_a_whole_number(regraft, tries):
    assert "--tries needs" in regraft("rules", "test", f"--tries={tries}", status=2).stderr
