"""Transformer layers and convolutions are fused, and onnxruntime gets the same outputs."""

import itertools
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from support.judge import assert_same_interface, assert_same_outputs, count_operators, run_model
from support.releases import is_at_least, skip_before
from support.transformer import Layer

RUNTIME, STANDARD = "--target=onnxruntime", "--opset=23"
INSTALLED = f"{RUNTIME}@{onnxruntime.__version__}"
LLAMA = Layer("-inf", causal=True, sdpa=True, llama=True, shared=2)

# Each layer, and the operator that its attention becomes for the newest onnxruntime.
LAYERS = {
    "bert": (Layer(), "Attention"),
    "no-mask": (Layer("none"), "Attention"),
    "finite-mask": (Layer("-1e4"), "Attention"),
    "minilm": (Layer("arithmetic"), "Attention"),
    "nan-rows": (Layer("-inf"), "Attention"),
    "given-mask": (Layer("given"), "Attention"),
    "sdpa": (Layer("-inf", sdpa=True), "Attention"),
    "sdpa-dynamo": (Layer(sdpa=True), "Attention"),
    "sdpa-given-mask": (Layer("given", sdpa=True), "MultiHeadAttention"),
    "t5": (Layer(relative=True), "Attention"),
    "cross": (Layer(cross=True), "MultiHeadAttention"),
    "cross-sdpa": (Layer("-inf", cross=True, sdpa=True), "MultiHeadAttention"),
    "gpt2": (Layer(causal=True, packed=True), "Attention"),
    "gpt2-cache": (Layer(causal=True, packed=True, cache=True), "MultiHeadAttention"),
    "llama": (LLAMA, "GroupQueryAttention"),
    "llama-dynamo": (replace(LLAMA, mask="lowest"), "GroupQueryAttention"),
    "llama-positions": (replace(LLAMA, positions=True, sdpa=False), "GroupQueryAttention"),
    "llama-ungrouped-cache": (replace(LLAMA, shared=4, cache=True), "MultiHeadAttention"),
    "llama-cache": (replace(LLAMA, cache=True), "MultiHeadAttention"),
    "one-shared-head": (replace(LLAMA, shared=1), "GroupQueryAttention"),
}


def fuse(regraft, before, option, feeds=None):
    if option == STANDARD:
        skip_before("1.23")
    after = regraft.optimize(before, option, "--strict")
    onnx.checker.check_model(after, full_check=True)
    assert_same_interface(before, after)
    assert_same_outputs(before, after, feeds)
    return after


@pytest.mark.parametrize("option", [RUNTIME, INSTALLED, STANDARD])
@pytest.mark.parametrize("name", LAYERS)
def test_attention_is_one_node(regraft, name, option):
    layer, operator = LAYERS[name]
    after = fuse(regraft, layer.model(), option, layer.feeds())
    counts = count_operators(after)
    if operator == "GroupQueryAttention" and not (option == INSTALLED and is_at_least("1.30")):
        operator = "MultiHeadAttention"
    assert counts["Attention" if option == STANDARD else operator] == 1
    assert not counts.keys() & {"Softmax", "Erf", "Neg"}
    assert counts["RMSNormalization"] == 2 * (layer.llama and option == STANDARD)
    assert counts["RotaryEmbedding"] == 2 * layer.llama
    assert counts["IsNaN"] == (layer.sdpa and (layer.cache or layer.cross or layer.mask == "given"))
    assert option != STANDARD or {node.domain for node in after.graph.node} == {""}
    assert regraft.optimize(after, option) == after


@pytest.mark.parametrize(
    ("name", "option"),
    [("gpt2-cache", RUNTIME), ("gpt2-cache", STANDARD), ("llama-cache", STANDARD)],
)
def test_the_operator_writes_the_cache(regraft, name, option):
    after = regraft.optimize(LAYERS[name][0].model(), option)
    [node] = [node for node in after.graph.node if node.op_type.endswith("Attention")]
    assert node.output[1:] == [port.name for port in after.graph.output[:2]]


def test_the_feeds_tell_the_three_fates_of_a_masked_row_apart():
    """Else the tests above could not notice a fusion that turns one into another."""
    layers = [Layer(), Layer("-inf"), Layer("-inf", sdpa=True)]
    feed = layers[0].feed(3, 5, 0, 1)
    mean, nan, zero = (
        x[2] for layer in layers for x in run_model(layer.model(), [feed])[0].values()
    )
    assert np.isnan(nan).all() and np.abs(mean - zero).max() > 0.1


