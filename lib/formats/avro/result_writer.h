/* avro/results.h, as the table of formats takes it. */
#ifndef FC_FORMATS_AVRO_RESULT_WRITER_H
#define FC_FORMATS_AVRO_RESULT_WRITER_H

#include "formats/format.h"

extern const fc_result_writer fc_avro_result_writer;

#endif
