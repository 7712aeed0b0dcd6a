/* The entry envelope, the fields inside it, and the handle map. */
#include "base/handle_map.h"
#include "store/entry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const struct digest key = {{1, 2, 3}};

static struct buffer sealed(const char *text)
{
    struct buffer entry = {0};
    entry_begin(&entry);
    fields_add_text(&entry, 7, text);
    assert_true(entry_seal(&entry, key));
    return entry;
}

static void every_flipped_bit_and_every_truncation_is_noticed(void **state)
{
    struct buffer entry = sealed("a binary");
    assert_int_equal(entry_check(buffer_span(&entry), &key), REASON_NONE);
    assert_int_equal(entry_check(buffer_span(&entry), &(struct digest){{9}}), REASON_DAMAGED);
    for (size_t bit = 0; bit < 8 * entry.size; bit++) {
        entry.data[bit / 8] ^= (char)(1 << bit % 8);
        assert_int_not_equal(entry_check(buffer_span(&entry), NULL), REASON_NONE);
        entry.data[bit / 8] ^= (char)(1 << bit % 8);
        assert_int_equal(entry_check(span_of(entry.data, bit / 8), NULL), REASON_DAMAGED);
    }
    buffer_free(&entry);
}

/* Entries that users have stored must open in every later release. */
static void version_1_keeps_its_bytes(void **state)
{
    struct buffer entry = sealed("a binary");
    assert_int_equal(entry.size, 64);
    assert_string_equal(digest_text(digest_of(buffer_span(&entry))).text, "848307b722e5ad3cdbe337b7faf44f35");
    buffer_free(&entry);
}

static void a_torn_note_hides_none_of_the_others(void **state)
{
    struct buffer first = sealed("first"), last = sealed("last"), journal = {0};
    buffer_add_span(&journal, buffer_span(&first));
    buffer_add(&journal, first.data, first.size - 3);
    buffer_add_span(&journal, buffer_span(&last));
    struct span rest = buffer_span(&journal), note;
    assert_true(entry_next(&rest, &note) && span_is(fields_find(entry_body(note), 7), "first"));
    assert_true(entry_next(&rest, &note) && span_is(fields_find(entry_body(note), 7), "last"));
    assert_false(entry_next(&rest, &note));
    buffer_free(&first);
    buffer_free(&last);
    buffer_free(&journal);
}

static void absent_and_empty_fields_differ_and_an_overrun_ends_the_list(void **state)
{
    struct buffer fields = {0};
    fields_add_text(&fields, 1, NULL);
    fields_add_text(&fields, 2, "");
    fields_add_number(&fields, 3, 42);
    assert_null(fields_find(buffer_span(&fields), 1).data);
    assert_non_null(fields_find(buffer_span(&fields), 2).data);
    assert_int_equal(fields_number(buffer_span(&fields), 3), 42);
    assert_null(fields_find(span_of(fields.data, fields.size - 1), 3).data);
    buffer_free(&fields);
}

static void the_handle_map_agrees_with_an_array(void **state)
{
    enum {
        HANDLES = 20000
    };
    static struct handle_map map;
    static char handles[HANDLES];
    static void *expected[HANDLES];
    unsigned seed = 1;
    for (int step = 0; step < 20 * HANDLES; step++) {
        int i = rand_r(&seed) % HANDLES;
        assert_ptr_equal(handle_map_find(&map, &handles[i]), expected[i]);
        expected[i] = rand_r(&seed) % 3 ? &handles[step % HANDLES] : NULL;
        if (expected[i])
            assert_true(handle_map_add(&map, &handles[i], expected[i]));
        else
            handle_map_remove(&map, &handles[i]);
    }
    assert_null(handle_map_find(&map, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_flipped_bit_and_every_truncation_is_noticed),
        cmocka_unit_test(version_1_keeps_its_bytes),
        cmocka_unit_test(a_torn_note_hides_none_of_the_others),
        cmocka_unit_test(absent_and_empty_fields_differ_and_an_overrun_ends_the_list),
        cmocka_unit_test(the_handle_map_agrees_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
