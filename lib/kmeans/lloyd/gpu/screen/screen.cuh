/* The path "screen" on the GPU, for many dimensions: tensor cores rule out nearly all centres, and the labels are still
 * exactly those of comparing every distance.
 *
 * |x - c|^2 = |x|^2 - 2 (x.c - |c|^2 / 2), and |x|^2 is the same for all centres. So the nearest centre is the one with
 * the highest score, x.c - |c|^2 / 2, and the scores of many points and centres are a matrix product. The tile product
 * of space/tensor/ makes that many times faster than distances, but in float16. So each vector's rounding error is
 * measured, and a score is trusted only as far as those errors allow.
 *
 * The points are rounded once, about origins that lie among them (origins.cuh). Then a round is these steps:
 *
 *     measure_drifts       drifts.cuh          how far each centre has moved
 *     round_centres        rounding.cuh        for each origin
 *     list_unsure          lists.cuh           the points whose label may have changed
 *     pk_find_leaders      product_gpu.cu      the two best scores of each of those
 *     list_doubts          lists.cuh           a best score that leads by more than rounding could explain gives the
 *                                              label, and any other point is a doubt
 *     pk_find_candidates   product_gpu.cu      the centres that score near each doubt's best
 *     resolve_doubts       recheck.cuh         the exact distances of those
 *     settle_labels        running_sums.cuh    moves the points whose label changed between the clusters' sums
 *
 * So each stage takes fewer points than the one before: all of them, the unsure ones, and the doubts among those.
 * Read state.cuh first, for the arrays. rounding.cuh and bounds.cuh have the proof. */
#pragma once

#include "kmeans/lloyd/gpu/all_pairs.cuh"
#include "kmeans/lloyd/gpu/screen/drifts.cuh"
#include "kmeans/lloyd/gpu/screen/lists.cuh"
#include "kmeans/lloyd/gpu/screen/origins.cuh"
#include "kmeans/lloyd/gpu/screen/recheck.cuh"
#include "kmeans/lloyd/gpu/screen/rounding.cuh"

enum {
    LEAST_CANDIDATES = 4,
    MOST_CANDIDATES = 128,
    PAIR_COST = 8 /* of an exact distance by itself, in those of a point that meets all the centres */
};

static gpu_screen *screen_of(const pk_kmeans_job *job) { return (gpu_screen *)job->state; }
static screened_job with_screen(const pk_kmeans_job *job) { return {*job, *screen_of(job)}; }

static void take_centre_arrays(pk_context *context, const pk_kmeans_job *job, gpu_screen *screen) {
    size_t tiles = (size_t)screen->origins.count * tiles_of_centres(job->k);
    screen->previous = PK_SCRATCH(context, real, (size_t)job->k * job->points.dims);
    screen->drifts = PK_SCRATCH(context, real, job->k);
    screen->order = PK_SCRATCH(context, int32_t, job->k);
    screen->centre_tiles = PK_SCRATCH(context, tile_step, tiles * screen->steps);
    screen->rounded_centres = PK_SCRATCH(context, rounded_centre, tiles * TILE_ROWS);
}

static void take_point_arrays(pk_context *context, const pk_kmeans_job *job, gpu_screen *screen) {
    size_t slots = (size_t)screen->bands * BAND_ROWS;
    size_t all_bands = (size_t)screen->bands + screen->gathered_bands;
    /* A point's candidates take no more memory than its coordinates. */
    int32_t worthwhile = PK_MIN(PK_MIN(job->k / PAIR_COST, job->points.dims), MOST_CANDIDATES);
    screen->most_candidates = PK_MAX(worthwhile, LEAST_CANDIDATES);
    screen->point_tiles = PK_SCRATCH(context, tile_step, all_bands * BAND_TILES * screen->steps);
    screen->gathered = PK_SCRATCH(context, int32_t, (size_t)screen->gathered_bands * BAND_ROWS);
    screen->strips = PK_SCRATCH(context, tile_strip, all_bands * MOST_PARTS);
    screen->rounded_points = PK_SCRATCH(context, rounded_point, slots);
    screen->standings = PK_SCRATCH(context, standing, slots);
    screen->scorings = PK_SCRATCH(context, scoring, slots);
    screen->queries = PK_SCRATCH(context, uint32_t, slots);
    screen->found = PK_SCRATCH(context, leaders, query_rows(*screen) * first_pass_parts(*screen));
    screen->candidate_counts = PK_SCRATCH(context, int32_t, slots);
    screen->candidates = PK_SCRATCH(context, uint32_t, slots * screen->most_candidates);
    screen->crowded = PK_SCRATCH(context, int32_t, slots);
}

