/* The seam between the pipeline and whatever holds its records: Kafka, a folder, or memory.
 *
 * A queue is one namespace's fixed set of topics. Any thread may use it; a writer or a member is
 * for one thread at a time and is closed before its queue. Any call may fail with
 * FC_ERR_UNAVAILABLE, which is worth a retry, or FC_ERR_SYSTEM (a full disk, a size limit, a
 * refused login), which is not. None waits without bound.
 *
 * A handle belongs to the queue that it opened, not to its name. Once that queue is deleted or
 * replaced, every call fails with FC_ERR_GONE; drop all that was read from it and open another. No
 * record passes between a handle and a later queue of the same name, even before it notices. */
#ifndef FC_QUEUE_QUEUE_H
#define FC_QUEUE_QUEUE_H

#include "base/buffer.h"
#include "base/memory.h"
#include "queue/topic.h"

/* Key and value together. It fits Kafka's default limits. */
#define FC_MAX_RECORD_BYTES (960 * FC_KIB)

typedef struct fc_header {
    fc_bytes name, value;
} fc_header;

/* Outside FC_TOPIC_EVENTS our keys read "RUN/ROUND/...", ROUND being 0 for what belongs to the
 * whole run. A record that someone else wrote may have any key. Tombstones are never delivered. */
typedef struct fc_record {
    fc_topic topic;
    int32_t partition;
    int64_t offset;       /* Rises within a partition, with gaps. Set by the queue. */
    int64_t timestamp_ms; /* Set by the queue. */
    fc_bytes key, value;
    const fc_header *headers;
    size_t header_count;
    /* Set by a scan if the stored record is damaged. Its value is then empty, and its key may be
     * wrong too. */
    const char *damage;
} fc_record;

/* Gives false for a key of another shape. *run is borrowed from the key. */
bool fc_key_parse(fc_bytes key, fc_bytes *run, int64_t *round);

typedef struct fc_queue fc_queue;

#define FC_MAX_NEW_PARTITIONS 10000

typedef struct fc_queue_options {
    const char *brokers;    /* Kafka; or else */
    const char *folder;     /* the embedded queue; with neither, one that ends with its handle. */
    const char *name_space; /* NULL is "fedcast". */
    const char *topic_brokers; /* Beside the embedded queue: where users' own topics are. */
    bool read_only;            /* Create nothing; what is missing looks empty. */
    bool must_exist;           /* Create nothing; what is missing is FC_ERR_GONE. */

    int32_t partitions;   /* For new topics. 0 is FC_DEFAULT_PARTITIONS. */
    int32_t replication;  /* For new topics. 0 is 3, or as many as the cluster allows. */
    int64_t retention_ms; /* For new topics but runs. 0 keeps records until they are freed. */
    const char *const *settings; /* "key=value", for librdkafka; the last of a key wins. */
    size_t setting_count;
    const char *const *topic_settings; /* "key=value" for new topics; "key=" leaves ours out. */
    size_t topic_setting_count;
} fc_queue_options;

#define FC_DEFAULT_PARTITIONS 12

/* Creates the topics that are missing. Says within 15 s that no broker can be reached. */
fc_status fc_queue_open(const fc_queue_options *options, fc_queue **out, fc_error *err);
void fc_queue_close(fc_queue *queue); /* Accepts NULL. */

/* FC_ERR_INPUT, naming the flag, if a draft for `output` would land among the files of any embedded
 * queue. */
fc_status fc_path_check_outside_queues(const char *flag, const char *output, fc_error *err);

/* FC_ERR_GONE, with the cause, if the queue has been deleted or replaced. It is cheap. */
fc_status fc_queue_check(fc_queue *queue, fc_error *err);

bool fc_queue_is_temporary(const fc_queue *queue); /* It ends with its handle. */

/* Lets a temporary queue outlast its handle, in a folder that a later temporary queue removes. The
 * caller frees the folder's path. NULL if none could be made. */
char *fc_queue_keep(fc_queue *queue);

/* As when the handle was opened. Partitions that were added since can be read and written, but no
 * member takes them. */
int32_t fc_queue_partitions(const fc_queue *queue, fc_topic topic);
bool fc_queue_has_new_partitions(const fc_queue *queue);

/* Appends records, in order within a partition, and sets their offsets. They are stored and
 * visible on FC_OK; after a failure any of them may be. */
fc_status fc_queue_send(fc_queue *queue, fc_record *records, size_t count, fc_error *err);

/* No record lies below *first, and any sent from now on lies at or above *end. */
fc_status fc_queue_bounds(fc_queue *queue, fc_topic topic, int32_t partition, int64_t *first,
                          int64_t *end, fc_error *err);

typedef enum fc_scan_reach {
    /* What is at hand, waiting up to wait_ms if that is nothing. The cheap way to tail a topic. */
    FC_SCAN_FOLLOW,
    /* All that was visible when the scan began. An open transaction hides what comes after it. */
    FC_SCAN_VISIBLE,
    /* All that was committed when the scan began, waiting for open transactions to end. */
    FC_SCAN_SETTLED,
} fc_scan_reach;

