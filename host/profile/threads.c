#include "profile/threads.h"

#include "profile/handlers.h"
#include "read/board_names.h"

/* Commands and their JSON give an interrupt this tid plus its number. A task may have it too. */
#define FIRST_INTERRUPT_TID 0x7f000000U

struct context context_of_task(const struct history *history, uint32_t pid, uint32_t tid,
                               bool is_interrupt, uint64_t time, struct time_span *valid)
{
    if (is_interrupt)
        return (struct context){.pid = pid,
                                .tid = FIRST_INTERRUPT_TID + MIN(tid, UINT16_MAX),
                                .kind = TASK_INTERRUPT,
                                .interrupt = tid};
    struct task task = history_task(history, tid, time, valid);
    return (struct context){.task = task.name, .pid = pid, .tid = tid, .kind = task.kind};
}

struct context context_with_names(struct context context, enum arch arch, struct handlers *handlers,
                                  struct names *names)
{
    if (context.kind == TASK_INTERRUPT) {
        const char *handler = handlers_name(handlers, context.interrupt);
        context.numbered_name = board_interrupt_name(names, arch, context.interrupt);
        context.handler = handler ? names_add(names, handler) : NULL;
        context.task = handler ? names_format(names, "irq/%s", handler) : context.numbered_name;
    }
    context.task = context.task           ? names_add(names, context.task)
                   : context.tid == NO_ID ? names_add(names, UNKNOWN_NAME)
                                          : names_format(names, ":%u", context.tid);
    return context;
}

static bool is_per_cpu(const struct context *context)
{
    return context->kind != TASK_THREAD;
}

static int compare_threads(const void *left, const void *right)
{
    const struct sampled_thread *a = left;
    const struct sampled_thread *b = right;
    int order = COMPARE(b->total.period, a->total.period);
    return order ? order : COMPARE(a->samples.items[0], b->samples.items[0]);
}

sampled_thread_list threads_of_event(const struct profile *profile, uint32_t event)
{
    struct thread_key {
        uint32_t source, pid, tid, kind, cpu;
    };
    TABLE(struct thread_key) keys = {0};
    sampled_thread_list threads = {0};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct kept_sample *sample = &profile->samples.items[i];
        const struct context *context = &profile->contexts.items[sample->context];
        if (context->event != event)
            continue;
        struct thread_key key = {context->source, context->pid, context->tid, context->kind,
                                 is_per_cpu(context) ? context->cpu : NO_ID};
        uint32_t id = table_intern(&keys, &key, sizeof key);
        struct sampled_thread *thread = id < threads.count ? &threads.items[id] : vec_add(&threads);
        thread->context = context;
        total_add(&thread->total, kept_sample_total(sample));
        vec_push(&thread->samples, i);
    }
    table_free(&keys);
    vec_sort(&threads, compare_threads);
    return threads;
}

void sampled_threads_free(sampled_thread_list *threads)
{
    vec_each(thread, threads)
        vec_free(&thread->samples);
    vec_free(threads);
}

char *thread_name(const struct context *context)
{
    if (!is_per_cpu(context))
        return mem_format("%s (tid %u)", context->task, context->tid);
    if (context->cpu != NO_ID)
        return mem_format("%s (CPU %u)", context->task, context->cpu);
    return mem_string(context->task);
}
