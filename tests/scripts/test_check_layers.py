"""The layer check refuses what it should. scripts/lint runs it on the project itself."""

import subprocess
import sys

import pytest

from support import ROOT

SOUND_TREE = {
    "base/arena.h": "#include <stddef.h>",
    "base/system/paths.h": "#include <errno.h>",
    "base/system/posix/paths.c": "#include <unistd.h>",
    "cli/paths.c": '#include "base/system/paths.h"',
    "ir/graph.h": '#include "base/arena.h"',
    "onnx_io/model_file.h": '#include "ir/graph.h"',
    "onnx_io/wire.h": '#include "onnx-ml.pb-c.h"',
    "engine/language/document.c": "#include <yaml.h>",
    "backend_cuda/gemm.cu": "#include <cublasLt.h>",
    "api/regraft.h": "#include <stdint.h>",
    "api/model.c": '#include "onnx_io/model_file.h"\n#include "api/regraft.h"',
    "cli/main.c": '#include "api/regraft.h"\n#include "cli/command.h"',
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [sys.executable, ROOT / "scripts/check_layers.py", root]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    done = check(tmp_path, SOUND_TREE)
    assert (done.returncode, done.stdout) == (0, "")


def test_an_empty_tree_fails(tmp_path):
    assert check(tmp_path, {}).returncode == 1


@pytest.mark.parametrize(
    ("file", "header", "cause"),
    [
        ("base/map.c", '"ir/graph.h"', "ir is not below base"),
        ("base/map.c", '"../ir/graph.h"', "ir is not below base"),
        ("ops/families/add.c", "<engine/language/ruleset.h>", "engine is not below ops"),
        ("engine/fold.c", '"onnx_io/model_file.h"', "onnx_io is not below engine"),
        ("engine/edit/editor.c", '"engine/optimize.h"', "engine/. is not below engine/edit"),
        ("ops/infer.c", '"ops/kernels/walk.h"', "ops/kernels is not below ops/."),
        ("verify/novel/a.c", '"verify/models.h"', "verify/novel has no place"),
        ("cli/show.c", '"base/arena.h"', "only api/regraft.h"),
        ("cli/show.c", '"api/call.h"', "only api/regraft.h"),
        ("cli/show.c", "<unistd.h>", "only for base/system"),
        ("base/arena.c", "<sys/mman.h>", "only for base/system"),
        ("base/system/files.h", "<windows.h>", "only for base/system"),
        ("api/call.c", "<locale.h>", "only for base/system"),
        ("ir/graph.c", '"base/system/windows/win32.h"', "only for base/system"),
        ("api/regraft.h", '"base/arena.h"', "stand alone"),
        ("ir/print.c", "<protobuf-c/protobuf-c.h>", "only for onnx_io"),
        ("api/run.c", '"onnx_io/wire.h"', "onnx-ml.pb-c.h is only for onnx_io"),
        ("engine/match.c", "<yaml.h>", "yaml.h is only for engine"),
        ("verify/run.c", "<cuda_runtime.h>", "only for backend_cuda"),
    ],
)
def test_a_forbidden_include_is_named(tmp_path, file, header, cause):
    done = check(tmp_path, SOUND_TREE | {file: f"/* A comment. */\n#include {header}\n"})
    assert done.returncode == 1
    assert done.stdout.startswith(f"{file}:2: ")
    assert cause in done.stdout


def test_a_type_name_is_defined_once(tmp_path):
    files = {
        "ir/a.h": "typedef struct plan plan;",
        "ir/b.c": "typedef struct plan {\n    int steps;\n} plan;",
        "ops/c.c": "typedef RG_VEC(int) plan;",
    }
    assert check(tmp_path, files).stdout == "ops/c.c: defines the type plan, as ir/b.c does\n"
