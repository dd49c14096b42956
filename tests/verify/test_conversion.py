"""--dtype. The judge is ONNX's reference evaluator, which computes in the types that a model names.

onnxruntime only has to load and run the result: its CPU provider hides what float16 does.
"""

import json
import os
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from support import EXAMPLE
from support.judge import all_nodes, assert_same_interface, count_operators, run_model
from support.random_graphs import random_case

SEEDS = range(*map(int, os.environ.get("REGRAFT_SEEDS", "0:60").split(":")))
F16, BF16, F32 = TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT


def normal(*shape, scale=1.0):
    return (scale * np.random.default_rng(shape).standard_normal(shape)).astype(np.float32)


W, V, X = normal(64, 64, scale=1 / 8), normal(1, 64, 64, scale=1 / 8)[0], normal(3, 64)


def model_of(graph, opset=17, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {graph}')
    for name, value in constants.items():
        array = value if isinstance(value, np.ndarray) else np.float32(value)
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def error_of(got, want):
    if not np.isfinite(got).all():
        return np.inf
    sizes = np.abs(want, dtype=np.float64)
    typical = max(np.quantile(sizes[sizes > 0], 0.9, method="higher"), sizes.max() / 1000)
    return (np.abs(got.astype(np.float64) - want) / np.maximum(sizes, typical)).max()


def evaluate(model, feed):
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, feed)


@dataclass
class Converted:
    before: onnx.ModelProto
    after: onnx.ModelProto
    report: dict
    printed: str

    @property
    def kept(self):
        """The reason for each node, by the name of its result. An output may have lost its own."""
        return {k["node"].removesuffix("_f32"): k["reason"] for k in self.report["kept"]}

    @property
    def weights(self):
        return {tensor.name: tensor.data_type for tensor in self.after.graph.initializer}

    def error(self, **feed):
        run_model(self.after, [feed])
        return max(map(error_of, evaluate(self.after, feed), evaluate(self.before, feed)))


def convert(regraft, model, *options, dtype="f16", feed=None):
    if feed:
        np.savez(regraft.folder / "feed.npz", **feed)
        options += ("--inputs", "feed.npz")
    arguments = regraft.file(model), "half.onnx", "--dtype", dtype, "--report", "half.json"
    printed = regraft("optimize", *arguments, *options).stdout
    after = onnx.load(regraft.folder / "half.onnx")
    onnx.checker.check_model(after, full_check=True)
    if "--convert-io" not in options:
        assert_same_interface(model, after)
    report = json.loads((regraft.folder / "half.json").read_text())["conversion"]
    return Converted(model, after, report, printed)


def blindly_converted_error(model, **feed):
    """What comes of making every float32 a float16, which shows that a test's trap is real."""
    blind = onnx.ModelProto.FromString(model.SerializeToString())
    for node in all_nodes(blind.graph):
        if node.op_type == "Cast" and node.attribute[0].i == F32:
            node.attribute[0].i = F16

    def halved(array):
        with np.errstate(over="ignore"):
            return array.astype(np.float16) if array.dtype == np.float32 else array

    for tensor in blind.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(halved(numpy_helper.to_array(tensor)), tensor.name))
    got = evaluate(blind, {name: halved(array) for name, array in feed.items()})
    return max(map(error_of, got, evaluate(model, feed)))


def chain(body, opset=17, **constants):
    """The body makes `b` of `a`, between two products."""
    graph = f"(float[N,64] x) => (float[N,64] y) {{ a = MatMul(x, w)\n{body}\ny = MatMul(b, v) }}"
    return model_of(graph, opset, **{"w": W, "v": V} | constants)


PLAIN = chain("b = Relu(a)")


# ---- What is converted ----


def test_a_harmless_model_is_converted_between_two_casts(regraft):
    done = convert(regraft, PLAIN, feed={"x": X})
    assert count_operators(done.after) == {"Cast": 2, "MatMul": 2, "Relu": 1}
    assert done.weights == {"w": F16, "v": F16}
    assert (done.report["converted"], done.report["casts"], done.kept) == (3, 2, {})
    (output,) = done.report["outputs"]
    assert done.error(x=X) == pytest.approx(output["relative"], rel=0.3)
    assert f"{output['bound']:.2g}" in done.printed.split("Expect up to")[1]
    assert "0.50 of their size" in done.printed


