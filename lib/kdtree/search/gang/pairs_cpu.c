/* The visitor that counts pairs at many radii. Its bound is the largest of them. Each pair goes into the bin of the
 * least radius that holds it, and each thread has bins of its own. */
#include "core/memory.h"
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/visitors.h"

enum { COUNTS_PER_CACHE_LINE = 8 };

typedef struct {
    const real *bounds; /* squared, rising, and filled up with infinity to a power of two */
    int32_t padded;     /* their number */
    int64_t *counts;    /* of one thread; in the shared copy, of the first */
} bins;

/* The number of bounds below the distance. The search has no branch, so those for several hits overlap. */
PK_INLINE int32_t bin_of(const bins *own, real distance2) {
    int32_t bin = 0;
    for (int32_t step = own->padded / 2; step > 0; step /= 2) bin += own->bounds[bin + step - 1] < distance2 ? step : 0;
    return bin;
}

/* A node that lies wholly between two radii is counted unopened, so a large radius costs only its shells. */
static lane_set count_node(gang *team, void *state, int32_t node, lane_set lanes) {
    const bins *own = state;
    const pk_spatial *tree = &team->search->spatial;
    real least[GANG];
    real most[GANG];
    PK_TYPED(pk_measure_node)(team, node, least, most);
    int32_t points = end_of_points_under(tree, node) - first_point_under(tree, node);
    for (lane_set left = lanes; left;) {
        int lane = take_lowest(&left);
        if (most[lane] > team->bounds[lane]) continue;
        int32_t bin = bin_of(own, least[lane]);
        if (most[lane] > own->bounds[bin]) continue;
        own->counts[bin] += points;
        lanes ^= (lane_set)1 << lane;
    }
    return lanes;
}

PK_VECTORISED static void count_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    (void)team;
    bins own = *(const bins *)state;
    while (lanes) {
        int lane = take_lowest(&lanes);
        for (uint32_t hits = (uint32_t)block->hits[lane]; hits;)
            own.counts[bin_of(&own, block->distances2[take_lowest(&hits)][lane])]++;
    }
}

/* With a gap, so that no two threads write to one cache line. */
static size_t counts_per_thread(const bins *all) { return (size_t)all->padded + COUNTS_PER_CACHE_LINE; }

static void count_turns(gang *team, void *shared, int64_t first, int64_t end) {
    const gang_visitor binner = {count_node, count_hits};
    bins own = *(const bins *)shared;
    own.counts += (size_t)team->thread * counts_per_thread(&own);
    for (int64_t turn = first; turn < end; turn += GANG) {
        PK_TYPED(pk_form_gang)(team, turn, (int)PK_MIN(GANG, end - turn));
        PK_TYPED(pk_walk_gang)(team, team->lanes, &binner, &own);
    }
}

pk_status PK_TYPED(pk_gang_pairs)(pk_context *context, const pk_search *search) {
    const pk_pair_bins *wanted = search->bins;
    bins all = {.padded = 1 << bit_length((uint32_t)wanted->count - 1)};
    size_t threads = (size_t)PK_TYPED(pk_gang_threads)(context, search);
    real *bounds = PK_HOST_SCRATCH(context, real, all.padded);
    all.bounds = bounds;
    all.counts = PK_HOST_SCRATCH(context, int64_t, threads * counts_per_thread(&all));
    PK_TRY(context->status);
    for (int32_t bin = 0; bin < all.padded; bin++)
        bounds[bin] = bin < wanted->count ? (real)wanted->bounds[bin] : REAL_INFINITY;
    PK_TRY(PK_TYPED(pk_run_gangs)(context, search, count_turns, &all));
    for (size_t thread = 0; thread < threads; thread++)
        for (int32_t bin = 0; bin < wanted->count; bin++)
            wanted->pairs[bin] += all.counts[thread * counts_per_thread(&all) + (size_t)bin];
    return PK_OK;
}
