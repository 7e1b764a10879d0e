#include "formats/csv/guess.h"

#include "base/text.h"
#include "formats/csv/cells.h"
#include "formats/csv/list_guess.h"
#include "formats/csv/number.h"
#include "formats/field_guess.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* A column is text for certain once its words outnumber its other cells by this many. */
enum { DECISIVE_WORDS = 100 };
enum { VALUES_PER_STRAY_WORD = 10, FEWEST_TELEPHONE_DIGITS = 7 };

typedef struct cell_place {
    size_t line; /* 0 if there is no such cell. */
    fc_quoted cell;
} cell_place;

typedef struct column_tally {
    size_t cells;                                  /* Rows may end before an unnamed column. */
    size_t numbers, bools, specials, lists, words; /* The specials are nan and inf. */
    size_t missing;                                /* If the column is not text. */
    size_t gaps; /* Cells such as "-", which are missing only if --csv null says so. */
    bool is_text, has_missing_text, has_nan;
    bool has_na;        /* R's mark for a missing value of any type. */
    fc_type *list_type; /* Holds each of the lists. */
    bool needs_float, has_fraction, has_negative;
    bool has_plus;       /* +49 is a code, unless the column has other signs of being numbers. */
    bool may_be_code;    /* So are 12E3 and 170 123 456, unless it has fractions. */
    bool has_huge_whole; /* A whole number that float64 would change. */
    bool proves_point, proves_comma;
    bool breaks_count; /* Some cell is not its row's number, which would be `next_number`. */
    uint64_t next_number;
    cell_place gap, comma, rounded, not_utf8, misquoted;
} column_tally;

struct fc_csv_tally {
    size_t width, rows, first_line, next_line;
    bool comma_is_usual, first_row_is_words;
    const fc_csv_options *options;
    fc_csv_list_guesser lists;
    column_tally *columns;
};

fc_csv_tally *fc_csv_tally_new(size_t width, uint8_t separator, const fc_csv_options *options) {
    fc_csv_tally *tally = fc_alloc(1, sizeof *tally);
    *tally = (fc_csv_tally){.width = width,
                            .comma_is_usual =
                                options->decimal ? options->decimal == ',' : separator == ';',
                            .options = options,
                            .columns = fc_alloc(width, sizeof *tally->columns)};
    return tally;
}

void fc_csv_tally_free(fc_csv_tally *tally) {
    for (size_t i = 0; i < tally->width; i++)
        fc_type_free(tally->columns[i].list_type);
    fc_csv_list_guesser_free(&tally->lists);
    free(tally->columns);
    free(tally);
}

static void note_first(cell_place *place, size_t line, fc_bytes cell) {
    if (!place->line) *place = (cell_place){line, fc_quote(cell)};
}

static void add_word(column_tally *column, fc_bytes cell, size_t line) {
    static const char *const truths[] = {"true", "false", NULL};
    static const char *const gaps[] = {"#N/A", "<NA>", "None", "-", "?", ".", NULL};
    double special;
    if (fc_csv_is_one_of(cell, truths)) {
        column->bools++;
    } else if (fc_number_from_word(cell, &special)) {
        column->specials++;
        column->has_nan |= isnan(special);
    } else {
        *(fc_csv_is_one_of(cell, gaps) ? &column->gaps : &column->words) += 1;
        note_first(&column->gap, line, cell);
        column->is_text = column->words > column->numbers + column->bools + DECISIVE_WORDS;
    }
}

/* Copies the digits before any exponent, without the zeros at either end. Gives their count. */
static int copy_significant(fc_bytes text, char *digits) {
    int count = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++) {
        if (text.data[i] >= (count ? '0' : '1') && text.data[i] <= '9')
            digits[count++] = (char)text.data[i];
    }
    while (count > 0 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return count;
}

