#!/usr/bin/env python3
"""Converts models to float16 with regraft and with onnxruntime's converter, and prints a table.

    conversion.py MODEL.onnx ...

Beside each NAME.onnx lie NAME.inputs.npz and NAME.inputs2.npz, as export_models.py writes them.
regraft converts once on made-up inputs, and once on the first of those files. The judge is
onnxruntime, run one node at a time, so that every float16 value really is rounded.
"""

import argparse
import json
import math
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from corpus import Arrays, Model
from judge import census, open_session

Cost = tuple[float, float]  # seconds of processor time, and megabytes of memory at the peak

HERE = Path(__file__).resolve().parent
COMMAND = HERE.parent / "build/regraft"
HEADER = """\
| Model | Converter | Size | Casts | Printed | First inputs | Second inputs | Seconds | MB |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""


@dataclass(frozen=True)
class Conversion:
    converter: str
    cost: Cost
    printed: float | None = None  # the error that regraft says to expect


def run_alone(model: onnx.ModelProto, node: onnx.NodeProto, values: Arrays) -> list[NDArray[Any]]:
    """In one session onnxruntime would hand float32 from node to node, and hide any overflow."""
    feed = {name: values[name] for name in node.input if name}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feed.items()
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    alone = helper.make_model(
        helper.make_graph([node], "alone", inputs, outputs),
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
    )
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    results: list[NDArray[Any]]
    results = ort.InferenceSession(alone.SerializeToString(), options).run(None, feed)
    return results


def run_rounding(model: onnx.ModelProto, feed: Arrays) -> list[NDArray[Any]]:
    """For a model without subgraphs."""
    values = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer} | feed
    for node in model.graph.node:
        values.update(zip(filter(None, node.output), run_alone(model, node, values), strict=True))
    return [values[output.name] for output in model.graph.output]


def relative_error(got: NDArray[Any], want: NDArray[Any]) -> float:
    """As docs/float16.md defines it."""
    if got.shape != want.shape or not np.isfinite(got).all():
        return math.inf
    sizes = np.abs(want, dtype=np.float64)
    typical = max(np.quantile(sizes[sizes > 0], 0.9, method="higher"), sizes.max() / 1000)
    return float((np.abs(got - want) / np.maximum(sizes, typical)).max())


def errors_of(path: Path, original: Model) -> Iterator[float]:
    model, session = onnx.load(path), open_session(original.path)
    for feed in original.feeds():
        yield max(map(relative_error, run_rounding(model, feed), session.run(None, feed)))


def measure(*command: str | Path) -> Cost:
    timed = ["/usr/bin/time", "-f", "%U %S %M", "env", "OPENBLAS_NUM_THREADS=1", *command]
    done = subprocess.run(timed, check=True, capture_output=True, text=True)
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return user + system, kilobytes * 1024 / 1e6


def convert(label: str, source: Path, output: Path, *options: str | Path) -> Conversion:
    report = output.with_suffix(".json")
    cost = measure(
        COMMAND, "optimize", source, output, "--dtype", "f16", "--report", report, *options
    )
    onnx.checker.check_model(output, full_check=True)
    outputs = json.loads(report.read_text())["conversion"]["outputs"]
    return Conversion(label, cost, max(output["bound"] for output in outputs))


def conversions(model: Model, output: Path) -> Iterator[Conversion]:
    """Each leaves its result in `output`."""
    yield convert("regraft", model.path, output)
    yield convert("regraft `--inputs`", model.path, output, "--inputs", model.feed_paths[0])
    peer = sys.executable, HERE / "peers.py", "ort-float16"
    yield Conversion("onnxruntime", measure(*peer, model.path, output))


def rows(model: Model, output: Path) -> Iterator[list[str]]:
    casts_before = census(model.path)[0].get("Cast", 0)
    for done in conversions(model, output):
        open_session(output, optimizations=True).run(None, model.feeds()[0])
        yield [
            model.name,
            done.converter,
            f"{output.stat().st_size / model.path.stat().st_size:.2f}",
            f"{casts_before} → {census(output)[0].get('Cast', 0)}",
            f"{done.printed:.2g}" if done.printed else "",
            *(f"{e:.2g}" if math.isfinite(e) else "not finite" for e in errors_of(output, model)),
            f"{done.cost[0]:.1f}",
            f"{done.cost[1]:.0f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    paths = parser.parse_args().models
    print(HEADER)
    for path in paths:
        with TemporaryDirectory() as folder:
            for row in rows(Model(path.parent, path.stem), Path(folder, "half.onnx")):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
