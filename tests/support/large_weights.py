"""Models whose weights are large enough to be computed while they are written, on threads."""

import numpy as np
import onnx
from onnx import numpy_helper

ROWS, COLUMNS, RANK = 1100, 1031, 8

BODIES = {
    "adapter": "m = MatMul(x, w) d = MatMul(x, down) u = MatMul(d, up) s = Mul(u, k) y = Add(m, s)",
    "adapter of Gemms": """m = Gemm<transB=1>(x, wt) d = MatMul(x, down) u = Gemm<transB=1>(d, upt)
        s = Mul(u, k) y = Add(m, s)""",
    "constant adapter": "p = MatMul(down, up) s = Mul(p, k) a = Sub(w, s) y = MatMul(x, a)",
    "two weights": "t = Transpose(wt) a = Div(w, t) y = MatMul(x, a)",
    "gathered rows": "g = Gather(w, order) y = MatMul(x, g)",
    "gathered in blocks": """r = Reshape(w, blocks) g = Gather<axis=1>(r, few)
        a = Reshape(g, whole) y = MatMul(x, a)""",
}


def with_large_weights(name):
    rng = np.random.default_rng(0)
    weights = {
        "w": rng.standard_normal((ROWS, COLUMNS), np.float32) / 30,
        "wt": 1 + rng.random((COLUMNS, ROWS), np.float32) / 30,
        "down": rng.standard_normal((ROWS, RANK), np.float32) / 30,
        "up": rng.standard_normal((RANK, COLUMNS), np.float32),
        "upt": rng.standard_normal((COLUMNS, RANK), np.float32),
        "k": np.float32(0.3),
        "order": rng.integers(-ROWS, ROWS, ROWS),
        "few": rng.integers(-100, 100, (4, 25)).astype(np.int32),
        "blocks": np.array([11, 100, COLUMNS]),
        "whole": np.array([ROWS, COLUMNS]),
    }
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[n,{ROWS}] x) => (float[n,{COLUMNS}] y) {{ {BODIES[name]} }}"""
    )
    read = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(weights[name]), name) for name in weights if name in read
    )
    return model


def with_tied_weights(dtype="float32", changed=None):
    """A table, and a product with its transpose, in which one element may be changed. The sizes
    are no multiples of the tiles in which the two are compared."""
    table = np.random.default_rng(0).standard_normal((9000, 130)).astype(dtype) / 8
    head = table.T.copy()
    if changed:
        head[changed] += 1
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]>
        g (int64[B,S] ids) => ({dtype.removesuffix("32")}[B,S,9000] y) {{
            x = Gather(table, ids) y = MatMul(x, head) }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(head, "head"))
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    return model


def with_constant_product(m, k, n, dtype=np.float32, transposed=False):
    """A model that adds a product of two weights to its input, and that product in float64."""
    random = np.random.default_rng(0)
    a, b = ((random.standard_normal(shape) / k**0.25).astype(dtype) for shape in [(m, k), (k, n)])
    tensor = f"{'float' if dtype == np.float32 else 'double'}[{m},{n}]"
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]> g ({tensor} x) => ({tensor} y) {{
            p = Gemm<transA={int(transposed)}, transB={int(transposed)}>(a, b) y = Add(x, p) }}"""
    )
    for name, weight in {"a": a, "b": b}.items():
        model.graph.initializer.append(
            numpy_helper.from_array(weight.T if transposed else weight, name)
        )
    return model, a.astype(np.float64) @ b.astype(np.float64)
