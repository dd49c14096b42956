"""What a verdict covers: branches, unknown operators, quantizers, and the user's own inputs."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import regraft as library

HEADER = '<ir_version: 10, opset_import: ["": 21, "plugin": 1, "ai.onnx.ml": 3]> g '


@pytest.fixture
def verify(regraft):
    """Compares a graph with a copy in which a text is replaced, and returns all that was said."""

    def run(graph, old, new, *options, status):
        assert old in graph
        paths = [regraft.file(HEADER + text) for text in (graph, graph.replace(old, new))]
        done = regraft("verify", *paths, *options, status=status)
        return done.stdout + done.stderr

    return run


# ---- Branches ----


def branching(condition, start=""):
    return f"""(float[4,n] x, int64 rate) => (float[4,n] y)
        <float big = {{300}}, int64 k = {{8000}}, int64 size = {{400}}, float two = {{2}}> {{
        {start} {condition}
        [choice] y = If(c) <then_branch = t () => (float[4,n] p) {{ p = Mul(x, w) }},
                            else_branch = e () => (float[4,n] q) {{ q = Abs(x) }}> }}"""


FACTOR = "w = Neg(two)"
UNREACHABLE = branching("s = Sin(x) m = ReduceMax<keepdims=0>(s) c = Greater(m, two)", FACTOR)


@pytest.mark.parametrize(
    "condition",
    [
        "c = Equal(rate, k)",
        "half = Div(rate, size) c = Greater(half, size)",
        "m = ReduceMin<keepdims=0>(x) c = Greater(m, big)",
        "m = ReduceMean<keepdims=0>(x) d = Constant<value_float = -70.0>() c = Less(m, d)",
        "count = Size(x) c = Equal(count, size)",
    ],
)
def test_inputs_are_steered_into_a_branch(verify, condition):
    graph = branching(condition, FACTOR)
    assert "Never ran" not in verify(graph, "Mul(x, w)", "Mul(w, x)", status=0)
    verify(graph, "Mul(x, w)", "Add(x, w)", status=1)


def test_a_branch_that_never_ran_is_named_even_if_it_is_the_same(verify):
    said = verify(UNREACHABLE, "q = Abs(x)", "a = Abs(x) q = Abs(a)", status=0)
    assert "Never ran, but the same in both: the then_branch of node 'choice'" in said


@pytest.mark.parametrize(
    ("old", "new"),
    [("Mul(x, w)", "Add(x, w)"), ("Mul(x, w)", "Mul(s, w)"), (FACTOR, "w = Exp(two)")],
)
def test_a_difference_that_never_ran_is_no_agreement(verify, old, new):
    said = verify(UNREACHABLE, old, new, status=3)
    assert "never ran" in said and "the then_branch of node 'choice'" in said
    assert "agree" not in said


def test_given_inputs_cover_only_their_branch(verify, tmp_path):
    graph = branching("c = Equal(rate, k)", FACTOR)
    for rate, status in [(1, 3), (8000, 1)]:
        np.savez(tmp_path / "in.npz", x=np.ones((4, 2), np.float32), rate=rate)
        verify(graph, "Mul(x, w)", "Add(x, w)", "--inputs", "in.npz", status=status)


def test_a_branch_that_inference_rules_out_is_not_missed(verify):
    graph = branching("rows = Shape<end=1>(x) c = Equal(rows, k)", FACTOR)
    assert "Never ran" not in verify(graph, "Mul(x, w)", "Add(x, w)", status=0)


def test_a_branch_in_a_function_counts_too(verify):
    graph = """(float[3] x) => (float[3] y) { y = plugin.F(x) }
        <domain: "plugin", opset_import: ["": 21]> F (x) => (y) {
            s = Sin(x) m = ReduceMax<keepdims=0>(s) two = Constant<value_float = 2.0>()
            c = Greater(m, two)
            y = If(c) <then_branch = t () => (float[3] p) { p = Neg(x) },
                       else_branch = e () => (float[3] q) { q = Abs(x) }> }"""
    assert "else_branch" not in verify(graph, "Neg(x)", "Exp(x)", status=3)


def test_each_branch_gets_sizes_that_suit_it(verify):
    """As in a voice detector: one frame of audio, whose length no input declares."""
    graph = """(float[?,?] x, float[2,?,1] state, int64 rate) => (float[?,1] y)
        <int64 k = {16000}, int64[1] one = {1}, int64 first = {0}> {
        c = Equal(rate, k) u = Unsqueeze(x, one)
        f = If(c) <then_branch = t () => (float[?,1] p) {
                a = MaxPool<kernel_shape=[200], strides=[128]>(u) p = Squeeze(a, one) },
            else_branch = e () => (float[?,1] q) {
                b = MaxPool<kernel_shape=[100], strides=[190]>(u) q = Squeeze(b, one) }>
        h = Gather(state, first) both = Concat<axis=0>(h, f) y = Neg(both) }"""
    assert "Never ran" not in verify(
        graph, "y = Neg(both)", "z = Neg(both) y = Identity(z)", status=0
    )
    verify(graph, "a = MaxPool", "a = AveragePool", status=1)
    verify(graph, "b = MaxPool", "b = AveragePool", status=1)


# ---- Sizes and tables ----


def test_axes_of_one_name_may_differ(verify):
    graph = "(float[n] a, float[n] b) => (int64[1] y) { y = Shape(a) }"
    assert "b[0]=" in verify(graph, "Shape(a)", "Shape(b)", status=1)


def test_the_one_row_that_differs_in_a_large_table_is_looked_up(regraft):
    def embedding(table):
        model = onnx.parser.parse_model(
            HEADER + "(int64[b,s] ids) => (float[b,s,4] y) { y = Gather(table, ids) }"
        )
        model.graph.initializer.append(numpy_helper.from_array(table, "table"))
        return regraft.file(model)

    table = np.random.default_rng(0).standard_normal((50000, 4), np.float32)
    first = embedding(table)
    table[31234, 2] += 0.5
    regraft("verify", first, embedding(table), status=1)


def test_a_mask_spans_the_cache_that_an_output_names(verify):
    graph = """(float[past] cache, float[seq] x, int64[total] mask) => (float[total] y) {
        y = Concat<axis=0>(cache, x) }"""
    assert "total=" not in verify(graph, "(cache, x)", "(x, cache)", status=1)


def test_a_size_that_is_too_costly_is_named(verify):
    graph = """(float[n,n] x) => (float[n,n] y) <int64 k = {-90000}> { y = Trilu(x, k) }"""
    said = verify(graph, "-90000", "-90001", status=0)
    assert "Too costly to try: n=900" in said


def test_shape_fixes_an_input(verify):
    graph = "(float[?,?] x) => (float[?,?] y) { y = Transpose(x) }"
    verify(graph, "Transpose", "Identity", "--shape", "x=1x1", status=0)
    assert "f32[9,2] became" in verify(graph, "Transpose", "Identity", "--shape=x=?x9", status=1)
    assert "cannot have the shape" in verify(graph, "x", "x", "--shape", "x=3", status=2)
    models = [
        onnx.parser.parse_model(HEADER + graph.replace("Transpose", op))
        for op in ("Transpose", "Identity")
    ]
    assert library.verify(*models, shapes={"x": (1, 1)})
    assert not library.verify(*models)


@pytest.mark.parametrize("lengths", ["[2] last = {0,-1}", "[1] last = {0}"])
def test_impossible_lengths_of_grouped_attention_are_a_difference(regraft, lengths):
    header = HEADER.replace('"plugin"', '"com.microsoft"')
    graph = """(float[2,1,8] q) => (float[2,1,8] y) <int32[2] last = {0,0}, int32 total = {1}> {
        y = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(
            q, q, q, "", "", last, total) }"""
    wrong = graph.replace("[2] last = {0,0}", lengths)
    done = regraft("verify", regraft.file(header + graph), regraft.file(header + wrong), status=1)
    assert "seqlens_k" in done.stdout


# ---- Very many axes ----


def many_inputs(count, nodes):
    inputs = ", ".join(f"float[n{i},2] x{i}" for i in range(count))
    return f"({inputs}) => (float[?,2] y) <int64[1] z = {{0}}, int64[1] k = {{9}}> {{ {nodes} }}"


def test_many_axes_may_be_broadcast_together(regraft, verify, tmp_path):
    """Each follows all that came before it, along exponentially many paths."""
    sums = " ".join(f"s{i} = Add(s{i - 1}, x{i})" for i in range(1, 100))
    graph = many_inputs(100, f"s0 = Relu(x0) {sums} y = Neg(s99)")
    verify(graph, "Neg", "Neg", status=0)
    verify(graph, "Add(s70", "Sub(s70", status=1)
    regraft("optimize", regraft.file(HEADER + graph), tmp_path / "out.onnx")


def test_the_last_of_many_axes_gets_long_too(verify):
    cuts = " ".join(f"s{i} = Slice(x{i}, z, k)" for i in range(40))
    graph = many_inputs(40, f"{cuts} y = Concat<axis=0>({', '.join(f's{i}' for i in range(40))})")
    verify(graph, "Slice(x39, z, k)", "Identity(x39)", status=1)


# ---- Constants that differ ----


def counting_loop(inputs, goes_on):
    return f"""(float[3] x, {inputs}) => (float[3] y)
        <int64 most = {{50}}, bool go = {{1}}, float one = {{1}}> {{
        y = Loop(most, go, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {{
            w = Add(v, one) {goes_on} }}> }}"""


def suppression(count):
    return f"""(float[1,{count},4] boxes, float[1,1,{count}] scores) => (int64[?,3] y)
        <int64[1] most = {{100}}, float[1] overlap = {{0.5}}, float[1] least = {{0.25}}> {{
        y = NonMaxSuppression(boxes, scores, most, overlap, least) }}"""


def of_floats(constants, nodes):
    return f"(float[n] x) => (float[n] y) <{constants}> {{ {nodes} }}"


LONG_WAY_ROUND = {
    "trips by a count": (counting_loop("int64 n", "d = Less(i, n)"), "{50}", "{60}"),
    "trips by a size": (counting_loop("float[k] z", "s = Size(z) d = Less(i, s)"), "{50}", "{60}"),
    "trips by a sum": (
        counting_loop("float z", "m = ReduceMax<keepdims=0>(w) d = Less(m, z)"),
        "{50}",
        "{60}",
    ),
    "most boxes": (suppression("n"), "{100}", "{120}"),
    "most of a fixed number of boxes": (suppression(400), "{100}", "{120}"),
    "overlap of boxes": (suppression("n"), "{0.5}", "{0.55}"),
    "least score": (suppression("n"), "{0.25}", "{0.26}"),
    "one bound of many": (
        "(float[5] x) => (float[5] y) <float[5] k = {1,1,700,1,1}> { y = Min(x, k) }",
        "700",
        "800",
    ),
    "a string": (
        '(string[n] x) => (bool[n] y) <string k = {"cat"}> { y = Equal(x, k) }',
        "cat",
        "dog",
    ),
    "a bound in a function": (
        """(float[n] x) => (float[n] y) { y = plugin.F(x) }
        <domain: "plugin", opset_import: ["": 21]> F (a) => (b) {
            k = Constant<value_float = 300.0>() b = Min(a, k) }""",
        "Min(a, k)",
        "Identity(a)",
    ),
    "a bound after a branch": (
        """(float[n] x, bool c) => (float[n] y) <float k = {5000}> {
            z = If(c) <then_branch = t () => (float[n] p) { p = Neg(x) },
                       else_branch = e () => (float[n] q) { q = Identity(x) }> y = Min(z, k) }""",
        "Min(z, k)",
        "Identity(z)",
    ),
    "a bound on a second part": (
        """(float[4] x) => (float[2] y) <float k = {5000}> {
            a, b = Split<num_outputs=2>(x) m = Min(b, k) y = Add(a, m) }""",
        "Min(b, k)",
        "Identity(b)",
    ),
    "a special token": (
        """(int64[b,s] ids) => (float[b,s] y)
            <int64 eos = {256}, float zero = {0}, float rows = {3000}, float one = {1}> {
            t = Range(zero, rows, one) g = Gather(t, ids) e = Equal(ids, eos)
            y = Where(e, one, g) }""",
        "Where(e, one, g)",
        "Identity(g)",
    ),
    "a window over positions": (
        """(float[n] x) => (bool[n,n] y)
            <int64 zero = {0}, int64 one = {1}, int64 w = {40}, int64[1] last = {1}> {
            n = Size(x) k = Range(zero, n, one) q = Unsqueeze(k, last) far = Add(k, w)
            y = Greater(far, q) }""",
        "Greater(far",
        "GreaterOrEqual(far",
    ),
    "a number of chunks": (
        "(float[n] x) => (int64[1] y) <int64 k = {128}> { s = Shape(x) y = Div(s, k) }",
        "Div(s, k)",
        "Sub(s, s)",
    ),
    "a size in a short type": (
        "(float[n] x) => (int64[1] y) { s = Shape(x) a = Identity(s) y = Cast<to=7>(a) }",
        "Identity",
        "Cast<to=3>",
    ),
    "a clip of a normalized image": (
        """(float[n,3] x) => (float[n,3] y) <float[3] deviation = {58,57,59}, float k = {40}> {
            e = Div(x, deviation) y = Min(e, k) }""",
        "Min(e, k)",
        "Identity(e)",
    ),
    "a high confidence": (
        of_floats(
            "float k = {0.9999}, float j = {0.99995}",
            "p = Sigmoid(x) c = Greater(p, k) y = Cast<to=1>(c)",
        ),
        "Greater(p, k)",
        "Less(j, p)",
    ),
    "a cap on what is selected": (
        """(float[n] x) => (float[?] y) <int64[1] z = {0}, int64[1] k = {100}, float t = {0}> {
            c = Greater(x, t) kept = Compress(x, c) y = Slice(kept, z, k) }""",
        "{100}",
        "{101}",
    ),
    "a cap on a mask's length": (
        """(int64[1,n] mask) => (int64[1,1] y) <int64 k = {77}> {
            s = ReduceSum(mask) y = Min(s, k) }""",
        "Min(s, k)",
        "Identity(s)",
    ),
    "a cap on a position": (
        "(float[n] x) => (int64[1] y) <int64 k = {77}> { s = ArgMax(x) y = Min(s, k) }",
        "Min(s, k)",
        "Identity(s)",
    ),
    "two long axes at once": (
        """(float[h,w] x) => (int64[1] y) <int64 k = {40}> {
            a = Shape<end=1>(x) b = Shape<start=1>(x) p = Greater(a, k) q = Greater(b, k)
            c = And(p, q) y = Where(c, k, a) }""",
        "Where(c, k, a)",
        "Identity(a)",
    ),
    "the end of a sequence": (
        """(seq(float[n]) x) => (float[n] y) <int64 third = {2}, int64 last = {-1}> {
            y = SequenceAt(x, third) }""",
        "(x, third)",
        "(x, last)",
    ),
    "no bool is true": (
        """(bool[64] x) => (float[1] y) <float one = {1}> {
            c = Cast<to=1>(x) s = ReduceSum(c) y = Max(s, one) }""",
        "Max(s, one)",
        "Identity(s)",
    ),
    "every bool is true": (
        "(bool[64] x) => (float[1] y) { c = Cast<to=1>(x) m = ReduceMin(c) y = Neg(m) }",
        "Neg(m)",
        "Abs(m)",
    ),
    "zeros around a wide pool": (
        """(float[1,1,64] x) => (float[1,1,3] y) <int64[6] p = {0,0,1,0,0,1}> {
            q = Pad(x, p) y = MaxPool<kernel_shape=[64]>(q) }""",
        "q = Pad(x, p) y = MaxPool<kernel_shape=[64]>(q)",
        "y = MaxPool<kernel_shape=[64], pads=[1,1]>(x)",
    ),
    "the only row is zero": (
        """(float[1,64] x) => (float[1,64] y) <float k = {1e-12}> {
            n = ReduceL2(x) m = Max(n, k) y = Div(x, m) }""",
        "Max(n, k)",
        "Identity(n)",
    ),
    "a label to ignore": (
        """(int64[n] x) => (float[n] y)
            <int64 k = {-100}, int64 z = {0}, float[3] t = {1,2,3}, float none = {0}> {
            e = Equal(x, k) i = Where(e, z, x) g = Gather(t, i) y = Where(e, none, g) }""",
        "Where(e, none, g)",
        "Identity(g)",
    ),
    "a token beyond the table": (
        """(int64[n] x) => (float[n] y) <int64 k = {3}, int64 z = {0}, float[3] t = {1,2,3}> {
            known = Less(x, k) i = Where(known, x, z) y = Gather(t, i) }""",
        "{0}",
        "{1}",
    ),
    "a guard against infinity": (
        of_floats("float zero = {0}", "i = IsInf(x) y = Where(i, zero, x)"),
        "Where(i, zero, x)",
        "Identity(x)",
    ),
}


@pytest.mark.parametrize("name", LONG_WAY_ROUND)
def test_inputs_reach_what_ordinary_ones_do_not(verify, name):
    graph, old, new = LONG_WAY_ROUND[name]
    verify(graph, old, old, status=0)
    verify(graph, old, new, status=1)
    verify(graph.replace(old, new), new, old, status=1)


def test_positions_outgrow_a_short_float(verify):
    graph = of_floats(
        "int64 zero = {0}, int64 one = {1}",
        "n = Size(x) r = Range(zero, n, one) c = Cast<to=1>(r) y = Cast<to=1>(c)",
    )
    verify(graph, "Cast<to=1>(r)", "Cast<to=10>(r)", status=1)


def test_a_limit_that_no_input_reached_is_no_agreement(verify):
    graph = counting_loop("float z", "s = Sin(z) d = Greater(s, one)")
    assert "the limit 50 against 60 in node 'y' (Loop)" in verify(graph, "{50}", "{60}", status=3)


def test_another_constant_without_an_effect_is_named(verify):
    graph = of_floats(
        "float k = {2}, float w = {7}", "s = Sin(x) c = Less(k, s) y = Where(c, w, x)"
    )
    said = verify(graph, "{7}", "{8}", status=0)
    assert "Different, but no output showed it: 7 against 8 in node 'y' (Where)" in said


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a = {2}, float k = {6}", "a = {4}, float k = {12}"),
        ("m = Min(s, top) c = Greater(m, k)", "c = Greater(s, k)"),
    ],
)
def test_limits_may_differ_where_their_operands_do(verify, old, new):
    graph = of_floats(
        "float a = {2}, float k = {6}, float top = {99}",
        "s = Mul(x, a) m = Min(s, top) c = Greater(m, k) y = Cast<to=1>(c)",
    )
    verify(graph, old, new, status=0)


# ---- Unknown operators ----

PLUGIN = """(float[n,8] x) => (float[n,8] y) <float a = {0.3}, float b = {1.7}, float ab = {0.51}> {
    p = Mul(x, a) q = Mul(p, b) u = plugin.Magic<level = 2>(q) y = Tanh(u) }"""
CLASSIFIER = """(float[n,8] x) => (int64[n] y) <float a = {0.3}> {
    q = Mul(x, a)
    y, scores = ai.onnx.ml.LinearClassifier<classlabels_ints = [0], coefficients = [1.0, 1.0, 1.0,
        1.0, 1.0, 1.0, 1.0, 1.0]>(q) }"""


def test_an_unknown_operator_is_one_function_in_both(verify):
    said = verify(PLUGIN, "q = Mul(p, b)", "q = Mul(x, ab)", status=0)
    assert "Taken for unknown functions, the same in both: plugin.Magic" in said


@pytest.mark.parametrize(
    ("graph", "old", "new"),
    [
        (PLUGIN, "{1.7}", "{1.701}"),
        (PLUGIN, "Tanh", "Erf"),
        (PLUGIN, "(q) y", "(p) y"),
        (CLASSIFIER, "{0.3}", "{0.33}"),
    ],
)
def test_a_fault_around_an_unknown_operator_shows(verify, graph, old, new):
    verify(graph, old, new, status=1)


@pytest.mark.parametrize(("old", "new"), [("level = 2", "level = 3"), ("Magic", "Other")])
def test_unknown_operators_that_differ_cannot_be_compared(verify, old, new):
    assert "cannot evaluate plugin.Magic" in verify(PLUGIN, old, new, status=3)


# ---- Noise ----


def quantized_stack(layers, factor=1.0, regrouped=False):
    """Each layer is quantized as it runs. `factor` spoils one in the middle."""
    rng, weights, body = np.random.default_rng(0), {}, ""
    for i in range(layers):
        weights[f"w{i}"] = rng.integers(-100, 100, (96, 96)).astype(np.int8)
        weights[f"k{i}"] = np.float32(0.004 * (factor if i == layers // 2 else 1))
        scaling = (
            "g# = Mul(f#, s#) m# = Mul(g#, k#)"
            if regrouped
            else "g# = Mul(s#, k#) m# = Mul(f#, g#)"
        )
        body += f"""q#, s#, z# = DynamicQuantizeLinear(x#) p# = MatMulInteger(q#, w#, z#)
            f# = Cast<to=1>(p#) {scaling} t# = Tanh(m#) x{i + 1} = Add(x#, t#) """.replace(
            "#", str(i)
        )
    model = onnx.parser.parse_model(
        f"{HEADER} (float[n,96] x0) => (float[n,96] x{layers}) {{ {body} }}"
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(w), name) for name, w in weights.items()
    )
    return model


