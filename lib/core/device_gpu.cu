/* A GPU as a device: finding and starting a card, its memory, and copies to and from it. */
#include <stdio.h>

#include "core/current_device.cuh"
#include "core/launch.cuh"
#include "core/points.h"
#include "core/team.h"

enum { STAGE_BYTES = 4 << 20, LEAST_STAGED_BYTES = 256 << 10, RESERVED_BYTES = 256 << 20 };
enum { OLDEST_ARCH = 75, FIRST_DRIVER_WITH_OVERLAP_IN_GRAPHS = 12030 };

/* A thread converts one coordinate. It is a thread for each coordinate, not for each point, so that a warp writes
 * adjacent numbers whatever the dimension. Threads share nothing. */
static __global__ void convert_coordinates(pk_points points, pk_type type, void *packed) {
    int64_t i = thread_index();
    if (i >= points.count * points.dims) return;
    int64_t row = i / points.dims;
    int axis = (int)(i % points.dims);
    store_number(packed, type, i, coordinate_of(&points, row, axis));
}

/* The same, for the points with these rows. */
static __global__ void gather_coordinates(pk_points points, const int64_t *rows, int64_t count, void *packed) {
    int64_t i = thread_index();
    if (i >= count * points.dims) return;
    store_number(packed, points.type, i, coordinate_of(&points, rows[i / points.dims], (int)(i % points.dims)));
}

/* ---- Starting a card ---- */

/* The context gets a name only if there is a card, which is how a caller tells an unusable GPU from none. */
static pk_status refuse_driver(pk_context *context, cudaError_t error, int driver) {
    cudaGetLastError();
    if (error == cudaErrorNoDevice) return pk_fail(context, PK_NO_DEVICE, "no GPU: %s", cudaGetErrorString(error));
    if (driver == 0 || error == cudaErrorStubLibrary) {
        pk_name_unreachable_gpu(context);
        return pk_fail(context, PK_NO_DEVICE, "no GPU: there is no NVIDIA driver for CUDA %d", CUDART_VERSION / 1000);
    }
    snprintf(context->name, sizeof context->name, PK_UNKNOWN_GPU);
    if (error == cudaErrorInsufficientDriver)
        return pk_fail(
            context, PK_NO_DEVICE,
            "no GPU can be used: the driver is for CUDA %d.%d; update it to CUDA %d, or build with an older nvcc",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return pk_fail(context, PK_NO_DEVICE, "no GPU can be used: %s; check the driver with nvidia-smi",
                   cudaGetErrorString(error));
}

static int arch_of(int number) {
    int major = 0;
    int minor = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, number);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, number);
    return 10 * major + minor;
}

static pk_status refuse_card(pk_context *context, cudaError_t error) {
    cudaGetLastError();
    int arch = arch_of(context->gpu.number);
    char cause[256];
    if (arch < OLDEST_ARCH)
        snprintf(cause, sizeof cause, "it is sm_%d, and pointkit needs sm_%d or later", arch, OLDEST_ARCH);
    else if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
             error == cudaErrorUnsupportedPtxVersion)
        snprintf(cause, sizeof cause, "this build has no code that it can load; build with CUDA_ARCHS=%d", arch);
    else
        snprintf(cause, sizeof cause, "%s", cudaGetErrorString(error));
    return pk_fail(context, PK_NO_DEVICE, "GPU %d (%s) cannot be used: %s", context->gpu.number, context->name, cause);
}

/* Ranks take the cards in turn, and pass over those that are too old, such as one that only drives a display. */
static int deal_card(const pk_team *team, int count) {
    int usable = 0;
    for (int number = 0; number < count; number++) usable += arch_of(number) >= OLDEST_ARCH;
    int turn = usable ? pk_local_rank(team) % usable : 0;
    for (int number = 0; number < count; number++) {
        if (arch_of(number) < OLDEST_ARCH) continue;
        if (turn == 0) return number;
        turn--;
    }
    return 0;
}

static pk_status start(pk_context *context) {
    int driver = 0; /* stays 0 if there is none */
    int count = 0;
    cudaDriverGetVersion(&driver);
    if (cudaError_t error = cudaGetDeviceCount(&count)) return refuse_driver(context, error, driver);
    if (context->gpu.number == -1) context->gpu.number = deal_card(context->team, count);
    int number = context->gpu.number;
    if (number < 0 || number >= count)
        return pk_fail(context, PK_NO_DEVICE, "no GPU %d: this machine has %d, numbered from 0", number, count);

    cudaDeviceProp properties;
    snprintf(context->name, sizeof context->name, PK_UNKNOWN_GPU);
    PK_CUDA(context, cudaGetDeviceProperties(&properties, number));
    snprintf(context->name, sizeof context->name, "%s", properties.name);
    cudaFuncAttributes kernel; /* asking about any one kernel shows whether this build's code loads on the card */
    if (cudaError_t error = make_current(context)) return refuse_card(context, error);
    if (cudaError_t error = cudaFuncGetAttributes(&kernel, convert_coordinates)) return refuse_card(context, error);

    memcpy(context->gpu.uuid, properties.uuid.bytes, PK_UUID_BYTES);
    context->gpu.multiprocessors = properties.multiProcessorCount;
    context->gpu.cache_bytes = properties.l2CacheSize;
    context->gpu.shared_bytes = properties.sharedMemPerBlockOptin;
    context->gpu.overlap_launches = kernel.ptxVersion >= 90;
    int floats_per_double = 0; /* in the same time */
    PK_CUDA(context, cudaDeviceGetAttribute(&floats_per_double, cudaDevAttrSingleToDoublePrecisionPerfRatio, number));
    context->gpu.multiplies_doubles = kernel.ptxVersion >= 90 && floats_per_double <= 2;
    context->gpu.graphs_overlap = driver >= FIRST_DRIVER_WITH_OVERLAP_IN_GRAPHS;
    if (context->gpu.own_stream)
        PK_CUDA(context, cudaStreamCreateWithFlags((cudaStream_t *)&context->gpu.stream, cudaStreamNonBlocking));
    return PK_OK;
}

