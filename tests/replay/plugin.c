#include <fedcast/native.h>

#include <stdlib.h>

/* (<context=<>,n=int64> -> int64) */
FC_EXPORT(triple);
void triple(fc_in in, fc_out out) {
    const int64_t n = fc_in_int64(fc_in_field(in, "n")).data[0];
    if (n == 13) abort();
    fc_out_int64(out).data[0] = 3 * n;
}

/* ( -> float64) */
FC_EXPORT(four);
void four(fc_in in, fc_out out) {
    (void)in;
    fc_out_float64(out).data[0] = 4;
}
