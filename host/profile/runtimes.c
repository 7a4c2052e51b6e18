#include "profile/runtimes.h"

#include "base/input.h"
#include "base/notice.h"
#include "base/text.h"

#include <sys/stat.h>

/* Without it, stacks may skip callers even where they look complete. */
#define JAVA_FRAMES "-XX:+PreserveFramePointer"
#define JDK_TOOLS "javac and other JDK tools need -J before each flag"

enum language {
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_PYTHON,
    LANGUAGE_OTHER,
};

struct runtime {
    enum language language;
    const char *name;
    const char *files[2];      /* how the names of its program and its library start */
    const char *loop;          /* the function in which it interprets */
    const char *profiler;      /* of the language's own, for LANGUAGE_OTHER */
    const char *heap_profiler; /* likewise, for every language */
};

static const struct runtime runtimes[] = {
    {LANGUAGE_JAVA,
     "Java",
     {"libjvm.so", "libjvm.so"},
     "Interpreter",
     NULL,
     "Java Flight Recorder"},
    {LANGUAGE_JAVASCRIPT,
     "JavaScript",
     {"node", "libnode.so"},
     "Builtins_InterpreterEntryTrampoline",
     NULL,
     "node --heap-prof"},
    {LANGUAGE_PYTHON,
     "Python",
     {"python", "libpython"},
     "_PyEval_EvalFrameDefault",
     NULL,
     "tracemalloc"},
    {LANGUAGE_OTHER,
     "Perl",
     {"perl", "libperl"},
     "Perl_runops_standard",
     "Devel::NYTProf",
     "Devel::MAT"},
    {LANGUAGE_OTHER, "Ruby", {"ruby", "libruby"}, "vm_exec_core", "stackprof", "memory_profiler"},
    {LANGUAGE_OTHER, "PHP", {"php", "libphp"}, "execute_ex", "Excimer", "memprof"},
};

enum {
    FIRST_JAVA_WITH_MAP = 17,
    FIRST_PYTHON_3_WITH_MAP = 12,
};

/* An interpreter's helpers take most of its time, and without stacks they hide its loop. */
static const double MOSTLY_INSIDE = 0.5;
static const double SOME_IN_LOOP = 0.1;

static bool is_file_of(const struct runtime *runtime, const char *path)
{
    const char *name = text_base_name(path);
    for (size_t i = 0; i < COUNT_OF(runtime->files); i++) {
        const char *file = runtime->files[i];
        if (text_starts_with(name, file) &&
            (text_equals(name, "nodejs") || strchr("0123456789.- ", name[strlen(file)])))
            return true;
    }
    return false;
}

/* 0 if its path does not say, as in ".../libpython3.11.so". */
static unsigned python_minor_version(const char *path)
{
    const char *version = strstr(text_base_name(path), "python3.");
    return version ? (unsigned)strtoul(version + strlen("python3."), NULL, 10) : 0;
}

/* From the file "release", above lib/server/libjvm.so. Java 8 is 1 there. 0 if it is unknown. */
static unsigned java_version(const char *path)
{
    static const char key[] = "JAVA_VERSION=\"";
    const char *library = strstr(path, "/jre/lib/");
    for (const char *at = path; !strstr(path, "/jre/lib/") && (at = strstr(at, "/lib/")); at++)
        library = at;
    if (!library)
        return 0;
    char *release = mem_format("%.*s/release", (int)(library - path), path);
    struct stat status;
    char *text = stat(release, &status) == 0 && S_ISREG(status.st_mode)
                     ? file_read_text(release, NULL)
                     : NULL;
    const char *value = text ? strstr(text, key) : NULL;
    unsigned version = value ? (unsigned)strtoul(value + strlen(key), NULL, 10) : 0;
    free(text);
    free(release);
    return version;
}

struct installed {
    const struct runtime *runtime; /* NULL if none is known */
    const char *path;
};

/* That of the process which owns the JIT code, or else the only kind in the recording. */
static struct installed runtime_of(const struct source *source, uint32_t jit_object)
{
    const struct history *history = &source->recording->history;
    struct installed found = {0}, own = {0};
    bool has_several = false;
    vec_each(object, &history->objects) {
        for (const struct runtime *runtime = runtimes; runtime->language != LANGUAGE_OTHER;
             runtime++) {
            if (object->kind != OBJECT_FILE || !is_file_of(runtime, object->path))
                continue;
            has_several |= found.runtime && found.runtime != runtime;
            found = (struct installed){runtime, object->path};
            if (object->first_pid == history->objects.items[jit_object].owner)
                own = found;
        }
    }
    return own.runtime || has_several ? own : found;
}

static void advise_python(struct out *advice, const char *path)
{
    unsigned minor = python_minor_version(path);
    if (minor >= FIRST_PYTHON_3_WITH_MAP)
        out_text(advice, "run python with -X perf");
    else if (minor)
        out_format(advice,
                   "Python 3.%u cannot show them to a native profiler: run 3.12 or later with -X "
                   "perf, or use cProfile",
                   minor);
    else
        out_text(advice, "run Python 3.12 or later with -X perf, or use cProfile");
}

