#include "kmeans/engine.h"

#include <stdlib.h>

#include "core/memory.h"

static const double REGION_SLACK = 0.25;

static pk_status survey(pk_engine *engine, pk_region *region) {
    const pk_points *points = &engine->job.points;
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    PK_TRY(pk_survey(engine->context, points, "a point", low, high));
    for (int axis = 0; axis < points->dims; axis++) {
        engine->job.largest = fmax(engine->job.largest, fmax(-low[axis], high[axis]));
        engine->error_bound += (high[axis] - low[axis]) * (high[axis] - low[axis]) * engine->job.total_weight;
    }
    return pk_bulk_region(engine->context, points, low, high, REGION_SLACK, region);
}

/* A power of two brings them below 1, exactly, so that weighted coordinates fit the same sums. */
static pk_status stage_weights(pk_engine *engine, const double *weights) {
    pk_kmeans_job *job = &engine->job;
    size_t count = (size_t)job->points.count, size = pk_type_size(job->points.type);
    void *scaled = pk_host_scratch(engine->context, count, size), *staged = pk_scratch(engine->context, count, size);
    PK_TRY(engine->context->status);
    double largest = 0;
    int exponent = 0;
    for (size_t row = 0; row < count; row++) largest = fmax(largest, weights[row]);
    frexp(largest, &exponent);
    engine->weight_unit = ldexp(1, exponent), job->weights = staged, job->total_weight = 0;
    for (size_t row = 0; row < count; row++) {
        store_number(scaled, job->points.type, row, weights[row] / engine->weight_unit);
        job->total_weight += weights[row] / engine->weight_unit;
    }
    return pk_transfer(engine->context, staged, scaled, count * size);
}

pk_status pk_start_engine(pk_context *context, const pk_dataset *data, const pk_kmeans_options *options, int32_t most,
                          int32_t *labels, pk_engine *engine) {
    pk_type type = working_type(data->points.type);
    *engine = (pk_engine){.context = context,
                          .options = options,
                          .lloyd = PK_BACKEND(context, pk_lloyd, type),
                          .seeding = PK_BACKEND(context, pk_seeding, type),
                          .job = {.points = data->points,
                                  .total_weight = (double)data->points.count,
                                  .spherical = options->cosine,
                                  .update = options->update,
                                  .k = most},
                          .weight_unit = 1,
                          .centre_bytes = (size_t)data->points.dims * pk_type_size(type)};
    pk_kmeans_job *job = &engine->job;
    pk_region region;
    PK_TRY(pk_stage_points(context, type, &job->points));
    if (data->weights) PK_TRY(stage_weights(engine, data->weights));
    PK_TRY(survey(engine, &region));
    for (int set = 0; set < 2; set++) job->centres[set] = pk_scratch(context, (size_t)most, engine->centre_bytes);
    job->labels = pk_result_array(context, labels, (size_t)job->points.count, sizeof *labels);
    job->sizes = PK_SCRATCH(context, int32_t, most);
    engine->host_sizes = PK_HOST_SCRATCH(context, int32_t, most);
    PK_TRY(context->status);
    return engine->lloyd->prepare(context, job, &region);
}

pk_status pk_new_fit(const pk_engine *engine, int32_t most, pk_fit *fit) {
    *fit = (pk_fit){.centres = pk_host_scratch(engine->context, (size_t)most, engine->centre_bytes),
                    .k = engine->options->k};
    return engine->context->status;
}

static size_t bytes_of(const pk_engine *engine, const pk_fit *fit) { return (size_t)fit->k * engine->centre_bytes; }

void pk_copy_fit(const pk_engine *engine, pk_fit *to, const pk_fit *from) {
    char *centres = memcpy(to->centres, from->centres, bytes_of(engine, from));
    *to = *from;
    to->centres = centres;
}

static pk_status upload(pk_engine *engine, const pk_fit *fit) {
    engine->job.k = fit->k;
    return pk_transfer(engine->context, engine->job.centres[0], fit->centres, bytes_of(engine, fit));
}

pk_status pk_seed(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    engine->job.k = fit->k;
    PK_TRY(engine->seeding->seed(engine->context, &engine->job, seed));
    pk_scratch_rewind(engine->context, mark);
    return pk_transfer(engine->context, fit->centres, engine->job.centres[0], bytes_of(engine, fit));
}

