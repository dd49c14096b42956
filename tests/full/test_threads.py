"""The caller's threads and ours, under ThreadSanitizer. The build also tests add_subdirectory."""

import sys

import onnx
import pytest

from support import EXAMPLE, ROOT
from support.large_weights import (
    BODIES,
    with_constant_product,
    with_large_weights,
    with_tied_weights,
)

# Older sanitizers cannot start where addresses are widely randomized.
SANITIZED = ["env", "OPENBLAS_NUM_THREADS=2", "setarch", "--addr-no-randomize"]


@pytest.fixture(scope="module")
def built(shell, tmp_path_factory):
    folder, project = tmp_path_factory.mktemp("threads"), ROOT / "tests/full/threads"
    shell("cmake", "-GNinja", project, f"-DPython3_EXECUTABLE={sys.executable}", cwd=folder)
    shell("cmake", "--build", folder, "--target", "threads", "regraft")
    assert "__tsan_write8" in shell("nm", "-u", folder / "regraft/libregraft.a")
    return folder


def test_threads_share_a_rule_set(shell, built, tmp_path):
    models = [EXAMPLE, EXAMPLE]
    for name in ("pos_conv_bn_pad", "pos_layernorm", "sub_if_nested_capture"):
        models.append(tmp_path / f"{name}.onnx")
        text = (ROOT / f"tests/rules/cases/{name}.onnxtxt").read_text()
        onnx.save(onnx.parser.parse_model(text), models[-1])
    answers = shell(*SANITIZED, built / "threads", *models)
    assert answers.split() == ["same"] * len(models)


def test_threads_share_the_blas(shell, built, regraft):
    models = [regraft.file(with_constant_product(517, k, 519)[0]) for k in (701, 777, 901)]
    assert shell(*SANITIZED, built / "threads", *models).split() == ["same"] * len(models)


@pytest.mark.parametrize("name", [*BODIES, "tied"])
def test_the_command_loads_computes_and_writes_on_threads(shell, built, regraft, name):
    model = regraft.file(with_large_weights(name) if name in BODIES else with_tied_weights())
    output = regraft.folder / "out.onnx"
    shell(*SANITIZED, built / "regraft/regraft", "optimize", model, output)
    assert onnx.load(output) == regraft.optimize(model)
