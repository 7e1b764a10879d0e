/* The exporter's .fcgraph file: the bytes "FCTF", then in Avro's binary encoding
 *
 *   long           version
 *   string         the computation's type
 *   long           1 if state survives in a session, so that each call needs a new one; else 0
 *   bytes          a GraphDef
 *   array<string>  operations to run one after another, before the fetches
 *   array<string>  feeds: the call's seed (an int64), then the parameter as in feeds.h
 *   array<string>  fetches: the result as in fetches.h
 *
 * Feeds and fetches name operations, and mean their first output. */
#ifndef FC_TENSORFLOW_GRAPH_FILE_H
#define FC_TENSORFLOW_GRAPH_FILE_H

#include "base/buffer.h"

#include <fedcast/type.h>

typedef struct fc_graph_file {
    bool keeps_state;
    fc_bytes graph_def;
    fc_buffer steps, feeds, fetches; /* fc_bytes */
} fc_graph_file;

/* `content` is borrowed. Free the file even after a failure.
 * FC_ERR_INPUT: it is damaged, of another version, or was exported with another type. */
fc_status fc_graph_file_read(fc_bytes content, const fc_type *type, fc_graph_file *file,
                             fc_error *err);
void fc_graph_file_free(fc_graph_file *file);

#endif
