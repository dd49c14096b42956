"""What patterns match and what replacements build, as docs/rules.md states it."""

import itertools
import re

import onnx
import pytest

from support.judge import assert_same_outputs, count_operators
from support.rule_files import model, rule, write


def holds(regraft, match, emit, fires, skips=(), where=(), **more):
    entry = rule(match, emit, where, fires=list(fires), skips=list(skips), **more)
    report = regraft("rules", "test", write(regraft, [entry]), "--tries=0").stdout
    assert "unchecked" not in report


def groupings(operands):
    if len(operands) == 1:
        return list(operands)
    return [
        f"({left} * {right})"
        for cut in range(1, len(operands))
        for left in groupings(operands[:cut])
        for right in groupings(operands[cut:])
    ]


def test_a_chain_matches_in_every_order_and_grouping(regraft):
    orders = itertools.permutations(["-x", "-y", "Abs(z)", "Sign(z)"])
    chains = [chain for order in orders for chain in groupings(order)]
    assert len(chains) == 120
    fires = [f"x = i64[2]; y = i64[2]; z = i64[2]; {chain} => _ * _ * _" for chain in chains]
    skips = ["-f32[2] * -f32[2] * Abs(f32[2]) * Sign(f32[2]) because c"]
    holds(regraft, "-a * -b * Abs(c) * Sign(c)", "a * b * c", fires, skips)


def test_calls_of_add_and_signs_that_do_not_commute_match_as_written(regraft):
    fires = ["f32[2] + -f32[2] => _ - _"]
    holds(regraft, "Add(a, -b)", "a - b", fires, ["-f32[2] + f32[2] because -b"])
    holds(
        regraft, "a - -b", "a + b", ["f32[2] - -f32[2] => _ + _"], ["-f32[2] - f32[2] because -b"]
    )
    holds(regraft, "Max(x, 0)", "Relu(x)", ["Max(0, f32[2]) => Relu(_)"], enabling=True)


def test_a_guard_that_fails_tries_the_other_order(regraft):
    fires = ["-(f32[2] * const(f32[2])) => _ * _", "-(const(f32[2]) * f32[2]) => _ * _"]
    holds(regraft, "-(x * c)", "x * -c", fires, where=["is_const(c)"])


def test_patterns_are_closed(regraft):
    graph = "Gemm(-f32[3,3], -f32[3,3]{})"
    fires = [graph.format(more) + " => Gemm(_, _)" for more in ("", ", alpha=1")]
    skips = [graph.format(more) + " because Gemm(-a, -b)" for more in (", f32[3]", ", transA=1")]
    holds(regraft, "Gemm(-a, -b)", "Gemm(a, b)", fires, skips)

    carried = graph.format(", f32[3], transA=1, beta=2") + " => Gemm(_, _, _, transA=1, beta=2)"
    holds(regraft, "Gemm(-a, -b, **rest)", "Gemm(a, b, **rest)", [carried])


def test_a_name_takes_an_absent_input_and_a_wildcard_does_not(regraft):
    without, present = "Gemm(-f32[3,3], -f32[3,3])", "Gemm(-f32[3,3], -f32[3,3], f32[3])"
    fires = [f"{without} => Gemm(_, _)", f"{present} => Gemm(_, _, _)"]
    holds(regraft, "Gemm(-a, -b, c)", "Gemm(a, b, c)", fires)
    holds(regraft, "Gemm(-a, -b, c)", "Gemm(a, b, c or 0)", [f"{without} => Gemm(_, _, 0)"])
    holds(regraft, "c = _; Gemm(-a, -b, c)", "Gemm(a, b, c)", fires[1:], [f"{without} because _"])


def test_a_parameter_is_an_attribute_or_an_input_as_the_opset_has_it(regraft):
    example = "ReduceSum(Abs(f32[2,3]), axes=[{}]) => ReduceL1(_, axes=[1]) on {}"
    fires = [example.format(axis, opset) for axis in (1, -1) for opset in (11, 13, 18)]
    skips = [
        "ReduceSum(Abs(f32[2,3]), axes=[0]) because axes=[-1]",
        "ReduceSum(Abs(f32[2,3]), axes=default(i64[1], 1)) because axes=[-1]",
        "ReduceSum(Abs(f32[...]), axes=[1]) because axes=[-1]",
    ]
    holds(regraft, "ReduceSum(Abs(x), axes=[-1])", "ReduceL1(x, axes=[-1])", fires, skips)


