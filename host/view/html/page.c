#include "view/html/page.h"

#include "view/html/writer.h"

/* Makes a string of files in page/. The build names their folder, and knows that we use them. */
#define FILE_BYTES(file) ".incbin \"" PAGE_FOLDER "/" file "\"\n"
#define EMBED(name, files)                                                                         \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files        \
            ".byte 0\n.popsection");                                                               \
    extern const char name[] // NOLINT(bugprone-macro-parentheses): a declarator

// clang-format off
EMBED(html_style, FILE_BYTES("style.css") FILE_BYTES("timeline.css"));
EMBED(html_shared_script,
      FILE_BYTES("dom.js") FILE_BYTES("format.js") FILE_BYTES("names.js") FILE_BYTES("packed.js")
      FILE_BYTES("address.js") FILE_BYTES("shell.js") FILE_BYTES("list.js")
      FILE_BYTES("flame_tree.js") FILE_BYTES("flame.js"));
EMBED(html_profile_body, FILE_BYTES("profile.html"));
EMBED(html_profile_script,
      FILE_BYTES("profile.js") FILE_BYTES("filters.js") FILE_BYTES("functions.js")
      FILE_BYTES("code.js") FILE_BYTES("tracks.js") FILE_BYTES("lane_painter.js")
      FILE_BYTES("ruler.js") FILE_BYTES("timeline.js") FILE_BYTES("interval.js")
      FILE_BYTES("latency.js") FILE_BYTES("cache_lines.js") FILE_BYTES("summary.js")
      FILE_BYTES("main.js"));
EMBED(html_diff_body, FILE_BYTES("diff.html"));
EMBED(html_diff_script, FILE_BYTES("diff.js"));
// clang-format on

static void write_before_data(struct out *out, const char *body)
{
    out_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>bareperf</title>\n<style>\n");
    out_text(out, html_style);
    out_text(out, "</style>\n</head>\n<body>\n");
    out_text(out, body);
    out_text(out, "<script id=\"data\" type=\"application/json\">");
}

static void write_after_data(struct out *out, const char *script)
{
    out_text(out, "</script>\n<script>\n'use strict';\n");
    out_text(out, html_shared_script);
    out_text(out, script);
    out_text(out, "</script>\n</body>\n</html>\n");
}

void html_write_page(const struct html_page *page, struct out *out)
{
    write_before_data(out, html_profile_body);
    page_write_profile(page, out);
    write_after_data(out, html_profile_script);
}

void html_write_diff(const struct html_diff *page, struct out *out)
{
    write_before_data(out, html_diff_body);
    page_write_diff(page, out);
    write_after_data(out, html_diff_script);
}
