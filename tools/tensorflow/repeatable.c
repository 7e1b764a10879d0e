#include "repeatable.h"

#include "base/memory.h"
#include "base/text.h"
#include "graph_def.h"

/* Lists of parts of ops' names, each ending in NULL. */
static const char *const never_seeded[] = {"NonDeterministicInts", "RecordInput", "Timestamp",
                                           NULL};
static const char *const seeded_by_attributes[] = {"FractionalAvgPool", "FractionalMaxPool",
                                                   "Multinomial",       "RandomCrop",
                                                   "RandomGamma",       "RandomPoisson",
                                                   "RandomShuffle",     "RandomStandardNormal",
                                                   "RandomUniform",     "SampleDistorted",
                                                   "TruncatedNormal",   "UniformCandidate",
                                                   "UnigramCandidate",  NULL};
static const char *const generators[] = {"Rng",           "StatefulRandom",  "StatefulStandard",
                                         "StatefulTrunc", "StatefulUniform", NULL};
static const char *const reshuffling[] = {"RandomDatasetV2", "ShuffleAndRepeatDataset",
                                          "ShuffleDataset", NULL};
static const char *const threaded[] = {"MapAndBatch", "ParallelFilter", "ParallelInterleave",
                                       "ParallelMap", NULL};
static const char *const readers[] = {"DatasetToSingleElement", "MakeIterator", "PartitionedCall",
                                      "ReduceDataset",          "While",        NULL};

static bool op_has(const fc_graph_node *node, const char *part) {
    return node->op.size > 0 && memmem(node->op.data, node->op.size, part, strlen(part));
}

static bool is_among(const fc_graph_node *node, const char *const *parts) {
    for (; *parts; parts++) {
        if (op_has(node, *parts)) return true;
    }
    return false;
}

static bool has_own_generator(const fc_graph_node *node) {
    return is_among(node, seeded_by_attributes) && !op_has(node, "Stateful") &&
           !op_has(node, "Stateless") && !op_has(node, "Grad");
}

static bool is_unseeded(const fc_graph_node *node) {
    return is_among(node, never_seeded) ||
           (has_own_generator(node) && !fc_graph_node_number(node, "seed", 0) &&
            !fc_graph_node_number(node, "seed2", 0));
}

static bool gives_up_order(const fc_graph_node *node) {
    static const uint8_t not_deterministic[] = {0x08, 0x00}; /* The first field of the options. */
    fc_bytes options = fc_graph_node_text(node, "serialized_options");
    options.size = FC_MIN(options.size, sizeof not_deterministic);
    return fc_graph_node_number(node, "sloppy", 0) ||
           fc_bytes_equal(fc_graph_node_text(node, "deterministic"), fc_bytes_of("false")) ||
           fc_bytes_equal(options, (fc_bytes){not_deterministic, sizeof not_deterministic});
}

static bool draws_itself(const fc_graph_node *node) {
    if (!is_among(node, reshuffling)) return is_among(node, generators) || has_own_generator(node);
    return fc_graph_node_number(node, "reshuffle_each_iteration", 1);
}

static void mark_drawing(const fc_graph_def *graph, size_t position, bool *draws,
                         fc_buffer *functions) {
    draws[position] = true;
    const fc_bytes function = graph->nodes[position].function;
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_bytes, functions); i++) {
        if (fc_bytes_equal(FC_ITEMS(fc_bytes, functions)[i], function)) return;
    }
    if (function.size) *FC_PUSH(fc_bytes, functions) = function;
}

/* For each node, whether it advances a generator, itself or in a function. The caller frees it. */
static bool *find_draws(const fc_graph_def *graph) {
    bool *draws = fc_alloc(graph->count, sizeof *draws);
    fc_buffer functions = {0};
    for (size_t i = 0; i < graph->count; i++) {
        if (draws_itself(&graph->nodes[i])) mark_drawing(graph, i, draws, &functions);
    }
    for (size_t f = 0; f < FC_ITEM_COUNT(fc_bytes, &functions); f++) {
        for (size_t i = 0; i < graph->count; i++) {
            if (!draws[i] &&
                fc_graph_node_calls(&graph->nodes[i], FC_ITEMS(fc_bytes, &functions)[f]))
                mark_drawing(graph, i, draws, &functions);
        }
    }
    fc_buffer_free(&functions);
    return draws;
}

typedef enum relation { READS_DATASET, RUNS_AFTER } relation;

static bool is_related(const fc_graph_def *graph, size_t from, relation how, size_t to) {
    bool *seen = fc_alloc(graph->count, sizeof *seen);
    fc_buffer pending = {0};
    fc_graph_def_add_inputs(graph, &graph->nodes[from], how == RUNS_AFTER, &pending);
    for (size_t i = 0; !seen[to] && i < FC_ITEM_COUNT(size_t, &pending); i++) {
        const size_t at = FC_ITEMS(size_t, &pending)[i];
        if (!seen[at] && (how == RUNS_AFTER || !is_among(&graph->nodes[at], readers)))
            fc_graph_def_add_inputs(graph, &graph->nodes[at], how == RUNS_AFTER, &pending);
        seen[at] = true;
    }
    const bool found = seen[to];
    fc_buffer_free(&pending);
    free(seen);
    return found;
}

static bool has_racing_readers(const fc_graph_def *graph, size_t dataset) {
    fc_buffer found = {0};
    bool race = false;
    for (size_t i = 0; !race && i < graph->count; i++) {
        if (!is_among(&graph->nodes[i], readers) || !is_related(graph, i, READS_DATASET, dataset))
            continue;
        for (size_t j = 0; !race && j < FC_ITEM_COUNT(size_t, &found); j++) {
            const size_t other = FC_ITEMS(size_t, &found)[j];
            race = !is_related(graph, i, RUNS_AFTER, other) &&
                   !is_related(graph, other, RUNS_AFTER, i);
        }
        *FC_PUSH(size_t, &found) = i;
    }
    fc_buffer_free(&found);
    return race;
}

static bool varies(const fc_graph_def *graph, size_t position, bool draws) {
    const fc_graph_node *node = &graph->nodes[position];
    if (is_unseeded(node) || gives_up_order(node)) return true;
    if (!draws || !op_has(node, "Dataset") || is_among(node, readers)) return false;
    return is_among(node, threaded) || has_racing_readers(graph, position);
}

fc_status fc_repeatable_check(fc_bytes graph_def, fc_error *err) {
    fc_graph_def graph = fc_graph_def_read(graph_def);
    bool *draws = find_draws(&graph);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < graph.count; i++) {
        if (varies(&graph, i, draws[i]))
            status = fc_fail(err, FC_ERR_INPUT,
                             "the graph file has version 1, in which %s gives other values when a "
                             "call is repeated; export it again",
                             fc_quote(graph.nodes[i].op).text);
    }
    free(draws);
    fc_graph_def_free(&graph);
    return status;
}