def test_convert_io(regraft):
    after = convert(regraft, PLAIN, "--convert-io", feed={"x": X}).after
    assert "Cast" not in count_operators(after)
    ports = [*after.graph.input, *after.graph.output]
    assert {port.name: port.type.tensor_type.elem_type for port in ports} == {"x": F16, "y": F16}
    (got,) = run_model(after, [{"x": X.astype(np.float16)}])
    assert error_of(got["y"], evaluate(PLAIN, {"x": X})[0]) < 0.005


@pytest.mark.parametrize("options", [(), ("--convert-io",)])
def test_defaults_and_outputs_that_are_inputs_or_constants(regraft, options):
    graph = """(float[N,64] x, float[64,64] w) => (float[N,64] y, float[N,64] x, float[64,64] v,
                                                   float[N,64] a) {
        a = MatMul(x, w)
        y = MatMul(a, v) }"""
    done = convert(regraft, model_of(graph, w=W, v=V), *options)
    x = X.astype(np.float16) if options else X
    (got,) = run_model(done.after, [{"x": x}])
    assert {array.dtype for array in got.values()} == {x.dtype}
    assert max(map(error_of, got.values(), evaluate(done.before, {"x": X}))) < 0.005


def test_large_weights_are_rounded_as_numpy_does(regraft):
    weight = normal(700, 300)
    graph = "(float[N,300] x) => (float[N,700] y) { t = Transpose(w)\n y = MatMul(x, t) }"
    (stored,) = convert(regraft, model_of(graph, w=weight)).after.graph.initializer
    np.testing.assert_array_equal(
        numpy_helper.to_array(stored), weight.T.astype(np.float16), strict=True
    )


def test_the_example_with_a_check_of_the_whole_model(regraft):
    model = onnx.load(EXAMPLE)
    for target in ("onnx", "onnxruntime"):
        done = convert(regraft, model, "--verify", "model", "--target", target)
        assert "Before it is converted, the result agrees with the input" in done.printed
        assert done.report["weight_bytes_after"] < 0.55 * done.report["weight_bytes_before"]


def test_converting_again_adds_no_casts(regraft):
    once = convert(regraft, PLAIN).after
    assert count_operators(convert(regraft, once).after) == count_operators(once)


# ---- What is kept ----

OVERFLOW = chain("m = Mul(a, a)\n s = Sqrt(m)\n b = Div(s, c)", w=W * 300, c=300)
UNDERFLOW = chain("m = Mul(a, a)\n s = Sqrt(m)\n b = Mul(s, c)", w=W / 5e3, c=5e3)
CANCELLATION = chain("p = Add(a, c)\n r = Relu(p)\n b = Sub(r, c)", c=1500)


@pytest.mark.parametrize(
    "model, reason, nodes",
    [
        (OVERFLOW, "overflow", "ms"),
        (UNDERFLOW, "underflow", "ms"),
        (CANCELLATION, "tolerance", "prb"),
    ],
)
def test_just_the_harmful_nodes_are_kept(regraft, model, reason, nodes):
    assert blindly_converted_error(model, x=X) > 0.1
    done = convert(regraft, model, "--no-builtin-rules", feed={"x": X})
    assert reason in done.kept.values()
    assert set(nodes) <= set(done.kept) <= {*nodes, "b"}
    assert done.weights["v"] == F16
    assert count_operators(done.after)["Cast"] == 4
    assert done.error(x=X) <= done.report["outputs"][0]["bound"] < 0.01


def test_a_kept_product_still_has_its_weights_halved(regraft):
    done = convert(regraft, chain("b = Tanh(a)", w=W * 1e5), feed={"x": X})
    assert done.kept == {"a": "overflow", "b": "overflow"}
    assert done.weights == {"w": F16, "v": F16}
    assert "because its numbers could overflow: MatMul 'a' reaches" in done.printed


