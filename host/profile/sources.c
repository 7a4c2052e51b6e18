#include "profile/sources.h"

struct error *sources_add(source_list *sources, const char *path,
                          const struct symbol_options *options)
{
    struct source source = {0};
    TRY(recording_open(path, &source.recording));
    struct error *error = symbolizer_new(source.recording, options, &source.symbolizer);
    if (error)
        recording_close(source.recording);
    else
        vec_push(sources, source);
    return error;
}

void sources_close(source_list *sources)
{
    vec_each(source, sources) {
        symbolizer_free(source->symbolizer);
        recording_close(source->recording);
    }
    vec_free(sources);
}
