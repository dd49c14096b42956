"""The CUDA backend through the command, on the tests' stand-in for a GPU. No GPU is used.

With REGRAFT_STAND_IN=ptx-device, the stand-in runs the kernels as nvcc has compiled them.
"""

import os
import re
import shutil

import numpy as np
import onnx
import pytest

from support import COMMAND, EXAMPLE, ROOT
from support.batch import Batch
from support.command import Regraft
from support.conformance import run_and_compare
from support.cuda_cases import CASES, write_case
from support.node_cases import all_node_cases
from support.random_graphs import random_case

CUDA = ("--backend", "cuda")
STAND_IN = COMMAND.parent / os.environ.get("REGRAFT_STAND_IN", "host-device")
HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
LOWERED = {
    name
    for path in ROOT.glob("backend_cuda/lowerings/*.c")
    for names in re.findall(r"RG_OPERATORS\(([^)]*)\)", path.read_text())
    for name in re.findall(r'"(.*?)"', names)
}


def install(command_folder, module_folder=None):
    """A copy of the command, and of the stand-in where the CUDA module would be."""
    command_folder.mkdir(exist_ok=True)
    if module_folder:
        module_folder.mkdir(exist_ok=True)
        [module] = STAND_IN.glob("*.so")
        shutil.copy(module, module_folder)
    return shutil.copy(COMMAND, command_folder)


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-in")
    return install(folder, folder)


@pytest.fixture
def gpu(tmp_path, stand_in):
    return Regraft(tmp_path, stand_in)


def placement(done):
    """How many nodes ran on the device, on the CPU, and as shape arithmetic."""
    line = re.search(r"Nodes run: (.*)", done.stdout)[1]
    return tuple(int(count) for count in re.findall(r"(\d+) o[nf] ", line))


def operators_of(model):
    return {("ms." if node.domain else "") + node.op_type for node in model.graph.node}


# ---- Lowerings ----


@pytest.mark.parametrize("name", CASES)
def test_lowerings_agree_with_the_cpu(gpu, tmp_path, name):
    model = write_case(name, tmp_path)
    done = gpu("verify", "model.onnx", "--inputs", ".", *CUDA)
    assert placement(done) == (len(model.graph.node), 0, 0)


def test_every_lowering_has_a_case_and_is_documented(tmp_path):
    assert set().union(*(operators_of(write_case(name, tmp_path)) for name in CASES)) == LOWERED
    table = (ROOT / "docs/cuda.md").read_text().split("## Operators")[1].split("\n##")[0]
    listed = " ".join(row.split("|")[1] for row in table.splitlines() if row.startswith("|"))
    assert set(re.findall(r"`(.*?)`", listed)) == LOWERED


@pytest.mark.parametrize("part", range(4))
@pytest.mark.release_only
def test_conformance_cases(stand_in, part):
    """Those of one lowered operator. REGRAFT_CUDA_CASES=all takes the expanded ones too."""
    takes_all, on_device = os.environ.get("REGRAFT_CUDA_CASES") == "all", 0
    for case in all_node_cases()[part::4]:
        is_lowered = operators_of(onnx.load(case.model_path)) <= LOWERED
        if takes_all or (is_lowered and "_expanded" not in case.name):
            inputs = case.data_sets[0]
            done = run_and_compare(case, case.model_path, inputs, inputs, (0, 3), stand_in, CUDA)
            on_device += done.returncode == 0 and placement(done)[1] == 0
    assert on_device > 180


@pytest.mark.release_only
def test_random_graphs_agree_with_the_cpu(gpu):
    """They have subgraphs, functions and sequences, and exit 3 if an output is all NaN."""
    runs = [gpu("verify", gpu.file(random_case(s).model), *CUDA, status=(0, 3)) for s in range(30)]
    assert sum(done.returncode == 0 for done in runs) >= 27


# ---- Placement ----


def test_the_example_agrees_across_backends(gpu):
    done = gpu("verify", EXAMPLE, *CUDA)
    on_device, on_cpu, shapes = placement(done)
    assert on_device > 0 and on_cpu == 0 and shapes > 0
    assert "Device:    the tests' stand-in" in done.stdout
    assert "The backends agree" in done.stdout
    assert placement(gpu("verify", EXAMPLE, EXAMPLE, *CUDA))[:2] == (2 * on_device, 0)


