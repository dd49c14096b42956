"""The check of each rewrite: wrong rules are refuted, and their right twins are verified."""

import re
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.caps import capped
from support.judge import assert_same_outputs, count_operators

NUMPY_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64}


@dataclass
class Run:
    verified: int
    refuted: int
    unchecked: int
    stdout: str
    stderr: str

    @property
    def counts(self):
        return self.verified, self.refuted, self.unchecked


def write_rule(regraft, match, emit, extra=""):
    def block(text):
        return "|\n" + "".join(f"    {line.strip()}\n" for line in text.split(";"))

    path = regraft.folder / "mine.yaml"
    path.write_text(
        f"- rule: mine\n  doc: On trial.\n  match: {block(match)}  emit: {block(emit)}  {extra}\n"
    )
    return path


def check(regraft, model, match, emit, *options, extra="", status=0):
    """Optimizes into out.onnx with that one rule."""
    rules = ("--rules", write_rule(regraft, match, emit, extra), "--only", "mine")
    done = regraft("optimize", regraft.file(model), "out.onnx", *rules, *options, status=status)
    counts = re.search(r"(\d+) verified, (\d+) refuted, (\d+) unchecked", done.stdout)
    return Run(*(map(int, counts.groups()) if counts else (0, 0, 0)), done.stdout, done.stderr)


def parse(graph, weights=None, opset=17):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1]> g {graph}'
    )
    for name, array in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def assert_told_apart(regraft, model, match, right, wrong, extra=""):
    run = check(regraft, model, match, right, extra=extra)
    assert run.counts == (1, 0, 0), run.stdout + run.stderr
    run = check(regraft, model, match, wrong, extra=extra)
    assert run.counts == (0, 1, 0), run.stdout + run.stderr
    assert count_operators(onnx.load(regraft.folder / "out.onnx")) == count_operators(model)
    return run


# ---- Five kinds of fault, in every setting ----

# The nodes, which read the square matrices a, b and mask, the weight w and the scalar c; then the
# pattern, and its right and wrong replacements.
FAULTS = {
    "swapped operands": (
        "p = Transpose(a) q = Transpose(b) m = MatMul(p, q) r = Transpose(m)",
        "Transpose(MatMul(Transpose(a), Transpose(b)))",
        "MatMul(b, a)",
        "MatMul(a, b)",
    ),
    "dropped transpose": (
        "p = Transpose(a) r = MatMul(p, w)",
        "MatMul(Transpose(a), w)",
        "Gemm(a, w, transA=1)",
        "MatMul(a, w)",
    ),
    "scale": (
        "m = MatMul(a, w) r = Mul(m, c)",
        "Mul(MatMul(a, w), c)",
        "MatMul(a, w * c)",
        "MatMul(a, w * c * 1.01)",
    ),
    "wrong axis": (
        "p = Transpose(a) s = Softmax<axis=0>(p) r = Transpose(s)",
        "Transpose(Softmax(Transpose(a), axis=0))",
        "Softmax(a, axis=1)",
        "Softmax(a, axis=0)",
    ),
    "dropped mask": (
        "m = MatMul(a, b) n = Add(m, mask) s = Softmax(n) r = MatMul(s, w)",
        "MatMul(Softmax(Add(MatMul(a, b), mask), axis=-1), w)",
        "MatMul(Softmax(Sum(mask, MatMul(a, b)), axis=-1), w)",
        "MatMul(Softmax(MatMul(a, b), axis=-1), w)",
    ),
}

