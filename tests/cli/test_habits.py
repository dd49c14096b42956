"""What users of other commands expect of this one."""

import os
import subprocess

import onnx
import pytest

from support import EXAMPLE


@pytest.mark.parametrize(
    ("words", "suggestion"),
    [
        (["in.onnx", "out.onnx"], "in.onnx out.onnx"),
        (["in.onnx", "-o", "out.onnx"], "in.onnx out.onnx"),
        (["models/in"], "models/in OUT.onnx"),
        (["in.onnx", "-o"], "in.onnx OUT.onnx"),
    ],
)
def test_files_without_a_command_get_a_suggestion(regraft, words, suggestion):
    assert f"'regraft optimize {suggestion}'" in regraft(*words, status=2).stderr


def through_a_pipe(regraft, source, *words, **options):
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as writer:
        return regraft(*words, stdin=writer.stdout, **options)


def test_a_model_from_a_pipe_gives_what_its_file_gives(regraft, tmp_path):
    regraft("optimize", EXAMPLE, "file.onnx")
    through_a_pipe(regraft, EXAMPLE, "optimize", "-", "piped.onnx")
    with EXAMPLE.open("rb") as file:
        regraft("optimize", "-", "redirected.onnx", stdin=file)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1

    assert through_a_pipe(regraft, EXAMPLE, "show", "-").stdout == regraft("show", EXAMPLE).stdout
    assert "agree" in through_a_pipe(regraft, EXAMPLE, "verify", "-", "file.onnx").stdout


def test_a_pipe_that_cannot_be_used_says_why(regraft, tmp_path):
    assert "is empty" in through_a_pipe(regraft, os.devnull, "show", "-", status=2).stderr
    onnx.save(onnx.load(EXAMPLE), tmp_path / "m.onnx", save_as_external_data=True)
    done = through_a_pipe(regraft, tmp_path / "m.onnx", "show", "-", status=2)
    assert "a pipe has no folder" in done.stderr


@pytest.mark.parametrize(
    "name",
    [*(f"a{mark}bc".encode() for mark in "\u202e\u2066\u200f"), b"a\xff\xc0\x80bc", b"a\xe2\x80bc"],
)
def test_names_cannot_turn_the_text_around_or_break_it(regraft, tmp_path, name):
    stand_in = "Q" * len(name)
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 18, "x": 1]>
        g (float[2] {stand_in}) => (float[2] RR) {{ RR = x.{stand_in}({stand_in}) }}""")
    data = model.SerializeToString().replace(stand_in.encode(), name).replace(b"RR", "é".encode())
    path = os.fsdecode(name)
    (tmp_path / path).write_bytes(data)
    shown = regraft("show", path).stdout
    summary = regraft("optimize", path, path).stdout
    complaint = regraft("show", path + "x", status=2).stderr
    assert "é" in shown
    for text in (shown, summary, complaint):
        assert "bc" in text
        assert text.replace("é", "").isascii()
