/* Jobs written briefly, with ` in place of ". Loading does not read a graph, so PART needs only a
 * type. */
#ifndef FC_TESTS_JOBS_H
#define FC_TESTS_JOBS_H

#include "job/job.h"
#include "support/support.h"

#define BROADCAST(members) "{`format`:1,`form`:`broadcast`" members "}"
#define MAPREDUCE(members) "{`format`:1,`form`:`mapreduce`" members "}"
#define PART(name, type) ",`" name "`:{`type`:`" type "`,`engine`:`tensorflow`,`graph`:`graph`}"
/* For types with `?`, which TensorFlow refuses. The types are checked before the query is. */
#define SQL_PART(name, type) ",`" name "`:{`type`:`" type "`,`engine`:`sql`,`query`:`SELECT 1`}"
#define CLIENT(members)                                                                            \
    ",`client_processing`:{`type`:`(<c=int32,d=int32> -> "                                         \
    "<a=int32,b=<x=int32,y=int32[1]>>)`," members "}"
#define SELECT(members) ",`select`:{`description`:``" members "}"

/* The caller frees it. */
static inline char *with_quotes(const char *text) {
    char *json = fc_strdup(text);
    for (char *at = json; (at = strchr(at, '`'));)
        *at = '"';
    return json;
}

static inline fc_status load_job(const char *text, fc_job **out, fc_error *err) {
    char *json = with_quotes(text);
    fc_test_write_file("job.json", json);
    fc_test_write_file("graph", "nodes");
    free(json);
    return fc_job_load(".", out, err);
}

/* Each row is a job and the words of its error, or NULL if it is valid. */
static inline void check_jobs(const char *const (*rows)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        fc_error err = {0};
        fc_job *job;
        const fc_status status = load_job(rows[i][0], &job, &err);
        if (rows[i][1] ? status != FC_ERR_INPUT || job || !strstr(err.message, rows[i][1])
                       : status != FC_OK)
            fail_with("%s: expected \"%s\", but got \"%s\"", rows[i][0],
                      rows[i][1] ? rows[i][1] : "", err.message);
        fc_job_free(job);
    }
}

#endif
