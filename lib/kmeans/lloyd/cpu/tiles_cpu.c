/* The path "tiles" on the CPU. Centres are filtered for each group, and the survivors again for each tile. A tile's sum
 * goes to its owner; its points are read only if a rival survives, and those that one wins are moved over. Tiles have
 * no weighted sums, so weighted points are added one by one. */
#include "kmeans/lloyd/cpu/label_strips.h"
#include "kmeans/lloyd/filter.h"
#include "kmeans/lloyd/tiling.h"

typedef struct {
    pk_tiles tiles; /* their points are in strips */
    int32_t *lists; /* of centres, two for each thread: those that survive in its group, and in its tile */
    real *weights;  /* in sorted order, or NULL */
} tiles_state;

PK_INLINE const pk_tiles *tiles_of(const pk_kmeans_job *job) { return &((const tiles_state *)job->state)->tiles; }

PK_INLINE int32_t *group_list(const worker *work) {
    return ((const tiles_state *)work->job->state)->lists + 2 * (size_t)work->copy * (size_t)work->job->k;
}

PK_INLINE int32_t *tile_list(const worker *work) { return group_list(work) + work->job->k; }

static real *tile_points(const pk_kmeans_job *job, int32_t tile) {
    return (real *)tiles_of(job)->points + (size_t)tile * TILE * (size_t)job->points.dims;
}

static real *box_at(const pk_kmeans_job *job, void *boxes, int32_t index) {
    return (real *)boxes + 2 * (size_t)index * (size_t)job->points.dims;
}

static int32_t *tile_sums(const pk_kmeans_job *job, int32_t tile) {
    return tiles_of(job)->sums + (size_t)tile * (size_t)sum_words(job);
}

static real *tile_weights(const pk_kmeans_job *job, int32_t tile) {
    return ((const tiles_state *)job->state)->weights + (size_t)tile * TILE;
}

static int tile_size(const pk_kmeans_job *job, int32_t tile) {
    return (int)PK_MIN(TILE, job->points.count - (int64_t)tile * TILE);
}

static int32_t group_end(const pk_kmeans_job *job, int32_t group) {
    return PK_MIN(tiles_of(job)->count, (group + 1) * GROUP_TILES);
}

/* ---- Making tiles ---- */

/* Multiplies the values by their weights, and adds what rounding takes from the products to the limbs. */
PK_INLINE void weigh_values(const real *weights, int size, int top, real *values, int64_t *limbs) {
    real lost[TILE];
    for (int i = 0; i < size; i++) {
        real rounded = weights[i] * values[i];
        lost[i] = real_fma(weights[i], values[i], -rounded);
        values[i] = rounded;
    }
    add_values(limbs, 0, COORDINATE_LIMBS, top, lost, size);
}

/* Gathers a tile's weights, and adds them up. */
PK_INLINE void take_weights(const pk_kmeans_job *job, int32_t tile) {
    int size = tile_size(job, tile);
    real values[TILE];
    int64_t limbs[COORDINATE_LIMBS] = {0};
    for (int i = 0; i < size; i++) values[i] = weight_at(job, tiles_of(job)->rows[(size_t)tile * TILE + (size_t)i]);
    memcpy(tile_weights(job, tile), values, (size_t)size * sizeof *values);
    add_values(limbs, 0, COORDINATE_LIMBS, 0, values, size);
    for (int limb = 0; limb < COORDINATE_LIMBS; limb++)
        tile_sums(job, tile)[weight_word(sum_dims(job)) + limb] = (int32_t)limbs[limb];
}

