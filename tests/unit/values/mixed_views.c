/* Compiles as it stands, and fails to with any one CASE_ macro below defined. */
#include <fedcast/tensor.h>

float first_of(fc_view_float32 view);
float use_views(fc_tensor *tensor, fc_error *err);

float use_views(fc_tensor *tensor, fc_error *err) {
    fc_view_float32 floats;
    fc_view_int32 integers;
    fc_view_float16 halves;
    fc_view_bfloat16 brain_floats;
    fc_tensor_view(tensor, &floats, err);
    fc_tensor_view(tensor, &integers, err);
    fc_tensor_view(tensor, &halves, err);
    fc_tensor_view(tensor, &brain_floats, err);
#if defined(CASE_ASSIGN)
    floats = integers;
#elif defined(CASE_PASS)
    first_of(integers);
#elif defined(CASE_HALVES)
    fc_float16 half = brain_floats.data[0];
#elif defined(CASE_GETTER)
    fc_tensor_mutable_view(tensor, &floats, err);
#elif defined(CASE_WRITE)
    floats.data[0] = 1;
#endif
    return first_of(floats);
}
