/* The walk of a gang through the spatial tree: depth first, and nearest child first. gang.h has the idea.
 *
 * All loops over lanes are vertical: a lane's result stays in its lane, as a distance or a bit of its own mask. So a
 * block of points costs no branch until a visitor looks at its hits. */
#include <omp.h>

#include "core/memory.h"
#include "kdtree/search/gang/gang.h"

enum { TURNS_PER_TASK = 16 * GANG }; /* a job may carry what it learns from one gang to the next within a task */

/* ---- Measuring a block ---- */

typedef enum { TO_POINTS, TO_NEAREST_CORNERS, TO_FARTHEST_CORNERS } measure_kind;

enum { TILE = 4 }; /* items that are measured together, to share each load of the lanes' coordinates */

/* What one copy of the measuring loops has as constants. */
typedef struct {
    measure_kind kind;
    space_kind space;
    int width; /* of a record */
} measure;

/* Adds one axis to each lane's sum. `item` is a record's coordinates, or those of a node's low corner. */
PK_INLINE void add_axis(const gang *team, measure how, const real *item, int axis, const real *sums, real *new_sums) {
    ring around = how.space == OPEN_SPACE ? ring_of(0) : team->rings[axis];
    real low = item[axis];
    real high = how.kind == TO_POINTS ? low : item[how.width + axis];
    const real *at = team->at[axis];
#pragma omp simd
    for (int lane = 0; lane < GANG; lane++) {
        real offset = offset_in(how.space, &around, at[lane], low);
        if (how.kind == TO_NEAREST_CORNERS) offset = offsets_in(how.space, &around, at[lane], low, high).least;
        if (how.kind == TO_FARTHEST_CORNERS) offset = offsets_in(how.space, &around, at[lane], low, high).most;
        new_sums[lane] = add_square(sums[lane], offset);
    }
}

