"""Models that exercise every lowering, for `regraft verify MODEL --backend cuda`.

Every node of every case must run on the device. The tests run them on the stand-in for a GPU, and
the GPU bundle holds the same ones: `python -m support.cuda_cases FOLDER` writes them all,
and a model to time.
"""

import sys
from itertools import permutations, product
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from support.batch import Batch

BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
FLOATS = ["float16", BFLOAT16, "float32", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
BYTES = ["int8", "uint8"]
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -3.0, 20.0, 1e-3, np.inf, -np.inf, np.nan]
BROADCASTS = [
    ((2, 3, 4), (2, 3, 4)),
    ((2, 3, 4), (4,)),
    ((3, 1), (2, 1, 5)),
    ((), (7,)),
    ((5,), ()),
]
PRODUCTS = [
    ((4,), (4,)),
    ((4,), (2, 3, 4, 8)),
    ((2, 3, 6, 4), (4,)),
    ((2, 3, 6, 4), (4, 8)),
    ((6, 4), (2, 3, 4, 8)),
    ((2, 1, 6, 4), (1, 3, 4, 8)),
    ((2, 3, 5, 1), (3, 1, 7)),
    ((1, 1), (1, 1)),
    ((3, 5, 7), (3, 7, 3)),
    ((2, 70, 132), (132, 96)),
    ((3, 0), (0, 5)),
    ((0, 3, 4), (1, 4, 5)),
]
MS = {"domain": "com.microsoft"}
CASES = {}


def case(opset):
    def register(fill):
        CASES[fill.__name__] = (fill, opset)
        return fill

    return register


def ints(*numbers):
    return np.array(numbers, "int64")


def any_numbers(b, shape, dtype):
    if dtype == "bool":
        return np.asarray(b.rng.random(shape) < 0.5)
    return b.integers(*shape, dtype=dtype) if dtype in INTEGERS else b.normal(*shape, dtype=dtype)


# ---- Elementwise ----


@case(29)
def unary(b):
    names = """Abs Neg Sign Ceil Floor Round Reciprocal Sqrt Exp Expm1 Log Log1p Erf Sin Cos Tan
        Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh IsNaN IsInf Relu LeakyRelu ThresholdedRelu
        Elu Celu Selu Sigmoid HardSigmoid Swish HardSwish Softplus Softsign Mish Gelu Shrink"""
    for name, dtype in product(names.split(), FLOATS):
        if name != "Shrink" or dtype is not BFLOAT16:
            b.add(name, np.concatenate([SPECIAL, 2 * b.normal(600)]).astype(dtype))
    for name, dtype in product(["Abs", "Neg", "Sign", "Relu", "BitwiseNot"], SIGNED):
        b.add(name, np.append(b.integers(50, dtype=dtype), np.iinfo(dtype).min).astype(dtype))
    b.add("Not", any_numbers(b, (9,), "bool"))
    b.add("IsInf", np.float32(SPECIAL), detect_negative=0)
    b.add("Gelu", b.normal(40), approximate="tanh")
    b.add("HardSigmoid", b.normal(40), alpha=0.7, beta=0.1)
    b.add("Exp", b.normal(0, 3))


@case(29)
def binary(b):
    names = ["Add", "Sub", "Mul", "Div", "Min", "Max"]
    names += ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
    for name, dtype in product(names, FLOATS + INTEGERS):
        x, y = (any_numbers(b, shape, dtype) for shape in b.pick(*BROADCASTS))
        b.add(name, x, np.where(y == 0, 1, y).astype(dtype))
    for name in [*names, "Pow", "PRelu", "SwiGLU", "GeGLU"]:
        b.add(name, *np.float32(np.meshgrid(SPECIAL, SPECIAL)))
    for name, dtype in product(["BitwiseAnd", "BitwiseOr", "BitwiseXor"], INTEGERS):
        b.add(name, *(b.integers(*shape, dtype=dtype) for shape in b.pick(*BROADCASTS)))
    for name, shapes in product(["And", "Or", "Xor", "Equal"], BROADCASTS):
        b.add(name, *(any_numbers(b, shape, "bool") for shape in shapes))
    for direction in ("LEFT", "RIGHT"):
        shifts = np.uint64([0, 1, 31, 63])
        b.add("BitShift", b.integers(5, 1, dtype="uint64"), shifts, direction=direction)
    b.add("Pow", ints(-3, -1, 2, 7)[:, None], ints(0, 1, 2, 5, 40, -1))
    b.add("Pow", b.normal(6), np.int32(3))
    b.add("Pow", np.int32([2, 9, 10]), np.float32(0.5))
    b.add("Pow", np.arange(30)[:, None] ** 4, np.float32([0.25, 0.5, 0.75, 1, 1.5]))
    b.add("Pow", np.arange(-30, 30)[:, None], np.arange(10.0))
    b.add("Add", b.normal(2, 1, 2, 1, 2, 1, 2, 1, 2), b.normal(2, 1, 2, 1, 2, 1, 2, 1))


