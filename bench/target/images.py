"""Builds the firmware in firmware/ for QEMU, runs it, and works out its figures."""

import dataclasses
import json
import math
import pathlib
import re
import sys

from tools import HERE, ROOT, output_of, section_sizes

BUFFER_SIZE = 4096  # the quick start's
TABLE_SIZE = 32768
ICOUNT_SHIFT = 5  # an instruction takes 32 ns
SAMPLES = 5000
MOST_SECONDS = 20
SIZED_WITH_TABLE = ("table", "heap", "depth")
LINE_PREFIX = "#BP:"
ROOTS = ("board_reset", "board_task_start", "[cut]")


@dataclasses.dataclass(frozen=True)
class Board:
    name: str
    tick_ns: int
    meter_instructions: int  # the meter's own, between its two readings of the clock

    def instructions(self, ticks: float) -> float:
        return ticks * self.tick_ns / (1 << ICOUNT_SHIFT)

    def metered(self, ticks: float) -> float:
        return self.instructions(ticks) - self.meter_instructions


CORTEX_M = Board("cortex-m3", tick_ns=40, meter_instructions=4)
CORTEX_A = Board("cortex-a7", tick_ns=16, meter_instructions=2)


@dataclasses.dataclass(frozen=True)
class Case:
    build: str  # table, slices, or chains for frame pointers
    firmware: str  # tasks or single
    level: str
    hz: int

    @property
    def board(self) -> Board:
        return CORTEX_A if self.build == "chains" else CORTEX_M

    @property
    def seconds(self) -> int:
        return min(math.ceil(SAMPLES / self.hz), MOST_SECONDS)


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


def check_meter(board: Board, figures: dict[str, int]) -> None:
    length = board.metered(figures["known_ticks"] / figures["known_runs"])
    measured = (round(length), figures["known_stack_bytes"])
    known = (figures["known_length"], figures["known_stack"])
    # A tick of the clock is longer than an instruction.
    if abs(measured[0] - known[0]) > 1 or measured[1] != known[1]:
        sys.exit(f"the meter is wrong: instructions and stack of {measured}, in place of {known}")


def check_roots(log: pathlib.Path, folded: str) -> None:
    """A stack that stops early and passes for whole would flatter every figure."""
    for line in folded.splitlines():
        task, root = re.split("[; ]", line)[:2]
        if root not in ROOTS and not task.startswith("irq/"):
            sys.exit(f"{log} has a stack that is taken for whole, but is not: {line}")


