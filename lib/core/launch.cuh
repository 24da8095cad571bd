/* Launching kernels and checking CUDA calls, and the few things that most kernels need. */
#pragma once

#include <cuda_runtime.h>

#include "core/memory.h"

#define PK_DEVICE static __device__ __forceinline__

enum { BLOCK = 256 }; /* threads, where a kernel has no reason to want another number */

static inline pk_status pk_check_cuda(pk_context *context, cudaError_t error, const char *call) {
    if (error == cudaSuccess) return PK_OK;
    cudaGetLastError(); /* clears it, so that it is not blamed on a later call */
    return pk_fail(context, error == cudaErrorMemoryAllocation ? PK_NO_MEMORY : PK_DEVICE_ERROR,
                   "the GPU failed: %s (%.*s)", cudaGetErrorString(error), (int)strcspn(call, "("), call);
}

/* Returns from the calling function if the CUDA call fails, with a message that names it. */
#define PK_CUDA(context, call) PK_TRY(pk_check_cuda(context, call, #call))

static inline cudaStream_t stream_of(const pk_context *context) { return (cudaStream_t)context->gpu.stream; }

struct launch_shape {
    int64_t blocks;
    int threads;
    size_t shared_bytes;
    bool early; /* the kernel calls wait_for_previous_kernel(), so it may be scheduled before that one ends */
};

static inline launch_shape thread_per_item(int64_t items) { return {divide_up(items, BLOCK), BLOCK, 0, false}; }

/* For a kernel whose blocks loop over the work: no more of them than so many for each multiprocessor. */
static inline launch_shape filling_card(const pk_context *context, launch_shape shape, int each) {
    shape.blocks = PK_MIN(shape.blocks, (int64_t)context->gpu.multiprocessors * each);
    return shape;
}

static inline launch_shape early(launch_shape shape) {
    shape.early = true;
    return shape;
}

/* What kernel<<<...>>>(arguments) does, on the context's stream, with errors checked and an empty grid allowed. */
template <class... Parameters, class... Arguments>
static pk_status launch(pk_context *context, void (*kernel)(Parameters...), launch_shape shape,
                        Arguments... arguments) {
    if (shape.blocks == 0) return PK_OK;
    cudaLaunchAttribute overlap = {};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)shape.blocks);
    config.blockDim = dim3(shape.threads);
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream_of(context);
    config.attrs = &overlap;
    config.numAttrs = shape.early && context->gpu.overlap_launches ? 1 : 0;
    PK_CUDA(context, cudaLaunchKernelEx(&config, kernel, arguments...));
    return PK_OK;
}

/* For a kernel whose blocks loop over equal shares of the items: exactly as many blocks as the card runs at once. */
template <class Kernel>
static pk_status fill_card_with(pk_context *context, Kernel kernel, int threads, int64_t items, launch_shape *shape) {
    int resident;
    PK_CUDA(context, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, 0));
    *shape = filling_card(context, {divide_up(items, threads), threads}, resident);
    return PK_OK;
}

/* For __launch_bounds__: as many of the wanted blocks as a multiprocessor of the target has threads for. */
constexpr int resident_blocks(int wanted, int threads) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    return PK_MIN(wanted, 2048 / threads);
#elif __CUDA_ARCH__ > 800
    return PK_MIN(wanted, 1536 / threads);
#else
    return PK_MIN(wanted, 1024 / threads);
#endif
}

PK_DEVICE int64_t first_of_block() { return (int64_t)blockIdx.x * blockDim.x; }
PK_DEVICE int64_t thread_index() { return first_of_block() + threadIdx.x; }

/* From Hopper on, this pair hides most of the gap between two short kernels. Older cards run them in turn anyway. */
PK_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

PK_DEVICE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

/* For a chain of short kernels: each is ready and waiting while the one before it runs. */
PK_DEVICE void take_turn_in_chain() {
    wait_for_previous_kernel();
    let_next_kernel_start();
}

/* True in the one block of `blocks` that gets here last, which then sees what the others wrote. The counter starts at
 * zero and returns to it. */
PK_DEVICE bool is_last_block(unsigned *arrived, unsigned blocks) {
    bool last = false;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(arrived, blocks - 1) == blocks - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}

/* CUDA's 64-bit atomics take unsigned long long, which is not uint64_t on Linux. */
PK_DEVICE void atomic_add(int64_t *sum, int64_t value) {
    atomicAdd((unsigned long long *)sum, (unsigned long long)value);
}
PK_DEVICE void atomic_max(uint32_t *most, uint32_t value) { atomicMax(most, value); }
PK_DEVICE void atomic_max(uint64_t *most, uint64_t value) { atomicMax((unsigned long long *)most, value); }

/* For a maximum that very many threads feed: nearly all of them only read it. */
template <class Word> PK_DEVICE void raise_to(Word *most, Word value) {
    if (value > *(volatile Word *)most) atomic_max(most, value);
}
