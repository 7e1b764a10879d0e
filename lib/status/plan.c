#include "status/plan.h"

#include "base/text.h"

/* The plan's nodes are the stages and these two. */
enum { SUBMIT = FC_STAGE_COUNT, RESULTS };
enum { MOST_FLOWS = 10, DOT_LINE_BYTES = 72 };

typedef struct flow {
    int from, to;
    fc_topic topic;
    const char *content;
    const fc_type *type; /* Or NULL. */
} flow;

typedef struct plan {
    const fc_job *job;
    const fc_stage *const *stages;
    flow flows[MOST_FLOWS];
    size_t flow_count;
} plan;

static const int node_order[] = {SUBMIT,          FC_STAGE_CONTEXT, FC_STAGE_FANOUT, FC_STAGE_MAP,
                                 FC_STAGE_SELECT, FC_STAGE_COLLECT, RESULTS};

#define PART(name) (1u << FC_PART_##name)

/* Both ends of an aggregation start from zero, and both need the secure sums' parameters. */
#define FOLD_PARTS                                                                                 \
    (PART(ZERO) | PART(SECURE_SUM_BITWIDTH) | PART(SECURE_SUM_MAX_INPUT) |                         \
     PART(SECURE_MODULAR_SUM_MODULUS))

/* Listed in the order of fc_part. client_keys runs before those, and so is apart. */
static const unsigned parts_of_node[RESULTS + 1] = {
    [SUBMIT] = PART(INITIALIZE),
    [FC_STAGE_CONTEXT] = PART(CONTEXT) | PART(MAX_KEY),
    [FC_STAGE_SELECT] = PART(SELECT_FN),
    [FC_STAGE_MAP] = PART(CLIENT) | PART(ACCUMULATE) | FOLD_PARTS,
    [FC_STAGE_COLLECT] = PART(MERGE) | PART(REPORT) | PART(UPDATE) | FOLD_PARTS,
};

static void add_flow(plan *p, int from, int to, fc_topic topic, const char *content,
                     const fc_type *type) {
    p->flows[p->flow_count++] = (flow){from, to, topic, content, type};
}

static plan lower(const fc_job *job, const fc_stage *const *stages) {
    const bool reduces = job->steps[0].fold != NULL;
    plan p = {.job = job, .stages = stages};
    add_flow(&p, SUBMIT, FC_STAGE_CONTEXT, FC_TOPIC_ROUNDS, "server data", job->server_type);
    add_flow(&p, SUBMIT, FC_STAGE_MAP, FC_TOPIC_CLIENTS, "each client's data",
             job->steps[0].data_type);
    add_flow(&p, FC_STAGE_CONTEXT, FC_STAGE_FANOUT, FC_TOPIC_CONTEXTS, "context",
             job->steps[0].context_type);
    add_flow(&p, FC_STAGE_FANOUT, FC_STAGE_MAP, FC_TOPIC_TASKS, "a task for each shard", NULL);
    if (job->steps[0].select) {
        add_flow(&p, FC_STAGE_MAP, FC_STAGE_SELECT, FC_TOPIC_REQUESTS, "distinct keys", NULL);
        add_flow(&p, FC_STAGE_SELECT, FC_STAGE_MAP, FC_TOPIC_SLICES, "each key's slice",
                 job->steps[0].select->slice_type);
    }
    add_flow(&p, FC_STAGE_MAP, FC_STAGE_COLLECT, FC_TOPIC_PARTIALS,
             reduces ? "each shard's aggregate of" : "each client's result",
             job->steps[0].result_type);
    add_flow(&p, FC_STAGE_COLLECT, FC_STAGE_FANOUT, FC_TOPIC_CONTEXTS, "checkpoints", NULL);
    if (reduces)
        add_flow(&p, FC_STAGE_COLLECT, FC_STAGE_CONTEXT, FC_TOPIC_ROUNDS, "the next round's state",
                 job->server_type);
    add_flow(&p, FC_STAGE_COLLECT, RESULTS, FC_TOPIC_OUTPUT,
             reduces ? "each round's output" : "each client's result", job->output_type);
    return p;
}

static bool has_node(const plan *p, int node) {
    return node != FC_STAGE_SELECT || p->job->steps[0].select;
}

static const char *node_name(const plan *p, int node) {
    if (node == SUBMIT) return "submit";
    return node == RESULTS ? "results" : p->stages[node]->name;
}

static void end_line(fc_buffer *out, const char *word, const fc_type *type) {
    fc_text_append_printable(out, fc_bytes_of(word));
    if (type) {
        fc_buffer_append_text(out, " ");
        fc_text_append_printable(out, fc_bytes_of(fc_type_compact(type)));
    }
    fc_buffer_append_text(out, "\n");
}

