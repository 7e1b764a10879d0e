/* Compares the trained rows, clients' states and kept values that one exchange wrote, by table and
 * key. */
#include "replay/compare.h"

#include "values/column_codec.h"

/* A row is filed under a byte for its table, and then its key. An exchange has one kept table. */
typedef struct filer {
    fc_archive *archive;
    fc_side side;
    uint8_t table;
    fc_buffer name;
} filer;

/* Links come newest first, and a key's newest row counts. */
static fc_status file_row(void *context, fc_bytes key, fc_bytes row, fc_error *err) {
    filer *f = context;
    f->name.size = 0;
    *FC_PUSH(uint8_t, &f->name) = f->table;
    fc_buffer_append(&f->name, key.data, key.size);
    fc_archive_add(f->archive, (fc_section){f->side, FC_SECTION_ROWS}, f->table,
                   fc_buffer_bytes(&f->name), row);
    return fc_archive_status(f->archive, err);
}

fc_status fc_file_changed_rows(fc_rig *rig, fc_side side, const fc_changed_page *pages,
                               size_t count, fc_error *err) {
    const fc_blobs blobs = fc_rig_blobs(rig);
    filer f = {.archive = rig->archive, .side = side};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        f.table = (uint8_t)FC_MIN(pages[i].table, FC_FIRST_KEPT_TABLE);
        if (!pages[i].is_original)
            status = fc_changed_page_visit(&blobs, &pages[i], true, file_row, &f, err);
    }
    fc_buffer_free(&f.name);
    return status;
}

uint64_t fc_digest_changed_pages(const fc_changed_page *pages, size_t count) {
    uint64_t sum = 0;
    for (const fc_changed_page *page = pages; count > 0; page++, count--) {
        const uint64_t keys = fc_random_derive(page->keys.digest, (uint64_t)page->table);
        if (!page->is_original) sum += fc_random_derive(keys, page->rows.digest);
    }
    return sum;
}

static fc_bytes key_of(const fc_item *item) {
    return (fc_bytes){item->key.data + 1, item->key.size - 1};
}

static bool is_kept(const fc_item *item) {
    return item->key.data[0] == FC_FIRST_KEPT_TABLE;
}

/* Why the client was skipped in a `before`, or NULL. */
static const char *cause_of(fc_item *item) {
    if (!is_kept(item) || item->value.size == 0 || item->value.data[0] != FC_FAILED_ROW)
        return NULL;
    return fc_buffer_text(&item->value) + 1;
}

static fc_status decode_row(const fc_step *step, const fc_item *item, fc_column **row,
                            fc_error *err) {
    const size_t table = item->key.data[0];
    const fc_select_spec *lookup = table ? fc_job_trained_table(step->job, table) : NULL;
    const fc_type *type = lookup                         ? lookup->slice_type
                          : is_kept(item) && step->keeps ? step[1].own_type
                          : table                        ? NULL
                                                         : step->job->client_state_type;
    if (!type || (lookup && lookup->key_dtype != FC_STR &&
                  key_of(item).size != fc_dtype_size(lookup->key_dtype)))
        return fc_fail(err, FC_ERR_CORRUPT, "a changed row is of no table of the job");
    *row = fc_column_new(type);
    return fc_column_decode_one(fc_buffer_bytes(&item->value), *row, err);
}

/* The caller frees it. */
static char *name_row(const fc_job *job, const fc_item *item) {
    const size_t table = item->key.data[0];
    if (table == FC_CLIENT_STATE_TABLE) return fc_strdup("new_client_state");
    if (is_kept(item)) return fc_strdup("keeps");
    fc_column *keys = fc_key_column_new(fc_job_trained_table(job, table)->key_dtype);
    fc_key_add(keys, key_of(item));
    char *name = fc_format("key %s: row", fc_key_quote(keys, 0).text);
    fc_column_free(keys);
    return name;
}

