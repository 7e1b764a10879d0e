#include "status/plan.h"

#include "base/text.h"
#include "engine/registry.h"
#include "job/privacy.h"

#include <inttypes.h>

/* The plan's nodes are the stages and these two. */
enum { SUBMIT = FC_STAGE_COUNT, RESULTS };
enum { DOT_LINE_BYTES = 72 };

typedef struct flow {
    int from, to;
    fc_topic topic;
    const char *step; /* Or NULL. */
    const char *content;
    const fc_type *type; /* Or NULL. */
} flow;

typedef struct plan {
    const fc_job *job;
    const fc_stage *const *stages;
    fc_buffer flows;  /* flow */
    const char *step; /* Whose flows are being added, or NULL. */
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
    [FC_STAGE_MAP] = PART(CLIENT) | PART(ACCUMULATE) | PART(FIRST_CLIENT_STATE) | FOLD_PARTS,
    [FC_STAGE_COLLECT] = PART(MERGE) | PART(REPORT) | PART(WRITE_BACK) | PART(UPDATE) | PART(STOP) |
                         PART(SERVER_RESULT) | FOLD_PARTS,
};

static void add_flow(plan *p, int from, int to, fc_topic topic, const char *content,
                     const fc_type *type) {
    *FC_PUSH(flow, &p->flows) = (flow){from, to, topic, p->step, content, type};
}

static void lower_step(plan *p, const fc_step *step) {
    p->step = step->name;
    add_flow(p, SUBMIT, FC_STAGE_MAP, FC_TOPIC_CLIENTS, "each client's data", step->data_type);
    add_flow(p, FC_STAGE_CONTEXT, FC_STAGE_FANOUT, FC_TOPIC_CONTEXTS, "context",
             step->context_type);
    if (step->select) {
        add_flow(p, FC_STAGE_MAP, FC_STAGE_SELECT, FC_TOPIC_REQUESTS, "distinct keys", NULL);
        add_flow(p, FC_STAGE_SELECT, FC_STAGE_MAP, FC_TOPIC_SLICES, "each key's slice",
                 step->select->slice_type);
    }
    if (fc_step_asks_about_clients(step)) {
        const char *answer = fc_step_takes_kept(step) ? "each client's kept value"
                             : step->own_type         ? "each client's state"
                                                      : "which were skipped";
        add_flow(p, FC_STAGE_MAP, FC_STAGE_SELECT, FC_TOPIC_REQUESTS, "clients' ids", NULL);
        add_flow(p, FC_STAGE_SELECT, FC_STAGE_MAP, FC_TOPIC_SLICES, answer, step->own_type);
    }
    if (step->keeps)
        add_flow(p, FC_STAGE_MAP, FC_STAGE_SELECT, FC_TOPIC_BLOBS, "what each client keeps",
                 step[1].own_type);
    if (fc_step_gives_client_state(step))
        add_flow(p, FC_STAGE_MAP, FC_STAGE_SELECT, FC_TOPIC_BLOBS, "each client's new state",
                 p->job->client_state_type);
    add_flow(p, FC_STAGE_MAP, FC_STAGE_COLLECT, FC_TOPIC_PARTIALS,
             step->fold ? "each shard's aggregate of" : "each client's result", step->result_type);
    if (step->select && step->parts[FC_PART_WRITE_BACK])
        add_flow(p, FC_STAGE_COLLECT, FC_STAGE_SELECT, FC_TOPIC_BLOBS, "each trained row",
                 step->select->slice_type);
    if (fc_step_is_before(step))
        add_flow(p, FC_STAGE_COLLECT, FC_STAGE_CONTEXT, FC_TOPIC_ROUNDS, "for the next step",
                 step[1].state_type);
    p->step = NULL;
}

/* The caller frees its flows. */
static plan lower(const fc_job *job, const fc_stage *const *stages) {
    const bool reduces = fc_job_has_rounds(job);
    plan p = {.job = job, .stages = stages};
    add_flow(&p, SUBMIT, FC_STAGE_CONTEXT, FC_TOPIC_ROUNDS, "server data", job->server_type);
    add_flow(&p, FC_STAGE_FANOUT, FC_STAGE_MAP, FC_TOPIC_TASKS, "a task for each shard", NULL);
    for (size_t i = 0; i < job->step_count; i++)
        lower_step(&p, &job->steps[i]);
    add_flow(&p, FC_STAGE_COLLECT, FC_STAGE_FANOUT, FC_TOPIC_CONTEXTS, "checkpoints", NULL);
    if (reduces)
        add_flow(&p, FC_STAGE_COLLECT, FC_STAGE_CONTEXT, FC_TOPIC_ROUNDS,
                 job->form == FC_FORM_STEPS ? "the next step's state" : "the next round's state",
                 job->server_type);
    add_flow(&p, FC_STAGE_COLLECT, RESULTS, FC_TOPIC_OUTPUT,
             reduces ? "each round's output" : "each client's result", job->output_type);
    if (fc_job_server_result(job))
        add_flow(&p, FC_STAGE_COLLECT, RESULTS, FC_TOPIC_OUTPUT, "the server's result",
                 fc_job_server_result(job));
    return p;
}

