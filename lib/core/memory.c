#include "core/memory.h"

#include <stdlib.h>

typedef enum { IDLE, SCRATCH, KEPT } block_use;

struct pk_block {
    pk_block *next;
    void *memory;
    size_t capacity, bytes;
    size_t taken_at;
    block_use use;
};

enum { ALIGNMENT = 256 };

static void free_where(pk_context *context, bool idle_only) {
    for (pk_block **link = &context->blocks; *link;) {
        pk_block *block = *link;
        if (idle_only && block->use != IDLE) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        context->ops->release(block->memory);
        free(block);
    }
}

void pk_free_blocks(pk_context *context) { free_where(context, false); }

/* The smallest idle block that is large enough and would not be half wasted. */
static pk_block *best_idle_block(const pk_context *context, size_t capacity) {
    pk_block *best = NULL;
    for (pk_block *block = context->blocks; block; block = block->next)
        if (block->use == IDLE && block->capacity >= capacity && block->capacity / 2 < capacity &&
            (!best || block->capacity < best->capacity))
            best = block;
    return best;
}

static pk_block *new_block(pk_context *context, size_t capacity) {
    pk_block *block = calloc(1, sizeof *block);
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
    block->next = context->blocks;
    return context->blocks = block;
}

static void *take(pk_context *context, size_t count, size_t size, block_use use) {
    pk_block *block = NULL;
    size_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2) {
        size_t capacity = (bytes / ALIGNMENT + 1) * ALIGNMENT;
        block = best_idle_block(context, capacity);
        if (!block) block = new_block(context, capacity);
    }
    if (!block) {
        pk_record_failure(context, PK_NO_MEMORY, "not enough %s memory: a further %.0f MB is needed",
                          context->device == PK_GPU ? "GPU" : "host", ceil((double)count * (double)size / 1e6));
        return NULL;
    }
    block->use = use;
    block->bytes = bytes;
    block->taken_at = context->scratch_taken++;
    if (use == SCRATCH) context->scratch_bytes += bytes;
    context->scratch_peak = PK_MAX(context->scratch_peak, context->scratch_bytes);
    return block->memory;
}

void *pk_scratch(pk_context *context, size_t count, size_t size) { return take(context, count, size, SCRATCH); }
void *pk_keep(pk_context *context, size_t count, size_t size) { return take(context, count, size, KEPT); }

void *pk_host_scratch(pk_context *context, size_t count, size_t size) {
    pk_block *block = pk_host_array(context, 1, sizeof *block);
    void *memory = block ? pk_host_array(context, count, size) : NULL;
    if (!memory) {
        free(block);
        return NULL;
    }
    *block = (pk_block){.next = context->host_blocks, .memory = memory, .taken_at = context->scratch_taken++};
    context->host_blocks = block;
    return memory;
}

size_t pk_scratch_mark(const pk_context *context) { return context->scratch_taken; }

void pk_scratch_rewind(pk_context *context, size_t mark) {
    for (pk_block *block; (block = context->host_blocks) && block->taken_at >= mark;) {
        context->host_blocks = block->next;
        free(block->memory), free(block);
    }
    for (pk_block *block = context->blocks; block; block = block->next) {
        if (block->use != SCRATCH || block->taken_at < mark) continue;
        block->use = IDLE;
        context->scratch_bytes -= block->bytes;
    }
}

void pk_release(pk_context *context, void *memory) {
    for (pk_block *block = context->blocks; block; block = block->next)
        if (block->memory == memory && block->use == KEPT) block->use = IDLE;
}

pk_status pk_allocate(pk_context *context, size_t bytes, void **memory) {
    *memory = NULL;
    PK_TRY(pk_enter(context));
    *memory = pk_keep(context, bytes, 1);
    return context->status;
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

void *pk_result_array(pk_context *context, void *wanted, size_t count, size_t size) {
    return wanted && context->ops->holds(context, wanted) ? wanted : pk_scratch(context, count, size);
}

pk_status pk_deliver(pk_context *context, void *wanted, const void *written, size_t bytes) {
    return wanted && wanted != written ? pk_transfer(context, wanted, written, bytes) : PK_OK;
}
