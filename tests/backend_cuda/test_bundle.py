"""How the GPU bundle's script finds cuBLASLt. Small scripts stand in for the programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT

LIBRARY = "libcublasLt.so.99"
REGRAFT = f"""
IFS=:
for folder in $LD_LIBRARY_PATH; do
    [ -e "$folder/{LIBRARY}" ] && echo "CUDA cannot be used: the NVIDIA driver is missing" && exit 3
done
echo "CUDA cannot be used: {LIBRARY}: cannot open shared object file" && exit 3
"""


def run_bundle(folder, has_gpu, **variables):
    listing = "echo 'GPU 0: Any'" if has_gpu else "exit 9"
    for name, text in [("regraft", REGRAFT), ("nvidia-smi", listing)]:
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    script = shutil.copy(ROOT / "tests/backend_cuda/run", folder)
    env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"} | variables
    return subprocess.run([script], env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("CUDA_HOME", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("PYTHONPATH", "nvidia/cublas/lib"),
        ("PYTHONPATH", "nvidia/cu13/lib"),
    ],
)
def test_the_library_is_found(tmp_path, variable, place):
    folder = tmp_path / "my home" / place
    folder.mkdir(parents=True)
    (folder / LIBRARY).touch()
    done = run_bundle(tmp_path, True, **{variable: str(tmp_path / "my home")})
    assert f"Using {folder / LIBRARY}" in done.stdout
    assert "the NVIDIA driver is missing" in done.stdout


def test_a_gpu_without_the_library_is_a_failure(tmp_path):
    done = run_bundle(tmp_path, True)
    assert done.returncode == 1
    assert f"there is a GPU, but no {LIBRARY}" in done.stdout


@pytest.mark.skipif(Path("/dev/nvidia0").exists(), reason="this machine has a GPU")
def test_without_either_the_tests_are_skipped(tmp_path):
    assert run_bundle(tmp_path, False).returncode == 77
