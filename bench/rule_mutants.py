"""Makes the shipped rules wrong in small ways, and counts how many of them `rules test` catches.

A mutant counts if onnxruntime shows that it changes the result of one of the rule's examples. It
is then tested twice: with the examples as they are, and with hardly any help from their author.
Exits 1 if the first catches less than 99%.
"""

import argparse
import copy
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import yaml

from judge import open_session

ROOT = Path(__file__).resolve().parents[1]
Entry = dict[str, Any]
TOLERANCE_BY_WIDTH = {2: 2e-2, 4: 1e-3, 8: 1e-3}
OPINIONS: dict[tuple[bytes, bytes], bool] = {}
LOOSER = {"==": ">=", "<=": ">=", ">=": "<=", "<": "<=", ">": ">=", "!=": "==", "and": "or"}

# For each kind of mutant: the keys that it is made in, what it finds there, and what that becomes.
EDITS: list[tuple[str, str, str, Callable[[re.Match[str]], str]]] = [
    ("constant", "match where emit", r"(?<![\w.-])\d+(?![\w.])", lambda m: str(int(m[0]) + 1)),
    ("constant", "match where emit", r"(?<![\w.])\d+\.\d+", lambda m: str(float(m[0]) * 1.1)),
    ("attribute", "match emit", r", (\w+=[\w.-]+|\w+=\[[^]]*\]|\*\*\w+)(?=[,)])", lambda _: ""),
    ("operand", "match emit", r"(?<=\()(\w+), (\w+)(?=[,)])", lambda m: f"{m[2]}, {m[1]}"),
    ("operand", "emit", r"\b(\w+) [-+*/] (\w+)\b(?![(\[])", lambda m: m[1]),
    ("guard", "where", r"(?<= )(==|<=|>=|<|>|!=|and)(?= )", lambda m: LOOSER[m[0]]),
]


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    rule: Entry
    definitions: list[Entry]  # of its file


def cases_of(rule: Entry) -> list[Entry]:
    cases: list[Entry] = rule.get("cases", [rule])
    return cases


def changed_cases(case: Entry) -> Iterator[tuple[str, str, Entry]]:
    """The kind of each change, a description, and the keys that it gives new values."""
    guards = case.get("where", [])
    for index, guard in enumerate(guards):
        yield "guard", f"without {guard}", {"where": guards[:index] + guards[index + 1 :]}
    for kind, keys, pattern, replace in EDITS:
        for key in keys.split():
            lines = guards if key == "where" else [case[key]]
            for index, line in enumerate(lines):
                for found in re.finditer(pattern, line):
                    new = line[: found.start()] + replace(found) + line[found.end() :]
                    value = [*lines[:index], new, *lines[index + 1 :]] if key == "where" else new
                    yield kind, f"{key}: {' '.join(new.split())}", {key: value}


def all_mutants() -> Iterator[Mutant]:
    for path in sorted(ROOT.glob("rules/*.yaml")):
        entries = yaml.load(path.read_text(), yaml.CBaseLoader)
        definitions = [entry for entry in entries if "define" in entry]
        for rule in (entry for entry in entries if "fires" in entry):
            for index, case in enumerate(cases_of(rule)):
                for kind, change, keys in changed_cases(case) if "emit" in case else ():
                    mutant = copy.deepcopy(rule)
                    cases_of(mutant)[index].update(keys)
                    yield Mutant(kind, change, mutant, definitions)


# ---- onnxruntime's opinion ----


def feeds_for(model: onnx.ModelProto) -> Iterator[dict[str, np.ndarray]]:
    for turn, sizes in enumerate([(3, 5, 2), (1, 1, 1), (2, 2, 2), (1, 4, 3)]):
        numbers, symbols, feed = np.random.default_rng(turn), dict[str, int](), {}
        for value in model.graph.input:
            tensor = value.type.tensor_type
            shape = [
                dim.dim_value
                if dim.HasField("dim_value")
                else symbols.setdefault(dim.dim_param, sizes[len(symbols) % 3])
                for dim in tensor.shape.dim
            ]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            is_float = dtype.kind not in "biu"
            data = numbers.normal(0, 3, shape) if is_float else numbers.integers(0, 3, shape)
            feed[value.name] = np.array(data, dtype)
        yield feed


