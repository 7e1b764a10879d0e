/* An Arrow stream that a program hands over, as a source of clients or rows. */
#ifndef FC_FORMATS_ARROW_STREAM_H
#define FC_FORMATS_ARROW_STREAM_H

#include "formats/arrow/abi.h"
#include "formats/source.h"

/* Makes `source` read `stream`, which it borrows. Reading its rows releases it, and a later reading
 * is FC_ERR_INPUT. */
void fc_arrow_stream_give(struct ArrowArrayStream *stream, fc_client_source *source);

#endif
