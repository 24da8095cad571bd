/* Why the screen is exact: what a point's scores prove, and for how long.
 *
 * No score is below the true one (rounding.cuh), and the best is above it by at most twice the pair's allowance. A true
 * score is (|x|^2 - distance^2) / 2. The distance that decides a label is itself rounded, which is counted too. */
#pragma once

#include "kmeans/lloyd/gpu/screen/rounding.cuh"

/* Where the two best scores tie, the first pass may name a centre that has neither. This stands for any that can have
 * such a score: one of length l scores below about |x| l - l^2 / 2, and its error is at most twice the usual. */
PK_DEVICE rounded_centre any_centre_scoring(float score, rounded_point point, int dims) {
    if (score < FAR_BIAS / 2) return {0, 0, INFINITY};
    float slope = sqrtf(point.length2) + 5 * point.allowance + 0x1p-6F;
    float length = 1.1F * (slope + sqrtf(slope * slope - 2 * fminf(score, 0)));
    return {0, 3 * length, (2 * (float)tensor_noise(dims) + 0x1p-10F) * length * length};
}

/* The relative and the absolute error of a deciding squared distance, and of the arithmetic here. */
PK_DEVICE float distance_rounding(const screened_job &job) {
    return fmaxf((float)distance_noise(job.points.dims), 0x1p-20F);
}

PK_DEVICE float scaled_underflow(const screened_job &job, real scale) {
    return (float)(distance_underflow(job.points.dims) * scale * scale);
}

/* Every centre with at most this score is at least so far away, as the deciding distance has it. */
PK_DEVICE float distance_below(const screened_job &job, float score, rounded_point point) {
    float length2 = point.length2 * (1 - (float)tensor_noise(job.points.dims));
    return sqrtf(fmaxf(length2 - 2 * score, 0)) * (1 - 2 * distance_rounding(job));
}

/* A centre whose true score is at least this is at most so far away, squared. */
PK_DEVICE float distance2_above(const screened_job &job, float score, rounded_point point) {
    return fmaxf(point.length2 * (1 + (float)tensor_noise(job.points.dims)) - 2 * score, 0);
}

/* By how much a centre whose true score is at least `own` leads all that score at most `rival`. */
PK_DEVICE float lead_over(const screened_job &job, float own, float rival, rounded_point point, real scale) {
    return distance_below(job, rival, point) - sqrtf(distance2_above(job, own, point)) -
           2 * sqrtf(scaled_underflow(job, scale));
}

/* The lead is that of the best centre, and is 0 unless the second best scores below the floor. */
PK_DEVICE standing judge_scores(const screened_job &job, leaders top, rounded_point point, rounded_centre centre,
                                real scale) {
    if (are_tied(top)) centre = any_centre_scoring(top.best, point, job.points.dims);
    float least_score = top.best - 1.01F * (2 * point.allowance * centre.allowance + centre.spare);
    float floor = least_score - distance_rounding(job) * distance2_above(job, least_score, point) -
                  2 * scaled_underflow(job, scale);
    /* A stray point or a far centre proves nothing. */
    if (!(floor > -INFINITY)) return {0, 0, -INFINITY};
    if (top.second >= floor) return {0, 0, floor};
    float lead = lead_over(job, least_score, top.second, point, scale);
    return {lead, lead, floor};
}

/* A drift in an origin's units, never too short. */
PK_DEVICE float scaled_drift(real drift, real scale) {
    return drift == 0 ? 0 : 1.001F * (float)(drift * scale) + 0x1p-100F;
}

/* The floor once the point's own centre may have moved away by so much: half the rise of its squared distance lower. */
PK_DEVICE float floor_after_drift(const screened_job &job, float floor, rounded_point point, float drift) {
    return __fsub_rd(floor, 1.01F * drift * (sqrtf(distance2_above(job, floor, point)) + drift / 2));
}
