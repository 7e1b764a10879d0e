/* The type of a client's data, found from all of a source's clients. */
#ifndef FC_CLIENT_DATA_TYPE_H
#define FC_CLIENT_DATA_TYPE_H

#include "formats/parts.h"

#include <fedcast/type.h>

/* It leaves out, with a remark, the columns that no type holds. The caller owns *out. */
fc_status fc_data_type_guess(const fc_parts *parts, fc_type **out, fc_error *err);

#endif
