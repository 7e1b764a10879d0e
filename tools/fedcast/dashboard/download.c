#include "dashboard/download.h"

/* A short turn keeps the piece small, and the rest lets those who wait for the monitor have it. */
enum { TURN_MS = 20, REST_MS = 1 };

struct fc_download {
    fc_observer *observer;
    fc_run_mark run;
    fc_csv_report report;
    fc_buffer piece;
    size_t sent;      /* Of the piece. */
    fc_status status; /* Of the last turn. */
    fc_error failure;
};

static fc_status read_piece(fc_download *download, fc_monitor *monitor, const fc_run_entry *entry,
                            fc_error *err) {
    download->piece.size = download->sent = 0;
    return fc_csv_report_read(&download->report, monitor, entry, fc_monotonic_ms() + TURN_MS,
                              &download->piece, err);
}

fc_status fc_download_start(fc_observer *observer, fc_monitor *monitor, const fc_run_entry *entry,
                            fc_csv_subject subject, fc_download **out, fc_error *err) {
    fc_download *download = fc_alloc(1, sizeof *download);
    *download = (fc_download){
        .observer = observer, .run = fc_run_mark_of(entry), .report.subject = subject};
    const fc_status status = read_piece(download, monitor, entry, err);
    *out = status == FC_OK ? download : NULL;
    if (status != FC_OK) fc_download_free(download);
    return status;
}

void fc_download_free(fc_download *download) {
    if (!download) return;
    fc_csv_report_free(&download->report);
    fc_buffer_free(&download->piece);
    free(download);
}

static fc_status take_turn(fc_download *download, fc_error *err) {
    fc_sleep_ms(REST_MS);
    fc_observed *observed;
    fc_status status = fc_observer_lock(download->observer, &observed, err);
    if (status != FC_OK) return status;
    const fc_run_entry *entry = fc_run_mark_find(&download->run, &observed->monitor.board);
    status = entry ? read_piece(download, &observed->monitor, entry, err)
                   : fc_fail(err, FC_ERR_GONE, "the run has been freed or retried");
    fc_observer_unlock(download->observer);
    return status;
}

fc_status fc_download_read(fc_download *download, char *block, size_t room, size_t *size,
                           fc_error *err) {
    *size = 0;
    while (download->sent == download->piece.size) {
        if (download->status != FC_OK)
            return fc_fail(err, download->status, "%s", download->failure.message);
        if (download->report.has_ended) return FC_OK;
        download->status = take_turn(download, &download->failure);
        /* A proxy that speaks HTTP/1.0 cannot tell a broken answer from a whole one. */
        if (download->status != FC_OK)
            fc_buffer_append_text(&download->piece, "INCOMPLETE: the download broke off here\n");
    }
    *size = FC_MIN(room, download->piece.size - download->sent);
    memcpy(block, download->piece.data + download->sent, *size);
    download->sent += *size;
    return FC_OK;
}
