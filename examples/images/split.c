/* Deals the training images of an IDX folder out to clients, and saves its test images. */
#include "idx.h"

#include "base/random.h"
#include "formats/avro/container.h"
#include "formats/value_file.h"

static const char usage[] =
    "usage: split-images IDX_FOLDER ordered|iid|shards CLIENTS OUT.avro [TEST]\n"
    "TEST gets the test images: as 10 clients if it ends in .avro, or else as two tensors.\n";

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"Client\",\"fields\":["
    "{\"name\":\"client_id\",\"type\":\"string\"},"
    "{\"name\":\"data\",\"type\":{\"type\":\"array\",\"items\":"
    "{\"type\":\"record\",\"name\":\"Image\",\"fields\":["
    "{\"name\":\"pixels\",\"type\":\"bytes\"},{\"name\":\"label\",\"type\":\"int\"}]}}}]}";

static void shuffle_blocks(size_t *order, size_t blocks, size_t block_size) {
    fc_random random = {0};
    for (size_t left = blocks; left > 1; left--) {
        size_t *last = order + (left - 1) * block_size;
        size_t *drawn = order + fc_random_below(&random, left) * block_size;
        for (size_t i = 0; i < block_size; i++) {
            const size_t kept = last[i];
            last[i] = drawn[i];
            drawn[i] = kept;
        }
    }
}

static void sort_by_label(image_set set, size_t *order) {
    for (size_t label = 0; label < IMAGE_CLASSES; label++)
        for (size_t i = 0; i < set.count; i++)
            if (set.labels[i] == label) *order++ = i;
}

/* Each client takes the next equal stretch of `order`. */
static fc_status arrange(image_set set, const char *split, size_t clients, size_t *order,
                         fc_error *err) {
    const size_t most = strcmp(split, "shards") == 0 ? set.count / 2 : set.count;
    if (clients == 0 || clients > most)
        return fc_fail(err, FC_ERR_INPUT, "CLIENTS must be from 1 to %zu", most);
    for (size_t i = 0; i < set.count; i++)
        order[i] = i;
    if (strcmp(split, "iid") == 0) {
        shuffle_blocks(order, set.count, 1);
    } else if (strcmp(split, "shards") == 0) {
        sort_by_label(set, order);
        shuffle_blocks(order, 2 * clients, set.count / (2 * clients));
    } else if (strcmp(split, "ordered") != 0) {
        return fc_fail(err, FC_ERR_INPUT, "the split must be ordered, iid or shards");
    }
    return FC_OK;
}

static void put_client(fc_buffer *out, size_t client, image_set set, const size_t *images,
                       size_t count) {
    char id[32];
    snprintf(id, sizeof id, "%zu", client);
    fc_wire_put_bytes(out, fc_bytes_of(id));
    fc_wire_begin_array(out, count);
    for (size_t i = 0; i < count; i++) {
        fc_wire_put_bytes(out, (fc_bytes){set.pixels + images[i] * IMAGE_PIXELS, IMAGE_PIXELS});
        fc_wire_put_long(out, set.labels[images[i]]);
    }
    fc_wire_end_array(out);
}

static fc_status write_clients(image_set set, const char *split, size_t clients, const char *path,
                               fc_error *err) {
    size_t *order = fc_alloc(set.count, sizeof *order);
    fc_draft draft = {0};
    fc_avro_writer writer = {0};
    fc_status status = arrange(set, split, clients, order, err);
    if (status == FC_OK) status = fc_draft_open(path, &draft, err);
    if (status == FC_OK)
        status = fc_avro_writer_begin(&writer, &draft, fc_bytes_of(schema), NULL, 0, err);
    for (size_t client = 0; status == FC_OK && client < clients; client++) {
        const size_t first = client * set.count / clients, end = (client + 1) * set.count / clients;
        put_client(&writer.block, client, set, order + first, end - first);
        status = fc_avro_writer_end_record(&writer, err);
    }
    if (status == FC_OK) status = fc_avro_writer_flush(&writer, err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    fc_avro_writer_free(&writer);
    fc_draft_close(&draft);
    free(order);
    return status;
}

static void put_tensor(fc_column *tensor, const uint8_t *elements, size_t count, size_t width) {
    memcpy(fc_column_add_elements(tensor, count * width), elements, count * width);
    fc_column_end_tensor(tensor, (int64_t[]){(int64_t)count, (int64_t)width}, width > 1 ? 2 : 1);
}

static fc_status write_tensors(image_set set, const char *path, fc_error *err) {
    fc_type *type;
    fc_status status = fc_type_parse("<pixels=uint8[?,784],labels=uint8[?]>", &type, err);
    if (status != FC_OK) return status;
    fc_column *value = fc_column_new(type);
    put_tensor(&value->children[0], set.pixels, set.count, IMAGE_PIXELS);
    put_tensor(&value->children[1], set.labels, set.count, 1);
    fc_column_end_row(value);
    status = fc_value_file_write(path, value, 0, err);
    fc_column_free(value);
    fc_type_free(type);
    return status;
}

static fc_status write_test(image_set set, const char *path, fc_error *err) {
    const char *extension = strrchr(path, '.');
    if (extension && strcmp(extension, ".avro") == 0)
        return write_clients(set, "ordered", 10, path, err);
    return write_tensors(set, path, err);
}

static fc_status read_part(const char *folder, const char *part, image_set *set, fc_error *err) {
    idx_problem problem;
    if (idx_read(folder, part, set, &problem)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s", problem.text);
}

int main(int argc, char **argv) {
    if ((argc != 5 && argc != 6) || argv[3][strspn(argv[3], "0123456789")]) {
        fputs(usage, stderr);
        return 2;
    }
    image_set train = {0}, test = {0};
    fc_error err;
    fc_status status = read_part(argv[1], "train", &train, &err);
    if (status == FC_OK)
        status = write_clients(train, argv[2], strtoul(argv[3], NULL, 10), argv[4], &err);
    if (status == FC_OK && argc == 6) status = read_part(argv[1], "t10k", &test, &err);
    if (status == FC_OK && argc == 6) status = write_test(test, argv[5], &err);
    if (status != FC_OK) fprintf(stderr, "split-images: %s\n", err.message);
    idx_free(&train);
    idx_free(&test);
    return status == FC_OK ? 0 : 2;
}
