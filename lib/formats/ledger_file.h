/* The record of spent privacy, for a file that has no place for it: FILE.privacy, which lies beside
 * the file that FILE's links lead to. */
#ifndef FC_FORMATS_LEDGER_FILE_H
#define FC_FORMATS_LEDGER_FILE_H

#include "base/buffer.h"

#define FC_LEDGER_EXTENSION ".privacy"

/* Appends the record of `path`, if it has one. FC_ERR_INPUT: it cannot be read, or is empty. */
fc_status fc_ledger_file_read(const char *path, fc_buffer *ledger, fc_error *err);

/* To be called before and after `path` is replaced, so that a crash never leaves it without its
 * record. The first writes a ledger; if that is empty, the second removes the replaced file's. */
fc_status fc_ledger_file_begin(const char *path, fc_bytes ledger, fc_error *err);
fc_status fc_ledger_file_finish(const char *path, fc_bytes ledger, fc_error *err);

#endif
