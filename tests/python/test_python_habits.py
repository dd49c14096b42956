"""What Python programs expect of a package: pickling, the models that they hold, and -m."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace

import onnx
import onnx_ir
import pytest

import regraft
from support import BUILD, EXAMPLE
from support.judge import assert_same_outputs

RULE = """
- rule: {}
  doc: Negating twice changes nothing.
  match: Neg(Neg(x))
  emit: x
"""


@pytest.fixture(scope="module")
def expected():
    return regraft.optimize(EXAMPLE)


@pytest.fixture
def external(tmp_path):
    path = tmp_path / "source/m.onnx"
    path.parent.mkdir()
    onnx.save(onnx.load(EXAMPLE), path, save_as_external_data=True, location="weights")
    return path


def test_rules_and_results_cross_a_process_pool(tmp_path, expected):
    rules = regraft.Rules(text=RULE.format("mine"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        work = partial(regraft.optimize, rules=rules)
        in_memory, written = pool.map(work, [EXAMPLE] * 2, [None, tmp_path / "out.onnx"])
        with pytest.raises(regraft.InvalidError, match="missing"):
            pool.submit(work, "missing.onnx").result()
    assert in_memory.data == written.data == expected.data
    assert written.path == tmp_path / "out.onnx"
    assert in_memory.report["operators"] == expected.report["operators"]
    assert pickle.loads(pickle.dumps(written)).html.startswith("<!DOCTYPE html>")


def test_pickled_rules_find_their_files_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text(RULE.format("from-file"))
    monkeypatch.chdir(tmp_path)
    rules = regraft.Rules("mine.yaml", text=RULE.format("from-text"), builtin=False)
    monkeypatch.chdir("/")
    names = [rule.name for rule in pickle.loads(pickle.dumps(rules))]
    assert names == [rule.name for rule in rules]
    assert {"from-file", "from-text"} <= set(names)


def test_a_result_is_a_model(tmp_path, external, expected):
    assert regraft.optimize(expected).data == expected.data
    assert regraft.verify(EXAMPLE, regraft.optimize(external, tmp_path / "out.onnx"))


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: SimpleNamespace(model=model)])
def test_an_ir_model_alone_or_in_a_program(wrap, external, expected):
    for path in EXAMPLE, external:
        result = regraft.optimize(wrap(onnx_ir.load(path)))
        assert result.report["operators"] == expected.report["operators"]
        assert_same_outputs(onnx.load(EXAMPLE), result.model)


def test_an_ir_model_that_is_too_large_for_bytes(monkeypatch, tmp_path):
    monkeypatch.setattr("regraft._models._MOST_INLINE_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model = onnx_ir.load(EXAMPLE)
    before = onnx_ir.to_proto(model)
    result = regraft.optimize(model, tmp_path / "out.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.onnx", "out.onnx.data"]
    assert onnx_ir.to_proto(model) == before
    assert_same_outputs(before, result.model)


def test_a_proto_is_given_the_folder_of_its_data(external):
    proto = onnx.load(external, load_external_data=False)
    with pytest.raises(regraft.InvalidError, match="give it as base_dir"):
        regraft.optimize(proto)
    result = regraft.optimize(proto, base_dir=external.parent)
    assert_same_outputs(onnx.load(EXAMPLE), result.model)
    for backend in "cpu", "onnxruntime":
        assert regraft.verify(proto, result, base_dir=external.parent, backend=backend)


def test_the_module_runs_the_command(tmp_path, expected):
    env = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    run = partial(subprocess.run, env=env, cwd=tmp_path, capture_output=True)
    command = [sys.executable, "-m", "regraft", "optimize"]
    assert run([*command, "-", "-"], input=EXAMPLE.read_bytes()).stdout == expected.data
    assert run([*command, "missing.onnx", "-"]).returncode == 2
