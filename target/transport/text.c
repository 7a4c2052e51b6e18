/* Text framing: the same bytes as lines of base64, with a prefix that a log is unlikely to hold. */
#include "bareperf.h"
#include "bareperf_stream.h"

#if BAREPERF_TEXT_FRAMING

#define TEXT_PREFIX_LENGTH (sizeof BAREPERF_LINE_PREFIX - 1)
#define TEXT_OVERHEAD (TEXT_PREFIX_LENGTH + 2) /* with the newline and the terminator */
#define TEXT_MAX_GROUPS ((BAREPERF_LINE_SIZE - TEXT_OVERHEAD) / 4)

uint32_t bareperf_read_line(char *line, uint32_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t bytes[3 * TEXT_MAX_GROUPS];

    if (line == NULL || size < TEXT_OVERHEAD + 4) {
        return 0;
    }
    size_t groups = size < BAREPERF_LINE_SIZE ? (size - TEXT_OVERHEAD) / 4 : TEXT_MAX_GROUPS;
    uint32_t count = LOS_PerfDataRead((CHAR *)bytes, (uint32_t)(3 * groups));
    char *out = line;

    for (size_t i = 0; count != 0 && i < TEXT_PREFIX_LENGTH; i++) {
        *out++ = BAREPERF_LINE_PREFIX[i];
    }
    for (uint32_t first = 0; first < count; first += 3) {
        uint32_t group = 0;
        for (uint32_t i = first; i < first + 3; i++) {
            group = group << 8 | (i < count ? bytes[i] : 0U);
        }
        for (uint32_t i = 0; i < 4; i++) {
            *out++ = first + i <= count ? digits[group >> (18 - 6 * i) & 63] : '=';
        }
    }
    if (count != 0) {
        *out++ = '\n';
    }
    *out = '\0';
    return (uint32_t)(out - line);
}

#endif
