"""Sampling by halting, against stand-ins for the habits of servers that CI cannot run."""

import os
import re
import signal
import struct
import time

import pytest

from support import command
from support.firmware import image_of

ELF = image_of("cortex-m4f", "bare")
NAMES = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr", "msp", "psp"]
MAIN_STACK, TASK_STACK = 0x20001000, 0x20002000
TO_TASK_STACK = 0xFFFFFFFD


def address_of(name):
    listing = command.run(["nm", ELF]).stdout
    return int(re.search(rf"^(\w+) . {name}$", listing, re.MULTILINE)[1], 16) & ~1


class Server:
    """A Cortex-M that is always found at one place, behind a server that resumes on detaching."""

    features = "PacketSize=400;qXfer:features:read+"

    def __init__(self):
        self.registers = dict.fromkeys(NAMES, 0) | {"pc": address_of("leaf_30"), "sp": MAIN_STACK}
        self.memory, self.packets = {}, []
        self.is_running = False

    def answer(self, packet):
        """Return the reply, or None for none."""
        if packet.startswith("qSupported"):
            return self.features
        if packet.startswith("qXfer:features:read:target.xml:"):
            start, size = (int(number, 16) for number in packet.split(":")[-1].split(","))
            text = "".join(f'<reg name="{name}" bitsize="32"/>' for name in NAMES)
            return "ml"[start + size >= len(text)] + text[start:start + size]
        if packet[0] in "gp":
            names = NAMES[:17] if packet == "g" else [NAMES[int(packet[1:], 16)]]
            return "".join(struct.pack("<I", self.registers[name]).hex() for name in names)
        if packet[0] == "m":
            start, size = (int(number, 16) for number in packet[1:].split(","))
            return "".join(struct.pack("<I", self.memory.get(at, 0)).hex()
                           for at in range(start, start + size, 4))
        self.is_running = packet in ("c", "D") or (self.is_running and packet != "\x03")
        return {"?": "T05", "\x03": "T02", "c": None, "D": "OK"}.get(packet, "")

    def serve(self, file, last="D"):
        heard = b""
        while self.packets[-1:] != [last]:
            while not (found := re.match(rb"\+*(\x03|\$([^#]*)#..)", heard)):
                try:
                    heard += (more := os.read(file, 999))
                except ConnectionResetError:
                    return
                if not more:
                    return
            heard = heard[found.end():]
            self.packets.append((found[2] or found[1]).decode())
            reply = self.answer(self.packets[-1])
            framed = "" if reply is None else f"${reply}#{sum(reply.encode()) % 256:02x}"
            try:
                os.write(file, ("+" * bool(found[2]) + framed).encode())
            except ConnectionError:
                pass


class OpenOcd(Server):
    """Resumes only when told to, and drops the first interrupt."""

    def answer(self, packet):
        if packet == "\x03" and self.packets.count(packet) == 1:
            return None
        if packet in ("D", "qRcmd," + b"resume".hex()):
            self.is_running |= packet != "D"
            return "OK"
        return super().answer(packet)


class ProbeRs(Server):
    """Needs a feature in the greeting. Its threads are cores, and detaching changes nothing."""

    features = Server.features + ";vContSupported+;multiprocess+;QStartNoAckMode+"

    def answer(self, packet):
        assert packet != "qSupported"
        return "OK" if packet == "D" else super().answer(packet)


class PyOcd(Server):
    """Hears only an interrupt after "c", and does not resume on detaching."""

    features = Server.features + ";QNonStop+"
    is_deaf = False

    def answer(self, packet):
        assert packet == "\x03" or not self.is_deaf
        self.is_deaf = packet == "c"
        self.is_running |= packet == "vCont;c" and "QNonStop:1" in self.packets
        return "OK" if packet in ("QNonStop:1", "vCont;c", "D") else super().answer(packet)


class BlackMagic(Server):
    """Has no target until it has scanned, under the command's older name, and attached."""

    has_target = True
    scan = "qRcmd," + b"swdp_scan".hex()

    def answer(self, packet):
        if packet == self.scan:
            return "OK" if self.has_target else "E01"
        if packet == "vAttach;1":
            return "T05" if self.scan in self.packets else "E01"
        if "vAttach;1" not in self.packets and packet[0] != "q":
            return "W00" if packet == "?" else "EFF"
        return super().answer(packet)


def start_recording(record, address, *flags):
    return record("--gdb", address, "--elf", ELF, "--ignore-build-id", "-F", 500, *flags)


def serve(record, port, server, *flags):
    recorder = start_recording(record, port.address, *flags)
    with port.accept() as connection:
        connection.setblocking(True)
        server.serve(connection.fileno())
    return recorder


def stacks(recorder):
    return set(command.stacks(recorder.path, "--elf", ELF, "--no-inline"))


@pytest.mark.parametrize("kind", [Server, OpenOcd, ProbeRs, PyOcd])
def test_each_server_is_left_with_its_target_running_and_no_debugger(record, port, kind):
    server = kind()
    recorder = serve(record, port, server, "--duration", 0.2)
    recorder.finish()
    assert stacks(recorder) == {("firmware", "leaf_30")}
    assert server.is_running and server.packets[-1] == "D"
    assert not any(packet[0] in "MXPGZk" for packet in server.packets)


