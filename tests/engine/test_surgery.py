"""Cutting, renaming, constants and the spellings of --shape, with onnxruntime as the judge."""

import json
import re

import numpy as np
import onnx
import pytest

import regraft as package
from support import EXAMPLE
from support.downloads import minilm
from support.judge import assert_same_value, count_operators, run_model

HIDDEN = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"


def text(graph, opset=17, ir_version=8):
    return onnx.parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["": {opset}, "acme": 1]> g {graph}'
    )


def ports(values):
    """Such as {"x": "2,N,?"}."""

    def spell(dim):
        return dim.dim_param or (str(dim.dim_value) if dim.HasField("dim_value") else "?")

    return {v.name: ",".join(map(spell, v.type.tensor_type.shape.dim)) for v in values}


def edited(regraft, model, *options):
    after = regraft.optimize(model, *options)
    onnx.checker.check_model(after, full_check=True)
    return after


def refusal(regraft, model, *options):
    message = regraft("optimize", regraft.file(model), "out.onnx", *options, status=2).stderr
    assert not (regraft.folder / "out.onnx").exists()
    return message


# ---- A real model ----


@pytest.fixture(scope="module")
def tokens():
    mask = np.int64([[1] * 9, [1] * 5 + [0] * 4])
    ids = np.random.default_rng(0).integers(1, 30522, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


@pytest.fixture(scope="module")
def truth(tokens):
    """What the untouched MiniLM computes, at its output and in its middle."""
    model = onnx.load(minilm())
    model.graph.output.append(onnx.ValueInfoProto(name=HIDDEN))
    return run_model(model, [tokens])[0]


def test_two_halves_compute_the_whole(regraft, tokens, truth):
    front = edited(regraft, minilm(), "--to", HIDDEN, "--rename", f"{HIDDEN}=hidden")
    back = edited(
        regraft, minilm(), "--from", f"{HIDDEN},attention_mask", "--rename", f"{HIDDEN}=hidden"
    )
    assert ports(front.graph.output) == {"hidden": "batch_size,sequence_length,384"}
    assert list(ports(back.graph.input).items()) == [
        ("hidden", "batch_size,sequence_length,384"),
        ("attention_mask", "batch_size,sequence_length"),
    ]
    assert count_operators(front)["Softmax"] == count_operators(back)["Softmax"] == 3
    assert back.ByteSize() < 0.25 * minilm().stat().st_size

    [middle] = run_model(front, [tokens])
    assert_same_value(middle["hidden"], truth[HIDDEN])
    [end] = run_model(back, [middle | {"attention_mask": tokens["attention_mask"]}])
    assert_same_value(end["last_hidden_state"], truth["last_hidden_state"])


def test_an_inner_value_is_exposed(regraft, tokens, truth):
    [outputs] = run_model(edited(regraft, minilm(), "--to", f"...,{HIDDEN}"), [tokens])
    assert list(outputs) == list(truth)
    for name, value in truth.items():
        assert_same_value(outputs[name], value)


def test_a_cut_names_the_input_that_it_lacks(regraft):
    assert "also needs the input 'attention_mask'" in refusal(regraft, minilm(), "--from", HIDDEN)
    typo = HIDDEN.replace("Norm", "Nrom")
    assert f"did you mean '{HIDDEN}'?" in refusal(regraft, minilm(), "--to", typo)


def test_constants_and_shapes_on_a_real_model(regraft, tokens, truth):
    np.save(regraft.folder / "mask.npy", tokens["attention_mask"].astype("int32"))
    options = "--set token_type_ids=0 --set attention_mask=mask.npy --shape input_ids:2,9"
    after = edited(regraft, minilm(), *options.split())
    assert ports(after.graph.input) == {"input_ids": "2,9"}
    [outputs] = run_model(after, [{"input_ids": tokens["input_ids"]}])
    assert_same_value(outputs["last_hidden_state"], truth["last_hidden_state"])


def test_a_free_axis_on_a_real_model(regraft, tokens, truth):
    after = edited(regraft, minilm(), "--shape", "input_ids=Nx9")
    assert {*ports(after.graph.input).values()} == {"N,9"}
    assert ports(after.graph.output) == {"last_hidden_state": "N,9,384"}
    assert_same_value(
        run_model(after, [tokens])[0]["last_hidden_state"], truth["last_hidden_state"]
    )


def with_weights_as_inputs(model):
    """As PyTorch's keep_initializers_as_inputs leaves it."""
    model.graph.input.extend(
        onnx.helper.make_tensor_value_info(t.name, t.data_type, t.dims)
        for t in model.graph.initializer
    )
    return model


def test_frozen_defaults_optimize_as_constants_do(regraft, tokens, truth):
    path = regraft.file(with_weights_as_inputs(onnx.load(minilm())))
    after = edited(regraft, path, "--freeze-defaults", "--target=onnxruntime")
    assert list(ports(after.graph.input)) == list(tokens)
    plain = regraft.optimize(minilm(), "--target=onnxruntime")
    assert count_operators(after) == count_operators(plain)
    assert_same_value(
        run_model(after, [tokens])[0]["last_hidden_state"], truth["last_hidden_state"]
    )


def test_the_summary_says_when_defaults_hold_rewrites_back(regraft):
    def hints(model, *options):
        lines = regraft("optimize", regraft.file(model), "out.onnx", *options).stdout.splitlines()
        return [line for line in lines if line.startswith("--freeze-defaults")]

    model = with_weights_as_inputs(
        text("""(float[1,1,3] x) => (float[1,1,3] y, float[1] z)
             <float[1,1,1] w = {2}, float[1] b = {3}>
             { c = Conv(x, w)   y = BatchNormalization(c, b, b, b, b)   z = Exp(b) }""")
    )
    [hint] = hints(model, "--report=report.json", "--report=report.html")
    promised = re.findall(r"([\w-]+) \(1\)", hint)
    report = json.loads((regraft.folder / "report.json").read_text())
    assert [entry["rule"] for entry in report["default_hints"]] == promised
    assert "--freeze-defaults" in (regraft.folder / "report.html").read_text()
    fired = package.optimize(model, freeze_defaults=True).report["rules"]
    assert len(promised) == 2
    assert {*promised} <= {rule["name"] for rule in fired}
    assert hints(model, "--freeze-defaults") == hints(text(CHAIN)) == []


# ---- Cutting ----

CHAIN = """(float[N,4] x, float[N,4] b, float[2] w = {1, 2}) => (float[N,2] y, float[N,4] z)
    <float[2] unit = {3, 4}> {
    [rectify] r = Relu(x)   s = Add(r, b)   [halve] p, q = Split<axis=1>(s)
    t = Mul(p, w)   u = Add(t, q)   y = Mul(u, unit)   z = Neg(b)
}"""


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [("x", "r"), ("b,r", "z,y"), ("s", "q"), ("s,p", "y"), ("q,t", "u,y"), ("b", "z")],
)
def test_a_cut_computes_what_the_whole_did(regraft, inputs, outputs):
    whole = text(CHAIN)
    after = edited(regraft, whole, "--from", inputs, "--to", outputs, "--verify=model")
    assert [name for name in ports(after.graph.input) if name != "w"] == inputs.split(",")
    whole.graph.output.extend(onnx.ValueInfoProto(name=name) for name in "rspqtu")
    feed = dict(zip("xb", np.random.default_rng(0).standard_normal((2, 3, 4), "f"), strict=True))
    values = feed | run_model(whole, [feed])[0]
    [got] = run_model(after, [{name: values[name] for name in inputs.split(",")}])
    assert list(got) == outputs.split(",")
    for name, value in got.items():
        assert_same_value(value, values[name])


