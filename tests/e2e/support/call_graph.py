"""Which function of an image can call which, from binutils' disassembly.

It judges backtraces through code that the tests did not write, such as the C library, and shares
nothing with the unwinder: a frame that is missing or invented makes a call that the code lacks.
"""

import bisect
import collections
import re

from support.command import run

CALL = re.compile(r"blx?(eq|ne|cs|cc|mi|pl|hi|ls|ge|lt|gt|le)?|blr|jalr?")
BRANCH = re.compile(r"c?b.*|tbn?z|j")
INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\t(\S+)\s*(?:.*?\b([0-9a-f]+) <)?")


def tool(board, name):
    if board.startswith("rv"):
        return f"riscv64-unknown-elf-{name}"
    return f"aarch64-linux-gnu-{name}" if board == "cortex-a53" else f"arm-none-eabi-{name}"


class CallGraph:
    """Code is cut into blocks at each symbol. A function is the blocks that its size covers."""

    def __init__(self, board, elf, by_pointer):
        """`by_pointer` matches the names of the functions that an indirect call may reach."""
        symbols = [(name, int(start, 16), int(size or "1", 16)) for start, size, name in re.findall(
            r"^(\w+) (?:(\w+) )?[tTwW] (\S+)$", run([tool(board, "nm"), "-S", elf]).stdout, re.M)]
        self.starts = sorted({start for _, start, _ in symbols})
        self.blocks = collections.defaultdict(set)
        self.calls = collections.defaultdict(set)
        self.jumps = collections.defaultdict(set)
        for name, start, size in symbols:
            blocks = range(self.block_at(start), self.block_at(start + size - 1) + 1)
            self.blocks[name].update(blocks)
            self.jumps[blocks[0]].update(blocks)
        pointees = {self.block_at(start) for name, start, _ in symbols
                    if re.fullmatch(by_pointer, name)}

        listing = run([tool(board, "objdump"), "-d", "--no-show-raw-insn", elf]).stdout
        for match in filter(None, map(INSTRUCTION.match, listing.splitlines())):
            block, mnemonic = self.block_at(int(match[1], 16)), match[2]
            targets = {self.block_at(int(match[3], 16))} if match[3] else None
            if CALL.fullmatch(mnemonic):
                self.calls[block] |= targets or pointees
            elif targets and BRANCH.fullmatch(mnemonic):
                self.jumps[block] |= targets

    def block_at(self, address):
        return bisect.bisect_right(self.starts, address) - 1

    def can_call(self, caller, callee):
        """Whether callee's frame can lie directly on caller's, after any number of tail calls."""
        reached = set().union(*(self.calls[block] for block in self.blocks[caller]))
        pending = list(reached)
        while pending:
            found = self.jumps[pending.pop()] - reached
            reached |= found
            pending += found
        return bool(reached & self.blocks[callee])
