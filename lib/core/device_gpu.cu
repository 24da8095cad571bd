#include <stdio.h>

#include "core/launch.cuh"
#include "core/points.h"
#include "core/team.h"

enum { STAGE_BYTES = 4 << 20, RESERVED_BYTES = 256 << 20 };

static __global__ void convert_coordinates(pk_points points, pk_type type, void *packed) {
    int64_t i = thread_index();
    if (i < points.count * points.dims)
        store_number(packed, type, i, coordinate_of(&points, i / points.dims, (int)(i % points.dims)));
}

static pk_status select_device(pk_context *context) {
    PK_CUDA(context, cudaSetDevice(context->gpu.number));
    return PK_OK;
}

static pk_status unusable(pk_context *context, cudaError_t error) {
    cudaGetLastError();
    if (error == cudaErrorInsufficientDriver)
        return pk_fail(context, PK_NO_DEVICE, "no GPU: there is no NVIDIA driver for CUDA %d", CUDART_VERSION / 1000);
    return pk_fail(context, PK_NO_DEVICE, "no GPU: %s", cudaGetErrorString(error));
}

static pk_status start(pk_context *context) {
    int count = 0, number = context->gpu.number;
    if (cudaError_t error = cudaGetDeviceCount(&count)) return unusable(context, error);
    context->gpu.sharers =
        number == -1 && count ? (int)divide_up(pk_local_ranks(context->team), count) : pk_local_ranks(context->team);
    if (number == -1 && count) number = context->gpu.number = pk_local_rank(context->team) % count;
    if (number < 0 || number >= count)
        return pk_fail(context, PK_NO_DEVICE, "no GPU %d: this machine has %d, numbered from 0", number, count);
    cudaDeviceProp properties;
    cudaFuncAttributes kernel;
    if (cudaError_t error = cudaSetDevice(number)) return unusable(context, error);
    if (cudaError_t error = cudaFuncGetAttributes(&kernel, convert_coordinates)) return unusable(context, error);
    PK_CUDA(context, cudaGetDeviceProperties(&properties, number));
    snprintf(context->name, sizeof context->name, "%s", properties.name);
    context->gpu.multiprocessors = properties.multiProcessorCount;
    context->gpu.shared_bytes = properties.sharedMemPerBlockOptin;
    context->gpu.overlap_launches = kernel.ptxVersion >= 90;
    if (context->gpu.own_stream)
        PK_CUDA(context, cudaStreamCreateWithFlags((cudaStream_t *)&context->gpu.stream, cudaStreamNonBlocking));
    return PK_OK;
}

static pk_status stop(pk_context *context) {
    if (context->gpu.staging) PK_CUDA(context, cudaFreeHost(context->gpu.staging));
    if (context->gpu.own_stream) PK_CUDA(context, cudaStreamDestroy(stream_of(context)));
    return PK_OK;
}

/* Less what kernels take when they are loaded, and what allocations are rounded up by. */
static size_t free_bytes(pk_context *context) {
    size_t free = 0, total = 0;
    if (select_device(context) != PK_OK || cudaMemGetInfo(&free, &total) != cudaSuccess) cudaGetLastError();
    return (free - PK_MIN(free / 2, RESERVED_BYTES)) / context->gpu.sharers;
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    if (cudaMalloc(&memory, bytes) == cudaSuccess) return memory;
    cudaGetLastError();
    return NULL;
}

/* A failure here repeats an earlier one, which has been reported. */
static void release(void *memory) {
    if (cudaFree(memory) != cudaSuccess) cudaGetLastError();
}

static bool holds(const pk_context *context, const void *memory) {
    cudaPointerAttributes place;
    if (cudaPointerGetAttributes(&place, memory) == cudaSuccess)
        return place.type == cudaMemoryTypeDevice && place.device == context->gpu.number;
    cudaGetLastError();
    return false;
}

static pk_status wait(pk_context *context) {
    PK_CUDA(context, cudaStreamSynchronize(stream_of(context)));
    return PK_OK;
}

