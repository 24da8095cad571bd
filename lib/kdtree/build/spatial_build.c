/* Drives the building of a spatial tree: sort along the curve, sort crowded cells again, then make the levels. */
#include <stdlib.h>

#include "core/memory.h"
#include "kdtree/tree.h"

/* A round gains 11 bits of each coordinate, so this spans all doubles. Above three dimensions the rounds end sooner;
 * what is still tied then is halved by row, which is right but slower to search. */
enum { MOST_ROUNDS = 200, MOST_ROUNDS_IN_MANY_DIMS = 48 };
enum { REGION_SLACK = 16 };   /* costs 5 of the curve's 21 levels at worst, and only beside an outlier */
enum { LEAST_SHRINKAGE = 4 }; /* a level has at most one node for this many below it */

typedef struct {
    pk_context *context;
    const pk_spatial_ops *ops;
    pk_spatial *tree;
    const pk_points *points;
    pk_type type; /* of the tree; only a restored one may be wider than its points */
    pk_pairs pairs;
    int32_t *starts; /* of groups */
    pk_findings *findings;
    int rounds;
} builder;

static pk_status lay_out(builder *build, pk_findings *found) {
    PK_TRY(pk_fill(build->context, build->findings, 0, sizeof *found));
    PK_TRY(build->ops->lay_out(build->context, build->tree, build->points, &build->pairs, build->rounds,
                               build->tree->depths, build->findings));
    build->rounds++;
    return pk_transfer(build->context, found, build->findings, sizeof *found);
}

static pk_status refine_crowds(builder *build, bool *changed) {
    size_t mark = pk_scratch_mark(build->context);
    pk_grouping ties = {TIED_RUNS, build->tree->count, 1, build->tree->depths};
    int32_t *starts = build->pairs.spare_rows; /* which are free until the sort begins */
    int32_t runs = 0;
    PK_TRY(build->ops->group(build->context, &ties, starts, &runs));
    PK_TRY(build->ops->refine(build->context, build->tree, starts, runs, &build->pairs, changed));
    pk_scratch_rewind(build->context, mark);
    return PK_OK;
}

/* Sorts along one curve through the whole region, and then again within the cells that are still crowded. */
static pk_status sort_points(builder *build) {
    pk_spatial *tree = build->tree;
    const pk_space_ops *space = PK_BACKEND(build->context, pk_space, build->points->type);
    int bits = CURVE_DIMS * levels_in_round(tree->dims, 0);
    PK_TRY(space->order(build->context, build->points, &tree->region, bits, &build->pairs));
    int most_rounds = tree->dims > CURVE_DIMS ? MOST_ROUNDS_IN_MANY_DIMS : MOST_ROUNDS;
    for (bool changed = true; changed;) {
        pk_findings found;
        PK_TRY(lay_out(build, &found));
        if (!found.crowded || build->rounds == most_rounds) break;
        PK_TRY(refine_crowds(build, &changed));
    }
    return PK_OK;
}

/* Cells make the best nodes, but lopsided ones would make a tall tree. Plain runs then keep its size and height
 * bounded. */
static pk_status group_nodes(builder *build, pk_level *level) {
    pk_grouping cells = {LARGEST_CELLS, level->items, FAN_OUT, level->depths};
    PK_TRY(build->ops->group(build->context, &cells, build->starts, &level->cells));
    if (level->cells == 1 || level->cells <= level->items / LEAST_SHRINKAGE) return PK_OK;
    cells.rule = PLAIN_RUNS;
    return build->ops->group(build->context, &cells, build->starts, &level->cells);
}

static pk_status make_level(builder *build, pk_level *level) {
    level->cell_depths = PK_SCRATCH(build->context, uint16_t, level->cells);
    PK_TRY(build->context->status);
    return build->ops->make_nodes(build->context, build->tree, level, build->findings);
}

static pk_status make_leaves(builder *build, pk_level *level) {
    pk_context *context = build->context;
    pk_spatial *tree = build->tree;
    pk_grouping cells = {LARGEST_CELLS, tree->count, tree->leaf, build->tree->depths};
    PK_TRY(build->ops->group(context, &cells, build->starts, &tree->leaves));
    /* The levels shrink geometrically, but each may round up, and a vector load may overrun the last node. */
    size_t nodes = (size_t)tree->leaves + (size_t)tree->leaves / (LEAST_SHRINKAGE - 1) + MAX_HEIGHT + FAN_OUT;
    if (nodes > INT32_MAX)
        return pk_fail(context, PK_BAD_INPUT, "the tree would have too many nodes; use larger leaves");
    bool keyed = build->rounds == 1 && tree->dims <= CURVE_DIMS;
    tree->nodes = pk_keep(context, nodes, 2 * (size_t)tree->width * pk_type_size(build->type));
    tree->lowest_rows = PK_KEEP(context, int32_t, nodes);
    tree->leaf_keys = keyed ? PK_KEEP(context, uint64_t, tree->leaves) : NULL;
    *level =
        (pk_level){.items = tree->count, .cells = tree->leaves, .starts = build->starts, .depths = build->tree->depths};
    return make_level(build, level);
}

/* From the leaves up: the nodes of each level are the items that the next one groups. */
static pk_status make_levels(builder *build) {
    pk_level level;
    PK_TRY(make_leaves(build, &level));
    for (build->tree->height = 0; level.cells > 1; build->tree->height++) {
        level = (pk_level){.items = level.cells,
                           .first_item = level.first_cell,
                           .first_cell = level.first_cell + level.cells,
                           .starts = level.starts,
                           .depths = level.cell_depths};
        PK_TRY(group_nodes(build, &level));
        PK_TRY(make_level(build, &level));
    }
    build->tree->root = level.first_cell;
    pk_findings found;
    PK_TRY(pk_transfer(build->context, &found, build->findings, sizeof found));
    build->tree->key_bits = (int32_t)PK_MIN(63, (found.deepest_split + 9) / 8 * 8); /* whole passes of the sort */
    return PK_OK;
}

