/* Memory on the context's device. Freed blocks are kept and handed out again, which is safe because all of a
 * context's work goes on one stream.
 *
 * A request that fails gives NULL and sets context->status, so that several can be made and then checked once. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

/* Lasts until the call that took it leaves, or until a rewind to a mark made before it. */
void *pk_scratch(pk_context *context, size_t count, size_t size);
/* The same in host memory, whatever the device, and zeroed. It does not count toward pk_scratch_peak(). */
void *pk_host_scratch(pk_context *context, size_t count, size_t size);

/* A rewind gives back all scratch that was taken since the mark was made. */
size_t pk_scratch_mark(const pk_context *context);
void pk_scratch_rewind(pk_context *context, size_t mark);
/* Gives back all scratch of the innermost open call, and none of the calls around it. */
void pk_scratch_rewind_call(pk_context *context);

/* Lasts until pk_release(). */
void *pk_keep(pk_context *context, size_t count, size_t size);

/* For the end of a context: frees every block, in use or not. */
void pk_free_blocks(pk_context *context);
/* Fails for want of so many more bytes than pk_memory_left(). */
pk_status pk_refuse_memory(pk_context *context, double lacking);

#define PK_SCRATCH(context, type, count) ((type *)pk_scratch(context, (size_t)(count), sizeof(type)))
#define PK_HOST_SCRATCH(context, type, count) ((type *)pk_host_scratch(context, (size_t)(count), sizeof(type)))
#define PK_KEEP(context, type, count) ((type *)pk_keep(context, (size_t)(count), sizeof(type)))

/* pk_copy() for use within a call. Either side may be on the host or the device. */
pk_status pk_transfer(pk_context *context, void *to, const void *from, size_t bytes);
pk_status pk_fill(pk_context *context, void *memory, int byte, size_t bytes);

/* Where the device can read an array of the caller's: where it lies, or else in a copy in scratch. NULL stays NULL. */
const void *pk_stage_array(pk_context *context, const void *given, size_t count, size_t size);
/* Where the device should write a result that the caller wants in `wanted`: there if it can, else in scratch. */
void *pk_result_array(pk_context *context, void *wanted, size_t count, size_t size);
/* Copies the result from there to `wanted`, unless that is the same place or NULL. */
pk_status pk_deliver(pk_context *context, void *wanted, const void *written, size_t bytes);

PK_END_C