/* Gathers a tile's points, and works out its box and its sum. */
PK_VECTORISED static void make_tile(const pk_kmeans_job *job, int32_t tile) {
    int dims = job->points.dims;
    int size = tile_size(job, tile);
    real *points = tile_points(job, tile);
    real *box = box_at(job, tiles_of(job)->boxes, tile);
    int32_t *sums = tile_sums(job, tile);
    for (int i = 0; i < TILE; i += STRIP)
        load_strip(&job->points, tiles_of(job)->rows, (int64_t)tile * TILE + i, points + (size_t)i * dims);
    memset(sums, 0, (size_t)sum_words(job) * sizeof *sums);
    if (job->weights) take_weights(job, tile);
    for (int axis = 0; axis < dims; axis++) {
        real values[TILE];
        real_bits low = ~(real_bits)0;
        real_bits high = 0; /* compared as integers, which vectorises */
        int64_t limbs[COORDINATE_LIMBS] = {0};
        for (int i = 0; i < TILE; i += STRIP)
            memcpy(values + i, points + (size_t)i * dims + (size_t)axis * STRIP, STRIP * sizeof(real));
        for (int i = 0; i < TILE; i++) {
            low = PK_MIN(low, to_ordered(values[i]));
            high = PK_MAX(high, to_ordered(values[i]));
        }
        box[axis] = from_ordered(low);
        box[dims + axis] = from_ordered(high);
        if (job->weights) weigh_values(tile_weights(job, tile), size, sum_top(job), values, limbs);
        add_values(limbs, 0, COORDINATE_LIMBS, sum_top(job), values, size);
        for (int limb = 0; limb < COORDINATE_LIMBS; limb++) sums[limb * sum_dims(job) + axis] = (int32_t)limbs[limb];
    }
    sums[count_word(sum_dims(job))] = size;
}

static void make_group(const pk_kmeans_job *job, int32_t group) {
    int dims = job->points.dims;
    real *box = box_at(job, tiles_of(job)->group_boxes, group);
    for (int axis = 0; axis < dims; axis++) {
        box[axis] = REAL_INFINITY;
        box[dims + axis] = -REAL_INFINITY;
    }
    for (int32_t tile = group * GROUP_TILES; tile < group_end(job, group); tile++) {
        make_tile(job, tile);
        const real *part = box_at(job, tiles_of(job)->boxes, tile);
        for (int axis = 0; axis < dims; axis++) {
            box[axis] = real_min(box[axis], part[axis]);
            box[dims + axis] = real_max(box[dims + axis], part[dims + axis]);
        }
    }
}

static pk_status prepare(pk_context *context, pk_kmeans_job *job) {
    tiles_state *state = PK_HOST_SCRATCH(context, tiles_state, 1);
    PK_TRY(context->status);
    job->state = state;
    job->copies = threads_for_job(context, job, (int64_t)TILE * GROUP_TILES);
    PK_TRY(pk_plan_tiles(context, job, job->points.dims, sum_words(job), GROUP_TILES, &state->tiles));
    if (job->weights) state->weights = PK_SCRATCH(context, real, job->points.count);
    state->lists = PK_SCRATCH(context, int32_t, 2 * (size_t)job->copies * (size_t)job->k);
    PK_TRY(context->status);
#pragma omp parallel for num_threads(job->copies) schedule(dynamic)
    for (int32_t group = 0; group < state->tiles.groups; group++) make_group(job, group);
    return PK_OK;
}

/* ---- Assigning ---- */

/* Keeps those of the listed centres (all, if there is no list) that may win a point in the box, the owner first. */
PK_INLINE int32_t filter_centres(const worker *work, const real *box, const int32_t *list, int32_t count, int32_t *kept,
                                 int dims) {
    const real *centres = centre_at(work->job, work->current, 0);
    const real *high = box + dims;
    int32_t owner = 0;
    int32_t survivors = 1;
    real least = REAL_INFINITY;
    for (int32_t i = 0; i < count; i++) {
        int32_t c = list ? list[i] : i;
        real distance2 = squared_distance_to_middle(box, high, centres + (size_t)c * dims, dims);
        if (distance2 < least) {
            least = distance2;
            owner = c;
        }
    }
    const real *owner_centre = centres + (size_t)owner * dims;
    real margin = rounding_margin(box, high, owner_centre, dims);
    kept[0] = owner;
    for (int32_t i = 0; i < count; i++) {
        int32_t c = list ? list[i] : i;
        if (c != owner && may_win(box, high, centres + (size_t)c * dims, owner_centre, margin, dims))
            kept[survivors++] = c;
    }
    return survivors;
}

/* Moves a value's digits from one sum to another. Most values have digits in two limbs only. */
PK_INLINE void move_value(real rest, int top, int64_t *from, int64_t *to, int step) {
    for (int limb = 0; limb < COORDINATE_LIMBS && (limb < 2 || rest != 0); limb++) {
        int32_t digit = take_digit(&rest, limb_rounder(top, limb));
        from[limb * step] -= digit;
        to[limb * step] += digit;
    }
}