def test_each_node_is_counted_where_it_ran(gpu):
    model = gpu.file(f"""{HEADER} g (float[2, 3] x, int64[1] n) => (float[2, 2] y, int64[1] m) {{
        two = Constant <value = int64[1] {{2}}> ()
        square = Einsum <equation = "ik,jk->ij"> (x, x)
        shape = Shape (square)
        half = Div (shape, two)
        hard = Hardmax (square)
        y = Tile (hard, half)
        m = Add (n, two)
    }}""")
    np.save(gpu.folder / "x.npy", np.float32([[1, 0, 0], [0, 2, 0]]))
    np.save(gpu.folder / "n.npy", np.int64([5]))
    done = gpu("run", model, "--inputs", ".", "--outputs", "out", *CUDA)
    assert "3 on the device, 1 on the CPU (Hardmax), 2 of shape arithmetic" in done.stdout
    assert "1 by cuBLASLt, 0 by regraft's own kernel" in done.stdout
    y, m = (onnx.load_tensor(gpu.folder / f"out/output_{i}.pb") for i in range(2))
    assert onnx.numpy_helper.to_array(y).tolist() == [[1, 0], [0, 1]]
    assert onnx.numpy_helper.to_array(m).tolist() == [7]


def test_shapes_stay_on_the_host_in_a_sequence(gpu):
    model = gpu.file(f"""{HEADER} g (float[2, 3] x) => (int64[1] y) <int64 last = {{1}}> {{
        shape = Shape (x)
        sizes = SplitToSequence (shape)
        y = SequenceAt (sizes, last)
    }}""")
    np.save(gpu.folder / "x.npy", np.zeros((2, 3), "float32"))
    assert placement(gpu("verify", model, "--inputs", ".", *CUDA)) == (0, 0, 3)


def test_a_loop_reads_values_that_are_on_the_device(gpu):
    model = gpu.file(f"""{HEADER} g (float[3] x) => (float[3] y) <int64 trips = {{4}}> {{
        outer = Exp (x)
        y = Loop (trips, , x) <body = b (int64 i, bool go, float[3] s) => (bool go, float[3] t) {{
            t = Add (s, outer)
        }}>
    }}""")
    np.save(gpu.folder / "x.npy", np.float32([1, 2, 3]))
    assert placement(gpu("verify", model, "--inputs", ".", *CUDA)) == (1 + 4, 1, 0)


# ---- Checks ----


def test_models_that_differ_are_found_out(gpu):
    a, b = (
        gpu.file(f"{HEADER} g (float[9] x) => (float[9] y) {{ y = {op} (x) }}")
        for op in ("Relu", "Abs")
    )
    done = gpu("verify", a, b, *CUDA, status=1)
    assert "The models differ" in done.stdout and "--backend cuda" in done.stdout


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_optimize_checks_on_the_device_and_gives_the_same_model(gpu, target):
    wanted = gpu.optimize(EXAMPLE, "--target", target)
    counts = []
    for level in ("rewrites", "model"):
        done = gpu("optimize", EXAMPLE, "out.onnx", "--target", target, "--verify", level, *CUDA)
        assert onnx.load(gpu.folder / "out.onnx") == wanted
        counts.append(placement(done))
    assert 0 < counts[0][0] < counts[1][0] and counts[1][1] == 0


def test_a_wrong_rule_is_refuted_on_the_device(gpu):
    (gpu.folder / "wrong.yaml").write_text(
        "- rule: wrong\n  doc: Not so.\n  match: Relu(Neg(x))\n  emit: Abs(x)\n"
    )
    model = gpu.file(f"{HEADER} g (float[9] x) => (float[9] y) {{ n = Neg (x) y = Relu (n) }}")
    done = gpu("optimize", model, "out.onnx", "--rules", "wrong.yaml", *CUDA)
    assert "refuted" in done.stderr and placement(done)[0] >= 3
    assert len(onnx.load(gpu.folder / "out.onnx").graph.node) == 2