@pytest.mark.parametrize(
    ("options", "inputs", "outputs"),
    [
        ("--to r", {"x": "N,4"}, {"r": "N,4"}),
        ("--to rectify", {"x": "N,4"}, {"r": "N,4"}),
        ("--to t", {"x": "N,4", "b": "N,4", "w": "2"}, {"t": "N,2"}),
        ("--from u,unit --to y", {"u": "N,2", "unit": "2"}, {"y": "N,2"}),
        ("--from u --to u", {"u": "N,2"}, {"u": "N,2"}),
        ("--from u --to y --shape x=3x4", {"u": "3,2"}, {"y": "3,2"}),
        ("--from u --to y --shape u=5x2", {"u": "5,2"}, {"y": "5,2"}),
        ("--from u --to y --shape 5x2", {"u": "5,2"}, {"y": "5,2"}),
        ("--to r --rename x=r --rename r=x", {"r": "N,4"}, {"x": "N,4"}),
        ("--to s --rename x=r", {"r": "N,4", "b": "N,4"}, {"s": "N,4"}),
        ("--to s --rename x=a --shape a=1x4", {"a": "1,4", "b": "1,4"}, {"s": "1,4"}),
    ],
)
def test_the_interface_of_a_cut(regraft, options, inputs, outputs):
    after = edited(regraft, text(CHAIN), *options.split())
    assert (ports(after.graph.input), ports(after.graph.output)) == (inputs, outputs)


