"""The real OpenOCD, on the model of a debug port, on QEMU."""

import re
import socket
import subprocess
import threading
import time

from support import debug_port, qemu

PATIENCE_S = 120
CONFIGURATION = """
bindto 127.0.0.1
adapter driver remote_bitbang
remote_bitbang host 127.0.0.1
remote_bitbang port {port}
transport select jtag
jtag newtap chip cpu -irlen 4 -expected-id 0x4ba00477
dap create chip.dap -chain-position chip.cpu
target create chip.cpu {kind} -dap chip.dap -ap-num 0
gdb_port 0
tcl_port 0
telnet_port 0
"""


def accept(listener):
    listener.settimeout(PATIENCE_S)
    connection = listener.accept()[0]
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Bench:
    """A running board with OpenOCD attached. `tcl`, `gdb` and `telnet` are its addresses."""

    def __init__(self, start, folder, elf, *arguments, shift=3, kind="cortex_m",
                 is_thrifty=False):
        """`start` starts a process, and sees to its end."""
        with socket.create_server(("127.0.0.1", 0)) as stub:
            device = f"socket,id=stub,host=127.0.0.1,port={stub.getsockname()[1]},nodelay=on"
            self.machine = start([*qemu.command("cortex-m3", elf, *arguments, shift=shift), "-S",
                                  "-chardev", device, "-gdb", "chardev:stub"])
            self.core = debug_port.Core(debug_port.Emulator(accept(stub)))
        self.core.is_thrifty = is_thrifty
        script, self.log = folder / "openocd.cfg", folder / "openocd.log"
        with socket.create_server(("127.0.0.1", 0)) as pins, self.log.open("w") as log:
            script.write_text(CONFIGURATION.format(port=pins.getsockname()[1], kind=kind))
            self.server = start(["openocd", "-f", script], stdout=log, stderr=subprocess.STDOUT)
            threading.Thread(target=debug_port.serve, args=(accept(pins), self.core),
                             daemon=True).start()
        self.tcl, self.telnet = self.address_of("tcl"), self.address_of("telnet")
        self.gdb = self.address_of("gdb") if kind == "cortex_m" else None
        self.ask("version")

    def address_of(self, service):
        def listening():
            assert self.server.poll() is None, self.log.read_text()[-2000:]
            return re.search(rf"Listening on port (\d+) for {service} ", self.log.read_text())
        return f"127.0.0.1:{wait_for(listening)[1]}"

    def connect(self, address):
        host, port = address.split(":")
        return socket.create_connection((host, int(port)), PATIENCE_S)

    def ask(self, command):
        with self.connect(self.tcl) as connection:
            connection.sendall(command.encode() + b"\x1a")
            answer = b""
            while not answer.endswith(b"\x1a"):
                more = connection.recv(4096)
                assert more, self.log.read_text()[-2000:]
                answer += more
        return answer[:-1].decode()
