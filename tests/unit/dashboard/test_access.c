/* Only decisions are tested here: nothing is bound. */
#include "dashboard/access.h"
#include "support/support.h"

#define TOKEN "0123456789abcdef"

static void only_loopback_goes_without_a_token(void **state) {
    static const struct {
        const char *listen;
        bool is_loopback;
    } cases[] = {
        {"127.0.0.1:80", true},  {"127.9.9.9:0", true},   {"LocalHost:65535", true},
        {"[::1]:80", true},      {"0.0.0.0:80", false},   {"[::]:80", false},
        {"192.0.2.1:80", false}, {"128.0.0.1:80", false},
    };
    (void)state;
    fc_access access;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        assert_ok(fc_access_load(cases[i].listen, NULL, TOKEN, &access, &err));
        if (cases[i].is_loopback)
            assert_ok(fc_access_load(cases[i].listen, NULL, NULL, &access, &err));
        else
            assert_fails(fc_access_load(cases[i].listen, NULL, "", &access, &err), FC_ERR_INPUT,
                         "needs a token");
    }
}

static void a_malformed_address_is_refused(void **state) {
    static const char *const cases[] = {
        "",
        "8080",
        ":8080",
        "127.0.0.1",
        "127.0.0.1:",
        "127.0.0.1:65536",
        "127.0.0.1:-1",
        "127.0.0.1:8x",
        "[::1",
        "[::1]80",
        "::1:80",
        "example.invalid:80",
    };
    (void)state;
    fc_access access;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        assert_fails(fc_access_load(cases[i], NULL, TOKEN, &access, &err), FC_ERR_INPUT,
                     "expected an IP address and a port");
}

static void without_a_token_the_host_must_be_loopback(void **state) {
    static const char *const own[] = {"localhost", "localhost:9", "127.0.0.1:80", "[::1]:80"};
    static const char *const foreign[] = {
        NULL,
        "",
        "example.invalid",
        "localhost.invalid",
        "127.0.0.1.invalid:80",
        "0.0.0.0",
        "localhost:80@example.invalid",
        "[::1].invalid",
    };
    (void)state;
    fc_access open, guarded;
    fc_error err;
    assert_ok(fc_access_load("127.0.0.1:0", NULL, NULL, &open, &err));
    assert_ok(fc_access_load("127.0.0.1:0", NULL, TOKEN, &guarded, &err));
    for (size_t i = 0; i < FC_COUNT_OF(own); i++)
        assert_true(fc_access_admits_host(&open, own[i]));
    for (size_t i = 0; i < FC_COUNT_OF(foreign); i++) {
        assert_false(fc_access_admits_host(&open, foreign[i]));
        assert_true(fc_access_admits_host(&guarded, foreign[i]));
    }
}

static void only_the_whole_token_admits(void **state) {
    static const char *const wrong[] = {NULL, "", "0123456789abcde", "0123456789abcdef0",
                                        "0123456789abcdeF"};
    (void)state;
    fc_access access;
    fc_error err;
    fc_test_write_file("token", TOKEN "\r\n");
    assert_ok(fc_access_load("127.0.0.1:0", "token", "the-file-comes-first", &access, &err));
    assert_true(fc_access_admits_token(&access, TOKEN));
    for (size_t i = 0; i < FC_COUNT_OF(wrong); i++)
        assert_false(fc_access_admits_token(&access, wrong[i]));
}

static void a_weak_token_is_refused(void **state) {
    static const char *const cases[] = {"", "\n", "0123456789abcde", "01234567 89abcdef",
                                        "0123456789abcdef\nmore"};
    (void)state;
    fc_access access;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_test_write_file("token", cases[i]);
        assert_fails(fc_access_load("127.0.0.1:0", "token", NULL, &access, &err), FC_ERR_INPUT,
                     "16 to 1024");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_goes_without_a_token),
        cmocka_unit_test(a_malformed_address_is_refused),
        cmocka_unit_test(without_a_token_the_host_must_be_loopback),
        folder_test(only_the_whole_token_admits),
        folder_test(a_weak_token_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
