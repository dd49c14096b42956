"""Faults that small random inputs miss, so that the inputs must be worked out from the graph.

Each model in wrong_rules/ has a wrong rule beside it. Each in differ/ says how to break it, in a
line `# differs: OLD => NEW`.
"""

import re
from pathlib import Path

import pytest

WRONG_RULES = sorted(Path(__file__).with_name("wrong_rules").glob("*.onnxtxt"))
PAIRS = sorted(Path(__file__).with_name("differ").glob("*.onnxtxt"))


@pytest.mark.parametrize("case", WRONG_RULES, ids=lambda case: case.stem)
def test_a_wrong_rule_is_refuted(regraft, case):
    rule = ("--rules", case.with_suffix(".yaml"), "--only", case.stem.replace("_", "-"))
    said = regraft("optimize", regraft.file(case.read_text()), "out.onnx", *rule).stdout
    if "# held back" in case.read_text():
        assert "No rule fired" in said
        said = regraft("rules", "test", case.with_suffix(".yaml"), status=1).stdout
        assert "the rewrite changes the result" in said
    else:
        assert "0 verified, 1 refuted, 0 unchecked" in said


@pytest.mark.parametrize("case", PAIRS, ids=lambda case: case.stem)
def test_a_pair_differs_in_either_order(regraft, case):
    text = case.read_text()
    old, new = re.search(r"^# differs: (.*) => (.*)$", text, re.M).groups()
    body = re.sub(r"^#.*\n", "", text, flags=re.M)
    sound, broken = regraft.file(body), regraft.file(body.replace(old, new))
    regraft("verify", sound, sound)
    regraft("verify", sound, broken, status=1)
    regraft("verify", broken, sound, status=1)
