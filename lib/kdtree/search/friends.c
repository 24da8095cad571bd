/* Friends of friends: has paths.c link the points, and numbers the groups that result. */
#include <stdlib.h>

#include "core/memory.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"

/* Fills `parents`, in host memory, with the disjoint sets that groups.h describes. */
static pk_status link_friends(pk_tree *tree, pk_search_call *call, int32_t *parents) {
    pk_context *context = tree->context;
    const pk_spatial *spatial = &tree->spatial;
    pk_search *search = &call->search;
    size_t bytes = (size_t)spatial->count * sizeof *parents;
    size_t nodes = (size_t)spatial->root + 1;
    search->queries = points_of_records(spatial, tree->shape.type);
    search->rows = PK_SCRATCH(context, int32_t, spatial->count);
    search->covered = PK_SCRATCH(context, uint8_t, nodes);
    PK_TRY(context->status);
    for (int32_t row = 0; row < spatial->count; row++) parents[row] = row;
    PK_TRY(pk_transfer(context, search->rows, parents, bytes));
    PK_TRY(pk_fill(context, search->covered, 0, nodes));
    PK_TRY(pk_run_search(tree, call->path, search));
    search->spatial = *spatial; /* the search may have walked a wrapped tree, but the marks are for this one */
    /* Each sweep hands the mark of a covered node at least one level down. */
    for (int sweep = 0; sweep <= spatial->height; sweep++)
        PK_TRY(pk_search_ops_of(tree)->link_covered(context, search));
    return pk_transfer(context, parents, search->rows, bytes);
}

/* Turns parents into labels where they lie. A parent is a lower row, so it has its label already; and a group's root is
 * its lowest row, so numbering the roots in turn numbers the groups by first appearance. */
static void label_groups(int32_t *parents, int64_t count) {
    int32_t groups = 0;
    for (int32_t row = 0; row < count; row++) parents[row] = parents[row] == row ? groups++ : parents[parents[row]];
}

static pk_status group(pk_tree *tree, const pk_search_options *options, int32_t *labels) {
    pk_search_call call;
    size_t count = (size_t)tree->shape.count;
    PK_TRY(pk_take_options(tree, options, LINK_FRIENDS, &call));
    if (count == 0) return pk_check_path(tree, call.path, &call.search);
    PK_TRY(pk_need_spatial_tree(tree));
    int32_t *parents = pk_host_array(tree->context, count, sizeof *parents);
    if (!parents) return PK_NO_MEMORY;
    pk_status status = link_friends(tree, &call, parents);
    if (status == PK_OK) {
        label_groups(parents, tree->shape.count);
        status = pk_deliver(tree->context, labels, parents, count * sizeof *labels);
    }
    free(parents);
    return status;
}

pk_status pk_tree_groups(pk_tree *tree, const pk_search_options *options, int32_t *labels) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, group(tree, options, labels));
}
