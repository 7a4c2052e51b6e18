#include "cli/perf_habits.h"

#include "base/notice.h"
#include "base/text.h"
#include "cli/flags.h"

/* In these tables, a list is words with one space between them. */

static const char *const perf_commands =
    "bench buildid-cache config daemon data evlist ftrace inject iostat kallsyms kmem kvm kwork "
    "lock mem probe sched test timechart trace";

static const struct {
    const char *name, *advice;
} command_equivalents[] = {
    {"buildid-cache", "'record' keeps copies of programs by itself, and 'archive' packs them"},
    {"data", "use 'bareperf export'"},
    {"evlist", "use 'bareperf report --header-only'"},
    {"daemon", "use 'bareperf agent'"},
    {"inject", "jitdump files and build ids need no such step; for the rest, use perf"},
    {"mem", "use 'bareperf c2c' for contended cache lines, and perf for the rest"},
    {"sched", "use 'bareperf record --timeline', and then 'bareperf latency'"},
    {"timechart", "use 'bareperf record --timeline', and then 'bareperf export --format html'"},
    {"lock", "use 'bareperf record --off-cpu' for waits, and perf for the kernel's locks"},
    {"test", "use 'bareperf doctor' to see what this machine can record"},
};

/* The flags that each of perf's commands has, and ours lacks. */
static const struct {
    const char *command, *flags;
} perf_flags[] = {
    {"record",
     "--data -I --intr-regs -i -j --branch-filter -k --clockid -n --no-samples -R --raw-samples "
     "-r --realtime -S --snapshot --stat -v --verbose -W --weight --affinity --aio --all-cgroups "
     "--all-kernel --all-user --aux-sample --buildid-all --buildid-mmap --clang-opt --clang-path "
     "--code-page-size --control --data-page-size --debuginfod --dry-run --exclude-perf --group "
     "--kcore --kernel-callchains --max-size --mmap-flush --namespaces --no-buffering "
     "--num-thread-synthesize --overwrite --per-thread --phys-data --proc-map-timeout "
     "--running-time --sample-identifier --strict-freq --switch-max-files --switch-output "
     "--switch-output-event --synth --tail-synthesize --threads --timestamp-boundary "
     "--timestamp-filename --transaction --user-callchains --user-regs --vmlinux"},
    {"stat",
     "-B --big-num -D --delay --detailed -g --group -i --json-output -M --metrics -n --null -S "
     "--sync -T --transaction -v --verbose --all-kernel --all-user --append --control --cputype "
     "--for-each-cgroup --hybrid-merge --interval-clear --interval-count --iostat --log-fd "
     "--metric-no-group --metric-no-merge --metric-only --no-csv-summary --no-merge --per-core "
     "--per-die --per-node --per-socket --percore-show-thread --post --pre --quiet --scale "
     "--smi-cost --summary --table --td-level --timeout --topdown"},
    {"report",
     "-b --branch-stack -D --dump-raw-trace -G --inverted -I --show-info -M --disassembler-style "
     "-m --modules -p --parent -T --threads -U --hide-unresolved -w --column-widths -x "
     "--exclude-other --asm-raw --branch-history --demangle --demangle-kernel --disable-order "
     "--full-source-path --group --group-sort-idx --hierarchy --ignore-callees --ignore-vmlinux "
     "--itrace --mem-mode --mmaps --ns --objdump --percent-type --percentage --prefix "
     "--prefix-strip --pretty --raw-trace --samples --show-cpu-utilization --show-on-off-events "
     "--show-ref-call-graph --show-total-period --skip-empty --socket-filter --source --stats "
     "--stdio-color --stitch-lbr --switch-off --switch-on --symbol-filter --tasks --time-quantum "
     "--total-cycles --tui"},
    {"script",
     "-a --all-cpus --debug-mode -D --dump-raw-trace -g --gen-script -I --show-info -L --Latency "
     "-l --list -s --script --addr-range --call-ret-trace --call-trace --deltatime --demangle "
     "--demangle-kernel --dlarg --dlfilter --dump-unsorted-raw-trace --full-source-path "
     "--graph-function --guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux "
     "--insn-trace --itrace --list-dlfilters --max-blocks --per-event-dump --reltime "
     "--show-bpf-events --show-cgroup-events --show-kernel-path --show-lost-events "
     "--show-mmap-events --show-namespace-events --show-on-off-events --show-round-events "
     "--show-switch-events --show-task-events --show-text-poke-events --stitch-lbr --stop-bt "
     "--switch-off --switch-on --xed"},
    {"top",
     "-b --branch-any -D --dump-symtab -E --entries -f --count-filter -i -j --branch-filter -K "
     "--hide_kernel_symbols -M --disassembler-style -n --show-nr-samples -r --realtime -U "
     "--hide_user_symbols -w --column-widths -z --zero --all-cgroups --asm-raw --comms "
     "--demangle-kernel --dsos --fields --force --group --group-sort-idx --hierarchy "
     "--ignore-callees --ignore-vmlinux --max-stack --namespaces --no-bpf-event "
     "--num-thread-synthesize --objdump --overwrite --percent-limit --percentage --prefix "
     "--prefix-strip --proc-map-timeout --raw-trace --show-on-off-events --show-total-period "
     "--source --stitch-lbr --switch-off --switch-on --sym-annotate --tui"},
    {"annotate",
     "-D --dump-raw-trace -f --force -l --print-line -m --modules -n --show-nr-samples -P "
     "--full-paths -q --quiet --asm-raw --demangle --demangle-kernel --group --ignore-vmlinux "
     "--itrace --objdump --percent-type --prefix --prefix-strip --show-total-period "
     "--skip-missing --source --stdio-color --tui"},
    {"diff",
     "-b --baseline-only --compute -D --dump-raw-trace -f --force -F --formula -m --modules "
     "--order -p --period -q --quiet -t --field-separator --cycles-hist --percentage --stream"},
    {"list", "-d --desc -v --long-desc --cputype --debug --deprecated --details"},
    {"buildid-list", "-m --kernel-maps -v --verbose"},
};