def is_same(a: Any, b: Any) -> bool:
    if isinstance(a, list):
        return len(a) == len(b) and all(map(is_same, a, b))
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    tolerance = TOLERANCE_BY_WIDTH[a.itemsize]
    scale = np.abs(a[np.isfinite(a)]).max(initial=0)
    return bool(np.allclose(a, b, tolerance, tolerance * scale, equal_nan=True))


def outputs_of(session: ort.InferenceSession, feed: dict[str, np.ndarray]) -> list[Any] | None:
    with suppress(Exception):  # its errors have no common class
        return list(session.run(None, feed))
    return None


def differs(result: Path) -> bool:
    """Most mutants leave most results as they were, so each is judged once."""
    example = result.with_name(result.name.replace(".after", ""))
    key = example.read_bytes(), result.read_bytes()
    if key not in OPINIONS:
        OPINIONS[key] = gives_other_outputs(example, result)
    return OPINIONS[key]


def gives_other_outputs(example: Path, result: Path) -> bool:
    """A model that does not load shows nothing, since onnxruntime may only lack a kernel."""
    try:
        sessions = open_session(example), open_session(result)
    except Exception:
        return False
    for feed in feeds_for(onnx.load(example)):
        before, after = (outputs_of(session, feed) for session in sessions)
        if before and not (after and all(map(is_same, before, after))):
            return True
    return False


# ---- regraft's opinion ----


def test(
    command: Path, mutant: Mutant, rule: Entry, folder: Path, *options: str | Path
) -> subprocess.CompletedProcess[str]:
    (folder / "mutant.yaml").write_text(json.dumps([*mutant.definitions, rule]))
    arguments = [command, "rules", "test", folder / "mutant.yaml", *options]
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


def without_help(rule: Entry, folder: Path) -> Entry:
    """Without `skips` and the expected patterns, so that only a search and the values can tell."""
    fires = [
        re.sub(r"=>.*?( on \S+)?$", r"=> _\1", " ".join(example.replace("\n", "; ").split()))
        for number, example in enumerate(rule["fires"], 1)
        if (folder / f"{rule['rule']}.fires-{number}.after.onnx").exists()
    ]
    return {key: value for key, value in rule.items() if key != "skips"} | {"fires": fires}


def judge(command: Path, mutant: Mutant, folder: Path) -> tuple[bool, bool] | None:
    """Whether each of the two tests catches it. None unless onnxruntime shows it to be wrong."""
    done = test(command, mutant, mutant.rule, folder, "--tries=0", "--save", folder)
    if done.returncode == 2 or not any(map(differs, sorted(folder.glob("*.after.onnx")))):
        return None
    is_caught = done.returncode == 1 or test(command, mutant, mutant.rule, folder).returncode == 1
    unaided = test(command, mutant, without_help(mutant.rule, folder), folder)
    return is_caught, "the rewrite changes the result" in unaided.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", help="names of rules; all by default")
    parser.add_argument("--command", type=Path, default=ROOT / "build/regraft")
    parser.add_argument("--sample", type=int, help="try only this many mutants, chosen at random")
    arguments = parser.parse_args()
    mutants = [m for m in all_mutants() if m.rule["rule"] in (arguments.rules or [m.rule["rule"]])]
    random.Random(0).shuffle(mutants)

    counts: dict[str, Counter[str]] = {kind: Counter() for kind in [*(e[0] for e in EDITS), "all"]}
    for mutant in mutants[: arguments.sample]:
        with TemporaryDirectory() as folder:
            verdict = judge(arguments.command, mutant, Path(folder))
        caught, unaided = verdict or (False, False)
        for kind in (mutant.kind, "all"):
            counts[kind].update(made=1, wrong=verdict is not None, caught=caught, unaided=unaided)
        if verdict and not all(verdict):
            how = "missed unaided" if caught else "missed"
            print(f"{how}: {mutant.rule['rule']}, {mutant.change}", file=sys.stderr, flush=True)

    print(
        "| Changed | Mutants | Shown to differ | Caught | Caught unaided |\n|---|--:|--:|--:|--:|"
    )
    for kind, c in counts.items():
        print(f"| {kind} | {c['made']} | {c['wrong']} | {c['caught']} | {c['unaided']} |")
    return int(counts["all"]["caught"] < 0.99 * counts["all"]["wrong"])


if __name__ == "__main__":
    sys.exit(main())
