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

/* As in 03:04+01:00[Europe/Oslo], where the offset has said all that matters. */
static void skip_zone_name(respelling *date) {
    const char *end = *date->at == '[' ? strchr(date->at, ']') : NULL;
    if (end) date->at = end + 1;
}

static bool copy_day(respelling *date) {
    skip_spaces(date);
    if (count_digits(date) != 4) return false;
    copy(date, 4);
    for (int part = 0; part < 2; part++) {
        if (!copy_part(date, "-/.", '-')) return false;
    }
    return true;
}

static bool has_time(const respelling *date) {
    return date->at[0] && isdigit((unsigned char)date->at[1]);
}

bool fc_sql_respell_date(const char *text, char out[FC_SQL_DATE_TEXT_SIZE]) {
    respelling date = {text, out};
    if (!copy_day(&date)) return false;
    if (has_time(&date)) {
        if (!copy_time(&date)) return false;
        skip_spaces(&date);
        const char *zone = date.at;
        if ((*date.at == '+' || *date.at == '-') && !copy_offset(&date)) return false;
        skip_spaces(&date);
        skip_utc(&date);
        if (date.at != zone) skip_zone_name(&date);
    }
    skip_spaces(&date);
    *date.out = '\0';
    return !*date.at;
}

static int two_digits(const char *at) {
    return (at[0] - '0') * 10 + (at[1] - '0');
}

static int days_in_month(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && is_leap);
}

const char *fc_sql_date_fault(const char *text) {
    char out[FC_SQL_DATE_TEXT_SIZE] = "";
    if (!copy_day(&(respelling){text, out})) return NULL;
    const int year = two_digits(out) * 100 + two_digits(out + 2);
    const int month = two_digits(out + 5), day = two_digits(out + 8);
    if (year == 0 && month == 0 && day == 0)
        return "there is no such day; if it stands for a missing date, make it NULL with nullif()";
    if (month < 1 || month > 12) return "there is no such month; the order is year, month, day";
    return day < 1 || day > days_in_month(year, month) ? "that month has no such day" : NULL;
}

const char *fc_sql_date_advice(const char *text) {
    char out[FC_SQL_DATE_TEXT_SIZE] = "";
    if (strstr(text, ":59:60"))
        return "SQLite has no leap seconds; replace() ':59:60' with ':59:59'";
    if (copy_day(&(respelling){text, out}))
        return "a time goes up to 23:59:59, and a zone needs an offset, as in 2024-01-31 "
               "23:59:00+01:00";
    return "the order of day and month is known only in a date such as 2024-01-31 "
           "23:59:00+01:00; put its parts in that order with substr()";
}
