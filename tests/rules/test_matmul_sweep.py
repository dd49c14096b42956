"""Matrix products absorb every scale and Transpose that they soundly can, and no other.

The sweeps cover all that the 14 rules of onnxscript's `fused_matmul_rule_sets` match: a Div or a
Transpose after MatMul or FusedMatMul, and a Transpose on either operand under any flags.
"""

from itertools import permutations, product

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.judge import assert_same_outputs

FLAGS = ("transA", "transB", "transBatchA", "transBatchB")
# Unequal sizes expose a wrong shape. Equal ones let a wrong permutation through to the numbers.
SIZES = {"unequal": (2, 3, 4, 5, 6), "equal": (2, 2, 2, 2, 2)}


def layout(rank, trans, batch):
    """The permutation that FusedMatMul's flags apply to an operand."""
    axes = [*range(1, rank - 1), 0, rank - 1] if batch else list(range(rank))
    return [*axes[:-2], axes[-1], axes[-2]] if trans else axes


def flags_spelling(perm):
    """(trans, batch), or None."""
    choices = [(0, 0), (1, 0), (0, 1), (1, 1)]
    return next((flags for flags in choices if layout(len(perm), *flags) == perm), None)


def all_flags(rank):
    """Those of every FusedMatMul, and None for MatMul."""
    batch = (0, 1) if rank > 2 else (0,)
    return [None, *product((0, 1), (0, 1), batch, batch)]


def layouts(rank, flags):
    trans_a, trans_b, batch_a, batch_b = flags or (0, 0, 0, 0)
    return layout(rank, trans_a, batch_a), layout(rank, trans_b, batch_b)


def before(perm, shape):
    """The shape that `perm` turns into `shape`."""
    return [shape[perm.index(axis)] for axis in range(len(perm))]


class Products:
    """Many independent products in one model, each with inputs and an output of its own."""

    def __init__(self, sizes=SIZES["unequal"], ranked=True, dtype="float32"):
        self.sizes, self.ranked, self.dtype = sizes, ranked, dtype
        self.rng = np.random.default_rng(0)
        self.nodes, self.constants, self.feed, self.one_node = [], [], {}, {}

    def input(self, shape):
        name = f"x{len(self.feed)}"
        self.feed[name] = np.asarray(4 * self.rng.standard_normal(shape)).astype(self.dtype)
        return name

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, self.dtype), name))
        return name

    def node(self, op, *inputs, **attributes):
        name = f"{op}{attributes or ''}({', '.join(inputs)})"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def multiply(self, a, b, flags):
        if flags is None:
            return self.node("MatMul", a, b)
        attributes = dict(zip(FLAGS, flags, strict=True))
        return self.node("FusedMatMul", a, b, domain="com.microsoft", alpha=0.5, **attributes)

    def operand(self, shape, perm):
        if perm is None:
            return self.input(shape)
        return self.node("Transpose", self.input(before(perm, shape)), perm=perm)

    def product(self, rank, flags, perms=(None, None)):
        *batch, m, k, n = self.sizes[4 - rank :]
        shapes = map(before, layouts(rank, flags), ([*batch, m, k], [*batch, k, n]))
        return self.multiply(*map(self.operand, shapes, perms), flags)

    def expect(self, output, one_node):
        """Whether the output must come straight from the inputs; None leaves that open."""
        self.one_node[output] = one_node

    def model(self):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        inputs = [
            helper.make_tensor_value_info(name, kind, x.shape if self.ranked else None)
            for name, x in self.feed.items()
        ]
        outputs = [helper.make_tensor_value_info(name, kind, None) for name in self.one_node]
        graph = helper.make_graph(self.nodes, "products", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=8, opset_imports=opsets)

    def check(self, regraft):
        model = self.model()
        after = regraft.optimize(model, "--target", "onnxruntime", "--verify", "off")
        assert_same_outputs(model, after, [self.feed])
        producers = {node.output[0]: node for node in after.graph.node}
        wrong = [
            output
            for output, wanted in self.one_node.items()
            if wanted == any(name in producers for name in producers[output].input)
        ]
        assert self.one_node
        assert not wrong, f"{len(wrong)} of {len(self.one_node)}"
        return after


def operand_transposes():
    """Each with the flags that spell it and the product's own layout together, or None."""
    for rank in (2, 3, 4):
        for perm, side, flags in product(permutations(range(rank)), (0, 1), all_flags(rank)):
            perms = (list(perm), None) if side == 0 else (None, list(perm))
            spelling = flags_spelling([perm[axis] for axis in layouts(rank, flags)[side]])
            yield rank, side, flags, perms, spelling