class Bench:
    """One checkout's library, and the command that embeds its table and reads its samples."""

    def __init__(self, checkout: pathlib.Path, command: pathlib.Path, work: pathlib.Path) -> None:
        self.checkout, self.command, self.work = checkout, command, work
        has_table = (checkout / "format/bareperf_table.h").exists()
        self.builds = ["table", "slices"] if has_table else ["slices"]
        self.has_waits = (checkout / "target/core/timeline_waits.c").exists()
        self.has_heap = (checkout / "target/core/heap.c").exists()
        self.configured: set[pathlib.Path] = set()

    def configure(self, board: Board, level: str) -> pathlib.Path:
        folder = self.work / f"{board.name}-{level}"
        if folder not in self.configured:
            output_of("cmake", "-S", HERE, "-B", folder, "-G", "Ninja",
                      "--toolchain", ROOT / f"cmake/toolchains/{board.name}.cmake",
                      f"-DCHECKOUT={self.checkout}", f"-DLEVEL=-{level}",
                      f"-DBUFFER_SIZE={BUFFER_SIZE}",
                      f"-DTABLE_SIZE={TABLE_SIZE if 'table' in self.builds else 0}")
            self.configured.add(folder)
        return folder

    def link(self, board: Board, level: str, target: str) -> pathlib.Path:
        folder = self.configure(board, level)
        output_of("cmake", "--build", folder, "--target", target)
        return folder / f"{target}.elf"

    def image(self, case: Case, variant: str = "") -> pathlib.Path:
        image = self.link(case.board, case.level, f"{case.firmware}-{case.build}{variant}")
        if case.build == "table":
            output_of(self.command, "embed", image)
        return image

    def run(self, board: Board, image: pathlib.Path,
            *words: object) -> tuple[dict[str, int], pathlib.Path]:
        """Return the figures that the firmware printed, and a file of its profiler's lines."""
        log = image.with_name("-".join(map(str, (image.stem, *words))) + ".log")
        output_of(ROOT / "examples/boards/qemu", board.name, image,
                  "-icount", f"shift={ICOUNT_SHIFT}", "-chardev", f"file,id=log,path={log}",
                  "-semihosting-config", "chardev=log" + "".join(f",arg={word}" for word in words))
        lines = log.read_text().splitlines(keepends=True)
        log.write_text("".join(line for line in lines if line.startswith(LINE_PREFIX)))
        figures = (line.split() for line in lines if line.startswith("figure "))
        return {name: int(value) for _, name, value in figures}, log

    def row(self, case: Case) -> Row:
        board, image = case.board, self.image(case)
        figures, log = self.run(board, image, case.hz, case.seconds)
        check_meter(board, figures)
        recording: tuple[str | pathlib.Path, ...] = ("-i", log, "--elf", image, "--no-inline")
        report = json.loads(output_of(self.command, "report", *recording, "--format", "json"))
        samples = report["quality"]["samples"]
        if samples + report["lost"] != figures["runs"]:
            sys.exit(f"{log} does not account for the {figures['runs']} samples that were taken")
        folded = output_of(self.command, "export", *recording, "--format", "folded",
                           "--weight", "samples")
        if board == CORTEX_M:
            check_roots(log, folded)
        frames = sum(line.count(";") * int(line.split()[-1]) for line in folded.splitlines())
        return Row(
            mean=round(board.metered(figures["ticks"] / figures["runs"]), 1),
            worst=round(board.metered(figures["worst_ticks"])),
            text_bytes=round(log.stat().st_size / samples, 1),
            whole_percent=round(100 * report["quality"]["complete_stacks"] / samples, 2),
            depth=round(frames / samples, 1),
            stack_bytes=figures["stack_bytes"],
            drain=round(board.instructions(figures["drain_ticks"] / samples), 1),
            samples=samples,
            lost=report["lost"])

    def masks(self, case: Case) -> tuple[int, int]:
        """Return the most instructions for which the library masks interrupts outside the sampling
        handler: during a measurement, and in starting or stopping it."""
        figures, _ = self.run(CORTEX_M, self.image(case, "-masks"), case.hz, case.seconds, "masks")
        if figures["control_mask_ticks"] == 0:
            sys.exit("the library's masking did not pass through firmware/masks")
        return (round(CORTEX_M.instructions(figures["running_mask_ticks"])),
                round(CORTEX_M.instructions(figures["control_mask_ticks"])))

    def table_share(self, case: Case) -> float:
        """Return the table's size as a percentage of the code's, by what `embed` says."""
        summary = output_of(self.command, "embed", self.image(case))
        found = re.search(r"takes (\d+) of \d+ bytes, for (\d+) bytes of code", summary)
        if not found:
            sys.exit(f"embed gave no sizes:\n{summary}")
        return round(100 * int(found[1]) / int(found[2]), 2)

    def hooks(self) -> tuple[int, int]:
        """Return the instructions that a software hook adds, while stopped and while counting."""
        figures, _ = self.run(CORTEX_M, self.link(CORTEX_M, "O2", "single-slices"), "hooks")
        return (round(CORTEX_M.instructions(figures["stopped_ticks"] / figures["calls"])),
                round(CORTEX_M.instructions(figures["counting_ticks"] / figures["calls"])))

    def timeline_record(self, kind: str) -> tuple[float, int, float]:
        """Return the mean and the most instructions of one such record, and its bytes."""
        figures, _ = self.run(CORTEX_M, self.link(CORTEX_M, "O2", "timeline"), kind)
        return (round(CORTEX_M.instructions(figures["ticks"] / figures["records"]), 1),
                round(CORTEX_M.instructions(figures["worst_ticks"])),
                round(figures["bytes"] / figures["records"], 2))

    def heap_hooks(self) -> dict[str, float]:
        """Return the instructions of each hook, and the bytes of text for a block's two records."""
        image = self.link(CORTEX_M, "O2", "heap")
        output_of(self.command, "embed", image)
        figures, log = self.run(CORTEX_M, image, "heap")
        blocks = figures.pop("blocks")
        report = json.loads(output_of(self.command, "report", "-i", log, "--elf", image,
                                      "--format", "json"))
        totals = {event["name"]: event["period"] for event in report["events"]}
        if (totals["alloc-calls"], totals["live-bytes"], report["lost"],
                report["quality"]["broken_stacks"]) != (blocks, 0, 0, 0):
            sys.exit(f"{log} does not have all {blocks} blocks, with their stacks and releases")
        costs = {name: round(CORTEX_M.instructions(ticks / blocks), 1)
                 for name, ticks in figures.items()}
        return costs | {"text_bytes": round(log.stat().st_size / blocks, 1)}

    def sizes(self, build: str) -> tuple[int, int]:
        """Return the bytes of flash, the table's room aside, and of RAM, the buffer aside."""
        image = self.link(CORTEX_M, "Os", f"size-{build}")
        sizes = {".data": 0, ".rodata": 0} | section_sizes(image)
        room = TABLE_SIZE if build in SIZED_WITH_TABLE else 0
        return (sizes[".text"] + sizes[".rodata"] + sizes[".data"] - room,
                sizes[".data"] + sizes[".bss"] - BUFFER_SIZE)
