/* Compiles and runs a rule in JavaScript, as a device that its owner can program does. */
#include "firmware.h"

#include <duktape.h>
#include <stdlib.h>

#define EVENTS 24

static const char rule[] =
    "(function (count) {"
    "  var events = [];"
    "  for (var i = 0; i < count; i++)"
    "    events.push({zone: 'zone-' + i % 5, level: Math.round(Math.random() * 1000) / 10,"
    "                 box: [i, 2 * i, 16, 16]});"
    "  var totals = {};"
    "  JSON.parse(JSON.stringify(events))"
    "    .sort(function (a, b) { return a.level - b.level; })"
    "    .forEach(function (event) {"
    "      var name = event.zone.replace(/^(\\w+)-(\\d+)$/, '$2/$1').toUpperCase();"
    "      totals[name] = (totals[name] || 0) + 1;"
    "    });"
    "  return Object.keys(totals).reduce(function (sum, name) { return sum + totals[name]; }, 0);"
    "})";

void script_job(void)
{
    static duk_context *engine;

    if (engine == NULL) {
        engine = duk_create_heap_default();
    }
    duk_eval_string(engine, rule);
    duk_push_int(engine, EVENTS);
    if (duk_pcall(engine, 1) != DUK_EXEC_SUCCESS || duk_get_int(engine, -1) != EVENTS) {
        abort();
    }
    duk_pop(engine);
}
