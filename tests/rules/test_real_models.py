"""Real transformer exports get fused attention, or lose its scaling, and compute what they did."""

import numpy as np
import onnx
import pytest

from support import EXAMPLE
from support.downloads import minilm
from support.judge import assert_same_interface, assert_same_outputs, count_operators

BATCH_AND_SEQUENCE_SIZES = [(2, 16), (3, 37)]


def padded_feed(model, batch, sequence, vocabulary):
    """Each row after the first ends in more padding than the one before."""
    rng = np.random.default_rng(batch)
    lengths = sequence - 5 * np.arange(batch)
    mask = (np.arange(sequence) < lengths[:, None]).astype(np.int64)
    arrays = {
        "input_ids": rng.integers(1, vocabulary, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": rng.integers(0, 2, mask.shape) * mask,
    }
    return {value.name: arrays[value.name] for value in model.graph.input}


def nodes_under_the_masks(model):
    """For each Softmax, the producer of the scores that the mask is added to."""
    producers = {name: node for node in model.graph.node for name in node.output}
    sums = [producers[node.input[0]] for node in model.graph.node if node.op_type == "Softmax"]
    assert {node.op_type for node in sums} == {"Add"}
    return [producers[node.input[0]] for node in sums]


MODELS = pytest.mark.parametrize(
    ("fetch", "layers", "head_size", "vocabulary"),
    [(minilm, 6, 32, 30522), (lambda: EXAMPLE, 2, 12, 128)],
    ids=["all-MiniLM-L6-v2", "tiny_bert"],
)


@MODELS
def test_attention_scaling_is_absorbed(regraft, fetch, layers, head_size, vocabulary):
    source = fetch()
    before = onnx.load(source)
    after = regraft.optimize(source, "--target=onnxruntime", "--skip=attention,keep-bert-attention")

    assert {node.op_type for node in nodes_under_the_masks(before)} <= {"Div", "Mul"}
    products = nodes_under_the_masks(after)
    assert [node.op_type for node in products] == ["FusedMatMul"] * layers
    for product in products:
        assert onnx.helper.get_node_attr_value(product, "alpha") == pytest.approx(head_size**-0.5)

    onnx.checker.check_model(after)
    assert_same_interface(before, after)
    feeds = [padded_feed(before, *sizes, vocabulary) for sizes in BATCH_AND_SEQUENCE_SIZES]
    assert_same_outputs(before, after, feeds)


@MODELS
@pytest.mark.parametrize("option", ["--target=onnxruntime", "--opset=23"])
def test_attention_is_one_node(regraft, fetch, layers, head_size, vocabulary, option):
    source = fetch()
    before, after = onnx.load(source), regraft.optimize(source, option, "--strict")
    fused = [node for node in after.graph.node if node.op_type == "Attention"]
    scales = [onnx.helper.get_node_attr_value(node, "scale") for node in fused]
    assert scales == pytest.approx([head_size**-0.5] * layers)
    assert "Softmax" not in count_operators(after)

    onnx.checker.check_model(after, full_check=True)
    assert_same_interface(before, after)
    right = [padded_feed(before, *sizes, vocabulary) for sizes in [(1, 9), (3, 10)]]
    left = [feed | {"attention_mask": np.sort(feed["attention_mask"])} for feed in right]
    assert not right[1]["attention_mask"][-1].any()
    assert_same_outputs(before, after, right + left)