def test_an_old_version_matches_only_where_it_means_the_same(regraft):
    fires = ["Exp(LogSoftmax(f32[2,3,4], axis=2)) => Softmax(_, axis=2) on 11"]
    skips = ["Exp(LogSoftmax(f32[2,3,4], axis=1)) because LogSoftmax(x, axis=k) on 11"]
    holds(regraft, "Exp(LogSoftmax(x, axis=k))", "Softmax(x, axis=k)", fires, skips)


def test_a_number_matches_a_constant_in_its_own_type(regraft):
    graph = "Relu({}) * {}"
    fires = [("f16[2]", "0.1"), ("f32[2]", "const(f32[1], 0.1)"), ("f64[2]", "0.1")]
    skips = [
        ("f32[2]", "0.100001"),
        ("f32[2]", "const(f32[1,1], 0.1)"),
        ("f32[2]", "const(f32[2], 0.1)"),
        ("f32[2]", "default(f32[], 0.1)"),
    ]
    holds(
        regraft,
        "Relu(x) * 0.1",
        "Relu(x * 0.1)",
        [graph.format(*pair) + " => Relu(_)" for pair in fires],
        [graph.format(*pair) + " because 0.1" for pair in skips],
    )


def test_unknown_is_neither_true_nor_false(regraft):
    for guard, size in [
        ("shape(x)[0] == 2", 2),
        ("not shape(x)[0] == 2", 3),
        ("1 / (rank(x) - 2)", 1),
    ]:
        unknown = "f32[2,2]" if "rank" in guard else "f32[N]"
        fires, skips = [f"Abs(-f32[{size}]) => Abs(_)"], [f"Abs(-{unknown}) because {guard}"]
        holds(regraft, "Abs(-x)", "Abs(x)", fires, skips, [guard])


def test_a_run_finds_its_place_among_the_inputs(regraft):
    parts = ["f32[1]", "f32[2]"]
    inputs = [[*parts[:at], "Concat(f32[3], f32[N], axis=0)", *parts[at:]] for at in range(3)]
    fires = [f"Concat({', '.join(row)}, axis=0) => Concat(_, _, _, _, axis=0)" for row in inputs]
    match = "Concat(*before, Concat(*inner, axis=k), *after, axis=k)"
    holds(regraft, match, "Concat(*before, *inner, *after, axis=k)", fires)


def test_the_outputs_of_one_node_are_matched_in_order(regraft):
    split = "a, b = Split(Relu(f32[5]), split=[2,3]); "
    fires = [split + "Concat(a, b, axis=0) => Relu(_)"]
    skips = [split + f"Concat({order}, axis=0) because parts" for order in ("b, a", "a", "a, b, b")]
    holds(regraft, "[*parts] = Split(x, **_); Concat(*parts, axis=0)", "x", fires, skips)


def test_several_roots_are_replaced_together(regraft):
    match = "MatMul(x, v), MatMul(x, w)"
    emit = (
        "a, b = Split(MatMul(x, Concat(v, w, axis=1)), split=[shape(v)[1], shape(w)[1]], axis=-1)\n"
        "a, b"
    )
    fires = [
        "x = f32[N,3]; Relu(MatMul(x, const(f32[3,2]))), MatMul(x, const(f32[3,4]))"
        " => a, b = Split(MatMul(_, _), **_); Relu(a), b"
    ]
    skips = [
        "MatMul(f32[N,3], const(f32[3,2])), MatMul(f32[N,3], const(f32[3,2])) because MatMul(x, w)",
        "x = f32[3,3]; y = MatMul(x, f32[3,3]); MatMul(x, y) because emit",  # a cycle
    ]
    holds(regraft, match, emit, fires, skips)


def test_a_choice_in_a_replacement_falls_back(regraft):
    spelled = "x = f32[2]; x * Tanh(Log(Exp(x) + 1)) => {} on {}"
    fires = [spelled.format("Mish(_)", 18), spelled.format("x * Tanh(Softplus(x))", 17)]
    holds(regraft, "x * Tanh(Log(Exp(x) + 1))", "Mish(x) | x * Tanh(Softplus(x))", fires)


