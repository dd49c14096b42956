"""What `cmake --install` gives, used from another place than it was installed in."""

import json
import os
import re
import shlex
import shutil

import pytest

from support import BUILD, EXAMPLE, ROOT
from support.manual import run_examples

FUNCTIONS = {*re.findall(r"^RG_API [^(]*?(\w+)\(", (ROOT / "api/regraft.h").read_text(), re.M)}


@pytest.fixture(scope="module")
def prefix(shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libregraft.a")).parent


@pytest.fixture(scope="module")
def env(prefix, libraries):
    return {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
        "LD_LIBRARY_PATH": str(libraries),
    }


@pytest.mark.parametrize(("name", "table"), [("libregraft.so", "-D"), ("libregraft.a", "-g")])
def test_a_library_defines_the_headers_functions_and_nothing_else(shell, libraries, name, table):
    symbols = shell("nm", table, "--defined-only", "--format=just-symbols", libraries / name)
    assert {*symbols.split()} == FUNCTIONS
    assert all(function.startswith("rg_") for function in FUNCTIONS)


def test_the_soname_has_a_version_and_nothing_loads_a_blas(shell, prefix, libraries):
    assert "soname: [libregraft.so.0]" in shell("readelf", "-d", libraries / "libregraft.so")
    assert "blas" not in shell("ldd", prefix / "bin/regraft", libraries / "libregraft.so")


def test_find_package_builds_the_c_and_cpp_examples(shell, prefix, tmp_path):
    strict = "-Wall -Wextra -Wpedantic -Werror"
    flags = [f"-DCMAKE_{language}_FLAGS={strict}" for language in ("C", "CXX")]
    shell("cmake", ROOT / "examples", f"-DCMAKE_PREFIX_PATH={prefix}", *flags, cwd=tmp_path)
    shell("cmake", "--build", tmp_path)

    assert shell("./optimize", EXAMPLE, "out.onnx", cwd=tmp_path).startswith("267 -> ")
    report = json.loads(shell(tmp_path / "in_memory", EXAMPLE))
    assert 0 < report["after"]["bytes"] < report["before"]["bytes"] == EXAMPLE.stat().st_size
    assert "libregraft" in shell("ldd", tmp_path / "optimize")
    assert "libregraft" not in shell("ldd", tmp_path / "in_memory")


def test_pkg_config_links_either_library(shell, env, tmp_path):
    shutil.copy(ROOT / "examples/optimize.c", tmp_path)
    run_examples("c-api.md", tmp_path, env)

    flags = shell("pkg-config", "--static", "--cflags", "--libs", "regraft", env=env)
    static = flags.replace("-lregraft", "-l:libregraft.a").split()
    shell("cc", "-std=c11", "optimize.c", *static, "-o", "static", cwd=tmp_path)
    shell("./static", EXAMPLE, "static.onnx", cwd=tmp_path)
    assert (tmp_path / "static.onnx").read_bytes() == (tmp_path / "optimized.onnx").read_bytes()


def test_the_manual_page_has_every_option(shell, prefix):
    page = prefix / "share/man/man1/regraft.1"
    text = re.sub(".\b", "", shell("mandoc", "-Tascii", "-Werror", page))
    for command in ("optimize", "verify", "rules test"):
        help_text = shell(prefix / "bin/regraft", *command.split(), "--help")
        for option in re.findall(r"^  (?:-\w, )?(--\S+)", help_text, re.M):
            assert option in text
        assert f"regraft {command}" in text


# Each prints what it would offer for the words of a line. zsh's own helpers work only under its
# line editor, so they are stood in for.
SHELLS = {
    "bash": """source "$share/bash-completion/completions/regraft"
        COMP_WORDS=({words}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _regraft regraft "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """,
    "zsh": """fpath=("$share/zsh/site-functions"); autoload _regraft
        words=({words}); CURRENT=$#words PREFIX=$words[-1]
        compadd() {{ print -r -- ${{(M)@[2,-1]:#$PREFIX*}} }}; compset() {{ }}
        _files() {{ print $PREFIX*(N${{1:+/}}) }}; _regraft; true""",
    "fish": """source "$share/fish/vendor_completions.d/regraft.fish"
        complete --do-complete "{line}" | cut -f 1""",
}


@pytest.mark.parametrize("name", SHELLS)
@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("opt", {"optimize"}),
        ("rules ", {"list", "show", "test"}),
        ("rules test --g", {"--guards"}),
        ("optimize mod", {"model.onnx"}),
        ("optimize model.onnx --str", {"--strict"}),
        ("optimize model.onnx --verify ", {"rewrites", "off", "model"}),
        ("optimize model.onnx --skip fold-con", {"fold-constants"}),
        ("optimize model.onnx --opset ", set()),
    ],
)
def test_completion(shell, prefix, env, tmp_path, name, line, offers):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "model.onnx").touch()
    line = f"regraft {line}"
    script = SHELLS[name].format(line=line, words=shlex.join(line.split(" ")))
    places = {"share": str(prefix / "share"), "HOME": str(tmp_path)}
    assert {*shell(name, "-c", script, cwd=folder, env=env | places).split()} == offers
