/* The plan of the default start: grow and breathe on a sample, settle on ever larger ones, and look for missed clusters
 * among all the points. */
#include "kmeans/breathing/breathing.h"

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/breathing/mergers.h"
#include "kmeans/breathing/splits.h"
#include "kmeans/parts/sampling.h"

enum { ROWS_PER_CENTRE = 256, LEAST_ROWS = 4096 }; /* in a sample */
enum { SAMPLE_GROWTH = 8, LEAST_STEP = 4 };
enum { CENTRES_OF_RIVALS = 64, MOST_RIVALS = 8, STEP_PER_RIVAL = 8, JUDGING_ROWS = 1 << 17 };
enum { GROWING_UPDATES = 1, BREATHING_UPDATES = 3, PLANE_IMPROVEMENTS = 3 };
enum { CENTRES_PER_DEPTH = 4, LEAST_DEPTH = 4, MOST_DEPTH = 2048 }; /* a breath's depth is the centres that it adds */

/* Shares of the error that are worth another step. */
static const double LEAST_BREATH_GAIN = 1e-4;
static const double LEAST_PASS_GAIN = 5e-5;

/* A breath that costs much must gain more: this share for each point, centre and dimension, up to the second. */
static const double BREATH_GAIN_FOR_WORK = 1e-14;
static const double AMPLE_BREATH_GAIN = 5e-4;

static int32_t deepest_breath(int32_t k) {
    if (k == 1) return 0;
    return PK_MIN(PK_MAX(k / CENTRES_PER_DEPTH, PK_MIN(k, LEAST_DEPTH)), MOST_DEPTH);
}

int64_t pk_most_while_breathing(int32_t k) { return (int64_t)k + deepest_breath(k); }

/* ---- Steps ---- */

static double *room_for_means(const pk_clusters *clusters, int32_t k) {
    return pk_home_scratch(clusters, (size_t)k * (size_t)clusters->vectors.dims, sizeof(double));
}

static pk_status descend_briefly(pk_clusters *clusters, int32_t updates) {
    return pk_descend(clusters, updates, LEAST_BREATH_GAIN, NULL);
}

static pk_status split_best(pk_clusters *clusters, int32_t count) {
    size_t mark = pk_scratch_mark(clusters->engine->context);
    pk_splits splits;
    PK_TRY(pk_try_splits(clusters, PLANE_IMPROVEMENTS, &splits));
    PK_TRY(pk_split_clusters(clusters, &splits, count));
    pk_scratch_rewind(clusters->engine->context, mark);
    return PK_OK;
}

/* By half each time. */
static pk_status grow(pk_clusters *clusters, int32_t k) {
    while (clusters->k < k) {
        PK_TRY(descend_briefly(clusters, GROWING_UPDATES));
        PK_TRY(split_best(clusters, PK_MIN(k - clusters->k, (clusters->k + 1) / 2)));
    }
    return PK_OK;
}

/* Makes `depth` of the splits, and as many mergers. `gain` is the share of the error that this took away. A breath that
 * added to the error is undone. */
static pk_status breathe(pk_clusters *clusters, const pk_splits *splits, int32_t depth, double *gain) {
    int32_t k = clusters->k;
    double before = clusters->error;
    double *saved = room_for_means(clusters, k);
    PK_TRY(clusters->engine->context->status);
    PK_TRY(pk_copy_means(clusters, saved, clusters->vectors.means));

    PK_TRY(pk_split_clusters(clusters, splits, depth));
    PK_TRY(descend_briefly(clusters, BREATHING_UPDATES));
    while (clusters->k > k) {
        PK_TRY(pk_merge_clusters(clusters, clusters->k - k));
        PK_TRY(descend_briefly(clusters, clusters->k > k ? 0 : BREATHING_UPDATES));
    }
    *gain = 1 - clusters->error / before;
    if (*gain >= 0) return PK_OK;
    PK_TRY(pk_copy_means(clusters, clusters->vectors.means, saved));
    return descend_briefly(clusters, 0);
}