typedef struct fc_scan {
    fc_topic topic;
    int32_t partition;
    int64_t offset; /* Where to start; the scan moves it past what it has delivered. */
    fc_scan_reach reach;
    int wait_ms;
    fc_bytes sought_key; /* Optional: a queue that finds records by key may start at this one. */
    /* Optional; sought_key implies it. Damage to this run's records fails the scan with
     * FC_ERR_CORRUPT. Other damaged records are delivered as such. */
    const char *run;

    /* For the queues' own use. */
    fc_buffer *room; /* Where to read a value, if it has to be read into memory. */
    uint64_t quiet;  /* What the last scan knew when it found nothing at `offset`; or 0. */
} fc_scan;

/* Gets a borrowed record, and returns false to end the scan after it. It may use the queue. */
typedef bool (*fc_record_visitor)(void *context, const fc_record *record);

/* Delivers committed records in order, passing silently over those that were freed. A scan that
 * starts where another ended is cheap, and so is one that ends after its first record. */
fc_status fc_queue_scan(fc_queue *queue, fc_scan *scan, fc_record_visitor visit, void *context,
                        fc_error *err);

/* A scan for one record, which is left in `storage`, without its headers. FC_ERR_CORRUPT: it is
 * damaged. */
fc_status fc_queue_next(fc_queue *queue, fc_scan *scan, fc_buffer *storage, fc_record *record,
                        bool *found, fc_error *err);

/* Frees a run's records of the rounds `first` to `last`, which are above 0, except in FC_TOPIC_RUNS
 * and FC_TOPIC_OUTPUT. A queue that cannot find records by key frees just `known` (by topic,
 * partition and key), which lists the bulky ones. */
fc_status fc_queue_release(fc_queue *queue, const char *run, int64_t first, int64_t last,
                           const fc_record *known, size_t known_count, fc_error *err);

/* Says whether a run's records may go; `newest_ms` is the time of the latest of them. */
typedef bool (*fc_run_filter)(void *context, fc_bytes run, int64_t newest_ms);

/* Records of one run that should fill a partition from the offset `first` to `last`. They do if the
 * record at `last` has that key. */
typedef struct fc_stretch {
    fc_topic topic;
    int32_t partition;
    int64_t first, last;
    char last_key[256];
} fc_stretch;

typedef struct fc_purge {
    fc_run_filter ended;
    void *context;
    /* Optional, for a queue that must read records to find their keys: adds fc_stretch items that
     * it need not read, of runs that `ended` does not pick. */
    void (*list_kept)(void *context, fc_buffer *stretches);
} fc_purge;

/* Frees all records of the runs that `ended` picks, except in FC_TOPIC_RUNS. On FC_OK the files of
 * an embedded queue hold nothing of any record that was freed or superseded. */
fc_status fc_queue_purge(fc_queue *queue, const fc_purge *purge, uint64_t *freed_bytes,
                         fc_error *err);

/* Deletes the records of FC_TOPIC_RUNS that have these keys, in order. Readers are not told, and
 * on Kafka they may be given such a record until the brokers have compacted the topic. */
fc_status fc_queue_delete_run_keys(fc_queue *queue, const fc_bytes *keys, size_t count,
                                   fc_error *err);

/* Writes transactions. Opening a name aborts the open transaction of its last holder, whose later
 * commits fail with FC_ERR_FENCED. After any failure, close the writer: a commit that failed may
 * still have happened, wholly. */
typedef struct fc_writer fc_writer;

fc_status fc_writer_open(fc_queue *queue, const char *name, fc_writer **out, fc_error *err);
/* For a few small records that are committed at once. If its process dies, readers wait less. */
fc_status fc_writer_open_brief(fc_queue *queue, const char *name, fc_writer **out, fc_error *err);
fc_status fc_writer_send(fc_writer *writer, const fc_record *records, size_t count, fc_error *err);
fc_status fc_writer_commit(fc_writer *writer, fc_error *err);
void fc_writer_close(fc_writer *writer); /* Aborts what is not committed. Accepts NULL. */

/* The members of a topic share its partitions evenly. Each partition is read from after the last
 * acknowledged record, or from its start. */
typedef struct fc_member fc_member;

typedef enum fc_delivery_kind {
    FC_DELIVERY_NONE,
    FC_DELIVERY_RECORD,
    FC_DELIVERY_ASSIGNED, /* Before the partition's first record. Only record.partition is set. */
    FC_DELIVERY_REVOKED,  /* After its last. Only record.partition is set. */
} fc_delivery_kind;

typedef struct fc_delivery {
    fc_delivery_kind kind;
    fc_record record; /* Borrowed until the next poll. */
} fc_delivery;

fc_status fc_member_open(fc_queue *queue, fc_topic topic, fc_member **out, fc_error *err);
fc_status fc_member_poll(fc_member *member, int wait_ms, fc_delivery *delivery, fc_error *err);

typedef struct fc_place {
    int32_t partition;
    int64_t offset;
} fc_place;

/* Marks every record delivered so far as handled, but for those from each of these places on. It
 * does not wait, so a crash may undo it. */
void fc_member_acknowledge(fc_member *member, const fc_place *unhandled, size_t count);

/* Keeps the membership alive through long work on a record. Cheap enough to call at every pulse. */
void fc_member_keep_alive(fc_member *member);
void fc_member_close(fc_member *member); /* Hands its partitions on at once. Accepts NULL. */

/* About how many of a topic's records its members have not acknowledged. */
fc_status fc_queue_lag(fc_queue *queue, fc_topic topic, int64_t *lag, fc_error *err);

#endif
