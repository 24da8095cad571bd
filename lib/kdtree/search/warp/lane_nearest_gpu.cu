/* The GPU's fastest search: a few nearest neighbours in a spatial tree of up to eight dimensions. Start at
 * find_nearest().
 *
 * The tree (pk_spatial in tree.h) is shaped for a warp. Its points are sorted along a space-filling curve, a leaf is a
 * run of up to 64 of them, and any other node has up to 32 children. Every node knows the box around its points.
 *
 * The queries have been sorted along the same curve, so the 32 queries of a warp are close together and need nearly the
 * same leaves. Each lane has one query and a list of its best k points so far. The squared distance of the worst of
 * those is the lane's "bound": nothing farther away can matter.
 *
 * A lane first scans the points around its own query, its "home", which gives it a tight bound. Then the warp walks the
 * tree once for all its queries. A point passes three ever finer tests on its way into a list:
 *
 *     leaf -> stage     lane_walk.cuh     one lane asks whether any query of the warp may need it
 *     stage -> queue    lane_queue.cuh    each lane asks whether it is within that lane's own bound
 *     queue -> list     candidates.cuh    a batch is merged into each lane's sorted list, which tightens the bounds */
#include "kdtree/search/warp/lane_queue.cuh"
#include "kdtree/search/warp/methods.cuh"

/* In a block. Wide records take more shared memory, of which a block has only so much. */
template <int DIMS> constexpr int WARPS = DIMS <= FEW_DIMS ? 4 : 2;

/* How many warps a multiprocessor should hold. They share its registers, so through __launch_bounds__ this limits those
 * of a thread. Each figure is as many as fit without spilling, when every lane has a list of this length. */
constexpr int warps_for_list(int dims, int length) {
    if (dims > FEW_DIMS) {
        if (!REAL_IS_FLOAT) return dims == 4 ? 12 : 8;
        if (length > 16) return 12;
        return dims == 4 ? 24 : 16;
    }
    if (REAL_IS_FLOAT) {
        if (length == 1) return 48;
        if (length <= 16) return 28;
        if (length <= 32) return 16;
        if (length <= 52) return 12;
        return 8;
    }
    if (length <= 4) return 24;
    if (length <= 16) return 16;
    return 8;
}

template <int DIMS> constexpr int blocks_for_list(int length) {
    return resident_blocks(warps_for_list(DIMS, length) / WARPS<DIMS>, WARP * WARPS<DIMS>);
}

struct lane_query {
    int32_t row;     /* among the queries */
    int32_t own_row; /* the query's row in the tree, if it is a point there that must not find itself; or -1 */
};

/* Loads the lane's query, finds its home, and puts the walk at the root. Spare lanes of the last warp repeat the last
 * query and write the same answer again, so that every lane can take part in every vote.
 *
 * `order` has the queries' rows and keys, sorted along the curve. The stack is the caller's, and lies apart from the
 * walk because an array with a varying index goes to local memory, and would take the rest of the struct with it. */
template <int DIMS>
PK_DEVICE lane_query start_walk(const pk_spatial &tree, const pk_search &search, const pk_pairs &order, tickets *stack,
                                warp_walk<DIMS> &walk) {
    __shared__ padded_record<DIMS> stages[WARPS<DIMS>][TUNED_LEAF + SCAN_GROUP];
    int64_t index = min(thread_index(), order.count - 1);
    int32_t row = order.rows[index];
    const real *query = point_at(&search.queries, row);
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) walk.query.at[axis] = axis < search.queries.dims ? query[axis] : 0;
    uint32_t leaf = leaf_of_key(tree, load_key(&order, index));
    uint32_t wanted = search.k + (search.self_from >= 0); /* the query's own row may be among them */
    walk.home = home_range(tree, walk.query, leaf, wanted);
    walk.open = root_ticket(tree.root);
    walk.level = tree.height;
    walk.wanted = false;
    walk.stack = stack;
    walk.staged = stages[warp_index()];
    return {row, own_row_of(&search, row)};
}

/* These kernels search open space. That settles most queries of a periodic search too: all whose ball cannot reach
 * round the box. The others get their bound noted, from which another method takes them up. */
template <int DIMS>
PK_DEVICE void note_if_unsettled(const pk_search &search, const position<DIMS> &query, candidate worst,
                                 real *unsettled) {
    if (!unsettled || thread_index() >= search.order.count) return;
    padded_node<DIMS> root = load_node<DIMS>(search.spatial, search.spatial.root);
    real bound = unpack(worst).distance2;
    bool wraps = false;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) {
        real period = axis < search.spatial.dims ? ((const real *)search.period)[axis] : 0;
        wraps |= may_reach_round(query.at[axis], root.low.at[axis], root.high.at[axis], period, bound);
    }
    unsettled[thread_index()] = wraps ? bound : SETTLED;
}

