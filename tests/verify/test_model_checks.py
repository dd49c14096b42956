"""`regraft verify`: faults are caught, sound rewrites are not, and nothing unknown passes."""

import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.judge import run_model


def model(signature, body, initializers=""):
    header = '<ir_version: 10, opset_import: ["": 21, "other": 1]>'
    return f"{header} g {signature} {f'<{initializers}>' if initializers else ''} {{ {body} }}"


@pytest.fixture
def verify(regraft):
    """Compares two bodies under one signature, and returns all that was printed."""

    def run(signature, first, second, *options, status, initializers=""):
        paths = [regraft.file(model(signature, body, initializers)) for body in (first, second)]
        done = regraft("verify", *paths, *options, status=status)
        return done.stdout + done.stderr

    return run


@pytest.fixture
def first_feed(verify, tmp_path):
    """The first inputs that the body accepts, by name. The second model always differs."""

    def generate(inputs, body, *options, initializers=""):
        signature = f"({inputs}) => (float y)"
        bodies = (f"{body} y = Constant<value_float = {number}>()" for number in (0.0, 1.0))
        verify(
            signature, *bodies, "--save-inputs=feed", *options, status=1, initializers=initializers
        )
        tensors = map(onnx.load_tensor, (tmp_path / "feed").iterdir())
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}

    return generate


def number(name, value):
    """A constant of the type of the input `a`."""
    return f" {name}0 = Constant<value_float = {value}>() {name} = CastLike({name}0, a) "


def attention(scale="0.25", mask=True, axis=-1):
    return f"""{number("s", scale)} t = Transpose(b) p = MatMul(a, t) q = Mul(p, s)
        r = {"Add(q, c)" if mask else "Identity(q)"}
        w = Softmax<axis = {axis}>(r) y = MatMul(w, b)"""


SOUND = {
    "sum": ("t = Add(a, b) y = Add(t, c)", "t = Add(b, c) y = Add(a, t)"),
    "distribution": ("t = Add(b, c) y = Mul(a, t)", "t = Mul(a, b) u = Mul(a, c) y = Add(t, u)"),
    "factoring": ("t = Mul(a, b) u = Mul(a, c) y = Add(t, u)", "t = Add(b, c) y = Mul(a, t)"),
    "chain": ("t = MatMul(a, b) y = MatMul(t, c)", "t = MatMul(b, c) y = MatMul(a, t)"),
    "total": (
        "t = Add(a, b) y = ReduceSum<keepdims = 0>(t)",
        "t = ReduceSum<keepdims = 0>(a) u = ReduceSum<keepdims = 0>(b) y = Add(t, u)",
    ),
    "scale moved": (
        number("s", 0.3) + "t = MatMul(a, b) y = Mul(t, s)",
        number("s", 0.3) + "t = Mul(a, s) y = MatMul(t, b)",
    ),
    "attention": (
        attention("0.3"),
        attention("0.3").replace(
            "p = MatMul(a, t) q = Mul(p, s)", "p = Mul(a, s) q = MatMul(p, t)"
        ),
    ),
}
WRONG = {
    "swapped": ("y = MatMul(a, b)", "y = MatMul(b, a)"),
    "transpose dropped": ("t = Transpose(b) y = MatMul(a, t)", "y = MatMul(a, b)"),
    "scale": tuple(number("s", s) + "t = MatMul(a, b) y = Mul(t, s)" for s in (0.5, 0.505)),
    "scale of a sum": tuple(
        number("s", s) + "t = ReduceSumSquare<keepdims = 0>(a) y = Mul(t, s)" for s in (0.5, 0.505)
    ),
    "attention's scale": (attention(), attention(scale="0.2525")),
    "attention's axis": (attention(), attention(axis=0)),
    "attention's mask": (attention(), attention(mask=False)),
    "times zero": (
        number("s", 0.0) + "y = Mul(a, s)",
        number("s", 0.0) + "t = Shape(a) y = Expand(s, t)",
    ),
    "clip": (number("l", 0.0) + number("h", 6.0) + "y = Clip(a, l, h)", "y = Relu(a)"),
}


def squares(dtype, size):
    return f"({', '.join(f'{dtype}[{size},{size}] {name}' for name in 'abc')}) => ({dtype}[] y)"


@pytest.mark.parametrize("dtype", ["float", "float16", "bfloat16", "double"])
@pytest.mark.parametrize("name", SOUND)
def test_sound_rewrites_agree(verify, name, dtype):
    for size in (1, 2, 3, 5, 16, 96):
        assert "The models agree" in verify(squares(dtype, size), *SOUND[name], status=0)


