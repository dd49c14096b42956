"""Rule sets, and the tests of their examples."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal, Union, cast

from regraft import _library
from regraft._calls import Handle, Monitor, Progress, check
from regraft._convert import PathLike, from_string, to_names, to_path, to_string
from regraft._library import ENUMS, library


@dataclass(frozen=True)
class Rule:
    """A rule or, without a file and a line, one of the engine's own passes."""

    name: str
    doc: str
    file: str | None
    line: int | None


class Rules:
    """A rule set that is loaded once. It never changes, so threads may share it.

    Each source is a YAML file, a folder of them or a shipped pack, and `text` is YAML itself.
    Unpickling a rule set reads its files again.
    """

    def __init__(self, *sources: PathLike, text: str | None = None, builtin: bool = True) -> None:
        self._handle = Handle(library.rg_rules_free)
        options = _library.RulesOptions(ctypes.sizeof(_library.RulesOptions), not builtin)
        check(library.rg_rules_new(options, self._handle.out))
        for source in sources:
            check(library.rg_rules_add(self._handle, to_path(source)))
        if text is not None:
            check(library.rg_rules_add_text(self._handle, b"<text>", to_string(text)))
        located = [Path(item).absolute() if Path(item).exists() else item for item in sources]
        self._recipe = partial(type(self), *located, text=text, builtin=builtin)

    def __reduce__(self) -> tuple[partial[Rules], tuple[()]]:
        return self._recipe, ()

    def __iter__(self) -> Iterator[Rule]:
        for info in self._handle.items(library.rg_rules_at):
            yield Rule(
                name=from_string(info.name),
                doc=from_string(info.doc or b""),
                file=info.file and os.fsdecode(info.file),
                line=info.line if info.file else None,
            )


RuleSources = Union[Rules, PathLike, Iterable[PathLike]]


_builtin_rules = cache(Rules)


def to_rules(rules: RuleSources) -> Handle:
    if isinstance(rules, Rules):
        return rules._handle
    sources = [rules] if isinstance(rules, (str, os.PathLike)) else list(rules)
    return (Rules(*sources) if sources else _builtin_rules())._handle


Outcome = Literal["passed", "failed", "unchecked"]


@dataclass(frozen=True)
class RuleTest:
    """One example or guard of a rule. `detail` says why it has not passed."""

    rule: str
    kind: str
    text: str
    file: str
    line: int
    outcome: Outcome
    detail: str | None


def test_rules(
    rules: RuleSources = (),
    *,
    only: str | Iterable[str] = (),
    guards: bool = False,
    tries: int | None = None,
    progress: Progress | None = None,
) -> list[RuleTest]:
    """Runs the examples of the given rules or, if there are none, of the built-in ones.

    `tries` is the effort of the search for a counter-example, and 0 leaves it out.
    A test that fails is a result, not an exception.
    """
    monitor = Monitor(progress)
    effort = 0 if tries is None else tries or -1
    options = monitor.options(
        _library.TestOptions, only=to_names(only), guards=guards, tries=effort
    )
    with Handle(library.rg_rule_tests_free) as tests:
        monitor.check(library.rg_rules_test(to_rules(rules), options, tests.out))
        return [
            RuleTest(
                rule=from_string(test.rule),
                kind=from_string(test.kind),
                text=from_string(test.text),
                file=os.fsdecode(test.file),
                line=test.line,
                outcome=cast(Outcome, ENUMS["TEST"][test.outcome]),
                detail=test.detail and from_string(test.detail),
            )
            for test in tests.items(library.rg_rule_tests_at)
        ]


vars(test_rules)["__test__"] = False  # or pytest would collect it wherever it is imported
