import pytest

from heaps import build


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return build("gcc", "planted.c", tmp_path_factory.mktemp("programs") / "planted")
