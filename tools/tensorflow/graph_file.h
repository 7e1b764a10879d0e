/* The exporter's .fcgraph file: the bytes "FCTF", then in Avro's binary encoding
 *
 *   long           version, 2
 *   string         the computation's type
 *   long           1 if state survives in a session, so that each call needs a new one; else 0
 *   long           how many words each call draws (fc_calls_draw)
 *   bytes          a GraphDef
 *   array<string>  operations to run one after another, before the fetches
 *   array<string>  feeds: the call's seed (an int64), its draw (int64[words]), then the parameter
 *                  as in feeds.h
 *   array<string>  fetches: the result as in fetches.h
 *
 * Feeds and fetches name operations, and mean their first output.
 *
 * Version 1 has no count of words. Its one feed before the parameter is the first word, an int64.
 */
#ifndef FC_TENSORFLOW_GRAPH_FILE_H
#define FC_TENSORFLOW_GRAPH_FILE_H

#include "base/buffer.h"

#include <fedcast/type.h>

typedef struct fc_graph_file {
    bool is_version_1, keeps_state;
    bool writes_to_feeds; /* It may: InplaceAdd and its like change their input, whoever owns it. */
    size_t draw_words;
    fc_bytes graph_def;
    fc_buffer steps, feeds, fetches; /* fc_bytes */
} fc_graph_file;

/* `content` is borrowed. Free the file even after a failure.
 * FC_ERR_INPUT: it is damaged, of another version, exported with another type, or not repeatable.
 */
fc_status fc_graph_file_read(fc_bytes content, const fc_type *type, fc_graph_file *file,
                             fc_error *err);
void fc_graph_file_free(fc_graph_file *file);

#endif
