#!/usr/bin/env python3
"""Counts the nodes that regraft and its peers leave of other publishers' and exporters' models.

docs/benchmarks.md has the method. `bench/run published` sets up an environment and then runs this.
"""

import argparse
import subprocess
import sys
import sysconfig
import venv
from itertools import groupby
from pathlib import Path

from benchmark import CACHE, PAGE, ROOT, run_stage
from collect_models import MODELS
from corpus import Arrays, Model
from results import ORIGINAL, Results
from stages import Stages
from tables import STANDARD_PEERS, Tables, fill_in, paragraphs
from tools import PEERS, Runner

OURS = ["regraft", "regraft-ort-1.32"]


class Published(Model):
    def single_feed(self) -> Arrays:
        """These models share no batch axis, so it is the first feed whole."""
        return self.feeds()[0]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run published", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=list(MODELS), default=list(MODELS), metavar="NAME")
    add("--tools", nargs="*", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    add("--latency-seconds", type=float, default=0, metavar="S", help="also time the outputs")
    add("--corpus", type=Path, default=CACHE / "published", metavar="DIR")
    add("--results", type=Path, default=CACHE / "published-results", metavar="DIR")
    add("--regraft", type=Path, default=ROOT / "build" / "regraft", metavar="COMMAND")
    add("--write-docs", action="store_true", help="put the tables into docs/benchmarks.md")
    return parser.parse_args()


def exporter_of(model: Model) -> str:
    """Keras and Optimum need versions that clash with the other exporters'."""
    family = model.name.partition("_")[0]
    return family if family in ("keras", "optimum") else "others"


def python_for(exporter: str) -> Path:
    """An environment with the exporter's packages, which finds torch and the rest in this one."""
    folder = CACHE / f"export-{exporter}"
    venv.create(folder, with_pip=True)
    packages = sysconfig.get_path("purelib", vars={"base": str(folder)})
    Path(packages, "bench.pth").write_text(sysconfig.get_path("purelib"))
    python, wanted = folder / "bin" / "python", ROOT / "requirements" / f"export-{exporter}.txt"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
    return python


def collect_missing(models: list[Model], folder: Path) -> None:
    missing = sorted((model for model in models if not model.exists()), key=exporter_of)
    script = Path(__file__).with_name("collect_models.py")
    for exporter, group in groupby(missing, exporter_of):
        names = [model.name for model in group]
        command = [str(python_for(exporter)), str(script), str(folder), *names]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit("error: the models could not be collected")


def tables_of(results: Results, names: list[str]) -> dict[str, str]:
    tables = Tables(results, [name for name in names if results.outcome(name, ORIGINAL)], OURS)
    other_peers = [tool for tool in PEERS if tool not in STANDARD_PEERS]
    return {
        "Published, standard operators": tables.nodes(OURS[0], STANDARD_PEERS, standard=True),
        "Published, for onnxruntime": tables.nodes(OURS[1], other_peers, standard=False),
        "Published, checks": tables.checks(),
        "Published, faults": tables.faults(),
        "Published, latency": tables.latencies(),
    }


def main() -> int:
    args = parse_arguments()
    models: list[Model] = [Published(args.corpus, name) for name in args.models]
    collect_missing(models, args.corpus)
    results = Results(args.results)
    results.folder.mkdir(parents=True, exist_ok=True)
    stages = Stages(Runner(args.regraft.resolve(), cpu_limit=300), results, args.latency_seconds)
    complete = run_stage(lambda model: stages.optimize(model, args.tools), models, jobs=1)
    if args.latency_seconds:
        complete &= run_stage(lambda model: stages.latency(model, OURS), models, jobs=1)

    shown = tables_of(results, args.models)
    print(paragraphs(*(f"## {name}\n\n{text}" for name, text in shown.items())))
    if args.write_docs:
        PAGE.write_text(fill_in(PAGE.read_text(), tables_of(results, list(MODELS))))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