@case(29)
def division_of_negative_numbers(b):
    for dtype in FLOATS + SIGNED:
        x, y = np.array([[-7], [-6], [-1], [0], [5], [7]], dtype), np.array([-3, -1, 2, 3], dtype)
        b.add("Div", x, y)
        b.add("Mod", x, y, fmod=0)
        b.add("Mod", x, y, fmod=1)
    for name in ("Div", "Mod"):
        b.add(name, ints(np.iinfo("int64").min, 3), ints(-1))


@case(21)
def folds_of_inputs_and_clip(b):
    for name, dtype, count in product(["Min", "Max", "Sum", "Mean"], FLOATS, [1, 2, 4]):
        shapes = [(3, 1), (4,), (), (2, 3, 4)][:count]
        b.add(name, *(b.normal(*shape, dtype=dtype) for shape in shapes))
    b.add("Max", *b.integers(3, 5, dtype="uint64"))
    for dtype, bounds in product(FLOATS + SIGNED, [(-1, 1), (None, 0), (0, None), (2, -2)]):
        x = np.array(SPECIAL, dtype) if dtype in FLOATS else b.integers(20, dtype=dtype)
        b.add("Clip", x, *(None if end is None else np.array(end, dtype) for end in bounds))


@case(21)
def casts_and_choices(b):
    dtypes = [*FLOATS, *INTEGERS, "bool"]
    for source, target in product(dtypes, repeat=2):
        x = any_numbers(b, (30,), source)
        if source in FLOATS:  # in range of every type
            x = np.abs(x.astype("float32") * 30).clip(0, 127).astype(source)
        b.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))
    for dtype in FLOATS:
        b.add("CastLike", np.float64([*SPECIAL, 1e-7, 1e30, 65519.9, 65520]), np.zeros(70, dtype))
    b.add("Cast", ints(2**60 + 2**36 + 1, -5), to=TensorProto.FLOAT)
    for dtype in dtypes:
        yes, no = (any_numbers(b, shape, dtype) for shape in b.pick(*BROADCASTS))
        b.add("Where", any_numbers(b, (2, 1, 1, 1), "bool"), yes, no)


@case(17)
def onnxruntime_activations(b):
    for dtype in ("float16", "float32"):
        x, bias = b.normal(2, 3, 7, dtype=dtype), b.normal(7, dtype=dtype)
        for name, *rest in [["Gelu"], ["QuickGelu"], ["FastGelu"], ["FastGelu", bias]]:
            b.add(name, x, *rest, **MS)
        b.add("BiasGelu", x, bias, **MS)


# ---- Moves ----


@case(21)
def views(b):
    for dtype in ["bool", "float16", "float32", "int64"]:
        x = any_numbers(b, (2, 8, 2, 4), dtype)
        for perm in permutations(range(4)):
            b.add("Transpose", x, perm=perm)
        b.add("Identity", x)
        b.add("Reshape", x, ints(0, -1, 2))
        b.add("Flatten", x, axis=2)
        b.add("Unsqueeze", x, ints(0, -1))
        b.add("Squeeze", x[:1], ints(0))
        b.add("Expand", x[:, :1], ints(3, 1, 5, 1, 1))
        b.add("Tile", x, ints(2, 1, 3, 1))
        b.add("DepthToSpace", x, blocksize=2, mode="CRD")
        b.add("SpaceToDepth", x, blocksize=2)
        b.add("Slice", x, ints(1, -1), ints(7, -9), ints(1, 3), ints(2, -1))
        b.add("Slice", x, ints(0), ints(1))
        b.add("Slice", x, ints(5), ints(2), ints(1))
        b.add("Split", x, ints(3, 0, 5), axis=1, outputs=3)
        b.add("Concat", x, x[:, :0], x[:, :1], *[x] * 33, axis=1)
        b.add("Pad", x, ints(0, 1, -1, 2, 1, -3, 0, 0), np.ones((), dtype))
        b.add("Pad", x, ints(2, 1), None, ints(-1))
        b.add("Trilu", x, ints(1).reshape(()))
        b.add("Trilu", x.reshape(2, 8, 8), upper=0)


