/* The engine for a dataset in parts, or on several ranks. In each round the device tallies one part after another, the
 * sums of all ranks are added up, and the host moves the centres. Sums are integers, so the split changes nothing. */
#include "core/team.h"
#include "kmeans/engine/jobs.h"
#include "kmeans/lloyd/cpu/move_centres.h"
#include "kmeans/lloyd/sums.h"
#include "kmeans/parts/sampling.h"
#include "kmeans/seeding/chooser.h"

typedef struct {
    pk_kmeans_job resident; /* of this rank's points if they are one part, which stays on the device */
    /* All ranks' sums and the centres, on the host. The error's limbs follow the sums, so one message carries both. */
    pk_kmeans_job pooled;
    int64_t *arrived; /* one copy of a GPU's sums, on its way into those; NULL on the CPU */
    int64_t *sizes;   /* of the clusters, over all ranks */
} parted_state;

/* A pass over the parts with some centres. */
typedef struct {
    pk_engine *engine;
    const void *centres;
    int32_t k;
    bool measuring;
    bool continued;            /* the resident job's running sums are of the round before */
    pk_label_visitor *visit;   /* NULL, or what is shown each part's labels */
    pk_job_visitor *visit_job; /* NULL, or what is shown its job */
    void *argument;
} pass;

static size_t words_of(const pk_kmeans_job *job) { return (size_t)job->k * (size_t)sum_words(job); }

/* ---- Starting ---- */

static pk_status survey_part(const pk_part *part, void *argument) {
    pk_engine *engine = argument;
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    PK_TRY(pk_survey(engine->context, &part->staged, "a point", low, high));
    for (int axis = 0; axis < part->points.dims; axis++) {
        engine->low[axis] = fmin(engine->low[axis], low[axis]);
        engine->high[axis] = fmax(engine->high[axis], high[axis]);
    }
    return PK_OK;
}

static pk_status make_pooled_job(pk_engine *engine) {
    pk_context *context = engine->context;
    parted_state *state = engine->state;
    pk_kmeans_job *pooled = &state->pooled;
    *pooled = pk_blank_job(engine);
    pooled->copies = 1;
    /* It has no points, so its weights are never read. That there are some gives its sums their layout. */
    static const real some_weights = 1;
    if (pk_has_weights(&engine->data)) pooled->weights = &some_weights;
    for (int set = 0; set < 2; set++)
        pooled->centres[set] = pk_host_scratch(context, (size_t)engine->most, engine->centre_bytes);
    pooled->sums = PK_HOST_SCRATCH(context, int64_t, words_of(pooled) + DISTANCE_LIMBS);
    pooled->sizes = PK_HOST_SCRATCH(context, int32_t, engine->most);
    pooled->masses = PK_HOST_SCRATCH(context, double, engine->most);
    if (context->device == PK_GPU) state->arrived = PK_HOST_SCRATCH(context, int64_t, words_of(pooled));
    state->sizes = PK_HOST_SCRATCH(context, int64_t, engine->most);
    return context->status;
}

static pk_status start(pk_engine *engine, int32_t *labels) {
    pk_context *context = engine->context;
    parted_state *state = PK_HOST_SCRATCH(context, parted_state, 1);
    engine->state = state;
    pk_part whole = {engine->data.points, engine->data.points, engine->data.weights, 0};
    bool resident = pk_is_one_part(&engine->data) && whole.points.count > 0;
    (void)labels;
    PK_TRY(context->status);
    for (int axis = 0; axis < whole.points.dims; axis++) {
        engine->low[axis] = INFINITY;
        engine->high[axis] = -INFINITY;
    }
    if (resident) PK_TRY(pk_stage_points(context, engine->shape.type, &whole.staged));
    PK_TRY(resident ? survey_part(&whole, engine) : pk_each_part(context, &engine->data, true, survey_part, engine));
    PK_TRY(pk_settle_bounds(engine));
    PK_TRY(make_pooled_job(engine));
    return resident ? pk_load_job(engine, &whole, NULL, &state->resident) : PK_OK;
}

/* ---- Choosing centres, which the host does whatever the device ---- */

static pk_choice choice_of(const pk_engine *engine) {
    return (pk_choice){.data = &engine->data, .weight_unit = engine->weight_unit};
}

static pk_status seed_centres(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    pk_choice among = choice_of(engine);
    return PK_TYPED(pk_seed_on_host)(engine->context, &among, seed, fit->k, (real *)fit->centres);
}

