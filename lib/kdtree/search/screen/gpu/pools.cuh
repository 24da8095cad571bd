/* Keeps the k best neighbours of each query, for any k, while many threads offer it candidates.
 *
 * A query has a pool with room for several times k. A candidate that comes before the query's worst takes the next free
 * place, by an atomic. Now and then a warp trims the pool to about its best k, which gives a better worst; and at the
 * end it sorts what is left. The order in which candidates arrive therefore changes no answer. */
#pragma once

#include "core/warp.cuh"
#include "kdtree/search/answer.h"

enum { PLACES_PER_ANSWER = 4, SPARE_PLACES = 32 };
enum { TRIM_TOLERANCE = 8 }; /* a trim may leave k / this too many, which saves it about half of its passes */

/* Aligned, so that one instruction loads or stores it. */
struct __align__(2 * sizeof(real)) pool_entry {
    neighbour is;
};

/* For a batch of queries. */
struct query_pools {
    pool_entry *entries;
    unsigned long long *taken; /* places of each pool that were asked for, which may be more than it has */
    real *reaches;             /* the squared distance of each query's worst */
    int32_t *worst_rows;
};

struct pool {
    pool_entry *entries;
    int64_t capacity;
    int32_t k;
};

static inline int64_t places_for(int64_t queries, int64_t answers) {
    return PLACES_PER_ANSWER * answers + SPARE_PLACES * queries;
}

PK_DEVICE pool pool_of(const pk_search &search, const query_pools &pools, int64_t query) {
    int64_t before = search.starts ? search.starts[query] - search.starts[0] : query * search.k;
    int32_t k = answers_to(&search, query).k;
    return {pools.entries + PLACES_PER_ANSWER * before + SPARE_PLACES * query,
            (int64_t)PLACES_PER_ANSWER * k + SPARE_PLACES, k};
}

PK_DEVICE neighbour worst_of(const query_pools &pools, int64_t query) {
    return {pools.reaches[query], pools.worst_rows[query]};
}

/* What fills a place that was taken but not used. It comes after every neighbour. */
PK_DEVICE pool_entry blank_entry() { return {{REAL_INFINITY, -1}}; }

/* A query that wants no neighbours gets a worst that nothing comes before. */
PK_DEVICE void start_pool(const pk_search &search, const query_pools &pools, int64_t query) {
    bool wants_none = search.goal == FIND_NEAREST && answers_to(&search, query).k == 0;
    neighbour worst = wants_none ? neighbour{0, 0} : cut_off(&search);
    pools.reaches[query] = worst.distance2;
    pools.worst_rows[query] = worst.row;
    pools.taken[query] = 0;
}

/* Offers equal points, of which `first` has the lowest row and `rows` has all. Only k of them can matter, besides the
 * query's own. They go in together or not at all; false means that the pool must be trimmed first. */
PK_DEVICE bool offer_copies(const pk_search &search, const query_pools &pools, int64_t query, neighbour first,
                            const int32_t *rows, int32_t copies) {
    if (!precedes(first, worst_of(pools, query))) return true;
    pool own = pool_of(search, pools, query);
    int64_t wanted = PK_MIN(copies, (int64_t)own.k + 1);
    int64_t start = (int64_t)atomicAdd(&pools.taken[query], wanted);
    bool fits = start + wanted <= own.capacity;
    for (int64_t i = 0; i < wanted && start + i < own.capacity; i++) {
        pool_entry entry = {{first.distance2, i == 0 ? first.row : rows[i]}};
        own.entries[start + i] = fits && entry.is.row != own_row_of(&search, query) ? entry : blank_entry();
    }
    return fits;
}

/* ---- Trimming. The whole warp calls each of these. ---- */

/* Quickselect, with a ballot for the choice of pivot and without moving anything. It gives an entry that has k, or a
 * few more, up to itself; or else `high`, if fewer than k come before that. Each pass counts the entries up to the
 * pivot, which then becomes `low` if they are too few and `high` if not. The next pivot is any entry in between. */
PK_DEVICE neighbour select_worst(const pool &own, int64_t count, neighbour high) {
    neighbour low = {-1, 0};
    neighbour pivot = own.entries[count - 1].is;
    if (!precedes(pivot, high)) pivot = high;
    for (;;) {
        unsigned rank = 0;
        neighbour below = pivot; /* the lane's offers for the next pivot, if they come to differ from this one */
        neighbour above = pivot;
        PK_ROLLED
        for (const pool_entry *at = own.entries + lane_index(); at < own.entries + count; at += WARP) {
            neighbour entry = pool_entry(*at).is;
            bool is_after = precedes(pivot, entry);
            rank += !is_after;
            if (precedes(low, entry) & precedes(entry, pivot)) below = entry;
            if (is_after & precedes(entry, high)) above = entry;
        }
        rank = warp_sum(rank);
        bool is_enough = rank >= own.k;
        (is_enough ? high : low) = pivot;
        neighbour next = is_enough ? below : above;
        unsigned offers = __ballot_sync(ALL_LANES, next.row != pivot.row);
        if (!offers || (is_enough && rank - own.k <= own.k / TRIM_TOLERANCE)) return high;
        pivot = {from_lane(next.distance2, __ffs(offers) - 1), from_lane(next.row, __ffs(offers) - 1)};
    }
}

