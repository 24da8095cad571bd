#include "gaps.h"

#include <string.h>

/* Run i is the items between gap i - 1 and gap i. It begins this many items after the first. */
static size_t run_start(pk_gaps gaps, int64_t count, int64_t run) {
    return (size_t)(run == 0 ? 0 : run > gaps.count ? count : gaps.rows[run - 1] - (run - 1));
}

void *with_gaps(const void *items, int64_t count, size_t size, pk_gaps gaps, const void *filler) {
    char *spread = allocate((size_t)(count + gaps.count), size);
    for (int64_t run = 0; run <= gaps.count; run++) {
        size_t first = run_start(gaps, count, run), end = run_start(gaps, count, run + 1);
        if (end > first)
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

pk_gaps take_gaps(gap_cursor *cursor, int64_t points, bool last, reusable *storage) {
    int64_t first_row = cursor->points + cursor->gaps, end = cursor->points + points;
    int64_t count = (last ? cursor->all.count : pk_row_with_gaps(cursor->all, end) - end) - cursor->gaps;
    int64_t *rows = reuse(storage, (size_t)count, sizeof *rows);
    for (int64_t i = 0; i < count; i++) rows[i] = cursor->all.rows[cursor->gaps + i] - first_row;
    cursor->points = end, cursor->gaps += count;
    return (pk_gaps){rows, count};
}
