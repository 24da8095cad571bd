/* A pool of candidates in no order, and how the CPU sorts one and cuts it to the best k.
 *
 * A sort by comparisons would mispredict a branch at every other step. So a small pool is ranked by comparing all
 * pairs, which vectorises, and a large one is dealt into buckets by distance, which leaves little to compare. */
#pragma once

#include "kdtree/search/neighbours.h"

enum {
    RANKED_AT_ONCE = 16, /* a pool needs this much room after its entries */
    MOST_RANKED = 8 * RANKED_AT_ONCE,
    BUCKETS_PER_ENTRY = 2,
    MOST_BUCKETS = 1 << 24,
    MOVES_PER_ENTRY = 16 /* that insertion may take before a heap is the faster */
};

typedef struct {
    real *distances2;
    int32_t *rows;
    int64_t count;
} pool;

/* As large as any pool that is sorted with it. */
typedef struct {
    pool spare;
    uint32_t *slots;   /* for each entry: its bucket, and later its place */
    uint32_t *buckets; /* BUCKETS_PER_ENTRY for each entry */
} sorting_room;

PK_INLINE neighbour pooled_at(const pool *from, int64_t i) { return (neighbour){from->distances2[i], from->rows[i]}; }

PK_INLINE void set_pooled(const pool *to, int64_t i, neighbour entry) {
    to->distances2[i] = entry.distance2;
    to->rows[i] = entry.row;
}

/* An entry's rank is the number of entries that precede it. Returns the sum of the ranks. */
PK_INLINE int rank_entries(const pool *from, bool by_row_too, int32_t ranks[MOST_RANKED]) {
    int count = (int)from->count;
    for (int first = 0; first < count; first += RANKED_AT_ONCE) {
        const real *distances2 = from->distances2 + first;
        const int32_t *rows = from->rows + first;
        int32_t before[RANKED_AT_ONCE] = {0};
        for (int j = 0; j < count; j++) {
            neighbour other = pooled_at(from, j);
#pragma omp simd
            for (int i = 0; i < RANKED_AT_ONCE; i++)
                before[i] +=
                    by_row_too ? precedes(other, (neighbour){distances2[i], rows[i]}) : other.distance2 < distances2[i];
        }
        memcpy(ranks + first, before, sizeof before);
    }
    int sum = 0;
    for (int i = 0; i < count; i++) sum += ranks[i];
    return sum;
}

/* Distances alone are quicker to compare. If any of them tie, the ranks add up to less than 0 + 1 + 2 and so on. */
PK_INLINE void sort_by_rank(const pool *from, const pool *to) {
    int count = (int)from->count;
    int32_t ranks[MOST_RANKED];
    for (int i = count; i < count + RANKED_AT_ONCE; i++) set_pooled(from, i, (neighbour){0, 0}); /* for the overrun */
    if (rank_entries(from, false, ranks) != count * (count - 1) / 2) rank_entries(from, true, ranks);
    for (int i = 0; i < count; i++) set_pooled(to, ranks[i], pooled_at(from, i));
}

/* Buckets of equal width, from the least distance in a pool to the greatest. */
typedef struct {
    real least, per_unit;
    int32_t last;
} bucket_scale;

PK_INLINE bucket_scale scale_for(const pool *from) {
    real_bits least = bits_of(REAL_INFINITY); /* distances are ordered as their bits are */
    real_bits most = 0;
    for (int64_t i = 0; i < from->count; i++) {
        real_bits distance2 = bits_of(from->distances2[i]);
        least = PK_MIN(least, distance2);
        most = PK_MAX(most, distance2);
    }
    int32_t buckets = (int32_t)PK_MIN(BUCKETS_PER_ENTRY * from->count, MOST_BUCKETS);
    real width = (real_from(most) - real_from(least)) / (real)buckets;
    return (bucket_scale){real_from(least), 1 / real_max(width, REAL_MIN), buckets - 1};
}

PK_INLINE int32_t bucket_of(const bucket_scale *scale, real distance2) {
    int32_t bucket = (int32_t)((distance2 - scale->least) * scale->per_unit);
    return PK_MIN(bucket, scale->last);
}

/* A counting sort into the spare pool. Returns how many entries there are up to the end of the k-th one's bucket. Each
 * step has a loop of its own, so that no store waits long for its address. */
PK_INLINE int64_t deal_into_buckets(const pool *from, int64_t k, const sorting_room *room) {
    bucket_scale scale = scale_for(from);
    int64_t count = from->count;
    uint32_t *slots = room->slots;
    uint32_t *places = room->buckets;
    memset(places, 0, ((size_t)scale.last + 1) * sizeof *places);
    for (int64_t i = 0; i < count; i++) slots[i] = (uint32_t)bucket_of(&scale, from->distances2[i]);
    for (int64_t i = 0; i < count; i++) places[slots[i]]++;
    uint32_t total = 0;
    for (int32_t bucket = 0; bucket <= scale.last; bucket++) {
        uint32_t size = places[bucket];
        places[bucket] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++) slots[i] = places[slots[i]]++;
    for (int64_t i = 0; i < count; i++) set_pooled(&room->spare, slots[i], pooled_at(from, i));
    return places[bucket_of(&scale, room->spare.distances2[k - 1])];
}

/* Gives up if the entries are far from sorted, as when many distances tie. */
PK_INLINE bool sort_by_insertion(const pool *from, int64_t count, const pool *to) {
    int64_t moves_left = MOVES_PER_ENTRY * count;
    for (int64_t i = 0; i < count; i++) {
        neighbour entry = pooled_at(from, i);
        int64_t hole = i;
        for (; hole > 0 && precedes(entry, pooled_at(to, hole - 1)); hole--)
            set_pooled(to, hole, pooled_at(to, hole - 1));
        set_pooled(to, hole, entry);
        moves_left -= i - hole;
        if (moves_left < 0) return false;
    }
    return true;
}

PK_INLINE void select_by_heap(const pool *from, int64_t count, int32_t k, const pool *to) {
    shortlist best = {to->distances2, to->rows, k, true};
    neighbour worst = {REAL_INFINITY, -1};
    fill_shortlist(&best, worst);
    for (int64_t i = 0; i < count; i++)
        if (precedes(pooled_at(from, i), worst)) worst = admit(&best, pooled_at(from, i));
    sort_heap(&best);
}

/* Duplicates come in the order of their rows, so a pool of them needs no sorting. Other pools soon fail this test. */
PK_INLINE bool is_sorted(const pool *from) {
    for (int64_t i = 1; i < from->count; i++)
        if (precedes(pooled_at(from, i), pooled_at(from, i - 1))) return false;
    return true;
}

PK_INLINE void sort_best(const pool *candidates, int32_t kept, const sorting_room *room) {
    if (candidates->count <= MOST_RANKED) {
        sort_by_rank(candidates, &room->spare);
        memcpy(candidates->distances2, room->spare.distances2, (size_t)kept * sizeof(real));
        memcpy(candidates->rows, room->spare.rows, (size_t)kept * sizeof(int32_t));
        return;
    }
    int64_t contenders = deal_into_buckets(candidates, kept, room);
    if (!sort_by_insertion(&room->spare, contenders, candidates))
        select_by_heap(&room->spare, contenders, kept, candidates);
}

/* Leaves at most k entries, nearest first. */
PK_INLINE void keep_best(pool *candidates, int32_t k, const sorting_room *room) {
    int32_t kept = (int32_t)PK_MIN(candidates->count, k);
    if (!is_sorted(candidates)) sort_best(candidates, kept, room);
    candidates->count = kept;
}
