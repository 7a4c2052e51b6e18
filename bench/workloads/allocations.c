/* Four million allocations of 16 to 128 bytes, of which a thousand are live at a time. */
#include <stdlib.h>

enum {
    ALLOCATIONS = 4000000,
    LIVE = 1000,
};

static void *volatile blocks[LIVE];

int main(void)
{
    for (unsigned i = 0; i < ALLOCATIONS; i++) {
        free(blocks[i % LIVE]);
        blocks[i % LIVE] = malloc(16 + 16 * (i * 2654435761U >> 29));
    }
    return 0;
}
