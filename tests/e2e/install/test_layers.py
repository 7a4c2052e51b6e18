"""The check of the host's layers fails on each kind of fault that it is there to find."""

import pathlib
import subprocess
import sys

import pytest

CHECK = pathlib.Path(__file__).resolve().parents[3] / "scripts/check_layers.py"
pytestmark = pytest.mark.once


@pytest.mark.parametrize("includes, complaint", [
    ({"export": "view", "view": "profile", "profile": "base"}, None),
    ({"base": "read"}, "base/file.c includes from read/, which is above it"),
    ({"export": "view", "view": "export"}, "view/file.c includes from export/, which is part of a"),
    ({"c2c": "profile", "profile": "library", "library": "c2c"}, "part of a cycle"),
    ({"view": "../export", "export": "view"}, "part of a cycle"),
    ({"util": "base"}, "util/ is in no row"),
])
def test_includes_must_run_one_way(tmp_path, includes, complaint):
    for folder, other in includes.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file.c").write_text(f'#include "{other}/file.h"\n')
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert done.returncode == (1 if complaint else 0)
    assert complaint in done.stderr if complaint else not done.stderr
