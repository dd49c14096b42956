"""Writes rule files, and small models to try them on."""

from textwrap import dedent

import yaml


def write(regraft, text, name="mine.yaml"):
    """`text` is YAML, or a list of entries."""
    if not isinstance(text, str):
        text = yaml.safe_dump(text, sort_keys=False)
    (regraft.folder / name).write_text(dedent(text).lstrip("\n"))
    return name


def rule(match, emit, where=(), name="mine", **more):
    return {"rule": name, "match": match, "where": list(where), "emit": emit, **more}


def model(signature, body, opset=17, **domains):
    """ONNX text for a graph such as `(float[2] x) => (float[2] y)`."""
    imports = ", ".join(f'"{name}": {version}' for name, version in {"": opset, **domains}.items())
    return f"<ir_version: 8, opset_import: [{imports}]> g {signature} {{\n{body}\n}}"
