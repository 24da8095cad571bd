/* Looks for the usual reasons why clusters disappoint. */
#include "advice.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLED_ROWS = 2048 };
static const double DOMINANT_SHARE = 0.95;

/* Positions share a unit, however long and thin their cloud is. */
static bool may_mix_units(const clustering *job) {
    const axis_names *axes = &job->axes;
    if (!axes->names || axes->dims < 2 || pk_reader_longitude(job->input) >= 0) return false;
    for (int axis = 0; axis < axes->dims; axis++)
        if (choice_place("x|y|z|X|Y|Z", axes->names[axis]) < 0) return true;
    return false;
}

/* Sums of squared deviations, by Welford's method, over rows that are spread evenly through the input. */
static void sample_spreads(clustering *job, double *spreads) {
    const pk_points *points = &job->points;
    int64_t samples = least(points->count, MOST_SAMPLED_ROWS);
    double *means = allocate((size_t)points->dims, sizeof *means);
    void *fetched = allocate(1, points->stride);
    for (int64_t i = 0; i < samples; i++) {
        int64_t row = (int64_t)((double)i / (double)samples * (double)points->count + 0.5);
        if (job->is_shared) fetch_rows(&job->shared, row, 1, fetched);
        const void *point = job->is_shared ? fetched : point_at(points, row);
        for (int axis = 0; axis < points->dims; axis++) {
            double offset = number_at(point, points->type, axis) - means[axis];
            means[axis] += offset / (double)(i + 1);
            spreads[axis] += offset * offset * (double)i / (double)(i + 1);
        }
    }
    free(fetched);
    free(means);
}

void note_dominant_column(clustering *job) {
    bool is_plain = !is_scaled(job) && is_euclidean(&job->asked.distance);
    if (job->run->rank > 0 || job->run->quiet || !is_plain || !may_mix_units(job)) return;
    double *spreads = allocate((size_t)job->points.dims, sizeof *spreads);
    sample_spreads(job, spreads);
    double total = 0;
    int widest = 0;
    int varying = 0;
    for (int axis = 0; axis < job->points.dims; axis++) {
        total += spreads[axis];
        varying += spreads[axis] > 0;
        if (spreads[axis] > spreads[widest]) widest = axis;
    }
    if (varying > 1 && spreads[widest] >= DOMINANT_SHARE * total)
        note(job->run,
             "the column '%.40s' holds %.0f%% of the variance, so it decides the clusters; if the columns have "
             "different units, say --standardize",
             job->axes.names[widest], floor(100 * spreads[widest] / total));
    free(spreads);
}

void note_shortcomings(const clustering *job) {
    const pk_kmeans_result *result = &job->result;
    int32_t k = job->options.k;
    int32_t filled = 0;
    for (int32_t c = 0; c < k; c++) filled += result->sizes[c] > 0;
    if (filled < k && result->sse == 0)
        note(job->run, "only %d distinct point%s for %d clusters, so some are empty", filled, filled == 1 ? "" : "s",
             k);
    if (!result->converged)
        note(job->run, "not converged after %d iteration%s; --max-iter allows more", result->iterations,
             result->iterations == 1 ? "" : "s");
}
