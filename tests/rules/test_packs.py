"""The lowering packs, judged by onnxruntime."""

import json
from itertools import product

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from support import EXAMPLE
from support.judge import assert_same_outputs, count_operators, run_model
from support.sweep import Sweep

PRODUCTS = {"MatMul", "MatMulInteger", "Gemm", "Einsum", "FusedMatMul", "FusedGemm"}


def operand_types(model):
    """For each product, the types of its two operands, by ONNX's own inference."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    types = {v.name: v.type.tensor_type for v in [*graph.input, *graph.value_info, *graph.output]}
    for w in graph.initializer:
        types[w.name] = onnx.helper.make_tensor_type_proto(w.data_type, w.dims).tensor_type
    found = [[types[x] for x in n.input[:2]] for n in graph.node if n.op_type in PRODUCTS]
    assert found
    return found


def assert_rank3(model):
    assert set(count_operators(model)) & PRODUCTS <= {"MatMul", "MatMulInteger"}
    for a, b in operand_types(model):
        assert len(a.shape.dim) == len(b.shape.dim) == 3
        assert a.shape.dim[0].dim_value == b.shape.dim[0].dim_value


# ---- fp32-accumulate ----


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_half_products_are_cast_up_and_back(regraft, target):
    g = Sweep(regraft, dtype="float16")
    x = g.input(g.normal(3, 64), dynamic=[0])
    x = g("MatMul", g("MatMul", x, g.normal(64, 64) / 8), g.input(g.normal(64, 64) / 8))
    g("Gemm", x, g.normal(64, 64) / 8, g.input(g.normal(64)), transB=1)
    counts = g.optimize("--rules", "fp32-accumulate", "--target", target)
    assert counts == {"MatMul": 2, "Gemm": 1, "Cast": 10}
    assert {t.elem_type for pair in operand_types(g.result) for t in pair} == {TensorProto.FLOAT}
    assert {w.data_type for w in g.result.graph.initializer} == {TensorProto.FLOAT16}
    assert count_operators(regraft.optimize(g.result, "--target", target)) == counts


# ---- rank3-matmul ----

BATCHES = [(), (1,), (2,), (3, 1), (1, 2), (3, 2), (1, 1, 1)]


@pytest.mark.parametrize("dynamic", [(), (0,), (0, 1, 2, 3, 4)], ids=["static", "batch", "dynamic"])
@pytest.mark.parametrize("opset", [11, 21])
def test_every_broadcast_becomes_rank3(regraft, opset, dynamic):
    g = Sweep(regraft, opset)
    lefts, rights = [(4,), *((*b, 3, 4) for b in BATCHES)], [(4,), *((*b, 4, 5) for b in BATCHES)]
    for left, right in product(lefts, rights):
        g("MatMul", g.input(g.normal(*left), dynamic), g.input(g.normal(*right), dynamic))
    counts = g.optimize("--rules", "rank3-matmul")
    assert counts["MatMul"] == 64
    assert_rank3(g.result)
    assert dynamic or not counts["Shape"]


@pytest.mark.parametrize("opset", [11, 21])
def test_empty_operands_become_rank3(regraft, opset):
    g = Sweep(regraft, opset)
    for left, right in [((0, 3, 4), (4, 5)), ((2, 0, 4), (4, 5)), ((2, 2, 0, 4), (2, 2, 4, 5))]:
        g("MatMul", g.input(g.normal(*left), range(len(left) - 1)), g.input(g.normal(*right)))
    g.optimize("--rules", "rank3-matmul")
    assert_rank3(g.result)


def test_flags_factors_and_equations_are_spelled_out(regraft):
    g = Sweep(regraft)
    for ta, tb, ba, bb in product([0, 1], repeat=4):
        flags = {"transA": ta, "transB": tb, "alpha": g.pick(1.0, 0.5)}
        a, b = g.input(g.normal(3, 3, 3)), g.input(g.normal(3, 3, 3))
        g("ms.FusedMatMul", a, b, transBatchA=ba, transBatchB=bb, **flags)
        a, b = g.input(g.normal(3, 3)), g.normal(3, 3)
        g("Gemm", a, b, g.normal(3) if ba else None, beta=2.0 if bb else 1.0, **flags)
    for equation in ["abc,bcd->da", "aic,ajc->aij", "abc,abc->b", "abc,def->fbadce", "abc,cde->e"]:
        g("Einsum", g.input(g.normal(3, 3, 3)), g.input(g.normal(3, 3, 3)), equation=equation)
    assert g.optimize("--rules", "rank3-matmul", "--target", "onnxruntime")["MatMul"] == 37
    assert_rank3(g.result)


def test_a_product_whose_types_tosa_lacks_is_reported(regraft, tmp_path):
    g = Sweep(regraft)
    for dtype in "float32", "int32", "float64":
        g("MatMul", g.input(np.ones((3, 4), dtype)), g.input(np.ones((4, 5), dtype)))
        g.nodes[-1].name = f"of {dtype}"
    options = "--rules", "rank3-matmul", "--report", "report.json"
    done = regraft("optimize", regraft.file(g.model()), "out.onnx", *options)
    message = "TOSA has no product of these element types; first at MatMul 'of int32' of i32[1,3,4]"
    assert f"warning: types-outside-tosa, 2 nodes: {message}" in done.stderr
    rules = json.loads((tmp_path / "report.json").read_text())["rules"]
    assert [rule["name"] for rule in rules if rule["warning"]] == ["types-outside-tosa"]


def test_a_product_of_unknown_rank_is_reported(regraft):
    g = Sweep(regraft)
    g("MatMul", g.input(g.normal(3, 4)), g.normal(4, 5))
    g.inputs[0].type.tensor_type.ClearField("shape")
    done = regraft("optimize", regraft.file(g.model()), "out.onnx", "--rules", "rank3-matmul")
    assert "warning: product-outside-tosa, 1 node: " in done.stderr


# ---- integer-matmul ----


def dequantized(g, dtype, *shape, constant=False):
    q = g.integers(*shape, dtype=dtype)
    scale = np.float32(1 / np.iinfo(dtype).max)
    return g("DequantizeLinear", q if constant else g.input(q), scale, g.integers(dtype=dtype))


def test_every_pair_of_integer_types(regraft):
    g = Sweep(regraft)
    for left, right in product(["int8", "uint8", "int16", "uint16"], repeat=2):
        g("MatMul", dequantized(g, left, 2, 3, 64), dequantized(g, right, 64, 5, constant=True))
    counts = g.optimize("--rules", "integer-matmul")
    assert (counts["MatMulInteger"], counts["MatMul"], counts["Mul"]) == (4, 12, 16)
    assert not counts["DequantizeLinear"]


def test_a_scale_for_each_column_and_a_bias(regraft):
    g = Sweep(regraft)
    for transposed in 0, 1:
        parameters = g.integers(4, 4, dtype="int8"), g.positive(4) / 128, np.zeros(4, "int8")
        w = g("DequantizeLinear", *parameters, axis=1 - transposed)
        g("Gemm", dequantized(g, "int8", 3, 4), w, g.normal(4), transB=transposed, alpha=0.5)
    counts = g.optimize("--rules", "integer-matmul")
    assert counts == {"MatMulInteger": 2, "Cast": 2, "Mul": 2, "Add": 2}


def test_a_sum_that_could_overflow_int32_is_wide(regraft):
    g = Sweep(regraft)
    x = g("DequantizeLinear", g.input(np.full((1, 40_000), 127, "int8")), 1.0, np.int8(-128))
    g("MatMul", x, g("Transpose", x))
    after = regraft.optimize(g.model(), "--rules", "integer-matmul")
    assert not count_operators(after)["DequantizeLinear"]
    [result] = run_model(after, [g.feed])[0].values()
    assert result.item() == np.float32(40_000 * 255 * 255)


def test_integer_products_reach_tosa_without_a_warning(regraft):
    g = Sweep(regraft)
    for dtype in "int8", "int16":
        for b in g.integers(4, 5, dtype=dtype), g.input(g.integers(3, 1, 4, 5, dtype=dtype)):
            a = g.input(g.integers(2, 3, 4, dtype=dtype))
            g("MatMul", g("DequantizeLinear", a, 2**-15), g("DequantizeLinear", b, 2**-15))
    g.optimize("--rules", "integer-matmul", "--rules", "rank3-matmul")
    assert_rank3(g.result)


# ---- primitive-math ----

BASIC_NAMES = """Abs Add And Cast Concat Conv Div Equal Erf Exp Expand Flatten Floor Gather
    Greater Identity Less Log MatMul Max Min Mul Neg Not Or Pow Range ReduceMax ReduceMean ReduceMin
    ReduceSum Relu Reshape Shape Sigmoid Sign Slice Split Sqrt Squeeze Sub Tanh Transpose Unsqueeze
    Where"""
BASIC = set(BASIC_NAMES.split())


def assert_lowered(g, *options):
    assert set(g.optimize("--rules", "primitive-math", *options)) <= BASIC


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_elementwise_operators_keep_nan_and_infinity(regraft, target, dtype):
    g = Sweep(regraft, 24, dtype)
    unary = "IsNaN Gelu HardSigmoid HardSwish LeakyRelu Mish Softsign Swish Softmax LogSoftmax"
    for op in [*unary.split(), "ms.Gelu", "ms.FastGelu", "ms.QuickGelu"]:
        g(op, g.special())
    g("Gelu", g.special(), approximate="tanh")
    for op in "GreaterOrEqual", "LessOrEqual":
        g(op, g.special(), g.special())
    for op in "ms.BiasGelu", "ms.FastGelu":
        g(op, g.special(), g.normal(6))
    for low, high in [(-1, 2), (2, -1), (g.input(g.normal()), 1)]:
        g("Clip", g.special(), low, high)
    assert_lowered(g, "--target", target)


def test_remainders_of_every_sign(regraft):
    g = Sweep(regraft)
    for dtype, fmod in product(["int8", "int16", "int32", "int64", "uint8", "uint32"], [0, 1]):
        x, y = np.arange(-9, 10)[:, None], np.array([-7, -3, -1, 1, 3, 7])
        g("Mod", g.input(x.astype(dtype)), g.input(y.astype(dtype)), fmod=fmod)
    x = np.float32([[1], [0.3], [-0.9], [0], [12345.678], [np.inf], [np.nan]])
    g("Mod", g.input(x), g.input(np.float32([0.1, -0.1, 3, 0, np.inf, np.nan])), fmod=1)
    assert_lowered(g, "--target=onnx@1.21")  # the first release with arithmetic on small integers


def test_any_and_all(regraft):
    g = Sweep(regraft)
    x = g.input(np.array([[0, 0], [0, 1], [1, 1]], bool))
    for op, axes, keep in product(["ReduceMax", "ReduceMin"], [None, [1], [-2]], [0, 1]):
        g(op, x, axes, keepdims=keep)
    assert_lowered(g)
    assert [node.op_type for node in g.result.graph.node if x in node.input] == ["Cast"]


def test_normalizations_and_fused_products(regraft):
    g = Sweep(regraft, 23)
    x, skip = (g.input(g.normal(2, 3, 8), dynamic=[0]) for _ in range(2))
    g("LayerNormalization", x, g.normal(3, 8), g.normal(3, 8), axis=1)
    g("RMSNormalization", x, g.normal(8), epsilon=0.5)
    for op, lists in ("ms.SkipLayerNormalization", 3), ("ms.SkipSimplifiedLayerNormalization", 2):
        g(op, x, skip, *g.normal(lists, 8))
        g(op, skip, x, g.normal(8), outputs=4)
        g.nodes[-1].output[1:3] = "", ""
    g("ms.FusedConv", x, g.normal(4, 3, 2), activation="HardSigmoid", activation_params=[0.2, 0.4])
    g("ms.FusedGemm", g.input(g.normal(3, 4)), g.normal(4, 5), g.normal(5), activation="Tanh")
    assert_lowered(g, "--target", "onnxruntime")


def test_quantized_products(regraft):
    g = Sweep(regraft, 23)
    w, zero = np.arange(-6, 6, dtype="int8").reshape(4, 3), np.array([1, -2, 0], "int8")
    codes = g.input(np.arange(8, dtype="uint8").reshape(2, 4))
    g("ms.DynamicQuantizeMatMul", g.input(g.normal(2, 3, 4)), w, g.normal(3), zero, g.normal(3))
    g("ms.MatMulIntegerToFloat", codes, w, g.normal(), g.normal(3), np.uint8(3), zero, g.normal(3))
    left = set(g.optimize("--rules", "primitive-math", "--target", "onnxruntime"))
    assert left - BASIC == {"DynamicQuantizeLinear", "MatMulInteger"}


def test_standard_attention(regraft):
    g = Sweep(regraft, 23)
    for packed, shared, masked, causal, past in product([0, 1], [1, 2], [0, 1, 2], [0, 1], [0, 2]):
        shapes = [(2, 3, 4 * n) if packed else (2, n, 3, 4) for n in (2, shared, shared)]
        heads = {"q_num_heads": 2, "kv_num_heads": shared} if packed else {}
        bias = g.normal(2, 1, 3, 3 + past)
        bias[..., 0] = 1
        mask = g.input(bias > 0 if masked == 2 else bias) if masked else None
        cache = [g.input(g.normal(2, shared, past, 4)) for _ in range(past)]
        operands = [*(g.input(g.normal(*shape)) for shape in shapes), mask, *cache]
        g("Attention", *operands, outputs=1 + past, is_causal=causal, **heads)
    assert_lowered(g)


def test_onnxruntime_attention_and_rotary_embeddings(regraft):
    g = Sweep(regraft, 23)
    q, k, v = (g.input(g.normal(2, 3, 12)) for _ in range(3))
    mask, at = g.input(g.normal(2, 1, 3, 3)), g.input(np.array([[0, 1, 2], [5, 3, 7]]))
    g("ms.MultiHeadAttention", q, k, v, g.normal(36), None, mask, num_heads=2)
    g("ms.Attention", q, g.normal(12, 36) / 3, g.normal(36), None, None, mask, num_heads=3)
    for causal in 0, 1:
        grouped = [g.input(g.normal(2, 3, 8 * heads)) for heads in (4, 2, 2)]
        lengths = np.int32([2, 2]), np.int32(3)
        options = {"num_heads": 4, "kv_num_heads": 2, "causal": causal}
        g("ms.GroupQueryAttention", *grouped, None, None, *lengths, **options)
    for interleaved, width in product([0, 1], [4, 6]):
        options = {"interleaved": interleaved, "rotary_embedding_dim": width, "num_heads": 2}
        g("RotaryEmbedding", q, *g.normal(2, 8, width // 2), at, **options)
        g("ms.RotaryEmbedding", q, g.pick(at, [2]), *g.normal(2, 8, width // 2), **options)
    assert_lowered(g, "--target", "onnxruntime")


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_the_packs_work_together_on_a_transformer(regraft, target):
    packs = ["fp32-accumulate", "integer-matmul", "primitive-math", "rank3-matmul"]
    options = ["--target", target, "--strict", *(f"--rules={pack}" for pack in packs)]
    lowered = regraft.optimize(EXAMPLE, *options)
    assert_same_outputs(onnx.load(EXAMPLE), lowered)
    assert set(count_operators(lowered)) <= BASIC | {"GatherElements", "ReduceProd"}
    assert regraft.optimize(lowered, *options) == lowered
