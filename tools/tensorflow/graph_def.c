#include "graph_def.h"

#include "base/memory.h"
#include "values/protobuf.h"

/* Field numbers, from tensorflow/core/framework. */
enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1 };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3, NAME = 1 };
enum { NODE_OP = 2, NODE_INPUT = 3, NODE_ATTRIBUTE = 5, ENTRY_VALUE = 2 };
enum { VALUE_LIST = 1, VALUE_TEXT = 2, VALUE_FUNCTION = 10, LIST_FUNCTION = 9 };

static bool next(fc_wire *message, uint64_t number, fc_bytes *payload) {
    for (fc_proto_field field; fc_proto_next_field(message, &field);) {
        *payload = field.payload;
        if (field.number == number) return true;
    }
    return false;
}

static fc_bytes first(fc_bytes message, uint64_t number) {
    fc_wire in = fc_wire_over(message);
    fc_bytes payload;
    return next(&in, number, &payload) ? payload : (fc_bytes){0};
}

static void add_nodes(fc_bytes owner, uint64_t number, fc_bytes function, fc_buffer *nodes) {
    fc_wire in = fc_wire_over(owner);
    for (fc_bytes node; next(&in, number, &node);)
        *FC_PUSH(fc_graph_node, nodes) =
            (fc_graph_node){function, first(node, NAME), first(node, NODE_OP), node};
}

static int compare_names(fc_bytes a, fc_bytes b) {
    if (a.size == b.size && a.size > 0) return memcmp(a.data, b.data, a.size);
    return (a.size > b.size) - (a.size < b.size);
}

static int compare_nodes(const void *left, const void *right) {
    const fc_graph_node *a = left, *b = right;
    const int order = compare_names(a->function, b->function);
    return order ? order : compare_names(a->name, b->name);
}

fc_graph_def fc_graph_def_read(fc_bytes bytes) {
    fc_buffer nodes = {0};
    add_nodes(bytes, GRAPH_NODE, (fc_bytes){0}, &nodes);
    fc_wire library = fc_wire_over(first(bytes, GRAPH_LIBRARY));
    for (fc_bytes function; next(&library, LIBRARY_FUNCTION, &function);)
        add_nodes(function, FUNCTION_NODE, first(first(function, FUNCTION_SIGNATURE), NAME),
                  &nodes);
    const fc_graph_def graph = {FC_ITEMS(fc_graph_node, &nodes),
                                FC_ITEM_COUNT(fc_graph_node, &nodes)};
    if (graph.count) qsort(graph.nodes, graph.count, sizeof *graph.nodes, compare_nodes);
    return graph;
}

void fc_graph_def_free(fc_graph_def *graph) {
    free(graph->nodes);
}

void fc_graph_def_add_inputs(const fc_graph_def *graph, const fc_graph_node *node,
                             bool or_waits_for, fc_buffer *positions) {
    fc_wire in = fc_wire_over(node->definition);
    for (fc_bytes input; next(&in, NODE_INPUT, &input) && input.size > 0;) {
        const bool waits = input.data[0] == '^';
        if (waits && !or_waits_for) continue;
        const uint8_t *colon = memchr(input.data, ':', input.size);
        const size_t end = colon ? (size_t)(colon - input.data) : input.size;
        const fc_graph_node key = {.function = node->function,
                                   .name = {input.data + waits, end - waits}};
        const fc_graph_node *found =
            bsearch(&key, graph->nodes, graph->count, sizeof key, compare_nodes);
        if (found) *FC_PUSH(size_t, positions) = (size_t)(found - graph->nodes);
    }
}

static fc_bytes attribute(const fc_graph_node *node, const char *name) {
    fc_wire in = fc_wire_over(node->definition);
    for (fc_bytes entry; next(&in, NODE_ATTRIBUTE, &entry);) {
        if (fc_bytes_equal(first(entry, NAME), fc_bytes_of(name))) return first(entry, ENTRY_VALUE);
    }
    return (fc_bytes){0};
}

uint64_t fc_graph_node_number(const fc_graph_node *node, const char *name, uint64_t otherwise) {
    fc_wire value = fc_wire_over(attribute(node, name));
    const bool is_number = value.left > 0 && (fc_proto_get_varint(&value) & 7) == FC_PROTO_VARINT;
    return is_number ? fc_proto_get_varint(&value) : otherwise;
}

fc_bytes fc_graph_node_text(const fc_graph_node *node, const char *name) {
    return first(attribute(node, name), VALUE_TEXT);
}

static bool names_function(fc_bytes message, uint64_t number, fc_bytes function) {
    fc_wire in = fc_wire_over(message);
    for (fc_bytes named; next(&in, number, &named);) {
        if (fc_bytes_equal(first(named, NAME), function)) return true;
    }
    return false;
}

bool fc_graph_node_calls(const fc_graph_node *node, fc_bytes function) {
    fc_wire in = fc_wire_over(node->definition);
    for (fc_bytes entry; next(&in, NODE_ATTRIBUTE, &entry);) {
        const fc_bytes value = first(entry, ENTRY_VALUE);
        if (names_function(value, VALUE_FUNCTION, function) ||
            names_function(first(value, VALUE_LIST), LIST_FUNCTION, function))
            return true;
    }
    return fc_bytes_equal(node->op, function);
}