static pk_status start_tree(pk_tree *whole, const pk_points *points, builder *build) {
    pk_context *context = whole->context;
    pk_spatial *tree = &whole->spatial;
    pk_type type = whole->shape.type;
    *tree = (pk_spatial){.count = (int32_t)points->count,
                         .dims = points->dims,
                         .leaf = whole->options.leaf,
                         .width = PK_MAX(points->dims, CURVE_DIMS) + 1};
    size_t count = (size_t)points->count;
    size_t record_bytes = (size_t)tree->width * pk_type_size(type);
    *build = (builder){
        .context = context, .ops = PK_BACKEND(context, pk_spatial, type), .tree = tree, .points = points, .type = type};
    tree->records = pk_keep(context, count + RECORD_PADDING, record_bytes);
    tree->depths = PK_KEEP(context, uint16_t, count);
    build->findings = PK_SCRATCH(context, pk_findings, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, (char *)tree->records + count * record_bytes, 0xff, RECORD_PADDING * record_bytes));
    return pk_bulk_region(context, points, whole->low, whole->high, REGION_SLACK, &tree->region);
}

static pk_status build_spatial(pk_tree *whole, const pk_points *points) {
    builder build;
    PK_TRY(start_tree(whole, points, &build));
    PK_TRY(pk_scratch_pairs(whole->context, points->count, sizeof(uint64_t), &build.pairs));
    PK_TRY(sort_points(&build));
    build.starts = build.pairs.spare_rows;
    return make_levels(&build);
}

/* ---- From a stored tree, whose points are in order already ---- */

/* Writes the records of some of an image's points, in the tree's precision, into zeroed host memory. */
static void make_records(const builder *build, const pk_tree_image *image, int64_t first, int64_t count,
                         char *records) {
    size_t record_bytes = (size_t)build->tree->width * pk_type_size(build->type);
#pragma omp parallel for num_threads(pk_threads_for(build->context, count))
    for (int64_t i = 0; i < count; i++) {
        char *record = records + (size_t)i * record_bytes;
        memcpy(record, &image->rows[first + i], sizeof(int32_t));
        for (int axis = 0; axis < image->points.dims; axis++)
            store_number(record, build->type, 1 + (size_t)axis, coordinate_of(&image->points, first + i, axis));
    }
}

/* A slice at a time, so that the host never holds a second copy of them all. */
static pk_status upload_records(const builder *build, const pk_tree_image *image) {
    enum { SLICES = 16, LEAST_GPU_BYTES = 16 << 20 };
    int64_t total = image->points.count;
    size_t record_bytes = (size_t)build->tree->width * pk_type_size(build->type);
    int64_t slice = divide_up(total, SLICES);
    /* Only large copies go to a GPU through pinned memory, which is several times faster. */
    if (build->context->device == PK_GPU && !build->context->memory)
        slice = PK_MIN(total, PK_MAX(slice, LEAST_GPU_BYTES / (int64_t)record_bytes));
    char *records = pk_host_array(build->context, (size_t)slice, record_bytes);
    if (!records) return PK_NO_MEMORY;
    pk_status status = PK_OK;
    for (int64_t first = 0; first < total && status == PK_OK; first += slice) {
        int64_t count = PK_MIN(slice, total - first);
        char *place = (char *)build->tree->records + (size_t)first * record_bytes;
        make_records(build, image, first, count, records);
        status = pk_transfer(build->context, place, records, (size_t)count * record_bytes);
    }
    free(records);
    return status;
}

/* Boxes are fitted to the points, so a false order or false depths could slow a search but not mislead it. */
static pk_status restore_spatial(pk_tree *whole, const pk_points *points, const pk_tree_image *image) {
    builder build;
    PK_TRY(start_tree(whole, points, &build));
    build.starts = PK_SCRATCH(whole->context, int32_t, points->count);
    PK_TRY(whole->context->status);
    build.rounds = 1;
    for (int64_t i = 0; i < points->count; i++)
        if (image->depths[i] < TIED) build.rounds = PK_MAX(build.rounds, image->depths[i] / DEPTHS_PER_ROUND + 1);
    PK_TRY(upload_records(&build, image));
    PK_TRY(
        pk_transfer(whole->context, build.tree->depths, image->depths, (size_t)points->count * sizeof *image->depths));
    PK_TRY(pk_fill(whole->context, build.findings, 0, sizeof *build.findings));
    return make_levels(&build);
}

/* ---- The calls ---- */

static pk_status keep_if_whole(pk_tree *tree, pk_status status) {
    if (status != PK_OK) pk_release_spatial(tree);
    return status;
}

pk_status pk_build_spatial(pk_tree *tree, const pk_points *points) {
    return keep_if_whole(tree, build_spatial(tree, points));
}

pk_status pk_restore_spatial(pk_tree *tree, const pk_points *points, const pk_tree_image *image) {
    return keep_if_whole(tree, restore_spatial(tree, points, image));
}

void pk_release_spatial(pk_tree *tree) {
    pk_release(tree->context, tree->spatial.records);
    pk_release(tree->context, tree->spatial.depths);
    pk_release(tree->context, tree->spatial.nodes);
    pk_release(tree->context, tree->spatial.lowest_rows);
    pk_release(tree->context, tree->spatial.leaf_keys);
    tree->spatial = (pk_spatial){0};
}