def test_the_noise_of_quantizers_excuses_no_fault(regraft, tmp_path):
    np.save(tmp_path / "x0.npy", np.random.default_rng(1).standard_normal((400, 96), np.float32))
    first = regraft.file(quantized_stack(24))
    regraft("verify", first, regraft.file(quantized_stack(24, regrouped=True)), "--inputs", ".")
    regraft("verify", first, regraft.file(quantized_stack(24, 1.002)), "--inputs", ".", status=1)


def test_a_result_that_is_all_noise_is_no_agreement(verify, tmp_path):
    graph = """(float[64] x) => (float[64] y) <float big = {3000000}, float k = {1}> {
        t = Add(x, big) u = Sub(t, big) y = Mul(u, k) }"""
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal(64, np.float32))
    said = verify(graph, "k = {1}", "k = {1.1}", "--inputs", ".", status=3)
    assert "drowned in its own rounding error" in said


SPELLED_OUT = {
    "Gelu(x)": (-4.1, "d = Div(x, r) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, k)"),
    "Elu<alpha=0.5>(x)": (-1e-4, "e = Exp(x) d = Sub(e, one) y = Mul(d, k)"),
}


@pytest.mark.parametrize("fused", SPELLED_OUT)
def test_a_fused_operator_has_the_noise_of_its_definition(verify, tmp_path, fused):
    x, spelled = SPELLED_OUT[fused]
    graph = of_floats("float r = {1.41421356}, float one = {1}, float k = {0.5}", f"y = {fused}")
    np.save(tmp_path / "x.npy", np.float32([x]))
    verify(graph, f"y = {fused}", spelled, "--inputs", ".", status=0)
    graph = graph.replace("k = {0.5}", "k = {0.5001}")
    verify(graph, f"y = {fused}", spelled, status=1)


