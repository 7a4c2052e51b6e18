#include "profile/sources.h"

#include "symbol/binary.h"

struct error *sources_add(source_list *sources, const char *path,
                          const struct symbol_options *options)
{
    struct source source = {0};
    TRY(recording_open(path, &source.recording));
    struct error *error = symbolizer_new(source.recording, options, &source.symbolizer);
    if (error)
        recording_close(source.recording);
    TRY(error);
    symbolizer_add_jit_dumps(source.symbolizer, source.recording);
    vec_push(sources, source);
    vec_each(other, sources)
        recordings_agree_on_first_names(source.recording, other->recording);
    return NULL;
}

void sources_close(source_list *sources)
{
    vec_each(source, sources) {
        symbolizer_free(source->symbolizer);
        recording_close(source->recording);
    }
    vec_free(sources);
}

struct binary *source_firmware(const struct source *source, uint32_t *object)
{
    const struct history *history = &source->recording->history;
    *object = NO_ID;
    for (uint32_t id = 0; id < history->objects.count; id++) {
        if (history->objects.items[id].kind != OBJECT_FIRMWARE)
            continue;
        if (*object != NO_ID)
            return NULL;
        *object = id;
    }
    return *object == NO_ID ? NULL : symbolizer_binary(source->symbolizer, *object, NULL);
}
