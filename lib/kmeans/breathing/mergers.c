/* Finding and making the cheapest mergers. */
#include "kmeans/breathing/mergers.h"

#include "core/memory.h"

enum { MOST_WORK_WITHOUT_TREE = 1 << 17 }; /* clusters squared, times dimensions */
enum { MERGED_AWAY = -1 };                 /* as a mass */

static void compare_all_means(const pk_points *means, int32_t *neighbours) {
    for (int32_t own = 0; own < means->count; own++) {
        double least = INFINITY;
        for (int32_t other = 0; other < means->count; other++) {
            double distance2 = pk_wide_distance2(means, own, means, other);
            if (other == own || distance2 >= least) continue;
            least = distance2;
            neighbours[own] = other;
        }
    }
}

/* The library's own search is exact, so it too gives the same neighbours on every device. */
static pk_status search_means(pk_context *context, const pk_points *means, int32_t *neighbours) {
    const char *path = context->path;
    pk_search_options among_themselves = PK_SEARCH_OPTIONS_INIT;
    among_themselves.self_from = 0;
    pk_tree *tree = NULL;
    PK_TRY(pk_tree_build(context, means, NULL, &tree));
    pk_status status = pk_tree_nearest(tree, means, &among_themselves, neighbours, NULL);
    pk_tree_destroy(tree);
    context->path = path;
    return status;
}

/* What the error rises by when two clusters become one (Ward). */
static double merging_cost(double mass, double other_mass, double distance2) {
    return mass > 0 && other_mass > 0 ? mass / (mass + other_mass) * other_mass * distance2 : 0;
}

pk_status pk_find_mergers(pk_clusters *clusters, pk_change *mergers, int32_t *count) {
    pk_context *context = clusters->engine->context;
    size_t mark = pk_scratch_mark(context);
    int32_t k = clusters->k;
    int32_t *neighbours = PK_HOST_SCRATCH(context, int32_t, k);
    bool *is_taken = PK_HOST_SCRATCH(context, bool, k);
    PK_TRY(context->status);
    pk_round_vectors(clusters, clusters->means, clusters->typed);
    pk_points means = pk_packed_points(clusters->typed, k, clusters->dims, clusters->whole->shape.type);
    if ((double)k * k * means.dims <= MOST_WORK_WITHOUT_TREE)
        compare_all_means(&means, neighbours);
    else
        PK_TRY(search_means(context, &means, neighbours));

    for (int32_t own = 0; own < k; own++) {
        int32_t other = neighbours[own];
        double distance2 = pk_wide_distance2(&means, own, &means, other);
        mergers[own] = (pk_change){merging_cost(clusters->masses[own], clusters->masses[other], distance2), own, other};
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
    double *kept = mean_at(clusters, merger.partner);
    const double *leaving = mean_at(clusters, merger.cluster);
    if (merger.partner != merger.cluster) {
        masses[merger.partner] += masses[merger.cluster];
        double share = masses[merger.cluster] / masses[merger.partner];
        for (int axis = 0; axis < clusters->dims; axis++) kept[axis] += share * (leaving[axis] - kept[axis]);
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
