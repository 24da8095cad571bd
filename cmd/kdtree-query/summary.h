/* The two outputs that have no line for each query: --summary and --pairs. */
#pragma once

#include "common/options/number_lists.h"
#include "common/tool.h"

typedef struct {
    int64_t count;
    double sum, squares, largest;
} distance_summary;

/* Distances must come in query order, so that the sums do not depend on batches or threads. */
void add_to_summary(distance_summary *summary, const void *distances, pk_type type, int64_t count);
void print_summary(output *file, const distance_summary *summary);

/* Among points and themselves, each pair has been met from both ends. */
void print_pair_counts(output *file, const number_list *radii, const int64_t *pairs, bool self);
