/* A threaded radix sort. One pass on the leading digit cuts the pairs into buckets; each is then finished the same way
 * by one thread, soon within its cache, and digits that all of a bucket's keys share are skipped. */
#include "core/sort.h"

#include "core/memory.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, INSERTION_LIMIT = 40, SHARED_LIMIT = 1 << 16 };

typedef struct {
    /* A pass moves pairs from one side to the other. Side 0 is where the sorted pairs must end. */
    void *keys[2];
    int32_t *rows[2];
    size_t key_size;
    uint64_t mask; /* the bits that count, of a left-aligned key */
    int threads;
    int64_t (*places)[DIGITS]; /* for each thread of a shared pass */
} sorter;

typedef struct {
    int64_t begin, end;
    int side; /* on which its pairs lie now */
} bucket;

pk_status pk_scratch_pairs(pk_context *context, int64_t count, size_t key_size, pk_pairs *pairs) {
    pairs->keys = pk_scratch(context, (size_t)count, key_size);
    pairs->spare_keys = pk_scratch(context, (size_t)count, key_size);
    pairs->rows = PK_SCRATCH(context, int32_t, count);
    pairs->spare_rows = PK_SCRATCH(context, int32_t, count);
    pairs->key_size = key_size;
    pairs->count = count;
    return context->status;
}

/* Keys of either size are handled as 64 bits, left-aligned. */
PK_INLINE uint64_t key_at(const sorter *sort, int side, int64_t i) {
    return sort->key_size == 8 ? ((uint64_t *)sort->keys[side])[i] : (uint64_t)((uint32_t *)sort->keys[side])[i] << 32;
}

PK_INLINE void put_pair(const sorter *sort, int side, int64_t i, uint64_t key, int32_t row) {
    if (sort->key_size == 8) ((uint64_t *)sort->keys[side])[i] = key;
    if (sort->key_size == 4) ((uint32_t *)sort->keys[side])[i] = (uint32_t)(key >> 32);
    sort->rows[side][i] = row;
}

/* An insertion sort onto side 0. It is also the plain copy that a bucket of equal keys needs, however large. */
static void insert_in_order(sorter sort, bucket part) {
    for (int64_t i = part.begin; i < part.end; i++) {
        uint64_t key = key_at(&sort, part.side, i);
        int32_t row = sort.rows[part.side][i];
        int64_t place = i;
        for (; place > part.begin && (key_at(&sort, 0, place - 1) & sort.mask) > (key & sort.mask); place--)
            put_pair(&sort, 0, place, key_at(&sort, 0, place - 1), sort.rows[0][place - 1]);
        put_pair(&sort, 0, place, key, row);
    }
}

/* The bits in which any key of the bucket differs from the key `from`. */
static uint64_t differing_bits(sorter sort, bucket part, uint64_t from) {
    uint64_t bits = 0;
    for (int64_t i = part.begin; i < part.end; i++) bits |= key_at(&sort, part.side, i) ^ from;
    return bits & sort.mask;
}

/* The next digit begins at the highest bit that differs. */
static int digit_shift(uint64_t differing) { return PK_MAX(0, 64 - DIGIT_BITS - leading_zeros(differing)); }

static void count_digits(sorter sort, bucket part, int shift, int64_t *counts) {
    memset(counts, 0, DIGITS * sizeof *counts);
    for (int64_t i = part.begin; i < part.end; i++)
        counts[((key_at(&sort, part.side, i) & sort.mask) >> shift) % DIGITS]++;
}

/* Leaves each place at the end of what was put there. */
static void scatter(sorter sort, bucket part, int shift, int64_t *places) {
    for (int64_t i = part.begin; i < part.end; i++) {
        uint64_t key = key_at(&sort, part.side, i);
        int64_t place = places[((key & sort.mask) >> shift) % DIGITS]++;
        put_pair(&sort, !part.side, place, key, sort.rows[part.side][i]);
    }
}

/* Within a digit, each thread's share follows that of the thread before, which keeps the sort stable. */
static void counts_to_places(int64_t (*counts)[DIGITS], int shares, int64_t place) {
    for (int digit = 0; digit < DIGITS; digit++)
        for (int share = 0; share < shares; share++) {
            int64_t count = counts[share][digit];
            counts[share][digit] = place;
            place += count;
        }
}

/* Where a pass has left the pairs of one digit. */
static bucket bucket_of(bucket whole, const int64_t *ends, int digit) {
    return (bucket){digit ? ends[digit - 1] : whole.begin, ends[digit], !whole.side};
}

/* ---- One thread ---- */