def test_every_term_of_a_stream_that_overflows_is_kept(regraft):
    """Which of the layers gives the huge number depends on the input."""
    body = """early = MatMul(x, first)
              s = Add(a, early)
              late = MatMul(x, second)
              t = Add(s, late)
              b = LayerNormalization(t, scale)"""
    spikes = np.zeros((2, 64, 64), np.float32)
    spikes[0, 0, 0] = spikes[1, 1, 1] = 30000
    model = chain(body, first=W + spikes[0], second=W + spikes[1], scale=normal(64))
    given, other = X.copy(), X.copy()
    given[:, :2], other[:, :2] = (0, 3), (3, 0)
    assert blindly_converted_error(model, x=other) == np.inf
    done = convert(regraft, model, "--no-builtin-rules", feed={"x": given})
    assert done.kept["early"] == "overflow"
    assert done.error(x=other) < 0.01


def test_made_up_sequences_are_long_enough_to_hold_each_special_token(regraft):
    table = normal(1000, 64)
    graph = """(int64[N,T] ids) => (float[N,T,64] y) {
        e = Gather(table, ids)\n a = MatMul(e, w)\n y = LayerNormalization(a, scale) }"""
    for token in range(0, 16, 3):
        spiked = table * np.where(np.arange(1000) == token, 1e4, 1).astype(np.float32)[:, None]
        done = convert(regraft, model_of(graph, table=spiked, w=W * 8, scale=normal(64)))
        assert done.error(ids=np.array([[token, 500]])) < 0.01


def test_a_light_node_between_kept_ones_is_kept_to_save_casts(regraft):
    body = (
        "m = Mul(a, a)\n s = Sqrt(m)\n r = Sigmoid(s)\n e = Mul(r, a)\n n = Mul(e, e)\n b = Tanh(n)"
    )
    done = convert(regraft, chain(body, w=W * 100), feed={"x": X})
    assert done.kept["r"] == done.kept["e"] == "casts"
    assert count_operators(done.after)["Cast"] == 4


def test_an_epsilon_is_kept_though_no_input_needed_it(regraft):
    body = """q = Mul(a, a)
              m = ReduceMean <axes = [1]> (q)
              e = Add(m, eps)
              s = Sqrt(e)
              r = Reciprocal(s)
              b = Mul(a, r)"""
    model, with_zeros = chain(body, eps=1e-12), X * np.float32([[1], [0], [1]])
    assert blindly_converted_error(model, x=with_zeros) == np.inf
    done = convert(regraft, model, "--no-builtin-rules", feed={"x": X})
    assert [done.kept[node] for node in "esrb"] == ["epsilon"] * 4
    assert done.error(x=with_zeros) < 0.01


MASKINGS = {
    "product": "f = Cast <to = 1> (mask)\n o = Sub(one, f)\n m = Mul(o, low)\n s = Add(a, m)",
    "choice": "t = Cast <to = 9> (mask)\n s = Where(t, a, low)",
    "branch": """t = Cast <to = 9> (mask)
        k = ReduceMax <keepdims = 0> (mask)
        c = Cast <to = 9> (k)
        m = If(c) <then_branch = g () => (float[N,64] p) { p = Where(t, one, low) },
                   else_branch = h () => (float[N,64] q) { q = Abs(x) }>
        s = Add(a, m)""",
}


def masked(masking, ending):
    graph = f"""(float[N,64] x, int64[N,64] mask) => (float[N,64] y) {{
        a = MatMul(x, w)\n{MASKINGS[masking]}\n{ending}\ny = MatMul(b, w) }}"""
    return model_of(graph, w=W, one=1, low=np.finfo(np.float32).min)


@pytest.mark.parametrize("masking", MASKINGS)
def test_a_mask_is_clamped_though_nothing_was_padded(regraft, masking):
    model = masked(masking, "b = Softmax(s)")
    padded = (np.arange(64) < np.array([[64], [20], [0]])).astype(np.int64)
    assert blindly_converted_error(model, x=X, mask=padded) == np.inf
    done = convert(regraft, model, feed={"x": X, "mask": np.ones_like(padded)})
    assert not {"a", "s", "b"} & set(done.kept)
    assert done.error(x=X, mask=padded) < 0.01


@pytest.mark.parametrize("masking", MASKINGS)
def test_a_mask_that_is_not_for_a_softmax_is_kept(regraft, masking):
    model = masked(masking, "d = Div(s, low)\n b = Add(d, a)")
    padded = np.tril(np.ones((3, 64), np.int64), 20)
    done = convert(regraft, model, feed={"x": X, "mask": np.ones_like(padded)})
    assert done.kept["s"] == "mask"
    assert done.error(x=X, mask=padded) < 0.01


