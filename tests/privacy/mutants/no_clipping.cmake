# Each number is put on the grid as it is, as far as an int32 reaches.
set(audit sum)
set(source lib/aggregate/grid.c)
set(right [==[    /* The norm above was rounded, so the bound is checked in integers. */]==])
set(wrong [==[    for (size_t i = 0; i < pieces->count; i++)
        out[i] = (int32_t)fmax(-INT32_MAX, fmin(INT32_MAX, ((const double *)pieces->data)[i] / clip * FC_GRID_CLIP));
    if (piece_count == 1) return false;]==])
