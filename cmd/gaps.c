#include "gaps.h"

#include <string.h>

#include "arrays.h"

/* Run i is the items between gap i - 1 and gap i. It begins this many items after the first. */
static size_t run_start(pk_gaps gaps, int64_t count, int64_t run) {
    return (size_t)(run == 0 ? 0 : run > gaps.count ? count : gaps.rows[run - 1] - (run - 1));
}

void *with_gaps(const void *items, int64_t count, size_t size, pk_gaps gaps, const void *filler) {
    char *spread = allocate((size_t)(count + gaps.count), size);
    for (int64_t run = 0; run <= gaps.count; run++) {
        size_t first = run_start(gaps, count, run), end = run_start(gaps, count, run + 1);
        memcpy(spread + (first + (size_t)run) * size, (const char *)items + first * size, (end - first) * size);
        if (run < gaps.count) memcpy(spread + (size_t)gaps.rows[run] * size, filler, size);
    }
    return spread;
}

void close_gaps(void *items, int64_t count, size_t size, pk_gaps gaps) {
    for (int64_t run = 1; run <= gaps.count; run++) {
        size_t first = run_start(gaps, count, run), end = run_start(gaps, count, run + 1);
        memmove((char *)items + first * size, (char *)items + (first + (size_t)run) * size, (end - first) * size);
    }
}
