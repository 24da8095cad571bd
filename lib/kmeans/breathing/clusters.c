/* Lloyd's iterations with momentum. Centres that drift slowly the same way, as they do on even data, get there in far
 * fewer passes if each pass overshoots the means by most of their last move. */
#include "kmeans/breathing/clusters.h"

#include <stdlib.h>

#include "core/memory.h"

static const double MOST_MOMENTUM = 0.95;

pk_status pk_start_clusters(pk_engine *whole, uint64_t seed, pk_clusters *clusters) {
    pk_context *context = whole->context;
    size_t values = (size_t)whole->most * (size_t)whole->shape.dims;
    *clusters = (pk_clusters){.engine = whole,
                              .whole = whole,
                              .dims = whole->shape.dims,
                              .k = 1,
                              .means = PK_HOST_SCRATCH(context, double, values),
                              .earlier = PK_HOST_SCRATCH(context, double, values),
                              .masses = PK_HOST_SCRATCH(context, double, whole->most),
                              .savings = PK_HOST_SCRATCH(context, double, whole->most),
                              .typed = pk_host_scratch(context, (size_t)whole->most, whole->centre_bytes),
                              .seed = seed};
    PK_TRY(pk_new_fit(whole, whole->most, &clusters->assigned));
    memcpy(clusters->means, whole->high, (size_t)clusters->dims * sizeof *clusters->means); /* anywhere will do */
    return PK_OK;
}

static double length_of(const double *vector, int dims) {
    double length2 = 0;
    for (int axis = 0; axis < dims; axis++) length2 += vector[axis] * vector[axis];
    return sqrt(length2);
}

double pk_cost_of_sphere(const pk_clusters *clusters, double mass, const double *mean) {
    if (!clusters->whole->options->cosine) return 0;
    double gap = 1 - length_of(mean, clusters->dims);
    return mass * gap * gap;
}

/* A centre stays within the points' box, where no distance overflows. On a sphere, one without a direction gets the
 * first axis. */
static void place_centre(const pk_clusters *clusters, int32_t cluster, double momentum, char *centres) {
    const pk_engine *whole = clusters->whole;
    size_t first = (size_t)cluster * (size_t)clusters->dims;
    const double *mean = clusters->means + first;
    const double *earlier = clusters->earlier + first;
    double centre[PK_MAX_DIMS];
    for (int axis = 0; axis < clusters->dims; axis++) {
        double ahead = mean[axis] + momentum * (mean[axis] - earlier[axis]);
        centre[axis] = PK_MIN(PK_MAX(ahead, whole->low[axis]), whole->high[axis]);
    }
    double length = whole->options->cosine ? length_of(centre, clusters->dims) : 1;
    for (int axis = 0; axis < clusters->dims; axis++)
        store_number(centres, whole->shape.type, first + (size_t)axis, length > 0 ? centre[axis] / length : axis == 0);
}

static void place_centres(const pk_clusters *clusters, double momentum, pk_fit *fit) {
    fit->k = clusters->k;
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t cluster = 0; cluster < clusters->k; cluster++) place_centre(clusters, cluster, momentum, fit->centres);
}

void pk_place_centres(const pk_clusters *clusters, pk_fit *fit) { place_centres(clusters, 0, fit); }

/* Takes a cluster's new mean. Returns by how much its error falls when its centre goes there, or as near as a sphere
 * allows. */
static double take_mean(pk_clusters *clusters, int32_t cluster) {
    pk_type type = clusters->whole->shape.type;
    pk_points found = pk_packed_points(clusters->typed, clusters->k, clusters->dims, type);
    pk_points centres = pk_packed_points(clusters->assigned.centres, clusters->k, clusters->dims, type);
    double *mean = mean_at(clusters, cluster);
    double *earlier = clusters->earlier + (mean - clusters->means);
    for (int axis = 0; axis < clusters->dims; axis++) {
        earlier[axis] = mean[axis];
        mean[axis] = coordinate_of(&found, cluster, axis);
    }
    double mass = clusters->masses[cluster];
    return mass * pk_wide_distance2(&found, cluster, &centres, cluster) - pk_cost_of_sphere(clusters, mass, mean);
}

static pk_status make_pass(pk_clusters *clusters, double momentum) {
    pk_engine *engine = clusters->engine;
    place_centres(clusters, momentum, &clusters->assigned);
    bool continued = clusters->last_k == clusters->k;
    PK_TRY(pk_find_means(engine, continued, &clusters->assigned, clusters->typed, clusters->masses));
    clusters->last_k = clusters->k;
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t cluster = 0; cluster < clusters->k; cluster++)
        clusters->savings[cluster] = take_mean(clusters, cluster);
    double error = clusters->assigned.sse;
    for (int32_t cluster = 0; cluster < clusters->k; cluster++) error -= clusters->savings[cluster];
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