@pytest.mark.parametrize("dtype", ["float", "float16", "double"])
@pytest.mark.parametrize("name", WRONG)
def test_faults_differ(verify, name, dtype):
    for size in (7, 16):
        assert "The models differ" in verify(squares(dtype, size), *WRONG[name], status=1)


def test_masked_elements_do_not_hide_an_error_in_the_others(verify):
    bodies = (
        number("s", s) + number("m", -1e30) + number("z", 1.0)
        + "k = Less(b, z) t = Mul(a, s) y = Where(k, m, t)"
        for s in (1.0, 1.01)
    )  # fmt: skip
    verify(squares("float", 32), *bodies, status=1)


def test_rounding_in_a_few_rows_does_not_excuse_the_others(verify):
    # In f32, the first row loses all its digits to the large number.
    bodies = (number("s", s) + "t = Add(a, big) u = Sub(t, big) y = Mul(u, s)" for s in (1.0, 1.01))
    verify(squares("float", 4), *bodies, status=1, initializers="float[4,1] big = {1e7, 0, 0, 0}")


def test_cancellation_is_allowed_its_error(verify):
    bodies = (
        "t = Add(a, b) u = Add(t, c) y = Div(a, u)",
        "t = Add(b, c) u = Add(a, t) y = Div(a, u)",
    )
    verify(squares("float", 130), *bodies, status=0)


def test_an_error_that_is_small_by_luck_is_allowed_its_usual_size(verify, tmp_path):
    """Two of these lie where Erf is flat, and happen to round well in the first spelling."""
    np.save(tmp_path / "a.npy", np.float32([-4.9006205, -1.9571978, -5.322637]))
    start = f"{number('r', 0.70710678)} {number('h', 0.5)} {number('one', 1.0)}"
    start += "s = Mul(a, r) e = Erf(s) half = Mul(a, h)"
    first = f"{start} t = Add(e, one) y = Mul(half, t)"
    second = f"{start} t = Mul(half, e) y = Add(half, t)"
    wrong = f"{start} {number('k', 1.0001)} t = Add(e, k) y = Mul(half, t)"
    verify("(float[3] a) => (float[3] y)", first, second, "--inputs", ".", status=0)
    verify("(float[3] a) => (float[3] y)", first, wrong, "--inputs", ".", status=1)


def test_a_float_mask_does_not_excuse_an_error(verify):
    signature = "(float16[8,8] a, float16[8,8] mask) => (float16[8,8] y)"
    bodies = (
        number("s", s) + number("one", 1.0) + number("m", -1e4)
        + "k = Sub(one, mask) b = Mul(k, m) t = Mul(a, s) y = Add(t, b)"
        for s in (1.0, 1.01)
    )  # fmt: skip
    verify(signature, *bodies, status=1)


def test_an_overflow_may_disappear_but_not_appear(verify):
    plain = "y = Identity(a)"
    overflows = number("s", 32768.0) + "t = Mul(a, s) y = Div(t, s)"
    verify(squares("float16", 8), overflows, plain, status=0)
    assert "inf" in verify(squares("float16", 8), plain, overflows, status=1)


def test_integers_and_shapes_are_exact(verify):
    signature = "(int64[n] a) => (int64[] y)"
    large = "int64 k = {1000000000000}, int64 l = {1000000000001}, int64[1] zero = {0}"
    verify(signature, "y = Add(a, k)", "y = Add(a, l)", status=1, initializers=large)
    said = verify(signature, "y = Abs(a)", "y = Unsqueeze(a, zero)", status=1, initializers=large)
    assert "i64[2] became i64[1,2]" in said


def test_a_mismatch_names_where_it_starts_and_can_be_reproduced(verify, regraft, tmp_path):
    signature = "(float[batch,4] a) => (float[batch,4] same, float[batch,4] y)"
    bodies = [f"same = Relu(a) t = {op}(same) u = Exp(t) y = Neg(u)" for op in ("Sin", "Tanh")]
    said = verify(signature, *bodies, "--save-inputs", "feed", status=1)
    assert re.search(r"same +0 +0 +agrees\ny +[\d.]+ +[\d.]+ +differs", said)
    assert "first shared value that differs: 't', from node 't' (Tanh)" in said
    assert "inputs: batch=2" in said
    assert "--inputs feed" in said

    row, column, *printed = re.search(r"'y': at \[(\d),(\d)\], (\S+) became (\S+)", said).groups()
    feed = {"a": numpy_helper.to_array(onnx.load_tensor(tmp_path / "feed/input_0.pb"))}
    for body, value in zip(bodies, printed, strict=True):
        [outputs] = run_model(regraft.file(model(signature, body)), [feed])
        assert outputs["y"][int(row), int(column)] == pytest.approx(float(value), rel=1e-5)
    verify(signature, *bodies, "--inputs", "feed", status=1)


