/* The benchmark's rows for searches within a radius: counts, sorted lists and friends of friends. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

enum { TEN_MILLION = 10000000, SAMPLE = 16 };

typedef enum { COUNTS, LISTS, GROUPS } radius_goal;

typedef struct {
    const char *name;
    radius_goal goal;
    pk_distribution distribution;
    double radius;
    bool periodic;
} radius_row;

static const radius_row ROWS[] = {
    {"count-30", COUNTS, PK_UNIFORM, 0.009, false},
    {"count-30-periodic", COUNTS, PK_UNIFORM, 0.009, true},
    {"count-clustered", COUNTS, PK_CLUSTERED, 0.001, false},
    {"count-5000", COUNTS, PK_UNIFORM, 0.05, false},
    {"within-30", LISTS, PK_UNIFORM, 0.009, false},
    {"groups-uniform", GROUPS, PK_UNIFORM, 0.00093, false},
    {"groups-clustered", GROUPS, PK_CLUSTERED, 0.0002, false},
    {"groups-scan", GROUPS, PK_SCAN, 0.1, false},
};

typedef struct {
    const radius_row *row;
    point_set points, queries;
    pk_search_options options;
    pk_tree *tree;
    int32_t *numbers; /* a count or a label for each query */
    int64_t *starts;
    int32_t *rows; /* with room for the lists, once the first run has counted them */
    float *distances;
} radius_job;

static void make_lists(radius_job *job) {
    int64_t total = 0;
    must(pk_tree_starts(job->tree, &job->queries.device, &job->options, job->starts, &total));
    if (!job->rows) {
        job->rows = device_array((size_t)total, sizeof *job->rows);
        job->distances = device_array((size_t)total, sizeof *job->distances);
    }
    must(pk_tree_within(job->tree, &job->queries.device, &job->options, job->starts, job->rows, job->distances));
}

/* The time for groups includes the build. */
static void run(void *argument) {
    radius_job *job = argument;
    if (!job->tree || job->row->goal == GROUPS) {
        pk_tree_destroy(job->tree);
        must(pk_tree_build(context, &job->points.device, NULL, &job->tree));
    }
    if (job->row->goal == COUNTS) must(pk_tree_count(job->tree, &job->queries.device, &job->options, job->numbers));
    if (job->row->goal == LISTS) make_lists(job);
    if (job->row->goal == GROUPS) must(pk_tree_groups(job->tree, &job->options, job->numbers));
}

/* ---- Checks ---- */

static float distance2_to(const radius_job *job, int64_t query, int64_t row) {
    return (float)squared_distance_in(job->row->periodic, &job->queries.host, query, &job->points.host, row);
}

static bool is_within(const radius_job *job, int64_t query, int64_t row) {
    return sqrtf(distance2_to(job, query, row)) <= (float)job->row->radius;
}

static int64_t count_by_brute_force(const radius_job *job, int64_t query) {
    int64_t count = 0;
#pragma omp parallel for reduction(+ : count)
    for (int64_t row = 0; row < job->points.host.count; row++) count += is_within(job, query, row);
    return count;
}

/* The list rises, lies within the radius, and is as long as it should be. */
static bool list_is_right(const radius_job *job, int64_t query) {
    int64_t ends[2];
    must(pk_copy(context, ends, job->starts + query, sizeof ends));
    bool right = ends[1] - ends[0] == count_by_brute_force(job, query);
    float last = -1;
    int32_t last_row = -1;
    for (int64_t i = ends[0]; i < ends[1] && right; i++) {
        int32_t row = -1;
        float distance = 0;
        must(pk_copy(context, &row, job->rows + i, sizeof row));
        must(pk_copy(context, &distance, job->distances + i, sizeof distance));
        if (row < 0 || row >= job->points.host.count) return false;
        float distance2 = distance2_to(job, query, row);
        right = is_within(job, query, row) && distance == sqrtf(distance2) &&
                (distance2 > last || (distance2 == last && row > last_row));
        last = distance2;
        last_row = row;
    }
    return right;
}

/* A point's friends have its label, and it has a friend unless it is alone with that label. */
static bool group_is_right(const radius_job *job, const int32_t *labels, int64_t query) {
    int64_t friends = 0;
    int64_t members = 0;
    int64_t strays = 0;
#pragma omp parallel for reduction(+ : friends, members, strays)
    for (int64_t row = 0; row < job->points.host.count; row++) {
        bool is_friend = is_within(job, query, row);
        friends += is_friend;
        members += labels[row] == labels[query];
        strays += is_friend && labels[row] != labels[query];
    }
    return strays == 0 && (friends > 1 || members == 1);
}

static bool sample_is_right(const radius_job *job) {
    int64_t count = job->queries.host.count;
    int32_t *numbers = host_array((size_t)count, sizeof *numbers);
    if (job->row->goal != LISTS) must(pk_copy(context, numbers, job->numbers, (size_t)count * sizeof *numbers));
    bool right = true;
    for (int i = 0; i < SAMPLE; i++) {
        int64_t query = (count - 1) * i / (SAMPLE - 1);
        if (job->row->goal == COUNTS) right &= numbers[query] == count_by_brute_force(job, query);
        if (job->row->goal == LISTS) right &= list_is_right(job, query);
        if (job->row->goal == GROUPS) right &= group_is_right(job, numbers, query);
    }
    free(numbers);
    return right;
}

static void bench_row(const radius_row *row) {
    workload work = {row->distribution, .count = TEN_MILLION};
    radius_job job = {.row = row, .options = PK_SEARCH_OPTIONS_INIT};
    job.points = make_points(work, 1);
    job.queries = make_points(work, row->goal == GROUPS ? 1 : 2);
    job.options.radius = row->radius;
    job.options.period = row->periodic ? UNIT_PERIOD : NULL;
    job.numbers = device_array((size_t)job.queries.host.count, sizeof *job.numbers);
    job.starts = device_array((size_t)job.queries.host.count + 1, sizeof *job.starts);
    double ms = median_ms(run, &job);
    print_row(row->name, ms, sample_is_right(&job));
    pk_tree_destroy(job.tree);
    pk_release(context, job.numbers);
    pk_release(context, job.starts);
    pk_release(context, job.rows);
    pk_release(context, job.distances);
    free_points(job.points);
    free_points(job.queries);
}

void bench_radius(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (is_wanted(ROWS[i].name)) bench_row(&ROWS[i]);
}
