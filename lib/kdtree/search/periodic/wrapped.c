/* Decides when a search needs the wrapped tree that wrapped.h describes, and drives the making of it. */
#include "kdtree/search/periodic/wrapped.h"

#include "core/memory.h"
#include "kdtree/plan.h"

static const double MOST_PERIODS_UNWRAPPED = 2; /* by volume */

/* A period, on the device and on the host. */
typedef struct {
    const void *on_device;
    const void *on_host;
    size_t bytes;
    pk_type type;
} period_copies;

static double length_of(const period_copies *period, int axis) {
    return period->type == PK_FLOAT ? ((const float *)period->on_host)[axis] : ((const double *)period->on_host)[axis];
}

static double middle_of(const pk_tree *tree, int axis) { return (tree->low[axis] + tree->high[axis]) / 2; }

/* Packs the points' images into scratch. They lie around the middle of a tree's box, or around 0 without one. */
static pk_status wrap_points(pk_context *context, const pk_points *points, const period_copies *period,
                             const pk_tree *around, pk_points *images) {
    double middle[PK_MAX_DIMS];
    for (int axis = 0; axis < points->dims; axis++) middle[axis] = around ? middle_of(around, axis) : 0;
    double *centre = PK_SCRATCH(context, double, points->dims);
    void *data = pk_scratch(context, (size_t)points->count * (size_t)points->dims, pk_type_size(points->type));
    PK_TRY(context->status);
    PK_TRY(pk_transfer(context, centre, middle, (size_t)points->dims * sizeof *middle));
    PK_TRY(PK_BACKEND(context, pk_wrapping, points->type)->wrap(context, points, period->on_device, centre, data));
    *images = pk_packed_points(data, points->count, points->dims, points->type);
    return PK_OK;
}

/* ---- Making the tree ---- */

/* From the leaves up. A level begins at the first child of the first node of the level above. */
static pk_status refit_levels(pk_context *context, const pk_spatial *tree, pk_type type) {
    size_t node_bytes = 2 * (size_t)tree->width * pk_type_size(type);
    void *true_boxes = pk_scratch(context, (size_t)tree->root + 1, node_bytes);
    PK_TRY(context->status);
    int32_t starts[MAX_HEIGHT + 2];
    starts[tree->height + 1] = tree->root + 1;
    starts[tree->height] = tree->root;
    for (int level = tree->height; level > 0; level--) {
        const char *first_node = (const char *)tree->nodes + (size_t)starts[level] * node_bytes;
        PK_TRY(pk_transfer(context, &starts[level - 1], first_node, sizeof *starts));
    }
    const pk_wrapping_ops *ops = PK_BACKEND(context, pk_wrapping, type);
    for (int level = 0; level <= tree->height; level++)
        PK_TRY(ops->refit(context, tree, starts[level], starts[level + 1], true_boxes));
    return PK_OK;
}

static pk_status build_wrapped(const pk_tree *tree, const period_copies *period, pk_tree *wrapped) {
    pk_context *context = tree->context;
    pk_type type = tree->shape.type;
    pk_points records = points_of_records(&tree->spatial, type);
    pk_points images;
    size_t mark = pk_scratch_mark(context);
    PK_TRY(wrap_points(context, &records, period, NULL, &images));
    PK_TRY(pk_survey(context, &images, "a point", wrapped->low, wrapped->high));
    PK_TRY(pk_build_spatial(wrapped, &images));
    pk_scratch_rewind(context, mark);
    wrapped->spatial.is_wrapped = true;
    PK_TRY(PK_BACKEND(context, pk_wrapping, type)->restore_records(context, &tree->spatial, &wrapped->spatial));
    PK_TRY(refit_levels(context, &wrapped->spatial, type));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status make_wrapped(pk_tree *tree, const period_copies *period) {
    pk_tree_options usual = PK_TREE_OPTIONS_INIT;
    tree->wrapped_period = pk_host_array(tree->context, period->bytes, 1);
    if (!tree->wrapped_period) return PK_NO_MEMORY;
    memcpy(tree->wrapped_period, period->on_host, period->bytes);
    PK_TRY(pk_new_tree(tree->context, &tree->shape, &usual, &tree->wrapped));
    return build_wrapped(tree, period, tree->wrapped);
}

/* ---- Choosing ---- */

static bool spans_several_periods(const pk_tree *tree, const period_copies *period) {
    double periods = 1;
    for (int axis = 0; axis < tree->shape.dims; axis++) {
        double length = length_of(period, axis);
        if (length > 0) periods *= fmax(1, (tree->high[axis] - tree->low[axis]) / length);
    }
    return periods > MOST_PERIODS_UNWRAPPED;
}

/* Leaves the search with the ordinary tree if there is no room for the other. */
static pk_status use_wrapped_tree(pk_tree *tree, const period_copies *period, pk_search *search) {
    if (!tree->wrapped || memcmp(tree->wrapped_period, period->on_host, period->bytes) != 0) {
        pk_release_wrapped(tree);
        if (!pk_can_afford_wrapping(tree->context, &tree->shape)) return PK_OK;
        pk_status status = make_wrapped(tree, period);
        if (status != PK_OK) pk_release_wrapped(tree);
        PK_TRY(status);
    }
    search->spatial = tree->wrapped->spatial;
    if (search->goal == LINK_FRIENDS) search->queries = points_of_records(&search->spatial, tree->shape.type);
    return PK_OK;
}

pk_status pk_prepare_period(pk_tree *tree, pk_search *search, pk_points *positions) {
    double on_host[PK_MAX_DIMS];
    pk_type type = tree->shape.type;
    period_copies period = {search->period, on_host, (size_t)tree->shape.dims * pk_type_size(type), type};
    PK_TRY(pk_transfer(tree->context, on_host, period.on_device, period.bytes));
    bool is_spread = spans_several_periods(tree, &period);
    if (is_spread) PK_TRY(use_wrapped_tree(tree, &period, search));
    *positions = search->queries;
    if (search->goal == LINK_FRIENDS) return PK_OK;
    if (is_spread) search->is_within_box = false;
    if (search->is_within_box) return PK_OK;
    return wrap_points(tree->context, &search->queries, &period, search->spatial.is_wrapped ? NULL : tree, positions);
}
