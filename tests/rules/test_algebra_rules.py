"""The rules for convolutions, products, activations and arithmetic, judged by onnxruntime."""

from itertools import permutations, product

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from support.sweep import Sweep

TYPES = pytest.mark.parametrize("dtype", ["float32", "float16"])


def batch_norm(g, x, channels):
    lists = g.normal(channels), g.normal(channels), g.normal(channels), g.positive(channels)
    return g("BatchNormalization", x, *lists, epsilon=g.pick(1e-5, 0.25))


def channel_step(g, x, channels, spatial, ops=("Add", "Sub", "Mul", "Div", "norm")):
    op = g.pick(*ops)
    if op == "norm":
        return batch_norm(g, x, channels)
    c = g.positive(*g.pick((), (channels, *[1] * spatial), (1, channels, *[1] * spatial)))
    return g.either(op, x, c) if op in ("Add", "Mul") else g(op, x, c)


@pytest.mark.parametrize("opset", [11, 22])
def test_convolutions_absorb_what_is_done_to_their_channels(regraft, opset):
    g = Sweep(regraft, opset)
    for op, spatial, group in [*product(["Conv", "ConvTranspose"], [1, 2, 3], [1, 2, 3])] * 3:
        inputs, outputs = g.sizes(2, 1, 3)
        filters = (outputs * group, inputs) if op == "Conv" else (inputs * group, outputs)
        padding = g.pick(0, 1)
        steps = ("Add", "Sub", "Mul", "Div") if op == "Conv" and not padding else ("Mul", "Div")
        x = g.input(g.normal(2, inputs * group, *[4] * spatial), dynamic=[0])
        x = channel_step(g, x, inputs * group, spatial, steps)
        w, b = g.normal(*filters, *[2] * spatial), g.pick(None, g.normal(outputs * group))
        y = g(
            op, x, w, b, group=group, pads=[padding] * 2 * spatial, strides=g.sizes(spatial, 1, 2)
        )
        for _ in range(2):
            y = channel_step(g, y, outputs * group, spatial)
    assert g.optimize() == {"Conv": 27, "ConvTranspose": 27}


def test_normalizations_absorb_what_is_done_to_their_channels(regraft):
    g = Sweep(regraft)
    for _ in range(12):
        x = g.input(g.normal(2, 3, 3))
        for y in batch_norm(g, x, 3), g("InstanceNormalization", x, g.normal(3), g.normal(3)):
            channel_step(g, channel_step(g, y, 3, 1), 3, 1)
    assert g.optimize() == {"BatchNormalization": 12, "InstanceNormalization": 12}


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_a_product_absorbs_what_is_done_to_its_columns(regraft, target):
    g = Sweep(regraft)
    for _ in range(60):
        x, w = g.input(g.normal(3, 3)), g.normal(3, 3)
        bias = g.pick(None, g.normal(3), g.normal(3, 1), g.normal(3, 3), g.normal())
        flags = {"transA": g.pick(0, 1), "transB": g.pick(0, 1), "alpha": 0.5, "beta": 2.0}
        y = g("Gemm", x, w, bias, **flags) if g.pick(0, 1, 1) else g("MatMul", x, w)
        y = channel_step(g, channel_step(g, y, 3, 0), 3, 0)
        if g.pick(0, 1):
            g("Transpose", y)
    counts = g.optimize("--target", target)
    assert counts.total() == counts["Gemm"] + counts["MatMul"] == 60


def test_a_large_shared_weight_is_not_copied(regraft):
    g = Sweep(regraft)
    w = g("Constant", value=numpy_helper.from_array(g.normal(32, 32, 3)))
    for _ in range(2):
        batch_norm(g, g("Conv", g.input(g.normal(1, 32, 4)), w), 32)
    assert g.optimize()["BatchNormalization"] == 2


