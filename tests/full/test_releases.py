"""What onnxruntime judges holds on its old releases too. The other tests use the newest.

REGRAFT_RELEASES="1.21.0 1.29.0" tries those instead.
"""

import os
import sys

import pytest

from support import ROOT

# The oldest that the targets stand for, and the oldest that loads opset 23.
RELEASES = os.environ.get("REGRAFT_RELEASES", "1.20.1 1.23.2").split()
TESTS = [
    "tests/rules/test_targets.py",
    "tests/rules/test_fusions.py",
    "tests/rules/test_shipped_rules.py",
]


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_release(shell, release):
    folder = ROOT / ".cache/onnxruntime" / release
    if not (folder / f"onnxruntime-{release}.dist-info").is_dir():
        options = "--no-deps", "--upgrade", "--target", folder
        shell(sys.executable, "-m", "pip", "install", *options, f"onnxruntime=={release}")

    options = {"cwd": ROOT, "env": os.environ | {"PYTHONPATH": str(folder)}}
    version = "import onnxruntime; print(onnxruntime.__version__)"
    assert shell(sys.executable, "-c", version, **options).strip() == release
    shell(sys.executable, "-m", "pytest", "-q", *TESTS, **options)
