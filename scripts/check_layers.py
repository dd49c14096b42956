#!/usr/bin/env python3
"""Checks that includes respect the layering of docs/architecture.md.

It also refuses a type name that is defined twice, so that a search for one finds one thing.

usage: check_layers.py [ROOT]
"""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# A layer may include itself and those of a lower level.
LEVELS = {
    "base": 0,
    "ir": 1,
    "ops": 2,
    "onnx_io": 3,
    "engine": 3,
    "backend_cuda": 3,
    "verify": 4,
    "api": 5,
    "cli": 6,
    "python": 6,
}

# Inside these layers, a folder may include only itself and those before it. "." is the loose files.
INNER_ORDER = {
    "ops": [".", "kernels", "geometry", "interpreter", "families"],
    "engine": [
        "analysis",
        "edit",
        "language",
        "surgery",
        "narrow",
        "match",
        "rewrite",
        "passes",
        ".",
    ],
    "verify": ["inputs", "compare", "rewrites", "replay", "narrow", ".", "rules"],
}
CLIENTS = {"cli", "python"}
PUBLIC_HEADER = "api/regraft.h"

# The platform layer's interface, which the command may use too, and its side for each system.
SYSTEM_INTERFACE = r"base/system/\w+\.h"
SYSTEM_SIDES = r"base/system/\w+/.*"

# Those of ISO C that every system has, and that mean the same on each.
PORTABLE = (
    r"(assert|complex|ctype|errno|fenv|float|inttypes|limits|math|setjmp|string"
    r"|std(align|arg|atomic|bool|def|int|io|lib|noreturn))\.h"
)

# A library's headers, and the only files that may see them, directly or through other headers.
CONFINED = {
    r"protobuf-c/.*|.*\.pb-c\.h": r"onnx_io/.*",
    r"yaml\.h": r"engine/language/document.c",
    r"jansson\.h": r"api/.*",
    r"zlib\.h": r"onnx_io/npz\.c",
    r"xxhash\.h": r"(base|ir)/.*",
    r"(cuda|cublas|cudnn|nvrtc).*\.h": r"backend_cuda/.*",
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
TYPEDEF = re.compile(r"^(?:\}|typedef (?!(?:struct|union) (\w+) \1;)[^{;\n]*?) \**(\w+);", re.M)
SUFFIXES = {".c", ".h", ".cu", ".cuh"}

Includes = dict[str, dict[str, int]]  # for each file, the line on which it includes each header


def source_files(root: Path, folders: Iterable[str]) -> list[Path]:
    return sorted(p for top in folders for p in root.glob(f"{top}/**/*") if p.suffix in SUFFIXES)


def read_includes(root: Path) -> Includes:
    includes: Includes = {}
    for path in source_files(root, LEVELS):
        name = path.relative_to(root).as_posix()
        includes[name] = {}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if match := INCLUDE.match(line):
                beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
                includes[name][beside if (root / beside).is_file() else match[1]] = number
    return includes


def reached_from(header: str, includes: Includes) -> list[str]:
    reached = [header]
    for name in reached:
        reached += [other for other in includes.get(name, {}) if other not in reached]
    return reached


def inner_fault(file: str, header: str) -> str | None:
    layer = file.split("/")[0]
    order = INNER_ORDER.get(layer)
    if not order:
        return None
    own, other = (name.split("/")[1] if name.count("/") > 1 else "." for name in (file, header))
    for folder in (own, other):
        if folder not in order:
            return f"{layer}/{folder} has no place in INNER_ORDER"
    is_allowed = order.index(other) <= order.index(own)
    return None if is_allowed else f"{layer}/{other} is not below {layer}/{own}"


def layering_fault(file: str, header: str) -> str | None:
    layer, other = file.split("/")[0], header.split("/")[0]
    if other not in LEVELS or re.fullmatch(SYSTEM_SIDES, header):
        is_open = any(re.fullmatch(pattern, header) for pattern in (PORTABLE, *CONFINED))
        is_allowed = is_open or re.fullmatch(SYSTEM_SIDES, file)
        return None if is_allowed else "the system's headers are only for base/system/*/"
    if file == PUBLIC_HEADER:
        return "the public header must stand alone"
    if other == layer:
        return inner_fault(file, header)
    if layer in CLIENTS:
        is_public = header == PUBLIC_HEADER or re.fullmatch(SYSTEM_INTERFACE, header)
        return None if is_public else f"{layer} may use only {PUBLIC_HEADER} and base/system"
    return None if LEVELS[other] < LEVELS[layer] else f"{other} is not below {layer}"


def find_faults(includes: Includes) -> Iterator[str]:
    for file, headers in includes.items():
        for header, line in headers.items():
            place = f"{file}:{line}: includes {header}"
            if fault := layering_fault(file, header):
                yield f"{place}, but {fault}"
            for reached in reached_from(header, includes):
                for library, users in CONFINED.items():
                    if re.fullmatch(library, reached) and not re.fullmatch(users, file):
                        yield f"{place}, but {reached} is only for {users}"


def repeated_types(root: Path) -> Iterator[str]:
    homes: dict[str, Path] = {}
    for path in source_files(root, [*LEVELS, "tests", "bench"]):
        for match in TYPEDEF.finditer(path.read_text()):
            file = path.relative_to(root)
            if homes.setdefault(match[2], file) != file:
                yield f"{file}: defines the type {match[2]}, as {homes[match[2]]} does"


def main() -> int:
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]
    includes = read_includes(root)
    faults = list(find_faults(includes)) if includes else ["no source files were found"]
    faults += repeated_types(root)
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
