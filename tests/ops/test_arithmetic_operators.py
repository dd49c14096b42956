"""Elementwise operators, casts, quantization, reductions and normalizations, where ONNX's own
cases do not reach: older opsets, broadcasting, integer limits, float16 and empty tensors."""

import itertools
import math

import numpy as np
import pytest
from onnx import TensorProto, helper

from support.batch import Batch
from support.judge import assert_same_value, run_model

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
SPECIALS = [0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3.5, 20, -20, np.inf, -np.inf, np.nan]
BROADCASTS = [
    ((), ()),
    ((2, 3), ()),
    ((1, 1, 1), (4,)),
    ((2, 1, 3), (4, 1)),
    ((2, 3, 700), (3, 1)),
    ((3, 1), (2, 1, 1100)),
    ((2, 1100), (1100,)),
    ((0, 3), (1, 3)),
    ((2, 1), (0,)),
]


@pytest.fixture
def batch(regraft):
    return Batch(regraft)


def limits(dtype):
    info = np.iinfo(dtype)
    near = {info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 7, info.bits, info.max - 1, info.max}
    return np.array(sorted(n for n in near if n >= info.min), dtype)


def wrapped(numbers, dtype):
    return np.array([n % 2**64 for n in numbers], "uint64").astype(dtype)


def quotient(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_unary_functions(batch, dtype):
    finite = batch.normal(3, 200, dtype=dtype) * 3
    exact = "Abs Neg Ceil Floor Round Reciprocal Sqrt Exp Log Erf Tanh Sigmoid Relu IsNaN IsInf"
    for op in exact.split():
        batch.add(op, np.array(SPECIALS, dtype))
    others = "Sign Sin Cos Atan Asinh Softplus Softsign Mish HardSwish Selu Elu Gelu"
    for op in exact.split() + others.split():
        batch.add(op, finite)
        batch.add(op, finite[:0])
    for op in ["LeakyRelu", "Elu", "ThresholdedRelu", "HardSigmoid", "Selu"]:
        batch.add(op, finite, alpha=0.7)
    batch.add("Gelu", finite, approximate="tanh")
    batch.compare(20)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int32", "int64"])
def test_broadcasting(batch, dtype):
    for left, right in BROADCASTS:
        x = np.asarray(batch.rng.uniform(-9, 9, left)).astype(dtype)
        y = np.asarray(batch.rng.uniform(1, 4, right)).astype(dtype)
        for op in [
            "Add",
            "Sub",
            "Mul",
            "Div",
            "Pow",
            "Min",
            "Max",
            "Equal",
            "Less",
            "GreaterOrEqual",
        ]:
            batch.add(op, x, y)
        batch.add("Mod", x, y, fmod=int(x.dtype.kind == "f"))
        batch.add("Max", y, y, x)
        batch.add("Min", x)
        batch.add("Where", x > 0, y, np.full((1,), 5, dtype))
        batch.add("Xor", x > 0, y > 2)
        if dtype == "float32":
            batch.add("Sum", y, y, x, y)
            batch.add("Mean", x, x)
    batch.compare(18)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_exact_at_their_limits(batch, dtype):
    bits = np.iinfo(dtype).bits
    meanings = [
        ("Add", {}, lambda x, y: x + y),
        ("Sub", {}, lambda x, y: x - y),
        ("Mul", {}, lambda x, y: x * y),
        ("Div", {}, quotient),
        ("Mod", {}, lambda x, y: x % y),
        ("Mod", {"fmod": 1}, lambda x, y: x - quotient(x, y) * y),
        ("Min", {}, min),
        ("Max", {}, max),
        ("Less", {}, lambda x, y: x < y),
        ("GreaterOrEqual", {}, lambda x, y: x >= y),
        ("BitShift", {"direction": "LEFT"}, lambda x, y: x << y if 0 <= y < bits else 0),
        ("BitShift", {"direction": "RIGHT"}, lambda x, y: x >> (y if 0 <= y < bits else bits)),
    ]
    xs = limits(dtype)
    ys = xs[xs != 0]
    for op, attributes, _ in meanings:
        batch.add(op, xs[:, None], ys, **attributes)
    batch.add("Abs", xs)
    batch.add("Clip", xs, xs[1], xs[-2])
    *results, magnitudes, clipped = batch.results(28)

    pairs = list(itertools.product(xs.tolist(), ys.tolist()))
    for got, (op, _, meaning) in zip(results, meanings, strict=True):
        assert_same_value(got.ravel(), wrapped([meaning(*p) for p in pairs], got.dtype), op)
    assert_same_value(magnitudes, wrapped(map(abs, xs.tolist()), dtype))
    assert_same_value(clipped, np.clip(xs, xs[1], xs[-2]))


def test_integer_powers_and_folds_are_exact(batch):
    big = np.array([2**62 + 1, 3, -5])
    batch.add("Pow", np.array([3, -1, -1, 2, 0]), np.array([39, -3, -4, -1, 0], "int8"))
    batch.add("ReduceSum", big)
    batch.add("ReduceProd", big)
    batch.add("CumSum", big, np.array(0), reverse=1)
    batch.add("ReduceMax", np.array([1, 2**64 - 1, 2**63], "uint64"))
    batch.add("ArgMax", np.array([2**62, 2**62 + 1, 2**62]))
    assert [got.tolist() for got in batch.results(18)] == [
        [3**39, -1, 1, 0, 1],
        [2**62 - 1],
        wrapped([math.prod(big.tolist())], "int64").tolist(),
        [2**62 - 1, -2, -5],
        [2**64 - 1],
        [1],
    ]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "cause"),
    [
        ("Div", ([1, 2], [1, 0]), {}, "division by zero"),
        ("Mod", ([1, 2], [0]), {}, "division by zero"),
        ("Pow", ([0], [-1]), {}, "division by zero"),
        ("Add", ([1, 2], [1, 2, 3]), {}, "broadcast"),
        ("Clip", ([1, 2], [1, 2]), {}, "min is not a scalar"),
        ("Gelu", ([1.0],), {"approximate": "fast"}, "approximate is neither"),
        ("ReduceSum", ([1], [1]), {}, "axis"),
        ("ArgMax", (np.zeros((0, 2)),), {}, "axis is empty"),
        ("CumSum", ([1], 2), {}, "axis"),
        ("NegativeLogLikelihoodLoss", ([[1.0, 2.0]], [2]), {}, "label 2 is not a class"),
        ("LayerNormalization", ([[1.0, 2.0]], [1.0] * 3), {}, "does not broadcast"),
        ("DequantizeLinear", (np.int8([[1, 2]]), np.float32([1] * 3)), {}, "scale has shape"),
    ],
)
def test_bad_operands_are_refused(batch, op, inputs, attributes, cause):
    batch.add(op, *inputs, **attributes)
    assert cause in batch.run(21, status=2).stderr


