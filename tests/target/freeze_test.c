/* bareperf_freeze(): what led up to a fault stays, and the faulting stack follows it. */
#include "measuring.h"

#define PC (CODE_START + 0x5000)
#define FAULT_PC (CODE_START + 0x7000)
#define LOOP_PC (CODE_START + 0x9000)

static const uintptr_t callers[] = {CODE_START + 0x300, CODE_START + 0x200};

static void fill_in_mode(uint32_t mode)
{
    struct bareperf_extras extras = {.buffer_mode = mode};

    use_buffer_of(BAREPERF_CPUS * 2048);
    start(timer_sampling(PERF_RECORD_IP), &extras);
    for (unsigned i = 0; i < 3000; i++)
        tick_at(PC);
}

/* As an assertion's loop does, on every core. */
static void spin(void)
{
    for (unsigned i = 0; i < 3000; i++) {
        this_cpu = i % BAREPERF_CPUS;
        tick_at(LOOP_PC);
    }
    this_cpu = 0;
}

static const struct decoded *only_fault(void)
{
    size_t samples = finish().samples;

    assert_true(samples > 200);
    for (size_t i = 0; i + 1 < samples; i++) {
        assert_int_equal(sample_at(i)->ip, PC);
        assert_false(sample_at(i)->fault);
    }
    assert_true(sample_at(samples - 1)->fault);
    return sample_at(samples - 1);
}

static void assert_has_callers(const struct decoded *fault)
{
    size_t found = 0;

    for (unsigned i = fault->depth; i-- > 0 && found < COUNT_OF(callers);)
        found += fault->values[i] == callers[found];
    assert_int_equal(found, COUNT_OF(callers));
}

static void the_fault_gets_into_a_full_buffer_and_nothing_after_it(void **state)
{
    fill_in_mode((uintptr_t)*state);
    struct bareperf_regs regs = stopped_at(1, FAULT_PC, callers, COUNT_OF(callers));
    bareperf_freeze(&regs);
    spin();
    bareperf_freeze(&regs);

    const struct decoded *fault = only_fault();
    assert_int_equal(fault->ip, FAULT_PC);
    assert_int_equal(fault->value, 0);
    assert_has_callers(fault);
}

TEST(with_no_registers_the_stack_is_the_callers)
{
    fill_in_mode(BAREPERF_KEEP_NEWEST);
    this_core()->hook_caller = stopped_at(1, 0, callers, COUNT_OF(callers));
    bareperf_freeze(NULL);
    spin();

    const struct decoded *fault = only_fault();
    assert_int_equal(fault->value, 1);
    assert_has_callers(fault);
}

static unsigned steps_left;
static jmp_buf crash;

static void fault_once(void)
{
    if (--steps_left == 0) {
        machine.at_each_step = NULL;
        struct bareperf_regs regs = stopped_at(1, FAULT_PC, callers, COUNT_OF(callers));
        bareperf_freeze(&regs);
        longjmp(crash, 1);
    }
}

static void a_fault_inside_a_sample_leaves_a_sound_stream(void **state)
{
    fill_in_mode(BAREPERF_KEEP_NEWEST);
    steps_left = (unsigned)(uintptr_t)*state;
    machine.at_each_step = fault_once;
    if (setjmp(crash) == 0) {
        for (;;)
            tick_at(PC);
    }
    assert_has_callers(only_fault());
}

TEST(a_new_start_measures_again)
{
    fill_in_mode(BAREPERF_KEEP_NEWEST);
    bareperf_freeze(NULL);
    size_t before = finish().samples;
    assert_int_equal(bareperf_start(1), LOS_OK);
    tick_at(PC);
    assert_int_equal(finish().samples, before + 1);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_registers_the_stack_is_the_callers),
        cmocka_unit_test(a_new_start_measures_again),
    };
    int failed = run_each_from_boot(tests, COUNT_OF(tests));

    for (uintptr_t mode = BAREPERF_STREAMING; mode <= BAREPERF_KEEP_NEWEST; mode++) {
        struct CMUnitTest test = cmocka_unit_test_prestate(
            the_fault_gets_into_a_full_buffer_and_nothing_after_it, (void *)mode);
        failed |= run_each_from_boot(&test, 1);
    }
    for (uintptr_t step = 1; step < 60; step += 2) {
        struct CMUnitTest test =
            cmocka_unit_test_prestate(a_fault_inside_a_sample_leaves_a_sound_stream, (void *)step);
        failed |= run_each_from_boot(&test, 1);
    }
    return failed;
}