@pytest.mark.parametrize("option", [RUNTIME, STANDARD])
@pytest.mark.parametrize("name", ["llama-cache", "llama-ungrouped-cache"])
def test_a_guard_still_hides_a_nan_in_the_cache(regraft, name, option):
    layer, feeds = LAYERS[name][0], []
    for spoiled, number in itertools.product(["past_k", "past_v"], [np.nan, np.inf]):
        feeds.append(layer.feed(3, 2, 3, 1))
        feeds[-1][spoiled][1, 0, 1, 2] = number
    fuse(regraft, layer.model(), option, feeds)


def to_half(model):
    """The lowest float32 becomes the lowest float16."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            array = np.maximum(numpy_helper.to_array(tensor), -65504).astype("float16")
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return model


def test_the_lowest_half_float_absorbs_the_scores(regraft):
    """The float32 layer is the judge, since onnxruntime does not round the unfused scores."""
    skip_before("1.23")
    after, feeds = regraft.optimize(to_half(Layer().model()), STANDARD, "--strict"), Layer().feeds()
    assert count_operators(after)["Attention"] == 1
    for got, want in zip(run_model(after, feeds), run_model(Layer().model(), feeds), strict=True):
        np.testing.assert_allclose(*got.values(), *want.values(), atol=0.05)


def test_the_summary_names_the_options_that_would_fuse(regraft):
    lines = regraft("optimize", regraft.file(LLAMA.model()), "out.onnx").stdout.splitlines()
    for option in ("--target onnxruntime", "--opset 23"):
        [line] = [line for line in lines if line.startswith(f"{option} would allow")]
        assert " attention (1)" in line and "rotary-embedding (2)" in line


@pytest.mark.parametrize("target", ["onnxruntime", "onnxruntime-compact", "onnxruntime@1.24"])
def test_the_summary_names_the_release_that_would_fuse(regraft, target):
    done = regraft("optimize", regraft.file(LLAMA.model()), "out.onnx", "--target", target)
    family = target.partition("@")[0]
    assert f"--target {family}@1.30 would allow grouped-attention (1)" in done.stdout


@pytest.mark.parametrize("option", [RUNTIME, f"{RUNTIME}-cuda", INSTALLED, STANDARD])
@pytest.mark.parametrize("projected", [False, True], ids=["given", "projected"])
@pytest.mark.release_only
def test_masks_of_every_broadcast_form(regraft, option, projected):
    sizes = itertools.product([1, 3], [1, 2], [1, 5], [1, 5])
    shapes = sorted({shape[rank:] for shape in sizes for rank in range(5)})
    operands = "".join(
        f"{x}p = {f'MatMul(x, w{x})' if projected else 'Identity(x)'} {x}s = Reshape({x}p, split)"
        f" {x} = Transpose<perm={[0, 2, 3, 1] if x == 'k' else [0, 2, 1, 3]}>({x}s) "
        for x in "qkv"
    )
    for shape in shapes:
        before = onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["": 17]>
            g (float[3,5,8] x, float{list(shape) or ""} mask) => (float[3,2,5,4] y)
            <int64[4] split = {{3, 5, 2, 4}}> {{
                {operands}  s = MatMul(q, k)  m = Add(s, mask)  p = Softmax(m)  y = MatMul(p, v)
            }}""")
        for seed, name in enumerate(["wq", "wk", "wv"]):
            weight = np.random.default_rng(seed).standard_normal((8, 8), "float32") / 4
            before.graph.initializer.append(numpy_helper.from_array(weight, name))
        assert "Softmax" not in count_operators(fuse(regraft, before, option)), shape


@pytest.mark.parametrize(
    ("target", "heads"),
    [
        *((f"onnxruntime{rest}", 2) for rest in ["", "@1.21", "-cuda", "-compact@1.20.1"]),
        *((f"onnxruntime{rest}", 1) for rest in ["@1.21.1", "-cuda@1.24", "-compact@2.0"]),
    ],
)
def test_old_releases_get_the_mask_once_for_each_head(regraft, target, heads):
    before = """
        <ir_version: 8, opset_import: ["": 17]>
        g (float[3,2,4,4] x, float[3,1,4,4] mask) => (float[3,2,4,4] y) {
            s = MatMul(x, x)  m = Add(s, mask)  p = Softmax(m)  y = MatMul(p, x)
        }"""
    after = onnx.shape_inference.infer_shapes(regraft.optimize(before, "--target", target))
    [bias] = [node.input[5] for node in after.graph.node if node.op_type == "MultiHeadAttention"]
    [port] = [port for port in (*after.graph.input, *after.graph.value_info) if port.name == bias]
    assert [dim.dim_value for dim in port.type.tensor_type.shape.dim] == [3, heads, 4, 4]


