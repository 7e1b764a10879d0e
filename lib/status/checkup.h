/* Looks for what would make runs fail or lose data, and says what to change. It changes nothing. */
#ifndef FC_STATUS_CHECKUP_H
#define FC_STATUS_CHECKUP_H

#include "queue/kafka/inspect.h"
#include "status/monitor.h"

typedef enum fc_verdict {
    FC_VERDICT_OK,
    FC_VERDICT_WARNING, /* Runs work, at some risk or cost. */
    FC_VERDICT_PROBLEM, /* Runs will fail, or lose data. */
} fc_verdict;

typedef struct fc_checkup {
    /* `remedy` may be NULL. */
    void (*hear)(void *context, fc_verdict verdict, const char *finding, const char *remedy);
    void *context;
} fc_checkup;

void fc_checkup_note(const fc_checkup *checkup, fc_verdict verdict, const char *remedy,
                     const char *format, ...) FC_PRINTF(4, 5);

void fc_check_kafka(const fc_checkup *checkup, const fc_kafka_report *report);
void fc_check_folder(const fc_checkup *checkup, const char *what, const char *path);

/* The workers, the runs that wait for them, and what they have set aside. */
void fc_check_pipeline(const fc_checkup *checkup, fc_monitor *monitor);

/* Opens each computation as `run` would or, given plugin folders, as a worker would. Without a job,
 * says which engines there are. */
void fc_check_engines(const fc_checkup *checkup, const fc_job *job, const fc_engine_policy *policy);

/* Either of `job` and `path` may be NULL. */
void fc_check_database(const fc_checkup *checkup, const fc_job *job, const char *path);

#endif
