"""What the end-to-end tests share. The fixtures are in conftest.py."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
COMMAND = Path(os.environ.get("REGRAFT_COMMAND", BUILD / "regraft")).resolve()
EXAMPLE = ROOT / "examples/tiny_bert.onnx"
