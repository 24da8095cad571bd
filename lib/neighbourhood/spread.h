/* The arithmetic of finding outliers, for both devices. */
#pragma once

#include "neighbourhood/filters.h"

/* The distances come nearest first, so their order is the same everywhere. */
PK_INLINE double mean_of_list(const void *distances, pk_type type, int64_t list, int32_t k) {
    double sum = 0;
    for (int64_t i = list * k; i < (list + 1) * k; i++)
        sum += type == PK_FLOAT ? ((const float *)distances)[i] : ((const double *)distances)[i];
    return sum / k;
}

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
