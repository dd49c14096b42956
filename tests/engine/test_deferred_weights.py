"""Large weights are rewritten piece by piece as they are written, and NumPy judges the result."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.judge import assert_same_outputs, count_operators

TYPES = [np.float32, np.float16, np.float64, np.int8, np.int64]


class Chain:
    """Nodes over large constants, with NumPy's result beside each."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.dtype = TYPES[seed % len(TYPES)]
        self.nodes, self.weights = [], []

    def constant(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.weights)}"))
        return self.weights[-1].name

    def random(self, shape):
        array = self.rng.uniform(1, 9, shape).astype(self.dtype)
        return self.constant(array), array

    def node(self, operator, *inputs, **attributes):
        self.nodes.append(helper.make_node(operator, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def transpose(self, name, array):
        perm = self.rng.permutation(array.ndim).tolist()
        return self.node("Transpose", name, perm=perm), array.transpose(perm)

    def reshape(self, name, array):
        shape = self.rng.permutation(array.shape)
        return self.node("Reshape", name, self.constant(shape)), array.reshape(shape)

    def slice(self, name, array):
        axis, step = int(np.argmax(array.shape)), int(self.rng.choice([1, 2, -1]))
        start, end = (1, 2**40) if step > 0 else (-2, -(2**40))
        lists = [self.constant([n]) for n in (start, end, axis, step)]
        kept = np.arange(array.shape[axis])[start:end:step]
        return self.node("Slice", name, *lists), array.take(kept, axis)

    def concat(self, name, array):
        axis = int(self.rng.integers(array.ndim))
        other_name, other = self.random(array.shape)
        joined = np.concatenate([other, array], axis)
        return self.node("Concat", other_name, name, axis=axis), joined

    def calculate(self, name, array):
        if array.dtype.kind != "f":
            return name, array
        axis = self.rng.integers(array.ndim)
        other = self.random([array.shape[axis]] + [1] * (array.ndim - 1 - axis))
        (a, x), (b, y) = [(name, array), other][:: self.rng.choice([1, -1])]
        operator = str(self.rng.choice(["Add", "Mul", "Div"]))
        function = {"Add": np.add, "Mul": np.multiply, "Div": np.divide}[operator]
        return self.node(operator, a, b), function(x.astype(float), y).astype(array.dtype)

    def model(self, name, array):
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        output = helper.make_tensor_value_info(name, kind, array.shape)
        graph = helper.make_graph(self.nodes, "g", [], [output], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


@pytest.mark.parametrize("seed", range(60))
def test_a_chain_of_folds_writes_what_numpy_computes(regraft, seed):
    chain = Chain(seed)
    shapes = [(301, 259), (37, 5, 3, 67), (3, 131, 97), (1100, 1031)]
    value = chain.random(shapes[3 if seed % 12 == 0 else seed % 3])
    steps = [chain.transpose, chain.reshape, chain.slice, chain.concat, chain.calculate]
    for step in [chain.transpose, *chain.rng.choice(steps, seed % 4)][:: 1 if seed % 2 else -1]:
        value = step(*value)

    where = "external" if seed % 7 == 0 else "inline"
    after = regraft.optimize(chain.model(*value), "--no-builtin-rules", "--weights", where)
    [result] = after.graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(result), value[1], strict=True)


def dense(weights, factor):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["" : 18]>
        g (float[B,2,200] x) => (float[B,2,150] y) {
            t = Transpose(w)
            m = MatMul(x, t)
            y = Mul(m, k)
        }"""
    )
    arrays = {"w": weights, "k": factor}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v, np.float32), k) for k, v in arrays.items()
    )
    return model


def test_a_rule_builds_on_a_fold_and_the_whole_result_is_checked(regraft):
    rng = np.random.default_rng(0)
    model = dense(rng.standard_normal((150, 200)) / 10, rng.uniform(0.5, 2, 150))
    after = regraft.optimize(model, "--strict", "--verify", "model")
    assert count_operators(after) == {"MatMul": 1}
    assert_same_outputs(model, after)


@pytest.mark.parametrize(("usual", "stray", "factor"), [(1, 1e30, 1e10), (1e-30, 1e-30, 1e-12)])
def test_a_weight_that_would_overflow_or_underflow_is_not_made(regraft, usual, stray, factor):
    weights = np.full((150, 200), usual, float)
    weights[77, 131] = stray
    assert count_operators(regraft.optimize(dense(weights, factor)))["Mul"] == 1


def test_a_folded_weight_merges_with_its_stored_twin(regraft):
    weights = np.random.default_rng(0).standard_normal((150, 200), dtype=np.float32)
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["" : 18]>
        g (float[2,200] x, float[3,200] z) => (float[2,150] a, float[3,150] b) {
            t = Transpose(w)
            a = MatMul(x, t)
            b = MatMul(z, v)
        }"""
    )
    model.graph.initializer.extend(
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(weights.T.copy(), "v")]
    )
    after = regraft.optimize(model)
    assert len(after.graph.initializer) == 1
    assert_same_outputs(model, after)
