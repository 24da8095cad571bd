/* Making a device's job of a whole dataset, or of one part. */
#include "kmeans/engine/jobs.h"

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/weights.h"

pk_status pk_settle_bounds(pk_engine *engine) {
    int dims = engine->shape.dims;
    double *low = engine->low;
    double *high = engine->high;
    /* `high` follows `low` in memory. With the lows negated, one maximum over the ranks serves both. */
    for (int axis = 0; axis < dims; axis++) low[axis] = -low[axis];
    PK_TRY(pk_all_max(engine->context, low, 2 * (size_t)dims));
    for (int axis = 0; axis < dims; axis++) {
        low[axis] = -low[axis];
        engine->largest = fmax(engine->largest, fmax(-low[axis], high[axis]));
        engine->error_bound += (high[axis] - low[axis]) * (high[axis] - low[axis]) * engine->total_weight;
    }
    return PK_OK;
}

pk_kmeans_job pk_blank_job(const pk_engine *engine) {
    return (pk_kmeans_job){.points = engine->shape,
                           .total_weight = engine->total_weight,
                           .spherical = engine->options->cosine,
                           .update = engine->options->update,
                           .k = engine->most,
                           .largest = engine->largest,
                           .low = engine->low,
                           .high = engine->high,
                           .path = engine->path};
}

pk_status pk_load_job(pk_engine *engine, const pk_part *part, int32_t *labels, pk_kmeans_job *job) {
    pk_context *context = engine->context;
    *job = pk_blank_job(engine);
    job->points = part->staged;
    if (part->weights)
        PK_TRY(pk_stage_weights(context, part->weights, job->points.count, engine->weight_unit, job->points.type,
                                &job->weights));
    for (int set = 0; set < 2; set++) job->centres[set] = pk_scratch(context, (size_t)job->k, engine->centre_bytes);
    job->labels = pk_result_array(context, labels, (size_t)job->points.count, sizeof *labels);
    job->sizes = PK_SCRATCH(context, int32_t, job->k);
    job->masses = PK_SCRATCH(context, double, job->k);
    PK_TRY(context->status);
    return engine->lloyd->prepare(context, job);
}

pk_status pk_upload_centres(const pk_engine *engine, const void *centres, int32_t k, pk_kmeans_job *job) {
    job->k = k;
    return pk_transfer(engine->context, job->centres[0], centres, (size_t)k * engine->centre_bytes);
}

pk_status pk_labels_on_host(pk_context *context, const pk_kmeans_job *job, int32_t **labels) {
    size_t count = (size_t)job->points.count;
    *labels = context->device == PK_CPU ? job->labels : PK_HOST_SCRATCH(context, int32_t, count);
    PK_TRY(context->status);
    return pk_deliver(context, *labels, job->labels, count * sizeof **labels);
}

void pk_resume_after_restart(pk_lloyd *lloyd) {
    lloyd->outcome = LLOYD_RUNNING;
    lloyd->current = !lloyd->current;
    lloyd->shift = INFINITY;
    lloyd->iterations++;
    lloyd->measuring = lloyd->iterations >= lloyd->max_iterations;
}
