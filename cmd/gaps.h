/* Results for the rows that a read skipped. */
#pragma once

#include "pointkit.h"

/* A copy of `count` items, for free(), with the filler in each gap. */
void *with_gaps(const void *items, int64_t count, size_t size, pk_gaps gaps, const void *filler);
/* The other way, in place: closes up items that include the gaps, and leaves `count`. */
void close_gaps(void *items, int64_t count, size_t size, pk_gaps gaps);
