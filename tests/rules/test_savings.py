"""Whole layers lose their needless work, and onnxruntime gets the same outputs."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

import regraft as package
from support.judge import (
    assert_same_outputs,
    assert_same_value,
    count_operators,
    random_feeds,
    run_model,
)
from support.large_weights import with_tied_weights
from support.releases import skip_before
from support.transformer import Layer

DECODER = Layer("-inf", causal=True, sdpa=True, llama=True, shared=2, cache=True)
EAGER = replace(DECODER, mask="lowest", sdpa=False)
FAMILIES = {
    "llama": DECODER,
    "qwen2": replace(DECODER, biased=True),
    "gemma2": replace(EAGER, cap=2.0, window=3),
    "mistral": replace(DECODER, window=3),
}
DECODERS = {
    **FAMILIES,
    **{f"{name}-dynamo": replace(x, mask="lowest", dynamo=True) for name, x in FAMILIES.items()},
    "eager": EAGER,
    "positions": replace(DECODER, positions=True),
    "multi-query": replace(DECODER, shared=1),
}
TARGETS = ["onnx", "onnxruntime", "onnxruntime@1.21.1"]


def optimize(regraft, model, *options):
    if "onnxruntime@1.21.1" in options:
        skip_before("1.21.1")
    after = regraft.optimize(model, "--strict", *options)
    onnx.checker.check_model(after, full_check=True)
    assert regraft.optimize(after, *options) == after
    return after


def assert_same_once_loaded(before, after, feeds):
    """As users run it: onnxruntime's own optimizations read the shapes that were written."""
    loaded = run_model(after, feeds, optimizations=True)
    for got, want in zip(loaded, run_model(before, feeds), strict=True):
        assert_same_value(list(got.values()), list(want.values()))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", DECODERS)
def test_no_head_of_a_cache_is_repeated(regraft, name, target):
    before = DECODERS[name].model()
    after = optimize(regraft, before, "--target", target)
    assert_same_outputs(before, after, DECODERS[name].feeds())
    assert_same_once_loaded(before, after, DECODERS[name].feeds())
    caches = {port.name for port in after.graph.output[:2]}
    readers = {node.op_type for node in after.graph.node if caches & set(node.input)}
    assert not readers & {"Gather", "Unsqueeze"}
    # The fused operator does not broadcast, so there the dynamo exporter's Expand has to stay.
    is_fused = "MultiHeadAttention" in count_operators(after)
    assert ("Expand" in readers) == (DECODERS[name].dynamo and is_fused)


