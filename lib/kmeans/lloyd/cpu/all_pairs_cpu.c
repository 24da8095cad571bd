/* The path "all-pairs" on the CPU: a strip of rows at a time meets every centre. It needs no preparation, so it suits
 * points that are seen only once, and a few centres. */
#include "kmeans/lloyd/cpu/label_strips.h"
#include "kmeans/lloyd/cpu/running_sums.h"

enum { POINTS_PER_THREAD = 256 }; /* at least */

typedef struct {
    int32_t *every_centre; /* 0, 1, 2 and so on */
    real *strips;          /* one for each thread */
} pairs_state;

static pk_status prepare(pk_context *context, pk_kmeans_job *job) {
    pairs_state *state = PK_HOST_SCRATCH(context, pairs_state, 1);
    PK_TRY(context->status);
    job->state = state;
    job->running_sums = job->points.dims > MOST_TILED_DIMS; /* in fewer, summing every point afresh costs little */
    job->copies = threads_for_job(context, job, POINTS_PER_THREAD);
    state->every_centre = PK_SCRATCH(context, int32_t, job->k);
    state->strips = PK_SCRATCH(context, real, (size_t)job->copies * STRIP * (size_t)job->points.dims);
    PK_TRY(context->status);
    for (int32_t c = 0; c < job->k; c++) state->every_centre[c] = c;
    return PK_OK;
}

/* Adds unweighted points to their clusters' sums. The digits of a whole axis are cut at once, which vectorises. */
PK_INLINE void add_strip(const worker *work, const real *strip, const int32_t *labels, int size) {
    const pk_kmeans_job *job = work->job;
    int stride = sum_dims(job);
    int64_t *sums[STRIP];
    for (int i = 0; i < size; i++) {
        sums[i] = sums_at(job, work->copy, labels[i]);
        sums[i][count_word(stride)]++;
    }
    for (int axis = 0; axis < job->points.dims; axis++) {
        real rests[STRIP];
        memcpy(rests, strip + (size_t)axis * STRIP, sizeof rests);
        for (int limb = 0, unfinished = 1; unfinished && limb < COORDINATE_LIMBS; limb++) {
            real rounder = limb_rounder(sum_top(job), limb);
            int32_t digits[STRIP];
            unfinished = 0;
            for (int i = 0; i < STRIP; i++) {
                digits[i] = take_digit(&rests[i], rounder);
                unfinished |= rests[i] != 0;
            }
            for (int i = 0; i < size; i++) sums[i][limb * stride + axis] += digits[i];
        }
    }
}

/* Adds point i of a strip to a cluster's sums. */
PK_INLINE void add_weighted_point(const pk_kmeans_job *job, const real *strip, int i, real weight, int64_t *sums,
                                  int dims) {
    for (int axis = 0; axis <= dims; axis++) {
        point_term term = term_of(job, weight, axis < dims ? strip_coordinate(strip, dims, i, axis) : 0, axis);
        for (int limb = 0; limb < COORDINATE_LIMBS && has_digits(term); limb++)
            sums[term.first_word + limb * term.word_step] += take_term_digit(&term, limb);
    }
    sums[count_word(sum_dims(job))]++;
}

/* Labels and sums the 64 rows from `first` on. */
PK_INLINE void assign_strip_of(worker *work, int64_t first, int dims) {
    const pk_kmeans_job *job = work->job;
    int size = (int)PK_MIN(STRIP, job->points.count - first);
    const pairs_state *state = job->state;
    real *strip = state->strips + (size_t)work->copy * STRIP * (size_t)dims;
    real least[STRIP];
    int32_t labels[STRIP];
    load_strip(&job->points, NULL, first, strip);
    label_strip(work, strip, state->every_centre, job->k, labels, least, dims);
    if (job->running_sums) {
        for (int i = 0; i < size; i++) settle_label(job, work->copy, first + i, labels[i]);
    } else if (job->weights) {
        for (int i = 0; i < size; i++)
            add_weighted_point(job, strip, i, weight_at(job, first + i), sums_at(job, work->copy, labels[i]), dims);
    } else {
        add_strip(work, strip, labels, size);
    }
    if (!work->measuring) return;
    memcpy(job->labels + first, labels, (size_t)size * sizeof *labels);
    for (int i = 0; job->weights && i < size; i++) least[i] *= weight_at(job, first + i);
    add_distances(work->totals.error, least, size);
}

/* The copies for two and three dimensions have that number as a constant, and are unrolled. */
PK_VECTORISED static void assign_strip(worker *work, int64_t first) {
    switch (work->job->points.dims) {
    case 2: assign_strip_of(work, first, 2); break;
    case 3: assign_strip_of(work, first, 3); break;
    default: assign_strip_of(work, first, work->job->points.dims);
    }
}

static void assign(worker *work) {
#pragma omp for schedule(guided) nowait
    for (int64_t first = 0; first < work->job->points.count; first += STRIP) assign_strip(work, first);
}

const pk_cpu_path PK_TYPED(pk_all_pairs_path) = {.prepare = prepare, .assign = assign};
