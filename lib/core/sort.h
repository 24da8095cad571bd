/* Sorting, scanning and selecting on each device. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

/* Keys with their rows, and a spare array of each. A sort may exchange an array with its spare. */
typedef struct {
    void *keys, *spare_keys;
    int32_t *rows, *spare_rows;
    size_t key_size; /* 4 or 8; or 2 on a GPU, where only the rows are read afterwards */
    int64_t count;
} pk_pairs;

pk_status pk_scratch_pairs(pk_context *context, int64_t count, size_t key_size, pk_pairs *pairs);

static inline pk_pairs with_spare_keys(pk_pairs pairs) {
    void *keys = pairs.keys;
    pairs.keys = pairs.spare_keys;
    pairs.spare_keys = keys;
    return pairs;
}

/* Stable, by the leading `bits` of the keys. */
pk_status pk_sort_cpu(pk_context *context, pk_pairs *pairs, int bits);
pk_status pk_sort_gpu(pk_context *context, pk_pairs *pairs, int bits);

/* Lists the indices of the set flags in ascending order; *found is in host memory. */
pk_status pk_select_cpu(pk_context *context, const uint8_t *flags, int32_t count, int32_t *indices, int32_t *found);
pk_status pk_select_gpu(pk_context *context, const uint8_t *flags, int32_t count, int32_t *indices, int32_t *found);

/* before[i] is the sum of values[0] to values[i - 1]. */
pk_status pk_scan_gpu(pk_context *context, const int32_t *values, int64_t count, int32_t *before);

/* Lists that lie end to end have count + 1 starts: list i takes places starts[i] to starts[i + 1] - 1. */
pk_status pk_make_starts_cpu(pk_context *context, const int32_t *lengths, int64_t count, int64_t *starts);
pk_status pk_make_starts_gpu(pk_context *context, const int32_t *lengths, int64_t count, int64_t *starts);

typedef struct {
    int64_t first, last; /* of the starts */
    uint64_t longest;    /* of the lists; one that ends before it starts wraps round to a vast length */
} pk_list_extent;

PK_INLINE uint64_t list_length(const int64_t *starts, int64_t list) {
    return (uint64_t)starts[list + 1] - (uint64_t)starts[list];
}

/* *extent is in host memory. */
pk_status pk_measure_lists_cpu(pk_context *context, const int64_t *starts, int64_t count, pk_list_extent *extent);
pk_status pk_measure_lists_gpu(pk_context *context, const int64_t *starts, int64_t count, pk_list_extent *extent);

PK_END_C
