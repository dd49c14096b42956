"""--report: the JSON agrees with the files and with its schema, and names stay text."""

import inspect
import json
import os
import random
import re
import typing
from collections import Counter
from html.parser import HTMLParser

import onnx
import pytest

from regraft import Report
from support import EXAMPLE, ROOT
from support.judge import count_operators
from support.reporting import ODD_NAME, chain, rule_options


def report_on(regraft, model, *options):
    regraft("optimize", regraft.file(model), "out.onnx", "--report", "report.json", *options)
    return json.loads((regraft.folder / "report.json").read_text(encoding="ascii"))


class Page(HTMLParser):
    def __init__(self, regraft, model, *options, env=None):
        super().__init__()
        self.tags, self.text = Counter(), ""
        regraft("optimize", regraft.file(model), "o.onnx", "--report", "r.html", *options, env=env)
        self.source = (regraft.folder / "r.html").read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, _):
        self.tags[tag] += 1

    def handle_data(self, data):
        self.text += data


def test_counts_and_sizes_are_those_of_the_files(regraft):
    report = report_on(regraft, EXAMPLE, "--target", "onnxruntime", "--verify", "model")
    for side, path in [("before", EXAMPLE), ("after", regraft.folder / "out.onnx")]:
        counts = count_operators(onnx.load(path))
        assert {
            op["name"].removeprefix("ms."): op[side] for op in report["operators"] if op[side]
        } == counts
        assert report[side]["nodes"] == counts.total()
        assert report[side]["bytes"] == path.stat().st_size
    assert (report["before"]["path"], report["after"]["path"]) == (str(EXAMPLE), "out.onnx")
    assert report["seconds"].pop("converting") == 0
    assert [*report["seconds"]] == ["reading", "rewriting", "checking", "verifying", "writing"]
    assert all(seconds > 0 for seconds in report["seconds"].values())


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_the_rewrites_lead_from_the_input_to_the_output(regraft, target):
    def nodes_of(path):
        return Counter((node.op_type, node.name) for node in onnx.load(path).graph.node)

    def listed(nodes):
        return Counter((node["op"].removeprefix("ms."), node["name"]) for node in nodes)

    report = report_on(regraft, EXAMPLE, "--target", target)
    nodes = nodes_of(EXAMPLE)
    for rewrite in report["rewrites"]:
        nodes += listed(rewrite["added"])
        assert listed(rewrite["removed"]) <= nodes, rewrite
        nodes -= listed(rewrite["removed"])
    assert nodes == nodes_of(regraft.folder / "out.onnx")

    verdicts = Counter((rewrite["rule"], rewrite["verdict"]) for rewrite in report["rewrites"])
    for rule in filter(lambda rule: rule["file"], report["rules"]):
        assert rule["fired"] == rule["verified"] == verdicts[rule["name"], "verified"]


def test_each_rewrite_has_its_own_nodes_and_verdict(regraft):
    model = chain(["Relu", "Neg", "Neg", "Sin", "Relu", "Cos"])
    report = report_on(regraft, model, *rule_options(regraft.folder))
    first, made, last = report["rewrites"]
    assert made == {
        "rule": "drop-negations",
        "node": "v#3",
        "verdict": "verified",
        "reason": None,
        "detail": None,
        "removed": [
            {"op": "Neg", "name": "v#3", "outputs": ["v3"]},
            {"op": "Neg", "name": "v#2", "outputs": ["v2"]},
        ],
        "added": [],
    }
    for refuted, node in [(first, "v#1"), (last, "v#5")]:
        assert (refuted["rule"], refuted["node"]) == ("drop-relu", node)
        assert (refuted["verdict"], refuted["removed"], refuted["added"]) == ("refuted", [], [])
        assert "became" in refuted["detail"]
    wrong = report["rules"][-1]
    assert (wrong["name"], wrong["line"], wrong["fired"], wrong["refuted"]) == (
        "drop-relu",
        6,
        0,
        2,
    )


def test_an_inlined_call_lists_its_body(regraft):
    model = """<ir_version: 8, opset_import: ["": 17, "my": 1]>
        g (float[3] x) => (float[3] y) { y = my.Wave(x) }
        <domain: "my", opset_import: ["": 17]> Wave (a) => (b) { s = Sin(a) b = Cos(s) }"""
    (rewrite,) = report_on(regraft, model)["rewrites"]
    assert (rewrite["rule"], rewrite["verdict"]) == ("inline-functions", None)
    assert [node["op"] for node in rewrite["removed"]] == ["my.Wave"]
    written = onnx.load(regraft.folder / "out.onnx").graph.node
    assert [(node["op"], node["outputs"]) for node in rewrite["added"]] == [
        (node.op_type, [*node.output]) for node in written
    ]


def check_fields(value, kind):
    """The value has exactly the fields and types that the Python package declares."""
    parts = typing.get_args(kind)
    if typing.is_typeddict(kind):
        assert value.keys() == kind.__annotations__.keys()
        for name, field in typing.get_type_hints(kind).items():
            check_fields(value[name], field)
    elif typing.get_origin(kind) in (list, dict):
        assert type(value) is typing.get_origin(kind)
        for item in value.values() if isinstance(value, dict) else value:
            check_fields(item, parts[-1])
    elif typing.get_origin(kind) is typing.Literal:
        assert value in parts
    elif type(None) in parts:
        if value is not None:
            check_fields(value, parts[0])
    else:
        assert type(value) is kind


