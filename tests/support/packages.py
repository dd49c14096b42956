"""For the tests of what is built to be installed."""

import subprocess

import numpy as np
import onnx

from support import ROOT
from support.downloads import minilm
from support.judge import assert_same_outputs

WHEELS = ROOT / "build-wheels/dist"


def shell(*command, **options):
    """Runs a command that must succeed, and returns its stdout."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def wheel_for(platform):
    (path,) = WHEELS.glob(f"*-py3-none-{platform}.whl")
    return path


def conda_python(version, platform):
    """The folder of conda-forge's Python, which is fetched once."""
    home = ROOT / f".cache/platforms/python{version}-{platform}"
    if not (home / "conda-meta/history").exists():
        create = ["env", "CONDA_OVERRIDE_WIN=10", "micromamba", "create", "-qy", "-p", home]
        shell(*create, "-c", "conda-forge", "--platform", platform, f"python={version}")
    return home


def save_large_product(folder):
    """A model whose product is large enough to go to the BLAS."""
    text = """<ir_version: 8, opset_import: ["" : 17]>
        g (float[64,64] x) => (float[64,64] y) { y = MatMul(x, x) }"""
    onnx.save(onnx.parser.parse_model(text), path := folder / "product.onnx")
    return str(path)


def assert_is_a_simpler_minilm(path):
    before, after = onnx.load(minilm()), onnx.load(path)
    assert len(after.graph.node) < 0.6 * len(before.graph.node)
    tokens = np.array([[101, 7592, 2088, 102, 0]])
    feed = {"input_ids": tokens, "attention_mask": np.sign(tokens), "token_type_ids": tokens * 0}
    assert_same_outputs(before, after, [feed])
