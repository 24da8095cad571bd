/* Sorted lists of any length, in any space and dimension, with a whole warp for each query.
 *
 * A long list does not fit in a lane's registers. So the warp collects the points within a bound into a pool, and sorts
 * that once. The bound is a guess: a little more than the query before needed, which lies beside this one. If the guess
 * holds k points, they include the nearest k. If not, the warp tries again with a wider one. */
#include <type_traits>

#include "kdtree/search/radius/pool_sort.cuh"
#include "kdtree/search/radius/walk.cuh"

/* ---- Collecting ---- */

/* A pool that has this many is cut back to its best k. Until that is seen, each lane may add one more. The
 * guesses for long lists are close, and their pools need less to spare, which leaves room for more warps. */
PK_INLINE uint32_t overfull_at(uint32_t k) { return k + PK_MIN(k / 2, k / 8 + CHUNK) + WARP; }
PK_INLINE uint32_t pool_capacity(uint32_t k) { return whole_chunks(overfull_at(k) + WARP); }

/* Of a candidate that every lane has read. The shuffle tells nvcc that they all have the same. */
PK_DEVICE real shared_distance2(candidate same) { return from_lane(unpack(same).distance2, 0); }

template <class Dims> struct collector {
    const pk_spatial &tree;
    space around;
    box_in<Dims> box; /* the query alone */
    real bound;
    candidate worst; /* what a point must beat: the bound, and a row that settles ties */
    int32_t own_row;
    uint32_t k;
    candidate *pool;
    uint32_t count;

    PK_METHOD bool settles(uint32_t, separation) const { return false; }

    /* Ties in distance go to the lower row, so most nodes full of duplicates are passed over. */
    PK_METHOD bool wants(uint32_t index, const box_in<Dims> &node, uint32_t ticket) const {
        if (is_well_within(ticket, bound)) return true;
        real least = separation_of<Dims>(tree, around, box, node).least;
        return any_lane(make_candidate(least, __ldg(tree.lowest_rows + index)) < worst);
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t, bool is_real) {
        candidate found = make_candidate(distance2_between<Dims>(tree, around, box.low, point), tag_in(point));
        bool keep = is_real & (found < worst) & (tag_in(point) != own_row);
        unsigned kept = __ballot_sync(ALL_LANES, keep);
        if (keep) pool[count + lanes_before(kept)] = found;
        count += __popc(kept);
        if (count >= overfull_at(k)) cut_back();
    }

    PK_METHOD void cut_back() {
        sort_pool(pool, count, k);
        count = k;
        worst = pool[k - 1];
        bound = shared_distance2(worst);
        __syncwarp();
    }
};

/* One query, of which every lane has a copy. */
struct warp_query {
    int64_t number; /* in the batch */
    shortlist answers;
};

/* Fills the pool with points within the bound, among them the nearest k, and returns how many. */
template <class Dims>
PK_DEVICE uint32_t collect_within(const walk_job &job, const warp_query &query, real bound, candidate *pool) {
    const pk_search &search = job.search;
    point_in<Dims> at = Dims::point(point_at(&search.queries, query.number), search.spatial.dims);
    collector<Dims> visitor = {search.spatial,
                               space_around<Dims>(job, at, bound),
                               box_around(at),
                               bound,
                               make_candidate(bound, -1),
                               own_row_of(&search, query.number),
                               (uint32_t)query.answers.k,
                               pool,
                               0};
    walk_radius<Dims>(search.spatial, visitor);
    return visitor.count;
}

/* Tries the guess, then a wider one, then the search's own bound. */
template <class Dims>
PK_DEVICE uint32_t collect_nearest(const walk_job &job, const warp_query &query, real guess, real widening,
                                   candidate *pool) {
    real limit = (real)job.search.bound;
    PK_ROLLED
    for (int attempt = 0;; attempt++) {
        uint32_t count = collect_within<Dims>(job, query, real_min(guess, limit), pool);
        if (count >= query.answers.k || guess >= limit) return count;
        guess = attempt == 0 ? guess * widening * widening : limit;
        __syncwarp();
    }
}