static pk_status restart_empty(pk_engine *engine, int current) {
    const parted_state *state = engine->state;
    const pk_kmeans_job *pooled = &state->pooled;
    pk_choice among = choice_of(engine);
    /* Only emptiness matters here, and a size over all ranks may not fit in 32 bits. */
    for (int32_t c = 0; c < pooled->k; c++) pooled->sizes[c] = state->sizes[c] > 0;
    return PK_TYPED(pk_restart_on_host)(engine->context, &among, pooled->k, centre_at(pooled, current, 0),
                                        pooled->sizes, centre_at(pooled, !current, 0));
}

static pk_status take_rows(pk_engine *engine, const int64_t *rows, pk_fit *fit) {
    pk_context *context = engine->context;
    size_t mark = pk_scratch_mark(context);
    int64_t *first_rows = PK_HOST_SCRATCH(context, int64_t, fit->k);
    PK_TRY(context->status);
    for (int32_t c = 0; c < fit->k; c++) first_rows[c] = c;
    PK_TRY(pk_pick_rows(context, &engine->data, rows ? rows : first_rows, fit->k, fit->centres));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- Rounds ---- */

/* The resident job, or else a new one for this part. */
static pk_status job_for(pk_engine *engine, const pk_part *part, pk_kmeans_job *job) {
    const parted_state *state = engine->state;
    if (!pk_is_one_part(&engine->data)) return pk_load_job(engine, part, NULL, job);
    *job = state->resident;
    return PK_OK;
}

/* Adds the job's sums to the pooled ones, and clears them unless they are to last. */
static pk_status pool_sums(const pk_engine *engine, const pk_kmeans_job *job) {
    const parted_state *state = engine->state;
    size_t words = words_of(job);
    for (int copy = 0; copy < job->copies; copy++) {
        int64_t *on_host = state->arrived ? state->arrived : sums_at(job, copy, 0);
        PK_TRY(pk_deliver(engine->context, on_host, sums_at(job, copy, 0), words * sizeof *job->sums));
        for (size_t word = 0; word < words; word++) state->pooled.sums[word] += on_host[word];
    }
    if (job->running_sums) return PK_OK;
    return pk_fill(engine->context, job->sums, 0, (size_t)job->copies * words * sizeof *job->sums);
}

static pk_status tally_part(const pk_part *part, void *argument) {
    const pass *run = argument;
    pk_engine *engine = run->engine;
    pk_context *context = engine->context;
    const parted_state *state = engine->state;
    pk_kmeans_job job;
    int64_t error[DISTANCE_LIMBS];
    PK_TRY(job_for(engine, part, &job));
    PK_TRY(pk_upload_centres(engine, run->centres, run->k, &job));
    PK_TRY(engine->lloyd->tally(context, &job, run->measuring, run->continued && pk_is_one_part(&engine->data), error));
    PK_TRY(pool_sums(engine, &job));
    for (int limb = 0; limb < DISTANCE_LIMBS; limb++) state->pooled.sums[words_of(&job) + (size_t)limb] += error[limb];
    if (run->visit_job) return run->visit_job(&job, part->first, run->argument);
    if (!run->visit) return PK_OK;
    int32_t *labels = NULL;
    PK_TRY(pk_labels_on_host(context, &job, &labels));
    return run->visit(part, labels, run->argument);
}

/* Leaves this rank's sums and error in the pooled job. */
static pk_status tally(pass run) {
    pk_kmeans_job *pooled = &((parted_state *)run.engine->state)->pooled;
    pooled->k = run.k;
    memset(pooled->sums, 0, (words_of(pooled) + DISTANCE_LIMBS) * sizeof *pooled->sums);
    return pk_each_part(run.engine->context, &run.engine->data, true, tally_part, &run);
}

static pk_status iterate(pk_engine *engine, pk_lloyd *lloyd, pk_fit *fit) {
    parted_state *state = engine->state;
    pk_kmeans_job *pooled = &state->pooled;
    memcpy(pooled->centres[0], fit->centres, (size_t)fit->k * engine->centre_bytes);
    for (bool continued = lloyd->continued; lloyd->outcome == LLOYD_RUNNING; continued = true) {
        round_totals totals = {0};
        PK_TRY(tally((pass){.engine = engine,
                            .centres = pooled->centres[lloyd->current],
                            .k = fit->k,
                            .measuring = lloyd->measuring,
                            .continued = continued}));
        PK_TRY(pk_all_sum(engine->context, pooled->sums, words_of(pooled) + DISTANCE_LIMBS));
        memcpy(totals.error, pooled->sums + words_of(pooled), sizeof totals.error);
        for (int32_t c = 0; c < fit->k; c++) state->sizes[c] = sums_at(pooled, 0, c)[count_word(sum_dims(pooled))];
        PK_TYPED(pk_move_centres)(pooled, pk_threads_for(engine->context, (int64_t)words_of(pooled)), lloyd, &totals);
        if (lloyd->outcome != LLOYD_STALLED) continue;
        PK_TRY(restart_empty(engine, lloyd->current));
        pk_resume_after_restart(lloyd);
    }
    memcpy(fit->centres, pooled->centres[lloyd->current], (size_t)fit->k * engine->centre_bytes);
    return PK_OK;
}

static pk_status find_means(pk_engine *engine, pk_lloyd *lloyd, const pk_fit *fit, void *means, double *masses) {
    pk_kmeans_job *pooled = &((parted_state *)engine->state)->pooled;
    pk_fit unmoved = *fit;
    pooled->spherical = false;
    pk_status status = iterate(engine, lloyd, &unmoved);
    pooled->spherical = engine->options->cosine;
    memcpy(means, pooled->centres[1], (size_t)fit->k * engine->centre_bytes);
    memcpy(masses, pooled->masses, (size_t)fit->k * sizeof *masses);
    return status;
}

/* ---- Labels ---- */

/* Labels are never kept, so they are worked out again. */
static pk_status each_labelled(pk_engine *engine, const pk_fit *fit, bool with_points, pk_label_visitor *visit,
                               void *argument) {
    (void)with_points; /* they are on the host anyway */
    return tally((pass){.engine = engine,
                        .centres = fit->centres,
                        .k = fit->k,
                        .measuring = true,
                        .visit = visit,
                        .argument = argument});
}

/* A resident job still has its labels. */
static pk_status each_job(pk_engine *engine, const pk_fit *fit, pk_job_visitor *visit, void *argument) {
    if (!pk_is_one_part(&engine->data))
        return tally((pass){.engine = engine,
                            .centres = fit->centres,
                            .k = fit->k,
                            .measuring = true,
                            .visit_job = visit,
                            .argument = argument});
    pk_kmeans_job job = ((const parted_state *)engine->state)->resident;
    job.k = fit->k;
    size_t mark = pk_scratch_mark(engine->context);
    if (job.points.count > 0) PK_TRY(visit(&job, engine->data.first, argument));
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

typedef struct {
    const pk_engine *engine;
    int32_t *labels; /* of all this rank's points */
} label_array;

static pk_status copy_part_labels(const pk_part *part, const int32_t *labels, void *argument) {
    const label_array *into = argument;
    int32_t *place = into->labels + (part->first - into->engine->data.first);
    return pk_deliver(into->engine->context, place, labels, (size_t)part->points.count * sizeof *labels);
}

static pk_status copy_labels(pk_engine *engine, const pk_fit *fit, int32_t *labels) {
    return each_labelled(engine, fit, false, copy_part_labels, &(label_array){engine, labels});
}

/* Rows are negated, so that the greatest over the ranks is the first. */
static pk_status note_first_rows(const pk_part *part, const int32_t *labels, void *argument) {
    double *negated = argument;
    for (int64_t row = 0; row < part->points.count; row++)
        negated[labels[row]] = PK_MAX(negated[labels[row]], -(double)(part->first + row));
    return PK_OK;
}

static pk_status find_first_rows(pk_engine *engine, const pk_fit *fit, int64_t *first) {
    double *negated = PK_HOST_SCRATCH(engine->context, double, fit->k);
    PK_TRY(engine->context->status);
    for (int32_t c = 0; c < fit->k; c++) negated[c] = -INFINITY;
    PK_TRY(each_labelled(engine, fit, false, note_first_rows, negated));
    PK_TRY(pk_all_max(engine->context, negated, (size_t)fit->k));
    for (int32_t c = 0; c < fit->k; c++) first[c] = isinf(negated[c]) ? INT64_MAX : (int64_t)-negated[c];
    return PK_OK;
}

static pk_status count_members(pk_engine *engine, const pk_fit *fit, int64_t *sizes) {
    memcpy(sizes, ((const parted_state *)engine->state)->sizes, (size_t)fit->k * sizeof *sizes);
    return PK_OK;
}

const pk_engine_ops PK_TYPED(pk_parted_engine) = {
    .start = start,
    .seed = seed_centres,
    .take_rows = take_rows,
    .iterate = iterate,
    .find_means = find_means,
    .find_first_rows = find_first_rows,
    .each_labelled = each_labelled,
    .each_job = each_job,
    .copy_labels = copy_labels,
    .count_members = count_members,
};
