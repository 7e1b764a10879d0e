#include "formats/input.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_BYTES (256 * FC_KIB)
enum { BEAT_MS = 50, MAGIC_BYTES = 4 };

const char *fc_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* Gives false once nothing more will come. */
static bool read_bytes(fc_input *input, fc_buffer *out) {
    struct pollfd wait = {.fd = input->descriptor, .events = POLLIN};
    const int ready = poll(&wait, 1, BEAT_MS);
    if (ready == 0) return true;

    fc_buffer_reserve(out, BLOCK_BYTES);
    const ssize_t got =
        ready < 0 ? -1 : read(input->descriptor, out->data + out->size, BLOCK_BYTES);
    if (got >= 0) {
        out->size += (size_t)got;
        return got > 0;
    }
    if (errno == EINTR || errno == EAGAIN) return true;
    input->fault = fc_fail_errno(&input->cause, FC_ERR_INPUT, "%s", input->name);
    return false;
}

static bool read_compressed(fc_input *input) {
    const size_t before = input->window.size;
    input->fault = fc_wrap(&input->cause,
                           fc_decompressor_step(input->decompressor, &input->compressed_left,
                                                BLOCK_BYTES, &input->window, &input->cause),
                           "%s", input->name);
    if (input->fault != FC_OK || input->window.size > before) return input->fault == FC_OK;
    input->compressed.size = 0;
    const bool has_more = read_bytes(input, &input->compressed);
    input->compressed_left = fc_buffer_bytes(&input->compressed);
    if (!has_more && input->fault == FC_OK && !fc_decompressor_is_whole(input->decompressor))
        input->fault = fc_fail(&input->cause, FC_ERR_INPUT, "%s: the compressed file is cut short",
                               input->name);
    return has_more;
}

static bool read_block(fc_input *input) {
    if (fc_pulse_beat(input->pulse))
        return input->decompressor ? read_compressed(input) : read_bytes(input, &input->window);
    input->fault = fc_fail(&input->cause, FC_ERR_STOPPED, "stopped while reading %s", input->name);
    return false;
}

void fc_input_fill(fc_input *input, size_t size) {
    const fc_bytes pending = fc_input_pending(input);
    if (input->ended || pending.size >= size) return;
    memmove(input->window.data, pending.data, pending.size);
    input->window.size = pending.size;
    while (!input->ended && input->window.size < size)
        input->ended = !read_block(input);
    input->at = input->window.data;
    input->end = input->at + input->window.size;
}

static bool starts_with(const fc_input *input, const char *magic) {
    const size_t size = strlen(magic);
    return fc_input_pending(input).size >= size && memcmp(input->at, magic, size) == 0;
}

