"""Recordings that released versions made. These files never change.

Each has the answers that it gave, and one from firmware has the `nm` lines of its functions. A new
format, version or kind of record adds files here.
"""

import base64
import json
import pathlib

import pytest

from support.command import bareperf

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


@pytest.mark.parametrize("recording", sorted(RELEASED.glob("*.data")), ids=lambda path: path.stem)
def test_a_released_recording_gives_its_answers(tmp_path, recording):
    """Its JSON file has the answer to each command line."""
    symbols = recording.with_suffix(".symbols")
    names = ["--symbols", symbols] if symbols.exists() else ["--sysroot", tmp_path]
    answers = json.loads(recording.with_suffix(".json").read_text())
    assert answers
    for line, expected in answers.items():
        said = bareperf(*line.split(), "-i", recording, *names, "--format", "json").stdout
        assert as_expected(json.loads(said), expected) == expected, line
