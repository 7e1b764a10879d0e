/* Which format reads one file of a source, and whether the user's options suit it. */
#include "formats/format.h"

#include "base/text.h"
#include "formats/csv/options.h"
#include "formats/file_name.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe is not looked into, since that would take its bytes. */
static const fc_file_format *by_content(const char *path, fc_format_use use) {
    struct stat about;
    if (strcmp(path, "-") == 0 || stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return NULL;
    uint8_t start[16];
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return NULL;
    const ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return size > 0 ? fc_file_format_of_content((fc_bytes){start, (size_t)size}, use) : NULL;
}

static const fc_file_format *choose(const fc_client_source *file, fc_format_use use) {
    if (file->format) return fc_file_format_named(file->format, use);
    const char *name = file->name ? file->name : file->path;
    char *plain = fc_strndup(name, fc_file_name_without_compression(name).size);
    const fc_file_format *format = fc_file_format_of_path(plain, use);
    free(plain);
    return format ? format : by_content(file->path, use);
}

static fc_status check_options(const fc_client_source *file, const fc_file_format *format,
                               fc_error *err) {
    const bool needs_csv = file->csv.count && !file->is_csv_used && !file->is_part;
    const char *const unused =
        file->split && !format->takes_split   ? "--split is for TFF's ClientData"
        : file->table && !format->takes_table ? "a table's name is for SQLite files"
        : needs_csv && !format->takes_csv     ? "--csv is for CSV"
                                              : NULL;
    if (!unused) return fc_csv_options_check(file->csv, err);
    return fc_fail(err, FC_ERR_INPUT, "%s: %s, but this is read as %s", fc_source_name(file),
                   unused, format->names[0]);
}

static fc_status refuse_use(const fc_client_source *file, const fc_file_format *format,
                            fc_error *err) {
    if (format->read_rows)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: %s needs --client-column, to group rows into clients; or "
                       "--client-per-file, if each file is one",
                       fc_source_name(file), format->takes_csv ? "CSV" : "a table");
    return fc_fail(err, FC_ERR_INPUT,
                   "%s is read as %s, which holds whole clients, not rows with columns",
                   fc_source_name(file), format->names[0]);
}

fc_status fc_file_format_find(const fc_client_source *file, fc_format_use use,
                              const fc_file_format **out, fc_error *err) {
    const bool wants_rows = use == FC_READS_ROWS;
    *out = file->reader ? file->reader : choose(file, use);
    if (*out) return check_options(file, *out, err);
    const fc_file_format *other = choose(file, wants_rows ? FC_READS_CLIENTS : FC_READS_ROWS);
    if (other) return refuse_use(file, other, err);
    if (file->format)
        return fc_fail(err, FC_ERR_INPUT, "%s is not a format of clients: use %s",
                       fc_quote(fc_bytes_of(file->format)).text,
                       fc_file_format_names(FC_READS_CLIENTS_OR_ROWS).text);
    *out = fc_file_format_named(wants_rows ? "csv" : "jsonl", use);
    return check_options(file, *out, err);
}

fc_place_name fc_file_format_place(const fc_file_format *format, const fc_client_source *file,
                                   size_t place) {
    fc_place_name name;
    const int size = snprintf(name.text, sizeof name.text / 2, "%s: ", fc_source_name(file));
    name.file_size = FC_MIN((size_t)size, sizeof name.text / 2 - 1);
    char *rest = name.text + name.file_size;
    if (format->name_place)
        format->name_place(file, place, rest, sizeof name.text / 2);
    else
        snprintf(rest, sizeof name.text / 2, "%s %zu", format->has_lines ? "line" : "record",
                 place);
    return name;
}

fc_bytes fc_file_format_stem(const char *name) {
    fc_bytes stem = fc_file_name_without_compression(name);
    char *plain = fc_strndup(name, stem.size);
    const char *extension = fc_file_format_extension(plain);
    if (extension && strlen(extension) < stem.size) stem.size -= strlen(extension);
    free(plain);
    return stem;
}