static fc_status refuse_other_content(const fc_input *input, fc_error *err) {
    static const char *const kinds[][2] = {
        {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
        {"\x1f\x8b", "compressed twice; unpack it once"},
        {"\xfd"
         "7zXZ",
         "compressed with xz; pipe it through xzcat"},
        {"BZh91AY&SY", "compressed with bzip2; pipe it through bzcat"},
        {"\x04\x22\x4d\x18", "compressed with lz4; pipe it through lz4cat"},
        {"PAR1\x15", "Parquet, not text; name it .parquet, or give its format as parquet"},
        {"PK\x03\x04", "a ZIP archive or a workbook; unpack it, or save it as CSV"},
        {"Obj\x01", "an Avro container, not text"},
    };
    for (size_t i = 0; i < FC_COUNT_OF(kinds); i++) {
        if (starts_with(input, kinds[i][0]))
            return fc_fail(err, FC_ERR_INPUT, "%s is %s", input->name, kinds[i][1]);
    }
    return FC_OK;
}

static fc_status refuse_dry_pipe(const fc_input *input, fc_error *err) {
    struct stat about;
    if (fstat(input->descriptor, &about) != 0 || !S_ISFIFO(about.st_mode)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s: the pipe gave nothing, so the command before it may have failed; if there "
                   "is no data, give an empty file",
                   input->name);
}

/* Reads the first bytes, as they are. */
static fc_status open_bytes(const char *path, const char *name, fc_pulse pulse, fc_input *input,
                            fc_error *err) {
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer with no pulse. */
    const int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return fc_fail_errno(err, FC_ERR_INPUT, "%s", name);
    *input = (fc_input){.name = fc_strdup(name), .descriptor = descriptor, .pulse = pulse};
    fc_buffer_reserve(&input->window, BLOCK_BYTES);
    input->at = input->end = input->window.data;
    fc_input_fill(input, MAGIC_BYTES);
    return fc_input_verdict(input, input->at == input->end ? refuse_dry_pipe(input, err) : FC_OK,
                            err);
}

static void begin_decompressing(fc_input *input) {
    const fc_bytes start = fc_input_pending(input);
    fc_buffer_append(&input->compressed, start.data, start.size);
    input->compressed_left = fc_buffer_bytes(&input->compressed);
    input->at = input->end;
    input->ended = false;
    fc_input_fill(input, MAGIC_BYTES);
}

fc_status fc_input_open_as(const char *path, const char *name, fc_pulse pulse, fc_input *input,
                           fc_error *err) {
    const fc_status status = open_bytes(path, name, pulse, input, err);
    if (status != FC_OK) return status;
    input->decompressor = fc_decompressor_new(fc_input_pending(input));
    if (input->decompressor) begin_decompressing(input);
    fc_input_skip_bom(input);
    return fc_input_verdict(input, refuse_other_content(input, err), err);
}

fc_status fc_input_open(const char *path, fc_pulse pulse, fc_input *input, fc_error *err) {
    return fc_input_open_as(path, fc_input_name(path), pulse, input, err);
}

void fc_input_close(fc_input *input) {
    if (input->name) close(input->descriptor);
    free(input->name);
    input->name = NULL;
    fc_buffer_free(&input->window);
    fc_decompressor_free(input->decompressor);
    input->decompressor = NULL;
    fc_buffer_free(&input->compressed);
}

static fc_status copy_rest(fc_input *input, FILE *copy, fc_error *err) {
    for (fc_input_fill(input, 1); input->at < input->end; fc_input_fill(input, 1)) {
        const fc_bytes pending = fc_input_pending(input);
        if (fwrite(pending.data, 1, pending.size, copy) < pending.size) break;
        input->at = input->end;
    }
    if (!ferror(copy) && fflush(copy) == 0) return fc_input_verdict(input, FC_OK, err);
    return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot copy %s to a file in %s (TMPDIR)", input->name,
                         fc_temp_root());
}

fc_status fc_input_copy(const char *path, fc_pulse pulse, FILE **out, fc_error *err) {
    fc_input input = {0};
    *out = NULL;
    fc_status status = open_bytes(path, fc_input_name(path), pulse, &input, err);
    if (status == FC_OK) status = fc_temp_file(out, err);
    if (status == FC_OK) status = copy_rest(&input, *out, err);
    fc_input_close(&input);
    if (status == FC_OK || !*out) return status;
    fclose(*out);
    *out = NULL;
    return status;
}

void fc_input_skip_bom(fc_input *input) {
    if (starts_with(input, FC_BOM)) input->at += strlen(FC_BOM);
}

void fc_input_borrow(fc_bytes text, fc_input *input) {
    /* Field by field: this runs for each cell of JSON, and `cause` is large. */
    input->at = text.size ? text.data : (const uint8_t *)"";
    input->end = input->at + text.size;
    input->ended = true;
    input->name = NULL;
    input->fault = FC_OK;
}

fc_status fc_input_verdict(const fc_input *input, fc_status status, fc_error *err) {
    if (input->fault == FC_OK) return status;
    *err = input->cause;
    return input->fault;
}
