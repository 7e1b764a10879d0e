/* The clients of a run or of a new data set. */
#ifndef FEDCAST_CLIENTS_H
#define FEDCAST_CLIENTS_H

#include <fedcast/value.h>

/* They come from files, which are streamed, or are added one by one and held in memory. For one
 * thread at a time. Setters copy their arguments, a text of NULL restores the default, and all is
 * checked when the clients are read. */
typedef struct fc_clients fc_clients;

/* `type` is that of one client's data. The caller owns *out. FC_ERR_INPUT: it is no data type. */
FC_API fc_status fc_clients_new(const fc_type *type, fc_clients **out, fc_error *err);
FC_API void fc_clients_free(fc_clients *clients); /* Accepts NULL. */

/* FC_ERR_INPUT: the id or the type is wrong. */
FC_API fc_status fc_clients_add(fc_clients *clients, const char *client_id, const fc_value *data,
                                fc_error *err);

/* As --clients and --csv KEY=VALUE, which may be repeated. */
FC_API void fc_clients_add_file(fc_clients *clients, const char *path);
FC_API void fc_clients_add_csv_option(fc_clients *clients, const char *key, const char *value);

/* As --clients-format, --client-column, --client-per-file, --clients-table and --split. */
FC_API void fc_clients_set_format(fc_clients *clients, const char *name);
FC_API void fc_clients_set_column(fc_clients *clients, const char *name);
FC_API void fc_clients_set_one_per_file(fc_clients *clients, bool one_per_file);
FC_API void fc_clients_set_table(fc_clients *clients, const char *name);
FC_API void fc_clients_set_split(fc_clients *clients, const char *name);

/* As --skip-missing-ids. */
FC_API void fc_clients_set_skip_missing_ids(fc_clients *clients, bool skip);

/* For the "file" kafka:TOPIC: as --clients-schema, which may be repeated, and --clients-keep. */
FC_API void fc_clients_add_schema(fc_clients *clients, const char *file);
FC_API void fc_clients_set_keep(fc_clients *clients, const char *which);

#endif
