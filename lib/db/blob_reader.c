#include "db/blob_reader.h"

#include "base/memory.h"

#define INTERIOR_CACHE_BYTES (4 * FC_MIB)

/* Of the file format. */
enum {
    PAGE_SIZE_OFFSET = 16,
    RESERVED_BYTES_OFFSET = 20,
    LEAST_PAGE_BYTES = 512,
    MOST_PAGE_BYTES = 65536,
    INTERIOR_PAGE = 5,
    LEAF_PAGE = 13,
    CELL_COUNT_OFFSET = 3,
    LAST_CHILD_OFFSET = 8,
    LEAF_HEADER_BYTES = 8,
    INTERIOR_HEADER_BYTES = 12,
    PAGE_BYTES_BEYOND_RECORD = 35, /* A larger record goes on in overflow pages. */
    FIRST_BLOB_TYPE = 12,
    MOST_DEPTH = 20,
};

/* Enough, as a rule, for the places of a leaf's cells, and for all of a cell but its BLOB. */
enum { FIRST_READ_BYTES = 512, CELL_SLACK_BYTES = 32 };
enum { CACHED_LEAVES = 1 << 18 };

/* Where a leaf's cells are, if they are evenly spaced, as rows of one size that were added in order
 * are. Any other page counts as having none. */
typedef struct leaf {
    uint32_t page;
    uint16_t cell_count, first_cell;
    int32_t step;
} leaf;

typedef struct interior {
    uint32_t page;
    uint8_t *bytes;
} interior;

struct fc_blob_reader {
    sqlite3 *db;
    sqlite3_file *file;
    size_t page_bytes, usable_bytes; /* 0 if the file has no sound header. */

    /* Caches, in which a page's number gives its one place. */
    leaf leaves[CACHED_LEAVES];
    interior *interiors;
    size_t interior_count;

    uint8_t page[MOST_PAGE_BYTES];
};

/* Reading past the end gives zeros and breaks it. */
typedef struct cursor {
    fc_bytes bytes;
    size_t at;
    bool is_broken;
} cursor;

static inline uint32_t get_number(cursor *in, size_t size) {
    if (in->at + size > in->bytes.size) {
        in->is_broken = true;
        return 0;
    }
    uint32_t number = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++)
        number = number << 8 | in->bytes.data[in->at++];
    return number;
}

static inline uint64_t get_varint(cursor *in) {
    uint64_t number = 0;
    for (int i = 0; i < 8; i++) {
        const uint32_t byte = get_number(in, 1);
        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80) return number;
    }
    return number << 8 | get_number(in, 1);
}

static inline uint32_t get_number_at(cursor *in, size_t at, size_t size) {
    in->at = at;
    return get_number(in, size);
}

/* Into `page`, at the place that the bytes have in theirs. */
static bool read_part(fc_blob_reader *reader, uint32_t page, size_t first, size_t end) {
    const int64_t offset = (int64_t)((page - 1) * reader->page_bytes + first);
    return first >= end || reader->file->pMethods->xRead(reader->file, reader->page + first,
                                                         (int)(end - first), offset) == SQLITE_OK;
}

fc_blob_reader *fc_blob_reader_new(sqlite3 *db) {
    fc_blob_reader *reader = fc_alloc(1, sizeof *reader);
    reader->db = db;
    if (sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &reader->file) != SQLITE_OK ||
        !read_part(reader, 1, 0, LEAST_PAGE_BYTES))
        return reader;
    cursor header = {.bytes = {reader->page, LEAST_PAGE_BYTES}};
    const uint32_t size = get_number_at(&header, PAGE_SIZE_OFFSET, 2);
    if (size != 1 && size < LEAST_PAGE_BYTES) return reader;
    reader->page_bytes = size == 1 ? MOST_PAGE_BYTES : size;
    reader->usable_bytes = reader->page_bytes - get_number_at(&header, RESERVED_BYTES_OFFSET, 1);
    reader->interior_count =
        INTERIOR_CACHE_BYTES / reader->page_bytes - 1; /* An odd one spreads. */
    reader->interiors = fc_alloc(reader->interior_count, sizeof *reader->interiors);
    return reader;
}

void fc_blob_reader_free(fc_blob_reader *reader) {
    if (!reader) return;
    for (size_t i = 0; i < reader->interior_count; i++)
        free(reader->interiors[i].bytes);
    free(reader->interiors);
    free(reader);
}

bool fc_blob_reader_find_column(fc_blob_reader *reader, const char *table, const char *name,
                                size_t size, fc_blob_column *column) {
    /* Any primary key but the rowid has an index. */
    static const char query[] =
        "SELECT rootpage, (SELECT cid FROM pragma_table_xinfo(?1) WHERE name = ?2 COLLATE NOCASE)"
        " FROM sqlite_schema WHERE type = 'table' AND name = ?1 COLLATE NOCASE"
        " AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden)"
        " AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')";
    sqlite3_stmt *row = NULL;
    const bool is_found = size + PAGE_BYTES_BEYOND_RECORD < reader->usable_bytes &&
                          sqlite3_prepare_v2(reader->db, query, -1, &row, NULL) == SQLITE_OK &&
                          sqlite3_bind_text(row, 1, table, -1, SQLITE_STATIC) == SQLITE_OK &&
                          sqlite3_bind_text(row, 2, name, -1, SQLITE_STATIC) == SQLITE_OK &&
                          sqlite3_step(row) == SQLITE_ROW &&
                          sqlite3_column_type(row, 1) == SQLITE_INTEGER;
    if (is_found)
        *column = (fc_blob_column){(uint32_t)sqlite3_column_int64(row, 0),
                                   (size_t)sqlite3_column_int(row, 1), size};
    sqlite3_finalize(row);
    return is_found;
}