static pk_status prepare_screen(pk_context *context, pk_kmeans_job *job) {
    gpu_screen *screen = PK_HOST_SCRATCH(context, gpu_screen, 1);
    PK_TRY(context->status);
    *screen = {};
    job->state = screen;
    screen->steps = steps_for(job->points.dims);
    PK_TRY(lay_out_points(context, job, screen));
    PK_TRY(prepare_running_sums(context, job, &screen->changes));
    take_centre_arrays(context, job, screen);
    take_point_arrays(context, job, screen);
    screen->counts = PK_SCRATCH(context, round_counts, 2);
    PK_TRY(context->status);
    screen->next_counts = screen->counts + 1;
    PK_TRY(pk_fill(context, screen->counts, 0, sizeof *screen->counts));
    PK_TRY(pk_fill(context, screen->previous, 0, (size_t)job->k * job->points.dims * sizeof(real)));
    return launch(context, round_all_points, {(int64_t)screen->bands * BAND_TILES, ROUNDING_THREADS}, with_screen(job));
}

/* Rounds the points that have been gathered for a pass, and describes that. */
static pk_status begin_pass(pk_context *context, const screened_job &job, pass_counts *counts, screen_pass *pass) {
    const gpu_screen &screen = job.screen;
    *pass = {{screen.point_tiles, screen.centre_tiles, screen.steps}, counts, screen.strips};
    launch_shape per_tile = {(int64_t)screen.gathered_bands * BAND_TILES, ROUNDING_THREADS};
    return launch(context, round_gathered_points, early(filling_card(context, per_tile, 4)), job, counts);
}

static pk_status score_unsure(pk_context *context, const screened_job &job) {
    first_pass pass = {{},
                       tiles_of_centres(job.k),
                       tiles_of_part(job.k, first_pass_parts(job.screen)),
                       query_rows(job.screen),
                       job.screen.found};
    PK_TRY(launch(context, list_unsure, early({job.screen.stretch_count, STRETCH_THREADS}), job));
    PK_TRY(begin_pass(context, job, &job.screen.counts->first, &pass));
    return pk_find_leaders(context, &pass);
}

static pk_status settle_doubts(pk_context *context, const screened_job &job) {
    const gpu_screen &screen = job.screen;
    second_pass pass = {{},
                        (uint32_t)screen.bands * BAND_ROWS,
                        screen.gathered,
                        screen.standings,
                        screen.most_candidates,
                        screen.candidate_counts,
                        screen.candidates,
                        screen.crowded,
                        &screen.counts->crowded};
    PK_TRY(launch(context, list_doubts, early({screen.stretch_count, STRETCH_THREADS}), job));
    PK_TRY(begin_pass(context, job, &screen.counts->second, &pass));
    PK_TRY(pk_find_candidates(context, &pass));
    launch_shape per_batch = filling_card(context, {(int64_t)screen.bands * (BAND_ROWS / WARP), PAIR_THREADS}, 8);
    per_batch.blocks |= 1; /* see resolve_doubts() */
    PK_TRY(launch(context, thin_crowds, early(per_batch), job));
    return launch(context, resolve_doubts, early(per_batch), job);
}

static pk_status assign_by_screen(pk_context *context, const pk_kmeans_job *job) {
    screened_job screened = with_screen(job);
    gpu_screen *screen = screen_of(job);
    screen->counts = screened.screen.next_counts;
    screen->next_counts = screened.screen.counts;
    launch_shape per_centre_tile = {(int64_t)screen->origins.count * tiles_of_centres(job->k), ROUNDING_THREADS};
    launch_shape per_point = {divide_up(job->points.count, PAIR_THREADS), PAIR_THREADS};
    PK_TRY(launch(context, measure_drifts, early({divide_up(job->k, DRIFT_THREADS / WARP), DRIFT_THREADS}), screened));
    PK_TRY(launch(context, round_centres, early(per_centre_tile), screened));
    PK_TRY(score_unsure(context, screened));
    PK_TRY(settle_doubts(context, screened));
    PK_TRY(settle_labels(context, job, screen->changes));
    return launch(context, measure_error, early(filling_card(context, per_point, 8)), *job);
}

static const gpu_path SCREEN_PATH = {prepare_screen, NULL, assign_by_screen, move_to_means, NULL};
