/* Has the library label the points: at once if they are held and it has room, and otherwise in parts or on ranks. */
#include "groups.h"

#include "common/catalogue.h"
#include "points.h"

typedef struct {
    query_job *job;
    int32_t *labels;
    int32_t *count; /* of groups, or NULL if nothing needs it */
} grouping;

static pk_status label_points(pk_context *device, void *argument) {
    const grouping *own = argument;
    query_job *job = own->job;
    const pk_search_options *options = &job->asked.options;
    if (!job->is_shared) {
        pk_status status =
            pk_find_groups(device, &job->search.print.points, options, &job->asked.groups, own->labels, own->count);
        if (status != PK_NO_MEMORY) return status;
    }
    job->search.plan.source = PK_FOREST;
    return pk_find_groups_feed(device, &share_of_points(job)->feed, options, &job->asked.groups, own->labels,
                               own->count);
}

static void write_groups(query_job *job, int32_t count) {
    axis_names axes = job->search.print.axes;
    catalogue_request request = {job->catalogue, "group", &axes, share_of_points(job), PK_CATALOGUE_INIT};
    request.groups.group_count = count;
    request.groups.labels = job->search.labels;
    request.groups.period = job->asked.options.period;
    request.groups.metric = job->asked.distance.metric;
    write_catalogue(job->run, &request);
}

void find_groups(query_job *job) {
    run_state *run = job->run;
    if (!has_field(&job->asked.fields, GROUP)) return;
    begin_phase(run, "search");
    /* The labels come from the library's memory, so that it plans its parts by what they leave. */
    size_t held = run->rank == 0 ? (size_t)job->search.print.points.count : 0;
    require_memory(run, (double)held * 2 * sizeof(int32_t), "a label for each point");
    void *labels = NULL;
    check(run, pk_allocate(run->host, held * sizeof(int32_t), &labels), run->host, NULL);
    job->search.labels = labels;
    bool needs_count = job->catalogue || run->report_path || run->verbose;
    job->search.plan.source = PK_BUILT_TREE;
    compute(run, label_points, &(grouping){job, labels, needs_count ? &job->group_count : NULL},
            job->search.points_name);
    pk_release_scratch(run->device);
    if (job->catalogue) write_groups(job, job->group_count);
}

void close_groups(query_job *job) { pk_release(job->run->host, (void *)job->search.labels); }