static bool has_node(const plan *p, int node) {
    return node != FC_STAGE_SELECT || fc_job_any_step(p->job, fc_step_asks_select);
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

static void end_flow_line(fc_buffer *out, const flow *f) {
    if (f->step) fc_buffer_printf(out, "%s: ", f->step);
    end_line(out, f->content, f->type);
}

static void list_part(const fc_step *step, fc_part part, const char *indent, fc_buffer *out) {
    const fc_computation_spec *spec = step->parts[part];
    if (!spec) return;
    fc_buffer_printf(out, "%s%s ", indent, step->part_names[part]);
    char *engine = fc_format("(%s):", fc_engine_of(spec)->name);
    end_line(out, engine, spec->type);
    free(engine);
}

static void begin_built_in(const fc_step *step, const char *indent, fc_buffer *out) {
    fc_buffer_printf(out, "%s%s%s", indent, step->name ? step->name : "", step->name ? "." : "");
}

static bool runs_part(int node, fc_part part) {
    return parts_of_node[node] & (1u << part);
}

static void list_work_of_step(const fc_step *step, int node, const char *indent, fc_buffer *out) {
    const char *aggregate = step->fold ? fc_aggregate_names[step->fold->aggregate] : NULL;
    if (node == FC_STAGE_MAP) list_part(step, FC_PART_CLIENT_KEYS, indent, out);
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (!runs_part(node, part) || fc_part_is_shared(part)) continue;
        if (part == FC_PART_ZERO && aggregate) {
            begin_built_in(step, indent, out);
            fc_buffer_printf(out, "%s (built in%s)\n", aggregate,
                             fc_step_privacy(step) ? ", private" : "");
        }
        list_part(step, part, indent, out);
    }
    const bool looks_up =
        node == FC_STAGE_SELECT || (node == FC_STAGE_COLLECT && step->parts[FC_PART_WRITE_BACK]);
    if (!looks_up || !fc_step_has_lookup(step)) return;
    const char *table = step->select->lookup_table;
    begin_built_in(step, indent, out);
    fc_buffer_printf(out, "lookup (%s%s): ", table ? "table" : "query",
                     step->select->default_slice ? ", with a default" : "");
    end_line(out, table ? table : step->select->lookup_query, NULL);
}

/* Appends a line, starting with `indent`, for each thing that the node computes. */
static void list_work(const plan *p, int node, const char *indent, fc_buffer *out) {
    for (size_t i = 0; i < p->job->step_count; i++)
        list_work_of_step(&p->job->steps[i], node, indent, out);
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (runs_part(node, part) && fc_part_is_shared(part))
            list_part(p->job->steps, part, indent, out);
    }
}

static void list_steps(const fc_job *job, fc_buffer *out) {
    fc_buffer_append_text(out, "A round runs ");
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        fc_buffer_printf(out, "%s%s", step > job->steps ? ", then " : "", step->name);
        if (step->every > 1) fc_buffer_printf(out, " (every %" PRId64 " rounds)", step->every);
    }
    fc_buffer_append_text(out, ".\n");
}

void fc_plan_write_text(const fc_job *job, const fc_stage *const *stages, fc_buffer *out) {
    plan p = lower(job, stages);
    if (job->form == FC_FORM_STEPS || job->step_count > 1) {
        list_steps(job, out);
        fc_buffer_append_text(out, "\n");
    }
    for (const int *node = node_order; *node != RESULTS; node++) {
        if (!has_node(&p, *node)) continue;
        fc_buffer_printf(out, "%s\n", node_name(&p, *node));
        list_work(&p, *node, "  runs    ", out);
        for (size_t i = 0; i < FC_ITEM_COUNT(flow, &p.flows); i++) {
            const flow *f = &FC_ITEMS(flow, &p.flows)[i];
            if (f->from != *node) continue;
            fc_buffer_printf(out, "  writes  %-8s -> %-7s  ", fc_topic_name(f->topic),
                             node_name(&p, f->to));
            end_flow_line(out, f);
        }
    }
    fc_buffer_append_text(out, "\nLarge values go through blobs, progress through runs, and "
                               "heartbeats through events.\n");
    fc_buffer_free(&p.flows);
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
    plan p = lower(job, stages);
    fc_buffer lines = {0};
    fc_buffer_append_text(out, "digraph plan {\n"
                               "  node [shape=box, fontname=Helvetica, fontsize=11];\n"
                               "  edge [fontname=Helvetica, fontsize=9];\n");
    if (job->form == FC_FORM_STEPS || job->step_count > 1) {
        list_steps(job, &lines);
        fc_buffer_append_text(out, "  graph [fontname=Helvetica, ");
        append_dot_label(&lines, out);
        fc_buffer_append_text(out, "];\n");
    }
    for (const int *node = node_order; node < node_order + FC_COUNT_OF(node_order); node++) {
        if (!has_node(&p, *node)) continue;
        fc_buffer_printf(out, "  %s [style=%s, ", node_name(&p, *node),
                         *node < FC_STAGE_COUNT ? "rounded" : "dashed");
        end_line(&lines, node_name(&p, *node), NULL);
        list_work(&p, *node, "  ", &lines);
        append_dot_label(&lines, out);
        fc_buffer_append_text(out, "];\n");
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(flow, &p.flows); i++) {
        const flow *f = &FC_ITEMS(flow, &p.flows)[i];
        fc_buffer_printf(out, "  %s -> %s [", node_name(&p, f->from), node_name(&p, f->to));
        fc_buffer_printf(&lines, " %s: ", fc_topic_name(f->topic));
        end_flow_line(&lines, f);
        append_dot_label(&lines, out);
        fc_buffer_append_text(out, "];\n");
    }
    fc_buffer_append_text(out, "}\n");
    fc_buffer_free(&lines);
    fc_buffer_free(&p.flows);
}
