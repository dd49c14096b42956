"""`regraft run`: files, control flow, functions, sequences and random operators."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.judge import assert_same_value, run_model
from support.node_cases import read_values

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>'
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 7 - 1


@pytest.fixture
def run(regraft, tmp_path):
    """The outputs of a model, or the message if `status` is not 0."""

    def outputs(text, status=0, **feed):
        for name, array in feed.items():
            np.save(tmp_path / f"{name}.npy", array)
        path = regraft.file(HEADER + text)
        done = regraft("run", path, "--inputs=.", "--outputs=out", "--check-shapes", status=status)
        if status:
            return done.stderr
        return read_values(tmp_path / "out", "output", onnx.load(path).graph.output)

    return outputs


@pytest.fixture
def compare(run):
    """onnxruntime is the judge."""

    def check(text, **feed):
        feed = {name: np.asarray(value) for name, value in feed.items()}
        [wanted] = run_model(onnx.parser.parse_model(HEADER + text), [feed])
        assert_same_value(run(text, **feed), list(wanted.values()))

    return check


# ---- Files ----

WITH_DEFAULT = "g (float[2] w, float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Sub(x, w) }"


def test_numbered_files_count_the_required_inputs_first(run, tmp_path):
    onnx.save_tensor(numpy_helper.from_array(np.float32([10, 20])), tmp_path / "input_0.pb")
    assert run(WITH_DEFAULT)[0].tolist() == [9, 18]
    onnx.save_tensor(numpy_helper.from_array(np.float32([5, 5])), tmp_path / "input_1.pb")
    assert run(WITH_DEFAULT)[0].tolist() == [5, 15]
    assert "both input_0.pb and x.npy" in run(WITH_DEFAULT, status=2, x=np.float32([1, 1]))
    (tmp_path / "input_2.pb").touch()
    assert "only 2 inputs" in run(WITH_DEFAULT, status=2)


def test_missing_and_misfit_inputs_are_named(run, tmp_path):
    assert "input 'x' needs input_0.pb or x.npy" in run(WITH_DEFAULT, status=2)
    assert "'x' must be f32[2], not f32[3]" in run(WITH_DEFAULT, status=2, x=np.float32([1, 2, 3]))
    assert not (tmp_path / "out").exists()


def test_checking_shapes_lets_axes_of_one_name_differ(run):
    text = "g (float[n] a, float[n] b) => (float[] y) { y = Concat<axis = 0>(a, b) }"
    assert run(text, a=np.float32([1, 2]), b=np.float32([3]))[0].tolist() == [1, 2, 3]


def test_all_missing_operators_are_named_before_running(run):
    text = "g (float[2] x) => (float[2] y) { a = local.One(x) b = local.One(a) y = local.Two(b) }"
    assert "cannot evaluate local.One (node 'a'), local.Two (node 'y')" in run(text, status=3)


# ---- Control flow ----


@pytest.mark.parametrize("flag", [False, True])
def test_branches_capture_values_and_may_differ_in_shape(compare, flag):
    compare(
        """g (float[a,b,c] x, bool flag) => (float[] y, int64[] shape) {
            early = Exp(x) unrelated = Neg(x) other = Abs(unrelated)
            y = If(flag) <
                then_branch = t () => (float[] r) { r = Concat<axis = 0>(early, other) },
                else_branch = e () => (float[] s) { s = If(flag) <
                    then_branch = u () => (float[] p) { p = Identity(x) },
                    else_branch = v () => (float[] q) { q = Transpose(early) }> }>
            shape = Shape(y) }""",
        x=X,
        flag=flag,
    )


@pytest.mark.parametrize(("trips", "starts"), [(0, True), (2, True), (9, True), (3, False)])
def test_a_loop_grows_its_state_and_collects(compare, trips, starts):
    compare(
        """g (float[n] x, int64 trips, bool starts) => (float[] y, int64[] steps) {
            y, steps = Loop(trips, starts, x) <body = b (int64 i, bool c, float[] state)
                => (bool more, float[] next, int64 step) {
                next = Concat<axis = 0>(state, x) step = Mul(i, i)
                three = Constant<value_int = 3>() more = Less(i, three) }> }""",
        x=np.float32([1, 2]),
        trips=trips,
        starts=starts,
    )


def test_an_endless_loop_is_refused(run):
    text = """g (bool go) => (bool y) { y = Loop("", go, go)
        <body = b (int64 i, bool c, bool s) => (bool c, bool s) {}> }"""
    assert "too many trips" in run(text, status=3, go=True)


@pytest.mark.parametrize(("axis", "backwards"), [(0, 0), (1, 1), (-1, 0), (2, 1)])
def test_scan_axes_and_directions(compare, axis, backwards):
    compare(
        f"""g (float[a,b,c] x, float start) => (float total, float[] ys, float[] zs) {{
            total, ys, zs = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [{axis}],
                scan_input_directions = [{backwards}], scan_output_axes = [{axis}, 1],
                scan_output_directions = [0, 1],
                body = b (float sum, float[?,?] slice) => (float next, float[] y, float[] z) {{
                    y = Add(slice, sum) z = Neg(y) next = ReduceMean<keepdims = 0>(y) }}> }}""",
        x=X,
        start=np.float32(1),
    )


# ---- Functions ----


def test_functions_take_attributes_defaults_and_absent_inputs(compare):
    compare(
        f"""g (float[a,b,c] x, float top) => (float[] y, float[] z) {{
            y = local.Outer<slope = 0.25>(x, top) z = local.Outer(x) }}
        {FUNCTION} Outer <slope: float = 0.5> (p, most) => (r) {{
            q = local.Inner<a: float = @slope>(p) r = Clip(q, "", most) }}
        {FUNCTION} Inner <a> (p) => (r) {{ r = LeakyRelu<alpha: float = @a>(p) }}""",
        x=X,
        top=np.float32(0.5),
    )


def test_recursive_and_explosive_functions_are_refused(run):
    main = "g (float x) => (float y) { y = local.F0(x) }"
    assert "calls itself" in run(f"{main} {FUNCTION} F0 (p) => (r) {{ r = local.F0(p) }}", status=2)
    doubling = [
        f"{FUNCTION} F{i} (p) => (r) {{ q = local.F{i + 1}(p) r = local.F{i + 1}(q) }}"
        for i in range(40)
    ]
    assert "calls expand to more than" in run(main + " ".join(doubling), status=3)


# ---- Sequences ----


@pytest.mark.parametrize("split", [1, 3, [1, 3], [2, 0, 2]])
@pytest.mark.parametrize("position", [0, -1])
def test_sequences_are_split_edited_and_joined(compare, split, position):
    compare(
        """g (float[a,b,4] x, int64[] split, int64 at)
            => (float[] joined, float[] one, int64 length, float[] stacked) {
            parts = SplitToSequence<axis = -1>(x, split) more = SequenceInsert(parts, x, at)
            fewer = SequenceErase(more) joined = ConcatFromSequence<axis = 2>(fewer)
            one = SequenceAt(more, at) length = SequenceLength(more)
            rows = SplitToSequence<axis = 1, keepdims = 0>(x)
            stacked = ConcatFromSequence<axis = -1, new_axis = 1>(rows) }""",
        x=X,
        split=split,
        at=position,
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s = SequenceConstruct(x) y = SequenceAt(s, n)", "a sequence of 1 has no position 5"),
        ("s = SequenceEmpty() t = SequenceErase(s) y = SequenceAt(t, n)", "a sequence of 0"),
        ("s = SequenceEmpty() y = ConcatFromSequence<axis = 0>(s)", "the sequence is empty"),
        (
            "t = Transpose(x) s = SequenceConstruct(x, t) y = ConcatFromSequence<axis = 0>(s)",
            "join",
        ),
        (
            "p = Constant<value_ints = [1]>() s = SplitToSequence(x, p) y = SequenceAt(s, n)",
            "the sum of the parts and the axis differ: 1 and 2",
        ),
    ],
)
def test_invalid_sequences_are_explained(run, body, message):
    text = f"g (float[2,3,4] x) => (float[] y) <int64 n = {{5}}> {{ {body} }}"
    assert message in run(text, status=2, x=X)


# ---- Random operators ----


def test_random_operators_have_their_distributions(run):
    count = 40_000
    text = f"""g (float[n] p) => (float[] normal, double[] uniform, float[] coins, int32[] classes,
        float[] dropped, bool[] kept)
        <float[1,3] logits = {{0, 1, 2}}, float r = {{0.25}}, bool on = {{1}}> {{
        normal = RandomNormal<shape = [{count}], mean = 3.0, scale = 2.0>()
        uniform = RandomUniformLike<low = -1.0, high = 3.0, dtype = 11>(p)
        coins = Bernoulli(p) classes = Multinomial<sample_size = {count}>(logits)
        dropped, kept = Dropout(p, r, on) }}"""
    normal, uniform, coins, classes, dropped, kept = run(text, p=np.full(count, 0.3, np.float32))
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.05)
    assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((-1, 1, 3), abs=0.03)
    assert (coins.mean(), kept.mean()) == pytest.approx((0.3, 0.75), abs=0.01)
    softmax = np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum()
    assert np.bincount(classes[0]) / count == pytest.approx(softmax, abs=0.01)
    assert dropped == pytest.approx(kept * 0.4)


def test_each_trip_of_a_loop_draws_anew(run):
    [draws] = run("""g () => (float[] y) <int64 n = {5}> { y = Loop(n, "")
        <body = b (int64 i, bool c) => (bool c, float[1] r)
        { r = RandomNormal<shape = [1]>() }> }""")
    assert len(set(draws.flat)) == 5
