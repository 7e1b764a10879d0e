/* A caller's function as a source of clients. */
#ifndef FC_API_CLIENT_READER_H
#define FC_API_CLIENT_READER_H

#include "formats/source.h"

#include <fedcast/clients.h>

typedef struct fc_client_reader_call {
    fc_client_reader next;
    void *context;
} fc_client_reader_call;

/* Makes `source` read from `reader`, which it borrows. */
void fc_client_reader_give(const fc_client_reader_call *reader, fc_client_source *source);

#endif
