"""The opening and the listings of `regraft show`."""

import math
import re

import onnx

import regraft as package
from support import EXAMPLE
from support.downloads import minilm
from support.judge import count_operators

SMALL = """<ir_version: 8, opset_import: ["": 17, "acme": 2]>
g (float[N,3] image, float[3] shift = {1, 2, 3}) => (float[N,3] y, float[N,3] z)
    <float[3,3] "fc.weight" = {1, 2, 3, 4, 5, 6, 7, 8, 9}> {
    ["/layers.0/fc/MatMul"] "/layers.0/fc/MatMul_output_0" = MatMul(image, "fc.weight")
    half = Constant<value_float=0.5>()
    ["/layers.0/Mul"] matmul1 = Mul("/layers.0/fc/MatMul_output_0", half)
    ["/layers.1/Add"] y = Add(matmul1, shift)
    z = acme.Blur(y)
}"""

SHOWN = """\
Format      IR version 8, opset 17, acme 2
Inputs      image  f32[N,3]
Defaults    1 weight that callers may override
Outputs     y      f32[N,3]
            z      f32[N,3]
Parameters  13 in 52 B: 100% f32
Arithmetic  about 27 operations, if a dynamic first axis is 1 and any other 128
            uncertain for 1 node of unknown operator or rank
Nodes       5
Operators   Add 1, Constant 1, MatMul 1, Mul 1, acme.Blur 1

# /layers.0
matmul2 = MatMul(image, const(f32[3,3]))  # f32[N,3]
matmul1 = Mul(matmul2, 0.5)  # f32[N,3]

# /layers.1
y = Add(matmul1, default(f32[3]))  # f32[N,3]
z = acme.Blur(y)  # f32[...]
"""


def test_a_small_model(regraft):
    path = regraft.file(SMALL)
    assert regraft("show", path).stdout == package.show(path) == SHOWN
    opening = SHOWN.partition("\n\n")[0] + "\n"
    assert regraft("show", path, "--listing=none").stdout == opening
    full = package.show(path, listing="full")
    assert full.startswith(opening)
    assert "/layers.0/fc/MatMul_output_0 = MatMul(image, fc.weight)" in full


def test_a_real_model_is_summed_up_and_readable(regraft):
    model = onnx.load(minilm())
    opening, _, listing = regraft("show", minilm()).stdout.partition("\n\n")
    parameters = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)
    assert f"Parameters  {parameters / 1e6:.1f} M in {parameters * 4 / 1e6:.1f} MB" in opening
    counts = re.findall(r"(\w+) (\d+)", opening.partition("Operators")[2])
    assert {name: int(count) for name, count in counts} == count_operators(model)

    nodes = [line for line in listing.splitlines() if " = " in line]
    assert len(nodes) == len(model.graph.node) - count_operators(model)["Constant"]
    assert max(map(len, [*opening.splitlines(), *nodes])) <= 120


def test_a_short_name_serves_for_cutting(regraft):
    assert "\nsoftmax2 = Softmax(" in regraft("show", EXAMPLE).stdout
    [output] = regraft.optimize(EXAMPLE, "--to=softmax2").graph.output
    assert output.name == "/bert/encoder/layer.1/attention/self/Softmax_output_0"