/* ---- k = 1 ---- */

/* As find_nearest() below: a thread has a query, and a warp shares a walk. But one neighbour needs no queue and no
 * list, and seeing a point twice does no harm, so scans may run past their end and no lane has to sit out a leaf.
 *
 * `closest` holds candidates. Their type depends on the card, so it must stay out of a kernel's name. */
static __global__ void __launch_bounds__(WARP *WARPS<FEW_DIMS>, blocks_for_list<FEW_DIMS>(1))
    find_closest(const __grid_constant__ pk_search search, void *closest, real *unsettled) {
    const pk_spatial &tree = search.spatial;
    tickets stack[MAX_HEIGHT];
    warp_walk<FEW_DIMS> walk;
    lane_query query = start_walk(tree, search, search.order, stack, walk);
    candidate best = make_candidate((real)search.bound, -1);
    auto consider = [&](few_record point) {
        candidate found = candidate_for(walk.query, point);
        if ((found < best) & (tag_in(point) != query.own_row)) best = found;
    };

    /* The home. A lane that finishes early repeats the group after its end, until all have finished. What lies there is
     * either more of the tree's points, or the NaN that follows the last of them and never wins. */
    for (uint32_t i = 0; any_lane(i < walk.home.count); i = min(i + SCAN_GROUP, walk.home.count)) {
        PK_UNROLL
        for (int j = 0; j < SCAN_GROUP; j++) consider(load_record<FEW_DIMS>(tree, home_from(tree, walk, i), j));
    }

    /* The rest of the tree. */
    while (int count = stage_next_leaf(tree, walk, best)) {
        PK_ROLLED
        for (int i = 0; i < count; i += SCAN_GROUP) {
            PK_UNROLL
            for (int j = 0; j < SCAN_GROUP; j++) consider(walk.staged[i + j]);
        }
    }
    ((candidate *)closest)[query.row] = best;
    note_if_unsettled(search, walk.query, best, unsettled);
}

/* A thread splits one packed answer into its row and distance. find_closest() writes in scattered order, and one
 * scattered write and this pass cost less than two scattered writes. */
static __global__ void unpack_closest(const void *closest, pk_search search) {
    int64_t i = thread_index();
    if (i >= search.queries.count) return;
    neighbour found = unpack(((const candidate *)closest)[i]);
    search.rows[i] = found.row;
    ((real *)search.distances)[i] = reported_distance(found);
}

/* ---- k > 1 ---- */

/* Writes one field of the warp's 32 lists. If each lane wrote its own list, every store would touch 32 distant places.
 * So the lists are transposed through shared memory, and adjacent lanes write adjacent places of one list. The tile's
 * rows have an odd length, K | 1, which puts the lanes in different banks. The answers go to `wide` unless that is
 * NULL. */
template <int K, class Value, class Wide, class Field>
PK_DEVICE void write_answers(const candidate (&best)[K], Field field, int k, int32_t row, Value (*tile)[K | 1],
                             Value *answers, Wide *wide) {
    __syncwarp(); /* the tile's memory was in other use until now */
    PK_UNROLL
    for (int j = 0; j < K; j++) tile[lane_index()][j] = field(unpack(best[j]));
    __syncwarp();
#pragma unroll 2
    for (uint32_t i = lane_index(); i < WARP * K; i += WARP) {
        /* This is place i % K in the list of lane i / K. A list has its worst first, so it is written backward. */
        size_t answer = (size_t)from_lane(row, i / K) * k + (k - 1 - i % K);
        Value value = tile[i / K][i % K];
        if (i % K < k && wide) wide[answer] = value;
        if (i % K < k && !wide) answers[answer] = value;
    }
}

/* A thread has one query, and keeps its best K >= k neighbours sorted in registers.
 * A warp walks the tree as one, and merges a batch into all 32 lists at once.
 * A block is only a few such warps, which share nothing and never wait for each other.
 *
 * With a walk for each thread, lanes would load different nodes and improve their lists at different moments, so most
 * would be idle at any time. Here a node is loaded once for 32 queries, and the lanes are always at the same
 * instruction. */