def test_given_inputs_are_the_only_ones(verify, tmp_path):
    signature, bodies = "(float[n] a) => (float[n] y)", ("y = Abs(a)", "y = Relu(a)")
    np.save(tmp_path / "a.npy", np.float32([1, 2]))
    assert "1 set of inputs" in verify(signature, *bodies, "--inputs", ".", status=0)
    np.save(tmp_path / "a.npy", np.float32([1, -2]))
    assert "at [1], 2" in verify(signature, *bodies, "--inputs", ".", status=1)
    np.save(tmp_path / "a.npy", np.float64([1]))
    assert "must be f32[n], not f64[1]" in verify(signature, *bodies, "--inputs", ".", status=2)


# ---- Generated inputs ----


def test_a_model_that_is_right_only_for_one_batch_differs(verify):
    signature, axes = "(float[batch,3] a) => (float[] y)", "int64[1] zero = {0}"
    bodies = ("y = Identity(a)", "y = ReduceMax(a, zero)")
    verify(signature, *bodies, status=1, initializers=axes)
    verify(signature, *bodies, "--dim", "batch=1", status=0, initializers=axes)


def test_a_model_that_is_wrong_only_for_one_batch_differs(verify):
    said = verify(
        "(float[batch,3] a) => (float[] y)", "y = Identity(a)", "y = Squeeze(a)", status=1
    )
    assert "batch=1" in said


@pytest.mark.parametrize("first", ["p", "not_p"])
@pytest.mark.parametrize("second", ["q", "not_q"])
def test_every_combination_of_flags_is_tried(verify, first, second):
    body = f"not_p = Not(p) not_q = Not(q) c = And({first}, {second}) y = Where(c, b, a)"
    signature = "(float[2] a, float[2] b, bool p, bool q) => (float[2] y)"
    verify(signature, "y = Identity(a)", body, status=1)


@pytest.mark.parametrize("default", ["float w = {0}", "int64 w = {0}", "bool w = {0}"])
def test_an_initializer_that_is_an_input_is_overridden(verify, default):
    signature = f"(float[2] a, {default.split(' = ')[0]}) => (float[2] y)"
    bodies = ("v = CastLike(w, a) y = Add(a, v)", "y = Identity(a)")
    assert "overridden" in verify(signature, *bodies, status=1, initializers=default)


@pytest.mark.parametrize(("column", "side"), [(0, "left"), (-1, "right")])
def test_masks_are_padded_on_either_side(verify, column, side):
    signature = "(int64[batch,seq] attention_mask) => (int64[batch] y)"
    bodies = (
        "y = Gather<axis = 1>(attention_mask, k)",
        "y = ReduceMax<keepdims = 0>(attention_mask, one)",
    )
    constants = f"int64 k = {{{column}}}, int64[1] one = {{1}}"
    assert f"padded on the {side}" in verify(signature, *bodies, status=1, initializers=constants)


def test_indices_cover_their_table_and_stay_in_it(first_feed):
    body = (
        "i = Cast<to = 7>(ids) j = Transpose(i) a = Gather<axis = 1>(table, j) b = Gather(wide, j)"
    )
    feed = first_feed("int32[20,20] ids, float[2,30] table, float[50] wide", body)
    assert set(feed["ids"].flat) == set(range(30))


def test_axes_that_are_formulas_are_computed(first_feed):
    inputs = 'float[past] p, float[seq] s, float["past + seq", "2*seq - 1", "batch-size"] m'
    feed = first_feed(inputs, "", "--dim=past=6", "--dim=batch-size=4")
    assert feed["p"].shape == (6,)
    assert feed["m"].shape == (6 + feed["s"].size, 2 * feed["s"].size - 1, 4)


def test_a_cache_is_also_empty(verify):
    signature = "(float[1,n] cache, float[1,1] a) => (int64[1] y)"
    start = "all = Concat<axis = 1>(cache, a) length = Shape<start = 1>(all) "
    bodies = (start + "y = Identity(length)", start + "y = Max(length, two)")
    assert "n=0" in verify(signature, *bodies, status=1, initializers="int64[1] two = {2}")


