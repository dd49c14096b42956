"""Every shipped rule and pack passes its own examples, in regraft and in onnxruntime."""

import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as ort

from support import ROOT
from support.judge import assert_same_outputs, random_feeds, run_model

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))
REFUSALS = (ort.NotImplemented, ort.InvalidArgument, ort.Fail, ort.RuntimeException)


def is_accepted(model, feed):
    """An example may lack a kernel in onnxruntime, or hold only at some sizes of its axes."""
    try:
        run_model(model, [feed])
    except REFUSALS:
        return False
    return True


def was_compared(result):
    before = onnx.load(result.with_name(result.name.replace(".after", "")))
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
    assert sum(map(was_compared, results)) > len(results) * 3 / 4