def test_stacked_heads_take_empty_axes(regraft):
    before = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        g (float[B,4,S,T] p, float[B,2,T,8] v) => (float[B,4,S,8] y) <int64[4] order = {0,0,1,1}> {
            repeated = Gather<axis = 1>(v, order)
            y = MatMul(p, repeated)
        }"""
    )
    after = optimize(regraft, before)
    assert not any("v" in node.input for node in after.graph.node if node.op_type == "Gather")
    feeds = [
        {"p": np.ones((batch, 4, rows, 3), "float32"), "v": np.ones((batch, 2, 3, 8), "float32")}
        for batch, rows in [(0, 2), (2, 0), (0, 0)]
    ]
    assert_same_once_loaded(before, after, feeds)


@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.parametrize("name", ["llama-dynamo", "gemma2-dynamo"])
def test_a_cache_of_one_token_is_still_broadcast(regraft, name, target):
    layer = DECODERS[name]
    feeds = [layer.feed(batch, 1, 4, 1) for batch in (1, 3)]
    for feed in feeds:
        feed["past_v"] = feed["past_v"][:, :, :0]
    assert_same_outputs(layer.model(), optimize(regraft, layer.model(), "--target", target), feeds)


@pytest.mark.parametrize("spoiler", [np.nan, np.inf])
@pytest.mark.parametrize("cache", ["past_k", "past_v"])
def test_the_guard_moves_off_the_weights_and_treats_a_spoiled_cache_alike(regraft, cache, spoiler):
    before = DECODER.model()
    after = optimize(regraft, before)
    weights = {node.output[0] for node in after.graph.node if node.op_type == "Softmax"}
    assert not any(n.op_type == "IsNaN" and n.input[0] in weights for n in after.graph.node)
    feed = DECODER.feed(3, 2, 3, -1)
    feed[cache][1:, 0, 1, 2] = spoiler
    assert_same_outputs(before, after, [feed])


@pytest.mark.parametrize("mask", ["lowest", "-inf"])
def test_finite_scores_need_no_guard(regraft, mask):
    layer = Layer(mask, causal=True, sdpa=True)
    after = optimize(regraft, layer.model())
    assert "IsNaN" not in count_operators(after)
    assert_same_outputs(layer.model(), after, layer.feeds())


@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.parametrize("entry", [-1, 3])
def test_a_mask_that_overflows_is_still_guarded(regraft, target, entry):
    layer = Layer("arithmetic", sdpa=True)
    after = optimize(regraft, layer.model(), "--target", target)
    assert "IsNaN" not in count_operators(after)
    feed = layer.feed(3, 5, 0, 1)
    feed["mask"][1] = entry
    assert_same_outputs(layer.model(), after, [feed])


@pytest.mark.parametrize("pin", ["batch=1", "tokens=1"])
def test_group_query_attention_writes_the_cache_where_it_can(regraft, pin):
    skip_before("1.30")
    layer, before = EAGER, EAGER.model()
    after = regraft.optimize(before, "--target", "onnxruntime@1.30", "--dim", pin, "--strict")
    assert count_operators(after)["GroupQueryAttention"] == 1
    sizes = [(1, 1, 0), (1, 1, 4), *([(1, 5, 0), (1, 2, 3)] if "batch" in pin else [(3, 1, 4)])]
    assert_same_outputs(before, after, [layer.feed(*s, side) for s in sizes for side in (1, -1)])


def rows_of_products(model, feed):
    """For each product with a weight, the rows that it computes."""
    weights = {tensor.name for tensor in model.graph.initializer}
    products = [n for n in model.graph.node if n.op_type == "MatMul" and n.input[1] in weights]
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    probe.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in products)
    [results] = run_model(probe, [feed])
    return [results[node.output[0]].shape[-2] for node in products]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("layer", [DECODER, Layer(), Layer(causal=True, packed=True, cache=True)])
def test_only_the_last_position_is_computed(regraft, layer, target):
    before = layer.model()
    name = before.graph.output[-1].name
    after = optimize(regraft, before, "--target", target, "--last-position", name)
    assert after.graph.output[-1].type.tensor_type.shape.dim[1].dim_value == 1
    feeds = layer.feeds()
    for got, want in zip(run_model(after, feeds), run_model(before, feeds), strict=True):
        want[name] = want[name][:, -1:]
        assert_same_value(list(got.values()), list(want.values()))
    rows = rows_of_products(after, layer.feed(1, 5, 0, 1))
    assert rows.count(5) <= 3 and rows[-2:] == [1, 1]  # only queries, keys and values come before


LOGITS = """
<ir_version: 8, opset_import: ["" : {}]>
g (float[B,S,4] x) => (float[B,S,4] logits, float[B,S,4] other, float[B,S] flat) {{
  logits = Relu(x)
  other = Neg(logits)
  flat = ReduceMax<axes=[2], keepdims=0>(x)
}}"""


def test_other_readers_keep_every_position(regraft):
    before = onnx.parser.parse_model(LOGITS.format(17))
    after = regraft.optimize(before, "--last-position", "logits,logits", "--verify", "model")
    assert package.optimize(before, last_position="logits").model == after
    feeds = random_feeds(before)
    for got, want in zip(run_model(after, feeds), run_model(before, feeds), strict=True):
        assert_same_value(got["logits"], want["logits"][:, -1:])
        assert_same_value(got["other"], want["other"])


@pytest.mark.parametrize(
    ("opset", "name", "message"),
    [
        (17, "logit", "did you mean 'logits'"),
        (17, "x", "'x' is not an output that the model computes"),
        (17, "flat", "has no last position"),
        (10, "logits", "takes opset 11"),
    ],
)
def test_an_output_without_a_last_position_is_refused(regraft, opset, name, message):
    model = regraft.file(onnx.parser.parse_model(LOGITS.format(opset)))
    done = regraft("optimize", model, "out.onnx", "--last-position", name, status=2)
    assert message in done.stderr
    assert not (regraft.folder / "out.onnx").exists()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("target", TARGETS[:2])
def test_a_tied_weight_is_stored_once(regraft, target, dtype):
    before = with_tied_weights(dtype)
    after = optimize(regraft, before, "--target", target)
    assert after.ByteSize() < 0.51 * before.ByteSize()
    assert "Transpose" not in count_operators(after)
    shapes = [(1, 1), (3, 5), (2, 0), (0, 3)]
    feeds = [{"ids": np.random.default_rng(0).integers(0, 600, shape)} for shape in shapes]
    assert_same_outputs(before, after, feeds)


@pytest.mark.parametrize(
    ("changed", "options"),
    [(place, []) for place in [(1, 0), (129, 4100), (128, 8192), (129, 8999)]]
    + [(None, ["--exact"]), (None, ["--growth-limit", "1G"])],
)
def test_both_weights_stay(regraft, changed, options):
    after = optimize(regraft, with_tied_weights(changed=changed), *options)
    assert [tensor.name for tensor in after.graph.initializer] == ["head", "table"]
