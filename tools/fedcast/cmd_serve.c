#include "base/clock.h"
#include "commands.h"
#include "dashboard/server.h"
#include "signals.h"

enum { REFRESH_MS = 500, NAP_MS = 20 };

typedef struct serve_settings {
    fc_queue_settings queue;
    const char *listen, *token_file;
} serve_settings;

static const fc_option own_options[] = {
    {"--listen", FC_OPTION_TEXT, offsetof(serve_settings, listen), "ADDRESS:PORT",
     .fallback = "127.0.0.1:8080", .help = "where to listen; port 0 takes any free one"},
    {"--token-file", FC_OPTION_TEXT, offsetof(serve_settings, token_file), "FILE",
     .help = "holds the token that visitors must give (or set FEDCAST_TOKEN)"},
    {0},
};

/* Only a mistake that waiting cannot mend ends the command, and only at the start. */
static fc_status keep_fresh(fc_observer *observer, fc_error *err) {
    fc_status before = FC_OK;
    for (bool is_first = true; !fc_signal_count(); is_first = false) {
        const fc_status status = fc_observer_refresh(observer, err);
        if (is_first && status != FC_OK && status != FC_ERR_UNAVAILABLE) return status;
        if (status != before)
            fc_cli_print_line(stderr, "fedcast: %s",
                              status == FC_OK ? "the queue answers again" : err->message);
        before = status;
        for (int slept_ms = 0; slept_ms < REFRESH_MS && !fc_signal_count(); slept_ms += NAP_MS)
            fc_sleep_ms(NAP_MS);
    }
    return FC_OK;
}

static fc_status serve(const void *untyped, fc_words operands, fc_error *err) {
    (void)operands;
    const serve_settings *settings = untyped;
    fc_access access;
    fc_status status = fc_access_load(settings->listen, settings->token_file,
                                      getenv("FEDCAST_TOKEN"), &access, err);
    if (status != FC_OK) return status;

    fc_signals_catch();
    fc_observer *observer = fc_observer_new(&settings->queue);
    fc_server *server;
    status = fc_server_start(&access, observer, &server, err);
    if (status == FC_OK) {
        puts(fc_server_url(server));
        fflush(stdout);
        status = keep_fresh(observer, err);
    }
    fc_server_stop(server);
    fc_observer_free(observer);
    return status;
}

const fc_command fc_command_serve = {
    .name = "serve",
    .summary = "Serve a read-only dashboard, a JSON API and Prometheus metrics",
    .usage = "(--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description =
        "Prints its URL, and serves /, /api/..., /metrics and /healthz until SIGTERM.\n"
        "Anywhere but on loopback it needs a token, which a browser gives as the password\n"
        "of any user, and a program as 'Authorization: Bearer TOKEN'.",
    .example = "fedcast serve --queue /var/lib/fedcast\n"
               "fedcast serve --listen 0.0.0.0:8080 --token-file token --brokers kafka:9092",
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(serve_settings, queue)},
            {0},
        },
    .settings_size = sizeof(serve_settings),
    .run = serve,
};
