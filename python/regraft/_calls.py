"""Calling the library: who frees what, errors as exceptions, and callbacks that may raise."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from regraft import _library
from regraft._errors import Error, InvalidError, RefutedError, UnsupportedError
from regraft._library import ENUMS, library

if TYPE_CHECKING:
    from typing_extensions import Self

Progress = Callable[[str, int, int], object]

_EXCEPTIONS: dict[str, type[Exception]] = {
    "invalid": InvalidError,
    "unsupported": UnsupportedError,
    "memory": MemoryError,
    "refuted": RefutedError,
}


class Handle:
    """What a call hands out. It is freed after a `with`, or else with this object."""

    def __init__(self, free: Callable[[ctypes.c_void_p], None]) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self.out = ctypes.byref(self._as_parameter_)
        self._free = weakref.finalize(self, free, self._as_parameter_)
        self._free.atexit = False  # a daemon thread may still be using it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._free()

    @property
    def address(self) -> int | None:
        return self._as_parameter_.value

    def view(self, struct: Any) -> Any:
        return struct.from_address(self.address)

    def items(self, at: Callable[[Handle, int], Any]) -> Iterator[Any]:
        """What `at` gives for 0, 1, 2 and so on, up to the first NULL."""
        for index in count():
            if not (item := at(self, index)):
                return
            yield item.contents


def check(error: int | None) -> None:
    if error:
        status = ENUMS["STATUS"][library.rg_error_status(error)]
        message = library.rg_error_message(error).decode(errors="backslashreplace")
        library.rg_error_free(error)
        raise _EXCEPTIONS.get(status, Error)(message)


def take_bytes(call: Callable[[Any], None]) -> bytes:
    """The contents of the rg_buffer that `call` hands out through its argument."""
    with Handle(library.rg_buffer_free) as handle:
        call(handle.out)
        buffer = handle.view(_library.Buffer)
        return ctypes.string_at(buffer.data, buffer.size)


class Monitor:
    """An exception cannot pass through C, so it cancels the call and is raised after it."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.exception: BaseException | None = None
        self._progress = progress
        watcher = self._watch()
        next(watcher)
        self.struct = _library.Monitor(is_cancelled=_library.IsCancelled(watcher.send))
        if progress:
            self.struct.on_progress = _library.OnProgress(self._tell)

    def _watch(self) -> Generator[bool, object, None]:
        """Python handles a signal, such as Ctrl-C, as soon as any of its code runs. A function
        would then raise before its `try`, but a generator resumes inside one."""
        while True:
            try:
                while True:
                    yield self.exception is not None
            except (Exception, KeyboardInterrupt, SystemExit) as exception:
                self.exception = exception

    def _tell(self, _: object, progress: Any) -> None:
        try:
            if self._progress:
                state = progress.contents
                self._progress(state.phase.decode(), state.done, state.total)
        except BaseException as exception:
            self.exception = exception

    def options(self, struct: Any, **fields: object) -> Any:
        return struct(ctypes.sizeof(struct), self.struct, **fields)

    def check(self, error: int | None) -> None:
        if self.exception:
            library.rg_error_free(error)
            raise self.exception
        check(error)
