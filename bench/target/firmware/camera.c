/* Draws a frame, passes it through JPEG, scales it down, and passes that through PNG. */
#include "firmware.h"

#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 48,
    HEIGHT = 32,
    THUMB_WIDTH = 32,
    THUMB_HEIGHT = 24,
    COLOURS = 3,
    JPEG_QUALITY = 80
};

static struct file {
    int size;
    uint8_t bytes[8192];
} file;

static void append(void *context, void *bytes, int size)
{
    struct file *to = context;

    if (size > (int)sizeof to->bytes - to->size) {
        abort();
    }
    memcpy(to->bytes + to->size, bytes, (size_t)size);
    to->size += size;
}

/* Empties the file. */
static uint8_t *decode(int expected_width)
{
    int width = 0;
    int height = 0;
    uint8_t *pixels = stbi_load_from_memory(file.bytes, file.size, &width, &height, NULL, COLOURS);

    if (pixels == NULL || width != expected_width) {
        abort();
    }
    file.size = 0;
    return pixels;
}

void camera_job(void)
{
    static uint32_t noise;
    static uint8_t frame[HEIGHT * WIDTH * COLOURS];
    static uint8_t thumb[THUMB_HEIGHT * THUMB_WIDTH * COLOURS];
    uint32_t slope = next_noise(&noise) % 7;

    for (uint32_t i = 0; i < sizeof frame; i++) {
        frame[i] = (uint8_t)(i / COLOURS % WIDTH * slope + i / WIDTH + next_noise(&noise) % 16);
    }
    stbi_write_jpg_to_func(append, &file, WIDTH, HEIGHT, COLOURS, frame, JPEG_QUALITY);
    uint8_t *photo = decode(WIDTH);

    stbir_resize_uint8(photo, WIDTH, HEIGHT, 0, thumb, THUMB_WIDTH, THUMB_HEIGHT, 0, COLOURS);
    stbi_write_png_to_func(append, &file, THUMB_WIDTH, THUMB_HEIGHT, COLOURS, thumb, 0);
    uint8_t *copy = decode(THUMB_WIDTH);

    if (memcmp(copy, thumb, sizeof thumb) != 0) {
        abort();
    }
    stbi_image_free(copy);
    stbi_image_free(photo);
}
