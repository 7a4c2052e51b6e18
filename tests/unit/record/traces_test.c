/* Trace buffers, against a model of the kernel's rules for mapping those of redirected events. */
#include "unit.h"

#include "record/linux/traces.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
    CPU_COUNT = 8,
    KB = 1024,
};

/* An event's file is the number of its CPU, and its buffer is known by the address of this. */
static struct modelled_event {
    bool has_ring;
    size_t mapped;
} events[CPU_COUNT];

static struct perf_event_mmap_page controls[CPU_COUNT];
static size_t lockable;

static int redirect(int file, unsigned long request, ...)
{
    assert_int_equal(request, PERF_EVENT_IOC_SET_OUTPUT);
    assert_int_equal(events[file].mapped, 0);
    events[file].has_ring = true;
    return 0;
}

static void *map_buffer(void *address, size_t size, int protection, int flags, int file,
                        off_t offset)
{
    (void)address, (void)protection, (void)flags;
    bool is_valid = events[file].has_ring && controls[file].aux_size == size &&
                    controls[file].aux_offset == (uint64_t)offset;
    errno = is_valid ? EPERM : EINVAL;
    if (!is_valid || size > lockable)
        return MAP_FAILED;
    lockable -= size;
    events[file].mapped = size;
    return &events[file];
}

static int unmap_buffer(void *address, size_t size)
{
    struct modelled_event *event = address;
    assert_int_equal(size, event->mapped);
    lockable += size;
    *event = (struct modelled_event){.has_ring = false};
    return 0;
}

__typeof__(ioctl) ioctl __attribute__((alias("redirect")));
__typeof__(mmap) mmap __attribute__((alias("map_buffer")));
__typeof__(munmap) munmap __attribute__((alias("unmap_buffer")));

static struct error *open_within(size_t limit)
{
    struct ring each[CPU_COUNT];
    struct descriptor descriptors[CPU_COUNT];
    for (uint32_t cpu = 0; cpu < CPU_COUNT; cpu++) {
        each[cpu] = (struct ring){.cpu = cpu, .control = &controls[cpu]};
        descriptors[cpu] = (struct descriptor){.file = (int)cpu, .cpu = cpu};
        events[cpu] = (struct modelled_event){.has_ring = true};
    }
    lockable = limit;
    return traces_open(&(struct rings){.rings = {each, CPU_COUNT}},
                       &(descriptor_list){descriptors, CPU_COUNT});
}

static void buffers_shrink_together_until_all_fit(void **state)
{
    for (size_t size = 128 * (size_t)KB; size <= 4096 * (size_t)KB; size *= 2) {
        assert_ok(open_within(2 * size * CPU_COUNT - 1));
        for (size_t cpu = 0; cpu < CPU_COUNT; cpu++) {
            assert_int_equal(events[cpu].mapped, size);
            assert_true(events[cpu].has_ring);
        }
    }
}

static void too_little_memory_is_named_and_none_is_kept(void **state)
{
    size_t limit = 128 * (size_t)KB * (CPU_COUNT - 1);
    struct error *error = open_within(limit);
    assert_non_null(error);
    assert_non_null(strstr(error->message, "ulimit -l"));
    assert_int_equal(lockable, limit);
    error_free(error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_shrink_together_until_all_fit),
        cmocka_unit_test(too_little_memory_is_named_and_none_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