def test_what_is_cut_off_need_not_take_the_new_shape(regraft):
    model = text(
        "(float[N] x) => (float[4] y) <float[4] c = {1,2,3,4}> { r = Relu(x) y = Add(r, c) }"
    )
    assert "cannot take the pinned sizes" in refusal(regraft, model, "--shape=7")
    assert ports(edited(regraft, model, "--shape=7", "--to=r").graph.output) == {"r": "7"}


BRANCHES = """(float[N] x, int64 sr) => (float[N] y) <int64 wide = {16000}> {
    r = Relu(x)   is_wide = Equal(sr, wide)
    y = If(is_wide) <then_branch = a () => (float[N] t) { inner = Exp(r)  t = Neg(inner) },
                     else_branch = b () => (float[N] e) { e = Tanh(r) }>
}"""


def test_subgraphs_follow_a_cut_and_a_new_name(regraft):
    after = edited(regraft, text(BRANCHES), "--from=r,sr", "--rename=r=inner", "--rename=y=t")
    x = np.float32([0, 1])
    [outputs] = run_model(after, [{"inner": x, "sr": np.array(16000)}])
    assert_same_value(outputs["t"], -np.exp(x))


# ---- Constants ----


@pytest.mark.parametrize(("rate", "left"), [(16000, {"Exp", "Neg"}), (8000, {"Tanh"})])
def test_a_constant_drops_a_branch(regraft, rate, left):
    after = edited(regraft, text(BRANCHES), f"--set=sr={rate}", "--verify=model")
    assert {*count_operators(after)} == {"Relu", *left}
    feed = {"x": np.float32([-1, 0.5, 2])}
    [want] = run_model(text(BRANCHES), [feed | {"sr": np.array(rate)}])
    assert_same_value(run_model(after, [feed])[0]["y"], want["y"])


def passing(declared):
    return text(f"({declared} c) => ({declared} y) {{ y = Identity(c) }}")


@pytest.mark.parametrize(
    ("declared", "literal", "value"),
    [
        ("bool[1]", "True", np.bool_([True])),
        ("bool", "0", np.array(False)),
        ("int64", "9007199254740993", np.array(2**53 + 1)),
        ("int32", "1.6e4", np.array(16000, "int32")),
        ("float[3]", "0.667,1,-0.8", np.float32([0.667, 1, -0.8])),
        ("float16[2,2]", "-inf", np.full((2, 2), -np.inf, "float16")),
        ("uint8[N,2]", " [[1, 2], [3, 255]] ", np.uint8([[1, 2], [3, 255]])),
        ("float[N]", "[]", np.float32([])),
        ("string[1]", "a=b, c", np.array(["a=b, c"], object)),
    ],
)
def test_literals(regraft, declared, literal, value):
    after = edited(regraft, passing(declared), "--set", f"c={literal}")
    np.testing.assert_array_equal(run_model(after, [{}])[0]["y"], value, strict=True)


