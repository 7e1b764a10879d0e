/* Reading serialized tf.train.Example messages into a column. A struct's fields are features, by
 * name, and their shapes come from its type. A column of `str` takes the messages as they are. */
#ifndef FC_FORMATS_TFF_EXAMPLE_H
#define FC_FORMATS_TFF_EXAMPLE_H

#include "values/column.h"

typedef struct fc_example_parser fc_example_parser;

/* Borrows `column`. FC_ERR_INPUT: an example cannot hold its type. */
fc_status fc_example_parser_new(fc_column *column, fc_example_parser **out, fc_error *err);
void fc_example_parser_free(fc_example_parser *parser); /* Accepts NULL. */

/* Adds one row. FC_ERR_INPUT: the message is damaged, or a feature is missing or does not fit. */
fc_status fc_example_parse(fc_example_parser *parser, fc_bytes example, fc_error *err);

#endif