def test_sizes_are_kept_though_only_small_ones_were_tried(regraft):
    body = """n = Shape <end = 1> (x)
              f = Cast <to = 1> (n)
              h = Mul(f, half)
              g = Floor(h)
              d = Sub(h, g)
              b = Mul(a, d)"""
    model, long = chain(body, half=0.5), normal(2049, 64)
    assert blindly_converted_error(model, x=long) > 0.5
    done = convert(regraft, model, feed={"x": X})
    assert [done.kept[node] for node in "fhgd"] == ["sizes"] * 4
    assert done.error(x=long) < 0.01


def test_a_sum_over_a_dynamic_axis_is_kept_though_it_was_short(regraft):
    body = "q = Abs(a)\n s = ReduceSum(q)\n b = Div(q, s)"
    model, long = chain(body, v=V * 1000), normal(2049, 64)
    assert blindly_converted_error(model, x=long) > 0.5
    done = convert(regraft, model, feed={"x": X})
    assert done.kept["s"] == done.kept["b"] == "overflow"
    assert done.error(x=long) < 0.05


def test_angles_are_kept_though_only_small_ones_were_tried(regraft):
    graph = """(float[N,1] t) => (float[N,64] y) {
        a = Mul(t, frequencies)\n b = Sin(a)\n y = MatMul(b, w) }"""
    model, late = model_of(graph, w=W, frequencies=normal(64)), np.float32([[999]])
    assert blindly_converted_error(model, t=late) > 0.1
    done = convert(regraft, model)
    assert done.kept == {"a": "angle", "b": "angle"}
    assert done.error(t=late) < 0.01


def test_a_smaller_tolerance_keeps_more(regraft):
    model = chain("m = MatMul(a, u)\n r = Tanh(m)\n b = MatMul(r, u)", u=W[::-1].copy())
    loose = convert(regraft, model, feed={"x": X}).report["outputs"][0]["bound"]
    done = convert(regraft, model, "--tolerance", f"{loose * 80}%", feed={"x": X})
    assert "tolerance" in done.kept.values()
    assert done.error(x=X) <= done.report["outputs"][0]["bound"] <= 0.8 * loose


def test_labels_are_judged_by_the_share_that_changes(regraft):
    graph = """(float[N,64] x) => (int64[N,1] y) {
        a = MatMul(x, w)\n b = Add(a, c)\n y = ArgMax <axis = 1> (b) }"""
    x = normal(200, 64)
    done = convert(regraft, model_of(graph, w=W, c=3000), "--no-builtin-rules", feed={"x": x})
    assert done.kept["b"] == "tolerance"
    assert np.mean(evaluate(done.after, {"x": x})[0] != evaluate(done.before, {"x": x})[0]) < 0.05


# ---- Targets and bfloat16 ----


def test_bf16_halves_the_weights_of_operators_that_the_target_lacks(regraft):
    done = convert(regraft, PLAIN, dtype="bf16", feed={"x": X})
    assert set(done.kept.values()) == {"operator"}
    assert done.weights == {"w": BF16, "v": BF16}
    assert done.error(x=X) <= done.report["outputs"][0]["bound"]


def test_bf16_arithmetic_for_a_target_that_has_it(regraft):
    (regraft.folder / "npu.yaml").write_text("""
      - target: npu
        extends: onnx
        operators: { MatMul: [f32, bf16], Mul: [f32, bf16], Sqrt: [f32, bf16], Div: [f32, bf16] }
    """)
    options = "--rules", "npu.yaml", "--target", "npu", "--no-builtin-rules"
    done = convert(regraft, OVERFLOW, *options, dtype="bf16", feed={"x": X})
    assert not done.kept
    got, want = (evaluate(model, {"x": X})[0] for model in (done.after, done.before))
    assert error_of(got, want) <= done.report["outputs"][0]["bound"]


# ---- Subgraphs ----

BRANCHES = model_of(
    """(float[N,64] x, bool c) => (float[N,64] y) {
        a = MatMul(x, w)
        b = If(c) <
            then_branch = t () => (float[N,64] p) {
                m = Mul(a, a)\n s = Sqrt(m)\n p = MatMul(s, v) },
            else_branch = e () => (float[N,64] q) { q = MatMul(a, v) }>
        y = MatMul(b, v) }""",
    w=W * 200,
    v=V,
)


