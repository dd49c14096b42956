"""What packs need of the language: lowerings that stay, warnings, and definitions that build."""

import pytest

from support.judge import count_operators

MODEL = """<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y, float[3] z) {
  a = Abs (x)
  y = Softsign (a)
  n = Neg (x)
  z = Softsign (n)
}"""

LOWER_SOFTSIGN = """
- define: Damped(x, k)
  emit: x / (Abs(x) + k)
- rule: spell-softsign
  phase: lower
  match: Softsign(x)
  emit: Damped(x, 1)
"""


def optimize(regraft, rules, model=MODEL, status=0):
    (regraft.folder / "mine.yaml").write_text(rules)
    return regraft("optimize", regraft.file(model), "out.onnx", "--rules=mine.yaml", status=status)


def test_other_rules_tidy_a_lowering_and_do_not_undo_it(regraft):
    assert not optimize(regraft, LOWER_SOFTSIGN).stderr
    lowered = regraft.optimize(MODEL, "--rules=mine.yaml")
    assert count_operators(lowered) == {"Abs": 1, "Neg": 1, "Add": 1, "Div": 2}


def test_explain_names_the_lowering_that_holds_a_rule_back(regraft):
    optimize(regraft, LOWER_SOFTSIGN, MODEL.replace("Abs", "Tanh"))
    why = regraft("explain", "out.onnx", "softsign", "--rules=mine.yaml").stdout
    assert "it would undo spell-softsign" in why


def test_a_warning_counts_nodes_and_changes_nothing(regraft):
    done = optimize(regraft, "- {rule: no-softsign, match: Softsign(_), warn: it is slow here}")
    assert done.stderr == (
        "regraft: warning: no-softsign, 2 nodes: it is slow here; first at Softsign of f32[3]\n"
    )
    assert regraft.optimize(MODEL, "--rules=mine.yaml") == regraft.optimize(MODEL)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            "- {rule: r, match: Abs(x), emit: x, warn: no}",
            "1:3: a rule with 'warn' changes nothing",
        ),
        ("- {rule: r, match: Abs(x)}", "1:3: 'emit' is missing"),
        (
            "- {define: Twice(x), emit: x + x}\n- {rule: r, match: Twice(x), emit: x}",
            "2:20: Twice has no 'forms', so it can only be emitted",
        ),
    ],
)
def test_mistakes_are_named(regraft, rules, message):
    assert f"mine.yaml:{message}" in optimize(regraft, rules, status=2).stderr


def test_no_option_is_suggested_for_a_fusion_that_a_pack_forbids(regraft):
    silu = MODEL.replace("Abs (x)", "Sigmoid (x)").replace("Softsign (a)", "Mul (x, a)")
    command = "optimize", regraft.file(silu), "out.onnx"
    assert "would allow quick-gelu" in regraft(*command).stdout
    assert "would allow" not in regraft(*command, "--rules=primitive-math").stdout
