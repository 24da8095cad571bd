/* Builds or imports the tree, or creates the forest. */
#include "trees.h"

#include <stdlib.h>

#include "search_plan.h"

/* Points that come from a feed are held only until the tree has its own copy. */
static pk_status build_tree(search *job) {
    pk_points points = job->print.points;
    void *fetched = NULL;
    if (job->feed) {
        points.stride = (size_t)points.dims * pk_type_size(points.type); /* a feed packs them */
        fetched = allocate((size_t)points.count, points.stride);
        points.data = fetched;
        const char *fault = job->feed->fetch(job->feed->user, 0, points.count, fetched);
        if (fault) {
            free(fetched);
            fail(EXIT_BAD_INPUT, "%s", fault);
        }
    }
    reusable directions = {0};
    points = points_to_search(job->run, metric_of(job), &points, &directions);
    pk_status status = pk_tree_build(job->run->device, &points, &job->plan.build, &job->tree);
    free(directions.data);
    free(fetched);
    return status;
}

static pk_status make_tree_or_forest(search *job) {
    pk_tree_destroy(job->tree);
    job->tree = NULL;
    if (job->plan.source == PK_IMPORTED_TREE)
        return pk_tree_import_as(job->run->device, stored_tree(job), job->print.points.type, &job->tree);
    if (job->plan.source == PK_BUILT_TREE) return build_tree(job);
    const pk_feed *searched = pk_feed_directions(metric_of(job), job->feed, &job->directions);
    return pk_forest_create(job->run->device, searched, &job->forest);
}

/* The plan counts on the room that the library's scratch had. */
void give_back_scratch(const search *job) {
    if (!job->run->memory_cap || job->run->device != job->run->host || job->forest) return;
    pk_release_scratch(job->run->host);
}

/* ---- Copies on a GPU, which spare every batch of queries an upload of all the points ---- */

void release_copies(search *job) {
    if (!job->copies_device) return;
    pk_release(job->copies_device, job->points_copy);
    job->points_copy = NULL;
    for (int i = 0; i < MOST_FIELDS; i++) {
        pk_release(job->copies_device, job->value_copies[i]);
        job->value_copies[i] = NULL;
    }
    job->copies_device = NULL;
}

static pk_status copy_to(pk_context *device, const void *data, size_t bytes, void **copy) {
    pk_status status = pk_allocate(device, bytes, copy);
    return status == PK_OK ? pk_copy(device, *copy, data, bytes) : status;
}

/* Figures of lists that are printed are worked out on the host, and need none. */
static pk_status make_copies(search *job, pk_context *device) {
    const field_list *fields = &job->asked->fields;
    const pk_points *points = &job->print.points;
    if (device == job->run->host || (fields->sources & PER_NEIGHBOUR) || points->count == 0) return PK_OK;
    job->copies_device = device;
    size_t count = (size_t)points->count;
    pk_status status = PK_OK;
    if (fields->sources & OF_SHAPES) status = copy_to(device, points->data, count * points->stride, &job->points_copy);
    for (int i = 0; status == PK_OK && i < fields->count; i++)
        if (fields->items[i].column)
            status = copy_to(device, job->print.values[i].numbers, count * sizeof(double), &job->value_copies[i]);
    return status;
}

/* ---- Beginning ---- */

typedef struct {
    search *job;
    bool may_decline, has_declined;
} tree_attempt;

static pk_status attempt_tree(pk_context *device, void *argument) {
    tree_attempt *attempt = argument;
    attempt->job->tree_device = device;
    release_copies(attempt->job);
    pk_status status = make_tree_or_forest(attempt->job);
    if (status == PK_OK) status = make_copies(attempt->job, device);
    give_back_scratch(attempt->job);
    attempt->has_declined = status == PK_NO_MEMORY && attempt->may_decline;
    return attempt->has_declined ? PK_OK : status;
}

bool begin_search(search *job, bool may_decline) {
    begin_phase(job->run, "build");
    tree_attempt attempt = {.job = job, .may_decline = may_decline};
    compute(job->run, attempt_tree, &attempt, job->points_name);
    if (attempt.has_declined) return false;
    plan_batches(job);
    if (!job->asked->radius_alone) require_room_for_answers(job, job->options.k);
    return true;
}
