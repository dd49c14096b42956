"""A model as text for people."""

import ctypes
from typing import Literal

from regraft import _library
from regraft._calls import check, take_bytes
from regraft._convert import LoadedModel, Model, to_enum
from regraft._library import library


def show(model: Model, *, listing: Literal["short", "full", "none"] = "short") -> str:
    """What `regraft show` prints: the model's interface, size and operators, and then its nodes."""
    size = ctypes.sizeof(_library.DescribeOptions)
    options = _library.DescribeOptions(size, to_enum("LISTING", listing))
    with LoadedModel(model) as loaded:
        text = take_bytes(lambda out: check(library.rg_model_describe(loaded, options, out)))
    return text.decode(errors="replace")
