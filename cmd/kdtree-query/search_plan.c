/* Describes kdtree-query's job to the library, which plans its memory. */
#include "search_plan.h"

#include <malloc.h>
#include <math.h>

/* Once malloc has seen a large array freed, it keeps such arrays resident for reuse, unless its threshold is fixed. */
void return_freed_memory(const run_state *run) {
    enum { LEAST_RETURNED_BYTES = 128 << 10 };
    if (run->memory_cap) mallopt(M_MMAP_THRESHOLD, LEAST_RETURNED_BYTES);
}

/* The values that are printed for each neighbour in the place of its row. */
static int32_t printed_values(const printer *print) {
    int32_t values = has_field(&print->asked->fields, POINTS) ? print->points.dims : 0;
    bool repeats_rows = print->appends && print->asked->radius_alone && (print->asked->fields.sources & PER_NEIGHBOUR);
    if (repeats_rows) values += print->appended.dims + print->appended.kept.count;
    return values + print->payload.count;
}

/* A stored tree is of no use under another metric, because the directions get a tree of their own. */
static pk_search_job describe(const search *job) {
    const settings *asked = job->asked;
    pk_search_job described = PK_SEARCH_JOB_INIT;
    described.points = searched_shape(job);
    if (has_points_by_row(job)) described.points.data = job->print.points.data;
    described.image = is_euclidean(&asked->distance) ? stored_tree(job) : NULL;
    described.table = stored_tree(job) ? stored_tree(job)->table : job->print.table;
    described.options = &job->options;
    described.within = asked->radius_alone && !is_tallied(asked);
    described.values_per_answer = printed_values(&job->print);
    described.figures_per_query = asked->fields.figure_count;
    described.needs_one_tree = needs_all_points(asked);
    described.memory = job->run->memory_cap;
    return described;
}

double cap_for_tree(const search *job, const pk_points *points) {
    enum { CAP_PER_READ_BYTE = 4 }; /* a reader gets a quarter of the cap */
    pk_search_job described = describe(job);
    described.points = shape_to_search(metric_of(job), points);
    described.points.data = points->data;
    described.on_gpu = !job->run->choice.automatic && job->run->choice.options.device == PK_GPU;
    pk_search_plan plan = PK_SEARCH_PLAN_INIT;
    check(job->run, pk_plan_search(job->run->host, &described, &plan), job->run->host, NULL);
    double point_bytes = (double)points->count * points->dims * (double)pk_type_size(points->type);
    return fmax(plan.tree_memory, CAP_PER_READ_BYTE * point_bytes);
}

void plan_search(search *job, pk_type type) {
    pk_context *device = job->run->device;
    pk_search_job described = describe(job);
    if (metric_of(job)->kind != PK_GREAT_CIRCLE) described.points.type = type;
    job->plan = (pk_search_plan)PK_SEARCH_PLAN_INIT;
    check(job->run, pk_plan_search(device, &described, &job->plan), device, NULL);
}

void plan_batches(search *job) {
    pk_context *device = job->run->device;
    pk_search_job described = describe(job);
    check(job->run, pk_plan_batches(device, &described, &job->plan), device, NULL);
    /* Lists that stay on the device hold up no output, and the library cuts them into batches itself. */
    if (!(job->asked->fields.sources & PER_NEIGHBOUR)) job->plan.call_queries = job->plan.batch_queries;
    job->print.slice_answers = job->plan.slice_answers;
}

void require_room_for_answers(const search *job, int64_t neighbours) {
    if (!job->run->memory_cap) return;
    pk_context *device = job->run->device;
    pk_search_job described = describe(job);
    double needed = 0;
    check(job->run, pk_plan_list(device, &described, &job->plan, neighbours, &needed), device, NULL);
    require_memory(job->run, needed, "one query");
}
