"""ops/contrib.toml says what onnxruntime itself declares."""

import runpy

import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from support import ROOT

GENERATOR = runpy.run_path(str(ROOT / "ops" / "generate_schemas.py"))
SIGNATURES = list(GENERATOR["contrib_signatures"](ROOT / "ops" / "contrib.toml"))
SCHEMAS = {(op.domain, op.name, op.since_version): op for op in get_all_operator_schema()}


def our_port(port):
    return port.name, port.arity, port.group, set(port.types)


def their_port(port):
    group = None if "(" in port.typeStr or port.option.name == "Variadic" else port.typeStr
    return port.name, GENERATOR["ARITIES"][port.option.name], group, set(port.types)


def their_attribute(attribute):
    default = onnx.AttributeProto.FromString(attribute._default_value)
    value = onnx.helper.get_attribute_value(default) if default.type else None
    return attribute.type.name, attribute.required, value


@pytest.mark.parametrize("ours", SIGNATURES, ids=lambda op: f"{op.name}-{op.since}")
def test_signature_agrees_with_onnxruntime(ours):
    theirs = SCHEMAS[ours.domain, ours.name, ours.since]
    assert list(map(our_port, ours.inputs)) == list(map(their_port, theirs.inputs))
    assert list(map(our_port, ours.outputs)) == list(map(their_port, theirs.outputs))
    assert {a.name: (a.kind, a.required, a.default) for a in ours.attributes} == {
        name: their_attribute(attribute) for name, attribute in theirs.attributes.items()
    }
