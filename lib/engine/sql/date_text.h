/* Dates and times that have only one meaning, but that SQLite does not read as they are spelled. */
#ifndef FC_ENGINE_SQL_DATE_TEXT_H
#define FC_ENGINE_SQL_DATE_TEXT_H

#include "base/buffer.h"

enum { FC_SQL_DATE_TEXT_SIZE = 64 };

/* Writes a date whose year comes first, with any time and zone, as SQLite spells it:
 * "2024/1/2 3:04:05 +01" becomes "2024-01-02 03:04:05+01:00". Gives false for any other text. It
 * leaves checking the numbers to SQLite. */
bool fc_sql_respell_date(const char *text, char out[FC_SQL_DATE_TEXT_SIZE]);

/* Why a text that begins with a date, year first, names no moment; or NULL. SQLite itself would
 * take February 30 for a day in March. */
const char *fc_sql_date_fault(const char *text);

/* What to do about a text with digits that SQLite does not read, and that is no number. */
const char *fc_sql_date_advice(const char *text);

#endif
