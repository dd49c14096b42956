"""Optimizing, and asking what one rule did meanwhile."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from regraft import _library
from regraft._calls import Handle, Monitor, Progress, take_bytes
from regraft._convert import (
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
from regraft._models import LoadedModel, Model
from regraft._result import Result
from regraft._rules import RuleSources, to_rules
from regraft._surgery import Shapes, to_surgery

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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
    check_inputs: Mapping[str, ArrayLike] | PathLike | None = None,
    strict: bool = False,
    backend: Literal["cpu", "cuda"] = "cpu",
    weights: Literal["auto", "inline", "external", "keep"] = "auto",
    base_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Makes a simpler model that computes the same thing, in memory or in the file `output`.

    `model` is a path, bytes, an onnx.ModelProto, an onnx_ir.Model, torch's ONNXProgram or a Result,
    and is not changed. If it is in memory, `base_dir` has the external data that it has not loaded.

    The other options are those of the command `regraft optimize`, with `inputs`, `outputs` and
    `constants` for --from, --to and --set, and `check_inputs`, which may also be arrays by name,
    for --inputs. `progress(phase, done, total)` is called now and then, and may raise to cancel
    the work.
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
    with LoadedModel(model, base_dir) as loaded:
        if output is not None:
            monitor.check(library.rg_model_prepare_save(loaded, to_path(output), saving))
        monitor.check(library.rg_optimize(loaded, to_rules(rules), options, report.out))
        saving.report = report.address
        return Result(_save(loaded, output, saving, monitor), report)


@dataclass(frozen=True)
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
    base_dir: PathLike | None = None,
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
    with LoadedModel(model, base_dir) as loaded, Handle(library.rg_explanation_free) as found:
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
