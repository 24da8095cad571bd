/* The methods of the GPU's tuned path, in all of which a warp walks the spatial tree as one. tuned_gpu.cu chooses. */
#pragma once

#include "kdtree/search/answer.h"
#include "kdtree/search/periodic/space.h"

/* ---- lane_nearest_gpu.cu: a lane has a query, and its list in registers ---- */

enum { MOST_LANE_DIMS = 8 };

constexpr int longest_lane_list(int dims) {
    int in_floats = dims <= FEW_DIMS ? 64 : 32;
    return REAL_IS_FLOAT ? in_floats : in_floats / 2;
}

constexpr bool lanes_hold(int dims, int k) { return dims <= MOST_LANE_DIMS && k <= longest_lane_list(dims); }

/* Searches open space. For a periodic search, `unsettled` gets a number for each turn: SETTLED if the answer holds
 * there too, or else a squared distance within which the right one lies. Otherwise it is NULL. */
pk_status PK_TYPED(pk_lane_nearest)(pk_context *context, const pk_search *search, real *unsettled);
constexpr real SETTLED = -1;

/* ---- The visitors of the radius walk, in radius/ ---- */

struct walk_job {
    pk_search search;
    const ring *rings; /* one for each axis of a record, or NULL in open space */
};

pk_status PK_TYPED(pk_count_by_packets)(pk_context *context, const walk_job &job);
pk_status PK_TYPED(pk_sum_by_packets)(pk_context *context, const walk_job &job);
pk_status PK_TYPED(pk_bin_by_packets)(pk_context *context, const walk_job &job);
pk_status PK_TYPED(pk_link_by_packets)(pk_context *context, const walk_job &job);

/* The first half of making lists within a radius. It fills each list's rows with the places of its points among the
 * records, in any order, and then with NO_PLACE. A list that has too little room begins with OVERFLOWED. */
pk_status PK_TYPED(pk_gather_by_packets)(pk_context *context, const walk_job &job);
enum { NO_PLACE = -1, OVERFLOWED = -2 };

/* What an earlier method has done toward the lists. */
struct head_start {
    bool has_places;       /* from pk_gather_by_packets() */
    const real *unsettled; /* from pk_lane_nearest(), or NULL */
};

/* Makes sorted lists of any length, with a whole warp for each query. */
pk_status PK_TYPED(pk_list_by_warps)(pk_context *context, const walk_job &job, head_start done);