/* A breath that did harm is followed by a smaller one, and one that changed little is the last. */
static pk_status breathe_while_it_pays(pk_clusters *clusters) {
    pk_context *context = clusters->engine->context;
    double work = (double)clusters->engine->data.total * clusters->k * clusters->vectors.dims;
    double least_gain = fmax(LEAST_BREATH_GAIN, fmin(BREATH_GAIN_FOR_WORK * work, AMPLE_BREATH_GAIN));
    PK_TRY(descend_briefly(clusters, 2 * BREATHING_UPDATES + 1));
    for (int32_t depth = clusters->engine->most - clusters->k; depth > 0 && clusters->error > 0;) {
        size_t mark = pk_scratch_mark(context);
        pk_splits splits;
        double gain = 0;
        PK_TRY(pk_try_splits(clusters, PLANE_IMPROVEMENTS, &splits));
        PK_TRY(breathe(clusters, &splits, depth, &gain));
        pk_scratch_rewind(context, mark);
        if (gain < least_gain) depth = gain > -LEAST_BREATH_GAIN ? 0 : depth / 2;
    }
    return PK_OK;
}

static pk_status settle(pk_clusters *clusters, pk_descent *descent) {
    return pk_descend(clusters, clusters->whole->options->max_iterations, LEAST_PASS_GAIN, descent);
}

