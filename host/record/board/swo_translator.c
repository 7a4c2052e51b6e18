#include "record/board/swo_translator.h"

#include "base/notice.h"
#include "read/stream/deframer.h"
#include "read/swo/decoder.h"
#include "record/board/dwt_trace.h"

enum origin {
    ORIGIN_UNDECIDED,
    ORIGIN_HARDWARE,
    ORIGIN_PORT,
};

struct port {
    struct deframer deframer; /* first, so that its callback can find the rest */
    struct swo_translator *translator;
};

struct swo_translator {
    struct swo_decoder decoder; /* first, likewise */
    struct out *out;
    enum origin origin;
    struct dwt_trace trace;
    const struct port *chosen_port;
    struct port ports[ITM_PORTS];
    bool has_bytes, has_left_out_hardware;
};

static void take_chunk(struct deframer *deframer, const struct chunk *chunk)
{
    const struct port *port = (const struct port *)deframer;
    struct swo_translator *translator = port->translator;
    if (translator->origin == ORIGIN_UNDECIDED) {
        translator->origin = ORIGIN_PORT;
        translator->chosen_port = port;
    }
    if (port == translator->chosen_port && translator->out)
        out_bytes(translator->out, chunk->bytes.data, chunk->bytes.size);
}

static void take_packet(struct swo_decoder *decoder, const struct itm_packet *packet)
{
    struct swo_translator *translator = (struct swo_translator *)decoder;
    bool is_of_profile = packet->kind <= ITM_RETURN;
    if (packet->kind == ITM_STIMULUS) {
        uint32_t value = packet->value;
        uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                           (uint8_t)(value >> 24)};
        deframer_feed(&translator->ports[packet->port].deframer,
                      (struct bytes){bytes, packet->size});
    }
    if (is_of_profile && translator->origin == ORIGIN_UNDECIDED)
        translator->origin = ORIGIN_HARDWARE;
    if (translator->origin == ORIGIN_HARDWARE)
        dwt_trace_add(&translator->trace, packet);
    else
        translator->has_left_out_hardware |= is_of_profile;
}

struct swo_translator *swo_translator_new(const struct swo_settings *settings)
{
    struct swo_translator *translator = mem_new(struct swo_translator);
    translator->decoder.found = take_packet;
    translator->trace.description = (struct stream_description){
        .clock_rate = settings->clock_rate,
        .period_cycles = settings->period_cycles,
        .build_id = settings->build_id,
    };
    for (size_t i = 0; i < ITM_PORTS; i++)
        translator->ports[i] = (struct port){{.found = take_chunk}, translator};
    if (settings->has_port) {
        translator->origin = ORIGIN_PORT;
        translator->chosen_port = &translator->ports[settings->port];
    }
    return translator;
}

void swo_translator_free(struct swo_translator *translator)
{
    translator->out = NULL;
    for (size_t i = 0; i < ITM_PORTS; i++)
        deframer_finish(&translator->ports[i].deframer);
    dwt_trace_free(&translator->trace);
    free(translator);
}

void swo_translator_feed(struct swo_translator *translator, struct bytes bytes, struct out *out)
{
    translator->out = out;
    translator->has_bytes |= bytes.size != 0;
    if (bytes.size)
        swo_decoder_feed(&translator->decoder, bytes);
    else
        swo_decoder_catch_up(&translator->decoder);
    dwt_trace_flush(&translator->trace, out);
}

void swo_translator_finish(struct swo_translator *translator, struct out *out)
{
    translator->out = out;
    swo_decoder_finish(&translator->decoder);
    for (size_t i = 0; i < ITM_PORTS; i++)
        deframer_finish(&translator->ports[i].deframer);
    dwt_trace_finish(&translator->trace, out);
}

bool swo_translator_uses_hardware(const struct swo_translator *translator)
{
    return translator->origin == ORIGIN_HARDWARE;
}

const char *swo_translator_advice(const struct swo_translator *translator)
{
    if (!translator->has_bytes)
        return "nothing came; is trace enabled in the firmware or the debugger, and the SWO pin "
               "connected?";
    if (!translator->decoder.has_framing)
        return "bytes came, but no trace packets; the baud rate must be the trace clock divided by "
               "TPIU_ACPR + 1, and a server must send the pin's bytes as they are";
    if (translator->chosen_port)
        return "trace came, but no stream on that stimulus port; check --swo-port, and the port's "
               "bit in ITM_TER";
    if (translator->origin == ORIGIN_HARDWARE)
        return "exceptions came, but no PC samples and no times; set TSENA in ITM_TCR and give "
               "--swo-clock HZ, or set PCSAMPLENA in DWT_CTRL";
    return "trace came, but no PC samples, exceptions or stream; set PCSAMPLENA and CYCCNTENA in "
           "DWT_CTRL, and DWTENA in ITM_TCR";
}

void swo_translator_sum_up(const struct swo_translator *translator, const char *name)
{
    if (translator->trace.samples || translator->trace.edges)
        dwt_trace_sum_up(&translator->trace, name);
    else if (translator->has_left_out_hardware && translator->chosen_port->deframer.whole)
        notice_note("%s: the library's stream is recorded, and the DWT's packets are left out",
                    name);
    for (size_t i = 0; i < ITM_PORTS; i++) {
        const struct port *port = &translator->ports[i];
        if (port != translator->chosen_port && port->deframer.whole)
            notice_note("%s: the library's stream on stimulus port %zu is left out; --swo-port %zu "
                        "records that instead",
                        name, i, i);
    }
}
