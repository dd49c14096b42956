"""Paired runs of a model and its optimized forms in onnxruntime."""

import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from corpus import Model
from judge import open_session

LEAST_ROUNDS = 5
MEDIAN_ERROR_PER_DEVIATION = 1.858  # a median's standard error, in median deviations over √n


@dataclass(frozen=True)
class Latency:
    original_seconds: float
    ratio: float
    noise: float  # a ratio this close to 1 says nothing
    rounds: int


def log_ratio(times: list[float], base: list[float]) -> tuple[float, float]:
    """The median over the rounds, and its standard error."""
    logs = [math.log(time / other) for time, other in zip(times, base, strict=True)]
    middle = median(logs)
    deviation = median(abs(value - middle) for value in logs)
    return middle, MEDIAN_ERROR_PER_DEVIATION * deviation / math.sqrt(len(logs))


def measure(
    model: Model, optimized: dict[str, Path], optimizations: bool, seconds: float
) -> dict[str, Latency]:
    paths = {"original": model.path, "control": model.path} | optimized
    feed = model.single_feed()
    sessions = {name: open_session(path, optimizations) for name, path in paths.items()}
    return compare({name: partial(s.run, None, feed) for name, s in sessions.items()}, seconds)


def compare(
    runs: Mapping[str, Callable[[], object]],
    seconds: float,
    clock: Callable[[], float] = time.thread_time,
) -> dict[str, Latency]:
    """Each round does every run once. "control" is a second "original", and shows the noise."""
    order, shuffler = list(runs), random.Random(0)
    for run in runs.values():
        run()

    times: dict[str, list[float]] = {name: [] for name in runs}
    deadline = clock() + seconds
    while len(times["original"]) < LEAST_ROUNDS or clock() < deadline:
        shuffler.shuffle(order)
        for name in order:
            start = clock()
            runs[name]()
            times[name].append(clock() - start)

    base = times["original"]
    drift, control_error = log_ratio(times["control"], base)

    def latency(name: str) -> Latency:
        middle, error = log_ratio(times[name], base)
        noise = abs(drift) + 2 * max(error, control_error)
        return Latency(median(base), math.exp(middle), math.expm1(noise), len(base))

    return {name: latency(name) for name in runs if name not in ("original", "control")}
