/* Counts of pairs at many radii. The tuned path bins them all in one walk. Any other path counts once for each. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"

typedef struct {
    double bound;  /* the largest squared distance within the radius */
    int32_t place; /* among the caller's radii */
} radius_entry;

static int compare_bounds(const void *a, const void *b) {
    double first = ((const radius_entry *)a)->bound;
    double second = ((const radius_entry *)b)->bound;
    return (first > second) - (first < second);
}

/* The walk meets each query's own point too. */
static pk_status bin_in_one_walk(pk_tree *tree, pk_search_call *call, const radius_entry *radii, int32_t radius_count,
                                 int64_t *pairs) {
    pk_context *context = tree->context;
    double *bounds = PK_HOST_SCRATCH(context, double, radius_count);
    pk_pair_bins bins = {bounds, radius_count, PK_HOST_SCRATCH(context, int64_t, radius_count)};
    PK_TRY(context->status);
    for (int32_t i = 0; i < radius_count; i++) bounds[i] = radii[i].bound;
    call->search.bound = bounds[radius_count - 1];
    call->search.bins = &bins;
    PK_TRY(pk_run_search(tree, PK_TUNED_PATH, &call->search));
    int64_t total = call->search.self_from >= 0 ? -call->search.queries.count : 0;
    for (int32_t i = 0; i < radius_count; i++) {
        total += bins.pairs[i];
        pairs[radii[i].place] = total;
    }
    return PK_OK;
}

/* The counts are summed where they lie: the last of their starts is the total. */
static pk_status count_at_bound(pk_tree *tree, const pk_search_call *call, double bound, int64_t *pairs) {
    pk_context *context = tree->context;
    pk_search search = call->search;
    int64_t queries = search.queries.count;
    size_t mark = pk_scratch_mark(context);
    search.goal = COUNT_WITHIN;
    search.bound = bound;
    search.rows = PK_SCRATCH(context, int32_t, queries);
    int64_t *starts = PK_SCRATCH(context, int64_t, queries + 1);
    PK_TRY(context->status);
    PK_TRY(pk_run_search(tree, call->path, &search));
    PK_TRY(PK_ON_DEVICE(context, pk_make_starts_cpu, pk_make_starts_gpu)(context, search.rows, queries, starts));
    PK_TRY(pk_transfer(context, pairs, starts + queries, sizeof *pairs));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status count_pairs(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                             const double *radii, int32_t radius_count, int64_t *pairs) {
    pk_context *context = tree->context;
    if (radius_count < 1 || radius_count > PK_MAX_RADII || !radii || !pairs)
        return pk_fail(context, PK_BAD_ARGUMENT, "pairs need 1 to %d radii, and an array of counts", PK_MAX_RADII);
    radius_entry *sorted = PK_HOST_SCRATCH(context, radius_entry, radius_count);
    PK_TRY(context->status);
    for (int32_t i = 0; i < radius_count; i++) {
        if (!(radii[i] >= 0)) return pk_fail(context, PK_BAD_ARGUMENT, "a radius must be a number, at least 0");
        sorted[i] = (radius_entry){pk_squared_radius(radii[i], tree->shape.type), i};
        pairs[i] = 0;
    }
    qsort(sorted, (size_t)radius_count, sizeof *sorted, compare_bounds);

    pk_search_call call;
    PK_TRY(pk_take_options(tree, options, COUNT_WITHIN, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    call.search.shrink = 1;
    if (call.search.queries.count == 0) return pk_check_path(tree, call.path, &call.search);
    call.search.goal = BIN_PAIRS;
    if (radius_count > 1 && pk_suits_tuned_walk(tree, call.path, &call.search))
        return bin_in_one_walk(tree, &call, sorted, radius_count, pairs);
    for (int32_t i = 0; i < radius_count; i++)
        PK_TRY(count_at_bound(tree, &call, sorted[i].bound, &pairs[sorted[i].place]));
    return PK_OK;
}

pk_status pk_tree_pairs(pk_tree *tree, const pk_points *queries, const pk_search_options *options, const double *radii,
                        int32_t radius_count, int64_t *pairs) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, count_pairs(tree, queries, options, radii, radius_count, pairs));
}
