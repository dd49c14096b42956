"""`regraft explain` and `regraft rules show`."""

import pytest

from support import EXAMPLE
from support.rule_files import model, write

RULES = """
    - rule: mine
      match: Abs(Exp(x) * c)
      where:
        - scalar(c) > 0
      emit: Exp(x) * c
"""


def branches(*factors):
    """For each factor, y = Abs(Exp(x) * factor), from an input of its own."""
    numbers = range(len(factors))
    inputs, outputs = (", ".join(f"float[2] {name}{i}" for i in numbers) for name in "xy")
    weights = ", ".join(f"float c{i} = {{{factor}}}" for i, factor in enumerate(factors))
    body = "\n".join(
        f"e{i} = Exp(x{i})\n[mul{i}] m{i} = Mul(e{i}, c{i})\n[abs{i}] y{i} = Abs(m{i})"
        for i in numbers
    )
    return model(f"({inputs}) => ({outputs}) <{weights}>", body)


def explain(regraft, graph, *options, rules=RULES, status=0):
    choice = ["--rules", write(regraft, rules), "--no-builtin-rules"]
    done = regraft("explain", regraft.file(graph), "mine", *choice, *options, status=status)
    return done.stderr if status else done.stdout


def test_firings_come_first_and_equal_misses_are_grouped(regraft):
    assert explain(regraft, branches(-1, 2, -1, -3, -1)) == (
        "mine fired 1 time.\n"
        "\nFired at abs1\n"
        "  mine.yaml:2  Abs(Exp(x) * c)\n"
        "\nMissed at abs0, abs2 and 1 more: matched 3 operators, then\n"
        "  mine.yaml:4  scalar(c) > 0  is false: c is const(f32[], -1)\n"
        "\nMissed at abs3: matched 3 operators, then\n"
        "  mine.yaml:4  scalar(c) > 0  is false: c is const(f32[], -3)\n"
    )


def test_only_the_nearest_misses_are_told(regraft):
    report = explain(regraft, branches(*range(-8, 0)))
    assert report.count("Missed at") == 5
    assert "missed at 3 more nodes" in report


@pytest.mark.parametrize("name", ["abs1", "y1", "mul1", "e1"])
def test_at_takes_any_node_of_the_match_by_either_name(regraft, name):
    report = explain(regraft, branches(-1, -2, 3), "--at", name)
    assert report.startswith("mine did not fire.")
    assert report.count("Missed") == 1 and "c is const(f32[], -2)" in report


@pytest.mark.parametrize(
    ("inputs", "body", "words"),
    [
        ("float c", "e = Exp(x)\nm = Mul(e, c)\ny = Abs(m)", "is not known to be true: c is f32[]"),
        ("float c", "m = Mul(x, c)\ny = Abs(m)", "Exp(x)  does not match the input f32["),
        ("float c", "m = Add(x, c)\ny = Abs(m)", "does not match Add, which gives f32[2]"),
        ("float[3] c", "e = Exp(x)\nm = Mul(e, c)\ny = Abs(m)", "does not match"),
        ("float c", "y = Add(x, c)", "was never tried"),
    ],
)
def test_a_miss_names_what_was_found(regraft, inputs, body, words):
    assert words in explain(regraft, model(f"(float[2] x, {inputs}) => (float[2] y)", body))


def test_the_rule_sees_the_graph_after_the_passes(regraft):
    body = "c = Neg(k)\ne = Exp(x)\nm = Mul(e, c)\ny = Abs(m)"
    graph = model("(float[2] x) => (float[2] y) <float k = {2}>", body)
    assert "is false: c is const(f32[], -2)" in explain(regraft, graph)


def test_a_rule_that_took_the_node_first_is_named(regraft):
    earlier = """\
    - rule: earlier
      phase: clean
      match: Abs(Exp(x) * c)
      emit: Exp(x) * Abs(c)
    """
    report = explain(regraft, branches(2), rules=RULES + earlier)
    assert "mine.yaml:6  earlier  replaced the node first" in report


def test_a_refuted_rewrite_is_told(regraft):
    careless = RULES.replace("> 0", "!= 0")
    report = explain(regraft, branches(-1), rules=careless)
    assert "failed its check: it changes the result\n    output 'y0': at [" in report
    assert "\n    input 'x0': f32[2] = [" in report


def test_an_unknown_rule_may_be_in_a_file_that_was_not_given(regraft):
    assert "--rules adds a file" in regraft("explain", EXAMPLE, "mine", status=2).stderr


def test_the_target_is_a_reason(regraft):
    report = regraft("explain", EXAMPLE, "div-to-alpha", "--only", "div-to-alpha").stdout
    assert "target onnx has no ms.FusedMatMul for f32" in report


def test_alternatives_that_all_fail_are_told_together(regraft):
    graph = model("(float[2] x) => (float[2] y)", "s = Sin(x)\ny = Abs(s)")
    choice = RULES.replace("Exp(x) * c)", "Exp(x) * c | Exp(x) / c)")
    assert "Exp(x) * c | Exp(x) / c  does not match Sin" in explain(regraft, graph, rules=choice)
    form = RULES.replace("Exp(x) * c)", "Scaled(Exp(x), c))")
    assert "Scaled(Exp(x), c)  does not match Sin" in explain(regraft, graph, rules=form)

    fallback = RULES.replace("emit: Exp(x) * c", "emit: Gelu(x) | ms.Gelu(x)")
    report = explain(regraft, branches(1), rules=fallback)
    assert "opset 17 has no Gelu, and target onnx has no ms.Gelu for f32" in report


def test_wrong_names_are_errors(regraft):
    graph = branches(1)
    assert "did you mean 'abs0'?" in explain(regraft, graph, "--at", "abs9", status=2)
    assert "leave out mine" in explain(regraft, graph, "--skip", "mine", status=2)
    assert "did you mean 'gelu'?" in regraft("explain", EXAMPLE, "geul", status=2).stderr
    assert "engine's passes" in regraft("explain", EXAMPLE, "dead-code", status=2).stderr


def test_what_show_prints_is_a_rule_file(regraft):
    text = regraft("rules", "show", "transpose-of-matmul").stdout
    assert text.startswith("# rules/matmul.yaml:") and "- define: layout(" in text
    assert text.count("- rule:") == 1
    report = regraft("rules", "test", "--tries=0", write(regraft, text)).stdout
    assert report.startswith("transpose-of-matmul  ...")


def test_show_takes_definitions_passes_and_users_rules(regraft):
    assert "- define: Scaled(x, k)" in regraft("rules", "show", "Scaled").stdout
    assert "engine's passes" in regraft("rules", "show", "dead-code").stdout
    name = write(regraft, RULES + "\n    # Another.\n    - version: 1\n")
    shown = regraft("rules", "show", "mine", "--rules", name).stdout
    assert shown.splitlines() == ["# mine.yaml:1", *(x[4:] for x in RULES.splitlines()[1:])]
    assert "did you mean 'gelu'?" in regraft("rules", "show", "geul", status=2).stderr
