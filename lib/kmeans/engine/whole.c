/* The engine for a dataset that one device holds whole. The device runs round after round by itself. */
#include "core/memory.h"
#include "kmeans/engine/jobs.h"
#include "kmeans/parts/scaling.h"

typedef struct {
    pk_kmeans_job job;
    int32_t *words; /* on the host, one for each cluster: where its size or its first row is downloaded to */
} whole_state;

static whole_state *state_of(const pk_engine *engine) { return engine->state; }
static pk_kmeans_job *job_of(const pk_engine *engine) { return &state_of(engine)->job; }

static pk_status start(pk_engine *engine, int32_t *labels) {
    pk_part whole = {.staged = engine->data.points, .weights = engine->data.weights};
    engine->state = PK_HOST_SCRATCH(engine->context, whole_state, 1);
    PK_TRY(engine->context->status);
    state_of(engine)->words = PK_HOST_SCRATCH(engine->context, int32_t, engine->most);
    PK_TRY(engine->context->status);
    PK_TRY(pk_stage_points(engine->context, engine->shape.type, &whole.staged));
    PK_TRY(pk_survey(engine->context, &whole.staged, "a point", engine->low, engine->high));
    PK_TRY(pk_settle_bounds(engine));
    return pk_load_job(engine, &whole, labels, job_of(engine));
}

static pk_status download_centres(pk_engine *engine, int set, pk_fit *fit) {
    return pk_transfer(engine->context, fit->centres, job_of(engine)->centres[set],
                       (size_t)fit->k * engine->centre_bytes);
}

static pk_status seed_centres(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    job_of(engine)->k = fit->k;
    PK_TRY(engine->seeding->seed(engine->context, job_of(engine), seed));
    pk_scratch_rewind(engine->context, mark);
    return download_centres(engine, 0, fit);
}

static pk_status take_rows(pk_engine *engine, const int64_t *rows, pk_fit *fit) {
    const pk_points *points = &job_of(engine)->points;
    size_t bytes = engine->centre_bytes;
    if (!rows)
        return engine->context->ops->copy_rows(engine->context, fit->centres, points->data, points->stride, bytes,
                                               (size_t)fit->k);
    size_t mark = pk_scratch_mark(engine->context);
    pk_points taken;
    PK_TRY(pk_gather_points(engine->context, points, rows, fit->k, &taken));
    PK_TRY(pk_transfer(engine->context, fit->centres, taken.data, (size_t)fit->k * bytes));
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

static pk_status download_words(pk_engine *engine, const void *words) {
    return pk_transfer(engine->context, state_of(engine)->words, words, (size_t)job_of(engine)->k * sizeof(int32_t));
}

/* The device stops whenever a cluster is empty, and goes on once that has been restarted. */
static pk_status iterate(pk_engine *engine, pk_lloyd *lloyd, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    PK_TRY(pk_upload_centres(engine, fit->centres, fit->k, job_of(engine)));
    for (;;) {
        PK_TRY(engine->lloyd->iterate(engine->context, job_of(engine), lloyd));
        if (lloyd->outcome != LLOYD_STALLED) return download_centres(engine, lloyd->current, fit);
        PK_TRY(download_words(engine, job_of(engine)->sizes));
        PK_TRY(
            engine->seeding->restart_empty(engine->context, job_of(engine), lloyd->current, state_of(engine)->words));
        pk_scratch_rewind(engine->context, mark);
        pk_resume_after_restart(lloyd);
        lloyd->continued = true;
    }
}

static pk_status find_means(pk_engine *engine, pk_lloyd *lloyd, const pk_fit *fit, void *means, double *masses) {
    PK_TRY(pk_upload_centres(engine, fit->centres, fit->k, job_of(engine)));
    pk_kmeans_job flat = *job_of(engine);
    flat.spherical = false;
    PK_TRY(engine->lloyd->iterate(engine->context, &flat, lloyd));
    PK_TRY(pk_transfer(engine->context, means, flat.centres[1], (size_t)fit->k * engine->centre_bytes));
    return pk_transfer(engine->context, masses, flat.masses, (size_t)fit->k * sizeof *masses);
}

static pk_status each_job(pk_engine *engine, const pk_fit *fit, pk_job_visitor *visit, void *argument) {
    size_t mark = pk_scratch_mark(engine->context);
    (void)fit;
    PK_TRY(visit(job_of(engine), 0, argument));
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

static pk_status find_first_rows(pk_engine *engine, const pk_fit *fit, int64_t *first) {
    uint32_t *on_device = PK_SCRATCH(engine->context, uint32_t, fit->k);
    uint32_t *found = (uint32_t *)state_of(engine)->words;
    PK_TRY(engine->context->status);
    PK_TRY(pk_fill(engine->context, on_device, 0xff, (size_t)fit->k * sizeof *on_device));
    PK_TRY(engine->lloyd->find_first_rows(engine->context, job_of(engine), on_device));
    PK_TRY(download_words(engine, on_device));
    for (int32_t c = 0; c < fit->k; c++) first[c] = found[c] == UINT32_MAX ? INT64_MAX : found[c];
    return PK_OK;
}

static pk_status each_labelled(pk_engine *engine, const pk_fit *fit, bool with_points, pk_label_visitor *visit,
                               void *argument) {
    pk_context *context = engine->context;
    size_t mark = pk_scratch_mark(context);
    pk_part whole = {.points = engine->data.points};
    int32_t *labels = NULL;
    (void)fit;
    PK_TRY(pk_labels_on_host(context, job_of(engine), &labels));
    if (with_points) PK_TRY(pk_points_on_host(context, &engine->data.points, &whole.points));
    PK_TRY(visit(&whole, labels, argument));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status copy_labels(pk_engine *engine, const pk_fit *fit, int32_t *labels) {
    const pk_kmeans_job *job = job_of(engine);
    (void)fit;
    return pk_deliver(engine->context, labels, job->labels, (size_t)job->points.count * sizeof *labels);
}

static pk_status count_members(pk_engine *engine, const pk_fit *fit, int64_t *sizes) {
    PK_TRY(download_words(engine, job_of(engine)->sizes));
    for (int32_t c = 0; c < fit->k; c++) sizes[c] = state_of(engine)->words[c];
    return PK_OK;
}

const pk_engine_ops pk_whole_engine = {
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
