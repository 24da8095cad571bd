/* Counts of pairs in a forest. They add up over its trees, so every tree meets all the queries once, and only the
 * totals travel back. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/team.h"
#include "kdtree/forest/forest.h"

/* Gives every rank all ranks' queries, packed and in the forest's precision. */
static pk_status gather_queries(const pk_forest *forest, const pk_points *own, pk_bytes *all) {
    int dims = forest->feed.dims;
    size_t point_bytes = pk_forest_point_bytes(forest);
    size_t mark = pk_scratch_mark(forest->context);
    void *packed = pk_host_scratch(forest->context, (size_t)own->count, point_bytes);
    PK_TRY(forest->context->status);
    for (int64_t i = 0; i < own->count * dims; i++)
        store_number(packed, forest->feed.type, (size_t)i, coordinate_of(own, i / dims, (int)(i % dims)));
    PK_TRY(pk_all_gather(forest->context, packed, point_bytes, own->count, all));
    pk_scratch_rewind(forest->context, mark);
    return PK_OK;
}

static pk_status add_own_parts(pk_forest *forest, const pk_bytes *gathered, const pk_search_options *options,
                               const double *radii, int32_t radius_count, int64_t *pairs) {
    int64_t count = (int64_t)(gathered->length / pk_forest_point_bytes(forest));
    pk_points queries = pk_packed_points(gathered->data, count, forest->feed.dims, forest->feed.type);
    int64_t *in_part = PK_HOST_SCRATCH(forest->context, int64_t, radius_count);
    PK_TRY(forest->context->status);
    for (int64_t part = 0; count > 0 && part < pk_forest_parts(forest); part++) {
        PK_TRY(pk_load_forest_part(forest, part, options));
        PK_TRY(pk_tree_pairs(forest->tree, &queries, options, radii, radius_count, in_part));
        for (int32_t i = 0; i < radius_count; i++) pairs[i] += in_part[i];
    }
    return PK_OK;
}

static pk_status count_pairs(pk_forest *forest, const pk_points *given, const pk_search_options *given_options,
                             const double *radii, int32_t radius_count, int64_t *pairs) {
    pk_context *context = forest->context;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_points queries;
    PK_TRY(pk_adopt(context, &options, given_options));
    PK_TRY(pk_check_points(context, given, &queries));
    if (radius_count < 1 || radius_count > PK_MAX_RADII || !radii || !pairs)
        return pk_fail(context, PK_BAD_ARGUMENT, "pairs need 1 to %d radii, and an array of counts", PK_MAX_RADII);
    PK_TRY(pk_check_forest_queries(forest, &queries));
    /* A query that is one of the points meets itself in one of the trees. */
    for (int32_t i = 0; i < radius_count; i++) pairs[i] = options.self_from >= 0 ? -queries.count : 0;
    if (forest->feed.dims == 0) return PK_OK;
    options.self_from = -1;
    pk_bytes gathered = {0};
    pk_status status = gather_queries(forest, &queries, &gathered);
    if (status == PK_OK) status = add_own_parts(forest, &gathered, &options, radii, radius_count, pairs);
    free(gathered.data);
    return status == PK_OK ? pk_all_sum(context, pairs, (size_t)radius_count) : status;
}

pk_status pk_forest_pairs(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                          const double *radii, int32_t radius_count, int64_t *pairs) {
    PK_TRY(pk_enter(forest->context));
    return pk_leave(forest->context, count_pairs(forest, queries, options, radii, radius_count, pairs));
}
