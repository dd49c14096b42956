"""Checks the transformer fusions on the corpus, and times each fusion against its unfused form.

fusions.py check CORPUS [NAME ...]    exits 1 unless every attention block is one node and the
                                      outputs in onnxruntime are the original's
fusions.py time [FUSION ...]          prints the table of docs/fusions.md
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from corpus import NAMES, Arrays, Model
from fusion_cases import CASES
from judge import census, distance, open_session
from latency import measure

TARGETS = ["onnxruntime", "onnxruntime@1.30", "onnxruntime-compact"]
OPTIONS = [*(f"--target={target}" for target in TARGETS), "--opset=23"]
TRANSFORMERS = [name for name in NAMES if not name.startswith(("resnet", "mobilenet", "swin"))]
TOLERANCES = {"vit_f16": 1e-2, "bert_int8": 5e-2}  # a rounding can change a quantized code


def optimize(command: Path, source: Path, target: Path, *options: str) -> None:
    arguments: list[str | Path] = [command, "optimize", source, target, *options]
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)


def feeds_of(model: Model) -> Iterator[Arrays]:
    """Two lengths and caches, batch 1 and 3, both paddings, and an entry that is all padding."""
    yield model.single_feed()
    for feed in model.feeds():
        yield feed
        if "attention_mask" in feed:
            left = np.sort(feed["attention_mask"])
            left[0] = 0
            yield feed | {"attention_mask": left}


def outputs_of(path: Path, model: Model) -> Arrays:
    session = open_session(path)
    return {
        f"{turn} {index}": array
        for turn, feed in enumerate(feeds_of(model))
        for index, array in enumerate(session.run(None, feed))
    }


def check(command: Path, model: Model, scratch: Path) -> bool:
    blocks, wanted, holds = census(model.path)[0]["Softmax"], outputs_of(model.path, model), True
    for option in OPTIONS:
        optimize(command, model.path, scratch, option)
        counts = census(scratch)[0]
        fused = sum(count for name, count in counts.items() if name.endswith("Attention"))
        error = distance(outputs_of(scratch, model), wanted)
        is_right = fused == blocks and error <= TOLERANCES.get(model.name, 1e-4)
        print(
            f"{model.name:22}{option:30}{fused:3} of {blocks:2} blocks"
            f"{sum(counts.values()):5} nodes  error {error:.0e}  {'ok' if is_right else 'FAILED'}",
            flush=True,
        )
        holds &= is_right
    return holds


def time_fusion(command: Path, name: str, folder: Path, seconds: float) -> str:
    """Both sides are optimized, so that they differ by this fusion alone."""
    case, source, fused = CASES[name], folder / "source.onnx", folder / "fused.onnx"
    unfused = Model(folder, "unfused")
    case.write(source, unfused.feed_paths)
    optimize(command, source, unfused.path, *case.options, f"--skip={case.rule}")
    optimize(command, source, fused, *case.options)
    if census(fused)[0] == census(unfused.path)[0]:
        raise RuntimeError(f"{case.rule} did not fire")
    timings = (measure(unfused, {name: fused}, on, seconds)[name] for on in (False, True))
    return f"| {name} | " + " | ".join(f"{t.ratio:.2f} ± {t.noise:.2f}" for t in timings) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("action", choices=["check", "time"])
    parser.add_argument("operands", nargs="*")
    parser.add_argument("--regraft", type=Path, default=Path(__file__).parents[1] / "build/regraft")
    parser.add_argument("--seconds", type=float, default=1, help="of each timing")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if args.action == "time":
            for name in args.operands or CASES:
                print(time_fusion(args.regraft, name, Path(scratch), args.seconds), flush=True)
            return 0
        if not args.operands:
            parser.error("check needs the corpus's folder")
        models = [Model(Path(args.operands[0]), name) for name in args.operands[1:] or TRANSFORMERS]
        results = [check(args.regraft, model, Path(scratch) / "out.onnx") for model in models]
        return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
