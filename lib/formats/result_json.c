#include "formats/result_json.h"

#include "formats/number.h"

void fc_result_entry_write_json(const fc_result_entry *entry, bool is_round, fc_buffer *out) {
    if (is_round) {
        fc_buffer_append_text(out, "{\"round\":");
        fc_buffer_append(out, entry->label.data, entry->label.size);
        fc_buffer_append_text(out, ",\"output\":");
    } else {
        fc_buffer_append_text(out, "{\"client_id\":");
        fc_json_write_string(entry->label, out);
        if (entry->error)
            fc_buffer_append_text(out, ",\"error\":");
        else
            fc_buffer_append_text(out, ",\"result\":");
    }
    if (entry->error)
        fc_json_write_string(fc_bytes_of(entry->error), out);
    else if (entry->row == entry->values->rows)
        fc_buffer_append_text(out, "null");
    else if (entry->prepared)
        fc_json_template_write(entry->prepared, entry->row, out);
    else
        fc_json_write_value(entry->values, entry->row, out);
    if (entry->epsilon) {
        fc_buffer_append_text(out, ",\"epsilon\":");
        fc_number_write(FC_FLOAT64, entry->epsilon, true, out);
    }
    *FC_PUSH(char, out) = '}';
}
