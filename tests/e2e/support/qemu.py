"""Running firmware on the boards of examples/boards."""

from support.command import run

VIRT_A7 = "qemu-system-arm -M virt -cpu cortex-a7"

# By the name of the toolchain file in cmake/toolchains.
MACHINES = {
    "cortex-a7": VIRT_A7,
    "cortex-a7-thumb": VIRT_A7,
    "cortex-a7-clang": VIRT_A7,
    "cortex-a53": "qemu-system-aarch64 -M virt -cpu cortex-a53",
    "cortex-m0plus": "qemu-system-arm -M mps2-an385",  # QEMU has no M0+; an M3 runs its code
    "cortex-m3": "qemu-system-arm -M mps2-an385",
    "cortex-m4f": "qemu-system-arm -M mps2-an386",
    "cortex-m7": "qemu-system-arm -M mps2-an500",
    "cortex-m33": "qemu-system-arm -M mps2-an505",
    "rv32": "qemu-system-riscv32 -M virt -bios none -cpu rv32,sscofpmf=true",
    "rv64": "qemu-system-riscv64 -M virt -bios none -cpu rv64,sscofpmf=true",
}


def command(board, image, *arguments, cores=1, serial="stdio"):
    """Return QEMU's command line. `arguments` go to main(); `serial` is where the UART leads.

    An instruction takes one nanosecond and one cycle, so runs repeat exactly on a busy machine.
    """
    semihosting = "".join(f",arg={word}" for word in ("firmware", *arguments))
    return [*MACHINES[board].split(), "-smp", str(cores), "-kernel", str(image),
            "-display", "none", "-nic", "none", "-monitor", "none", "-serial", serial,
            "-semihosting-config", f"enable=on,target=native{semihosting}",
            "-icount", "shift=0,sleep=off"]


def capture(board, image, *arguments, cores=1, status=0, options=()):
    """Run firmware to its end, check its exit status, and return the bytes that its UART sent."""
    done = run([*command(board, image, *arguments, cores=cores), *options], status=None,
               text=False, input=b"")
    assert done.returncode == status, (done.returncode, done.stdout[-500:], done.stderr)
    return done.stdout
