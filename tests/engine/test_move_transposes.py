"""The pass move-transposes, and through it what each operator's record says of its axes."""

import os
import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.judge import assert_same_outputs, count_operators

SEEDS = range(*map(int, os.environ.get("REGRAFT_SEEDS", "0:40").split(":")))


class Network:
    """A float model under construction, whose parameters are spelled as its opset wants them."""

    def __init__(self, opset, *shapes):
        self.opset, self.nodes, self.weights = opset, [], []
        self.inputs = [
            helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, shape)
            for i, shape in enumerate(shapes)
        ]

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape):
        rng = np.random.default_rng(len(self.weights))
        return self.constant(rng.uniform(-1, 1, shape).astype(np.float32))

    def __call__(self, op, *inputs, outputs=1, **parameters):
        ports = [port.name for port in onnx.defs.get_schema(op, self.opset).inputs]
        inputs = list(inputs)
        for name in [name for name in ports if name in parameters]:
            inputs += [""] * (ports.index(name) - len(inputs)) + [
                self.constant(parameters.pop(name))
            ]
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **parameters))
        return names[0] if outputs == 1 else names

    def model(self, *outputs):
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "g", self.inputs, results, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def optimize(regraft, model, *options):
    """Every rewrite must be verified, and a second run must find nothing."""
    output = regraft.folder / "out.onnx"
    done = regraft("optimize", regraft.file(model), output, *options)
    assert not done.stderr
    assert "refuted" not in done.stdout or " 0 refuted, 0 unchecked" in done.stdout
    after = onnx.load(output)
    onnx.checker.check_model(after, full_check=True)
    assert_same_outputs(model, after)
    assert regraft.optimize(after, *options) == after
    return after


def quantized(g, x, scale, zero, **axis):
    scale, zero = g.constant(np.float32(scale)), g.constant(np.uint8(zero))
    return g("DequantizeLinear", g("QuantizeLinear", x, scale, zero, **axis), scale, zero, **axis)


def int32s(g, *lists):
    return [g.constant(np.int32(items)) for items in lists]


# Each takes a value of [N, 4, 5, 3]. After its name stand the opsets that it is tried in.
STEPS = {
    "thin operand 9 18": lambda g, x: g("Sub", g.weight(3), x),
    "wide operand 18": lambda g, x: g("Mul", x, g.weight(5, 3)),
    "where 18": lambda g, x: g("Where", g("Less", x, g.weight(4, 1, 1)), x, g.weight()),
    "mean 11 18": lambda g, x: g("Sub", x, g("ReduceMean", x, axes=[1, -2])),
    "norm 18": lambda g, x: g("Mul", x, g("ReduceL2", x, axes=[3])),
    "argmax 13": lambda g, x: g("Cast", g("ArgMax", x), to=onnx.TensorProto.FLOAT),
    "cumsum 14": lambda g, x: g("CumSum", x, axis=np.int32(-1), reverse=1),
    "softmax 13": lambda g, x: g("Softmax", x),
    "lp norm 13": lambda g, x: g("LpNormalization", x, axis=1),
    "concat 11": lambda g, x: g("Concat", x, g("Relu", x), g("Abs", x), axis=-1),
    "split 11 13": lambda g, x: g("Sub", *g("Split", x, outputs=2, axis=3, split=[1, 2])),
    "slice 9 13": lambda g, x: g("Slice", x, starts=[1, 0], ends=[3, 2], axes=[1, 3]),
    "slice without axes 13": lambda g, x: g("Slice", x, *int32s(g, [0, 1], [9, 3])),
    "pad 10 13": lambda g, x: g("Pad", x, pads=[0, 1, 2, 0, 0, 3, 0, 1], mode="edge"),
    "pad with axes 18": lambda g, x: g("Pad", x, pads=[1, 2, 0, 1], axes=[-1, 1]),
    "tile 13": lambda g, x: g("Tile", x, repeats=[1, 2, 1, 3]),
    "gather 13": lambda g, x: g("Gather", x, indices=[2, 0], axis=3),
    "gather elements 13": lambda g, x: g("GatherElements", x, g("ArgMin", x, axis=2), axis=2),
    "top k 11": lambda g, x: g("TopK", x, outputs=2, K=[2])[0],
    "quantized 10": lambda g, x: quantized(g, g("Relu", x), 0.05, 3),
    "quantized by axis 13": lambda g, x: quantized(g, x, [0.1, 0.2, 0.3, 0.4], [1, 2, 3, 4]),
}


@pytest.mark.parametrize(
    ("step", "opset"),
    [(step, int(word)) for step in STEPS for word in step.split() if word.isdigit()],
)
def test_transposes_cancel_across(regraft, step, opset):
    g = Network(opset, ["N", 3, 4, 5])
    y = STEPS[step](g, g("Transpose", "x0", perm=[0, 2, 3, 1]))
    model = g.model(g("Transpose", y, perm=[0, 3, 1, 2]))
    after = optimize(regraft, model, "--only", "move-transposes,fold-constants")
    assert "Transpose" not in count_operators(after)


ROW_STEPS = {
    "matrix": (17, lambda g, x: g("MatMul", x, g.weight(5, 2))),
    "layer norm": (17, lambda g, x: g("LayerNormalization", x, g.weight(5), g.weight(5))),
    "flattening softmax": (11, lambda g, x: g("Softmax", x, axis=3)),
}


