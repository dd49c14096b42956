"""What is past a limit of docs/limits.md is refused or left alone, within caps on memory and time.

The limits on files that are read are in test_bad_input.py.
"""

import numpy as np
import onnx
import pytest
from onnx import helper

from support import EXAMPLE
from support.caps import IS_SANITIZED, MB, capped
from support.files import floats, model_of, nested_model
from support.judge import count_operators

HEADER = '<ir_version: 10, opset_import: ["": 23, "local": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 23, "local": 1]>'
HUGE = 2**40


def optimize(regraft, model, *options):
    regraft("optimize", regraft.file(model), "out.onnx", *options, **capped())
    return onnx.load(regraft.folder / "out.onnx")


def run(regraft, model, status):
    np.save(regraft.folder / "x.npy", np.ones(1, np.float32))
    arguments = ("run", regraft.file(model), "--inputs=.", "--outputs=out")
    return regraft(*arguments, status=status, **capped()).stderr


def ints(name, *items):
    return f"{name} = Constant <value = int64[{len(items)}] {{{','.join(map(str, items))}}}> ()\n"


def ones(name, *dims, dtype="float"):
    value = f"<value = {dtype}[1] {{1}}>"
    return ints(f"{name}_dims", *dims) + f"{name} = ConstantOfShape {value} ({name}_dims)\n"


def summing(nodes):
    """A model that adds up `big`, which would make something small of it."""
    return f"""{HEADER} g (float[1] x) => (float[1] y)
        <float[1] one = {{1}}, int64 i0 = {{0}}, int64 i1 = {{1}}, int64 huge = {{{HUGE}}}>
        {{ {nodes} real = Cast <to = 1> (big) sum = ReduceSum <keepdims = 0> (real)
           y = Add (x, sum) }}"""


# ---- Folding ----

TOO_LARGE = {
    "ConstantOfShape": ones("big", HUGE),
    "Expand": ints("n", HUGE, HUGE) + "big = Expand (one, n)",
    "Tile": ints("n", HUGE) + "big = Tile (one, n)",
    "Range": "big = Range (i0, huge, i1)",
    "Pad": ints("n", 0, HUGE) + "big = Pad (one, n)",
    "Resize": ints("n", HUGE) + 'big = Resize (one, "", "", n)',
    "OneHot": ints("v", 0, 1) + "big = OneHot (i0, huge, v)",
    "Mul": ones("a", 10**6, 1) + ones("b", 1, 10**6) + "big = Mul (a, b)",
}

TOO_SLOW = {
    "MatMul": ones("a", 3000, 3000, dtype="int64") + "big = MatMul (a, a)",
    "Conv": ones("a", 1, 1, 2000, 2000) + ones("w", 1, 1, 1000, 1000) + "big = Conv (a, w)",
    "ConvTranspose": ones("a", 1, 1, 1000, 1000) + "big = ConvTranspose (a, a)",
    "MaxPool": ones("a", 1, 1, 2000, 2000) + "big = MaxPool <kernel_shape = [1000, 1000]> (a)",
    "AveragePool": ones("a", 1, 1, 1)
    + f"big = AveragePool <kernel_shape = [{2**31 - 1}], pads = [{2**30}, {2**30}]> (a)",
    "Einsum": ones("a", 999, 999) + 'big = Einsum <equation = "ab,cd,ac,bd,ad,bc->"> (a,a,a,a,a,a)',
    "Attention": ones("a", 1, 1, 10**6, 1) + "big = Attention (a, a, a)",
    "Det": ones("a", 4000, 4000) + "big = Det (a)",
    "TopK": ones("a", 6 * 10**7) + ints("k", 2) + "big, at = TopK (a, k)",
    "Resize and back": ones("a", 10**5, 1) + ints("n", 1, 10**5) + 'big = Resize (a, "", "", n)',
    "SplitToSequence": ones("a", HUGE, 0) + "s = SplitToSequence (a) big = SequenceLength (s)",
    "LRN": ones("a", 1, 10**6, 1, 1) + "big = LRN <size = 1000000> (a)",
}


@pytest.mark.parametrize("operator", TOO_LARGE | TOO_SLOW)
def test_a_costly_constant_is_not_folded(regraft, operator):
    model = summing((TOO_LARGE | TOO_SLOW)[operator])
    assert count_operators(optimize(regraft, model))["ReduceSum"]


@pytest.mark.parametrize("operator", TOO_LARGE)
def test_running_it_is_an_error(regraft, operator):
    assert "model0.onnx" in run(regraft, summing(TOO_LARGE[operator]), status=(2, 3))


