"""The optimizers as commands, and what one run of a command costs."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import peers

PEERS = list(peers.PEERS)
REGRAFT_OPTIONS = {
    "regraft": [],
    "regraft-ort": ["--target", "onnxruntime"],
    "regraft-23": ["--opset", "23", "--target", "onnx@1.24"],  # 1.23 lacks its QuantizeLinear
    "regraft-ort-1.32": ["--target", "onnxruntime@1.32"],
}
OURS = ["regraft", "regraft-ort", "regraft-23"]  # those that run on the corpus
MEMORY_LIMIT = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
KILLED_AT_THE_LIMIT = 128 + 24  # SIGXCPU


class Failure(Exception):
    """A tool gave no usable result. The message says why in one line."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Runner:
    regraft: Path
    cpu_limit: int

    def command(self, tool: str, source: Path, output: Path) -> list[str | Path]:
        if tool == "cp":
            return ["cp", "--reflink=never", source, output]
        if tool in REGRAFT_OPTIONS:
            return [self.regraft, "optimize", source, output, *REGRAFT_OPTIONS[tool]]
        return [sys.executable, peers.__file__, tool, source, output]

    def run(self, tool: str, source: Path, output: Path, extra: Sequence[str | Path] = ()) -> Cost:
        """Optimizes `source` into a new file, in a process of its own."""
        output.unlink(missing_ok=True)
        usage = output.with_suffix(".usage")
        # A child starts with its parent's peak memory, so a small program has to be the parent.
        meter: list[str | Path] = ["time", "--quiet", "--format=%U %S %M", "--output", usage]
        limits = ["prlimit", f"--cpu={self.cpu_limit}:", f"--data={MEMORY_LIMIT}", "--core=0"]
        command = [*limits, *meter, *self.command(tool, source, output), *extra]
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        seconds = time.perf_counter() - start
        if done.returncode == KILLED_AT_THE_LIMIT:
            raise Failure(f"over {self.cpu_limit} s")
        if done.returncode:
            raise Failure(f"exit {done.returncode}: {last_line(done.stderr)}")
        user, system, kilobytes = usage.read_text().split()
        return Cost(seconds, float(user) + float(system), int(kilobytes) * 1024)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200]
