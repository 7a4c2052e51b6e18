"""Writing the stream's records of heaps and stacks, by docs/stream-format.md."""

from support import stream

HEAP = stream.target() + stream.event(stream.SOFTWARE, 6, 1)


def stack_use(used, size, *frame_pointers):
    return stream.sized(0x3c, used, size, *frame_pointers)


def stack_mark(task, size, unused):
    return stream.sized(0x3d, task, size, unused)


class HeapChunk(stream.Chunk):
    number = block = 0

    def call(self, tag, number, block, *more):
        step = block - self.block
        self.add(stream.sized(tag, (number - self.number) % 2**32,
                              2 * step if step >= 0 else -2 * step - 1, *more))
        self.number, self.block = number, block
        return self

    def announce(self, number, block):
        return self.call(0x3a, number, block)

    def allocate(self, time, number, block, size, *stack):
        self.announce(number, block).add(stream.operand(stream.VALUE, size))
        return self.sample(time, *stack)

    def release(self, time, number, block):
        return self.call(0x3b, number, block, time - self.time)
