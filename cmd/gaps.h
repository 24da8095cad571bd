/* Results for the rows that a read skipped. */
#pragma once

#include <stdbool.h>

#include "arrays.h"
#include "pointkit.h"

/* A copy of `count` items, for free(), with the filler in each gap. */
void *with_gaps(const void *items, int64_t count, size_t size, pk_gaps gaps, const void *filler);
/* The other way, in place: closes up items that include the gaps, and leaves `count`. */
void close_gaps(void *items, int64_t count, size_t size, pk_gaps gaps);

/* How far some points, and the gaps among them, have been dealt with. */
typedef struct {
    pk_gaps all;
    int64_t points, gaps;
} gap_cursor;

/* Moves on by so many points, and gives the gaps up to the next point, counted from here; if `last`, all that remain.
 */
pk_gaps take_gaps(gap_cursor *cursor, int64_t points, bool last, reusable *storage);
