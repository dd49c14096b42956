"""The Windows wheel under Wine, and the aarch64 wheel's command under QEMU."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from support import EXAMPLE, ROOT
from support.command import Regraft
from support.downloads import minilm
from support.judge import assert_same_outputs
from support.packages import assert_is_a_simpler_minilm, save_large_product, shell

# These need what only a native process has: limits, signals, capabilities or a tracer.
NATIVE_ONLY = ["package", "no_room", "a_signal", "read_only_folder", "unreadable", "descriptors"]
NATIVE_ONLY += ["is_searched_only"]

# Wine hides Linux's symbolic links, locks, devices and modes from a Windows program, and which
# file a Linux shell has redirected it to.
LINUX_ONLY = ["link_to", "linked", "is_a_link", "symlink", "hugging_face", "histories"]
LINUX_ONLY += ["its_turn", "a_pipe", "full_device", "test_permissions", "standard_output"]


def run_tests(regraft, *arguments):
    env = os.environ | {"REGRAFT_COMMAND": str(regraft.command)}
    print(shell(sys.executable, "-m", "pytest", "-q", "--tb=short", *arguments, cwd=ROOT, env=env))


def with_external_data(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.load(EXAMPLE), path, save_as_external_data=True, location=f"{path.name}.data")
    return path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_rules_pass_their_tests(regraft):
    """Every example, but only a brief search beyond them, as emulation is slow."""
    print(regraft("rules", "test", "--tries", "200", timeout=1800).stdout)


@pytest.mark.parametrize("cpu", ["max", "max,sme=off,sve-default-vector-length=32"])
def test_transposed_products_are_right_with_sme_and_sve(aarch64, tmp_path, cpu):
    rules = ["--only", "stack-heads,product-with-transposed-weight", "--tries", "0"]
    done = Regraft(tmp_path, aarch64)("rules", "test", *rules, env={"QEMU_CPU": cpu})
    assert " 0 failed" in done.stdout


def test_the_trap_cases_pass(regraft):
    run_tests(regraft, "tests/rules/test_cases.py")


def test_no_data_is_lost(regraft, request):
    left_out = NATIVE_ONLY + LINUX_ONLY * ("windows" in request.node.name)
    files = ["tests/onnx_io/test_lost_data.py", "tests/onnx_io/test_external_data.py"]
    run_tests(regraft, *files, "-k", f"not ({' or '.join(left_out)})")


def test_minilm_is_optimized_and_matches(regraft, tmp_path):
    regraft("optimize", minilm().resolve(), "out.onnx", "--strict", timeout=900)
    assert_is_a_simpler_minilm(tmp_path / "out.onnx")


def test_a_mapped_model_is_replaced_in_place_under_a_long_unicode_path(regraft, tmp_path):
    model = with_external_data(tmp_path / ("é" * 100) / ("x" * 200) / "模型 😀.onnx")
    for _ in range(2):
        assert model.name in regraft("optimize", model, model).stdout
        assert names(model.parent) == [model.name, f"{model.name}.data"]
        assert_same_outputs(onnx.load(EXAMPLE), onnx.load(model))
    assert len(onnx.load(model).graph.node) < len(onnx.load(EXAMPLE).graph.node)


def test_a_read_only_model_is_replaced_and_stays_so(regraft, tmp_path):
    shutil.copy(EXAMPLE, model := tmp_path / "m.onnx")
    model.chmod(0o444)
    regraft("optimize", model, model)
    assert names(tmp_path) == ["m.onnx"]
    assert model.read_bytes() != EXAMPLE.read_bytes()
    assert not model.stat().st_mode & 0o222


def test_runs_in_place_at_once_leave_one_whole_model(regraft, tmp_path):
    """Where a file is replaced in two steps, a run may find no input in between."""
    model = with_external_data(tmp_path / "m.onnx")
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: regraft("optimize", model, model, status=(0, 2)), range(8)))
    assert all(not run.returncode or "No such file" in run.stderr for run in runs)
    assert any(not run.returncode for run in runs)
    assert len(names(tmp_path)) == 2
    assert_same_outputs(onnx.load(EXAMPLE), onnx.load(model))


def test_a_model_goes_through_pipes(regraft):
    words = [regraft.command, "optimize", "-", "-"]
    done = subprocess.run(words, input=EXAMPLE.read_bytes(), capture_output=True, check=True)
    assert onnx.load_from_string(done.stdout) == regraft.optimize(EXAMPLE)


def test_rule_folders_and_reports(regraft, tmp_path):
    (tmp_path / "règles").mkdir()
    (tmp_path / "règles/mine.yaml").write_text(
        "- rule: mine\n  doc: So.\n  match: Neg(Neg(x))\n  emit: x\n"
        "  fires:\n    - Relu(Neg(Neg(f32[2]))) => Relu(_)\n"
    )
    regraft("rules", "test", "règles", "--junit", "tests.xml")
    assert (tmp_path / "tests.xml").read_bytes().endswith(b"</testsuites>\n")
    regraft("optimize", EXAMPLE, "out.onnx", "--report", "r.json", "--report", "r.html")
    assert json.loads((tmp_path / "r.json").read_text())["after"]["path"] == "out.onnx"


@pytest.mark.parametrize("location", ["..\\w", "Z:w", "Z:\\w", "\\w", "in\\..\\..\\w"])
def test_a_location_stays_in_its_folder_on_windows(windows, tmp_path, location):
    model = onnx.load(with_external_data(tmp_path / "m.onnx"), load_external_data=False)
    for entry in (e for t in model.graph.initializer for e in t.external_data):
        entry.value = location if entry.key == "location" else entry.value
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's" in Regraft(tmp_path, windows)("show", "m.onnx", status=2).stderr


def test_backslashes_name_the_same_files_on_windows(windows, tmp_path):
    regraft, model = Regraft(tmp_path, windows), with_external_data(tmp_path / "in/m.onnx")
    regraft("optimize", "in\\m.onnx", "Z:" + str(model).replace("/", "\\"))
    assert names(model.parent) == ["m.onnx", "m.onnx.data"]
    assert_same_outputs(onnx.load(EXAMPLE), onnx.load(model))
    assert "external data" in regraft("optimize", model, "IN\\M.ONNX.DATA", status=2).stderr


def test_redirected_output_on_windows(wine, windows, windows_python, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "in.onnx")
    program = f"Z:{windows_python}/Lib/site-packages/regraft/regraft.exe".replace("/", "\\")
    for redirection in ">> in.onnx", "> out.onnx":
        words = [*wine, "cmd", "/c", f"{program} optimize in.onnx - {redirection}"]
        subprocess.run(words, cwd=tmp_path, input=b"", capture_output=True)
    assert (tmp_path / "in.onnx").read_bytes() == EXAMPLE.read_bytes()
    assert onnx.load(tmp_path / "out.onnx") == Regraft(tmp_path, windows).optimize(EXAMPLE)


def test_the_package_on_windows(wine, windows_python, tmp_path):
    model = with_external_data(tmp_path / "模型.onnx")
    save_large_product(tmp_path)
    code = f"""if True:
        import ctypes, pickle, regraft
        result = regraft.optimize({model.name!a}, {model.name!a}, verify="model")
        assert regraft.verify({str(EXAMPLE)!a}, pickle.loads(pickle.dumps(result)))
        assert regraft.verify("product.onnx", "product.onnx")
        assert ctypes.windll.kernel32.GetModuleHandleW("scipy_openblas.dll")"""
    python = [*wine, windows_python / "python.exe", "-I"]
    shell(*python, "-c", code, cwd=tmp_path, input="")
    assert_same_outputs(onnx.load(EXAMPLE), onnx.load(model))
    for command in [*python, "-m", "regraft"], [*wine, windows_python / "Scripts/regraft.exe"]:
        assert "MatMul" in shell(*command, "show", model.name, cwd=tmp_path, input="")
