#include "view/html/page.h"

#include "view/html/page_data.h"

/* Makes a string of files in page/. The build names their folder, and knows that we use them. */
#define FILE_BYTES(file) ".incbin \"" PAGE_FOLDER "/" file "\"\n"
#define EMBED(name, files)                                                                         \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files        \
            ".byte 0\n.popsection");                                                               \
    extern const char name[] // NOLINT(bugprone-macro-parentheses): a declarator

EMBED(html_style, FILE_BYTES("style.css"));
EMBED(html_body, FILE_BYTES("body.html"));
// clang-format off
EMBED(html_script, FILE_BYTES("dom.js") FILE_BYTES("profile.js") FILE_BYTES("flame_tree.js")
                   FILE_BYTES("flame.js") FILE_BYTES("timeline.js") FILE_BYTES("functions.js")
                   FILE_BYTES("cache_lines.js") FILE_BYTES("summary.js") FILE_BYTES("main.js"));
// clang-format on

void html_write_page(const struct html_page *page, struct out *out)
{
    out_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>bareperf</title>\n<style>\n");
    out_text(out, html_style);
    out_text(out, "</style>\n</head>\n<body>\n");
    out_text(out, html_body);
    out_text(out, "<script id=\"data\" type=\"application/json\">");
    html_write_data(page, out);
    out_text(out, "</script>\n<script>\n'use strict';\n");
    out_text(out, html_script);
    out_text(out, "</script>\n</body>\n</html>\n");
}
