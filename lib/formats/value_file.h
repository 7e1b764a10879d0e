/* One value in a file: server data in, state out. The format follows the extension. */
#ifndef FC_FORMATS_VALUE_FILE_H
#define FC_FORMATS_VALUE_FILE_H

#include "formats/source.h"
#include "formats/state_place.h"
#include "values/column.h"

/* The format that a value is read in, or NULL if the path does not tell. */
const struct fc_file_format *fc_value_file_format(const char *path);

/* Adds one row to `value` from JSON, CSV, safetensors (also sharded), .npy or .npz. */
fc_status fc_value_file_read(const char *path, fc_column *value, fc_error *err);

/* The same with the texts of --csv, which are checked even if the file is no CSV. */
fc_status fc_value_file_read_with(const char *path, fc_texts csv, fc_column *value, fc_error *err);
bool fc_value_file_is_csv(const char *path);

/* FC_ERR_INPUT if values of `type` cannot be saved at `path`: to be asked before a run starts. */
fc_status fc_value_file_check(const char *path, const fc_type *type, fc_error *err);

/* Saves a row, atomically, so that fc_value_file_read gives the same bits back. */
fc_status fc_value_file_write(const char *path, const fc_column *value, size_t row, fc_error *err);

/* The same for the first row, with its place if the format holds one. */
fc_status fc_value_file_write_state(const char *path, const fc_column *value,
                                    const fc_state_place *place, fc_error *err);
bool fc_value_file_holds_place(const char *path);

/* The place is unknown if the file does not tell it. */
fc_status fc_value_file_read_place(const char *path, fc_state_place *place, fc_error *err);

/* For the formats themselves: replaces the file, atomically. */
fc_status fc_value_file_save_text(const char *path, fc_bytes text, fc_error *err);

#endif
