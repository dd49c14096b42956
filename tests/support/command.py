"""Runs the regraft command as a user would. REGRAFT_COMMAND picks the binary."""

import os
import subprocess
from itertools import count

import onnx

from support import COMMAND

# By default a sanitizer's report exits 1, which would pass for "a check said no".
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=99:allocator_may_return_null=1:quarantine_size_mb=32",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
}


class Regraft:
    """The command, run in a test's own folder."""

    def __init__(self, folder, command=COMMAND):
        self.folder, self.command = folder, command
        self._numbers = count()

    def __call__(self, *arguments, status=0, env=None, **options):
        """Returns the finished process. Its exit status must be `status`, or in that tuple."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300}
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            env=os.environ | SANITIZER_OPTIONS | (env or {}),
            errors="replace",
            **defaults | {"cwd": self.folder} | options,
        )
        allowed = status if isinstance(status, tuple) else (status,)
        assert done.returncode in allowed, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def file(self, model):
        """The path of a model that is given as a path, a ModelProto or ONNX text."""
        if isinstance(model, os.PathLike):
            return model
        path = self.folder / f"model{next(self._numbers)}.onnx"
        onnx.save(onnx.parser.parse_model(model) if isinstance(model, str) else model, path)
        return path

    def optimize(self, model, *options):
        """The optimized ModelProto."""
        output = self.folder / f"optimized{next(self._numbers)}.onnx"
        self("optimize", self.file(model), "-o", output, *options)
        return onnx.load(output)