def test_windows_absorb_a_pad_only_where_that_is_exact(regraft):
    g = Sweep(regraft)
    kinds = ["Conv", "AveragePool", "MaxPool"]
    for op, fill, rectified in [*product(kinds, [0, -np.inf, 0.5], [False, True])] * 8:
        x = g.input(g.normal(1, 2, 5, 6) - 1)
        before, after = g.sizes(2, 0, 2), g.sizes(2, 0, 1)
        x = g("Pad", g("Relu", x) if rectified else x, [0, 0, *before, 0, 0, *after], fill)
        modes = [{"auto_pad": "VALID"}, {"auto_pad": "SAME_UPPER"}]
        window = g.pick({}, {"pads": g.sizes(4, 0, 1)}, *modes) | {"strides": g.sizes(2, 1, 2)}
        if op == "Conv":
            g(op, x, g.positive(2, 2, 3, 3), **window)
            continue
        window |= {"count_include_pad": g.pick(0, 1)} if op == "AveragePool" else {}
        g(op, x, kernel_shape=[3, 3], ceil_mode=g.pick(0, 0, 1), **window)
    assert 80 <= g.optimize()["Pad"] <= 120


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_chain_of_clamps_is_one(regraft, dtype):
    g = Sweep(regraft, dtype=dtype)
    for _ in range(100):
        x = g.special() if dtype == "float32" else g.input(g.normal(4, 6) * 2)
        for op in (g.pick("Relu", "Min", "Max", "Clip") for _ in range(3)):
            low, high = g.sizes(2, -2, 2)
            bounds = {"Relu": [], "Clip": [g.pick(low, None), g.pick(high, None)]}.get(op, [low])
            x = g(op, x, *bounds)
    assert g.optimize().total() == 100


def gelus(g):
    def erf(x):
        return g("Erf", g("Div", x, 2**0.5) if g.pick(0, 1) else g.either("Mul", x, 0.5**0.5))

    def tanh(x):
        cube = g("Pow", x, 3) if g.pick(0, 1) else g("Mul", x, g("Mul", x, x))
        inner = g.either("Add", x, g.either("Mul", cube, 0.044715))
        return g("Tanh", g.either("Mul", inner, (2 / np.pi) ** 0.5))

    for gate, order in product([erf, tanh], permutations(range(3))):
        x = g.special()
        factors = [x, 0.5, g.either("Add", gate(x), 1)]
        a, b, c = (factors[i] for i in order)
        g.either("Mul", g("Mul", a, b), c)


@TYPES
@pytest.mark.parametrize(
    ("opset", "target", "wanted"),
    [(20, "onnx", {"Gelu": 12}), (13, "onnxruntime", {"Gelu": 6, "FastGelu": 6})],
)
def test_gelu_in_any_order(regraft, dtype, opset, target, wanted):
    g = Sweep(regraft, opset, dtype)
    gelus(g)
    assert g.optimize("--target", target) == wanted


@TYPES
def test_other_activations(regraft, dtype):
    g = Sweep(regraft, dtype=dtype)
    x = g.special()
    g("Div", g("Mul", x, g("Min", g("Relu", g("Add", x, 3)), 6)), 6)
    g("Clip", g("Add", g("Mul", g.special(), 0.25), 0.5), 0, 1)
    g("Reciprocal", g("Add", 1, g("Exp", g("Neg", x))))
    g("Div", x, g("Add", g("Abs", x), 1))
    g("Mul", x, g("Tanh", g("Softplus", x)))
    g("Max", x, g("Mul", x, 0.125))
    fused = ["HardSwish", "HardSigmoid", "Sigmoid", "Softsign", "Mish", "LeakyRelu"]
    assert g.optimize() == dict.fromkeys(fused, 1)


@pytest.mark.parametrize("opset", [13, 18])
def test_softmax_along_each_axis(regraft, opset):
    g = Sweep(regraft, opset)
    for axis, logarithm in product([0, 1, -1], [False, True]):
        x = g.input(np.where(np.eye(4), -np.inf, g.normal(4, 4)).astype("float32"))
        e = g("Exp", g("Sub", x, g.reduce("ReduceMax", x, [axis])))
        y = g("Div", e, g.reduce("ReduceSum", e, [axis]))
        if logarithm:
            g("Log", y)
    assert g.optimize() == {"Softmax": 3, "LogSoftmax": 3}


@TYPES
@pytest.mark.parametrize("opset", [17, 18])
def test_layer_norm_with_and_without_scale_and_bias(regraft, opset, dtype):
    g = Sweep(regraft, opset, dtype)
    for axes, scaled, biased in product([[-1], [2], [1, 2], [-1, -2]], [0, 1], [0, 1]):
        x = g.input(g.normal(2, 3, 8), dynamic=[0])
        d = g("Sub", x, g.reduce("ReduceMean", x, axes))
        variance = g.reduce("ReduceMean", g("Pow", d, 2) if g.pick(0, 1) else g("Mul", d, d), axes)
        y = g("Div", d, g("Sqrt", g.either("Add", variance, 0.01)))
        shape = (*g.pick((), (1,)), *(3, 8)[-len(axes) :])
        y = g.either("Mul", y, g.normal(*shape)) if scaled else y
        if biased:
            g.either("Add", y, g.normal(*shape))
    assert g.optimize() == {"LayerNormalization": 16}


