/* Each centre's nearest other centre on a GPU, by comparing all pairs. For some thousands of centres, that takes less
 * time than building a tree. */
#include "kmeans/breathing/neighbours.h"
#include "space/pairs.cuh"

enum { STRETCH = 8 * PAIR_POINTS }; /* of other centres, for one block. A block for all would not fill the card. */

struct candidate {
    real distance2;
    int32_t centre;
};

/* A thread compares its own centre with a stretch of others, which the block brings into shared memory. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    compare_centres(pk_points centres, int32_t stretches, candidate *candidates) {
    int32_t own_first = blockIdx.x / stretches * PAIR_THREADS;
    int32_t own = own_first + threadIdx.x;
    int32_t start = blockIdx.x % stretches * STRETCH;
    pk_points others = centres;
    others.data = point_at(&centres, start);
    others.count = PK_MIN(centres.count - start, (int64_t)STRETCH);
    candidate best = {REAL_INFINITY, 0};
    for (int32_t first = 0; first < others.count; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(centres, own_first, others, first, distances2);
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            int32_t other = start + first + j;
            if (other < centres.count && other != own && distances2[j] < best.distance2) best = {distances2[j], other};
        }
    }
    if (own < centres.count) candidates[blockIdx.x % stretches * centres.count + own] = best;
}

/* A thread picks the best of its centre's candidates. */
static __global__ void pick_nearest(const candidate *candidates, int32_t stretches, int64_t count,
                                    int32_t *neighbours) {
    int64_t own = thread_index();
    if (own >= count) return;
    candidate best = candidates[own];
    for (int32_t stretch = 1; stretch < stretches; stretch++) {
        candidate other = candidates[stretch * count + own];
        if (other.distance2 < best.distance2) best = other;
    }
    neighbours[own] = best.centre;
}

pk_status PK_TYPED(pk_compare_centres_gpu)(pk_context *context, const pk_points *centres, int32_t *neighbours) {
    pk_points staged = *centres;
    int32_t stretches = (int32_t)divide_up(staged.count, STRETCH);
    PK_TRY(pk_stage_points(context, staged.type, &staged));
    candidate *candidates = PK_SCRATCH(context, candidate, stretches * staged.count);
    int32_t *found = PK_SCRATCH(context, int32_t, staged.count);
    PK_TRY(context->status);
    launch_shape per_stretch = {divide_up(staged.count, PAIR_THREADS) * stretches, PAIR_THREADS};
    PK_TRY(launch(context, compare_centres, per_stretch, staged, stretches, candidates));
    PK_TRY(launch(context, pick_nearest, thread_per_item(staged.count), candidates, stretches, staged.count, found));
    return pk_transfer(context, neighbours, found, staged.count * sizeof *found);
}
