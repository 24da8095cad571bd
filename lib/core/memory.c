/* The blocks of memory that a context hands out, and the limits that they must stay within.
 *
 * Allocating on a GPU is slow, so a device block that is given back only becomes idle, and serves a later request of
 * about its size. Idle blocks are freed when memory runs short. Host scratch is simply allocated and freed, but for
 * blocks of middling size beside a GPU: fresh pages for those would take longer than the kernels between them. */
#include "core/memory.h"

#include <stdlib.h>

typedef enum { IDLE, SCRATCH, KEPT } block_use;

struct pk_block {
    pk_block *next;
    void *memory;
    size_t capacity; /* as allocated */
    size_t bytes;    /* as last asked for */
    size_t taken_at; /* the value of context->scratch_taken then */
    int call;        /* and of context->open_calls: which of the nested calls took it */
    block_use use;
};

enum { ALIGNMENT = 256 };
enum { LEAST_REUSED_BYTES = 1 << 16, MOST_REUSED_BYTES = 1 << 26, MOST_IDLE_HOST_BYTES = 1 << 29 };

static void free_idle_host_blocks(pk_context *context) {
    while (context->idle_host_blocks) {
        pk_block *block = context->idle_host_blocks;
        context->idle_host_blocks = block->next;
        free(block->memory);
        free(block);
    }
    context->idle_host_bytes = 0;
}

static void free_where(pk_context *context, bool idle_only) {
    free_idle_host_blocks(context);
    for (pk_block **link = &context->blocks; *link;) {
        pk_block *block = *link;
        if (idle_only && block->use != IDLE) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        context->ops->release(block->memory);
        context->block_bytes -= block->capacity;
        free(block);
    }
}

void pk_free_blocks(pk_context *context) {
    pk_scratch_rewind(context, 0); /* frees the host's blocks */
    free_where(context, false);
}

void pk_release_scratch(pk_context *context) {
    if (!context->ops || pk_select_device(context) != PK_OK) return;
    free_where(context, true);
    pk_deselect_device(context);
}

/* On the CPU, the host is the device, and one cap holds for both kinds of block. */
static size_t held(const pk_context *context, bool on_host) {
    if (context->device == PK_CPU) return context->block_bytes + context->host_bytes;
    return on_host ? context->host_bytes : context->block_bytes;
}

/* The context's own cap; and for host memory the cgroup's limit too, past which the process would be killed. */
static size_t cap_on(const pk_context *context, bool on_host) {
    size_t cap = context->memory ? context->memory : SIZE_MAX;
    return on_host || context->device == PK_CPU ? PK_MIN(cap, context->host_limit) : cap;
}

/* Frees the idle blocks if they are in the way. */
static bool fits_cap(pk_context *context, bool on_host, size_t bytes) {
    size_t cap = cap_on(context, on_host);
    if (held(context, on_host) + bytes > cap) free_where(context, true);
    return held(context, on_host) + bytes <= cap;
}

size_t pk_memory_left(pk_context *context) {
    size_t idle = 0;
    for (const pk_block *block = context->blocks; block; block = block->next)
        idle += block->use == IDLE ? block->capacity : 0;
    size_t left = context->ops ? context->ops->free_bytes(context) + idle : 0;
    size_t used = PK_MAX(held(context, false) - idle, context->host_bytes);
    size_t cap = cap_on(context, false);
    return PK_MIN(left, cap - PK_MIN(used, cap));
}

static pk_status refuse(pk_context *context, bool on_host, double lacking) {
    const char *kind = on_host ? "host " : "GPU ";
    return pk_fail(context, PK_NO_MEMORY, "not enough %smemory: this needs at least %.1f MB more",
                   context->memory ? "" : kind, ceil(lacking / 1e5) / 10);
}

pk_status pk_refuse_memory(pk_context *context, double lacking) {
    return refuse(context, context->device == PK_CPU, lacking);
}

/* The smallest idle block that is large enough and would not be half wasted. */
static pk_block *best_idle_block(pk_block *blocks, size_t capacity) {
    pk_block *best = NULL;
    for (pk_block *block = blocks; block; block = block->next)
        if (block->use == IDLE && block->capacity >= capacity && block->capacity / 2 < capacity &&
            (!best || block->capacity < best->capacity))
            best = block;
    return best;
}

static pk_block *new_block(pk_context *context, size_t capacity) {
    pk_block *block = fits_cap(context, false, capacity) ? calloc(1, sizeof *block) : NULL;
    if (!block) return NULL;
    block->memory = context->ops->allocate(capacity);
    if (!block->memory) {
        free_where(context, true);
        block->memory = context->ops->allocate(capacity);
    }
    if (!block->memory) {
        free(block);
        return NULL;
    }
    block->capacity = capacity;
    context->block_bytes += capacity;
    block->next = context->blocks;
    context->blocks = block;
    return block;
}

static void *take(pk_context *context, size_t count, size_t size, block_use use) {
    pk_block *block = NULL;
    size_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2) {
        size_t capacity = (bytes / ALIGNMENT + 1) * ALIGNMENT;
        block = best_idle_block(context->blocks, capacity);
        if (!block) block = new_block(context, capacity);
    }
    if (!block) {
        double wanted = (double)count * (double)size;
        double left = (double)pk_memory_left(context);
        pk_refuse_memory(context, wanted > left ? wanted - left : wanted);
        return NULL;
    }
    block->use = use;
    block->bytes = bytes;
    block->taken_at = context->scratch_taken++;
    block->call = context->open_calls;
    if (use == SCRATCH) context->scratch_bytes += bytes;
    context->scratch_peak = PK_MAX(context->scratch_peak, context->scratch_bytes);
    return block->memory;
}

