/* A file of JSON records: one a line, or all in one array. */
#ifndef FC_FORMATS_JSON_FILE_H
#define FC_FORMATS_JSON_FILE_H

#include "formats/json/scanner.h"
#include "formats/source.h"

/* What a file's name says. A .json file may be either. */
typedef enum fc_json_layout { FC_JSON_LINES, FC_JSON_LEAF, FC_JSON_ANY_LAYOUT } fc_json_layout;

/* Starts as {0}, and is not to be moved. */
typedef struct fc_json_file {
    fc_input input;
    fc_json_scanner scanner;
    size_t line;           /* Where the current record begins; in an array, its number from 1. */
    bool is_position_key;  /* So that an empty line before a record is refused. */
    bool is_fault_outside; /* The failure has no place in the text. */
} fc_json_file;

fc_status fc_json_file_open(const fc_client_source *source, fc_json_file *file, fc_error *err);

/* To be called even if opening failed. Gives `status`, with the file, line and field. */
fc_status fc_json_file_close(fc_json_file *file, fc_status status, fc_error *err);

/* Whether the file, of which nothing has been read, is LEAF. */
bool fc_json_file_is_leaf(fc_json_file *file, fc_json_layout layout);

typedef struct fc_json_visitor {
    fc_status (*scan)(void *context, fc_json_scanner *scanner, fc_error *err);
    fc_status (*deliver)(void *context, fc_error *err); /* Optional: once it proved whole. */
    void *context;
} fc_json_visitor;

/* Visits the value of each line, or the items of one array of objects. */
fc_status fc_json_file_visit(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err);

fc_status fc_json_file_deliver(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err);

/* The name_place of formats/format.h. */
void fc_json_file_name_place(const fc_client_source *source, size_t place, char *text, size_t size);

#endif
