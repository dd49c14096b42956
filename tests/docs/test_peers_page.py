"""docs/peers.md names only rules and passes that exist."""

import re

from support import ROOT


def test_every_counterpart_is_a_rule_or_a_pass(regraft):
    listed = set(re.findall(r"^  (\S+)", regraft("rules", "list").stdout, re.M))
    rows = re.findall(r"^\|.*\|(.*)\|$", (ROOT / "docs" / "peers.md").read_text(), re.M)
    named = set(re.findall(r"`([^`]+)`", "".join(rows)))
    assert named
    assert not named - listed
