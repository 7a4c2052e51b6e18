/* Stack slices, and a clock of 32 bits. */
#include "measuring.h"

#define PC (CODE_START + 0x5000)
#define RETURN_ADDRESS (CODE_START + 0x101)

static void sample_once(struct bareperf_regs regs)
{
    regs.pc = PC;
    start(timer_sampling(PERF_RECORD_CALLCHAIN), NULL);
    bareperf_timer_interrupt(&regs, 0);
    assert_int_equal(finish().samples, 1);
}

static void assert_entry(size_t index, const uintptr_t *place, uintptr_t value)
{
    assert_int_equal(sample_at(0)->places[index], (uintptr_t)place);
    assert_int_equal(sample_at(0)->values[index], value);
}

static uintptr_t *top_of(unsigned stack)
{
    return this_core()->stacks[stack] + STACK_WORDS;
}

TEST(a_slice_holds_only_the_words_that_can_matter)
{
    uintptr_t *top = top_of(0);
    uintptr_t *sp = top - 100;

    top[-1] = RETURN_ADDRESS;
    top[-2] = 12345;
    top[-3] = CODE_END;
    top[-4] = (uintptr_t)sp;
    top[-60] = RETURN_ADDRESS + 8;
    top[-61] = (uintptr_t)(top - 2);
    sp[-1] = RETURN_ADDRESS;
    sample_once((struct bareperf_regs){.sp = (uintptr_t)sp, .fp = (uintptr_t)(top - 61), .lr = PC});
    assert_int_equal(sample_at(0)->depth, 4);
    assert_entry(0, top - 1, RETURN_ADDRESS);
    assert_entry(1, top - 60, RETURN_ADDRESS + 8);
    assert_entry(2, top - 61, (uintptr_t)(top - 2));
    assert_entry(3, sp, PC);
    assert_int_equal(sample_at(0)->fp, 39 * sizeof(uintptr_t));
    assert_false(sample_at(0)->cut);
}

TEST(a_handler_brings_the_stack_of_the_task_under_it)
{
    top_of(0)[-1] = RETURN_ADDRESS;
    top_of(1)[-1] = RETURN_ADDRESS + 8;
    sample_once((struct bareperf_regs){.sp = (uintptr_t)(top_of(1) - 4),
                                       .outer_sp = (uintptr_t)(top_of(0) - 4)});
    assert_entry(0, top_of(0) - 1, RETURN_ADDRESS);
    assert_entry(1, top_of(1) - 1, RETURN_ADDRESS + 8);
    assert_entry(2, top_of(1) - 4, 0);
    assert_int_equal(sample_at(0)->outer_sp, (uintptr_t)(top_of(0) - 4));
    assert_false(sample_at(0)->has_fp);
}

TEST(an_unknown_stack_is_not_read)
{
    sample_once((struct bareperf_regs){.sp = 64, .fp = 64, .lr = RETURN_ADDRESS});
    assert_int_equal(sample_at(0)->depth, 1);
    assert_int_equal(sample_at(0)->values[0], RETURN_ADDRESS);
    assert_int_equal(sample_at(0)->cut_cause, BAREPERF_CUT_BY_BOUNDS);
}

TEST(a_stack_beyond_the_bytes_searched_is_marked_as_cut)
{
    uintptr_t *sp = this_core()->stacks[0];

    sp[1] = top_of(0)[-1] = RETURN_ADDRESS;
    sample_once((struct bareperf_regs){.sp = (uintptr_t)sp});
    assert_int_equal(sample_at(0)->depth, 2);
    assert_entry(0, sp + 1, RETURN_ADDRESS);
    assert_int_equal(sample_at(0)->cut_cause, BAREPERF_CUT_BY_SEARCH);
    const uint64_t limits[] = {BAREPERF_MAX_DEPTH, BAREPERF_MAX_DEPTH, BAREPERF_SLICE_BYTES,
                               CODE_START, CODE_END - CODE_START};
    assert_memory_equal(record_at(BAREPERF_TAG_LIMITS, 0)->numbers, limits, sizeof limits);
}

TEST(a_slice_with_too_many_words_keeps_the_inner_ones)
{
    uintptr_t *sp = top_of(0) - 200;

    for (uintptr_t i = 0; i < 200; i++)
        sp[i] = RETURN_ADDRESS + 2 * i;
    sample_once((struct bareperf_regs){.sp = (uintptr_t)sp});
    size_t depth = sample_at(0)->depth;
    assert_int_equal(depth, BAREPERF_MAX_DEPTH);
    for (size_t i = 0; i < depth - 1; i++)
        assert_entry(depth - 2 - i, sp + i, sp[i]);
    assert_int_equal(sample_at(0)->cut_cause, BAREPERF_CUT_BY_DEPTH);
}

TEST(a_narrow_clock_is_extended_across_its_wraps)
{
    start(timer_sampling(PERF_RECORD_TIMESTAMP), NULL);
    for (int i = 0; i < 10; i++) {
        machine.time += 0xC0000000;
        bareperf_poll();
    }
    tick_at(PC);
    finish();
    assert_int_equal(sample_at(0)->time, machine.time);
    assert_int_equal(bareperf_elapsed_us(), machine.time);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_holds_only_the_words_that_can_matter),
        cmocka_unit_test(a_handler_brings_the_stack_of_the_task_under_it),
        cmocka_unit_test(an_unknown_stack_is_not_read),
        cmocka_unit_test(a_stack_beyond_the_bytes_searched_is_marked_as_cut),
        cmocka_unit_test(a_slice_with_too_many_words_keeps_the_inner_ones),
        cmocka_unit_test(a_narrow_clock_is_extended_across_its_wraps),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