@case(21)
def generators(b):
    b.add("ConstantOfShape", ints(3, 50))
    b.add("ConstantOfShape", ints(2, 0), value=helper.make_tensor("", TensorProto.INT8, [1], [-3]))
    b.add("ConstantOfShape", ints(5), value=helper.make_tensor("", TensorProto.INT64, [1], [2**60]))
    for dtype, numbers in [("int64", (2**60, 2**60 - 900, -7)), ("float32", (0.1, 99, 0.3))]:
        b.add("Range", *(np.array(number, dtype) for number in numbers))


@case(21)
def picks(b):
    for dtype in ["uint8", "float16", "float32", "int64"]:
        x = any_numbers(b, (4, 5, 6), dtype)
        for axis in range(3):
            indices = b.rng.integers(-4, 4, (3, 2, 4))
            b.add("Gather", x, indices, axis=axis)
            b.add("Gather", x, np.int32(-1), axis=axis)
            b.add("GatherElements", x, indices, axis=axis)
            b.add("ScatterElements", x, indices, any_numbers(b, (3, 2, 4), dtype), axis=axis)
        b.add("Gather", x, ints())
        b.add("GatherND", x, b.rng.integers(0, 5, (4, 3, 1)), batch_dims=1)
        b.add("ScatterND", x, b.rng.integers(0, 3, (20, 2)), any_numbers(b, (20, 6), dtype))


@case(21)
def sequences(b):
    for split, keep in [(None, 0), (None, 1), (np.int64(2), 1), (ints(1, 0, 4), 1)]:
        b.add("SplitToSequence", b.normal(3, 5, 2), split, axis=1, keepdims=keep)
        pieces = b.nodes[-1].output[0]
        b.add("SequenceAt", None, np.int64(-1))
        b.nodes[-1].input[0] = pieces


# ---- Reductions ----


