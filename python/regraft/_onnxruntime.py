"""onnxruntime as the one that runs the models. The library still makes the inputs and judges."""

from __future__ import annotations

import ctypes
import os
from typing import Any

import numpy as np
import onnxruntime

from regraft import _library
from regraft._arrays import from_arrays, to_arrays
from regraft._calls import Monitor
from regraft._convert import from_list
from regraft._errors import UnsupportedError
from regraft._models import LoadedModel


def _open(model: LoadedModel, which: str) -> Any:
    options = onnxruntime.SessionOptions()
    # Its own rewrites could hide a difference, or make one.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4  # inputs that a model rejects are to be expected
    if isinstance(model.source, bytes) and model.base_dir is not None:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, os.fspath(model.base_dir) or ".")
    try:
        return onnxruntime.InferenceSession(model.source, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise UnsupportedError(f"onnxruntime cannot load the {which} model: {error}") from error


class Runtime:
    def __init__(self, monitor: Monitor, first: LoadedModel, second: LoadedModel) -> None:
        self._monitor = monitor
        self._sessions = {
            first.address: _open(first, "first"),
            second.address: _open(second, "second"),
        }
        self._answer: Any = None  # which the library reads after `run` has returned

    def run(self, _: object, model: int, inputs: Any, outputs: Any) -> int | None:
        """The `run` callback of rg_verify_options."""
        try:
            feed = from_arrays(from_list(inputs, lambda array: array.name))
            return self._answer_with(self._sessions[model], feed, outputs)
        except BaseException as exception:
            self._monitor.exception = exception
            return None

    def _answer_with(self, session: Any, feed: dict[str, Any], outputs: Any) -> int | None:
        names = [output.name for output in session.get_outputs()]
        try:
            results = dict(zip(names, session.run(None, feed)))
        except Exception as rejection:
            self._answer = ctypes.create_string_buffer(str(rejection).encode(errors="replace"))
            return ctypes.addressof(self._answer)
        for name, result in results.items():
            if not isinstance(result, np.ndarray):
                raise UnsupportedError(f"output {name!r} is not a tensor")
        self._answer = to_arrays(results)
        outputs[0] = ctypes.cast(self._answer, ctypes.POINTER(_library.Array))
        return None
