/* Finding the bulk of a sample, and its tight clumps. */
#include "kmeans/lloyd/clumps.h"

#include <math.h>
#include <stdlib.h>

enum {
    OUTLIER_SHARE = 50, /* one point in so many may lie any distance from the bulk */
    MIDDLE_TRIES = 2,
    TIGHTNESS = 16 /* a clump is at least so many times narrower than it is far from origin 0 */
};

/* What lengths are scaled to. Points are of no use to the screen beyond 2^12, centres beyond 2^14, and the differences
 * between vectors below about 2^-9. */
static const double BULK_LENGTH = 0x1p2, BULK_LENGTH_FOR_CLUMP = 0x1p10, LEAST_SPREAD = 0x1p-4, LONGEST_RADIUS = 0x1p11;

typedef struct {
    const double *distances2;
    int size;
    double largest_scale;
    double bulk_radius;
    double from_mean2[CLUMP_SAMPLE]; /* each point's squared distance from origin 0 */
} sample;

static const double *distances_from(const sample *points, int point) {
    return points->distances2 + (size_t)point * (size_t)points->size;
}

/* The power of two that brings `length` to about `wanted`. */
static double scale_for(const sample *points, double length, double wanted) {
    return length > 0 ? fmin(ldexp(wanted, -ilogb(length) - 1), points->largest_scale) : 1;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The squared distance from one point within which all but the outliers lie; or all, if the rest are that point. */
static double reach2_of(const sample *points, int point) {
    double sorted[CLUMP_SAMPLE];
    memcpy(sorted, distances_from(points, point), (size_t)points->size * sizeof *sorted);
    qsort(sorted, (size_t)points->size, sizeof *sorted, compare_doubles);
    double reach2 = sorted[points->size - 1 - points->size / OUTLIER_SHARE];
    return reach2 > 0 ? reach2 : sorted[points->size - 1];
}

/* The bulk lies around whichever of a few points has the shortest reach, and so is no outlier itself. */
static void find_bulk(sample *points, pk_origin_plan *plan) {
    int middle = 0;
    double reach2 = INFINITY;
    for (int i = 0; i < MIDDLE_TRIES; i++) {
        int point = i * points->size / MIDDLE_TRIES;
        double own = reach2_of(points, point);
        if (own < reach2) middle = point;
        reach2 = fmin(reach2, own);
    }
    for (int i = 0; i < points->size; i++) plan->in_bulk[i] = distances_from(points, middle)[i] <= 4 * reach2;
    points->bulk_radius = sqrt(reach2);
    plan->scales[0] = scale_for(points, points->bulk_radius, BULK_LENGTH);
}

/* A point's squared distance from a mean is its average one from the members, less half of theirs from each other. */
static void measure_from_mean(sample *points, const bool *in_bulk) {
    int members = 0;
    double within = 0;
    for (int i = 0; i < points->size; i++) members += in_bulk[i];
    for (int i = 0; i < points->size; i++) {
        if (!in_bulk[i]) continue;
        for (int j = 0; j < points->size; j++) points->from_mean2[j] += distances_from(points, i)[j];
    }
    for (int i = 0; i < points->size; i++) within += in_bulk[i] ? points->from_mean2[i] / members : 0;
    for (int i = 0; i < points->size; i++)
        points->from_mean2[i] = fmax((points->from_mean2[i] - within / 2) / members, 0);
}

/* Makes a clump of the free points around this one, if there are enough. */
static void try_clump(const sample *points, int leader, int least_members, pk_origin_plan *plan) {
    const double *distances2 = distances_from(points, leader);
    double width2 = points->from_mean2[leader] / (TIGHTNESS * TIGHTNESS);
    int members = 0;
    for (int i = 0; i < points->size; i++) members += (distances2[i] < width2) & !plan->clumps[i];
    if (members < least_members) return;

    double spread2 = 0;
    int origin = plan->count++;
    for (int i = 0; i < points->size; i++) {
        if (!(distances2[i] < width2) || plan->clumps[i]) continue;
        plan->clumps[i] = (uint8_t)origin;
        spread2 = fmax(spread2, distances2[i]);
    }
    /* The bulk's centres stay in range, in case the clump has none of its own, unless that would blur the clump. */
    double around = fmax(points->bulk_radius, sqrt(points->from_mean2[leader]));
    double scale = scale_for(points, around, BULK_LENGTH_FOR_CLUMP);
    if (spread2 > 0) scale = fmax(scale, scale_for(points, sqrt(spread2), LEAST_SPREAD));
    double radius = fmin(2 * sqrt(width2), LONGEST_RADIUS / scale);
    plan->scales[origin] = scale;
    plan->radii2[origin] = radius * radius;
}

void pk_plan_origins(const double *distances2, int size, int least_members, int most_origins, double largest_scale,
                     pk_origin_plan *plan) {
    sample points = {.distances2 = distances2, .size = size, .largest_scale = largest_scale};
    *plan = (pk_origin_plan){.count = 1};
    find_bulk(&points, plan);
    measure_from_mean(&points, plan->in_bulk);
    for (int leader = 0; leader < size && plan->count < most_origins; leader++)
        if (!plan->clumps[leader]) try_clump(&points, leader, least_members, plan);
}
