/* Finding and making the cheapest mergers. */
#include "kmeans/breathing/mergers.h"

#include "core/memory.h"
#include "kmeans/breathing/neighbours.h"

enum { MERGED_AWAY = -1 }; /* as a mass */

pk_status pk_find_mergers(pk_clusters *clusters, pk_change *mergers, int32_t *count) {
    pk_context *context = clusters->engine->context;
    const pk_vectors *vectors = &clusters->vectors;
    size_t mark = pk_scratch_mark(context);
    int32_t k = clusters->k;
    int32_t *neighbours = PK_HOST_SCRATCH(context, int32_t, k);
    bool *is_taken = PK_HOST_SCRATCH(context, bool, k);
    PK_TRY(context->status);
    /* On a sphere, the short mean of a broad cluster would be nearest to all others, so the centres are compared. */
    PK_TRY(pk_place_centres(clusters));
    pk_points centres = pk_packed_points(vectors->typed, k, vectors->dims, vectors->type);
    PK_TRY(PK_OF_PRECISION(pk_find_neighbours, centres.type)(context, &centres, neighbours));

    pk_vector_work costing = {COST_MERGER,
                              .masses = pk_bring_home(clusters, clusters->masses, (size_t)k, sizeof(double)),
                              .neighbours = pk_bring_home(clusters, neighbours, (size_t)k, sizeof *neighbours)};
    PK_TRY(pk_take_step(clusters, costing, k));
    PK_TRY(pk_fetch_figures(clusters));
    for (int32_t own = 0; own < k; own++) mergers[own] = (pk_change){clusters->figures[own], own, neighbours[own]};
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
static void merge_pair(double *masses, pk_change merger, pk_blend *blends) {
    if (merger.partner != merger.cluster) {
        masses[merger.partner] += masses[merger.cluster];
        double share = masses[merger.cluster] / masses[merger.partner];
        blends[merger.partner] = (pk_blend){share, merger.partner, merger.cluster};
    }
    masses[merger.cluster] = MERGED_AWAY;
}

pk_status pk_merge_clusters(pk_clusters *clusters, int32_t most) {
    pk_context *context = clusters->engine->context;
    size_t mark = pk_scratch_mark(context);
    pk_change *mergers = PK_HOST_SCRATCH(context, pk_change, clusters->k);
    pk_blend *blends = PK_HOST_SCRATCH(context, pk_blend, clusters->k);
    int32_t count = 0;
    PK_TRY(context->status);
    PK_TRY(pk_find_mergers(clusters, mergers, &count));
    for (int32_t cluster = 0; cluster < clusters->k; cluster++) blends[cluster] = (pk_blend){0, cluster, cluster};
    for (int32_t i = 0; i < PK_MIN(count, most); i++) merge_pair(clusters->masses, mergers[i], blends);

    int32_t kept = 0;
    for (int32_t cluster = 0; cluster < clusters->k; cluster++) {
        if (clusters->masses[cluster] == MERGED_AWAY) continue;
        blends[kept] = blends[cluster];
        clusters->masses[kept++] = clusters->masses[cluster];
    }
    clusters->k = kept;

    /* The earlier means are of no more use, so the new ones are made in their place. */
    pk_vector_work blending = {BLEND_MEANS, .blends = pk_bring_home(clusters, blends, (size_t)kept, sizeof *blends)};
    PK_TRY(pk_take_step(clusters, blending, kept));
    double *merged = clusters->vectors.earlier;
    clusters->vectors.earlier = clusters->vectors.means;
    clusters->vectors.means = merged;
    pk_scratch_rewind(context, mark);
    return PK_OK;
}
