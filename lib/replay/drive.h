/* The ways to drive a rig that is open and not yet started. */
#ifndef FC_REPLAY_DRIVE_H
#define FC_REPLAY_DRIVE_H

#include "replay/replay.h"
#include "replay/report.h"

/* Every stage, each on what the one before it emits now. */
fc_status fc_drive_pipeline(fc_rig *rig, fc_report *report, fc_error *err);

/* One stage, on what it received when it was recorded. */
fc_status fc_drive_stage(fc_rig *rig, fc_stage_kind stage, fc_report *report, fc_error *err);

/* The map stage, on one recorded Task. */
fc_status fc_drive_shard(fc_rig *rig, fc_message *task, fc_report *report, fc_error *err);

/* drive_initialize.c: a changed job's `initialize`, if that gave the first state. It needs a rig
 * that has just started. */
fc_status fc_drive_initialize(fc_rig *rig, fc_report *report, fc_error *err);

/* drive_client.c: the map stage, on a task of one client. */
fc_status fc_drive_client(fc_rig *rig, const fc_replay_options *options, fc_report *report,
                          fc_error *err);

#endif
