"""Paired runs of a model and its optimized forms in onnxruntime."""

import math
import random
import time
from dataclasses import dataclass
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
    """Each round runs every session once. A second session of the original shows the noise."""
    paths = {"original": model.path, "control": model.path} | optimized
    sessions = {name: open_session(path, optimizations) for name, path in paths.items()}
    feed, order, shuffler = model.single_feed(), list(paths), random.Random(0)
    for session in sessions.values():
        session.run(None, feed)

    times: dict[str, list[float]] = {name: [] for name in paths}
    deadline = time.thread_time() + seconds
    while len(times["original"]) < LEAST_ROUNDS or time.thread_time() < deadline:
        shuffler.shuffle(order)
        for name in order:
            start = time.thread_time()
            sessions[name].run(None, feed)
            times[name].append(time.thread_time() - start)

    base = times["original"]
    drift, control_error = log_ratio(times["control"], base)

    def latency(name: str) -> Latency:
        middle, error = log_ratio(times[name], base)
        noise = abs(drift) + 2 * max(error, control_error)
        return Latency(median(base), math.exp(middle), math.expm1(noise), len(base))

    return {name: latency(name) for name in optimized}
