/* The three ways to drive a rig that is open and not yet started. */
#ifndef FC_REPLAY_DRIVE_H
#define FC_REPLAY_DRIVE_H

#include "replay/replay.h"
#include "replay/report.h"

/* Every stage, each on what the one before it emits now. */
fc_status fc_drive_pipeline(fc_rig *rig, fc_report *report, fc_error *err);

/* One stage, on what it received when it was recorded. */
fc_status fc_drive_stage(fc_rig *rig, fc_stage_kind stage, fc_report *report, fc_error *err);

/* drive_client.c: the map stage, on a task of one client. */
fc_status fc_drive_client(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                          fc_error *err);

#endif
