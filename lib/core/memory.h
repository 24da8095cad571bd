/* Memory on the context's device. Freed blocks are kept and handed out again, which is safe because all of a
 * context's work goes on one stream.
 *
 * A request that fails gives NULL and sets context->status, so that several can be made and then checked once. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

/* Lasts until pk_leave(), or a rewind to a mark made before it. */
void *pk_scratch(pk_context *context, size_t count, size_t size);
/* The same in host memory, whatever the device, and zeroed. It does not count toward pk_scratch_peak(). */
void *pk_host_scratch(pk_context *context, size_t count, size_t size);
size_t pk_scratch_mark(const pk_context *context);
void pk_scratch_rewind(pk_context *context, size_t mark);

/* Lasts until pk_release(). */
void *pk_keep(pk_context *context, size_t count, size_t size);

void pk_free_blocks(pk_context *context);
/* Fails for want of so many more bytes than pk_memory_left(). */
pk_status pk_refuse_memory(pk_context *context, double lacking);

#define PK_SCRATCH(context, type, count) ((type *)pk_scratch(context, (size_t)(count), sizeof(type)))
#define PK_HOST_SCRATCH(context, type, count) ((type *)pk_host_scratch(context, (size_t)(count), sizeof(type)))
#define PK_KEEP(context, type, count) ((type *)pk_keep(context, (size_t)(count), sizeof(type)))

pk_status pk_transfer(pk_context *context, void *to, const void *from, size_t bytes);
pk_status pk_fill(pk_context *context, void *memory, int byte, size_t bytes);

/* Where the device should write a result that the caller wants in `wanted`: there if it can, else in scratch. */
void *pk_result_array(pk_context *context, void *wanted, size_t count, size_t size);
pk_status pk_deliver(pk_context *context, void *wanted, const void *written, size_t bytes);

PK_END_C
