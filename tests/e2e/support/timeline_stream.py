"""Writing the timeline's records of a stream, by docs/stream-format.md."""

from support import stream
from support.stream import operand, sized, varint

MARKS = 0x40
SUBJECT, RUN, READY = range(0x17, 0x1a)
ENTER, LEAVE, BEGIN, END, TASK_END = range(0x1a, 0x24, 2)
TIMELINE, SPAN_NAME, OBJECT_NAME, PROFILER, BLOCK, HOLDER, PRIORITY, OVERRUN = range(0x31, 0x39)
MUTEX, SEMAPHORE, QUEUE, DELAY = 1, 2, 3, 7
BLOCK_EVENT = 8


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


class TimelineChunk(stream.Chunk):
    """A chunk in which `task` runs at first. The first chunk of a run has the metadata."""

    def __init__(self, time, task, is_first=False, metadata=b"", **context):
        super().__init__(time, MARKS | (stream.START if is_first else 0), **context)
        if is_first:
            self.add(metadata or stream.target() + stream.event())
        self.add(sized(TIMELINE, time % 2**32, time >> 32, task))
        self.mark, self.last = time, {ENTER: 0, BEGIN: 0}
        self.spans = []

    def delay_to(self, time):
        delay, self.mark = time - self.mark, time
        return delay

    def moment(self, time, tag, subject):
        family = {ENTER: ENTER, LEAVE: ENTER, BEGIN: BEGIN, END: BEGIN}.get(tag)
        if self.last.get(family) == subject:
            return self.add(operand(tag + 1, self.delay_to(time)))
        if family:
            self.last[family] = subject
        if subject >> 7:
            self.add(operand(SUBJECT, subject >> 7))
        return self.add(bytes([tag]), varint(self.delay_to(time) << 7 | subject & 0x7f))

    def span(self, time, tag, name):
        if name not in self.spans:
            self.add(sized(SPAN_NAME, len(self.spans), name))
            self.spans.append(name)
        return self.moment(time, tag, self.spans.index(name))

    def repeat(self, add, times):
        """Copy the records that `add(chunk)` adds, which is much quicker than making each."""
        size, start = len(self.records), self.mark
        add(self)
        self.mark += (self.mark - start) * (times - 1)
        return self.add(self.records[size:] * (times - 1))

    def block(self, time, task, kind, address=0):
        return self.add(sized(BLOCK, self.delay_to(time), task, kind, address))

    def holder(self, time, task, address):
        return self.add(sized(HOLDER, self.delay_to(time), task + 1, address))

    def priority(self, time, task, urgency):
        return self.add(sized(PRIORITY, self.delay_to(time), task, zigzag(urgency), abs(urgency)))

    def profiler(self, start, length):
        return self.add(sized(PROFILER, zigzag(start - self.mark), length))


def every_record():
    """Task 1 waits 60 us in a span for a mutex, whose holder task 300 keeps from running."""
    chunk = TimelineChunk(100, 1, is_first=True).add(
        stream.task_name(1, b"high"), stream.task_name(2, b"low"), stream.task_name(300, b"middle"))
    chunk.priority(100, 1, -1).priority(100, 2, -9).priority(100, 300, -5)
    chunk.span(110, BEGIN, b"step").holder(120, 2, 0x5000).add(sized(OBJECT_NAME, 0x5000, b"bus"))
    chunk.block(120, 1, MUTEX, 0x5000)
    chunk.add(operand(stream.USE_TASK, 1), operand(stream.USE_EVENT, BLOCK_EVENT))
    chunk.sample(123, stream.FILTER, stream.MAIN).add(operand(stream.USE_EVENT, 0))
    chunk.moment(125, RUN, 2).moment(130, ENTER, 4).in_irq(4).moment(131, READY, 300)
    chunk.profiler(132, 5).moment(140, LEAVE, 4).moment(141, RUN, 300).in_irq(None)
    chunk.moment(170, TASK_END, 300).moment(171, RUN, 2).moment(180, READY, 1).moment(184, RUN, 1)
    return chunk.span(190, END, b"step").add(sized(OVERRUN, 0, 50, 0, b"step"))