def test_a_replacement_of_another_shape_or_type_is_declined(regraft):
    skips = ["Relu(f32[1]) * const(f32[3], 1) because emit"]
    holds(regraft, "x * c", "x", ["Relu(f32[3]) * 1 => Relu(_)"], skips, ["all_equal(c, 1)"])


def test_shared_nodes_count_in_the_cost(regraft):
    match, emit = "Exp(a) * Exp(b) * Exp(c)", "Exp(a + b + c)"
    graph = "a = Exp(f32[2]); b = Exp(f32[2]); a * b * Exp(f32[2]), a, b{}"
    entry = ["Exp(f32[2]) * Exp(f32[2]) * Exp(f32[2]) => Exp(_)", graph.format(" => Exp(_)")]
    skips = ["a = Exp(f32[2]); p = a * Exp(f32[2]); p * Exp(f32[2]), p because cost"]
    holds(regraft, match, emit, entry, skips)


def test_rules_apply_inside_subgraphs(regraft):
    branch = "g () => (float[2] r) { n = Neg(x)\n r = Abs(n) }"
    body = f"y = If <then_branch = {branch}, else_branch = {branch}> (c)"
    before = onnx.parser.parse_model(model("(float[2] x, bool c) => (float[2] y)", body))
    name = write(regraft, [rule("Abs(-x)", "Abs(x)")])
    after = regraft.optimize(before, "--rules", name, "--only", "mine")
    assert count_operators(after) == {"If": 1, "Abs": 2}
    assert_same_outputs(before, after)


LOOPS = {
    "ties": [rule("-Abs(x)", "Abs(x) * -1", name="a"), rule("Abs(x) * -1", "-Abs(x)", name="b")],
    "one is free": [
        rule("Abs(x)", "Max(x, -x)", name="a", enabling=True),
        rule("Max(x, -x)", "Abs(x)", name="b"),
    ],
    "growth": [rule("Abs(x)", "Abs(-x)", name="a", enabling=True)],
}


@pytest.mark.parametrize("entries", LOOPS.values(), ids=LOOPS)
def test_rules_that_loop_are_named_and_the_model_is_valid(regraft, entries):
    bystander = rule("Relu(x) * 2", "Relu(x * 2)", name="bystander")
    later = rule("Sin(x)", "-Sin(-x)", ['producer(x) != "Neg"'], name="later", phase="lower")
    body = "r = Relu(x)\nm = Mul(r, two)\ns = Sin(m)\na = Abs(s)\ny = Neg(a)"
    before = onnx.parser.parse_model(model("(float[4] x) => (float[4] y) <float two = {2}>", body))
    choice = ["--rules", write(regraft, [bystander, later, *entries]), "--no-builtin-rules"]
    done = regraft("optimize", regraft.file(before), "out.onnx", *choice)
    assert re.search(r"^bystander +1$", done.stdout, re.MULTILINE)
    assert re.search(r"^later +1$", done.stdout, re.MULTILINE)
    assert re.findall(r"warning: (\w+) is in a loop", done.stderr) == [e["rule"] for e in entries]
    after = onnx.load(regraft.folder / "out.onnx")
    onnx.checker.check_model(after, full_check=True)
    assert_same_outputs(before, after)


def test_further_roots_come_in_the_order_of_the_model(regraft):
    """Also where an earlier rule has made one of the nodes anew."""
    body = "a = Mul(x, p)\nb = Div(x, q)\nc = Mul(x, r)\nd = Mul(x, s)"
    outputs = ", ".join(f"float[1] {name}" for name in "abcd")
    graph = model(
        f"(float[1] x) => ({outputs}) <float[1] p = {{1}}, float[1] q = {{0.5}},"
        " float[1] r = {3}, float[1] s = {4}>",
        body,
    )
    entries = [
        rule("x / c", "x * (1 / c)", name="first", phase="clean"),
        rule(
            "Mul(x, p), Mul(x, q), Mul(x, r), Mul(x, s)",
            "a, b, c, d = Split(x * Concat(p, q, r, s, axis=0), split=[1, 1, 1, 1]); a, b, c, d",
        ),
    ]
    result = regraft.optimize(graph, "--rules", write(regraft, entries), "--no-builtin-rules")
    assert list(result.graph.node[-1].output) == list("abcd")
