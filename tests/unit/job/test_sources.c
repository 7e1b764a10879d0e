/* Jobs from a file, from the C API and from a topic. */
#include "jobs.h"

#include "base/digest.h"
#include "base/file.h"
#include "values/wire.h"

/* clang-format off */
#define SQL(a) "`engine`:`sql`,`query`:{`a`:`" a "`,`b`:{`x`:`SELECT 1`,`y`:`SELECT 2`}}"
#define NATIVE(library) "`engine`:`native`,`symbol`:`f`,`library`:`" library "`"

static const char *const files[][2] = {
    {"\xEF\xBB\xBF" BROADCAST(",`description`:`x`\r\n" CLIENT(SQL("SELECT 1"))), NULL},
    {"", "job.json: line 1"},
    {"[]", "must be a JSON object"},
    {BROADCAST(",\n`form`:`broadcast`"), "line 2"},
    {"{`format`:2,`news`:1}", "reads only \"format\": 1"},
    {"{`form`:`broadcast`}", "\"format\": 1 is missing"},
    {"{`format`:1,`form`:`Broadcast`}", "did you mean \"broadcast\"?"},
    {BROADCAST(""), "\"client_processing\" is missing"},
    {BROADCAST(",`client_procesing`:{}"), "did you mean \"client_processing\"?"},
    {BROADCAST(",`work`:{}"), "unknown key \"work\""},
    {BROADCAST(",`client_data_label`:1"), "must be a string"},
    {BROADCAST(CLIENT("`engin`:`sql`")), "did you mean \"engine\"?"},
    {BROADCAST(CLIENT("`engine`:`sql`")), "either \"query\" or \"file\""},
    {BROADCAST(CLIENT("`engine`:`sql`,`query`:[]")), "must be a string, or an object"},
    {BROADCAST(CLIENT("`engine`:`sql`,`query`:{`b_x`:``,`b`:{`x`:``}}")), "two queries"},
    {BROADCAST(CLIENT("`engine`:`sql`,`file`:`absent.sql`")), "absent.sql"},
    {BROADCAST(CLIENT(SQL("SELECT nothing_here"))), "client_processing: "},
    {BROADCAST(CLIENT(NATIVE("absent.so"))), "cannot find the library ./absent.so"},
    {BROADCAST(CLIENT(NATIVE("."))), "is not a file"},
    {BROADCAST(",`client_processing`:{`type`:`(<c=<>,d=<age=int8?>*> -> int8)`,`engine`:`tensorflow`,`graph`:`job.json`}"),
     "client_processing: type: field \"age\": int8? may be missing, which the tensorflow engine cannot express; drop the ?"},
};

static const char *const stored[][2] = {
    {BROADCAST(CLIENT(NATIVE("../a.so") ",`digest`:`0123456789abcdef`")), "not a plain file name"},
    {BROADCAST(CLIENT(NATIVE("..") ",`digest`:`0123456789abcdef`")), "not a plain file name"},
    {BROADCAST(CLIENT(NATIVE("a.so") ",`digest`:`01`")), "16 hexadecimal digits"},
    {BROADCAST(CLIENT("`engine`:`sql`,`file`:`a.sql`")), "may not name a file"},
    {BROADCAST(CLIENT("`engine`:`tensorflow`,`graph`:`graph`")), "index of one of the graphs"},
    {BROADCAST(CLIENT("`engine`:`tensorflow`,`graph`:0")), "index of one of the graphs"},
};

static const char every_engine[] = MAPREDUCE(
    ",`aggregate`:`sum`,`client_data_label`:`rows`"
    ",`prepare`:{`type`:`(int8->int8)`,`engine`:`sql`,`file`:`prepare.sql`}"
    ",`work`:{`type`:`(<bool,int8,str*> -> int8)`," NATIVE("lib/libjob.so") "}"
    PART("update", "(<int8,int8> -> <int8,str>)")
    SELECT(PART("client_keys", "(<bool,int8> -> int32[?])")
           ",`max_key`:7,`lookup`:{`type`:`str`,`query`:`SELECT :key`}"));
/* clang-format on */

static void mistakes_in_a_file_are_explained(void **state) {
    (void)state;
    check_jobs(files, FC_COUNT_OF(files));
}

static void a_stored_job_may_name_no_path(void **state) {
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(stored); i++) {
        char *json = with_quotes(stored[i][0]);
        fc_buffer bytes = {0};
        fc_wire_put_long(&bytes, 1);
        fc_wire_put_bytes(&bytes, fc_bytes_of(json));
        fc_wire_end_array(&bytes);
        fc_error err;
        fc_job *job;
        assert_fails(fc_job_decode(fc_buffer_bytes(&bytes), &job, &err), FC_ERR_CORRUPT,
                     stored[i][1]);
        fc_buffer_free(&bytes);
        free(json);
    }
}