/* Whether the nearest float64 gives these digits back, or they are how programs print a float. */
static bool survives_float64(const fc_decimal *number, bool has_exponent) {
    const uint64_t too_many = UINT64_C(1000000000000000);
    if (!has_exponent && number->digits < too_many && number->exponent > DBL_MIN_10_EXP &&
        number->exponent <= 0)
        return true;
    double value;
    if (!fc_decimal_store(number, FC_FLOAT64, &value)) return false;
    if (value == 0) return number->digits == 0;
    if (has_exponent && number->has_point && !number->inexact) return true;
    if (fabs(value) < (double)too_many && number->digits < 100 * too_many) return true;

    char digits[FC_MAX_NUMBER_CHARS + 1], printed[FC_MAX_NUMBER_CHARS + 16];
    const int count = copy_significant(number->text, digits);
    snprintf(printed, sizeof printed, "%.*e", count - 1, value);
    copy_significant(fc_bytes_of(printed), printed);
    return strcmp(printed, digits) == 0;
}

static bool has_byte(fc_bytes text, char byte) {
    return memchr(text.data, byte, text.size) != NULL;
}

static void add_number(column_tally *column, const fc_decimal *number, fc_bytes cell, size_t line) {
    const fc_bytes text = number->text;
    const size_t sign = text.data[0] == '-' || text.data[0] == '+';
    const bool has_exponent = has_byte(text, 'e') || has_byte(text, 'E');
    const bool is_whole = !number->has_point && !has_exponent;
    int64_t integer;
    column->numbers++;
    column->is_text |= text.size > sign + 1 && text.data[sign] == '0' &&
                       text.data[sign + 1] >= '0' && text.data[sign + 1] <= '9';
    column->is_text |= is_whole && !fc_decimal_store(number, FC_INT64, &integer);
    column->needs_float |= !is_whole;
    column->has_fraction |= number->has_point;
    column->has_negative |= number->negative;
    column->has_plus |= text.data[0] == '+';
    column->is_text |= is_whole && text.data[0] == '+' && text.size > FEWEST_TELEPHONE_DIGITS;
    if (has_exponent && !number->has_point) {
        const fc_bytes unsigned_text = {text.data + sign, text.size - sign};
        column->may_be_code |= !has_byte(unsigned_text, '-') && !has_byte(unsigned_text, '+');
    }
    if (column->has_huge_whole || survives_float64(number, has_exponent)) return;
    column->has_huge_whole = is_whole || has_exponent;
    note_first(&column->rounded, line, cell);
}

/* A number with marks between thousands or a decimal comma, or else no number. */
static __attribute__((noinline)) void add_unusual(const fc_csv_tally *tally, column_tally *column,
                                                  fc_bytes cell, size_t line) {
    char plain[FC_MAX_NUMBER_CHARS + 1], mark;
    fc_decimal number;
    if (!fc_csv_scan_number(cell, plain, &number, &mark)) {
        add_word(column, cell, line);
        return;
    }
    add_number(column, &number, cell, line);
    column->needs_float |= number.text.size != cell.size;
    column->proves_point |= mark == '.' && number.has_point;
    column->proves_comma |= mark == ',';
    const char given = tally->options->decimal;
    column->is_text |= given && mark && mark != given;
    if (has_byte(cell, ',') && !tally->comma_is_usual && !given)
        note_first(&column->comma, line, cell);
    if (number.has_point) return;

    size_t points = 0;
    for (size_t i = 0; i < cell.size; i++)
        points += cell.data[i] == '.';
    /* Telephone numbers have spaces, and addresses such as 192.168.100.200 points. */
    column->is_text |= cell.data[0] == '+' && has_byte(cell, ' ');
    column->may_be_code |= has_byte(cell, ' ') || points > (tally->comma_is_usual ? 2 : 0);
}

/* Most cells are a few digits, perhaps with a point among them, and need no closer look. */
static bool add_short_number(column_tally *column, fc_bytes cell, bool may_begin_part) {
    if (cell.size == 0 || cell.size > DBL_DIG) return false;
    size_t points = 0;
    uint64_t value = 0;
    for (size_t i = 0; i < cell.size; i++) {
        const uint8_t digit = (uint8_t)(cell.data[i] - '0');
        if (digit < 10)
            value = value * 10 + digit;
        else if (cell.data[i] != '.' || i == 0 || points++)
            return false;
    }
    if (cell.data[0] == '0' && cell.size > 1 && cell.data[1] != '.') return false;
    column->numbers++;
    column->breaks_count |=
        points || (value != column->next_number && !(may_begin_part && value <= 1));
    column->next_number = value + 1;
    if (points) column->needs_float = column->has_fraction = column->proves_point = true;
    return true;
}

