/* A list of uploaded parts, for the run "run" of clients that are an int64 each. */
#include "fuzz.h"

#include "client/part_list.h"

static bool read_list(fc_bytes text, const fc_type *type, fc_part_list *list) {
    const fc_fuzz_file file = fc_fuzz_file_open(text);
    fc_error err;
    const fc_status status =
        fc_part_list_read(&(fc_client_source){.path = file.path}, "run", type, list, &err);
    fc_fuzz_file_close(&file);
    return fc_fuzz_accepted(status, &err);
}

static void check_reads_back(const fc_part_list *list, const fc_type *type) {
    fc_buffer text = {0};
    fc_part_list copy = {0};
    for (int64_t i = 0; i < list->count; i++)
        fc_part_receipt_write(&list->parts[i], &text);
    const bool reads_back = read_list(fc_buffer_bytes(&text), type, &copy);
    assert(reads_back && copy.count == list->count);
    for (int64_t i = 0; i < list->count; i++) {
        const fc_part_receipt *a = &list->parts[i], *b = &copy.parts[i];
        assert(a->part == i + 1 && a->clients == b->clients && a->digest == b->digest);
        assert(a->index.offset == b->index.offset && a->id_index.offset == b->id_index.offset);
    }
    fc_part_list_free(&copy);
    fc_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_bytes type_line = fc_bytes_of("int64\n");
    fc_column *clients = fc_fuzz_take_column(&type_line);
    fc_part_list list = {0};
    if (read_list((fc_bytes){data, size}, clients->type, &list))
        check_reads_back(&list, clients->type);
    fc_part_list_free(&list);
    fc_column_free(clients);
    return 0;
}
