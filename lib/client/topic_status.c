#include "client/topic_status.h"

#include "base/text.h"
#include "formats/json/value.h"
#include "store/board.h"

#include <inttypes.h>
#include <jansson.h>

enum { FORMAT = 1 };

void fc_topic_status_write(const fc_topic_status *status, const char *run, const char *nonce,
                           const char *error, fc_buffer *out) {
    fc_buffer_printf(
        out, "{\"format\":%d,\"run\":\"%s\",\"nonce\":\"%s\",\"state\":\"%s\",\"records\":%" PRId64,
        FORMAT, run, nonce, fc_run_state_name(status->state), status->records);
    if (status->records > 0)
        fc_buffer_printf(out, ",\"last_partition\":%" PRId32 ",\"last_offset\":%" PRId64,
                         status->last.partition, status->last.offset);
    if (error) {
        fc_buffer_append_text(out, ",\"error\":");
        fc_json_write_string(fc_bytes_of(error), out);
    }
    fc_buffer_append_text(out, "}");
}

fc_status fc_topic_status_read(fc_bytes text, fc_topic_status *status, fc_error *err) {
    *status = (fc_topic_status){0};
    if (text.size == 0) return FC_OK;
    json_t *root = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, NULL);
    int format = 0;
    const char *state = "";
    json_int_t records = -1, partition = -1, offset = -1;
    json_unpack(root, "{s:i, s:s, s:I, s?I, s?I}", "format", &format, "state", &state, "records",
                &records, "last_partition", &partition, "last_offset", &offset);
    for (fc_run_state each = FC_RUN_RUNNING; each <= FC_RUN_CANCELLED; each++)
        if (strcmp(state, fc_run_state_name(each)) == 0) status->state = each;
    json_decref(root);

    if (format > FORMAT) return fc_fail(err, FC_ERR_CORRUPT, "a newer fedcast wrote it");
    const bool has_last = partition >= 0 && partition <= INT32_MAX && offset >= 0;
    if (format != FORMAT || status->state == FC_RUN_PENDING || records < 0 ||
        (records > 0 && !has_last))
        return fc_fail(err, FC_ERR_CORRUPT, "fedcast did not write %s", fc_quote(text).text);
    status->records = records;
    status->last = (fc_place){(int32_t)partition, offset};
    return FC_OK;
}
