/* A round on the CPU: what a path must offer, and what one thread knows. */
#pragma once

#include "kmeans/lloyd/stopping.h"
#include "kmeans/lloyd/sums.h"

/* One thread's share of a round. */
typedef struct {
    const pk_kmeans_job *job;
    int current; /* set of centres */
    int copy;    /* of the sums that it adds to: its own number */
    bool measuring;
    round_totals totals;
} worker;

typedef struct {
    /* Sets the job's `state`, `copies` and `running_sums`. */
    pk_status (*prepare)(pk_context *context, pk_kmeans_job *job);
    /* What one thread does before each round, or NULL. */
    void (*begin_round)(const pk_kmeans_job *job, int current);
    /* Every thread of a parallel region calls this, and they share out the points. Each adds its own to its copy of the
     * sums; when measuring, it also stores their labels and adds up their error. */
    void (*assign)(worker *work);
} pk_cpu_path;

extern const pk_cpu_path PK_TYPED(pk_tiles_path), PK_TYPED(pk_screen_path), PK_TYPED(pk_all_pairs_path);

/* As many threads as can each have this many points. */
static inline int32_t threads_for_job(const pk_context *context, const pk_kmeans_job *job, int64_t points) {
    return (int32_t)PK_MIN(context->threads, divide_up(job->points.count, points));
}

/* Adds one thread's totals to the round's. */
static inline void add_totals(round_totals *totals, const round_totals *own) {
#pragma omp critical
    {
        for (int limb = 0; limb < DISTANCE_LIMBS; limb++) {
            totals->error[limb] += own->error[limb];
            totals->shift[limb] += own->shift[limb];
        }
        totals->empty += own->empty;
    }
}
