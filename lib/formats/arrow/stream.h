/* An Arrow stream that a program hands over, as a source of clients or rows. */
#ifndef FC_FORMATS_ARROW_STREAM_H
#define FC_FORMATS_ARROW_STREAM_H

#include "formats/arrow/abi.h"
#include "formats/source.h"

typedef struct fc_arrow_producer {
    fc_status (*open)(void *context, struct ArrowArrayStream *out, fc_error *err);
    void *context;
} fc_arrow_producer;

/* Makes `source` read from `producer`, which it borrows. */
void fc_arrow_stream_give(const fc_arrow_producer *producer, fc_client_source *source);

#endif
