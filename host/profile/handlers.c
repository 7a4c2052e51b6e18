#include "profile/handlers.h"

#include "bareperf_stream.h"
#include "base/text.h"
#include "read/chain.h"
#include "symbol/vector_table.h"
#include "unwind/row.h"
#include "unwind/unwinder.h"

/* What it takes for samples to name a handler. The rest may be in its dispatcher or a tail call. */
enum {
    SLICES_TO_READ = 4,
    MOST_INTERRUPTS = 1024,
    MOST_WITNESSES = 200,
    FEWEST_WITNESSES = 3,
    AGREEING_PERCENT = 80,
};

/* Where functions start, as one sample shows them; 0 for none. */
struct witness {
    uint64_t entered;    /* the outermost inside the interrupt */
    uint64_t dispatched; /* the outermost that was called through a pointer */
};

struct sampled_interrupt {
    uint32_t number; /* the key */
    VEC(struct witness) witnesses;
    uint64_t entered, handler;
};

struct handlers {
    struct sink sink;
    const struct source *source;
    bool has_read_file, has_read_samples;
    uint32_t firmware;
    struct binary *binary;
    vector_table vectors;
    struct unwinder *unwinder;
    TABLE(struct sampled_interrupt) sampled;
    struct id_map answers; /* by interrupt: an index in `names` */
    text_list names;
};

static bool is_cortex_m(const struct handlers *handlers)
{
    return handlers->source->recording->machine.arch == ARCH_CORTEX_M;
}

static uint64_t function_at(struct binary *binary, uint64_t address)
{
    struct extent function;
    return binary_function(binary, address, &function) ? function.start : 0;
}

/* False unless the stack goes on to the interrupted code, which shows where the handler began. */
static bool read_witness(struct binary *binary, const struct sample *sample,
                         struct witness *witness)
{
    const struct abi *abi = abi_of(binary_file(binary)->arch);
    *witness = (struct witness){0};
    for (struct chain_step step = {0}; abi && chain_next(sample, &step);) {
        if (step.count > 1 && !step.is_return_address)
            return true;
        struct code_site site = {binary, abi, step.address, step.is_return_address};
        uint64_t callee;
        if (step.is_return_address && call_before(&site, &callee) && !callee)
            witness->dispatched = witness->entered;
        witness->entered = function_at(binary, site_inside(&site));
    }
    return false;
}

/* A handler's last act is often a tail call of its exit hook, which leaves no sign of the handler.
 */
static bool is_our_hook(struct binary *binary, uint64_t address)
{
    struct extent function;
    return binary_function(binary, address, &function) && function.name &&
           text_starts_with(function.name, "bareperf_irq_");
}

static void take_sample(struct sink *sink, const struct sample *sample)
{
    struct handlers *handlers = (struct handlers *)sink;
    if (!(sample->fields & IN_INTERRUPT) || handlers->sampled.count == MOST_INTERRUPTS)
        return;
    struct sampled_interrupt key = {.number = sample->tid};
    uint32_t id = table_intern(&handlers->sampled, &key, sizeof key.number);
    struct sampled_interrupt *interrupt = &handlers->sampled.items[id];
    if (interrupt->witnesses.count == MOST_WITNESSES)
        return;
    struct sample whole = *sample;
    unwinder_complete(handlers->unwinder, &whole);
    struct witness witness;
    /* A debugger that cannot find the task's stack ends a whole one where the handler began. */
    bool ends_at_entry = handlers->source->recording->observer && whole.stack_end == STACK_WHOLE;
    if ((read_witness(handlers->binary, &whole, &witness) || ends_at_entry) &&
        !is_our_hook(handlers->binary, witness.entered))
        vec_push(&interrupt->witnesses, witness);
}

static uint64_t agreed_function(const struct sampled_interrupt *interrupt, bool is_dispatched)
{
    struct id_map others = {0};
    size_t needed =
        MAX(FEWEST_WITNESSES, (interrupt->witnesses.count * AGREEING_PERCENT + 99) / 100);
    uint64_t agreed = 0;
    vec_each(witness, &interrupt->witnesses) {
        uint64_t function = is_dispatched ? witness->dispatched : witness->entered;
        if (++*id_map_at(&others, function) + 1 >= needed) /* NO_ID wraps to 0 */
            agreed = function;
    }
    id_map_free(&others);
    return agreed;
}

