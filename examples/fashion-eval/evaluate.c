/* The two computations of job.json. */
#include "image_input.h"
#include "linear.h"

#include <string.h>

FC_EXPORT(fit);
void fit(fc_in in, fc_out out) {
    const image_set set = images_of(fc_in_field(in, "pixels"), fc_in_field(in, "labels"));
    if (!linear_fit(set, fc_out_float64(out).data)) fc_call_fail(in.call, "the fit failed");
}

FC_EXPORT(evaluate);
void evaluate(fc_in in, fc_out out) {
    const fc_view_float64 weights = fc_in_float64(fc_in_field_at(in, 0));
    const linear_score score = linear_evaluate(weights.data, client_images(fc_in_field_at(in, 1)));
    memcpy(fc_out_int32(fc_out_field(out, "seen")).data, score.seen, sizeof score.seen);
    memcpy(fc_out_int32(fc_out_field(out, "correct")).data, score.correct, sizeof score.correct);
    fc_out_float64(fc_out_field(out, "squared_error")).data[0] = score.squared_error;
}
