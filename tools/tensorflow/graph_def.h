/* The nodes of a serialized GraphDef, with those of its functions, which TensorFlow's C API does
 * not show. */
#ifndef FC_TENSORFLOW_GRAPH_DEF_H
#define FC_TENSORFLOW_GRAPH_DEF_H

#include "base/buffer.h"

typedef struct fc_graph_node {
    fc_bytes function; /* The name of the one that it is in; empty at the top level. */
    fc_bytes name, op;
    fc_bytes definition; /* The whole NodeDef. */
} fc_graph_node;

typedef struct fc_graph_def {
    fc_graph_node *nodes;
    size_t count;
} fc_graph_def;

/* `bytes` is borrowed. What is damaged is left out. */
fc_graph_def fc_graph_def_read(fc_bytes bytes);
void fc_graph_def_free(fc_graph_def *graph);

/* Appends, as size_t, the positions of the nodes that `node` reads and, with `or_waits_for`, of its
 * control inputs. */
void fc_graph_def_add_inputs(const fc_graph_def *graph, const fc_graph_node *node,
                             bool or_waits_for, fc_buffer *positions);

/* An integer or boolean attribute; `otherwise` if the node has none of that name. */
uint64_t fc_graph_node_number(const fc_graph_node *node, const char *name, uint64_t otherwise);
fc_bytes fc_graph_node_text(const fc_graph_node *node, const char *name); /* Empty if missing. */
bool fc_graph_node_calls(const fc_graph_node *node, fc_bytes function);

#endif
