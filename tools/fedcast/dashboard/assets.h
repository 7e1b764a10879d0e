/* The files in assets/, embedded by the build. */
#ifndef FC_DASHBOARD_ASSETS_H
#define FC_DASHBOARD_ASSETS_H

#include "base/buffer.h"

typedef struct fc_asset {
    const char *path; /* "/app.js" */
    fc_bytes content;
} fc_asset;

extern const fc_asset fc_assets[]; /* Ends with an element that is all zeros. */

#endif
