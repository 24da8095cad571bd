/* Makes the cells that cells.h describes. */
#include "kdtree/search/screen/gpu/borders.cuh"
#include "kdtree/search/screen/gpu/centres.cuh"
#include "kdtree/search/screen/gpu/screen.cuh"

enum { KEY_BITS = 48, LAYOUT_THREADS = 1024 };

/* The scratch of the making. */
struct cell_maker {
    point_cloud cloud;
    housed_vectors housed; /* never sorted */
    pk_pairs sorted;       /* places, by home, then by a hash of the coordinates, then by row */
    int32_t *run_starts;   /* of equal points among those */
    int32_t *first_runs;   /* of each cell, and then their count */
    int32_t *first_tiles;  /* of each cell */
    int32_t *slot_places, *tile_cells;
};

/* A kernel's view of the cells, without their tables in host memory. */
struct cell_arrays {
    pk_points centres;
    real *radii;
    int *unit_exponents;
    border *borders;
    pk_cell_slot *slots;
    int32_t *copy_rows;
};

static cell_arrays arrays_of(const pk_cells *cells) {
    return {cells->centres,           (real *)cells->radii, cells->unit_exponents,
            (border *)cells->borders, cells->slots,         cells->copy_rows};
}

/* ---- Sorting the points ---- */

/* A warp hashes one point. The hash both shuffles a cell and brings equal points together. Keys are stored in the order
 * of the rows, which a stable sort then keeps among equal points. Only a key's leading KEY_BITS are sorted: the home,
 * and then as much of the hash as fits. */
static __global__ void key_points(cell_maker maker) {
    int64_t place = thread_index() / WARP;
    if (place >= maker.cloud.points.count) return;
    const real *point = point_at(&maker.cloud.points, place);
    uint64_t hash = 0;
    for (int axis = lane_index(); axis < maker.cloud.points.dims; axis += WARP)
        hash += scramble(to_ordered(point[axis]) + scramble(axis + 1));
    hash = warp_sum(hash) >> (64 - KEY_BITS + CELL_BITS) << (64 - KEY_BITS);
    if (lane_index() > 0) return;
    uint64_t home = home_in(((const uint32_t *)maker.housed.pairs.keys)[place]);
    int32_t row = row_in(&maker.cloud, (int32_t)place);
    ((uint64_t *)maker.sorted.keys)[row] = home << (64 - CELL_BITS) | hash;
    maker.sorted.rows[row] = (int32_t)place;
}

/* A thread compares a point with the one before it. Only equal keys need a look at the coordinates. */
static __global__ void flag_distinct(cell_maker maker, cell_arrays cells, uint8_t *flags) {
    int64_t i = thread_index();
    if (i >= maker.sorted.count) return;
    const uint64_t *keys = (const uint64_t *)maker.sorted.keys;
    const pk_points *points = &maker.cloud.points;
    const real *own = point_at(points, maker.sorted.rows[i]);
    const real *before = point_at(points, maker.sorted.rows[PK_MAX(i - 1, 0)]);
    bool differs = i == 0 || keys[i] != keys[i - 1];
    for (int axis = 0; axis < points->dims && !differs; axis++) differs = own[axis] != before[axis];
    flags[i] = differs;
    cells.copy_rows[i] = row_in(&maker.cloud, maker.sorted.rows[i]);
}

/* A thread finds where one cell begins. */
static __global__ void find_first_runs(cell_maker maker, int32_t runs, int32_t cells) {
    int32_t cell = (int32_t)thread_index();
    if (cell > cells) return;
    const uint64_t *keys = (const uint64_t *)maker.sorted.keys;
    const int32_t *starts = maker.run_starts;
    maker.first_runs[cell] =
        first_not_before(runs, [=](int32_t run) { return home_in(keys[starts[run]] >> 32) < cell; });
}

