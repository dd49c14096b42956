"""The estimates of work, and the rewrites that they allow and refuse."""

import json

import onnx
import pytest

from support.judge import count_operators

HEADER = '<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>'


def model_of(inputs, nodes, constants=""):
    return onnx.parser.parse_model(f"{HEADER} g ({inputs}) => (float[] y) {constants} {{{nodes}}}")


# Inputs, nodes, the products of two numbers, and the floats that are read and written.
PRODUCTS = [
    ("float[2,3,4] a, float[4,5] b", "y = MatMul(a, b)", 120, 24 + 20 + 30),
    ("float[4,3] a, float[4,5] b", "y = Gemm<transA=1>(a, b)", 60, 12 + 20 + 15),
    ("float[B,S,4] a, float[4] b", "y = MatMul(a, b)", 512, 512 + 4 + 128),
    ("float[1,4,6] a, float[8,2,3] b", "y = Conv<group=2>(a, b)", 32 * 6, 24 + 48 + 32),
    ("float[1,4,6] a, float[4,2,3] b", "y = ConvTranspose(a, b)", 24 * 6, 24 + 24 + 16),
    ("float[2,3] a, float[3,5] b", 'y = Einsum<equation="ij,jk->k">(a, b)', 30, 6 + 15 + 5),
    ("float[1,2,3,4] a, float[1,2,5,4] b", "y = Attention(a, b, b)", 2 * 120, 2 * (24 + 40)),
    ("float[5,2,3] a, float[1,3,3] b", "y = RNN<hidden_size=3>(a, b, b)", 10 * 18, 2 * (30 + 9)),
    ("float[9,4] a, int64[2] b", "y = Gather(a, b)", 0, 2 * 8),
    ("float[2,3,4] a", "y = Flatten(a)", 0, 0),
]


@pytest.mark.parametrize(("inputs", "nodes", "products", "floats"), PRODUCTS)
def test_the_report_estimates_the_work(regraft, inputs, nodes, products, floats):
    model = regraft.file(model_of(inputs, nodes))
    regraft("optimize", model, "out.onnx", "--no-builtin-rules", "--report", "r.json")
    report = json.loads((regraft.folder / "r.json").read_text())
    for side in ("before", "after"):
        assert report[side]["arithmetic"] == 2 * products
        assert report[side]["bytes_moved"] == 4 * floats


def optimized(regraft, model, rule):
    (regraft.folder / "mine.yaml").write_text(rule)
    options = ("--no-builtin-rules", "--rules", "mine.yaml")
    after = regraft.optimize(model, *options)
    assert regraft.optimize(after, *options) == after
    return after


SUM_FIRST = """
- rule: sum-first
  doc: A sum of rows can come before a product.
  match: ReduceSum(MatMul(a, b) + c, axes=[0])
  emit: MatMul(ReduceSum(a, axes=[0]), b) + ReduceSum(c, axes=[0])
"""


@pytest.mark.parametrize(
    ("rows", "width", "fires"), [("N", 64, True), ("512", 64, True), ("2", 2, False)]
)
def test_a_rule_may_add_a_node_where_the_saving_pays_for_it(regraft, rows, width, fires):
    model = model_of(
        f"float[{rows},{width}] a, float[{width},{width}] b, float[{rows},{width}] c",
        "p = MatMul(a, b) s = Add(p, c) y = ReduceSum(s, first)",
        "<int64[1] first = {0}>",
    )
    if rows == "N":  # one name proves nothing, so `c` comes from `a`
        model.graph.node.insert(0, onnx.helper.make_node("Relu", ["a"], ["c"]))
        model.graph.input.pop()
    assert count_operators(optimized(regraft, model, SUM_FIRST))["ReduceSum"] == 1 + fires


ASSOCIATE = """
- rule: associate
  doc: Matrix products are associative.
  phase: economize
  cases:
    - match: MatMul(MatMul(a, b), c)
      emit: MatMul(a, MatMul(b, c))
    - match: MatMul(a, MatMul(b, c))
      emit: MatMul(MatMul(a, b), c)
"""


@pytest.mark.parametrize("start", ["left", "right"])
@pytest.mark.parametrize(
    ("sizes", "cheaper"),
    [
        ("64,64,64,2", "right"),
        ("2,64,64,64", "left"),
        ("N,64,64,2", "right"),
        ("N,64,64,64", None),  # it depends on N
        ("64,64,64,64", None),
    ],
)
def test_the_cost_chooses_between_equals(regraft, sizes, cheaper, start):
    m, k, n, p = sizes.split(",")
    nodes = {
        "left": "t = MatMul(a, b) y = MatMul(t, c)",
        "right": "t = MatMul(b, c) y = MatMul(a, t)",
    }
    model = model_of(f"float[{m},{k}] a, float[{k},{n}] b, float[{n},{p}] c", nodes[start])
    first = optimized(regraft, model, ASSOCIATE).graph.node[0]
    assert ("left" if "a" in first.input else "right") == (cheaper or start)
