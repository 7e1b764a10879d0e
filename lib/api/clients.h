/* What the rest of the C API needs of an fc_clients. */
#ifndef FC_API_CLIENTS_H
#define FC_API_CLIENTS_H

#include "client/submit.h"

#include <fedcast/clients.h>

struct fc_clients {
    fc_client_source source;              /* But for its lists. */
    fc_buffer texts, paths, csv, schemas; /* char * */
    fc_column *ids, *data;
};

fc_clients *fc_clients_of_checked_type(const fc_type *type);

/* Names them in the submission, which then borrows from `clients`. With no file and no data set, it
 * gets those that were added, even if they are none. */
fc_status fc_clients_give(const fc_clients *clients, fc_submission *submission, fc_error *err);

/* Makes those that are added from now on have this type. False if some were added as another. */
bool fc_clients_change_type(fc_clients *clients, const fc_type *type);

#endif
