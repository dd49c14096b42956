#!/usr/bin/env python3
"""Times decoders and classifiers before and after regraft, and prints the rows of a table.

docs/benchmarks.md has the method, and says where the models come from.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from corpus import Arrays, Model
from judge import census, open_session
from latency import compare
from tools import REGRAFT_OPTIONS

ROOT = Path(__file__).resolve().parent.parent
VARIANTS = REGRAFT_OPTIONS | {
    "regraft-ort-1.30": ["--target", "onnxruntime@1.30"],
    "regraft-last": ["--last-position", "logits"],
    "regraft-ort-last": ["--target", "onnxruntime", "--last-position", "logits"],
}
# New tokens, and cached ones.
STEPS = {
    "cache-128": (1, 128),
    "cache-2048": (1, 2048),
    "cache-6000": (1, 6000),
    "prompt": (512, 0),
}
TOLERANCE = 1e-4

Run = Callable[[Arrays], list[Any]]


def in_onnxruntime(path: Path) -> Run:
    session = open_session(path, optimizations=True)
    names = [port.name for port in session.get_inputs()]
    return lambda feed: list(session.run(None, {name: feed[name] for name in names}))


def in_openvino(path: Path) -> Run:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would phone home
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda feed: list(request.infer(feed, share_inputs=True, share_outputs=True).values())


RUNTIMES = {"onnxruntime": in_onnxruntime, "openvino": in_openvino}


def decoder_feed(
    graph: onnx.GraphProto, tokens: int, cached: int, batch: int = 1, padding: slice = slice(0)
) -> Arrays:
    random = np.random.default_rng(0)
    mask = np.ones((batch, cached + tokens), np.int64)
    mask[-1, padding] = 0
    feed: Arrays = {
        "input_ids": random.integers(5, 8000, (batch, tokens)),
        "attention_mask": mask,
        "position_ids": np.tile(np.arange(cached, cached + tokens), (batch, 1)),
    }
    for port in graph.input:
        if port.name.startswith("past"):
            _, heads, _, size = (dim.dim_value for dim in port.type.tensor_type.shape.dim)
            feed[port.name] = random.standard_normal((batch, heads, cached, size), np.float32) / 2
    return {port.name: feed[port.name] for port in graph.input}


def optimize(args: argparse.Namespace, source: Path, tool: str, output: Path) -> Path:
    if tool == "ort-transformers":
        from onnxruntime.transformers.optimizer import optimize_model

        kind = "vit" if source.stem.startswith("vit") else "bert"
        optimize_model(str(source), kind).save_model_to_file(str(output))
    else:
        command = [args.regraft, "optimize", source, output, *VARIANTS[tool], *args.also]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return output


def error_of(got: list[Any], wanted: list[Any]) -> float:
    """A result with one position stands for the last."""
    pairs = [(a, b[..., -a.shape[-2] :, :]) for a, b in zip(got, wanted, strict=True)]
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))


def check(source: Path, paths: dict[str, Path]) -> Iterator[str]:
    """The largest errors over the batches, caches and paddings."""
    graph = onnx.load(source, load_external_data=False).graph
    steps, paddings = [(5, 0), (1, 0), (1, 7), (4, 7)], [slice(0), slice(2), slice(-2, None)]
    cases = product(steps, [1, 3], paddings)
    feeds = [decoder_feed(graph, new, cached, batch, pad) for (new, cached), batch, pad in cases]
    wanted = list(map(in_onnxruntime(source), feeds))
    errors = [
        np.max(list(map(error_of, map(in_onnxruntime(path), feeds), wanted)))
        for path in paths.values()
    ]
    yield " | ".join([source.stem, *(f"{error:.0e}" for error in errors)])
    if not np.max(errors) <= TOLERANCE:
        sys.exit(f"error: {source} and an output differ")


def measure(args: argparse.Namespace, source: Path, paths: dict[str, Path]) -> Iterator[str]:
    graph = onnx.load(source, load_external_data=False).graph
    feeds: dict[str, Callable[[], Arrays]]
    if any(port.name.startswith("past") for port in graph.input):
        feeds = {step: partial(decoder_feed, graph, *STEPS[step]) for step in args.steps}
    else:
        feeds = {"batch of 1": Model(source.parent, source.stem).single_feed}
    paths = {"original": source, "control": source} | paths
    runs = {name: RUNTIMES[args.runtime](path) for name, path in paths.items()}
    for step, make_feed in feeds.items():
        feed = make_feed()
        wanted = runs["original"](feed)[:1]
        errors = {name: error_of(run(feed)[:1], wanted) for name, run in runs.items()}
        jobs = {name: partial(run, feed) for name, run in runs.items()}
        cells = [
            f"{found.ratio:.2f} ± {found.noise:.2f}"
            + ("" if errors[name] < 10 * TOLERANCE else f", off by {errors[name]:.0e}")
            for name, found in compare(jobs, args.seconds, time.process_time).items()
        ]
        yield " | ".join([f"{source.stem}, {step}", *cells])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("action", choices=["time", "check", "count"], help="check takes decoders")
    add("models", nargs="+", type=Path, metavar="MODEL.onnx")
    add(
        "--tools",
        nargs="+",
        choices=[*VARIANTS, "ort-transformers"],
        default=["regraft", "regraft-ort"],
    )
    add("--beside", nargs="+", type=Path, default=[], metavar="OTHER.onnx", help="built otherwise")
    add("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    add("--runtime", choices=RUNTIMES, default="onnxruntime")
    add("--seconds", type=float, default=8, help="for each row")
    add("--regraft", type=Path, default=ROOT / "build" / "regraft", metavar="COMMAND")
    add("--also", action="append", default=[], metavar="OPTION", help="for regraft")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    print("| Model |", " | ".join(map(str, [*args.tools, *args.beside])), "|")
    for source in args.models:
        with tempfile.TemporaryDirectory() as folder:
            paths = {t: optimize(args, source, t, Path(folder, f"{t}.onnx")) for t in args.tools}
            paths |= {str(path): path for path in args.beside}
            if args.action == "count":
                counts = (str(sum(census(path)[0].values())) for path in paths.values())
                print("|", " | ".join([source.stem, *counts]), "|")
                continue
            for row in (
                check(source, paths) if args.action == "check" else measure(args, source, paths)
            ):
                print("|", row, "|", flush=True)


if __name__ == "__main__":
    main()
