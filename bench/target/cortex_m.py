"""Builds the firmware in firmware/ for a Cortex-M3, runs it, and works out its figures."""

import dataclasses
import json
import pathlib
import sys

from tools import HERE, ROOT, output_of, section_sizes

BOARD = "cortex-m3"
BUFFER_SIZE = 4096  # the quick start's
TABLE_SIZE = 32768
# An instruction takes 32 ns, and a tick of the board's clock 40 ns.
ICOUNT_SHIFT = 5
INSTRUCTIONS_PER_TICK = 1.25
METER_INSTRUCTIONS = 4  # those of meter_entry.S that lie between its two readings
SECONDS = 20
LINE_PREFIX = "#BP:"


@dataclasses.dataclass(frozen=True)
class Case:
    build: str  # table or slices
    firmware: str  # tasks or single
    level: str
    hz: int


@dataclasses.dataclass(frozen=True)
class Row:
    mean: float
    worst: int
    text_bytes: float
    whole_percent: float
    depth: float
    stack_bytes: int
    drain: float
    samples: int
    lost: int


def instructions(ticks: float) -> float:
    return ticks * INSTRUCTIONS_PER_TICK


def check_meter(figures: dict[str, int]) -> None:
    length = instructions(figures["known_ticks"] / figures["known_runs"]) - METER_INSTRUCTIONS
    measured = (round(length), figures["known_stack_bytes"])
    known = (figures["known_length"], figures["known_stack"])
    if measured != known:
        sys.exit(f"the meter is wrong: instructions and stack of {measured}, in place of {known}")


class Bench:
    """One checkout's library, and the command that embeds its table and reads its samples."""

    def __init__(self, checkout: pathlib.Path, command: pathlib.Path, work: pathlib.Path) -> None:
        self.checkout, self.command, self.work = checkout, command, work
        has_table = (checkout / "format/bareperf_table.h").exists()
        self.builds = ["table", "slices"] if has_table else ["slices"]
        self.configured: set[str] = set()

    def configure(self, level: str) -> pathlib.Path:
        folder = self.work / f"{BOARD}-{level}"
        if level not in self.configured:
            output_of("cmake", "-S", HERE, "-B", folder, "-G", "Ninja",
                      "--toolchain", ROOT / f"cmake/toolchains/{BOARD}.cmake",
                      f"-DCHECKOUT={self.checkout}", f"-DLEVEL=-{level}",
                      f"-DBUFFER_SIZE={BUFFER_SIZE}",
                      f"-DTABLE_SIZE={TABLE_SIZE if 'table' in self.builds else 0}")
            self.configured.add(level)
        return folder

    def link(self, level: str, target: str) -> pathlib.Path:
        folder = self.configure(level)
        output_of("cmake", "--build", folder, "--target", target)
        return folder / f"{target}.elf"

    def image(self, case: Case, variant: str = "") -> pathlib.Path:
        image = self.link(case.level, f"{case.firmware}-{case.build}{variant}")
        if case.build == "table":
            output_of(self.command, "embed", image)
        return image

    def run(self, image: pathlib.Path, *words: object) -> tuple[dict[str, int], pathlib.Path]:
        """Return the figures that the firmware printed, and a file of its profiler's lines."""
        log = image.with_name("-".join(map(str, (image.stem, *words))) + ".log")
        output_of(ROOT / "examples/boards/qemu", BOARD, image, "-icount", f"shift={ICOUNT_SHIFT}",
                  "-semihosting-config", ",".join(f"arg={word}" for word in words),
                  "-serial", f"file:{log}")
        lines = log.read_text().splitlines(keepends=True)
        log.write_text("".join(line for line in lines if line.startswith(LINE_PREFIX)))
        figures = (line.split() for line in lines if line.startswith("figure "))
        return {name: int(value) for _, name, value in figures}, log

    def row(self, case: Case) -> Row:
        image = self.image(case)
        figures, log = self.run(image, case.hz, SECONDS)
        check_meter(figures)
        recording: tuple[str | pathlib.Path, ...] = ("-i", log, "--elf", image, "--no-inline")
        report = json.loads(output_of(self.command, "report", *recording, "--format", "json"))
        samples = report["quality"]["samples"]
        if samples + report["lost"] != figures["runs"]:
            sys.exit(f"{log} does not account for the {figures['runs']} samples that were taken")
        folded = output_of(self.command, "export", *recording, "--format", "folded",
                           "--weight", "samples")
        frames = sum(line.count(";") * int(line.split()[-1]) for line in folded.splitlines())
        return Row(
            mean=round(instructions(figures["ticks"] / figures["runs"]) - METER_INSTRUCTIONS, 1),
            worst=round(instructions(figures["worst_ticks"]) - METER_INSTRUCTIONS),
            text_bytes=round(log.stat().st_size / samples, 1),
            whole_percent=round(100 * report["quality"]["complete_stacks"] / samples, 2),
            depth=round(frames / samples, 1),
            stack_bytes=figures["stack_bytes"],
            drain=round(instructions(figures["drain_ticks"] / samples), 1),
            samples=samples,
            lost=report["lost"])

    def masks(self, case: Case) -> tuple[int, int]:
        """Return the most instructions for which the library masks interrupts outside the sampling
        handler: during a measurement, and in starting or stopping it."""
        figures, _ = self.run(self.image(case, "-masks"), case.hz, SECONDS, "masks")
        if figures["control_mask_ticks"] == 0:
            sys.exit("the library's masking did not pass through firmware/masks")
        return (round(instructions(figures["running_mask_ticks"])),
                round(instructions(figures["control_mask_ticks"])))

    def hooks(self) -> tuple[int, int]:
        """Return the instructions that a software hook adds, while stopped and while counting."""
        figures, _ = self.run(self.link("O2", "single-slices"), "hooks")
        return (round(instructions(figures["stopped_ticks"] / figures["calls"])),
                round(instructions(figures["counting_ticks"] / figures["calls"])))

    def sizes(self, build: str) -> tuple[int, int]:
        """Return the bytes of flash, the table's room aside, and of RAM, the buffer aside."""
        sizes = {".data": 0, ".rodata": 0} | section_sizes(self.link("Os", f"size-{build}"))
        room = TABLE_SIZE if build == "table" else 0
        return (sizes[".text"] + sizes[".rodata"] + sizes[".data"] - room,
                sizes[".data"] + sizes[".bss"] - BUFFER_SIZE)