void *pk_scratch(pk_context *context, size_t count, size_t size) { return take(context, count, size, SCRATCH); }
void *pk_keep(pk_context *context, size_t count, size_t size) { return take(context, count, size, KEPT); }

/* Takes an idle block out of their list, and zeroes so many bytes of it. NULL if none suits. */
static pk_block *reuse_host_block(pk_context *context, size_t bytes) {
    pk_block *block = best_idle_block(context->idle_host_blocks, bytes);
    if (!block) return NULL;
    pk_block **link = &context->idle_host_blocks;
    while (*link != block) link = &(*link)->next;
    *link = block->next;
    context->idle_host_bytes -= block->capacity;
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)bytes / 256))
    for (size_t first = 0; first < bytes; first += LEAST_REUSED_BYTES)
        memset((char *)block->memory + first, 0, PK_MIN(bytes - first, (size_t)LEAST_REUSED_BYTES));
    return block;
}

static pk_block *new_host_block(pk_context *context, size_t count, size_t size) {
    pk_block *block = pk_host_array(context, 1, sizeof *block);
    if (!block) return NULL;
    block->memory = pk_host_array(context, count, size);
    block->capacity = count * size;
    if (block->memory) return block;
    free(block);
    return NULL;
}

/* Idle blocks are kept only where they are a small part of any limit. */
static void give_back_host_block(pk_context *context, pk_block *block) {
    bool middling = block->capacity >= LEAST_REUSED_BYTES && block->capacity <= MOST_REUSED_BYTES;
    size_t room = context->device == PK_GPU && !context->memory
                      ? PK_MIN(context->host_limit / 16, (size_t)MOST_IDLE_HOST_BYTES)
                      : 0;
    if (!middling || block->capacity > room) {
        free(block->memory);
        free(block);
        return;
    }
    if (context->idle_host_bytes + block->capacity > room) free_idle_host_blocks(context);
    block->use = IDLE;
    block->next = context->idle_host_blocks;
    context->idle_host_blocks = block;
    context->idle_host_bytes += block->capacity;
}

void *pk_host_scratch(pk_context *context, size_t count, size_t size) {
    if (!fits_cap(context, true, count * size)) {
        refuse(context, true, (double)(held(context, true) + count * size - cap_on(context, true)));
        return NULL;
    }
    pk_block *block =
        count <= MOST_REUSED_BYTES && size <= MOST_REUSED_BYTES ? reuse_host_block(context, count * size) : NULL;
    if (!block) block = new_host_block(context, count, size);
    if (!block) return NULL;
    block->use = SCRATCH;
    block->next = context->host_blocks;
    block->bytes = count * size;
    block->taken_at = context->scratch_taken++;
    block->call = context->open_calls;
    context->host_blocks = block;
    context->host_bytes += block->bytes;
    return block->memory;
}

size_t pk_scratch_mark(const pk_context *context) { return context->scratch_taken; }

/* Gives back the scratch that was taken since the mark, by calls nested at least as deeply as `call`. */
static void give_back(pk_context *context, size_t mark, int call) {
    while (context->host_blocks) {
        pk_block *newest = context->host_blocks;
        if (newest->taken_at < mark || newest->call < call) break;
        context->host_blocks = newest->next;
        context->host_bytes -= newest->bytes;
        give_back_host_block(context, newest);
    }
    for (pk_block *block = context->blocks; block; block = block->next) {
        if (block->use != SCRATCH || block->taken_at < mark || block->call < call) continue;
        block->use = IDLE;
        context->scratch_bytes -= block->bytes;
    }
}

void pk_scratch_rewind(pk_context *context, size_t mark) { give_back(context, mark, 0); }
void pk_scratch_rewind_call(pk_context *context) { give_back(context, 0, context->open_calls); }

void pk_release(pk_context *context, void *memory) {
    for (pk_block *block = context->blocks; block; block = block->next)
        if (block->memory == memory && block->use == KEPT) block->use = IDLE;
}

pk_status pk_allocate(pk_context *context, size_t bytes, void **memory) {
    *memory = NULL;
    PK_TRY(pk_enter(context));
    void *kept = pk_keep(context, bytes, 1);
    pk_status status = pk_leave(context, context->status);
    if (status == PK_OK)
        *memory = kept;
    else
        pk_release(context, kept);
    return status;
}

pk_status pk_transfer(pk_context *context, void *to, const void *from, size_t bytes) {
    return bytes ? context->ops->copy_rows(context, to, from, bytes, bytes, 1) : PK_OK;
}

pk_status pk_copy(pk_context *context, void *to, const void *from, size_t bytes) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, pk_transfer(context, to, from, bytes));
}

pk_status pk_fill(pk_context *context, void *memory, int byte, size_t bytes) {
    return bytes ? context->ops->fill(context, memory, byte, bytes) : PK_OK;
}

const void *pk_stage_array(pk_context *context, const void *given, size_t count, size_t size) {
    if (!given || context->ops->holds(context, given)) return given;
    void *copy = pk_scratch(context, count, size);
    return copy && pk_transfer(context, copy, given, count * size) == PK_OK ? copy : NULL;
}

void *pk_result_array(pk_context *context, void *wanted, size_t count, size_t size) {
    return wanted && context->ops->holds(context, wanted) ? wanted : pk_scratch(context, count, size);
}

pk_status pk_deliver(pk_context *context, void *wanted, const void *written, size_t bytes) {
    return wanted && wanted != written ? pk_transfer(context, wanted, written, bytes) : PK_OK;
}
