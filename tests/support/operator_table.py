"""Writes docs/operators.md from what `regraft run` does. See scripts/update-operator-table."""

import textwrap
import tomllib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from onnx import helper

from support import ROOT
from support.command import Regraft
from support.conformance import Outcome, Outcomes

PAGE = ROOT / "docs/operators.md"
TEMPLATE = """\
# Operators

<!-- Written by scripts/update-operator-table. -->

regraft infers the shapes of the operators listed below and evaluates them. Any other
operator passes through `optimize` untouched, and makes `run` and `verify` exit 3.

## Conformance

The {total} node cases of onnx {version} run through `regraft run --check-shapes`, which also holds
every value against its inferred shape. Each runs again with symbolic axes and constant parameters.

| Cases | Count |
|---|---|
{summary}

## Inferred and evaluated

Only the cases that have a single node count here; the others expand functions.

**Every case passes:**
{complete}

**Some cases do not give the stored outputs**, for the reasons above:

| Operator | Cases passed |
|---|---|
{rows}

**ONNX has no cases:**
{without_cases}

## Not evaluated

Those of `ms` and `ai.onnx.ml` are inferred. They are also removed when nothing reads them, and
merged when they repeat, unless they are quantized.

{missing}
"""


def known_operators():
    """The newest opset in which each is not deprecated, by domain and name."""
    contrib = tomllib.loads((ROOT / "ops/contrib.toml").read_text())["op"]
    schemas = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version)
    opsets = {(s.domain, s.name): s.since_version for s in schemas if not s.deprecated}
    return opsets | {(op["domain"], op["name"]): op.get("since", 1) for op in contrib}


def is_evaluated(regraft, domain, name, opset):
    """`run` looks for operators that it lacks before it looks for the inputs."""
    graph = helper.make_graph([helper.make_node(name, [], ["y"], domain=domain)], name, [], [])
    opsets = [helper.make_opsetid(domain, opset)]
    path = regraft.file(helper.make_model(graph, opset_imports=opsets))
    done = regraft("run", path, "--inputs=absent", "--outputs=absent", status=(2, 3))
    assert done.returncode == 3 or "absent: No such file" in done.stderr, done.stderr
    return done.returncode == 2


def spelling(domain, name):
    return f"{'ms' if domain == 'com.microsoft' else domain}.{name}" if domain else name


def listing(names):
    return textwrap.fill(", ".join(names) + ".", 100)


def operator_table(outcomes):
    passed, total = Counter(), Counter()
    for case, outcome in outcomes.items():
        nodes = onnx.load(case.model_path).graph.node
        if len(nodes) == 1 and "_expanded" not in case.name:
            total[nodes[0].domain, nodes[0].op_type] += 1
            passed[nodes[0].domain, nodes[0].op_type] += outcome is Outcome.PASSED

    complete, rows, without_cases, missing = [], [], [], []
    with TemporaryDirectory() as folder:
        regraft = Regraft(Path(folder))
        for op, opset in sorted(known_operators().items()):
            if not is_evaluated(regraft, *op, opset):
                missing.append(spelling(*op))
            elif passed[op] < total[op]:
                rows.append(f"| {spelling(*op)} | {passed[op]} of {total[op]} |")
            else:
                (complete if total[op] else without_cases).append(spelling(*op))

    counts = Counter(outcomes.values())
    return TEMPLATE.format(
        total=len(outcomes),
        version=onnx.__version__,
        summary="\n".join(f"| {outcome.value} | {counts[outcome]} |" for outcome in Outcome),
        rows="\n".join(rows),
        complete=listing(complete),
        without_cases=listing(without_cases),
        missing=listing(missing),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        PAGE.write_text(operator_table(Outcomes(Path(scratch)).all()))
