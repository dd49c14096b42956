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

# The examples whose original onnxruntime does not run, so that regraft alone judges them.
UNJUDGED = {
    "attention-cache.fires-3": "it holds only for an empty cache, which no random feed has",
    "lower-any-all.fires-2": "onnxruntime has no minimum of no booleans",
    "lower-softmax.fires-2": "its input of unknown rank is fed as a scalar",
    "merge-reshapes.fires-8": "its input of unknown rank is fed as a scalar",
    "product-outside-tosa.fires-2": "onnxruntime takes no such zero point beside a batch",
    "widen-product.fires-2": "onnxruntime has no Gemm of bfloat16",
}

# For an example, or for a rule and an operator in its examples, the first tested release that runs
# the original right.
JUDGED_SINCE = {
    "absolute-value.fires-2": "1.23",  # has no Add of that type
    "merge-addends.fires-3": "1.23",  # has no Sub of that type
    ("lower-multi-head-attention", "MultiHeadAttention"): "1.21.1",  # misreads the bias
    ("bias-into-matmul-nbits", "MatMulNBits"): "1.23",  # has no default for `bits`
    ("pad-into-conv", "ConvInteger"): "1.22",  # crashes
    ("lower-attention", "Attention"): "1.28",  # gives no zeros where all keys are masked
    ("lower-group-query-attention", "GroupQueryAttention"): "1.32",  # must give a cache
}
LOADS_OPSET_SINCE = {22: "1.21", 23: "1.23", 24: "1.24"}

# The releases that each example's target names.
NAMED_RELEASES = {
    f"{entry['rule']}.fires-{number}": re.findall(r"@([\d.]+)", example)
    for path in ROOT.glob("rules/**/*.yaml")
    for entry in yaml.load(path.read_text(), yaml.BaseLoader)
    for number, example in enumerate(entry.get("fires", []), 1)
}


def needs_later_release(example, model):
    rule = example.partition(".")[0]
    keys = [example, *((rule, node.op_type) for node in model.graph.node)]
    opset = next(entry.version for entry in model.opset_import if not entry.domain)
    releases = [
        *NAMED_RELEASES.get(example, []),
        *(JUDGED_SINCE[key] for key in keys if key in JUDGED_SINCE),
        *(release for first, release in LOADS_OPSET_SINCE.items() if opset >= first),
    ]
    return not all(map(is_at_least, releases))


def is_accepted(model, feed):
    """An example may lack a kernel in onnxruntime, or hold only at some sizes of its axes."""
    try:
        run_model(model, [feed])
    except REFUSALS:
        return False
    return True


def judge(example, before, after):
    if needs_later_release(example, before):
        return
    feeds = [feed for feed in random_feeds(before) if is_accepted(before, feed)]
    if example in UNJUDGED:
        assert not feeds, "onnxruntime runs it after all, so it needs no listing"
    else:
        assert feeds, "onnxruntime does not run it: mend it, or list it with the reason"
        assert_same_outputs(before, after, feeds)


@pytest.mark.parametrize("operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS])
@pytest.mark.release_only
def test_examples_hold_and_need_every_guard(regraft, operands):
    guards = ["--guards"] if is_at_least("1.32") else []  # slow, and the same for every release
    done = regraft("rules", "test", *operands, *guards, "--tries=0", "--save", "examples")
    assert done.stdout.endswith(" 0 failed\n")
    assert "UNCHECKED" not in done.stdout

    results = sorted(regraft.folder.glob("examples/*.after.onnx"))
    assert results
    for result in results:
        example = result.name.removesuffix(".after.onnx")
        try:
            judge(example, onnx.load(result.with_name(f"{example}.onnx")), onnx.load(result))
        except Exception as error:
            error.add_note(example)
            raise


def test_the_listed_examples_exist():
    assert {key for key in [*UNJUDGED, *JUDGED_SINCE] if isinstance(key, str)} <= set(
        NAMED_RELEASES
    )
