"""Every shipped rule and pack passes its own examples, in regraft and in onnxruntime."""

import pytest

from support import ROOT

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))
every_rule_set = pytest.mark.parametrize(
    "operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS]
)


@every_rule_set
def test_examples_hold(regraft, operands):
    summary = regraft("rules", "test", *operands).stdout.splitlines()[-1]
    assert summary.endswith(" 0 failed")
    assert "unchecked" not in summary
