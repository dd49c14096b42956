"""Integer operators carry sizes symbolically, far enough to decide a later shape."""

import numpy as np
import pytest

MODEL = """
<ir_version: 10, opset_import: ["": 18]>
sizes (float[n, m, 12] x) => (float[] y)
<int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[3] minus = {{-1, -1, -1}},
 int64 low = {{0}}, int64[2, 1] column = {{2, 3}}, int64[1] five = {{5}}>
{{
    s = Shape(x)
    n = Shape<end = 1>(x)
    {body}
    y = ConstantOfShape(result)
}}
"""


def shape_of_result(regraft, path):
    return regraft("show", path, "--listing=full").stdout.partition(
        "ConstantOfShape(result)  # f32"
    )[2]


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("a = Mul(s, two)  result = Div(a, two)", "[n,m,12]"),
        ("a = Add(s, n)  result = Sub(a, n)", "[n,m,12]"),
        ("a = Neg(s)  result = Abs(a)", "[n,m,12]"),
        ("a = Mul(s, five)  b = Add(a, two)  result = Mod(b, five)", "[2,2,2]"),
        ("a = Add(n, one)  b = Min(a, n)  result = Max(b, zero)", "[n]"),
        ("result = Clip(s, low)", "[n,m,12]"),
        ("a = Equal(s, minus)  result = Where(a, one, s)", "[n,m,12]"),
        (
            "a = Less(s, zero)  b = Less(s, two)  c = And(a, b)  result = Where(c, one, n)",
            "[n,n,n]",
        ),
        ("a = Cast<to = 6>(s)  result = Cast<to = 7>(a)", "[n,m,12]"),
        ("a = Mul(column, n)  result = ReduceSum<keepdims = 0>(a, zero)", "[5*n]"),
        ("a = ReduceProd(s)  b = Shape<end = 2>(x)  c = ReduceProd(b)  result = Sub(a, c)", "[11*"),
    ],
)
def test_sizes_reach_the_shape(regraft, body, shape):
    path = regraft.file(MODEL.format(body=body))
    assert shape_of_result(regraft, path).startswith(shape)
    np.save(regraft.folder / "x.npy", np.zeros((3, 1, 12), "float32"))
    regraft("run", path, "--inputs", ".", "--outputs", "out", "--check-shapes")


@pytest.mark.parametrize(
    "body",
    [
        "a = Cast<to = 3>(n)  result = Cast<to = 7>(a)",
        "a = Greater(n, zero)  result = Where(a, one, two)",
        "a = Sub(n, five)  b = Div(a, two)  result = Add(b, five)",
    ],
)
def test_what_may_wrap_or_change_sign_stays_unknown(regraft, body):
    assert shape_of_result(regraft, regraft.file(MODEL.format(body=body))).startswith("[?")
