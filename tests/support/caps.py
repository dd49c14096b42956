"""Runs the command under caps on memory, processor time and stack."""

import resource

from support import COMMAND

MB = 2**20
IS_SANITIZED = COMMAND.is_file() and b"__asan_init" in COMMAND.read_bytes()


def capped(memory=600 * MB, seconds=5, stack=MB):
    """Options for the `regraft` fixture. A sanitized command needs more than any useful cap."""

    def apply():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))

    return {"preexec_fn": apply}
