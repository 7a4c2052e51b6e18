#include "record/run/left_out.h"

#include "base/input.h"
#include "base/notice.h"
#include "base/text.h"
#include "record/clock.h"
#include "record/linux/kernel_files.h"
#include "record/linux/selection.h"

enum {
    FIRST_LOOK_MS = 250,
    /* Together, busy children use this much CPU time, and this share of one CPU. */
    BUSY_MS = 20,
    BUSY_PERCENT = 2,
    MOST_NAMED = 4,
};

/* 0 once the process is gone. */
static uint64_t process_cpu_ns(uint32_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

void left_out_begin(struct left_out *left_out, const struct measure_options *options)
{
    if (!options->pids.count || options->tids.count || options->choice.has_children)
        return;
    struct measure_options with_children = {.pids = options->pids, .choice.has_children = true};
    struct selection *selection;
    id_list family = {0};
    error_free(selection_new(&with_children, &selection));
    selection_list(selection, &family);
    selection_free(selection);
    vec_each(pid, &family) {
        if (!ids_hold(&options->pids, *pid))
            vec_push(&left_out->children, (struct left_out_child){*pid, process_cpu_ns(*pid), 0});
    }
    vec_free(&family);
    left_out->start_ns = record_clock_ns();
    left_out->due_ns = left_out->start_ns + FIRST_LOOK_MS * NS_PER_MS;
}

/* This process's command line, with the flag that includes children before its first flag. */
static void write_better_command(struct out *out)
{
    size_t size = 0;
    char *words = file_read_text("/proc/self/cmdline", &size);
    bool is_mended = false;
    for (size_t at = 0; words && at < size; at += strlen(words + at) + 1) {
        if (at && words[at] == '-' && !is_mended) {
            out_text(out, " --with-children");
            is_mended = true;
        }
        out_char(out, ' ');
        out_shell_word(out, words + at);
    }
    free(words);
}

static int busiest_first(const void *left, const void *right)
{
    const struct left_out_child *a = left, *b = right;
    return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

static void warn(struct left_out *left_out, uint64_t used_ns)
{
    /* One that did under a hundredth of the work is not worth naming. */
    vec_sort(&left_out->children, busiest_first);
    size_t count = 1;
    while (count < left_out->children.count &&
           left_out->children.items[count].used_ns > left_out->children.items[0].used_ns / 100)
        count++;
    struct out text = {0};
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        struct task_stat stat;
        uint32_t pid = left_out->children.items[i].pid;
        out_format(&text, "%s%s (%u)", i ? ", " : "",
                   task_read_stat(pid, &stat) ? stat.name : "ended", pid);
    }
    if (count > MOST_NAMED)
        out_format(&text, " and %zu more", count - MOST_NAMED);
    out_text(&text, "; to include them, run:");
    write_better_command(&text);
    notice_warning("-P leaves out children that were already running, and these have used %.2f s "
                   "of CPU time so far: %s",
                   (double)used_ns / 1e9, out_string(&text));
    out_abandon(&text);
}

static void look(struct left_out *left_out)
{
    uint64_t now = record_clock_ns(), elapsed_ns = now - left_out->start_ns;
    uint64_t used_ns = 0;
    vec_each(child, &left_out->children) {
        uint64_t cpu_ns = process_cpu_ns(child->pid);
        if (cpu_ns > child->first_cpu_ns)
            child->used_ns = cpu_ns - child->first_cpu_ns;
        used_ns += child->used_ns;
    }
    left_out->due_ns = now + elapsed_ns;
    if (used_ns >= MAX(BUSY_MS * NS_PER_MS, elapsed_ns / 100 * BUSY_PERCENT)) {
        warn(left_out, used_ns);
        vec_free(&left_out->children);
    }
}

void left_out_check(struct left_out *left_out)
{
    if (left_out->children.count && record_clock_ns() >= left_out->due_ns)
        look(left_out);
}

void left_out_end(struct left_out *left_out, bool has_measured)
{
    if (has_measured)
        look(left_out);
    vec_free(&left_out->children);
}
