"""Loading rule files: every way of saving one gives the same rule, and mistakes are pointed at."""

import random
import re

import pytest

from support import ROOT
from support.rule_files import write

PLAIN = """\
- rule: mine
  doc: A positive factor keeps the sign.
  match: |
    y = x * c
    Sign(y)
  where:
    - fits(c, x)
    - scalar(c) > 1e-5
  emit: Sign(x)
  fires:
    - Sign(f32[2] * 3) => Sign(_)
  skips:
    - Sign(f32[2] * -3) because scalar(c) > 1e-5
    - Sign(f32[2] * const(f32[1,1], 3)) because fits(c, x)
"""
GUARDS = "  where:\n    - fits(c, x)\n    - scalar(c) > 1e-5\n"
SAVED = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + PLAIN,
    "markers": f"%YAML 1.1\n---\n{PLAIN}...\n",
    "documents": f"version: 1\n---\n{PLAIN}---\n",
    "comments": "# why\n" + PLAIN.replace("* c\n", "* c # it's (\n").replace("x)\n", "x) # so\n"),
    "quotes": PLAIN.replace("- fits(c, x)", '- "fits(c, x)"').replace("Sign(x)", "'Sign(x)'"),
    "flow list": PLAIN.replace(GUARDS, "  where: [fits(c, x), scalar(c) > 1e-5]\n"),
    "guard block": PLAIN.replace(GUARDS, "  where: |\n    fits(c, x)\n    scalar(c) > 1e-5\n"),
    "anchors": PLAIN.replace("emit: Sign(x)", "emit: *it").replace(
        "doc: A positive factor keeps the sign.", "doc: &it Sign(x)"
    ),
    "merge key": PLAIN.replace("  emit: Sign(x)", "  <<: {emit: Sign(x)}"),
    "folded": PLAIN.replace(" => ", "\n      => ").replace("emit: ", "emit: >-\n    "),
    "no dash": re.sub(r"^..", "", PLAIN, flags=re.MULTILINE),
    "non-ascii": re.sub(r"\bc\b", "λ", PLAIN).replace("A positive", "正の “größer”"),
    "loose ends": PLAIN.replace("\n", "  \n").rstrip(),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_rule(regraft, text):
    expected = regraft("rules", "test", "--tries=0", write(regraft, PLAIN), "--guards").stdout
    (regraft.folder / "règles 2.yml").write_bytes(text.encode())
    assert regraft("rules", "test", "--tries=0", "règles 2.yml", "--guards").stdout == expected


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_mistake_is_found_at_its_place_however_the_file_is_saved(regraft, text):
    text = text.replace("scalar(", "scalr(", 1)
    (regraft.folder / "a.yaml").write_bytes(text.encode())
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    number, line = next((n, line) for n, line in enumerate(lines, 1) if "scalr" in line)
    column = line.index("scalr") + 1
    assert regraft("rules", "test", "a.yaml", status=2).stderr == (
        f"regraft: error: a.yaml:{number}:{column}: unknown function 'scalr';"
        f" did you mean 'scalar'?\n  {line}\n  {'^':>{column}}\n"
    )


def test_a_folder_gives_its_rule_files_in_order(regraft):
    (regraft.folder / "rules").mkdir()
    write(regraft, PLAIN.replace("mine", "second"), "rules/b.YML")
    write(regraft, PLAIN.replace("mine", "first"), "rules/a.yaml")
    write(regraft, "not: [a rule", "rules/notes.txt")
    assert regraft("rules", "test", "--tries=0", "rules").stdout.split()[:4:2] == [
        "first",
        "second",
    ]


def test_a_users_rule_takes_the_place_of_a_shipped_one(regraft):
    listing = regraft("rules", "list", "--rules", write(regraft, PLAIN.replace("mine", "gelu")))
    assert re.findall(r"^  gelu +(.*)", listing.stdout, re.MULTILINE) == [
        "A positive factor keeps the sign."
    ]


def entry(match="Relu(x)", emit="x", guard="true"):
    return f"- rule: r\n  match: {match}\n  emit: {emit}\n  where:\n    - {guard}\n"


