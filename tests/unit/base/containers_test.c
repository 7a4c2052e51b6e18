#include "unit.h"

#include "base/names.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/table.h"

struct item {
    uint64_t key;
    uint32_t narrow_key, order;
};

static void sorting_is_stable_for_either_width(void **state)
{
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        VEC(struct item) items = {0};
        for (uint32_t order = 0; order < round * round; order++) {
            uint64_t key = random_below(&seed, 20) << random_below(&seed, 64);
            vec_push(&items, (struct item){key, (uint32_t)key, order});
        }
        if (round % 2)
            vec_sort_by(&items, key);
        else
            vec_sort_by(&items, narrow_key);
        for (size_t i = 1; i < items.count; i++) {
            const struct item *a = &items.items[i - 1];
            const struct item *b = &items.items[i];
            int order = round % 2 ? COMPARE(a->key, b->key) : COMPARE(a->narrow_key, b->narrow_key);
            assert_true(order < 0 || (order == 0 && a->order < b->order));
        }
        vec_free(&items);
    }
}

static void merging_gives_the_order_of_the_radix_sort(void **state)
{
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        VEC(struct item) merged = {0}, expected = {0};
        /* Rising runs with many ties, which overlap more in some rounds than in others. */
        for (uint64_t key = 1 << 20; merged.count < round * round;) {
            key += random_below(&seed, 3);
            if (!random_below(&seed, 1 + round % 7 * 9))
                key -= random_below(&seed, 100);
            vec_push(&merged, (struct item){key, 0, (uint32_t)merged.count});
        }
        vec_append(&expected, merged.items, merged.count);
        vec_sort_by(&expected, key);
        vec_merge_sort_by(&merged, key);
        for (size_t i = 0; i < merged.count; i++)
            assert_int_equal(merged.items[i].order, expected.items[i].order);
        vec_free(&merged);
        vec_free(&expected);
    }
}

static void the_three_interners_number_keys_alike(void **state)
{
    TABLE(struct item) table = {0};
    struct id_map map = {0};
    struct names names = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t key = random_below(&seed, 5000) << 40;
        assert_int_equal(id_map_get(&map, key + 1), NO_ID);
        uint32_t *id = id_map_at(&map, key);
        if (*id == NO_ID)
            *id = map.count - 1;
        assert_int_equal(table_intern(&table, &((struct item){key, i, 0}), sizeof key), *id);
        const char *name = names_format(&names, "%llx", (unsigned long long)key);
        assert_ptr_equal(name, names.texts.items[*id]);
    }
    table_free(&table);
    id_map_free(&map);
    names_free(&names);
}

static struct error *fail_from_ten(void *done, size_t index, unsigned worker)
{
    ((bool *)done)[index] = worker < parallel_worker_count();
    return index >= 10 ? error_new("job %zu", index) : NULL;
}

static void parallel_jobs_report_the_first_failure(void **state)
{
    bool done[1000] = {false};
    struct error *error = parallel_for(COUNT_OF(done), fail_from_ten, done);
    assert_string_equal(error->message, "job 10");
    for (size_t i = 0; i <= 10; i++)
        assert_true(done[i]);
    error_free(error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_is_stable_for_either_width),
        cmocka_unit_test(merging_gives_the_order_of_the_radix_sort),
        cmocka_unit_test(the_three_interners_number_keys_alike),
        cmocka_unit_test(parallel_jobs_report_the_first_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
