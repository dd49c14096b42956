"""Times regraft on generated graphs of several shapes, each ten times the one before."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

HEAD = '<ir_version: 9, opset_import: ["" : 18, "ai.onnx.ml" : 3]>'
TENSOR = "float[B,4,6]"
BLOCK_NODES = 10
ROUNDS = 3


def block(source: str, name: str, factor: int) -> str:
    """Ten nodes that give every pass something to do, and leave a few."""
    return f"""
        {name}c = Constant<value_float = {factor}.5>()
        {name}m = Mul({source}, {name}c)
        {name}t = Transpose<perm = [0, 2, 1]>({name}m)
        {name}u = Tanh({name}t)
        {name}v = Transpose<perm = [0, 2, 1]>({name}u)
        {name}s = Shape({name}v)
        {name}f = Flatten({name}v)
        {name}r = Reshape({name}f, {name}s)
        {name}i = Identity({name}r)
        {name} = Add({name}i, {source})"""


def chain(nodes: int) -> Iterator[str]:
    blocks = nodes // BLOCK_NODES
    for i in range(blocks):
        yield block(f"b{i - 1}" if i else "x", f"b{i}", i % 50)
    yield f"y = Neg(b{blocks - 1})"


def fan_out(nodes: int) -> Iterator[str]:
    blocks = nodes // BLOCK_NODES
    for i in range(blocks):
        yield block("x", f"b{i}", i)
    yield f"y = Sum({', '.join(f'b{i}' for i in range(blocks))})"


def subgraphs(nodes: int) -> Iterator[str]:
    branches = nodes // (2 * BLOCK_NODES)
    for i in range(branches):
        source = f"b{i - 1}" if i else "x"
        yield f"""b{i} = If(flag) <
            then_branch = g () => ({TENSOR} p{i}) {{ {block(source, f"p{i}", 2)} }},
            else_branch = g () => ({TENSOR} q{i}) {{ {block(source, f"q{i}", 3)} }}>"""
    yield f"y = Neg(b{branches - 1})"


def splits(nodes: int) -> Iterator[str]:
    """A chain on which a rule with several roots fires at every link."""
    links = nodes // 4
    for name, number in [("zero", 0), ("one", 1), ("half", 2), ("end", 4)]:
        yield f"{name} = Constant<value_ints = [{number}]>()"
    for i in range(links):
        source = f"b{i - 1}" if i else "x"
        yield f"""
            l{i} = Slice({source}, zero, half, one)
            r{i} = Slice({source}, half, end, one)
            c{i} = Concat<axis = 1>(r{i}, l{i})
            b{i} = Tanh(c{i})"""
    yield f"y = Neg(b{links - 1})"


def names(stem: str, count: int) -> str:
    return ", ".join(f"{stem}{i}" for i in range(count))


def copies(width: int, source: str = "x") -> Iterator[str]:
    for i in range(width):
        yield f"a{i} = Tanh({f'a{i - 1}' if i else source})"


def slices_of_concat(width: int, source: str = "x", result: str = "y") -> Iterator[str]:
    yield from copies(width, source)
    yield f"all = Concat<axis = 1>({names('a', width)}) one = Constant<value_ints = [1]>()"
    for i in range(width + 1):
        yield f"at{i} = Constant<value_ints = [{4 * i}]>()"
    for i in range(width):
        yield f"s{i} = Slice(all, at{i}, at{i + 1}, one)"
    yield f"{result} = Sum({names('s', width)})"


def large_slices_of_concat(width: int) -> Iterator[str]:
    """These tensors are too large to be checked as they are."""
    yield "times = Constant<value_ints = [1, 1, 501]>() large = Tile(x, times)"
    yield from slices_of_concat(width, "large", "total")
    yield "last = Constant<value_ints = [2]>() top = ReduceMax(total, last) y = Add(x, top)"


def gathers_of_concat(width: int) -> Iterator[str]:
    yield from copies(width)
    yield "front = Constant<value_ints = [0]>()"
    for i in range(width):
        yield f"u{i} = Unsqueeze(a{i}, front)"
    yield f"all = Concat<axis = 0>({names('u', width)})"
    for i in range(width):
        yield f"at{i} = Constant<value_int = {i}>() s{i} = Gather(all, at{i})"
    yield f"y = Sum({names('s', width)})"


def split_then_concat(width: int) -> Iterator[str]:
    yield f"times = Constant<value_ints = [1, {width}, 1]>() all = Tile(x, times)"
    yield f"{names('s', width)} = Split<axis = 1, num_outputs = {width}>(all)"
    yield f"wide = Concat<axis = 2>({names('s', width)}) back = Constant<value_ints = [2]>()"
    yield "top = ReduceMax(wide, back) y = Add(x, top)"


def sum_of_expands(width: int) -> Iterator[str]:
    yield from copies(width)
    yield "sizes = Shape(x)"
    for i in range(width):
        yield f"e{i} = Expand(a{i}, sizes)"
    yield f"y = Sum({names('e', width)})"


def appends(width: int) -> Iterator[str]:
    yield from copies(width)
    yield "q0 = SequenceEmpty() middle = Constant<value_ints = [1]>()"
    for i in range(width):
        yield f"q{i + 1} = SequenceInsert(q{i}, a{i})"
    yield f"all = ConcatFromSequence<axis = 1>(q{width}) top = ReduceMax(all, middle)"
    yield "y = Add(x, top)"


def items_of_split(width: int) -> Iterator[str]:
    yield f"times = Constant<value_ints = [1, {width}, 1]>() all = Tile(x, times)"
    yield "four = Constant<value_int = 4>() parts = SplitToSequence<axis = 1>(all, four)"
    for i in range(width):
        yield f"at{i} = Constant<value_int = {i}>() s{i} = SequenceAt(parts, at{i})"
    yield f"y = Sum({names('s', width)})"


def many_axes(width: int) -> Iterator[str]:
    """Each input has a symbolic axis of its own. This shape is verified, and not optimized."""
    for i in range(width):
        yield f"a{i} = Add({f'a{i - 1}' if i else 'x'}, x{i})"
    yield f"y = Neg(a{width - 1})"


def tree_ensemble(width: int) -> Iterator[str]:
    """A hundred trees of one leaf for each unit of width, which nothing rewrites."""
    count = 100 * width
    trees, zeros = str(list(range(count))), str([0] * count)
    lists = dict.fromkeys(["nodes_treeids", "target_treeids"], trees)
    lists |= {f"nodes_{name}ids": zeros for name in ("node", "feature", "truenode", "falsenode")}
    lists |= dict.fromkeys(["target_nodeids", "target_ids"], zeros)
    lists |= dict.fromkeys(["nodes_values", "target_weights"], str([0.5] * count))
    lists["nodes_modes"] = json.dumps(["LEAF"] * count)
    attributes = ", ".join(f"{name} = {items}" for name, items in lists.items())
    yield f"f = Flatten(x) t = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, {attributes}>(f)"
    yield "last = Constant<value_ints = [2]>() u = Unsqueeze(t, last) y = Add(x, u)"


Shape = Callable[[int], Iterator[str]]

# Each takes a number of nodes.
DEEP: dict[str, Shape] = {
    "chain": chain,
    "fan-out": fan_out,
    "subgraphs": subgraphs,
    "splits": splits,
}

# Each takes the number of operands, outputs or readers of its widest node.
WIDE: dict[str, Shape] = {
    "slices-of-concat": slices_of_concat,
    "large-slices-of-concat": large_slices_of_concat,
    "gathers-of-concat": gathers_of_concat,
    "split-then-concat": split_then_concat,
    "sum-of-expands": sum_of_expands,
    "appends": appends,
    "items-of-split": items_of_split,
    "many-axes": many_axes,
    "tree-ensemble": tree_ensemble,
}
SHAPES = DEEP | WIDE
DEPTHS, WIDTHS = [10_000, 100_000], [20, 200, 2_000, 20_000]


def generate(shape: str, nodes: int, path: Path) -> None:
    body = "\n".join(SHAPES[shape](nodes))
    more = "".join(f", float[B{i},4,6] x{i}" for i in range(nodes * (shape == "many-axes")))
    text = f"{HEAD} g ({TENSOR} x, bool flag{more}) => ({TENSOR} y) {{ {body} }}"
    onnx.save(onnx.parser.parse_model(text), path)


def measure(command: Path, shape: str, model: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. GNU time is the parent, since a child inherits Python's peak."""
    output = model.with_name("optimized.onnx")
    output.unlink(missing_ok=True)
    action, second = ("verify", model) if shape == "many-axes" else ("optimize", output)
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", command, action, model, second],
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, int(done.stderr) * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regraft", type=Path, default=Path("build/regraft"))
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    args = parser.parse_args()

    print(
        "| Graph | Nodes or width | Seconds | Times the row above | Peak MB | Times the row above |"
    )
    print("| --- | --: | --: | --: | --: | --: |")
    with TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        for shape in args.shapes:
            last = None
            for nodes in args.sizes or (DEPTHS if shape in DEEP else WIDTHS):
                generate(shape, nodes, model)
                cost = min(measure(args.regraft, shape, model) for _ in range(ROUNDS))
                growth = [f"{cost[i] / last[i]:.1f}" if last else "" for i in (0, 1)]
                cells = [shape, f"{nodes:,}", f"{cost[0]:.2f}", growth[0], f"{cost[1]:.0f}"]
                print("|", " | ".join([*cells, growth[1]]), "|", flush=True)
                last = cost
    return 0


if __name__ == "__main__":
    sys.exit(main())
