"""The command line: usage, output, colour and exit status."""

import os
import pty
import re
import resource
import shlex
import tty
from pathlib import Path

import onnx
import pytest

from support import EXAMPLE, ROOT
from support.judge import assert_same_outputs, count_operators

SCALED_PRODUCT = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[B,4,3] a, float[B,4,5] b) => (float[B,3,5] y) <float c = {4}> {
  t = Transpose <perm = [0,2,1]> (a)
  p = MatMul (t, b)
  s = Div (p, c)
  y = Relu (s)
}"""

TWO_NEGATIONS = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[3] x) => (float[3] y) {
  a = Neg (x)
  b = Neg (a)
  y = Relu (b)
}"""

MY_RULE = """\
- rule: my-rule
  doc: Negation undoes itself.
  match: Neg(Neg(x))
  emit: x
"""

ESCAPE = "\x1b"
HOSTILE = f"{ESCAPE}]0;title\x07\x9b2J\r"


@pytest.fixture
def model(tmp_path):
    onnx.save(onnx.parser.parse_model(SCALED_PRODUCT), tmp_path / "in.onnx")
    return tmp_path / "in.onnx"


def command_names(regraft):
    section = regraft("--help").stdout.split("Commands\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+(?: \w+)?)  ", section, re.M)


def table_rows(text):
    cells = (re.split(r"  +", line) for line in text.splitlines())
    return {name: rest for name, *rest in cells}