/* Breathes with those splits that gain more than a merger costs, even before any iteration. Says whether that paid. */
static pk_status make_sure_swaps(pk_clusters *clusters, bool *has_paid) {
    pk_context *context = clusters->engine->context;
    size_t mark = pk_scratch_mark(context);
    pk_change *mergers = PK_HOST_SCRATCH(context, pk_change, clusters->k);
    int32_t count = 0;
    pk_splits splits;
    PK_TRY(context->status);
    PK_TRY(pk_find_mergers(clusters, mergers, &count));
    PK_TRY(pk_try_splits(clusters, 0, &splits));
    int32_t depth = 0;
    double promised = 0;
    for (; depth < PK_MIN(count, clusters->engine->most - clusters->k); depth++) {
        double change = splits.changes[depth].change + mergers[depth].change;
        if (change >= 0) break;
        promised -= change;
    }
    double gain = 0;
    if (promised > LEAST_BREATH_GAIN * clusters->error) PK_TRY(breathe(clusters, &splits, depth, &gain));
    *has_paid = gain >= LEAST_BREATH_GAIN;
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- Samples ---- */

/* A step of 1 means all the points. A sample is held beside them, so it is at most a quarter of their size. */
static int64_t allowed_step(int64_t step) { return step > 1 ? PK_MAX(step, LEAST_STEP) : 1; }

/* A sample for k centres has one of every so many rows. Uneven weights make a row count for less. */
static int64_t step_for(const pk_engine *whole, int32_t k) {
    double rows = fmax((double)ROWS_PER_CENTRE * k, LEAST_ROWS);
    return allowed_step((int64_t)(whole->effective_count / rows));
}

/* What is done on one sample. */
typedef struct {
    int64_t step;
    int32_t k; /* that the clusters grow to */
    enum { GROW, GROW_AND_BREATHE, SETTLE } goal;
} stage;

static pk_status run_stage(pk_clusters *clusters, pk_engine *whole, stage plan) {
    pk_context *context = whole->context;
    size_t mark = pk_scratch_mark(context);
    pk_kmeans_options options = *whole->options;
    options.path = NULL; /* a path that was forced is for all the points */
    pk_engine on_sample;
    if (plan.step > 1) {
        int32_t most = plan.goal == GROW_AND_BREATHE ? whole->most : plan.k;
        /* Rivals grow on samples of their own, but settle on the same one. */
        uint64_t variant = plan.goal == SETTLE ? 0 : clusters->draws + 1;
        pk_thinning thinning = {plan.step, random_bits(clusters->seed, 1, variant)};
        pk_dataset sample;
        PK_TRY(pk_take_sample(context, &whole->data, thinning, most, &sample));
        PK_TRY(pk_start_engine(context, &sample, &options, most, NULL, &on_sample));
        clusters->engine = &on_sample;
    }
    clusters->last_k = 0;
    pk_status status = grow(clusters, plan.k);
    if (status == PK_OK && plan.goal == GROW_AND_BREATHE) status = breathe_while_it_pays(clusters);
    if (status == PK_OK && plan.goal != GROW && plan.step > 1) status = settle(clusters, NULL);
    clusters->engine = whole;
    clusters->last_k = 0;
    pk_scratch_rewind(context, mark);
    return status;
}

/* The first few centres need only a small sample, so the samples grow with them. */
static pk_status grow_on_smaller_samples(pk_clusters *clusters, pk_engine *whole, int32_t k) {
    int32_t fewer = k / SAMPLE_GROWTH;
    if (fewer < 2 || step_for(whole, fewer) < 2 * step_for(whole, k)) return PK_OK;
    PK_TRY(grow_on_smaller_samples(clusters, whole, fewer));
    return run_stage(clusters, whole, (stage){step_for(whole, fewer), fewer, GROW});
}

/* Gives k clusters that have settled on a sample with this step. */
static pk_status fit_to_sample(pk_clusters *clusters, pk_engine *whole, int32_t k, int64_t step) {
    PK_TRY(grow_on_smaller_samples(clusters, whole, k));
    return run_stage(clusters, whole, (stage){step, k, GROW_AND_BREATHE});
}

/* A few centres have a few quite different arrangements, which breathing does not move between and a small sample
 * cannot rank. So where the input is large enough for that to cost little, several rivals are found, and a larger
 * sample judges them. `step` becomes that sample's. */
static pk_status hold_contest(pk_clusters *clusters, pk_engine *whole, int32_t k, int rivals, int64_t *step) {
    double *best = room_for_means(clusters, k);
    PK_TRY(whole->context->status);
    int64_t judging_step = (int64_t)fmax(whole->effective_count / JUDGING_ROWS, LEAST_STEP);
    double least = INFINITY;
    for (int rival = 0; rival < rivals; rival++) {
        clusters->k = 1;
        PK_TRY(fit_to_sample(clusters, whole, k, *step));
        PK_TRY(run_stage(clusters, whole, (stage){judging_step, k, SETTLE}));
        if (clusters->error >= least) continue;
        least = clusters->error;
        PK_TRY(pk_copy_means(clusters, best, clusters->vectors.means));
    }
    PK_TRY(pk_copy_means(clusters, clusters->vectors.means, best));
    *step = judging_step;
    return PK_OK;
}

pk_status pk_breathe(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    int32_t k = fit->k;
    int64_t step = step_for(engine, k);
    pk_clusters clusters;
    PK_TRY(pk_start_clusters(engine, seed, &clusters));
    int rivals = k == 1 ? 1 : (int)PK_MIN(PK_MIN(CENTRES_OF_RIVALS / k, MOST_RIVALS), step / STEP_PER_RIVAL);
    PK_TRY(rivals > 1 ? hold_contest(&clusters, engine, k, rivals, &step) : fit_to_sample(&clusters, engine, k, step));
    for (step /= SAMPLE_GROWTH; step > 1; step /= SAMPLE_GROWTH)
        PK_TRY(run_stage(&clusters, engine, (stage){allowed_step(step), k, SETTLE}));

    /* A sample misses a cluster of a few points, however far away. Here every point has its say. */
    pk_descent descent;
    PK_TRY(settle(&clusters, &descent));
    for (double before = INFINITY; k > 1 && clusters.error > 0 && clusters.error < before;) {
        bool has_paid = false;
        before = clusters.error; /* one that is mere rounding may rise again, and swaps would then never end */
        PK_TRY(make_sure_swaps(&clusters, &has_paid));
        if (!has_paid) break;
        PK_TRY(settle(&clusters, &descent));
    }
    PK_TRY(pk_place_centres(&clusters));
    PK_TRY(pk_transfer(engine->context, fit->centres, clusters.vectors.typed, (size_t)k * engine->centre_bytes));
    fit->sse = clusters.error;
    fit->iterations = descent.updates;
    fit->converged = descent.has_settled;
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}
