"""Large weights lead the file, and are written while the model is rewritten."""

import resource
import time

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import regraft as package
from support.files import copy
from support.judge import assert_same_outputs

WIDTH = 520

# What becomes of a layer's weight, from nothing to a change in the last phase.
LAYERS = [
    "{y} = MatMul({x}, {w})",
    "{w}t = Transpose({w}) {y} = MatMul({x}, {w}t)",
    "{y}m = MatMul({x}, {w}) {y} = Mul({y}m, half)",
    "{y}unused = MatMul({x}, {w}) {y} = Identity({x})",
    "{y}a = MatMul({x}, {w}) {y}b = MatMul({x}, {w}copy) {y} = Max({y}a, {y}b)",
]


def random_model(seed):
    rng = np.random.default_rng(seed)
    lines, weights = ["x0 = Identity(x)"], {"half": np.float32(0.5)}
    for i in range(12):
        name = "w" * rng.integers(1, 4) + str(i)
        weights[name] = weights[name + "copy"] = (
            rng.standard_normal((WIDTH, WIDTH), np.float32) / 20
        )
        lines.append(rng.choice(LAYERS).format(x=f"x{i}", y=f"h{i}", w=name))
        lines.append(f"x{i + 1} = Tanh(h{i})")
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[n,{WIDTH}] x) => (float[n,{WIDTH}] x12) {{ {" ".join(lines)} }}"""
    )
    read = {name for node in model.graph.node for name in node.input}
    names = rng.permutation(sorted(read & weights.keys()))
    model.graph.initializer.extend(numpy_helper.from_array(weights[n], n) for n in names)
    return model


@pytest.mark.parametrize("seed", range(6))
def test_the_bytes_do_not_depend_on_how_far_the_writing_has_come(regraft, seed):
    before = random_model(seed)
    path, output = regraft.file(before), regraft.folder / "out.onnx"
    wanted = package.optimize(path).data
    for pause in (0, 0.001, 0.02):
        package.optimize(path, output, progress=lambda *_, pause=pause: time.sleep(pause))
        assert output.read_bytes() == wanted
        output.unlink()
    feed = {"x": np.eye(3, WIDTH, dtype=np.float32)}
    assert_same_outputs(before, onnx.load_from_string(wanted), [feed])


def test_the_largest_weights_lead_and_a_second_run_changes_no_byte(regraft):
    once, twice = regraft.folder / "once.onnx", regraft.folder / "twice.onnx"
    regraft("optimize", regraft.file(random_model(0)), once)
    first = onnx.load(once).graph.initializer[0]
    assert len(first.raw_data) == 4 * WIDTH * WIDTH
    assert once.read_bytes().index(first.raw_data) < 100
    onnx.checker.check_model(once, full_check=True)
    regraft("optimize", once, twice)
    assert once.read_bytes() == twice.read_bytes()


def test_a_model_that_is_not_rewritten_keeps_its_order(regraft):
    path, output = regraft.file(random_model(0)), regraft.folder / "out.onnx"
    copy(regraft, path, output)
    assert output.read_bytes() == path.read_bytes()


def test_a_small_output_fits_a_limit_that_the_input_would_not(regraft):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

    regraft("optimize", regraft.file(random_model(0)), "out.onnx", "--to", "x1", preexec_fn=limit)
    assert [o.name for o in onnx.load(regraft.folder / "out.onnx").graph.output] == ["x1"]