# ---- The user's inputs ----

SIGNS = "(float[n] x, int64 unused) => (float[n] y) { y = Abs(x) }"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_inputs_come_from_an_npz_file(verify, regraft, tmp_path, save):
    save(tmp_path / "in.npz", x=np.arange(-1, 4000, dtype=np.float32), unused=3, labels=[1])
    assert "at [0], 1" in verify(SIGNS, "Abs", "Relu", "--inputs", "in.npz", status=1)
    regraft("run", regraft.file(HEADER + SIGNS), "--inputs", "in.npz", "--outputs", "out")
    assert numpy_helper.to_array(onnx.load_tensor(tmp_path / "out/output_0.pb"))[-1] == 3999


def test_a_bad_npz_file_is_named(verify, tmp_path):
    path = tmp_path / "in.npz"
    np.savez(path, np.float32([1]))
    said = verify(SIGNS, "Abs", "Abs", "--inputs", path, status=2)
    assert "input 'x' is missing; the arrays are: 'arr_0'" in said
    path.write_text("x = 1")
    assert "nor a whole .npz file" in verify(SIGNS, "Abs", "Abs", "--inputs", path, status=2)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_file_is_refused_or_read_whole(regraft, tmp_path, save):
    path, model = tmp_path / "in.npz", regraft.file(HEADER + SIGNS)
    save(path, x=np.float32([-1, 2]), unused=3)
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        if not regraft(
            "run", model, "--inputs", path, "--outputs", "out", status=(0, 2)
        ).returncode:
            result = numpy_helper.to_array(onnx.load_tensor(tmp_path / "out/output_0.pb"))
            assert result.tolist() == [1, 2]


