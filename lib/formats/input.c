#include "formats/input.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_BYTES (256 * FC_KIB)
enum { BEAT_MS = 50 };

const char *fc_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* Gives false once nothing more will come. */
static bool read_block(fc_input *input) {
    if (!fc_pulse_beat(input->pulse)) {
        input->fault =
            fc_fail(&input->cause, FC_ERR_STOPPED, "stopped while reading %s", input->name);
        return false;
    }
    struct pollfd wait = {.fd = input->descriptor, .events = POLLIN};
    const int ready = poll(&wait, 1, BEAT_MS);
    if (ready == 0) return true;

    fc_buffer *window = &input->window;
    fc_buffer_reserve(window, BLOCK_BYTES);
    const ssize_t got =
        ready < 0 ? -1 : read(input->descriptor, window->data + window->size, BLOCK_BYTES);
    if (got >= 0) {
        window->size += (size_t)got;
        return got > 0;
    }
    if (errno == EINTR || errno == EAGAIN) return true;
    input->fault = fc_fail_errno(&input->cause, FC_ERR_INPUT, "%s", input->name);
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
        {"\x1f\x8b", "compressed; unpack it, or pipe it through zcat"},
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

fc_status fc_input_open(const char *path, fc_pulse pulse, fc_input *input, fc_error *err) {
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer with no pulse. */
    const int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return fc_fail_errno(err, FC_ERR_INPUT, "%s", fc_input_name(path));
    *input = (fc_input){
        .name = fc_strdup(fc_input_name(path)), .descriptor = descriptor, .pulse = pulse};
    fc_buffer_reserve(&input->window, BLOCK_BYTES);
    input->at = input->end = input->window.data;

    fc_input_fill(input, 4);
    if (input->at == input->end) return fc_input_verdict(input, refuse_dry_pipe(input, err), err);
    fc_input_skip_bom(input);
    return fc_input_verdict(input, refuse_other_content(input, err), err);
}

void fc_input_close(fc_input *input) {
    if (input->name) close(input->descriptor);
    free(input->name);
    input->name = NULL;
    fc_buffer_free(&input->window);
}

static fc_status copy_rest(fc_input *input, FILE *copy, fc_error *err) {
    for (fc_input_fill(input, 1); input->at < input->end; fc_input_fill(input, 1)) {
        const fc_bytes pending = fc_input_pending(input);
        if (fwrite(pending.data, 1, pending.size, copy) < pending.size) break;
        input->at = input->end;
    }
    if (ferror(copy) || fflush(copy) != 0 || dup3(fileno(copy), input->descriptor, O_CLOEXEC) < 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot copy %s to a file in %s (TMPDIR)",
                             input->name, fc_temp_root());
    input->mark = 0;
    return fc_input_rewind(input, err);
}

fc_status fc_input_mark(fc_input *input, fc_error *err) {
    struct stat about;
    if (fstat(input->descriptor, &about) == 0 && S_ISREG(about.st_mode)) {
        input->mark = lseek(input->descriptor, 0, SEEK_CUR) - (input->end - input->at);
        return FC_OK;
    }
    FILE *copy;
    fc_status status = fc_temp_file(&copy, err);
    if (status != FC_OK) return status;
    status = copy_rest(input, copy, err);
    fclose(copy);
    return status;
}

fc_status fc_input_rewind(fc_input *input, fc_error *err) {
    if (input->fault != FC_OK) return fc_input_verdict(input, FC_OK, err);
    if (lseek(input->descriptor, input->mark, SEEK_SET) < 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot read %s again", input->name);
    input->window.size = 0;
    input->at = input->end = input->window.data;
    input->ended = false;
    return FC_OK;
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
