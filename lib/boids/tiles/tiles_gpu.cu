/* The kernels of a step by tiles; see tiles.h. */
#include "boids/step.cuh"
#include "boids/tiles/pass.cuh"

enum { STEP_WARPS = 4, STEP_BLOCKS = 6 }; /* in a block, and on a multiprocessor */

/* ---- The copy ---- */

/* The last pass of the counting sort. A thread gives one boid a place in its cell, and so empties the counts again. */
static __global__ void list_boids(pk_flock flock) {
    wait_for_previous_kernel();
    int64_t i = thread_index();
    if (i >= flock.count) return;
    uint32_t cell = flock.tiles.cells[i];
    flock.indices[flock.cell_starts[cell] + atomicSub(&flock.cell_counts[cell], 1) - 1] = (int32_t)i;
    if (i == 0) tick(&flock);
}

/* A warp makes the operands of a chunk, a lane for each boid. It lays them out in shared memory, so as to write whole
 * vectors. The warp of the last chunk, which holds nobody, also writes the chunk of 0x01 bytes that follows. */
static __global__ void __launch_bounds__(BLOCK) make_operands(pk_flock flock) {
    struct chunk {
        uint4 words[CHUNK_VECTORS];
        double points[POINT_BYTES_OF_CHUNK / sizeof(double)];
    };
    __shared__ chunk chunks[BLOCK / WARP];
    wait_for_previous_kernel();
    int64_t place = thread_index();
    int64_t number = place / WARP;
    if (number >= chunks_for(flock.count)) return;
    pk_vector position = {};
    pk_vector velocity = {};
    if (place < flock.count) {
        position = flock.positions[flock.indices[place]];
        velocity = flock.velocities[flock.indices[place]];
        velocity.tag = position.tag; /* the row */
        flock.seen_velocities[place] = velocity;
    }

    chunk &own = chunks[threadIdx.x / WARP];
    boid_words words = words_of(flock, position, velocity);
    double length2 = 0;
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        for (int kind = 0; kind < KINDS_OF_WORDS; kind++) {
            for (int byte = 0; byte < 4; byte++) {
                uint4 &column =
                    own.words[kind * KIND_VECTORS + (2 * axis + byte % 2) * CHUNK_GROUPS + lane_index() / GROUP];
                ((uint8_t *)&column)[byte / 2 * GROUP + lane_index() % GROUP] =
                    (uint8_t)(words.of[kind][axis] >> 8 * byte);
            }
        }
        own.points[point_index(lane_index(), axis)] = position.at[axis];
        length2 = fma((double)position.at[axis], (double)position.at[axis], length2);
    }
    own.points[point_index(lane_index(), SQUARED_LENGTH)] = place < flock.count ? length2 : OUT_OF_REACH;
    __syncwarp();

    constexpr int POINT_VECTORS = POINT_BYTES_OF_CHUNK / sizeof(uint4);
    constexpr uint32_t ONES = 0x01010101;
    uint4 *all_words = (uint4 *)flock.tiles.words + number * CHUNK_VECTORS;
    uint4 *all_points = (uint4 *)flock.tiles.points + number * POINT_VECTORS;
    for (int i = lane_index(); i < POINT_VECTORS; i += WARP) all_points[i] = ((const uint4 *)own.points)[i];
    for (int i = lane_index(); i < CHUNK_VECTORS; i += WARP) {
        all_words[i] = own.words[i];
        if (number == chunks_for(flock.count) - 1) all_words[CHUNK_VECTORS + i] = {ONES, ONES, ONES, ONES};
    }
}

pk_status pk_show_tiles(const pk_flock *flock) {
    PK_TRY(launch(flock->context, list_boids, early(thread_per_item(flock->count)), *flock));
    return launch(flock->context, make_operands, early(thread_per_item(chunks_for(flock->count) * TILE_CHUNK)), *flock);
}

/* ---- The step ---- */

/* The sums are of whole words, and the totals of their differences from the boid's own. */
PK_DEVICE neighbourhood totals_of(const int64_t *sums, const boid_words &own) {
    const int64_t *separation = sums + 4 * SEPARATION_WORDS;
    const int64_t *steer = sums + 4 * STEER_WORDS;
    neighbourhood totals = {};
    totals.steering = (uint32_t)steer[3];
    for (int axis = 0; axis < 3; axis++) {
        totals.separation[axis] = separation[axis] - (uint64_t)(uint32_t)separation[3] * own.of[SEPARATION_WORDS][axis];
        totals.steer[axis] = steer[axis] - (uint64_t)totals.steering * own.of[STEER_WORDS][axis];
    }
    return totals;
}

