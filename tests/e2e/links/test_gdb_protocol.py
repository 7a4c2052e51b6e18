"""`record --gdb` against the habits of servers other than QEMU's."""

import re

import pytest

from support import command, stream
from support.stream import MAIN, Chunk, Core, first_chunk

ADDRESS = 0x20000100
TAIL = 32


class Server:
    """Has small packets, repeats compressed, console output, and a noisy line."""

    def __init__(self, connection, memory):
        self.connection, self.memory = connection, bytearray(memory)
        self.input, self.last_sent = b"", b""
        self.packets = []

    def send(self, body):
        body = re.sub(r"(.)\1{4}", r"\1*!", body).encode()
        self.last_sent = b"$%s#%02x" % (body, sum(body) % 256)
        is_noisy = len(self.packets) == 4
        self.connection.sendall(b"$O6869#2c" * (not is_noisy) +
                                (b"$0" + self.last_sent[1:] if is_noisy else self.last_sent))

    def receive(self):
        """Return the next packet or interrupt, or None at the end."""
        while not (found := re.match(rb"\+*(-|\x03|\$([^#]*)#..)", self.input)):
            try:
                more = self.connection.recv(999)
            except ConnectionResetError:
                more = b""
            if not more:
                return None
            self.input += more
        self.input = self.input[found.end():]
        return (found[2] or found[1]).decode()

    def answer(self, packet):
        if packet.startswith("qSupported:"):
            return "PacketSize=64;qXfer:features:read+"
        if packet[0] not in "mM":
            return {"?": "T05", "D": "OK"}.get(packet, "")
        address, size, *data = re.split("[,:]", packet[1:])
        at, size = int(address, 16) - ADDRESS, int(size, 16)
        assert 2 * size + 4 <= 0x64
        if not 0 <= at < len(self.memory):
            return "E14"
        if data:
            self.memory[at:at + size] = bytes.fromhex(data[0])
        return "OK" if data else self.memory[at:at + min(size, 40)].hex()

    def serve(self, after_resume=None, upon_halt=None):
        while packet := self.receive():
            self.packets.append(packet)
            if packet == "-":
                self.connection.sendall(self.last_sent)
            elif packet == "\x03":
                if not after_resume:
                    self.send(upon_halt or "T05")
            elif len(self.packets) == 2:
                self.connection.sendall(b"-")
            elif packet != "c":
                self.connection.sendall(b"+")
                self.send(self.answer(packet))
            else:
                self.connection.sendall(b"+")
                if after_resume:
                    self.send(after_resume)


def buffer(tail=0, flags=0):
    core = Core()
    chunks = [first_chunk().sample(1, MAIN), Chunk(2).sample(2, MAIN), Chunk(3).sample(3, MAIN)]
    return stream.rings([core.frame(chunk) for chunk in chunks], 2, tail, lost=6, flags=flags)


def visit(record, port, memory, *flags, **events):
    recorder = record("--gdb", port.address, "--buffer", hex(ADDRESS), *flags)
    with port.accept() as connection:
        server = Server(connection, memory)
        server.serve(**events)
    return recorder, server


def test_closed_and_open_chunks_are_read_and_the_target_is_left_running(record, port):
    recorder, server = visit(record, port, buffer(flags=stream.STOPPED), "--until-stop")
    assert "wrote 3 samples" in recorder.finish()
    assert command.report(recorder.path)["lost"] == 6
    assert server.memory == buffer(tail=2, flags=stream.STOPPED)
    assert server.packets[-1] == "D" and "-" in server.packets


@pytest.mark.parametrize("event, samples, cause", [("S0b", 3, "halted by itself"),
                                                   ("W00", 2, "has exited")])
@pytest.mark.parametrize("when", ["after_resume", "upon_halt"])
def test_a_target_that_faults_or_exits_ends_the_recording(record, port, when, event, samples,
                                                          cause):
    recorder, server = visit(record, port, buffer(), **{when: event})
    errors = recorder.finish()
    assert cause in errors and f"wrote {samples} samples" in errors
    assert server.packets.count("c") == 1


@pytest.mark.parametrize("memory", [b"", b"\x55" * 999, buffer(tail=2**31)],
                         ids=["unmapped", "no buffer", "being read by the firmware"])
def test_nothing_is_written_but_the_tail_of_a_free_buffer(record, port, memory):
    recorder, server = visit(record, port, memory, "--duration", 0.1)
    assert "nothing was recorded" in recorder.finish(status=1)
    assert not any(packet.startswith("M") for packet in server.packets)


def test_an_elf_file_that_is_no_firmware_is_refused(port, tmp_path):
    assert "is not little-endian firmware" in command.error_line(
        "record", "--gdb", port.address, "--elf", "/bin/true", cwd=tmp_path)


def test_a_chunk_from_behind_a_data_cache_is_left_out(record, port):
    core = Core(sequence=8, stored=8)
    slots = [core.frame(first_chunk().sample(1, MAIN)), core.frame(Chunk(2).sample(2, MAIN)),
             core.frame(Chunk(3).sample(3, MAIN))]
    slots[1] = Core(sequence=6, stored=6).frame(Chunk(0).sample(0, MAIN))
    recorder, _ = visit(record, port, stream.rings(slots, 2, 0, flags=stream.STOPPED),
                        "--until-stop")
    errors = recorder.finish()
    assert "stale chunks" in errors and "reboot" not in errors
    assert "wrote 2 samples" in errors and "with 1 lost" in errors
