/* Figures of one query's distances, and of its neighbours' values, on either device. The k nearest come in order, but
 * no figure depends on the order of the neighbours within a radius. */
#pragma once

#include "core/random.h"
#include "core/sum.h"
#include "neighbourhood/figures/figures.h"
#include "neighbourhood/figures/terms.h"

typedef struct {
    const int32_t *rows;
    const void *distances;
    pk_type type; /* of those */
    int32_t count;
    bool is_within;       /* it is all within a radius, and not the k nearest */
    bool has_empty_place; /* after the neighbours */
    int32_t *ballots;
} neighbour_list;

PK_INLINE double distance_in(const neighbour_list *list, int64_t place) {
    return list->type == PK_FLOAT ? ((const float *)list->distances)[place] : ((const double *)list->distances)[place];
}

PK_INLINE neighbour_list list_of(const pk_figure_batch *batch, int64_t query) {
    const pk_neighbour_lists *all = &batch->lists;
    int64_t first = all->starts ? all->starts[query] : query * batch->k;
    int32_t places = all->starts ? (int32_t)(all->starts[query + 1] - first) : batch->k;
    size_t distance_size = all->type == PK_FLOAT ? sizeof(float) : sizeof(double);
    neighbour_list list;
    list.rows = all->rows ? all->rows + first : NULL;
    list.distances = (const char *)all->distances + (size_t)first * distance_size;
    list.type = all->type;
    list.count = places;
    while (list.count > 0 && isinf(distance_in(&list, list.count - 1))) list.count--;
    list.is_within = all->starts != NULL;
    list.has_empty_place = list.count < places;
    list.ballots = batch->ballots + batch->ballots_per_place * first;
    return list;
}

/* The devices make NaNs with different bits, so each is replaced by the same one. */
PK_INLINE void store_figure(const pk_figure_batch *batch, const pk_figure *figure, int64_t query, double value) {
    typedef uint64_t __attribute__((may_alias)) double_bits;
    double_bits *result = (double_bits *)(figure->results + batch->first_result + query);
    *result = isnan(value) ? 0x7ff8000000000000 : bits_of_number(value);
}

/* ---- Distances ---- */

PK_INLINE double last_distance(const neighbour_list *list) {
    if (list->count == 0 || list->has_empty_place) return INFINITY;
    double farthest = distance_in(list, list->count - 1);
    for (int32_t i = 0; list->is_within && i < list->count; i++) farthest = PK_MAX(farthest, distance_in(list, i));
    return farthest;
}

/* Within a radius the sum is rounded only once, so that it is the one that pk_tree_sum() gives without lists. */
PK_INLINE double mean_distance(const neighbour_list *list, bool squares) {
    if (list->count == 0) return INFINITY;
    double running = 0;
    pk_sum exact = empty_sum();
    for (int32_t i = 0; i < list->count; i++) {
        double distance = distance_in(list, i);
        double term = squares ? distance * distance : distance;
        if (list->is_within)
            add_to_sum(&exact, term);
        else
            running += term;
    }
    return (list->is_within ? total_of_sum(&exact) : running) / list->count;
}

/* ---- Values ---- */

/* The least distance of a neighbour that has a value. */
PK_INLINE double nearest_with_value(const neighbour_list *list, const double *values) {
    double nearest = INFINITY;
    for (int32_t i = 0; i < list->count; i++)
        if (distance_in(list, i) < nearest && !isnan(values[list->rows[i]])) nearest = distance_in(list, i);
    return nearest;
}

/* Weights are relative to that of the nearest neighbour, so none is above 1. All up to `nearest` weigh alike. */
PK_INLINE double weight_at(double distance, double nearest) {
    double ratio = distance <= nearest ? 1 : nearest / distance;
    return ratio * ratio;
}