/* With no commands, it holds for each one that has the flag in `perf_flags`. */
static const struct {
    const char *commands, *flags, *advice;
} flag_equivalents[] = {
    {"record stat top", "-i", "use --no-inherit"},
    {"record stat", "--all-user", "put :u after the event, as in -e cycles:u"},
    {"record stat", "--all-kernel", "put :k after the event, as in -e cycles:k"},
    {"record", "--group", "put the events in braces, as in -e '{cycles,instructions}'"},
    {"stat", "-g --group", "put the events in braces, as in -e '{cycles,instructions}'"},
    {"record", "-k --clockid", "times are always those of CLOCK_MONOTONIC"},
    {"record", "--switch-output --switch-max-files --timestamp-filename --max-size",
     "'bareperf agent' writes a profile at each interval, within a size"},
    {"record", "--buildid-all --buildid-mmap", "every map has its build id without it"},
    {"record", "-R --raw-samples --sample-identifier", "samples have that without it"},
    {"record", "--debuginfod", "set DEBUGINFOD_URLS when you read the recording"},
    {"record", "--kcore", "'bareperf archive' packs the kernel's names"},
    {"record", "--vmlinux", "give it to 'bareperf report'"},
    {"record stat", "-v --verbose", "'bareperf doctor' says what this machine can record"},
    {"stat", "--timeout", "use --duration, in seconds"},
    {"stat", "--interval-count", "use -I with --duration"},
    {"stat", "--json-output", "use --format json"},
    {"stat", "--detailed", "name the events with -e; see 'bareperf list'"},
    {"stat", "--per-core --per-die --per-node --per-socket", "-A gives each CPU's count"},
    {"stat", "--for-each-cgroup", "use -G, for one cgroup at a time"},
    {"stat", "--log-fd", "use -o FILE"},
    {"stat", "-B --big-num --scale", "counts are shown so without it"},
    {"report", "-G --inverted", "use --callees, or --callers for the other way"},
    {"report", "--show-total-period", "use -F overhead,period,symbol"},
    {"report", "-T --threads --tasks", "use --sort comm,pid,tid"},
    {"report", "-p --parent -x --exclude-other", "use --through FUNCTION"},
    {"report", "--symbol-filter", "use -S FUNCTION"},
    {"report script", "-I --show-info", "use --header"},
    {"report", "--stats", "the first lines of a report count its samples and losses"},
    {"report", "--source --asm-raw -M --disassembler-style", "use 'bareperf annotate'"},
    {"report top annotate", "--tui", "on a terminal, the browser opens without it"},
    {NULL, "--demangle", "names are demangled unless you give --no-demangle"},
    {NULL, "-m --modules", "modules are named without it"},
    {NULL, "--objdump", "'bareperf annotate' disassembles by itself"},
    {NULL, "--prefix --prefix-strip", "use 'bareperf annotate --source-dir DIR'"},
    {"top", "-E --entries", "use --rows N"},
    {"top", "-K --hide_kernel_symbols", "put :u after the event, as in -e cycles:u"},
    {"top", "-U --hide_user_symbols", "put :k after the event, as in -e cycles:k"},
    {"top", "-z --zero", "give --window the same time as --delay"},
    {"top", "--comms", "use --name"},
    {"annotate", "-s", "name the function after the flags"},
    {"annotate", "-l --print-line --source", "source lines are shown without it"},
    {"annotate", "--stdio2", "use --stdio"},
    {"diff", "--compute", "shares are compared, or amounts with --absolute"},
    {"diff", "-p --period", "use --absolute"},
    {"diff", "-t --field-separator", "use --format json"},
};

