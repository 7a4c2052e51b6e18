"""Running the build tools and QEMU."""

import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def output_of(*command: str | pathlib.Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=900,
                          stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed with status {done.returncode}:\n"
                 f"{done.stdout[-4000:]}{done.stderr}")
    return done.stdout


def section_sizes(image: pathlib.Path) -> dict[str, int]:
    rows = (line.split() for line in output_of("arm-none-eabi-size", "-A", image).splitlines())
    return {row[0]: int(row[1]) for row in rows if row and row[0].startswith(".")}
