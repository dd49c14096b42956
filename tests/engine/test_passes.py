"""The engine's own passes, and the options that steer them, with onnxruntime as the judge."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper

from support.judge import assert_same_interface, assert_same_outputs, count_operators

HEAD = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : {}, "local" : 1]>\n'


def parse(text, **weights):
    model = onnx.parser.parse_model(HEAD + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


@pytest.fixture
def passes(regraft):
    """Runs the passes alone, and checks all that holds for any model."""

    def run(before, *options, feeds=None):
        after = regraft.optimize(before, "--no-builtin-rules", *options)
        onnx.checker.check_model(after, full_check=True)
        assert_same_interface(before, after)
        assert_same_outputs(before, after, feeds)
        assert regraft.optimize(after, "--no-builtin-rules", *options) == after
        return after

    return run


# ---- Folding ----


def test_a_large_intermediate_does_not_stop_a_small_result(passes):
    model = parse(
        """g (float[4] x) => (float[4] y) <int64[2] s = {100000, 4}, int64[1] a = {0}> {
            wide = Expand(w, s)
            most = ReduceMax<keepdims = 0>(wide, a)
            y = Add(x, most)
        }""",
        w=floats(4),
    )
    assert count_operators(passes(model)) == {"Add": 1}


EXPANDED = """g (float[64,64] x) => (float[64,64] y) <int64[2] s = {64, 64}> {
    wide = Expand(w, s)
    y = MatMul(x, wide)
}"""


@pytest.mark.parametrize(
    ("limit", "is_folded"),
    [(None, False), ("0", False), ("15K", False), ("16K", True), ("16384", True), ("1MiB", True)],
)
def test_the_growth_limit_decides_what_is_folded(passes, limit, is_folded):
    after = passes(parse(EXPANDED, w=floats(64)), *(["--growth-limit", limit] if limit else []))
    assert count_operators(after)["Expand"] == (not is_folded)


@pytest.mark.parametrize(
    ("count", "options", "left"),
    [(1, [], 0), (2, [], 0), (3, [], 3), (1, ["--growth-limit=4K"], 1)],
)
def test_large_folds_may_add_a_hundredth_together(passes, count, options, left):
    """Each adds 16 KiB to a model of 4 MiB."""
    steps = "".join(
        f"e{i} = Expand(w{i}, s)\nh{i + 1} = MatMul(h{i}, e{i})\n" for i in range(count)
    )
    model = parse(
        f"""g (int64[64] i) => (float[64,64] h{count}) <int64[2] s = {{64, 64}}> {{
            h0 = Gather(table, i)
            {steps}
        }}""",
        table=floats(1 << 14, 64),
        **{f"w{i}": floats(64, seed=i) for i in range(count)},
    )
    after = passes(model, *options)
    assert count_operators(after)["Expand"] == left
    assert after.ByteSize() <= 1.01 * model.ByteSize()


@pytest.mark.parametrize("limit", ["-1", "1.5M", "ten", "10T", "99999999999G"])
def test_a_growth_limit_that_is_no_size_is_refused(regraft, limit):
    model = regraft.file(parse(EXPANDED, w=floats(64)))
    done = regraft("optimize", model, "out.onnx", f"--growth-limit={limit}", status=2)
    assert limit in done.stderr


@pytest.mark.parametrize(("other", "transposes"), [("w", 1), ("v", 0)])
def test_a_shared_weight_is_not_copied(passes, other, transposes):
    model = parse(
        f"""g (float[2,64] x) => (float[2,64] y) {{
            t = Transpose(w)
            h = MatMul(x, t)
            y = MatMul(h, {other})
        }}""",
        w=floats(64, 64),
        v=floats(64, 64, seed=1),
    )
    assert count_operators(passes(model))["Transpose"] == transposes


def test_readers_that_share_a_weight_out_are_all_folded(passes):
    model = parse(
        """g (float[2,64] x) => (float[2,96] y, float[2,32] z)
        <int64[1] a = {0}, int64[1] b = {96}, int64[1] c = {128}, int64[1] k = {1}> {
            left = Slice(w, a, b, k)
            right = Slice(w, b, c, k)
            y = MatMul(x, left)
            z = MatMul(x, right)
        }""",
        w=floats(64, 128),
    )
    after = passes(model)
    assert count_operators(after) == {"MatMul": 2}
    assert after.ByteSize() <= model.ByteSize()


def test_a_size_that_only_the_data_tells_is_folded(passes):
    model = parse(
        "g (int64[1] x) => (int64[1,N] y) { at = NonZero(w)\n y = Add(x, at) }",
        w=np.array([0, 3, 0, 1]),
    )
    assert count_operators(passes(model)) == {"Add": 1}


@pytest.mark.parametrize("number", [np.nan, np.inf, 3e9])
def test_a_cast_that_runtimes_disagree_on_is_left_to_them(passes, number):
    model = parse(
        "g (int32[1] x) => (int32[1] y) { c = Cast<to = 6>(w)\n y = Max(x, c) }",
        w=np.array([number], np.float32),
    )
    assert count_operators(passes(model))["Cast"] == 1


def test_a_node_that_would_fail_is_left_as_it_is(regraft):
    model = parse(
        "g (int64[1] x) => (int64[1] y) { q = Div(a, b)\n y = Add(x, q) }",
        a=np.array([1]),
        b=np.array([0]),
    )
    assert count_operators(regraft.optimize(model))["Div"] == 1


def test_static_sizes_fold_while_dynamic_ones_stay(passes):
    model = parse(
        """g (float[B,6] x) => (int64[1] rows, int64[1] columns) {
            rows = Shape<end = 1>(x)
            columns = Shape<start = 1>(x)
        }"""
    )
    assert [node.output[0] for node in passes(model).graph.node] == ["rows"]


# ---- Merging ----


def test_equal_weights_and_then_their_readers_merge(passes):
    same, other = floats(600, 2), floats(600, 2)
    other[300, 0] += 1  # where no sample of the bytes looks
    model = parse(
        """g (float[2,600] x) => (float[2,2] y) {
            p = MatMul(x, a)
            q = MatMul(x, b)
            r = MatMul(x, c)
            y = Sum(p, q, r)
        }""",
        a=same,
        b=same,
        c=other,
    )
    after = passes(model)
    assert [tensor.name for tensor in after.graph.initializer] == ["a", "c"]
    assert count_operators(after)["MatMul"] == 2


def test_operand_order_and_spelled_out_defaults_do_not_hide_a_twin(passes):
    model = parse(
        """g (float[3,3] x, float[3,3] z) => (float[3,3] y) {
            a = Add(x, z)
            b = Add(z, x)
            c = Softmax(a)
            d = Softmax<axis = -1>(b)
            e = Sub(x, z)
            f = Sub(z, x)
            y = Sum(c, d, e, f)
        }"""
    )
    assert count_operators(passes(model)) == {"Add": 1, "Softmax": 1, "Sub": 2, "Sum": 1}


def test_sizes_reached_by_different_routes_merge(passes):
    model = parse(
        """g (float[B,S] x) => (int64[1] y) {
            t = Transpose(x)
            first = Shape<end = 1>(x)
            second = Shape<start = 1>(t)
            y = Mul(first, second)
        }"""
    )
    assert count_operators(passes(model)) == {"Shape": 1, "Mul": 1}


# ---- Subgraphs and functions ----


def test_every_pass_reaches_into_a_loop_body(passes):
    model = parse(
        """g (float[3] x) => (float[3] y) <int64 n = {3}, bool yes = {1}> {
            outer = Exp(x)
            looped = Loop(n, yes, x) <body = body (int64 i, bool go, float[3] v)
                                                => (bool again, float[3] w) {
                two = Constant<value = float {2}>()
                four = Mul(two, two)
                inner = Exp(x)
                unused = Sin(v)
                again = Identity(go)
                w = If(yes) <
                    then_branch = t () => (float[3] a) { s = Div(v, four)
                                                         a = Add(s, inner) },
                    else_branch = e () => (float[3] b) { b = Cos(v) }>
            }>
            y = Add(looped, outer)
        }"""
    )
    counts = count_operators(passes(model))
    assert counts == {"Exp": 1, "Loop": 1, "Identity": 1, "Div": 1, "Add": 2}


def test_an_if_on_a_known_size_is_replaced_by_its_branch(passes):
    model = parse(
        """g (float[B,1] x) => (float[B,1] y, float[B,1] z) <int64[1] one = {1}> {
            size = Shape<start = 1>(x)
            is_one = Equal(size, one)
            y, z = If(is_one) <
                then_branch = t () => (float[B,1] a, float[B,1] b) { a = Relu(x)
                                                                     b = Neg(a) },
                else_branch = e () => (float[B,1] c, float[B,1] d) { c = Cos(x)
                                                                     d = Sin(x) }>
        }"""
    )
    assert count_operators(passes(model)) == {"Relu": 1, "Neg": 1}


def test_nested_calls_are_inlined_and_their_functions_go(passes):
    model = parse(
        "g (float[2,3] x) => (float[2,3] y) { h = local.twice<k = 0.5>(x)\n y = local.once(h) }"
        + FUNCTION.format(18)
        + "twice<k> (a) => (c) { b = local.once<slope: float = @k>(a)\n c = local.once(b) }"
        + FUNCTION.format(17)
        + "once<slope: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"
    )
    after = passes(model)
    assert not after.functions
    assert [node.attribute[0].f for node in after.graph.node] == [0.5, 0.25, 0.25]


def test_a_function_whose_opset_means_something_else_stays(regraft):
    model = parse(
        "g (float[2,3,4] x) => (float[2,3,4] y) { y = local.old(x) }"
        + FUNCTION.format(11)
        + "old (a) => (b) { b = Softmax<axis = 1>(a) }"
    )
    after = regraft.optimize(model)
    assert after.functions == model.functions
    assert after.graph.node == model.graph.node


def doubling_functions(depth):
    text = "g (float[2] x) => (float[2] y) { y = local.f0(x) }"
    for n in range(depth):
        text += FUNCTION.format(18)
        text += f"f{n} (a) => (c) {{ b = local.f{n + 1}(a)\n c = local.f{n + 1}(b) }}"
    return parse(text + FUNCTION.format(18) + f"f{depth} (a) => (b) {{ b = Sin(a) }}")


def test_functions_that_would_expand_without_bound_stay(regraft):
    recursive = parse(
        "g (float[2] x) => (float[2] y) { y = local.f(x) }"
        + FUNCTION.format(18)
        + "f (a) => (b) { b = local.f(a) }"
    )
    for model in recursive, doubling_functions(40):
        after = regraft.optimize(model)
        assert (after.graph.node, after.functions) == (model.graph.node, model.functions)
    assert count_operators(regraft.optimize(doubling_functions(5))) == {"Sin": 32}


# ---- Shapes ----


def declared(values):
    return {v.name: helper.printable_type(v.type).partition(", ")[2] for v in values}


def test_inferred_shapes_are_written_and_stale_ones_corrected(passes):
    model = parse(
        """g (float[B,S,4] x) => (float[N,4] y) <float[1,7,4] r> {
            r = Relu(x)
            f = Flatten<axis = 2>(r)
            y = Neg(f)
        }"""
    )
    assert declared(passes(model).graph.value_info) == {"r": "BxSx4", "f": "B*Sx4"}


@pytest.mark.parametrize("shape", ["B,S,8", "4,B,8", "B,4,8"])
def test_written_shapes_keep_onnxruntime_from_its_slow_skip_fusion(regraft, shape):
    model = parse(
        f"""g (float[{shape}] x) => (float[{shape}] y) {{
            h = Tanh(x)
            m = MatMul(h, w)
            s = Add(m, h)
            n = LayerNormalization(s, gamma, gamma)
            y = Neg(n)
        }}""",
        w=floats(8, 8),
        gamma=floats(8),
    )

    def fuses(model):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(regraft.folder / "loaded.onnx")
        ort.InferenceSession(model.SerializeToString(), options)
        return "SkipLayerNormalization" in count_operators(
            onnx.load(regraft.folder / "loaded.onnx")
        )

    after = regraft.optimize(model)
    assert declared(after.graph.value_info)["s"] == shape.replace(",", "x")
    assert fuses(model), "onnxruntime has changed, and write-shapes need rename no axis"
    assert not fuses(after)
    assert regraft.optimize(after) == after


def test_a_second_name_is_not_the_one_that_was_made_up_for_the_size(regraft):
    model = parse(
        """g (float[B,4,8] x, bool[B] keep, float[8] gamma) => (float[B,4,8] c, float[?,4,8] y) {
            c = Compress<axis = 0>(x, keep)
            h = Tanh(c)
            m = Sin(h)
            s = Add(m, h)
            y = LayerNormalization(s, gamma)
        }"""
    )
    after = regraft.optimize(model)
    shapes = declared(after.graph.value_info)
    assert shapes["m"] != shapes["h"]
    assert regraft.optimize(after) == after


PINNABLE = """g (float[batch,seq] x, float[batch,?] z) => (float[rows] y, float[batch,?] w) {
    count = Size(x)
    first = Constant<value = int64[1] {0}>()
    target = Unsqueeze(count, first)
    y = Reshape(x, target)
    w = Neg(z)
}"""


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (["--dim", "batch=2"], {"x": "2xseq", "z": "2x?", "y": "rows", "w": "2x?"}),
        (["--shape", "x=2x3"], {"x": "2x3", "z": "2x?", "y": "6", "w": "2x?"}),
        (["--shape", "z=2,5", "--dim", "seq=3"], {"x": "2x3", "z": "2x5", "y": "6", "w": "2x5"}),
    ],
)
def test_pinned_sizes_reach_every_input_and_output(regraft, options, wanted):
    model = parse(PINNABLE)
    after = regraft.optimize(model, *options, "--verify", "model", "--no-builtin-rules")
    assert declared([*after.graph.input, *after.graph.output]) == wanted
    assert ("Size" in count_operators(after)) == (wanted["y"] == "rows")
    assert_same_outputs(model, after, [{"x": floats(2, 3), "z": floats(2, 5)}])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dim", "bach=2"], "no input has an axis named 'bach'; there are batch, seq"),
        (["--dim", "batch"], "needs a name and a size"),
        (["--dim", "batch=-1"], "needs a name and a size"),
        (["--shape", "v=2x3"], "no input is named 'v'"),
        (["--shape", "x=2x"], "needs an input and its sizes"),
        (["--shape", "x=2x3x4"], "'x' is f32[batch,seq], and cannot have the shape [2,3,4]"),
        (["--shape", "x=2x3", "--dim", "batch=4"], "'batch' is pinned to both 4 and 2"),
    ],
)
def test_a_wrong_pin_is_named(regraft, options, message):
    done = regraft("optimize", regraft.file(parse(PINNABLE)), "out.onnx", *options, status=2)
    assert message in done.stderr
    assert not (regraft.folder / "out.onnx").exists()


def test_a_size_that_a_node_cannot_take_is_refused(regraft):
    model = parse("g (float[2,K] x) => (float[2,3] y) { [dense] y = MatMul(x, w) }", w=floats(4, 3))
    done = regraft("optimize", regraft.file(model), "out.onnx", "--dim", "K=5", status=2)
    assert "cannot take the pinned sizes: node 'dense'" in done.stderr
