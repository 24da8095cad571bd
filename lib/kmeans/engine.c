#include "kmeans/engine.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/team.h"

static const double REGION_SLACK = 0.25;

/* ---- Starting ---- */

static pk_status find_heaviest(const pk_part *part, void *heaviest) {
    for (int64_t row = 0; row < part->points.count; row++)
        *(double *)heaviest = PK_MAX(*(double *)heaviest, part->weights[row]);
    return PK_OK;
}

typedef struct {
    double unit, total;
} weighing;

static pk_status add_weights(const pk_part *part, void *argument) {
    weighing *sum = argument;
    for (int64_t row = 0; row < part->points.count; row++) sum->total += part->weights[row] / sum->unit;
    return PK_OK;
}

/* A power of two brings the weights below 1, exactly, so that weighted coordinates fit the same sums. */
static pk_status weigh(pk_engine *engine) {
    double heaviest = 0;
    int exponent = 0;
    PK_TRY(pk_each_part(engine->context, &engine->data, false, find_heaviest, &heaviest));
    PK_TRY(pk_all_max(engine->context, &heaviest, 1));
    frexp(heaviest, &exponent);
    weighing sum = {ldexp(1, exponent), 0};
    PK_TRY(pk_each_part_in_turn(engine->context, &engine->data, add_weights, &sum, sizeof sum));
    engine->weight_unit = sum.unit, engine->job.total_weight = sum.total;
    return PK_OK;
}

pk_status pk_start_engine(pk_context *context, const pk_dataset *data, const pk_kmeans_options *options, int32_t most,
                          int32_t *labels, pk_engine *engine) {
    pk_type type = working_type(data->points.type);
    int dims = data->points.dims;
    *engine = (pk_engine){.context = context,
                          .options = options,
                          .ops = !context->team && pk_is_one_part(data) ? &pk_whole_engine
                                                                        : PK_OF_PRECISION(pk_parted_engine, type),
                          .lloyd = PK_BACKEND(context, pk_lloyd, type),
                          .seeding = PK_BACKEND(context, pk_seeding, type),
                          .data = *data,
                          .job = {.points = pk_packed_points(NULL, 0, dims, type),
                                  .total_weight = (double)data->total,
                                  .spherical = options->cosine,
                                  .update = options->update},
                          .most = most,
                          .weight_unit = 1,
                          .low = PK_HOST_SCRATCH(context, double, 2 * dims),
                          .centre_bytes = (size_t)dims * pk_type_size(type)};
    PK_TRY(context->status);
    engine->high = engine->low + dims;
    if (pk_has_weights(data)) PK_TRY(weigh(engine));
    return engine->ops->start(engine, labels);
}

pk_status pk_settle_bounds(pk_engine *engine) {
    int dims = engine->job.points.dims;
    double *low = engine->low, *high = engine->high;
    for (int axis = 0; axis < dims; axis++) low[axis] = -low[axis];
    PK_TRY(pk_all_max(engine->context, low, 2 * (size_t)dims));
    for (int axis = 0; axis < dims; axis++) {
        low[axis] = -low[axis];
        engine->job.largest = fmax(engine->job.largest, fmax(-low[axis], high[axis]));
        engine->error_bound += (high[axis] - low[axis]) * (high[axis] - low[axis]) * engine->job.total_weight;
    }
    return PK_OK;
}

static pk_status stage_weights(pk_engine *engine, const double *weights, pk_kmeans_job *job) {
    size_t count = (size_t)job->points.count, size = pk_type_size(job->points.type);
    void *staged = pk_scratch(engine->context, count, size);
    void *scaled = engine->context->device == PK_CPU ? staged : pk_host_scratch(engine->context, count, size);
    PK_TRY(engine->context->status);
    for (size_t row = 0; row < count; row++)
        store_number(scaled, job->points.type, row, weights[row] / engine->weight_unit);
    job->weights = staged;
    return pk_deliver(engine->context, staged, scaled, count * size);
}

pk_status pk_load_job(pk_engine *engine, const pk_part *part, bool for_rounds, int32_t *labels, pk_kmeans_job *job) {
    pk_context *context = engine->context;
    pk_region region;
    job->points = part->staged, job->k = engine->most;
    if (part->weights) PK_TRY(stage_weights(engine, part->weights, job));
    for (int set = 0; set < 2; set++) job->centres[set] = pk_scratch(context, (size_t)job->k, engine->centre_bytes);
    if (!for_rounds) return context->status;
    job->labels = pk_result_array(context, labels, (size_t)job->points.count, sizeof *labels);
    job->sizes = PK_SCRATCH(context, int32_t, job->k);
    PK_TRY(context->status);
    PK_TRY(pk_bulk_region(context, &job->points, engine->low, engine->high, REGION_SLACK, &region));
    return engine->lloyd->prepare(context, job, &region);
}

