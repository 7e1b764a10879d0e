#include "text_support.h"

#include "base/file.h"
#include "formats/guess.h"

#include <unistd.h>

typedef struct file {
    const char *path, *text;
} file;

static void write_files(const file *files) {
    fc_error err;
    fc_folder_remove("d");
    assert_ok(fc_folder_create("d", &err));
    for (; files->path; files++) {
        char *folder = fc_strndup(files->path, (size_t)(strrchr(files->path, '/') - files->path));
        assert_ok(fc_folder_create(folder, &err));
        fc_test_write_file(files->path, files->text);
        free(folder);
    }
}

static void check_source(const char *name, fc_client_source source, const char *type,
                         const char *expected) {
    fc_buffer got = {0};
    describe_clients(&source, type, &got);
    check_outcome(name, fc_buffer_text(&got), expected);
    fc_buffer_free(&got);
}

static void a_folder_of_rows_is_one_table(void **state) {
    static const struct {
        const char *name, *type;
        file files[6];
        const char *expected;
    } cases[] = {
        {"name order, a client in two parts, and columns in another order",
         "<x=int32>*",
         {{"d/b.csv", "x,u\n3,a\n"}, {"d/a.csv", "u,x\nb,1\na,2\n"}},
         "b=[{\"x\":1}];a=[{\"x\":2},{\"x\":3}];"},
        {"Spark's markers and checksums",
         "<x=int32>*",
         {{"d/_SUCCESS", ""},
          {"d/.part-0.crc", "junk"},
          {"d/part-0", "u,x\na,1\n"},
          {"d/_temporary/0", "x"}},
         "a=[{\"x\":1}];"},
        {"a fault names its part",
         "<x=int32>*",
         {{"d/a.csv", "u,x\na,1\n"}, {"d/b.csv", "u,x\na,1\nb,z\n"}},
         "!d/b.csv: line 3"},
        {"so does one that shows only after grouping",
         "<x=int32>*",
         {{"d/a.csv", "u,x\na,1\na,1\n"}, {"d/b.csv", "u,x\n"}, {"d/c.csv", "u,x\n\xff,1\n"}},
         "!d/c.csv: line 2: the client id"},
        {"fields in folders",
         "<city=str,x=int32,month=int8?>*",
         {{"d/month=07/city=S%C3%A3o%20Paulo/p.csv", "u,x\na,1\n"},
          {"d/month=__HIVE_DEFAULT_PARTITION__/city=5%/p.csv", "u,x\na,2\n"}},
         "a=[{\"city\":\"S\xc3\xa3o Paulo\",\"x\":1,\"month\":7},"
         "{\"city\":\"5%\",\"x\":2,\"month\":null}];"},
        {"the client in folders",
         "<x=int32>*",
         {{"d/u=a/p.csv", "x\n1\n2\n"}, {"d/u=a/q.csv", "x\n3\n"}, {"d/u=b/p.csv", "x\n4\n"}},
         "a=[{\"x\":1},{\"x\":2},{\"x\":3}];b=[{\"x\":4}];"},
        {"only folders' fields are read",
         "<y=int32>*",
         {{"d/y=5/p.csv", "u,x\na,1\na,2\n"}},
         "a=[{\"y\":5},{\"y\":5}];"},
        {"a folder's value that does not fit",
         "<y=int8>*",
         {{"d/y=300/p.csv", "u\na\n"}},
         "!d/y=300/p.csv: the folder for \"y\": 300 does not fit int8"},
        {"a missing client",
         "<x=int32>*",
         {{"d/u=__HIVE_DEFAULT_PARTITION__/p.csv", "x\n1\n"}},
         "!id is empty"},
        {"a decimal comma that an earlier part proves",
         "<x=float64>*",
         {{"d/a.csv", "u,x\na,\"1,5\"\n"}, {"d/b.csv", "u,x\na,1.234\n"}},
         "a=[{\"x\":1.5},{\"x\":1234.0}];"},
        {"one that a later part proves",
         "<x=float64>*",
         {{"d/a.csv", "u,x\na,1.234\n"}, {"d/b.csv", "u,x\na,\"1,5\"\n"}},
         "!--csv decimal="},
        {"one that a part with another separator proves",
         "<x=float64>*",
         {{"d/a.csv", "u;x\na;1,5\n"}, {"d/b.csv", "u,x\na,1.234\n"}},
         "!--csv decimal="},
        {"two writers that each prove their mark",
         "<x=float64>*",
         {{"d/a.csv", "u;x\na;1,5\n"}, {"d/b.csv", "u,x\na,2.5\n"}},
         "a=[{\"x\":1.5},{\"x\":2.5}];"},
        {"a column that only the middle part has",
         "<s=<x=int32?>>*",
         {{"d/a.csv", "u\na\n"},
          {"d/b.jsonl", "{\"u\":\"a\",\"s\":{\"x\":1}}"},
          {"d/c.csv", "u\na\n"}},
         "a=[{\"s\":{\"x\":null}},{\"s\":{\"x\":1}},{\"s\":{\"x\":null}}];"},
        {"which needs a ?",
         "<x=int32>*",
         {{"d/a.csv", "u,x\na,1\n"}, {"d/b.csv", "u\na\n"}},
         "!with a ? it would be missing"},
        {"a column that no part has",
         "<x=int32?>*",
         {{"d/a.csv", "u,y\na,1\n"}, {"d/b.jsonl", "{\"u\":\"a\"}"}},
         "!d/a.csv: no column is called \"x\""},
        {"another folder",
         "<x=int32>*",
         {{"d/train/p.csv", "u,x\na,1\n"}},
         "!the folder \"train\""},
        {"no part", "<x=int32>*", {{"d/_SUCCESS", ""}}, "!the folder d has no file"},
        {"a job that has not finished",
         "<x=int32>*",
         {{"d/part-0.csv", "u,x\na,1\n"}, {"d/_temporary/0", ""}},
         "!has not finished"},
        {"a Delta table",
         "<x=int32>*",
         {{"d/part-0.csv", "u,x\na,1\n"}, {"d/_delta_log/0.json", ""}},
         "!deleted rows"},
        {"a file of another kind",
         "<x=int32>*",
         {{"d/README.md", "u,x\nare,2\n"}, {"d/a.csv", "u,x\na,1\n"}},
         "!d/README.md"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        write_files(cases[i].files);
        check_source(cases[i].name, (fc_client_source){.path = "d", .client_column = "u"},
                     cases[i].type, cases[i].expected);
    }
}

#define CLIENT(id, data) "{\"client_id\":\"" id "\",\"data\":" data "}\n"

static void whole_clients_come_from_several_files_once_each(void **state) {
    (void)state;
    write_files((file[]){{"d/0.json", "{\"users\":[\"a\"],\"user_data\":{\"a\":1}}"},
                         {"d/1.jsonl", ""},
                         {"d/2.jsonl", "\n" CLIENT("b", "2")},
                         {0}});
    fc_test_write_file("more.jsonl", CLIENT("c", "3"));
    const fc_client_source source = {.path = "more.jsonl",
                                     .more_paths = {(const char *[]){"d/"}, 1}};
    check_source("in the order given", source, "int32", "c=3;a=1;b=2;");
    fc_test_write_file("more.jsonl", CLIENT("c", "3") CLIENT("d", "4") CLIENT("b", "5"));
    check_source("repeated", source, "int32",
                 "!d/2.jsonl: line 2: the client id \"b\" is repeated from more.jsonl: line 3");
}

static void a_file_is_not_read_twice(void **state) {
    (void)state;
    write_files((file[]){{"d/a.csv", "u,x\na,1\n"}, {0}});
    assert_int_equal(symlink("d/a.csv", "latest.csv"), 0);
    const fc_client_source source = {
        .path = "d", .more_paths = {(const char *[]){"latest.csv"}, 1}, .client_column = "u"};
    check_source("by two names", source, "<x=int32>*", "!latest.csv is the same file as d/a.csv");
}

static void each_file_may_be_a_client(void **state) {
    (void)state;
    write_files((file[]){
        {"d/ada.l.CSV", "x\n1\n2\n"}, {"d/bo.tsv", "x\ty\n3\t4\n"}, {"d/cy.csv", "x\n"}, {0}});
    const fc_client_source source = {.path = "d", .is_client_per_file = true};
    check_source("three", source, "<x=int32>*",
                 "ada.l=[{\"x\":1},{\"x\":2}];bo=[{\"x\":3}];cy=[];");
    check_source("unasked", (fc_client_source){.path = "d"}, "<x=int32>*", "!--client-per-file");
    fc_test_write_file("d/bo.csv", "x\n5\n");
    check_source("one name twice", source, "<x=int32>*",
                 "!d/bo.tsv: the client id \"bo\" is repeated from d/bo.csv");
}

static void types_are_guessed_from_all_parts(void **state) {
    (void)state;
    write_files((file[]){{"d/day=1/a.csv", "u,n,wide,mixed,gone\na,1,1,1,1\n"},
                         {"d/day=2/a.csv", "mixed,wide,n,u,new\nx,2.5,2,b,1\n"},
                         {0}});
    fc_error err;
    fc_parts parts = {0};
    fc_buffer guesses = {0}, got = {0};
    assert_ok(fc_parts_list(&(fc_client_source){.path = "d", .client_column = "u"}, &parts, &err));
    assert_ok(fc_guess_fields(&parts, &guesses, &err));
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_field_guess, &guesses); i++) {
        const fc_field_guess *guess = &FC_ITEMS(fc_field_guess, &guesses)[i];
        fc_buffer_printf(&got, "%s=%s ", guess->name,
                         guess->type ? fc_type_compact(guess->type) : "-");
    }
    assert_string_equal(fc_buffer_text(&got),
                        "u=str n=int64 wide=float64 mixed=str gone=int64? day=int64 new=int64? ");
    fc_buffer_free(&got);
    fc_field_guesses_free(&guesses);
    fc_parts_free(&parts);
}

