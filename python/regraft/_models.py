"""Every form in which a caller may hold a model, as one that the library has loaded."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Union

from regraft._calls import Handle, check
from regraft._convert import PathLike, to_path
from regraft._errors import InvalidError
from regraft._library import library
from regraft._result import Result

if TYPE_CHECKING:
    import onnx

# Protocol buffers end at 2 GiB, and the graph needs some of that.
_MOST_INLINE_BYTES = 2_000_000_000


class IrModel(Protocol):
    """An onnx_ir.Model, to a type checker that may lack that package."""

    def graphs(self) -> object: ...


class Program(Protocol):
    """Likewise, the ONNXProgram that torch.onnx.export returns."""

    @property
    def model(self) -> IrModel: ...


Model = Union[PathLike, bytes, bytearray, memoryview, "onnx.ModelProto", IrModel, Program, Result]


class LoadedModel(Handle):
    """`source` is a path as a str, or bytes, which the model goes on pointing into. The external
    data of bytes is in `base_dir`."""

    def __init__(self, model: Model, base_dir: PathLike | None = None) -> None:
        super().__init__(library.rg_model_free)
        self.base_dir = base_dir
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.source = self._source_of(model)
        if isinstance(self.source, str):
            check(library.rg_model_load(to_path(self.source), self.out))
            return
        folder = None if self.base_dir is None else to_path(self.base_dir) or b"."
        try:
            check(library.rg_model_load_memory(self.source, len(self.source), folder, self.out))
        except InvalidError as error:
            if str(error).endswith("has no folder to look in"):
                raise InvalidError(f"{error}: give it as base_dir") from None
            raise

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if self._scratch:
            self._scratch.cleanup()

    def _source_of(self, model: Any) -> str | bytes:
        if isinstance(model, Result):
            model = model.path or model.data
        if isinstance(model, (str, os.PathLike)):
            return os.fsdecode(model)
        if isinstance(model, (bytes, bytearray, memoryview)):
            return bytes(model)
        if hasattr(model, "SerializeToString"):
            return bytes(model.SerializeToString())
        ir = sys.modules.get("onnx_ir")  # whoever has such a model has imported it
        if ir and isinstance(inner := getattr(model, "model", model), ir.Model):
            return self._source_of_ir(ir, inner)
        raise TypeError(
            "a model is a path, bytes, an onnx.ModelProto, an onnx_ir.Model, an ONNXProgram or a "
            f"regraft.Result, not {type(model).__name__}"
        )

    def _source_of_ir(self, ir: Any, model: Any) -> str | bytes:
        """Bytes, unless the weights are too large for that or lie in several folders."""
        values = [value for graph in model.graphs() for value in graph.initializers.values()]
        tensors = [value.const_value for value in values if value.const_value is not None]
        external = [tensor for tensor in tensors if isinstance(tensor, ir.ExternalTensor)]
        folders = {os.fspath(tensor.base_dir) for tensor in external}
        size = sum(tensor.nbytes for tensor in tensors) - sum(tensor.nbytes for tensor in external)
        if size <= _MOST_INLINE_BYTES and len(folders) <= 1:
            if folders and self.base_dir is None:
                self.base_dir = folders.pop()
            return bytes(ir.to_proto(model).SerializeToString())
        self._scratch = tempfile.TemporaryDirectory(prefix="regraft-")
        path = Path(self._scratch.name, "model.onnx")
        ir.save(model, path, external_data="model.data")
        return str(path)