@pytest.mark.parametrize("step", ROW_STEPS)
@pytest.mark.parametrize(("perm", "left"), [([2, 1, 0, 3], 0), ([0, 1, 3, 2], 2)])
def test_an_operator_on_rows_needs_the_last_axis_in_place(regraft, step, perm, left):
    opset, build = ROW_STEPS[step]
    g = Network(opset, ["N", 3, 5, 5])
    model = g.model(g("Transpose", build(g, g("Transpose", "x0", perm=perm)), perm=perm))
    assert (
        count_operators(optimize(regraft, model, "--only", "move-transposes"))["Transpose"] == left
    )


@pytest.mark.parametrize(("perm", "left"), [([1, 0, 2, 3], 0), ([0, 2, 1, 3], 3)])
def test_a_product_of_batches_needs_both_matrix_axes_in_place(regraft, perm, left):
    g = Network(17, [3, 3, 3, 3], [3, 3, 3, 3])
    y = g("MatMul", g("Transpose", "x0", perm=perm), g("Transpose", "x1", perm=perm))
    after = optimize(regraft, g.model(g("Transpose", y, perm=perm)), "--only", "move-transposes")
    assert count_operators(after)["Transpose"] == left


def conv(g, x, channels):
    y = g("Conv", g("Transpose", x, perm=[0, 3, 1, 2]), g.weight(8, channels, 3, 3), pads=[1] * 4)
    return g("Transpose", y, perm=[0, 2, 3, 1])


def residual_network(side):
    g = Network(17, ["N", side, side, 3])
    x = g("Relu", conv(g, "x0", 3))
    for _ in range(3):
        y = g("Add", conv(g, g("Relu", conv(g, x, 8)), 8), g.weight(8))
        gate = g("Sigmoid", conv(g, g("ReduceMean", y, axes=[1, 2]), 8))
        x = g("Relu", g("Add", x, g("Mul", y, gate)))
        x = conv(g, g("Concat", x, g("Mul", x, g("Sigmoid", x)), y, axis=3), 24)
    return g.model(g("ReduceMean", x, axes=[1, 2], keepdims=0))


def test_a_channels_last_network_keeps_the_transpose_of_its_input_alone(regraft):
    assert count_operators(optimize(regraft, residual_network(4)))["Transpose"] == 1


def test_each_move_is_verified_however_large_its_tensors(regraft):
    done = regraft("optimize", regraft.file(residual_network(2048)), regraft.folder / "out.onnx")
    assert "move-transposes" in done.stdout
    assert " 0 refuted, 0 unchecked" in done.stdout


def test_fewer_transposes_must_not_copy_more(regraft):
    g = Network(17, [1, 6, 4], [5, 1, 4])
    y = g("Add", g("Transpose", "x0", perm=[2, 0, 1]), g("Transpose", "x1", perm=[2, 0, 1]))
    model = g.model(y)
    assert count_operators(optimize(regraft, model, "--only", "move-transposes"))["Transpose"] == 2


def test_no_transpose_comes_between_a_product_and_its_dequantizer(regraft):
    g = Network(17, [3, 3], [3, 3])
    y = quantized(g, g("Add", g("Transpose", "x0"), g("Transpose", "x1")), 0.05, 3)
    after = optimize(regraft, g.model(g("Gemm", y, g.weight(3, 3))), "--only", "move-transposes")
    assert [node.op_type for node in after.graph.node] == [
        *("Add", "QuantizeLinear", "Transpose", "DequantizeLinear", "Gemm")
    ]


def test_a_sum_keeps_its_order_where_bits_must(regraft):
    g = Network(17, [3, 4])
    model = g.model(g("Transpose", g("ReduceSum", g("Transpose", "x0"), axes=[0])))
    after = optimize(regraft, model, "--only", "move-transposes", "--exact")
    assert count_operators(after)["Transpose"] == 2


def random_network(seed):
    """All sizes are 3, so that any two values can be joined, and a wrong order is no error."""
    rng = random.Random(seed)
    g = Network(rng.choice([13, 18]), [3] * 4, [3] * 4)
    first = rng.sample(range(4), 4)
    perms = [first, np.argsort(first).tolist()] * 3 + [rng.sample(range(4), 4)]
    steps = [
        *[lambda x, y, k: g("Transpose", x, perm=rng.choice(perms))] * 7,
        *[lambda x, y, k: g("Tanh", g(rng.choice(["Add", "Sub", "Mul"]), x, y))] * 3,
        lambda x, y, k: g("Sub", x, g.weight(*rng.choices([1, 3], k=k))),
        lambda x, y, k: g("Sub", y, g("ReduceMax", x, axes=[k], keepdims=rng.randrange(2))),
        lambda x, y, k: g("Sub", y, g("Gather", x, indices=1, axis=k)),
        lambda x, y, k: g("Softmax", x, axis=k),
        lambda x, y, k: g("Slice", g("Concat", x, y, axis=k), starts=[1], ends=[4], axes=[k]),
        lambda x, y, k: g("Tanh", g("MatMul", x, rng.choice([y, g.weight(3, 3)]))),
        lambda x, y, k: g("Conv", x, g.weight(3, 3, 1, 1)),
    ]
    values = ["x0", "x1"]
    for _ in range(24):
        values.append(
            rng.choice(steps)(rng.choice(values[-2:]), rng.choice(values[-6:]), rng.randrange(4))
        )
    return g.model(*dict.fromkeys([values[-1], values[-2], rng.choice(values[2:])]))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(regraft, seed):
    model = random_network(seed)
    others = regraft.optimize(model, "--only", "dead-code,fold-constants")
    alone = optimize(regraft, others, "--only", "move-transposes,fold-constants")
    assert count_operators(alone)["Transpose"] <= count_operators(others)["Transpose"]
    optimize(regraft, model)
