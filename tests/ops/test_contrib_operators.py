"""onnxruntime's own operators, over seeded sweeps, with onnxruntime as the judge."""

import itertools
from functools import partial

import numpy as np
import onnx
import pytest

from support.batch import Batch
from support.judge import assert_same_outputs

MS = {"domain": "com.microsoft"}
DTYPES = ["float32", "float16"]
ACTIVATIONS = {
    "Relu": [],
    "Sigmoid": [],
    "Tanh": [],
    "LeakyRelu": [0.3],
    "HardSigmoid": [0.25, 0.4],
}


@pytest.fixture
def batch(regraft):
    return Batch(regraft, symbolic=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_gelu_family(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    for shape in [(7,), (3, 7), (2, 3, 4, 7)]:
        batch.add("Gelu", 3 * normal(*shape), **MS)
        batch.add("BiasGelu", normal(*shape), normal(7), **MS)
        batch.add("FastGelu", 3 * normal(*shape), **MS)
        batch.add("FastGelu", normal(*shape), normal(7), **MS)
        batch.add("QuickGelu", normal(*shape), **MS)
        batch.add("QuickGelu", normal(*shape), alpha=batch.pick(1.0, -0.5), **MS)
    batch.compare(17)


@pytest.mark.parametrize("dtype", DTYPES)
def test_fused_gemm(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    for (name, values), flip in itertools.product(ACTIVATIONS.items(), [0, 1]):
        options = dict(zip(["activation_alpha", "activation_beta"], values, strict=False))
        options |= {"alpha": batch.pick(1.0, -0.5), "beta": batch.pick(1.0, 2.0), "transB": flip}
        operands = normal(3, 4), normal(4, 4), batch.pick(None, normal(4), normal(3, 1))
        batch.add("FusedGemm", *operands, activation=name, **options, **MS)
    batch.compare(17)


@pytest.mark.parametrize("dtype", DTYPES)
def test_fused_conv(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    activations = ACTIVATIONS | {"Clip": [-0.5, 1.0], "HardSwish": [], None: []}
    for (name, values), rank, group in itertools.product(activations.items(), [1, 2, 3], [1, 4]):
        taps, stride = batch.pick(1, 3), batch.pick(1, 2)
        x, w = normal(2, 4, *[4] * rank), normal(4, 4 // group, *[taps] * rank)
        addend = batch.pick(None, normal(2, 4, *[4 // stride] * rank))
        options = {"activation": name} if name else {}
        options |= {"activation_params": values} if values else {}
        options |= {"group": group, "pads": [taps // 2] * 2 * rank, "strides": [stride] * rank}
        operands = x, w, batch.pick(None, normal(4)), addend
        batch.add("FusedConv", *operands, **options, **MS)
    batch.compare(17)


@pytest.mark.parametrize("dtype", DTYPES)
def test_skip_normalizations(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    shapes = [((2, 3, 8), skip) for skip in [(2, 3, 8), (1, 3, 8), (3, 8)]] + [((5, 8), (5, 8))]
    for (x, skip), has_beta, has_bias in itertools.product(shapes, [0, 1], [0, 1]):
        operands = normal(*x), normal(*skip), normal(8)
        beta, bias = normal(8) if has_beta else None, normal(8) if has_bias else None
        options = {"epsilon": batch.pick(1e-12, 0.5), "outputs": batch.pick(1, 4), **MS}
        batch.add("SkipLayerNormalization", *operands, beta, bias, **options)
        batch.add("SkipSimplifiedLayerNormalization", *operands, bias, **options)
    batch.compare(17)


def test_matmul_integer_to_float(batch):
    for shape, scales, zeros in itertools.product([(4,), (2, 3, 4)], [(), (5,)], [None, (), (5,)]):
        a = batch.integers(*shape, dtype="uint8") // 2  # onnxruntime's sums of pairs can saturate
        b = batch.integers(4, 5, dtype=batch.pick("int8", "uint8"))
        points = (
            [None] * 2 if zeros is None else [np.uint8(3), batch.integers(*zeros, dtype=b.dtype)]
        )
        factors = batch.normal() / 100, batch.normal(*scales) / 100
        bias = batch.pick(None, batch.normal(5))
        batch.add("MatMulIntegerToFloat", a, b, *factors, *points, bias, **MS)
    batch.compare(17)


def test_dynamic_quantize_matmul(batch):
    for shape, scales, zeros in itertools.product([(4,), (2, 3, 4)], [(), (5,)], [None, (), (5,)]):
        x = batch.pick(batch.normal(*shape), abs(batch.normal(*shape)), np.zeros(shape, "float32"))
        b = batch.integers(4, 5, dtype=batch.pick("int8", "uint8")) // 2  # sums of pairs, as above
        point = None if zeros is None else batch.integers(*zeros, dtype=b.dtype)
        bias = batch.pick(None, batch.normal(5))
        batch.add("DynamicQuantizeMatMul", x, b, batch.normal(*scales) / 100, point, bias, **MS)
    batch.compare(17)


def test_simplified_layer_normalization(batch):
    for axis, outputs in itertools.product([-1, 1], [1, 2]):
        x = batch.normal(2, 3, 8)
        options = {"axis": axis, "epsilon": batch.pick(1e-5, 0.5), "outputs": outputs}
        batch.add("SimplifiedLayerNormalization", x, batch.normal(*x.shape[axis:]), **options)
    batch.compare(17)


def attention_bias(batch, normal, queries, keys):
    """None, or one that broadcasts somehow and has a row that is fully masked in some way."""
    bias = normal(batch.pick(1, 2), batch.pick(1, 4), queries, keys)
    bias[0, :, 0] = batch.pick(0, np.finfo(bias.dtype).min, -np.inf)
    return batch.pick(None, bias, bias)


def scale(batch):
    return batch.pick({}, {"scale": 0.0}, {"scale": 0.7}, {"scale": -0.2})


@pytest.mark.parametrize("dtype", DTYPES)
def test_multi_head_attention(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    for queries, keys, past, _ in itertools.product([1, 3], [1, 5], [None, 0, 2], range(3)):
        width = batch.pick(24, 8) if past is None else 24
        operands = normal(2, queries, 24), normal(2, keys, 24), normal(2, keys, width)
        mask = attention_bias(batch, normal, queries, keys + (past or 0))
        cache = [] if past is None else [normal(2, 4, past, 6), normal(2, 4, past, 6)]
        operands += (batch.pick(None, normal(48 + width)), None, mask, *cache)
        options = {"num_heads": 4, **scale(batch), **MS}
        batch.add("MultiHeadAttention", *operands, outputs=3 if cache else 1, **options)
        split = normal(2, queries, 24), normal(2, 4, keys, 6), normal(2, 4, keys, 6)
        mask = attention_bias(batch, normal, queries, keys)
        batch.add("MultiHeadAttention", *split, None, None, mask, **options)
    batch.compare(17)


@pytest.mark.parametrize("dtype", DTYPES)
def test_attention_with_projection(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    for tokens, sizes, _ in itertools.product([1, 5], [None, [8, 8, 16]], range(4)):
        columns = sum(sizes or [36])
        operands = normal(2, tokens, 7), normal(7, columns), normal(columns), None, None
        options = {"num_heads": 4, "qkv_hidden_sizes": sizes, **scale(batch), **MS}
        batch.add("Attention", *operands, attention_bias(batch, normal, tokens, tokens), **options)
    batch.compare(17)


def test_group_query_attention(batch):
    normal = batch.normal
    for tokens, shared, causal, _ in itertools.product([1, 5], [1, 2, 4], [0, 1], range(2)):
        operands = [normal(2, tokens, 8 * heads) for heads in (4, shared, shared)]
        lengths = np.full(2, tokens - 1, "int32"), np.int32(tokens)
        mask = attention_bias(batch, normal, tokens, tokens)
        options = {"num_heads": 4, "kv_num_heads": shared, "causal": causal, **scale(batch), **MS}
        batch.add(
            "GroupQueryAttention", *operands, None, None, *lengths, *[None] * 3, mask, **options
        )
    batch.compare(17)


def test_group_query_attention_with_a_cache(batch):
    normal = batch.normal
    for (size, tokens), past, causal in itertools.product([(1, 3), (2, 1)], [0, 4], [0, 1]):
        operands = [normal(size, tokens, 8 * heads) for heads in (4, 2, 2)]
        caches = [normal(size, 2, past, 8) for _ in "kv"]
        lengths = np.full(size, past + tokens - 1, "int32"), np.int32(past + tokens)
        rest = *caches, *lengths, *[None] * 3, normal(size, 1, tokens, past + tokens)
        options = {"num_heads": 4, "kv_num_heads": 2, "causal": causal, **MS}
        batch.add("GroupQueryAttention", *operands, *rest, outputs=3, **options)
    batch.compare(17)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rotary_embedding(batch, dtype):
    normal = partial(batch.normal, dtype=dtype)
    for shape, pairs, interleaved in itertools.product([(2, 3, 32), (2, 4, 3, 8)], [4, 2], [0, 1]):
        for positions in (np.int64([2]), batch.rng.integers(0, 5, (2, 3))):
            options = {"num_heads": 4, "rotary_embedding_dim": 4} if pairs == 2 else {}
            operands = normal(*shape), positions, normal(5, pairs), normal(5, pairs)
            batch.add("RotaryEmbedding", *operands, interleaved=interleaved, **options, **MS)
    batch.compare(17)


def test_embedding(batch):
    def ids(below, rows=2):
        return batch.rng.integers(0, below, (rows, 3)).astype("int32")

    for has_segments, place_rows in itertools.product([False, True], [None, 1, 2]):
        kinds, segments = (ids(2), batch.normal(2, 4)) if has_segments else (None, None)
        tables = batch.normal(9, 4), batch.normal(5, 4), segments, batch.normal(4), batch.normal(4)
        mask = batch.pick(None, np.int32([[1, 1, 1], [1, 0, 0]]))
        places = place_rows and ids(5, place_rows)
        batch.add("EmbedLayerNormalization", ids(9), kinds, *tables, mask, places, outputs=3, **MS)
    batch.compare(17)


def test_a_mode_for_serving_is_refused_by_name(batch):
    x = batch.normal(1, 2, 4)
    batch.add("MultiHeadAttention", x, x, x, None, np.int32([1]), num_heads=2, **MS)
    assert "'key_padding_mask'" in batch.run(17, status=3).stderr


@pytest.mark.parametrize(
    ("op", "shapes", "options", "message"),
    [
        ("BiasGelu", [(2, 4), (1,)], {}, "differ"),
        ("SkipLayerNormalization", [(2, 2, 3, 4), (3, 4), (4,)], {}, "rank"),
        ("FusedConv", [(1, 2, 3), (2, 2, 1), (2,), (1, 2, 1)], {}, "Z has the shape"),
        ("MultiHeadAttention", [(1, 2, 4)] * 3 + [(4,)], {"num_heads": 2}, "'bias'"),
        ("Attention", [(1, 2, 4), (4, 7)], {"num_heads": 2}, "the weights' columns"),
        ("FusedGemm", [(2, 2), (2, 2)], {"activation": "LeakyRelu"}, "lacks a parameter"),
    ],
)
def test_invalid_nodes_are_refused(regraft, op, shapes, options, message):
    batch = Batch(regraft)
    batch.add(op, *(np.ones(shape, "float32") for shape in shapes), **options, **MS)
    assert message in batch.run(17, status=2).stderr


def test_attention_keeps_the_unused_present_that_its_past_needs(regraft):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        g (float[2,3,8] x, float[2,2,5,4] past) => (float[2,3,8] y) {
            y, k, v = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, "", "", "", past, past)
        }""")
    assert_same_outputs(model, regraft.optimize(model))
