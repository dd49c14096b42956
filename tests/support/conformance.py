"""Runs ONNX's node cases through `regraft run --check-shapes`, and judges the outputs."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from support import COMMAND
from support.command import Regraft
from support.node_cases import all_node_cases, read_values

# The expected values of these come from NumPy's generator, which ONNX does not prescribe.
RANDOM_CASES = {
    *(
        f"test_bernoulli{variant}{form}"
        for variant in ("", "_double", "_seed")
        for form in ("", "_expanded")
    ),
    *(f"test_training_dropout{kind}" for kind in ("", "_mask", "_default", "_default_mask")),
}
PARAMETER_TYPES = (onnx.TensorProto.INT64, onnx.TensorProto.INT32)


class Outcome(Enum):
    PASSED = "Give the stored outputs"
    DISPUTED = "Agree with ONNX's reference evaluator, which misses the stored outputs too"
    ROUNDED = "Miss the stored outputs because a float16 Softmax is rounded once, not at each step"
    RANDOM = "Are random, so only types and shapes are compared"
    UNSUPPORTED = "Exit 3"
    WRONG = "Give a wrong value or shape"


def assert_matches(got, want, case):
    if want is None:
        assert got is None
    elif isinstance(want, list):
        assert isinstance(got, list)
        for got_item, want_item in zip(got, want, strict=True):
            assert_matches(got_item, want_item, case)
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if case.name in RANDOM_CASES:
            return
        if "float" not in want.dtype.name:
            np.testing.assert_array_equal(got, want)
            return
        tolerances = case.tolerances
        if want.dtype.name == "bfloat16":  # two roundings, as in ONNX's own runner
            tolerances["rtol"] = max(tolerances["rtol"], 2**-6)
        np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), **tolerances)


class Softmax(OpRun):
    """Rounds once, where ONNX's reference rounds after every step."""

    def _run(self, x, axis):
        powers = np.exp(x.astype(np.float64) - x.max(axis, keepdims=True))
        return ((powers / powers.sum(axis, keepdims=True)).astype(x.dtype),)


def standard_of(case):
    """What the case is held to, which is its stored outputs but for three kinds.

    LogSoftmax's expansions before opset 29 store the exact result, but their ReduceSum of 1 and a
    tiny term rounds to 1, so ONNX's reference evaluator misses the stored outputs too. One case
    stores a float16 Softmax that was rounded after every step; rounding once moves 2 of its 192
    elements just past the tolerance.
    """
    if case.name in RANDOM_CASES:
        return Outcome.RANDOM
    if case.name == "test_attention_4d_causal_fp16_expanded":
        return Outcome.ROUNDED
    is_expansion = case.name.endswith(("_expanded", "_expanded_ver18"))
    is_disputed = "small_log_probability" in case.name and is_expansion
    return Outcome.DISPUTED if is_disputed else Outcome.PASSED


def expected_values(case, model, data_set):
    """The stored outputs or, where ONNX's reference evaluator misses those, its own."""
    stored, standard = read_values(data_set, "output", model.graph.output), standard_of(case)
    if standard not in (Outcome.DISPUTED, Outcome.ROUNDED):
        return stored
    ports = model.graph.input
    feed = zip((port.name for port in ports), read_values(data_set, "input", ports), strict=True)
    own_kernels = [Softmax] if standard is Outcome.ROUNDED else []
    computed = ReferenceEvaluator(model, new_ops=own_kernels).run(None, dict(feed))
    assert not np.allclose(computed[0], stored[0], **case.tolerances), "use the stored outputs"
    return computed


def run_and_compare(
    case, model_path, inputs, data_set, status, command=COMMAND, options=("--check-shapes",)
):
    model = onnx.load(case.model_path)
    with TemporaryDirectory() as name:
        folder = Path(name)
        arguments = (model_path, "--inputs", inputs, "--outputs", folder, *options)
        done = Regraft(folder, command)(
            "run", *arguments, status=status, env={"OPENBLAS_NUM_THREADS": "1"}
        )
        if done.returncode == 0:
            got = read_values(folder, "output", model.graph.output)
            assert_matches(got, expected_values(case, model, data_set), case)
    return done


def run_case(case):
    """The outcome and regraft's message. A wrong value or shape raises AssertionError."""
    for data_set in case.data_sets:
        done = run_and_compare(case, case.model_path, data_set, data_set, status=(0, 3))
        if done.returncode == 3:
            return Outcome.UNSUPPORTED, done.stderr.strip()
    return standard_of(case), ""


class Outcomes:
    """Outcomes kept as files in a folder, so that parallel tests need not run a case twice."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def run(self, case):
        outcome, message = run_case(case)
        (self.folder / f"{case.name}.{outcome.name}").touch()
        return outcome, message

    def all(self):
        """By case, after running those that are missing."""
        known = {path.stem: Outcome[path.suffix[1:]] for path in self.folder.iterdir()}

        def outcome_of(case):
            try:
                return known.get(case.name) or self.run(case)[0]
            except AssertionError:
                return Outcome.WRONG

        cases = all_node_cases()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(cases, pool.map(outcome_of, cases), strict=True))


def is_parameter(port):
    """Whether the input is a short list of integers, such as a shape or axes."""
    tensor = port.type.tensor_type
    return tensor.elem_type in PARAMETER_TYPES and len(tensor.shape.dim) <= 1


def run_with_symbolic_shapes(case):
    """Runs the case as exporters write models: with constant parameters and symbolic axes."""
    model, data_set = onnx.load(case.model_path), case.data_sets[0]
    graph, ports = model.graph, list(model.graph.input)
    model.ir_version = max(model.ir_version, 4)
    with TemporaryDirectory() as name:
        folder = Path(name)
        del graph.input[:]
        for index, port in enumerate(ports):
            data = data_set / f"input_{index}.pb"
            if is_parameter(port):
                graph.initializer.append(onnx.load_tensor(data))
                graph.initializer[-1].name = port.name
                continue
            for axis, dim in enumerate(port.type.tensor_type.shape.dim):
                dim.dim_param = f"n{index}_{axis}"
            shutil.copy(data, folder / f"input_{len(graph.input)}.pb")
            graph.input.append(port)
        for port in graph.output:
            if port.type.HasField("tensor_type"):
                port.type.tensor_type.ClearField("shape")
        onnx.save(model, folder / "symbolic.onnx")
        run_and_compare(case, folder / "symbolic.onnx", folder, data_set, status=0)