template <int DIMS, int K>
static __global__ void __launch_bounds__(WARP *WARPS<DIMS>, blocks_for_list<DIMS>(K))
    find_nearest(const __grid_constant__ pk_search search, real *unsettled, pk_wide_answers wide) {
    constexpr int BATCH = K <= 16 || !REAL_IS_FLOAT ? 8 : 16; /* a longer list costs more to merge into */
    /* The places in a queue. The first queue to fill forces a merge, so deep ones give the others time to fill too. */
    constexpr int DEPTH = 2 * BATCH;
    static_assert(BATCH <= RECORD_PADDING, "a batch of home points may overrun the last record");

    /* The queues are empty before the answers are written, so one piece of memory serves both. */
    __shared__ union {
        candidate queues[DEPTH][WARP];
        int32_t rows[WARP][K | 1];
        real distances[WARP][K | 1];
    } memory[WARPS<DIMS>];
    auto &own = memory[warp_index()];

    const pk_spatial &tree = search.spatial;
    tickets stack[MAX_HEIGHT];
    warp_walk<DIMS> walk;
    lane_query query = start_walk(tree, search, search.order, stack, walk);
    candidate best[K];
    candidate batch[BATCH];
    start_list(best, search.k, (real)search.bound);
    uint32_t bottom = (uint32_t)__cvta_generic_to_shared(&own.queues[0][lane_index()]);
    uint32_t home_seen = 0;
    lane_queue queue = {bottom, bottom};
    stage_cursor cursor = {0, 0};

    /* Each round fills the queues, first from the homes and then from the walk, and merges one batch. One call of the
     * merge serves both phases: with two copies, the kernel stalls on fetching instructions. best[0] is the list's
     * worst. It does not yet reflect what waits in the queue, which lets more points through but never fewer. */
    for (;;) {
        if (any_lane(home_seen < walk.home.count)) {
            queue_home_points<BATCH>(tree, walk, queue, home_seen);
        } else {
            queue_walked_points<DEPTH>(tree, walk, best[0], queue, cursor);
            if (!any_lane(queue.top > queue.bottom)) break; /* the walk has ended, and the queues are drained */
        }
        take_batch(queue, query.own_row, batch);
        merge_batch(best, batch);
    }

    note_if_unsettled(search, walk.query, best[0], unsettled);
    auto row_of = [](neighbour found) { return found.row; };
    auto distance_of = [](neighbour found) { return reported_distance(found); };
    write_answers(best, row_of, search.k, query.row, own.rows, search.rows, wide.rows);
    write_answers(best, distance_of, search.k, query.row, own.distances, (real *)search.distances, wide.distances);
}

/* ---- Choosing a kernel ---- */

template <int DIMS> static launch_shape lane_per_query(const pk_search *search) {
    return {divide_up(search->order.count, WARP * WARPS<DIMS>), WARP * WARPS<DIMS>};
}

/* Takes the shortest list that holds k. Each length is a kernel of its own, so there are only a few. */
template <int DIMS, int K, int... LONGER>
static pk_status launch_nearest(pk_context *context, const pk_search *search, real *unsettled) {
    if constexpr (K < longest_lane_list(DIMS))
        if (search->k > K) return launch_nearest<DIMS, LONGER...>(context, search, unsettled);
    pk_wide_answers wide = {};
    if (search->wide && !unsettled) { /* another method may go on from narrow answers */
        search->wide->are_written = true;
        wide = *search->wide;
    }
    return launch(context, find_nearest<DIMS, K>, lane_per_query<DIMS>(search), *search, unsettled, wide);
}

static pk_status launch_closest(pk_context *context, const pk_search *search, real *unsettled) {
    candidate *closest = PK_SCRATCH(context, candidate, search->order.count);
    PK_TRY(context->status);
    PK_TRY(launch(context, find_closest, lane_per_query<FEW_DIMS>(search), *search, closest, unsettled));
    return launch(context, unpack_closest, thread_per_item(search->order.count), closest, *search);
}

pk_status PK_TYPED(pk_lane_nearest)(pk_context *context, const pk_search *search, real *unsettled) {
    int dims = search->spatial.dims;
    if (dims > 6) return launch_nearest<MOST_LANE_DIMS, 4, 16, 32>(context, search, unsettled);
    if (dims > 4) return launch_nearest<6, 4, 16, 32>(context, search, unsettled);
    if (dims > FEW_DIMS) return launch_nearest<4, 4, 16, 32>(context, search, unsettled);
    if (search->k > 1) return launch_nearest<FEW_DIMS, 4, 8, 16, 32, 52, 64>(context, search, unsettled);
    return launch_closest(context, search, unsettled);
}
