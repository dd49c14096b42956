"""What PyPI and pip ask of the wheels and the sdist."""

import os
import platform
import re
import sys
import zipfile

import pytest

from support import EXAMPLE, ROOT
from support.downloads import minilm
from support.packages import (
    WHEELS,
    assert_is_a_simpler_minilm,
    conda_python,
    save_large_product,
    shell,
    wheel_for,
)

LINUX = ["manylinux_2_28_x86_64", "manylinux_2_28_aarch64"]
OLDEST, NEWEST = "3.9", "3.15"
SOURCES = ROOT / ".cache/wheels/sources"  # where scripts/wheels leaves them, on Debian


def test_twine_accepts_every_file():
    files = sorted(WHEELS.iterdir())
    assert len(files) == 5
    shell(sys.executable, "-m", "twine", "check", "--strict", *files)


@pytest.mark.parametrize("tag", LINUX)
def test_auditwheel_agrees_with_the_tag(tag):
    said = " ".join(shell(sys.executable, "-m", "auditwheel", "show", wheel_for(tag)).split())
    assert int(re.search(r'following platform tag: "manylinux_2_(\d+)_', said)[1]) <= 28


@pytest.mark.parametrize("tag", [*LINUX, "win_amd64", "macosx_11_0_arm64"])
def test_a_wheel_has_one_blas_and_every_notice(tag):
    with zipfile.ZipFile(wheel_for(tag)) as archive:
        names = "\n".join(archive.namelist())
    copies = int("macosx" not in tag)  # which has the system's
    assert len(re.findall(r"blas[^/]*\.(?:so|dll|dylib)", names)) == copies
    expected = {"protobuf-c", "yaml", "xxhash", "jansson", "zlib", "zig", *["openblas"] * copies}
    assert set(re.findall(r"licenses/(.*)\.txt", names)) >= expected


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_the_linux_wheel_optimizes_a_real_model(version, tmp_path):
    home = conda_python(version, {"x86_64": "linux-64"}.get(platform.machine(), "linux-aarch64"))
    shell(home / "bin/python", "-m", "venv", venv := tmp_path / "venv")
    shell(venv / "bin/pip", "install", "--no-index", "--find-links", WHEELS, "regraft")
    save_large_product(tmp_path)
    code = f"""if True:
        import pickle, regraft
        rules = pickle.loads(pickle.dumps(regraft.Rules()))
        result = regraft.optimize({str(minilm())!r}, "module.onnx", rules=rules, strict=True)
        assert pickle.loads(pickle.dumps(result)).report["after"]["nodes"]
        assert regraft.test_rules(only="gelu")[0].outcome == "passed"
        assert regraft.verify("product.onnx", "product.onnx")
        assert "openblas" in open("/proc/self/maps").read()"""
    shell(venv / "bin/python", "-I", "-c", code, cwd=tmp_path)
    shell(venv / "bin/regraft", "optimize", minilm(), "command.onnx", cwd=tmp_path)
    assert (tmp_path / "command.onnx").read_bytes() == (tmp_path / "module.onnx").read_bytes()
    assert_is_a_simpler_minilm(tmp_path / "module.onnx")


def install_sdist(folder, sources):
    """As on a machine with none of our libraries. It is not optimized, to save time."""
    (sdist,) = WHEELS.glob("*.tar.gz")
    env = os.environ | {"PKG_CONFIG_LIBDIR": "", "REGRAFT_SOURCES": str(sources)}
    pip = [sys.executable, "-m", "pip", "install", "--config-settings=cmake.build-type=None"]
    shell(*pip, "--target", folder, sdist, env=env)


def test_the_sdist_builds_its_libraries(tmp_path):
    install_sdist(tmp_path, SOURCES if SOURCES.exists() else "")
    assert len(list(tmp_path.glob("*.dist-info/licenses/*.txt"))) == 6
    code = f"import regraft; regraft.optimize({str(EXAMPLE)!r}, verify='model')"
    shell(sys.executable, "-c", code, cwd=tmp_path)


def test_the_sdist_names_what_is_missing(tmp_path):
    with pytest.raises(
        AssertionError, match=r"(?s)yaml is missing.*libyaml-dev.*jansson is missing"
    ):
        install_sdist(tmp_path, tmp_path)
