/* The clients of a run or of a new data set. */
#ifndef FEDCAST_CLIENTS_H
#define FEDCAST_CLIENTS_H

#include <fedcast/progress.h>
#include <fedcast/value.h>

/* They are streamed from files, an Arrow stream or a function, or are added one by one and held in
 * memory: one of the four. For one thread at a time. Setters copy their arguments, a text of NULL
 * restores the default, and all is checked when the clients are read. */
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

/* Of the Arrow C stream interface, whose declarations each program has from its own source. */
struct ArrowArrayStream;

/* Fills in a stream, which fedcast reads in batches and releases. A failure ends the reading. */
typedef fc_status (*fc_arrow_opener)(void *context, struct ArrowArrayStream *out, fc_error *err);

/* With a client column the stream's rows are grouped into clients; without, each is a client, with
 * the columns `client_id` and `data`. `open` is called once for each use of the clients, on that
 * thread, and not while another stream of the run is open. */
FC_API void fc_clients_set_arrow_opener(fc_clients *clients, fc_arrow_opener open, void *context);

/* Gives the next client, whose data must be assignable to `type`, or leaves *data NULL at the end.
 * Both stay the caller's, and must last until the next call. A failure ends the reading. */
typedef fc_status (*fc_client_reader)(void *context, const fc_type *type, fc_str *client_id,
                                      const fc_value **data, fc_error *err);

/* `next` is called on the thread that uses the clients. */
FC_API void fc_clients_set_reader(fc_clients *clients, fc_client_reader next, void *context);

/* Reads all of the files or the stream, and gives the type that `init --from` would. The clients'
 * own type plays no part. The caller owns *out. */
FC_API fc_status fc_clients_guess_type(const fc_clients *clients, fc_type **out, fc_error *err);

/* The first client's data. The caller owns *out. FC_ERR_INPUT also: there is none. */
FC_API fc_status fc_clients_first(const fc_clients *clients, fc_value **out, fc_error *err);

/* For those two and fc_data_add. A run has handlers of its own. */
FC_API void fc_clients_set_progress_handler(fc_clients *clients, fc_progress_handler handler,
                                            void *context);
FC_API void fc_clients_set_remark_handler(fc_clients *clients,
                                          void (*handler)(void *context, const char *text),
                                          void *context);

#endif
