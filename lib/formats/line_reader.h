/* The lines of a text file or pipe, one at a time. */
#ifndef FC_FORMATS_LINE_READER_H
#define FC_FORMATS_LINE_READER_H

#include "formats/input.h"

/* Starts as {0}. */
typedef struct fc_line_reader {
    fc_input input;
    size_t line; /* Of the line last given, from 1. */
} fc_line_reader;

/* "-" is standard input. Close `reader` even if this fails. */
fc_status fc_line_reader_open(const char *path, fc_pulse pulse, fc_line_reader *reader,
                              fc_error *err);
void fc_line_reader_close(fc_line_reader *reader);

/* Gives the next line without its LF, CRLF or byte order mark, borrowed until the next call, and
 * not checked to be UTF-8. *found is false after the last. FC_ERR_INPUT names the file. */
fc_status fc_line_reader_next(fc_line_reader *reader, fc_bytes *line, bool *found, fc_error *err);

#endif
