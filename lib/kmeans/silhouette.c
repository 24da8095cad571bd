/* Rousseeuw's silhouette: how much nearer a point is, on average, to its own cluster than to the next best. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/parts/sampling.h"
#include "kmeans/results.h"

enum { SAMPLE = 4000 };

typedef struct {
    int32_t label, row;
} member;

static int by_label(const void *left, const void *right) {
    const member *a = left;
    const member *b = right;
    return a->label != b->label ? a->label - b->label : a->row - b->row;
}

/* The members are sorted by label. A point that is alone in its cluster, or has no other cluster, scores 0. */
static double score(const pk_points *points, const member *members, int count, member own) {
    double within = -1;        /* mean distance to the rest of its own cluster */
    double nearest = INFINITY; /* the least such mean to another cluster */
    for (int first = 0, end = 0; first < count; first = end) {
        double sum = 0;
        for (; end < count && members[end].label == members[first].label; end++)
            sum += sqrt(pk_wide_distance2(points, own.row, points, members[end].row));
        if (members[first].label != own.label)
            nearest = fmin(nearest, sum / (end - first));
        else if (end - first > 1)
            within = sum / (end - first - 1);
    }
    if (within < 0 || isinf(nearest) || fmax(within, nearest) == 0) return 0;
    return (nearest - within) / fmax(within, nearest);
}

/* One row from each of so many stretches. */
static pk_status pick_sample(pk_engine *engine, const pk_fit *fit, int count, pk_picking *picking) {
    int64_t *rows = PK_HOST_SCRATCH(engine->context, int64_t, count);
    int64_t total = engine->data.total;
    PK_TRY(pk_start_picking(engine->context, &engine->shape, rows, count, picking));
    for (int i = 0; i < count; i++) {
        int64_t first = total * i / count;
        int64_t end = total * (i + 1) / count;
        rows[i] = first + (int64_t)random_below(engine->options->seed, 0, (uint64_t)i, (uint64_t)(end - first));
    }
    PK_TRY(engine->ops->each_labelled(engine, fit, true, pk_pick_from, picking));
    return pk_end_picking(engine->context, &engine->shape, picking);
}

pk_status pk_silhouette(pk_engine *engine, const pk_fit *fit, double *silhouette) {
    pk_context *context = engine->context;
    int count = (int)PK_MIN(engine->data.total, SAMPLE);
    member *members = PK_HOST_SCRATCH(context, member, count);
    double *scores = PK_HOST_SCRATCH(context, double, count);
    double sum = 0;
    pk_picking picking;
    PK_TRY(pick_sample(engine, fit, count, &picking));
    pk_points points = pk_packed_points(picking.points, count, engine->shape.dims, engine->shape.type);
    for (int i = 0; i < count; i++) members[i] = (member){(int32_t)picking.labels[i], i};
    qsort(members, (size_t)count, sizeof *members, by_label);
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)count *count / 16))
    for (int i = 0; i < count; i++) scores[i] = score(&points, members, count, members[i]);
    for (int i = 0; i < count; i++) sum += scores[i];
    *silhouette = sum / count;
    return PK_OK;
}
