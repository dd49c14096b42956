"""The Python package, as build/python has it."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import regraft
from support import BUILD, EXAMPLE
from support.command import Regraft
from support.judge import assert_same_outputs, assert_same_value, count_operators, run_model
from support.reporting import RULES, chain

FEED = {"input_ids": np.array([[5, 17, 42, 0]]), "attention_mask": np.array([[1, 1, 1, 0]])}


def parse(graph, opset=21):
    imports = f'"": {opset}, "com.microsoft": 1, "ai.onnx.ml": 3'
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {graph}")


def identity(number):
    ports = [[onnx.helper.make_tensor_value_info(name, number, None)] for name in "xy"]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", "x", "y")], "g", *ports)
    return onnx.helper.make_model(graph)


def long_loop(trips):
    return parse(f"""(float[N,N] x) => (float[N,N] y) {{
        n = Constant<value = int64 {{{trips}}}>()
        y = Loop(n, , x) <body = b (int64 i, bool c, float[N,N] v) => (bool d, float[N,N] w)
            {{ d = Identity(c) w = Sin(v) }}> }}""")


def python(code, package=BUILD / "python"):
    """In a process of its own, which fails the test if it hangs."""
    subprocess.run(
        [sys.executable, "-c", code], env={"PYTHONPATH": str(package)}, check=True, timeout=120
    )


# ---- Optimizing ----


@pytest.mark.parametrize("form", ["str", "path", "bytes", "memoryview", "proto"])
def test_every_form_of_a_model_gives_what_the_command_gives(form, tmp_path):
    data = EXAMPLE.read_bytes()
    model = {
        "str": str(EXAMPLE),
        "path": EXAMPLE,
        "bytes": data,
        "memoryview": memoryview(data),
        "proto": onnx.load(EXAMPLE),
    }[form]
    result = regraft.optimize(model, target="onnxruntime")
    assert result.model == Regraft(tmp_path).optimize(EXAMPLE, "--target", "onnxruntime")
    assert result.path is None
    after = result.report["after"]
    assert after["path"] is None
    assert (after["bytes"], after["nodes"]) == (len(result.data), len(result.model.graph.node))
    assert form != "proto" or model.SerializeToString() == data


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({"only": "constant-nodes"}, "--only constant-nodes"),
        ({"skip": ["fold-constants", "write-shapes"]}, "--skip fold-constants,write-shapes"),
        ({"dims": {"batch": np.int64(2)}}, "--dim batch=2"),
        ({"shapes": {"input_ids": (1, 8)}}, "--shape input_ids=1x8"),
        ({"opset": 20}, "--opset 20"),
        ({"dtype": "f16", "convert_io": True}, "--dtype f16 --convert-io"),
        ({"dtype": "f16", "tolerance": 0.5}, "--dtype f16 --tolerance 0.5"),
        ({"rules": "primitive-math"}, "--rules primitive-math"),
        ({"rules": ["rank3-matmul"]}, "--rules rank3-matmul"),
    ],
)
def test_keywords_are_the_commands_options(keywords, options, tmp_path):
    result = regraft.optimize(EXAMPLE, **keywords)
    assert result.model == Regraft(tmp_path).optimize(EXAMPLE, *options.split())
    assert result.data != regraft.optimize(EXAMPLE).data


def test_a_conversion_runs_on_the_feed():
    result = regraft.optimize(EXAMPLE, dtype="f16", check_inputs=FEED, verify="model")
    conversion = result.report["conversion"]
    assert (conversion["trials"], conversion["inputs_are_generated"]) == (1, False)
    assert result.report["verification"]["trials"] == 1
    assert "Converted to f16" in result.html
    with pytest.raises(regraft.RefutedError, match="tolerance"):
        regraft.optimize(EXAMPLE, dtype="f16", check_inputs=FEED, tolerance=1e-9, convert_io=True)


def test_made_up_inputs_are_the_same_in_the_library_and_the_command(tmp_path):
    Regraft(tmp_path)("optimize", EXAMPLE, "out.onnx", "--dtype", "f16", "--report", "out.json")
    conversion = json.loads((tmp_path / "out.json").read_text())["conversion"]
    assert regraft.optimize(EXAMPLE, dtype="f16").report["conversion"] == conversion


def test_a_growth_limit_of_zero_is_not_the_default():
    model = parse("""(float[500] x) => (float[500] y) {
        a = Constant<value = float {0}>() b = Constant<value = float {500}>()
        c = Constant<value = float {1}>() r = Range(a, b, c) y = Add(x, r) }""")
    assert count_operators(regraft.optimize(model).model)["Range"] == 0
    assert count_operators(regraft.optimize(model, growth_limit=0).model)["Range"] == 1


def test_an_output_with_external_data(tmp_path):
    path = tmp_path / "modèle.onnx"
    result = regraft.optimize(EXAMPLE, path, weights="external")
    assert result.path == path
    assert len(result.data) < result.report["after"]["bytes"] / 2
    assert_same_outputs(onnx.load(EXAMPLE), result.model, [FEED])
    assert "<h1>tiny_bert.onnx</h1>" in result.html
    with pytest.raises(regraft.InvalidError, match="external"):
        regraft.optimize(result.data)


def test_rules_from_text_with_their_verdicts():
    rules = regraft.Rules(text=RULES, builtin=False)
    assert [(rule.name, rule.line) for rule in rules if rule.file] == [
        ("drop-negations", 2),
        ("drop-relu", 6),
    ]
    model = chain(["Relu", "Neg", "Neg", "Sin"], "é")
    report = regraft.optimize(model, rules=rules).report
    assert [rewrite["verdict"] for rewrite in report["rewrites"]] == ["refuted", "verified"]
    with pytest.raises(regraft.RefutedError, match="drop-relu"):
        regraft.optimize(model, rules=rules, strict=True)

    (finding,) = regraft.explain(model, "drop-negations", rules=rules, at="é#3")
    assert (finding.fired, finding.text, finding.reason) == (True, "Neg(Neg(x))", None)
    assert finding.nodes == ("é#3",)


def test_examples_of_rules_pass_or_fail():
    tests = regraft.test_rules(
        regraft.Rules(text=RULES + "  fires:\n    - Sin(Relu(f32[4])) => Sin(_)\n")
    )
    (failed,) = (test for test in tests if test.rule == "drop-relu")
    assert (failed.kind, failed.outcome, failed.line) == ("fires", "failed", 11)
    assert "became" in failed.detail
    assert {test.outcome for test in regraft.test_rules(only="double-not")} == {"passed"}


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["missing.onnx"], {}, "missing.onnx: No such file"),
        ([b""], {}, "is empty"),
        ([b"GGUF...."], {}, "a GGUF file"),
        ([f"{EXAMPLE}\0.txt"], {}, "NUL"),
        ([EXAMPLE, "no/such/folder.onnx"], {}, "cannot write"),
        ([EXAMPLE], {"target": "abacus"}, "abacus"),
        ([EXAMPLE], {"verify": True}, "verify takes one of"),
        ([EXAMPLE], {"dims": {"batch": 2**64 + 1}}, "too large"),
        ([EXAMPLE], {"opset": 2**32 + 20}, "too large"),
        ([EXAMPLE], {"growth_limit": -1}, "negative"),
        ([EXAMPLE], {"weights": "external"}, "needs an output that is a file"),
        ([EXAMPLE], {"rules": "missing.yaml"}, "missing.yaml: no such file"),
    ],
)
def test_what_cannot_be_used_raises_with_its_cause(arguments, keywords, message):
    with pytest.raises(regraft.InvalidError, match=message):
        regraft.optimize(*arguments, **keywords)


def test_an_object_that_is_no_model_is_a_type_error():
    with pytest.raises(TypeError, match="not int"):
        regraft.optimize(3)


# ---- Running and verifying ----


def test_run_agrees_with_onnxruntime():
    (wanted,) = run_model(EXAMPLE, [FEED])
    outputs = regraft.run(EXAMPLE, FEED)
    assert [*outputs] == [*wanted]
    for name, want in wanted.items():
        assert_same_value(outputs[name], want)


@pytest.mark.parametrize("number", range(1, 27))
def test_each_of_onnxs_types_has_numpys_form(number):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(number)
    array = np.array(["é\0b", ""] if dtype.kind == "O" else [1, 1]).astype(dtype)
    np.testing.assert_array_equal(
        regraft.run(identity(number), {"x": array})["y"], array, strict=True
    )


def test_narrow_numbers_keep_their_values():
    model = parse("(int4[3] x) => (float[3] y) { y = Cast<to = 1>(x) }")
    array = np.array([-8, -1, 7]).astype(
        onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
    )
    assert regraft.run(model, {"x": array})["y"].tolist() == [-8, -1, 7]


@pytest.mark.parametrize(
    "array",
    [
        np.float32(2.5),
        np.zeros((0, 3), np.float32),
        np.arange(6, dtype=np.float32).reshape(2, 3).T,
        np.arange(6, dtype=">f4"),
        np.frombuffer(bytes(1) + np.float32([1, 2]).tobytes(), np.float32, offset=1),
    ],
    ids=["scalar", "empty", "transposed", "big-endian", "unaligned"],
)
def test_any_layout_of_an_array_will_do(array):
    result = regraft.run(identity(onnx.TensorProto.FLOAT), {"x": array})["y"]
    assert_same_value(result, np.array(array, np.float32))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "input 'x' is missing"),
        ({"z": np.float32(1)}, "input 'z': the model has none"),
        ({"x": [1.5]}, "f64"),
        ({"x": np.array([None])}, "holds a NoneType"),
        ({"x": np.array(["2020"], "M8[Y]")}, "which ONNX lacks"),
    ],
)
def test_wrong_inputs_are_named(inputs, message):
    with pytest.raises(regraft.InvalidError, match=message):
        regraft.run(identity(onnx.TensorProto.FLOAT), inputs)


def test_a_sequence_cannot_be_returned():
    model = parse("(float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }")
    with pytest.raises(regraft.UnsupportedError, match="'y' is a sequence"):
        regraft.run(model, {"x": np.float32([1, 2])})
    with pytest.raises(regraft.UnsupportedError, match="'y' is not a tensor"):
        regraft.verify(model, model, backend="onnxruntime")


@pytest.mark.parametrize("backend", ["cpu", "onnxruntime"])
def test_verify_tells_models_apart(backend):
    optimized = regraft.optimize(EXAMPLE, target="onnxruntime").data
    agreement = regraft.verify(EXAMPLE, optimized, backend=backend)
    assert agreement
    assert agreement.trials > 1
    assert all(output.agrees and output.absolute < 1e-4 for output in agreement.outputs)

    relu, absolute = chain(["Relu"]), chain(["Abs"])
    result = regraft.verify(relu, absolute, dims={"v": 7}, backend=backend)
    assert not result
    assert "v=7" in result.difference
    assert [(output.name, output.agrees) for output in result.outputs] == [("v1", False)]
    assert regraft.verify(relu, absolute, {"v0": np.float32([[1, 2, 3]])}, backend=backend)


def test_onnxruntime_runs_what_we_cannot():
    def scaler(factor):
        body = f"y = ai.onnx.ml.Scaler<scale = [{factor}], offset = [0.0]>(x)"
        return parse(f"(float[N,4] x) => (float[N,4] y) {{ {body} }}")

    with pytest.raises(regraft.UnsupportedError, match="Scaler"):
        regraft.verify(scaler(2.0), scaler(2.01))
    assert "Scaler" in regraft.verify(scaler(2.0), scaler(2.0)).notes
    assert regraft.verify(scaler(2.0), scaler(2.0001), backend="onnxruntime")
    assert not regraft.verify(scaler(2.0), scaler(2.01), backend="onnxruntime")


def test_what_onnxruntime_refuses_is_told():
    with pytest.raises(regraft.UnsupportedError, match="cannot load the second model"):
        regraft.verify(chain(["Relu"]), chain(["NoSuchThing"]), backend="onnxruntime")
    feed = FEED | {"input_ids": np.array([[10**6, 0, 0, 0]])}
    with pytest.raises(regraft.InvalidError, match=r"rejects the inputs: .*Gather"):
        regraft.verify(EXAMPLE, EXAMPLE, feed, backend="onnxruntime")


def test_a_missing_onnxruntime_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "regraft._onnxruntime", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(regraft.UnsupportedError, match="pip install onnxruntime"):
        regraft.verify(EXAMPLE, EXAMPLE, backend="onnxruntime")


def test_the_cuda_module_is_found_beside_the_library(tmp_path):
    shutil.copytree(BUILD / "python/regraft", tmp_path / "regraft")
    shutil.copytree(BUILD / "host-device", tmp_path / "regraft", dirs_exist_ok=True)
    code = f"""if True:
        import regraft
        result = regraft.optimize({str(EXAMPLE)!r}, backend="cuda", verify="model")
        placement = regraft.verify({str(EXAMPLE)!r}, result.data, backend="cuda").placement
        assert placement["on_device"] > 0 and result.report["placement"]["on_device"] > 0
        assert placement.keys() == result.report["placement"].keys()"""
    python(code, tmp_path)


# ---- Living in a process ----


def test_paths_and_bytes_need_no_other_package():
    python(f"""if True:
        import sys, regraft
        result = regraft.optimize({str(EXAMPLE)!r})
        assert regraft.verify({str(EXAMPLE)!r}, result.data) and result.report and result.html
        assert not sys.modules.keys() & {{"numpy", "onnx", "onnxruntime"}}""")


def test_threads_share_a_rule_set():
    rules = regraft.Rules()
    with ThreadPoolExecutor(4) as pool:
        results = {*pool.map(lambda _: regraft.optimize(EXAMPLE, rules=rules).data, range(8))}
    assert results == {regraft.optimize(EXAMPLE).data}


def test_the_gil_is_released(tmp_path):
    """Saving to a pipe cannot end until another thread has read from it."""
    os.mkfifo(tmp_path / "pipe")
    python(f"""if True:
        import concurrent.futures, pathlib, regraft
        pipe = pathlib.Path({str(tmp_path / "pipe")!r})
        received = concurrent.futures.ThreadPoolExecutor().submit(pipe.read_bytes)
        regraft.optimize({str(EXAMPLE)!r}, pipe, only="dead-code")
        assert len(received.result()) > 65536  # more than a pipe holds""")


