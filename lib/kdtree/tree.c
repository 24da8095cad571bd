/* Building and destroying trees. */
#include "kdtree/tree.h"

#include <stdlib.h>

#include "core/memory.h"

static pk_status check_options(pk_context *context, const pk_tree_options *options) {
    if (options->layout != PK_BALANCED && options->layout != PK_SPATIAL)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such layout");
    if (options->split != PK_CYCLE && options->split != PK_WIDEST)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such split rule");
    if (options->leaf < 1 || options->leaf > PK_MAX_LEAF)
        return pk_fail(context, PK_BAD_ARGUMENT, "a leaf holds from 1 to %d points, not %d", PK_MAX_LEAF,
                       options->leaf);
    return PK_OK;
}

pk_status pk_new_tree(pk_context *context, const pk_points *points, const pk_tree_options *options, pk_tree **tree) {
    PK_TRY(check_options(context, options));
    *tree = pk_host_array(context, 1, sizeof **tree);
    PK_TRY(context->status);
    **tree = (pk_tree){.context = context,
                       .options = *options,
                       .shape = pk_packed_points(NULL, points->count, points->dims, working_type(points->type)),
                       .low = pk_host_array(context, 2 * (size_t)points->dims, sizeof(double))};
    PK_TRY(context->status);
    (*tree)->high = (*tree)->low + points->dims;
    return PK_OK;
}

pk_status pk_allocate_balanced(pk_tree *tree) {
    pk_context *context = tree->context;
    pk_balanced *balanced = &tree->balanced;
    balanced->points = tree->shape;
    balanced->points.data = pk_keep(context, (size_t)tree->shape.count, tree->shape.stride);
    balanced->rows = PK_KEEP(context, int32_t, tree->shape.count);
    balanced->axes = tree->options.split == PK_WIDEST ? PK_KEEP(context, int32_t, tree->shape.count) : NULL;
    balanced->box = pk_keep(context, 2, tree->shape.stride);
    void *box = pk_host_array(context, 2, tree->shape.stride);
    for (size_t i = 0; box && i < 2 * (size_t)tree->shape.dims; i++)
        store_number(box, tree->shape.type, i, tree->low[i]);
    pk_status status =
        context->status ? context->status : pk_transfer(context, balanced->box, box, 2 * tree->shape.stride);
    free(box);
    return status;
}

static pk_status build(pk_context *context, const pk_points *given, const pk_tree_options *given_options,
                       pk_tree **made) {
    pk_tree_options options = PK_TREE_OPTIONS_INIT;
    pk_points points;
    PK_TRY(pk_adopt(context, &options, given_options));
    PK_TRY(pk_check_points(context, given, &points));
    PK_TRY(pk_new_tree(context, &points, &options, made));
    pk_tree *tree = *made;
    if (points.count == 0) return PK_OK;
    PK_TRY(pk_stage_points(context, tree->shape.type, &points));
    PK_TRY(pk_survey(context, &points, "a point", tree->low, tree->high));
    if (options.layout == PK_SPATIAL) return pk_build_spatial(tree, &points);
    PK_TRY(pk_allocate_balanced(tree));
    return PK_BACKEND(context, pk_balanced, points.type)->build(context, &points, &tree->balanced);
}

pk_status pk_leave_with_tree(pk_context *context, pk_status status, pk_tree **tree) {
    status = pk_leave(context, status);
    if (status == PK_OK) return status;
    pk_tree_destroy(*tree);
    *tree = NULL;
    return status;
}

pk_status pk_tree_build(pk_context *context, const pk_points *points, const pk_tree_options *options, pk_tree **tree) {
    *tree = NULL;
    PK_TRY(pk_enter(context));
    return pk_leave_with_tree(context, build(context, points, options, tree), tree);
}

void pk_tree_destroy(pk_tree *tree) {
    if (!tree) return;
    pk_release_spatial(tree);
    pk_release(tree->context, (void *)tree->balanced.points.data);
    pk_release(tree->context, tree->balanced.rows);
    pk_release(tree->context, tree->balanced.axes);
    pk_release(tree->context, tree->balanced.box);
    free(tree->exported.points), free(tree->exported.rows), free(tree->exported.axes);
    free(tree->low);
    free(tree);
}
