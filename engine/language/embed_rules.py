"""Write rule files as the C table that engine/language/shipped.h declares.

Usage: embed_rules.py RULES_FOLDER OUTPUT.c FILE...
"""

import sys
from pathlib import Path


def literal(text: bytes) -> str:
    escaped = "".join(f"\\{byte:03o}" for byte in text)
    return f'{{"{escaped}", {len(text)}}}'


def entry(folder: Path, file: Path) -> str:
    return f'    {{"{file.relative_to(folder).as_posix()}", {literal(file.read_bytes())}}},'


def main() -> None:
    folder, output, *files = map(Path, sys.argv[1:])
    lines = [
        '#include "engine/language/shipped.h"',
        "const rg_shipped_file rg_shipped_files[] = {",
        *(entry(folder, file) for file in sorted(files)),
        "    {0},",
        "};\n",
    ]
    output.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
