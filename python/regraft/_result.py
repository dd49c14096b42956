"""What optimizing gives."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from regraft._calls import Handle, check, take_bytes
from regraft._convert import to_enum
from regraft._library import library
from regraft._report import Report

if TYPE_CHECKING:
    import onnx


class Result:
    """An optimized model and its report. Each attribute is worked out when it is first read."""

    def __init__(self, output: Path | bytes, report: Handle) -> None:
        self._output = output
        self._report = report

    @property
    def path(self) -> Path | None:
        """Where the model was written, if anywhere."""
        return self._output if isinstance(self._output, Path) else None

    @cached_property
    def data(self) -> bytes:
        """The serialized model. If it was written, this is the file without its external data."""
        return self._output.read_bytes() if isinstance(self._output, Path) else self._output

    @cached_property
    def model(self) -> onnx.ModelProto:
        """The model with all its weights. This needs the onnx package."""
        import onnx

        return onnx.load(self.path, "protobuf") if self.path else onnx.load_from_string(self.data)

    @cached_property
    def report(self) -> Report:
        """The JSON report, parsed."""
        report: Report = json.loads(self._render("json"))
        return report

    @cached_property
    def html(self) -> str:
        """The report as a page."""
        return self._render("html")

    def _render(self, form: str) -> str:
        number = to_enum("REPORT", form)
        text = take_bytes(lambda out: check(library.rg_report_render(self._report, number, out)))
        return text.decode()

    def __getstate__(self) -> dict[str, object]:
        """The library's report cannot leave this process, so both of its forms go instead."""
        return {"_output": self._output, "report": self.report, "html": self.html}

    def __repr__(self) -> str:
        before, after = self.report["before"], self.report["after"]
        return f"<regraft.Result: {before['nodes']} -> {after['nodes']} nodes>"
