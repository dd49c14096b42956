"""A file that cannot be used exits 2, names the file and the cause, and damages nothing."""

import os
import random

import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper

from support.files import floats, model_of, nested_model, weighted_model

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
GOOD = weighted_model(size=4).SerializeToString()


def assert_refused(regraft, data, *causes):
    """`data` is None when the test has put something at bad.onnx itself."""
    if data is not None:
        (regraft.folder / "bad.onnx").write_bytes(data)
    output = regraft.folder / "out.onnx"
    output.write_bytes(b"precious")
    files = sorted(regraft.folder.iterdir())
    message = regraft("optimize", "bad.onnx", "-o", output, status=2, timeout=20).stderr
    for part in ("bad.onnx", *causes):
        assert part in message
    assert output.read_bytes() == b"precious"
    assert sorted(regraft.folder.iterdir()) == files
    return message


def parsed(body):
    header = '<ir_version: 8, opset_import: ["" : 18]> g (float[2] x, bool c) => (float[2] y)'
    return onnx.parser.parse_model(header + body).SerializeToString()


def branching(nodes, output="t"):
    branch = f"b () => (float[2] {output}) {{ {nodes} }}"
    return (
        f"y = If (c) <then_branch = {branch}, else_branch = e () => (float[2] u) {{u = Neg (x)}}>"
    )


def edited(edit):
    model = onnx.load_from_string(GOOD)
    edit(model)
    return model.SerializeToString()


BAD_FILES = {
    "empty": (b"", "is empty"),
    "lfs": (LFS_POINTER, "Git LFS pointer"),
    "prose": (b"hello, world\n", "not an ONNX model"),
    "zeros": (bytes(1000), "not an ONNX model"),
    "web page": (b"<!DOCTYPE html><title>404</title>", "a web page"),
    "checkpoint": (b"PK\x03\x04" + bytes(30), "zip archive"),
    "text form": (b"<ir_version: 8> g () => () {}", "only the binary form"),
    "tensor file": (
        weighted_model().graph.initializer[0].SerializeToString(),
        "another kind of file",
    ),
    "cut in half": (GOOD[: len(GOOD) // 2], "cut short"),
    "cut after the version": (GOOD[:2], "cut short"),
    "cut after the graph": (edited(lambda m: m.ClearField("opset_import")), "cut short"),
    "two models": (GOOD + GOOD, "a second graph"),
    "old": (edited(lambda m: setattr(m, "ir_version", 2)), "IR version 2"),
    "nul in a name": (edited(lambda m: setattr(m.graph.node[0], "name", "a\0b")), "NUL"),
    "no operator": (edited(lambda m: m.graph.node[0].ClearField("op_type")), "no operator type"),
    "nameless input": (edited(lambda m: m.graph.input[0].ClearField("name")), "has no name"),
    "cycle": (parsed("{ a = Add (x, y) y = Neg (a) }"), "cycle"),
    "cycle through a capture": (parsed(f"{{ {branching('t = Neg (y)')} }}"), "cycle"),
    "undefined": (parsed("{ y = Add (x, ghost) }"), "'ghost' is not defined"),
    "undefined output": (parsed("{ z = Neg (x) }"), "'y' is not defined"),
    "out of scope": (parsed(f"{{ {branching('t = Neg (x)')} z = Neg (t) }}"), "'t' is not defined"),
    "twice": (parsed("{ y = Neg (x) y = Abs (x) }"), "'y' is defined twice"),
    "input redefined": (parsed("{ x = Not (c) y = Neg (x) }"), "'x' is defined twice"),
    "initializer twice": (parsed("<float k = {1}, float k = {2}> { y = Mul (x, k) }"), "twice"),
    "outer or inner": (parsed(f"{{ {branching('t = Neg (x) x = Not (c)')} }}"), "defined twice"),
    "attribute twice": (parsed("{ y = Elu <alpha = 1.0, alpha = 2.0> (x) }"), "'alpha' twice"),
    "stray reference": (parsed("{ y = Elu <alpha : float = @a> (x) }"), "outside a function"),
    "too deep": (nested_model(33), "deeper than the limit of 32"),
    "far too deep": (nested_model(1500), "deeper than the limit"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(regraft, name):
    assert_refused(regraft, *BAD_FILES[name])


@pytest.mark.parametrize(
    ("make", "cause"),
    [(lambda path: None, "No such file"), (os.mkdir, "is a folder"), (os.mkfifo, "is a pipe")],
)
def test_not_a_file(regraft, make, cause):
    make(regraft.folder / "bad.onnx")
    assert_refused(regraft, None, cause)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (
            {"dims": [3], "raw_data": bytes(8)},
            "has 8 bytes of data, but its shape and type need 12",
        ),
        ({"dims": [1], "raw_data": bytes(8)}, "need 4"),
        ({"dims": [3], "float_data": [1, 2]}, "has 2 entries"),
        ({"dims": [3], "int64_data": [1, 2, 3]}, "has 0 entries"),
        ({"dims": [3], "data_type": TensorProto.INT4, "raw_data": bytes(1)}, "need 2"),
        ({"dims": [2], "data_type": TensorProto.STRING, "string_data": [b"a"]}, "has 1 strings"),
        ({"dims": [-1]}, "negative"),
        ({"dims": [2**32, 2**32]}, "impossibly large"),
        ({"dims": [2**62]}, "impossibly large"),
        ({"dims": [1] * 33, "float_data": [1]}, "rank 33, above the limit of 32"),
    ],
)
@pytest.mark.parametrize("as_attribute", [False, True])
def test_bad_tensor(regraft, fields, cause, as_attribute):
    tensor = TensorProto(**{"name": "y", "data_type": TensorProto.FLOAT} | fields)
    nodes = [helper.make_node("Constant", [], ["y"], value=tensor)] if as_attribute else []
    model = model_of(nodes, [], [floats("y", None)], [] if as_attribute else [tensor])
    assert_refused(regraft, model.SerializeToString(), "'y'", cause)


@pytest.mark.parametrize("kind", [AttributeProto.TENSOR, AttributeProto.GRAPH])
def test_attribute_without_its_value(regraft, kind):
    data = edited(lambda model: model.graph.node[0].attribute.add(name="hollow", type=kind))
    assert_refused(regraft, data, "attribute 'hollow': has no")


def test_names_cannot_steer_the_terminal(regraft):
    data = edited(lambda model: model.graph.node[0].input.append("\x1b[2Jgone"))
    assert "\x1b" not in assert_refused(regraft, data, "gone")


def test_damaged_files_never_crash(regraft):
    rng, path, statuses = random.Random(1), regraft.folder / "damaged.onnx", set()
    good = parsed("<float[2] k = {1,2}> { s = Add (x, k) " + branching("t = Mul (s, k)") + "}")
    for _ in range(100):
        data = bytearray(good)
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        statuses.add(regraft("optimize", path, "-o", "out.onnx", status=(0, 2)).returncode)
    assert statuses == {0, 2}