@pytest.mark.parametrize("dtype", ["float", "double", "int64"])
def test_a_first_power_is_exact_on_the_device(gpu, dtype):
    model = gpu.file(f"""{HEADER} g ({dtype}[50] x) => ({dtype}[50] y) <float one = {{1}}> {{
        p = Pow (x, one)
        y = Abs (p)
    }}""")
    done = gpu("optimize", model, "out.onnx", "--strict", "--only", "times-one", *CUDA)
    assert "1 verified" in done.stdout


# ---- Failures ----


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("Gather", [np.ones(3, "float32"), np.int64([3])], "index 3"),
        ("Div", [np.int32([4, 5]), np.int32([2, 0])], "integer division by zero"),
        ("Pow", [np.int32([4, 0]), np.int32([2, -1])], "integer division by zero"),
        ("MatMul", [np.ones((2, 3), "float32")] * 2, "inner dimensions"),
        ("MatMul", [np.ones((), "float32")] * 2, "scalar"),
        ("MatMul", [np.ones((2, 2), "float32")], "input 'B' is missing"),
        ("MatMul", [np.ones((2, 2), "int8")] * 2, "cannot be i8"),
    ],
)
def test_an_invalid_node_fails_as_on_the_cpu(gpu, op, inputs, message):
    batch = Batch(gpu, symbolic=True)
    batch.add(op, *inputs)
    batch.write_feed(gpu.folder)
    run = ("run", gpu.file(batch.model(21)), "--inputs", ".", "--outputs", "out")
    done = gpu(*run, *CUDA, status=2)
    assert message in done.stderr and done.stderr == gpu(*run, status=2).stderr


def test_running_out_of_device_memory(gpu):
    model = gpu.file(f"{HEADER} g (int64[1] n) => (float[?] y) {{ y = ConstantOfShape (n) }}")
    np.save(gpu.folder / "n.npy", np.int64([2**40]))
    done = gpu("run", model, "--inputs", ".", "--outputs", "out", *CUDA, status=2)
    assert "(ConstantOfShape): allocating 4398046511104 bytes: out of device memory" in done.stderr
    assert not (gpu.folder / "out").exists()


def test_one_model_needs_a_second_backend(regraft):
    assert "--backend cuda" in regraft("verify", EXAMPLE, status=2).stderr


# ---- The module ----

COMMANDS = [
    ("run", EXAMPLE, "--inputs", ".", "--outputs", "out"),
    ("verify", EXAMPLE, EXAMPLE),
    ("optimize", EXAMPLE, "out"),
]


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_without_the_module_nothing_falls_back(tmp_path, arguments):
    done = Regraft(tmp_path, install(tmp_path / "bin"))(*arguments, *CUDA, status=3)
    assert "the CUDA module is missing" in done.stderr
    assert not (tmp_path / "out").exists()


def test_only_the_cuda_backend_opens_the_module(tmp_path):
    regraft = Regraft(tmp_path, install(tmp_path, tmp_path))
    [module] = tmp_path.glob("*.so")
    module.write_text("not a library")
    done = regraft("verify", EXAMPLE, EXAMPLE, env={"LD_DEBUG": "files"})
    assert "file=libc.so" in done.stderr
    assert not re.search(r"file=\S*(regraft-cuda-|libcu)", done.stderr)
    assert "cannot be loaded" in regraft("verify", EXAMPLE, *CUDA, status=3).stderr


def test_an_installed_command_finds_the_module_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(install(tmp_path / "bin", tmp_path / "lib"))
    Regraft(tmp_path, tmp_path / "link")("verify", EXAMPLE, *CUDA)


def test_the_real_module_says_what_is_missing(regraft):
    if not list(COMMAND.parent.glob("regraft-cuda-*.so")):
        pytest.skip("this build has no CUDA module")
    done = regraft("verify", EXAMPLE, *CUDA, status=3, env={"CUDA_VISIBLE_DEVICES": ""})
    assert re.search("the NVIDIA driver is (missing|too old)|a GPU is missing", done.stderr)
