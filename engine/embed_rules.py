"""Write rule files as the C table that engine/shipped.h declares.

Usage: embed_rules.py RULES_FOLDER OUTPUT.c FILE...
"""

import sys
from pathlib import Path


def entry(folder: Path, file: Path) -> str:
    text = file.read_bytes()
    escaped = "".join(f"\\{byte:03o}" for byte in text)
    return f'    {{"{file.relative_to(folder).as_posix()}", {{"{escaped}", {len(text)}}}}},'


def main() -> None:
    folder, output, *files = map(Path, sys.argv[1:])
    lines = [
        '#include "engine/shipped.h"',
        "const rg_shipped_file rg_shipped_files[] = {",
        *(entry(folder, file) for file in sorted(files)),
        "    {0},",
        "};\n",
    ]
    output.write_text("\n".join(lines))


if __name__ == "__main__":
    main()