def on_terminal(regraft, *arguments, env=None, status=0):
    """What the command writes when both of its outputs are a terminal."""
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb", 0) as written:
        tty.setraw(written)
        env = {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
        regraft(*arguments, stdout=written, stderr=written, env=env, status=status)
        return shown.read(4096).decode()


def test_version_is_the_projects(regraft):
    version = re.search(r"project\(regraft VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert regraft("--version").stdout == f"regraft {version[1]}\n"


def test_without_arguments_the_overview_is_a_complaint(regraft):
    done = regraft(status=2)
    assert (done.stdout, done.stderr) == ("", regraft("--help").stdout)


def test_every_command_has_help_with_examples(regraft):
    names = command_names(regraft)
    assert {"optimize", "rules list", "show"} <= set(names)
    for name in names:
        text = regraft(*name.split(), "--help").stdout
        assert f"Examples\n  regraft {name}" in text
        assert max(map(len, text.splitlines())) <= 80
        assert regraft("help", *name.split()).stdout == text


def test_the_manual_has_every_command_and_option(regraft):
    manual = (ROOT / "docs/command-line.md").read_text()
    for name in command_names(regraft):
        assert f"regraft {name}" in manual
        for option in re.findall(r"--[a-z-]+", regraft(*name.split(), "--help").stdout):
            assert f"`{option}" in manual


@pytest.mark.parametrize("name", ["optimize", "rules list"])
def test_the_examples_in_help_work(regraft, model, name):
    model.rename(model.with_name("model.onnx"))
    model.with_name("mine.yaml").write_text(MY_RULE)
    examples = regraft(*name.split(), "--help").stdout.split("Examples\n")[1].splitlines()
    assert examples
    for example in examples:
        assert regraft(*shlex.split(example)[1:]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("optimise in.onnx out.onnx", "unknown command 'optimise'"),
        ("rules", "regraft rules list"),
        ("rules lost", "regraft rules list"),
        ("rules list extra", "unexpected argument 'extra'"),
        ("show", "show needs MODEL.onnx"),
        ("show missing.onnx", "missing.onnx"),
        ("optimize", "optimize needs IN.onnx"),
        ("optimize in.onnx", "add -o OUT.onnx"),
        ("optimize in.onnx -o", "--output needs a value"),
        ("optimize in.onnx -o --target onnx", "--output needs a value"),
        ("optimize in.onnx a.onnx -o b.onnx", "named twice"),
        ("optimize in.onnx a.onnx b.onnx", "unexpected argument 'b.onnx'"),
        ("optimize in.onnx out.onnx --targ onnx", "unknown option '--targ'"),
        ("optimize in.onnx out.onnx --target onnx --target onnx", "--target is given twice"),
        ("optimize in.onnx out.onnx --target tensorrt", "tensorrt"),
        ("optimize in.onnx out.onnx --only no-such-rule", "no-such-rule"),
        ("optimize in.onnx out.onnx --skip div-to-alpha,no-such-rule", "no-such-rule"),
        ("optimize in.onnx out.onnx --only ,", "--only needs a value"),
        ("optimize in.onnx out.onnx --only=", "--only needs a value"),
        ("optimize in.onnx out.onnx --no-builtin-rules=no", "takes no value"),
        ("optimize in.onnx out.onnx --weights zip", "auto, inline, external or keep, not 'zip'"),
        ("optimize in.onnx out.onnx --rules missing.yaml", "missing.yaml"),
        ("optimize missing.onnx out.onnx", "missing.onnx"),
        ("optimize in.onnx missing/out.onnx", "missing/out.onnx"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(regraft, model, arguments, cause):
    done = regraft(*arguments.split(), status=2)
    assert done.stderr.startswith("regraft: error: ")
    assert cause in done.stderr
    assert done.stdout == ""
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ("in.onnx out.onnx --target onnxruntime", "out.onnx"),
        ("--target=onnxruntime --output=a=b.onnx in.onnx", "a=b.onnx"),
        ("-o 'größe 1.onnx' in.onnx --target onnxruntime", "größe 1.onnx"),
        ("--target onnxruntime -- in.onnx --help", "--help"),
        ("in.onnx -o in.onnx --target onnxruntime", "in.onnx"),
    ],
)
def test_every_spelling_gives_the_same_bytes(regraft, model, arguments, output):
    regraft("optimize", model, "-o", "reference.onnx", "--target", "onnxruntime")
    regraft("optimize", *shlex.split(arguments))
    assert model.with_name(output).read_bytes() == model.with_name("reference.onnx").read_bytes()


def test_the_summary_tells_what_happened(regraft, model):
    done = regraft("optimize", model, "out.onnx", "--target", "onnxruntime")
    sizes = [f"{path.stat().st_size} B" for path in (model, model.with_name("out.onnx"))]
    *table, last_line = done.stdout.splitlines()
    rows = table_rows("\n".join(table))
    expected = {
        "Operator": ["Before", "After"],
        "Div": ["1", "0"],
        "MatMul": ["1", "0"],
        "Transpose": ["1", "0"],
        "ms.FusedMatMul": ["0", "1"],
        "(unchanged)": ["1", "1"],
        "Nodes": ["4", "2"],
        "Size": sizes,
        "Arithmetic": ["150 op", "135 op"],  # 2 * 3 * 4 * 5, and 15 for each of Div and Relu
        "Bytes moved": ["528 B", "308 B"],
        "div-to-alpha": ["1"],
        "transpose-into-matmul": ["1"],
    }
    assert [row for row in rows.items() if row[0] in expected] == list(expected.items())
    assert re.fullmatch(r"Wrote out\.onnx in \d+\.\d+ s", last_line)
    assert done.stderr == ""
    assert "No rule fired." in regraft("optimize", "out.onnx", "again.onnx").stdout


def test_the_summary_counts_nodes_in_subgraphs(regraft):
    source = onnx.parser.parse_model(
        (ROOT / "tests/rules/cases/sub_if_nested_capture.onnxtxt").read_text()
    )
    path = regraft.file(source)
    rows = table_rows(regraft("optimize", path, path).stdout)
    assert rows["Nodes"] == [str(count_operators(m).total()) for m in (source, onnx.load(path))]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("", "FusedMatMul Relu"),
        ("--only div-to-alpha", "Transpose FusedMatMul Relu"),
        ("--skip div-to-alpha,scale-smaller-operand", "FusedMatMul Div Relu"),
        ("--only 'div-to-alpha, transpose-into-matmul'", "FusedMatMul Relu"),
        ("--only div-to-alpha --only transpose-into-matmul", "FusedMatMul Relu"),
        (
            "--skip div-to-alpha,transpose-into-matmul --skip scale-smaller-operand",
            "Transpose MatMul Div Relu",
        ),
        ("--no-builtin-rules", "Transpose MatMul Div Relu"),
    ],
)
def test_options_choose_the_rules(regraft, model, options, left):
    after = regraft.optimize(model, "--target", "onnxruntime", *shlex.split(options))
    assert [node.op_type for node in after.graph.node] == left.split()
    assert_same_outputs(onnx.load(model), after)


def test_the_default_target_is_standard_onnx(regraft, model):
    after = regraft.optimize(model)
    assert after == regraft.optimize(model, "--target", "onnx")
    assert {node.domain for node in after.graph.node} == {""}