/* The same from the places that a packet has gathered. Those that it left empty lose, and so stay at the end. */
template <class Dims> PK_DEVICE uint32_t collect_places(const walk_job &job, const warp_query &query, candidate *pool) {
    const pk_spatial &tree = job.search.spatial;
    point_in<Dims> at = Dims::point(point_at(&job.search.queries, query.number), tree.dims);
    space around = space_around<Dims>(job, at, (real)job.search.bound);
    uint32_t count = min(query.answers.k, tree.count);
    PK_ROLLED
    for (uint32_t i = lane_index(); i < count; i += WARP) {
        int32_t place = query.answers.rows[i];
        point_in<Dims> point = Dims::load(tree, tree.records, max(place, 0));
        real distance2 = distance2_between<Dims>(tree, around, at, point);
        pool[i] = place == NO_PLACE ? no_candidate() : make_candidate(distance2, tag_in(point));
    }
    return count;
}

/* ---- The kernel ---- */

/* One launch, which makes the lists of some lengths. */
struct list_tier {
    int32_t shortest, longest;
    uint32_t capacity; /* of a warp's pool */
    void *pools;       /* NULL if they are in shared memory */
    int run;           /* the consecutive turns that a warp takes, at most 32 */
    real widening;     /* from the squared distance that one query needed to the guess for the next */
};

/* The answers will not be read again, so they are kept from crowding the tree out of the cache. */
PK_DEVICE void write_list(const candidate *pool, uint32_t count, const shortlist &answers) {
    PK_ROLLED
    for (uint32_t i = lane_index(); i < answers.k; i += WARP) {
        neighbour found = unpack(i < count ? pool[i] : no_candidate());
        __stcs(answers.rows + i, found.row);
        __stcs(answers.distances + i, reported_distance(found));
    }
}

/* Each lane first looks at one query of the run, so that their loads overlap. A query is due unless its list is
 * finished already or belongs to another tier. Then the whole warp makes the lists that are due, one after another. */
template <class Dims>
PK_DEVICE void list_run(const walk_job &job, head_start done, const list_tier &tier, int64_t first, candidate *pool) {
    const pk_search &search = job.search;
    int64_t turn = min(first + lane_index(), search.queries.count - 1);
    int32_t number = (int32_t)query_at(&search, turn);
    shortlist own = answers_to(&search, number);
    real known_bound = done.unsettled ? done.unsettled[turn] : 0;
    bool is_due = lane_index() < tier.run && turn == first + lane_index() && known_bound != SETTLED &&
                  own.k >= tier.shortest && own.k <= tier.longest;
    unsigned gathered = __ballot_sync(ALL_LANES, is_due && done.has_places && own.rows[0] != OVERFLOWED);

    real guess = REAL_INFINITY;
    PK_ROLLED
    for (unsigned due = __ballot_sync(ALL_LANES, is_due); due; due &= due - 1) {
        int lane = __ffs(due) - 1;
        warp_query query;
        query.number = from_lane(number, lane);
        query.answers = answers_to(&search, query.number);
        if (done.unsettled) guess = done.unsettled[first + lane];
        uint32_t k = query.answers.k;
        uint32_t count = gathered >> lane & 1 ? collect_places<Dims>(job, query, pool)
                                              : collect_nearest<Dims>(job, query, guess, tier.widening, pool);
        sort_pool(pool, count, k);
        guess = count < k ? REAL_INFINITY : tier.widening * shared_distance2(pool[k - 1]);
        write_list(pool, count, query.answers);
        __syncwarp();
    }
}

