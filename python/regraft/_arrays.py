"""Between NumPy's arrays and rg_array. Importing this imports numpy."""

from __future__ import annotations

import ctypes
import importlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regraft import _library
from regraft._convert import from_string, to_list, to_sizes, to_string
from regraft._errors import InvalidError

# In the order of ONNX's numbers. Those from bfloat16 on are defined by the ml_dtypes package.
_TYPES = (
    *("", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)
_STRING, _BFLOAT16 = _TYPES.index("object"), _TYPES.index("bfloat16")


def _to_buffer(name: str, item: object) -> Any:
    if not isinstance(item, (str, bytes)):
        raise InvalidError(f"{name!r} holds a {type(item).__name__}, not a number or a string")
    string = item.encode(errors="surrogateescape") if isinstance(item, str) else bytes(item)
    return _library.Buffer(ctypes.cast(ctypes.c_char_p(string), ctypes.c_void_p), len(string))


def _to_array(name: str, value: ArrayLike, owners: list[object]) -> Any:
    array = np.asarray(value)
    if array.dtype.kind in "OUST":
        strings = to_list(_library.Buffer, (_to_buffer(name, item) for item in array.flat))
        number, owner, address = _STRING, strings, ctypes.addressof(strings)
    elif array.dtype.name in _TYPES:
        array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        number, owner, address = _TYPES.index(array.dtype.name), array, array.ctypes.data
    else:
        raise InvalidError(f"{name!r} has the type {array.dtype}, which ONNX lacks")
    owners.append(owner)
    return _library.Array(to_string(name), number, array.ndim, to_sizes(array.shape), address)


def to_arrays(values: Mapping[str, ArrayLike]) -> Any:
    """A list that shares the arrays' elements where it can, and keeps them alive."""
    owners: list[object] = []
    arrays = to_list(_library.Array, (_to_array(*pair, owners) for pair in values.items()))
    arrays.owners = owners
    return arrays


def _from_array(array: Any) -> NDArray[Any]:
    shape = array.sizes[: array.rank]
    if array.type >= _BFLOAT16:
        importlib.import_module("ml_dtypes")  # which teaches NumPy their names
    result: NDArray[Any] = np.empty(math.prod(shape), _TYPES[array.type])
    if array.type == _STRING:
        buffers = ctypes.cast(array.data, ctypes.POINTER(_library.Buffer))[: result.size]
        result[:] = [from_string(ctypes.string_at(item.data, item.size)) for item in buffers]
    else:
        ctypes.memmove(result.ctypes.data, array.data, result.nbytes)
    return result.reshape(shape)


def from_arrays(arrays: Iterable[Any]) -> dict[str, NDArray[Any]]:
    """Copies."""
    return {from_string(array.name): _from_array(array) for array in arrays}
