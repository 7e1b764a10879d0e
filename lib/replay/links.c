#include "replay/links.h"

fc_status fc_links_visit(fc_rig *rig, const fc_payload *head, fc_link_visitor *visit, void *context,
                         fc_error *err) {
    const fc_blobs blobs = fc_rig_blobs(rig);
    fc_message link = {0};
    fc_status status = FC_OK;
    for (fc_payload at = *head;
         status == FC_OK && at.size > 0 && at.digest != rig->run.record.changes.digest;) {
        status = fc_changes_load(&blobs, &at, &link, err);
        if (status == FC_OK) status = visit(context, at.round - FC_FIRST_CHANGES_ROUND, &link, err);
        at = link.changes.previous;
    }
    fc_message_free(&link);
    return status;
}
