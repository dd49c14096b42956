#!/usr/bin/env python3
"""Measures how many faults `regraft verify` finds in real models.

    model_mutants.py MODEL.onnx ... [--count N]

Each mutant has one seeded change to a node, a constant or a weight, perhaps in a subgraph. It
counts if onnxruntime runs it on MODEL.inputs*.npz and gets another result. regraft is not given
those inputs. The exit status is 1 if it catches fewer than 97%, or refutes a model against itself.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

from corpus import Arrays
from judge import all_nodes, open_session

LEAST_ERROR = 1e-3  # over the largest element of an output; ten times that in float16
LEAST_CAUGHT = 0.97
TRIES_PER_MUTANT = 8
LEAST_WEIGHT = 65  # elements

LOOKALIKES = [
    ("Add", "Sub"),
    ("Mul", "Div"),
    ("Min", "Max"),
    ("Sin", "Cos"),
    ("Tanh", "Erf", "Sigmoid"),
    ("Relu", "LeakyRelu", "Abs"),
    ("Floor", "Ceil", "Round"),
    ("Less", "LessOrEqual"),
    ("Greater", "GreaterOrEqual"),
    ("And", "Or"),
    ("ReduceMean", "ReduceMax"),
    ("Softmax", "LogSoftmax"),
]

# Changes a graph and says how, or returns None if it found nothing to change.
Mutation = Callable[[onnx.GraphProto, Random], str | None]


def pick_node(
    graph: onnx.GraphProto, random: Random, suits: Callable[[onnx.NodeProto], object]
) -> onnx.NodeProto | None:
    """Each operator is as likely as another, so that the rare ones are tried too."""
    nodes = [node for node in all_nodes(graph.node) if node.op_type != "Constant" and suits(node)]
    if not nodes:
        return None
    operator = random.choice(sorted({node.op_type for node in nodes}))
    return random.choice([node for node in nodes if node.op_type == operator])


def change_operator(graph: onnx.GraphProto, random: Random) -> str | None:
    groups = {name: group for group in LOOKALIKES for name in group}
    if not (node := pick_node(graph, random, lambda node: node.op_type in groups)):
        return None
    old = node.op_type
    node.op_type = random.choice([name for name in groups[old] if name != old])
    return f"{node.output[0]}: {old} became {node.op_type}"


def drop_node(graph: onnx.GraphProto, random: Random) -> str | None:
    if not (node := pick_node(graph, random, lambda node: node.input and len(node.output) == 1)):
        return None
    old = node.op_type
    node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    return f"{node.output[0]}: {old} was dropped"


def swap_operands(graph: onnx.GraphProto, random: Random) -> str | None:
    if not (node := pick_node(graph, random, lambda node: len(node.input) > 1)):
        return None
    node.input[-2], node.input[-1] = node.input[-1], node.input[-2]
    return f"{node.output[0]}: the last operands of {node.op_type} were swapped"


def change_attribute(graph: onnx.GraphProto, random: Random) -> str | None:
    def numbers(node: onnx.NodeProto) -> list[onnx.AttributeProto]:
        return [a for a in node.attribute if a.type in (a.INT, a.FLOAT) or len(a.ints) > 1]

    if not (node := pick_node(graph, random, numbers)):
        return None
    attribute = random.choice(numbers(node))
    if attribute.type == attribute.FLOAT:
        attribute.f *= random.choice([1.1, 1000])
    elif attribute.type == attribute.INT:
        attribute.i += random.choice([-1, 1])
    else:
        at = random.randrange(len(attribute.ints))
        attribute.ints[at - 1] += 1
        attribute.ints[at] -= 1
    return f"{node.output[0]}: {attribute.name} of {node.op_type} changed"


def tensors_of(graph: onnx.GraphProto) -> Iterator[tuple[str, onnx.TensorProto]]:
    yield from ((tensor.name, tensor) for tensor in graph.initializer)
    for node in all_nodes(graph.node):
        for attribute in node.attribute:
            yield from ((tensor.name, tensor) for tensor in attribute.g.initializer)
            if attribute.type == attribute.TENSOR:
                yield node.output[0], attribute.t


def change_tensor(
    graph: onnx.GraphProto, random: Random, sizes: range, change: Callable[[Any], str]
) -> str | None:
    found = [pair for pair in tensors_of(graph) if int(np.prod(pair[1].dims)) in sizes]
    if not found:
        return None
    name, tensor = random.choice(found)
    array = numpy_helper.to_array(tensor).copy()
    how = change(np.atleast_1d(array))
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return f"{name}: {how}"


def change_constant(graph: onnx.GraphProto, random: Random) -> str | None:
    def change(array: Any) -> str:
        at = random.randrange(array.size)
        old = array.flat[at]
        if array.dtype.kind == "f":
            array.flat[at] = old * random.choice([0.5, 1.05]) if old else 0.1
        elif array.dtype.kind in "iu":
            array.flat[at] = old - 1 if old > 0 else old + 1
        return f"{old} became {array.flat[at]}"

    return change_tensor(graph, random, range(1, LEAST_WEIGHT), change)


def change_weight(graph: onnx.GraphProto, random: Random) -> str | None:
    def change(array: Any) -> str:
        how = random.choice(["scaled", "one element", "one row"])
        if how == "scaled":
            array[...] = array * 0.95
        elif how == "one element":
            array.flat[random.randrange(array.size)] = array.max()
        else:
            array[random.randrange(len(array))] = 0
        return how

    return change_tensor(graph, random, range(LEAST_WEIGHT, sys.maxsize), change)


MUTATIONS: list[Mutation] = [
    change_operator,
    drop_node,
    swap_operands,
    change_attribute,
    change_constant,
    change_weight,
]


def run(model: Path, feeds: list[Arrays]) -> list[Any]:
    """In a process of its own, since a mutant can crash onnxruntime."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(run_here, model, feeds).result()


