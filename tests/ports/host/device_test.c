/* /dev/perf as LiteOS-A's programs use it: the driver, the portable operations and the library. */
#include "device/liteos_a_call.h"
#include "standin.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define START 0x5401
#define STOP 0x5402
#define UNMAPPED ((char *)16)

static const struct file_operations_vfs *device;
static const PerfConfigAttr allocations = {
    .eventsCfg = {.type = PERF_EVENT_TYPE_SW,
                  .events = {{PERF_COUNT_SW_MEM_ALLOC, 1}},
                  .eventsNr = 1},
    .sampleType = PERF_RECORD_IP,
    .needSample = 1,
};

static ssize_t configure(const PerfConfigAttr *attr, size_t size)
{
    return device->write(NULL, (const char *)attr, size);
}

static void record(void)
{
    assert_int_equal(configure(&allocations, sizeof allocations), 0);
    assert_int_equal(device->ioctl(NULL, START, 7), 0);
    kernel_allocate(200);
    assert_int_equal(device->ioctl(NULL, STOP, 0), 0);
}

static size_t drain(char *bytes, size_t room, size_t step)
{
    size_t size = 0;

    for (ssize_t got; (got = device->read(NULL, bytes + size, step)) != -EINVAL;) {
        assert_in_range(got, 1, step);
        size += (size_t)got;
        assert_true(size + step <= room);
    }
    return size;
}

static void node_is_closed_to_ordinary_users(void **state)
{
    (void)state;
    assert_string_equal(kernel_device()->path, "/dev/perf");
    assert_int_equal(kernel_device()->mode, 0600);
    assert_int_equal(device->open(NULL), 0);
    assert_int_equal(device->close(NULL), 0);
}

static void write_takes_exactly_one_good_configuration(void **state)
{
    PerfConfigAttr two[2] = {allocations, allocations};

    (void)state;
    assert_int_equal(configure(two, 340), 0);
    assert_int_equal(configure(two, 339), -EINVAL);
    assert_int_equal(configure(two, 341), -EINVAL);
    assert_int_equal(configure(two, 0), -EINVAL);
    assert_int_equal(device->write(NULL, UNMAPPED, 340), -EINVAL);
    two[0].eventsCfg.type = PERF_EVENT_TYPE_MAX;
    assert_int_equal(configure(two, 340), -EINVAL);
}

static void write_is_refused_while_running(void **state)
{
    char bytes[1024];

    (void)state;
    assert_int_equal(configure(&allocations, sizeof allocations), 0);
    assert_int_equal(device->ioctl(NULL, START, 0), 0);
    assert_int_equal(configure(&allocations, sizeof allocations), -EINVAL);
    assert_int_equal(device->ioctl(NULL, START, 0), 0);
    assert_int_equal(device->ioctl(NULL, STOP, 0), 0);
    assert_int_equal(device->ioctl(NULL, STOP, 0), 0);
    assert_int_not_equal(drain(bytes, sizeof bytes, 100), 0);
}

static void other_requests_are_refused(void **state)
{
    struct liteos_a_call call = {.operation = LITEOS_A_LOSSES + 1};

    (void)state;
    assert_int_equal(device->ioctl(NULL, 0x5403, 0), -EINVAL);
    assert_int_equal(device->ioctl(NULL, (int)LITEOS_A_CALL_REQUEST, (uintptr_t)&call), -EINVAL);
    assert_int_equal(device->ioctl(NULL, (int)LITEOS_A_CALL_REQUEST, (uintptr_t)UNMAPPED), -EFAULT);
}

static void reads_of_any_size_give_as_many_bytes(void **state)
{
    static char bytes[8192];

    (void)state;
    record();
    size_t whole = drain(bytes, sizeof bytes, 4096);
    assert_in_range(whole, 600, 4096);
    for (size_t step = 1; step < 1000; step = 2 * step + 1) {
        record();
        /* Times in the chunks' headers may take a byte more or less. */
        assert_in_range(drain(bytes, sizeof bytes, step), whole - 16, whole + 16);
        assert_memory_equal(bytes, "\365BP", 3);
    }
}

static void read_into_a_bad_buffer_loses_nothing(void **state)
{
    static char bytes[8192];

    (void)state;
    record();
    assert_int_equal(device->read(NULL, UNMAPPED, 100), -EINVAL);
    assert_int_not_equal(drain(bytes, sizeof bytes, 4096), 0);
    assert_memory_equal(bytes, "\365BP", 3);
}

static void kernel_follows_no_pointer_from_the_program(void **state)
{
    static char bytes[8192];
    struct liteos_a_call call = {
        .operation = LITEOS_A_CONFIGURE,
        .attr = allocations,
        .extras = {.names = {UNMAPPED}, .task_counts = (void *)UNMAPPED, .task_counts_nr = 4},
    };

    (void)state;
    assert_int_equal(device->ioctl(NULL, (int)LITEOS_A_CALL_REQUEST, (uintptr_t)&call), 0);
    assert_int_equal(call.result, LOS_OK);
    assert_int_equal(device->ioctl(NULL, START, 0), 0);
    kernel_allocate(1);
    assert_int_equal(device->ioctl(NULL, STOP, 0), 0);
    assert_int_not_equal(drain(bytes, sizeof bytes, 4096), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(node_is_closed_to_ordinary_users),
        cmocka_unit_test(write_takes_exactly_one_good_configuration),
        cmocka_unit_test(write_is_refused_while_running),
        cmocka_unit_test(other_requests_are_refused),
        cmocka_unit_test(reads_of_any_size_give_as_many_bytes),
        cmocka_unit_test(read_into_a_bad_buffer_loses_nothing),
        cmocka_unit_test(kernel_follows_no_pointer_from_the_program),
    };

    device = kernel_device()->operations;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
