/* fedcast/clients.h */
#include "api/clients.h"

#include "api/texts.h"
#include "base/text.h"
#include "values/value_column.h"

fc_clients *fc_clients_of_checked_type(const fc_type *type) {
    fc_clients *clients = fc_alloc(1, sizeof *clients);
    clients->ids = fc_column_new_texts();
    clients->data = fc_column_new(type);
    return clients;
}

bool fc_clients_change_type(fc_clients *clients, const fc_type *type) {
    if (strcmp(fc_type_compact(type), fc_type_compact(clients->data->type)) == 0) return true;
    if (clients->ids->rows > 0) return false;
    fc_column_free(clients->data);
    clients->data = fc_column_new(type);
    return true;
}

fc_status fc_clients_new(const fc_type *type, fc_clients **out, fc_error *err) {
    const fc_status status = fc_column_check_type(type, err);
    *out = status == FC_OK ? fc_clients_of_checked_type(type) : NULL;
    return status;
}

void fc_clients_free(fc_clients *clients) {
    if (!clients) return;
    fc_texts_free(&clients->texts);
    fc_texts_free(&clients->paths);
    fc_texts_free(&clients->csv);
    fc_texts_free(&clients->schemas);
    fc_column_free(clients->ids);
    fc_column_free(clients->data);
    free(clients);
}

fc_status fc_clients_add(fc_clients *clients, const char *client_id, const fc_value *data,
                         fc_error *err) {
    const fc_bytes id = fc_bytes_of(client_id);
    if (id.size > FC_MAX_CLIENT_ID_BYTES || !fc_text_is_utf8(id))
        return fc_fail(err, FC_ERR_INPUT, "the client id %s must be UTF-8, of at most %d bytes",
                       fc_quote(id).text, FC_MAX_CLIENT_ID_BYTES);
    const fc_status status = fc_value_to_column(data, clients->data, err);
    if (status != FC_OK) return fc_wrap(err, status, "client %s", fc_quote(id).text);
    fc_column_add_text(clients->ids, id);
    fc_column_end_row(clients->ids);
    return FC_OK;
}

void fc_clients_add_file(fc_clients *clients, const char *path) {
    fc_texts_keep(&clients->paths, path);
}

void fc_clients_add_csv_option(fc_clients *clients, const char *key, const char *value) {
    *FC_PUSH(char *, &clients->csv) = fc_format("%s=%s", key, value);
}

void fc_clients_set_format(fc_clients *clients, const char *name) {
    clients->source.format = fc_texts_keep(&clients->texts, name);
}

void fc_clients_set_column(fc_clients *clients, const char *name) {
    clients->source.client_column = fc_texts_keep(&clients->texts, name);
}

void fc_clients_set_one_per_file(fc_clients *clients, bool one_per_file) {
    clients->source.is_client_per_file = one_per_file;
}

void fc_clients_set_skip_missing_ids(fc_clients *clients, bool skip) {
    clients->source.skips_missing_ids = skip;
}

void fc_clients_set_table(fc_clients *clients, const char *name) {
    clients->source.table = fc_texts_keep(&clients->texts, name);
}

void fc_clients_set_split(fc_clients *clients, const char *name) {
    clients->source.split = fc_texts_keep(&clients->texts, name);
}

void fc_clients_add_schema(fc_clients *clients, const char *file) {
    fc_texts_keep(&clients->schemas, file);
}

void fc_clients_set_keep(fc_clients *clients, const char *which) {
    clients->source.keep = fc_texts_keep(&clients->texts, which);
}

void fc_clients_set_arrow_opener(fc_clients *clients, fc_arrow_opener open, void *context) {
    clients->arrow = (fc_arrow_producer){open, context};
}

void fc_clients_set_reader(fc_clients *clients, fc_client_reader next, void *context) {
    clients->reader = (fc_client_reader_call){next, context};
}

void fc_clients_set_progress_handler(fc_clients *clients, fc_progress_handler handler,
                                     void *context) {
    clients->progress = (fc_progress_listener){handler, context};
}

void fc_clients_set_remark_handler(fc_clients *clients,
                                   void (*handler)(void *context, const char *text),
                                   void *context) {
    clients->remarks = (fc_remarks){handler, context};
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    (void)context;
    return fc_fail(err, FC_ERR_INPUT, "the client id %s is repeated", fc_quote(group->key).text);
}

static fc_status read_added_clients(void *context, const fc_client_sink *sink, fc_error *err) {
    const fc_clients *clients = context;
    fc_grouping *seen = fc_grouping_of_ids((fc_pulse){0});
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < clients->ids->rows; i++) {
        fc_column_append(sink->ids, clients->ids, i, 1);
        fc_column_append(sink->data, clients->data, i, 1);
        status = fc_grouping_add(seen, fc_column_text(clients->ids, i), i + 1, (fc_bytes){0}, err);
        if (status == FC_OK) status = sink->added(sink->context, err);
    }
    if (status == FC_OK) status = fc_grouping_visit(seen, refuse_repeat, NULL, err);
    fc_grouping_free(seen);
    return status;
}

static fc_texts texts_of(const fc_buffer *texts) {
    return (fc_texts){FC_ITEMS(const char *, texts), FC_ITEM_COUNT(char *, texts)};
}

static int count_sources(const fc_clients *clients) {
    return (clients->paths.size > 0) + (clients->ids->rows > 0) + (clients->arrow.open != NULL) +
           (clients->reader.next != NULL);
}

bool fc_clients_are_named(const fc_clients *clients) {
    return count_sources(clients) > 0;
}

fc_status fc_clients_give(const fc_clients *clients, fc_submission *submission, fc_error *err) {
    const fc_texts paths = texts_of(&clients->paths);
    if (paths.count > 0 && clients->ids->rows > 0)
        return fc_fail(err, FC_ERR_INPUT, "clients were added, and a file of them is named too");
    if (count_sources(clients) > 1)
        return fc_fail(err, FC_ERR_INPUT,
                       "clients come from files, an Arrow stream or a reader, or are added: use "
                       "only one of these");
    if (clients->reader.next &&
        (clients->source.client_column || clients->source.is_client_per_file))
        return fc_fail(err, FC_ERR_INPUT, "a reader gives whole clients, not rows to be grouped");
    if (clients->ids->rows > 0 || (!fc_clients_are_named(clients) && !submission->data_name)) {
        submission->read_clients = read_added_clients;
        submission->read_context = (void *)clients;
        return FC_OK;
    }
    if (!fc_clients_are_named(clients)) return FC_OK;
    fc_client_source source = clients->source;
    source.pulse = submission->clients.pulse;
    source.csv = texts_of(&clients->csv);
    source.schemas = texts_of(&clients->schemas);
    if (clients->arrow.open) fc_arrow_stream_give(&clients->arrow, &source);
    if (clients->reader.next) fc_client_reader_give(&clients->reader, &source);
    if (paths.count > 0) {
        source.path = paths.items[0];
        source.more_paths = (fc_texts){paths.items + 1, paths.count - 1};
    }
    submission->clients = source;
    return FC_OK;
}

fc_status fc_clients_give_alone(const fc_clients *clients, fc_watcher *watcher,
                                fc_submission *submission, fc_error *err) {
    fc_watcher_begin(watcher, clients->progress, submission);
    submission->remarks = clients->remarks;
    return fc_clients_give(clients, submission, err);
}
