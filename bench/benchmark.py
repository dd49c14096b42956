#!/usr/bin/env python3
"""Measures regraft beside other ONNX optimizers, and prints the results as Markdown tables.

docs/benchmarks.md has the method. bench/run sets up an environment and then runs this.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus import NAMES, Model
from results import ORIGINAL, Results
from stages import Stages, say
from tables import Tables, fill_in, paragraphs
from tools import OURS, PEERS, Failure, Runner

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "bench"
PAGE = ROOT / "docs" / "benchmarks.md"
STAGES = ["optimize", "latency", "cost"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--stages", nargs="*", choices=STAGES, default=STAGES, help="none only prints the tables")
    add("--models", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    add(
        "--tools",
        nargs="+",
        choices=[*OURS, *PEERS],
        help="default: all, but only regraft and regraft-ort for latency",
    )
    add("--resume", action="store_true", help="in optimize, skip the peers that have a result")
    add("--corpus", type=Path, default=CACHE / "corpus", metavar="DIR")
    add("--results", type=Path, default=CACHE / "results", metavar="DIR")
    add("--regraft", type=Path, default=ROOT / "build" / "regraft", metavar="COMMAND")
    add("--jobs", type=int, default=1, help="models at a time; the cost stage always takes one")
    add("--limit", type=int, default=300, metavar="S", help="processor time for a tool's run")
    add("--latency-seconds", type=float, default=8, metavar="S", help="for a model and a setting")
    add("--write-docs", action="store_true", help="put the tables into docs/benchmarks.md")
    return parser.parse_args()


def export_missing(models: list[Model]) -> None:
    if missing := [model.name for model in models if not model.exists()]:
        script = Path(__file__).with_name("export_models.py")
        command = [sys.executable, str(script), str(models[0].folder), *missing]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit("error: the corpus could not be exported")


def run_stage(stage: Callable[[Model], None], models: list[Model], jobs: int) -> bool:
    """Whether it worked for every model. One failure does not cost the other models."""

    def attempt(model: Model) -> bool:
        try:
            stage(model)
        except Failure as failure:
            say(f"error: {model.name}: {failure}")
            return False
        return True

    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(attempt, models)))


def measure(args: argparse.Namespace, results: Results) -> bool:
    models = [Model(args.corpus, name) for name in args.models]
    export_missing(models)
    stages = Stages(Runner(args.regraft.resolve(), args.limit), results, args.latency_seconds)
    tools, timed = args.tools or [*OURS, *PEERS], args.tools or ["regraft", "regraft-ort"]

    def optimize(model: Model) -> None:
        done = [tool for tool in PEERS if args.resume and results.outcome(model.name, tool)]
        stages.optimize(model, [tool for tool in tools if tool not in done])

    complete = True
    if "optimize" in args.stages:
        complete &= run_stage(optimize, models, args.jobs)
    if "latency" in args.stages:
        complete &= run_stage(lambda model: stages.latency(model, timed), models, args.jobs)
    if "cost" in args.stages:
        os.sync()  # or the earlier stages' files would be written out during this one
        stages.startup()
        complete &= run_stage(stages.cost, models, 1)
    return complete


def main() -> int:
    args = parse_arguments()
    results = Results(args.results)
    results.folder.mkdir(parents=True, exist_ok=True)
    complete = not args.stages or measure(args, results)

    def tables_of(names: list[str]) -> dict[str, str]:
        measured = [name for name in names if results.outcome(name, ORIGINAL)]
        return Tables(results, measured).by_name()

    print(paragraphs(*(f"## {name}\n\n{text}" for name, text in tables_of(args.models).items())))
    if args.write_docs:
        PAGE.write_text(fill_in(PAGE.read_text(), tables_of(NAMES)))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
