"""Write the table of operator signatures that ops/schema.h declares.

Usage: generate_schemas.py CONTRIB.toml OUTPUT.c
"""

import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import AttributeProto, TensorProto

KINDS = {
    "": "RG_KIND_TENSOR",
    "seq(": "RG_KIND_SEQUENCE",
    "optional(": "RG_KIND_OPTIONAL_TENSOR",
    "optional(seq(": "RG_KIND_OPTIONAL_SEQUENCE",
}
MODELLED_ATTRIBUTES = {"FLOAT", "INT", "STRING", "TENSOR", "GRAPH", "FLOATS", "INTS", "STRINGS"}
ARITIES = {"Single": "RG_REQUIRED", "Optional": "RG_OPTIONAL", "Variadic": "RG_VARIADIC"}


@dataclass(frozen=True)
class Port:
    name: str
    arity: str
    group: str | None
    types: Iterable[str]  # as ONNX spells them: "tensor(float)"


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    required: bool
    default: Any


@dataclass(frozen=True)
class Signature:
    name: str
    domain: str
    since: int
    deprecated: bool
    inputs: list[Port]
    outputs: list[Port]
    attributes: list[Attribute]


def standard_signatures() -> Iterator[Signature]:
    for schema in onnx.defs.get_all_schemas_with_history():
        yield Signature(
            schema.name,
            schema.domain,
            schema.since_version,
            schema.deprecated,
            [standard_port(port) for port in schema.inputs],
            [standard_port(port) for port in schema.outputs],
            [standard_attribute(attribute) for _, attribute in sorted(schema.attributes.items())],
        )


def standard_port(port: Any) -> Port:
    group = port.type_str if port.is_homogeneous and "(" not in port.type_str else None
    return Port(port.name, ARITIES[port.option.name], group, port.types)


def standard_attribute(attribute: Any) -> Attribute:
    default = attribute.default_value
    value = onnx.helper.get_attribute_value(default) if default.type else None
    return Attribute(attribute.name, attribute.type.name, attribute.required, value)


def contrib_signatures(path: Path) -> Iterator[Signature]:
    for op in tomllib.loads(path.read_text())["op"]:
        yield Signature(
            op["name"],
            op["domain"],
            op.get("since", 1),
            False,
            [contrib_port(text, op["types"]) for text in op["inputs"]],
            [contrib_port(text, op["types"]) for text in op["outputs"]],
            [contrib_attribute(*item) for item in sorted(op.get("attributes", {}).items())],
        )


def contrib_port(text: str, groups: dict[str, list[str]]) -> Port:
    name, group = text.split(": ")
    arity = {"?": "RG_OPTIONAL", "*": "RG_VARIADIC"}.get(name[-1], "RG_REQUIRED")
    types = [f"tensor({dtype})" for dtype in groups.get(group, [group])]
    is_tied = group in groups and arity != "RG_VARIADIC"
    return Port(name.rstrip("?*"), arity, group if is_tied else None, types)


def contrib_attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, dict):
        return Attribute(name, value["kind"].upper(), value.get("required", False), None)
    proto = onnx.helper.make_attribute(name, value)
    kind = AttributeProto.AttributeType.Name(proto.type)
    return Attribute(name, kind, False, onnx.helper.get_attribute_value(proto))


def c_port(port: Port, groups: list[str]) -> str:
    dtypes, kinds = 0, set()
    for spelling in port.types:
        match = re.fullmatch(r"((?:optional\()?(?:seq\()?)tensor\((\w+)\)+", spelling)
        kinds.add(KINDS[match[1]] if match else "RG_KIND_OTHER")
        dtypes |= 1 << TensorProto.DataType.Value(match[2].upper()) if match else 0
    group = groups.index(port.group) if port.group else -1
    kind_set = " | ".join(f"1 << {kind}" for kind in sorted(kinds))
    return f'{{"{port.name}", {port.arity}, {group}, {dtypes:#x}, {kind_set}}}'


def c_value(kind: str, value: Any) -> str:
    if kind == "STRING":
        return f'{{"{value.decode()}", {len(value)}}}'
    if kind in ("INT", "FLOAT"):
        return repr(value)
    c_type = {"INTS": "int64_t", "FLOATS": "float", "STRINGS": "rg_str"}[kind]
    items = ", ".join(c_value(kind[:-1], item) for item in value)
    return f"{{(const {c_type}[]){{{items}}}, {len(value)}}}" if value else "{0}"


def c_attribute(attribute: Attribute) -> str:
    kind = attribute.kind if attribute.kind in MODELLED_ATTRIBUTES else "OPAQUE"
    fields = f'.name = "{attribute.name}", .kind = RG_ATTR_{kind}'
    has_default = attribute.default is not None
    if has_default:
        member = kind.lower() if kind.endswith("S") else kind[0].lower()
        fields += f", .{member} = {c_value(kind, attribute.default)}"
    return f"{{{{{fields}}}, {attribute.required:d}, {has_default:d}}}"


class Arrays:
    """Names C arrays, so that the many equal ones are stored once."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], str] = {}

    def name(self, c_type: str, items: list[str]) -> str:
        if not items:
            return "NULL"
        return self.names.setdefault((c_type, ", ".join(items)), f"array{len(self.names)}")

    def definitions(self) -> list[str]:
        return [
            f"static const {c_type} {name}[] = {{{items}}};"
            for (c_type, items), name in self.names.items()
        ]


def c_signature(op: Signature, arrays: Arrays) -> str:
    groups = sorted({port.group for port in op.inputs + op.outputs if port.group})
    inputs = arrays.name("rg_port", [c_port(port, groups) for port in op.inputs])
    outputs = arrays.name("rg_port", [c_port(port, groups) for port in op.outputs])
    attributes = arrays.name("rg_attr_schema", [c_attribute(item) for item in op.attributes])
    return (
        f'    {{"{op.domain}", "{op.name}", {op.since}, {op.deprecated:d}, {inputs}, {outputs}, '
        f"{attributes}, {len(op.inputs)}, {len(op.outputs)}, {len(op.attributes)}}},"
    )


def c_newest_opsets(signatures: list[Signature]) -> list[str]:
    newest = {op.domain: op.since for op in sorted(signatures, key=lambda op: op.since)}
    newest[""] = onnx.defs.onnx_opset_version()
    return [
        "int rg_schema_newest_opset(const char *domain)\n{",
        *(f'    if (rg_streq(domain, "{d}")) return {v};' for d, v in sorted(newest.items())),
        "    return 0;\n}\n",
    ]


def main() -> None:
    contrib, output = map(Path, sys.argv[1:])
    signatures = [*standard_signatures(), *contrib_signatures(contrib)]
    signatures.sort(key=lambda op: (op.name, op.domain, op.since))
    arrays = Arrays()
    rows = [c_signature(op, arrays) for op in signatures]
    lines = [
        '#include "ir/type.h"\n#include "ops/schema.h"',
        *arrays.definitions(),
        "const rg_schema rg_schemas[] = {",
        *rows,
        "};",
        f"const size_t rg_schema_count = {len(rows)};",
        *c_newest_opsets(signatures),
    ]
    output.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
