/* What a count or a sum of distances holds for one query, and how it is written out. Every kernel shares this. */
#pragma once

#include "core/real.h"
#include "kdtree/search/search.h"

/* `count` includes a query that is one of the tree's own points, which is taken off here. */
PK_INLINE int32_t others_in(const pk_search *search, int32_t count) { return count - (search->self_from >= 0); }

PK_INLINE bool is_enough(const pk_search *search, int32_t count) { return others_in(search, count) >= search->enough; }

PK_INLINE void write_count(const pk_search *search, int64_t query, int32_t count) {
    search->rows[query] = others_in(search, count);
}

typedef struct {
    pk_sum sum;
    int32_t count;
    real farthest;
} distance_tally;

PK_INLINE distance_tally empty_tally(void) {
    distance_tally tally = {empty_sum(), 0, 0};
    return tally;
}

/* Adds one or more points at the same distance. The term is the distance that a list would report, or the square of
 * that, which is not quite `distance2`. A query's own point adds 0, so no kernel needs to look for it. */
PK_INLINE void tally_distance(distance_tally *tally, bool squares, real distance2, int32_t copies) {
    real distance = real_sqrt(distance2);
    add_to_sum_times(&tally->sum, squares ? (double)distance * distance : distance, (uint32_t)copies);
    tally->count += copies;
    tally->farthest = real_max(tally->farthest, distance);
}

PK_INLINE void write_tally(const pk_search *search, int64_t query, const distance_tally *tally) {
    write_count(search, query, tally->count);
    if (search->farthest) search->farthest[query] = tally->farthest;
    if (search->open_sums)
        search->open_sums[query] = tally->sum;
    else
        ((double *)search->distances)[query] = total_of_sum(&tally->sum);
}