static bool is_pageable(const void *memory) {
    cudaPointerAttributes place;
    if (cudaPointerGetAttributes(&place, memory) == cudaSuccess) return place.type == cudaMemoryTypeUnregistered;
    cudaGetLastError();
    return false;
}

/* A large copy goes through two pinned buffers in turn: the card works on one while all threads work on the other. Left
 * to itself, CUDA would do the host's part, page faults and all, on one thread. */
static char *stage_for(const pk_context *context, size_t turn) { return context->gpu.staging + turn % 2 * STAGE_BYTES; }

static bool has_staging(pk_context *context) {
    if (!context->gpu.staging && cudaMallocHost(&context->gpu.staging, 2 * STAGE_BYTES) != cudaSuccess)
        cudaGetLastError();
    return context->gpu.staging != NULL;
}

static pk_status upload(pk_context *context, char *to, const char *from, size_t from_stride, size_t row_bytes,
                        size_t rows) {
    if (from_stride == row_bytes) rows *= row_bytes, from_stride = row_bytes = 1;
    for (size_t first = 0, turn = 0, count; first < rows; first += count, turn++) {
        count = PK_MIN(rows - first, STAGE_BYTES / row_bytes);
        pk_device_cpu.copy_rows(context, stage_for(context, turn), from + first * from_stride, from_stride, row_bytes,
                                count);
        PK_TRY(wait(context));
        PK_CUDA(context, cudaMemcpyAsync(to + first * row_bytes, stage_for(context, turn), count * row_bytes,
                                         cudaMemcpyHostToDevice, stream_of(context)));
    }
    return wait(context);
}

static pk_status download(pk_context *context, char *to, const char *from, size_t bytes) {
    for (size_t first = 0, turn = 0, arrived = 0; first < bytes || arrived; turn++) {
        size_t asked = PK_MIN(bytes - first, (size_t)STAGE_BYTES);
        PK_CUDA(context, cudaMemcpyAsync(stage_for(context, turn), from + first, asked, cudaMemcpyDeviceToHost,
                                         stream_of(context)));
        pk_device_cpu.copy_rows(context, to + first - arrived, stage_for(context, turn + 1), arrived, arrived, 1);
        PK_TRY(wait(context));
        first += asked, arrived = asked;
    }
    return PK_OK;
}

/* CUDA returns from a copy only when it has done with pageable memory, so there is then nothing to wait for. */
static pk_status copy_rows(pk_context *context, void *to, const void *from, size_t from_stride, size_t row_bytes,
                           size_t rows) {
    cudaStream_t stream = stream_of(context);
    bool large = rows * row_bytes > 2 * STAGE_BYTES && row_bytes <= (from_stride == row_bytes ? SIZE_MAX : STAGE_BYTES);
    if (large && is_pageable(from) && holds(context, to) && has_staging(context))
        return upload(context, (char *)to, (const char *)from, from_stride, row_bytes, rows);
    if (large && is_pageable(to) && holds(context, from) && from_stride == row_bytes && has_staging(context))
        return download(context, (char *)to, (const char *)from, rows * row_bytes);
    if (from_stride == row_bytes)
        PK_CUDA(context, cudaMemcpyAsync(to, from, rows * row_bytes, cudaMemcpyDefault, stream));
    else
        PK_CUDA(context,
                cudaMemcpy2DAsync(to, row_bytes, from, from_stride, row_bytes, rows, cudaMemcpyDefault, stream));
    return is_pageable(from) || is_pageable(to) ? PK_OK : wait(context);
}

static pk_status fill(pk_context *context, void *memory, int byte, size_t bytes) {
    PK_CUDA(context, cudaMemsetAsync(memory, byte, bytes, stream_of(context)));
    return PK_OK;
}

static pk_status convert(pk_context *context, const pk_points *points, pk_type type, void *packed) {
    return launch(context, convert_coordinates, thread_per_item(points->count * points->dims), *points, type, packed);
}

const pk_device_ops pk_device_gpu = {start, stop,      select_device, free_bytes, allocate, release,
                                     holds, copy_rows, fill,          convert,    wait};