@pytest.mark.parametrize(
    ("declared", "literal", "message"),
    [
        ("int64", "0.5", "input 'c' is i64[]: it cannot hold 0.5"),
        ("uint8", "256", "cannot hold 256"),
        ("uint64", "-1", "cannot hold -1"),
        ("int64", "9223372036854775808", "cannot hold"),
        ("bool", "2", "cannot hold 2"),
        ("float16", "1e6", "cannot hold 1000000"),
        ("float[3]", "1,2", "the value has the shape [2]"),
        ("float[N]", "1", "only fill a shape that is pinned"),
        *[
            ("float[N,M]", bad, "is not a number")
            for bad in ("[[1],[2,3]]", "[1,[2]]", "[1", "16k")
        ],
        ("float", "[" * 99, "is not a number"),
        ("float", "missing.npy", "missing.npy"),
        ("seq(float[2])", "1", "only a tensor"),
    ],
)
def test_bad_values(regraft, declared, literal, message):
    assert message in refusal(regraft, passing(declared), "--set", f"c={literal}")


def test_a_default_can_be_replaced_or_frozen(regraft):
    feed = {"x": np.ones((1, 4), "f"), "b": np.ones((1, 4), "f")}
    for options, w in [
        (["--set=w=5,6", "--freeze-defaults"], [5, 6]),
        (["--freeze-defaults"], [1, 2]),
    ]:
        after = edited(regraft, text(CHAIN), *options, "--verify=model")
        assert list(ports(after.graph.input)) == ["x", "b"]
        [want] = run_model(text(CHAIN), [feed | {"w": np.float32(w)}])
        assert_same_value(run_model(after, [feed])[0]["y"], want["y"])


def test_an_old_format_takes_every_edit(regraft):
    model = text(
        "(float[2] x, float[2] k, float[2] w = {1, 2}) => (float[2] y)"
        "{ r = Relu(x)  s = Mul(r, w)  y = Add(s, k) }",
        opset=8,
        ir_version=3,
    )
    after = edited(regraft, model, "--from=r", "--set=k=1", "--freeze-defaults", "--verify=model")
    assert_same_value(run_model(after, [{"r": np.float32([3, 4])}])[0]["y"], np.float32([4, 9]))


# ---- Shapes ----

IMAGE = '(float[N,3,H,?] "in:0") => (float[N,3,H,?] y) { y = Relu("in:0") }'


@pytest.mark.parametrize(
    ("spelling", "shape"),
    [
        *[(bare, "1,3,48,320") for bare in ("1x3x48x320", "[1, 3, 48, 320]", "(1,3,48,320)")],
        ("in:0:1,3,48,320", "1,3,48,320"),
        ("in:0=1\u00d73X48x320", "1,3,48,320"),
        *[(f"{free}x3x48x320", "N,3,48,320") for free in ("in:0=?", "-1", "None")],
        ("1x?x?x?", "1,3,H,?"),
        ("batchx3x48xmax_width", "batch,3,48,max_width"),
        ("Bx3xHxW", "B,3,H,W"),
        ("H,3,N,x2", "H,3,N,x2"),
    ],
)
def test_spellings_of_a_shape(regraft, spelling, shape):
    after = edited(regraft, text(IMAGE), "--shape", spelling)
    assert ports(after.graph.input) == {"in:0": shape}
    assert ports(after.graph.output)["y"].split(",")[:3] == shape.split(",")[:3]