def run_here(model: Path, feeds: list[Arrays]) -> list[Any]:
    session = open_session(model)
    quiet = ort.RunOptions()
    quiet.log_severity_level = 4
    return [output for feed in feeds for output in session.run(None, feed, quiet)]


def differs(got: Any, wanted: Any) -> bool:
    if not isinstance(wanted, np.ndarray):
        return False
    if got.shape != wanted.shape or wanted.dtype.kind != "f" or not wanted.size:
        return not np.array_equal(got, wanted)
    least = LEAST_ERROR * (10 if wanted.dtype == np.float16 else 1) * np.abs(wanted).max()
    return not np.allclose(got, wanted, rtol=0, atol=least, equal_nan=True)


def faulty_mutants(model: Path, mutant: Path, count: int, seed: int) -> Iterator[str]:
    """Writes each in turn to `mutant`, and says what it is."""
    feeds = [dict(np.load(path)) for path in sorted(model.parent.glob(f"{model.stem}.inputs*.npz"))]
    wanted, original = run(model, feeds), onnx.load(model)
    random, changed = Random(f"{seed} {model.stem}"), onnx.ModelProto()
    for turn in range(count):
        for _ in range(TRIES_PER_MUTANT):
            changed.CopyFrom(original)
            if not (how := MUTATIONS[turn % len(MUTATIONS)](changed.graph, random)):
                break
            onnx.save(changed, mutant)
            try:
                got = run(mutant, feeds)
            except Exception:  # onnxruntime's have no base of their own
                continue
            if any(differs(*pair) for pair in zip(got, wanted, strict=True)):
                yield how
                break


def verify(regraft: Path, first: Path, second: Path) -> int:
    command = [str(regraft), "verify", str(first), str(second)]
    return subprocess.run(command, capture_output=True, check=False).returncode


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=24, help="mutants of each model, at most")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--regraft", type=Path, default=Path(__file__).parents[1] / "build/regraft")
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    print("| Model | Against itself | Mutants | Caught |\n|---|---|--:|--:|")
    total: Counter[bool] = Counter()
    is_sound = True
    for model in args.models:
        own: Counter[bool] = Counter()
        with TemporaryDirectory() as folder:
            mutant = Path(folder) / "mutant.onnx"
            for how in faulty_mutants(model, mutant, args.count, args.seed):
                status = verify(args.regraft, model, mutant)
                own[status == 1] += 1
                if status != 1:
                    print(f"Missed in {model.stem}, {how} (exit {status})", file=sys.stderr)
        itself = verify(args.regraft, model, model)
        is_sound &= itself == 0
        total += own
        verdict = f"exit {itself}" if itself else "agrees"
        print(f"| {model.stem} | {verdict} | {own.total()} | {own[True]} |", flush=True)

    share = total[True] / max(total.total(), 1)
    print(f"\nCaught {total[True]} of {total.total()}: {share:.1%}")
    return 0 if is_sound and share >= LEAST_CAUGHT else 1


if __name__ == "__main__":
    sys.exit(main())
