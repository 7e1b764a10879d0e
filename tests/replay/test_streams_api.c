/* Clients from Arrow streams and functions, and sequences by column, through the public API. */
#include "base/fail.h"
#include "formats/arrow/abi.h"
#include "support/support.h"

#include <fedcast/run.h>

#include <errno.h>
#include <inttypes.h>

enum { BATCH_ROWS = 3000, BATCHES = 3, CLIENTS = 4 };

/* Row i belongs to the client i % CLIENTS, and its x is i. */
typedef struct producer {
    int batches, failing_batch, releases;
    int64_t numbers[2][BATCH_ROWS];
    const void *buffers[3][2];
    struct ArrowArray columns[2], *children[2];
} producer;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    static struct ArrowSchema user = {"l", "user", .release = release_schema},
                              x = {"l", "x", .release = release_schema}, *children[] = {&user, &x};
    (void)stream;
    *out = (struct ArrowSchema){"+s", "", .n_children = 2, children, .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    producer *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->batches == BATCHES) return 0;
    if (++self->batches == self->failing_batch) return EIO;
    for (int64_t i = 0; i < BATCH_ROWS; i++) {
        self->numbers[1][i] = (int64_t)(self->batches - 1) * BATCH_ROWS + i;
        self->numbers[0][i] = self->numbers[1][i] % CLIENTS;
    }
    for (size_t i = 0; i < 2; i++) {
        self->buffers[i][1] = self->numbers[i];
        self->columns[i] = (struct ArrowArray){
            BATCH_ROWS, .n_buffers = 2, .buffers = self->buffers[i], .release = release_array};
        self->children[i] = &self->columns[i];
    }
    *out = (struct ArrowArray){BATCH_ROWS,       .n_buffers = 1, .n_children = 2,
                               self->buffers[2], self->children, .release = release_array};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the cable is out";
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((producer *)stream->private_data)->releases++;
    stream->release = NULL;
}

static fc_status open_stream(void *context, struct ArrowArrayStream *out, fc_error *err) {
    producer *from = context;
    if (from->batches) return fc_fail(err, FC_ERR_GONE, "it has been read already");
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, from};
    return FC_OK;
}

static void give_stream(fc_clients *clients, producer *from) {
    fc_clients_set_arrow_opener(clients, open_stream, from);
    fc_clients_set_column(clients, "user");
}

static fc_type *parse(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    return type;
}

static fc_job *new_summing_job(void) {
    fc_error err;
    fc_type *type = parse("(<c=<>,data=<x=int64>*> -> int64)");
    fc_job_computation *total;
    fc_job *job;
    assert_ok(fc_job_computation_new_sql(type, "SELECT sum(x) FROM data", &total, &err));
    assert_ok(fc_job_new_broadcast(NULL, total, NULL, NULL, &job, &err));
    fc_job_computation_free(total);
    fc_type_free(type);
    return job;
}

static bool note_sum(const fc_outcome *outcome, void *text) {
    fc_buffer_printf(text, "%s=%" PRId64 " ", outcome->client_id,
                     *(const int64_t *)fc_tensor_data(fc_value_tensor(outcome->value)));
    return true;
}

static void a_stream_is_grouped_into_clients_and_released(void **state) {
    (void)state;
    fc_error err;
    static producer whole, broken = {.failing_batch = 2}, unread;
    fc_job *job = new_summing_job();
    fc_run *run = fc_run_new(job);
    fc_buffer sums = {0};
    give_stream(fc_run_clients(run), &whole);
    assert_ok(fc_run_execute(run, note_sum, &sums, &err));
    /* 4 * (0 + ... + 2249), and 2250 more for each next client. */
    assert_string_equal(fc_buffer_text(&sums), "0=10120500 1=10122750 2=10125000 3=10127250 ");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_GONE, "has been read already");

    give_stream(fc_run_clients(run), &broken);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT,
                 "from row 3001 on: \"the cable is out\"");
    give_stream(fc_run_clients(run), &unread);
    fc_clients_set_column(fc_run_clients(run), "shopper");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "shopper");
    fc_clients_add_file(fc_run_clients(run), "more.csv");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "only one of these");
    fc_run_free(run);
    assert_true(whole.releases == 1 && broken.releases == 1 && unread.releases == 1);
    fc_buffer_free(&sums);
    fc_job_free(job);
}

static bool note_batch(const fc_value *ids, const fc_value *results, void *text) {
    const fc_str *names = fc_tensor_data(fc_value_tensor(ids));
    const int64_t *sums = fc_tensor_data(fc_value_tensor(results));
    for (size_t i = 0; i < fc_tensor_count(fc_value_tensor(ids)); i++)
        fc_buffer_printf(text, "%.*s:%" PRId64 " ", (int)names[i].size, names[i].data, sums[i]);
    return true;
}