@pytest.mark.parametrize("sizes", SIZES)
def test_a_transposed_operand(regraft, sizes):
    products = Products(SIZES[sizes])
    for rank, _, flags, perms, spelling in operand_transposes():
        products.expect(products.product(rank, flags, perms), spelling is not None)
    products.check(regraft)


def test_a_transposed_operand_where_ranks_are_unknown(regraft):
    """A new transA needs B to be no vector, and a new transBatch needs equal ranks."""
    products = Products(ranked=False)
    for rank, side, flags, perms, spelling in operand_transposes():
        if spelling:
            trans, batch = spelling
            had_trans_a, _, *had_batch = flags or (0, 0, 0, 0)
            needs_ranks = batch or (side == 0 and trans)
            is_sound = any(had_batch) or not needs_ranks
            is_open = not is_sound and not batch and had_trans_a  # as right or wrong as before
            products.expect(products.product(rank, flags, perms), None if is_open else is_sound)
    products.check(regraft)


@pytest.mark.parametrize("ranked", [True, False])
def test_both_operands_transposed(regraft, ranked):
    products = Products(SIZES["equal"], ranked)
    for rank in (2, 3, 4):
        for flags in all_flags(rank)[1:]:
            products.expect(products.product(rank, None, layouts(rank, flags)), True)
    products.check(regraft)


@pytest.mark.parametrize("sizes", SIZES)
def test_a_transposed_result(regraft, sizes):
    products = Products(SIZES[sizes])
    for rank in (2, 3, 4):
        for perm, flags in product(permutations(range(rank)), all_flags(rank)):
            result = products.node("Transpose", products.product(rank, flags), perm=perm)
            products.expect(result, list(perm) in (layout(rank, 0, 0), layout(rank, 1, 0)))
    products.check(regraft)


def test_a_transpose_without_perm_reverses_all_axes(regraft):
    products = Products(SIZES["equal"])
    for rank in (2, 3, 4):
        for flags in all_flags(2):
            a, b, c, d = (products.input([2] * rank) for _ in range(4))
            products.expect(products.multiply(products.node("Transpose", a), b, flags), rank == 2)
            products.expect(products.multiply(c, products.node("Transpose", d), flags), rank == 2)
            products.expect(products.node("Transpose", products.product(rank, flags)), rank == 2)
    products.check(regraft)


@pytest.mark.parametrize("ranked", [True, False])
def test_a_divided_result(regraft, ranked):
    products = Products(ranked=ranked)
    for rank in (2, 3, 4):
        for flags, divisor in product(all_flags(rank), (8, -0.3, [8], [[8]])):
            result = products.node("Div", products.product(rank, flags), products.constant(divisor))
            # Of an unknown rank, the product may have fewer axes than the divisor.
            products.expect(result, True if ranked or np.ndim(divisor) == 0 else None)
    products.check(regraft)


@pytest.mark.parametrize("ranked", [True, False])
def test_operands_of_unequal_rank(regraft, ranked):
    """transBatch needs equal ranks, and onnxruntime computes transA against a vector wrongly."""
    products = Products(ranked=ranked)
    for rank, other, side in product((2, 3, 4), (1, 2, 3, 4), (0, 1)):
        for trans, batch in [(1, 0), (0, 1), (1, 1)][: 3 if rank > 2 else 1] * (rank != other):
            operands = [products.operand([3] * rank, layout(rank, trans, batch))]
            operands.insert(1 - side, products.input([3] * other))
            is_sound = not batch and (side == 1 or (ranked and other > 1))
            products.expect(products.multiply(*operands, None), is_sound)
    products.check(regraft)


@pytest.mark.parametrize("ranked", [True, False])
def test_divisors_that_are_no_alpha(regraft, ranked):
    products = Products(ranked=ranked)
    for divisor in (0, np.nan, 1e-45, [[[2]]], [1, 2, 3, 4, 5, 6]):
        result = products.node("Div", products.product(2, None), products.constant(divisor))
        products.expect(result, False)
    dot = products.multiply(products.input([3]), products.input([3]), None)
    products.expect(products.node("Div", dot, products.constant([2])), False)

    overridable = products.input([])
    products.constants.append(numpy_helper.from_array(np.float32(2), overridable))
    products.expect(products.node("Div", products.product(2, None), overridable), False)
    products.check(regraft)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
def test_types_that_fused_matmul_lacks(regraft, dtype):
    products = Products(dtype=dtype)
    swap = layout(3, 1, 0)
    products.expect(products.node("Div", products.product(3, None), products.constant(2)), False)
    products.expect(products.product(3, None, (swap, swap)), False)
    products.expect(products.node("Transpose", products.product(3, None), perm=swap), False)
    after = products.check(regraft)
    assert all(onnx.defs.has(node.op_type) for node in after.graph.node)
