/* The live stage and a window behind it, as in top, fed with made-up records. */
#include "unit.h"

#include "profile/window.h"
#include "record/clock.h"
#include "record/run/live.h"

#include <stdio.h>
#include <sys/mman.h>

enum {
    PARENT = 100,
    EVENT_ID = 7,
    TURNS_PER_SECOND = 1000,
    WINDOW_SECONDS = 2,
};

#define CODE 0x400000U

struct rig {
    struct record_sink file; /* first, so that its callback can find the rest */
    struct sink observer;
    uint64_t lost_in_file;
    event_list events;
    written_event_list opened;
    struct symbol_options symbols;
    struct live *live;
    struct window *window;
    struct out record;
    uint64_t turn;
};

static void count_losses(struct record_sink *sink, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_LOST)
        ((struct rig *)sink)->lost_in_file += ((const struct lost_record *)record)->count;
}

static void observe(struct sink *sink, const struct sample *sample)
{
    struct rig *rig = (struct rig *)((char *)sink - offsetof(struct rig, observer));
    assert_ok(window_add(rig->window, sample));
}

static struct record_origin origin_of(const struct rig *rig, uint32_t pid)
{
    return (struct record_origin){pid, pid, rig->turn * NS_PER_SECOND / TURNS_PER_SECOND,
                                  0,   0,   EVENT_ID};
}

static void send_record(struct rig *rig, uint32_t pid)
{
    struct record_origin origin = origin_of(rig, pid);
    record_send(&rig->record, &origin, live_sink(rig->live));
}

static void send_task(struct rig *rig, uint32_t type, uint32_t pid)
{
    struct fork_record fork = {{type, 0, 0}, pid, PARENT, pid, PARENT, origin_of(rig, pid).time};
    rig->record.size = 0;
    out_bytes(&rig->record, &fork, sizeof fork);
    send_record(rig, pid);
}

static void send_name(struct rig *rig, uint32_t pid)
{
    record_begin(&rig->record, PERF_RECORD_COMM, 0);
    out_u32(&rig->record, pid);
    out_u32(&rig->record, pid);
    out_format(&rig->record, "task-%u%c", (unsigned)rig->turn, 0);
    send_record(rig, pid);
}

static void send_map(struct rig *rig, const char *path)
{
    struct mmap2_record map = {.header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0},
                               .pid = PARENT,
                               .tid = PARENT,
                               .start = CODE,
                               .size = 4096,
                               .protection = PROT_EXEC};
    rig->record.size = 0;
    out_bytes(&rig->record, &map, sizeof map);
    out_bytes(&rig->record, path, strlen(path) + 1);
    send_record(rig, PARENT);
}

static void send_sample(struct rig *rig, uint32_t pid)
{
    const uint64_t chain[] = {CHAIN_USER, CODE, CODE + 64};
    struct made_sample sample = {origin_of(rig, pid), CODE, 1, true, chain, COUNT_OF(chain)};
    record_send_sample(&rig->record, &sample, live_sink(rig->live));
}

static int set_up(void **state)
{
    struct rig *rig = *state = mem_new(struct rig);
    *rig = (struct rig){.file.take = count_losses, .observer.sample = observe};
    struct perf_event_attr attr = {.sample_type = MADE_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN};
    events_add(&rig->events, "ticks", &attr);
    vec_push(&rig->opened, (struct written_event){.name = "ticks", .attr = attr});
    vec_push(&rig->opened.items[0].ids, EVENT_ID);
    rig->live = live_new(&(struct live_setup){.events = &rig->events,
                                              .opened = &rig->opened,
                                              .next = &rig->file,
                                              .observer = &rig->observer});
    rig->window = window_new(live_recording(rig->live), &rig->symbols, &(struct profile_options){0},
                             WINDOW_SECONDS);
    send_map(rig, "/no/such/first");
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    window_free(rig->window);
    live_free(rig->live);
    written_events_free(&rig->opened);
    events_free(&rig->events);
    out_abandon(&rig->record);
    free(rig);
    return 0;
}