static void results_come_by_the_batch_and_go_to_a_file(void **state) {
    (void)state;
    fc_error err;
    static producer from;
    fc_job *job = new_summing_job();
    fc_run *run = fc_run_new(job);
    fc_buffer sums = {0};
    give_stream(fc_run_clients(run), &from);
    fc_run_set_batch_handler(run, note_batch);
    fc_run_set_shard_size(run, CLIENTS);
    fc_run_set_out(run, "-");
    assert_fails(fc_run_execute(run, note_sum, &sums, &err), FC_ERR_INPUT, "must here be a file");
    fc_run_set_out(run, "sums");
    fc_run_set_out_format(run, "csv");
    assert_ok(fc_run_execute(run, note_sum, &sums, &err));
    assert_string_equal(fc_buffer_text(&sums), "0:10120500 1:10122750 2:10125000 3:10127250 ");
    char *file = fc_test_read_file("sums");
    assert_non_null(strstr(file, "\n3,10127250,"));
    free(file);
    fc_buffer_free(&sums);
    fc_run_free(run);
    fc_job_free(job);
}

static void a_stream_tells_its_type_and_its_first_client(void **state) {
    (void)state;
    fc_error err;
    static producer first, second;
    fc_type *type = parse("<x=int64>*"), *guessed;
    fc_clients *clients;
    fc_value *data, *columns;
    assert_ok(fc_clients_new(type, &clients, &err));
    assert_fails(fc_clients_first(clients, &data, &err), FC_ERR_INPUT, "there is no client");
    give_stream(clients, &first);
    assert_ok(fc_clients_guess_type(clients, &guessed, &err));
    assert_string_equal(fc_type_compact(guessed), "<x=int64>*");
    give_stream(clients, &second);
    assert_ok(fc_clients_first(clients, &data, &err));

    assert_ok(fc_value_stack(data, &columns, &err));
    assert_string_equal(fc_type_compact(fc_value_type(columns)), "<x=int64[2250]>");
    const int64_t *xs = fc_tensor_data(fc_value_tensor(fc_value_field(columns, "x")));
    for (int64_t i = 0; i < 2250; i++)
        assert_int_equal(xs[i], CLIENTS * i);
    fc_value *again;
    assert_ok(fc_value_unstack(columns, fc_type_child(type, 0), 2250, &again, &err));
    assert_true(fc_value_equal(again, data));
    fc_value_free(again);

    static const struct {
        const char *element, *message;
        size_t count;
    } misfits[] = {
        {"<x=int64>", "expected a tensor of 2251 rows", 2251},
        {"<y=int64>", "field 0 of <y=int64> is not x", 2250},
        {"<x=int32>", "int32", 2250},
        {"<x=int64[2]>", "[2]", 2250},
        {"<x=int64,y=int64>", "expected the columns of", 2250},
        {"int64", "expected a tensor", 2250},
    };
    for (size_t i = 0; i < FC_COUNT_OF(misfits); i++) {
        fc_type *element = parse(misfits[i].element);
        assert_fails(fc_value_unstack(columns, element, misfits[i].count, &again, &err),
                     FC_ERR_INPUT, misfits[i].message);
        fc_type_free(element);
    }
    fc_value_free(columns);
    fc_value_free(data);
    fc_clients_free(clients);
    fc_type_free(guessed);
    fc_type_free(type);
}

/* Each letter is a client with one row, whose x is the letter's place. `!` is a failure. */
typedef struct letters {
    const char *ids;
    int64_t place;
    fc_value *data;
} letters;

static fc_status next_letter(void *context, const fc_type *type, fc_str *id, const fc_value **data,
                             fc_error *err) {
    letters *self = context;
    fc_value_free(self->data);
    self->data = NULL;
    *id = (fc_str){&self->ids[self->place++], 1};
    if (*id->data == '!') return fc_fail(err, FC_ERR_SYSTEM, "no more letters");
    if (!*id->data) return FC_OK;
    fc_tensor *x;
    fc_value *field, *row;
    fc_status status = fc_tensor_new(FC_INT64, NULL, 0, &x, err);
    if (status == FC_OK) *(int64_t *)fc_tensor_mutable_data(x) = self->place;
    if (status == FC_OK) status = fc_value_take_tensor(&x, &field, err);
    if (status == FC_OK) status = fc_value_take_fields(NULL, &field, 1, &row, err);
    if (status == FC_OK) status = fc_value_new_sequence(fc_type_child(type, 0), &self->data, err);
    if (status == FC_OK) status = fc_value_take_element(self->data, &row, err);
    *data = self->data;
    return status;
}

static void a_function_gives_clients(void **state) {
    (void)state;
    fc_error err;
    fc_job *job = new_summing_job();
    fc_run *run = fc_run_new(job);
    fc_buffer sums = {0};
    letters from = {.ids = "cab"};
    fc_clients_set_reader(fc_run_clients(run), next_letter, &from);
    assert_ok(fc_run_execute(run, note_sum, &sums, &err));
    assert_string_equal(fc_buffer_text(&sums), "c=1 a=2 b=3 ");
    from = (letters){.ids = "aba"};
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT,
                 "number 3: the client id \"a\" is repeated from number 1");
    from = (letters){.ids = "a!"};
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_SYSTEM, "no more letters");
    fc_buffer_free(&sums);
    fc_run_free(run);
    fc_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_stream_is_grouped_into_clients_and_released),
        folder_test(results_come_by_the_batch_and_go_to_a_file),
        folder_test(a_stream_tells_its_type_and_its_first_client),
        folder_test(a_function_gives_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
