"""Every shipped rule and pack passes its own examples."""

import pytest

from support import ROOT

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))


@pytest.mark.parametrize("operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS])
def test_examples_hold(regraft, operands):
    summary = regraft("rules", "test", *operands).stdout.splitlines()[-1]
    assert summary.endswith(" 0 failed") and not summary.startswith("0 passed")
    assert "unchecked" not in summary
