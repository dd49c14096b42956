"""Threads share a rule set, under ThreadSanitizer. The build also tests add_subdirectory."""

import os
import sys

import onnx

from support import EXAMPLE, ROOT


def test_threads_share_a_rule_set(shell, tmp_path):
    project = ROOT / "tests/full/threads"
    shell("cmake", "-GNinja", project, f"-DPython3_EXECUTABLE={sys.executable}", cwd=tmp_path)
    shell("cmake", "--build", tmp_path)
    assert "__tsan_write8" in shell("nm", "-u", tmp_path / "regraft/libregraft.a")

    models = [EXAMPLE, EXAMPLE]
    for name in ("pos_conv_bn_pad", "pos_layernorm", "sub_if_nested_capture"):
        models.append(tmp_path / f"{name}.onnx")
        text = (ROOT / f"tests/rules/cases/{name}.onnxtxt").read_text()
        onnx.save(onnx.parser.parse_model(text), models[-1])
    # The sanitizer cannot see how OpenBLAS's own threads synchronize, and older ones cannot start
    # where addresses are widely randomized.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    answers = shell("setarch", "--addr-no-randomize", tmp_path / "threads", *models, env=env)
    assert answers.split() == ["same"] * len(models)
