"""The results as Markdown tables, each with the figures that sum it up."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from statistics import geometric_mean

from judge import Judgement
from latency import Latency
from results import ORIGINAL, STARTUP, Results
from tools import OURS, PEERS

PACKAGES = ["onnxsim", "onnxslim", "onnxscript", "onnxruntime", "onnx", "torch", "transformers"]
STANDARD_PEERS = ["onnxsim", "onnxslim", "onnxscript", "ort-basic"]
ATTENTION = ["Attention", "MultiHeadAttention", "GroupQueryAttention"]
MISSING = "-"


def table(head: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(head) - text_columns)
    cells = ([str(cell).replace("|", "\\|") for cell in row] for row in (head, rule, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def mean_of(ratios: dict[str, float]) -> str:
    return f"{geometric_mean(ratios.values()):.2f}" if ratios else MISSING


def those(ratios: dict[str, float], test: Callable[[float], bool]) -> str:
    """The models whose ratio passes the test."""
    return ", ".join(model for model, ratio in ratios.items() if test(ratio)) or "none"


def tolerance(original: Judgement) -> float:
    if any(operator.endswith("QuantizeLinear") for operator in original.operators):
        return 1e-1
    return 1e-2 if original.half_precision else 1e-4


def is_slower(latency: Latency) -> bool:
    return latency.ratio > 1 + latency.noise


@dataclass(frozen=True)
class Tables:
    results: Results
    models: list[str]
    ours: Sequence[str] = tuple(OURS)

    def judgement(self, model: str, tool: str) -> Judgement | None:
        outcome = self.results.outcome(model, tool)
        return outcome.judgement if outcome else None

    def original(self, model: str) -> Judgement:
        found = self.judgement(model, ORIGINAL)
        assert found, f"{model} has not been measured"
        return found

    def fault(self, model: str, tool: str) -> str:
        """Why a tool's result is of no use, or nothing."""
        outcome = self.results.outcome(model, tool)
        if not outcome or not outcome.judgement:
            return outcome.failure if outcome else ""
        found = outcome.judgement
        if found.runtime_says:
            return f"onnxruntime refuses the output: {found.runtime_says}"
        if found.error > tolerance(self.original(model)):
            return f"wrong outputs: the error is {found.error:.1e}"
        return ""

    def usable(self, model: str, tool: str, standard: bool) -> Judgement | None:
        found = self.judgement(model, tool)
        if not found or self.fault(model, tool) or (standard and not found.standard):
            return None
        return found

    def best_peer(self, model: str, standard: bool) -> tuple[int, str] | None:
        found = {tool: self.usable(model, tool, standard) for tool in PEERS}
        return min(((it.nodes, tool) for tool, it in found.items() if it), default=None)

    def node_cell(self, model: str, tool: str, standard: bool) -> str:
        found = self.judgement(model, tool)
        if not found:
            return "fails" if self.fault(model, tool) else MISSING
        return str(found.nodes) if self.usable(model, tool, standard) else f"~~{found.nodes}~~"

    def nodes(self, ours: str, peers: list[str], standard: bool) -> str:
        rows, ratios = [], {}
        for model in self.models:
            best, found = self.best_peer(model, standard), self.usable(model, ours, standard)
            if best and found:
                ratios[model] = found.nodes / best[0]
            cells = [self.node_cell(model, tool, standard) for tool in (ORIGINAL, *peers)]
            ratio = f"{ratios[model]:.2f}" if model in ratios else MISSING
            mine = self.node_cell(model, ours, standard)
            rows.append([model, *cells, best[0] if best else MISSING, f"**{mine}**", ratio])
        unrun = [t for t in PEERS if not any(self.results.outcome(m, t) for m in self.models)]
        tried = [tool for tool in PEERS if tool not in unrun]
        pending = [m for m in self.models if not all(self.results.outcome(m, t) for t in tried)]
        return paragraphs(
            table(["Model", "Before", *peers, "Best peer", ours, "Ratio"], rows),
            f"The geometric mean of the {len(ratios)} ratios is **{mean_of(ratios)}**. "
            f"More nodes than the best peer: {those(ratios, lambda ratio: ratio > 1)}.",
            f"Not run: {', '.join(unrun)}." if unrun else "",
            f"Not every peer has been run on: {', '.join(pending)}." if pending else "",
        )

    def attention(self) -> str:
        def fused(model: str, tool: str) -> int:
            found = self.usable(model, tool, standard=False)
            return sum(found.operators.get(op, 0) for op in ATTENTION) if found else 0

        blocks = {m: n for m in self.models if (n := self.original(m).operators.get("Softmax"))}
        rows = [
            [
                tool,
                sum(blocks.values()),
                sum(fused(model, tool) for model in blocks),
                f"{sum(fused(model, tool) == n for model, n in blocks.items())} of {len(blocks)}",
            ]
            for tool in ("onnxscript-ort", "ort-extended", "regraft-ort", "regraft-23")
        ]
        return table(["Tool", "Blocks", "Fused", "Models with every block fused"], rows)

    def sizes(self) -> str:
        rows = []
        for tool in (*PEERS, *self.ours):
            ratios = [
                found.bytes / self.original(model).bytes
                for model in self.models
                if (found := self.usable(model, tool, standard=False))
            ]
            if ratios:
                rows.append([tool, f"{min(ratios):.3f}", f"{max(ratios):.3f}"])
        return table(["Tool", "Least", "Most"], rows)

    def checks(self) -> str:
        rows = []
        for tool in self.ours:
            outcomes = [it for model in self.models if (it := self.results.outcome(model, tool))]
            judged = [it.judgement for it in outcomes if it.judgement]
            verdicts = sum((Counter(it.verdicts) for it in outcomes), Counter[str]())
            share = f"{verdicts['verified'] / verdicts.total():.1%}" if verdicts else MISSING
            rows.append(
                [
                    tool,
                    len(outcomes),
                    sum(bool(self.usable(model, tool, standard=False)) for model in self.models),
                    sum(not found.checker_says for found in judged),
                    sum(found.standard for found in judged),
                    sum(bool(it.settled) for it in outcomes),
                    *(verdicts[name] for name in ("verified", "refuted", "unchecked")),
                    share,
                ]
            )
        head = ["Tool", "Models", "Match", "Pass the checker", "Standard", "Settled"]
        return table([*head, "Verified", "Refuted", "Unchecked", "Share verified"], rows)

    def remarks(self, model: str, tool: str) -> Iterable[str]:
        outcome = self.results.outcome(model, tool)
        if fault := self.fault(model, tool):
            yield fault
        elif outcome and outcome.judgement and outcome.judgement.checker_says:
            yield f"the checker refuses the output: {outcome.judgement.checker_says}"
        if outcome and outcome.settled is False:
            yield "a second run changes the output"
        if outcome and outcome.verdicts and outcome.verdicts["refuted"]:
            yield f"{outcome.verdicts['refuted']} rewrites were refuted"

    def faults(self) -> str:
        rows = [
            [model, tool, f"`{remark.replace('`', '')}`"]
            for tool in (*self.ours, *PEERS)
            for model in self.models
            for remark in self.remarks(model, tool)
        ]
        return table(["Model", "Tool", "Fault"], rows, text_columns=3) if rows else "None."

    def latencies(self) -> str:
        columns = {
            f"{tool}, {'on' if optimizations else 'off'}": found
            for optimizations in (False, True)
            for tool in (*self.ours, *PEERS)
            if (found := self.latency_column(tool, optimizations))
        }

        def cell(latency: Latency | None) -> str:
            if not latency:
                return MISSING
            text = f"{latency.ratio:.2f} ± {latency.noise:.2f}"
            return f"**{text}**" if is_slower(latency) else text

        rows = [[m, *(cell(column.get(m)) for column in columns.values())] for m in self.models]
        means = [mean_of({m: it.ratio for m, it in column.items()}) for column in columns.values()]
        slower = [
            f"{model} ({name})"
            for name, column in columns.items()
            for model, latency in column.items()
            if is_slower(latency)
        ]
        if not columns:
            return "Not measured."
        return paragraphs(
            table(["Model", *columns], [*rows, ["Geometric mean", *means]]),
            f"Slower by more than the noise: {', '.join(slower) or 'none'}.",
        )

    def latency_column(self, tool: str, optimizations: bool) -> dict[str, Latency]:
        found = {model: self.results.latency(model, tool, optimizations) for model in self.models}
        return {model: latency for model, latency in found.items() if latency}

    def costs(self) -> str:
        rows, to_copy, speed, memory = [], {}, {}, {}
        for model in self.models:
            costs = {
                t: it for t in ("cp", "regraft", *PEERS) if (it := self.results.cost(model, t))
            }
            if len(costs) != 3:
                continue
            (_, copy), (_, ours), (peer, theirs) = costs.items()
            to_copy[model] = ours.seconds / copy.seconds
            speed[model] = theirs.seconds / ours.seconds
            memory[model] = ours.peak_bytes / theirs.peak_bytes
            rows.append(
                [model, peer, *(f"{cost.seconds:.3f}" for cost in costs.values())]
                + [f"{to_copy[model]:.1f}", f"{speed[model]:.1f}"]
                + [f"{cost.peak_bytes / 1e6:.0f}" for cost in (ours, theirs)]
                + [f"{memory[model]:.2f}"]
            )
        startup = self.results.cost(STARTUP, "regraft")
        if not rows or not startup:
            return "Not measured."
        head = ["Model", "Quickest peer", "cp, s", "regraft, s", "Peer, s", "Over cp", "Speed-up"]
        return paragraphs(
            table([*head, "regraft, MB", "Peer, MB", "Memory ratio"], rows, text_columns=2),
            f"By geometric mean regraft takes **{mean_of(to_copy)}** times as long as `cp`, and is "
            f"**{mean_of(speed)}** times as fast as the quickest peer in **{mean_of(memory)}** of "
            f"its memory. On a model of one node it takes {startup.seconds * 1e3:.1f} ms.",
        )

    def by_name(self) -> dict[str, str]:
        other_peers = [tool for tool in PEERS if tool not in STANDARD_PEERS]
        return {
            "Versions": ", ".join(f"{package} {version(package)}" for package in PACKAGES) + ".",
            "Nodes, standard operators": self.nodes("regraft", STANDARD_PEERS, standard=True),
            "Nodes, for onnxruntime": self.nodes("regraft-ort", other_peers, standard=False),
            "Attention nodes": self.attention(),
            "Size": self.sizes(),
            "Checks": self.checks(),
            "Faults": self.faults(),
            "Latency": self.latencies(),
            "Time and memory": self.costs(),
        }


def fill_in(page: str, tables: dict[str, str]) -> str:
    """Replaces what stands between `<!-- table: NAME -->` and `<!-- end -->`, for these names."""
    return re.sub(
        r"(<!-- table: (.*?) -->\n).*?(<!-- end -->)",
        lambda it: f"{it[1]}\n{tables[it[2]]}\n\n{it[3]}" if it[2] in tables else it[0],
        page,
        flags=re.DOTALL,
    )
