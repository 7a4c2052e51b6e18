#!/usr/bin/python3
"""Write the target library as one source file and its public headers, for a project with no CMake.

The source holds every architecture, and the compiler's own macros choose among them.
"""

import argparse
import pathlib
import re
import shutil

ROOT = pathlib.Path(__file__).resolve().parent.parent
TARGET = ROOT / "target"
INCLUDE = re.compile(r'^#include "([^"]+)".*\n', re.MULTILINE)
ARCH_HEADER = "bareperf_arch.h"
ARCH_CONDITIONS = {
    "aarch64": "defined(__aarch64__)",
    "cortex_m": "defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'",
    "armv7a": "defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'A'",
    "riscv": "defined(__riscv)",
}
# The other kernels build the library inside their own trees.
KERNELS = ["baremetal", "freertos", "none"]
BANNER = """\
/*
 * The bareperf target library, written by `make bundle`. Do not edit it.
 * bareperf_options.h lists the options, and LICENSE has the terms.
 */
"""


def by_architecture(texts: dict[str, str]) -> str:
    branches = "#el".join(f"if {ARCH_CONDITIONS[arch]}\n{text}" for arch, text in texts.items())
    return f'\n#{branches}#else\n#error "bareperf has no port for this processor"\n#endif\n'


class Amalgamation:
    """Puts each private header once, before the first file that includes it."""

    def __init__(self, public: list[pathlib.Path]) -> None:
        self.public = public
        self.written: set[pathlib.Path] = set()

    def find_private(self, name: str, includer: pathlib.Path) -> pathlib.Path | None:
        for folder in (includer.parent, TARGET, ROOT / "format"):
            path = (folder / name).resolve()
            if path.is_file() and path not in self.public:
                return path
        return None

    def text_of(self, path: pathlib.Path) -> str:
        if path in self.written:
            return ""
        self.written.add(path)
        before = []

        def hoist(include: re.Match[str]) -> str:
            if include[1] == ARCH_HEADER:
                before.append(by_architecture({
                    arch: self.text_of(TARGET / "arch" / arch / ARCH_HEADER)
                    for arch in ARCH_CONDITIONS}))
            elif header := self.find_private(include[1], path):
                before.append(self.text_of(header))
            else:
                before.append(include[0])
            return ""

        body = INCLUDE.sub(hoist, path.read_text())
        return f"{''.join(before)}\n/* ======== {path.relative_to(ROOT)} ======== */\n{body}"

    def sources_in(self, *folders: pathlib.Path) -> str:
        return "".join(self.text_of(path) for folder in folders
                       for path in sorted(folder.glob("*.c")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--os", choices=KERNELS, default="baremetal")
    parser.add_argument("--shell", choices=["ON", "OFF"], default="OFF")
    arguments = parser.parse_args()

    arch_folders = {arch: TARGET / "arch" / arch for arch in ARCH_CONDITIONS}
    folders = [TARGET / "core", TARGET / "pmu", TARGET / "transport", TARGET / "libc"]
    folders += [TARGET / "os" / arguments.os] if arguments.os != "none" else []
    folders += [TARGET / "shell"] if arguments.shell == "ON" else []
    public = sorted((ROOT / "include").glob("*.h")) + [
        header for folder in (*folders, *arch_folders.values())
        for header in folder.glob("bareperf_*.h") if header.name != ARCH_HEADER]

    whole = Amalgamation(public)
    source = BANNER + whole.sources_in(*folders)
    source += by_architecture({arch: whole.sources_in(folder)
                               for arch, folder in arch_folders.items()})

    arguments.folder.mkdir(parents=True, exist_ok=True)
    (arguments.folder / "bareperf.c").write_text(source)
    for path in (*public, ROOT / "LICENSE"):
        shutil.copy(path, arguments.folder)


if __name__ == "__main__":
    main()
