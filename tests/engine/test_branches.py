"""What is inferred of an If from the nodes after it, and within its branches."""

import numpy as np
import onnx
import pytest

from support.judge import assert_same_outputs, count_operators

HEAD = '<ir_version: 8, opset_import: ["" : 18]>\n'


def optimized(regraft, text, *shapes):
    before = onnx.parser.parse_model(HEAD + text)
    after = regraft.optimize(before)
    rng = np.random.default_rng(0)
    feeds = [
        {
            name: np.array(given) if isinstance(given, bool) else rng.random(given, "float32")
            for name, given in feed.items()
        }
        for feed in shapes
    ]
    assert_same_outputs(before, after, feeds)
    assert regraft.optimize(after) == after
    return count_operators(after)


@pytest.mark.parametrize(
    ("reader", "shapes", "left"),
    [
        ("r = Relu(t)\n y = Transpose<perm = [1, 0]>(r)", [(1, 2, 2)], 0),
        ("r = Relu(t)\n y = Transpose<perm = [1, 0, 2]>(r)", [(3, 2, 2)], 0),
        ("y = MatMul(t, t)", [(1, 2, 2), (3, 2, 2)], 1),
    ],
)
def test_a_squeeze_goes_if_only_one_rank_can_run(regraft, reader, shapes, left):
    text = f"""g (float[N,2,2] x) => (float[] y) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
        n = Shape<end = 1>(x)
        single = Equal(n, one)
        t = If(single) <then_branch = a () => (float[] p) {{ p = Squeeze(x, zero) }},
                        else_branch = b () => (float[] q) {{ q = Identity(x) }}>
        {reader}
    }}"""
    assert optimized(regraft, text, *({"x": shape} for shape in shapes))["If"] == left


def test_a_squeeze_stays_before_a_gemm_that_onnxruntime_runs_on_a_vector(regraft):
    text = """g (float[N,2] x, float[2,3] w) => (float[] y)
    <int64[1] zero = {0}, int64[1] one = {1}> {
        n = Shape<end = 1>(x)
        single = Equal(n, one)
        t = If(single) <then_branch = a () => (float[] p) { p = Squeeze(x, zero) },
                        else_branch = b () => (float[] q) { q = Identity(x) }>
        y = Gemm(t, w)
    }"""
    feeds = ({"x": (rows, 2), "w": (2, 3)} for rows in (1, 4))
    assert optimized(regraft, text, *feeds)["If"] == 1


def test_what_a_branch_requires_holds_only_within_it(regraft):
    """The product needs K to be 3, so its branch alone may drop the Slice."""
    text = """g (bool c, float[2,K] x, float[3,3] w) => (float[2,?] y, float[2,?] z)
    <int64[1] zero = {0}, int64[1] three = {3}, int64[1] one = {1}> {
        y = If(c) <then_branch = a () => (float[2,?] p) {
                       r = Relu(x)
                       s = Slice(r, zero, three, one)
                       m = MatMul(r, w)
                       p = Add(m, s)
                   }, else_branch = b () => (float[2,?] q) {
                       n = Softmax(x)
                       q = Slice(n, zero, three, one)
                   }>
        t = LogSoftmax(x)
        z = Slice(t, zero, three, one)
    }"""
    feeds = {"c": True, "x": (2, 3), "w": (3, 3)}, {"c": False, "x": (2, 5), "w": (3, 3)}
    assert optimized(regraft, text, *feeds)["Slice"] == 2


def test_a_branch_that_cannot_be_replayed_whole_contradicts_nothing(regraft):
    """The product needs N to be K, but the replay cannot follow the data through the Compress."""
    text = """g (bool c, float[N] x, float[K] w) => (float[?] y) <float zero = {0}> {
        y = If(c) <then_branch = a () => (float[?] p) {
                       r = Relu(w)
                       n = Softmax(x)
                       kept = Greater(x, zero)
                       some = Compress(x, kept)
                       scale = ReduceSum(some)
                       s = Mul(n, scale)
                       m = MatMul(s, r)
                       p = Mul(m, x)
                   }, else_branch = b () => (float[?] q) { q = Abs(x) }>
    }"""
    optimized(regraft, text, {"c": True, "x": (3,), "w": (3,)}, {"c": False, "x": (3,), "w": (2,)})