void runtime_advise_jit_map(struct out *advice, const struct source *source, uint32_t object)
{
    struct installed installed = runtime_of(source, object);
    enum language language = installed.runtime ? installed.runtime->language : LANGUAGE_OTHER;
    unsigned java = language == LANGUAGE_JAVA ? java_version(installed.path) : 0;
    uint32_t pid = source->recording->history.objects.items[object].owner;
    if (java && java < FIRST_JAVA_WITH_MAP)
        out_text(advice, "this Java cannot write one: use Java 17 or later, or perf-map-agent");
    else if (language == LANGUAGE_JAVA)
        out_format(
            advice,
            "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " JAVA_FRAMES
            ", or if it is still running, 'jcmd %u Compiler.perfmap'; " JDK_TOOLS,
            pid);
    else if (language == LANGUAGE_JAVASCRIPT)
        out_text(advice, "run node with --perf-basic-prof");
    else
        out_format(advice,
                   "what made the code must list it in /tmp/perf-%u.map, as node does with "
                   "--perf-basic-prof",
                   pid);
}

void runtime_advise_jit_frames(struct out *advice, const struct source *source, uint32_t object)
{
    const struct runtime *runtime = runtime_of(source, object).runtime;
    if (runtime && runtime->language == LANGUAGE_JAVA)
        out_text(advice, "run java with " JAVA_FRAMES "; " JDK_TOOLS);
    else if (runtime && runtime->language == LANGUAGE_PYTHON)
        out_text(advice, "record with 'bareperf record -g', or use a Python that was compiled with "
                         "-fno-omit-frame-pointer");
    else
        out_text(advice, "what made the code must give it frame pointers");
}

/* Python makes code at run time only to show its functions. */
static bool has_jit_code(const struct source *source, const struct runtime *runtime)
{
    const struct history *history = &source->recording->history;
    for (uint32_t id = 0; id < history->objects.count; id++) {
        if (history->objects.items[id].kind == OBJECT_JIT &&
            !symbolizer_problem(source->symbolizer, id) &&
            runtime_of(source, id).runtime == runtime)
            return true;
    }
    return false;
}

static void advise_frames(struct out *advice, const struct runtime *runtime, const char *path)
{
    if (runtime->language == LANGUAGE_JAVA)
        out_text(advice,
                 "run java with -Xcomp, and without -Xint, so that it compiles them; " JDK_TOOLS);
    else if (runtime->language == LANGUAGE_JAVASCRIPT)
        out_text(advice, "run node with --perf-basic-prof --interpreted-frames-native-stack");
    else if (runtime->language == LANGUAGE_PYTHON)
        advise_python(advice, path);
    else
        out_format(advice, "use a profiler of that language, such as %s", runtime->profiler);
}

/* What runs the innermost frame of a stack that belongs to the runtime's language. */
enum runner {
    RUNNER_UNKNOWN,
    RUNNER_LOOP,
    RUNNER_COMPILED,
};

static enum runner *runners_of_stacks(const struct profile *profile, const struct frame *loop)
{
    enum runner *runners = mem_array(enum runner, profile->stacks.count);
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        uint32_t parent = profile->stacks.items[id].parent;
        if (frame->name == loop->name)
            runners[id] = RUNNER_LOOP;
        else if (profile->objects.items[frame->object].kind == OBJECT_JIT)
            runners[id] = RUNNER_COMPILED;
        else if (parent != NO_ID)
            runners[id] = runners[parent];
    }
    return runners;
}

static bool is_heap_alone(const struct profile *profile)
{
    vec_each(event, &profile->events) {
        if (event->total.samples && !event->about.heap_measure)
            return false;
    }
    return true;
}

static void warn_if_mostly_in(const struct profile *profile, const struct runtime *runtime,
                              const struct frame *loop)
{
    enum runner *runners = runners_of_stacks(profile, loop);
    uint64_t samples[RUNNER_COMPILED + 1] = {0};
    vec_each(tally, &profile->tallies) {
        if (profile_leaf(profile, tally->stack)->object == loop->object)
            samples[runners[tally->stack]] += tally->total.samples;
    }
    free(runners);
    const struct profile_object *object = &profile->objects.items[loop->object];
    uint64_t in_loop = samples[RUNNER_LOOP];
    double all = (double)profile->quality.samples;
    if ((double)(in_loop + samples[RUNNER_UNKNOWN]) <= MOSTLY_INSIDE * all ||
        (double)in_loop <= SOME_IN_LOOP * all ||
        (runtime->language == LANGUAGE_PYTHON &&
         has_jit_code(&profile->sources->items[object->source], runtime)))
        return;
    struct out advice = {0};
    if (is_heap_alone(profile))
        out_format(&advice, "for those, use a memory profiler of that language, such as %s",
                   runtime->heap_profiler);
    else
        advise_frames(&advice, runtime, object->path);
    notice_warning("%s%.0f%% of the samples are in %s's interpreter, which hides the program's own "
                   "functions; %s",
                   (double)samples[RUNNER_UNKNOWN] > SOME_IN_LOOP * all ? "at least " : "",
                   percent_of(in_loop, profile->quality.samples), runtime->name,
                   out_string(&advice));
    out_abandon(&advice);
}

static const struct frame *find_loop(const struct profile *profile, const struct runtime *runtime)
{
    for (uint32_t id = 0; id < profile->objects.count; id++) {
        const struct profile_object *object = &profile->objects.items[id];
        if (runtime->language == LANGUAGE_JAVA ? object->kind != OBJECT_JIT
                                               : !is_file_of(runtime, object->path))
            continue;
        vec_each(frame, &profile->frames) {
            if (frame->object == id && text_equals(frame->name, runtime->loop))
                return frame;
        }
    }
    return NULL;
}

void runtimes_warn_of_interpreter(const struct profile *profile)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        const struct frame *loop = find_loop(profile, &runtimes[i]);
        if (loop)
            warn_if_mostly_in(profile, &runtimes[i], loop);
    }
}
