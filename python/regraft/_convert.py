"""Python's arguments in the forms that the library takes. ctypes keeps their parts alive."""

from __future__ import annotations

import ctypes
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any, Union

from regraft import _library
from regraft._errors import InvalidError
from regraft._library import ENUMS

PathLike = Union[str, "os.PathLike[str]"]


def _without_nul(string: bytes) -> bytes:
    if b"\0" in string:
        raise InvalidError(f"{string!r} holds a NUL character")
    return string


def to_string(text: str) -> bytes:
    return _without_nul(str.encode(text, errors="surrogateescape"))


def to_path(path: PathLike) -> bytes:
    return _without_nul(os.fsencode(path))


def from_string(string: bytes) -> str:
    return string.decode(errors="surrogateescape")


def to_integer(number: int, bits: int = 64) -> int:
    """ctypes itself would let a number wrap around."""
    if operator.index(number).bit_length() >= bits:
        raise InvalidError(f"{number} is too large")
    return operator.index(number)


def to_enum(prefix: str, word: str, *others: str) -> int:
    """`others` are words that the caller deals with, and stand for the default."""
    words = ENUMS[prefix] + others
    if word not in words:
        raise InvalidError(f"{prefix.lower()} takes one of {words}, not {word!r}")
    return 0 if word in others else words.index(word)


def to_list(struct: Any, items: Iterable[object]) -> Any:
    """An array that ends in a zeroed item."""
    items = list(items)
    return (struct * (len(items) + 1))(*items)


def from_list(items: Any, name_of: Callable[[Any], bytes | None]) -> Iterator[Any]:
    return takewhile(lambda item: name_of(item) is not None, (items[index] for index in count()))


def from_names(names: Any) -> list[str]:
    return [from_string(name) for name in from_list(names, lambda name: name)]


def to_names(names: str | Iterable[str]) -> Any:
    return to_list(ctypes.c_char_p, map(to_string, [names] if isinstance(names, str) else names))


def to_sizes(sizes: Sequence[int]) -> Any:
    return to_list(ctypes.c_int64, map(to_integer, sizes))


def to_dims(dims: Mapping[str, int] | None) -> Any:
    pairs = (dims or {}).items()
    return to_list(_library.AxisSize, ((to_string(name), to_integer(size)) for name, size in pairs))
