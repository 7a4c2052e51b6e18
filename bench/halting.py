"""What a whole stack costs through a debugger, beside GDB's own backtrace.

A relay between each debugger and QEMU counts the packets and interrupts that the debugger sends.
Each is a round trip, since the next one waits for its answer or its acknowledgement.
"""

import contextlib
import dataclasses
import json
import pathlib
import re
import select
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator

from measure import BAREPERF, ROOT, WORK, Command, heading, judge, output_of, show

BOARDS = ("cortex-m3", "cortex-a7")
SECONDS = 8
GDB_STACKS = 100
GDB_RUNS_FOR_S = 0.01
MOST_ROUND_TRIPS = 6
RESUMPTION = re.compile(rb"c|vCont;c.*")


@dataclasses.dataclass
class Traffic:
    """From the first resumption on."""

    round_trips: int = 0
    memory_bytes: int = 0
    has_begun: bool = False

    def count(self, packet: bytes) -> None:
        self.has_begun |= bool(RESUMPTION.fullmatch(packet))
        self.round_trips += self.has_begun
        if self.has_begun and packet.startswith(b"m"):
            self.memory_bytes += int(packet.split(b",")[1], 16)


def build(board: str) -> pathlib.Path:
    folder = WORK / f"halting-{board}"
    output_of(["cmake", "-S", ROOT / "bench/halting_firmware", "-B", folder, "-G", "Ninja",
               "--toolchain", ROOT / f"cmake/toolchains/{board}.cmake"])
    output_of(["ninja", "-C", folder])
    return folder / "firmware"


@contextlib.contextmanager
def emulator(board: str, elf: pathlib.Path) -> Iterator[socket.socket]:
    """Yield a connection to the GDB server of a QEMU that is yet to run its first instruction."""
    ours, theirs = socket.socketpair()
    words: Command = [ROOT / "examples/boards/qemu", board, elf, "-serial", "null", "-S",
                      "-chardev", f"socket,id=gdb,fd={theirs.fileno()}", "-gdb", "chardev:gdb"]
    with ours, theirs, subprocess.Popen(words, pass_fds=[theirs.fileno()],
                                        stderr=subprocess.DEVNULL) as process:
        try:
            yield ours
        finally:
            process.kill()


def relay(debugger: socket.socket, server: socket.socket, interrupts: bool) -> Traffic:
    """With `interrupts`, the relay presses Ctrl-C for a debugger that cannot."""
    traffic, heard = Traffic(), b""
    while True:
        ready = select.select([debugger, server], [], [])[0][0]
        data = ready.recv(65536)
        if not data:
            return traffic
        (server if ready is debugger else debugger).sendall(data)
        heard += data if ready is debugger else b""
        while found := re.search(rb"\x03|\$([^#]*)#..", heard):
            heard, packet = heard[found.end():], found[1] or found[0]
            traffic.count(packet)
            if interrupts and RESUMPTION.fullmatch(packet):
                time.sleep(GDB_RUNS_FOR_S)
                server.sendall(b"\x03")
                traffic.count(b"\x03")


def follow(board: str, elf: pathlib.Path, command_for: Callable[[str], Command],
           interrupts: bool = False) -> Traffic:
    with emulator(board, elf) as server, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        with subprocess.Popen(command_for(f"127.0.0.1:{listener.getsockname()[1]}"),
                              stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL if interrupts else None), \
                listener.accept()[0] as debugger:
            debugger.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return relay(debugger, server, interrupts)


def measure_board(board: str) -> None:
    elf, recording = build(board), WORK / "halting.data"
    ours = follow(board, elf, lambda address: [BAREPERF, "record", "-q", "-g", "--gdb", address,
                                               "--elf", elf, "--duration", str(SECONDS),
                                               "-o", recording])
    analysis: Command = ["-i", recording, "--elf", elf, "--no-inline", "--format"]
    samples = json.loads(output_of([BAREPERF, "report", *analysis, "json"]))["events"][0]["samples"]
    folded = output_of([BAREPERF, "export", *analysis, "folded", "--weight", "samples"])
    stacks = [(line.count(";"), "[cut]" not in line, int(line.rsplit(" ", 1)[1]))
              for line in folded.splitlines()]
    whole = sum(count for _, is_whole, count in stacks if is_whole)
    frames = sum(depth * count for depth, _, count in stacks)
    show(f"{board}: samples", f"{samples}, {100 * whole / samples:.1f}% whole, "
                              f"{frames / samples:.1f} frames deep")
    judge("  round trips for a stack and its task", ours.round_trips / samples, "",
          MOST_ROUND_TRIPS, higher_is_better=False)
    show("  bytes of memory read for them", f"{ours.memory_bytes / samples:.0f}")
    if not shutil.which("gdb-multiarch"):
        show("  GDB", "not installed")
        return
    steps = ["-ex", "continue", "-ex", "backtrace"] * GDB_STACKS
    gdb = follow(board, elf, lambda address: ["gdb-multiarch", "-nx", "-batch", elf, "-ex",
                                              "set print frame-arguments none", "-ex",
                                              f"target remote {address}", *steps], interrupts=True)
    show("  GDB's round trips for a stack alone",
         f"{gdb.round_trips / GDB_STACKS:.1f}, with {gdb.memory_bytes / GDB_STACKS:.0f} bytes")


def run() -> None:
    heading("Sampling by halting: stb, Duktape and newlib at -O2, in three tasks")
    for board in BOARDS:
        measure_board(board)