PLACES = {
    "main": "NODES y = Identity(r)",
    "branch": """y = If(flag) <then_branch = t () => (T[S,S] r) { NODES },
                               else_branch = e () => (T[S,S] z) { z = Identity(a) }>""",
    # Nothing is known of the sizes of what a loop carries.
    "loop": """y = Loop(trips, flag, a0) <
               body = l (int64 i, bool go, T[S,S] a) => (bool on, T[S,S] r) {
                   on = Identity(go) NODES }>""",
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("size", [4, 640, "n"])
@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_rule_is_refuted_and_its_twin_verified(regraft, fault, dtype, size, place):
    nodes, *rule = FAULTS[fault]
    first = "a0" if place == "loop" else "a"
    graph = f"""(T[S,S] {first}, T[S,S] b, T[S,S] mask, bool flag, int64 trips) => (T[S,S] y) {{
        {PLACES[place].replace("NODES", nodes)} }}"""
    side = 96 if size == "n" else size
    weight = np.random.default_rng(0).standard_normal((side, side)) / side**0.5
    weights = {"w": weight.astype(NUMPY_TYPES[dtype]), "c": NUMPY_TYPES[dtype](0.3)}
    model = parse(graph.replace("T[S,S]", f"{dtype}[{size},{size}]"), weights)
    assert_told_apart(regraft, model, *rule)


@pytest.mark.parametrize("dtype", ["float", "float16"])
def test_a_scale_inside_attention_is_held_to_one_percent(regraft, dtype):
    model = parse(
        f"""({dtype}[n,12,197,64] q, {dtype}[n,12,64,197] k, {dtype}[n,12,197,64] v)
            => ({dtype}[n,12,197,64] y) {{
            m = MatMul(q, k) s = Mul(m, c) p = Softmax(s) y = MatMul(p, v) }}""",
        {"c": NUMPY_TYPES[dtype](0.125)},
    )
    match = "MatMul(Softmax(Mul(MatMul(q, k), c), axis=3), v)"
    emit = "MatMul(Softmax(MatMul(q * (c * {}), k), axis=3), v)"
    assert_told_apart(regraft, model, match, emit.format(1), emit.format(1.01))


# ---- Faults that only some inputs show ----

SUBTLE_FAULTS = {
    "far above a bound": (
        """(float[3] x) => (float[3] y) <float low = {-900}, float high = {700}> {
            m = Max(x, low) y = Min(m, high) }""",
        "Min(Max(x, low), high)",
        "Clip(x, low, high)",
        "Max(x, low)",
    ),
    "exactly on a bound": (
        "(float[2] x) => (bool[2] y) <float c = {0.37}> { g = Greater(x, c) y = Not(g) }",
        "Not(Greater(x, c))",
        "Or(LessOrEqual(x, c), IsNaN(x))",
        "Or(Less(x, c), IsNaN(x))",
    ),
    "negative numbers": (
        "(float x) => (float y) { s = Mul(x, x) y = Sqrt(s) }",
        "Sqrt(Mul(x, x))",
        "Abs(x)",
        "Relu(x)",
    ),
    "positive numbers": (
        """(float[2] a, float[2] b) => (float[2] y) {
            p = Log(a) q = Sqrt(b) m = Mul(p, q) y = Neg(m) }""",
        "Neg(Mul(Log(a), Sqrt(b)))",
        "Neg(Log(a)) * Sqrt(b)",
        "Log(a) * Sqrt(b)",
    ),
    "NaN": (
        "(float[4] x) => (bool[4] y) <float z = {0}> { g = Greater(x, z) y = Not(g) }",
        "Not(Greater(x, z))",
        "Or(LessOrEqual(x, z), IsNaN(x))",
        "LessOrEqual(x, z)",
    ),
    "infinity": (
        "(float[4] x) => (float[4] y) <float z = {0}> { m = Mul(x, z) y = Add(x, m) }",
        "x + x * 0",
        "Sum(x, x - x)",
        "Identity(x)",
    ),
    "an epsilon": (
        """(float[4,8] x) => (float[4,8] y) <float e = {1e-7}, float[8] g = {1,1,1,1,1,1,1,1}> {
            m = ReduceMean<axes=[1]>(x) d = Sub(x, m) q = Mul(d, d) v = ReduceMean<axes=[1]>(q)
            w = Add(v, e) s = Sqrt(w) n = Div(d, s) y = Mul(n, g) }""",
        "d = x - ReduceMean(x, axes=[1]); Mul(d / Sqrt(Add(ReduceMean(d * d, axes=[1]), e)), g)",
        "LayerNormalization(x, g, epsilon=scalar(e))",
        "LayerNormalization(x, g, epsilon=1e-12)",
    ),
    "large integers": (
        """(int64[4] x) => (int64[4] y) {
            n = Cast<to=6>(x) i = Identity(n) y = Cast<to=7>(i) }""",
        "Cast(Identity(Cast(x, to=i32)), to=i64)",
        "Cast(Cast(x, to=i32), to=i64)",
        "Identity(x)",
    ),
    "a long axis": (
        """(float[n,2] x) => (float[?,2] y) <int64[1] s = {0}, int64[1] e = {300}> {
            r = Relu(x) p = Slice(r, s, e) y = Relu(p) }""",
        "Relu(Slice(Relu(x), s, e))",
        "Slice(Relu(x), s, e)",
        "Relu(x)",
    ),
    "an axis of one": (
        """(float[n,1,3] x) => (float[n,3] y) <int64[1] a = {1}> {
            s = Squeeze(x, a) y = Identity(s) }""",
        "Identity(Squeeze(x, a))",
        "Squeeze(x, a)",
        "Squeeze(x)",
    ),
    "an axis that broadcasts": (
        """(float[n,3] x, float[m,3] z) => (float[?,3] y) {
            s = Shape(z) e = Expand(x, s) y = Neg(e) }""",
        "Neg(Expand(x, s))",
        "Expand(Neg(x), s)",
        "Neg(x)",
    ),
    "an axis that is broadcast against": (
        """(float[n,3] x, float[m,3] z) => (float[?,3] y) {
            s = Shape(z) e = Expand(x, s) y = Neg(e) }""",
        "Neg(Expand(x, s))",
        "Expand(Neg(x), s)",
        "Neg(Slice(Expand(x, s), starts=[0], ends=Slice(s, starts=[0], ends=[1])))",
    ),
    "several sizes to broadcast with": (
        """(float[a,b,c] x, float[5,32,3] z) => (float[5,32,3] y) {
            n = Neg(x) y = Add(z, n) }""",
        "Add(z, Neg(x))",
        "Sub(z, x)",
        "Sub(x, z)",
    ),
    "an even length": (
        """(float[n] x) => (float[?,?] y) <int64[2] s = {-1, 2}> {
            r = Reshape(x, s) t = Transpose(r) y = Identity(t) }""",
        "Identity(Transpose(Reshape(x, s)))",
        "Transpose(Reshape(x, s))",
        "Reshape(x, shape=[2, -1])",
    ),
    "a length that a Reshape fixes": (
        """(float[n,m,8] x) => (float[64,m,8] y) <int64[3] s = {64, 0, 8}> {
            r = Reshape(x, s) a = Abs(r) y = Abs(a) }""",
        "Abs(Abs(Reshape(x, s)))",
        "Reshape(Abs(x), s)",
        "Reshape(Relu(x), s)",
    ),
    "a computed shape": (
        """(float[n,m] x, float[m,n] like) => (float[m,n] y) {
            s = Shape(like) r = Reshape(x, s) y = Identity(r) }""",
        "Identity(Reshape(x, s))",
        "Reshape(x, s)",
        "Transpose(x)",
    ),
    "an unknown shape": (
        """(float[4,6] x, int64[2] s) => (float[?,?] y) {
            r = Relu(x) p = Reshape(r, s) y = Relu(p) }""",
        "Relu(Reshape(Relu(x), s))",
        "Reshape(Relu(x), s)",
        "Reshape(x, s)",
    ),
    "an unknown rank": (
        "(float[] x) => (float[] y) { a = Abs(x) y = Abs(a) }",
        "Abs(Abs(x))",
        "Abs(x)",
        "Relu(x)",
    ),
    "indices": (
        """(float[5000,8] t, int64[n] i) => (float[n,8] y) {
            r = Relu(t) g = Gather(r, i) y = Identity(g) }""",
        "Identity(Gather(Relu(t), i))",
        "Relu(Gather(t, i))",
        "Relu(Gather(t, Neg(i)))",
    ),
    "negative indices": (
        """(float[50,2] t, int64[n] i) => (float[n,2] y) {
            r = Relu(t) g = Gather(r, i) y = Identity(g) }""",
        "Identity(Gather(Relu(t), i))",
        "Relu(Gather(t, i))",
        "Relu(Gather(t, Abs(i)))",
    ),
    "a tie": (
        """(float[n,6] x) => (int64[n,1] y) {
            a = ArgMax<axis=1>(x) b = Identity(a) y = Identity(b) }""",
        "Identity(Identity(ArgMax(x, axis=1)))",
        "ArgMax(x, axis=1)",
        "ArgMax(x, axis=1, select_last_index=1)",
    ),
    "a row of zeros": (
        """(float[n,6] x) => (float[n,6] y) <float e = {1e-12}> {
            l = ReduceL2<axes=[1]>(x) m = Max(l, e) d = Div(x, m) y = Identity(d) }""",
        "Identity(Div(x, Max(ReduceL2(x, axes=[1]), e)))",
        "x / Max(ReduceL2(x, axes=[1]), e)",
        "x / ReduceL2(x, axes=[1])",
    ),
    "a bound behind arithmetic": (
        """(float[5] x) => (float[5] y) <float k = {0.001}, float top = {6}> {
            m = Mul(x, k) c = Min(m, top) y = Identity(c) }""",
        "Identity(Min(Mul(x, k), top))",
        "Min(x * k, top)",
        "x * k",
    ),
    "a mask of truth values": (
        """(float[n,8] x, bool[n,8] keep) => (float[n,8] y) <float low = {-1e9}> {
            drop = Not(keep) w = Where(drop, low, x) y = Softmax(w) }""",
        "Softmax(Where(Not(keep), low, x), axis=1)",
        "Softmax(Where(keep, x, low), axis=1)",
        "Softmax(x, axis=1)",
    ),
    "a row that is all masked": (
        """(float[n,8] x, float[n,8] m) => (float[n,8] y) {
            t = Tanh(x) s = Add(t, m) y = Softmax(s) }""",
        "Softmax(Add(Tanh(x), m), axis=1)",
        "Softmax(Sum(m, Tanh(x)), axis=1)",
        "Softmax(Tanh(x) + Max(m, -1e30), axis=1)",
    ),
    "the second of two results": (
        """(float[4,3] x) => (float[2,3] p, float[2,3] q)
            <int64[1] a = {0}, int64[1] b = {2}, int64[1] c = {4}> {
            p = Slice(x, a, b) q = Slice(x, b, c) }""",
        "p = Slice(x, starts=[0], ends=[2]); q = Slice(x, starts=[2], ends=[4]); p, q",
        "a, b = Split(x, axis=0); a, b",
        "a, b = Split(x, axis=0); a, Abs(b)",
    ),
}


@pytest.mark.parametrize("fault", SUBTLE_FAULTS)
def test_the_inputs_reach_a_subtle_fault(regraft, fault):
    graph, *rule = SUBTLE_FAULTS[fault]
    assert_told_apart(regraft, parse(graph), *rule, extra="enabling: true")


# ---- Weights and stand-ins ----

CONV_NORM = "BatchNormalization(Conv(x, w, **conv), gamma, beta, mean, var, epsilon=eps)"
FOLDED = """k = gamma / Sqrt(var + eps);
    Conv(x, w * Unsqueeze(k, axes=[1, 2, 3]), beta SIGN mean * k, **conv)"""


@pytest.mark.parametrize(("group", "size"), [(1, 56), (4, 57), (256, "n")])
def test_a_fresh_network_hides_no_fault(regraft, group, size):
    """Its means are all 0, so on the real weights their sign would not matter."""
    ones = np.ones(256, np.float32)
    kernel = np.random.default_rng(0).standard_normal((256, 256 // group, 3, 3), np.float32)
    model = parse(
        f"""(float[1,256,{size},{size}] x) => (float[1,256,?,?] y) {{
            c = Conv<group={group}, strides=[2,2]>(x, w)
            y = BatchNormalization(c, g, b, m, v) }}""",
        {"w": kernel, "g": ones, "b": 0 * ones, "m": 0 * ones, "v": ones},
    )
    right, wrong = (FOLDED.replace("SIGN", sign) for sign in "-+")
    assert "stand-in" in assert_told_apart(regraft, model, CONV_NORM, right, wrong).stderr


def test_a_rule_may_look_at_the_elements_of_a_weight(regraft):
    model = parse(
        "(float[n,600,600] x) => (float[n,600,600] y) { m = Mul(x, w) y = Relu(m) }",
        {"w": np.ones((600, 600), np.float32)},
    )
    guard = "where: ['all_equal(w, 1)']"
    assert_told_apart(regraft, model, "Relu(Mul(x, w))", "Relu(x)", "Abs(x)", extra=guard)


def test_weights_beside_the_fill_that_a_rule_reads_stay_random(regraft):
    """The real `v` is all but ones, which would hide that the wrong rule drops it."""
    ones = np.ones(3000, np.float32)
    model = parse(
        "(float[n,3000] x) => (float[n,3000] y) { m = Mul(x, w) a = Abs(m) y = Div(a, v) }",
        {"w": ones, "v": np.r_[ones[:-1], 1 + 2**-23].astype(np.float32)},
    )
    guard = "where: ['all_equal(w, 1)']"
    assert_told_apart(regraft, model, "Abs(x * w) / v", "Abs(x) / v", "Abs(x)", extra=guard)


@pytest.mark.parametrize("size", [3, 3000])
def test_a_rule_may_rely_on_a_node_that_only_a_guard_looks_at(regraft, size):
    model = parse(f"(float[{size},{size}] x) => (float[?,?] y) {{ e = Sigmoid(x) y = Abs(e) }}")
    guard = """where: ['producer(x) == "Sigmoid"']"""
    assert_told_apart(regraft, model, "Abs(x)", "x", "Floor(x)", extra=guard)


@pytest.mark.parametrize(
    ("shape", "guard"),
    [("300,200", "shape(x) == [300, 200]"), ("640000,640", "shape(x)[1] == 640")],
)
def test_a_rule_may_insist_on_a_size(regraft, shape, guard):
    model = parse(f"(float[{shape}] x) => (float[{shape}] y) {{ a = Abs(x) y = Abs(a) }}")
    guard = f"where: ['{guard}']"
    assert_told_apart(regraft, model, "Abs(Abs(x))", "Abs(x)", "Relu(x)", extra=guard)


@pytest.mark.parametrize("wrong", range(4, 9))
def test_a_number_in_a_rule_is_held_to_the_real_size(regraft, wrong):
    """On a stand-in with sizes like these, the wrong rule would be right."""
    model = parse("(float[700,768] x) => (float[700,1] y) { y = ReduceMean<axes=[1]>(x) }")
    match, emit = "ReduceMean(x, axes=[1])", "ReduceSum(x, axes=[1]) * (1 / {})"
    extra = "enabling: true"
    assert_told_apart(regraft, model, match, emit.format(768), emit.format(wrong), extra=extra)


def test_integer_weights_are_stood_in_for_too(regraft):
    """The leading corner of these indices changes nothing."""
    order = np.r_[0:900, 999:899:-1]
    model = parse(
        "(float[1000,64] x) => (float[1000,64] y) { r = Relu(x) g = Gather(r, i) y = Relu(g) }",
        {"i": order},
    )
    assert_told_apart(regraft, model, "Relu(Gather(Relu(x), i))", "Gather(Relu(x), i)", "Relu(x)")


@pytest.mark.parametrize("rows", [2, 40000])
def test_a_rule_that_reads_too_little_of_a_weight_is_refuted_where_it_is_wrong(regraft, rows):
    ones = np.ones(3000, np.float32)
    model = parse(
        f"""(float[{rows},3000] x) => (float[{rows},3000] y, float[{rows},3000] z) {{
            a = Mul(x, ones) y = Abs(a) b = Mul(x, others) z = Abs(b) }}""",
        {"ones": ones, "others": np.r_[ones[:2000], 2, ones[2001:]].astype(np.float32)},
    )
    guard = "where: ['is_const(c)', 'elements(c)[0] == 1']"
    assert check(regraft, model, "Abs(x * c)", "Abs(x)", extra=guard).counts == (1, 1, 0)


def test_a_stand_in_has_the_zero_that_the_real_weight_has(regraft):
    weight = np.random.default_rng(0).uniform(1, 2, 3000).astype(np.float32)
    model = parse(
        """(float[n,3000] x) => (float[n,3000] y, float[n,3000] z) {
            a = Div(x, w) b = Mul(a, w) y = Abs(b) c = Div(x, v) d = Mul(c, v) z = Abs(d) }""",
        {"w": weight, "v": np.where(np.arange(3000) == 1700, 0, weight)},
    )
    assert check(regraft, model, "Abs(Mul(Div(x, w), w))", "Abs(x)").counts == (1, 1, 0)


def test_a_number_that_a_rule_emits_is_held_to_the_real_size(regraft):
    model = parse("(float[600,600] x) => (float[600,600] y) { a = Abs(x) b = Abs(a) y = Abs(b) }")
    right, wrong = (f"Trilu(Abs(x), {k}, upper=1)" for k in (-599, -512))
    assert_told_apart(regraft, model, "Abs(Abs(Abs(x)))", right, wrong)


def test_heads_shrink_with_the_width_that_they_make_up(regraft):
    model = parse(
        """(float[b,100000,4096] x) => (float[b,64,100000,64] y) <int64[4] s = {0, 0, 64, 64}> {
            r = Reshape(x, s)
            t = Transpose<perm=[0,3,1,2]>(r) y = Transpose<perm=[0,3,2,1]>(t) }"""
    )
    match = "Transpose(Transpose(Reshape(x, s), perm=p), perm=q)"
    right, wrong = "Transpose(Reshape(x, s), perm=p[q])", "Transpose(Reshape(x, s), perm=p)"
    assert_told_apart(regraft, model, match, right, wrong)


def test_a_huge_weight_is_not_read(regraft):
    """Multiplying by it would take hours, and the file has no blocks."""
    side = 100_000
    with (regraft.folder / "w.data").open("wb") as file:
        file.truncate(4 * side * side)
    model = parse(
        f"(float[{side},{side}] a) => (float[?,?] y) {{ p = Transpose(a) y = MatMul(p, w) }}"
    )
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[side, side], data_location=1)
    weight.external_data.add(key="location", value="w.data")
    _, match, right, wrong = FAULTS["dropped transpose"]
    assert check(regraft, model, match, right, "--weights", "keep").counts == (1, 0, 0)
    assert check(regraft, model, match, wrong, "--weights", "keep").counts == (0, 1, 0)


def test_regions_that_differ_do_not_share_a_verdict(regraft):
    """The rule is right only where the constant is positive, or the axis is the last."""
    model = parse(
        """(float[3,3] x) => (float[3,3] a, float[3,3] b, float[3,3] c, float[3,3] d)
            <float plus = {2}, float minus = {-2}> {
            p = Mul(x, plus) q = Abs(p) a = Softmax<axis=1>(q)
            r = Mul(x, minus) s = Abs(r) b = Softmax<axis=1>(s)
            t = Mul(x, plus) u = Abs(t) c = Softmax<axis=0>(u)
            v = Mul(x, plus) w = Abs(v) d = Softmax<axis=1>(w) }"""
    )
    match, emit = "Softmax(Abs(Mul(x, c)), axis=_)", "Softmax(Mul(Abs(x), c), axis=1)"
    assert check(regraft, model, match, emit).counts == (2, 2, 0)
    assert_same_outputs(model, onnx.load(regraft.folder / "out.onnx"))


# ---- Tolerance ----

SCALED = "(float[8] x) => (float[8] y) <float c = {1.00005}> { m = Mul(x, c) y = Abs(m) }"


def test_only_a_rough_constant_or_a_stated_tolerance_widens_the_check(regraft):
    model = parse(SCALED)
    assert check(regraft, model, "Abs(Mul(x, c))", "Abs(x)").counts == (0, 1, 0)
    assert check(regraft, model, "Abs(x * ~1)", "Abs(x)").counts == (1, 0, 0)
    for tolerance, counts in [("1e-4", (1, 0, 0)), ("1e-5", (0, 1, 0))]:
        run = check(regraft, model, "Abs(Mul(x, c))", "Abs(x)", extra=f"tolerance: {tolerance}")
        assert run.counts == counts


def test_an_axis_is_made_long_enough_for_its_strides(regraft):
    pools = " ".join(
        f"p{i + 1} = MaxPool<kernel_shape = [3], strides = [3]>(p{i})" for i in range(6)
    )
    model = parse(
        f"(float[n,1,samples] p0) => (float[n,1,?] y) {{ {pools} m = Relu(p6) y = Neg(m) }}"
    )
    assert_told_apart(regraft, model, "Neg(Relu(x))", "Min(Neg(x), 0)", "Relu(Neg(x))")


def test_a_fault_shows_however_small_the_results_are(regraft):
    model = parse("(float x) => (float y) <float c = {1e-25}> { m = Mul(x, c) y = Neg(m) }")
    assert_told_apart(regraft, model, "Neg(Mul(x, c))", "x * Neg(c)", "x * (c * -1.01)")


@pytest.mark.parametrize("dtype", ["float", "float16"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_result_that_is_all_in_a_tail_is_no_fault(regraft, dtype, size):
    """Far below 0, 1 + tanh is 0 even in float64, where Gelu itself gives 1e-33."""
    constants = {"half": 0.5, "one": 1, "cubic": 0.044715, "root": (2 / np.pi) ** 0.5}
    model = parse(
        f"""({dtype}[{size}] x) => ({dtype}[{size}] y) {{
            a = Mul(x, x) b = Mul(a, x) c = Mul(b, cubic) d = Add(x, c) e = Mul(d, root) t = Tanh(e)
            s = Add(t, one) h = Mul(x, half) y = Mul(h, s) }}""",
        {name: NUMPY_TYPES[dtype](number) for name, number in constants.items()},
        opset=20,
    )
    assert count_operators(regraft.optimize(model, "--strict")) == {"Gelu": 1}


def test_losing_precision_is_a_fault(regraft):
    model = parse("(float[8] x) => (float[8] y) { a = Abs(x) b = Abs(a) c = Abs(b) y = Abs(c) }")
    narrowed = "Cast(Abs(Cast(x, to=f16)), to=f32)"
    assert check(regraft, model, "Abs(Abs(Abs(Abs(x))))", narrowed).counts == (0, 1, 0)


# ---- What the command says and does ----

TWICE = parse("(float[2] x) => (float[2] y) { [inner] a = Abs(x) [outer] y = Abs(a) }")
UNCHECKABLE = {
    "StringNormalizer cannot be evaluated": (
        "(string[2] x) => (string[2] y) { a = StringNormalizer(x) y = StringNormalizer(a) }",
        "StringNormalizer(StringNormalizer(x))",
        "StringNormalizer(x)",
    ),
    "the result is always NaN": (
        "(float[4] x) => (float[4] y) { e = Cosh(x) n = Neg(e) y = Sqrt(n) }",
        "Sqrt(Neg(Cosh(x)))",
        "Log(Neg(Cosh(x)))",
    ),
    "no valid inputs were found": (
        """(int32[3] x) => (int64[1] y) <int64 i = {1}> {
            e = Sub(x, x) k = NonZero(e) y = Gather<axis=1>(k, i) }""",
        "Gather(NonZero(Sub(x, x)), i, axis=1)",
        "Gather(NonZero(x), i, axis=1)",
    ),
    "it is too large, and has no small stand-in": (
        "(float[30000,20000] x) => (float[30000,20000] y) { a = Abs(x) y = Abs(a) }",
        "Abs(Abs(x))",
        "Abs(x)",
        "where: ['shape(x) == [30000, 20000]']",
    ),
}


def test_a_refutation_names_the_rule_the_node_and_a_counter_example(regraft):
    run = check(regraft, TWICE, "Abs(Abs(x))", "Relu(x)")
    assert "mine was refuted, and not applied, at 'outer'" in run.stderr
    assert "1 refuted: mine" in run.stdout
    at, old, new = re.search(r"output 'y': at \[(\d)\], (\S+) became (\S+)", run.stderr).groups()
    elements = re.search(r"input 'x': f32\[2\] = \[(.*)\]", run.stderr).group(1).split(",")
    assert (float(elements[int(at)]), float(new)) == (-float(old), 0)


def test_the_run_goes_on_after_a_refutation(regraft):
    model = parse(
        """(float[3,3] x) => (float[3,3] y) {
            a = Abs(x) b = Abs(a) t = Transpose(b) y = MatMul(t, x) }"""
    )
    run = check(regraft, model, "Abs(Abs(x))", "Relu(x)", "--only", "transpose-into-matmul")
    assert run.counts == (1, 1, 0)
    assert count_operators(onnx.load(regraft.folder / "out.onnx")) == {"Abs": 2, "Gemm": 1}


@pytest.mark.parametrize("reason", UNCHECKABLE)
def test_an_unchecked_rewrite_is_made_and_its_reason_given(regraft, reason):
    graph, match, emit, *extra = UNCHECKABLE[reason]
    arguments = (regraft, parse(graph), match, emit)
    strict = check(*arguments, "--strict", extra="".join(extra), status=1)
    assert f"is unchecked: {reason}" in strict.stderr
    assert not (regraft.folder / "out.onnx").exists()

    run = check(*arguments, extra="".join(extra))
    assert run.counts == (0, 0, 1)
    assert f"1 unchecked: mine, because {reason}" in run.stdout
    assert re.search(r"^mine +1$", run.stdout, re.MULTILINE)


def test_strict_fails_on_a_refutation_and_keeps_the_old_output(regraft):
    (regraft.folder / "out.onnx").write_text("old")
    run = check(regraft, TWICE, "Abs(Abs(x))", "Relu(x)", "--strict", status=1)
    assert "mine at 'outer' is refuted" in run.stderr
    assert "became" in run.stderr
    assert (regraft.folder / "out.onnx").read_text() == "old"
    assert check(regraft, TWICE, "Abs(Abs(x))", "Abs(x)", "--strict").counts == (1, 0, 0)


def test_off_checks_nothing_and_says_so(regraft):
    run = check(regraft, TWICE, "Abs(Abs(x))", "Relu(x)", "--verify", "off")
    assert run.counts == (0, 0, 1)
    assert "checking is off" in run.stdout
    assert count_operators(onnx.load(regraft.folder / "out.onnx")) == {"Relu": 1}
    run = check(regraft, TWICE, "Abs(Abs(x))", "Abs(x)", "--verify", "off", "--strict", status=2)
    assert "both strict and off" in run.stderr


def test_the_whole_model_check_catches_what_adds_up(regraft):
    """Each rewrite stays within the rule's tolerance, which the whole model is not given."""
    arguments = (regraft, parse(SCALED), "Abs(Mul(x, c))", "Abs(x)", "--verify", "model")
    run = check(*arguments, extra="tolerance: 1e-4", status=1)
    assert "the optimized model differs" in run.stderr
    assert not (regraft.folder / "out.onnx").exists()

    run = check(*arguments)
    assert run.counts == (0, 1, 0)
    assert "agrees with the input" in run.stdout


@pytest.mark.parametrize("element", NUMPY_TYPES)
def test_an_overflow_may_disappear_but_not_appear(regraft, element):
    head = f"({element}[4] x) => ({element}[4] y)"
    spelled = "Log(1 + Exp(x))"
    fused = parse(f"{head} {{ y = Softplus(x) }}")
    run = check(regraft, fused, "Softplus(x)", spelled, extra="phase: lower")
    assert run.counts == (0, 1, 0) and "became inf" in run.stderr

    one = {"one": NUMPY_TYPES[element](1)}
    plain = parse(f"{head} {{ e = Exp(x)\n s = Add(e, one)\n y = Log(s) }}", one)
    target = "\n- target: wide\n  operators: {Softplus: any}"
    run = check(regraft, plain, spelled, "Softplus(x)", "--target", "wide", extra=target)
    assert run.counts == (1, 0, 0)


def slices_of_wide_concat(last_axis):
    """Forty tensors are joined, and each is cut out again."""
    inputs = ", ".join(f"float[2,3,{last_axis}] x{i}" for i in range(40))
    outputs = ", ".join(f"float[?,?,?] y{i}" for i in range(40))
    cuts = " ".join(f"s{i} = Slice(all, at{i}, at{i + 1}, one) y{i} = Neg(s{i})" for i in range(40))
    joined = ", ".join(f"x{i}" for i in range(40))
    return parse(
        f"({inputs}) => ({outputs}) {{ all = Concat<axis = 1>({joined}) {cuts} }}",
        {"one": [1]} | {f"at{i}": [3 * i] for i in range(41)},
    )


@pytest.mark.parametrize("faulty", [0, 17, 39])
@pytest.mark.parametrize(
    ("last_axis", "fault"),
    [
        (5, "parts[1]"),
        (16, "Gather(x, [at % 8 for at in range(shape(x)[2])], axis=2)"),
        (6000, "parts[1]"),
        (6000, "Concat(Slice(x, [0], [512], [2]), Slice(parts[1], [512], [9999], [2]), axis=2)"),
        ("S", "Slice(x, [0], [70], [2])"),
        ("S", "Concat(Slice(x, [0], [70], [2]), Slice(parts[1], [70], [9999], [2]), axis=2)"),
    ],
)
def test_a_fault_at_one_reader_of_a_wide_node_is_found(regraft, last_axis, fault, faulty):
    model = slices_of_wide_concat(last_axis)
    match = "Slice(Concat(*parts, axis=1), starts=[start], ends=_, axes=[1])"
    emit = f"x = parts[start // 3]; {fault} if start == {3 * faulty} else x"
    run = check(regraft, model, match, emit, extra="enabling: true")
    assert run.counts == (39, 1, 0), run.stdout + run.stderr
    assert f"at 's{faulty}'" in run.stderr


def test_checking_the_readers_of_a_wide_node_together_leaves_no_trace(regraft):
    model = slices_of_wide_concat(6000)
    after = regraft.optimize(model, "--strict")
    assert count_operators(after) == {"Neg": 40}
    assert after == regraft.optimize(model, "--verify", "off")


def test_no_large_weight_is_made_for_a_reader_that_is_not_rewritten(regraft):
    match = "Slice(Concat(*parts, axis=1), starts=[start], ends=_, axes=[1])"
    padded = "Concat(x, Tile(parts[-1], [1, 3000000, 1]), axis=1)"
    emit = f"x = parts[start // 3]; Slice({padded}, [0], [3], [1]) if start else x"
    rules = ("--rules", write_rule(regraft, match, emit, "enabling: true"), "--only", "mine")
    model = slices_of_wide_concat(5)
    model.graph.node[0].input.append("w")
    model.graph.initializer.append(numpy_helper.from_array(np.ones([2, 3, 5], np.float32), "w"))
    regraft("optimize", regraft.file(model), "out.onnx", *rules, **capped())
    after = count_operators(onnx.load(regraft.folder / "out.onnx"))
    assert after == {"Concat": 1, "Slice": 39, "Neg": 40}
