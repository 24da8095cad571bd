/* A forest's life: taking its points, and the calls on it. */
#include "kdtree/forest/forest.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/team.h"
#include "kdtree/plan.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"

/* The feed has written packed points at the start of the records. They spread out where they lie, so the last goes
 * first. */
static void spread_into_records(pk_forest *forest, int64_t first_row, int64_t count) {
    size_t point_bytes = pk_forest_point_bytes(forest);
    for (int64_t i = count - 1; i >= 0; i--) {
        char *record = pk_record_at(forest, i);
        memmove(record + sizeof(int64_t), forest->records.data + (size_t)i * point_bytes, point_bytes);
        *(int64_t *)record = first_row + i;
    }
}

static pk_status fetch_part(pk_forest *forest, int64_t part) {
    int64_t first = part * forest->part_rows;
    int64_t count = PK_MIN(forest->part_rows, forest->count - first);
    forest->records.length = (size_t)count * pk_record_bytes(forest);
    if (!pk_make_room(&forest->records.data, &forest->records.capacity, forest->records.length, 1))
        return pk_refuse_memory(forest->context, (double)forest->records.length);
    const char *fault = count ? forest->feed.fetch(forest->feed.user, first, count, forest->records.data) : NULL;
    if (fault) return pk_fail(forest->context, PK_IO_ERROR, "%s", fault);
    spread_into_records(forest, forest->first + first, count);
    return PK_OK;
}

pk_status pk_load_forest_part(pk_forest *forest, int64_t part, const pk_search_options *options) {
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    if (pk_needs_balanced_tree(options)) build.layout = PK_BALANCED;
    if (forest->held && forest->tree && forest->layout == build.layout) return PK_OK;
    pk_tree_destroy(forest->tree);
    forest->tree = NULL;
    forest->layout = build.layout;
    if (!forest->held) PK_TRY(fetch_part(forest, part));
    pk_points points = pk_record_points(forest);
    return pk_tree_build(forest->context, &points, &build, &forest->tree);
}

/* Grows a box to hold the records. */
static pk_status bound_records(const pk_forest *forest, int dims, double *low, double *high) {
    pk_points points = pk_record_points(forest);
    for (int64_t i = 0; i < points.count; i++) {
        for (int axis = 0; axis < dims; axis++) {
            double at = coordinate_of(&points, i, axis);
            if (!isfinite(at))
                return pk_fail(forest->context, PK_BAD_INPUT, "coordinate %d of a point is not a finite number",
                               axis + 1);
            low[axis] = PK_MIN(low[axis], at);
            high[axis] = PK_MAX(high[axis], at);
        }
    }
    return PK_OK;
}

/* Tells every rank the box of this one's points. A rank without points has its corners the wrong way round. */
static pk_status share_boxes(pk_forest *forest) {
    int dims = forest->feed.dims;
    double box[2 * PK_MAX_DIMS];
    double *low = box;
    double *high = box + dims;
    for (int axis = 0; axis < dims; axis++) {
        low[axis] = INFINITY;
        high[axis] = -INFINITY;
    }
    for (int64_t part = 0; part < pk_forest_parts(forest); part++) {
        if (!forest->held) PK_TRY(fetch_part(forest, part));
        PK_TRY(bound_records(forest, dims, low, high));
    }
    return pk_all_gather(forest->context, box, sizeof *box, 2 * (int64_t)dims, &forest->boxes);
}

