"""Random graphs, optimized with regraft's own checks off, compute the same in onnxruntime.

REGRAFT_SEEDS=1000:9000 tries other seeds. A failing model stays in the test's folder.
"""

import os

import numpy as np
import onnx
import pytest

from support.judge import all_nodes, assert_same_interface, count_operators, open_session
from support.random_graphs import random_case

SEEDS = range(*map(int, os.environ.get("REGRAFT_SEEDS", "0:150").split(":")))


def optimize(regraft, model, options):
    """There must be no warning, such as that rules loop."""
    output = regraft.folder / "optimized.onnx"
    assert not regraft("optimize", regraft.file(model), output, *options).stderr
    return onnx.load(output)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(regraft, seed):
    case = random_case(seed)
    for target in ("onnx", "onnxruntime"):
        options = ("--target", target, "--verify", "off")
        after = optimize(regraft, case.model, options)
        onnx.checker.check_model(after, full_check=True)
        assert_same_interface(case.model, after)
        assert not case.differences(after), target
        if target == "onnx":
            assert {node.domain for node in all_nodes(after.graph)} <= {"", "local"}
        assert optimize(regraft, after, options) == after, f"a second run changed it for {target}"


@pytest.mark.parametrize("call", ["Shape(x)", "Concat <axis = 0> (s, c)"])
def test_equal_sizes_under_two_output_names_start_no_loop(regraft, call):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        g (float[N] x) => (int64[?] a, int64[?] b) <int64[1] c = {{8}}> {{
          s = Shape(x)
          a = {call}
          b = {call}
        }}""")
    assert "Identity" in count_operators(optimize(regraft, model, ()))


def has_one_name_for_two_sizes(case):
    sizes = {
        (dim.dim_param, size)
        for value in case.model.graph.input
        for dim, size in zip(
            value.type.tensor_type.shape.dim, case.feeds[0][value.name].shape, strict=False
        )
        if dim.dim_param
    }
    return len(sizes) > len(dict(sizes))


def has_stale_declaration(case):
    session = open_session(with_inner_outputs(case.model))
    results = session.run([info.name for info in case.model.graph.value_info], case.feeds[2])
    return any(
        dim.HasField("dim_value") and dim.dim_value != size
        for info, result in zip(case.model.graph.value_info, results, strict=False)
        for dim, size in zip(info.type.tensor_type.shape.dim, np.shape(result), strict=False)
    )


def with_inner_outputs(model):
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    copy.graph.output.extend(onnx.ValueInfoProto(name=v.name) for v in model.graph.value_info)
    return copy


def test_the_seeds_include_each_trap():
    cases = [random_case(seed) for seed in range(40)]
    assert any(map(has_one_name_for_two_sizes, cases))
    assert any(has_stale_declaration(case) for case in cases if case.model.graph.value_info)
    assert any(not a.size for case in cases for output in case.outputs for a in output.arrays)
    assert any({"Floor", "Ceil", "Round"} & set(count_operators(case.model)) for case in cases)


def test_a_wrong_graph_is_noticed():
    """With any one Add made a Sub, most graphs must fail."""
    noticed = []
    for seed in range(60):
        case = random_case(seed)
        sums = [node for node in case.model.graph.node if node.op_type == "Add"]
        if sums and any(output.dtype.startswith("float") for output in case.outputs):
            sums[-1].op_type = "Sub"
            noticed.append(bool(case.differences(case.model)))
    assert sum(noticed) > len(noticed) / 2
