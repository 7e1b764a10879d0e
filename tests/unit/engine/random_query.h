/* Seeded queries over RANDOM_QUERY_PARAMETER. Most are simple enough to be evaluated directly, some
 * lie just beyond that, and a few are not valid. */
#ifndef FC_TESTS_RANDOM_QUERY_H
#define FC_TESTS_RANDOM_QUERY_H

#include "base/buffer.h"
#include "base/random.h"

#define RANDOM_QUERY_PARAMETER                                                                     \
    "<data=<i=int64?,k=int32,f=float64?,g=float32,s=str?,key=str,u=uint64,b=bool>*,"               \
    "xs=int64[?]?>"

#define PICK(random, array) (array)[fc_random_below(random, FC_COUNT_OF(array))]

/* Appends a query to `sql`, and a type for its result to `type`. */
void random_query(fc_random *random, fc_buffer *sql, fc_buffer *type);

#endif
