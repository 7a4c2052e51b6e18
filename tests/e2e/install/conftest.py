import pytest

from support.command import BUILD_DIR, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `make install` gives, moved afterwards, since no path may be built in."""
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", BUILD_DIR, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "prefix")