static void assert_encodes_as(const fc_job *job, const fc_buffer *expected) {
    fc_buffer bytes = {0};
    fc_job_encode(job, &bytes);
    assert_true(fc_bytes_equal(fc_buffer_bytes(&bytes), fc_buffer_bytes(expected)));
    fc_buffer_free(&bytes);
}

/* The fixture was written by fastavro, from schemas/job.avsc. */
static void a_job_travels_as_standard_avro(void **state) {
    (void)state;
    fc_error err;
    fc_buffer fixture = {0};
    assert_ok(
        fc_file_read(FC_SOURCE_DIR "/tests/fixtures/job/version1.bin", FC_MIB, &fixture, &err));
    assert_ok(fc_folder_create("lib", &err));
    fc_test_write_file("lib/libjob.so", "");
    fc_test_write_file("prepare.sql", "\xEF\xBB\xBFSELECT 1");
    fc_job *job;
    assert_ok(load_job(every_engine, &job, &err));
    assert_int_equal(job->steps[0].parts[FC_PART_CLIENT]->library_path[0], '/');
    assert_encodes_as(job, &fixture);
    fc_job_free(job);

    assert_ok(fc_job_decode(fc_buffer_bytes(&fixture), &job, &err));
    assert_null(job->steps[0].parts[FC_PART_CLIENT]->library_path);
    assert_int_equal(job->steps[0].parts[FC_PART_CLIENT]->library_digest,
                     fc_digest(fc_bytes_of("")));
    assert_encodes_as(job, &fixture);
    fc_job_free(job);

    for (size_t size = 0; size < fixture.size; size++)
        assert_fails(fc_job_decode((fc_bytes){fixture.data, size}, &job, &err), FC_ERR_CORRUPT,
                     "damaged");
    fixture.data[0] = 4;
    assert_fails(fc_job_decode(fc_buffer_bytes(&fixture), &job, &err), FC_ERR_CORRUPT, "version 2");
    fc_buffer_free(&fixture);
}

static void add_line(const char *line, void *text) {
    fc_buffer_printf(text, "%s\n", line);
}

static void a_broadcast_form_needs_no_file(void **state) {
    (void)state;
    fc_error err;
    fc_type *context_type;
    fc_type *client_type;
    assert_ok(fc_type_parse("(int32 -> <int32>)", &context_type, &err));
    assert_ok(fc_type_parse("(<<int32>,int32> -> int32)", &client_type, &err));
    fc_test_write_file("libjob.so", "never loaded");
    fc_job_computation *context;
    fc_job_computation *client;
    assert_fails(fc_job_computation_new_sql(context_type, "\xff", &context, &err), FC_ERR_INPUT,
                 "UTF-8");
    assert_ok(fc_job_computation_new_sql(context_type, "SELECT value FROM input", &context, &err));
    assert_ok(fc_job_computation_new_native(client_type, "libjob.so", "f", &client, &err));

    fc_job *job;
    assert_fails(fc_job_new_broadcast(client, client, NULL, NULL, &job, &err), FC_ERR_INPUT,
                 "<int32> is not assignable from int32");
    assert_ok(fc_job_new_broadcast(context, client, "prices", "basket", &job, &err));
    fc_job_computation_free(context);
    fc_job_computation_free(client);
    assert_int_equal(fc_job_form(job), FC_FORM_BROADCAST);
    assert_string_equal(fc_job_server_data_label(job), "prices");
    assert_string_equal(fc_job_client_data_label(job), "basket");
    assert_true(
        fc_type_is_identical(fc_job_computation_type(job, "client_processing"), client_type));
    assert_null(fc_job_computation_type(job, "work"));

    fc_buffer summary = {0};
    fc_job_summary(job, add_line, &summary);
    assert_string_equal(fc_buffer_text(&summary),
                        "compute_server_context: (int32 -> <int32>)\n"
                        "client_processing     : (<<int32>,int32> -> int32)\n");
    fc_buffer_free(&summary);
    fc_job_free(job);
    fc_type_free(context_type);
    fc_type_free(client_type);
}

static void a_built_job_equals_its_file(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    assert_ok(load_job(BROADCAST(CLIENT(SQL("SELECT 3"))), &job, &err));
    fc_buffer from_file = {0};
    fc_job_encode(job, &from_file);
    fc_job_computation *client;
    assert_ok(fc_job_computation_new_sql_tables(
        fc_job_computation_type(job, "client_processing"), (const char *[]){"b_y", "a", "b_x"},
        (const char *[]){"SELECT 2", "SELECT 3", "SELECT 1"}, 3, &client, &err));
    fc_job_free(job);
    assert_ok(fc_job_new_broadcast(NULL, client, NULL, NULL, &job, &err));
    assert_encodes_as(job, &from_file);
    fc_job_free(job);
    fc_job_computation_free(client);
    fc_buffer_free(&from_file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(mistakes_in_a_file_are_explained), folder_test(a_stored_job_may_name_no_path),
        folder_test(a_job_travels_as_standard_avro),   folder_test(a_broadcast_form_needs_no_file),
        folder_test(a_built_job_equals_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
