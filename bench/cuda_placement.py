#!/usr/bin/env python3
"""Says where the CUDA backend runs the corpus's nodes, and checks the outputs against the CPU's.

    cuda_placement.py MODELS_DIR [NAME ...] [--gpu] [--optimized]

By default the tests' stand-in takes the place of the GPU: the lowerings are the real ones, and the
host computes. It exits 1 if an output differs, a product runs on the CPU, or less than 95% of the
nodes that are not shape arithmetic run on the device.
"""

import argparse
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from corpus import NAMES, Model

BUILD = Path(__file__).resolve().parents[1] / "build"
PRODUCT = re.compile("MatMul|Gemm|Conv|Einsum|Attention")
COUNTS = re.compile(
    r"(\d+) on the device, (\d+) on the CPU(?: \((.*)\))?, (\d+) of shape arithmetic\n"
    r"Products: +(\d+) by cuBLASLt, (\d+) by"
)


@dataclass(frozen=True)
class Placement:
    on_device: int
    on_cpu: int
    cpu_operators: str
    shapes: int
    by_library: int
    by_kernel: int
    agrees: bool

    @property
    def share(self) -> float:
        return self.on_device / (self.on_device + self.on_cpu)

    @property
    def is_good(self) -> bool:
        return self.agrees and self.share >= 0.95 and not PRODUCT.search(self.cpu_operators)


def with_stand_in(folder: Path) -> Path:
    for module in (BUILD / "host-device").glob("*.so"):
        shutil.copy(module, folder)
    return Path(shutil.copy(BUILD / "regraft", folder))


def measure(regraft: Path, model: Model, optimized: bool) -> Placement:
    with TemporaryDirectory() as name:
        folder, path = Path(name), model.path
        for input_name, array in model.feeds()[0].items():
            np.save(folder / f"{input_name}.npy", array)
        if optimized:
            path = folder / "optimized.onnx"
            target = ["--target", "onnxruntime-cuda", "--verify", "off"]
            subprocess.run(
                [regraft, "optimize", model.path, path, *target],
                check=True,
                stdout=subprocess.DEVNULL,
            )
        options = ["--inputs", name, "--backend", "cuda"]
        done = subprocess.run(
            [regraft, "verify", path, *options], stdout=subprocess.PIPE, text=True
        )
    found = COUNTS.search(done.stdout)
    if not found:
        sys.exit(f"{model.name} could not be run")
    on_device, on_cpu, shapes, by_library, by_kernel = map(int, found.group(1, 2, 4, 5, 6))
    return Placement(
        on_device, on_cpu, found[3] or "", shapes, by_library, by_kernel, done.returncode == 0
    )


def row(name: str, it: Placement) -> str:
    on_cpu = f"{it.on_cpu} ({it.cpu_operators})" if it.on_cpu else 0
    counts = [it.shapes, it.on_device, on_cpu, f"{it.share:.1%}", it.by_library, it.by_kernel]
    return f"| {name} | {' | '.join(map(str, counts))} | {'agree' if it.agrees else 'DIFFER'} |"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="MODELS_DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", default=NAMES)
    parser.add_argument("--gpu", action="store_true", help="use the real module and a GPU")
    parser.add_argument(
        "--optimized", action="store_true", help="optimize for onnxruntime-cuda first"
    )
    args = parser.parse_intermixed_args()

    print("| Model | Shape arithmetic | Device | CPU | Share | cuBLASLt | Own kernel | Outputs |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    all_good = True
    with TemporaryDirectory() as folder:
        regraft = BUILD / "regraft" if args.gpu else with_stand_in(Path(folder))
        for name in args.names:
            placement = measure(regraft, Model(args.folder, name), args.optimized)
            print(row(name, placement), flush=True)
            all_good &= placement.is_good
    return 0 if all_good else 1


if __name__ == "__main__":
    sys.exit(main())