/* Sets the cells' sizes. */
static pk_status sort_points(pk_context *context, cell_maker *maker, pk_cells *cells) {
    int32_t points = (int32_t)cells->points.count;
    int32_t count = (int32_t)cells->centres.count;
    PK_TRY(give_homes(context, cells->points, cells->centres, &maker->housed));
    PK_TRY(pk_scratch_pairs(context, points, sizeof(uint64_t), &maker->sorted));
    PK_TRY(launch(context, key_points, thread_per_item((int64_t)points * WARP), *maker));
    PK_TRY(pk_sort_gpu(context, &maker->sorted, KEY_BITS));

    uint8_t *flags = (uint8_t *)maker->sorted.spare_keys;
    maker->run_starts = maker->sorted.spare_rows;
    maker->first_runs = maker->housed.starts;
    PK_TRY(launch(context, flag_distinct, thread_per_item(points), *maker, arrays_of(cells), flags));
    PK_TRY(pk_select_gpu(context, flags, points, maker->run_starts, &cells->distinct));
    PK_TRY(launch(context, find_first_runs, thread_per_item(count + 1), *maker, cells->distinct, count));
    int32_t first_runs[MOST_CELLS + 1];
    PK_TRY(pk_transfer(context, first_runs, maker->first_runs, (count + 1) * sizeof *first_runs));
    for (int32_t cell = 0; cell < count; cell++) cells->sizes[cell] = first_runs[cell + 1] - first_runs[cell];
    return PK_OK;
}

/* ---- Laying them out ---- */

PK_DEVICE pk_cell_slot slot_of_run(const cell_maker &maker, const cell_arrays &cells, int32_t run) {
    int32_t first = maker.run_starts[run];
    bool is_last = run + 1 == maker.first_runs[cells.centres.count];
    int32_t end = is_last ? (int32_t)maker.sorted.count : maker.run_starts[run + 1];
    return {maker.sorted.rows[first], cells.copy_rows[first], first, end - first};
}

/* A block fills the slots of a cell, and measures it. Its unit is the geometric mean of its points' distances from the
 * centre, which a few outliers hardly move. */
static __global__ void __launch_bounds__(LAYOUT_THREADS) fill_slots(cell_maker maker, cell_arrays cells) {
    __shared__ real_bits farthest2; /* as from to_ordered() */
    __shared__ int64_t exponents, off_centre;
    int32_t cell = blockIdx.x;
    int32_t size = maker.first_runs[cell + 1] - maker.first_runs[cell];
    int dims = cells.centres.dims;
    if (threadIdx.x == 0) {
        farthest2 = to_ordered(0);
        exponents = 0;
        off_centre = 0;
    }
    __syncthreads();

    real own_farthest2 = 0;
    int64_t own_exponents = 0;
    int own_off_centre = 0;
    for (int64_t i = threadIdx.x; i < divide_up(size, TILE_ROWS) * TILE_ROWS; i += LAYOUT_THREADS) {
        int64_t at = (int64_t)maker.first_tiles[cell] * TILE_ROWS + i;
        pk_cell_slot slot = {-1, -1, 0, 0};
        if (i < size) slot = slot_of_run(maker, cells, maker.first_runs[cell] + (int32_t)i);
        cells.slots[at] = slot;
        maker.slot_places[at] = slot.place;
        if (i % TILE_ROWS == 0) maker.tile_cells[at / TILE_ROWS] = cell;
        real distance2 = i < size ? maker.housed.to_centres[slot.place] : 0;
        if (distance2 == 0) continue;
        own_farthest2 = real_max(own_farthest2, distance2);
        own_exponents += exponent_above(distance_above(distance2, dims));
        own_off_centre++;
    }
    own_farthest2 = warp_max(own_farthest2);
    own_exponents = warp_sum(own_exponents);
    own_off_centre = warp_sum(own_off_centre);
    if (lane_index() == 0) {
        atomic_max(&farthest2, to_ordered(own_farthest2));
        atomic_add(&exponents, own_exponents);
        atomic_add(&off_centre, own_off_centre);
    }
    __syncthreads();

    if (threadIdx.x > 0) return;
    real radius = distance_above(from_ordered(farthest2), dims);
    cells.radii[cell] = radius;
    cells.unit_exponents[cell] = off_centre ? (int)(exponents / off_centre) : exponent_above(radius);
}

/* A thread takes one centre past all the others. */
static __global__ void __launch_bounds__(PAIR_THREADS) measure_gaps(cell_arrays cells) {
    int64_t count = cells.centres.count;
    for (int first = 0; first < count; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(cells.centres, first_of_block(), cells.centres, first, distances2);
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            border between = {distance_above(distances2[j], cells.centres.dims), ~to_ordered(REAL_INFINITY)};
            if (first + j < count && thread_index() < count)
                cells.borders[(first + j) * count + thread_index()] = between;
        }
    }
}

/* A block takes a tile past all the centres, a thread for each point. A warp pools its values for each centre of a
 * batch, and then each lane hands in one centre's. The values are f of borders.cuh, which is infinite for padding. */
