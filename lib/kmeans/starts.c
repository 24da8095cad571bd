#include "kmeans/starts.h"

#include "core/memory.h"
#include "core/random.h"

/* A sample has this many points for each centre, and at least the other number. It must be a small part to be worth it.
 */
enum { SAMPLED_PER_CENTRE = 256, LEAST_SAMPLE = 1 << 16, LEAST_SAVING = 4, ROUGH_ITERATIONS = 5 };
enum { SEEDING, BREATHING, ROUGH_SAMPLE, SAMPLE }; /* streams of random numbers */

int32_t pk_most_centres(const pk_kmeans_options *options, int64_t points) {
    return options->init == PK_INIT_BREATHING ? (int32_t)PK_MIN((int64_t)options->k + PK_BREATH, points) : options->k;
}

/* Breathing gets a few restarts where they cost nothing that is felt. */
static int32_t restarts_for(const pk_kmeans_options *options, const pk_points *points) {
    if (options->init >= PK_INIT_FIRST) return 1;
    if (options->restarts || options->init != PK_INIT_BREATHING) return PK_MAX(options->restarts, 1);
    double work = (double)points->count * points->dims * options->k;
    return work <= 5e4 ? 4 : work <= 1e6 ? 3 : 1;
}

static pk_status take_row(pk_engine *engine, int64_t row, int32_t cluster, pk_fit *fit) {
    return pk_transfer(engine->context, fit->centres + (size_t)cluster * engine->centre_bytes,
                       point_address(&engine->job.points, row), engine->centre_bytes);
}

/* Floyd's method: k different rows, each set of them as likely as any other. */
static pk_status take_random_rows(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    bool *taken = PK_HOST_SCRATCH(engine->context, bool, engine->job.points.count);
    PK_TRY(engine->context->status);
    for (int32_t cluster = 0; cluster < fit->k; cluster++) {
        int64_t last = engine->job.points.count - fit->k + cluster,
                row = (int64_t)random_below(seed, 0, (uint64_t)cluster, (uint64_t)last + 1);
        taken[row = taken[row] ? last : row] = true;
        PK_TRY(take_row(engine, row, cluster, fit));
    }
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

static pk_status run_once(pk_engine *engine, int32_t restart, pk_fit *fit) {
    const pk_kmeans_options *options = engine->options;
    const pk_points *points = &engine->job.points;
    uint64_t seed = random_bits(options->seed, SEEDING, (uint64_t)restart);
    if (options->init == PK_INIT_FIRST)
        PK_TRY(engine->context->ops->copy_rows(engine->context, fit->centres, points->data, points->stride,
                                               engine->centre_bytes, (size_t)fit->k));
    if (options->init == PK_INIT_RANDOM) PK_TRY(take_random_rows(engine, seed, fit));
    if (options->init <= PK_INIT_PLUS_PLUS) PK_TRY(pk_seed(engine, seed, fit));
    if (options->init == PK_INIT_BREATHING) {
        PK_TRY(pk_iterate(engine, options->max_iterations, PK_BREATHING_TOLERANCE, fit));
        PK_TRY(pk_breathe(engine, random_bits(options->seed, BREATHING, (uint64_t)restart), fit));
    }
    return pk_iterate(engine, options->max_iterations, PK_FINAL_TOLERANCE, fit);
}

static pk_status run_restarts(pk_engine *engine, int32_t restarts, pk_fit *best) {
    pk_fit other;
    PK_TRY(run_once(engine, 0, best));
    if (restarts == 1) return PK_OK;
    PK_TRY(pk_new_fit(engine, best->k, &other));
    bool last_won = false;
    for (int32_t restart = 1; restart < restarts; restart++) {
        PK_TRY(run_once(engine, restart, &other));
        last_won = other.sse < best->sse;
        if (last_won) pk_copy_fit(engine, best, &other);
    }
    if (last_won) return PK_OK; /* the job's labels are already its own */
    pk_copy_fit(engine, &other, best);
    return pk_iterate(engine, 0, PK_FINAL_TOLERANCE, &other);
}

/* ---- Large inputs ---- */

/* Runs on the rows that `chances` draws: roughly, or with all the restarts. Too few of them are left alone. */
static pk_status fit_to_sample(pk_engine *whole, const pk_dataset *data, double *chances, int stream, pk_fit *fit) {
    pk_context *context = whole->context;
    size_t mark = pk_scratch_mark(context);
    pk_kmeans_options options = *whole->options;
    pk_dataset sample;
    pk_engine engine;
    PK_TRY(pk_draw_rows(context, data, chances, random_bits(options.seed, (uint64_t)stream, 0), &sample));
    if (sample.points.count < fit->k) return PK_OK;
    if (stream == ROUGH_SAMPLE) options.init = PK_INIT_PLUS_PLUS, options.max_iterations = ROUGH_ITERATIONS;
    PK_TRY(pk_start_engine(context, &sample, &options, pk_most_centres(&options, sample.points.count), NULL, &engine));
    PK_TRY(run_restarts(&engine, stream == ROUGH_SAMPLE ? 1 : PK_MAX(options.restarts, 1), fit));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* Half of the sample is drawn evenly and half by the error under rough centres, which is what finds a small, far
 * cluster. Weights make up for the uneven chances. */
static pk_status breathe_on_sample(pk_engine *engine, const pk_dataset *given, double size, pk_fit *fit) {
    pk_context *context = engine->context;
    pk_dataset data = *given;
    PK_TRY(pk_points_on_host(context, &given->points, &data.points));
    int64_t count = data.points.count;
    double *chances = PK_HOST_SCRATCH(context, double, count);
    int32_t *labels = PK_HOST_SCRATCH(context, int32_t, count);
    PK_TRY(context->status);
    for (int64_t row = 0; row < count; row++) chances[row] = size / 2 / (double)count;
    PK_TRY(fit_to_sample(engine, &data, chances, ROUGH_SAMPLE, fit));
    PK_TRY(pk_iterate(engine, 0, PK_FINAL_TOLERANCE, fit));
    PK_TRY(pk_transfer(context, labels, engine->job.labels, (size_t)count * sizeof *labels));
    pk_points centres = pk_packed_points(fit->centres, fit->k, data.points.dims, data.points.type);
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t row = 0; row < count; row++) {
        double weight = (data.weights ? data.weights[row] : 1) / engine->weight_unit;
        double error = fit->sse > 0 ? pk_wide_distance2(&data.points, row, &centres, labels[row]) / fit->sse : 0;
        chances[row] = size / 2 * weight * (1 / engine->job.total_weight + error);
    }
    return fit_to_sample(engine, &data, chances, SAMPLE, fit);
}

pk_status pk_find_centres(pk_engine *engine, const pk_dataset *data, pk_fit *fit) {
    const pk_kmeans_options *options = engine->options;
    double size = fmax((double)SAMPLED_PER_CENTRE * options->k, LEAST_SAMPLE);
    if (options->init != PK_INIT_BREATHING || (double)data->points.count < LEAST_SAVING * size)
        return run_restarts(engine, restarts_for(options, &data->points), fit);
    size_t mark = pk_scratch_mark(engine->context);
    PK_TRY(breathe_on_sample(engine, data, size, fit));
    pk_scratch_rewind(engine->context, mark);
    return pk_iterate(engine, options->max_iterations, PK_FINAL_TOLERANCE, fit);
}
