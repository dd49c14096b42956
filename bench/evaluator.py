#!/usr/bin/env python3
"""Measures `regraft run` and tries `regraft verify` on the models of export_models.py.

    evaluator.py MODELS_DIR [NAME ...]

For each model it prints the time of `regraft run` beside onnxruntime's with optimizations off, how
far their outputs are apart, and what `regraft verify` says of the model against itself and against
two planted faults. It exits 1 if an output or a verdict is wrong.

regraft's time is that of the whole process. onnxruntime's is that of one call on a warm session,
without loading. Each is the best of several, and both use their default threads. With --cpu-time
both use one thread and processor time is counted, which means something on a busy machine too.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

LARGEST_ERROR = 1e-3  # between the two runtimes, over the largest output


@dataclass(frozen=True)
class Timing:
    regraft: float
    onnxruntime: float
    error: float


def processor_time() -> float:
    """Of this process and of the commands that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work: Callable[[], object], repeats: int, cpu_time: bool) -> float:
    clock = processor_time if cpu_time else time.perf_counter
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def time_runs(regraft: Path, model: Path, scratch: Path, repeats: int, cpu_time: bool) -> Timing:
    feed = dict(np.load(model.with_suffix(".inputs.npz")))
    for name, array in feed.items():
        np.save(scratch / f"{name}.npy", array)
    command = [
        str(part) for part in (regraft, "run", model, "--inputs", scratch, "--outputs", scratch)
    ]
    ours = best_time(lambda: subprocess.run(command, check=True), repeats, cpu_time)
    got = numpy_helper.to_array(onnx.load_tensor(scratch / "output_0.pb"))

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1 if cpu_time else 0
    session = ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    wanted = session.run(None, feed)[0]
    theirs = best_time(lambda: session.run(None, feed), repeats, cpu_time)
    return Timing(ours, theirs, float(np.abs(got - wanted).max() / np.abs(wanted).max()))


def scale_a_product(graph: onnx.GraphProto) -> None:
    """Makes the result of the middle product or convolution 1% too large."""
    places = [i for i, node in enumerate(graph.node) if node.op_type in ("MatMul", "Gemm", "Conv")]
    at = places[len(places) // 2]
    result, graph.node[at].output[0] = graph.node[at].output[0], "fault/product"
    is_half = any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in graph.initializer)
    scale = np.array(1.01, np.float16 if is_half else np.float32)
    graph.initializer.append(numpy_helper.from_array(scale, "fault/scale"))
    graph.node.insert(at + 1, helper.make_node("Mul", ["fault/product", "fault/scale"], [result]))


def change_an_activation(graph: onnx.GraphProto) -> None:
    """Gives the middle Softmax the wrong axis, or else makes a Relu leak or an Add a Max."""
    for old, new, attributes in [
        ("Softmax", "Softmax", [helper.make_attribute("axis", -2)]),
        ("Relu", "LeakyRelu", [helper.make_attribute("alpha", 0.01)]),
        ("Add", "Max", []),
    ]:
        if nodes := [node for node in graph.node if node.op_type == old]:
            node = nodes[len(nodes) // 2]
            node.op_type = new
            del node.attribute[:]
            node.attribute.extend(attributes)
            return
    raise ValueError("the model has no Softmax, Relu or Add")


def verify(regraft: Path, first: Path, second: Path) -> int:
    command = [str(regraft), "verify", str(first), str(second)]
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode


def verify_statuses(regraft: Path, model: Path, scratch: Path) -> list[int]:
    """Against itself, then against each fault."""
    statuses = [verify(regraft, model, model)]
    for plant in (scale_a_product, change_an_activation):
        faulty = onnx.load(model)
        plant(faulty.graph)
        onnx.save(faulty, scratch / "faulty.onnx")
        statuses.append(verify(regraft, model, scratch / "faulty.onnx"))
    return statuses


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--regraft", type=Path, default=Path(__file__).parents[1] / "build/regraft")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only-time", action="store_true", help="leave out `regraft verify`")
    parser.add_argument("--cpu-time", action="store_true", help="one thread, and processor time")
    args = parser.parse_args()
    if args.cpu_time:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    models = [args.folder / f"{name}.onnx" for name in args.names] or sorted(
        args.folder.glob("*.onnx")
    )
    if not models:
        parser.error(f"{args.folder} has no models: run export_models.py")

    print("| Model | regraft s | onnxruntime s | Ratio | Error | Itself | 1% scale | Activation |")
    print("|---" * 8 + "|")
    ratios, all_right = [], True
    for model in models:
        with TemporaryDirectory() as folder:
            timing = time_runs(args.regraft, model, Path(folder), args.repeats, args.cpu_time)
            statuses = [] if args.only_time else verify_statuses(args.regraft, model, Path(folder))
        ratios.append(timing.regraft / timing.onnxruntime)
        all_right &= timing.error < LARGEST_ERROR and (args.only_time or statuses == [0, 1, 1])
        verdicts = [{0: "agrees", 1: "differs"}.get(code, f"exit {code}") for code in statuses]
        print(
            f"| {model.stem} | {timing.regraft:.2f} | {timing.onnxruntime:.3f} | {ratios[-1]:.1f} "
            f"| {timing.error:.0e} | {' | '.join(verdicts or '---')} |",
            flush=True,
        )
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
