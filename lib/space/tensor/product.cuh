/* The tile product, in the form that the card has; scores.cuh tells how to use it. Only a file named product_gpu.cu may
 * include this, because the Makefile compiles just those with Hopper's own instructions. */
#pragma once

#include "space/tensor/product_hopper.cuh"
#include "space/tensor/product_portable.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace product = hopper;
#else
namespace product = portable;
#endif

/* A block stays on its multiprocessor, and takes one strip after another: a band of queries times some tiles. */
template <class Reader, class Work>
static __global__ void __launch_bounds__(product::THREADS, 1) multiply_tiles(const __grid_constant__ Work work) {
    wait_for_previous_kernel();
    product::multiply_strips<Reader>(work);
}

/* The size of block that the kernel was compiled for tells which form of it the driver has loaded. */
template <class Reader, class Work> static pk_status launch_product(pk_context *context, const Work &work, int blocks) {
    auto kernel = multiply_tiles<Reader, Work>;
    cudaFuncAttributes attributes;
    PK_CUDA(context, cudaFuncGetAttributes(&attributes, kernel));
    if (attributes.maxThreadsPerBlock != hopper::THREADS)
        return launch(context, kernel, {blocks, portable::THREADS}, work);
    int bytes = sizeof(hopper::shared_state);
    if (attributes.maxDynamicSharedSizeBytes < bytes)
        PK_CUDA(context, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return launch(context, kernel, early({blocks, hopper::THREADS, (size_t)bytes}), work);
}
