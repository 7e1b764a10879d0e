/* Bundles and sources as they may come from a topic or an editor. */
#include "support/support.h"

#include "engine/python/bundle.h"
#include "engine/python/imports.h"

static fc_buffer bundle_with(const char *name) {
    fc_bundle_file files[] = {{.name = "job.py"}, {.name = fc_strdup(name)}};
    char *owned = files[1].name;
    fc_buffer bundle = {0};
    fc_bundle_write(files, FC_COUNT_OF(files), &bundle);
    free(owned);
    return bundle;
}

static void no_name_leads_out_of_the_folder(void **state) {
    static const struct {
        const char *name;
        fc_status status;
    } cases[] = {
        {"a", FC_OK},           {"a/b.c/..d", FC_OK},
        {"...", FC_OK},         {"", FC_ERR_INPUT},
        {".", FC_ERR_INPUT},    {"..", FC_ERR_INPUT},
        {"/a", FC_ERR_INPUT},   {"a/", FC_ERR_INPUT},
        {"../a", FC_ERR_INPUT}, {"a/../../b", FC_ERR_INPUT},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer bundle = bundle_with(cases[i].name);
        fc_error err = {0};
        if (fc_bundle_check(fc_buffer_bytes(&bundle), "job.py", &err) != cases[i].status)
            fail_msg("\"%s\": %s", cases[i].name, err.message);
        fc_buffer_free(&bundle);
    }
}

static void a_bundle_must_be_whole_and_hold_its_file(void **state) {
    (void)state;
    fc_buffer bundle = bundle_with("other.py");
    fc_error err;
    assert_int_equal(fc_bundle_check(fc_buffer_bytes(&bundle), "job", &err), FC_ERR_INPUT);
    assert_string_equal(err.message, "the bundle lacks \"job\"");
    for (size_t size = 0; size < bundle.size; size++)
        assert_int_equal(fc_bundle_check((fc_bytes){bundle.data, size}, "job.py", &err),
                         FC_ERR_INPUT);
    bundle.data[0] = 4; /* Avro's 2. */
    assert_int_equal(fc_bundle_check(fc_buffer_bytes(&bundle), "job.py", &err), FC_ERR_INPUT);
    assert_non_null(strstr(err.message, "of a later version"));
    fc_buffer_free(&bundle);
}

/* From a copy of that very size, so that the sanitizers see a read past its end. */
static char *imports_of(const char *source, size_t size) {
    uint8_t *copy = fc_alloc(FC_MAX(size, 1), 1);
    memcpy(copy, source, size);
    fc_buffer names = {0};
    fc_python_list_imports((fc_bytes){copy, size}, &names);
    for (size_t i = 0; i < names.size; i++)
        names.data[i] = names.data[i] ? names.data[i] : ' ';
    char *text = fc_strdup(fc_buffer_text(&names));
    fc_buffer_free(&names);
    free(copy);
    return text;
}

static void imports_are_found_however_the_file_was_saved(void **state) {
    static const struct {
        const char *source, *names;
    } cases[] = {
        {"\xEF\xBB\xBFimport a\r\nimport b, \\\r\n\tc . d\r\n", "a b c.d "},
        {"import a\rb = 1\rimport größe", "a größe "},
        {"from.import a\nfrom ...b import(c as d,\ne)", ". .a ...b ...b.c ...b.e "},
        {"x = 'open\nimport a\ny = '''\\'''\nimport b'''", "a "},
        {"raise a from b\nimport c\n__import__('d'); import_module(name)", "c d "},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        const size_t size = strlen(cases[i].source);
        char *names = imports_of(cases[i].source, size);
        assert_string_equal(names, cases[i].names);
        free(names);
        for (size_t cut = 0; cut < size; cut++)
            free(imports_of(cases[i].source, cut));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_leads_out_of_the_folder),
        cmocka_unit_test(a_bundle_must_be_whole_and_hold_its_file),
        cmocka_unit_test(imports_are_found_however_the_file_was_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
