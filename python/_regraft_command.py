"""Starts the regraft command, a native program inside the package.

This stands outside the package, since importing that takes longer than many a run.
"""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "regraft", "regraft")  # noqa: PTH118, PTH120
    if sys.platform == "win32":  # where exec does not wait
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the program gets it too
        sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python has set aside
    os.execv(program, [program, *sys.argv[1:]])