static __global__ void __launch_bounds__(PAIR_THREADS) measure_borders(cell_maker maker, cell_arrays cells) {
    static_assert((int)PAIR_THREADS == TILE_ROWS && PAIR_POINTS == WARP);
    pk_points points = maker.cloud.points;
    points.count = (int64_t)gridDim.x * TILE_ROWS;
    int64_t count = cells.centres.count;
    int32_t place = maker.slot_places[thread_index()];
    real to_own2 = place < 0 ? -REAL_INFINITY : distance2_above(maker.housed.to_centres[place], points.dims);
    for (int first = 0; first < count; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(points, first_of_block(), cells.centres, first, distances2, maker.slot_places);
        real_bits lowest = 0;
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            real_bits least = warp_min(to_ordered(distance2_below(distances2[j], points.dims) - to_own2));
            if (j == lane_index()) lowest = least;
        }
        int64_t home = first + lane_index();
        if (home < count) atomic_max(&cells.borders[home * count + maker.tile_cells[blockIdx.x]].lowest, ~lowest);
    }
}

static pk_status lay_out(pk_context *context, cell_maker *maker, pk_cells *cells) {
    int64_t count = cells->centres.count;
    int64_t tiles = 0;
    for (int64_t cell = 0; cell < count; cell++) {
        cells->first_tiles[cell] = (int32_t)tiles;
        tiles += divide_up(cells->sizes[cell], TILE_ROWS);
    }
    cells->tiles = PK_KEEP(context, tile_step, tiles * steps_for(cells->points.dims));
    cells->slots = PK_KEEP(context, pk_cell_slot, tiles * TILE_ROWS);
    maker->slot_places = PK_SCRATCH(context, int32_t, tiles * TILE_ROWS);
    maker->tile_cells = PK_SCRATCH(context, int32_t, tiles);
    maker->first_tiles = PK_SCRATCH(context, int32_t, count);
    PK_TRY(context->status);
    PK_TRY(pk_transfer(context, maker->first_tiles, cells->first_tiles, count * sizeof(int32_t)));
    PK_TRY(launch(context, fill_slots, {count, LAYOUT_THREADS}, *maker, arrays_of(cells)));
    PK_TRY(launch(context, measure_gaps, thread_per_vector(count), arrays_of(cells)));
    PK_TRY(launch(context, measure_borders, {tiles, TILE_ROWS}, *maker, arrays_of(cells)));
    rounding_job job = {cells->points,         maker->slot_places,       NULL, maker->tile_cells, cells->centres,
                        cells->unit_exponents, (tile_step *)cells->tiles};
    return round_to_tiles(context, job, tiles);
}

/* ---- The call ---- */

/* Batches of queries were promised half of what the tree left free, so the cells may keep only the other half. */
static pk_status check_room(pk_context *context, const pk_points &points, int32_t count) {
    double slots = (double)points.count + (double)count * TILE_ROWS;
    double slot_bytes = steps_for(points.dims) * sizeof(tile_step) / TILE_ROWS + sizeof(pk_cell_slot) + sizeof(int32_t);
    double cell_bytes = (double)(count * sizeof(border) + points.dims * sizeof(real));
    double lacking = 2 * (slots * slot_bytes + count * cell_bytes) - (double)pk_memory_left(context);
    return lacking > 0 ? pk_refuse_memory(context, lacking) : PK_OK;
}

pk_status PK_TYPED(pk_make_cells)(const pk_tree *tree, int32_t count, pk_cells **made) {
    pk_context *context = tree->context;
    size_t mark = pk_scratch_mark(context);
    cell_maker maker = {whole_cloud_of(tree)};
    const pk_points &points = maker.cloud.points;
    PK_TRY(check_room(context, points, count));
    pk_cells *cells = (pk_cells *)pk_host_array(context, 1, sizeof *cells);
    PK_TRY(context->status);
    *made = cells;
    cells->points = points;
    cells->centres = pk_packed_points(PK_KEEP(context, real, count * points.dims), count, points.dims, points.type);
    cells->radii = PK_KEEP(context, real, count);
    cells->unit_exponents = PK_KEEP(context, int, count);
    cells->borders = PK_KEEP(context, border, count * count);
    cells->copy_rows = PK_KEEP(context, int32_t, points.count);
    PK_TRY(context->status);
    PK_TRY(choose_centres(context, points, cells->centres));
    PK_TRY(sort_points(context, &maker, cells));
    PK_TRY(lay_out(context, &maker, cells));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}