@pytest.mark.parametrize("path", ["rules/mine.yaml", "rules"])
def test_a_users_rule_is_listed_and_fires(regraft, tmp_path, path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/mine.yaml").write_text(MY_RULE)
    options = ["--no-builtin-rules", "--rules", path]
    listing = regraft("rules", "list", *options).stdout
    assert re.search(r"rules/mine\.yaml\n  my-rule +Negation undoes itself\.\n", listing)
    assert "div-to-alpha" not in listing
    assert count_operators(regraft.optimize(TWO_NEGATIONS, *options)) == {"Relu": 1}


def test_skip_accepts_every_listed_name(regraft, model):
    names = re.findall(r"^  (\S+)", regraft("rules", "list").stdout, re.M)
    assert "div-to-alpha" in names
    after = regraft.optimize(model, "--target", "onnxruntime", "--skip", ",".join(names))
    assert after.graph.node == onnx.load(model).graph.node


def test_a_looping_rule_is_stopped_with_a_warning(regraft, tmp_path):
    (tmp_path / "loop.yaml").write_text(
        "- rule: swap\n  doc: Max is symmetric.\n  enabling: true\n"
        "  match: Max(a, b)\n  emit: Max(b, Identity(a))\n"
    )
    source = regraft.file("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[3] a, float[3] b) => (float[3] y) { y = Max (a, b) }""")
    done = regraft("optimize", source, "out.onnx", "--rules", "loop.yaml")
    assert "regraft: warning: swap is in a loop of rules, which was stopped" in done.stderr
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Max"]
    assert_same_outputs(onnx.load(source), tmp_path / "out.onnx")


def test_weights_go_where_they_are_told(regraft, tmp_path):
    def data_files(source, output, *options):
        regraft("optimize", source, output, *options)
        tensors = onnx.load(tmp_path / output, load_external_data=False).graph.initializer
        return {e.value for t in tensors for e in t.external_data if e.key == "location"}

    assert data_files(EXAMPLE, "plain.onnx") == set()
    first = data_files(EXAMPLE, "first.onnx", "--weights", "external")
    assert len(first) == 1
    assert data_files("first.onnx", "kept.onnx", "--weights", "keep") == first
    assert len(data_files("first.onnx", "second.onnx") - first) == 1
    assert data_files("first.onnx", "inline.onnx", "--weights", "inline") == set()


def test_a_failed_write_leaves_the_old_output(regraft, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    output = tmp_path / "out.onnx"
    output.write_text("old")
    done = regraft("optimize", EXAMPLE, output, preexec_fn=limit_file_size, status=2)
    assert "out.onnx" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_unwritable_results_are_an_error(regraft, model):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in regraft("show", model, stdout=full, status=2).stderr


def test_show_prints_the_graph(regraft, model):
    lines = [line.strip() for line in regraft("show", model, "--listing=full").stdout.splitlines()]
    assert "t = Transpose(a, perm=[0,2,1])  # f32[B,3,4]" in lines
    assert "p = MatMul(t, b)  # f32[broadcast(B,b[0]),3,5]" in lines


@pytest.mark.parametrize(
    ("arguments", "status"), [("optimize in.onnx out.onnx", 0), ("--help", 0), ("show x.onnx", 2)]
)
def test_colour_is_only_for_terminals_that_want_it(regraft, model, arguments, status):
    arguments = arguments.split()
    assert ESCAPE in on_terminal(regraft, *arguments, status=status)
    assert ESCAPE not in on_terminal(regraft, *arguments, status=status, env={"NO_COLOR": "1"})
    assert ESCAPE not in on_terminal(regraft, *arguments, status=status, env={"TERM": "dumb"})
    done = regraft(*arguments, status=status, env={"TERM": "xterm"})
    assert ESCAPE not in done.stdout + done.stderr


def test_names_cannot_steer_the_terminal(regraft, tmp_path):
    source = onnx.parser.parse_model(TWO_NEGATIONS)
    source.graph.name = source.graph.node[0].name = HOSTILE
    source.graph.node[0].output[0] = source.graph.node[1].input[0] = HOSTILE
    source.opset_import.add(domain="local", version=1)
    source.graph.node.add(op_type=HOSTILE, domain="local", input=["x"], output=["unused"])
    sound = regraft.file(source)
    source.graph.node[0].input[0] = f"undefined{HOSTILE}"

    for done in [
        regraft("show", sound),
        regraft("show", regraft.file(source), status=2),
        regraft("show", HOSTILE, status=2),
        regraft("optimize", sound, HOSTILE),
        regraft("optimize", sound, "out.onnx", "--skip", HOSTILE, status=2),
        regraft(HOSTILE, status=2),
    ]:
        text = done.stdout + done.stderr
        assert "title" in text
        assert text.replace("\n", "").isprintable()
