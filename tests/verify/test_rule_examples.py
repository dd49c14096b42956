"""`regraft rules test`: above all, that it fails when it should, and says why."""

import shutil
from xml.etree import ElementTree

import onnx
import pytest

from support import EXAMPLE
from support.judge import count_operators
from support.rule_files import rule, write

TWICE = "Relu(Relu(f32[2,3])) => Relu(_)"


def relus(**more):
    return rule("Relu(Relu(x))", "Relu(x)", **{"fires": [TWICE]} | more)


def run(regraft, *entries, options=(), status=0):
    path = write(regraft, list(entries))
    return regraft("rules", "test", path, "--tries=0", *options, status=status).stdout


def test_only_the_rules_that_are_named_are_tested(regraft):
    assert run(regraft, relus()).split()[:2] == ["mine", "."]
    assert run(regraft, relus(), relus(name="b"), options=["--only", "b"]).split()[:2] == ["b", "."]
    assert regraft("rules", "test", "--only", "div-to-alpha").stdout.count("\n") == 3
    unknown = regraft("rules", "test", "--only", "div-to-alhpa", status=2)
    assert "did you mean 'div-to-alpha'?" in unknown.stderr


def test_a_wrong_rule_shows_the_numbers_and_both_graphs(regraft):
    wrong = rule("Neg(Relu(x))", "Relu(x)", fires=["Neg(Relu(f32[2])) => Relu(_)"])
    report = run(regraft, wrong, status=1)
    before, after = report.split("\nbefore {")[1].split("\nafter {")
    assert "the rewrite changes the result" in report and " became " in report
    assert "Neg(" in before and "Neg(" not in after
    assert report.endswith("0 passed, 1 failed\n")


@pytest.mark.parametrize(
    ("key", "example", "complaint"),
    [
        ("fires", "Relu(Neg(f32[2])) => _", "Relu(x)  does not match Neg"),
        ("fires", "Neg(f32[2]) => _", "no node has the operator"),
        ("fires", "Relu(Relu(f32[2])) => Neg(_)", "the result is not the expected one"),
        ("fires", "Relu(Relu(f32[2])), f32[1] => Relu(_), Relu(_)", "not the expected one"),
        ("fires", "Relu(Relu(f32[2]))", "expected 'graph => pattern'"),
        ("fires", "Relu(Relu(f32[2] + f32[3])) => _", "do not broadcast"),
        ("fires", "Relu(Relu(const(f32[2], [1]))) => _", "a list of 2"),
        ("fires", "Relu(Relu(const(f32[N]))) => _", "its sizes are numbers"),
        ("fires", "Relu(Relu(const(2))) => _", "expected a type first"),
        ("fires", "Relu(Relu(f32[-1])) => _", "a size is a whole number"),
        ("fires", "Relu(Relu(f32[99999,99999])) => _", "has at most"),
        ("fires", "1 + 2 => _", "does not give tensors"),
        ("fires", f"{TWICE} on onx", "did you mean 'onnx'?"),
        ("fires", f"{TWICE} on onnx/99", "expected an opset from 1 to"),
        ("fires", "Gelu(f32[2]) => _ on 17", "opset 17 has no Gelu"),
        ("skips", "Relu(Relu(f32[2])) because cost", "the rule fired"),
        ("skips", "Relu(Neg(f32[2])) because cost", "but for another reason"),
        ("skips", "Relu(Neg(f32[2])) because", "but for another reason"),
    ],
)
def test_a_false_example_fails(regraft, key, example, complaint):
    assert complaint in run(regraft, relus(**{key: [example]}), status=1)


def test_a_reason_must_be_the_one_that_got_furthest(regraft):
    def skipping(reason):
        guards = ["rank(x) == 1", "is_float(x)"]
        skips = [f"Relu(Relu(i32[2])) because {reason}"]
        return relus(where=guards, fires=["Relu(Relu(f32[2])) => _"], skips=skips)

    run(regraft, skipping("is_float( x )"))
    for reason in ("rank(x) == 1", "Relu(x)", "target", "emit"):
        assert "is_float(x)  is false: x is i32[2]" in run(regraft, skipping(reason), status=1)


def test_a_missing_operator_is_not_called_an_unbuildable_one(regraft):
    def skipping(reason):
        skips = [f"x = f32[2]; x * Tanh(Softplus(x)) because {reason} on 17"]
        fires = ["x = f32[2]; x * Tanh(Softplus(x)) => Mish(_)"]
        return rule("x * Tanh(Softplus(x))", "Mish(x)", fires=fires, skips=skips)

    run(regraft, skipping("target"))
    assert "(because target)" in run(regraft, skipping("emit"), status=1)


