#include "formats/csv/number.h"

#include "base/text.h"
#include "formats/csv/splitter.h"
#include "values/scalar.h"

#include <strings.h>

/* A cell in ASCII, with ' ' for each of the marks that can only part thousands. */
typedef struct spelling {
    char text[FC_MAX_NUMBER_CHARS + 1];
    char *digits; /* After the sign. */
} spelling;

static bool respell(fc_bytes cell, spelling *out) {
    static const char *const replacements[][2] = {
        {"'", " "},      {"\u2019", " "}, {"\u00a0", " "},
        {"\u202f", " "}, {"\u2009", " "}, {"\u2212", "-"},
    };
    if (cell.size > FC_MAX_NUMBER_CHARS) return false;
    char *next = out->text;
    for (size_t at = 0; at < cell.size; at++, next++) {
        *next = (char)cell.data[at];
        for (size_t i = 0;
             (cell.data[at] >= 0x80 || *next == '\'') && i < FC_COUNT_OF(replacements); i++) {
            const size_t size = strlen(replacements[i][0]);
            if (size > cell.size - at || memcmp(cell.data + at, replacements[i][0], size) != 0)
                continue;
            *next = replacements[i][1][0];
            at += size - 1;
            break;
        }
        if (!*next || !strchr("0123456789.,+-eE ", *next)) return false;
    }
    *next = '\0';
    out->digits = out->text + (out->text[0] == '-' || out->text[0] == '+');
    return true;
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

/* Rewrites the number with a decimal point and no other marks. Gives false if it is not a number
 * with the decimal mark `mark`, whose thousands may be parted by one other mark. */
static bool make_plain(const spelling *number, char mark, char *plain, fc_decimal *decimal) {
    const size_t leading = count_digits(number->digits);
    const char *at = number->digits + leading, parting = *at;
    char *next = mempcpy(plain, number->text, (size_t)(at - number->text));
    if (parting == ' ' || parting == (mark == '.' ? ',' : '.')) {
        if (leading < 1 || leading > 3 || number->digits[0] == '0') return false;
        for (; *at == parting; at += 4) {
            if (count_digits(at + 1) != 3) return false;
            next = mempcpy(next, at + 1, 3);
        }
        if (*at && *at != mark) return false;
    }
    if (*at == mark) {
        *next++ = '.';
        at++;
    }
    if (strchr(at, '.')) return false;
    const fc_bytes text = {(const uint8_t *)plain, (size_t)(stpcpy(next, at) - plain)};
    return fc_decimal_scan_whole(text, decimal);
}

/* The two ways to read a cell. */
typedef struct readings {
    bool has_marks, with_point, with_comma;
    fc_decimal point, comma;
    char point_text[FC_MAX_NUMBER_CHARS + 1], comma_text[FC_MAX_NUMBER_CHARS + 1];
} readings;

static void read_both_ways(fc_bytes cell, readings *out) {
    spelling number;
    const bool spelled = respell(cell, &number);
    out->has_marks = spelled && strpbrk(number.text, ".,");
    out->with_point = spelled && make_plain(&number, '.', out->point_text, &out->point);
    out->with_comma = spelled && make_plain(&number, ',', out->comma_text, &out->comma);
}

static char mark_proved_by(const readings *both) {
    if (both->with_point == both->with_comma) return 0;
    return both->with_point ? '.' : ',';
}

char fc_csv_proved_mark(fc_bytes cell) {
    if (!memchr(cell.data, '.', cell.size) && !memchr(cell.data, ',', cell.size)) return 0;
    readings both;
    read_both_ways(fc_csv_trim(cell), &both);
    return mark_proved_by(&both);
}

bool fc_csv_scan_number(fc_bytes cell, char *plain, fc_decimal *decimal, char *proved_mark) {
    readings both;
    read_both_ways(cell, &both);
    *proved_mark = mark_proved_by(&both);
    if (!both.with_point && !both.with_comma) return false;
    const fc_bytes text = both.with_point ? both.point.text : both.comma.text;
    memcpy(plain, text.data, text.size);
    return fc_decimal_scan((fc_bytes){(const uint8_t *)plain, text.size}, decimal);
}

/* Settles `notation` for a cell that has a point or a comma. */
static fc_status choose_mark(fc_bytes cell, const readings *both, fc_csv_notation *notation,
                             fc_error *err) {
    const char proved = mark_proved_by(both);
    if (proved && notation->is_given && notation->mark != proved)
        return fc_fail(err, FC_ERR_INPUT, "%s is not a number with --csv decimal=%c",
                       fc_quote(cell).text, notation->mark);
    if (proved && notation->mark && notation->mark != proved)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s needs '%c' as the decimal mark, but other numbers have '%c'; write all "
                       "the same way, or add --csv decimal=%c if that mark parts their thousands",
                       fc_quote(cell).text, proved, notation->mark, proved);
    if (proved) {
        notation->mark = proved;
        notation->assumed = false;
    }
    if (notation->mark && !notation->assumed) return FC_OK;
    if (notation->point_is_usual && !memchr(cell.data, ',', cell.size)) {
        notation->mark = '.';
        notation->assumed = true;
        return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT,
                   "%s is ambiguous: it may be %s or %s; give the decimal mark with --csv "
                   "decimal=. or --csv decimal=,",
                   fc_quote(cell).text, both->point_text, both->comma_text);
}

static bool read_truth(fc_bytes cell, uint8_t *element) {
    static const char *const words[] = {"false", "true", "no", "yes", "f",
                                        "t",     "n",    "y",  "off", "on"};
    for (size_t i = 0; i < FC_COUNT_OF(words); i++) {
        if (cell.size != strlen(words[i]) ||
            strncasecmp((const char *)cell.data, words[i], cell.size) != 0)
            continue;
        *element = i % 2;
        return true;
    }
    return false;
}

fc_status fc_csv_read_number(fc_bytes cell, fc_dtype dtype, fc_csv_notation *notation,
                             void *element, fc_error *err) {
    double special;
    cell = fc_csv_trim(cell);
    if (dtype == FC_BOOL && read_truth(cell, element)) return FC_OK;
    if (fc_number_from_word(cell, &special) && fc_scalar_from_double(dtype, special, element))
        return FC_OK;

    readings both;
    read_both_ways(cell, &both);
    if (!both.with_point && !both.with_comma)
        return fc_fail(
            err, FC_ERR_INPUT,
            "expected %s, found %s; if that means a missing value, say so with --csv null=TEXT",
            fc_dtype_name(dtype), fc_quote(cell).text);
    const fc_status status = both.has_marks ? choose_mark(cell, &both, notation, err) : FC_OK;
    if (status != FC_OK) return status;
    const fc_decimal *decimal = notation->mark == ',' ? &both.comma : &both.point;
    if (fc_decimal_store(decimal, dtype, element)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s does not fit %s", fc_quote(cell).text,
                   fc_dtype_name(dtype));
}
