#include "queue_source.h"

static fc_status open_queue(const void *settings, fc_queue_access access, fc_queue **out,
                            fc_error *err) {
    static const fc_queue_use uses[] = {[FC_ACCESS_READ] = FC_QUEUE_READ,
                                        [FC_ACCESS_WRITE_EXISTING] = FC_QUEUE_WRITE_EXISTING,
                                        [FC_ACCESS_CREATE] = FC_QUEUE_WRITE_OR_TEMPORARY};
    return fc_queue_settings_open(settings, uses[access], out, err);
}

fc_queue_source fc_queue_source_of(const fc_queue_settings *settings) {
    return (fc_queue_source){open_queue, settings};
}
