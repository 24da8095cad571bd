/* The GPU's steps in building a spatial tree: a kernel around each of the steps in spatial.h. spatial_build.c calls
 * them in order. */
#include "kdtree/build/group_flags.cuh"
#include "kdtree/spatial.cuh"

/* From this width on, a warp's lanes share out the axes of a record. With a thread for each record, no two lanes would
 * read from the same line of memory. */
enum { LONG_RECORD = 12 };

/* A thread fetches one point to its place in sorted order, and compares its key with the one before to find the depth
 * of the split between them. Reads are scattered, but a warp's writes are adjacent; in up to three dimensions a record
 * is put together in registers and stored whole. Every thread that finds a crowd writes the same 1, so no atomic is
 * needed. Long records are left to fetch_long_records(). */
static __global__ void lay_out_records(pk_spatial tree, pk_points points, pk_pairs pairs, int round, uint16_t *depths,
                                       pk_findings *findings) {
    int64_t i = thread_index();
    if (i >= tree.count) return;
    if (tree.width == FEW_WIDTH) {
        few_record record;
        set_tag(&record.tag, pairs.rows[i]);
        load_padded(&points, pairs.rows[i], record.at);
        ((few_record *)tree.records)[i] = record;
    } else if (tree.width < LONG_RECORD) {
        fill_record(&tree, i, &points, pairs.rows[i]);
    }
    if (note_split(&tree, (const uint64_t *)pairs.keys, i, round, depths)) findings->crowded = 1;
}

/* A warp fetches one point, unless this round of sorting has left it where it was. */
static __global__ void fetch_long_records(pk_spatial tree, pk_points points, pk_pairs pairs, int round) {
    int64_t i = thread_index() / WARP;
    if (i >= tree.count) return;
    real *record = record_at(&tree, i);
    int32_t row = pairs.rows[i];
    if (round > 0 && !any_lane(tag_of(record) != row)) return;
    const real *point = point_at(&points, row);
    if (lane_index() == 0) set_tag(record, row);
#pragma unroll 4
    for (int axis = lane_index(); axis < tree.dims; axis += WARP) record[1 + axis] = __ldg(point + axis);
}

static pk_status lay_out(pk_context *context, const pk_spatial *tree, const pk_points *points, const pk_pairs *pairs,
                         int round, uint16_t *depths, pk_findings *findings) {
    launch_shape warp_per_point = thread_per_item((int64_t)tree->count * WARP);
    if (tree->width >= LONG_RECORD)
        PK_TRY(launch(context, fetch_long_records, warp_per_point, *tree, *points, *pairs, round));
    return launch(context, lay_out_records, thread_per_item(tree->count), *tree, *points, *pairs, round, depths,
                  findings);
}

/* ---- Crowded cells ---- */

typedef int curve_axes[CURVE_DIMS];

/* A crowded run is longer than a leaf, so its start over the leaf size is a slot that no other has. */
struct crowds {
    const int32_t *starts;
    int32_t runs;
    real_bits *bounds;  /* for each slot and axis, as ordered integers: the low one inverted, then the high one */
    curve_axes *widest; /* for each slot: the axes of its region, if records are long */
    uint32_t *changed;
};

struct run_of_ties {
    int32_t begin;
    real_bits *bounds; /* NULL unless crowded */
};

/* The run that point i is in, by binary search. */
PK_DEVICE run_of_ties run_around(const pk_spatial &tree, const crowds &all, int32_t i) {
    int32_t run = 0;
    for (uint32_t step = 1u << (bit_length(all.runs) - 1); step; step /= 2)
        if (run + step < all.runs && all.starts[run + step] <= i) run += step;
    int32_t begin = all.starts[run];
    bool crowded = group_end(all.starts, all.runs, tree.count, run) - begin > tree.leaf;
    return {begin, crowded ? all.bounds + (size_t)(begin / tree.leaf) * 2 * (tree.width - 1) : NULL};
}

/* Finds the box of every crowded run. Runs may have any length, so a thread takes one point, not one run. A warp that
 * lies within one run pools its bounds first, which spares a long run most of its atomics. */
static __global__ void bound_crowds(pk_spatial tree, crowds all) {
    int32_t i = (int32_t)min(thread_index(), (int64_t)tree.count - 1); /* spare lanes repeat the last point */
    run_of_ties run = run_around(tree, all, i);
    bool one_run = !any_lane(run.begin != from_lane(run.begin, 0));
    if (!run.bounds) return;
    for (int axis = 0; axis < tree.width - 1; axis++) {
        real_bits high = to_ordered(record_at(&tree, i)[1 + axis]);
        real_bits inverted_low = ~high;
        if (one_run) {
            inverted_low = warp_max(inverted_low);
            high = warp_max(high);
        }
        if (one_run && lane_index() > 0) continue;
        raise_to(&run.bounds[2 * axis], inverted_low);
        raise_to(&run.bounds[2 * axis + 1], high);
    }
}

/* The same for long records. Each lane finds the run of one of the warp's 32 points. The warp then goes down those
 * points with an axis in each lane, and hands in its bounds wherever a run ends. */