static void sort_alone(const sorter *sort, bucket part) {
    bool large = part.end - part.begin > INSERTION_LIMIT;
    uint64_t differing = large ? differing_bits(*sort, part, key_at(sort, part.side, part.begin)) : 0;
    if (!differing) {
        insert_in_order(*sort, part);
        return;
    }
    int64_t places[1][DIGITS];
    count_digits(*sort, part, digit_shift(differing), places[0]);
    counts_to_places(places, 1, part.begin);
    scatter(*sort, part, digit_shift(differing), places[0]);
    for (int digit = 0; digit < DIGITS; digit++) {
        bucket next = bucket_of(part, places[0], digit);
        if (next.begin < next.end) sort_alone(sort, next);
    }
}

/* ---- All threads ---- */

static bucket share_of(bucket whole, int share, int shares) {
    int64_t count = whole.end - whole.begin;
    return (bucket){whole.begin + count * share / shares, whole.begin + count * (share + 1) / shares, whole.side};
}

/* One thread that took a bucket this large would leave the others waiting. */
static bool needs_all_threads(const sorter *sort, bucket part, int64_t total) {
    return sort->threads > 1 && part.end - part.begin > PK_MAX(SHARED_LIMIT, total / (2 * (int64_t)sort->threads));
}

static void sort_together(const sorter *sort, bucket part, int64_t total) {
    int threads = sort->threads;
    uint64_t differing = 0;
    uint64_t first = key_at(sort, part.side, part.begin);
#pragma omp parallel for num_threads(threads) reduction(| : differing)
    for (int share = 0; share < threads; share++)
        differing |= differing_bits(*sort, share_of(part, share, threads), first);
    if (!differing) {
        insert_in_order(*sort, part);
        return;
    }

    /* One pass, in which each thread counts and then moves its own share. */
    int shift = digit_shift(differing);
#pragma omp parallel for num_threads(threads)
    for (int share = 0; share < threads; share++)
        count_digits(*sort, share_of(part, share, threads), shift, sort->places[share]);
    counts_to_places(sort->places, threads, part.begin);
#pragma omp parallel for num_threads(threads)
    for (int share = 0; share < threads; share++)
        scatter(*sort, share_of(part, share, threads), shift, sort->places[share]);

    /* Small buckets get a thread each. Large ones then get all the threads, in turn. */
    int64_t ends[DIGITS];
    memcpy(ends, sort->places[threads - 1], sizeof ends);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int digit = 0; digit < DIGITS; digit++)
        if (!needs_all_threads(sort, bucket_of(part, ends, digit), total))
            sort_alone(sort, bucket_of(part, ends, digit));
    for (int digit = 0; digit < DIGITS; digit++)
        if (needs_all_threads(sort, bucket_of(part, ends, digit), total))
            sort_together(sort, bucket_of(part, ends, digit), total);
}

pk_status pk_sort_cpu(pk_context *context, pk_pairs *pairs, int bits) {
    size_t mark = pk_scratch_mark(context);
    sorter sort = {.keys = {pairs->keys, pairs->spare_keys},
                   .rows = {pairs->rows, pairs->spare_rows},
                   .key_size = pairs->key_size,
                   .mask = UINT64_MAX << (64 - bits),
                   .threads = context->threads};
    bucket all = {0, pairs->count, 0};
    if (!needs_all_threads(&sort, all, pairs->count)) {
        sort_alone(&sort, all);
        return PK_OK;
    }
    sort.places = pk_scratch(context, (size_t)sort.threads, sizeof *sort.places);
    PK_TRY(context->status);
    sort_together(&sort, all, pairs->count);
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* Writes every index, and moves on only past those that are flagged, which needs no branch. */
pk_status pk_select_cpu(pk_context *context, const uint8_t *flags, int32_t count, int32_t *indices, int32_t *found) {
    (void)context;
    int32_t listed = 0;
    for (int32_t i = 0; i < count; i++) {
        indices[listed] = i;
        listed += flags[i] != 0;
    }
    *found = listed;
    return PK_OK;
}

pk_status pk_make_starts_cpu(pk_context *context, const int32_t *lengths, int64_t count, int64_t *starts) {
    (void)context;
    starts[0] = 0;
    for (int64_t list = 0; list < count; list++) starts[list + 1] = starts[list] + lengths[list];
    return PK_OK;
}

pk_status pk_measure_lists_cpu(pk_context *context, const int64_t *starts, int64_t count, pk_list_extent *extent) {
    (void)context;
    uint64_t longest = 0;
    for (int64_t list = 0; list < count; list++) longest = PK_MAX(longest, list_length(starts, list));
    *extent = (pk_list_extent){starts[0], starts[count], longest};
    return PK_OK;
}