/* Offsets from the least value are summed, so survey coordinates lose no digits, and equal values give that value. */
PK_INLINE double mean_value(const neighbour_list *list, const double *values, double nearest) {
    double least = INFINITY;
    double most = -INFINITY;
    int32_t count = 0;
    for (int32_t i = 0; i < list->count; i++) {
        double value = values[list->rows[i]];
        if (isnan(value) || (nearest == 0 && distance_in(list, i) > 0)) continue;
        least = PK_MIN(least, value);
        most = PK_MAX(most, value);
        count++;
    }
    if (isinf(least) || isinf(most)) return least + most; /* which is NaN without values, or with both infinities */

    term_grid grid = grid_for_terms(count);
    double shrink = shrinking_factor(most / 2 - least / 2) / 2;
    uint64_t offsets = 0;
    uint64_t weights = 0;
    for (int32_t i = 0; i < list->count; i++) {
        double value = values[list->rows[i]];
        if (isnan(value) || (nearest == 0 && distance_in(list, i) > 0)) continue;
        double weight = weight_at(distance_in(list, i), nearest);
        offsets += term_of(&grid, weight, least == most ? 0 : value * shrink - least * shrink);
        weights += term_of(&grid, weight, 1);
    }
    double mean = least + total_of_terms(&grid, offsets) / total_of_terms(&grid, weights) / shrink;
    return PK_MIN(mean, most) + 0.0; /* adding zero turns -0 into 0, whichever came first */
}

PK_INLINE bool is_nearer(const neighbour_list *list, int32_t i, int32_t other) {
    double distance = distance_in(list, i);
    double other_distance = distance_in(list, other);
    return distance < other_distance || (distance == other_distance && list->rows[i] < list->rows[other]);
}

/* An open hash table has a slot for each value, with the nearest neighbour that has it, and that neighbour holds the
 * value's votes. The table is the list's own and at most half full, so a long list of different values is not
 * quadratic.
 */
PK_INLINE double commonest_value(const neighbour_list *list, const double *values) {
    int64_t slot_count = 2 * (int64_t)list->count;
    int32_t *votes = list->ballots;
    int32_t *slots = votes + list->count;
    for (int64_t slot = 0; slot < slot_count; slot++) slots[slot] = -1;
    int32_t winner = -1;
    for (int32_t i = 0; i < list->count; i++) {
        double value = values[list->rows[i]] + 0.0; /* adding zero turns -0 into 0, which must hash alike */
        if (isnan(value)) continue;
        int64_t slot = (int64_t)((scramble(bits_of_number(value)) >> 32) * (uint64_t)slot_count >> 32);
        while (slots[slot] >= 0 && values[list->rows[slots[slot]]] != value)
            slot = slot + 1 == slot_count ? 0 : slot + 1;
        int32_t holder = slots[slot];
        int32_t tally = holder < 0 ? 1 : votes[holder] + 1;
        if (holder < 0 || is_nearer(list, i, holder)) holder = i;
        slots[slot] = holder;
        votes[holder] = tally;
        if (winner < 0 || tally > votes[winner] || (tally == votes[winner] && is_nearer(list, holder, winner)))
            winner = holder;
    }
    return winner < 0 ? NAN : values[list->rows[winner]];
}

/* ---- The pass ---- */

PK_INLINE double figure_of_list(const neighbour_list *list, const pk_figure *figure) {
    switch (figure->kind) {
    case PK_NEIGHBOUR_COUNT: return list->count;
    case PK_LAST_DISTANCE: return last_distance(list);
    case PK_MEAN_DISTANCE: return mean_distance(list, false);
    case PK_MEAN_SQUARED_DISTANCE: return mean_distance(list, true);
    case PK_MEAN_VALUE: return mean_value(list, figure->values, INFINITY);
    case PK_WEIGHTED_VALUE: return mean_value(list, figure->values, nearest_with_value(list, figure->values));
    default: return commonest_value(list, figure->values);
    }
}

PK_INLINE void reduce_list(const pk_figure_batch *batch, int64_t query, const neighbour_list *list) {
    for (const pk_figure *figure = batch->figures; figure < batch->figures + batch->figure_count; figure++)
        if (!is_of_shape(figure->kind)) store_figure(batch, figure, query, figure_of_list(list, figure));
}