static pk_status create(pk_forest *forest, const pk_feed *feed) {
    pk_context *context = forest->context;
    int64_t total = 0;
    PK_TRY(pk_check_feed(context, feed, &forest->feed));
    if (forest->feed.weighted) return pk_fail(context, PK_BAD_ARGUMENT, "a forest's points have no weights");
    forest->count = forest->feed.count;
    PK_TRY(pk_place_among_ranks(context, forest->count, &forest->first, &total));
    PK_TRY(pk_plan_forest_part(context, &forest->feed, &forest->part_rows));

    /* Ranks can trade points only if each has room both for those it starts with and for an equal share. */
    int64_t crowded_ranks = forest->part_rows < PK_MAX(forest->count, divide_up(total, pk_ranks(context)));
    PK_TRY(pk_all_sum(context, &crowded_ranks, 1));
    forest->held = forest->count <= forest->part_rows;
    if (forest->held) PK_TRY(fetch_part(forest, 0));
    if (context->team && !crowded_ranks && total > 0) PK_TRY(pk_divide_forest(forest));
    return share_boxes(forest);
}

pk_status pk_forest_create(pk_context *context, const pk_feed *feed, pk_forest **forest) {
    *forest = NULL;
    PK_TRY(pk_enter(context));
    pk_forest *made = pk_host_array(context, 1, sizeof *made);
    if (!made) return pk_leave(context, PK_NO_MEMORY);
    made->context = context;
    made->feed = (pk_feed)PK_FEED_INIT;
    pk_status status = pk_leave(context, create(made, feed));
    if (status == PK_OK)
        *forest = made;
    else
        pk_forest_destroy(made);
    return status;
}

void pk_forest_destroy(pk_forest *forest) {
    if (!forest) return;
    pk_tree_destroy(forest->tree);
    free(forest->records.data);
    free(forest->boxes.data);
    free(forest);
}

/* ---- Searching ---- */

pk_status pk_check_forest_queries(const pk_forest *forest, const pk_points *queries) {
    int dims = forest->feed.dims;
    if (queries->count == 0 || dims == 0 || queries->dims == dims) return PK_OK;
    return pk_fail(forest->context, PK_BAD_INPUT, "the queries have %d dimension%s, but the points have %d",
                   queries->dims, queries->dims == 1 ? "" : "s", dims);
}

static pk_status check_and_search(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                                  pk_forest_call call) {
    pk_context *context = forest->context;
    call.options = (pk_search_options)PK_SEARCH_OPTIONS_INIT;
    PK_TRY(pk_adopt(context, &call.options, options));
    PK_TRY(pk_check_points(context, queries, &call.queries));
    PK_TRY(pk_check_summand(context, call.summand));
    if (call.options.k < 1 || call.options.k == INT32_MAX)
        return pk_fail(context, PK_BAD_ARGUMENT, "k must be from 1 to %d", INT32_MAX - 1);
    if (queries->count && call.question == ASK_WITHIN && !call.starts)
        return pk_fail(context, PK_BAD_ARGUMENT, "the starts are NULL");
    PK_TRY(pk_check_forest_queries(forest, queries));
    return (*PK_OF_PRECISION(pk_search_forest, forest->feed.type))(forest, &call);
}

static pk_status search(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                        pk_forest_call call) {
    PK_TRY(pk_enter(forest->context));
    return pk_leave(forest->context, check_and_search(forest, queries, options, call));
}

pk_status pk_forest_nearest(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                            int64_t *rows, void *distances) {
    return search(forest, queries, options,
                  (pk_forest_call){.question = ASK_NEAREST, .rows = rows, .distances = distances});
}

pk_status pk_forest_count(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                          int64_t *counts) {
    return search(forest, queries, options, (pk_forest_call){.question = ASK_COUNT, .counts = counts});
}

pk_status pk_forest_within(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                           const int64_t *starts, int64_t *rows, void *distances) {
    return search(forest, queries, options,
                  (pk_forest_call){.question = ASK_WITHIN, .starts = starts, .rows = rows, .distances = distances});
}

pk_status pk_forest_sum(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                        pk_summand summand, int64_t *counts, double *sums, double *farthest) {
    pk_forest_call call = {
        .question = ASK_SUM, .summand = summand, .counts = counts, .sums = sums, .farthest = farthest};
    return search(forest, queries, options, call);
}
