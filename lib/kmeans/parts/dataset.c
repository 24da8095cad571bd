/* Going through a dataset a part at a time. A second thread, with a context and a stream of its own, makes one part
 * ready while the other is worked on. */
#include "kmeans/parts/dataset.h"

#include <pthread.h>
#include <semaphore.h>

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/scaling.h"

/* Room for one part. */
typedef struct {
    pk_part part;
    char *rows;      /* as fetched from a feed */
    char *on_device; /* on a GPU, their copy there */
    double *weights;
    pk_status status;
} slot;

/* Two slots, which the loading thread fills and the calling thread visits in turn. */
typedef struct {
    const pk_dataset *data;
    pk_context *helper;
    slot slots[2];
    int64_t parts, next_row;
    sem_t free_slots, ready_slots;
    bool abandoned; /* the visits have ended, perhaps by a failure, so the loader must stop */
} pipeline;

/* Takes the weights out of fetched rows, and leaves the points packed. */
static pk_status fetch(pk_context *context, const pk_dataset *data, int64_t first, int64_t count, slot *into) {
    const pk_feed *feed = data->feed;
    const char *fault = feed->fetch(feed->user, first, count, into->rows);
    if (fault) return pk_fail(context, PK_IO_ERROR, "%s", fault);
    pk_points *points = &into->part.points;
    *points = pk_packed_points(into->rows, count, data->points.dims, data->points.type);
    into->part.weights = into->weights;
    if (!feed->weighted) return PK_OK;

    pk_points fetched = pk_packed_points(into->rows, count, points->dims + 1, points->type);
    int64_t kept = 0;
    for (int64_t row = 0; row < count; row++) {
        double weight = coordinate_of(&fetched, row, points->dims);
        if (weight == 0 && data->weighty_only) continue;
        memmove(into->rows + (size_t)kept * points->stride, point_address(&fetched, row), points->stride);
        into->weights[kept++] = weight;
    }
    points->count = kept;
    return PK_OK;
}

static pk_status make_slot(pk_context *context, const pk_dataset *data, int64_t rows, bool staged, slot *made) {
    size_t bytes = pk_bytes_of_point(&data->points);
    if (data->feed || data->thinning.step) {
        size_t row_bytes = bytes + (pk_has_weights(data) ? pk_type_size(data->points.type) : 0);
        made->rows = context->device == PK_CPU ? pk_scratch(context, (size_t)rows, row_bytes)
                                               : pk_host_scratch(context, (size_t)rows, row_bytes);
        if (pk_has_weights(data)) made->weights = PK_HOST_SCRATCH(context, double, rows);
    }
    if (staged && context->device == PK_GPU) made->on_device = pk_scratch(context, (size_t)rows, bytes);
    return context->status;
}

pk_status pk_fetch_all(pk_context *context, pk_dataset *data) {
    slot all = {0};
    PK_TRY(make_slot(context, data, data->points.count, false, &all));
    if (data->points.count) PK_TRY(fetch(context, data, 0, data->points.count, &all));
    data->points = pk_packed_points(all.rows, data->points.count, data->points.dims, data->points.type);
    data->weights = all.weights;
    data->feed = NULL;
    return PK_OK;
}

/* Packs the rows of the slot's part that are in the sample into the slot, where they may have been already. */
static void thin_out(pk_thinning thinning, slot *into) {
    pk_part all = into->part;
    int64_t first = sampled_before(thinning, all.first);
    int64_t count = sampled_before(thinning, all.first + all.points.count) - first;
    pk_points kept = pk_packed_points(into->rows, count, all.points.dims, all.points.type);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = sampled_row(thinning, first + i) - all.first;
        memmove(into->rows + (size_t)i * kept.stride, point_address(&all.points, row), kept.stride);
        if (all.weights) into->weights[i] = all.weights[row];
    }
    into->part = (pk_part){kept, .weights = into->weights, .first = first};
}

