/* Lloyd's iterations with momentum. Centres that drift slowly the same way, as they do on even data, get there in far
 * fewer passes if each pass overshoots the means by most of their last move. */
#include "kmeans/breathing/clusters.h"

#include <stdlib.h>

#include "core/memory.h"

static const double MOST_MOMENTUM = 0.95;

/* With fewer coordinates than this in all the centres, the host is faster than a launch. */
enum { FEWEST_KEPT_ON_GPU = 1 << 14 };

/* ---- The vectors' home ---- */

/* The other engines move centres on the host, and a plan of memory has no room for the vectors. */
static pk_device choose_home(const pk_engine *whole) {
    bool are_long = (int64_t)whole->most * whole->shape.dims >= FEWEST_KEPT_ON_GPU;
    return are_long && whole->data.split == PK_WHOLE && !whole->data.has_memory_plan ? whole->context->device : PK_CPU;
}

void *pk_home_scratch(const pk_clusters *clusters, size_t count, size_t size) {
    return (clusters->home == PK_GPU ? pk_scratch : pk_host_scratch)(clusters->whole->context, count, size);
}

void *pk_bring_home(const pk_clusters *clusters, const void *array, size_t count, size_t size) {
    return (void *)(clusters->home == PK_GPU ? pk_stage_array(clusters->whole->context, array, count, size) : array);
}

pk_status pk_take_step(const pk_clusters *clusters, pk_vector_work work, int32_t items) {
    pk_context *context = clusters->whole->context;
    PK_TRY(context->status); /* the work's arrays may have come from the functions above */
    work.vectors = clusters->vectors;
    work.k = clusters->k;
    if (clusters->home == PK_CPU) return pk_take_vector_step_cpu(context, &work, items);
    return PK_ON_DEVICE(context, pk_take_vector_step_cpu, pk_take_vector_step_gpu)(context, &work, items);
}

pk_status pk_fetch_figures(pk_clusters *clusters) {
    size_t bytes = (size_t)clusters->k * sizeof *clusters->figures;
    return pk_deliver(clusters->whole->context, clusters->figures, clusters->vectors.figures, bytes);
}

pk_status pk_copy_means(const pk_clusters *clusters, double *to, const double *from) {
    size_t bytes = (size_t)clusters->k * (size_t)clusters->vectors.dims * sizeof *to;
    if (clusters->home == PK_GPU) return pk_transfer(clusters->whole->context, to, from, bytes);
    memcpy(to, from, bytes);
    return PK_OK;
}

pk_status pk_start_clusters(pk_engine *whole, uint64_t seed, pk_clusters *clusters) {
    pk_context *context = whole->context;
    size_t most = (size_t)whole->most;
    size_t dims = (size_t)whole->shape.dims;
    *clusters = (pk_clusters){.engine = whole,
                              .whole = whole,
                              .k = 1,
                              .home = choose_home(whole),
                              .masses = PK_HOST_SCRATCH(context, double, most),
                              .figures = PK_HOST_SCRATCH(context, double, most),
                              .seed = seed};
    PK_TRY(context->status);
    pk_vectors *vectors = &clusters->vectors;
    *vectors = (pk_vectors){.dims = whole->shape.dims,
                            .type = whole->shape.type,
                            .on_sphere = whole->options->cosine,
                            .low = pk_bring_home(clusters, whole->low, dims, sizeof(double)),
                            .high = pk_bring_home(clusters, whole->high, dims, sizeof(double)),
                            .means = pk_home_scratch(clusters, most * dims, sizeof(double)),
                            .earlier = pk_home_scratch(clusters, most * dims, sizeof(double)),
                            .centres = pk_home_scratch(clusters, most, whole->centre_bytes),
                            .typed = pk_home_scratch(clusters, most, whole->centre_bytes),
                            .figures = pk_bring_home(clusters, clusters->figures, most, sizeof(double))};
    PK_TRY(context->status);
    clusters->assigned.centres = vectors->centres;
    return pk_copy_means(clusters, vectors->means, vectors->high); /* anywhere will do */
}

/* ---- Iterating ---- */

pk_status pk_place_centres(const pk_clusters *clusters) {
    return pk_take_step(clusters, (pk_vector_work){PLACE_CENTRE, .placed = clusters->vectors.typed}, clusters->k);
}

static pk_status make_pass(pk_clusters *clusters, double momentum) {
    int32_t k = clusters->k;
    pk_vector_work placing = {PLACE_CENTRE, .momentum = momentum, .placed = clusters->vectors.centres};
    PK_TRY(pk_take_step(clusters, placing, k));
    clusters->assigned.k = k;
    bool continued = clusters->last_k == k;
    PK_TRY(pk_find_means(clusters->engine, continued, &clusters->assigned, clusters->vectors.typed, clusters->masses));
    clusters->last_k = k;
    PK_TRY(pk_take_step(clusters, (pk_vector_work){.step = TAKE_MEAN}, k));
    PK_TRY(pk_fetch_figures(clusters));
    double error = clusters->assigned.sse;
    for (int32_t cluster = 0; cluster < k; cluster++) error -= clusters->masses[cluster] * clusters->figures[cluster];
    clusters->error = PK_MAX(error, 0);
    return PK_OK;
}

/* Momentum builds up while the error falls, and starts again from none when it has overshot. */
pk_status pk_descend(pk_clusters *clusters, int32_t most_updates, double least_gain, pk_descent *descent) {
    pk_descent done = {0, false};
    PK_TRY(make_pass(clusters, 0));
    for (int falls = 0; done.updates < most_updates && !done.has_settled; done.updates++) {
        double before = clusters->error;
        PK_TRY(make_pass(clusters, PK_MIN(MOST_MOMENTUM, falls / (falls + 0.5))));
        double gain = before - clusters->error;
        done.has_settled = gain <= least_gain * before && (gain >= 0 || falls == 0);
        falls = gain > 0 ? falls + 1 : 0;
    }
    if (descent) *descent = done;
    return PK_OK;
}

static int by_change(const void *left, const void *right) {
    const pk_change *a = left;
    const pk_change *b = right;
    if (a->change != b->change) return a->change < b->change ? -1 : 1;
    return a->cluster - b->cluster;
}

void pk_sort_changes(pk_change *changes, int32_t count) { qsort(changes, (size_t)count, sizeof *changes, by_change); }
