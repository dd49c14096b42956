"""rules/targets.yaml lets rules emit only what onnxruntime's CPU provider runs."""

from collections import defaultdict

import onnx
import pytest
import yaml
from onnxruntime.capi.onnxruntime_pybind11_state import (
    get_all_operator_schema,
    get_all_opkernel_def,
)

from support import ROOT
from support.judge import open_session

OLDEST_OPSET = 7
TARGETS = {
    entry["target"]: entry["operators"]
    for entry in yaml.safe_load((ROOT / "rules" / "targets.yaml").read_text())
}
TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}
TYPES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
TYPES |= {f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)}


def by_spelling(items, name_of):
    prefixes, found = {"": "", "com.microsoft": "ms."}, defaultdict(list)
    for item in items:
        if item.domain in prefixes:
            found[prefixes[item.domain] + name_of(item)].append(item)
    return found


SCHEMAS = by_spelling(get_all_operator_schema(), lambda schema: schema.name)
KERNELS = by_spelling(
    (kernel for kernel in get_all_opkernel_def() if kernel.provider == "CPUExecutionProvider"),
    lambda kernel: kernel.op_name,
)


def versions_in_use(operator):
    schemas = sorted(SCHEMAS[operator], key=lambda schema: schema.since_version)
    old = [schema for schema in schemas if schema.since_version <= OLDEST_OPSET]
    return [schema for schema in old[-1:] + schemas[len(old) :] if not schema.deprecated]


def working_port(schema):
    """The port whose type a target lists."""
    shared = any(port.typeStr == schema.outputs[0].typeStr for port in schema.inputs)
    return schema.outputs[0] if shared or not schema.inputs else schema.inputs[0]


def kernels_of(operator, schema):
    return [
        kernel
        for kernel in KERNELS[operator]
        if kernel.version_range[0] <= schema.since_version <= kernel.version_range[1]
    ]


def has_kernel(operator, schema, dtype):
    port = working_port(schema)
    accepted = {
        name
        for kernel in kernels_of(operator, schema)
        for name in kernel.type_constraints.get(port.typeStr, port.types)
    }
    # Where it has no kernel for float16, onnxruntime casts to float and back.
    return dtype in accepted or (dtype == "tensor(float16)" and "tensor(float)" in accepted)


def is_function(schema):
    """onnxruntime expands a standard operator that it has no kernel for, if ONNX says how."""
    if schema.domain:
        return False
    standard = onnx.defs.get_schema(schema.name, schema.since_version)
    return standard.has_function or standard.has_context_dependent_function


def spelled(name):
    return f"tensor({TYPES.get(name, name)})"


@pytest.mark.parametrize("target", ["onnx", "onnxruntime"])
def test_every_listed_type_has_a_kernel_in_every_version(target):
    missing = [
        f"{operator}-{schema.since_version} {name}"
        for operator, names in TARGETS[target].items()
        for schema in versions_in_use(operator)
        if kernels_of(operator, schema) or not (is_function(schema) or operator == "Constant")
        for name in names
        if spelled(name) in working_port(schema).types
        and not has_kernel(operator, schema, spelled(name))
    ]
    assert not missing


@pytest.mark.parametrize("target", TARGETS)
def test_every_listed_type_is_allowed_by_some_version(target):
    unknown = [
        f"{operator} {name}"
        for operator, names in TARGETS[target].items()
        for name in names
        if spelled(name) not in str([working_port(schema).types for schema in SCHEMAS[operator]])
    ]
    assert not unknown


@pytest.mark.parametrize("call", ["HardSwish(x)", "Mish(x)", "Swish(x)", "CastLike(x, x)"])
def test_functions_without_a_kernel_load(call):
    operator = call.partition("(")[0]
    for name in TARGETS["onnx"][operator]:
        kind = TYPES.get(name, name)
        for schema in versions_in_use(operator):
            head = f'<ir_version: 10, opset_import: ["": {schema.since_version}]>'
            text = f"{head} g ({kind}[2] x) => ({kind}[2] y) {{ y = {call} }}"
            assert open_session(onnx.parser.parse_model(text))