# ---- Refusals ----


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (CHAIN, "--to units", "no value is named 'units'; did you mean 'unit'?"),
        (CHAIN, "--to halve", "node 'halve' has 2 outputs"),
        (CHAIN, "--from p", "the cut also needs the inputs 'x' (for Relu 'rectify'), 'b' (for "),
        (CHAIN, "--from u --to r", "no output of the cut depends on 'u'"),
        (CHAIN, "--from x,b --set b=[[1,2,3,4]]", "both a constant and an input"),
        (CHAIN, "--rename r=a", "'r' is no input or output of the result"),
        (CHAIN, "--rename image=a", "expected one of: x, b, w, y, z"),
        (CHAIN, "--rename x=y", "two inputs or outputs would be named 'y'"),
        (CHAIN, "--rename x=a --rename x=c", "exactly one new name"),
        (CHAIN, "--rename x", "--rename needs OLD=NEW"),
        (CHAIN, "--set w=", "--set needs INPUT=VALUE"),
        (CHAIN, "--set w=1 --set w=2", "set twice"),
        (CHAIN, "--set r=1", "'r' is no input"),
        (CHAIN, "--set b=[[1,1,1,1],[2,2,2,2]] --shape x=3x4", "the value has the shape [2,4]"),
        (CHAIN, "--shape 1x4", "must name its input, since the model has 2: x, b"),
        (CHAIN, "--shape x=1xC", "has no free axis 1 to name 'C'"),
        (CHAIN, "--shape x=Bx4 --shape b=2x4", "axis 'N' is pinned to both 2 and B"),
        *[(CHAIN, f"--shape {bad}", "needs an input and its sizes") for bad in ("x", "=1", "x=-2")],
        (BRANCHES, "--to inner", "'inner' lies inside If 'y'"),
        (BRANCHES, "--set rs=1", "did you mean 'sr'?"),
        ("(float[2] x) => (float[2] y) { a = acme.F(x) y = Relu(a) }", "--to a", "not known"),
        (
            "(float[2] x, float[N] c) => (float[2] y) { y = Add(x, c) }",
            "--set c=1,2,3",
            "the model cannot take the constants: node 'y'",
        ),
    ],
)
def test_refusals(regraft, graph, options, message):
    assert message in refusal(regraft, text(graph), *options.split())


def test_a_value_that_an_annotation_names_stays(regraft):
    model = text(CHAIN)
    model.graph.quantization_annotation.add(tensor_name="y")
    for option in ("--to=r", "--rename=y=out"):
        assert "annotations" in refusal(regraft, model, option)


# ---- Python ----


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        (
            {"inputs": ["b", "r"], "outputs": "y", "rename": {"r": "a"}},
            "--from b,r --to y --rename r=a",
        ),
        ({"constants": {"w": 2.5}}, "--set w=2.5"),
        ({"constants": {"w": [5, 6]}}, "--set w=5,6"),
        ({"constants": {"w": np.float16([5, 6])}}, "--set w=5,6"),
        ({"freeze_defaults": True}, "--freeze-defaults"),
        ({"shapes": {"x": ("B", None)}}, "--shape x=Bx?"),
        ({"shapes": (2, -1), "outputs": ["r"]}, "--shape 2x? --to r"),
    ],
)
def test_python_does_as_the_command(regraft, options, flags):
    assert package.optimize(text(CHAIN), **options).model == regraft.optimize(
        text(CHAIN), *flags.split()
    )


def test_python_sets_a_value_from_a_file(tmp_path):
    np.save(tmp_path / "mask.npy", np.ones((1, 4), "int64"))
    after = package.optimize(EXAMPLE, constants={"attention_mask": tmp_path / "mask.npy"}).model
    assert "attention_mask" not in ports(after.graph.input)
    with pytest.raises(package.InvalidError, match="the value is string"):
        package.optimize(EXAMPLE, constants={"attention_mask": np.array([["a"]])})