@pytest.mark.parametrize("has_target", [True, False])
def test_a_black_magic_probe_is_a_serial_device_that_must_scan(record, cable, has_target):
    server = BlackMagic()
    server.has_target = has_target
    recorder = start_recording(record, cable.device, "--duration", 0.2)
    server.serve(cable.board, "D" if has_target else "qRcmd," + b"jtag_scan".hex())
    if has_target:
        recorder.finish()
        assert stacks(recorder) == {("firmware", "leaf_30")} and server.is_running
    else:
        assert re.fullmatch(r".*the server has no target.*\n", recorder.finish(status=1))


@pytest.mark.parametrize("kind, description, cores", [
    (Server, "Name: IDLE, State: Running", 1), (Server, "Name: cpu0, state: debug-request", 2),
    (Server, "", 2), (ProbeRs, "core0", 2), (PyOcd, "IDLE", 1)])
def test_threads_are_cores_only_if_they_are_not_tasks(record, port, kind, description, cores):
    class Threaded(kind):
        def answer(self, packet):
            replies = {"qfThreadInfo": "m1,2", "qsThreadInfo": "l", "Hg1": "OK", "Hg2": "OK",
                       "qThreadExtraInfo,1": description.encode().hex()}
            return replies[packet] if packet in replies else super().answer(packet)

    recorder = serve(record, port, Threaded(), "--duration", 0.2)
    recorder.finish()
    assert len(command.samples_by("cpu", recorder.path)) == cores


def test_a_handlers_stack_goes_on_into_the_task_where_the_server_gives_psp(record, port):
    server = Server()
    server.registers |= {"lr": TO_TASK_STACK, "xpsr": 15, "psp": TASK_STACK}
    server.memory = {TASK_STACK + 20: 0xFFFFFFFF, TASK_STACK + 24: address_of("leaf_10")}
    recorder = serve(record, port, server, "-g", "--duration", 0.2)
    recorder.finish()
    assert {stack[1:] for stack in stacks(recorder)} == {("leaf_10", "leaf_30")}
    assert all(stack[0].startswith("irq/") for stack in stacks(recorder))


def test_a_core_that_halts_by_itself_is_left_there(record, port):
    class Breaking(Server):
        def answer(self, packet):
            is_hit = packet == "c" and self.packets.count("c") == 5
            return "T05" if is_hit else super().answer(packet)

    server = Breaking()
    recorder = serve(record, port, server, "-F", 20)
    assert "has halted by itself" in recorder.finish()
    assert server.packets.count("c") == 5 and "D" not in server.packets


@pytest.mark.parametrize("packet, reply", [("?", "E01"), ("g", "E0E"), ("g", "x" * 136)])
def test_a_core_that_cannot_be_reached_gets_one_line(record, port, packet, reply):
    class Refusing(Server):
        def answer(self, asked):
            return reply if asked == packet else super().answer(asked)

    server = Refusing()
    errors = serve(record, port, server).finish(status=1)
    assert re.fullmatch(r".*may be held in reset.*\n", errors) and server.is_running


@pytest.mark.once
def test_a_core_that_stays_in_reset_gets_one_line(record, port):
    server = Server()
    server.registers["pc"] = address_of("board_reset")
    assert "as if it were held in reset" in serve(record, port, server, "-F", 20).finish()


def test_a_telnet_port_is_not_taken_for_a_core_in_reset(record, port):
    class Echoing(Server):
        def answer(self, packet):
            return packet

    assert re.fullmatch(r".*as a telnet port.*\n", serve(record, port, Echoing()).finish(status=1))


def test_the_advised_rate_suits_the_length_of_the_halts(record, port):
    class Slow(Server):
        def answer(self, packet):
            time.sleep(0.01 * (packet == "g"))
            return super().answer(packet)

    errors = serve(record, port, Slow(), "--duration", 0.3).finish()
    rate, percent = map(float, re.search(r"(\S+) times a second, for (\S+)%", errors).groups())
    flag, value = re.search(r"with (-[Fp]) (\d+), halts would take at most about 5%",
                            errors).groups()
    halt_s, period_s = percent / 100 / rate, 1 / int(value) if flag == "-F" else int(value) / 1e6
    assert 0.02 < halt_s / (halt_s + period_s) < 0.055


def test_a_busy_server_that_hangs_up_gets_one_line(record, port):
    recorder = start_recording(record, port.address)
    port.accept().close()
    assert re.fullmatch(r".*is another debugger on it\?\n", recorder.finish(status=1))


@pytest.mark.once
def test_a_busy_server_that_answers_too_late_is_still_told_to_resume(record, port):
    recorder = start_recording(record, port.address)
    with port.accept() as connection:
        connection.setblocking(True)
        recorder.process.send_signal(signal.SIGINT)
        assert re.fullmatch(r".*with no other debugger on it\?\n", recorder.finish(status=1))
        server = OpenOcd()
        server.serve(connection.fileno())
    assert server.is_running


@pytest.mark.once
def test_a_server_that_hangs_costs_only_what_is_yet_to_come(record, port):
    class Hanging(Server):
        def answer(self, packet):
            if self.packets.count("g") <= 5:
                return super().answer(packet)
            if packet == "g":
                recorder.process.send_signal(signal.SIGINT)
            return None

    recorder = start_recording(record, port.address)
    with port.accept() as connection:
        connection.setblocking(True)
        Hanging().serve(connection.fileno())
    errors = recorder.finish()
    assert "has not answered in 3 s" in errors and "wrote 5 samples" in errors
