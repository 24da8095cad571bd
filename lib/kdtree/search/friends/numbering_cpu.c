/* Starting and numbering disjoint sets on the CPU. */
#include "kdtree/search/friends/numbering.h"

static pk_status start_sets(pk_context *context, int32_t *parents, int32_t count) {
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int32_t row = 0; row < count; row++) parents[row] = row;
    return PK_OK;
}

/* A parent is a lower row, so it has its number already. */
static pk_status number_sets(pk_context *context, int32_t *parents, int32_t count) {
    (void)context;
    int32_t sets = 0;
    for (int32_t row = 0; row < count; row++) parents[row] = parents[row] == row ? sets++ : parents[parents[row]];
    return PK_OK;
}

const pk_numbering_ops pk_numbering_cpu = {start_sets, number_sets};