def test_clip_in_both_forms(regraft):
    x, old, new = np.array(SPECIALS, "float32"), Batch(regraft), Batch(regraft)
    for bounds in [{}, {"min": -1.0}, {"max": 2.0}, {"min": -1.0, "max": 2.0}]:
        old.add("Clip", x, **bounds)
        new.add(
            "Clip", x, *(np.float32(bounds[k]) if k in bounds else None for k in ["min", "max"])
        )
    new.add("Clip", x, np.float32(2), np.float32(-1))
    old.compare(7)
    new.compare(13)


def test_casts(batch):
    types = [*INTEGERS, "bool", "float16", "float32", "float64"]
    for source, target in itertools.product(types, types):
        x = limits(source) if source in INTEGERS else np.array([0, 0.4, 1.5, 2.5, 99.9], source)
        batch.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))
    batch.add("Cast", np.array(SPECIALS), to=TensorProto.BOOL)
    batch.compare(13)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_quantization_at_each_granularity(batch, dtype):
    shape = (3, 5, 600)
    x = np.round(batch.normal(*shape) * 400) / 4
    codes = batch.rng.integers(0, 127, shape).astype(dtype)
    layouts = [((), {})]
    for axis in [0, 1, -1]:
        layouts.append(((shape[axis],), {"axis": axis}))
        for block in [2, 7]:
            blocked = list(shape)
            blocked[axis] = math.ceil(shape[axis] / block)
            layouts.append((blocked, {"axis": axis, "block_size": block}))
    for scale_shape, attributes in layouts:
        scale = np.float32(batch.rng.choice([0.25, 0.5, 2], scale_shape))
        zero = batch.rng.integers(0, 9, scale_shape).astype(dtype)
        batch.add("QuantizeLinear", x, scale, zero, **attributes)
        batch.add("DequantizeLinear", codes, scale, zero, **attributes)
    for data in [x, abs(x), -abs(x), 0 * x]:
        batch.add("DynamicQuantizeLinear", data, outputs=3)
    batch.compare(21)


