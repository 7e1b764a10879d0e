#include "formats/client_id.h"

#include "formats/digits.h"

#include <math.h>

void fc_client_id_add_integer(fc_column *ids, int64_t id) {
    char text[FC_DIGITS_ROOM];
    const size_t size = (size_t)(fc_digits_write_signed(id, text) - text);
    fc_column_add_text(ids, (fc_bytes){(const uint8_t *)text, size});
    fc_column_end_row(ids);
}

fc_status fc_client_id_add_float(fc_column *ids, fc_dtype dtype, double id, fc_error *err) {
    if (isnan(id)) return fc_client_id_add_missing(ids, err);
    const double inexact = dtype == FC_FLOAT64 ? 0x1p53 : dtype == FC_FLOAT32 ? 0x1p24 : 0x1p11;
    if (id != trunc(id) || fabs(id) >= inexact)
        return fc_fail(err, FC_ERR_INPUT, "the float %.17g is not whole, or may have lost digits",
                       id);
    fc_client_id_add_integer(ids, (int64_t)id);
    return FC_OK;
}

fc_status fc_client_id_add_missing(fc_column *ids, fc_error *err) {
    if (!ids->optional) return fc_fail(err, FC_ERR_INPUT, "the id is missing");
    fc_column_add_missing(ids);
    return FC_OK;
}
