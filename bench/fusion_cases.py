"""For each fusion, the smallest graph that has it, at the sizes of a real layer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

RUNTIME, STANDARD = ("--target=onnxruntime",), ("--opset=23",)
COMPACT = ("--target=onnxruntime-compact",)


@dataclass(frozen=True)
class Case:
    rule: str
    options: tuple[str, ...]
    inputs: str  # those whose names begin with w become weights
    nodes: str  # the last one gives y
    opset: int = 17

    def write(self, path: Path, feed_paths: list[Path]) -> None:
        header = f'<ir_version: 8, opset_import: ["": {self.opset}]>'
        model = onnx.parser.parse_model(f"{header} g ({self.inputs}) => (y) {{ {self.nodes} }}")
        rng, feed = np.random.default_rng(0), {}
        for port in list(model.graph.input):
            shape = [dim.dim_value for dim in port.type.tensor_type.shape.dim]
            array = rng.standard_normal(shape, np.float32)
            if port.name.startswith("w"):
                is_quantized = port.type.tensor_type.elem_type == onnx.TensorProto.INT8
                weight = (array * 16).astype(np.int8) if is_quantized else array / 32
                model.graph.initializer.append(numpy_helper.from_array(weight, port.name))
                model.graph.input.remove(port)
            else:
                feed[port.name] = array
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
        for feed_path in feed_paths:
            np.savez(feed_path, allow_pickle=False, **feed)


def number(name: str, value: float) -> str:
    return f"{name} = Constant<value = float {{{value}}}>()"


def integers(name: str, *values: int) -> str:
    return f"{name} = Constant<value = int64[{len(values)}] {{{str(list(values))[1:-1]}}}>()"


def heads(x: str, repeats: int = 1) -> str:
    """Gives `x` with h appended: its heads of 64, each repeated."""
    split = f"""{integers(f"{x}s", 0, 0, -1, 64)} {x}r = Reshape({x}, {x}s)
        {x}{"t" if repeats > 1 else "h"} = Transpose<perm=[0,2,1,3]>({x}r)"""
    order = integers(f"{x}o", *(i // repeats for i in range(12)))
    return f"{split} {order} {x}h = Gather<axis=1>({x}t, {x}o)" if repeats > 1 else split


def attention(rule: str, options: tuple[str, ...], tokens: int, repeats: int = 1) -> Case:
    x, kv = f"float[1,{tokens},768]", f"float[1,{tokens},{768 // repeats}]"
    nodes = f"""{heads("q")} {heads("k", repeats)} {heads("v", repeats)} {number("eight", 8)}
        f = Transpose<perm=[0,1,3,2]>(kh) s = MatMul(qh, f) d = Div(s, eight) a = Add(d, mask)
        p = Softmax(a) o = MatMul(p, vh) t = Transpose<perm=[0,2,1,3]>(o)
        {integers("merged", 0, 0, -1)} y = Reshape(t, merged)"""
    return Case(rule, options, f"{x} q, {kv} k, {kv} v, float[1,1,{tokens},{tokens}] mask", nodes)


def projected(rule: str, source: str) -> Case:
    inputs = ", ".join(f"float[768,768] w{x}, float[768] wb{x}" for x in "qkv")
    nodes = " ".join(
        f"{x}m = MatMul({'x' if x == 'q' else source}, w{x}) {x} = Add({x}m, wb{x})" for x in "qkv"
    )
    inputs += f", {ROWS} x, {ROWS} memory, float[1,1,128,128] mask"
    return Case(rule, RUNTIME, inputs, f"{nodes} {attention(rule, RUNTIME, 128).nodes}")


ROWS = "float[1,128,768]"
NORM_INPUTS = f"{ROWS} a, {ROWS} b, float[768] wg, float[768] wb, float[768] wc"
RMS = f"""{number("two", 2)} {number("e", 1e-6)} p = Pow(x, two) m = ReduceMean<axes=[-1]>(p)
    s = Add(m, e) r = Sqrt(s) n = Div(x, r) g = Mul(wg, n)"""
SKIP = "c = Add(a, wc) t = Add(c, b)"
ROTARY = f"""{heads("x")} both = Concat<axis=2>(angles, angles) c = Cos(both) s = Sin(both)
    {integers("one", 1)} cu = Unsqueeze(c, one) su = Unsqueeze(s, one) l, r = Split<axis=3>(xh)
    n = Neg(r) z = Concat<axis=3>(n, l) a = Mul(xh, cu) b = Mul(z, su) y = Add(a, b)"""
ROTARY_INPUTS = f"{ROWS} x, float[1,128,32] angles"
GELU_INPUTS = "float[1,128,3072] x, float[3072] wb"
QUANTIZED = """q, scale, zero = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, zero)
    f = Cast<to=1>(p) both = Mul(scale, wk) scaled = Mul(f, both) y = Add(wb, scaled)"""
RESIDUAL = """a = Conv(x, wa) r = Relu(a) b = Conv<pads=[1,1,1,1]>(r, wb) s = Relu(b)
    c = Conv(s, wc) t = Add(c, x) u = Relu(t) y = Conv(u, wa)"""

CASES = {
    "MultiHeadAttention, 128 tokens": attention("attention", RUNTIME, 128),
    "MultiHeadAttention, 512 tokens": attention("attention", RUNTIME, 512),
    "Standard Attention, 128 tokens": attention("attention", STANDARD, 128),
    "Standard Attention, 512 tokens": attention("attention", STANDARD, 512),
    "GroupQueryAttention": attention("grouped-attention", RUNTIME, 128, repeats=3),
    "Packed projections": projected("packed-attention", "x"),
    "Projections' biases": projected("attention-bias", "memory"),
    "RotaryEmbedding": Case("rotary-embedding", RUNTIME, ROTARY_INPUTS, ROTARY),
    "Standard RotaryEmbedding": Case("rotary-embedding", STANDARD, ROTARY_INPUTS, ROTARY),
    "RMSNormalization": Case(
        "rms-norm", STANDARD, NORM_INPUTS, f"x = Identity(a) {RMS} y = Identity(g)"
    ),
    "SkipSimplifiedLayerNormalization": Case(
        "skip-rms-norm,rms-norm", COMPACT, NORM_INPUTS, f"x = Add(a, b) {RMS} y = Identity(g)"
    ),
    "SkipLayerNormalization, at opset 11": Case(
        "skip-layer-norm",
        COMPACT,
        NORM_INPUTS,
        f"{SKIP} u = ReduceMean<axes=[-1]>(t) x = Sub(t, u) {RMS} y = Add(g, wb)",
        opset=11,
    ),
    "SkipLayerNormalization": Case(
        "skip-into-layer-norm",
        COMPACT,
        NORM_INPUTS,
        f"{SKIP} y = LayerNormalization(t, wg, wb)",
    ),
    "BiasGelu": Case("bias-gelu", COMPACT, GELU_INPUTS, "s = Add(x, wb) y = Gelu(s)", opset=20),
    "FastGelu with a bias": Case(
        "bias-gelu",
        RUNTIME,
        GELU_INPUTS,
        's = Add(x, wb) y = Gelu<approximate="tanh">(s)',
        opset=20,
    ),
    "QuickGelu": Case("quick-gelu", RUNTIME, "float[1,128,3072] x", "s = Sigmoid(x) y = Mul(x, s)"),
    "FusedConv": Case(
        "fused-conv",
        RUNTIME,
        "float[1,256,28,28] x, float[64,256,1,1] wa, float[64,64,3,3] wb, float[256,64,1,1] wc",
        RESIDUAL,
    ),
    "MatMulIntegerToFloat": Case(
        "integer-matmul-to-float",
        (*RUNTIME, "--skip=dynamic-quantize-matmul"),
        f"{ROWS} x, int8[768,768] w, float[768] wk, float[768] wb",
        QUANTIZED,
    ),
    "DynamicQuantizeMatMul": Case(
        "dynamic-quantize-matmul",
        RUNTIME,
        f"{ROWS} x, int8[768,768] w, float[768] wk, float[768] wb",
        QUANTIZED,
    ),
    "FusedGemm": Case(
        "fused-gemm",
        RUNTIME,
        "float[1,1024] x, float[1024,1024] w, float[1024] wb",
        "g = Gemm(x, w, wb) y = Relu(g)",
    ),
}
