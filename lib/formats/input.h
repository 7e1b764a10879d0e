/* A window on a text file or pipe, for the readers that parse it in place. gzip and zstd are
 * unpacked on the way. */
#ifndef FC_FORMATS_INPUT_H
#define FC_FORMATS_INPUT_H

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "formats/decompress.h"

#include <stdio.h>

/* The limit on what has to be in the window at once: a line, or a row of a CSV file. */
#define FC_MAX_LINE_BYTES FC_GIB

/* Starts as {0}. A fault while reading looks like the end of the file, so that parsers need not
 * check for it at each step; fc_input_verdict brings it to light. */
typedef struct fc_input {
    const uint8_t *at, *end; /* What has been read but not yet parsed. The parser advances `at`. */
    bool ended;              /* Nothing follows `end`. */
    char *name;              /* For messages. */

    int descriptor;
    fc_pulse pulse;
    fc_buffer window;
    fc_decompressor *decompressor; /* NULL for plain text. */
    fc_buffer compressed;
    fc_bytes compressed_left;
    fc_status fault;
    fc_error cause;
} fc_input;

/* What messages call `path`, where "-" is standard input. */
const char *fc_input_name(const char *path);

/* Reads the first block and drops a byte order mark. Close `input` even if this fails. */
fc_status fc_input_open(const char *path, fc_pulse pulse, fc_input *input, fc_error *err);
fc_status fc_input_open_as(const char *path, const char *name, fc_pulse pulse, fc_input *input,
                           fc_error *err);
void fc_input_close(fc_input *input);

/* Copies the bytes of a pipe, as they are, to a temporary file. The caller closes *out. */
fc_status fc_input_copy(const char *path, fc_pulse pulse, FILE **out, fc_error *err);

/* Passes a byte order mark, if one is pending. Each of several joined files may begin with one. */
void fc_input_skip_bom(fc_input *input);

/* An input that borrows all its content. It needs no closing. */
void fc_input_borrow(fc_bytes text, fc_input *input);

static inline fc_bytes fc_input_pending(const fc_input *input) {
    return (fc_bytes){input->at, (size_t)(input->end - input->at)};
}

/* Reads until `size` bytes are pending or the input ends. Pointers into the window become stale. */
void fc_input_fill(fc_input *input, size_t size);

/* The fault that cut the input short, if there was one; otherwise `status`. */
fc_status fc_input_verdict(const fc_input *input, fc_status status, fc_error *err);

#endif
