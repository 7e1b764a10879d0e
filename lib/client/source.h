/* Reading the clients that a user names, for a run, a part or a data set alike. */
#ifndef FC_CLIENT_SOURCE_H
#define FC_CLIENT_SOURCE_H

#include "client/submit.h"

/* Delivers the submission's clients as fc_clients_read does, wherever they come from. `queue` is
 * the one that they are for. The submission need not have a job. */
fc_status fc_source_read(fc_queue *queue, const fc_submission *submission,
                         const fc_client_sink *sink, fc_error *err);

#endif
