/* How every fedcast function reports failure. */
#ifndef FEDCAST_ERROR_H
#define FEDCAST_ERROR_H

#ifdef __cplusplus
#define FC_API extern "C" __attribute__((visibility("default")))
#else
#define FC_API __attribute__((visibility("default")))
#endif

/* What the caller should do about a failure. The numbers are part of the ABI. */
typedef enum fc_status {
    FC_OK = 0,
    FC_ERR_INPUT = 1,       /* An argument, job or file is wrong: mend it. */
    FC_ERR_COMPUTE = 2,     /* A computation failed, and would fail the same way again. */
    FC_ERR_SYSTEM = 3,      /* The disk, the system or the broker refused: an operator must act. */
    FC_ERR_UNAVAILABLE = 4, /* The queue did not answer: try again. */
    FC_ERR_CORRUPT = 5,     /* Stored bytes are not what fedcast writes. */
    FC_ERR_GONE = 6,        /* Stored data has been deleted. */
    FC_ERR_FENCED = 7,      /* Another process has taken over this work. */
    FC_ERR_STOPPED = 8,     /* The work was interrupted on request. */
    FC_ERR_UNEQUIPPED = 9,  /* This process lacks the library, engine or database for the job. */
    FC_ERR_EXHAUSTED = 10,  /* This machine has too little memory or disk for one call. */
} fc_status;

/* What a person should fix. Functions write it only when they fail; it may not be NULL. */
typedef struct fc_error {
    char message[2048];
} fc_error;

#endif
