"""The vendor-style firmware of tests/firmware/plain, with the profiler added as the manual says."""

import re
import shutil

from support import firmware, qemu
from support.command import ROOT, run

CORTEX_M3 = ["-mcpu=cortex-m3", "-mthumb"]
GCC = ["arm-none-eabi-gcc", *CORTEX_M3]


def code_block(language, page="firmware-quick-start"):
    """Return the page's first block in that language."""
    text = (ROOT / f"docs/{page}.md").read_text()
    return re.search(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)[1]


def append(path, text):
    path.write_text(path.read_text() + text)


def copy_to(folder):
    project = shutil.copytree(ROOT / "tests/firmware/plain", folder / "project")
    (project / "profiler.c").write_text(code_block("c"))
    run([ROOT / "scripts/bundle.py", project / "library"])
    return project


def build(project, main, *flags, compiler=GCC):
    run([*compiler, "-O2", "-g", "-nostartfiles", "-Tfirmware.ld", "-Wl,--gc-sections", "-Ilibrary",
         "-DBAREPERF_CLOCK_BITS=32", "-DBAREPERF_BUFFER_SIZE=4096", main, "drivers.c", "profiler.c",
         "library/bareperf.c", *flags, "-o", "firmware"], cwd=project)
    return project / "firmware"


def record(elf):
    log = elf.with_name("console.log")
    log.write_bytes(run([*qemu.command("cortex-m3", elf, shift=8), "-no-reboot"], text=False,
                        input=b"").stdout)
    return firmware.Run(elf, log, {})
