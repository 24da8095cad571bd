/* The visitor that links friends of friends. The queries are the tree's own records.
 *
 * Consecutive records that are friends form a chain, and the chains are linked before any walk. Where points are dense
 * they are a few long chains. A query then looks only before its own chain, and needs one link to each other chain. */
#include "core/memory.h"
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/visitors.h"

static int32_t row_at(const pk_search *search, int64_t place) { return tag_of(record_at(&search->spatial, place)); }

/* ---- Chains ---- */

PK_VECTORISED static bool follows_friend(const pk_search *search, int32_t place) {
    point_cloud cloud = cloud_of(search);
    return place > 0 && distance2_in(search, &cloud, place - 1, point_at(&cloud.points, place)) <= (real)search->bound;
}

/* Links each chain, and gives every record its head: the place where its chain begins. */
static void link_chains(pk_context *context, const pk_search *search, int32_t *heads) {
    int32_t count = search->spatial.count;
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int32_t place = 0; place < count; place++) {
        bool follows = follows_friend(search, place);
        if (follows) link_rows(search->rows, row_at(search, place - 1), row_at(search, place));
        heads[place] = follows ? 0 : place;
    }
    for (int32_t place = 1; place < count; place++) heads[place] = PK_MAX(heads[place], heads[place - 1]);
}

/* ---- The visitor ---- */

/* A lane passes over a node that does not begin before its chain, or that is part of one chain in its own group. */
static lane_set skip_linked(gang *team, void *state, int32_t node, lane_set lanes) {
    const int32_t *heads = state;
    const pk_search *search = team->search;
    int32_t first = first_point_under(&search->spatial, node);
    bool is_one_chain = heads[end_of_points_under(&search->spatial, node) - 1] <= first;
    int32_t root = is_one_chain ? root_of(search->rows, row_at(search, first)) : -1;
    for (lane_set left = lanes; left;) {
        int lane = take_lowest(&left);
        int32_t head = heads[team->queries[lane]];
        bool is_done = head <= first || (is_one_chain && root_of(search->rows, row_at(search, head)) == root);
        lanes ^= (lane_set)is_done << lane;
    }
    return lanes;
}

static void link_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    const int32_t *heads = state;
    const pk_search *search = team->search;
    while (lanes) {
        int lane = take_lowest(&lanes);
        int32_t own_head = heads[team->queries[lane]];
        int32_t last_linked = -1;
        for (uint32_t hits = (uint32_t)block->hits[lane]; hits;) {
            int32_t head = heads[block->first + take_lowest(&hits)];
            if (head >= own_head) break;
            if (head != last_linked) link_rows(search->rows, row_at(search, own_head), row_at(search, head));
            last_linked = head;
        }
    }
}

static void link_turns(gang *team, void *heads, int64_t first, int64_t end) {
    const gang_visitor linker = {skip_linked, link_hits};
    for (int64_t turn = first; turn < end; turn += GANG) {
        PK_TYPED(pk_form_gang)(team, turn, (int)PK_MIN(GANG, end - turn));
        PK_TYPED(pk_walk_gang)(team, team->lanes, &linker, heads);
    }
}

pk_status PK_TYPED(pk_gang_groups)(pk_context *context, const pk_search *search) {
    int32_t *heads = PK_SCRATCH(context, int32_t, search->spatial.count);
    PK_TRY(context->status);
    link_chains(context, search, heads);
    return PK_TYPED(pk_run_gangs)(context, search, link_turns, heads);
}