/* Makes passes until every lane's boid has met every image that it sees. The first lane that has one left leads a pass,
 * which takes those of its tile that are in the same row and see the same image. Most tiles need one. */
PK_DEVICE void make_passes(const pk_flock &flock, const tile_limits &limits, uint32_t images, warp_boids &boids) {
    turn_reader reader(flock, boids);
    while (unsigned waiting = __ballot_sync(ALL_LANES, images)) {
        int leader = __ffs(waiting) - 1;
        int image = __ffs(from_lane(images, leader)) - 1;
        uint32_t row = row_of(&flock.grid, boids.at[lane_index()]);
        int first_lane = leader / TILE * TILE;
        bool is_member = (row == from_lane(row, leader)) & (images >> image & 1) & (lane_index() < first_lane + TILE);
        if (is_member) images ^= 1U << image;
        tile own = {first_lane, __ballot_sync(ALL_LANES, is_member) >> first_lane, image};
        make_pass(flock, limits, own, is_member, reader, boids);
    }
}

/* A warp takes two tiles. It sums over their neighbours in turn, and then each lane moves its own boid. Warps share
 * nothing, but a block's take adjacent tiles at the same time. Those meet mostly the same boids, which the cache
 * serves. */
static __global__ void __launch_bounds__(STEP_WARPS *WARP, resident_blocks(STEP_BLOCKS, STEP_WARPS *WARP))
    step_tiles(const __grid_constant__ pk_flock flock, const __grid_constant__ tile_limits limits) {
    __shared__ warp_boids of_warps[STEP_WARPS];
    warp_boids &boids = of_warps[warp_index()];
    int64_t *own_sums = boids.sums[lane_index()];
    for (int i = 0; i < 4 * KINDS_OF_WORDS; i++) own_sums[i] = 0;
    wait_for_previous_kernel();
    int tile_in_block = lane_index() / TILE * STEP_WARPS + threadIdx.x / WARP;
    uint32_t place = (uint32_t)first_of_block() + tile_in_block * TILE + lane_index() % TILE;
    bool is_real = place < flock.count;
    if (!is_real) place = flock.count - 1;
    float *at = boids.at[lane_index()];
    for (int axis = 0; axis < 3; axis++) at[axis] = (float)flock.tiles.points[point_index(place, axis)];
    __syncwarp();
    make_passes(flock, limits, is_real ? images_in_sight(&flock.rules, at) : 0, boids);

    pk_vector velocity = flock.seen_velocities[place];
    pk_vector position = {{at[0], at[1], at[2]}, velocity.tag};
    neighbourhood totals = totals_of(own_sums, words_of(flock, position, velocity));
    if (flock.census) {
        add_to_census(&flock.census->neighbours, others_among(&totals));
        return;
    }
    take_reynolds_step(&flock, &totals, &position, &velocity);
    note_fastest(flock, is_real ? enter_boid(flock, place, position, velocity) : 0);
}

static float upper_half(double value) { return real_from((uint32_t)(bits_of_number(value) >> 32)); }

/* The float distance is within five roundings of the true one. The doubles' errors are far smaller, since the box lies
 * within some hundreds of radii of the origin. */
static tile_limits limits_for(const pk_rules &rules) {
    double radius2 = (double)rules.radius * rules.radius;
    double farthest = pk_farthest_face(&rules) + rules.radius;
    double doubt = 5.5 * 0x1p-24 * radius2 + 0x1p-44 * farthest * farthest;
    double scale = 2 / doubt;
    double alignment2 = rules.reaches.alignment2 > 0 ? rules.reaches.alignment2 : -radius2;
    double separation2 = rules.reaches.separation2 > 0 ? rules.reaches.separation2 : -radius2;
    if (separation2 == alignment2) return {scale, alignment2, 1, 0};

    /* The upper halves of all doubtful results must come to less than 2. The factor is a power of two, and so exact. */
    double at_radius = scale * (separation2 - alignment2);
    float middle = upper_half(at_radius);
    float below = middle - upper_half(at_radius - 2);
    float above = upper_half(at_radius + 2) - middle;
    float spacing = nextafterf(fabsf(middle), INFINITY) - fabsf(middle);
    float widest = fmaxf(fmaxf(below, above), spacing / 2);
    float factor = power_of_two(1 - exponent_above(widest));
    return {scale, alignment2, factor, -middle * factor};
}

pk_status pk_step_tiles(const pk_flock *flock) {
    launch_shape shape = {divide_up(flock->count, STEP_WARPS * WARP), STEP_WARPS * WARP};
    return launch(flock->context, step_tiles, early(shape), *flock, limits_for(flock->rules));
}