def test_the_report_its_types_and_its_page_have_the_same_fields(regraft):
    report = report_on(regraft, EXAMPLE, "--verify", "model", "--dtype", "f16")
    check_fields(report, Report)
    assert report["schema"] == 1
    assert all(report[field] for field in ("verification", "conversion", "hints", "rewrites"))

    page = (ROOT / "docs/reports.md").read_text()
    sections = re.split(r"^### (\w+)$", page, flags=re.M)
    documented = {
        title: {*re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", body, re.M)))}
        for title, body in zip(["Report", *sections[1::2]], sections[::2], strict=True)
    }
    declared = filter(typing.is_typeddict, vars(inspect.getmodule(Report)).values())
    assert documented == {kind.__name__: {*kind.__annotations__} for kind in declared}


def test_names_stay_text_in_json_and_on_the_terminal(regraft):
    model = regraft.file(chain(["Relu", "Neg", "Neg", "Sin"], ODD_NAME))
    report = report_on(regraft, model, *rule_options(regraft.folder))
    assert report["rewrites"][1]["removed"][0]["outputs"] == [f"{ODD_NAME}3"]
    done = regraft("optimize", model, "out.onnx", *rule_options(regraft.folder))
    assert "<script>" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_bytes_that_are_not_utf8_are_spelled_as_python_spells_them(regraft):
    rng = random.Random(0)
    edges = b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"
    name = bytes(rng.choices(edges, k=4000))
    path = regraft.folder / "bytes.onnx"
    model = chain(["Neg", "Neg", "Sin"], "n" * len(name))
    path.write_bytes(model.SerializeToString().replace(b"n" * len(name), name))
    report = report_on(regraft, path, "--report", "r.html", *rule_options(regraft.folder))
    assert report["rewrites"][0]["node"] == name.decode(errors="backslashreplace") + "#2"
    (regraft.folder / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("has_dot", [True, False])
def test_names_stay_text_on_the_page(regraft, has_dot):
    model = chain(["Relu", "Neg", "Neg", "Sin"], ODD_NAME)
    env = {} if has_dot else {"PATH": str(regraft.folder)}
    page = Page(regraft, model, *rule_options(regraft.folder), env=env)
    assert not page.tags.keys() & {"script", "img"}
    assert ODD_NAME.replace("\x1b", "\\x1b") in page.text
    assert "Two <b>negations</b> cancel." in page.text
    assert "Not applied at" in page.text
    assert page.tags["rect"] == (6 if has_dot else 0)
    assert ("= Neg(" in page.text) != has_dot


def test_a_picture_shows_the_old_graph_as_it_was_wired(regraft):
    """The sum is a result of the rewrite, and was also read by a node that it removed."""
    model = """<ir_version: 8, opset_import: ["": 17]>
        g (float[2] a, float[2] b) => (float[2] y, float[2] z) {
            sum = Add(a, b) n = Neg(sum) y = Abs(n) z = Sin(sum) }"""
    (regraft.folder / "mine.yaml").write_text("""
        - rule: mine
          doc: Has two results.
          match: sum = a + b; Abs(Neg(sum)), sum
          emit: total = Sum(a, b); Abs(total), total""")
    page = Page(regraft, model, "--rules", "mine.yaml", "--only", "mine")
    before = re.search(r'<svg class="graph".*?</svg>', page.source)[0]
    assert before.count('class="operator"') == 3
    assert before.count('class="value"') == 2


@pytest.mark.parametrize("script", ["exit 1", "echo graph 1 2", "echo node 99 1 1 edge 0 0 1e99"])
def test_a_broken_dot_leaves_text(regraft, script):
    dot = regraft.folder / "dot"
    dot.write_text(f"#!/bin/sh\n{script}\n")
    dot.chmod(0o755)
    env = {"PATH": f"{regraft.folder}:{os.environ['PATH']}"}
    page = Page(regraft, chain(["Neg", "Neg", "Sin"]), *rule_options(regraft.folder), env=env)
    assert "v1 = Neg(v0)\nv2 = Neg(v1)\nreturn v2" in page.text


def test_the_page_does_not_grow_with_the_model(regraft):
    options = rule_options(regraft.folder)
    small, large = (Page(regraft, chain(["Neg", "Neg", "Sin"] * n), *options) for n in (100, 2400))
    assert "lists 2300 more" in large.text
    assert large.tags.total() == small.tags.total() + 1


def test_a_report_that_cannot_be_written_is_an_error(regraft):
    done = regraft("optimize", EXAMPLE, "out.onnx", "--report", "report.txt", status=2)
    assert "ends in .json or .html" in done.stderr
    assert not (regraft.folder / "out.onnx").exists()
    done = regraft("optimize", EXAMPLE, "out.onnx", "--report", "no/report.json", status=2)
    assert "no/report.json: cannot write: No such file" in done.stderr
