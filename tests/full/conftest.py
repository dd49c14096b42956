import pytest

from support import packages


@pytest.fixture(scope="session")
def shell():
    return packages.shell
