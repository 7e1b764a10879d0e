/* The expected values are from Python's hashlib.blake2b and from `openssl enc -chacha20`. */
#include "support/support.h"

#include "base/secret.h"

static fc_secret counting_secret(void) {
    fc_secret secret;
    for (size_t i = 0; i < sizeof secret.bytes; i++)
        secret.bytes[i] = (uint8_t)i;
    return secret;
}

static void assert_hex(const uint8_t *bytes, const char *expected) {
    fc_buffer text = {0};
    while (text.size < strlen(expected))
        fc_buffer_printf(&text, "%02x", *bytes++);
    assert_string_equal(fc_buffer_text(&text), expected);
    fc_buffer_free(&text);
}

static void secrets_are_made_with_blake2b(void **state) {
    (void)state;
    const fc_secret parent = counting_secret();
    const uint64_t facts[] = {1, UINT64_C(1) << 63};
    const fc_secret derived = fc_secret_derive(&parent, "run", facts, 2);
    const fc_secret digest = fc_secret_of(fc_bytes_of("abc"));
    assert_hex(derived.bytes, "1cd3b320d5855597a3e1fbca28fc093c5c5b8f35c0c6378fb9682462620d9e77");
    assert_hex(digest.bytes, "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
}

static void draws_are_chacha20(void **state) {
    (void)state;
    const fc_secret secret = counting_secret();
    uint8_t drawn[16];
    fc_secret_draw(&secret, 7, drawn, sizeof drawn);
    assert_hex(drawn, "480f443fe9dbb832560a751a4ff29af7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_made_with_blake2b),
        cmocka_unit_test(draws_are_chacha20),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
