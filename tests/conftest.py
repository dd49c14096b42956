from collections import defaultdict

import pytest

pytest.register_assert_rewrite("support")

from support import COMMAND  # noqa: E402
from support.command import Regraft  # noqa: E402
from support.node_cases import all_node_cases  # noqa: E402


def pytest_report_header():
    return f"command: {COMMAND}"


def pytest_collection_modifyitems(items):
    """The sanitized command starts ten times slower, so it takes a fifth of each long series."""
    if "sanitize" not in COMMAND.parent.name:
        return
    series = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("release_only"):
            series[item.nodeid.partition("[")[0]].append(item)
    items[:] = [item for cases in series.values() for item in cases[:: 5 if len(cases) > 8 else 1]]


@pytest.fixture
def regraft(tmp_path):
    """Runs the command in tmp_path: see support/command.py."""
    if not COMMAND.is_file():
        pytest.fail(f"{COMMAND} is missing: run scripts/build", pytrace=False)
    return Regraft(tmp_path)


@pytest.fixture(scope="session")
def node_cases():
    """ONNX's node conformance cases: see support/node_cases.py."""
    return all_node_cases()