/* Moves the neighbours up to `worst` to the front, and returns how many they are. */
PK_DEVICE int64_t keep_up_to(const pool &own, int64_t count, neighbour worst) {
    int64_t kept = 0;
    for (int64_t i = lane_index(); i - lane_index() < count; i += WARP) {
        pool_entry entry = i < count ? own.entries[i] : blank_entry();
        bool stays = entry.is.row >= 0 && !precedes(worst, entry.is);
        unsigned staying = __ballot_sync(ALL_LANES, stays);
        __syncwarp();
        if (stays) own.entries[kept + lanes_before(staying)] = entry;
        kept += __popc(staying);
    }
    return kept;
}

PK_DEVICE void trim_pool(const pk_search &search, const query_pools &pools, int64_t query) {
    pool own = pool_of(search, pools, query);
    int64_t count = PK_MIN((int64_t)pools.taken[query], own.capacity);
    neighbour worst = select_worst(own, count, worst_of(pools, query));
    int64_t kept = keep_up_to(own, count, worst);
    if (lane_index() > 0) return;
    pools.taken[query] = kept;
    pools.reaches[query] = worst.distance2;
    pools.worst_rows[query] = worst.row;
}

typedef enum { GROWN_POOLS, FULL_POOLS } pools_to_trim;

/* Most pools often need nothing. So a warp looks at `each` of them, one in a lane, and then trims those that do. */
static __global__ void trim_pools(pk_search search, query_pools pools, pools_to_trim which, int each) {
    int64_t first = thread_index() / WARP * each;
    bool is_due = false;
    if (lane_index() < each && first + lane_index() < search.queries.count) {
        pool own = pool_of(search, pools, first + lane_index());
        int64_t limit = which == FULL_POOLS ? own.capacity : (int64_t)own.k + own.k / TRIM_TOLERANCE;
        is_due = (int64_t)pools.taken[first + lane_index()] > limit;
    }
    for (unsigned due = __ballot_sync(ALL_LANES, is_due); due; due &= due - 1)
        trim_pool(search, pools, first + __ffs(due) - 1);
}

static pk_status trim(pk_context *context, const pk_search &search, const query_pools &pools, pools_to_trim which) {
    enum { WARPS_PER_MULTIPROCESSOR = 256 }; /* a few times what one holds, so that they end at about the same time */
    if (search.goal != FIND_NEAREST) return PK_OK;
    int64_t queries = search.queries.count;
    int each = (int)PK_MIN(WARP, queries / (context->gpu.multiprocessors * WARPS_PER_MULTIPROCESSOR) + 1);
    return launch(context, trim_pools, thread_per_item(divide_up(queries, each) * WARP), search, pools, which, each);
}

/* ---- The answers ---- */

/* One layer of a sorting network: each entry whose bit `span` is clear meets the one that `flip` leads to. Entries past
 * the count would come last, and so would never move. */
PK_DEVICE void order_pairs(pool_entry *entries, uint32_t count, uint32_t span, uint32_t flip) {
    for (uint32_t pair = lane_index();; pair += WARP) {
        uint32_t i = 2 * pair - (pair & (span - 1)); /* the pair's number, with a 0 put in at the bit `span` */
        if (i >= count) break;
        if ((i ^ flip) >= count) continue;
        pool_entry first = entries[i];
        pool_entry second = entries[i ^ flip];
        if (!precedes(second.is, first.is)) continue;
        entries[i] = second;
        entries[i ^ flip] = first;
    }
    __syncwarp();
}

/* A warp sorts one trimmed pool where it lies, and writes the query's answer. The sort is bitonic, in the form that
 * begins each merge by mirroring, which suits any count. */
static __global__ void finish_pools(pk_search search, query_pools pools) {
    int64_t query = thread_index() / WARP;
    if (query >= search.queries.count) return;
    pool own = pool_of(search, pools, query);
    uint32_t count = (uint32_t)pools.taken[query];
    for (uint32_t half = 1; half && half < count; half *= 2) {
        order_pairs(own.entries, count, half, 2 * half - 1);
        for (uint32_t span = half / 2; span > 0; span /= 2) order_pairs(own.entries, count, span, span);
    }
    shortlist answers = answers_to(&search, query);
    for (int64_t i = lane_index(); i < own.k; i += WARP) {
        neighbour found = i < count ? own.entries[i].is : blank_entry().is;
        set_entry(&answers, i, {reported_distance(found), found.row});
    }
}
