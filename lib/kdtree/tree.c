/* Building and destroying trees. */
#include "kdtree/tree.h"

#include <stdlib.h>

#include "core/memory.h"
#include "kdtree/search/screen/cells.h"

static pk_status check_options(pk_context *context, const pk_tree_options *options) {
    if (options->layout != PK_BALANCED && options->layout != PK_SPATIAL)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such layout");
    if (options->split != PK_CYCLE && options->split != PK_WIDEST)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such split rule");
    if ((unsigned)options->builder > PK_IN_PLACE) return pk_fail(context, PK_BAD_ARGUMENT, "no such builder");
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

pk_status pk_upload_box(pk_context *context, const double *corners, int dims, pk_type type, void *box) {
    void *typed = pk_host_array(context, 2 * (size_t)dims, pk_type_size(type));
    if (!typed) return PK_NO_MEMORY;
    for (size_t i = 0; i < 2 * (size_t)dims; i++) store_number(typed, type, i, corners[i]);
    pk_status status = pk_transfer(context, box, typed, 2 * (size_t)dims * pk_type_size(type));
    free(typed);
    return status;
}

pk_status pk_allocate_balanced(pk_tree *tree) {
    pk_context *context = tree->context;
    pk_balanced *balanced = &tree->balanced;
    balanced->points = tree->shape;
    balanced->points.data = pk_keep(context, (size_t)tree->shape.count, tree->shape.stride);
    balanced->rows = PK_KEEP(context, int32_t, tree->shape.count);
    if (tree->options.split == PK_WIDEST)
        balanced->axes =
            (pk_field_array){PK_KEEP(context, int32_t, tree->shape.count), sizeof(int32_t), sizeof(int32_t)};
    balanced->box = pk_keep(context, 2, tree->shape.stride);
    PK_TRY(context->status);
    return pk_upload_box(context, tree->low, tree->shape.dims, tree->shape.type, balanced->box);
}

/* The lean builders copy the points into the tree's arrays, and arrange them there as they would a caller's structs. */
static pk_status build_balanced(pk_tree *tree, const pk_points *points) {
    pk_context *context = tree->context;
    PK_TRY(pk_allocate_balanced(tree));
    if (tree->options.builder == PK_FAST)
        return PK_BACKEND(context, pk_balanced, points->type)->build(context, points, &tree->balanced);
    const pk_arrange_ops *ops = PK_BACKEND(context, pk_arrange, points->type);
    pk_arrangement items = {.tree = tree->balanced,
                            .structs = (char *)tree->balanced.points.data,
                            .ids = {tree->balanced.rows, sizeof(int32_t), sizeof(int32_t)},
                            .ids_apart = true};
    PK_TRY(ops->load(context, points, &tree->balanced));
    return ops->arrange(context, &items, tree->options.builder);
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
    return options.layout == PK_SPATIAL ? pk_build_spatial(tree, &points) : build_balanced(tree, &points);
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

void pk_release_wrapped(pk_tree *tree) {
    pk_tree_destroy(tree->wrapped);
    free(tree->wrapped_period);
    tree->wrapped = NULL;
    tree->wrapped_period = NULL;
}

void pk_destroy_cells(pk_context *context, pk_cells *cells) {
    if (!cells) return;
    pk_release(context, (void *)cells->centres.data);
    pk_release(context, cells->radii);
    pk_release(context, cells->unit_exponents);
    pk_release(context, cells->borders);
    pk_release(context, cells->tiles);
    pk_release(context, cells->slots);
    pk_release(context, cells->copy_rows);
    free(cells);
}

void pk_tree_destroy(pk_tree *tree) {
    if (!tree) return;
    pk_destroy_cells(tree->context, tree->cells);
    pk_release_wrapped(tree);
    pk_release_spatial(tree);
    pk_release(tree->context, (void *)tree->balanced.points.data);
    pk_release(tree->context, tree->balanced.rows);
    pk_release(tree->context, tree->balanced.axes.data);
    pk_release(tree->context, tree->balanced.box);
    free(tree->exported.points);
    free(tree->exported.rows);
    free(tree->exported.axes);
    free(tree->exported.depths);
    free(tree->low);
    free(tree);
}