def test_sizes_that_the_model_rejects_are_skipped(first_feed):
    frozen = "int64[2] shape = {37, -1}"
    feed = first_feed("float[seq,batch] a", "r = Reshape(a, shape)", initializers=frozen)
    assert feed["a"].size % 37 == 0
    feed = first_feed("float[b,1,h,w] a", "p = MaxPool<kernel_shape = [20, 20]>(a)")
    assert min(feed["a"].shape[2:]) >= 19
    strided = "p = MaxPool<kernel_shape = [40], strides = [30]>(a)"
    feed = first_feed("float[b,1,n] a", f"{strided} q = MaxPool<kernel_shape = [30]>(p)")
    assert feed["a"].shape[2] >= 910
    assert feed["a"].shape[0] < 16
    feed = first_feed("float[m,k] a, float[300,n] b, float[j] c", "p = MatMul(a, b) q = Add(p, c)")
    assert feed["a"].shape[1] == 300


def test_floats_that_decide_a_size_cannot_make_it_huge(verify):
    """Durations in speech synthesis are exponentials of the data."""
    start = f"""{number("k", 12.0)} m = Abs(a) s = Mul(m, k) e = Exp(s) n = Cast<to = 7>(e)
        z = ConstantOfShape(n) t = ReduceSum<keepdims = 0>(z)"""
    bodies = (f"{start} y = Add(t, a)", f"{start} y = Add(a, t)")
    assert "The models agree" in verify("(float[1] a) => (float[1] y)", *bodies, status=0)


def test_a_second_model_that_rejects_valid_inputs_differs(verify):
    bodies = ("y = Identity(a)", "y = Reshape(a, shape)")
    said = verify(
        "(float[n] a) => (float[] y)", *bodies, status=1, initializers="int64[1] shape = {2}"
    )
    assert "the new graph fails: node 'y' (Reshape)" in said


# ---- Random operators ----

NOISE = "(float[4,4] a) => (float[4,4] y)"


def test_random_values_agree_even_when_renamed(verify):
    verify(NOISE, "r = RandomNormalLike(a) y = Identity(r)", "y = RandomNormalLike(a)", status=0)
    draws = ["r = RandomNormalLike(a)", "s = RandomUniformLike(a)"]
    verify(NOISE, *(f"{' '.join(order)} y = Sub(r, s)" for order in (draws, draws[::-1])), status=0)


def test_merging_or_changing_random_values_differs(verify):
    twice = "r = RandomNormalLike(a) s = RandomNormalLike(a) y = Add(r, s)"
    verify(NOISE, twice, "r = RandomNormalLike(a) y = Add(r, r)", status=1)
    verify(NOISE, "y = RandomNormalLike(a)", "y = RandomNormalLike<scale = 2.0>(a)", status=1)


# ---- What cannot be compared ----


def test_an_unknown_operator_is_never_equivalent(verify):
    said = verify(NOISE, "y = Relu(a)", "y = other.Magic(a)", status=3)
    assert "the second model: cannot evaluate other.Magic" in said


def test_outputs_that_are_all_nan_are_never_equivalent(verify):
    body = "z = Sub(a, a) y = Div(z, z)"
    assert "'y' is all NaN" in verify(NOISE, body, body, status=3)
    needs_positive = "l = Log(a) y = MatMul(l, l)"
    verify("(float[32,32] a) => (float[] y)", needs_positive, needs_positive, status=0)


def test_a_model_that_accepts_nothing_is_never_equivalent(verify):
    body = "y = Gather(a, k)"
    said = verify(NOISE, body, body, status=3, initializers="int64 k = {9}")
    assert "rejects all the inputs" in said


def test_other_inputs_or_outputs_differ(regraft):
    paths = [
        regraft.file(model(f"(float[2] {x}) => (float[2] {y})", f"{y} = Relu({x})"))
        for x, y in ("ay", "by", "az")
    ]
    assert "the input 'a'" in regraft("verify", paths[0], paths[1], status=1).stdout
    assert "the output 'y'" in regraft("verify", paths[0], paths[2], status=1).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dim=bacth=1"], "the symbolic axes are: 'batch'"),
        (["--dim=batch"], "as in batch=1"),
        (["--dim=batch=-1"], "as in batch=1"),
        (["--dim=batch=1", "--inputs=."], "when inputs are given"),
        (["--inputs=missing"], "missing: No such file"),
    ],
)
def test_bad_options(verify, options, message):
    body = "y = Relu(a)"
    assert message in verify("(float[batch] a) => (float[] y)", body, body, *options, status=2)