/* Each turn renames the parent, and has a child that lives for one sample. Returns the peak size.
 */
static size_t churn(struct rig *rig, unsigned seconds)
{
    size_t peak = 0;
    for (unsigned turn = 0; turn < seconds * TURNS_PER_SECOND; turn++) {
        if (turn % TURNS_PER_SECOND == 0)
            window_advance(rig->window);
        uint32_t child = PARENT + (uint32_t)++rig->turn;
        send_name(rig, PARENT);
        send_task(rig, PERF_RECORD_FORK, child);
        send_sample(rig, child);
        send_task(rig, PERF_RECORD_EXIT, child);
        peak =
            MAX(peak, history_size(&live_recording(rig->live)->history) + window_size(rig->window));
    }
    return peak;
}

static void memory_follows_the_window_while_tasks_come_and_go(void **state)
{
    struct rig *rig = *state;
    size_t early = churn(rig, 6);
    assert_in_range(churn(rig, 40), early / 2, early + early / 10);

    /* The history has long forgotten the older of these tasks. */
    struct profile profile;
    assert_ok(window_profile(rig->window, &profile));
    assert_int_equal(profile.quality.samples, WINDOW_SECONDS * TURNS_PER_SECOND);
    vec_each(tally, &profile.tallies) {
        const struct context *context = &profile.contexts.items[tally->context];
        char name[32];
        snprintf(name, sizeof name, "task-%u", context->pid - PARENT);
        assert_string_equal(context->task, name);
        uint32_t object = profile_leaf(&profile, tally->stack)->object;
        assert_string_equal(profile.objects.items[object].name, "first");
    }
    profile_free(&profile);
}

static void a_new_map_counts_from_the_next_sample_of_the_same_batch(void **state)
{
    struct rig *rig = *state;
    send_sample(rig, PARENT);
    rig->turn++;
    send_map(rig, "/no/such/second");
    send_sample(rig, PARENT);
    for (int refresh = 0; refresh < 2; refresh++) {
        struct profile profile;
        assert_ok(window_profile(rig->window, &profile));
        assert_int_equal(profile.tallies.count, 2);
        vec_each(tally, &profile.tallies) {
            uint32_t caller = profile.stacks.items[tally->stack].parent;
            assert_int_equal(profile_leaf(&profile, caller)->object,
                             profile_leaf(&profile, tally->stack)->object);
        }
        profile_free(&profile);
    }
}

static void merged_samples_count_as_many(void **state)
{
    struct rig *rig = *state;
    assert_ok(window_add(rig->window, &(struct sample){.period = 50, .merged = 4}));
    struct profile profile;
    assert_ok(window_profile(rig->window, &profile));
    assert_int_equal(profile.events.items[0].total.samples, 5);
    assert_int_equal(profile.events.items[0].total.period, 50);
    profile_free(&profile);
}

static void a_sample_that_cannot_be_decoded_is_lost_and_counted(void **state)
{
    struct rig *rig = *state;
    send_sample(rig, PARENT);
    struct sample_head cut = {
        {PERF_RECORD_SAMPLE, 0, sizeof cut}, EVENT_ID, CODE, PARENT, PARENT, 0};
    live_sink(rig->live)->take(live_sink(rig->live), &cut.header);
    cut.id++;
    live_sink(rig->live)->take(live_sink(rig->live), &cut.header);
    assert_int_equal(rig->lost_in_file, 2);

    struct profile profile;
    assert_ok(window_profile(rig->window, &profile));
    assert_int_equal(profile.quality.samples, 1);
    assert_int_equal(profile.lost, 2);
    profile_free(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(memory_follows_the_window_while_tasks_come_and_go, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_new_map_counts_from_the_next_sample_of_the_same_batch,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(merged_samples_count_as_many, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_sample_that_cannot_be_decoded_is_lost_and_counted, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