/* ---- Fits ---- */

pk_status pk_new_fit(const pk_engine *engine, int32_t most, pk_fit *fit) {
    *fit = (pk_fit){.centres = pk_host_scratch(engine->context, (size_t)most, engine->centre_bytes),
                    .k = engine->options->k};
    return engine->context->status;
}

void pk_copy_fit(const pk_engine *engine, pk_fit *to, const pk_fit *from) {
    char *centres = memcpy(to->centres, from->centres, (size_t)from->k * engine->centre_bytes);
    *to = *from;
    to->centres = centres;
}

pk_status pk_upload_centres(const pk_engine *engine, const void *centres, int32_t k, pk_kmeans_job *job) {
    job->k = k;
    return pk_transfer(engine->context, job->centres[0], centres, (size_t)k * engine->centre_bytes);
}

void pk_resume_after_restart(pk_lloyd *lloyd) {
    lloyd->outcome = LLOYD_RUNNING, lloyd->current = !lloyd->current, lloyd->shift = INFINITY;
    lloyd->measuring = ++lloyd->iterations >= lloyd->max_iterations;
}

pk_status pk_iterate(pk_engine *engine, int32_t max_iterations, double tolerance, pk_fit *fit) {
    pk_lloyd lloyd = {.max_iterations = max_iterations,
                      .tolerance = tolerance == PK_FINAL_TOLERANCE ? engine->options->tolerance : -1,
                      .relative_tolerance = tolerance,
                      .measuring = max_iterations == 0,
                      .shift = INFINITY,
                      .sse = engine->error_bound};
    PK_TRY(engine->ops->iterate(engine, &lloyd, fit));
    fit->sse = lloyd.sse, fit->iterations = lloyd.iterations, fit->converged = lloyd.outcome == LLOYD_CONVERGED;
    return PK_OK;
}

pk_status pk_appraise_job(pk_engine *engine, pk_kmeans_job *job, const pk_fit *fit, int64_t *figures) {
    pk_context *context = engine->context;
    size_t mark = pk_scratch_mark(context), bytes = 2 * (size_t)fit->k * sizeof *figures;
    int64_t *sums = pk_scratch(context, bytes, 1);
    PK_TRY(context->status);
    PK_TRY(pk_upload_centres(engine, fit->centres, fit->k, job));
    PK_TRY(pk_transfer(context, sums, figures, bytes));
    PK_TRY(engine->seeding->appraise(context, job, fit->sse, sums));
    PK_TRY(pk_transfer(context, figures, sums, bytes));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- Numbering ---- */

static int by_first_row(const void *left, const void *right, void *first_rows) {
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const int64_t *first = first_rows;
    return first[a] != first[b] ? (first[a] < first[b] ? -1 : 1) : a - b;
}

/* A point midway between two centres goes to the lower, so a new numbering can change a label, and that the numbering.
 * Each turn lowers the sequence of labels, so this ends; nearly always after one. */
pk_status pk_number_by_appearance(pk_engine *engine, pk_fit *fit) {
    int64_t *first_rows = PK_HOST_SCRATCH(engine->context, int64_t, fit->k);
    int32_t *order = PK_HOST_SCRATCH(engine->context, int32_t, fit->k);
    size_t bytes = engine->centre_bytes;
    pk_fit renumbered;
    PK_TRY(pk_new_fit(engine, fit->k, &renumbered));
    for (;;) {
        PK_TRY(engine->ops->find_first_rows(engine, fit, first_rows));
        for (int32_t c = 0; c < fit->k; c++) order[c] = c;
        qsort_r(order, (size_t)fit->k, sizeof *order, by_first_row, first_rows);
        bool moved = false;
        for (int32_t c = 0; c < fit->k; c++)
            memcpy(renumbered.centres + (size_t)c * bytes, fit->centres + (size_t)order[c] * bytes, bytes),
                moved |= order[c] != c;
        if (!moved) return PK_OK;
        PK_TRY(pk_iterate(engine, 0, PK_FINAL_TOLERANCE, &renumbered));
        memcpy(fit->centres, renumbered.centres, (size_t)fit->k * bytes);
    }
}