def test_long_strings_are_not_multiplied(regraft):
    model = f"""{HEADER} g () => (string[1] y) <string[1] s = {{"{"a" * 5000}"}}>
        {{ {ints("n", 10**6)} {ints("at", 1)} many = Expand (s, n) y = Gather (many, at) }}"""
    assert optimize(regraft, model).ByteSize() < 20_000


def test_within_the_limits_it_is_folded(regraft):
    model = summing(ones("a", 1000, 1000) + "big = MatMul (a, a)")
    assert set(count_operators(optimize(regraft, model))) == {"Add"}


def test_a_loop_is_never_folded_and_a_run_ends_it(regraft):
    model = summing("""big = Loop (huge, "", one) <body = b (int64 i, bool c, float[1] v)
        => (bool c, float[1] w) { w = Neg (v) }>""")
    assert count_operators(optimize(regraft, model))["Loop"]
    if not IS_SANITIZED:
        assert "too many trips" in run(regraft, model, status=3)


# ---- Rewriting and checking ----


def test_a_list_of_operands_does_not_double_forever(regraft):
    nodes = " ".join(f"v{i + 1} = Concat <axis = 0> (v{i}, v{i})" for i in range(40))
    after = optimize(regraft, f"{HEADER} g (float[1] v0) => (float[N] v40) {{ {nodes} }}")
    assert max(len(node.input) for node in after.graph.node) <= 256


@pytest.mark.parametrize(("size", "taps", "pad"), [(1021, 511, 0), (4, 2 * 10**9, 10**9)])
def test_a_costly_check_is_given_up(regraft, size, taps, pad):
    model = f"""{HEADER} g (float[1,1,{size},{size}] x) => (float[1,1,H,W] y)
        {{ {ints("border", 0, 0, 1, 1, 0, 0, 1, 1)} padded = Pad (x, border)
           y = AveragePool <kernel_shape = {[taps] * 2}, pads = {[pad] * 4}, count_include_pad = 1>
               (padded) }}"""
    assert count_operators(optimize(regraft, model)) == {"AveragePool": 1}


# ---- Rank and nesting ----


@pytest.mark.parametrize(
    "nodes",
    [
        ints("n", *[1] * 33) + "big = Reshape (one, n)",
        ints("n", *range(32)) + "big = Unsqueeze (one, n)",
        ones("big", *[1] * 1000),
        ones("a", *[1] * 32, dtype="int64") + "big = Gather (a, a)",
    ],
    ids=["Reshape", "Unsqueeze", "ConstantOfShape", "Gather"],
)
def test_a_computed_rank_past_32(regraft, nodes):
    assert count_operators(optimize(regraft, summing(nodes)))["ReduceSum"]
    assert "32" in run(regraft, summing(nodes), status=(2, 3))


def test_the_deepest_nesting_is_optimized(regraft, tmp_path):
    (tmp_path / "in.onnx").write_bytes(nested_model(31))
    regraft("optimize", "in.onnx", "out.onnx", "--verify=model", **capped())


# ---- Functions ----


def calling(depth, calls, label=""):
    """Each function calls the one below it so many times in a row."""
    text = f"{HEADER} g (float[1] x) => (float[1] y) {{ y = local.F{depth} (x) }}"
    text += f"{FUNCTION} F0 (v0) => (v1) {{ v1 = Sin (v0) }}"
    for level in range(depth):
        body = " ".join(f"v{i + 1}{label} = local.F{level} (v{i}{label})" for i in range(calls))
        text += f"{FUNCTION} F{level + 1} (v0{label}) => (v{calls}{label}) {{ {body} }}"
    return text


@pytest.mark.parametrize(("depth", "calls"), [(60, 2), (7, 10), (20_000, 1)])
def test_calls_past_the_limits_stay(regraft, depth, calls):
    model = regraft.file(calling(depth, calls))
    assert [node.op_type for node in optimize(regraft, model).graph.node] == [f"F{depth}"]
    run(regraft, model, status=3)


def test_calls_stay_if_their_names_would_fill_memory(regraft):
    assert len(optimize(regraft, calling(16, 2, label="_" * 10_000)).graph.node) == 1


def test_calls_within_the_limits_are_inlined(regraft):
    assert count_operators(optimize(regraft, calling(4, 10))) == {"Sin": 10**4}


# ---- Depth of the graph ----


