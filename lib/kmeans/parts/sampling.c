/* Taking some of a dataset's rows: a sample, those that have weight, or some by number. */
#include "kmeans/parts/sampling.h"

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/plan.h"
#include "kmeans/parts/scaling.h"
#include "kmeans/parts/weights.h"

/* ---- Copies ---- */

/* A dataset with room for so many rows like those of `data`, and none yet. */
static pk_status start_copy(pk_context *context, const pk_dataset *data, int64_t count, pk_dataset *copy) {
    void *points = pk_host_scratch(context, (size_t)count, pk_bytes_of_point(&data->points));
    *copy = (pk_dataset){.points = pk_packed_points(points, 0, data->points.dims, data->points.type),
                         .weights = pk_has_weights(data) ? PK_HOST_SCRATCH(context, double, count) : NULL};
    return context->status;
}

static pk_status copy_weighty_rows(const pk_part *part, void *argument) {
    pk_dataset *copy = argument;
    for (int64_t row = 0; row < part->points.count; row++) {
        if (part->weights && part->weights[row] == 0) continue;
        int64_t place = copy->points.count++;
        memcpy((void *)point_address(&copy->points, place), point_address(&part->points, row), copy->points.stride);
        if (part->weights) ((double *)copy->weights)[place] = part->weights[row];
    }
    return PK_OK;
}

pk_status pk_take_weighty(pk_context *context, const pk_dataset *data, int64_t count, pk_dataset *weighty) {
    PK_TRY(start_copy(context, data, count, weighty));
    return pk_each_part(context, data, false, copy_weighty_rows, weighty);
}

/* ---- A sample ---- */

/* The points and weights are gathered where they lie, so those on a GPU never leave it. */
static pk_status gather_sample(pk_context *context, const pk_dataset *data, pk_thinning thinning, pk_dataset *sample) {
    int64_t first = sampled_before(thinning, data->first);
    int64_t count = sampled_before(thinning, data->first + data->points.count) - first;
    int64_t *rows = PK_HOST_SCRATCH(context, int64_t, count);
    PK_TRY(context->status);
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t i = 0; i < count; i++) rows[i] = sampled_row(thinning, first + i) - data->first;
    pk_points weights = pk_packed_points(data->weights, data->points.count, 1, PK_DOUBLE);
    pk_points gathered = weights;
    if (data->weights && count > 0) PK_TRY(pk_gather_points(context, &weights, rows, count, &gathered));
    *sample = (pk_dataset){.weights = gathered.data};
    return pk_gather_points(context, &data->points, rows, count, &sample->points);
}

/* Goes through the parts once, if this rank's share of the sample can be held whole. */
static pk_status sample_parts(pk_context *context, const pk_dataset *data, pk_thinning thinning, int32_t centres,
                              pk_dataset *sample) {
    pk_dataset thinned = *data;
    thinned.thinning = thinning;
    int64_t most_rows = data->points.count / thinning.step + 2;
    if (pk_fits_whole(context, centres, data, most_rows)) return pk_take_weighty(context, &thinned, most_rows, sample);
    *sample = thinned;
    return PK_OK;
}

pk_status pk_take_sample(pk_context *context, const pk_dataset *data, pk_thinning thinning, int32_t centres,
                         pk_dataset *sample) {
    if (pk_is_one_part(data))
        PK_TRY(gather_sample(context, data, thinning, sample));
    else
        PK_TRY(sample_parts(context, data, thinning, centres, sample));
    sample->total = sampled_before(thinning, data->total);
    if (!sample->thinning.step) sample->first = sampled_before(thinning, data->first);
    PK_TRY(pk_plan_split(context, centres, !pk_is_one_part(data), sample));
    if (sample->feed || sample->split == PK_WHOLE) return PK_OK;
    PK_TRY(pk_weights_on_host(context, sample));
    return pk_points_on_host(context, &sample->points, &sample->points);
}

/* ---- By number ---- */

/* The 64-bit words that so many points fill. */
static size_t point_words(const pk_points *shape, int64_t count) {
    return ((size_t)count * pk_bytes_of_point(shape) + 7) / 8;
}

pk_status pk_start_picking(pk_context *context, const pk_points *shape, const int64_t *rows, int64_t count,
                           pk_picking *picking) {
    *picking = (pk_picking){rows, count, pk_host_scratch(context, point_words(shape, count), 8),
                            PK_HOST_SCRATCH(context, int64_t, count)};
    return context->status;
}

pk_status pk_pick_from(const pk_part *part, const int32_t *labels, void *argument) {
    pk_picking *picking = argument;
    size_t bytes = pk_bytes_of_point(&part->points);
    for (int64_t i = 0; i < picking->count; i++) {
        int64_t row = picking->rows[i] - part->first;
        if (row < 0 || row >= part->points.count) continue;
        memcpy(picking->points + (size_t)i * bytes, point_address(&part->points, row), bytes);
        if (labels) picking->labels[i] = labels[row];
    }
    return PK_OK;
}

/* Only one rank has each row, and the others have zeros there, so a sum brings them together. */
pk_status pk_end_picking(pk_context *context, const pk_points *shape, pk_picking *picking) {
    PK_TRY(pk_all_sum(context, (int64_t *)picking->points, point_words(shape, picking->count)));
    return pk_all_sum(context, picking->labels, (size_t)picking->count);
}

static pk_status pick_without_labels(const pk_part *part, void *picking) { return pk_pick_from(part, NULL, picking); }

pk_status pk_pick_rows(pk_context *context, const pk_dataset *data, const int64_t *rows, int64_t count, void *points) {
    size_t mark = pk_scratch_mark(context);
    pk_picking picking;
    PK_TRY(pk_start_picking(context, &data->points, rows, count, &picking));
    PK_TRY(pk_each_part(context, data, false, pick_without_labels, &picking));
    PK_TRY(pk_end_picking(context, &data->points, &picking));
    memcpy(points, picking.points, (size_t)count * pk_bytes_of_point(&data->points));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}
