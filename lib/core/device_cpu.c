#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/points.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static pk_status start(pk_context *context) {
    snprintf(context->name, sizeof context->name, "cpu");
    return PK_OK;
}

static pk_status nothing_to_do(pk_context *context) {
    (void)context;
    return PK_OK;
}

/* Huge pages save most of the page faults, and most TLB misses in a gather. */
static void *allocate(size_t bytes) {
    bool large = bytes >= 2 * (size_t)HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, large ? HUGE_PAGE : CACHE_LINE, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

static bool holds(const pk_context *context, const void *memory) {
    (void)context, (void)memory;
    return true;
}

static pk_status copy_rows(pk_context *context, void *to, const void *from, size_t from_stride, size_t row_bytes,
                           size_t rows) {
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)rows))
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)to + row * row_bytes, (const char *)from + row * from_stride, row_bytes);
    return PK_OK;
}

static pk_status fill(pk_context *context, void *memory, int byte, size_t bytes) {
    (void)context;
    memset(memory, byte, bytes);
    return PK_OK;
}

static pk_status convert(pk_context *context, const pk_points *points, pk_type type, void *packed) {
#pragma omp parallel for num_threads(pk_threads_for(context, points->count))
    for (int64_t row = 0; row < points->count; row++)
        for (int axis = 0; axis < points->dims; axis++)
            store_number(packed, type, (size_t)(row * points->dims + axis), coordinate_of(points, row, axis));
    return PK_OK;
}

const pk_device_ops pk_device_cpu = {start,     nothing_to_do, allocate, free,         holds,
                                     copy_rows, fill,          convert,  nothing_to_do};
