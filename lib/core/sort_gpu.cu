/* The library's device-wide uses of CUB, kept in one file because they are slow to compile. */
#include "core/sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "core/launch.cuh"

/* CUB is called twice: to learn how much scratch it needs, then to work. */
template <class Call> static pk_status with_scratch(pk_context *context, Call cub_call) {
    size_t mark = pk_scratch_mark(context);
    size_t bytes = 0;
    PK_CUDA(context, cub_call(NULL, bytes));
    void *scratch = pk_scratch(context, bytes, 1);
    PK_TRY(context->status);
    PK_CUDA(context, cub_call(scratch, bytes));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

template <class Key> static pk_status sort_pairs(pk_context *context, pk_pairs *pairs, int bits) {
    cub::DoubleBuffer<Key> keys((Key *)pairs->keys, (Key *)pairs->spare_keys);
    cub::DoubleBuffer<int32_t> rows(pairs->rows, pairs->spare_rows);
    int width = 8 * sizeof(Key);
    PK_TRY(with_scratch(context, [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, rows, (int32_t)pairs->count, width - bits, width,
                                               stream_of(context));
    }));
    *pairs = {keys.Current(), keys.Alternate(), rows.Current(), rows.Alternate(), sizeof(Key), pairs->count};
    return PK_OK;
}

pk_status pk_sort_gpu(pk_context *context, pk_pairs *pairs, int bits) {
    if (pairs->key_size == 2) return sort_pairs<uint16_t>(context, pairs, bits);
    return pairs->key_size == 8 ? sort_pairs<uint64_t>(context, pairs, bits)
                                : sort_pairs<uint32_t>(context, pairs, bits);
}

pk_status pk_select_gpu(pk_context *context, const uint8_t *flags, int32_t count, int32_t *indices, int32_t *found) {
    int32_t *counter = PK_SCRATCH(context, int32_t, 1);
    PK_TRY(context->status);
    PK_TRY(with_scratch(context, [&](void *scratch, size_t &bytes) {
        return cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<int32_t>(0), flags, indices,
                                          counter, count, stream_of(context));
    }));
    return pk_transfer(context, found, counter, sizeof *found);
}

pk_status pk_scan_gpu(pk_context *context, const int32_t *values, int64_t count, int32_t *before) {
    return with_scratch(context, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, before, (int32_t)count, stream_of(context));
    });
}

/* CUB adds in the type of its input, and the total of the lengths may not fit in theirs. */
struct widen {
    __host__ __device__ int64_t operator()(int32_t length) const { return length; }
};

pk_status pk_make_starts_gpu(pk_context *context, const int32_t *lengths, int64_t count, int64_t *starts) {
    PK_TRY(pk_fill(context, starts, 0, sizeof *starts));
    if (count == 0) return PK_OK;
    return with_scratch(context, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, thrust::make_transform_iterator(lengths, widen()),
                                             starts + 1, (int32_t)count, stream_of(context));
    });
}

/* A thread measures lists that are a whole grid apart, and offers only the longest of them. The grid is no larger than
 * the card, so that few threads meet at the one maximum. */
static __global__ void measure_lists(const int64_t *starts, int64_t count, pk_list_extent *extent) {
    uint64_t longest = 0;
    for (int64_t list = thread_index(); list < count; list += (int64_t)gridDim.x * blockDim.x)
        longest = PK_MAX(longest, list_length(starts, list));
    raise_to(&extent->longest, longest);
    if (thread_index() > 0) return;
    extent->first = starts[0];
    extent->last = starts[count];
}

pk_status pk_measure_lists_gpu(pk_context *context, const int64_t *starts, int64_t count, pk_list_extent *extent) {
    enum { BLOCKS_PER_MULTIPROCESSOR = 4 };
    pk_list_extent *measured = PK_SCRATCH(context, pk_list_extent, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, measured, 0, sizeof *measured));
    launch_shape shape = filling_card(context, thread_per_item(count + 1), BLOCKS_PER_MULTIPROCESSOR);
    PK_TRY(launch(context, measure_lists, shape, starts, count, measured));
    return pk_transfer(context, extent, measured, sizeof *extent);
}