/* `items` has NULL for a side that did not write the row, which `side` did. */
static fc_status compare_row(const fc_rig *rig, int64_t exchange, fc_item *const *items,
                             fc_side side, fc_report *report, fc_error *err) {
    fc_column *rows[FC_SIDE_COUNT] = {0};
    fc_outcome_view views[FC_SIDE_COUNT] = {0};
    char *name = NULL;
    fc_status status = FC_OK;
    for (fc_side each = 0; status == FC_OK && each < FC_SIDE_COUNT; each++) {
        if (!items[each]) continue;
        views[each].error = cause_of(items[each]);
        if (!views[each].error)
            status = decode_row(fc_rig_step(rig, each, exchange), items[each], &rows[each], err);
        views[each].values = rows[each];
    }
    if (status != FC_OK) goto done;

    name = name_row(rig->jobs[side], items[side]);
    const fc_bytes id = key_of(items[side]);
    const bool is_clients =
        items[side]->key.data[0] == FC_CLIENT_STATE_TABLE || is_kept(items[side]);
    const bool is_skipped = views[FC_RECORDED].error || views[FC_REPLAYED].error;
    const fc_site site =
        fc_site_in(rig, exchange, is_clients ? &id : NULL, is_skipped ? "result" : name);
    if (is_skipped || (rows[FC_RECORDED] && rows[FC_REPLAYED]))
        fc_report_outcomes(report, site, &views[FC_RECORDED], &views[FC_REPLAYED]);
    else
        fc_report_lone(report, site, side, &views[side], "no change");
done:
    free(name);
    fc_column_free(rows[FC_RECORDED]);
    fc_column_free(rows[FC_REPLAYED]);
    return status;
}

static fc_status compare_side(const fc_rig *rig, int64_t exchange, fc_side side,
                              const fc_bytes *client_id, fc_report *report, fc_error *err) {
    const fc_side other = side == FC_RECORDED ? FC_REPLAYED : FC_RECORDED;
    fc_item item = {0}, match = {0};
    fc_status status = FC_OK;
    while (status == FC_OK && !fc_report_is_full(report) &&
           fc_archive_next(rig->archive, (fc_section){side, FC_SECTION_ROWS}, &item)) {
        if (client_id && !fc_bytes_equal(*client_id, key_of(&item))) continue;
        const bool in_both = fc_archive_find(rig->archive, (fc_section){other, FC_SECTION_ROWS},
                                             fc_buffer_bytes(&item.key), &match);
        if (in_both && (side == FC_REPLAYED || fc_bytes_equal(fc_buffer_bytes(&item.value),
                                                              fc_buffer_bytes(&match.value))))
            continue;
        fc_item *items[FC_SIDE_COUNT];
        items[side] = &item;
        items[other] = in_both ? &match : NULL;
        status = compare_row(rig, exchange, items, side, report, err);
    }
    fc_item_free(&item);
    fc_item_free(&match);
    return status;
}

fc_status fc_compare_changed_rows(fc_rig *rig, int64_t exchange, const fc_bytes *client_id,
                                  fc_report *report, fc_error *err) {
    fc_status status = compare_side(rig, exchange, FC_RECORDED, client_id, report, err);
    if (status == FC_OK) status = compare_side(rig, exchange, FC_REPLAYED, client_id, report, err);
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++)
        fc_archive_clear(rig->archive, (fc_section){side, FC_SECTION_ROWS});
    return status;
}

fc_status fc_compare_new_states(fc_rig *rig, const fc_message *pair, const fc_bytes *client_id,
                                fc_report *report, fc_error *err) {
    const fc_partial *a = &pair[FC_RECORDED].partial, *b = &pair[FC_REPLAYED].partial;
    if (fc_digest_changed_pages(a->changed_pages, a->changed_page_count) ==
        fc_digest_changed_pages(b->changed_pages, b->changed_page_count))
        return FC_OK;
    for (fc_side side = 0; side < FC_SIDE_COUNT; side++) {
        const fc_partial *partial = &pair[side].partial;
        const fc_status status = fc_file_changed_rows(rig, side, partial->changed_pages,
                                                      partial->changed_page_count, err);
        if (status != FC_OK) return status;
    }
    return fc_compare_changed_rows(rig, pair->round, client_id, report, err);
}
