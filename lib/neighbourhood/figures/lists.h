/* Figures of one query's distances, and of its neighbours' values, on either device. A list comes nearest first and
 * equal distances by row, so every sum has the same order everywhere. */
#pragma once

#include "core/random.h"
#include "core/sum.h"
#include "neighbourhood/figures/figures.h"

/* Places among all the lists. Those from `end` to `limit` have no neighbour. */
typedef struct {
    int64_t first, end, limit;
} neighbour_list;

PK_INLINE double distance_in(const pk_figure_batch *batch, int64_t place) {
    const void *distances = batch->lists.distances;
    return batch->lists.type == PK_FLOAT ? ((const float *)distances)[place] : ((const double *)distances)[place];
}

PK_INLINE neighbour_list list_of(const pk_figure_batch *batch, int64_t query) {
    const int64_t *starts = batch->lists.starts;
    neighbour_list list;
    list.first = starts ? starts[query] : query * batch->k;
    list.limit = starts ? starts[query + 1] : list.first + batch->k;
    list.end = list.limit;
    while (list.end > list.first && isinf(distance_in(batch, list.end - 1))) list.end--;
    return list;
}

/* The devices make NaNs with different bits, so each is replaced by the same one. */
PK_INLINE void store_figure(const pk_figure_batch *batch, const pk_figure *figure, int64_t query, double value) {
    uint64_t bits = isnan(value) ? 0x7ff8000000000000 : bits_of_number(value);
    memcpy(__builtin_assume_aligned(figure->results + batch->first_result + query, sizeof bits), &bits, sizeof bits);
}

/* ---- Distances ---- */

/* Within a radius the sum is rounded only once, so that it is the one that pk_tree_sum() gives without lists. */
PK_INLINE double mean_distance(const pk_figure_batch *batch, neighbour_list list, bool squares) {
    if (list.end == list.first) return INFINITY;
    double running = 0;
    pk_sum exact = empty_sum();
    for (int64_t place = list.first; place < list.end; place++) {
        double distance = distance_in(batch, place);
        double term = squares ? distance * distance : distance;
        if (batch->lists.starts)
            add_to_sum(&exact, term);
        else
            running += term;
    }
    return (batch->lists.starts ? total_of_sum(&exact) : running) / (double)(list.end - list.first);
}

/* ---- Values ---- */

/* Weights are relative to that of the nearest neighbour with a value, so that none overflows. */
PK_INLINE double weight_at(double distance, double nearest) {
    double ratio = distance == nearest ? 1 : nearest / distance;
    return ratio * ratio;
}

/* Offsets from the first value are summed, so survey coordinates lose no digits, and equal values give that value. */
PK_INLINE double mean_value(const pk_figure_batch *batch, neighbour_list list, const double *values, bool weighted) {
    double origin = 0;
    double nearest = 0;
    double offsets = 0;
    double weights = 0;
    for (int64_t place = list.first; place < list.end; place++) {
        double value = values[batch->lists.rows[place]];
        if (isnan(value)) continue;
        if (weights == 0) {
            origin = isinf(value) ? 0 : value;
            nearest = distance_in(batch, place);
        }
        double weight = weighted ? weight_at(distance_in(batch, place), nearest) : 1;
        if (weight == 0) break;
        offsets += weight * (value - origin);
        weights += weight;
    }
    return origin + offsets / weights;
}

/* Each neighbour votes for the first one that has its value. It finds that one in an open hash table, which is the
 * list's own and at most half full, so a long list of different values is not quadratic. */
PK_INLINE double commonest_value(const pk_figure_batch *batch, neighbour_list list, const double *values) {
    const int32_t *rows = batch->lists.rows + list.first;
    int32_t count = (int32_t)(list.end - list.first);
    int64_t slot_count = 2 * (int64_t)count;
    int32_t *votes = batch->ballots + BALLOTS_PER_PLACE * list.first;
    int32_t *slots = votes + count;
    for (int64_t slot = 0; slot < slot_count; slot++) slots[slot] = -1;
    int32_t winner = -1;
    for (int32_t i = 0; i < count; i++) {
        double value = values[rows[i]] + 0.0; /* adding zero turns -0 into 0, which must hash alike */
        if (isnan(value)) continue;
        int64_t slot = (int64_t)((scramble(bits_of_number(value)) >> 32) * (uint64_t)slot_count >> 32);
        while (slots[slot] >= 0 && values[rows[slots[slot]]] != value) slot = slot + 1 == slot_count ? 0 : slot + 1;
        if (slots[slot] < 0) {
            slots[slot] = i;
            votes[i] = 0;
        }
        int32_t chosen = slots[slot];
        votes[chosen]++;
        if (winner < 0 || votes[chosen] > votes[winner] || (votes[chosen] == votes[winner] && chosen < winner))
            winner = chosen;
    }
    return winner < 0 ? NAN : values[rows[winner]];
}

/* ---- The pass ---- */

PK_INLINE double figure_of_list(const pk_figure_batch *batch, neighbour_list list, const pk_figure *figure) {
    switch (figure->kind) {
    case PK_NEIGHBOUR_COUNT: return (double)(list.end - list.first);
    case PK_LAST_DISTANCE: return list.limit > list.first ? distance_in(batch, list.limit - 1) : INFINITY;
    case PK_MEAN_DISTANCE: return mean_distance(batch, list, false);
    case PK_MEAN_SQUARED_DISTANCE: return mean_distance(batch, list, true);
    case PK_MEAN_VALUE: return mean_value(batch, list, figure->values, false);
    case PK_WEIGHTED_VALUE: return mean_value(batch, list, figure->values, true);
    default: return commonest_value(batch, list, figure->values);
    }
}

PK_INLINE void reduce_list(const pk_figure_batch *batch, int64_t query) {
    neighbour_list list = list_of(batch, query);
    for (const pk_figure *figure = batch->figures; figure < batch->figures + batch->figure_count; figure++)
        if (!is_of_shape(figure->kind)) store_figure(batch, figure, query, figure_of_list(batch, list, figure));
}
