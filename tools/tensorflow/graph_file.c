#include "graph_file.h"

#include "base/text.h"
#include "graph_def.h"
#include "repeatable.h"
#include "values/wire.h"

#include <inttypes.h>

#define MAGIC "FCTF"
#define VERSION 2
#define MAX_DRAW_WORDS (1 << 24)

static void read_names(fc_wire *in, fc_buffer *names) {
    for (size_t count; (count = fc_wire_get_block(in));) {
        while (count--)
            *FC_PUSH(fc_bytes, names) = fc_wire_get_bytes(in);
    }
}

static bool has_in_place_op(fc_bytes graph_def) {
    static const char prefix[] = "Inplace";
    fc_graph_def graph = fc_graph_def_read(graph_def);
    bool found = false;
    for (size_t i = 0; !found && i < graph.count; i++) {
        const fc_bytes op = graph.nodes[i].op;
        found = op.size >= strlen(prefix) && memcmp(op.data, prefix, strlen(prefix)) == 0;
    }
    fc_graph_def_free(&graph);
    return found;
}

fc_status fc_graph_file_read(fc_bytes content, const fc_type *type, fc_graph_file *file,
                             fc_error *err) {
    *file = (fc_graph_file){0};
    fc_wire in = fc_wire_over(content);
    if (!fc_bytes_equal(fc_wire_get_fixed(&in, strlen(MAGIC)), fc_bytes_of(MAGIC)))
        return fc_fail(err, FC_ERR_INPUT, "the graph file was not written by fedcast.export");
    const int64_t version = fc_wire_get_long(&in);
    if (!in.broken && (version < 1 || version > VERSION))
        return fc_fail(err, FC_ERR_INPUT,
                       "the graph file has version %" PRId64 ", and this fedcast reads 1 to %d",
                       version, VERSION);
    const fc_bytes exported_type = fc_wire_get_bytes(&in);
    file->keeps_state = fc_wire_get_long(&in) != 0;
    file->is_version_1 = version == 1;
    file->draw_words = file->is_version_1 ? 1 : (size_t)fc_wire_get_long(&in);
    file->graph_def = fc_wire_get_bytes(&in);
    read_names(&in, &file->steps);
    read_names(&in, &file->feeds);
    read_names(&in, &file->fetches);
    if (!fc_wire_finished(&in) || file->draw_words < 1 || file->draw_words > MAX_DRAW_WORDS)
        return fc_fail(err, FC_ERR_INPUT, "the graph file is damaged; export it again");
    /* Tensors are bound by position, so fields that had changed places would go unnoticed. */
    if (!fc_bytes_equal(exported_type, fc_bytes_of(fc_type_compact(type))))
        return fc_fail(err, FC_ERR_INPUT, "the graph was exported with another type: %s",
                       fc_quote(exported_type).text);
    file->writes_to_feeds = has_in_place_op(file->graph_def);
    return file->is_version_1 ? fc_repeatable_check(file->graph_def, err) : FC_OK;
}

void fc_graph_file_free(fc_graph_file *file) {
    fc_buffer_free(&file->steps);
    fc_buffer_free(&file->feeds);
    fc_buffer_free(&file->fetches);
}
