"""The release of onnxruntime that is installed, for tests that also run on older ones."""

import onnxruntime
import pytest


def numbers(release):
    return tuple(map(int, str(release).split(".")))


def is_at_least(release):
    return numbers(onnxruntime.__version__) >= numbers(release)


def skip_before(release):
    if not is_at_least(release):
        pytest.skip(f"needs onnxruntime {release}")
