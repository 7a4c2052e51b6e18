"""Writing a target's timeline by docs/stream-format.md: spans, waits, holders and priorities."""

from support import stream
from support.stream import operand, sized

MARKS = 0x40
RUN, READY, ENTER, LEAVE, BEGIN, END = 0x18, 0x19, 0x1a, 0x1c, 0x1e, 0x20
MUTEX, SEMAPHORE, QUEUE, DELAY = 1, 2, 3, 7
BLOCK_EVENT = 8


def metadata(tasks, cores=1):
    """For a 1 MHz clock that is sampled every 100 us. Task 0 is idle."""
    return (stream.target(cores=cores) + stream.event(stream.TIMER, period=100) +
            b"".join(stream.task_name(tid, name.encode(), tid == 0) for tid, name in tasks.items()))


class Timeline(stream.Chunk):
    """One chunk, in which `task` runs at first. Times are absolute."""

    def __init__(self, time, task, first=b"", **context):
        super().__init__(time, MARKS | (stream.START if first else 0), **context)
        self.add(first, sized(0x31, time % 2**32, time >> 32, task))
        self.mark, self.task, self.span_names = time, task, []

    def delay(self, time):
        delay, self.mark = time - self.mark, time
        return delay

    def event(self, time, tag, subject):
        return self.add(operand(tag, self.delay(time) << 7 | subject))

    def run(self, time, task):
        self.task = task
        return self.event(time, RUN, task)

    def ready(self, time, task):
        return self.event(time, READY, task)

    def handler(self, start, end, number):
        return self.event(start, ENTER, number).event(end, LEAVE, number)

    def span(self, time, tag, name):
        if name not in self.span_names:
            self.add(sized(0x32, len(self.span_names), name.encode()))
            self.span_names.append(name)
        return self.event(time, tag, self.span_names.index(name))

    def begin(self, time, name):
        return self.span(time, BEGIN, name)

    def end(self, time, name):
        return self.span(time, END, name)

    def block(self, time, kind, address=0):
        return self.add(sized(0x35, self.delay(time), self.task, kind, address))

    def blocked_in(self, *stack):
        """The stack of the block just before, innermost first."""
        self.add(operand(stream.USE_EVENT, BLOCK_EVENT)).sampled(self.mark, *stack)
        return self.add(operand(stream.USE_EVENT, 0))

    def holder(self, time, task, address):
        return self.add(sized(0x36, self.delay(time), 0 if task is None else task + 1, address))

    def priority(self, task, number):
        return self.add(sized(0x37, 0, task, 2 * number, number))

    def name(self, address, name):
        return self.add(sized(0x33, address, name.encode()))

    def profiler(self, start, length):
        body = stream.signed(start - self.mark) + stream.varint(length)
        return self.add(bytes([0x34, len(body)]), body)

    def sampled(self, time, *stack):
        return self.add(operand(stream.USE_TASK, self.task)).sample(time, *stack)

    def stop(self):
        return self.at(max(self.mark, self.time), stream.STOP)


def whole_stream(*chunks):
    """Return the chunks framed, with a stop after the last."""
    return stream.frames(*chunks[:-1], chunks[-1].stop())