static pk_status stop(pk_context *context) {
    if (context->gpu.staging) PK_CUDA(context, cudaFreeHost(context->gpu.staging));
    if (context->gpu.own_stream) PK_CUDA(context, cudaStreamDestroy(stream_of(context)));
    return PK_OK;
}

/* ---- Memory ---- */

/* This rank's share of the card's free memory, less a reserve for loading kernels and for rounding allocations up. */
static size_t free_bytes(pk_context *context) {
    size_t free = 0;
    size_t total = 0;
    if (pk_select_device(context) != PK_OK) return 0;
    if (cudaMemGetInfo(&free, &total) != cudaSuccess) cudaGetLastError();
    pk_deselect_device(context);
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

/* ---- Copies ---- */

/* Ordinary host memory, which the card cannot read or write by itself. */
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

/* Each turn packs some rows into one buffer while the card is still reading the other. */
static pk_status upload(pk_context *context, char *to, const char *from, size_t from_stride, size_t row_bytes,
                        size_t rows) {
    if (from_stride == row_bytes) { /* packed rows are just bytes, which may be cut anywhere */
        rows *= row_bytes;
        row_bytes = 1;
        from_stride = 1;
    }
    size_t first = 0;
    for (size_t turn = 0; first < rows; turn++) {
        size_t count = PK_MIN(rows - first, STAGE_BYTES / row_bytes);
        char *stage = stage_for(context, turn);
        pk_device_cpu.copy_rows(context, stage, from + first * from_stride, from_stride, row_bytes, count);
        PK_TRY(wait(context)); /* for the last turn's copy, whose buffer the next turn will fill */
        PK_CUDA(context, cudaMemcpyAsync(to + first * row_bytes, stage, count * row_bytes, cudaMemcpyHostToDevice,
                                         stream_of(context)));
        first += count;
    }
    return wait(context);
}

/* Each turn asks for one buffer to be filled, and meanwhile empties the other. The last turn only empties. */
static pk_status download(pk_context *context, char *to, const char *from, size_t bytes) {
    size_t first = 0;   /* byte that has not been asked for */
    size_t arrived = 0; /* bytes that the turn before left in its buffer */
    for (size_t turn = 0; first < bytes || arrived; turn++) {
        size_t asked = PK_MIN(bytes - first, (size_t)STAGE_BYTES);
        PK_CUDA(context, cudaMemcpyAsync(stage_for(context, turn), from + first, asked, cudaMemcpyDeviceToHost,
                                         stream_of(context)));
        pk_device_cpu.copy_rows(context, to + first - arrived, stage_for(context, turn + 1), arrived, arrived, 1);
        PK_TRY(wait(context));
        first += asked;
        arrived = asked;
    }
    return PK_OK;
}

/* Every copy is waited for, because even with pageable memory CUDA may return before it has read or written the host's
 * side. */
static pk_status copy_rows(pk_context *context, void *to, const void *from, size_t from_stride, size_t row_bytes,
                           size_t rows) {
    cudaStream_t stream = stream_of(context);
    bool packed = from_stride == row_bytes;
    bool worth_staging = rows * row_bytes >= LEAST_STAGED_BYTES && (packed || row_bytes <= STAGE_BYTES);
    if (is_pageable(to) && is_pageable(from))
        return pk_device_cpu.copy_rows(context, to, from, from_stride, row_bytes, rows);
    if (worth_staging && is_pageable(from) && holds(context, to) && has_staging(context))
        return upload(context, (char *)to, (const char *)from, from_stride, row_bytes, rows);
    if (worth_staging && is_pageable(to) && holds(context, from) && packed && has_staging(context))
        return download(context, (char *)to, (const char *)from, rows * row_bytes);
    if (packed)
        PK_CUDA(context, cudaMemcpyAsync(to, from, rows * row_bytes, cudaMemcpyDefault, stream));
    else
        PK_CUDA(context,
                cudaMemcpy2DAsync(to, row_bytes, from, from_stride, row_bytes, rows, cudaMemcpyDefault, stream));
    return wait(context);
}

static pk_status fill(pk_context *context, void *memory, int byte, size_t bytes) {
    PK_CUDA(context, cudaMemsetAsync(memory, byte, bytes, stream_of(context)));
    return PK_OK;
}

static pk_status convert(pk_context *context, const pk_points *points, pk_type type, void *packed) {
    return launch(context, convert_coordinates, thread_per_item(points->count * points->dims), *points, type, packed);
}

static pk_status gather(pk_context *context, const pk_points *points, const int64_t *rows, int64_t count,
                        void *packed) {
    return launch(context, gather_coordinates, thread_per_item(count * points->dims), *points, rows, count, packed);
}

const pk_device_ops pk_device_gpu = {start, stop,      select_device, deselect_device, free_bytes, allocate, release,
                                     holds, copy_rows, fill,          convert,         gather,     wait};