/* Its first bytes have been read. */
static leaf measure_leaf(fc_blob_reader *reader, uint32_t page) {
    cursor in = {.bytes = {reader->page, reader->usable_bytes}};
    const size_t count = get_number_at(&in, CELL_COUNT_OFFSET, 2);
    const size_t end = LEAF_HEADER_BYTES + 2 * count;
    if (reader->page[0] != LEAF_PAGE || count < 2 || end > reader->usable_bytes ||
        !read_part(reader, page, FIRST_READ_BYTES, end))
        return (leaf){.page = page};
    const int32_t first = (int32_t)get_number_at(&in, LEAF_HEADER_BYTES, 2);
    const int32_t step = (int32_t)get_number(&in, 2) - first;
    for (int32_t i = 2; i < (int32_t)count; i++) {
        if ((int32_t)get_number(&in, 2) != first + i * step) return (leaf){.page = page};
    }
    return (leaf){page, (uint16_t)count, (uint16_t)first, step};
}

/* Gives an interior page, until the next call. For any other it gives NULL, and sets *found. */
static const uint8_t *visit_page(fc_blob_reader *reader, uint32_t page, leaf *found) {
    interior *above = &reader->interiors[page % reader->interior_count];
    leaf *known = &reader->leaves[page % CACHED_LEAVES];
    *found = (leaf){0};
    if (page <= 1) return NULL;
    if (above->page == page) return above->bytes;
    if (known->page != page) {
        if (!read_part(reader, page, 0, FIRST_READ_BYTES)) return NULL;
        if (reader->page[0] == INTERIOR_PAGE) {
            if (!read_part(reader, page, FIRST_READ_BYTES, reader->usable_bytes)) return NULL;
            if (!above->bytes) above->bytes = fc_alloc(reader->usable_bytes, 1);
            above->page = page;
            return memcpy(above->bytes, reader->page, reader->usable_bytes);
        }
        *known = measure_leaf(reader, page);
    }
    *found = *known;
    return NULL;
}

/* The child of an interior page that would have the key, or 0. If another child comes before it,
 * *below becomes the bound between them, which this one's keys exceed. */
static uint32_t find_child(fc_bytes page, int64_t key, int64_t *below) {
    cursor in = {.bytes = page};
    size_t first = 0, end = get_number_at(&in, CELL_COUNT_OFFSET, 2);
    uint32_t child = get_number_at(&in, LAST_CHILD_OFFSET, 4);
    while (first < end) {
        const size_t middle = (first + end) / 2;
        const size_t cell = get_number_at(&in, INTERIOR_HEADER_BYTES + 2 * middle, 2);
        const uint32_t left_child = get_number_at(&in, cell, 4);
        const int64_t bound = (int64_t)get_varint(&in);
        if (key <= bound) {
            child = left_child;
            end = middle;
        } else {
            *below = bound;
            first = middle + 1;
        }
    }
    return in.is_broken ? 0 : child;
}

static uint64_t size_of_type(uint64_t type) {
    static const uint8_t sizes[FIRST_BLOB_TYPE] = {0, 1, 2, 3, 4, 6, 8, 8};
    return type < FIRST_BLOB_TYPE ? sizes[type] : (type - FIRST_BLOB_TYPE) / 2;
}

/* Where the column's BLOB lies in the record at which `in` stands; or 0. */
static size_t find_blob(cursor *in, size_t record_bytes, const fc_blob_column *column) {
    const size_t record = in->at;
    const uint64_t header_bytes = get_varint(in);
    uint64_t offset = header_bytes;
    for (size_t i = 0; i < column->position && offset <= record_bytes; i++)
        offset += size_of_type(get_varint(in));
    const bool is_there = get_varint(in) == FIRST_BLOB_TYPE + 2 * column->size && !in->is_broken &&
                          in->at - record <= header_bytes && offset <= record_bytes &&
                          offset + column->size <= record_bytes;
    return is_there ? record + offset : 0;
}

static const uint8_t *read_cell(fc_blob_reader *reader, const fc_blob_column *column, uint32_t page,
                                size_t cell, int64_t key) {
    const size_t end = FC_MIN(cell + CELL_SLACK_BYTES + column->size, reader->usable_bytes);
    if (!read_part(reader, page, cell, end)) return NULL;
    cursor in = {{reader->page, end}, .at = cell};
    const uint64_t record_bytes = get_varint(&in);
    if ((int64_t)get_varint(&in) != key ||
        record_bytes > reader->usable_bytes - PAGE_BYTES_BEYOND_RECORD ||
        in.at + record_bytes > reader->usable_bytes)
        return NULL;
    const size_t blob = find_blob(&in, record_bytes, column);
    return blob && read_part(reader, page, end, blob + column->size) ? reader->page + blob : NULL;
}

const uint8_t *fc_blob_reader_read(fc_blob_reader *reader, const fc_blob_column *column,
                                   int64_t key) {
    int64_t below = -1;
    if (reader->page_bytes == 0) return NULL;
    leaf found;
    const uint8_t *above = visit_page(reader, column->root_page, &found);
    for (int depth = 0; above && depth < MOST_DEPTH; depth++) {
        const uint32_t child = find_child((fc_bytes){above, reader->usable_bytes}, key, &below);
        above = visit_page(reader, child, &found);
    }
    /* A guess, which the cell's own key confirms: that no key is missing in the leaf. */
    const uint64_t index = (uint64_t)key - (uint64_t)below - 1;
    if (index >= found.cell_count) return NULL;
    const int32_t cell = found.first_cell + (int32_t)index * found.step;
    return read_cell(reader, column, found.page, (size_t)cell, key);
}
