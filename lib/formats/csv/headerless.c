#include "formats/csv/headerless.h"

#include "base/text.h"
#include "formats/csv/number.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 };

/* One number or several, as in 0.5, [1, 2] or NumPy's 1e-01 2e-01. */
static bool holds_numbers(const char *name) {
    static const char between[] = " \t[],;";
    bool any = false;
    for (name += strspn(name, between); *name; name += strspn(name, between)) {
        const fc_bytes word = {(const uint8_t *)name, strcspn(name, between)};
        char plain[FC_MAX_NUMBER_CHARS + 1], mark;
        fc_decimal number;
        double special;
        if (!fc_csv_scan_number(word, plain, &number, &mark) &&
            !fc_number_from_word(word, &special))
            return false;
        name += word.size;
        any = true;
    }
    return any;
}

static bool read_integer(fc_bytes text, int64_t *value) {
    return fc_number_read(text, false, FC_INT64, value) && !memchr(text.data, 'e', text.size);
}

static bool has_integer_below(const fc_csv_splitter *splitter, size_t first_column) {
    bool found = false;
    int64_t value;
    fc_csv_sample sample;
    fc_csv_sample_begin(splitter, &sample);
    while (!found && fc_csv_sample_next(&sample)) {
        for (size_t i = first_column; !found && i < sample.splitter.count; i++)
            found = read_integer(sample.splitter.cells[i], &value);
    }
    fc_csv_sample_end(&sample);
    return found;
}

static const char *name_at(const fc_csv_header *header, size_t index) {
    return (const char *)fc_csv_header_name(header, index).data;
}

/* Whether the numbers among the names, from `first` on, are ones that tables are headed by: years
 * beside a name, or the 0, 1, 2 of pandas. */
static bool numbers_are_names(const fc_csv_splitter *splitter, const fc_csv_header *header,
                              size_t first) {
    bool are_years = first > 0, are_positions = true;
    int64_t count = 0, value = 0;
    for (size_t i = first; i < fc_csv_header_width(header); i++) {
        if (!holds_numbers(name_at(header, i))) continue;
        const int64_t before = value;
        if (!read_integer(fc_bytes_of(name_at(header, i)), &value)) return false;
        are_years &= value >= FIRST_YEAR && value <= LAST_YEAR && value > before;
        are_positions &= value == count++;
    }
    if (are_positions && first > 0 && !*name_at(header, 0)) return true; /* Above an index. */
    return count > 1 && (are_years || (are_positions && !has_integer_below(splitter, first)));
}

fc_status fc_csv_refuse_headerless(const fc_csv_splitter *splitter, const fc_csv_header *header,
                                   const fc_csv_names *wanted, fc_error *err) {
    if (wanted->count == 1 && header->follows_its_like)
        return fc_fail(err, FC_ERR_INPUT,
                       "this may be the header, or a row like those above it; add --csv header=%zu "
                       "if it is the header, or --csv columns=NAME if the file has none",
                       header->line);
    if (wanted->count > 0) return FC_OK;
    size_t first = 0;
    while (first < fc_csv_header_width(header) && !holds_numbers(name_at(header, first)))
        first++;
    if (first == fc_csv_header_width(header) || numbers_are_names(splitter, header, first))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s looks like a value, so the file seems to have no header; name its columns "
                   "with --csv columns=a,b,c, or add --csv header=%zu if this is the header",
                   fc_quote(fc_csv_header_name(header, first)).text, header->line);
}