static pk_status restart_empty(pk_engine *engine, pk_lloyd *lloyd) {
    size_t mark = pk_scratch_mark(engine->context);
    PK_TRY(
        pk_transfer(engine->context, engine->host_sizes, engine->job.sizes, (size_t)engine->job.k * sizeof(int32_t)));
    PK_TRY(engine->seeding->restart_empty(engine->context, &engine->job, lloyd->current, engine->host_sizes));
    pk_scratch_rewind(engine->context, mark);
    lloyd->outcome = LLOYD_RUNNING, lloyd->current = !lloyd->current, lloyd->shift = INFINITY;
    lloyd->measuring = ++lloyd->iterations >= lloyd->max_iterations;
    return PK_OK;
}

pk_status pk_iterate(pk_engine *engine, int32_t max_iterations, double tolerance, pk_fit *fit) {
    pk_lloyd lloyd = {.max_iterations = max_iterations,
                      .tolerance = tolerance == PK_FINAL_TOLERANCE ? engine->options->tolerance : -1,
                      .relative_tolerance = tolerance,
                      .measuring = max_iterations == 0,
                      .shift = INFINITY,
                      .sse = engine->error_bound};
    PK_TRY(upload(engine, fit));
    while (lloyd.outcome == LLOYD_RUNNING) {
        PK_TRY(engine->lloyd->iterate(engine->context, &engine->job, &lloyd));
        if (lloyd.outcome == LLOYD_STALLED) PK_TRY(restart_empty(engine, &lloyd));
    }
    fit->sse = lloyd.sse, fit->iterations = lloyd.iterations, fit->converged = lloyd.outcome == LLOYD_CONVERGED;
    return pk_transfer(engine->context, fit->centres, engine->job.centres[lloyd.current], bytes_of(engine, fit));
}

pk_status pk_appraise(pk_engine *engine, const pk_fit *fit, int64_t *figures) {
    pk_context *context = engine->context;
    size_t mark = pk_scratch_mark(context), bytes = 2 * (size_t)fit->k * sizeof *figures;
    int64_t *sums = pk_scratch(context, bytes, 1);
    PK_TRY(context->status);
    PK_TRY(upload(engine, fit));
    PK_TRY(pk_fill(context, sums, 0, bytes));
    PK_TRY(engine->seeding->appraise(context, &engine->job, fit->sse, sums));
    PK_TRY(pk_transfer(context, figures, sums, bytes));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- Numbering ---- */

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Lists each cluster as its first row above its number, in order. */
static pk_status list_by_appearance(pk_engine *engine, uint32_t *first_rows, uint64_t *order) {
    size_t k = (size_t)engine->job.k;
    PK_TRY(pk_fill(engine->context, first_rows, 0xff, k * sizeof *first_rows));
    PK_TRY(engine->lloyd->find_first_rows(engine->context, &engine->job, first_rows));
    PK_TRY(pk_transfer(engine->context, engine->host_sizes, first_rows, k * sizeof *first_rows));
    for (size_t c = 0; c < k; c++) order[c] = (uint64_t)(uint32_t)engine->host_sizes[c] << 32 | c;
    qsort(order, k, sizeof *order, ascending);
    return PK_OK;
}

/* A point midway between two centres goes to the lower, so a new numbering can change a label, and that the numbering.
 * Each turn lowers the sequence of labels, so this ends; nearly always after one. */
pk_status pk_number_by_appearance(pk_engine *engine, pk_fit *fit) {
    uint32_t *first_rows = PK_SCRATCH(engine->context, uint32_t, fit->k);
    uint64_t *order = PK_HOST_SCRATCH(engine->context, uint64_t, fit->k);
    pk_fit renumbered;
    PK_TRY(pk_new_fit(engine, fit->k, &renumbered));
    for (;;) {
        PK_TRY(list_by_appearance(engine, first_rows, order));
        bool moved = false;
        for (size_t c = 0; c < (size_t)fit->k; c++) {
            memcpy(renumbered.centres + c * engine->centre_bytes,
                   fit->centres + (uint32_t)order[c] * engine->centre_bytes, engine->centre_bytes);
            moved |= (uint32_t)order[c] != c;
        }
        if (!moved) return PK_OK;
        PK_TRY(pk_iterate(engine, 0, PK_FINAL_TOLERANCE, &renumbered));
        memcpy(fit->centres, renumbered.centres, bytes_of(engine, fit));
    }
}
