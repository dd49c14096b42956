"""The benchmark's three stages. Each measures one model and saves what it finds."""

import filecmp
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import ParamSpec, TypeVar

import onnx

import latency
from corpus import Model
from judge import judge, judge_original
from results import ORIGINAL, STARTUP, Outcome, Results, latency_stage
from tools import PEERS, REGRAFT_OPTIONS, Cost, Failure, Runner

P = ParamSpec("P")
T = TypeVar("T")

ONE_NODE = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) { y = Relu(x) }'
STARTUP_ROUNDS = 21
COST_ROUNDS = 11
COST_SECONDS = 6.0  # a tool that has used this much is not run again


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def isolated(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A wrong model can crash onnxruntime, which must not end the benchmark."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            return pool.submit(work, *args, **kwargs).result()
        except BrokenProcessPool:
            raise Failure("its output crashes onnx or onnxruntime") from None


def read_verdicts(report: Path) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for rule in json.loads(report.read_text())["rules"]:
        totals.update({name: rule[name] for name in ("verified", "refuted", "unchecked")})
    return dict(totals)


@dataclass(frozen=True)
class Stages:
    runner: Runner
    results: Results
    latency_seconds: float

    def scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="scratch-", dir=self.results.folder)

    def optimize(self, model: Model, tools: list[str]) -> None:
        """Runs each tool once, and judges its output."""
        reference = self.results.reference(model.name)
        known = self.results.path("optimize", model.name, ORIGINAL)
        if not known.is_file() or known.stat().st_mtime < model.path.stat().st_mtime:
            original = Outcome(judgement=isolated(judge_original, model, reference))
            self.results.save("optimize", model.name, ORIGINAL, original)
        for tool in tools:
            with self.scratch() as folder:
                try:
                    outcome = self._outcome(model, tool, Path(folder) / "optimized.onnx")
                except Failure as failure:
                    outcome = Outcome(str(failure))
            self.results.save("optimize", model.name, tool, outcome)
            found = outcome.judgement
            summary = f"{found.nodes} nodes, error {found.error:.0e}" if found else outcome.failure
            say(f"{model.name}, {tool}: {summary}")

    def _outcome(self, model: Model, tool: str, output: Path) -> Outcome:
        report, again = output.with_name("report.json"), output.with_name("again.onnx")
        cost = self.runner.run(
            tool, model.path, output, ["--report", report] * (tool in REGRAFT_OPTIONS)
        )
        judgement = isolated(judge, output, model, self.results.reference(model.name))
        outcome = Outcome(cost=cost, judgement=judgement)
        if tool not in REGRAFT_OPTIONS:
            return outcome
        self.runner.run(tool, output, again)
        settled = filecmp.cmp(output, again, shallow=False)
        return replace(outcome, verdicts=read_verdicts(report), settled=settled)

    def latency(self, model: Model, tools: list[str]) -> None:
        """Times the outputs that the first stage found to run."""
        with self.scratch() as folder:
            outputs = {t: Path(folder) / f"{t}.onnx" for t in tools if self._runs(model, t)}
            for tool, output in outputs.items():
                self.runner.run(tool, model.path, output)
            for optimizations in (False, True):
                stage = latency_stage(optimizations)
                for tool in tools:
                    self.results.forget(stage, model.name, tool)
                if not outputs:
                    continue
                seconds = self.latency_seconds
                found = isolated(latency.measure, model, outputs, optimizations, seconds)
                for tool, result in found.items():
                    self.results.save(stage, model.name, tool, result)
                    say(f"{model.name}, {tool}, {stage}: {result.ratio:.2f} ± {result.noise:.2f}")

    def _runs(self, model: Model, tool: str) -> bool:
        outcome = self.results.outcome(model.name, tool)
        return bool(outcome and outcome.judgement and not outcome.judgement.runtime_says)

    def startup(self) -> None:
        """Times regraft on a model of one node, without the programs that measure memory."""
        with self.scratch() as folder:
            source, times = Path(folder) / "one.onnx", []
            onnx.save(onnx.parser.parse_model(ONE_NODE), source)
            for turn in range(STARTUP_ROUNDS):
                command = self.runner.command("regraft", source, source.with_stem(str(turn)))
                start = time.perf_counter()
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                times.append(time.perf_counter() - start)
            cost = self.runner.run("regraft", source, source.with_stem("measured"))
        self.results.save("cost", STARTUP, "regraft", replace(cost, seconds=median(times)))

    def cost(self, model: Model) -> None:
        """Times `cp`, regraft and the peer that was quickest in the first stage, in turns."""
        for tool in PEERS:
            self.results.forget("cost", model.name, tool)
        runs: dict[str, list[Cost]] = {"cp": [], "regraft": []}
        runs |= {peer: [] for peer in self._quickest_peer(model)}
        with self.scratch() as folder:
            output = Path(folder) / "optimized.onnx"
            self.runner.run("cp", model.path, output)  # warms the page cache
            for _ in range(COST_ROUNDS):
                for tool, costs in runs.items():
                    if sum(cost.seconds for cost in costs) < COST_SECONDS:
                        costs.append(self.runner.run(tool, model.path, output))
        for tool, costs in runs.items():
            typical = Cost(
                median(cost.seconds for cost in costs),
                median(cost.cpu_seconds for cost in costs),
                max(cost.peak_bytes for cost in costs),
            )
            self.results.save("cost", model.name, tool, typical)
            say(f"{model.name}, {tool}: {typical.seconds:.3f} s")

    def _quickest_peer(self, model: Model) -> list[str]:
        outcomes = {tool: self.results.outcome(model.name, tool) for tool in PEERS}
        spent = {tool: it.cost.cpu_seconds for tool, it in outcomes.items() if it and it.cost}
        return sorted(spent, key=spent.__getitem__)[:1]
