"""Running firmware on the boards of examples/boards, by the name of its toolchain file."""

import re

from support.command import ROOT, run


def command(board, image, *arguments, cores=1, serial="stdio", shift=0):
    """Return QEMU's command line. `arguments` go to main(); `serial` is where the UART leads.

    An instruction takes 2**shift nanoseconds and as many cycles.
    """
    return [str(ROOT / "examples/boards/qemu"), board, str(image), "-smp", str(cores),
            "-serial", serial, "-icount", f"shift={shift}",
            "-semihosting-config", ",".join(f"arg={word}" for word in ("firmware", *arguments))]


def capture(board, image, *arguments, status=0, **machine):
    """Run firmware to its end, check its exit status, and return the bytes that its UART sent."""
    done = run(command(board, image, *arguments, **machine), status=None, text=False, input=b"")
    assert done.returncode == status, (done.returncode, done.stdout[-500:], done.stderr)
    return done.stdout


def socket_flags(listener, wait):
    """Return the flags for a device `port` that serves a listening socket, passed on to QEMU."""
    return ["-chardev", f"socket,id=port,fd={listener.fileno()},server=on,wait={wait}"]


def pty_of(machine):
    """Return the device of a running machine whose `serial` is "pty"."""
    return re.search(r"/dev/pts/\d+", machine.stdout.readline())[0]