/* Makes a part ready in its slot: fetched, scaled and, if there is room for that, on the device. */
static pk_status load(pipeline *line, int64_t index) {
    const pk_dataset *data = line->data;
    slot *into = &line->slots[index % 2];
    pk_part *part = &into->part;
    int64_t first = index * data->part_rows;
    int64_t count = PK_MIN(data->part_rows, data->points.count - first);
    *part = (pk_part){data->points, .weights = data->weights ? data->weights + first : NULL, .first = line->next_row};
    if (data->feed) {
        PK_TRY(fetch(line->helper, data, first, count, into));
        PK_TRY(pk_transform(line->helper, data->scales, data->cosine, "point", part->first, &part->points, into->rows));
    } else {
        part->points.data = point_address(&data->points, first);
        part->points.count = count;
    }
    line->next_row += part->points.count;
    if (data->thinning.step) thin_out(data->thinning, into);
    part->staged = part->points;
    if (!into->on_device || part->points.count == 0) return PK_OK;
    part->staged = pk_packed_points(into->on_device, part->points.count, part->points.dims, part->points.type);
    PK_TRY(line->helper->ops->copy_rows(line->helper, into->on_device, part->points.data, part->points.stride,
                                        part->staged.stride, (size_t)part->points.count));
    return line->helper->ops->wait(line->helper);
}

static void take(sem_t *slots) {
    while (sem_wait(slots) != 0) continue; /* a signal interrupts it */
}

/* The loading thread. After a failure it still hands over each slot, with that status. */
static void *load_all(void *argument) {
    pipeline *line = argument;
    pk_status entered = pk_enter(line->helper);
    pk_status status = entered;
    for (int64_t index = 0; index < line->parts; index++) {
        take(&line->free_slots);
        if (__atomic_load_n(&line->abandoned, __ATOMIC_RELAXED)) break;
        if (status == PK_OK) status = load(line, index);
        line->slots[index % 2].status = status;
        sem_post(&line->ready_slots);
    }
    if (entered == PK_OK) pk_leave(line->helper, status);
    return NULL;
}

static pk_status visit_one(pk_context *context, const pk_part *part, pk_part_visitor *visit, void *argument) {
    size_t mark = pk_scratch_mark(context);
    if (part->points.count) PK_TRY(visit(part, argument));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status visit_all(pk_context *context, pipeline *line, pk_part_visitor *visit, void *argument) {
    for (int64_t index = 0; index < line->parts; index++) {
        slot *ready = &line->slots[index % 2];
        take(&line->ready_slots);
        if (ready->status != PK_OK) return pk_fail(context, ready->status, "%s", line->helper->message);
        PK_TRY(visit_one(context, &ready->part, visit, argument));
        PK_TRY(context->ops->wait(context));
        sem_post(&line->free_slots);
    }
    return PK_OK;
}

pk_status pk_each_part(pk_context *context, const pk_dataset *data, bool staged, pk_part_visitor *visit,
                       void *argument) {
    if (pk_is_one_part(data))
        return visit_one(context, &(pk_part){data->points, data->points, data->weights, data->first}, visit, argument);
    size_t mark = pk_scratch_mark(context);
    pipeline line = {data, .parts = divide_up(data->points.count, data->part_rows), .next_row = data->first};
    for (int i = 0; i < 2; i++) PK_TRY(make_slot(context, data, data->part_rows, staged, &line.slots[i]));
    PK_TRY(pk_helper_of(context, &line.helper));
    PK_TRY(context->ops->wait(context)); /* the slots may have been scratch that is still in use */

    pthread_t loader;
    sem_init(&line.free_slots, 0, 2);
    sem_init(&line.ready_slots, 0, 0);
    if (pthread_create(&loader, NULL, load_all, &line) != 0)
        return pk_fail(context, PK_NO_MEMORY, "not enough memory for a thread");
    pk_status status = visit_all(context, &line, visit, argument);
    __atomic_store_n(&line.abandoned, true, __ATOMIC_RELAXED);
    sem_post(&line.free_slots);
    pthread_join(loader, NULL);
    sem_destroy(&line.free_slots);
    sem_destroy(&line.ready_slots);
    pk_scratch_rewind(context, mark);
    return status;
}

pk_status pk_each_part_in_turn(pk_context *context, const pk_dataset *data, pk_part_visitor *visit, void *state,
                               size_t bytes) {
    for (int rank = 0; rank < pk_ranks(context); rank++) {
        if (rank == pk_rank(context)) PK_TRY(pk_each_part(context, data, false, visit, state));
        PK_TRY(pk_team_pass(context, rank, PK_EVERY_RANK, state, bytes));
    }
    return PK_OK;
}