static size_t times_in_vectors(const struct handlers *handlers, uint64_t function)
{
    size_t times = 0;
    vec_each(vector, &handlers->vectors)
        times += *vector == function;
    return times;
}

/* Only Cortex-M enters a handler itself. Elsewhere, and in some kernels, one entry serves all. */
static bool is_dispatcher(const struct handlers *handlers, uint64_t function)
{
    size_t users = 0;
    vec_each(interrupt, &handlers->sampled)
        users += interrupt->entered == function;
    return !is_cortex_m(handlers) || users > 1 ||
           (function && times_in_vectors(handlers, function) > 1);
}

static void read_samples(struct handlers *handlers)
{
    const struct recording *recording = handlers->source->recording;
    handlers->has_read_samples = true;
    /* A walk by frame pointers does not show where it crossed an interrupt. */
    enum stack_method method = recording->stacks.method;
    if (method != STACKS_SLICED && method != STACKS_BY_TABLE && method != STACKS_BY_DEBUGGER)
        return;
    handlers->unwinder = unwinder_new(recording, handlers->source->symbolizer);
    /* The profile reads these slices too, and reports any failure. */
    for (size_t slice = 0; slice < MIN(recording->slice_count, SLICES_TO_READ); slice++)
        error_free(recording_read_slice(recording, slice, &handlers->sink));
    unwinder_free(handlers->unwinder);
    vec_each(interrupt, &handlers->sampled)
        interrupt->entered = agreed_function(interrupt, false);
    vec_each(interrupt, &handlers->sampled) {
        bool is_dispatched = interrupt->entered && is_dispatcher(handlers, interrupt->entered);
        interrupt->handler = is_dispatched ? agreed_function(interrupt, true) : interrupt->entered;
    }
}

static uint64_t sampled_handler(struct handlers *handlers, uint32_t number)
{
    if (!handlers->has_read_samples)
        read_samples(handlers);
    uint64_t handler = 0;
    vec_each(interrupt, &handlers->sampled)
        handler = interrupt->number == number ? interrupt->handler : handler;
    size_t users = times_in_vectors(handlers, handler);
    vec_each(interrupt, &handlers->sampled)
        users += interrupt->handler == handler;
    return users == 1 ? handler : 0;
}

static void read_file(struct handlers *handlers)
{
    handlers->has_read_file = true;
    handlers->binary = source_firmware(handlers->source, &handlers->firmware);
    if (handlers->binary && is_cortex_m(handlers))
        handlers->vectors = vector_table_read(handlers->binary);
}

static const char *find_name(struct handlers *handlers, uint32_t number)
{
    const struct recording *recording = handlers->source->recording;
    if (recording->observer && number >= BAREPERF_FIRST_UNNUMBERED_IRQ)
        return history_task_name(&recording->history, number, 0, &ALL_TIME);
    if (!handlers->has_read_file)
        read_file(handlers);
    if (!handlers->binary)
        return NULL;
    struct code_place place = {
        .offset = number < handlers->vectors.count ? handlers->vectors.items[number] : 0};
    /* One that fills several entries is a default, or a dispatcher. */
    if (!place.offset || times_in_vectors(handlers, place.offset) > 1)
        place.offset = sampled_handler(handlers, number);
    if (place.offset)
        symbolizer_resolve(handlers->source->symbolizer, handlers->firmware, 0, &place, 1);
    return place.frame ? place.frame->function : NULL;
}

const char *handlers_name(struct handlers *handlers, uint32_t interrupt)
{
    uint32_t *answer = id_map_at(&handlers->answers, interrupt);
    if (*answer == NO_ID) {
        *answer = (uint32_t)handlers->names.count;
        vec_push(&handlers->names, find_name(handlers, interrupt));
    }
    return handlers->names.items[*answer];
}

struct handlers *handlers_new(const struct source *source)
{
    struct handlers *handlers = mem_new(struct handlers);
    handlers->sink.sample = take_sample;
    handlers->source = source;
    return handlers;
}

void handlers_free(struct handlers *handlers)
{
    vec_each(interrupt, &handlers->sampled)
        vec_free(&interrupt->witnesses);
    table_free(&handlers->sampled);
    vec_free(&handlers->vectors);
    id_map_free(&handlers->answers);
    vec_free(&handlers->names);
    free(handlers);
}
