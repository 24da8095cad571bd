/* The visitor that counts the points within a radius and adds up their distances. */
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/visitors.h"

/* The points of a node of duplicates are all equally far, so they are added at once. */
PK_VECTORISED static lane_set add_duplicates(gang *team, void *state, int32_t node, lane_set lanes) {
    distance_tally *tallies = state;
    const pk_search *search = team->search;
    const pk_spatial *tree = &search->spatial;
    if (!is_one_point(tree, node)) return lanes;
    point_cloud cloud = cloud_of(search);
    int32_t first = first_point_under(tree, node);
    int32_t copies = end_of_points_under(tree, node) - first;
    while (lanes) {
        int lane = take_lowest(&lanes);
        real distance2 = distance2_in(search, &cloud, first, point_at(&search->queries, team->queries[lane]));
        if (distance2 <= team->bounds[lane]) tally_distance(&tallies[lane], search->squares, distance2, copies);
    }
    return 0;
}

PK_VECTORISED static void add_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    distance_tally *tallies = state;
    bool squares = team->search->squares;
    while (lanes) {
        int lane = take_lowest(&lanes);
        distance_tally tally = tallies[lane]; /* a copy, which can stay in registers */
        for (uint32_t hits = (uint32_t)block->hits[lane]; hits;)
            tally_distance(&tally, squares, block->distances2[take_lowest(&hits)][lane], 1);
        tallies[lane] = tally;
    }
}

static void sum_turns(gang *team, void *shared, int64_t first, int64_t end) {
    (void)shared;
    const gang_visitor adder = {add_duplicates, add_hits};
    for (int64_t turn = first; turn < end; turn += GANG) {
        int size = (int)PK_MIN(GANG, end - turn);
        distance_tally tallies[GANG] = {0};
        PK_TYPED(pk_form_gang)(team, turn, size);
        PK_TYPED(pk_walk_gang)(team, team->lanes, &adder, tallies);
        for (int lane = 0; lane < size; lane++) write_tally(team->search, team->queries[lane], &tallies[lane]);
    }
}

pk_status PK_TYPED(pk_gang_sum)(pk_context *context, const pk_search *search) {
    return PK_TYPED(pk_run_gangs)(context, search, sum_turns, NULL);
}