def test_progress_is_told_and_may_cancel(tmp_path):
    phases = set()
    regraft.optimize(EXAMPLE, verify="model", progress=lambda phase, *_: phases.add(phase))
    assert phases == {"rewriting", "verifying"}
    with pytest.raises(ZeroDivisionError):
        regraft.optimize(EXAMPLE, tmp_path / "out.onnx", progress=lambda *_: 1 / 0)
    assert not any(tmp_path.iterdir())


def test_ctrl_c_stops_a_call_that_would_take_hours():
    python(f"""if True:
        import numpy, os, regraft, signal, sys, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        feed = {{"x": numpy.ones((1024, 1024), numpy.float32)}}
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            regraft.run({long_loop(10**6).SerializeToString()!r}, feed)
        except KeyboardInterrupt:
            sys.exit(0)
        sys.exit("it was not stopped")""")


def test_run_and_verify_know_the_operators_that_rules_declare():
    head = '<ir_version: 8, opset_import: ["": 17, "acme": 1]> g (float[2] x) => (float[2] y)'
    plain, own = (
        onnx.parser.parse_model(f"{head} {{ y = {call} }}")
        for call in ("Add(x, x)", "acme.Twice(x)")
    )
    rules = regraft.Rules(text="- operator: acme.Twice(x)\n  means: x * 2")
    assert regraft.run(own, {"x": np.float32([1, 2])}, rules=rules)["y"].tolist() == [2, 4]
    assert regraft.verify(plain, own, rules=rules)
