#include "engine/sql/date_text.h"

#include <ctype.h>
#include <strings.h>

enum { MOST_DECIMALS = 18 };

typedef struct respelling {
    const char *at;
    char *out;
} respelling;

static void skip_spaces(respelling *date) {
    date->at += strspn(date->at, " ");
}

static size_t count_digits(const respelling *date) {
    return strspn(date->at, "0123456789");
}

static void copy(respelling *date, size_t size) {
    date->out = mempcpy(date->out, date->at, size);
    date->at += size;
}

/* Takes one of `marks` and one or two digits, and writes `mark` and two digits. */
static bool copy_part(respelling *date, const char *marks, char mark) {
    if (!*date->at || !strchr(marks, *date->at)) return false;
    date->at++;
    const size_t digits = count_digits(date);
    if (digits < 1 || digits > 2) return false;
    *date->out++ = mark;
    if (digits == 1) *date->out++ = '0';
    copy(date, digits);
    return true;
}

static bool copy_time(respelling *date) {
    if (!copy_part(date, " Tt", ' ') || !copy_part(date, ":", ':')) return false;
    if (*date->at != ':') return true;
    if (!copy_part(date, ":", ':')) return false;
    if (*date->at != '.' && *date->at != ',') return true;
    date->at++;
    *date->out++ = '.';
    const size_t digits = count_digits(date);
    if (digits > MOST_DECIMALS) return false;
    /* SQLite rounds to milliseconds, which would carry 23:59:59.999999 into the next day, and in
     * the year 9999 out of its range. */
    const size_t kept = strncmp(date->at, "999", 3) == 0 ? 3 : digits;
    copy(date, kept);
    date->at += digits - kept;
    return true;
}

/* +05, +0530 or +05:30. */
static bool copy_offset(respelling *date) {
    copy(date, 1);
    const size_t digits = count_digits(date);
    if (digits != 2 && digits != 4) return false;
    copy(date, 2);
    const bool has_colon = *date->at == ':';
    date->at += has_colon;
    *date->out++ = ':';
    if (count_digits(date) == 2)
        copy(date, 2);
    else if (has_colon)
        return false;
    else
        date->out = stpcpy(date->out, "00");
    return true;
}

static void skip_utc(respelling *date) {
    if (strncasecmp(date->at, "UTC", 3) == 0 || strncasecmp(date->at, "GMT", 3) == 0)
        date->at += 3;
    else if (toupper((unsigned char)*date->at) == 'Z')
        date->at++;
}

bool fc_sql_respell_date(const char *text, char out[FC_SQL_DATE_TEXT_SIZE]) {
    respelling date = {text, out};
    skip_spaces(&date);
    if (count_digits(&date) != 4) return false;
    copy(&date, 4);
    for (int part = 0; part < 2; part++) {
        if (!copy_part(&date, "-/.", '-')) return false;
    }
    if (date.at[0] && isdigit((unsigned char)date.at[1])) {
        if (!copy_time(&date)) return false;
        skip_spaces(&date);
        if ((*date.at == '+' || *date.at == '-') && !copy_offset(&date)) return false;
        skip_spaces(&date);
        skip_utc(&date);
    }
    skip_spaces(&date);
    *date.out = '\0';
    return !*date.at;
}
