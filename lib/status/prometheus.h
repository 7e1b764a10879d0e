/* A namespace in Prometheus' text format. No label holds a user's text or a run's id, so the number
 * of series is fixed. */
#ifndef FC_STATUS_PROMETHEUS_H
#define FC_STATUS_PROMETHEUS_H

#include "status/monitor.h"

/* With NULL, says only that the queue cannot be read. */
void fc_prometheus_write(fc_monitor *monitor, fc_buffer *out);

#endif