/* Moves point i of a tile from one cluster's sums to another's. `weight` is NULL if it has none. */
PK_INLINE void move_point(const real *tile, int i, const real *weight, int top, int64_t *from, int64_t *to, int dims) {
    int stride = PK_MAX(dims, FEW_DIMS);
    for (int axis = 0; axis < dims; axis++) {
        real value = strip_coordinate(tile, dims, i, axis);
        real rounded = weight ? *weight * value : value;
        move_value(rounded, top, from + axis, to + axis, stride);
        if (weight) move_value(real_fma(*weight, value, -rounded), top, from + axis, to + axis, stride);
    }
    if (weight) move_value(*weight, 0, from + weight_word(stride), to + weight_word(stride), 1);
    from[count_word(stride)]--;
    to[count_word(stride)]++;
}

/* Lists the points that rivals have won, and returns their number. A branch on each could not be predicted. */
PK_INLINE int list_lost_points(const int32_t *labels, int size, int32_t owner, int *lost) {
    int count = 0;
    for (int i = 0; i < size; i++) {
        lost[count] = i;
        count += labels[i] != owner;
    }
    return count;
}

/* `listed` centres have survived in the tile's group. */
PK_INLINE void assign_tile(worker *work, int32_t tile, int32_t listed, int dims) {
    const pk_kmeans_job *job = work->job;
    int32_t contenders =
        filter_centres(work, box_at(job, tiles_of(job)->boxes, tile), group_list(work), listed, tile_list(work), dims);
    int32_t owner = tile_list(work)[0];
    int64_t *owner_sums = sums_at(job, work->copy, owner);
    const int32_t *sums = tile_sums(job, tile);
    const int32_t *rows = tiles_of(job)->rows + (size_t)tile * TILE;
    for (int word = 0; word < sum_words(job); word++) owner_sums[word] += sums[word];
    if (contenders == 1 && !work->measuring) return; /* the owner has it all, and no point need be read */

    const real *points = tile_points(job, tile);
    int32_t labels[TILE];
    real least[TILE];
    int size = tile_size(job, tile);
    for (int i = 0; i < TILE; i += STRIP)
        label_strip(work, points + (size_t)i * dims, tile_list(work), contenders, labels + i, least + i, dims);
    int top = sum_top(job);
    const real *weights = job->weights ? tile_weights(job, tile) : NULL;
    int lost[TILE];
    int lost_count = contenders > 1 ? list_lost_points(labels, size, owner, lost) : 0;
    for (int place = 0; place < lost_count; place++) {
        int i = lost[place];
        move_point(points, i, weights ? weights + i : NULL, top, owner_sums, sums_at(job, work->copy, labels[i]), dims);
    }
    if (!work->measuring) return;

    for (int i = 0; i < size; i++) job->labels[rows[i]] = labels[i];
    for (int i = 0; weights && i < size; i++) least[i] *= weights[i];
    add_distances(work->totals.error, least, size);
}

PK_INLINE void assign_tiles(worker *work, int32_t group, int dims) {
    const pk_kmeans_job *job = work->job;
    int32_t listed =
        filter_centres(work, box_at(job, tiles_of(job)->group_boxes, group), NULL, job->k, group_list(work), dims);
    for (int32_t tile = group * GROUP_TILES; tile < group_end(job, group); tile++)
        assign_tile(work, tile, listed, dims);
}

/* The copies for two to four dimensions have that number as a constant, and are unrolled. */
PK_VECTORISED static void assign_group(worker *work, int32_t group) {
    switch (work->job->points.dims) {
    case 2: assign_tiles(work, group, 2); break;
    case 3: assign_tiles(work, group, 3); break;
    case 4: assign_tiles(work, group, 4); break;
    default: assign_tiles(work, group, work->job->points.dims);
    }
}

static void assign(worker *work) {
#pragma omp for schedule(dynamic) nowait
    for (int32_t group = 0; group < tiles_of(work->job)->groups; group++) assign_group(work, group);
}

const pk_cpu_path PK_TYPED(pk_tiles_path) = {.prepare = prepare, .assign = assign};
