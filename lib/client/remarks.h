/* What a user should hear of that is no failure. */
#ifndef FC_CLIENT_REMARKS_H
#define FC_CLIENT_REMARKS_H

#include "base/fail.h"

/* {0} hears nothing. */
typedef struct fc_remarks {
    void (*hear)(void *context, const char *text);
    void *context;
} fc_remarks;

void fc_remark(fc_remarks to, const char *format, ...) FC_PRINTF(2, 3);

#endif
