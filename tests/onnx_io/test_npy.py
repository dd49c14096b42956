"""Files that NumPy wrote are read as NumPy reads them."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.files import model_of

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16", "U4"]
FORMS = {
    "rows": lambda array: array,
    "fortran": np.asfortranarray,
    "transposed": np.transpose,
    "vector": np.ravel,
    "scalar": lambda array: array[1, 2, 3, ...],
    "empty": lambda array: array[:, :0],
    "rank32": lambda array: np.asfortranarray(array.reshape((4, 1, 6) + (1,) * 29)),
}


def sample(code):
    numbers = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 3, 4))
    if code == "U4":
        return np.array(["", "a", "é€", "😀 b"])[numbers % 4]
    if code == "?":
        return numbers > 0
    return {"f": numbers / 7, "c": numbers / 7 + 1j * numbers}.get(code[0], numbers).astype(code)


def run_node(regraft, operator, arrays, **options):
    """The model applies the operator to each of the files NAME.npy."""
    ports = [
        helper.make_tensor_value_info(name, numpy_helper.from_array(array).data_type, array.shape)
        for name, array in arrays.items()
    ]
    nodes = [helper.make_node(operator, [name], [f"{name}_out"]) for name in arrays]
    outputs = [helper.make_value_info(f"{port.name}_out", port.type) for port in ports]
    model = regraft.file(model_of(nodes, ports, outputs))
    return regraft("run", model, "--inputs=.", "--outputs=out", **options)


def output(folder, index):
    return numpy_helper.to_array(onnx.load_tensor(folder / "out" / f"output_{index}.pb"))


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "<>")
def test_every_type_and_layout(regraft, tmp_path, order, version):
    arrays = {f"{n}_{form}": FORMS[form](sample(c)) for n, c in enumerate(TYPES) for form in FORMS}
    for name, array in arrays.items():
        with (tmp_path / f"{name}.npy").open("wb") as file:
            stored = array.astype(array.dtype.newbyteorder(order))
            np.lib.format.write_array(file, stored, version=(version, 0))
    run_node(regraft, "Identity", arrays)
    for index, (name, array) in enumerate(arrays.items()):
        got = output(tmp_path, index)
        assert (got.shape, got.tolist()) == (array.shape, array.tolist()), name


def test_any_byte_but_zero_is_true(regraft, tmp_path):
    array = np.uint8([0, 1, 2, 255]).view(bool)
    np.save(tmp_path / "x.npy", array)
    run_node(regraft, "Not", {"x": array})
    assert output(tmp_path, 0).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([None]), "objects"),
        (np.zeros(1, [("a", "f4"), ("b", "i4")]), "records"),
        (np.zeros(1, [("shape", "f4")]), "records"),
        (np.zeros(1, "datetime64[s]"), "type that ONNX lacks"),
        (np.zeros(1, np.longdouble), "type that ONNX lacks"),
        (np.zeros((1,) * 33, np.float32), "rank above 32"),
    ],
)
def test_what_onnx_cannot_hold(regraft, tmp_path, array, cause):
    np.save(tmp_path / "x.npy", array)
    message = run_node(regraft, "Identity", {"x": np.zeros(1, np.float32)}, status=2).stderr
    assert "x.npy" in message
    assert cause in message