def test_optimize_checks_the_whole_model_on_given_inputs(regraft, tmp_path):
    rule = "- {rule: mine, doc: Rough., match: Abs(x * _), emit: Abs(x), tolerance: 0.01}"
    (tmp_path / "mine.yaml").write_text(rule)
    model = regraft.file(
        HEADER + "(float[n] x) => (float[n] y) <float k = {1.001}> { a = Mul(x, k) y = Abs(a) }"
    )
    command = ("optimize", model, "out.onnx", "--rules=mine.yaml", "--only=mine", "--inputs=in.npz")
    np.savez(tmp_path / "in.npz", x=np.float32([1, -2]))
    assert "the optimized model differs" in regraft(*command, status=1).stderr
    assert "checks that are off" in regraft(*command, "--verify=off", status=2).stderr
    assert not (tmp_path / "out.onnx").exists()

    np.savez(tmp_path / "in.npz", x=np.float32([0, 0]))
    assert "on 1 set of inputs" in regraft(*command, "--report=r.json").stdout
    assert json.loads((tmp_path / "r.json").read_text())["verification"]["notes"] is None
    for inputs in (tmp_path / "in.npz", {"x": np.float32([3])}):
        assert library.optimize(model, check_inputs=inputs).report["verification"]["trials"] == 1
