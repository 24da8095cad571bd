/* What each device does with the disjoint sets of sets.h, before and after a search joins them. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

typedef struct {
    /* Makes every row a set of its own. */
    pk_status (*start_sets)(pk_context *context, int32_t *parents, int32_t count);
    /* Replaces each parent by the number of its set. A set's root is its lowest row, so numbering the roots in turn
     * numbers the sets by first appearance. */
    pk_status (*number_sets)(pk_context *context, int32_t *parents, int32_t count);
} pk_numbering_ops;

extern const pk_numbering_ops pk_numbering_cpu, pk_numbering_gpu;

PK_END_C
