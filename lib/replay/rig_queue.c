/* The rig as the runners see it. Its topics are the archive's replayed side, where an offset is a
 * serial. It has one process and no crashes, so it needs no groups, transactions or freeing. */
#include "replay/rig.h"

static fc_rig *rig_of(fc_queue *queue) {
    return (fc_rig *)queue;
}

static int64_t keep(fc_rig *rig, const fc_record *record) {
    if (record->topic == FC_TOPIC_EVENTS) return 0;
    return fc_archive_append(rig->archive, (fc_section){FC_REPLAYED, (int)record->topic},
                             record->key, record->value);
}

static fc_status send_records(fc_queue *queue, fc_record *records, size_t count, fc_error *err) {
    for (size_t i = 0; i < count; i++)
        records[i].offset = keep(rig_of(queue), &records[i]);
    return fc_archive_status(rig_of(queue)->archive, err);
}

static fc_status bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                        int64_t *end, fc_error *err) {
    (void)topic, (void)partition, (void)err;
    *first = 0;
    *end = fc_archive_last_serial(rig_of(queue)->archive) + 1;
    return FC_OK;
}

/* Delivers *item and what follows it in the section. */
static void deliver(fc_rig *rig, fc_section section, fc_item *item, fc_scan *scan,
                    fc_record_visitor visit, void *context) {
    for (bool more = true; more;) {
        const fc_record record = {.topic = scan->topic,
                                  .partition = scan->partition,
                                  .offset = item->serial,
                                  .key = fc_buffer_bytes(&item->key),
                                  .value = fc_buffer_bytes(&item->value)};
        scan->offset = record.offset + 1;
        rig->deliveries[scan->topic]++;
        more = visit(context, &record) && fc_archive_next(rig->archive, section, item);
    }
}

static bool find_start(fc_rig *rig, const fc_scan *scan, fc_section *section, fc_item *item) {
    *section = (fc_section){FC_REPLAYED, (int)scan->topic};
    if (scan->sought_key.size == 0) {
        item->serial = scan->offset - 1;
        return fc_archive_next(rig->archive, *section, item);
    }
    if (fc_archive_find(rig->archive, *section, scan->sought_key, item)) return true;
    section->side = FC_RECORDED;
    return fc_archive_find(rig->archive, *section, scan->sought_key, item);
}

/* The select stage has had its turn, so it has failed, and waiting would last for ever. */
static fc_status report_silence(fc_rig *rig, fc_error *err) {
    fc_rig_cursor notices = {FC_REPLAYED, FC_TOPIC_PARTIALS, .kind = FC_MESSAGE_NOTICE};
    fc_error_set(err, "the select stage gave no answer");
    while (fc_rig_next(rig, &notices)) {
        const fc_bytes fault = notices.message.fault;
        if (fault.size) fc_error_set(err, "%.*s", (int)fault.size, (const char *)fault.data);
    }
    fc_rig_cursor_free(&notices);
    return FC_ERR_COMPUTE;
}

typedef struct search {
    fc_rig *rig;
    fc_bytes key;
    fc_record_visitor visit;
    void *context;
} search;

static bool pass_record(void *context, const fc_record *record) {
    const search *s = context;
    if (fc_bytes_equal(record->key, s->key)) s->rig->source_lacks_data = false;
    return s->visit(s->context, record);
}

static fc_status scan_source(fc_rig *rig, fc_scan *scan, fc_record_visitor visit, void *context,
                             fc_error *err) {
    /* The run may be a recording that was loaded into fewer partitions. */
    scan->partition %= fc_queue_partitions(rig->source, scan->topic);
    rig->source_lacks_data = true;
    const fc_status status = fc_queue_scan(rig->source, scan, pass_record,
                                           &(search){rig, scan->sought_key, visit, context}, err);
    if (status != FC_OK) rig->source_lacks_data = false;
    return status;
}

static fc_status scan_records(fc_queue *queue, fc_scan *scan, fc_record_visitor visit,
                              void *context, fc_error *err) {
    fc_rig *rig = rig_of(queue);
    const bool awaits_slices = scan->topic == FC_TOPIC_SLICES;
    fc_status status = awaits_slices ? fc_rig_settle(rig, FC_STAGE_SELECT, err) : FC_OK;
    if (status != FC_OK) return status;

    fc_section section;
    fc_item item = {0};
    const bool has_any = find_start(rig, scan, &section, &item);
    if (has_any) deliver(rig, section, &item, scan, visit, context);
    fc_item_free(&item);
    if (!has_any && rig->source && scan->sought_key.size)
        return scan_source(rig, scan, visit, context, err);
    status = fc_archive_status(rig->archive, err);
    return status == FC_OK && awaits_slices && !has_any ? report_silence(rig, err) : status;
}

static fc_status open_writer(fc_queue *queue, const char *name, fc_writer **out, fc_error *err) {
    (void)name, (void)err;
    *out = fc_alloc(1, sizeof **out);
    (*out)->queue = queue;
    return FC_OK;
}

static fc_status commit(fc_writer *writer, fc_error *err) {
    return fc_archive_status(rig_of(writer->queue)->archive, err);
}

static fc_status write_records(fc_writer *writer, const fc_record *records, size_t count,
                               fc_error *err) {
    for (size_t i = 0; i < count; i++)
        keep(rig_of(writer->queue), &records[i]);
    return commit(writer, err);
}

static void close_writer(fc_writer *writer) {
    free(writer);
}

fc_queue fc_rig_queue(void) {
    static const fc_queue_ops ops = {.send = send_records,
                                     .bounds = bounds,
                                     .scan = scan_records,
                                     .writer_open = open_writer,
                                     .writer_send = write_records,
                                     .writer_commit = commit,
                                     .writer_close = close_writer};
    fc_queue queue = {.ops = &ops};
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        queue.partitions[topic] = 1;
    /* Chunks are found by key, whatever partition their payload names. */
    queue.partitions[FC_TOPIC_CLIENTS] = queue.partitions[FC_TOPIC_BLOBS] = INT32_MAX;
    return queue;
}
