/* The visitor that counts the points within a radius. */
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/visitors.h"

/* A node that lies wholly within the radius is counted unopened, so a dense clump is not quadratic. */
static lane_set count_node(gang *team, void *state, int32_t node, lane_set lanes) {
    int32_t *counts = state;
    const pk_spatial *tree = &team->search->spatial;
    for (lane_set left = team->search->enough < INT32_MAX ? lanes : 0; left;) {
        int lane = take_lowest(&left);
        if (is_enough(team->search, counts[lane])) lanes ^= (lane_set)1 << lane;
    }
    lane_set covering = PK_TYPED(pk_lanes_covering)(team, node, lanes);
    if (!covering) return lanes;
    int32_t points = end_of_points_under(tree, node) - first_point_under(tree, node);
    for (lane_set left = covering; left;) counts[take_lowest(&left)] += points;
    return lanes & ~covering;
}

PK_VECTORISED static void count_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    (void)team;
    int32_t *counts = state;
    while (lanes) {
        int lane = take_lowest(&lanes);
        counts[lane] += __builtin_popcount((uint32_t)block->hits[lane]);
    }
}

static void count_turns(gang *team, void *shared, int64_t first, int64_t end) {
    (void)shared;
    const gang_visitor counter = {count_node, count_hits};
    const pk_search *search = team->search;
    for (int64_t turn = first; turn < end; turn += GANG) {
        int size = (int)PK_MIN(GANG, end - turn);
        int32_t counts[GANG] = {0};
        PK_TYPED(pk_form_gang)(team, turn, size);
        PK_TYPED(pk_walk_gang)(team, team->lanes, &counter, counts);
        for (int lane = 0; lane < size; lane++) write_count(search, team->queries[lane], counts[lane]);
    }
}

pk_status PK_TYPED(pk_gang_count)(pk_context *context, const pk_search *search) {
    return PK_TYPED(pk_run_gangs)(context, search, count_turns, NULL);
}
