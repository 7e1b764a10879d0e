/* Surveying JSON values whose type is not known. What no type could hold is noted, not refused. */
#ifndef FC_FORMATS_JSON_OBSERVER_H
#define FC_FORMATS_JSON_OBSERVER_H

#include "formats/json/scanner.h"
#include "formats/survey.h"

/* An object with more keys is taken for a map, which has no type. */
#define FC_MAX_GUESSED_KEYS 10000

typedef struct fc_json_observer fc_json_observer;

fc_json_observer *fc_json_observer_new(const char *name); /* Of the values. Borrowed. */
void fc_json_observer_free(fc_json_observer *observer);

/* Each reads the scanner's next value. A row that is no object counts as its member `value`. */
fc_status fc_json_observe(fc_json_observer *observer, fc_json_scanner *scanner, fc_error *err);
fc_status fc_json_observe_row(fc_json_observer *observer, fc_json_scanner *scanner, fc_error *err);

/* Both are borrowed. Until the last value, only kinds and lengths are known. */
const fc_survey *fc_json_observer_so_far(const fc_json_observer *observer);
const fc_survey *fc_json_observer_finish(fc_json_observer *observer);

#endif
