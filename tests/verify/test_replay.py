"""The replay catches faults in passes and in inference. faulty/faults.c plants them."""

import json

import numpy as np
import onnx
import pytest

from support import COMMAND, EXAMPLE
from support.command import Regraft
from support.judge import assert_same_outputs
from support.random_graphs import random_case

FAULTY = COMMAND.with_name("regraft-faulty")
HEADER = '<ir_version: 8, opset_import: ["" : 18]>\n'


def case(graph, message, **shapes):
    """The shapes are those of inputs on which the fault shows."""
    return onnx.parser.parse_model(HEADER + graph), message, shapes


SIZE_OF_SUM = """g (float[N] x, float[M] w) => (int64[1] y, int64[1] z) {
    z = Shape(w)   sum = Add(x, w)   size = Shape(sum)   y = Neg(size) }"""
TWO_SIZES = """g (float[N,M] x) => (int64[2] y, int64[2] z) {
    t = Transpose(x)   z = Shape(t)   a = Shape(x)   r = Relu(x)   b = Shape(r)   y = Add(a, b) }"""

FAULTS = {
    "no-clamp": case(
        """g (float[N] x) => (float[?] y) <int64[1] from = {0}, int64[1] to = {100}> {
           head = Slice(x, from, to)   y = Relu(head) }""",
        "inference is wrong at node 'head' (Slice): 'head' is f32[100], but was inferred",
        x=[200],
    ),
    "round-up": case(
        """g (float[N,M] x) => (int64[2] y) <int64[2] two = {2, 2}, int64[2] one = {1, 1}> {
           size = Shape(x)   more = Add(size, one)   up = Div(more, two)   down = Div(size, two)
           y = Sub(up, down) }""",
        "inference is wrong at node 'down' (Div)",
        x=[3, 3],
    ),
    "second-operand": case(SIZE_OF_SUM, "inference is wrong at node 'sum' (Add)", x=[3], w=[1]),
    "never-broadcast": case(SIZE_OF_SUM, "inference is wrong at node 'sum' (Add)", x=[3], w=[1]),
    "one-size-per-name": case(
        """g (float[N] x, float[N] w) => (int64[1] y) {
           a = Shape(x)   b = Shape(w)   y = Sub(a, b) }""",
        "inference is wrong: 'w' is f32[3], but was inferred to be f32[N]",
        x=[2],
        w=[3],
    ),
    "never-empty": case(
        """g (float[N] x) => (bool[1] y) <int64[1] zero = {0}> {
           twice = Add(x, x)   size = Shape(twice)   y = Greater(size, zero) }""",
        "inference is wrong at node 'twice' (Add): the model runs, but was inferred to need N >= 1",
        x=[0],
    ),
    "common-sizes": case(TWO_SIZES, "the pass common-sizes is wrong at node 'b' (Shape)", x=[2, 3]),
    "common-nodes": case(
        """g (float[N,N] x) => (float[?,?] y, float[?,?] z) {
           z = ReduceSum(x)   a = Sin(x)   b = Sin(x)   y = Add(a, b) }""",
        "the pass common-nodes is wrong at node 'b' (Sin)",
        x=[2, 2],
    ),
    "fold-constants": case(
        """g (float[2] x) => (float[2] y) <float[2] c = {4, 9}> { r = Sqrt(c)   y = Add(x, r) }""",
        "the pass fold-constants is wrong at node 'r' (Sqrt): f32[2] = [2,3] became f32[2] = [3,3]",
        x=[2],
    ),
    "constant-nodes": case(
        "g (float[2] x) => (float[2] y) { c = Constant <value_float = 2.0> ()   y = Add(x, c) }",
        "the pass constant-nodes is wrong at node 'c' (Constant)",
        x=[2],
    ),
    "duplicate-weights": case(
        f"""g (float[100] x) => (float[100] y)
            <float[100] a = {{{"3," * 99}3}}, float[100] b = {{{"3," * 99}3}}> {{
            p = Add(x, a)   s = Sin(p)   y = Mul(s, b) }}""",
        "the pass duplicate-weights is wrong at 'b'",
        x=[100],
    ),
    "constant-if": case(
        """g (float[N] x) => (float[?] y, float[?] z) <bool yes = {1}> {
           z = Concat <axis = 0> (x, x)
           chosen = If (yes) <then_branch = t () => (float[?] a) { a = Sin(x) },
                              else_branch = e () => (float[?] b) { b = Cos(x) }>
           y = Relu(chosen) }""",
        "the pass constant-if is wrong at node 'chosen' (If)",
        x=[2],
    ),
    "behind-the-editor": case(
        "g (float[N] x, float[3,N] w) => (float[?,?] y) { gap = Sub(x, w)   y = Relu(gap) }",
        "the result is wrong at node 'gap' (Sub): f32[3,2] became f32[2]",
        x=[2],
        w=[3, 2],
    ),
}

needs_faulty = pytest.mark.skipif(not FAULTY.exists(), reason="this linker cannot plant faults")


