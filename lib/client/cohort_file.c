#include "client/cohort_file.h"

#include "base/digest.h"
#include "base/text.h"
#include "formats/json/records.h"
#include "store/cohort.h"
#include "values/key.h"
#include "values/key_sort.h"

#include <inttypes.h>

/* A filed row's `link` is the client's position plus one. */
fc_status fc_cohort_file_note_client(void *file, fc_bytes id, fc_error *err) {
    fc_cohort_file *self = file;
    const fc_status status = self->positions ? FC_OK : fc_row_file_open(&self->positions, err);
    if (status != FC_OK) return status;
    return fc_row_file_put(self->positions, 0, id, &(fc_filed_row){.link = ++self->population},
                           err);
}

static fc_status add_member(fc_cohort_file *file, fc_bytes id, fc_error *err) {
    fc_filed_row client = {0};
    const fc_status status =
        file->positions ? fc_row_file_find(file->positions, 0, id, &client, err) : FC_OK;
    if (status != FC_OK) return status;
    if (client.link == 0)
        return fc_fail(err, FC_ERR_INPUT, "there is no client %s", fc_quote(id).text);
    *(int64_t *)fc_column_add_elements(file->pages.data, 1) = client.link - 1;
    return FC_OK;
}

static int compare_ids(const void *ids, size_t a, size_t b) {
    return fc_key_compare(ids, a, b);
}

/* In the order of the ids, so that a line reads each page of the file once, however large it is. */
static fc_status add_members(fc_cohort_file *file, fc_error *err) {
    const fc_column *ids = file->listed;
    fc_ranked_row *rows = fc_alloc(2 * ids->rows + 1, sizeof *rows);
    for (size_t i = 0; i < ids->rows; i++)
        rows[i] = (fc_ranked_row){fc_rank_of_text(fc_column_text(ids, i)), i};
    const fc_ranked_row *sorted = fc_sort_ranked(rows, ids->rows, compare_ids, ids);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < ids->rows; i++) {
        const fc_bytes id = fc_column_text(ids, sorted[i].row);
        status =
            i > 0 && fc_bytes_equal(id, fc_column_text(ids, sorted[i - 1].row))
                ? fc_fail(err, FC_ERR_INPUT, "the client %s is listed twice", fc_quote(id).text)
                : add_member(file, id, err);
    }
    free(rows);
    return status;
}

static int compare_positions(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static fc_status end_line(fc_cohort_file *file, int64_t count, fc_error *err) {
    const fc_status status = add_members(file, err);
    if (status != FC_OK) return status;
    fc_column_truncate(file->listed, 0);
    fc_column *line = file->pages.data;
    if (count > 0)
        qsort(line->data.data + line->data.size - (size_t)count * sizeof(int64_t), (size_t)count,
              sizeof(int64_t), compare_positions);
    fc_column_end_tensor(line, &count, 1);
    fc_column_add_text(file->pages.ids, fc_bytes_of(""));
    fc_column_end_row(file->pages.ids);
    return fc_page_writer_added(&file->pages, err);
}

/* The digest is of the ids, in any order, so it can be taken without the clients. */
static fc_status scan_line(fc_cohort_file *file, fc_json_scanner *scanner, bool stores,
                           fc_error *err) {
    uint64_t sum = 0;
    size_t count = 0;
    for (bool more = true; more; count += more) {
        fc_bytes id;
        fc_status status = fc_json_next_item(scanner, count, &more, err);
        if (status == FC_OK && more) status = fc_json_scan_id(scanner, &id, err);
        if (status == FC_OK && more) sum += fc_digest(id);
        if (status == FC_OK && more && stores) fc_key_add(file->listed, id);
        if (status != FC_OK) return status;
    }
    const int next = fc_json_peek(scanner);
    if (next != '\n' && next != FC_JSON_END)
        return fc_json_unexpected(scanner, "the end of the line", err);
    file->digest = fc_random_derive(file->digest, sum);
    file->largest = FC_MAX(file->largest, (int64_t)count);
    file->lines++;
    return stores ? end_line(file, (int64_t)count, err) : FC_OK;
}

static fc_status scan_lines(fc_cohort_file *file, fc_json_scanner *scanner, bool stores,
                            fc_error *err) {
    fc_status status = FC_OK;
    for (int next; status == FC_OK && (next = fc_json_peek(scanner)) != FC_JSON_END;) {
        if (next == '\n')
            fc_json_take_line_break(scanner);
        else if ((int64_t)scanner->line != file->lines + 1)
            status = fc_fail(err, FC_ERR_INPUT,
                             "line %" PRId64 " is empty, and line N is for round N; write [] for a "
                             "round without clients",
                             file->lines + 1);
        else
            status = scan_line(file, scanner, stores, err);
    }
    return status;
}

fc_status fc_cohort_file_store(fc_cohort_file *file, const char *path, const fc_client_store *store,
                               fc_pulse pulse, fc_error *err) {
    const bool stores = store->earlier == NULL;
    fc_type *type = fc_cohort_line_type();
    if (stores) file->pages = fc_page_writer_new(&store->shelf, type, false);
    fc_type_free(type);
    file->listed = fc_column_new_texts();
    fc_input input = {0};
    fc_json_scanner scanner = {.input = &input, .line = 1, .by_line = true};
    fc_status status = fc_input_open(path, pulse, &input, err);
    if (status == FC_OK)
        status = fc_json_locate(&scanner, scan_lines(file, &scanner, stores, err), err);
    if (status == FC_OK && stores) status = fc_page_writer_finish(&file->pages, &file->index, err);
    fc_json_scanner_free(&scanner);
    fc_column_free(file->listed);
    file->listed = NULL;
    fc_input_close(&input);
    return status;
}

void fc_cohort_file_free(fc_cohort_file *file) {
    fc_row_file_close(file->positions);
    fc_page_writer_free(&file->pages);
}
