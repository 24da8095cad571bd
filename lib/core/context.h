/* The context: a device, its memory and the latest failure; and how a call begins, fails and ends. */
#pragma once

#include "core/portable.h"
#include "pointkit.h"

PK_BEGIN_C

/* What a device must offer for data to be moved to it and back. A copy has done with host memory when it returns. */
typedef struct {
    pk_status (*start)(pk_context *context);
    pk_status (*stop)(pk_context *context);
    pk_status (*select)(pk_context *context); /* makes the device current in the calling thread */
    void (*deselect)(pk_context *context);    /* gives the thread back the device that it had */
    size_t (*free_bytes)(pk_context *context);
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    /* Whether the device can work on this memory where it lies. */
    bool (*holds)(const pk_context *context, const void *memory);
    /* Packs rows that lie `from_stride` bytes apart. Either side may be on the host. */
    pk_status (*copy_rows)(pk_context *context, void *to, const void *from, size_t from_stride, size_t row_bytes,
                           size_t rows);
    pk_status (*fill)(pk_context *context, void *memory, int byte, size_t bytes);
    /* Makes a packed copy of points that are on the device, in another type. */
    pk_status (*convert)(pk_context *context, const pk_points *points, pk_type type, void *packed);
    /* The same for some of them, by row, in their own type. */
    pk_status (*gather)(pk_context *context, const pk_points *points, const int64_t *rows, int64_t count, void *packed);
    /* Returns once the device has done all the work that it was given. */
    pk_status (*wait)(pk_context *context);
} pk_device_ops;

extern const pk_device_ops pk_device_cpu, pk_device_gpu;

typedef struct pk_block pk_block;

enum { PK_UUID_BYTES = 16 };

struct pk_context {
    const pk_device_ops *ops;
    pk_device device;
    int threads;
    size_t memory;     /* the cap, or 0 */
    size_t host_limit; /* this process's share of its cgroup's memory limit, or SIZE_MAX */
    int open_calls;    /* how deeply pk_enter() is nested */
    int selections;    /* how deeply pk_select_device() is */
    pk_team *team;
    pk_context *helper; /* for a second thread, once one is needed */
    struct {
        int number, multiprocessors;
        char uuid[PK_UUID_BYTES]; /* tells cards apart, where each rank may have its own number for them */
        int sharers;              /* ranks that use this card, as counted by pk_place_among_ranks() */
        void *primary;            /* its CUcontext, once a caller has had another device current */
        bool pushed;              /* whether that lies on top of the caller's */
        bool graphs_overlap;      /* whether the driver's graphs can hold overlapping launches */
        bool multiplies_doubles;  /* on tensor cores, and about as fast as it does floats */
        bool own_stream;
        size_t cache_bytes;    /* of the L2 cache */
        size_t shared_bytes;   /* the most that a block may ask for */
        bool overlap_launches; /* whether the kernels in use were compiled with wait_for_previous_kernel() */
        void *stream;
        char *staging; /* pinned memory, once a large copy has needed it */
    } gpu;
    pk_block *blocks, *host_blocks, *idle_host_blocks; /* lists, newest first; see memory.c */
    size_t scratch_taken;                              /* blocks ever taken: a clock for pk_scratch_mark() */
    size_t scratch_bytes;                              /* of the device's scratch that is in use */
    size_t scratch_peak;                               /* the most of that since the outermost call began */
    size_t block_bytes;                                /* in all blocks of the device, idle ones too */
    size_t host_bytes;                                 /* in host scratch */
    size_t idle_host_bytes;
    pk_status status; /* of the latest failure in this call */
    const char *path; /* the name of the path that the latest search or clustering took */
    char name[256], message[1024];
};

/* Returns from the calling function if the call fails. */
#define PK_TRY(call)                                                                                                   \
    do {                                                                                                               \
        pk_status tried = (call);                                                                                      \
        if (tried != PK_OK) return tried;                                                                              \
    } while (0)

__attribute__((format(printf, 3, 4))) void pk_record_failure(pk_context *context, pk_status status, const char *format,
                                                             ...);
/* Leaves a message and gives the status. A macro, so that analysers see which status that is. */
#define pk_fail(context, status, ...) (pk_record_failure(context, status, __VA_ARGS__), (status))

#define pk_no_memory(context) pk_fail(context, PK_NO_MEMORY, "not enough memory")

/* A public algorithm call begins with pk_enter() and returns through pk_leave(), which waits for the device and takes
 * back the scratch that the call took. The code in between may therefore return at any point.
 *
 * Calls nest, so one algorithm may call another's public function while it holds scratch:
 *  - the outer call's scratch stays, and pk_scratch_peak() counts both calls' together;
 *  - an inner failure is returned, and is not left in context->status, so the outer call may try another way;
 *  - an outer failure that is still in context->status is not lost, because the inner pk_enter() returns it;
 *  - the caller's current device comes back when the outermost call leaves. */
pk_status pk_enter(pk_context *context);
pk_status pk_leave(pk_context *context, pk_status status);
/* The part of those two that makes the device current and restores the caller's. Pairs of them may nest. */
pk_status pk_select_device(pk_context *context);
void pk_deselect_device(pk_context *context);

/* For a GPU that cannot be started: if the machine has one all the same, pk_device_name() is to say so. */
void pk_name_unreachable_gpu(pk_context *context);
#define PK_UNKNOWN_GPU "NVIDIA GPU"

/* A context on the same device for a second thread, with a stream of its own. It lasts as long as this one. */
pk_status pk_helper_of(pk_context *context, pk_context **helper);

/* Lays the caller's struct, which may be an older and shorter one, or NULL, over the defaults in `full`. */
pk_status pk_adopt(pk_context *context, void *full, const void *given);
/* The other way: fills as much of the caller's struct as it has. */
void pk_hand_back(void *given, const void *full);

/* Host memory, zeroed, for free(). NULL comes with a failure in context->status. */
void *pk_host_array(pk_context *context, size_t count, size_t size);

/* For a large array from malloc(): huge pages save most of its page faults. */
void pk_prefer_huge_pages(void *array, size_t bytes);

/* An algorithm's operations exist once for each device and precision, in tables such as pk_space_gpu_f32.
 * PK_BACKEND(context, pk_space, type) picks the table for the context's device and the points' type. */
#define PK_DECLARE_BACKENDS(type, name) extern const type name##_cpu_f32, name##_cpu_f64, name##_gpu_f32, name##_gpu_f64
#define PK_OF_PRECISION(name, type) ((type) == PK_FLOAT ? &name##_f32 : &name##_f64)
#ifdef PK_WITH_GPU
#define PK_ON_DEVICE(context, cpu, gpu) ((context)->device == PK_GPU ? (gpu) : (cpu))
#else
#define PK_ON_DEVICE(context, cpu, gpu) ((void)(context), (cpu))
#endif
#define PK_BACKEND(context, name, type)                                                                                \
    PK_ON_DEVICE(context, PK_OF_PRECISION(name##_cpu, type), PK_OF_PRECISION(name##_gpu, type))

/* Threads worth waking for this many cheap items. */
static inline int pk_threads_for(const pk_context *context, int64_t items) {
    return (int)PK_MIN((int64_t)context->threads, items / 4096 + 1);
}

PK_END_C
