#include "c2c/verdict.h"

#include "c2c/turns.h"

/* A thread's use of a field counts if it is at least a tenth of the busiest thread's. */
enum {
    RARE_RATIO = 10
};

/* How far a conflict on the same bytes may fall short of the line's worst, and count in full. */
static const double CONFLICT_SLACK = 4;
static const double MOSTLY = 0.8;

/* One thread's use of one field. */
struct use {
    uint32_t field, tid;
    struct c2c_thread thread;
    uint64_t samples, writes;
};

typedef TABLE(struct use) use_table;

/* The C library's locks have parts that all threads read and none writes. Nobody can move those. */
static bool is_inside_lock(const struct c2c_report *report, const struct line_access *access)
{
    const char *function = report->sites.items[access->site].function;
    return function && strstr(function, "pthread_mutex_") && !access->writes;
}

/* The parts of a mutex are one field. Its kind, which locking reads first, lies 16 bytes in. */
static uint32_t field_start(const struct c2c_report *report, const struct line_access *access)
{
    if (access->name.field_size)
        return (uint32_t)MAX(access->name.field_offset, 0);
    return access->offset - (is_inside_lock(report, access) ? MIN(access->offset, 16) : 0);
}

static uint32_t field_end(const struct c2c_report *report, const struct line_access *access)
{
    int64_t end = access->offset + MAX(access->size, 1);
    if (access->name.field_size)
        end = MAX(end, access->name.field_offset + (int64_t)access->name.field_size);
    return (uint32_t)MIN(end, report->line_size);
}

/* Accesses that overlap make one field. */
static void find_fields(struct c2c_line *line, const struct c2c_report *report)
{
    for (size_t i = 0; i < line->accesses.count; i++) {
        const struct line_access *access = &line->accesses.items[i];
        uint32_t start = field_start(report, access), end = field_end(report, access);
        struct line_field field = {
            .first_access = i, .samples = access->samples, .cost = access->cost};
        while (line->fields.count &&
               vec_last(&line->fields)->offset + vec_last(&line->fields)->size > start) {
            const struct line_field *earlier = &line->fields.items[--line->fields.count];
            start = MIN(start, earlier->offset);
            end = MAX(end, earlier->offset + earlier->size);
            field.first_access = earlier->first_access;
            field.samples += earlier->samples;
            field.cost += earlier->cost;
        }
        field.offset = start;
        field.size = end - start;
        field.access_count = i + 1 - field.first_access;
        vec_push(&line->fields, field);
    }
}

static void find_uses(const struct c2c_line *line, use_table *uses)
{
    bool has_writes = false;
    vec_each(access, &line->accesses)
        has_writes |= access->writes > 0;
    vec_each(field, &line->fields) {
        for (size_t i = 0; i < field->access_count; i++) {
            const struct line_access *access = &line->accesses.items[field->first_access + i];
            struct use blank = {(uint32_t)(field - line->fields.items), access->thread.tid,
                                access->thread, 0, 0};
            uint32_t id = table_intern(uses, &blank, 2 * sizeof(uint32_t));
            uses->items[id].samples += access->samples;
            uses->items[id].writes += access->writes;
        }
    }
    /* Somebody wrote a line that loads found modified, though no store was sampled. */
    vec_each(use, uses)
        use->writes = has_writes ? use->writes : use->samples;
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct c2c_thread *)left)->tid, ((const struct c2c_thread *)right)->tid);
}

static void list_users(struct c2c_line *line, const use_table *uses)
{
    vec_each(field, &line->fields) {
        uint32_t index = (uint32_t)(field - line->fields.items);
        uint64_t most_samples = 0, most_writes = 0, real_writes = 0;
        for (size_t i = 0; i < field->access_count; i++)
            real_writes += line->accesses.items[field->first_access + i].writes;
        vec_each(use, uses) {
            if (use->field == index) {
                most_samples = MAX(most_samples, use->samples);
                most_writes = MAX(most_writes, use->writes);
            }
        }
        vec_each(use, uses) {
            if (use->field != index)
                continue;
            if (real_writes && use->writes && use->writes * RARE_RATIO >= most_writes)
                vec_push(&field->writers, use->thread);
            else if (use->samples * RARE_RATIO >= most_samples)
                vec_push(&field->readers, use->thread);
        }
        vec_sort(&field->writers, compare_threads);
        vec_sort(&field->readers, compare_threads);
    }
}

