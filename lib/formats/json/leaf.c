#include "formats/json/leaf.h"

#include "base/digest.h"
#include "base/text.h"
#include "formats/json/records.h"

/* The number of some ids and the sum of their digests: enough to compare two sets of them. */
typedef struct id_tally {
    bool is_present;
    size_t count;
    uint64_t sum;
} id_tally;

static void count_id(id_tally *tally, fc_bytes id) {
    tally->count++;
    tally->sum += fc_digest(id);
}

static fc_status scan_users(fc_json_scanner *scanner, id_tally *tally, fc_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes id;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (!more) return status;
        status = fc_json_scan_id(scanner, &id, err);
        if (status != FC_OK) return fc_json_in_item(scanner, status, index);
        count_id(tally, id);
    }
}

static fc_status scan_user_data(fc_json_file *file, fc_column *ids, const fc_json_visitor *visitor,
                                id_tally *tally, fc_error *err) {
    fc_json_scanner *scanner = &file->scanner;
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes id;
        fc_status status = fc_json_next_member(scanner, index, &id, &more, err);
        if (!more) return status;
        file->line = scanner->line;
        count_id(tally, id);
        fc_column_add_text(ids, id);
        fc_column_end_row(ids);
        status = visitor->scan(visitor->context, scanner, err);
        if (status != FC_OK)
            return fc_json_in_field(scanner, status,
                                    fc_quote(fc_column_text(ids, ids->rows - 1)).text);
        status = fc_json_file_deliver(file, visitor, err);
        if (status != FC_OK) return status;
    }
}

static fc_status compare_ids(const id_tally *listed, const id_tally *read, fc_error *err) {
    if (!listed->is_present || !read->is_present)
        return fc_fail(err, FC_ERR_INPUT, "LEAF's key \"%s\" is missing",
                       read->is_present ? "users" : "user_data");
    if (listed->count == read->count && listed->sum == read->sum) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the %zu ids in \"users\" are not the %zu ids in \"user_data\"", listed->count,
                   read->count);
}

fc_status fc_json_leaf_visit(fc_json_file *file, fc_column *ids, const fc_json_visitor *visitor,
                             fc_error *err) {
    fc_json_scanner *scanner = &file->scanner;
    id_tally listed = {0}, read = {0};
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes key;
        fc_status status = fc_json_next_member(scanner, index, &key, &more, err);
        if (status != FC_OK) return status;
        if (!more) break;
        const bool is_users = fc_bytes_equal(key, fc_bytes_of("users"));
        if (is_users || fc_bytes_equal(key, fc_bytes_of("user_data"))) {
            const char *name = is_users ? "users" : "user_data";
            id_tally *tally = is_users ? &listed : &read;
            if (tally->is_present)
                return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is repeated", name);
            tally->is_present = true;
            status = is_users ? scan_users(scanner, tally, err)
                              : scan_user_data(file, ids, visitor, tally, err);
            fc_json_in_field(scanner, status, name);
        } else {
            status = fc_json_skip_value(scanner, err);
        }
        if (status != FC_OK) return status;
    }
    const fc_status status = compare_ids(&listed, &read, err);
    return status == FC_OK ? fc_json_expect_end(scanner, err) : status;
}
