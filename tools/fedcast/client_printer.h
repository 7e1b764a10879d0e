/* Prints the inputs and the result of a client that is computed alone, as one JSON object. */
#ifndef FC_TOOL_CLIENT_PRINTER_H
#define FC_TOOL_CLIENT_PRINTER_H

#include "replay/replay.h"

/* Starts as {0}, but for its first member. */
typedef struct fc_client_printer {
    bool prints_all; /* Otherwise large tensors and long sequences are summarised. */
    bool has_begun;
} fc_client_printer;

/* A member at a time, so that the inputs are out before the client's code can crash. */
void fc_client_printer_show(void *printer, const fc_client_value *value);
void fc_client_printer_end(const fc_client_printer *printer);

#endif
