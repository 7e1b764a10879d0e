/* Filling in a survey from Arrow arrays. A schema does not tell which columns really have nulls,
 * how long lists are, or how many of a decimal's digits are used; so all rows are looked at. */
#ifndef FC_FORMATS_ARROW_SURVEY_H
#define FC_FORMATS_ARROW_SURVEY_H

#include "formats/arrow/field.h"
#include "formats/survey.h"

/* Borrows `field`, and marks as read all of it that can be. */
fc_survey *fc_arrow_survey_new(fc_arrow_field *field);
void fc_arrow_survey_free(fc_survey *survey); /* Accepts NULL. */

void fc_arrow_survey_add(fc_survey *survey, const fc_arrow_field *field,
                         const struct ArrowArray *array, fc_span items, uint64_t *clock);

#endif
