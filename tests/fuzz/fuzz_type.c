/* Types in TFF's notation; two, parted by a tab, are also compared. */
#include "fuzz.h"

static void check_reads_back(const fc_type *type, const char *text) {
    fc_error err;
    fc_type *again;
    const fc_status status = fc_type_parse(text, &again, &err);
    assert(status == FC_OK && strcmp(fc_type_compact(again), fc_type_compact(type)) == 0);
    fc_type_free(again);
}

static fc_type *parse(const char *text) {
    fc_error err = {0};
    fc_type *type;
    if (!fc_fuzz_accepted(fc_type_parse(text, &type, &err), &err)) return NULL;
    check_reads_back(type, fc_type_compact(type));
    check_reads_back(type, fc_type_formatted(type));
    return type;
}

static void compare(const fc_type *a, const fc_type *b) {
    fc_error err = {0};
    const bool takes = fc_fuzz_accepted(fc_type_check_assignable(a, b, &err), &err);
    const bool is_equivalent = fc_fuzz_accepted(fc_type_check_equivalent(a, b, &err), &err);
    assert(takes == fc_type_is_assignable(a, b));
    assert(is_equivalent == (takes && fc_type_is_assignable(b, a)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = fc_strndup((const char *)data, size), *tab = strchr(text, '\t');
    if (tab) *tab = '\0';
    fc_type *first = parse(text), *second = tab ? parse(tab + 1) : NULL;
    if (first && second) compare(first, second);
    fc_type_free(first);
    fc_type_free(second);
    free(text);
    return 0;
}
