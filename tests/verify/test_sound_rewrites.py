"""Sound rules are never refuted: a seeded sweep over types, shapes and the sizes of constants.

The rules here all change the rounding, some for the worse. Each model holds many unlike instances.
"""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

INSTANCES = 20
OPTIONS = ("--rules", "sound.yaml", "--only", "sound", "--target", "any-float")

# The nodes, in which capitals are constants; then the pattern and its replacement.
RULES = {
    "factors": ("m = Mul(x, A) y = Mul(m, B)", "Mul(Mul(x, a), b)", "x * (a * b)"),
    "terms": ("m = Add(x, A) y = Add(m, V)", "Add(Add(x, a), v)", "x + (a + v)"),
    "distribute": ("m = Add(x, V) y = Mul(m, A)", "Mul(Add(x, v), a)", "x * a + v * a"),
    "reciprocal": ("y = Div(x, P)", "Div(x, p)", "x * Reciprocal(p)"),
    "regroup": ("m = Add(x, z) y = Add(m, V)", "Add(Add(x, z), v)", "Sum(x, Sum(z, v))"),
    "scaled weight": ("m = MatMul(x, W) y = Mul(m, A)", "Mul(MatMul(x, w), a)", "MatMul(x, w * a)"),
    "scaled input": (
        "m = Mul(x, V) y = MatMul(m, W)",
        "MatMul(Mul(x, v), w)",
        "MatMul(x, Transpose(Transpose(w) * v))",
    ),
    "two products": (
        "m = MatMul(x, W) y = MatMul(m, W)",
        "MatMul(MatMul(x, a), b)",
        "MatMul(x, MatMul(a, b))",
    ),
    "shifted input": (
        "m = Add(x, V) y = MatMul(m, W)",
        "MatMul(Add(x, v), w)",
        "MatMul(x, w) + MatMul(v, w)",
    ),
    "softmax": (
        "t = ReduceMax<axes=[-1]>(x) d = Sub(x, t) e = Exp(d) s = ReduceSum(e, LAST) y = Div(e, s)",
        "e = Exp(x - ReduceMax(x, axes=[-1])); e / ReduceSum(e, axes=[-1])",
        "Softmax(x, axis=-1)",
    ),
    "log of softmax": (
        "s = Softmax(x) y = Log(s)",
        "Log(Softmax(x, axis=k))",
        "LogSoftmax(x, axis=k)",
    ),
    "layer norm": (
        """m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) q = Mul(d, d) v = ReduceMean<axes=[-1]>(q)
           e = Add(v, EPS) s = Sqrt(e) n = Div(d, s) y = Mul(n, V)""",
        "d = x - ReduceMean(x, axes=[-1]); Mul(d / Sqrt(Add(ReduceMean(d * d, axes=[-1]), e)), g)",
        "LayerNormalization(x, g, epsilon=scalar(e))",
    ),
    "gelu": (
        "d = Div(x, ROOT) e = Erf(d) s = Add(e, ONE) m = Mul(x, s) y = Mul(m, HALF)",
        "0.5 * x * (1 + Erf(x / ~sqrt(2)))",
        "0.5 * x + 0.5 * x * Erf(x * sqrt(0.5))",
    ),
    "sigmoid": (
        "n = Neg(x) e = Exp(n) s = Add(e, ONE) y = Reciprocal(s)",
        "Reciprocal(1 + Exp(Neg(x)))",
        "Sigmoid(x)",
    ),
    "scaled scores": (
        "m = MatMul(x, W) d = Mul(m, A) y = Softmax(d)",
        "Softmax(Mul(MatMul(x, w), a), axis=k)",
        "Softmax(MatMul(x, w * a), axis=k)",
    ),
}


def instance(rng, nodes, dtype):
    """One region, with its own shapes and constants."""
    width = int(rng.choice([1, 2, 3, 8, 33, 300]))
    shape = [*rng.choice([1, 2, 5, "n", "m", 200], rng.integers(0, 3)).tolist(), width]
    shape = [int(size) if str(size).isdigit() else size for size in shape]

    def size():
        return 10 ** rng.uniform(-1.5, 1)

    constants = {
        "A": size() * rng.choice([-1, 1]),
        "B": size(),
        "V": size() * rng.standard_normal(width),
        "P": size() * rng.uniform(0.5, 2, width),
        "W": (1 + size()) * rng.standard_normal((width, width)) / width**0.5,
        "EPS": 2.0**-12,
        "ROOT": 2**0.5,
        "ONE": 1,
        "HALF": 0.5,
    }
    graph = onnx.parser.parse_graph(f"g () => () <int64[1] LAST = {{-1}}> {{ {nodes} }}")
    graph.input.extend(helper.make_tensor_value_info(name, dtype, shape) for name in "xz")
    graph.output.append(helper.make_tensor_value_info("y", dtype, None))
    for name in sorted(set(re.findall(r"\b[A-Z]+\b", nodes)) & set(constants)):
        array = np.asarray(constants[name]).astype(helper.tensor_dtype_to_np_dtype(dtype))
        graph.initializer.append(numpy_helper.from_array(array, name))
    return graph


def sweep_model(nodes, dtype, seed, count):
    rng, graph = np.random.default_rng(seed), onnx.GraphProto(name="sweep")
    for index in range(count):
        graph.MergeFrom(onnx.compose.add_prefix_graph(instance(rng, nodes, dtype), f"i{index}/"))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def rule_file(match, emit):
    """With a target that has the emitted operators in bf16 too."""
    operators = {"Add", "Mul", *re.findall(r"[A-Z]\w+", emit)}
    return (
        f"- rule: sound\n  doc: It is.\n  enabling: true\n  match: {match}\n  emit: {emit}\n"
        "- target: any-float\n  doc: For tests.\n  operators:\n"
    ) + "".join(f"    {name}: [f16, bf16, f32, f64]\n" for name in sorted(operators))


@pytest.mark.parametrize("dtype", ["FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE"])
@pytest.mark.parametrize("rule", RULES)
def test_a_sound_rule_is_always_verified(regraft, rule, dtype):
    nodes, match, emit = RULES[rule]
    (regraft.folder / "sound.yaml").write_text(rule_file(match, emit))
    model = regraft.file(sweep_model(nodes, getattr(TensorProto, dtype), 0, INSTANCES))
    done = regraft("optimize", model, "out.onnx", *OPTIONS)
    counts = re.search(r"(\d+) verified, 0 refuted, 0 unchecked", done.stdout)
    assert counts, done.stdout + done.stderr
    assert int(counts.group(1)) >= INSTANCES
