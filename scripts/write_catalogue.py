#!/usr/bin/env python3
"""Writes docs/catalogue.md from the files under rules/.

usage: write_catalogue.py [PAGE]
"""

import sys
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
HEADER = """\
# Rule catalogue

<!-- Written by scripts/write_catalogue.py. -->

Every shipped rule, with the first of its [examples](rules.md#examples). `regraft rules show NAME`
prints a rule or a definition in full."""

Entry = dict[str, Any]


def entries(path: Path, kind: str) -> list[Entry]:
    """Every scalar is read as text, as regraft reads it."""
    return [entry for entry in yaml.load(path.read_text(), yaml.BaseLoader) if kind in entry]


def prose(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("*", r"\*").replace("<", r"\<")


def code(text: str) -> str:
    return "`" + " ".join(text.split()).replace("|", r"\|") + "`"


def table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def link(path: Path, text: str) -> str:
    return f"[{text}](../{path.relative_to(ROOT).as_posix()})"


def opening_comment(path: Path) -> str:
    """Its first paragraph."""
    lines = takewhile(lambda line: line.startswith("# "), path.read_text().splitlines())
    return prose(" ".join(line[2:] for line in lines))


def rule_sections(paths: list[Path]) -> Iterable[str]:
    for path in paths:
        if rules := entries(path, "rule"):
            yield f"### {link(path, path.stem)}"
            yield opening_comment(path)
            rows = ([code(r["rule"]), prose(r["doc"]), code(r["fires"][0])] for r in rules)
            yield table(["Rule", "Why it is true", "Example"], rows)


def listing(paths: list[Path], kind: str) -> str:
    rows = (
        [link(path, code(entry[kind])), prose(entry["doc"])]
        for path in paths
        for entry in entries(path, kind)
    )
    return table(["Name", "Meaning"], rows)


def catalogue() -> str:
    packs = sorted(ROOT.glob("rules/packs/*.yaml"))
    builtin = [path for path in sorted(ROOT.glob("rules/**/*.yaml")) if path not in packs]
    parts = [
        HEADER,
        "## Built-in rules",
        *rule_sections(builtin),
        "## Packs",
        "A pack is off until `--rules NAME` asks for it.",
        *rule_sections(packs),
        "## Definitions",
        "Your own rules can use these.",
        listing(builtin, "define"),
        "## Targets",
        listing(builtin, "target"),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else ROOT / "docs/catalogue.md").write_text(catalogue())
