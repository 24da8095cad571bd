/* Friends of friends: has paths.c link the points, and numbers the groups that result. */
#include "core/memory.h"
#include "kdtree/search/call.h"
#include "kdtree/search/friends/numbering.h"
#include "kdtree/search/paths.h"

/* Joins the sets in search->rows, as sets.h describes. */
static pk_status link_friends(pk_tree *tree, pk_search_call *call) {
    pk_context *context = tree->context;
    const pk_spatial *spatial = &tree->spatial;
    pk_search *search = &call->search;
    size_t mark = pk_scratch_mark(context);
    size_t nodes = (size_t)spatial->root + 1;
    search->queries = points_of_records(spatial, tree->shape.type);
    search->covered = PK_SCRATCH(context, uint8_t, nodes);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, search->covered, 0, nodes));
    PK_TRY(pk_run_search(tree, call->path, search));
    search->spatial = *spatial; /* the search may have walked a wrapped tree, but the marks are for this one */
    /* Each sweep hands the mark of a covered node at least one level down. */
    for (int sweep = 0; sweep <= spatial->height; sweep++)
        PK_TRY(pk_search_ops_of(tree)->link_covered(context, search));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status group(pk_tree *tree, const pk_search_options *options, int32_t *labels) {
    pk_context *context = tree->context;
    const pk_numbering_ops *ops = PK_ON_DEVICE(context, &pk_numbering_cpu, &pk_numbering_gpu);
    int32_t count = (int32_t)tree->shape.count;
    pk_search_call call;
    PK_TRY(pk_take_options(tree, options, LINK_FRIENDS, &call));
    if (count == 0) return pk_check_path(tree, call.path, &call.search);
    PK_TRY(pk_need_spatial_tree(tree));
    int32_t *parents = pk_result_array(context, labels, (size_t)count, sizeof *labels);
    PK_TRY(context->status);
    call.search.rows = parents;
    PK_TRY(ops->start_sets(context, parents, count));
    PK_TRY(link_friends(tree, &call));
    PK_TRY(ops->number_sets(context, parents, count));
    return pk_deliver(context, labels, parents, (size_t)count * sizeof *labels);
}

pk_status pk_tree_groups(pk_tree *tree, const pk_search_options *options, int32_t *labels) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, group(tree, options, labels));
}
