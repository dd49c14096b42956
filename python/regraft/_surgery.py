"""The options that change a model on purpose before it is optimized."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

from regraft import _library
from regraft._convert import to_dims, to_list, to_names, to_path, to_sizes, to_string
from regraft._errors import InvalidError

Shape = Sequence[Union[int, str, None]]
Shapes = Union[Mapping[str, Shape], Shape]


def to_shapes(shapes: Shapes) -> dict[str, Any]:
    listed, labels = [], []
    for name, shape in shapes.items() if isinstance(shapes, Mapping) else [("", shapes)]:
        if isinstance(shape, str):
            raise InvalidError(f"a shape is a sequence such as (1, 3, 224, 224), not {shape!r}")
        sizes = [-1 if size is None or isinstance(size, str) else size for size in shape]
        listed.append((to_string(name), len(sizes), to_sizes(sizes)))
        labels += [
            (to_string(name), axis, to_string(size))
            for axis, size in enumerate(shape)
            if isinstance(size, str) and size != "?"
        ]
    return {
        "shapes": to_list(_library.InputShape, listed),
        "labels": to_list(_library.AxisLabel, labels),
    }


def _to_constants(constants: Mapping[str, Any]) -> dict[str, Any]:
    """Numbers, texts and paths go as the command's do, and so need no NumPy."""
    literals, arrays = [], {}
    for name, value in constants.items():
        if isinstance(value, os.PathLike):
            literals.append((to_string(name), to_path(os.fsdecode(value))))
        elif isinstance(value, (int, float, str)):
            literals.append((to_string(name), to_string(str(value))))
        else:
            arrays[name] = value
    fields = {"set": to_list(_library.Assignment, literals)}
    if arrays:
        from regraft._arrays import to_arrays

        fields["set_arrays"] = to_arrays(arrays)
    return fields


def to_surgery(
    dims: Mapping[str, int] | None,
    shapes: Shapes | None,
    constants: Mapping[str, object] | None,
    freeze_defaults: bool,
    inputs: str | Iterable[str],
    outputs: str | Iterable[str],
    rename: Mapping[str, str] | None,
    last_position: str | Iterable[str],
) -> dict[str, Any]:
    """Fields of rg_optimize_options. They must be kept for as long as the options are used."""
    pairs = [(to_string(old), to_string(new)) for old, new in (rename or {}).items()]
    return {
        "dims": to_dims(dims),
        "freeze_defaults": freeze_defaults,
        "inputs": to_names(inputs),
        "outputs": to_names(outputs),
        "last_position": to_names(last_position),
        "rename": to_list(_library.Assignment, pairs),
        **to_shapes({} if shapes is None else shapes),
        **_to_constants(constants or {}),
    }
