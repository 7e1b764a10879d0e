/* What the rest of the C API needs of an fc_clients. */
#ifndef FC_API_CLIENTS_H
#define FC_API_CLIENTS_H

#include "api/client_reader.h"
#include "api/watcher.h"
#include "client/submit.h"
#include "formats/arrow/stream.h"

#include <fedcast/clients.h>

struct fc_clients {
    fc_client_source source;              /* But for its lists. */
    fc_buffer texts, paths, csv, schemas; /* char * */
    fc_column *ids, *data;
    fc_arrow_producer arrow;
    fc_client_reader_call reader;
    fc_progress_listener progress;
    fc_remarks remarks;
};

fc_clients *fc_clients_of_checked_type(const fc_type *type);

/* Names them in the submission, which then borrows from `clients`. With no file and no data set, it
 * gets those that were added, even if they are none. */
fc_status fc_clients_give(const fc_clients *clients, fc_submission *submission, fc_error *err);

/* The same outside a run, with the clients' own handlers. It begins the watcher. */
fc_status fc_clients_give_alone(const fc_clients *clients, fc_watcher *watcher,
                                fc_submission *submission, fc_error *err);

bool fc_clients_are_named(const fc_clients *clients); /* By any of the four ways. */

/* Makes those that are added from now on have this type. False if some were added as another. */
bool fc_clients_change_type(fc_clients *clients, const fc_type *type);

#endif
