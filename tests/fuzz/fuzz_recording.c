/* A block of a recording's file, after one byte that counts its records. The container around it
 * is fuzz_avro's. */
#include "fuzz.h"

#include "replay/format.h"

static void try_manifest(fc_wire block) {
    fc_manifest manifest;
    if (!fc_manifest_decode(block, &manifest)) return;
    assert(fc_run_id_is_valid(fc_bytes_of(manifest.run)));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        assert(manifest.topics[topic].partitions >= 1);
}

static void check_records(const fc_buffer *records, size_t count) {
    fc_buffer encoded = {0}, copies = {0}, headers = {0};
    assert(FC_ITEM_COUNT(fc_record, records) == count);
    for (size_t i = 0; i < count; i++)
        fc_recorded_encode(&FC_ITEMS(fc_record, records)[i], &encoded);
    const bool reads_back = fc_recorded_decode(fc_wire_over(fc_buffer_bytes(&encoded)), count,
                                               FC_TOPIC_TASKS, &copies, &headers);
    assert(reads_back);
    fc_buffer_free(&encoded);
    fc_buffer_free(&copies);
    fc_buffer_free(&headers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    const fc_wire block = fc_wire_over((fc_bytes){data + 1, size - 1});
    fc_buffer records = {0}, headers = {0};
    try_manifest(block);
    if (fc_recorded_decode(block, data[0], FC_TOPIC_TASKS, &records, &headers))
        check_records(&records, data[0]);
    fc_buffer_free(&records);
    fc_buffer_free(&headers);
    return 0;
}
