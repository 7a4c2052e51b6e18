/* usage: bareperf_manual OUTPUT_FOLDER SOURCE_FOLDER */
#include "base/input.h"
#include "base/text.h"
#include "cli/manual/manual.h"
#include "cli/terminal.h"

struct manual {
    struct arena texts;
    topic_list topics;
};

static enum value_kind kind_of_value(const struct flag *flag)
{
    static const struct {
        const char *name;
        enum value_kind kind;
    } kinds[] = {{"FILE", VALUE_FILE},
                 {"DEVICE", VALUE_FILE},
                 {"DIR", VALUE_FOLDER},
                 {"EVENTS", VALUE_EVENTS},
                 {"PIDS", VALUE_PROCESS}};
    for (size_t i = 0; flag->value_name && i < COUNT_OF(kinds); i++) {
        if (text_equals(flag->value_name, kinds[i].name))
            return kinds[i].kind;
    }
    return flag->value_name ? VALUE_OTHER : VALUE_NONE;
}

static void read_flags(struct topic *topic, struct arena *texts)
{
    flag_list flags = flags_of(topic->command);
    vec_each(flag, &flags) {
        if (!flag->help)
            continue;
        struct manual_flag *copy = vec_add(&topic->flags);
        char *names = flag->name ? arena_string(texts, flag->name) : NULL;
        copy->flag = *flag;
        copy->flag.name = strsep(&names, "|");
        while (names)
            vec_push(&copy->other_names, strsep(&names, "|"));
        copy->value = kind_of_value(flag);
        copy->is_value_optional = flag->value_name && *flag->value_name == '[';
        vec_append(&copy->choices, flag->choices, flag->choice_count);
    }
    vec_free(&flags);
}

static void read_topics(struct manual *manual)
{
    topic_list *topics = &manual->topics;
    vec_add(topics)->command = &bareperf_command;
    for (size_t i = 0; i < topics->count; i++) {
        const struct command *command = topics->items[i].command;
        read_flags(&topics->items[i], &manual->texts);
        for (const struct command *const *next = command->subcommands; next && *next; next++)
            vec_add(topics)->command = *next;
    }
}

static struct error *write_man_page(struct manual *manual, const char *folder,
                                    const struct topic *topic)
{
    struct out title = {0};
    command_write_title(&title, topic->command, '-');
    const char *path = arena_format(&manual->texts, "%s/man1/%s.1", folder, out_string(&title));
    out_abandon(&title);
    struct out out;
    TRY(out_open(&out, path));
    man_page_write(&out, topic);
    return out_close(&out);
}

/* The script at `source` has a line that stands for what `write` gives. */
static struct error *write_completion(const struct manual *manual, const char *path,
                                      const char *source,
                                      void (*write)(struct out *, const topic_list *))
{
    static const char marker[] = "# @GENERATED@\n";
    size_t size;
    char *script = file_read_text(source, &size);
    const char *place = script ? strstr(script, marker) : NULL;
    struct out out;
    struct error *error =
        place ? out_open(&out, path) : error_new("%s is unreadable or lacks its marker", source);
    if (place && !error) {
        out_bytes(&out, script, (size_t)(place - script));
        write(&out, &manual->topics);
        out_text(&out, place + strlen(marker));
        error = out_close(&out);
    }
    free(script);
    return error;
}

static struct error *write_all(struct manual *manual, const char *folder, const char *sources)
{
    read_topics(manual);
    vec_each(topic, &manual->topics)
        TRY(write_man_page(manual, folder, topic));
    TRY(write_completion(manual, arena_format(&manual->texts, "%s/bareperf", folder),
                         arena_format(&manual->texts, "%s/completion.bash", sources),
                         bash_write_tables));
    return write_completion(manual, arena_format(&manual->texts, "%s/_bareperf", folder),
                            arena_format(&manual->texts, "%s/completion.zsh", sources),
                            zsh_write_functions);
}

int main(int count, char **words)
{
    terminal_start();
    struct manual manual = {0};
    return terminal_report(count == 3 ? write_all(&manual, words[1], words[2])
                                      : error_usage("name the output and source folders"));
}
