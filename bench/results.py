"""The results folder: STAGE/MODEL/TOOL.json, so that any of them can be measured again alone."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judge import Judgement
from latency import Latency
from tools import Cost

ORIGINAL = "original"  # in place of a tool
STARTUP = "startup"  # in place of a model


@dataclass(frozen=True)
class Outcome:
    """One tool's run on one model. It has either a failure or a judgement."""

    failure: str = ""
    cost: Cost | None = None
    judgement: Judgement | None = None
    verdicts: dict[str, int] | None = None  # regraft's rewrites: verified, refuted, unchecked
    settled: bool | None = None  # whether regraft leaves its own output as it is


@dataclass(frozen=True)
class Results:
    folder: Path

    def path(self, stage: str, model: str, name: str) -> Path:
        return self.folder / stage / model / f"{name}.json"

    def reference(self, model: str) -> Path:
        """The original's outputs."""
        path = self.path("optimize", model, ORIGINAL).with_suffix(".npz")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def save(self, stage: str, model: str, name: str, record: Outcome | Latency | Cost) -> None:
        path = self.path(stage, model, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(record), indent=1))
        draft.replace(path)

    def forget(self, stage: str, model: str, name: str) -> None:
        self.path(stage, model, name).unlink(missing_ok=True)

    def outcome(self, model: str, tool: str) -> Outcome | None:
        if not (fields := self._load("optimize", model, tool)):
            return None
        for name, kind in (("cost", Cost), ("judgement", Judgement)):
            fields[name] = fields[name] and kind(**fields[name])
        return Outcome(**fields)

    def latency(self, model: str, tool: str, optimizations: bool) -> Latency | None:
        fields = self._load(latency_stage(optimizations), model, tool)
        return Latency(**fields) if fields else None

    def cost(self, model: str, tool: str) -> Cost | None:
        fields = self._load("cost", model, tool)
        return Cost(**fields) if fields else None

    def _load(self, stage: str, model: str, name: str) -> dict[str, Any]:
        path = self.path(stage, model, name)
        return json.loads(path.read_text()) if path.is_file() else {}


def latency_stage(optimizations: bool) -> str:
    return "latency-on" if optimizations else "latency-off"
