"""Optimizing, and asking what one rule did meanwhile."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from regraft import _library
from regraft._calls import Handle, Monitor, Progress, check, take_bytes
from regraft._convert import (
    LoadedModel,
    Model,
    PathLike,
    from_names,
    from_string,
    to_enum,
    to_integer,
    to_names,
    to_path,
    to_string,
)
from regraft._errors import InvalidError
from regraft._library import library
from regraft._report import Report
from regraft._rules import RuleSources, to_rules
from regraft._surgery import Shapes, to_surgery

if TYPE_CHECKING:
    import onnx
    from numpy.typing import ArrayLike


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
    def model(self) -> "onnx.ModelProto":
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

    def __repr__(self) -> str:
        before, after = self.report["before"], self.report["after"]
        return f"<regraft.Result: {before['nodes']} -> {after['nodes']} nodes>"


def _to_options(
    monitor: Monitor,
    target: str,
    only: str | Iterable[str],
    skip: str | Iterable[str],
    surgery: Mapping[str, Any],
    opset: int | None,
    growth_limit: int | None,
    exact: bool,
) -> Any:
    if growth_limit is not None and growth_limit < 0:
        raise InvalidError("growth_limit is negative")
    return monitor.options(
        _library.OptimizeOptions,
        target=to_string(target),
        only=to_names(only),
        skip=to_names(skip),
        opset=to_integer(opset or 0, bits=32),
        growth_limit=0 if growth_limit is None else to_integer(growth_limit) or -1,
        exact=exact,
        **surgery,
    )


def _save(model: Handle, output: PathLike | None, options: Any, monitor: Monitor) -> Path | bytes:
    if output is None:
        return take_bytes(
            lambda out: monitor.check(library.rg_model_save_memory(model, options, out))
        )
    monitor.check(library.rg_model_save(model, to_path(output), options))
    return Path(output).absolute()


def optimize(
    model: Model,
    output: PathLike | None = None,
    *,
    target: str = "onnx",
    rules: RuleSources = (),
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    constants: Mapping[str, object] | None = None,
    freeze_defaults: bool = False,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    last_position: str | Iterable[str] = (),
    opset: int | None = None,
    growth_limit: int | None = None,
    exact: bool = False,
    dtype: Literal["f16", "bf16"] | None = None,
    convert_io: bool = False,
    tolerance: float | None = None,
    verify: Literal["rewrites", "off", "model"] = "rewrites",
    check_inputs: Mapping[str, "ArrayLike"] | PathLike | None = None,
    strict: bool = False,
    backend: Literal["cpu", "cuda"] = "cpu",
    weights: Literal["auto", "inline", "external", "keep"] = "auto",
    progress: Progress | None = None,
) -> Result:
    """Makes a simpler model that computes the same thing, in memory or in the file `output`.

    `model` is a path, bytes or an onnx.ModelProto, and is not changed. The options are those of
    the command `regraft optimize`, with `inputs`, `outputs` and `constants` for --from, --to and
    --set, and `check_inputs`, which may also be arrays by name, for --inputs.
    `progress(phase, done, total)` is called now and then, and may raise to cancel the work.
    """
    monitor = Monitor(progress)
    surgery = to_surgery(
        dims, shapes, constants, freeze_defaults, inputs, outputs, rename, last_position
    )
    options = _to_options(monitor, target, only, skip, surgery, opset, growth_limit, exact)
    if tolerance is not None and not tolerance > 0:
        raise InvalidError("the tolerance must be a number above 0")
    options.dtype = None if dtype is None else to_string(dtype)
    options.convert_io = convert_io
    options.tolerance = tolerance or 0
    options.verify = to_enum("VERIFY", verify)
    options.strict = strict
    if isinstance(check_inputs, Mapping):
        from regraft._arrays import to_arrays

        options.check_inputs = to_arrays(check_inputs)
    elif check_inputs is not None:
        options.check_input_folder = to_path(check_inputs)
    options.backend = to_enum("BACKEND", backend)
    saving = monitor.options(_library.SaveOptions, weights=to_enum("WEIGHTS", weights))
    report = Handle(library.rg_report_free)
    with LoadedModel(model) as loaded:
        monitor.check(library.rg_optimize(loaded, to_rules(rules), options, report.out))
        saving.report = report.address
        return Result(_save(loaded, output, saving, monitor), report)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The same thing, which happened to a rule at each of `nodes`.

    `text` is the pattern that fired, or the guard or sub-pattern that failed, and `reason`
    continues it. `matched` counts the operators of the pattern that were found.
    """

    fired: bool
    nodes: tuple[str, ...]
    matched: int
    file: str
    line: int
    text: str
    reason: str | None


def explain(
    model: Model,
    rule: str,
    *,
    at: str | None = None,
    target: str = "onnx",
    rules: RuleSources = (),
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    constants: Mapping[str, object] | None = None,
    freeze_defaults: bool = False,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    last_position: str | Iterable[str] = (),
    opset: int | None = None,
    growth_limit: int | None = None,
    exact: bool = False,
    progress: Progress | None = None,
) -> list[Finding]:
    """Tells where a rule fires when the model is optimized, and then where it comes nearest.

    With `at`, the name of a node or of its output, only the attempts that reach it are told.
    """
    monitor = Monitor(progress)
    surgery = to_surgery(
        dims, shapes, constants, freeze_defaults, inputs, outputs, rename, last_position
    )
    options = _to_options(monitor, target, only, skip, surgery, opset, growth_limit, exact)
    names = to_string(rule), None if at is None else to_string(at)
    with LoadedModel(model) as loaded, Handle(library.rg_explanation_free) as found:
        monitor.check(library.rg_explain(loaded, to_rules(rules), *names, options, found.out))
        return [_from_finding(item) for item in found.items(library.rg_explanation_at)]


def _from_finding(finding: Any) -> Finding:
    return Finding(
        fired=finding.fired,
        nodes=tuple(from_names(finding.nodes)),
        matched=finding.matched,
        file=os.fsdecode(finding.file),
        line=finding.line,
        text=from_string(finding.text),
        reason=finding.reason and from_string(finding.reason),
    )
