#include "write/header_features.h"

#include "read/perf/format.h"

enum {
    COMPRESSION_ZSTD = 1
};

void attr_write(const struct perf_event_attr *attr, struct out *out)
{
    struct perf_event_attr shortened = *attr;
    shortened.size = WRITTEN_ATTR_SIZE;
    shortened.read_format = 0; /* no sample holds a reading, and older tools refuse its new bits */
    out_bytes(out, &shortened, WRITTEN_ATTR_SIZE);
}

void feature_write_text(struct out *out, const char *text, size_t length)
{
    size_t size = (length + 4) & ~(size_t)3;
    out_u32(out, (uint32_t)size);
    out_bytes(out, text, length);
    out_repeat(out, '\0', size - length);
}

void feature_write_string(struct out *out, const char *text)
{
    feature_write_text(out, text, strlen(text));
}

static void write_command_line(char *const *words, struct out *out)
{
    uint32_t count = 0;
    while (words && words[count])
        count++;
    if (count)
        out_u32(out, count);
    for (uint32_t i = 0; i < count; i++)
        feature_write_string(out, words[i]);
}

static void write_events(const written_event_list *events, struct out *out)
{
    out_u32(out, (uint32_t)events->count);
    out_u32(out, WRITTEN_ATTR_SIZE);
    vec_each(event, events) {
        attr_write(&event->attr, out);
        out_u32(out, (uint32_t)event->ids.count);
        feature_write_string(out, event->name);
        out_bytes(out, event->ids.items, event->ids.count * sizeof *event->ids.items);
    }
}

static void write_compression(unsigned level, struct out *out)
{
    if (!level)
        return;
    out_u32(out, 0); /* the version */
    out_u32(out, COMPRESSION_ZSTD);
    out_u32(out, level);
    out_u32(out, 1); /* the ratio, which is only shown */
    out_u32(out, DECOMPRESSED_BYTES);
}

void feature_write(unsigned feature, const struct writer *writer, struct out *body)
{
    const struct writer_setup *setup = &writer->setup;
    if (feature == PERF_FEATURE_EVENT_DESC)
        write_events(setup->events, body);
    else if (feature == PERF_FEATURE_BUILD_ID)
        out_bytes(body, writer->build_ids.data, writer->build_ids.size);
    else if (feature == PERF_FEATURE_CMDLINE)
        write_command_line(setup->command_line, body);
    else if (feature == PERF_FEATURE_COMPRESSED)
        write_compression(setup->compression_level, body);
    else if (feature == PERF_FEATURE_ARCH && setup->foreign_arch)
        feature_write_string(body, setup->foreign_arch);
    else if (setup->describe_machine)
        setup->describe_machine(feature, setup->events, body);
}
