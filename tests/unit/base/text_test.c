#include "unit.h"

#include "base/cursor.h"
#include "base/json.h"
#include "base/text.h"

#include <math.h>

#define assert_writes(call, expected)                                                              \
    do {                                                                                           \
        struct out out = {0};                                                                      \
        call;                                                                                      \
        assert_string_equal(out_string(&out), expected);                                           \
        out_abandon(&out);                                                                         \
    } while (0)

static void controls_and_bad_utf8_are_escaped(void **state)
{
    assert_writes(out_inert(&out, "a\x1b[m\n\xc2\x9b"), "a\\x1b[m\\x0a\\xc2\\x9b");
    assert_writes(out_inert(&out, "\xc0\xaf\xed\xa0\x80\xe2"), "\\xc0\\xaf\\xed\\xa0\\x80\\xe2");
    assert_writes(out_inert(&out, "größe"), "größe");
}

static void columns_count_what_a_terminal_shows(void **state)
{
    assert_writes(out_inert_column(&out, "任务", 6), "任务  ");
    assert_writes(out_inert_column(&out, "任务名字", 6), "任... ");
    assert_writes(out_inert_column(&out, "abcdef", 2), "..");
}

static void a_csv_field_is_never_a_formula(void **state)
{
    assert_writes(out_csv_field(&out, "=1+1", ","), "'=1+1");
    assert_writes(out_csv_field(&out, " @a,\"b\"", ","), "\"' @a,\"\"b\"\"\"");
}

static void json_is_safe_inside_a_script_element(void **state)
{
    assert_writes(json_string(&(struct json){&out}, NULL, "</script>\"\\\xff"),
                  "\"\\u003c/script>\\\"\\\\\\ufffd\"");
    assert_writes(json_real(&(struct json){&out}, "x", NAN), "\"x\": null");
}

static void numbers(void **state)
{
    assert_writes(out_grouped(&out, UINT64_MAX, 0), "18,446,744,073,709,551,615");
    assert_writes(out_grouped(&out, 100, 5), "  100");
    assert_writes(out_percent(&out, 9.996, 7), " 10.00%");
    uint64_t number;
    assert_true(text_to_number("010", &number) && number == 10);
    assert_false(text_to_number("18446744073709551616", &number));
    assert_false(text_to_number("0x", &number));
}

static void a_cursor_stops_at_the_end_and_stays_there(void **state)
{
    struct cursor cursor = cursor_over("\x01\x02\x7f\x80", 4, true);
    assert_int_equal(cursor_u16(&cursor), 0x0102);
    assert_int_equal(cursor_sleb128(&cursor), -1);
    assert_false(cursor.overran);
    assert_null(cursor_take_array(&cursor, UINT64_MAX / 2 + 1, 2));
    assert_true(cursor.overran);
    assert_int_equal(cursor_u8(&cursor), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_bad_utf8_are_escaped),
        cmocka_unit_test(columns_count_what_a_terminal_shows),
        cmocka_unit_test(a_csv_field_is_never_a_formula),
        cmocka_unit_test(json_is_safe_inside_a_script_element),
        cmocka_unit_test(numbers),
        cmocka_unit_test(a_cursor_stops_at_the_end_and_stays_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
