"""OpenVINO as a second judge: where it gets an original right, it gets our output right."""

import re
import sys
from dataclasses import replace

import onnx
import pytest

from support import EXAMPLE, ROOT
from support.judge import assert_same_value, random_feeds, run_model
from support.transformer import Layer

sys.modules["openvino_telemetry"] = None  # it would phone home
import openvino  # noqa: E402

# Those that need inputs of their own are traps for onnxruntime's habits.
CASES = [
    case
    for case in sorted((ROOT / "tests/rules/cases").glob("*.onnxtxt"))
    if not re.search(r"^# (feed|shape|options)", case.read_text(), re.M)
]
FOLDED_OUTPUTS = {
    "ir-3": """<ir_version: 3, opset_import: ["" : 9]>
        g (float[2,3] x) => (int64[2] s, float[2,3] y)
        { s = Shape(x) y = Relu(x) }""",
    "empty": """<ir_version: 8, opset_import: ["" : 17]>
        g (float[2,3] x) => (float[0,3] e, float[2,3] y)
        <int64[1] zero = {0}> { e = Slice(x, zero, zero) y = Relu(x) }""",
}
GUARDED = Layer("-inf", causal=True, sdpa=True, llama=True, shared=2)
DECODERS = {
    "guarded": GUARDED,
    "cached": replace(GUARDED, cache=True),
    "dynamo": replace(GUARDED, cache=True, mask="lowest", dynamo=True),
}


def assert_right_in_openvino(model, feeds, wanted):
    core = openvino.Core()
    compiled = core.compile_model(
        core.read_model(model.SerializeToString()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    names = {name for port in compiled.inputs for name in port.names}
    for feed, outputs in zip(feeds, wanted, strict=True):
        results = compiled({name: array for name, array in feed.items() if name in names})
        assert_same_value(list(results.values()), list(outputs.values()))


def judge(regraft, before, feeds=None):
    """Returns whether OpenVINO gets the original right, without which it can say nothing."""
    feeds = feeds or random_feeds(before)
    wanted = run_model(before, feeds)
    try:
        assert_right_in_openvino(before, feeds, wanted)
    except (AssertionError, RuntimeError, ValueError, openvino.frontend.OpConversionFailure):
        return False
    assert_right_in_openvino(regraft.optimize(before), feeds, wanted)
    return True


@pytest.mark.parametrize("name", FOLDED_OUTPUTS)
def test_an_output_that_is_folded_away(regraft, name):
    assert judge(regraft, onnx.parser.parse_model(FOLDED_OUTPUTS[name]))


def test_a_transformer(regraft):
    assert judge(regraft, onnx.load(EXAMPLE))


@pytest.mark.parametrize("name", DECODERS)
def test_a_padded_decoder(regraft, name):
    assert judge(regraft, DECODERS[name].model(), DECODERS[name].feeds())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(regraft, case):
    if not judge(regraft, onnx.parser.parse_model(case.read_text())):
        pytest.skip("OpenVINO does not get the original right")