static __global__ void bound_long_crowds(pk_spatial tree, crowds all) {
    int64_t first = thread_index() - lane_index();
    if (first >= tree.count) return;
    int points = (int)min((int64_t)WARP, tree.count - first);
    run_of_ties own = run_around(tree, all, (int32_t)first + min(lane_index(), points - 1));
    for (int begin = 0, end = 0; begin < points; begin = end) {
        end = min(points, begin + __popc(__ballot_sync(ALL_LANES, own.begin == from_lane(own.begin, begin))));
        real_bits *bounds = (real_bits *)from_lane((uintptr_t)own.bounds, begin);
        for (int axis = lane_index(); bounds && axis < tree.dims; axis += WARP) {
            real low = REAL_INFINITY;
            real high = -REAL_INFINITY;
#pragma unroll 8
            for (int i = begin; i < end; i++) {
                real value = record_at(&tree, first + i)[1 + axis];
                low = real_min(low, value);
                high = real_max(high, value);
            }
            raise_to(&bounds[2 * axis], (real_bits)~to_ordered(low));
            raise_to(&bounds[2 * axis + 1], to_ordered(high));
        }
    }
}

PK_DEVICE pk_region region_of_box(const pk_spatial &tree, const real_bits *bounds) {
    pk_region region = empty_region();
#pragma unroll 4
    for (int axis = 0; axis < tree.width - 1; axis++)
        offer_axis(&region, axis, from_ordered(~bounds[2 * axis]), from_ordered(bounds[2 * axis + 1]));
    return region;
}

/* A thread picks the widest axes of one run, so that its points need not each look through all of them. */
static __global__ void pick_widest_axes(pk_spatial tree, crowds all) {
    if (thread_index() >= all.runs) return;
    run_of_ties run = run_around(tree, all, all.starts[thread_index()]);
    if (!run.bounds) return;
    pk_region region = region_of_box(tree, run.bounds);
    for (int slot = 0; slot < CURVE_DIMS; slot++) all.widest[run.begin / tree.leaf][slot] = region.axes[slot];
}

PK_DEVICE pk_region region_of_run(const pk_spatial &tree, const crowds &all, run_of_ties run) {
    pk_region region = empty_region();
    if (!run.bounds) return region;
    if (tree.width < LONG_RECORD) return region_of_box(tree, run.bounds);
    for (int slot = 0; slot < CURVE_DIMS; slot++) {
        int axis = all.widest[run.begin / tree.leaf][slot];
        region.axes[slot] = axis;
        region.low[slot] = from_ordered(~run.bounds[2 * axis]);
        region.high[slot] = from_ordered(run.bounds[2 * axis + 1]);
    }
    return region;
}

/* A thread gives one point a new key: the start of its run, and then its place on a curve through the run's own box.
 * One sort of all the keys therefore orders every crowd at once, and moves no point out of its run. A block shares only
 * the curve's table. */
static __global__ void key_crowds(pk_spatial tree, crowds all, uint64_t *keys) {
    const uint8_t *steps = shared_curve_steps();
    int64_t i = thread_index();
    if (i >= tree.count) return;
    run_of_ties run = run_around(tree, all, (int32_t)i);
    pk_region region = region_of_run(tree, all, run);
    if (i == run.begin && has_size(&region)) *all.changed = 1;
    keys[i] = refined_key(&tree, &region, run.begin, i, steps);
}

static pk_status refine(pk_context *context, const pk_spatial *tree, const int32_t *starts, int32_t runs,
                        pk_pairs *pairs, bool *changed) {
    bool is_long = tree->width >= LONG_RECORD;
    size_t slots = (size_t)(tree->count / tree->leaf + 1);
    size_t words = slots * 2 * (tree->width - 1);
    crowds all = {starts, runs, PK_SCRATCH(context, real_bits, words),
                  PK_SCRATCH(context, curve_axes, is_long ? slots : 0), PK_SCRATCH(context, uint32_t, 1)};
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, all.bounds, 0, words * sizeof *all.bounds));
    PK_TRY(pk_fill(context, all.changed, 0, sizeof *all.changed));
    PK_TRY(launch(context, is_long ? bound_long_crowds : bound_crowds, thread_per_item(tree->count), *tree, all));
    if (is_long) PK_TRY(launch(context, pick_widest_axes, thread_per_item(runs), *tree, all));
    PK_TRY(launch(context, key_crowds, thread_per_item(tree->count), *tree, all, (uint64_t *)pairs->spare_keys));
    uint32_t any = 0;
    PK_TRY(pk_transfer(context, &any, all.changed, sizeof any));
    *changed = any;
    if (!any) return PK_OK;
    *pairs = with_spare_keys(*pairs);
    return pk_sort_gpu(context, pairs, 64);
}

/* ---- Levels ---- */

static pk_status group(pk_context *context, const pk_grouping *grouping, int32_t *starts, int32_t *groups) {
    size_t mark = pk_scratch_mark(context);
    uint8_t *flags = PK_SCRATCH(context, uint8_t, grouping->items);
    PK_TRY(context->status);
    PK_TRY(flag_group_starts(context, grouping, flags));
    PK_TRY(pk_select_gpu(context, flags, grouping->items, starts, groups));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* A thread makes one node, going through its points or children in turn. A node has few of them and a level has many
 * nodes, so threads need not share one. A block shares only the curve's table, for the leaves' keys. */
static __global__ void fit_nodes(pk_spatial tree, pk_level level, pk_findings *findings) {
    const uint8_t *steps = shared_curve_steps();
    int64_t cell = thread_index();
    if (cell < level.cells) raise_to(&findings->deepest_split, make_node(&tree, &level, (int32_t)cell, steps));
}

static pk_status make_nodes(pk_context *context, const pk_spatial *tree, const pk_level *level, pk_findings *findings) {
    return launch(context, fit_nodes, thread_per_item(level->cells), *tree, *level, findings);
}

const pk_spatial_ops PK_TYPED(pk_spatial_gpu) = {lay_out, refine, group, make_nodes};