static void add_filled(fc_csv_tally *tally, column_tally *column, fc_bytes cell, size_t line) {
    fc_decimal number;
    if (cell.data[0] == '[' &&
        fc_csv_list_guess(&tally->lists, cell, &column->list_type, &column->has_huge_whole)) {
        column->lists++;
    } else if (fc_decimal_scan_whole(cell, &number) &&
               !(number.has_point && tally->options->decimal == ',')) {
        add_number(column, &number, cell, line);
        column->proves_point |= number.has_point;
    } else {
        add_unusual(tally, column, cell, line);
    }
}

static void add_cell(fc_csv_tally *tally, const fc_csv_splitter *row, size_t index) {
    const fc_csv_options *options = tally->options;
    column_tally *column = &tally->columns[index];
    const fc_bytes cell = fc_csv_cell(row, index);
    column->cells++;
    const bool is_ordinary = !column->is_text && !fc_csv_options_is_null(options, cell) &&
                             !(options->decimal == ',' && has_byte(cell, '.'));
    if (is_ordinary && add_short_number(column, cell, row->line != tally->next_line)) return;
    column->breaks_count = true;
    const bool is_missing_text = fc_csv_is_missing_text(options, cell, fc_csv_is_bare(row, index));
    column->has_missing_text |= is_missing_text;
    if (!is_missing_text && !fc_text_is_utf8(cell)) note_first(&column->not_utf8, row->line, cell);
    if (fc_csv_is_misquoted(row, index)) note_first(&column->misquoted, row->line, cell);
    column->has_na |= fc_bytes_equal(cell, fc_bytes_of("NA")) && fc_csv_is_bare(row, index);
    if (column->is_text) return;
    if (!fc_csv_is_missing_value(options, cell)) {
        add_filled(tally, column, fc_csv_trim(cell), row->line);
        return;
    }
    column->missing++;
}

void fc_csv_tally_add(fc_csv_tally *tally, const fc_csv_splitter *row) {
    const size_t width = FC_MIN(tally->width, row->count);
    for (size_t i = 0; i < width; i++)
        add_cell(tally, row, i);
    tally->next_line = row->next_line;
    if (tally->rows++ > 0) return;
    tally->first_line = row->line;
    tally->first_row_is_words = width > 1;
    for (size_t i = 0; i < width; i++)
        tally->first_row_is_words &= tally->columns[i].words > 0;
}

size_t fc_csv_tally_line_of_names(const fc_csv_tally *tally) {
    for (size_t i = 0; tally->first_row_is_words && tally->rows > 2 && i < tally->width; i++) {
        if (tally->columns[i].numbers == tally->rows - 1) return tally->first_line;
    }
    return 0;
}

/* Of the cells other than gaps. */
static fc_dtype likely_dtype(const column_tally *column) {
    const size_t values = column->numbers + column->bools;
    const bool few_words =
        column->words * VALUES_PER_STRAY_WORD <= values || (column->words == 1 && values > 1);
    if (column->is_text || column->lists || values == 0 || !few_words) return FC_STR;
    if (column->bools) return column->numbers || column->specials ? FC_STR : FC_BOOL;
    if (!column->has_fraction &&
        (column->may_be_code || (column->has_plus && !column->has_negative)))
        return FC_STR;
    if (!column->needs_float && !column->specials) return FC_INT64;
    return column->has_huge_whole ? FC_STR : FC_FLOAT64;
}

/* Why a column that looks like `dtype` is text after all, or NULL. The caller frees it. */
static char *explain_text(const column_tally *column, fc_dtype dtype, const char *file,
                          fc_bytes name) {
    const bool commas_part_thousands = column->proves_point && !column->proves_comma;
    const cell_place *cause = &column->gap;
    const char *advice = "if that is a missing value, say so with --csv null=TEXT";
    if (!cause->line && !commas_part_thousands) {
        cause = &column->comma;
        advice = "if that is a number, give --csv decimal=, or --csv decimal=.";
    }
    if (!cause->line && dtype == FC_FLOAT64) {
        cause = &column->rounded;
        advice = "a type that you give overrides this";
    }
    if (!cause->line) return NULL;
    return fc_format("%s: line %zu: column %s is kept as text, because %s would not hold %s as it "
                     "is; %s",
                     file, cause->line, fc_quote(name).text, fc_dtype_name(dtype), cause->cell.text,
                     advice);
}