# In each text, ‸ stands before the place of the mistake.
MISTAKES = [
    (entry("‸Reul(x)"), "unknown operator 'Reul'; did you mean 'Relu'?"),
    (entry("‸relu(x)"), "did you mean 'Relu'?"),
    (entry("‸FusedMatMul(x, y)"), "did you mean 'ms.FusedMatMul'?"),
    (entry("‸Scalde(x, k)"), "did you mean 'Scaled'?"),
    (entry("‸acme.Gate(x)"), "declare it first"),
    (entry("Transpose(x, ‸prem=p)"), "did you mean 'perm'?"),
    (entry("Softmax(x, ‸dim=1)"), "expected one of: axis"),
    (entry("Softmax(x, axis=1, ‸axis=2)"), "'axis' is given twice"),
    (entry("‸MatMul(x)"), "needs its input 'B'"),
    (entry("‸Relu(x, y)"), "takes at most 1 input, not 2"),
    (entry(emit="‸Cast(x)"), "needs its attribute 'to'"),
    (entry("‸If(x)"), "has a subgraph"),
    (entry("‸x"), "names no operator"),
    (entry("Relu(x‸"), "expected ')'"),
    (entry("‸x + a + b + c + d"), "at most 4 operands"),
    (entry("‸y = Neg(x); Relu(x)"), "does not lead to this one"),
    (entry("Relu(x), Neg(x)", "‸x"), "a replacement for each of 2 values"),
    (entry("Relu(input)", "‸inptu"), "'inptu' is not bound here; did you mean 'input'?"),
    (entry(emit="‸Scaled(x, 2)"), "can be matched but not emitted"),
    (entry(emit="‸_"), "has no value"),
    (entry(guard="rank(x) < 2 ‸** 20"), "pow(a, b) for numbers"),
    (entry(guard="rank(x) < ‸Pow(2, 20)"), "did you mean 'pow'?"),
    (entry("exp(‸x)"), "did you mean 'Exp'?"),
    (entry(guard="x ‸is not None"), "write !=, as in b != none"),
    (entry(emit="x * ‸const(f32[2], 1)"), "Filled(1, dtype(x), [2, 3])"),
    (entry("ps, *qs = Split(x); ‸qs[0]"), "as in `a, *rest = Split(...); a`"),
    (entry("Sum(*[Relu(x) for x in ‸xs])"), "producer(y) and operands(y)"),
    (entry(emit="x ‸** 2"), "write Pow(a, b)"),
    (entry(emit="x ‸\u2212 1"), "plain ASCII"),
    (entry(guard="‸rank(x, 1) == 2"), "takes 1 argument, not 2"),
    (entry(guard="‸x.shape[0] == 2"), "write shape(x)"),
    (entry(guard="dtype(x) == ‸float32"), "write f32"),
    (entry(guard="is_float(x) ‸&& true"), "write and"),
    (entry(guard="‸! is_float(x)"), "write not"),
    (entry(guard="‸is_float(x), rank(x) == 2"), "a list is not a test"),
    (entry(guard="‸Neg(x) == x"), "can only be matched or emitted"),
    (entry(guard="‸shape(x)[1: 3] == p"), "remove the space after the colon"),
    (entry(guard="[0, 1] ‸== shape(x)"), "quote text that starts with ["),
    (entry("y = Relu(x)\n    ‸Neg(y)"), "need a | block"),
    (entry() + "  ‸wehre: []\n", "unknown key 'wehre'; did you mean 'where'?"),
    (entry() + "  ‸emit: x\n", "given twice"),
    (entry() + "  phase: ‸late\n", "the phases are"),
    (entry() + entry().replace(" r\n", " ‸r\n"), "'r' is defined already, at a.yaml:1"),
    (entry().replace(" r\n", " ‸dead-code\n"), "one of the engine's passes"),
    ("- ‸rule: r\n  match: Relu(x)\n", "'emit' is missing"),
    ("- rule: r\n‸\tmatch: Relu(x)\n", "not tabs"),
    ("- rule:\u00a0r\n  match‸: Relu(x)\n", "no-break spaces"),
    ("‸```yaml\n" + entry(), "Markdown fence"),
    ("- version: ‸2\n", "reads version 1 of the rule format"),
    ("- define: f(x)\n  value: ‸f(x)\n", "in terms of itself"),
    ("- target: t\n  extends: ‸onx\n", "did you mean 'onnx'?"),
    ("- target: t\n  operators:\n    Gemm: [‸half]\n", "write f16"),
    ("- operator: ‸Relu(x)\n", "known already"),
    ("- operator: a.F(x, k=‸[1, 2.0])\n", "expected a default"),
    ("- operator: a.F(x, ‸x=1)\n", "cannot be a parameter"),
    ("- operator: a.F(x)\n  means: ‸y\n", "'y' is not bound"),
    ("- operator: a.F(x)\n  means: ‸x, x\n  outputs: [{}]\n", "a value for each"),
]


@pytest.mark.parametrize(("marked", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_is_pointed_at(regraft, marked, words):
    above = marked.split("‸")[0].split("\n")
    (regraft.folder / "a.yaml").write_text(marked.replace("‸", ""))
    message = regraft("rules", "list", "--rules", "a.yaml", status=2).stderr.splitlines()[0]
    assert message.startswith(f"regraft: error: a.yaml:{len(above)}:{len(above[-1]) + 1}: ")
    assert words in message


def test_utf16_is_refused_by_name(regraft):
    (regraft.folder / "a.yaml").write_text(PLAIN, encoding="utf-16")
    assert "not valid UTF-8" in regraft("rules", "test", "a.yaml", status=2).stderr


def test_a_damaged_file_fails_cleanly(regraft):
    """Words of the shipped rules are dropped, doubled and swapped for others."""
    rng = random.Random(1)
    names = ["matmul", "activations", "padding", "conv"]
    entries = [(ROOT / f"rules/{name}.yaml").read_text().split("\n- rule:") for name in names]
    for _ in range(60):
        head, *rules = rng.choice(entries)
        words = re.findall(r"\w+|\W", rng.choice(rules))
        places = [i for i, word in enumerate(words) if not word.isspace()]
        at, other = rng.choice(places), words[rng.choice(places)]
        words[at] = rng.choice(["", other, other, f"{words[at]}, {words[at]}"])
        name = write(regraft, f"{head}\n- rule:{''.join(words)}")
        done = regraft("rules", "test", "--tries=0", name, status=(0, 1, 2))
        assert done.returncode != 2 or re.search(r"mine.yaml:\d+:\d+: ", done.stderr)
