#include "support/support.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"

#include <unistd.h>

static void wrapping_prefixes_failures_only(void **state) {
    (void)state;
    fc_error err;
    fc_status status = fc_fail(&err, FC_ERR_INPUT, "key %d", 12);
    assert_int_equal(fc_wrap(&err, FC_OK, "unseen"), FC_OK);
    assert_int_equal(fc_wrap(&err, status, "client %s", "a"), FC_ERR_INPUT);
    assert_string_equal(err.message, "client a: key 12");
}

static void a_cut_message_is_still_utf8(void **state) {
    (void)state;
    fc_error err;
    fc_buffer text = {0};
    while (text.size < 2 * sizeof err.message)
        fc_buffer_append_text(&text, "李");
    fc_error_set(&err, "%s", fc_buffer_text(&text));
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    assert_true(fc_text_is_utf8(fc_bytes_of(err.message)));
    fc_buffer_free(&text);
}

static void quoting_disarms_terminal_controls(void **state) {
    static const char *const cases[][2] = {
        {"Zoë 李", "\"Zoë 李\""},
        {"a\x1b[2J\n", "\"a\\u001b[2J\\n\""},
        {"\"\\", "\"\\\"\\\\\""},
        {"\xff\xc2\x9b", "\"\\xff\\u009b\""},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_string_equal(fc_quote(fc_bytes_of(cases[i][0])).text, cases[i][1]);
}

static void a_mistyped_word_finds_its_candidate(void **state) {
    static const char *const words[] = {"clients", "cohort", "rounds"};
    (void)state;
    assert_string_equal(fc_text_closest("cleints", words, 3), "clients");
    assert_string_equal(fc_text_closest("ROUND", words, 3), "rounds");
    assert_null(fc_text_closest("brokers", words, 3));
}

static void random_numbers_match_the_published_generator(void **state) {
    (void)state;
    fc_random random = {1234567};
    assert_int_equal(fc_random_next(&random), UINT64_C(6457827717110365317));
    assert_int_equal(fc_random_next(&random), UINT64_C(3203168211198807973));
}

static void a_draft_takes_its_name_only_when_committed(void **state) {
    (void)state;
    fc_error err;
    fc_draft draft;
    uint64_t digest;
    for (int commit = 0; commit <= 1; commit++) {
        assert_ok(fc_draft_open("out", &draft, &err));
        assert_ok(fc_draft_write(&draft, fc_bytes_of("whole"), &err));
        if (commit) assert_ok(fc_draft_commit(&draft, &err));
        fc_draft_close(&draft);
        assert_int_equal(access("out", F_OK) == 0, commit);
    }
    assert_ok(fc_digest_file("out", &digest, &err));
    assert_int_equal(digest, fc_digest(fc_bytes_of("whole")));

    assert_ok(fc_draft_open("/dev/full", &draft, &err));
    assert_ok(fc_draft_write(&draft, fc_bytes_of("lost"), &err));
    assert_fails(fc_draft_commit(&draft, &err), FC_ERR_SYSTEM, "No space left");
    fc_draft_close(&draft);
}

static void an_unused_buffer_gives_bytes_that_can_be_walked(void **state) {
    (void)state;
    const fc_bytes bytes = fc_buffer_bytes(&(fc_buffer){0});
    assert_non_null(bytes.data);
    assert_int_equal(bytes.size, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unused_buffer_gives_bytes_that_can_be_walked),
        cmocka_unit_test(wrapping_prefixes_failures_only),
        cmocka_unit_test(a_cut_message_is_still_utf8),
        cmocka_unit_test(quoting_disarms_terminal_controls),
        cmocka_unit_test(a_mistyped_word_finds_its_candidate),
        cmocka_unit_test(random_numbers_match_the_published_generator),
        folder_test(a_draft_takes_its_name_only_when_committed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
