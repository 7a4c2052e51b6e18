/* Only in the shared library, where no command is there to show why a call was refused. */
#include "base/notice.h"
#include "base/text.h"

#include <unistd.h>

static void show_notice(enum notice_kind kind, const char *text)
{
    if (kind == NOTICE_STATUS)
        return;
    struct out line = {0};
    out_text(&line, "bareperf: ");
    out_inert(&line, text);
    out_char(&line, '\n');
    write_whole(STDERR_FILENO, line.data, line.size);
    out_abandon(&line);
}

__attribute__((constructor)) static void show_notices(void)
{
    notice_set_handler(show_notice);
}