static void list_part(const fc_job *job, fc_part part, const char *indent, fc_buffer *out) {
    static const char *const engines[] = {"(sql):", "(native):", "(tensorflow):"};
    const fc_computation_spec *spec = job->steps[0].parts[part];
    if (!spec) return;
    fc_buffer_printf(out, "%s%s ", indent, job->steps[0].part_names[part]);
    end_line(out, engines[spec->engine], spec->type);
}

/* Appends a line, starting with `indent`, for each thing that the node computes. */
static void list_work(const plan *p, int node, const char *indent, fc_buffer *out) {
    const fc_job *job = p->job;
    const bool folds = node == FC_STAGE_MAP || node == FC_STAGE_COLLECT;
    const bool has_built_in =
        job->steps[0].fold && fc_aggregate_names[job->steps[0].fold->aggregate];
    if (node == FC_STAGE_MAP) list_part(job, FC_PART_CLIENT_KEYS, indent, out);
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (part == FC_PART_ZERO && folds && has_built_in)
            fc_buffer_printf(out, "%s%s (built in)\n", indent,
                             fc_aggregate_names[job->steps[0].fold->aggregate]);
        if (parts_of_node[node] & (1u << part)) list_part(job, part, indent, out);
    }
    if (node != FC_STAGE_SELECT || job->steps[0].parts[FC_PART_SELECT_FN]) return;
    const char *table = job->steps[0].select->lookup_table;
    fc_buffer_printf(out, "%slookup (%s%s): ", indent, table ? "table" : "query",
                     job->steps[0].select->default_slice ? ", with a default" : "");
    end_line(out, table ? table : job->steps[0].select->lookup_query, NULL);
}

void fc_plan_write_text(const fc_job *job, const fc_stage *const *stages, fc_buffer *out) {
    const plan p = lower(job, stages);
    for (const int *node = node_order; *node != RESULTS; node++) {
        if (!has_node(&p, *node)) continue;
        fc_buffer_printf(out, "%s\n", node_name(&p, *node));
        list_work(&p, *node, "  runs    ", out);
        for (const flow *f = p.flows; f < p.flows + p.flow_count; f++) {
            if (f->from != *node) continue;
            fc_buffer_printf(out, "  writes  %-8s -> %-7s  ", fc_topic_name(f->topic),
                             node_name(&p, f->to));
            end_line(out, f->content, f->type);
        }
    }
    fc_buffer_append_text(out, "\nLarge values go through blobs, progress through runs, and "
                               "heartbeats through events.\n");
}

/* Takes lines, and gives them left-aligned. Long ones are broken between characters. */
static void append_dot_label(fc_buffer *lines, fc_buffer *out) {
    fc_buffer_append_text(out, "label=\"");
    for (size_t i = 0, width = 0; i < lines->size; i++, width++) {
        const uint8_t c = lines->data[i];
        const bool follows_separator = i > 0 && strchr(", ", lines->data[i - 1]);
        const bool must_break = width >= (size_t)2 * DOT_LINE_BYTES && (c & 0xC0) != 0x80;
        if (c == '\n' || must_break || (width >= DOT_LINE_BYTES && follows_separator)) {
            /* Graphviz limits the length of one string, but joins any number. */
            fc_buffer_append_text(out, c == '\n' ? "\\l\" + \"" : "\\l\" + \"    ");
            width = 0;
        }
        if (c == '"' || c == '\\') fc_buffer_append_text(out, "\\");
        if (c != '\n') fc_buffer_append(out, &c, 1);
        if (c == '&') fc_buffer_append_text(out, "amp;");
    }
    fc_buffer_append_text(out, "\"");
    lines->size = 0;
}

void fc_plan_write_dot(const fc_job *job, const fc_stage *const *stages, fc_buffer *out) {
    const plan p = lower(job, stages);
    fc_buffer lines = {0};
    fc_buffer_append_text(out, "digraph plan {\n"
                               "  node [shape=box, fontname=Helvetica, fontsize=11];\n"
                               "  edge [fontname=Helvetica, fontsize=9];\n");
    for (const int *node = node_order; node < node_order + FC_COUNT_OF(node_order); node++) {
        if (!has_node(&p, *node)) continue;
        fc_buffer_printf(out, "  %s [style=%s, ", node_name(&p, *node),
                         *node < FC_STAGE_COUNT ? "rounded" : "dashed");
        end_line(&lines, node_name(&p, *node), NULL);
        list_work(&p, *node, "  ", &lines);
        append_dot_label(&lines, out);
        fc_buffer_append_text(out, "];\n");
    }
    for (const flow *f = p.flows; f < p.flows + p.flow_count; f++) {
        fc_buffer_printf(out, "  %s -> %s [", node_name(&p, f->from), node_name(&p, f->to));
        fc_buffer_printf(&lines, " %s: ", fc_topic_name(f->topic));
        end_line(&lines, f->content, f->type);
        append_dot_label(&lines, out);
        fc_buffer_append_text(out, "];\n");
    }
    fc_buffer_append_text(out, "}\n");
    fc_buffer_free(&lines);
}
