"""The search finds no counter-example to a shipped rule."""

import pytest

from support import ROOT

PACKS = sorted(path.stem for path in ROOT.glob("rules/packs/*.yaml"))


@pytest.mark.parametrize("operands", [[], *([pack] for pack in PACKS)], ids=["built-in", *PACKS])
def test_no_shipped_rule_is_refuted(regraft, operands):
    regraft("rules", "test", *operands, timeout=1800)
