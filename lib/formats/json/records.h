/* One JSON value as a whole client or as a row: a line of a file, or a record of a topic. */
#ifndef FC_FORMATS_JSON_RECORDS_H
#define FC_FORMATS_JSON_RECORDS_H

#include "formats/json/members.h"

typedef struct fc_json_records fc_json_records;

/* For objects {"client_id": ..., "data": ...}. Borrows the columns. */
fc_json_records *fc_json_records_of_clients(fc_column *ids, fc_column *data);

/* For objects with a key for each field of `rows`, and for the id unless `ids` is NULL. With no
 * ids, a record may also be the bare value. Borrows the columns. */
fc_json_records *fc_json_records_of_rows(fc_column *ids, const char *client_column,
                                         fc_column *rows);
void fc_json_records_free(fc_json_records *records); /* Accepts NULL. */

/* Adds a row to each column from `text`, which is one value on any number of lines; or adds
 * nothing, and FC_ERR_INPUT names the field. Ids are not checked. */
fc_status fc_json_records_parse(fc_json_records *records, fc_bytes text, fc_error *err);

/* The same from the scanner's next value. A failure is for fc_json_locate, and may leave rows. */
fc_status fc_json_records_scan(fc_json_records *records, fc_json_scanner *scanner, fc_error *err);

/* Notes which fields the records so far had. */
void fc_json_records_note(const fc_json_records *records, fc_field_notes *notes);

/* The members of a whole client, and the error for an object that lacks one. */
enum { FC_JSON_CLIENT_DATA, FC_JSON_CLIENT_ID };
fc_json_members *fc_json_members_of_client(void);
fc_status fc_json_refuse_client(const fc_json_members *members, fc_error *err);

/* A string, or a whole number as its digits. Borrowed until the scanner is next used. */
fc_status fc_json_scan_id(fc_json_scanner *scanner, fc_bytes *id, fc_error *err);

#endif
