/* Rousseeuw's silhouette: how much nearer a point is, on average, to its own cluster than to the next best. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/engine.h"

enum { SAMPLE = 4000 };

typedef struct {
    int32_t label, row;
} member;

static int by_label(const void *left, const void *right) {
    const member *a = left, *b = right;
    return a->label != b->label ? a->label - b->label : a->row - b->row;
}

/* A point that is alone in its cluster, or has no other cluster, scores 0. */
static double score(const pk_points *points, const member *members, int count, member own) {
    double within = -1, nearest = INFINITY;
    for (int first = 0, end = 0; first < count; first = end) {
        double sum = 0;
        for (; end < count && members[end].label == members[first].label; end++)
            sum += sqrt(pk_wide_distance2(points, own.row, points, members[end].row));
        if (members[first].label != own.label)
            nearest = fmin(nearest, sum / (end - first));
        else if (end - first > 1)
            within = sum / (end - first - 1);
    }
    return within < 0 || isinf(nearest) || fmax(within, nearest) == 0 ? 0 : (nearest - within) / fmax(within, nearest);
}

pk_status pk_silhouette(pk_context *context, const pk_points *points, const int32_t *labels, uint64_t seed,
                        double *silhouette) {
    int count = (int)PK_MIN(points->count, SAMPLE);
    member *members = PK_HOST_SCRATCH(context, member, count);
    double *scores = PK_HOST_SCRATCH(context, double, count), sum = 0;
    PK_TRY(context->status);
    for (int i = 0; i < count; i++) {
        int64_t first = points->count * i / count,
                end = points->count * (i + 1) / count; /* one row from each stretch */
        int32_t row = (int32_t)(first + (int64_t)random_below(seed, 0, (uint64_t)i, (uint64_t)(end - first)));
        members[i] = (member){labels[row], row};
    }
    qsort(members, (size_t)count, sizeof *members, by_label);
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)count *count / 16))
    for (int i = 0; i < count; i++) scores[i] = score(points, members, count, members[i]);
    for (int i = 0; i < count; i++) sum += scores[i];
    *silhouette = sum / count;
    return PK_OK;
}
