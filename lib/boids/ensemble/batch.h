/* A batch of small runs that a GPU steps all at once, a block for each. The host starts each run as an ordinary flock,
 * so it is checked as any other is. The steps are those of a flock alone, so its figures are too. */
#pragma once

#include "boids/ensemble/summary.h"
#include "boids/flock.h"

PK_BEGIN_C

typedef struct {
    int32_t count;        /* of boids; 0 if the run has not joined the batch */
    bool is_left_for_gpu; /* it could not join, and is too large for the host */
    pk_rules rules;
    pk_grid grid;
    int64_t first_boid; /* in the batch's arrays */
    int64_t step;       /* as the flock's clock has it */
    int64_t steps_taken;
    size_t workspace; /* where its copy and its cells begin, in bytes, if they are too large for shared memory */
    run_summary summary;
} pk_batched_run;

typedef struct {
    pk_batched_run *runs;
    int32_t run_count;
    int64_t boid_count;
    pk_vector *positions, *velocities; /* of all the runs, one after another */
    int64_t steps;                     /* of every run, in all */
} pk_batch;

/* What a batch takes at most, on the host and again on the GPU. */
enum { BATCH_BYTES_PER_BOID = 96, BATCH_BYTES_PER_RUN = 1 << 15 };

/* Takes the batch's steps, and fills its summaries. Its arrays are in host memory. */
pk_status pk_step_batch_gpu(pk_context *context, const pk_batch *batch);

PK_END_C
