#include "read/swo/decoder.h"

#include "base/memory.h"

#include <string.h>

enum {
    /* A third of the packets in noise are malformed. A lost byte spoils only a few. */
    SOUND_PER_MALFORMED = 8,
    /* The ITM, the ETM, padding and triggers. Misread frames seem to have many more. */
    MOST_SOURCES = 6,
    /* Fewer bytes may fit a wrong framing by chance. */
    LEAST_TO_CHOOSE = 64,
    /* Text reads as packets that are sound, but few of which are evidence. */
    MOST_SOUND_PER_EVIDENCE = 2,
    LONGEST_PAYLOAD = 4,
    ANY_SOURCE = -1,
};

static const struct itm_packet DAMAGE = {.kind = ITM_MALFORMED};

/* How well a framing fits a window. */
struct fit {
    unsigned sound, malformed; /* packets */
    unsigned profile_packets;
    int evidence;
    struct itm_packet last_stimulus;
};

static void judge(struct fit *fit, const struct itm_packet *packet)
{
    /* Noise seldom makes a whole PC sample or exception, or the same stimulus twice over. */
    static const int evidence[] = {
        [ITM_PC] = 4,   [ITM_SLEEP] = 4,  [ITM_ENTER] = 4,
        [ITM_EXIT] = 4, [ITM_RETURN] = 4, [ITM_MALFORMED] = -8,
    };
    fit->evidence += evidence[packet->kind];
    fit->profile_packets += evidence[packet->kind] > 0;
    fit->malformed += packet->kind == ITM_MALFORMED;
    fit->sound += packet->kind != ITM_MALFORMED;
    if (packet->kind == ITM_STIMULUS) {
        bool repeats =
            packet->port == fit->last_stimulus.port && packet->size == fit->last_stimulus.size;
        fit->evidence += repeats ? 2 : 0;
        fit->last_stimulus = *packet;
    }
}

static void pass_on(struct fit *fit, struct swo_decoder *receiver, const struct itm_packet *packet)
{
    judge(fit, packet);
    if (receiver)
        receiver->found(receiver, packet);
}

/* Reads the window on from `framing`. The packets go to `receiver`, unless that is NULL. */
static struct fit read_window(struct swo_framing *framing, struct bytes window,
                              struct swo_decoder *receiver)
{
    struct fit fit = {0};
    for (size_t at = framing->skip; at < window.size; at++) {
        struct tpiu_byte trace[TPIU_FRAME_SIZE];
        size_t count = 1;
        if (framing->source)
            count = tpiu_add(&framing->tpiu, window.data[at], trace);
        else
            trace[0] = (struct tpiu_byte){0, window.data[at]};
        if (framing->tpiu.has_slipped)
            pass_on(&fit, receiver, &DAMAGE);
        for (size_t i = 0; i < count; i++) {
            struct itm_packet packet;
            if (trace[i].source != framing->source)
                fit.evidence -= trace[i].source == TPIU_PADDING && trace[i].value;
            else if (itm_parse(&framing->itm, trace[i].value, &packet))
                pass_on(&fit, receiver, &packet);
        }
    }
    framing->skip = 0;
    return fit;
}

static struct fit try_framing(struct swo_framing framing, struct bytes window)
{
    return read_window(&framing, window, NULL);
}

static bool is_tolerable(struct fit fit)
{
    return fit.malformed * SOUND_PER_MALFORMED <= fit.sound;
}

/* What the window shows if its first byte is `offset` bytes into a frame. */
struct frame_survey {
    bool has_source[TPIU_UNKNOWN_SOURCE + 1];
    unsigned sources;
    unsigned named_starts; /* frames that start by naming a source */
};

static struct frame_survey survey_frames(struct bytes window, unsigned offset)
{
    struct frame_survey survey = {0};
    struct tpiu_deframer deframer = tpiu_begin(offset);
    for (size_t at = 0; at < window.size; at++) {
        struct tpiu_byte trace[TPIU_FRAME_SIZE];
        size_t count = tpiu_add(&deframer, window.data[at], trace);
        survey.named_starts += count && deframer.frame[0] & 1 && deframer.frame[0] >> 1;
        for (size_t i = 0; i < count; i++) {
            survey.sources += !survey.has_source[trace[i].source];
            survey.has_source[trace[i].source] = true;
        }
    }
    return survey;
}

