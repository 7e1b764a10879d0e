/* One record, as a topic has it. After the type comes a line with an Avro schema, which is empty
 * for JSON, and then the value. It is read twice, as a client and as a row. */
#include "fuzz.h"

#include "formats/avro/records.h"
#include "formats/json/records.h"

static void check(fc_status status, const fc_error *err, fc_column *ids, fc_column *values) {
    const size_t added = fc_fuzz_accepted(status, err);
    assert(ids->rows == added && values->rows == added);
    fc_fuzz_check_column(values);
    fc_column_truncate(ids, 0);
    fc_column_truncate(values, 0);
}

static void read_json(fc_bytes value, bool is_row, fc_column *ids, fc_column *values) {
    fc_error err = {0};
    fc_json_records *records = is_row ? fc_json_records_of_rows(ids, "user", values)
                                      : fc_json_records_of_clients(ids, values);
    for (int i = 0; i < 2; i++) /* The reader remembers how keys were spelled. */
        check(fc_json_records_parse(records, value, &err), &err, ids, values);
    fc_json_records_free(records);
}

static void read_avro(fc_bytes json, fc_bytes value, bool is_row, fc_column *ids,
                      fc_column *values) {
    fc_error err = {0};
    fc_avro_schema *schema = NULL;
    fc_avro_records *records = NULL;
    fc_status status = fc_avro_schema_parse(json, &schema, &err);
    if (status == FC_OK)
        status = is_row ? fc_avro_records_of_rows(schema, ids, "user", values, NULL, &records, &err)
                        : fc_avro_records_of_clients(schema, ids, values, NULL, &records, &err);
    if (status == FC_OK) status = fc_avro_records_parse(records, value, &err);
    check(status, &err, ids, values);
    fc_avro_records_free(records);
    fc_avro_schema_free(schema);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_bytes input = {data, size};
    fc_column *values = fc_fuzz_take_column(&input), *ids = fc_column_new_texts();
    const uint8_t *end = values && input.size ? memchr(input.data, '\n', input.size) : NULL;
    for (int is_row = 0; end && is_row < 2; is_row++) {
        const fc_bytes schema = {input.data, (size_t)(end - input.data)};
        const fc_bytes value = {end + 1, input.size - schema.size - 1};
        if (schema.size)
            read_avro(schema, value, is_row, ids, values);
        else
            read_json(value, is_row, ids, values);
    }
    fc_column_free(values);
    fc_column_free(ids);
    return 0;
}
