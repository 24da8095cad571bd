/* The arithmetic of finding outliers, for both devices. */
#pragma once

#include "neighbourhood/filters/filters.h"

PK_INLINE pk_spread empty_spread(void) {
    pk_spread spread = {empty_sum(), empty_sum(), INFINITY, 0};
    return spread;
}

PK_INLINE void add_to_spread(pk_spread *spread, double value, double centre) {
    add_to_sum(&spread->total, value);
    add_to_sum(&spread->squares, (value - centre) * (value - centre));
    spread->least = PK_MIN(spread->least, value);
    spread->most = PK_MAX(spread->most, value);
}

PK_INLINE void merge_spreads(pk_spread *spread, const pk_spread *other) {
    merge_sums(&spread->total, other->total);
    merge_sums(&spread->squares, other->squares);
    spread->least = PK_MIN(spread->least, other->least);
    spread->most = PK_MAX(spread->most, other->most);
}
