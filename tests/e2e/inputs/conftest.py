"""Fixtures for reading inputs that a test writes."""

import re

import pytest

from support import command, elf_program, stream


class Input:
    def __init__(self, path, symbols):
        self.path = path
        self.flags = ["--symbols", symbols] if symbols else []

    def with_elf(self, path):
        self.flags = ["--elf", path]
        return self

    def run(self, subcommand, *flags):
        return command.bareperf(subcommand, "-i", self.path, *self.flags, *flags)

    def notices(self):
        return self.run("report", "--format", "json").stderr

    def report(self, *flags):
        return command.report(self.path, *self.flags, *flags)

    def events(self):
        return {event["name"]: (event["samples"], event["period"])
                for event in self.report()["events"]}

    def by(self, key):
        return command.samples_by(key, self.path, *self.flags)

    def stacks(self):
        return command.stacks(self.path, *self.flags)

    def error(self):
        return command.error_line("report", "-i", self.path)


@pytest.fixture
def saved(tmp_path):
    """Return a function that saves bytes or text, with support.stream's symbols unless told."""
    def save(content, symbols=stream.SYMBOLS):
        path = tmp_path / f"input{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        listing = path.with_suffix(".syms")
        listing.write_text(symbols or "")
        return Input(path, symbols and listing)
    return save


FIRMWARE = """
#define DISTINCT __attribute__((noipa))
volatile int sink;
DISTINCT void work(void) { sink++; }
DISTINCT void SysTick_Handler(void) { work(); sink++; }
DISTINCT void UART_IRQHandler(void) { work(); sink++; }
static inline __attribute__((always_inline)) void bareperf_freeze(void) { work(); }
DISTINCT void HardFault_Handler(void) { for (;;) bareperf_freeze(); }
DISTINCT void attached(void) { work(); sink++; }
void (*volatile hook)(void) = attached;
DISTINCT void dispatch(void) { hook(); sink++; }
DISTINCT void Default_Handler(void) { for (;;); }
DISTINCT void before(void) { sink--; }
DISTINCT void after(void) { sink++; }
__attribute__((section(".orphan"))) void orphan(void) { work(); sink++; }
DISTINCT void Reset_Handler(void) { for (;;) work(); }
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void (*)(void))0x20008000, Reset_Handler, Default_Handler, HardFault_Handler,
    [7] = (void (*)(void))0x12345678, [15] = SysTick_Handler, UART_IRQHandler, Default_Handler,
    dispatch, dispatch};
__attribute__((section(".vectors"))) void (*const not_a_vector)(void) = before;
"""


class Firmware:
    """A small Cortex-M program, for made-up streams to sample."""

    def __init__(self, folder):
        self.path = elf_program.compile_text(
            folder / "firmware", FIRMWARE, "-mcpu=cortex-m3", "-O1", "-g", "-nostdlib",
            "-fno-toplevel-reorder", "-Wl,-e,Reset_Handler", compiler="arm-none-eabi-gcc")
        self.start = {name: address & ~1
                      for name, address in elf_program.addresses(self.path).items()}
        code = command.run(["arm-none-eabi-objdump", "-d", self.path]).stdout
        # Where each function's call returns to.
        self.resume = {name: int(address, 16) for name, address in re.findall(
            r"<(\w+)>:\n(?:.+\n)*?.*\tblx?\t.*\n +(\w+):", code)}


@pytest.fixture(scope="session")
def firmware(tmp_path_factory):
    return Firmware(tmp_path_factory.mktemp("firmware"))
