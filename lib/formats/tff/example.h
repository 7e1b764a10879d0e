/* Reading serialized tf.train.Example messages into a column. A struct's fields are features, by
 * name, and their shapes come from its type. A column of `str` takes the messages as they are. */
#ifndef FC_FORMATS_TFF_EXAMPLE_H
#define FC_FORMATS_TFF_EXAMPLE_H

#include "values/column.h"

typedef struct fc_example_parser fc_example_parser;

/* Borrows `column`. FC_ERR_INPUT: an example cannot hold its type. */
fc_status fc_example_parser_new(fc_column *column, fc_example_parser **out, fc_error *err);
void fc_example_parser_free(fc_example_parser *parser); /* Accepts NULL. */

/* Adds one row. FC_ERR_INPUT: the message is damaged, or a feature does not fit, or is absent and
 * has no `?`. */
fc_status fc_example_parse(fc_example_parser *parser, fc_bytes example, fc_error *err);

typedef struct fc_example_feature {
    fc_bytes name;
    fc_dtype dtype; /* str, float32 or int64; FC_BOOL if it has no list. */
    size_t count;
} fc_example_feature;

typedef fc_status fc_example_visitor(void *context, const fc_example_feature *feature,
                                     fc_error *err);

/* Tells what each feature of a message holds. FC_ERR_INPUT: it is damaged. */
fc_status fc_example_visit(fc_bytes example, fc_example_visitor *visit, void *context,
                           fc_error *err);

#endif
