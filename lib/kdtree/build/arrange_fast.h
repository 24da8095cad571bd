/* Arranging the caller's structs with the fast builder, which needs scratch memory for a copy of them.
 *
 * That builder orders equal coordinates by row, and the others by the tie words of arrange.h. So the structs are first
 * copied in the order of their tie words, which makes the two rules one. The tree is built over the copy, and each
 * struct then goes back to its node.
 *
 * Sorting by every word would take longer than building. So a round of sorting takes one word, and leaves runs of
 * structs that are still tied. Only a crowded run takes another round; a short one is ranked by comparing all pairs. */
#pragma once

#include "kdtree/build/arrange.h"

PK_BEGIN_C

enum { LONGEST_SHORT_RUN = 16 };

/* Structs with equal keys are a run. Before the first round the key size is 0, and all are one run in their own order.
 */
typedef struct {
    pk_arrangement items;
    pk_pairs pairs;
    int32_t word; /* the structs of a crowded run agree in all tie words before this one */
} pk_tie_sort;

/* Item i of `to` becomes a copy of item rows[i] of `from`, or of its item i if there are no rows. */
typedef struct {
    void *to;
    size_t to_stride;
    const void *from;
    size_t from_stride;
    size_t bytes; /* of an item */
    const int32_t *rows;
    int64_t count;
} pk_gather;

/* The first three do a step from below for every place of the sort. */
typedef struct {
    /* *most is the greatest result, in host memory. */
    pk_status (*count_open_words)(pk_context *context, const pk_tie_sort *sort, uint32_t *most);
    pk_status (*write_next_keys)(pk_context *context, const pk_tie_sort *sort);
    pk_status (*rank_runs)(pk_context *context, const pk_tie_sort *sort);
    pk_status (*gather)(pk_context *context, const pk_gather *copy);
} pk_arrange_fast_ops;

extern const pk_arrange_fast_ops pk_arrange_fast_cpu, pk_arrange_fast_gpu;

/* The structs stay as they were if memory runs out. */
pk_status pk_arrange_fast(pk_context *context, const pk_arrangement *items);

PK_END_C

/* ---- Runs ---- */

PK_INLINE uint64_t run_key(const pk_tie_sort *sort, int64_t place) {
    const pk_pairs *pairs = &sort->pairs;
    if (pairs->key_size == 0) return 0;
    return pairs->key_size == 4 ? ((const uint32_t *)pairs->keys)[place] : ((const uint64_t *)pairs->keys)[place];
}

PK_INLINE uint32_t struct_at(const pk_tie_sort *sort, int64_t place) {
    return sort->pairs.key_size == 0 ? (uint32_t)place : (uint32_t)sort->pairs.rows[place];
}

PK_INLINE bool is_in_run(const pk_tie_sort *sort, int64_t place, uint64_t key) {
    return place >= 0 && place < sort->pairs.count && run_key(sort, place) == key;
}

/* Steps back double until they leave the run, and then halve, so a short run takes few. */
PK_INLINE int64_t start_of_run(const pk_tie_sort *sort, int64_t place) {
    if (sort->pairs.key_size == 0) return 0;
    uint64_t key = run_key(sort, place);
    int64_t step = 1;
    for (; is_in_run(sort, place - step, key); step *= 2) place -= step;
    for (step /= 2; step > 0; step /= 2)
        if (is_in_run(sort, place - step, key)) place -= step;
    return place;
}

PK_INLINE bool is_crowded(const pk_tie_sort *sort, int64_t start) {
    return is_in_run(sort, start + LONGEST_SHORT_RUN, run_key(sort, start));
}

/* ---- The steps, each for one place of the sort ---- */

/* In a crowded run, the tie words that are left from the first in which a struct differs from the one before it. The
 * most of those tells which word the next round needs, so a word that no run differs in costs no round. This gives
 * `known` unless it finds more. */
PK_INLINE uint32_t open_words_at(const pk_tie_sort *sort, int64_t place, uint32_t known) {
    const pk_arrangement *items = &sort->items;
    int end = tie_words(items) - (int)known;
    if (sort->word >= end || !is_in_run(sort, place - 1, run_key(sort, place))) return known;
    if (!is_crowded(sort, start_of_run(sort, place))) return known;
    for (int word = sort->word; word < end; word++)
        if (tie_word(items, struct_at(sort, place - 1), word) != tie_word(items, struct_at(sort, place), word))
            return (uint32_t)(tie_words(items) - word);
    return known;
}

/* A later round's key has the run's start above the word, in this many leading bits together. */
PK_INLINE int later_key_bits(const pk_tie_sort *sort) { return bit_length((uint32_t)sort->pairs.count) + 32; }

/* It goes among the spare keys. A short run is left whole, because it may differ in a word that was passed over. */
PK_INLINE void write_next_key(const pk_tie_sort *sort, int64_t place) {
    const pk_pairs *pairs = &sort->pairs;
    int64_t start = start_of_run(sort, place);
    uint32_t word = is_crowded(sort, start) ? tie_word(&sort->items, struct_at(sort, place), sort->word) : 0;
    if (pairs->key_size == 0) {
        ((uint32_t *)pairs->spare_keys)[place] = word;
        pairs->rows[place] = (int32_t)place;
    } else {
        ((uint64_t *)pairs->spare_keys)[place] = ((uint64_t)start << 32 | word) << (64 - later_key_bits(sort));
    }
}

/* Writes the final order among the spare rows. A run that is still crowded has equal structs, and stays as it is. */
PK_INLINE void rank_in_run(const pk_tie_sort *sort, int64_t place) {
    uint32_t own = struct_at(sort, place);
    uint64_t key = run_key(sort, place);
    int64_t start = start_of_run(sort, place);
    int64_t rank = place;
    if (!is_crowded(sort, start)) {
        rank = start;
        for (int64_t other = start; is_in_run(sort, other, key); other++) {
            if (other == place) continue;
            int order = compare_ties(&sort->items, struct_at(sort, other), own);
            rank += order < 0 || (order == 0 && other < place);
        }
    }
    sort->pairs.spare_rows[rank] = (int32_t)own;
}