def test_a_rule_without_examples_fails(regraft):
    assert "has no example" in run(regraft, relus(fires=[]), status=1)


def test_a_file_without_rules_is_not_a_pass(regraft):
    done = regraft("rules", "test", write(regraft, "# nothing"), status=2)
    assert "no rule to test" in done.stderr


@pytest.mark.parametrize(
    ("match", "emit", "example", "variation"),
    [
        ("x / 2 * 2", "x", "Relu(f32[8]) / 2 * 2", "with i32 in place of f32"),
        ("Mul(Abs(a), Abs(b))", "Abs(a) * b", "Abs(f32[8]) * Abs(const(f32[8], 1, 2))", "swapped"),
        (
            "Abs(Abs(x))",
            "Abs(x) if Mish(x) | none else x",
            "Abs(Abs(f32[8]))",
            "in opset 7",
        ),
    ],
)
def test_variations_find_what_the_example_does_not(regraft, match, emit, example, variation):
    wrong = rule(match, emit, fires=[f"{example} => _"])
    assert f"{variation}, the rewrite changes the result" in run(regraft, wrong, status=1)


def test_a_rule_that_never_settles_fails(regraft):
    swapping = rule("Add(a, b)", "Add(b, a)", fires=["f32[2] + f32[2] => _"])
    assert "keeps rewriting its own result" in run(regraft, swapping, status=1)


GUARDED = """
    - define: Negated(x)
      forms:
        - is: x * c
          where:
            - scalar(c) == -1
            - rank(c) == 0
    - rule: mine
      match: Abs(Negated(x))
      where:
        - is_float(x)
      emit: Abs(x)
      fires:
        - Abs(f32[2] * -1) => Abs(_)
      skips:
        - Abs(f32[2] * 2) because scalar(c) == -1
"""


def test_guards_that_no_example_needs_are_listed(regraft):
    regraft("rules", "test", "--tries=0", write(regraft, GUARDED))
    report = regraft("rules", "test", "--tries=0", "mine.yaml", "--guards", status=1).stdout
    assert [line for line in report.splitlines() if line.startswith(("FAILED", "guard"))] == [
        "FAILED mine at mine.yaml:10",
        "guard: is_float(x)",
        "FAILED Negated at mine.yaml:6",
        "guard: rank(c) == 0",
    ]
    more = """\
        - Abs(i32[2] * -1) because is_float(x)
        - Abs(f32[2] * const(f32[1], -1)) because rank(c) == 0
    """
    regraft("rules", "test", "--tries=0", write(regraft, GUARDED + more), "--guards")


def test_examples_describe_every_kind_of_input(regraft):
    graph = (
        "mask = i64[batch,seq]; w = const(f32[2,2], [[1,2],[3,4]]); d = default(f32[2], 0.5);"
        " y = Relu(Relu(Gather(w, i64[batch,seq]) + d)); y, mask + 1, f32[_,batch+seq]"
    )
    run(regraft, relus(fires=[f"{graph} => Relu(_) on onnx/15"]), options=["--save", "out"])
    before = onnx.load(regraft.folder / "out/mine.fires-1.onnx")
    after = onnx.load(regraft.folder / "out/mine.fires-1.after.onnx")
    onnx.checker.check_model(before, full_check=True)
    assert [onnx.helper.printable_type(port.type) for port in before.graph.input] == [
        "INT64, batchxseq",
        "FLOAT, 2",
        "INT64, batchxseq",
        "FLOAT, ?xbatch+seq",
    ]
    weights = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in before.graph.initializer}
    assert (weights["w"], weights["d"]) == ([[1, 2], [3, 4]], [0.5, 0.5])
    assert (before.opset_import[0].version, len(before.graph.output)) == (15, 3)
    assert (count_operators(before)["Relu"], count_operators(after)["Relu"]) == (2, 1)


