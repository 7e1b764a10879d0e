/* Results as Parquet, with the columns client_id, result and error, or round and output. */
#ifndef FC_FORMATS_PARQUET_RESULT_WRITER_H
#define FC_FORMATS_PARQUET_RESULT_WRITER_H

#include "formats/format.h"

extern const fc_result_writer fc_parquet_result_writer;

#endif