@pytest.mark.parametrize(
    ("opset", "dtype"), [(7, "float32"), (12, "int32"), (18, "float32"), (18, "float16")]
)
def test_reductions(batch, opset, dtype):
    names = ["Sum", "Mean", "Prod", "Min", "Max", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"]
    for shape, axes, keepdims in itertools.product(
        [(2, 3, 2), (1, 2, 1)], [None, [0], [1], [2], [2, 0], [0, 1]], [0, 1]
    ):
        x = batch.rng.uniform(1, 2 if "float" in dtype else 4, shape).astype(dtype)
        for name in names if "float" in dtype else names[:-2]:
            if opset < 18:
                batch.add(f"Reduce{name}", x, axes=axes, keepdims=keepdims)
            else:
                batch.add(f"Reduce{name}", x, axes, keepdims=keepdims)
        batch.add("ArgMin", x, axis=(axes or [0])[0], keepdims=keepdims)
    batch.compare(opset)


def test_reductions_of_long_and_empty_axes(batch):
    for name, axis in itertools.product(["Sum", "Min", "Max", "L2"], [0, -1]):
        for shape in [(3, 1300), (0, 3), (3, 0)]:
            batch.add(f"Reduce{name}", batch.normal(*shape), [axis % 2])
        batch.add(f"Reduce{name}", batch.normal(2, 3), np.int64([]), noop_with_empty_axes=-axis)
        batch.add(f"Reduce{name}", batch.normal())
    for axis, exclusive, reverse in itertools.product([0, 1, -1], [0, 1], [0, 1]):
        batch.add("CumSum", batch.normal(2, 3, 4), axis, exclusive=exclusive, reverse=reverse)
    batch.compare(18)


@pytest.mark.parametrize("opset", [7, 11, 13])
def test_softmax_flattens_before_13(batch, opset):
    for op, axis in itertools.product(["Softmax", "LogSoftmax", "Hardmax"], [None, 0, 1, 2]):
        batch.add(op, batch.normal(2, 3, 4) * 50, axis=axis)
        batch.add(op, batch.normal(2, 0, 4), axis=axis)
    batch.add("Softmax", np.float32([[0, -np.inf, 1]]))
    batch.compare(opset)


@pytest.mark.parametrize("opset", [7, 9, 15])
def test_batch_normalization(batch, opset):
    for shape in [(2, 3), (2, 3, 600), (1, 3, 2, 2)]:
        x = batch.normal(*shape)
        batch.add("BatchNormalization", x, *batch.normal(3, 3), abs(batch.normal(3)), epsilon=0.1)
        statistics = abs(batch.normal(4, *shape[1:]))
        if opset == 7:
            batch.add("BatchNormalization", x, *statistics, spatial=0)
        if opset == 15:
            batch.add("BatchNormalization", x, *abs(batch.normal(4, 3)), outputs=3, training_mode=1)
    batch.compare(opset)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_normalizations(batch, dtype):
    x = batch.normal(2, 4, 3, 5, dtype=dtype)
    for axis, shape in [(-1, (5,)), (2, (3, 5)), (1, (4, 1, 5)), (2, (1,)), (3, (2, 1, 3, 5))]:
        scale, bias = batch.normal(2, *shape, dtype=dtype)
        batch.add("LayerNormalization", x, scale, bias, axis=axis, outputs=3)
        batch.add("LayerNormalization", x, scale, axis=axis, epsilon=0.5)
        batch.add("RMSNormalization", x, scale, axis=axis)
    batch.add("InstanceNormalization", x, *batch.normal(2, 4, dtype=dtype))
    batch.add("LpNormalization", x, axis=1, p=1)
    batch.add("LRN", x, size=3, alpha=0.5)
    batch.compare(23)


def test_group_normalization_scales_groups_before_21(regraft):
    old, new = Batch(regraft), Batch(regraft)
    x, parameters = old.normal(2, 6, 5), old.normal(2, 3)
    old.add("GroupNormalization", x, *parameters, num_groups=3)
    new.add("GroupNormalization", x, *parameters.repeat(2, axis=1), num_groups=3)
    [wanted] = run_model(new.model(21), [{}])
    assert_same_value(old.results(18), list(wanted.values()))


def test_casts_to_narrow_integers_truncate_or_are_refused(regraft):
    within, beyond = Batch(regraft), Batch(regraft)
    within.add("Cast", np.float32([-8.9, -1, 0.5, 7.9]), to=TensorProto.INT4)
    assert within.results(21)[0].astype("int8").tolist() == [-8, -1, 0, 7]
    beyond.add("Cast", np.float32([8]), to=TensorProto.INT4)
    assert "beyond the range of i4" in beyond.run(21, status=3).stderr
