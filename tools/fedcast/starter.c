#include "starter.h"

#include "base/memory.h"
#include "engine/sql/form.h"
#include "formats/json/value.h"

/* In the templates, @ and a letter stand for a text that depends on the client's columns. */
enum {
    DATA_TYPE = 'T',
    ENGINE = 'E',
    SQL_TABLE = 'F',
    SQL_VALUE = 'V',
    C_PATH = 'P',
    C_ROWS = 'R',
    C_SKIP = 'S',
    C_VALUE = 'C',
    PYTHON_VALUES = 'Y',
    SLOTS = 128,
};

#define C_OPENING                                                                                  \
    "#include <fedcast/native.h>\n"                                                                \
    "\n"                                                                                           \
    "static fc_in find_column(fc_in in) {\n"                                                       \
    "    return @P;\n"                                                                             \
    "}\n"                                                                                          \
    "\n"                                                                                           \
    "static double value_at(fc_in column, size_t i) {\n"                                           \
    "    return (double)@C;\n"                                                                     \
    "}\n"                                                                                          \
    "\n"

#define PYTHON_OPENING "import numpy as np\n\n\ndef values_of(data):\n@Y\n\n"

typedef struct form_templates {
    const char *job, *server, *sql, *c, *python;
} form_templates;

static const form_templates broadcast = {
    .job = "{\n"
           "  \"format\": 1,\n"
           "  \"form\": \"broadcast\",\n"
           "  \"client_processing\": {\n"
           "    \"type\": \"(<server=<threshold=float64>,data=@T> -> "
           "<count=int64,mean=float64?,above=int64>)\",\n"
           "    @E\n"
           "  }\n"
           "}\n",
    .server = "{\"threshold\": 20}\n",
    .sql = "-- Runs once for each client. `data` holds its rows, and `server` is server.json.\n"
           "SELECT count(@V) AS count,\n"
           "       avg(@V) AS mean,\n"
           "       count(*) FILTER (WHERE @V > server.threshold) AS above\n"
           "FROM @F, server\n",
    .c = C_OPENING
    "/* Runs once for each client. `data` holds its rows, and `server` is server.json. */\n"
    "FC_EXPORT(client);\n"
    "void client(fc_in in, fc_out out) {\n"
    "    const fc_in server = fc_in_field(in, \"server\");\n"
    "    const double threshold = fc_in_float64(fc_in_field(server, \"threshold\")).data[0];\n"
    "    const fc_in column = find_column(in);\n"
    "\n"
    "    double sum = 0;\n"
    "    int64_t count = 0, above = 0;\n"
    "    for (size_t i = 0; i < @R; i++) {\n"
    "@S        const double value = value_at(column, i);\n"
    "        sum += value;\n"
    "        count++;\n"
    "        above += value > threshold;\n"
    "    }\n"
    "    fc_out_int64(fc_out_field(out, \"count\")).data[0] = count;\n"
    "    if (count > 0)\n"
    "        fc_out_float64(fc_out_field(out, \"mean\")).data[0] = sum / (double)count;\n"
    "    else\n"
    "        fc_out_missing(fc_out_field(out, \"mean\"));\n"
    "    fc_out_int64(fc_out_field(out, \"above\")).data[0] = above;\n"
    "}\n",
    .python = PYTHON_OPENING "def client(server, data):\n"
                             "    \"\"\"Runs once for each client. `data` holds its rows, and "
                             "`server` is server.json.\"\"\"\n"
                             "    values = values_of(data)\n"
                             "    return {\n"
                             "        \"count\": len(values),\n"
                             "        \"mean\": values.mean() if len(values) else None,\n"
                             "        \"above\": (values > server[\"threshold\"]).sum(),\n"
                             "    }\n",
};

static const form_templates mapreduce = {
    .job = "{\n"
           "  \"format\": 1,\n"
           "  \"form\": \"mapreduce\",\n"
           "  \"work\": {\n"
           "    \"type\": \"(<data=@T,state=<estimate=float64>> -> "
           "<value=float64,weight=int64>)\",\n"
           "    @E\n"
           "  },\n"
           "  \"aggregate\": \"mean\",\n"
           "  \"update\": {\n"
           "    \"type\": \"(<state=<estimate=float64>,error=float64> -> "
           "<state=<estimate=float64>,output=<estimate=float64,error=float64>>)\",\n"
           "    \"engine\": \"sql\",\n"
           "    \"query\": {\n"
           "      \"state\": \"SELECT estimate + value / 2 AS estimate FROM state, error\",\n"
           "      \"output\": \"SELECT estimate, value AS error FROM state, error\"\n"
           "    }\n"
           "  }\n"
           "}\n",
    .server = "{\"estimate\": 0}\n",
    .sql = "-- In each round, each client says how far its mean lies from the server's estimate.\n"
           "-- `update`, in job.json, moves the estimate by half the weighted mean of these.\n"
           "SELECT coalesce(avg(@V) - state.estimate, 0) AS value,\n"
           "       count(@V) AS weight\n"
           "FROM @F, state\n",
    .c = C_OPENING
    "/* In each round, each client says how far its mean lies from the server's estimate.\n"
    " * `update`, in job.json, moves the estimate by half the weighted mean of these. */\n"
    "FC_EXPORT(client);\n"
    "void client(fc_in in, fc_out out) {\n"
    "    const fc_in state = fc_in_field(in, \"state\");\n"
    "    const double estimate = fc_in_float64(fc_in_field(state, \"estimate\")).data[0];\n"
    "    const fc_in column = find_column(in);\n"
    "\n"
    "    double sum = 0;\n"
    "    int64_t count = 0;\n"
    "    for (size_t i = 0; i < @R; i++) {\n"
    "@S        sum += value_at(column, i);\n"
    "        count++;\n"
    "    }\n"
    "    const double error = count > 0 ? sum / (double)count - estimate : 0;\n"
    "    fc_out_float64(fc_out_field(out, \"value\")).data[0] = error;\n"
    "    fc_out_int64(fc_out_field(out, \"weight\")).data[0] = count;\n"
    "}\n",
    .python = PYTHON_OPENING
    "def client(data, state):\n"
    "    \"\"\"In each round, each client says how far its mean lies from the server's estimate.\n"
    "\n"
    "    `update`, in job.json, moves the estimate by half the weighted mean of these.\n"
    "    \"\"\"\n"
    "    values = values_of(data)\n"
    "    error = values.mean() - state[\"estimate\"] if len(values) else 0.0\n"
    "    return {\"value\": error, \"weight\": len(values)}\n",
};

