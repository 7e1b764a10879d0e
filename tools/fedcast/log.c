#include "log.h"

#include "cli.h"
#include "formats/json/value.h"

#include <time.h>

static const char *const level_names[] = {"info", "warning", "error"};

typedef struct stamp {
    char text[40];
} stamp;

static stamp now(void) {
    const int64_t now_ms = fc_wall_ms();
    const time_t seconds = now_ms / 1000;
    struct tm utc;
    stamp result;
    const size_t size =
        strftime(result.text, sizeof result.text, "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(result.text + size, sizeof result.text - size, ".%03dZ", (int)(now_ms % 1000));
    return result;
}

static void write_text(void *context, fc_log_level level, const char *stage, const char *run,
                       const char *text) {
    (void)context;
    flockfile(stderr);
    fc_cli_print_line(stderr, "%s %s stage=%s%s%s %s", now().text, level_names[level], stage,
                      run ? " run=" : "", run ? run : "", text);
    funlockfile(stderr);
}

static void write_json(void *context, fc_log_level level, const char *stage, const char *run,
                       const char *text) {
    (void)context;
    fc_buffer line = {0};
    fc_buffer_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"stage\":\"%s\",", now().text,
                     level_names[level], stage);
    if (run) fc_buffer_printf(&line, "\"run\":\"%s\",", run);
    fc_buffer_append_text(&line, "\"message\":");
    fc_json_write_string(fc_bytes_of(text), &line);
    fc_buffer_append_text(&line, "}\n");
    fputs(fc_buffer_text(&line), stderr);
    fc_buffer_free(&line);
}

fc_log fc_log_to_stderr(fc_log_format format) {
    return (fc_log){.write = format == FC_LOG_JSON ? write_json : write_text};
}
