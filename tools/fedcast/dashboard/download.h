/* A CSV file that is made as it is sent, holding the monitor for a turn at a time. */
#ifndef FC_DASHBOARD_DOWNLOAD_H
#define FC_DASHBOARD_DOWNLOAD_H

#include "dashboard/observer.h"
#include "status/csv_report.h"

typedef struct fc_download fc_download;

/* Takes the first turn, with the monitor that the caller has locked. *out is NULL on failure. */
fc_status fc_download_start(fc_observer *observer, fc_monitor *monitor, const fc_run_entry *entry,
                            fc_csv_subject subject, fc_download **out, fc_error *err);
void fc_download_free(fc_download *download); /* Accepts NULL. */

/* Locks the observer when it has to. *size is 0 only at the end. */
fc_status fc_download_read(fc_download *download, char *block, size_t room, size_t *size,
                           fc_error *err);

#endif
