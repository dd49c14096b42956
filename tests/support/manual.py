"""Runs the examples of a page of the manual, in a folder where model.onnx is the small BERT."""

import os
import re
import shutil
import subprocess
import sys

from support import BUILD, COMMAND, EXAMPLE, ROOT


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def run_examples(page, folder, env=None):
    """The shell blocks as one script, and then the Python blocks as another."""
    shutil.copy(EXAMPLE, folder / "model.onnx")
    paths = {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}", "PYTHONPATH": str(BUILD / "python")}
    scripts = {
        ("bash", "-euc"): "".join(code_blocks(page, "sh")),
        (sys.executable, "-c"): "".join(code_blocks(page, "python")),
    }
    assert any(scripts.values())
    for interpreter, script in scripts.items():
        subprocess.run(
            [*interpreter, script], cwd=folder, env=os.environ | paths | (env or {}), check=True
        )
