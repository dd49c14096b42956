"""Weights that are computed a piece at a time while they are written."""

import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.judge import assert_same_outputs
from support.large_weights import BODIES, ROWS, with_large_weights


def on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.parametrize("name", BODIES)
def test_the_weight_is_right_on_any_number_of_threads(regraft, name):
    before = with_large_weights(name)
    path, outputs = regraft.file(before), [regraft.folder / n for n in ("all.onnx", "one.onnx")]
    regraft("optimize", path, outputs[0], "--strict")
    regraft("optimize", path, outputs[1], "--strict", preexec_fn=on_one_core)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    after = onnx.load(outputs[0])
    assert len(after.graph.node) == 1
    assert_same_outputs(before, after, [{"x": np.eye(ROWS, dtype=np.float32)}])


def test_a_row_beyond_the_table_is_left_for_the_runtime(regraft):
    before = with_large_weights("gathered rows")
    (order,) = (tensor for tensor in before.graph.initializer if tensor.name == "order")
    order.CopyFrom(numpy_helper.from_array(np.arange(1, ROWS + 1), "order"))
    assert regraft.optimize(before).graph.node[0].op_type == "Gather"
