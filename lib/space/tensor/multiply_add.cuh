/* A small matrix product on the tensor cores, for every card from Turing on. */
#pragma once

#include "core/warp.cuh"

/* The warp adds the products of 16 rows and 8 columns over 16 dimensions of halves. Each lane brings four dimensions of
 * its two rows, `upper` and `lower`, and of one column. Which dimensions does not matter, so long as both sides agree,
 * so no load needs to be shuffled. Before sm_80 it takes two instructions of 8 dimensions.
 *
 * A lane's four sums are the bits of floats. The tile product keeps them so, and converting there lengthens its kernel.
 */
PK_DEVICE void multiply_add(int *sums, uint2 upper, uint2 lower, uint2 column) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
#endif
}

/* The same, for sums that are kept as floats. */
PK_DEVICE void multiply_add(float (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
    int bits[4];
    PK_UNROLL
    for (int i = 0; i < 4; i++) bits[i] = __float_as_int(sums[i]);
    multiply_add(bits, upper, lower, column);
    PK_UNROLL
    for (int i = 0; i < 4; i++) sums[i] = __int_as_float(bits[i]);
}
