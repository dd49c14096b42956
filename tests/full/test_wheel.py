"""A wheel that pip builds from a git URL, used outside the checkout."""

import itertools
import os
import re
import shutil
import sys
import zipfile

import pytest

from support import EXAMPLE, ROOT
from support.downloads import minilm
from support.packages import assert_is_a_simpler_minilm, save_large_product

GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*")


@pytest.fixture(scope="module")
def wheel(shell, tmp_path_factory):
    """From the files as they are, which need not be committed."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in shell("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All files"]):
        shell(*git, *arguments, cwd=folder / "source")
    shell(sys.executable, "-m", "pip", "wheel", f"git+file://{folder}/source", cwd=folder)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def venv(shell, wheel):
    """Has the wheel and nothing else."""
    folder = wheel.parent / "venv"
    shell(sys.executable, "-m", "venv", "--without-pip", folder)
    shell(sys.executable, "-m", "pip", "--python", folder, "install", "--no-index", wheel)
    return folder


@pytest.fixture(scope="module")
def target(shell, wheel):
    """The package in a folder, for an interpreter that has onnx and onnxruntime."""
    folder = wheel.parent / "target"
    shell(sys.executable, "-m", "pip", "install", "--no-index", "--target", folder, wheel)
    return folder


def test_it_is_typed_and_needs_only_glibc(shell, wheel, tmp_path):
    assert "-py3-none-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    assert (tmp_path / "regraft/py.typed").exists()
    assert len(list(tmp_path.glob("*.dist-info/licenses/*.txt"))) == 6
    assert len(list(tmp_path.rglob("*blas*.so"))) == 1
    for binary in tmp_path / "regraft/libregraft.so", tmp_path / "regraft/regraft":
        needed = re.findall(r"Shared library: \[(.*)\]", shell("readelf", "-d", binary))
        assert needed
        assert all(map(GLIBC.fullmatch, set(needed) - {"libregraft.so"})), (binary, needed)
    symbols = shell(
        "nm", "-D", "--defined-only", "--format=just-symbols", tmp_path / "regraft/libregraft.so"
    ).split()
    assert {symbol[:3] for symbol in symbols} == {"rg_"}


def test_the_command_and_the_module_optimize_a_real_model(shell, venv, tmp_path):
    source = str(minilm())
    shell(venv / "bin/regraft", "optimize", source, "command.onnx", "--strict", cwd=tmp_path)
    code = f"import regraft; regraft.optimize({source!r}, 'module.onnx')"
    shell(venv / "bin/python", "-I", "-c", code, cwd=tmp_path)

    assert (tmp_path / "command.onnx").read_bytes() == (tmp_path / "module.onnx").read_bytes()
    assert_is_a_simpler_minilm(tmp_path / "module.onnx")


def test_products_use_the_blas_in_the_wheel(shell, venv, target, tmp_path):
    model = save_large_product(tmp_path)
    verify = f"import regraft; assert regraft.verify({model!r}, {model!r})"
    logging = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": tmp_path / "log"}
    for home, *command in [
        (venv, venv / "bin/python", "-I", "-c", verify),
        (venv, venv / "bin/regraft", "verify", model, model),
        (target, target / "bin/regraft", "verify", model, model),
    ]:
        shell(*command, env=os.environ | logging | {"PYTHONPATH": home})
        (log,) = tmp_path.glob("log*")
        (blas,) = re.findall(r"calling init: (.*blas\.so.*)", log.read_text())
        assert blas.startswith(str(home))
        log.unlink()


@pytest.mark.parametrize(
    "order", [*map(", ".join, itertools.permutations(["onnx", "onnxruntime", "regraft"]))]
)
def test_any_order_of_imports(shell, target, order):
    code = f"""if True:
        import {order}
        assert regraft.__file__.startswith({str(target)!r})
        model = onnx.load({str(EXAMPLE)!r})
        result = regraft.optimize(model, target="onnxruntime", verify="model")
        onnx.checker.check_model(result.model)
        assert regraft.verify(model, result.model, backend="onnxruntime")"""
    shell(sys.executable, "-c", code, env=os.environ | {"PYTHONPATH": target}, cwd=target.parent)
