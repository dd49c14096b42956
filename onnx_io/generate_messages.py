"""Write ONNX's messages as protobuf-c's structs and descriptors.

protoc-c would write the same, but it is a C++ program that pip cannot install. This knows only as
much of proto2 as onnx-ml.proto uses.

Usage: generate_messages.py FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

SCALARS = {
    Field.TYPE_INT32: "int32_t",
    Field.TYPE_INT64: "int64_t",
    Field.TYPE_UINT64: "uint64_t",
    Field.TYPE_FLOAT: "float",
    Field.TYPE_DOUBLE: "double",
    Field.TYPE_BOOL: "protobuf_c_boolean",
    Field.TYPE_BYTES: "ProtobufCBinaryData",
    Field.TYPE_STRING: "char *",
}


def type_name(path: str) -> str:
    """.onnx.TypeProto.Map gives Onnx__TypeProto__Map."""
    return "__".join(part[0].upper() + part[1:] for part in path.split(".")[1:])


def prefix(path: str) -> str:
    """.onnx.TypeProto.Map gives onnx__type_proto__map."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type_name(path)).lower()


def walk(messages: Any, scope: str) -> Iterator[tuple[str, Any]]:
    for message in messages:
        yield f"{scope}.{message.name}", message
        yield from walk(message.nested_type, f"{scope}.{message.name}")


def c_type(field: Any) -> str:
    if field.type == Field.TYPE_MESSAGE:
        return f"{type_name(field.type_name)} *"
    return type_name(field.type_name) if field.type == Field.TYPE_ENUM else SCALARS[field.type]


def quantifier(message: Any, field: Any) -> str | None:
    """The member that says whether, or how often, the field is there. A pointer needs none."""
    if field.HasField("oneof_index"):
        return f"{message.oneof_decl[field.oneof_index].name}_case"
    if field.label == Field.LABEL_REPEATED:
        return f"n_{field.name}"
    return None if c_type(field).endswith("*") else f"has_{field.name}"


def enum(name: str, members: dict[str, int]) -> str:
    """A field holds whatever number the file has, so the type is that of any enum on the wire."""
    listed = ", ".join(f"{member.upper()} = {number}" for member, number in members.items())
    return f"enum {{ {listed} }};\ntypedef int32_t {name};"


def declarations(path: str, message: Any) -> Iterator[str]:
    yield f"typedef struct {type_name(path)} {type_name(path)};"
    yield f"extern const ProtobufCMessageDescriptor {prefix(path)}__descriptor;"
    for inner in message.enum_type:
        scope = f"{path}.{inner.name}"
        yield enum(type_name(scope), {f"{prefix(scope)}__{v.name}": v.number for v in inner.value})
    for oneof in message.oneof_decl:
        scope = f"{prefix(path)}__{oneof.name}"
        cases = {f"{scope}_{field.name}": field.number for field in choices(message, oneof)}
        yield enum(f"{type_name(path)}__{oneof.name.title()}Case", {f"{scope}__not_set": 0} | cases)


def choices(message: Any, oneof: Any) -> list[Any]:
    return [field for field in message.field if quantifier(message, field) == f"{oneof.name}_case"]


def struct(path: str, message: Any) -> Iterator[str]:
    yield f"struct {type_name(path)} {{\n    ProtobufCMessage base;"
    for field in message.field:
        if field.label == Field.LABEL_REPEATED:
            yield f"    size_t n_{field.name};\n    {c_type(field)} *{field.name};"
        elif not field.HasField("oneof_index"):
            if quantifier(message, field):
                yield f"    protobuf_c_boolean has_{field.name};"
            yield f"    {c_type(field)} {field.name};"
    for oneof in message.oneof_decl:
        yield f"    {type_name(path)}__{oneof.name.title()}Case {oneof.name}_case;"
        members = " ".join(f"{c_type(field)} {field.name};" for field in choices(message, oneof))
        yield f"    union {{ {members} }};"
    yield "};"


def field_descriptor(path: str, message: Any, field: Any) -> str:
    if field.HasField("default_value"):
        raise NotImplementedError(f"{path}.{field.name} has a default")
    members = {
        "name": f'"{field.name}"',
        "id": field.number,
        "label": f"PROTOBUF_C_{Field.Label.Name(field.label)}",
        "type": f"PROTOBUF_C_{Field.Type.Name(field.type)}",
        "offset": f"offsetof({type_name(path)}, {field.name})",
    }
    if member := quantifier(message, field):
        members["quantifier_offset"] = f"offsetof({type_name(path)}, {member})"
    if field.type == Field.TYPE_MESSAGE:
        members["descriptor"] = f"&{prefix(field.type_name)}__descriptor"
    if field.options.packed:
        members["flags"] = "PROTOBUF_C_FIELD_FLAG_PACKED"
    if field.HasField("oneof_index"):
        members["flags"] = "PROTOBUF_C_FIELD_FLAG_ONEOF"
    return "    {" + ", ".join(f".{name} = {value}" for name, value in members.items()) + "},"


def descriptor(path: str, message: Any) -> Iterator[str]:
    name, own = type_name(path), prefix(path)
    fields = sorted(message.field, key=lambda field: field.number)
    numbers = [field.number for field in fields]
    runs = [f"{{{number}, {i}}}" for i, number in enumerate(numbers) if number - 1 not in numbers]
    yield f"static const ProtobufCFieldDescriptor {own}__fields[] = {{"
    yield from (field_descriptor(path, message, field) for field in fields)
    yield f"""}};
static const ProtobufCIntRange {own}__ranges[] = {{{", ".join(runs)}, {{0, {len(fields)}}}}};
static void {own}__init(ProtobufCMessage *message)
{{
    memset(message, 0, sizeof({name}));
    message->descriptor = &{own}__descriptor;
}}
const ProtobufCMessageDescriptor {own}__descriptor = {{
    .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC, .name = "{path[1:]}",
    .short_name = "{message.name}", .sizeof_message = sizeof({name}),
    .n_fields = {len(fields)}, .fields = {own}__fields,
    .n_field_ranges = {len(runs)}, .field_ranges = {own}__ranges, .message_init = {own}__init,
}};"""


def main() -> None:
    file = FileDescriptorProto.FromString(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
    messages = list(walk(file.message_type, f".{file.package}"))
    header = ["#pragma once", "#include <protobuf-c/protobuf-c.h>"]
    source = ['#include "onnx-ml.pb-c.h"', "#include <string.h>"]
    for lines, part in (header, declarations), (header, struct), (source, descriptor):
        for path, message in messages:
            lines += part(path, message)
    for ending, lines in ("h", header), ("c", source):
        Path(sys.argv[1], f"onnx-ml.pb-c.{ending}").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
