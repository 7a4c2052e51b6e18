#include "record/linux/kernel_files.h"

#include "base/input.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

enum {
    MAX_RANGE_LENGTH = 1 << 16,
    /* Counted from 1, as proc(5) does. */
    STAT_FIELD_STATE = 3,
    STAT_FIELD_PARENT = 4,
    STAT_FIELD_PRIORITY = 18,
    STAT_FIELD_SIZE = 23,
    STAT_FIELD_CPU = 39,
    /* What that file takes off the kernel's own number. */
    PRIORITY_BIAS = 100,
};

/* Declares `name`, which holds the calling function's formatted `path`. */
#define EXPAND_PATH(name, path)                                                                    \
    char name[PATH_MAX];                                                                           \
    va_list arguments;                                                                             \
    va_start(arguments, path);                                                                     \
    vsnprintf(name, sizeof(name), path, arguments);                                                \
    va_end(arguments)

char *kernel_text(const char *path, ...)
{
    EXPAND_PATH(name, path);
    size_t size;
    char *text = file_read_text(name, &size);
    if (text && size && text[size - 1] == '\n')
        text[size - 1] = '\0';
    return text;
}

static int64_t leading_number(const char *text, int64_t otherwise)
{
    if (!text)
        return otherwise;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? otherwise : number;
}

int64_t kernel_number(int64_t otherwise, const char *path, ...)
{
    EXPAND_PATH(name, path);
    char *text = file_read_text(name, NULL);
    int64_t number = leading_number(text, otherwise);
    free(text);
    return number;
}

void kernel_id_ranges(id_list *ids, const char *path, ...)
{
    EXPAND_PATH(name, path);
    char *text = file_read_text(name, NULL);
    for (char *next = text; next && isdigit((unsigned char)*next); next += *next == ',') {
        uint64_t first = strtoul(next, &next, 10);
        uint64_t last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (uint64_t id = first; id <= last && id - first < MAX_RANGE_LENGTH; id++)
            vec_push(ids, (uint32_t)id);
    }
    free(text);
}

void kernel_numbered_entries(id_list *ids, const char *path, ...)
{
    EXPAND_PATH(name, path);
    DIR *folder = opendir(name);
    if (!folder)
        return;
    uint64_t number;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (text_to_number(entry->d_name, &number))
            vec_push(ids, (uint32_t)number);
    }
    closedir(folder);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void kernel_entries(text_list *names, struct arena *texts, const char *path, ...)
{
    EXPAND_PATH(name, path);
    DIR *folder = opendir(name);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            vec_push(names, arena_string(texts, entry->d_name));
    }
    closedir(folder);
    vec_sort(names, compare_texts);
}

const char *kernel_field(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!text_starts_with(line, key))
            continue;
        const char *colon = line + strlen(key);
        colon += strspn(colon, " \t");
        if (*colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return NULL;
}

int64_t task_status_number(uint32_t tid, const char *key, int64_t otherwise)
{
    char *status = kernel_text("/proc/%u/status", tid);
    int64_t number = leading_number(kernel_field(status, key), otherwise);
    free(status);
    return number;
}

bool task_read_stat(uint32_t tid, struct task_stat *stat)
{
    char *text = kernel_text("/proc/%u/task/%u/stat", tid, tid);
    /* The name may hold anything, parentheses too. */
    const char *name = text ? strchr(text, '(') : NULL;
    const char *field = name ? strrchr(name, ')') : NULL;
    *stat = (struct task_stat){0};
    if (field)
        snprintf(stat->name, sizeof stat->name, "%.*s", (int)(field - name - 1), name + 1);
    for (int number = STAT_FIELD_STATE; field && (field = strchr(field, ' ')); number++) {
        field++;
        if (number == STAT_FIELD_STATE)
            stat->state = *field;
        else if (number == STAT_FIELD_PARENT)
            stat->parent = (uint32_t)leading_number(field, 0);
        else if (number == STAT_FIELD_PRIORITY)
            stat->priority = (int32_t)leading_number(field, 0) + PRIORITY_BIAS;
        else if (number == STAT_FIELD_SIZE)
            stat->mapped_bytes = (uint64_t)leading_number(field, 0);
        else if (number == STAT_FIELD_CPU)
            stat->cpu = (uint32_t)leading_number(field, 0);
    }
    free(text);
    return stat->state != 0;
}

bool ids_hold(const id_list *ids, uint32_t id)
{
    vec_each(held, ids) {
        if (*held == id)
            return true;
    }
    return false;
}