static void append_json_content(fc_buffer *out, const char *text) {
    fc_buffer quoted = {0};
    fc_json_write_string(fc_bytes_of(text), &quoted);
    fc_buffer_append(out, quoted.data + 1, quoted.size - 2);
    fc_buffer_free(&quoted);
}

/* A text counts as its size in bytes. */
static void describe_in_sql(const fc_averaged *averaged, fc_buffer *slots) {
    fc_buffer *table = &slots[SQL_TABLE], *value = &slots[SQL_VALUE];
    if (strcmp(averaged->table, "data") == 0)
        fc_buffer_append_text(table, "data");
    else
        fc_sql_append_name(table, averaged->table);
    if (!averaged->column) {
        fc_buffer_append_text(value, "1");
        return;
    }
    const bool is_text = averaged->dtype == FC_STR;
    fc_buffer_printf(value, "%s%s.", is_text ? "length(CAST(" : "", fc_buffer_text(table));
    fc_sql_append_name(value, averaged->column);
    if (is_text) fc_buffer_append_text(value, " AS BLOB))");
}

static void describe_in_c(const fc_averaged *averaged, fc_buffer *slots) {
    fc_buffer_append_text(&slots[C_PATH], averaged->c_path);
    fc_buffer_append_text(&slots[C_ROWS], averaged->is_vector
                                              ? "(size_t)fc_in_shape(column, &(size_t){0})[0]"
                                              : "column.count");
    if (averaged->is_optional)
        fc_buffer_append_text(&slots[C_SKIP],
                              "        if (fc_in_is_missing(column, i)) continue;\n");
    const char *column = averaged->is_optional ? "fc_in_or_zeros(column)" : "column";
    if (!averaged->column)
        fc_buffer_append_text(&slots[C_VALUE], "1");
    else if (averaged->dtype == FC_STR)
        fc_buffer_printf(&slots[C_VALUE], "fc_in_text(%s, i).size", column);
    else
        fc_buffer_printf(&slots[C_VALUE], "fc_in_%s(%s).data[i]", fc_dtype_name(averaged->dtype),
                         column);
}

static void describe_in_python(const fc_averaged *averaged, fc_buffer *slots) {
    fc_buffer *body = &slots[PYTHON_VALUES];
    const char *path = averaged->python_path;
    if (!averaged->column) {
        fc_buffer_printf(body, "    return np.ones(%s)\n", path);
        return;
    }
    if (averaged->is_optional)
        fc_buffer_printf(body,
                         "    present = np.ma.compressed(%s)\n"
                         "    cells = [cell for cell in present if cell is not None]\n",
                         path);
    else
        fc_buffer_printf(body, "    cells = np.ravel(%s)\n", path);
    fc_buffer_printf(body, "    return np.array(%s, np.float64)\n",
                     averaged->dtype == FC_STR ? "[len(cell.encode()) for cell in cells]"
                                               : "cells");
}

static void add_file(fc_buffer *files, const char *name, const char *template, fc_buffer *slots) {
    fc_buffer text = {0};
    for (const char *at = template; *at; at++) {
        if (*at == '@')
            fc_buffer_append_text(&text, fc_buffer_text(&slots[(uint8_t) * ++at]));
        else
            *FC_PUSH(char, &text) = *at;
    }
    *FC_PUSH(fc_starter_file, files) = (fc_starter_file){name, fc_strdup(fc_buffer_text(&text))};
    fc_buffer_free(&text);
}

void fc_starter_add_files(fc_form form, fc_starter_engine engine, const fc_type *data_type,
                          const fc_averaged *averaged, fc_buffer *files) {
    const form_templates *templates = form == FC_FORM_BROADCAST ? &broadcast : &mapreduce;
    const struct {
        const char *file, *template, *keys;
    } engines[] = {
        [FC_STARTER_SQL] = {"client.sql", templates->sql,
                            "\"engine\": \"sql\", \"file\": \"client.sql\""},
        [FC_STARTER_NATIVE] = {FC_STARTER_SOURCE, templates->c,
                               "\"engine\": \"native\", \"library\": \"" FC_STARTER_LIBRARY
                               "\", \"symbol\": \"client\""},
        [FC_STARTER_PYTHON] =
            {"job.py", templates->python,
             "\"engine\": \"python\", \"file\": \"job.py\", \"function\": \"client\""},
    };
    fc_buffer slots[SLOTS] = {{0}};
    describe_in_sql(averaged, slots);
    describe_in_c(averaged, slots);
    describe_in_python(averaged, slots);
    append_json_content(&slots[DATA_TYPE], fc_type_compact(data_type));
    fc_buffer_append_text(&slots[ENGINE], engines[engine].keys);

    add_file(files, FC_STARTER_SERVER, templates->server, slots);
    add_file(files, engines[engine].file, engines[engine].template, slots);
    add_file(files, "job.json", templates->job, slots);
    for (size_t i = 0; i < SLOTS; i++)
        fc_buffer_free(&slots[i]);
}
