"""Optimizes each small model in cases/ for each target, and judges the result with onnxruntime.

A case may carry these comment lines:
    # feed NAME = [1, 2]          fixed contents for one input
    # expect TARGET: Op=N ...     at most N such nodes remain for that target
    # keep: Op ...                these operators must still be there
"""

import json
import re
from pathlib import Path

import onnx
import pytest

from support.judge import (
    all_nodes,
    assert_same_interface,
    assert_same_outputs,
    count_operators,
    random_feeds,
)

CASES = sorted(Path(__file__).with_name("cases").glob("*.onnxtxt"))
TARGETS = ["onnx", "onnxruntime"]
LARGEST_OUTPUT_BYTES = 100_000


def words_after(label, text):
    return " ".join(re.findall(rf"^# {label}: (.*)$", text, re.M)).split()


def domains(model):
    return {node.domain for node in all_nodes(model.graph)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(regraft, case, target):
    text = case.read_text()
    before = onnx.parser.parse_model(text)
    after = regraft.optimize(before, "--target", target)

    assert after.ByteSize() <= LARGEST_OUTPUT_BYTES
    assert_same_interface(before, after)
    onnx.checker.check_model(after, full_check=True)
    fixed = {name: json.loads(v) for name, v in re.findall(r"^# feed (\S+) = (.*)$", text, re.M)}
    assert_same_outputs(before, after, random_feeds(before, fixed))
    if target == "onnx":
        assert "com.microsoft" not in domains(after) - domains(before)

    counts = count_operators(after)
    for operator in words_after("keep", text):
        assert counts[operator], f"{operator} was removed"
    for bound in words_after(f"expect {target}", text):
        operator, most = bound.split("=")
        assert counts[operator] <= int(most), f"too many {operator} in {dict(counts)}"

    assert regraft.optimize(after, "--target", target) == after, "a second run changed it"


def test_every_expectation_names_a_tested_target():
    text = "".join(case.read_text() for case in CASES)
    assert set(re.findall(r"^# expect (\S+):", text, re.M)) == set(TARGETS)
