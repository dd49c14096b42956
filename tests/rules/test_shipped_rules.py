"""Every shipped rule and pack passes its own examples, in regraft and in onnxruntime."""

import re

import onnx
import pytest
import yaml
from onnxruntime.capi import onnxruntime_pybind11_state as ort

from support import ROOT
from support.judge import assert_same_outputs, random_feeds, run_model
from support.releases import is_at_least

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))
REFUSALS = (ort.NotImplemented, ort.InvalidArgument, ort.Fail, ort.RuntimeException)
SHARE_COMPARED = 3 / 4
if not is_at_least("1.32"):  # it lacks later opsets, operators and attributes
    REFUSALS, SHARE_COMPARED = (*REFUSALS, ort.InvalidGraph), 1 / 2

FOR_LATER_RELEASES = {
    f"{entry['rule']}.fires-{number}.after.onnx"
    for path in ROOT.glob("rules/**/*.yaml")
    for entry in yaml.load(path.read_text(), yaml.BaseLoader)
    for number, example in enumerate(entry.get("fires", []), 1)
    if not all(map(is_at_least, re.findall(r"@([\d.]+)", example)))
}

# For a rule and an operator in its examples, the first release that runs the original right.
JUDGED_SINCE = {
    ("lower-multi-head-attention", "MultiHeadAttention"): "1.21.1",  # misreads the bias
    ("pad-into-conv", "ConvInteger"): "1.22",  # crashes
    ("lower-attention", "Attention"): "1.28",  # gives no zeros where all keys are masked
}


def is_accepted(model, feed):
    """An example may lack a kernel in onnxruntime, or hold only at some sizes of its axes."""
    try:
        run_model(model, [feed])
    except REFUSALS:
        return False
    return True


def was_compared(result):
    before = onnx.load(result.with_name(result.name.replace(".after", "")))
    rule = result.name.partition(".")[0]
    releases = [JUDGED_SINCE.get((rule, node.op_type), "1") for node in before.graph.node]
    if result.name in FOR_LATER_RELEASES or not all(map(is_at_least, releases)):
        return False
    feeds = [feed for feed in random_feeds(before) if is_accepted(before, feed)]
    try:
        if feeds:
            assert_same_outputs(before, onnx.load(result), feeds)
    except Exception as error:
        error.add_note(result.name)
        raise
    return bool(feeds)


@pytest.mark.parametrize("operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS])
def test_examples_hold_and_need_every_guard(regraft, operands):
    done = regraft("rules", "test", *operands, "--guards", "--save", "examples")
    assert done.stdout.endswith(" 0 failed\n")
    assert "UNCHECKED" not in done.stdout

    results = sorted(regraft.folder.glob("examples/*.after.onnx"))
    assert sum(map(was_compared, results)) > len(results) * SHARE_COMPARED
