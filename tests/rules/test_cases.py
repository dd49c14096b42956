"""Optimizes each small model in cases/ for each target, and judges the result with onnxruntime.

A case may carry these comment lines:
    # feed NAME = [1, 2]          fixed contents for one input
    # shape NAME = [2, 0]         a fixed shape for one input, whatever its axes are called
    # options: --opset 23         more options for regraft
    # TARGET is: onnx@1.27        another target in that one's place
    # may refuse                  exit status 2, with nothing written, passes too
    # expect TARGET: Op=N ...     at most N such nodes remain for that target
    # keep: Op[=N] ...            at least one, or N, such nodes remain
    # fuses on loading            onnxruntime then runs at most twice the nodes of the original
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
    nodes_once_loaded,
    random_feeds,
)

CASES = sorted(Path(__file__).with_name("cases").glob("*.onnxtxt"))
TARGETS = ["onnx", "onnxruntime"]
LARGEST_OUTPUT_BYTES = 100_000


def words_after(label, text):
    return " ".join(re.findall(rf"^# {label}: (.*)$", text, re.M)).split()


def settings(label, text):
    return {name: json.loads(v) for name, v in re.findall(rf"^# {label} (\S+) = (.*)$", text, re.M)}


def says(line, text):
    return f"# {line}" in text.splitlines()


def domains(model):
    return {node.domain for node in all_nodes(model.graph)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(regraft, case, target):
    text = case.read_text()
    before = onnx.parser.parse_model(text)
    [name] = words_after(f"{target} is", text) or [target]
    options = ["--target", name, *words_after("options", text)]
    output = regraft.folder / "out.onnx"
    statuses = (0, 2) if says("may refuse", text) else 0
    if regraft("optimize", regraft.file(before), output, *options, status=statuses).returncode:
        assert not output.exists()
        return
    after = onnx.load(output)

    assert after.ByteSize() <= LARGEST_OUTPUT_BYTES
    assert_same_interface(before, after)
    onnx.checker.check_model(after, full_check=True)
    feeds = random_feeds(before, settings("feed", text), settings("shape", text))
    assert_same_outputs(before, after, feeds)
    if name.partition("@")[0] == "onnx":
        assert "com.microsoft" not in domains(after) - domains(before)

    counts = count_operators(after)
    for bound in words_after("keep", text):
        operator, _, least = bound.partition("=")
        assert counts[operator] >= int(least or 1), f"{operator} was removed"
    if says("fuses on loading", text):
        assert nodes_once_loaded(after) <= 2 * nodes_once_loaded(before)
    for bound in words_after(f"expect {target}", text):
        operator, most = bound.split("=")
        assert counts[operator] <= int(most), f"too many {operator} in {dict(counts)}"

    assert regraft.optimize(after, *options) == after, "a second run changed it"


def test_every_expectation_names_a_tested_target():
    text = "".join(case.read_text() for case in CASES)
    assert set(re.findall(r"^# expect (\S+):", text, re.M)) == set(TARGETS)
