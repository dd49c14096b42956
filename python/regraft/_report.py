"""The types of the JSON report. docs/reports.md explains each field."""

from __future__ import annotations

from typing import Literal, TypedDict


class File(TypedDict):
    path: str | None
    bytes: int | None
    nodes: int
    arithmetic: int
    bytes_moved: int


class OperatorCount(TypedDict):
    name: str
    before: int
    after: int


class RuleCount(TypedDict):
    name: str
    doc: str | None
    file: str | None
    line: int | None
    fired: int
    loops: bool
    warning: str | None
    changes: str | None
    verified: int
    refuted: int
    unchecked: int


class Hint(TypedDict):
    rule: str
    target: str | None
    opset: int | None
    count: int


class Node(TypedDict):
    op: str
    name: str
    outputs: list[str]


class Rewrite(TypedDict):
    rule: str
    node: str | None
    verdict: Literal["verified", "refuted", "unchecked"] | None
    reason: str | None
    detail: str | None
    removed: list[Node]
    added: list[Node]


class Output(TypedDict):
    name: str
    absolute: float
    relative: float


class Replay(TypedDict):
    size_sets: int
    shapes_checked: int
    shapes_unchecked: int
    replacements_checked: int
    replacements_unchecked: int


class ModelCheck(TypedDict):
    trials: int
    outputs: list[Output]
    notes: str | None


class OutputChange(TypedDict):
    rule: str
    name: str
    absolute: float | None
    relative: float | None


class OutputError(Output):
    bound: float


class KeptNode(TypedDict):
    node: str
    op: str
    reason: str
    detail: str
    magnitude: float | None


class Conversion(TypedDict):
    dtype: Literal["f16", "bf16"]
    tolerance: float
    trials: int
    inputs_are_generated: bool
    converted: int
    casts: int
    weight_bytes_before: int
    weight_bytes_after: int
    outputs: list[OutputError]
    kept: list[KeptNode]


class Placement(TypedDict):
    device: str
    on_device: int
    on_cpu: int
    cpu_operators: list[str]


class Report(TypedDict):
    schema: int
    regraft: str
    target: str
    before: File
    after: File
    seconds: dict[str, float]
    replay: Replay | None
    verification: ModelCheck | None
    changes: list[OutputChange]
    conversion: Conversion | None
    placement: Placement | None
    operators: list[OperatorCount]
    rules: list[RuleCount]
    hints: list[Hint]
    default_hints: list[Hint]
    rewrites: list[Rewrite]
