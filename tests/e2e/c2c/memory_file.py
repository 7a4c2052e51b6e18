"""Made-up recordings of memory accesses, as the sampling hardware would give them."""

import json
import random

from support import perf_file
from support.command import bareperf
from support.elf_program import PID

FIELDS = (perf_file.USUAL | perf_file.ADDR | perf_file.CPU | perf_file.WEIGHT | perf_file.DATA_SRC |
          perf_file.PHYS_ADDR)

# The bits of perf_mem_data_src.
NO_OPERATION, LOAD, STORE = 1, 2, 4
(NO_LEVEL, HIT, MISS, L1, FILL_BUFFER, L2, L3, LOCAL_RAM, REMOTE_RAM_1, REMOTE_RAM_2,
 REMOTE_CACHE_1, REMOTE_CACHE_2, IO, UNCACHED) = (1 << bit for bit in range(5, 19))
NO_SNOOP, SNOOP_HIT, SNOOP_MISS, HITM = (1 << bit for bit in range(20, 24))
LOCKED, REMOTE, PEER, BLOCKED_BY_DATA, BLOCKED_BY_ADDRESS, ONE_HOP = (
    1 << bit for bit in (25, 37, 39, 41, 42, 43))
CONTENDED_LOAD, MISSED_STORE = LOAD | HIT | L3 | HITM, STORE | MISS | L1

NUMA_TOPOLOGY, CACHES, MEMORY_TOPOLOGY = 14, 20, 22
NODE_BYTES = 1 << 30
MAP_SHARED, MAP_IS_DATA = 1, 1 << 13
CODE, LIBRARY, DATA = 0x5500_0000_0000, 0x7f00_0000_0000, 0x7e00_0000_0000
VIEWS = {PID: DATA + 0x200000, PID + 10: DATA + 0x400000}


class MemoryFile(perf_file.PerfFile):
    def __init__(self, nodes=("0-7",), line_size=None, arch="x86_64", **event):
        """`nodes` has each NUMA node's list of CPUs. Each node has a gigabyte of memory."""
        super().__init__(arch=arch)
        self.event(**{"name": "mem-ldst", "type": 4, "fields": FIELDS, **event})
        self.time = 10**9
        self.features[7] = self.pack("II", 8, 8)
        self.features[NUMA_TOPOLOGY] = self.pack("I", len(nodes)) + b"".join(
            self.pack("IQQ", node, 1, 1) + self.string(cpus) for node, cpus in enumerate(nodes))
        self.features[MEMORY_TOPOLOGY] = self.words([1, NODE_BYTES, len(nodes)]) + b"".join(
            self.words([node, 64, 64, 1 << node]) for node in range(len(nodes)))
        if line_size:
            self.features[CACHES] = self.pack("6I", 1, 1, 1, line_size, 64, 8) + b"".join(
                map(self.string, ["Data", "64K", "0"]))

    def start(self, pid=PID, threads=4):
        for thread in range(threads):
            self.comm(pid, f"worker-{thread}", tid=pid + thread)
        self.mmap(pid, CODE, 0x10000, "/missing/program", inode=11)
        self.mmap(pid, LIBRARY, 0x10000, "/missing/library", inode=12)
        self.map_data(pid, DATA, "//anon", offset=DATA)
        return self

    def map_data(self, pid, start, path, size=0x100000, **options):
        self.mmap(pid, start, size, path, misc=perf_file.USER | MAP_IS_DATA, **options)

    def access(self, thread, address, source, ip=CODE, times=1, pid=PID, **fields):
        for _ in range(times):
            self.time += 1000
            self.sample(ip, pid=pid, tid=pid + thread, time=self.time, address=address,
                        data_source=source, **{"cpu": thread, **fields})

    def contend(self, thread, address, times=10, **fields):
        self.access(thread, address, CONTENDED_LOAD, times=times, **fields)
        self.access(thread, address, MISSED_STORE, times=times, **fields)


def random_source(chance):
    """Any mixture of bits that does not contradict itself, since perf's tests are independent."""
    level = chance.choice([L3] * 4 + [REMOTE_CACHE_1] * 2 + [L1] * 3 + [
        NO_LEVEL, FILL_BUFFER, L2, LOCAL_RAM, REMOTE_RAM_1, REMOTE_RAM_2, REMOTE_CACHE_2, IO,
        UNCACHED, L3 | REMOTE_CACHE_1, 0])
    rare = [LOCKED, PEER, BLOCKED_BY_DATA, BLOCKED_BY_ADDRESS, ONE_HOP,
            REMOTE * (level != LOCAL_RAM)]
    return (chance.choices([LOAD, STORE, NO_OPERATION], [12, 6, 1])[0] | level |
            chance.choices([HIT, MISS, 0], [8, 2, 1])[0] |
            chance.choice([HITM, HITM, SNOOP_HIT, SNOOP_MISS, NO_SNOOP]) |
            sum(bit for bit in rare if chance.random() < 0.15))


def random_recording(seed, nodes=("0-2", "3,5-7"), count=6000, **options):
    """Two processes, each with private memory, and a file that they map at different addresses."""
    chance = random.Random(seed)
    file = MemoryFile(nodes, **options)
    for pid, view in VIEWS.items():
        file.start(pid).map_data(pid, view, "/dev/shm/table", inode=13, flags=MAP_SHARED)
    for _ in range(count):
        pid = chance.choice(list(VIEWS))
        line = int(200 ** chance.random())
        offset = line * 64 + chance.randrange(3) * 8
        start = chance.choices([DATA, VIEWS[pid], DATA - 0x100000, -offset], [60, 30, 3, 1])[0]
        node = (line + (chance.random() < 0.02)) % len(nodes)
        file.access(chance.randrange(3), start + offset, random_source(chance), pid=pid,
                    ip=chance.choice([CODE + 0x100, CODE + 0x180, LIBRARY + 0x40]),
                    cpu=chance.choice([0, 1, 2, 3, 5, 6, 7]), weight=chance.randrange(30, 900),
                    physical_address=node * NODE_BYTES + offset)
    return file


def c2c_json(recording, *flags):
    return json.loads(bareperf("c2c", "report", "-i", recording, "--format", "json", *flags).stdout)


def c2c_text(recording, *flags):
    return bareperf("c2c", "report", "-i", recording, *flags).stdout