static void a_key_that_one_part_lacks_may_be_missing(void **state) {
    (void)state;
    write_files((file[]){{"d/0.jsonl", CLIENT("a", "[{\"x\":1,\"y\":true}]")},
                         {"d/1.jsonl", CLIENT("b", "[{\"z\":\"t\",\"x\":0.5}]")},
                         {0}});
    fc_error err;
    fc_parts parts = {0};
    fc_type *type;
    assert_ok(fc_parts_list(&(fc_client_source){.path = "d"}, &parts, &err));
    assert_ok(fc_guess_client_type(&parts, &type, &err));
    assert_string_equal(fc_type_compact(type), "<x=float64,y=bool?,z=str?>*");
    fc_type_free(type);
    fc_parts_free(&parts);
}

static void csv_options_are_for_the_parts_that_are_csv(void **state) {
    (void)state;
    write_files((file[]){{"d/a.csv", "a,1\n"}, {"d/b.jsonl", "{\"u\":\"a\",\"x\":2}"}, {0}});
    const fc_client_source source = {
        .path = "d", .client_column = "u", .csv = {(const char *[]){"columns=u,x"}, 1}};
    check_source("mixed", source, "<x=int32>*", "a=[{\"x\":1},{\"x\":2}];");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_folder_of_rows_is_one_table),
        folder_test(whole_clients_come_from_several_files_once_each),
        folder_test(a_file_is_not_read_twice),
        folder_test(each_file_may_be_a_client),
        folder_test(types_are_guessed_from_all_parts),
        folder_test(a_key_that_one_part_lacks_may_be_missing),
        folder_test(csv_options_are_for_the_parts_that_are_csv),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
