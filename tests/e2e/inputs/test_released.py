"""Streams that released versions of the library wrote. These files never change.

Each is a console log of tests/firmware under QEMU, with the `nm` lines of its functions and its
report. A new version of the format adds files here.
"""

import base64
import json
import pathlib

import pytest

RELEASED = pathlib.Path(__file__).parent / "released"


def as_expected(found, expected):
    """Return `found` without the members that later releases have added."""
    if isinstance(expected, dict):
        return {key: as_expected(found[key], value) for key, value in expected.items()}
    if isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_expected, found, expected))
    return found


@pytest.mark.parametrize("framing", ["text", "binary"])
@pytest.mark.parametrize("name", ["v1-chains", "v1-slices"])
def test_a_released_stream_gives_its_report(saved, name, framing):
    content = (RELEASED / f"{name}.log").read_text()
    if framing == "binary":
        content = b"".join(base64.b64decode(line[len("#BP:"):]) for line in content.split())
    recording = saved(content, (RELEASED / f"{name}.symbols").read_text())
    expected = json.loads((RELEASED / f"{name}.json").read_text())
    assert as_expected(recording.report("--sort", "comm,symbol"), expected) == expected
