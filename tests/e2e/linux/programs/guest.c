/*
 * The first process of an arm64 Linux under QEMU. It counts and records with the emulated PMU,
 * through the code behind `stat` and `record`, and prints each result after a line "== NAME".
 */
#include "base/input.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "record/run/counting.h"
#include "record/run/recorder.h"
#include "view/stat_view.h"

#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static struct out console;

/* Two instructions a round. */
static void spin(uint64_t rounds)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
    (void)rounds;
#endif
}

static struct error *count(const char *name, const char *events, char *rounds)
{
    struct measure_options options = {.command = (char *[]){"/init", rounds, NULL},
                                      .is_prescaled = text_equals(name, "prescaled")};
    char *list = mem_string(events);
    for (char *next = list; next;)
        vec_push(&options.events, strsep(&next, " "));
    struct counts counts = {0};
    int status = 0;
    struct error *error =
        counting_run(&(struct counting_setup){.options = &options}, &counts, &status);
    out_format(&console, "== %s\n", name);
    stat_view_totals(&(struct stat_view){.out = &console, .format = STAT_JSON}, &counts);
    counts_free(&counts);
    measure_options_free(&options);
    free(list);
    return error;
}

/* There is no elfutils here, so the host unwinds the stack copies. */
static struct error *record(void)
{
    struct measure_options options = {.command = (char *[]){"/split", "150", NULL},
                                      .period = 300007,
                                      .call_graph = CALL_GRAPH_DWARF,
                                      .stack_bytes = 128,
                                      .keeps_no_files = true};
    int status = 0;
    struct bytes file;
    TRY(recorder_run(&(struct recorder_setup){.options = &options}, &status));
    TRY(input_open("perf.data", &file));
    out_text(&console, "== recording\n");
    for (size_t i = 0; i < file.size; i++)
        out_format(&console, "%02x%s", file.data[i], i % 64 == 63 ? "\n" : "");
    input_close(&file);
    return NULL;
}

/* Debian's kernel starts with kernel.perf_event_paranoid=3. */
static struct error *count_as_nobody(void)
{
    if (seteuid(65534) != 0)
        return error_errno("cannot change the user");
    struct error *error = count("refused", "cycles:u", "1");
    return error_first(error, seteuid(0) == 0 ? NULL : error_errno("cannot change the user"));
}

static struct error *measure(void)
{
    TRY(count("short", "instructions:u cycles:u cache-misses", "1000000"));
    TRY(count("long", "{instruction:u,r08:u} armv8_pmuv3/inst_retired/u cycles:u", "11000000"));
    TRY(count("prescaled", "cycles:u", "11000000"));
    TRY(count("multiplexed", "r08:u r08:u r08:u r08:u r08:u r08:u r08:u r08:u r08:u", "100000000"));
    TRY(count_as_nobody());
    return record();
}

int main(int word_count, char **words)
{
    uint64_t rounds;
    if (getpid() != 1) {
        if (word_count == 2 && text_to_number(words[1], &rounds))
            spin(rounds);
        return 0;
    }
    mkdir("/proc", 0755);
    mkdir("/sys", 0755);
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    terminal_start();
    out_attach(&console, STDOUT_FILENO, "the console");
    terminal_report(measure());
    out_text(&console, "\n== end\n");
    error_free(out_close(&console));
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