@case(29)
def reductions(b):
    names = ["Sum", "Mean", "Prod", "Min", "Max", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"]
    for name, dtype, axes in product(names, FLOATS, [(0,), (-1,), (0, 2), (1, 2), ()]):
        x = (b.rng.random((3, 40, 5)) + 0.5).astype(dtype)
        b.add(f"Reduce{name}", x, ints(*axes), keepdims=b.pick(0, 1))
    for name, dtype in product(names[:7], ["int32", "int64", "uint64"]):
        b.add(f"Reduce{name}", b.integers(4, 100, dtype=dtype), ints(1))
    for name in ("Min", "Max"):
        b.add(f"Reduce{name}", b.rng.random((9, 3)) < 0.5, ints(1))
        b.add(f"Reduce{name}", np.float32([SPECIAL, range(len(SPECIAL))]), ints(1))
    for name in ("Sum", "Prod", "Min", "Max"):
        b.add(f"Reduce{name}", b.normal(3, 0), ints(1))
        b.add(f"Reduce{name}", b.normal(3, 0), ints(0))
    b.add("ReduceSum", b.normal(2, 70001), ints(1))
    b.add("ReduceSumSquare", b.normal(6), ints(), noop_with_empty_axes=1)
    b.add("ReduceL2", np.int32([[3, 4], [1, 1]]), ints(1))


@case(29)
def positions_and_scans(b):
    ties = np.float32(b.rng.integers(0, 3, (4, 50, 3)))
    ties[1, [7, 20], 0] = np.nan
    for name, axis, last in product(["ArgMax", "ArgMin"], range(3), [0, 1]):
        for x in (ties, b.integers(4, 5, 3, dtype="uint64")):
            b.add(name, x, axis=axis, select_last_index=last, keepdims=b.pick(0, 1))
    flags = product([0, 1], repeat=2)
    for (exclusive, reverse), dtype, axis in product(flags, ["float16", "int32"], range(3)):
        for name in ("CumSum", "CumProd"):
            x = any_numbers(b, (3, 7, 1), dtype)
            b.add(name, x, np.int64(axis), exclusive=exclusive, reverse=reverse)
    b.add("LogCumSumExp", 50 * b.normal(3, 9), axis=1)
    b.add("CumSum", b.normal(2, 0), np.int64(1), reverse=1)


@case(23)
def normalizations(b):
    for dtype, axis in product(FLOATS, range(3)):
        x = (3 * b.normal(2, 6, 40) + 5).astype(dtype)
        scale, bias = (b.normal(*x.shape[axis:], dtype=dtype) for _ in range(2))
        for name in ("Softmax", "LogSoftmax", "LpNormalization"):
            b.add(name, x, axis=axis)
        b.add("LayerNormalization", x, scale, bias, axis=axis, outputs=3)
        b.add("LayerNormalization", x, b.normal(40, dtype=dtype), axis=axis - 3, epsilon=0.1)
        b.add("RMSNormalization", x, scale, axis=axis)
        lists = [b.normal(6, dtype=dtype) for _ in range(3)]
        b.add("BatchNormalization", x, *lists, (b.rng.random(6) + 0.1).astype(dtype))
        b.add("InstanceNormalization", x, *lists[:2])
        b.add("GroupNormalization", x, *lists[:2], num_groups=axis + 1)
        b.add("MeanVarianceNormalization", x, axes=[axis, 2][: 1 + (axis < 2)])
        b.add("LRN", x, size=[1, 4, 2**40][axis], alpha=[0.1, 0.5, 2.0**36][axis], bias=2.0)
    for name in ("Softmax", "LogSoftmax"):
        b.add(name, np.float32([[0, -50, -np.inf], [1e4, 1e4, -1e4], [np.nan, 0, 1]]))
        b.add(name, b.normal(0, 3))
    b.add("LpNormalization", np.float32([[0, 0], [3, -4]]), p=1)


@case(11)
def older_operators(b):
    b.add("Softmax", b.normal(2, 3, 4), axis=1)
    b.add("ReduceMean", b.normal(2, 3, 4), axes=[0, -1])
    b.add("Split", b.normal(6, 2), split=[2, 4], outputs=2)
    b.add("Gemm", b.normal(3, 4), b.normal(4, 5), b.normal(5))


@case(17)
def onnxruntime_normalizations(b):
    for dtype, has_bias in product(["float16", "float32"], [False, True]):
        x, skip = b.normal(2, 2, 3, 20, dtype=dtype)
        gamma, beta, bias = b.normal(3, 20, dtype=dtype)
        bias = bias if has_bias else None
        b.add("SkipLayerNormalization", x, skip, gamma, beta, bias, outputs=4, **MS)
        b.add("SkipSimplifiedLayerNormalization", x, skip[0], gamma, bias, outputs=4, **MS)
        b.add("SimplifiedLayerNormalization", x, gamma, outputs=2)


# ---- Products ----


@case(21)
def products(b):
    for shapes, dtype in product(PRODUCTS, [*FLOATS, "int32", "uint64"]):
        b.add("MatMul", *(any_numbers(b, shape, dtype) for shape in shapes))
    b.add("MatMul", b.normal(66000, 1, 2), b.normal(66000, 2, 1))
    for dtype in FLOATS:  # a sum in half precision would stop at 2048 or sooner
        b.add("MatMul", np.ones((8, 4096), dtype), np.ones((4096, 8), dtype))
    near_one = 1 + b.rng.integers(1, 9, (64, 64)).astype("float32") / 2**14
    b.add("MatMul", near_one, np.eye(64, dtype="float32"))  # TF32 would round these to 1


@case(21)
def gemm(b):
    biases = [None, (), (8,), (1, 8), (3, 1), (3, 8)]
    for dtype, flip_a, flip_b, bias in product(FLOATS, [0, 1], [0, 1], biases):
        x, y = b.normal(3, 4, dtype=dtype), b.normal(4, 8, dtype=dtype)
        c = None if bias is None else b.normal(*bias, dtype=dtype)
        factors = {"alpha": b.pick(1.0, -0.5), "beta": b.pick(1.0, 1.0, 0.0, 3.0)}
        operands = (x.T if flip_a else x, y.T if flip_b else y, c)
        b.add("Gemm", *operands, transA=flip_a, transB=flip_b, **factors)
    for dtype, (rows, columns) in product(FLOATS, [(1, 8), (3, 1), (1, 1)]):
        shapes = [(rows, 4), (4, columns), (columns,)]  # cuBLASLt may refuse the bias for these
        b.add("Gemm", *(b.normal(*shape, dtype=dtype) for shape in shapes))
    b.add("Gemm", b.normal(3, 0), b.normal(0, 5), b.normal(5), beta=2.0)
    b.add("Gemm", np.float32([[np.inf], [1]]), np.float32([[1, 2]]), alpha=0.0)
    b.add("Gemm", b.normal(1, 2), b.normal(2, 2), np.float32([np.nan, 1]), beta=0.0)
    b.add("Gemm", *b.integers(3, 4, 4, dtype="int64"), alpha=3.0, beta=-2.0)


@case(17)
def onnxruntime_products(b):
    def stored(x, flipped, batch_moved):
        x = x.swapaxes(-1, -2) if flipped else x
        return np.moveaxis(x, -2, 0) if batch_moved else x

    batches = [((2, 3), (2, 3)), ((2, 1), (1, 3)), ((4,), (1,))]
    for (p, q), flags in product(batches, product([0, 1], repeat=4)):
        dtype = b.pick(*FLOATS)
        x, y = b.normal(*p, 5, 4, dtype=dtype), b.normal(*q, 4, 6, dtype=dtype)
        options = dict(zip(["transA", "transBatchA", "transB", "transBatchB"], flags, strict=True))
        operands = stored(x, *flags[:2]), stored(y, *flags[2:])
        b.add("FusedMatMul", *operands, alpha=b.pick(1.0, 0.125), **options, **MS)
    for dtype in ("float16", "float32"):
        operands = [b.normal(*shape, dtype=dtype) for shape in [(3, 4), (4, 5), (5,)]]
        b.add("FusedGemm", *operands, activation="LeakyRelu", activation_alpha=0.1, **MS)
        operands = [b.normal(*s, dtype=dtype) for s in [(2, 3, 6), (4, 3, 3), (4,), (2, 4, 4)]]
        b.add("FusedConv", *operands, activation="Relu", **MS)


@case(21)
def quantized_products(b):
    for (p, q), first, second in product(PRODUCTS, BYTES, BYTES):
        x, y = b.integers(*p, dtype=first), b.integers(*q, dtype=second)
        rows = b.pick((), p[-2:-1]) if len(p) > 1 else ()
        columns = b.pick((), q[-1:]) if len(q) > 1 else ()
        x_zero, y_zero = b.integers(*rows, dtype=first), b.integers(*columns, dtype=second)
        b.add("MatMulInteger", x, y)
        b.add("MatMulInteger", x, y, x_zero, y_zero)
        x_scale, y_scale = (np.float32(b.rng.random(shape) / 20) for shape in (rows, columns))
        result = np.float32(0.3), b.integers(dtype=first)
        b.add("QLinearMatMul", x, x_scale, x_zero, y, y_scale, y_zero, *result)
    lowest, one, zero = np.full((4, 2**17 + 4), -128, "int8"), np.float32(1), np.int8(0)
    b.add("MatMulInteger", lowest, lowest.T)  # the sums pass 32 bits
    b.add("QLinearMatMul", lowest, one, zero, lowest.T, one, zero, np.float32(2**25), zero)


@case(21)
def quantization(b):
    for dtype, shape in product([*BYTES, "int16"], [(), (3,)]):
        scale, zero = np.float32(b.rng.random(shape) / 30 + 0.01), b.integers(*shape, dtype=dtype)
        b.add("QuantizeLinear", b.normal(2, 3, 50), scale, zero)
        b.add("DequantizeLinear", b.integers(2, 5, 3, dtype=dtype), scale, zero, axis=-1)
    b.add("QuantizeLinear", np.float16([0.5, 1.5, 2.5, -3, 300]), np.float16(1))
    for x in (b.normal(3, 70), abs(b.normal(9)), -abs(b.normal(9)), np.zeros(4, "float32")):
        b.add("DynamicQuantizeLinear", x, outputs=3)


@case(29)
def einsum(b):
    equations = {
        "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)],
        "bqhd,bkhd->bhqk": [(2, 3, 4, 5), (2, 6, 4, 5)],
        "...ij,...j->i...": [(2, 1, 3, 4), (5, 4)],
        "i,j": [(3,), (4,)],
        "ii,i": [(4, 4), (4,)],
        "ijk->ki": [(2, 3, 4)],
        "ii": [(3, 3)],
    }
    for (equation, shapes), dtype in product(equations.items(), ["float16", "float32", "int32"]):
        b.add("Einsum", *(any_numbers(b, shape, dtype) for shape in shapes), equation=equation)


# ---- Windows ----


def random_window(b, rank):
    """A kernel's shape, an image's, and attributes under which every window meets the image."""
    kernel, dilations = b.sizes(rank, 1, 3), b.sizes(rank, 1, 2)
    pads = [b.sizes(1, 0, size - 1)[0] for size in kernel * 2]
    options = {"strides": b.sizes(rank, 1, 3), "dilations": dilations, "pads": pads}
    return kernel, b.sizes(rank, 5, 8), options


@case(22)
def convolutions(b):
    for dtype, rank, (groups, inputs) in product(FLOATS, [1, 2, 3], [(1, 3), (2, 2), (4, 1)]):
        kernel, image, options = random_window(b, rank)
        x = b.normal(2, groups * inputs, *image, dtype=dtype)
        w = b.normal(groups * inputs, inputs, *kernel, dtype=dtype)
        bias = b.pick(None, b.normal(groups * inputs, dtype=dtype))
        b.add("Conv", x, w, bias, group=groups, **options)
        b.add("ConvTranspose", x, w, bias, group=groups, **options)
    x, w = b.normal(2, 3, 7, 6), b.normal(3, 3, 2, 3)
    b.add("Conv", x, b.normal(5, 3, 1, 1), b.normal(5))
    b.add("Conv", x, b.normal(1, 3, 7, 6), b.normal(1))
    b.add("Conv", x, w, auto_pad="SAME_LOWER", strides=[2, 2])
    b.add("ConvTranspose", x, w, strides=[3, 2], output_padding=[2, 1])
    b.add("ConvTranspose", x, w, strides=[2, 2], output_shape=[15, 12])
    b.add("Conv", np.ones((1, 1, 2), "float32"), np.float32([[[np.inf, 1]]]), pads=[1, 0])


@case(22)
def quantized_convolutions(b):
    for first, second, filters in product(BYTES, BYTES, [(), (4,)]):
        kernel, image, options = random_window(b, 2)
        x, w = b.integers(2, 4, *image, dtype=first), b.integers(4, 2, *kernel, dtype=second)
        x_zero, w_zero = b.integers(dtype=first), b.integers(*filters, dtype=second)
        b.add("ConvInteger", x, w, x_zero, w_zero, group=2, **options)
        scale, w_scale = np.float32(0.04), np.float32(b.rng.random(filters) / 100)
        operands = x, scale, x_zero, w, w_scale, w_zero, scale, x_zero, np.int32([9, -900, 0, 70])
        b.add("QLinearConv", *operands, group=2, **options)


@case(22)
def pools(b):
    for dtype, rank, flag in product(FLOATS + BYTES, [1, 2, 3], [0, 1]):
        kernel, image, options = random_window(b, rank)
        x = any_numbers(b, (2, 3, *image), dtype)
        b.add("MaxPool", x, kernel_shape=kernel, **options)
        if dtype in FLOATS:
            b.add("AveragePool", x, kernel_shape=kernel, count_include_pad=flag, **options)
            b.add(["GlobalMaxPool", "GlobalAveragePool"][flag], x)
    for name in ("MaxPool", "AveragePool"):
        x = np.float32([[[-1, np.nan, -3, -4, -5, -6]]])
        b.add(name, x, kernel_shape=[3], strides=[2], ceil_mode=1)


# ---- Attention ----


def merged(heads):
    return heads.swapaxes(1, 2).reshape(len(heads), heads.shape[2], -1)


@case(25)
def attention(b):
    for dtype, shared, cached, stage in product(FLOATS, [4, 2, 1], [0, 2], [0, 3]):
        q, k = b.normal(2, 4, 3, 8, dtype=dtype), b.normal(2, shared, 5, 8, dtype=dtype)
        v = b.normal(2, shared, 5, 6, dtype=dtype)
        pasts = [b.normal(2, shared, cached, size, dtype=dtype) for size in (8, 6) if cached]
        shape = b.pick((3, 5 + cached), (2, 1, 1, 5 + cached), (2, 4, 3, 4))
        mask = b.pick(None, b.normal(*shape, dtype=dtype), b.rng.random(shape) < 0.4)
        options = {
            "is_causal": b.pick(0, 1),
            "left_window_size": b.pick(-1, 1),
            "softcap": b.pick(0.0, 2.0),
            "qk_matmul_output_mode": b.pick(stage, 1),
        }
        if b.pick(False, True):
            q, k, v = map(merged, (q, k, v))
            options |= {"q_num_heads": 4, "kv_num_heads": shared}
        b.add("Attention", q, k, v, mask, *pasts, outputs=4, **options)
    q, k, v = b.normal(3, 2, 2, 4, 8)
    b.add("Attention", q, k, v, None, None, None, ints(2, 4), is_causal=1, scale=0.3)
    b.add("Attention", q, k, v, is_causal=1, qk_matmul_output_mode=2, outputs=4)
    b.add("Attention", q, k, v, np.float32([[-1e9] * 4, [0, 0, -np.inf, 0]] * 2))


@case(23)
def rotary_embeddings(b):
    for dtype, interleaved, pairs in product(["float16", "float32"], [0, 1], [4, 2]):
        x, caches = b.normal(2, 3, 5, 8, dtype=dtype), b.normal(2, 9, pairs, dtype=dtype)
        positions = b.rng.integers(0, 9, (2, 5))
        options = {"interleaved": interleaved, "rotary_embedding_dim": 2 * pairs, "num_heads": 3}
        b.add("RotaryEmbedding", x, *caches, positions, **options)
        b.add("RotaryEmbedding", merged(x), *caches[:, positions], **options)
        b.add("RotaryEmbedding", merged(x), b.pick(positions, ints(2)), *caches, **options, **MS)


@case(17)
def onnxruntime_attention(b):
    for dtype, is_plain in product(["float16", "float32"], [False, True]):
        q, k, v = b.normal(3, 2, 5, 12, dtype=dtype)
        bias, mask = b.normal(36, dtype=dtype), b.normal(2, 1, 5, 7, dtype=dtype)
        pasts = b.normal(2, 2, 4, 2, 3, dtype=dtype)
        rest = [] if is_plain else [bias, None, mask, *pasts]
        b.add("MultiHeadAttention", q, k, v, *rest, num_heads=4, outputs=3 if rest else 1, **MS)

        mask = None if is_plain else mask[..., :5]
        weights = b.normal(12, 36, dtype=dtype) / np.array(3, dtype)
        options = {"qkv_hidden_sizes": [8, 8, 20], "num_heads": 4}
        b.add("Attention", q, weights, bias, None, None, mask, **options, **MS)
        operands = q, k[..., :6], v[..., :6], None, None, np.int32([4, 4]), np.int32(5)
        b.add(
            "GroupQueryAttention", *operands, *[None] * 3, mask, num_heads=4, kv_num_heads=2, **MS
        )


def write_case(name, folder):
    """Writes model.onnx and its inputs, and returns the model."""
    fill, opset = CASES[name]
    batch = Batch(None, symbolic=True)
    fill(batch)
    model = batch.model(opset)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    batch.write_feed(folder)
    return model


def timing_model(layers=12, width=768):
    """A transformer's feed-forward layers, which share one weight to keep the file small."""
    nodes = "".join(
        f"n{i} = LayerNormalization(x{i}, gain)  u{i} = MatMul(n{i}, w)  g{i} = Gelu(u{i})\n"
        f"d{i} = MatMul(g{i}, w)  x{i + 1} = Add(x{i}, d{i})\n"
        for i in range(layers)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[4, 512, {width}] x0) => (float[4, 512, {width}] x{layers}) {{ {nodes} }}""")
    weight = np.random.default_rng(0).standard_normal((width, width)) / width**0.5
    for name, array in [("w", weight), ("gain", np.ones(width))]:
        model.graph.initializer.append(numpy_helper.from_array(np.float32(array), name))
    return model


if __name__ == "__main__":
    for each in CASES:
        write_case(each, Path(sys.argv[1], "cases", each))
    onnx.save(timing_model(), Path(sys.argv[1], "timing.onnx"))
