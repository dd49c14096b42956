"""A model as text for people."""

from __future__ import annotations

import ctypes
from typing import Literal

from regraft import _library
from regraft._calls import check, take_bytes
from regraft._convert import PathLike, to_enum
from regraft._library import library
from regraft._models import LoadedModel, Model


def show(
    model: Model,
    *,
    listing: Literal["short", "full", "none"] = "short",
    base_dir: PathLike | None = None,
) -> str:
    """What `regraft show` prints: the model's interface, size and operators, and then its nodes."""
    size = ctypes.sizeof(_library.DescribeOptions)
    options = _library.DescribeOptions(size, to_enum("LISTING", listing))
    with LoadedModel(model, base_dir) as loaded:
        text = take_bytes(lambda out: check(library.rg_model_describe(loaded, options, out)))
    return text.decode(errors="replace")
