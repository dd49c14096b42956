"""Running a model, and comparing two."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from regraft import _library
from regraft._calls import Handle, Monitor, Progress
from regraft._convert import PathLike, from_names, from_string, to_dims, to_enum
from regraft._errors import UnsupportedError
from regraft._library import library
from regraft._models import LoadedModel, Model
from regraft._report import Placement
from regraft._rules import RuleSources, to_rules
from regraft._surgery import Shapes, to_shapes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def run(
    model: Model,
    inputs: Mapping[str, ArrayLike],
    *,
    rules: RuleSources = (),
    backend: Literal["cpu", "cuda"] = "cpu",
    base_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> dict[str, NDArray[Any]]:
    """Computes a model's outputs, by name and in its order, with regraft's own evaluator.

    `rules` may declare operators that the model uses.
    """
    from regraft._arrays import from_arrays, to_arrays

    monitor = Monitor(progress)
    declaring = to_rules(rules) if rules else None
    options = monitor.options(
        _library.RunOptions,
        inputs=to_arrays(inputs),
        backend=to_enum("BACKEND", backend),
        rules=declaring and declaring.address,
    )
    with LoadedModel(model, base_dir) as loaded, Handle(library.rg_outputs_free) as outputs:
        monitor.check(library.rg_run(loaded, options, outputs.out))
        return from_arrays(outputs.items(library.rg_outputs_at))


@dataclass(frozen=True)
class OutputComparison:
    """The largest difference between two elements of one output, over all trials."""

    name: str
    absolute: float
    relative: float
    agrees: bool


@dataclass(frozen=True)
class Verification:
    """True if the models agree. Otherwise `difference` says how they differ.

    `notes` has a line for each thing that an agreement does not cover.
    """

    difference: str | None
    trials: int
    outputs: tuple[OutputComparison, ...]
    placement: Placement | None
    notes: str | None

    def __bool__(self) -> bool:
        return self.difference is None


def verify(
    first: Model,
    second: Model,
    inputs: Mapping[str, ArrayLike] | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    shapes: Shapes | None = None,
    rules: RuleSources = (),
    backend: Literal["cpu", "cuda", "onnxruntime"] = "cpu",
    base_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Runs two models and compares their outputs: a numeric test, not a proof.

    Without `inputs`, several sets are generated, in which `dims` and `shapes` fix sizes.
    `rules` may declare operators that the models use.
    Models that differ are a result. UnsupportedError means that they could not be compared.
    """
    monitor = Monitor(progress)
    declaring = to_rules(rules) if rules else None
    options = monitor.options(
        _library.VerifyOptions,
        rules=declaring and declaring.address,
        dims=to_dims(dims),
        **to_shapes({} if shapes is None else shapes),
        backend=to_enum("BACKEND", backend, "onnxruntime"),
    )
    if inputs is not None:
        from regraft._arrays import to_arrays

        options.inputs = to_arrays(inputs)
    with LoadedModel(first, base_dir) as one, LoadedModel(second, base_dir) as other:
        if backend == "onnxruntime":
            options.run = _onnxruntime_runner(monitor, one, other)
        with Handle(library.rg_verification_free) as result:
            monitor.check(library.rg_verify(one, other, options, result.out))
            return _from_verification(result)


def _onnxruntime_runner(monitor: Monitor, first: LoadedModel, second: LoadedModel) -> Any:
    try:
        from regraft._onnxruntime import Runtime
    except ModuleNotFoundError as missing:
        raise UnsupportedError("this backend needs `pip install onnxruntime`") from missing
    return _library.Runner(Runtime(monitor, first, second).run)


def _from_placement(placement: Any) -> Placement:
    return Placement(
        device=from_string(placement.device),
        on_device=placement.on_device,
        on_cpu=placement.on_cpu,
        cpu_operators=from_names(placement.cpu_operators),
    )


def _from_verification(result: Handle) -> Verification:
    head = result.view(_library.Verification)
    return Verification(
        difference=head.difference and from_string(head.difference),
        trials=head.trials,
        notes=head.notes and from_string(head.notes),
        placement=_from_placement(head.placement.contents) if head.placement else None,
        outputs=tuple(
            OutputComparison(
                name=from_string(output.name),
                absolute=output.absolute,
                relative=output.relative,
                agrees=output.agrees,
            )
            for output in result.items(library.rg_verification_output)
        ),
    )