struct field_total {
    uint64_t samples, writes;
};

/*
 * The share of the samples whose own bytes another thread contends for, as against the bytes next
 * to them. Negative if the samples show no two threads in conflict.
 */
static double true_share(const struct c2c_line *line, const use_table *uses)
{
    struct field_total *totals = mem_array(struct field_total, line->fields.count);
    struct field_total *others = mem_array(struct field_total, line->fields.count);
    vec_each(use, uses) {
        totals[use->field].samples += use->samples;
        totals[use->field].writes += use->writes;
    }
    double truly = 0, all = 0;
    vec_each(use, uses) {
        memcpy(others, totals, line->fields.count * sizeof *others);
        vec_each(own, uses) {
            if (own->tid == use->tid) {
                others[own->field].samples -= own->samples;
                others[own->field].writes -= own->writes;
            }
        }
        uint64_t worst = 0;
        for (size_t i = 0; i < line->fields.count; i++)
            worst = MAX(worst, use->writes ? others[i].samples : others[i].writes);
        if (!worst)
            continue;
        uint64_t same = use->writes ? others[use->field].samples : others[use->field].writes;
        if (!line->fields.items[use->field].job)
            truly += (double)use->samples * MIN(1, CONFLICT_SLACK * (double)same / (double)worst);
        all += (double)use->samples;
    }
    free(totals);
    free(others);
    return all > 0 ? truly / all : -1;
}

static bool has_same_threads(const thread_list *threads, const thread_list *others)
{
    for (size_t i = 0; i < threads->count && threads->count == others->count; i++) {
        if (threads->items[i].tid != others->items[i].tid)
            return false;
    }
    return threads->count == others->count;
}

/* Fields may stay together if they are one job's, if the same threads write them, or none does. */
static bool may_share_line(const struct line_field *field, const struct line_field *other)
{
    if (field->job || other->job)
        return field->job == other->job;
    if (field->writers.count && other->writers.count)
        return has_same_threads(&field->writers, &other->writers) &&
               (field->writers.count > 1 || !field->readers.count == !other->readers.count);
    const struct line_field *read = field->writers.count ? other : field;
    const struct line_field *written = field->writers.count ? field : other;
    return !written->writers.count ||
           (written->writers.count == 1 && has_same_threads(&read->readers, &written->writers));
}

static void group_fields(struct c2c_line *line)
{
    vec_each(field, &line->fields) {
        field->group = line->group_count;
        for (uint32_t group = line->group_count; group-- > 0;) {
            bool fits = true;
            for (const struct line_field *other = line->fields.items; other < field; other++)
                fits &= other->group != group || may_share_line(field, other);
            if (fits)
                field->group = group;
        }
        line->group_count = MAX(line->group_count, field->group + 1);
    }
}

/* One of many lines has too few samples to tell its jobs apart. */
static void part_fields(struct c2c_line *line)
{
    line->group_count = 0;
    vec_each(field, &line->fields)
        field->group = line->group_count++;
}

static bool has_contended_field(const struct c2c_line *line)
{
    vec_each(field, &line->fields) {
        if (field_is_contended(field))
            return true;
    }
    return false;
}

static void name_line(struct c2c_line *line)
{
    const struct line_access *best = NULL;
    vec_each(access, &line->accesses) {
        if ((access->name.variable || access->name.type) &&
            (!best || access->writes > best->writes ||
             (access->writes == best->writes && access->samples > best->samples)))
            best = access;
    }
    if (best)
        line->name = best->name;
}

void line_judge(struct c2c_line *line, const struct c2c_report *report)
{
    use_table uses = {0};
    name_line(line);
    find_fields(line, report);
    find_uses(line, &uses);
    list_users(line, &uses);
    if (line->line_count == 1 && has_contended_field(line))
        line_find_turns(line);
    group_fields(line);
    if (line->line_count > 1 && line->verdict == VERDICT_FALSE_SHARING && line->group_count == 1)
        part_fields(line);
    double truly = true_share(line, &uses);
    table_free(&uses);

    /* For many lines, all of them have decided the verdict, and this one only illustrates it. */
    if (line->line_count == 1)
        line->verdict = truly >= MOSTLY                     ? VERDICT_TRUE_SHARING
                        : truly >= 0 && truly <= 1 - MOSTLY ? VERDICT_FALSE_SHARING
                                                            : VERDICT_MIXED;
    line->is_one_sided = truly < 0 && line->line_count == 1;
}