struct choice {
    struct swo_framing framing;
    struct fit fit;
    int score;
};

static void consider(struct choice *best, struct swo_framing framing, struct bytes window, int bias)
{
    struct fit fit = try_framing(framing, window);
    bool is_convincing = fit.evidence > 0 && is_tolerable(fit) &&
                         fit.sound <= (unsigned)fit.evidence * MOST_SOUND_PER_EVIDENCE;
    if (is_convincing && fit.evidence + bias > best->score)
        *best = (struct choice){framing, fit, fit.evidence + bias};
}

/*
 * Frames that are mostly padding read almost alike when they are taken to start a little early,
 * but for the lowest bit of some bytes. A formatter that was idle starts its frame with a source.
 */
static struct choice choose_framing(struct bytes window, int wanted_source)
{
    struct choice best = {0};
    for (uint8_t skip = 0; wanted_source <= 0 && skip <= LONGEST_PAYLOAD; skip++)
        consider(&best, (struct swo_framing){.skip = skip}, window, 0);
    for (unsigned offset = 0; wanted_source && offset < TPIU_FRAME_SIZE; offset++) {
        struct frame_survey survey = survey_frames(window, offset);
        for (uint8_t source = 1; survey.sources <= MOST_SOURCES && source <= TPIU_LAST_SOURCE;
             source++) {
            if (survey.has_source[source] &&
                (wanted_source == ANY_SOURCE || source == wanted_source))
                consider(&best, (struct swo_framing){source, .tpiu = tpiu_begin(offset)}, window,
                         (int)survey.named_starts);
        }
    }
    return best;
}

static struct fit try_present_framing(const struct swo_decoder *decoder)
{
    struct bytes window = {decoder->window, decoder->size};
    return decoder->has_framing ? try_framing(decoder->framing, window) : (struct fit){0};
}

static void take_window(struct swo_decoder *decoder)
{
    struct bytes window = {decoder->window, decoder->size};
    struct fit fit = try_present_framing(decoder);
    decoder->size = 0;
    if (fit.malformed || fit.evidence <= 0) {
        /* Nothing fits the window in which a byte was lost, so there a wrong kind could win. */
        struct choice other =
            choose_framing(window, decoder->is_confirmed ? decoder->framing.source : ANY_SOURCE);
        if (other.fit.evidence > MAX(fit.evidence, 0)) {
            if (decoder->has_framing)
                decoder->found(decoder, &DAMAGE);
            decoder->framing = other.framing;
            decoder->has_framing = true;
            fit = other.fit;
        }
    }
    if (!decoder->has_framing)
        return;
    bool is_usable = is_tolerable(fit);
    decoder->is_confirmed = is_usable && fit.evidence > 0;
    read_window(&decoder->framing, window, is_usable ? decoder : NULL);
    if (!is_usable)
        decoder->found(decoder, &DAMAGE);
}

void swo_decoder_feed(struct swo_decoder *decoder, struct bytes bytes)
{
    for (size_t at = 0; at < bytes.size;) {
        size_t size = MIN(bytes.size - at, SWO_WINDOW - decoder->size);
        memcpy(decoder->window + decoder->size, bytes.data + at, size);
        decoder->size += size;
        at += size;
        if (decoder->size == SWO_WINDOW)
            take_window(decoder);
    }
}

void swo_decoder_catch_up(struct swo_decoder *decoder)
{
    struct bytes window = {decoder->window, decoder->size};
    struct fit fit = try_present_framing(decoder);
    if (fit.sound && !fit.malformed) {
        read_window(&decoder->framing, window, decoder);
        decoder->size = 0;
    } else if (window.size >= LEAST_TO_CHOOSE && choose_framing(window, ANY_SOURCE).score) {
        take_window(decoder);
    }
}

void swo_decoder_finish(struct swo_decoder *decoder)
{
    if (decoder->size)
        take_window(decoder);
}

bool swo_is_likely(struct bytes bytes)
{
    struct bytes window = {bytes.data, MIN(bytes.size, SWO_WINDOW)};
    return choose_framing(window, ANY_SOURCE).fit.profile_packets >= SOUND_PER_MALFORMED;
}
