/* The GPU's kernels for the steps of arrange_fast.h. */
#include "core/launch.cuh"
#include "kdtree/build/arrange_fast.h"

/* A thread takes places that are a whole grid apart. What it has found at one spares it reading the structs at the
 * next, and it offers only its best, so few threads meet at the one maximum. */
static __global__ void find_most_open_words(pk_tie_sort sort, uint32_t *most) {
    uint32_t known = 0;
    for (int64_t place = thread_index(); place < sort.pairs.count; place += (int64_t)gridDim.x * blockDim.x)
        known = open_words_at(&sort, place, known);
    raise_to(most, known);
}

static pk_status count_open_words(pk_context *context, const pk_tie_sort *sort, uint32_t *most) {
    enum { BLOCKS_PER_MULTIPROCESSOR = 8 };
    uint32_t *found = PK_SCRATCH(context, uint32_t, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, found, 0, sizeof *found));
    launch_shape shape = thread_per_item(sort->pairs.count);
    shape.blocks = PK_MIN(shape.blocks, (int64_t)context->gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    PK_TRY(launch(context, find_most_open_words, shape, *sort, found));
    return pk_transfer(context, most, found, sizeof *most);
}

/* A thread writes one key. The lanes of a warp are mostly in one run, so their searches for its start share loads. */
static __global__ void key_places(pk_tie_sort sort) {
    if (thread_index() < sort.pairs.count) write_next_key(&sort, thread_index());
}

static pk_status write_next_keys(pk_context *context, const pk_tie_sort *sort) {
    return launch(context, key_places, thread_per_item(sort->pairs.count), *sort);
}

/* A thread ranks one struct in its run. Its neighbours read the same structs, so each comes from memory about once. */
static __global__ void rank_places(pk_tie_sort sort) {
    if (thread_index() < sort.pairs.count) rank_in_run(&sort, thread_index());
}

static pk_status rank_runs(pk_context *context, const pk_tie_sort *sort) {
    return launch(context, rank_places, thread_per_item(sort->pairs.count), *sort);
}

/* Adjacent threads share an item, and copy it a piece each at a time. So a warp reads whole items, although they are
 * scattered, and its writes are adjacent. There are 2^sharing_bits threads to an item, which spares a division. */
template <class Piece> static __global__ void gather_pieces(pk_gather copy, int sharing_bits) {
    int64_t item = thread_index() >> sharing_bits;
    if (item >= copy.count) return;
    int64_t row = copy.rows ? copy.rows[item] : item;
    const Piece *from = (const Piece *)((const char *)copy.from + row * copy.from_stride);
    Piece *to = (Piece *)((char *)copy.to + item * copy.to_stride);
    unsigned sharers = 1U << sharing_bits;
    for (size_t piece = threadIdx.x & (sharers - 1); piece < copy.bytes / sizeof(Piece); piece += sharers)
        to[piece] = from[piece];
}

template <class Piece> static pk_status gather_in(pk_context *context, const pk_gather *copy) {
    enum { MOST_SHARERS = 32 };
    uint32_t sharers = (uint32_t)PK_MIN(copy->bytes / sizeof(Piece), (size_t)MOST_SHARERS);
    int sharing_bits = bit_length(sharers - 1);
    return launch(context, gather_pieces<Piece>, thread_per_item(copy->count << sharing_bits), *copy, sharing_bits);
}

/* In the widest pieces that every address and size is a multiple of. */
static pk_status gather(pk_context *context, const pk_gather *copy) {
    size_t alignment = (uintptr_t)copy->to | (uintptr_t)copy->from | copy->to_stride | copy->from_stride | copy->bytes;
    if (alignment % sizeof(uint4) == 0) return gather_in<uint4>(context, copy);
    if (alignment % sizeof(uint32_t) == 0) return gather_in<uint32_t>(context, copy);
    return gather_in<uint8_t>(context, copy);
}

const pk_arrange_fast_ops pk_arrange_fast_gpu = {count_open_words, write_next_keys, rank_runs, gather};
