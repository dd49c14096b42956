"""Write rule files as the C table that engine/language/shipped.h declares.

Usage: embed_rules.py RULES_FOLDER OUTPUT.c FILE...
"""

import re
import sys
from pathlib import Path

EXAMPLES_AND_COMMENTS = re.compile(rb"^  (fires|skips):\n(    .*\n)+|^#.*\n", re.MULTILINE)


def literal(text: bytes) -> str:
    escaped = "".join(f"\\{byte:03o}" for byte in text)
    return f'{{"{escaped}", {len(text)}}}'


def entry(folder: Path, file: Path) -> str:
    text = file.read_bytes()
    brief = EXAMPLES_AND_COMMENTS.sub(lambda found: b"\n" * found[0].count(b"\n"), text)
    return f'    {{"{file.relative_to(folder).as_posix()}", {literal(text)}, {literal(brief)}}},'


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
