/* Where the library sends what an operator should read. It prints nothing itself. */
#ifndef FC_BASE_LOG_H
#define FC_BASE_LOG_H

#include "base/buffer.h"

typedef enum fc_log_level { FC_LOG_INFO, FC_LOG_WARNING, FC_LOG_ERROR } fc_log_level;

/* One line. Its client's id and its text are users' bytes, of any kind. */
typedef struct fc_log_entry {
    fc_log_level level;
    const char *stage;
    const char *run, *part; /* Either may be NULL. */
    int64_t round;          /* 0 if it concerns none. */
    bool has_client;
    fc_bytes client_id;
    bool is_printed; /* By users' code. */
    fc_bytes text;
} fc_log_entry;

/* `write` is called from any thread. {0} logs nothing. */
typedef struct fc_log {
    void (*write)(void *context, const fc_log_entry *entry);
    void *context;
    const char *stage, *run; /* Borrowed. Every entry is given these. */
} fc_log;

static inline fc_log fc_log_about(fc_log log, const char *stage, const char *run) {
    return (fc_log){log.write, log.context, stage, run};
}

static inline void fc_log_write(fc_log log, fc_log_entry entry) {
    entry.stage = log.stage;
    entry.run = log.run;
    if (log.write) log.write(log.context, &entry);
}

static inline void fc_log_text(fc_log log, fc_log_level level, const char *text) {
    fc_log_write(log, (fc_log_entry){.level = level, .text = fc_bytes_of(text)});
}

#endif
