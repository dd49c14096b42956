import subprocess

import pytest


@pytest.fixture(scope="session")
def shell():
    """Runs a command that must succeed, and returns its stdout."""

    def run(*command, **options):
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run
