"""Telling a story in a target's timeline: a chunk that knows who runs, with a word for each act."""

from support import stream
from support.stream import operand, sized
from support.timeline_stream import BEGIN, BLOCK_EVENT, END, OBJECT_NAME, READY, RUN, TimelineChunk

NOBODY = -1


def metadata(tasks):
    """For a 1 MHz clock that is sampled every 100 us. Task 0 is idle."""
    return (stream.target() + stream.event(stream.TIMER, period=100) +
            b"".join(stream.task_name(tid, name.encode(), tid == 0) for tid, name in tasks.items()))


class Timeline(TimelineChunk):
    """The first chunk of a run is given its metadata."""

    def __init__(self, time, task, first=b"", **context):
        super().__init__(time, task, bool(first), first, **context)
        self.task = task

    def run(self, time, task):
        self.task = task
        return self.moment(time, RUN, task)

    def ready(self, time, task):
        return self.moment(time, READY, task)

    def begin(self, time, name):
        return self.span(time, BEGIN, name.encode())

    def end(self, time, name):
        return self.span(time, END, name.encode())

    def wait(self, time, kind, address=0):
        return self.block(time, self.task, kind, address)

    def blocked_in(self, *stack):
        """The stack of the wait just before, innermost first."""
        self.add(operand(stream.USE_EVENT, BLOCK_EVENT)).sampled(self.mark, *stack)
        return self.add(operand(stream.USE_EVENT, 0))

    def name(self, address, name):
        return self.add(sized(OBJECT_NAME, address, name.encode()))

    def sampled(self, time, *stack):
        return self.add(operand(stream.USE_TASK, self.task)).sample(time, *stack)

    def stop(self):
        return self.at(max(self.mark, self.time), stream.STOP)


def whole_stream(*chunks):
    """Return the chunks framed, with a stop after the last."""
    return stream.frames(*chunks[:-1], chunks[-1].stop())