@needs_faulty
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_named_and_nothing_is_written(tmp_path, fault):
    model, message, shapes = FAULTS[fault]
    faulty = Regraft(tmp_path, FAULTY)
    command = ("optimize", faulty.file(model), "out.onnx")
    assert message in faulty(*command, env={"FAULT": fault}, status=1).stderr
    assert not (tmp_path / "out.onnx").exists()

    random = np.random.default_rng(0)
    feeds = [{name: random.random(shape, np.float32) for name, shape in shapes.items()}]
    faulty(*command)
    assert_same_outputs(model, onnx.load(tmp_path / "out.onnx"), feeds)
    faulty(*command, "--verify", "off", env={"FAULT": fault})
    with pytest.raises(AssertionError):
        assert_same_outputs(model, onnx.load(tmp_path / "out.onnx"), feeds)


@needs_faulty
@pytest.mark.parametrize(
    "nested",
    [
        """y = If (c) <then_branch = t () => (int64[2] p) { {} p = Add(a, b) },
                       else_branch = e () => (int64[2] q) { q = Shape(x) }>""",
        """start = Shape(x)
           y = Loop ("", c, start) <body = l (int64 i, bool go, int64[2] s) => (bool on, int64[2] p)
                                    { on = Not(go)   {} u = Add(a, b)   p = Add(u, s) }>""",
    ],
    ids=["If", "Loop"],
)
def test_a_fault_inside_a_body_is_found(tmp_path, nested):
    body = (
        "t = Transpose(x)   z = Shape(t)   m = Shape(x)   a = Mul(m, z)   r = Relu(x) b = Shape(r)"
    )
    model = f"{HEADER} g (float[N,M] x, bool c) => (int64[2] y) {{ {nested.replace('{}', body)} }}"
    faulty = Regraft(tmp_path, FAULTY)
    command = ("optimize", faulty.file(model), "out.onnx")
    faulty(*command)
    assert (
        "the pass common-sizes" in faulty(*command, env={"FAULT": "common-sizes"}, status=1).stderr
    )


def replay_of(regraft, model, *options):
    done = regraft("optimize", regraft.file(model), "out.onnx", "--report", "r.json", *options)
    return json.loads((regraft.folder / "r.json").read_text())["replay"], done.stdout


def test_the_report_and_the_summary_say_what_was_covered(regraft):
    replay, summary = replay_of(regraft, EXAMPLE)
    assert replay["size_sets"] > 1
    assert replay["shapes_unchecked"] == replay["replacements_unchecked"] == 0
    replacements, shapes = replay["replacements_checked"], replay["shapes_checked"]
    assert shapes == sum(len(node.output) for node in onnx.load(EXAMPLE).graph.node)
    assert f"{replacements} of {replacements} replacements and {shapes} of {shapes} sh" in summary

    replay, summary = replay_of(regraft, EXAMPLE, "--verify", "off")
    assert replay is None
    assert "Passes and shapes" not in summary


def test_what_depends_on_data_is_counted_as_unchecked(regraft):
    graph = """g (float[N] x) => (int64[1,?] y) {
               r = Relu(x)   at = NonZero(r)   a = Neg(at)   b = Neg(at)   y = Mul(a, b) }"""
    replay, _ = replay_of(regraft, HEADER + graph)
    assert (replay["shapes_checked"], replay["shapes_unchecked"]) == (1, 4)
    assert (replay["replacements_checked"], replay["replacements_unchecked"]) == (0, 1)


def test_a_model_without_valid_sizes_is_optimized_and_said_to_be_unchecked(regraft):
    graph = "g (float[2] x, float[3] w) => (float[?] y) { y = Add(x, w) }"
    replay, summary = replay_of(regraft, HEADER + graph)
    assert replay["size_sets"] == 0
    assert "Passes and shapes: unchecked, because no valid sizes were found" in summary


@pytest.mark.parametrize(
    "graph",
    [
        # The two axes must be equal, but only a size that depends on data shows it.
        """g (float[N] x, float[M] w, bool[K] keep) => (float[?,?] y, float[?,?] z)
           <int64[1] front = {0}> {
           kept = Compress(x, keep)   k = Unsqueeze(kept, front)
           a = Unsqueeze(x, front)   b = Unsqueeze(w, front)
           y = Concat <axis = 0> (k, a)   z = Concat <axis = 0> (k, b) }""",
        # The result takes sizes that the original rejects.
        """g (float[N] x, float[M] w) => (float[N] y) { unused = MatMul(x, w)   y = Relu(x) }""",
        # A rule may round a small float differently.
        """g (float[N] x) => (float[1] y) <float a = {0.1}, float b = {0.7}> {
           size = Shape(x)   n = Cast <to = 1> (size)   p = Mul(n, a)   q = Mul(p, b)
           y = Sin(q) }""",
    ],
)
def test_a_sound_change_raises_no_alarm(regraft, graph):
    assert replay_of(regraft, HEADER + graph)[0]["size_sets"] > 0


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_raise_no_alarm(regraft, seed):
    regraft.optimize(random_case(seed).model, "--target", "onnxruntime")