def test_a_real_model_must_give_the_expected_counts(regraft):
    def lowering(emit="Exp(LogSoftmax(x, axis=k))", **changes):
        test = {"path": "bert.onnx", "fired": 2, "leaves": {"Softmax": 0}} | changes
        return [rule("Softmax(x, axis=k)", emit, phase="lower", models=[test])]

    def report(entries, status=1):
        return regraft("rules", "test", write(regraft, entries, "sub/a.yaml"), status=status).stdout

    (regraft.folder / "sub").mkdir()
    shutil.copy(EXAMPLE, regraft.folder / "sub/bert.onnx")
    report(lowering(), status=0)
    assert "fired 2 times, not 3" in report(lowering(fired=3))
    assert "the result has 2 Exp, not 1" in report(lowering(leaves={"Exp": 1}))
    assert "was refuted at" in report(lowering("LogSoftmax(x, axis=k)", fired=0, leaves={}))
    assert "sub/gone.onnx" in report(lowering(path="gone.onnx"))
    assert "unknown target 'npu'" in report(lowering(target="npu"))


def test_junit_has_every_test_and_keeps_text_as_text(regraft):
    odd = relus(name='<a&"b>', where=["rank(x) < 3"], skips=["Relu(Relu(f32[2])) because cost"])
    run(regraft, odd, relus(), options=["--junit", "out.xml"], status=1)
    first, second = ElementTree.parse(regraft.folder / "out.xml").getroot()
    assert [first.get(key) for key in ("name", "tests", "failures")] == ['<a&"b>', "2", "1"]
    assert [case.get("name") for case in second] == [f"fires: {TWICE}"]
    assert first[0].find("failure") is None
    assert first[1].find("failure").get("message") == "the rule fired"
    assert "after {" in first[1].find("failure").text


@pytest.mark.parametrize("option", ["--junit", "--save"])
def test_an_output_that_cannot_be_written_is_an_error(regraft, option):
    done = regraft("rules", "test", write(regraft, [relus()]), option, "no/such/place", status=2)
    assert "no/such/place" in done.stderr


CONV = "Conv(x, w, pads=[p, q])"
MISSES = {
    "the node has 3 outputs; name them, as in `a, b, c = Split(...)`": (
        "Split(x, **_)",
        "x",
        "a, b, c = Split(f32[3], num_outputs=3); a, b, c",
    ),
    "[p, q]  does not match [0,0,0,0]": (CONV, "x", "Conv(f32[1,1,3,3], f32[1,1,1,1])"),
    "[p, q]  does not match none": (CONV, "x", 'Conv(f32[1,1,3], f32[1,1,1], auto_pad="VALID")'),
    "because [N,12] is symbolic; write Reshaped(x, s)": (
        "Flatten(x)",
        "Reshape(x, [shape(x)[0], 12])",
        "Flatten(f32[N,3,4])",
    ),
    "attribute 'value' cannot hold f32[2]: it takes a number": (
        "Sign(x)",
        "ConstantOfShape(shape(x), value=x)",
        "Sign(f32[2])",
    ),
    "as Exp 'e' is still read and so stays; `enabling: true` allows that": (
        "Exp(a) * Exp(b)",
        "Exp(a + b)",
        "e = Exp(f32[3]); g = e * e; g, e",
    ),
}


@pytest.mark.parametrize(("words", "texts"), MISSES.items())
def test_a_miss_says_what_is_there_and_what_to_write(regraft, words, texts):
    match, emit, graph = texts
    assert words in run(regraft, rule(match, emit, fires=[f"{graph} => _"]), status=1)


def test_a_replacement_can_fill_a_constant(regraft):
    fires = ["f16[2,3] + 1 => _ - _"]
    run(regraft, rule("x + 1", "x - Filled(-1, dtype(x), shape(x))", fires=fires))


def test_guards_compute_powers_and_logarithms(regraft):
    guards = ["pow(2, 20) == 1048576", "1.99 < log(exp(2)) < 2.01", "2.71 < exp(1) < 2.72"]
    run(regraft, relus(where=guards))
    assert "not known to be true" in run(regraft, relus(where=["pow(x, 0) == 1"]), status=1)


def test_a_rule_must_fire_where_an_exporter_writes_out_the_defaults(regraft):
    emit = "Squeeze(Conv(Unsqueeze(x, axes=[2]), Unsqueeze(w, axes=[2]), **rest), axes=[2])"
    fires = ["Conv(f32[N,4,9], const(f32[6,4,3])) => Squeeze(_, **_)"]
    lower = rule("Conv(x, w, **rest)", emit, ["rank(x) == 3"], phase="lower", fires=fires)
    report = run(regraft, lower, status=1)
    assert "with default attributes written out, the rule did not fire" in report
    run(regraft, lower | {"match": "Conv(x, w)", "emit": emit.replace(", **rest", "")})
