/* Finding and making the cheapest mergers. */
#include "kmeans/breathing/mergers.h"

#include "core/memory.h"
#include "kmeans/breathing/neighbours.h"

enum { MERGED_AWAY = -1 }; /* as a mass */

/* The mean of two clusters together. `merged` may be the partner's own. */
static void merge_means(const pk_clusters *clusters, int32_t cluster, int32_t partner, double *merged) {
    const double *kept = mean_at(clusters, partner);
    const double *leaving = mean_at(clusters, cluster);
    double share = clusters->masses[cluster] / (clusters->masses[cluster] + clusters->masses[partner]);
    for (int axis = 0; axis < clusters->dims; axis++) merged[axis] = kept[axis] + share * (leaving[axis] - kept[axis]);
}

/* What the error rises by when two clusters become one (Ward). */
static double merging_cost(const pk_clusters *clusters, int32_t cluster, int32_t partner) {
    double mass = clusters->masses[cluster];
    double partner_mass = clusters->masses[partner];
    if (mass == 0 || partner_mass == 0) return 0;
    pk_points means = pk_packed_points(clusters->means, clusters->k, clusters->dims, PK_DOUBLE);
    double distance2 = pk_wide_distance2(&means, cluster, &means, partner);
    double cost = mass / (mass + partner_mass) * partner_mass * distance2;
    if (!clusters->whole->options->cosine) return cost;
    double merged[PK_MAX_DIMS];
    merge_means(clusters, cluster, partner, merged);
    return cost + pk_cost_of_sphere(clusters, mass + partner_mass, merged) -
           pk_cost_of_sphere(clusters, mass, mean_at(clusters, cluster)) -
           pk_cost_of_sphere(clusters, partner_mass, mean_at(clusters, partner));
}

pk_status pk_find_mergers(pk_clusters *clusters, pk_change *mergers, int32_t *count) {
    pk_context *context = clusters->engine->context;
    size_t mark = pk_scratch_mark(context);
    int32_t k = clusters->k;
    int32_t *neighbours = PK_HOST_SCRATCH(context, int32_t, k);
    bool *is_taken = PK_HOST_SCRATCH(context, bool, k);
    PK_TRY(context->status);
    /* On a sphere, the short mean of a broad cluster would be nearest to all others, so the centres are compared. */
    pk_place_centres(clusters, &(pk_fit){.centres = clusters->typed});
    pk_points centres = pk_packed_points(clusters->typed, k, clusters->dims, clusters->whole->shape.type);
    PK_TRY(PK_OF_PRECISION(pk_find_neighbours, centres.type)(context, &centres, neighbours));

#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t own = 0; own < k; own++) {
        int32_t other = neighbours[own];
        mergers[own] = (pk_change){merging_cost(clusters, own, other), own, other};
    }
    pk_sort_changes(mergers, k);

    /* An empty cluster can simply go, whatever becomes of its neighbour. It is its own partner. */
    *count = 0;
    for (int32_t i = 0; i < k; i++) {
        pk_change merger = mergers[i];
        if (clusters->masses[merger.partner] == 0 && clusters->masses[merger.cluster] > 0) continue;
        if (clusters->masses[merger.cluster] == 0) merger.partner = merger.cluster;
        if (is_taken[merger.cluster] || is_taken[merger.partner]) continue;
        is_taken[merger.cluster] = true;
        is_taken[merger.partner] = true;
        mergers[(*count)++] = merger;
    }
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* The partner takes in the cluster. */
static void merge_pair(pk_clusters *clusters, pk_change merger) {
    double *masses = clusters->masses;
    if (merger.partner != merger.cluster) {
        merge_means(clusters, merger.cluster, merger.partner, mean_at(clusters, merger.partner));
        masses[merger.partner] += masses[merger.cluster];
    }
    masses[merger.cluster] = MERGED_AWAY;
}

pk_status pk_merge_clusters(pk_clusters *clusters, int32_t most) {
    pk_context *context = clusters->engine->context;
    size_t mark = pk_scratch_mark(context);
    pk_change *mergers = PK_HOST_SCRATCH(context, pk_change, clusters->k);
    int32_t count = 0;
    PK_TRY(context->status);
    PK_TRY(pk_find_mergers(clusters, mergers, &count));
    for (int32_t i = 0; i < PK_MIN(count, most); i++) merge_pair(clusters, mergers[i]);

    int32_t kept = 0;
    for (int32_t cluster = 0; cluster < clusters->k; cluster++) {
        if (clusters->masses[cluster] == MERGED_AWAY) continue;
        memmove(mean_at(clusters, kept), mean_at(clusters, cluster), (size_t)clusters->dims * sizeof(double));
        clusters->masses[kept++] = clusters->masses[cluster];
    }
    clusters->k = kept;
    pk_scratch_rewind(context, mark);
    return PK_OK;
}