/* A warp takes runs of consecutive queries, one query at a time, and has a pool of its own. A thread tests one child,
 * measures one point, or holds up to four places of the list that is being sorted. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS,
                                         walk_blocks(REAL_IS_FLOAT &&std::is_same_v<Dims, few_dims> ? 48 : 36))
    make_lists(const __grid_constant__ walk_job job, head_start done, const __grid_constant__ list_tier tier) {
    extern __shared__ __align__(16) char shared_memory[];
    int64_t warp = (int64_t)blockIdx.x * WALK_WARPS + warp_index();
    candidate *pool = tier.pools ? (candidate *)tier.pools + warp * tier.capacity
                                 : (candidate *)shared_memory + warp_index() * tier.capacity;
    int64_t stride = (int64_t)gridDim.x * WALK_WARPS * tier.run;
    for (int64_t first = warp * tier.run; first < job.search.queries.count; first += stride)
        list_run<Dims>(job, done, tier, first, pool);
}

/* ---- Launching ---- */

enum { MOST_SHARED_BYTES = 48 << 10 };  /* for a block; every card has this much */
enum { MOST_POOL_BYTES = 1 << 30 };     /* in global memory */
enum { WARPS_PER_MULTIPROCESSOR = 32 }; /* that keep a card busy */

/* The count in a ball varies by about its root, so the guess has room for 2.6 times that. The power turns a ratio of
 * volumes into one of squared radii. */
static real widening_for(int32_t k, int dims) {
    return (real)pow(1 + 2.6 / sqrt(k), 2.0 / PK_MIN(dims, MOST_LANE_DIMS));
}

/* Pools that do not fit in shared memory go to global memory. There are then only as many warps as have one. */
static pk_status launch_tier(pk_context *context, const walk_job &job, head_start done, int32_t shortest,
                             int32_t longest) {
    const pk_spatial &tree = job.search.spatial;
    int64_t queries = job.search.queries.count;
    int64_t busy_warps = (int64_t)WARPS_PER_MULTIPROCESSOR * context->gpu.multiprocessors;
    list_tier tier = {shortest, longest};
    tier.capacity = pool_capacity(PK_MIN(longest, tree.count));
    /* Long runs make for good guesses, but there should be enough of them to fill the card twice. */
    tier.run = (int)PK_MIN(divide_up(queries, 2 * busy_warps), (int64_t)WARP);
    tier.widening = widening_for(longest, tree.dims);
    size_t block_bytes = WALK_WARPS * (size_t)tier.capacity * sizeof(candidate);
    launch_shape shape = {divide_up(queries, WALK_WARPS * tier.run), WALK_THREADS, block_bytes};
    if (block_bytes > MOST_SHARED_BYTES) {
        size_t room = PK_MIN(pk_memory_left(context) / 2, (size_t)MOST_POOL_BYTES);
        int64_t affordable = PK_MAX((int64_t)(room / block_bytes), 1);
        shape.blocks = PK_MIN(shape.blocks, PK_MIN(affordable, busy_warps / WALK_WARPS));
        shape.shared_bytes = 0;
        tier.pools = pk_scratch(context, (size_t)shape.blocks, block_bytes);
        PK_TRY(context->status);
    }
    return launch(context, kernel_for(tree.dims, make_lists<few_dims>, make_lists<several_dims>, make_lists<any_dims>),
                  shape, job, done, tier);
}

/* Large pools leave room for few warps, so one long list must not give them to all the shorter ones. Each tier takes
 * lists about eight times as long as the one before. The first two have their pools in shared memory. */
pk_status PK_TYPED(pk_list_by_warps)(pk_context *context, const walk_job &job, head_start done) {
    static const int32_t TIER_ENDS[] = {CHUNK, 8 * CHUNK, 7 << 10, 7 << 13, 7 << 16, 7 << 19, INT32_MAX};
    const pk_search &search = job.search;
    if (!search.starts) return launch_tier(context, job, done, search.k, search.k);
    int32_t made = 0;
    for (const int32_t *end = TIER_ENDS; made < search.longest; end++) {
        int32_t longest = PK_MIN(*end, search.longest);
        size_t mark = pk_scratch_mark(context);
        PK_TRY(launch_tier(context, job, done, made + 1, longest));
        pk_scratch_rewind(context, mark); /* the launches run in turn, so the next can have the same memory */
        made = longest;
    }
    return PK_OK;
}
