"""The package's declarations are those of regraft.h, as the C compiler sees them."""

import ctypes
import re
import subprocess
import tomllib

from regraft import _library
from support import ROOT

HEADER = (ROOT / "api/regraft.h").read_text()
STRUCTS = [
    value
    for value in vars(_library).values()
    if isinstance(value, type) and issubclass(value, ctypes.Structure)
]
LISTED = [
    *(_library.Buffer, _library.AxisSize, _library.InputShape, _library.Array),
    *(_library.AxisLabel, _library.Assignment),
]


def claims():
    for prefix, members in _library.ENUMS.items():
        for number, member in enumerate(members):
            yield f"RG_{prefix}_{member.upper()} == {number}"
    for struct in STRUCTS:
        name = struct.__name__
        for field, _ in struct._fields_:
            place = getattr(struct, field)
            yield f"offsetof({name}, {field}) == {place.offset}"
            yield f"sizeof((({name} *)0)->{field}) == {place.size}"
        if struct in LISTED:
            yield f"sizeof({name}) == {ctypes.sizeof(struct)}"  # which are used in arrays


def test_structs_and_enums():
    source = HEADER + "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims())
    assert "offsetof(rg_optimize_options, target)" in source
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_functions():
    def is_pointer(kind):
        return kind in (ctypes.c_void_p, ctypes.c_char_p) or hasattr(kind, "contents")

    for name, kinds in _library.FUNCTIONS.items():
        result, parameters = re.search(rf"RG_API ([^;(]*)\b{name}\(([^)]*)\)", HEADER).groups()
        declared = [result, *(part for part in parameters.split(",") if part != "void")]
        assert ["*" in part for part in declared] == [*map(is_pointer, kinds)], name


def test_a_wheel_is_built_with_the_pinned_onnx():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    pinned = (ROOT / "requirements/build.txt").read_text().split()
    assert {*pinned} <= {line.split(";")[0] for line in project["build-system"]["requires"]}
