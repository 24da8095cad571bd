/* The k nearest as 64-bit rows and doubles, which is how SciPy's users have them. The fastest kernel writes them so
 * itself. Any other path's answers are widened afterwards. */
#include "core/memory.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"

static bool lies_on_device(const pk_context *context, const void *array) {
    return array && context->ops->holds(context, array);
}

/* The numbers are on the device. If they are wanted on the host, they make the journey while they are still narrow. */
static pk_status widen(pk_context *context, pk_points narrow, pk_type type, void *wanted) {
    if (!wanted) return PK_OK;
    if (lies_on_device(context, wanted)) return context->ops->convert(context, &narrow, type, wanted);
    size_t mark = pk_scratch_mark(context);
    void *on_host = pk_host_scratch(context, (size_t)narrow.count, narrow.stride);
    PK_TRY(context->status);
    PK_TRY(pk_transfer(context, on_host, narrow.data, (size_t)narrow.count * narrow.stride));
    narrow.data = on_host;
    PK_TRY(pk_device_cpu.convert(context, &narrow, type, wanted));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status list_widely(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int64_t *rows,
                             double *distances) {
    pk_context *context = tree->context;
    pk_search_call call;
    pk_search *search = &call.search;
    PK_TRY(pk_take_options(tree, options, FIND_NEAREST, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    if (queries->count == 0) return pk_check_path(tree, call.path, search);
    int64_t answers = queries->count * search->k;
    pk_type type = tree->shape.type;
    pk_wide_answers wide = {rows, distances, false};
    if (lies_on_device(context, rows) && lies_on_device(context, distances)) search->wide = &wide;
    search->rows = PK_SCRATCH(context, int32_t, answers);
    search->distances =
        pk_result_array(context, type == PK_DOUBLE ? distances : NULL, (size_t)answers, pk_type_size(type));
    PK_TRY(context->status);
    PK_TRY(pk_run_search(tree, call.path, search));
    if (wide.are_written) return PK_OK;
    PK_TRY(widen(context, pk_packed_points(search->rows, answers, 1, PK_INT32), PK_INT64, rows));
    if (type == PK_DOUBLE)
        return pk_deliver(context, distances, search->distances, (size_t)answers * sizeof *distances);
    return widen(context, pk_packed_points(search->distances, answers, 1, type), PK_DOUBLE, distances);
}

pk_status pk_tree_nearest_wide(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int64_t *rows,
                               double *distances) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, list_widely(tree, queries, options, rows, distances));
}