static fc_type *new_scalar(fc_dtype dtype) {
    fc_type *type = NULL;
    fc_error impossible;
    fc_type_new_tensor(dtype, NULL, 0, &type, &impossible);
    return type;
}

static void choose_type(const column_tally *column, size_t rows, const char *file, fc_bytes name,
                        fc_field_guess *guess) {
    const bool is_lists = column->list_type && column->lists + column->missing == rows;
    fc_dtype dtype = likely_dtype(column);
    if (dtype != FC_STR) guess->remark = explain_text(column, dtype, file, name);
    if (guess->remark) dtype = FC_STR;
    fc_type *plain = is_lists ? fc_type_copy(column->list_type) : new_scalar(dtype);
    fc_error impossible;
    if (is_lists || dtype != FC_STR ? column->missing > 0 || column->has_nan
                                    : column->has_missing_text)
        fc_type_new_optional(plain, &guess->type, &impossible);
    else
        guess->type = fc_type_copy(plain);
    if (column->has_huge_whole && fc_type_dtype(plain) == FC_INT64)
        guess->long_integers = fc_type_copy(plain);
    fc_type_free(plain);
}

/* Why no type holds the column, or NULL. The caller frees it. */
static char *explain_unreadable(const column_tally *column, const char *file, fc_bytes name) {
    fc_error cause;
    if (column->misquoted.line)
        fc_csv_refuse_misquoted(&cause);
    else if (column->not_utf8.line)
        fc_error_set(&cause, "%s is not UTF-8; save the file as UTF-8", column->not_utf8.cell.text);
    else
        return NULL;
    return fc_format("%s: line %zu: column %s: %s", file,
                     column->misquoted.line ? column->misquoted.line : column->not_utf8.line,
                     fc_quote(name).text, cause.message);
}

/* A NUL becomes another control character, which matches the same fields. */
static char *copy_name(fc_bytes name) {
    char *text = fc_alloc(name.size + 1, 1);
    for (size_t i = 0; i < name.size; i++)
        text[i] = (char)(name.data[i] ? name.data[i] : 1);
    return text;
}

/* The remark goes to the column of numbers, since the text may be the client column. */
static void remark_on_na(const fc_csv_tally *tally, const char *file, fc_field_guess *guesses) {
    if (fc_csv_options_is_null(tally->options, fc_bytes_of("NA"))) return;
    fc_field_guess *text = NULL, *numbers = NULL;
    for (size_t i = tally->width; i-- > 0;) {
        if (!tally->columns[i].has_na || !guesses[i].type) continue;
        if (fc_type_dtype(guesses[i].type) == FC_STR)
            text = &guesses[i];
        else
            numbers = &guesses[i];
    }
    if (!text || !numbers) return;
    numbers->remark = fc_format("%s: NA is a missing value in column %s, but a text in column %s; "
                                "if it is missing there too, add --csv null=NA",
                                file, fc_quote(fc_bytes_of(numbers->name)).text,
                                fc_quote(fc_bytes_of(text->name)).text);
}

void fc_csv_tally_fields(const fc_csv_tally *tally, const char *file,
                         const fc_column_names *columns, fc_buffer *guesses) {
    if (!tally->rows) return;
    const size_t first = FC_ITEM_COUNT(fc_field_guess, guesses);
    for (size_t i = 0; i < tally->width; i++) {
        column_tally whole = tally->columns[i], *column = &whole;
        whole.missing += tally->rows - whole.cells;
        whole.has_missing_text |= whole.cells < tally->rows;
        const fc_bytes name = fc_column_names_at(columns, i);
        fc_field_guess *guess = FC_PUSH(fc_field_guess, guesses);
        *guess = (fc_field_guess){.name = copy_name(name),
                                  .has_no_value = column->missing == tally->rows,
                                  .is_row_numbers = !column->breaks_count ||
                                                    column->missing + column->gaps == tally->rows};
        guess->remark = explain_unreadable(column, file, name);
        if (!guess->remark && !guess->has_no_value)
            choose_type(column, tally->rows, file, name, guess);
    }
    remark_on_na(tally, file, FC_ITEMS(fc_field_guess, guesses) + first);
}
