"""Nodes with thousands of operands, outputs or readers are rewritten soundly, or left alone."""

import sys

import onnx
import pytest

from support import ROOT
from support.judge import assert_same_outputs, count_operators, random_feeds

sys.path.append(str(ROOT / "bench"))
import scaling


@pytest.mark.parametrize("width", [40, 600])
@pytest.mark.parametrize("shape", scaling.WIDE)
def test_a_wide_graph_computes_the_same(regraft, shape, width):
    path = regraft.folder / "wide.onnx"
    scaling.generate(shape, width, path)
    before, after = onnx.load(path), regraft.optimize(path, "--strict")
    broadcast = {f"x{i}": [1, 4, 6] for i in range(width)}
    assert_same_outputs(before, after, random_feeds(before, shapes=broadcast))
    assert regraft.optimize(after) == after
    left = set(count_operators(after))
    assert not left & {"SequenceInsert", "Expand"}
    assert width > 256 or not left & {"Slice", "Gather", "SequenceAt"}


def test_all_the_parts_of_a_wide_split_are_the_whole(regraft):
    parts = scaling.names("s", 1000)
    before = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 18]> g (float[1000] x) => (float[2000] y) {{
            {parts} = Split<num_outputs = 1000>(x)
            y = Concat<axis = 0>(x, {parts})
        }}""")
    assert [list(node.input) for node in regraft.optimize(before).graph.node] == [["x", "x"]]


def test_a_long_sequence_that_is_still_needed_stays_one_node(regraft):
    before = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        g (float[B,40] x) => (seq(float[?,?]) all, float[?,?] y) <int64 one = {1}> {
            all = SplitToSequence<axis = 1>(x, one)
            part = SequenceAt(all, one)
            y = Neg(part)
        }""")
    after = regraft.optimize(before, "--strict")
    assert not set(count_operators(after)) & {"SequenceConstruct", "SequenceAt"}
    assert_same_outputs(before, after, random_feeds(before))
    assert regraft.optimize(after) == after
