"""regraft.h for ctypes. A test has the C compiler confirm each struct, enum and function here."""

import ctypes
import sys
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

# The members of each enum, in order, by the prefix of their C names.
ENUMS = {
    "STATUS": ("ok", "invalid", "unsupported", "memory", "cancelled", "refuted"),
    "WEIGHTS": ("auto", "inline", "external", "keep"),
    "VERIFY": ("rewrites", "off", "model"),
    "BACKEND": ("cpu", "cuda"),
    "LISTING": ("short", "full", "none"),
    "REPORT": ("json", "html"),
    "TEST": ("passed", "failed", "unchecked"),
}


def _struct(c_name: str, /, **fields: Any) -> Any:
    return type(c_name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Names = POINTER(c_char_p)
Buffer = _struct("rg_buffer", data=c_void_p, size=c_size_t)
AxisSize = _struct("rg_axis_size", name=c_char_p, size=c_int64)
InputShape = _struct("rg_input_shape", name=c_char_p, rank=c_size_t, sizes=POINTER(c_int64))
AxisLabel = _struct("rg_axis_label", name=c_char_p, axis=c_size_t, label=c_char_p)
Assignment = _struct("rg_assignment", name=c_char_p, value=c_char_p)
Array = _struct(
    "rg_array", name=c_char_p, type=c_int32, rank=c_size_t, sizes=POINTER(c_int64), data=c_void_p
)

Progress = _struct("rg_progress", phase=c_char_p, done=c_uint64, total=c_uint64)
OnProgress = CFUNCTYPE(None, c_void_p, POINTER(Progress))
IsCancelled = CFUNCTYPE(c_bool, c_void_p)
Runner = CFUNCTYPE(c_void_p, c_void_p, c_void_p, POINTER(Array), POINTER(POINTER(Array)))
Monitor = _struct("rg_monitor", on_progress=OnProgress, is_cancelled=IsCancelled, context=c_void_p)

RulesOptions = _struct("rg_rules_options", size=c_size_t, no_builtin_rules=c_bool)
DescribeOptions = _struct("rg_describe_options", size=c_size_t, listing=c_int)
SaveOptions = _struct(
    "rg_save_options", size=c_size_t, monitor=Monitor, weights=c_int, report=c_void_p
)
OptimizeOptions = _struct(
    "rg_optimize_options",
    size=c_size_t,
    monitor=Monitor,
    target=c_char_p,
    only=Names,
    skip=Names,
    dims=POINTER(AxisSize),
    shapes=POINTER(InputShape),
    opset=c_int,
    verify=c_int,
    backend=c_int,
    strict=c_bool,
    growth_limit=c_int64,
    exact=c_bool,
    inputs=Names,
    outputs=Names,
    rename=POINTER(Assignment),
    set=POINTER(Assignment),
    set_arrays=POINTER(Array),
    labels=POINTER(AxisLabel),
    freeze_defaults=c_bool,
    check_inputs=POINTER(Array),
    check_input_folder=c_char_p,
    last_position=Names,
    dtype=c_char_p,
    convert_io=c_bool,
    tolerance=c_double,
)
TestOptions = _struct(
    "rg_test_options",
    size=c_size_t,
    monitor=Monitor,
    guards=c_bool,
    only=Names,
    save=c_char_p,
    tries=c_int64,
)
RunOptions = _struct(
    "rg_run_options",
    size=c_size_t,
    monitor=Monitor,
    backend=c_int,
    check_shapes=c_bool,
    inputs=POINTER(Array),
    input_folder=c_char_p,
    output_folder=c_char_p,
    rules=c_void_p,
)
VerifyOptions = _struct(
    "rg_verify_options",
    size=c_size_t,
    monitor=Monitor,
    backend=c_int,
    inputs=POINTER(Array),
    input_folder=c_char_p,
    dims=POINTER(AxisSize),
    save_inputs=c_char_p,
    run=Runner,
    run_context=c_void_p,
    rules=c_void_p,
    shapes=POINTER(InputShape),
    labels=POINTER(AxisLabel),
)

RuleInfo = _struct("rg_rule_info", name=c_char_p, doc=c_char_p, file=c_char_p, line=c_int)
Finding = _struct(
    "rg_finding",
    fired=c_bool,
    nodes=Names,
    matched=c_size_t,
    file=c_char_p,
    line=c_int,
    text=c_char_p,
    reason=c_char_p,
)
RuleTest = _struct(
    "rg_rule_test",
    rule=c_char_p,
    kind=c_char_p,
    text=c_char_p,
    file=c_char_p,
    line=c_int,
    outcome=c_int,
    detail=c_char_p,
)
Placement = _struct(
    "rg_placement", device=c_char_p, on_device=c_uint64, on_cpu=c_uint64, cpu_operators=Names
)
Verification = _struct(
    "rg_verification",
    difference=c_char_p,
    trials=c_size_t,
    placement=POINTER(Placement),
    notes=c_char_p,
)
OutputComparison = _struct(
    "rg_output_comparison", name=c_char_p, absolute=c_double, relative=c_double, agrees=c_bool
)

_P = c_void_p  # a handle, an error, or where to put either

# The result of each function, then its parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "rg_version": (c_char_p,),
    "rg_error_status": (c_int, _P),
    "rg_error_message": (c_char_p, _P),
    "rg_error_free": (None, _P),
    "rg_buffer_free": (None, _P),
    "rg_model_load": (_P, c_char_p, _P),
    "rg_model_load_memory": (_P, c_char_p, c_size_t, c_char_p, _P),
    "rg_model_describe": (_P, _P, POINTER(DescribeOptions), _P),
    "rg_model_prepare_save": (_P, _P, c_char_p, POINTER(SaveOptions)),
    "rg_model_save": (_P, _P, c_char_p, POINTER(SaveOptions)),
    "rg_model_save_memory": (_P, _P, POINTER(SaveOptions), _P),
    "rg_model_free": (None, _P),
    "rg_rules_new": (_P, POINTER(RulesOptions), _P),
    "rg_rules_add": (_P, _P, c_char_p),
    "rg_rules_add_text": (_P, _P, c_char_p, c_char_p),
    "rg_rules_at": (POINTER(RuleInfo), _P, c_size_t),
    "rg_rules_free": (None, _P),
    "rg_rules_test": (_P, _P, POINTER(TestOptions), _P),
    "rg_rule_tests_at": (POINTER(RuleTest), _P, c_size_t),
    "rg_rule_tests_free": (None, _P),
    "rg_optimize": (_P, _P, _P, POINTER(OptimizeOptions), _P),
    "rg_report_render": (_P, _P, c_int, _P),
    "rg_report_free": (None, _P),
    "rg_explain": (_P, _P, _P, c_char_p, c_char_p, POINTER(OptimizeOptions), _P),
    "rg_explanation_at": (POINTER(Finding), _P, c_size_t),
    "rg_explanation_free": (None, _P),
    "rg_run": (_P, _P, POINTER(RunOptions), _P),
    "rg_outputs_at": (POINTER(Array), _P, c_size_t),
    "rg_outputs_free": (None, _P),
    "rg_verify": (_P, _P, _P, POINTER(VerifyOptions), _P),
    "rg_verification_output": (POINTER(OutputComparison), _P, c_size_t),
    "rg_verification_free": (None, _P),
}

_ENDING = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")

library = ctypes.CDLL(str(Path(__file__).with_name(f"libregraft.{_ENDING}")))
for _name, (_result, *_parameters) in FUNCTIONS.items():
    getattr(library, _name).restype = _result
    getattr(library, _name).argtypes = _parameters