@pytest.mark.parametrize("start", ["x", "one"])
@pytest.mark.parametrize("operators", [("Sin",), ("Identity", "Transpose", "Neg", "Relu")])
def test_nothing_recurses_along_a_chain(regraft, start, operators):
    """A stack of 256 KiB leaves 26 bytes for each node. They are listed last first."""
    length = 2000 if IS_SANITIZED else 10_000
    names = [start, *(f"v{i}" for i in range(1, length)), "y"]
    nodes = [
        helper.make_node(operators[i % len(operators)], [names[i]], [names[i + 1]])
        for i in reversed(range(length))
    ]
    one = onnx.numpy_helper.from_array(np.ones(1, np.float32), "one")
    path = regraft.file(model_of(nodes, [floats("x", [1])], [floats("y", [1])], [one]))
    options = capped(stack=MB // 4)
    regraft("optimize", path, "out.onnx", "--verify=model", "--report=report.json", **options)
    regraft("show", path, **options)


# ---- Rules ----


def rule(where="true", match="Neg(x)"):
    return f"- rule: r\n  doc: d\n  match: {match}\n  where: {where}\n  emit: Abs(x)\n"


def definitions(depth, uses, order=1):
    """Each uses the one below it so many times."""
    values = ["is_float(x)", *(" and ".join([f"d{i}(x)"] * uses) for i in range(depth))]
    entries = [f"- define: d{i}(x)\n  doc: d\n  value: {value}\n" for i, value in enumerate(values)]
    return "".join(entries[::order]) + rule(f"d{depth}(x)")


def doubling_aliases(depth):
    lists = (f"&a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]" for i in range(depth))
    return rule(f"[&a0 [true], {', '.join(lists)}]")


LARGE_RULES = {
    "file": ("#" * 2**20 + "\n" + rule(), "at most 1048576 bytes"),
    "YAML nesting": (rule("[" * 100_000 + "]" * 100_000), "nests too deeply"),
    "aliases": (doubling_aliases(40), "rules.yaml:4"),
    "keys": ("- " + "  ".join(f"k{i}: 1\n" for i in range(50_000)), "at most 1000 keys"),
    "parentheses": (rule("(" * 100_000 + "true" + ")" * 100_000), "more than 100 deep"),
    "negations": (rule("not " * 100_000 + "true"), "more than 100 deep"),
    "parts": (rule(f"len([{'1, ' * 100_000}1]) > 0"), "more than 2000 parts"),
    "names": (rule(match=f"Sum(x, {', '.join(f'v{i}' for i in range(200))})"), "128 names"),
    "definitions": (definitions(17, 1, order=-1), "more than 16 deep"),
}


@pytest.mark.parametrize("name", LARGE_RULES)
def test_a_rule_past_a_limit_is_refused(regraft, tmp_path, name):
    text, cause = LARGE_RULES[name]
    (tmp_path / "rules.yaml").write_text(text)
    done = regraft("optimize", EXAMPLE, "out.onnx", "--rules=rules.yaml", status=2, **capped())
    assert "rules.yaml" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        definitions(15, 8),
        definitions(2000, 1),
        rule("all(all(all(true" + "".join(f" for {i} in range(4000))" for i in "ijk")),
    ],
    ids=["wide definitions", "deep definitions", "loops"],
)
def test_a_rule_that_would_take_forever_does_not_fire(regraft, tmp_path, text):
    (tmp_path / "rules.yaml").write_text(text)
    model = f"{HEADER} g (float[1] x) => (float[1] y) {{ y = Neg (x) }}"
    assert count_operators(optimize(regraft, model, "--rules=rules.yaml", "--verify=off")) == {
        "Neg": 1
    }
    regraft("rules", "show", "r", "--rules=rules.yaml", **capped(stack=MB // 4))


# ---- Memory ----


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer cannot start under such a cap")
@pytest.mark.parametrize("command", ["optimize", "run", "verify"])
def test_any_cap_on_memory_gives_a_result_or_an_error(regraft, tmp_path, command):
    """The caps are dense where regraft itself runs out, and go past all that OpenBLAS maps."""
    size = 128
    model = regraft.file(f"""{HEADER} g (float[{size},{size}] x) => (float[{size},{size}] y)
        {{ {ones("a", size, size)} {ones("b", 200, size, size)} p = Max (a, b) s = ReduceMax (p)
           {ints("n", 200, 1, 1)} many = Expand (x, n) m = ReduceMax (many) d = Add (s, m)
           t = Transpose (x) q = MatMul (t, x) y = Div (q, d) }}""")
    np.save(tmp_path / "x.npy", np.ones((size, size), np.float32))
    arguments = {
        "optimize": (model, "out.onnx", "--report=report.json"),
        "run": (model, "--inputs=.", "--outputs=out"),
        "verify": (model, model, "--inputs=."),
    }[command]
    statuses = set()
    for megabytes in (*range(8, 24, 2), 30, 60, 100, 150, 200, 300, 400, 600, 4000):
        done = regraft(command, *arguments, status=(0, 2), **capped(memory=megabytes * MB))
        assert done.returncode == 0 or "memory" in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 2}
    assert not list(tmp_path.rglob("*.tmp"))