def test_both_branches_are_tried_and_converted(regraft):
    done = convert(regraft, BRANCHES, "--no-builtin-rules")
    assert done.kept == {"m": "overflow", "s": "overflow"}
    assert all(done.error(x=X, c=np.array(c)) < 0.01 for c in (True, False))


def test_a_branch_that_never_ran_is_kept(regraft):
    done = convert(regraft, BRANCHES, "--no-builtin-rules", feed={"x": X, "c": np.array(False)})
    assert done.kept == dict.fromkeys("msp", "not-run")
    assert done.error(x=X, c=np.array(True)) < 0.01


@pytest.mark.parametrize("start, state_type", [(0, F16), (3000, F32)])
def test_a_loop_carries_float32_only_if_it_must(regraft, start, state_type):
    body = """z = Add(a, start)
        l = Loop(trips, , z) <body = o (int64 i, bool go, float[N,64] s)
                                    => (bool on, float[N,64] n) {
            on = Identity(go)
            p = MatMul(a, w)
            n = Add(s, p) }>
        b = Sub(l, start)"""
    model = chain(body, start=start, trips=np.array(5))
    done = convert(regraft, model, "--no-builtin-rules", feed={"x": X})
    (loop,) = (node for node in done.after.graph.node if node.op_type == "Loop")
    assert loop.attribute[0].g.input[2].type.tensor_type.elem_type == state_type
    assert "p" not in done.kept
    want = run_model(model, [{"x": X}])[0]["y"]
    assert error_of(run_model(done.after, [{"x": X}])[0]["y"], want) < 0.01


# ---- Refusals ----

UNKNOWN = chain("b = mine.Thing(a)")
UNKNOWN.opset_import.add(domain="mine", version=1)


@pytest.mark.parametrize(
    "model, options, status, message",
    [
        (PLAIN, "--dtype f16 --tolerance 1e-6", 1, "no part of the model stays within"),
        (chain("b = Mul(a, a)", w=W * 300), "--dtype f16 --convert-io", 1, "'y' overflows"),
        (chain("b = Mul(a, c)", c=np.nan), "--dtype f16", 3, "all NaN"),
        (UNKNOWN, "--dtype f16", 3, "Thing"),
        (chain("b = Relu(a)", 12), "--dtype bf16", 2, "needs opset 13 or later"),
        (PLAIN, "--dtype f8", 2, "bf16"),
        (PLAIN, "--dtype f16 --exact", 2, "cannot be exact"),
        (PLAIN, "--dtype f16 --tolerance 0", 2, "needs a number above 0"),
        (PLAIN, "--dtype f16 --tolerance nan", 2, "needs a number above 0"),
        (PLAIN, "--dtype f16 --inputs nowhere", 2, "nowhere"),
        (PLAIN, "--tolerance 0.1", 2, "without a dtype"),
        (PLAIN, "--convert-io", 2, "without a dtype"),
    ],
)
def test_refusals_write_nothing(regraft, model, options, status, message):
    done = regraft("optimize", regraft.file(model), "half.onnx", *options.split(), status=status)
    assert message in done.stderr
    assert not (regraft.folder / "half.onnx").exists()


# ---- Random graphs ----


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(regraft, seed):
    """The result is valid, and as near to the original in onnxruntime as the tolerance promises."""
    case = random_case(seed)
    feed = max(case.feeds, key=lambda feed: sum(array.size for array in feed.values()))
    opset = next(entry.version for entry in case.model.opset_import if not entry.domain)
    dtype = "bf16" if seed % 4 == 0 and opset >= 13 else "f16"
    (want,) = run_model(case.model, [feed])
    if any(array.size and np.isnan(array).all() for array in want.values()):
        pytest.skip("an output that is all NaN cannot be judged")
    done = convert(regraft, case.model, "--verify", "off", dtype=dtype, feed=feed)
    (got,) = run_model(done.after, [feed])
    for name, array in want.items():
        assert (got[name].dtype, got[name].shape) == (array.dtype, array.shape)
        finite = np.isfinite(array) if array.dtype.kind == "f" else None
        if finite is not None and array[finite].any():
            assert error_of(got[name][finite], array[finite]) <= done.report["tolerance"], name