/* Released flags that mean something else in perf. */
static const struct clash {
    const char *commands, *name;
    const char *perf_values; /* a list of those that show that perf's meaning is meant; or NULL */
    const char *difference;
} clashes[] = {
    {"report script diff", "symbols", NULL,
     "--symbols takes an nm listing here, unlike perf's; to keep only some functions, use -S"},
    {"top", "symbols", NULL, "--symbols takes an nm listing here, unlike perf's"},
    {"diff", "comm", "delta delta-abs ratio wdiff cycles",
     "-c chooses tasks here, unlike perf's; shares are compared, or amounts with --absolute"},
    {"diff", "cpu", NULL, "-C chooses CPUs here, unlike perf's; to choose tasks, use -c"},
    {"diff", "output", "0 1 2",
     "-o names the output file here, unlike perf's, which sets the order"},
    {"record", "pid", NULL,
     "-P attaches to processes here, unlike perf's; periods are always known"},
    {"record", "sample-mask", NULL,
     "-s takes a sample mask here, unlike perf's; for each thread's count, use 'stat "
     "--per-thread'"},
    {"top", "sample-mask", NULL, "-s takes a sample mask here, unlike perf's; use --sort"},
    {"top", "prescale", "1", "for the time between updates, use --delay, not -d"},
};

static bool list_has(const char *list, const char *word, size_t length)
{
    while (*list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && memcmp(list, word, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

static bool is_listed(const char *list, const char *word)
{
    return list_has(list, word, strlen(word));
}

struct error *perf_habit_command(const char *word)
{
    if (!is_listed(perf_commands, word))
        return NULL;
    const char *advice = "use perf for that";
    for (size_t i = 0; i < COUNT_OF(command_equivalents); i++) {
        if (text_equals(command_equivalents[i].name, word))
            advice = command_equivalents[i].advice;
    }
    return error_usage("'%s' is a command of Linux perf; %s", word, advice);
}

static bool perf_has(const char *command, const char *flag)
{
    for (size_t i = 0; i < COUNT_OF(perf_flags); i++) {
        if (text_equals(perf_flags[i].command, command))
            return is_listed(perf_flags[i].flags, flag);
    }
    return false;
}

/* perf takes --no-FLAG for any --FLAG. */
static bool perf_has_opposite(const char *command, const char *flag)
{
    if (!text_starts_with(flag, "--no-"))
        return false;
    char *opposite = mem_format("--%s", flag + strlen("--no-"));
    bool has = perf_has(command, opposite);
    free(opposite);
    return has;
}

struct error *perf_habit_flag(const struct command *command, const char *flag)
{
    if (!perf_has(command->name, flag) && !perf_has_opposite(command->name, flag))
        return NULL;
    const char *advice = "use perf for that";
    for (size_t i = 0; i < COUNT_OF(flag_equivalents); i++) {
        const char *commands = flag_equivalents[i].commands;
        if ((!commands || is_listed(commands, command->name)) &&
            is_listed(flag_equivalents[i].flags, flag))
            advice = flag_equivalents[i].advice;
    }
    return error_usage("%s is a flag of Linux perf; %s", flag, advice);
}

static bool seems_meant(const struct clash *clash, const struct given_flag *given,
                        const struct error *error)
{
    const struct flag *flag = &given->flag;
    if (!flag->name || !given->value || strcspn(flag->name, "|") != strlen(clash->name) ||
        !text_starts_with(flag->name, clash->name))
        return false;
    if (clash->perf_values &&
        list_has(clash->perf_values, given->value, strcspn(given->value, ":")))
        return true;
    if (!error)
        return false;
    /* The flag's value was refused, or named a file that is not there. */
    const char *message = error->message;
    return flag->letter ? message[0] == '-' && message[1] == flag->letter && message[2] == ':'
                        : error->number && strstr(message, given->value);
}

struct error *perf_habit_run(const struct command *command, char **words, int *status)
{
    given_flags given = flags_given(command, words);
    struct error *error = command->run(words, status);
    const char *difference = NULL;
    for (size_t i = 0; i < COUNT_OF(clashes); i++) {
        vec_each(flag, &given) {
            if (is_listed(clashes[i].commands, command->name) &&
                seems_meant(&clashes[i], flag, error))
                difference = clashes[i].difference;
        }
    }
    vec_free(&given);
    if (difference && error) {
        char *message = mem_format("%s; %s", error->message, difference);
        free(error->message);
        error->message = message;
    } else if (difference) {
        notice_warning("%s", difference);
    }
    return error;
}
