#include "starter.h"

#include "base/memory.h"
#include "formats/json/value.h"

/* In the templates, @ and a letter stand for a text that depends on the client's columns. */
enum { ROW_TYPE = 'T', ENGINE = 'E', SQL_VALUE = 'V', C_NAME = 'N', C_VALUE = 'C', SLOTS = 128 };

#define C_OPENING                                                                                  \
    "#include <fedcast/native.h>\n"                                                                \
    "\n"                                                                                           \
    "static double value_at(fc_in rows, size_t i) {\n"                                             \
    "    const fc_in column = fc_in_field(rows, \"@N\");\n"                                        \
    "    return (double)@C;\n"                                                                     \
    "}\n"                                                                                          \
    "\n"

typedef struct form_templates {
    const char *job, *server, *sql, *c;
} form_templates;

static const form_templates broadcast = {
    .job = "{\n"
           "  \"format\": 1,\n"
           "  \"form\": \"broadcast\",\n"
           "  \"client_processing\": {\n"
           "    \"type\": \"(<server=<threshold=float64>,data=@T*> -> "
           "<count=int64,mean=float64,above=int64>)\",\n"
           "    @E\n"
           "  }\n"
           "}\n",
    .server = "{\"threshold\": 20}\n",
    .sql = "-- Runs once for each client. `data` holds its rows, and `server` is server.json.\n"
           "SELECT count(*) AS count,\n"
           "       avg(@V) AS mean,\n"
           "       sum(@V > server.threshold) AS above\n"
           "FROM data, server\n",
    .c = C_OPENING
    "/* Runs once for each client. `data` holds its rows, and `server` is server.json. */\n"
    "FC_EXPORT(client);\n"
    "void client(fc_in in, fc_out out) {\n"
    "    const fc_in server = fc_in_field(in, \"server\");\n"
    "    const double threshold = fc_in_float64(fc_in_field(server, \"threshold\")).data[0];\n"
    "    const fc_in rows = fc_in_items(fc_in_field(in, \"data\"));\n"
    "\n"
    "    double sum = 0;\n"
    "    int64_t above = 0;\n"
    "    for (size_t i = 0; i < rows.count; i++) {\n"
    "        const double value = value_at(rows, i);\n"
    "        sum += value;\n"
    "        above += value > threshold;\n"
    "    }\n"
    "    fc_out_int64(fc_out_field(out, \"count\")).data[0] = (int64_t)rows.count;\n"
    "    fc_out_float64(fc_out_field(out, \"mean\")).data[0] = sum / (double)rows.count;\n"
    "    fc_out_int64(fc_out_field(out, \"above\")).data[0] = above;\n"
    "}\n",
};

static const form_templates mapreduce = {
    .job = "{\n"
           "  \"format\": 1,\n"
           "  \"form\": \"mapreduce\",\n"
           "  \"work\": {\n"
           "    \"type\": \"(<data=@T*,state=<estimate=float64>> -> "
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
           "SELECT avg(@V) - state.estimate AS value,\n"
           "       count(*) AS weight\n"
           "FROM data, state\n",
    .c = C_OPENING
    "/* In each round, each client says how far its mean lies from the server's estimate.\n"
    " * `update`, in job.json, moves the estimate by half the weighted mean of these. */\n"
    "FC_EXPORT(client);\n"
    "void client(fc_in in, fc_out out) {\n"
    "    const fc_in state = fc_in_field(in, \"state\");\n"
    "    const double estimate = fc_in_float64(fc_in_field(state, \"estimate\")).data[0];\n"
    "    const fc_in rows = fc_in_items(fc_in_field(in, \"data\"));\n"
    "\n"
    "    double sum = 0;\n"
    "    for (size_t i = 0; i < rows.count; i++)\n"
    "        sum += value_at(rows, i);\n"
    "    fc_out_float64(fc_out_field(out, \"value\")).data[0] = sum / (double)rows.count - "
    "estimate;\n"
    "    fc_out_int64(fc_out_field(out, \"weight\")).data[0] = (int64_t)rows.count;\n"
    "}\n",
};

static fc_dtype dtype_at(const fc_type *row, size_t index) {
    return fc_type_dtype(fc_type_child(row, index));
}

/* Integers are often ids or dates, so a float makes the better example. */
size_t fc_starter_averaged_column(const fc_type *row) {
    static const fc_dtype preferred[] = {FC_FLOAT64, FC_INT64, FC_BOOL};
    for (size_t rank = 0; rank < FC_COUNT_OF(preferred); rank++) {
        for (size_t i = 0; i < fc_type_child_count(row); i++) {
            if (dtype_at(row, i) == preferred[rank]) return i;
        }
    }
    return 0;
}

static void append_json_content(fc_buffer *out, const char *text) {
    fc_buffer quoted = {0};
    fc_json_write_string(fc_bytes_of(text), &quoted);
    fc_buffer_append(out, quoted.data + 1, quoted.size - 2);
    fc_buffer_free(&quoted);
}

static void append_escaped(fc_buffer *out, const char *text, const char *special, char escape) {
    for (; *text; text++) {
        if (strchr(special, *text)) *FC_PUSH(char, out) = escape;
        *FC_PUSH(char, out) = *text;
    }
}

/* A text counts as its size in bytes. */
static void describe_value(const char *name, fc_dtype dtype, fc_buffer *slots) {
    const bool is_text = dtype == FC_STR;
    fc_buffer_append_text(&slots[SQL_VALUE], is_text ? "length(CAST(data.\"" : "data.\"");
    append_escaped(&slots[SQL_VALUE], name, "\"", '"');
    fc_buffer_append_text(&slots[SQL_VALUE], is_text ? "\" AS BLOB))" : "\"");

    append_escaped(&slots[C_NAME], name, "\"\\?", '\\'); /* "??" may begin a trigraph. */
    if (is_text)
        fc_buffer_append_text(&slots[C_VALUE], "fc_in_text(column, i).size");
    else
        fc_buffer_printf(&slots[C_VALUE], "fc_in_%s(column).data[i]", fc_dtype_name(dtype));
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

void fc_starter_add_files(fc_form form, bool is_native, const fc_type *row, fc_buffer *files) {
    const form_templates *templates = form == FC_FORM_BROADCAST ? &broadcast : &mapreduce;
    const size_t column = fc_starter_averaged_column(row);
    fc_buffer slots[SLOTS] = {{0}};
    describe_value(fc_type_field_name(row, column), dtype_at(row, column), slots);
    append_json_content(&slots[ROW_TYPE], fc_type_compact(row));
    fc_buffer_append_text(&slots[ENGINE],
                          is_native ? "\"engine\": \"native\", \"library\": \"" FC_STARTER_LIBRARY
                                      "\", \"symbol\": \"client\""
                                    : "\"engine\": \"sql\", \"file\": \"client.sql\"");

    add_file(files, FC_STARTER_SERVER, templates->server, slots);
    if (is_native)
        add_file(files, FC_STARTER_SOURCE, templates->c, slots);
    else
        add_file(files, "client.sql", templates->sql, slots);
    add_file(files, "job.json", templates->job, slots);
    for (size_t i = 0; i < SLOTS; i++)
        fc_buffer_free(&slots[i]);
}
