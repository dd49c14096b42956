"""The wheels that `scripts/test --platforms` has built, installed where they can run."""

import shlex
import subprocess
import zipfile

import pip
import pytest

from support import ROOT
from support.command import Regraft
from support.packages import conda_python, shell, wheel_for


def write_script(path, *words):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def wine():
    """The words that run a Windows program. Its services start first, or they would hold the pipes
    of the first test for as long as they live."""
    prefix = ROOT / ".cache/platforms/wine"
    prefix.mkdir(parents=True, exist_ok=True)
    env = ["env", f"WINEPREFIX={prefix}", "WINEDEBUG=-all", "LC_ALL=C.UTF-8"]
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    subprocess.run([*env, "wineserver", "--persistent"], **quiet)
    subprocess.run([*env, "wine", "wineboot"], check=True, **quiet)
    yield [*env, "wine"]
    subprocess.run([*env, "wineserver", "--kill"], **quiet)


@pytest.fixture(scope="session")
def windows_python(wine):
    """The folder of Python for Windows, which has run our pip to install the wheel."""
    home = conda_python("3.11", "win-64")  # from 3.12, it asks for more than Wine 8 has
    install = [*wine, home / "python.exe", *pip.__path__, "--isolated", "install", "--no-index"]
    shell(*install, "--force-reinstall", wheel_for("win_amd64"), input="")
    return home


@pytest.fixture(scope="session")
def windows(wine, windows_python, tmp_path_factory):
    program = windows_python / "Lib/site-packages/regraft/regraft.exe"
    return write_script(tmp_path_factory.mktemp("windows") / "regraft", *wine, program)


@pytest.fixture(scope="session")
def aarch64(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    with zipfile.ZipFile(wheel_for("manylinux_2_28_aarch64")) as archive:
        archive.extractall(folder / "wheel")
    (program := folder / "wheel/regraft/regraft").chmod(0o755)
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    return write_script(folder / "regraft", *qemu, program)


@pytest.fixture(params=["windows", "aarch64"])
def regraft(request, tmp_path, monkeypatch):
    """In this folder, the command is each other platform's in turn."""
    monkeypatch.setenv("QEMU_CPU", "neoverse-n1")  # a common server, and quick to emulate
    return Regraft(tmp_path, request.getfixturevalue(request.param))