def test_cuda_gets_no_operator_of_the_cpu_alone(regraft):
    after = fuse(regraft, LLAMA.model(), "--target=onnxruntime-cuda", LLAMA.feeds())
    assert count_operators(after)["MultiHeadAttention"] == 1


@pytest.mark.parametrize(
    ("layer", "operators"),
    [
        (Layer(), {"SkipLayerNormalization": 1, "BiasGelu": 1}),
        (LLAMA, {"SkipSimplifiedLayerNormalization": 2}),
    ],
)
def test_slow_operators_come_only_on_request(regraft, layer, operators):
    after = fuse(regraft, layer.model(), "--target=onnxruntime-compact", layer.feeds())
    assert operators.items() <= count_operators(after).items()
    assert not operators.keys() & count_operators(regraft.optimize(layer.model(), RUNTIME))


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize("activation", ["Relu", "Tanh", "LeakyRelu<alpha=0.2>", "HardSigmoid"])
def test_products_absorb_their_activation(regraft, activation, dtype):
    before = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        g ({dtype}[N,2,4,4] x, {dtype}[2,2,3,3] w, {dtype}[32,3] m) => ({dtype}[N,3] y) {{
            c = Conv<pads=[1,1,1,1]>(x, w)  a = {activation}(c)
            f = Flatten(a)  p = Gemm<alpha=0.1>(f, m)  y = {activation}(p)
        }}""")
    after = fuse(regraft, before, RUNTIME)
    assert count_operators(after) == {"FusedConv": 1, "Flatten": 1, "FusedGemm": 1}


def test_a_dynamically_quantized_product_is_one_node(regraft):
    before = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        g (float[N,S,3] x) => (float[N,S,2] y)
        <int8[3,2] w = {1, -20, 33, 4, -50, 60}, float[2] k = {0.01, 0.02}, float[2] b = {1, -2}> {
            q, scale, zero = DynamicQuantizeLinear(x)  p = MatMulInteger(q, w, zero)
            f = Cast<to=1>(p)  both = Mul(scale, k)  scaled = Mul(f, both)  y = Add(b, scaled)
        }""")
    after = fuse(regraft, before, RUNTIME)
    assert count_operators(after) == {"DynamicQuantizeMatMul": 1}


def test_products_that_share_a_quantized_input_keep_sharing_it(regraft):
    before = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        g (float[N,2] x) => (float[N,2] y, float[N,2] z)
        <int8[2,2] v = {1, -20, 33, 4}, int8[2,2] w = {-50, 60, 7, 8}, float k = {0.01}> {
            q, scale, zero = DynamicQuantizeLinear(x)  both = Mul(scale, k)
            p = MatMulInteger(q, v, zero)  f = Cast<to=1>(p)  y = Mul(f, both)
            r = MatMulInteger(q, w, zero)  g = Cast<to=1>(r)  z = Mul(g, both)
        }""")
    after = fuse(regraft, before, RUNTIME)
    assert count_operators(after) == {"DynamicQuantizeLinear": 1, "MatMulIntegerToFloat": 2}


def test_a_skip_connection_stays_out_of_its_convolution(regraft):
    """onnxruntime would keep that FusedConv out of its blocked layout, which slows a ResNet."""
    before = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        g (float[N,2,4,4] x, float[2,2,3,3] w) => (float[N,2,4,4] y) {
            c = Conv<pads=[1,1,1,1]>(x, w)  r = Relu(c)
            d = Conv<pads=[1,1,1,1]>(r, w)  s = Add(x, d)  y = Relu(s)
        }""")
    after = fuse(regraft, before, RUNTIME)
    assert count_operators(after) == {"FusedConv": 1, "Conv": 1, "Add": 1, "Relu": 1}


@pytest.mark.parametrize(("last", "guards"), [(0.5, 0), (np.nan, 1)])
def test_a_nan_in_a_large_weight_keeps_attention_s_guard(regraft, last, guards):
    before = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (int64[1,2,3] ids) => (float[1,2,3,8] y) <float zero = {0}> {
            x = Gather(table, ids)  k = Transpose<perm = [0,1,3,2]>(x)  s = MatMul(x, k)
            p = Softmax(s)  bad = IsNaN(p)  w = Where(bad, zero, p)  y = MatMul(w, x)
        }""")
    table = np.random.default_rng(0).normal(size=(4096, 8)).astype("float32")
    table[-1, -1] = last
    before.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    counts = count_operators(regraft.optimize(before, "--target=onnxruntime"))
    assert (counts["MultiHeadAttention"], counts["IsNaN"]) == (1, guards)
