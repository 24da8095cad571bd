/* The CPU as a device: its memory is the host's, and its work is done when a call returns. */
#include <stdio.h>
#include <stdlib.h>

#include "core/points.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, COPY_PART = 1 << 18 };

static pk_status start(pk_context *context) {
    snprintf(context->name, sizeof context->name, "cpu");
    return PK_OK;
}

static pk_status nothing_to_do(pk_context *context) {
    (void)context;
    return PK_OK;
}

static void deselect(pk_context *context) { (void)context; }

/* The host sets no limit of its own. The context's cap and the cgroup's limit are applied in memory.c. */
static size_t free_bytes(pk_context *context) {
    (void)context;
    return SIZE_MAX / 2;
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    size_t alignment = bytes >= 2 * (size_t)HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    if (posix_memalign(&memory, alignment, bytes) != 0) return NULL;
    pk_prefer_huge_pages(memory, bytes);
    return memory;
}

static bool holds(const pk_context *context, const void *memory) {
    (void)context;
    (void)memory;
    return true;
}

static pk_status copy_rows(pk_context *context, void *to, const void *from, size_t from_stride, size_t row_bytes,
                           size_t rows) {
    if (from_stride == row_bytes) {
        int64_t bytes = (int64_t)(rows * row_bytes);
#pragma omp parallel for num_threads((int)PK_MIN(context->threads, bytes / COPY_PART + 1))
        for (int64_t first = 0; first < bytes; first += COPY_PART)
            memcpy((char *)to + first, (const char *)from + first, (size_t)PK_MIN(COPY_PART, bytes - first));
        return PK_OK;
    }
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

static pk_status gather(pk_context *context, const pk_points *points, const int64_t *rows, int64_t count,
                        void *packed) {
    size_t bytes = (size_t)points->dims * pk_type_size(points->type);
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)packed + (size_t)i * bytes, point_address(points, rows[i]), bytes);
    return PK_OK;
}

const pk_device_ops pk_device_cpu = {
    .start = start,
    .stop = nothing_to_do,
    .select = nothing_to_do,
    .deselect = deselect,
    .free_bytes = free_bytes,
    .allocate = allocate,
    .release = free,
    .holds = holds,
    .copy_rows = copy_rows,
    .fill = fill,
    .convert = convert,
    .gather = gather,
    .wait = nothing_to_do,
};
