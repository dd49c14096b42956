"""The search finds no counter-example to a shipped rule, but for those that are known."""

import re

import pytest

from support import ROOT

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))

KNOWN = {
    "lower-gelu": "1 + Erf(x) cancels far out in the tail",
    "lower-norm": "the spelled-out form is less precise where a result nearly cancels",
    "lower-multi-head-attention": "in float16, large scores round before the Softmax",
    "einsum-as-product": "a NaN in one operand meets an empty sum over the other",
    "product-to-rank3": "before opset 14, a Reshape fails on an empty axis",
}


@pytest.mark.parametrize("operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS])
def test_no_shipped_rule_is_refuted(regraft, operands):
    report = regraft("rules", "test", *operands, status=(0, 1), timeout=1800).stdout
    assert set(re.findall(r"^FAILED (\S+)", report, re.MULTILINE)) <= set(KNOWN), report
