/* kdtree-query: finds the neighbours of each query among the points, and writes a line about them. */
#include <math.h>

#include "common/catalogue.h"
#include "groups.h"
#include "inputs.h"
#include "points.h"
#include "queries.h"
#include "search_plan.h"

/* A guess at the time that one core would take. A tree prunes less with each dimension, until it is no better than
 * comparing a query with every point. */
static double core_seconds(const pk_points *points, int64_t queries, int32_t k) {
    double by_tree = (1.1e-6 + 1.8e-7 * k) * pow(1.8, fmax(points->dims - 3, 0));
    double by_all_points = 5e-10 * (double)points->count * points->dims + 1e-7;
    double building = 4e-7 * (double)points->count;
    return building + fmin(by_tree, by_all_points) * (double)queries;
}

static void open_files(query_job *job) {
    run_state *run = job->run;
    settings *asked = &job->asked;
    claim_input(run, asked->points_path, NULL);
    claim_input(run, asked->queries_path, NULL);
    if (asked->catalogue_path) job->catalogue = open_catalogue(run, asked->catalogue_path);
    output *file = open_main_output(run);
    job->search = (search){.run = run,
                           .asked = asked,
                           .points_name = name_of_input(asked->points_path),
                           .queries_name = name_of_input(asked->self ? asked->points_path : asked->queries_path),
                           .print = {.asked = asked, .file = file, .appended.file = file}};
    open_inputs(job);
    job->search.options = asked->options;
}

static void report_search(const query_job *job) {
    static const char *const sources[] = {
        [PK_IMPORTED_TREE] = "imported", [PK_BUILT_TREE] = "built", [PK_FOREST] = "forest"};
    run_state *run = job->run;
    report_problem(run, job->search.print.points.count, job->shape.dims);
    report_text(&run->report, "path", pk_last_path(run->device));
    report_integer(&run->report, "queries", job->search.answered);
    if (!job->asked.radius_alone) report_integer(&run->report, "k", job->asked.options.k);
    if (has_field(&job->asked.fields, GROUP)) report_integer(&run->report, "groups", job->group_count);
    report_text(&run->report, "tree", sources[job->search.plan.source]);
}

int main(int count, char **arguments) {
    query_job job = {0};
    run_state *run = parse_settings(&job.asked, count, arguments);
    job.run = run;
    return_freed_memory(run);

    open_files(&job);
    expect_work(run, core_seconds(&job.shape, job.query_estimate, job.asked.options.k));
    take_points(&job);
    choose_precision(&job);

    choose_device(run, core_seconds(&job.search.print.points, expected_queries(&job), job.asked.options.k));
    find_groups(&job);
    if (needs_search(&job.asked)) plant_tree(&job);
    answer_queries(&job);

    close_points(&job);
    close_queries(&job);
    close_groups(&job);
    report_search(&job);
    free_settings(&job.asked);
    return finish_run(run);
}
