"""Made-up timelines of a board with three tasks, one lock and two interrupts. Times are in us."""

from support import stream, timeline
from support.timeline_stream import DELAY, ENTER, LEAVE, MUTEX, QUEUE

TASKS = {0: "idle", 1: "logger", 2: "radio", 3: "control"}
LOGGER, RADIO, CONTROL = 1, 2, 3
LOCK, TICK, UART = 0x2000_0040, 15, 20


def opening():
    chunk = timeline.Timeline(0, 0, timeline.metadata(TASKS)).name(LOCK, "bus_lock")
    return chunk.priority(0, LOGGER, 1).priority(0, RADIO, 2).priority(0, CONTROL, 3)


def inversion():
    """Two steps of control. In the second, from 300 to 900, radio keeps the lock's holder away."""
    chunk = opening().ready(10, CONTROL).run(20, CONTROL).begin(30, "step").end(80, "step")
    chunk.wait(90, DELAY).ready(100, LOGGER).run(100, LOGGER).holder(110, LOGGER, LOCK)
    chunk.moment(200, ENTER, TICK).moment(210, ENTER, UART).moment(230, LEAVE, UART)
    chunk.ready(240, CONTROL).ready(245, RADIO)
    chunk.moment(250, LEAVE, TICK).run(290, CONTROL).begin(300, "step")
    chunk.wait(340, MUTEX, LOCK).blocked_in(stream.FILTER, stream.MAIN).run(340, RADIO)
    for time in 400, 500, 600:
        chunk.sampled(time, stream.CHECKSUM, stream.MAIN)
    chunk.wait(740, DELAY).run(740, LOGGER).holder(800, timeline.NOBODY, LOCK)
    chunk.ready(800, CONTROL).run(810, CONTROL)
    chunk.sampled(850, stream.FILTER, stream.MAIN).end(900, "step")
    return timeline.whole_stream(chunk.wait(910, DELAY).run(910, LOGGER).run(1000, 0))


class RandomBoard:
    def __init__(self, chance):
        self.chance, self.chunk = chance, opening()
        self.blocked = {LOGGER, RADIO, CONTROL}
        self.open_spans = {task: [] for task in TASKS}

    def soon(self):
        return max(self.chunk.mark, self.chunk.time) + self.chance.randint(1, 30)

    def interrupt(self):
        chunk = self.chunk.moment(self.soon(), ENTER, TICK)
        if self.chance.random() < 0.3:
            chunk.moment(self.soon(), ENTER, UART).moment(self.soon(), LEAVE, UART)
        if self.blocked:
            woken = self.chance.choice(sorted(self.blocked))
            self.blocked.remove(woken)
            chunk.ready(self.soon(), woken)
        chunk.moment(self.soon(), LEAVE, TICK)
        self.schedule()

    def schedule(self):
        task = max(set(TASKS) - self.blocked)
        if task != self.chunk.task:
            self.chunk.run(self.soon(), task)

    def block(self):
        self.blocked.add(self.chunk.task)
        self.chunk.wait(self.soon(), *self.chance.choice([(DELAY,), (QUEUE, LOCK)]))
        self.schedule()

    def mark_span(self):
        names = self.open_spans[self.chunk.task]
        if len(names) < 2 and self.chance.random() < 0.5:
            names.append(["step", "read bus"][len(names)])
            self.chunk.begin(self.soon(), names[-1])
        elif names:
            self.chunk.end(self.soon(), names.pop())

    def sample(self):
        self.chunk.sampled(self.soon(), self.chance.choice([stream.FILTER, stream.CHECKSUM]),
                           stream.MAIN)

    def stream(self, chunk_count, lost_chunk):
        core, frames = stream.Core(), []
        for _ in range(chunk_count):
            while len(self.chunk.records) < 800:
                steps = [self.interrupt, self.block, self.mark_span, self.mark_span, self.sample]
                self.chance.choice(steps if self.chunk.task else steps[:1])()
            frames.append(core.frame(self.chunk))
            self.chunk = timeline.Timeline(self.soon(), self.chunk.task)
        del frames[lost_chunk]
        return b"".join(frames) + core.frame(self.chunk.stop())