/* The first and last axes stand outside the loop, so that the sums are never cleared or copied through memory. */
PK_INLINE void measure_tile(const gang *team, measure how, const real *items, int tile, real (*distances2)[GANG]) {
    static const real ZEROS[GANG] = {0};
    int last = how.width - 2;
    real sums[TILE][GANG];
#pragma GCC unroll 4
    for (int i = 0; i < tile; i++) add_axis(team, how, items + i * how.width, 0, ZEROS, sums[i]);
    for (int axis = 1; axis < last; axis++) {
#pragma GCC unroll 4
        for (int i = 0; i < tile; i++) add_axis(team, how, items + i * how.width, axis, sums[i], sums[i]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < tile; i++) add_axis(team, how, items + i * how.width, last, sums[i], distances2[i]);
}

/* Nodes go one at a time. The last tile of points may overrun them, into the padding after the tree's records. */
PK_INLINE void measure_items(const gang *team, measure how, int count, gang_block *restrict block) {
    const pk_spatial *tree = &team->search->spatial;
    int tile = how.kind == TO_POINTS ? TILE : 1;
    for (int i = 0; i < count; i += tile) {
        const real *item = how.kind == TO_POINTS ? record_at(tree, block->first + i) : node_at(tree, block->first + i);
        measure_tile(team, how, item + 1, tile, block->distances2 + i);
    }
    real_bits hits[GANG] = {0};
    for (int i = count - 1; i >= 0; i--)
#pragma omp simd
        for (int lane = 0; lane < GANG; lane++)
            hits[lane] = 2 * hits[lane] + (block->distances2[i][lane] <= team->bounds[lane]);
    memcpy(block->hits, hits, sizeof hits);
}

/* Each call in these two becomes a copy of the loops, with its space and the commonest width as constants. */
PK_INLINE void measure_in(const gang *team, measure_kind kind, space_kind space, int count, gang_block *block) {
    int width = team->search->spatial.width;
    if (width == FEW_WIDTH)
        measure_items(team, (measure){kind, space, FEW_WIDTH}, count, block);
    else
        measure_items(team, (measure){kind, space, width}, count, block);
}

PK_INLINE void measure_block(const gang *team, measure_kind kind, int count, gang_block *block) {
    if (team->space == MANY_PERIODS)
        measure_in(team, kind, MANY_PERIODS, count, block);
    else if (team->space == ONE_PERIOD)
        measure_in(team, kind, ONE_PERIOD, count, block);
    else
        measure_in(team, kind, OPEN_SPACE, count, block);
}

/* ---- What the vector loops cannot measure exactly, over many periods ---- */

/* Measures item i of a block as the point that it is, one lane at a time. */
PK_INLINE void measure_again(const gang *team, const real *point, int i, gang_block *block) {
    const real *period = team->search->period;
    for (int lane = 0; lane < GANG; lane++) {
        real sum = 0;
        for (int axis = 0; axis < team->search->spatial.dims; axis++)
            sum = add_square(sum, walk_offset(team->at[axis][lane], point[axis], period[axis]));
        block->distances2[i][lane] = sum;
        block->hits[lane] &= ~((real_bits)1 << i);
        block->hits[lane] |= (real_bits)(sum <= team->bounds[lane]) << i;
    }
}

/* A point is remote if it is too many turns from some query for shorter_way_after_turns(). */
PK_INLINE bool is_remote(const gang *team, const real *point) {
    bool remote = false;
    for (int axis = 0; axis < team->search->spatial.dims; axis++)
        remote |= widest_offset(team->box[axis], (interval){point[axis], point[axis]}) > team->rings[axis].exact_within;
    return remote;
}

PK_VECTORISED static void measure_points(const gang *team, int count, gang_block *block) {
    measure_block(team, TO_POINTS, count, block);
    for (int i = 0; team->space == MANY_PERIODS && i < count; i++) {
        const real *point = record_at(&team->search->spatial, block->first + i) + 1;
        if (is_remote(team, point)) measure_again(team, point, i, block);
    }
}

/* A node of duplicates can be passed over by its lowest row only if its distance has no slack. */
PK_INLINE void sharpen_duplicates(const gang *team, int count, gang_block *block) {
    const pk_spatial *tree = &team->search->spatial;
    for (int i = 0; i < count; i++) {
        int32_t node = block->first + i;
        if (is_one_point(tree, node)) measure_again(team, node_at(tree, node) + 1, i, block);
    }
}

PK_VECTORISED static void measure_nodes(const gang *team, int count, gang_block *block) {
    measure_block(team, TO_NEAREST_CORNERS, count, block);
    if (team->space == MANY_PERIODS) sharpen_duplicates(team, count, block);
}

PK_INLINE lane_set lanes_with_hits(const gang_block *block) {
    lane_set lanes = 0;
#pragma omp simd reduction(| : lanes)
    for (int lane = 0; lane < GANG; lane++) lanes |= (lane_set)(block->hits[lane] != 0) << lane;
    return lanes;
}

PK_VECTORISED static lane_set lanes_covering(const gang *team, int32_t node, gang_block *block) {
    block->first = node;
    measure_block(team, TO_FARTHEST_CORNERS, 1, block);
    if (team->space == MANY_PERIODS) sharpen_duplicates(team, 1, block);
    return lanes_with_hits(block);
}

lane_set PK_TYPED(pk_lanes_covering)(const gang *team, int32_t node, lane_set lanes) {
    gang_block block;
    return lanes & lanes_covering(team, node, &block);
}

void PK_TYPED(pk_measure_node)(const gang *team, int32_t node, real least[GANG], real most[GANG]) {
    gang_block block;
    lanes_covering(team, node, &block);
    memcpy(most, block.distances2[0], sizeof block.distances2[0]);
    measure_nodes(team, 1, &block);
    memcpy(least, block.distances2[0], sizeof block.distances2[0]);
}

/* ---- The walk ---- */

/* The cheapest arithmetic that gives the periodic distances to all that lies in a node. Most nodes that a gang enters
 * are near it, and so they cost no more than in open space. */
PK_INLINE space_kind space_around(const gang *team, int32_t node) {
    const pk_spatial *tree = &team->search->spatial;
    if (tree->is_wrapped) return MANY_PERIODS; /* its boxes do not hold the points themselves */
    const real *low = node_at(tree, node) + 1;
    const real *high = low + tree->width;
    bool is_within_half = true;
    bool is_within_one = true;
    for (int axis = 0; axis < tree->dims; axis++) {
        real offset = widest_offset(team->box[axis], (interval){low[axis], high[axis]});
        is_within_half &= 2 * offset <= team->rings[axis].length;
        is_within_one &= offset <= team->rings[axis].length;
    }
    if (is_within_half) return OPEN_SPACE;
    return is_within_one ? ONE_PERIOD : MANY_PERIODS;
}

/* Siblings that some lanes are going through. */
typedef struct {
    gang_block nodes;
    space_kind space; /* around their parent */
    lane_set lanes;
    uint32_t waiting;      /* bit i stands for node nodes.first + i */
    real closeness[BLOCK]; /* of each that waits: its least distance from any of the lanes */
} level;

PK_INLINE void open_level(const gang *team, int32_t first, int count, lane_set lanes, level *open) {
    open->nodes.first = first;
    open->space = team->space;
    open->lanes = lanes;
    measure_nodes(team, count, &open->nodes);
    uint32_t waiting = 0;
    real handicaps[GANG]; /* which keep the other lanes out of a minimum */
#pragma omp simd reduction(| : waiting)
    for (int lane = 0; lane < GANG; lane++) {
        uint32_t present = lanes >> lane & 1;
        waiting |= (uint32_t)open->nodes.hits[lane] * present;
        handicaps[lane] = present ? 0 : REAL_INFINITY;
    }
    open->waiting = waiting;
    while (waiting) {
        int child = take_lowest(&waiting);
        real_bits least = bits_of(REAL_INFINITY); /* distances are ordered as their bits are */
        for (int lane = 0; lane < GANG; lane++) {
            real_bits distance2 = bits_of(open->nodes.distances2[child][lane] + handicaps[lane]);
            least = PK_MIN(least, distance2);
        }
        open->closeness[child] = real_from(least);
    }
}

PK_INLINE int take_closest(level *open) {
    uint32_t left = open->waiting;
    int closest = take_lowest(&left);
    while (left) {
        int child = take_lowest(&left);
        closest = open->closeness[child] < open->closeness[closest] ? child : closest;
    }
    open->waiting ^= 1U << closest;
    return closest;
}

/* Bounds may have fallen since the child was measured. At a bound's very distance, only a lower row is wanted. */
PK_INLINE lane_set lanes_wanting(const gang *team, const level *open, int child) {
    int32_t lowest_row = team->search->spatial.lowest_rows[open->nodes.first + child];
    lane_set lanes = 0;
#pragma omp simd reduction(| : lanes)
    for (int lane = 0; lane < GANG; lane++) {
        neighbour best_possible = {open->nodes.distances2[child][lane], lowest_row};
        neighbour bound = {team->bounds[lane], team->bound_rows[lane]};
        lanes |= (lane_set)precedes(best_possible, bound) << lane;
    }
    return lanes & open->lanes;
}

PK_INLINE void visit_leaf(gang *team, int32_t leaf, lane_set lanes, const gang_visitor *visitor, void *state) {
    const pk_spatial *tree = &team->search->spatial;
    gang_block points;
    points.first = first_item_of(tree, leaf);
    for (int32_t left = items_of(tree, leaf); left > 0;) {
        int count = PK_MIN(left, BLOCK);
        measure_points(team, count, &points);
        lane_set hitting = lanes & lanes_with_hits(&points);
        if (hitting) visitor->take(team, state, &points, hitting);
        points.first += count;
        left -= count;
    }
}

PK_VECTORISED static void walk_gang(gang *team, lane_set walkers, const gang_visitor *visitor, void *state) {
    const pk_spatial *tree = &team->search->spatial;
    level stack[MAX_HEIGHT + 1];
    team->space = team->search->period ? space_around(team, tree->root) : OPEN_SPACE;
    open_level(team, tree->root, 1, walkers, &stack[0]);
    for (int top = 0; top >= 0;) {
        level *open = &stack[top];
        if (!open->waiting) {
            top--;
            continue;
        }
        int child = take_closest(open);
        int32_t node = open->nodes.first + child;
        lane_set lanes = lanes_wanting(team, open, child);
        if (!lanes) continue;
        team->space = open->space == OPEN_SPACE ? OPEN_SPACE : space_around(team, node);
        if (visitor->settle) lanes = visitor->settle(team, state, node, lanes);
        if (!lanes) continue;
        if (node < tree->leaves)
            visit_leaf(team, node, lanes, visitor, state);
        else
            open_level(team, first_item_of(tree, node), items_of(tree, node), lanes, &stack[++top]);
    }
}

void PK_TYPED(pk_walk_gang)(gang *team, lane_set lanes, const gang_visitor *visitor, void *state) {
    walk_gang(team, lanes, visitor, state);
}

/* ---- Forming gangs ---- */

static interval range_of(const real coordinates[GANG]) {
    interval range = {coordinates[0], coordinates[0]};
    for (int lane = 1; lane < GANG; lane++) {
        range.low = real_min(range.low, coordinates[lane]);
        range.high = real_max(range.high, coordinates[lane]);
    }
    return range;
}

/* Spare lanes repeat the last query, so that their arithmetic is harmless. */
void PK_TYPED(pk_form_gang)(gang *team, int64_t first, int count) {
    const pk_search *search = team->search;
    team->lanes = ((lane_set)1 << count) - 1;
    for (int lane = 0; lane < GANG; lane++) {
        team->queries[lane] = query_at(search, first + PK_MIN(lane, count - 1));
        team->bounds[lane] = cut_off(search).distance2;
        team->bound_rows[lane] = cut_off(search).row;
        const real *query = point_at(&search->queries, team->queries[lane]);
        for (int axis = 0; axis < search->queries.dims; axis++) team->at[axis][lane] = query[axis];
    }
    for (int axis = 0; search->period && axis < search->queries.dims; axis++)
        team->box[axis] = range_of(team->at[axis]);
}

int PK_TYPED(pk_gang_threads)(const pk_context *context, const pk_search *search) {
    return (int)PK_MIN((int64_t)context->threads, divide_up(search->queries.count, TURNS_PER_TASK));
}

pk_status PK_TYPED(pk_run_gangs)(pk_context *context, const pk_search *search, gang_job *job, void *shared) {
    int threads = PK_TYPED(pk_gang_threads)(context, search);
    size_t axes = (size_t)search->spatial.width - 1;
    const real *period = search->period;
    ring *rings = PK_SCRATCH(context, ring, axes);
    interval *boxes = PK_SCRATCH(context, interval, (size_t)threads * axes);
    real(*coordinates)[GANG] = pk_scratch(context, (size_t)threads * axes, sizeof *coordinates);
    PK_TRY(context->status);
    memset(coordinates, 0, (size_t)threads * axes * sizeof *coordinates); /* for the axes that pad a record */
    for (size_t axis = 0; period && axis < axes; axis++) rings[axis] = ring_of(period[axis]);

    int64_t turns = search->queries.count;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < turns; first += TURNS_PER_TASK) {
        int thread = omp_get_thread_num();
        size_t own = (size_t)thread * axes;
        gang team = {.search = search, .thread = thread, .rings = rings, .at = coordinates + own, .box = boxes + own};
        job(&team, shared, first, PK_MIN(first + TURNS_PER_TASK, turns));
    }
    return PK_OK;
}