def random_einsum(g):
    terms = ["".join(g.rng.permutation(list("abcd"))[: g.pick(1, 2, 2, 3)]) for _ in range(2)]
    terms = terms[: g.pick(1, 2, 2, 2)]
    labels = g.rng.permutation(sorted(set("".join(terms))))
    result = "".join(labels[g.pick(0, 1, 1) :])
    operands = [g.input(g.normal(*[3] * len(term))) for term in terms]
    g("Einsum", *operands, equation=f"{','.join(terms)}->{result}")


def test_einsum(regraft):
    g = Sweep(regraft)
    for _ in range(300):
        random_einsum(g)
    counts = g.optimize()
    assert all(counts[op] for op in ("MatMul", "Gemm", "Mul", "ReduceSum", "Transpose", "Einsum"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_arithmetic_with_constants(regraft, dtype):
    g = Sweep(regraft, dtype=dtype)
    for _ in range(200):
        x = g.input(g.sizes(6, -9, 9)) if dtype == "int64" else g.special()
        for op in (g.pick("Add", "Sub", "Mul", "Div", "Neg") for _ in range(4)):
            numbers = (1, -1, 2, 3) if op == "Div" else (0, 1, -1, 2, 3)
            c = np.full(g.pick((), (), (6,), (2, 1, 1)), g.pick(*numbers), dtype)
            x = g(op, x) if op == "Neg" else g(op, x, c) if op == "Div" else g.either(op, x, c)
    assert g.optimize().total() < 650


def test_an_epsilon_and_a_rounding_trick_survive(regraft):
    g = Sweep(regraft)
    g("Log", g("Add", g("Add", g.input(np.float32([-1, 0])), 1), 1e-9))
    g("Sub", g("Add", g.input(np.float32([0.4, 1.7])), 12582912), 12582912)
    assert g.optimize() == {"Add": 3, "Log": 1, "Sub": 1}


def test_comparisons_keep_their_answer_for_nan(regraft):
    g = Sweep(regraft)
    x, y = g.special(), g.special()
    g("Or", g("Equal", y, x), g("Greater", x, y))
    g("Or", g("Less", x, 1), g("Equal", x, 1))
    g("Not", g("Equal", x, x))
    g("Not", g("Less", y, 0))
    assert g.optimize() == dict.fromkeys(
        ["GreaterOrEqual", "LessOrEqual", "IsNaN", "Not", "Less"], 1
    )


def test_constant_conditions_keep_their_broadcast(regraft):
    g = Sweep(regraft)
    for op, value, shape in product(
        ["And", "Or", "Xor", "Where"], [False, True], [(), (3,), (2, 3)]
    ):
        c, x = np.full(shape, value), g.input(g.normal(3))
        y = g("Where", c, x, g("Neg", x)) if op == "Where" else g.either(op, g("Less", x, 0), c)
        g("Cast", y, to=TensorProto.DOUBLE)
    counts = g.optimize()
    assert counts["Where"] <= 2 and counts["And"] + counts["Or"] <= 4


def test_reshapes_around_a_product_go_only_where_it_needs_none(regraft):
    g = Sweep(regraft)
    for left, right, out in product([(2, 3), (3, 2), (6,)], repeat=3):
        a, b = g.input(g.normal(*left, 4, 5)), g.input(g.normal(*right, 5, 2))
        y = g("MatMul", g("Reshape", a, [1, 6, 4, 5]), g("Reshape", b, [1, 6, 5, 2]))
        g("Reshape", y, [*out, 4, 2])
    assert g.optimize() == {"MatMul": 27, "Reshape": 3 * 24}


def test_a_cast_fill_and_a_scatter_that_overwrites_everything(regraft):
    g = Sweep(regraft)
    sizes, value = g("Shape", g.input(g.normal(2, 3), [0])), numpy_helper.from_array(g.normal(1))
    g("Cast", g("ConstantOfShape", sizes, value=value), to=TensorProto.FLOAT16)
    for rows in [0, 1, 2], [2, 1, 0], [0, 1]:
        updates = g("Abs", g.input(g.normal(len(rows), 4)))
        g("ScatterND", g.input(g.normal(3, 4)), np.reshape(rows, (-1, 1)), updates)
    assert g.optimize() == {"Shape": 1, "Expand": 1, "Abs": 3, "ScatterND": 2}
