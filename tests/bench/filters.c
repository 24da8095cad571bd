/* The benchmark's rows for the filters. A time includes building the tree, where there is one. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { TEN_MILLION = 10000000 };

static const struct {
    const char *name;
    pk_filter_rule rule;
} ROWS[] = {{"outliers-16", PK_OUTLIERS}, {"voxels", PK_VOXELS}};

typedef struct {
    point_set points;
    pk_filter_options options;
    uint8_t *kept;
} filter_job;

static void run(void *argument) {
    filter_job *job = argument;
    must(pk_filter_points(context, &job->points.device, &job->options, job->kept, NULL));
}

/* The tests compare the CPU's flags with NumPy's, on fewer points. */
static bool cpu_agrees(const filter_job *job) {
    size_t count = (size_t)job->points.host.count;
    uint8_t *found = host_array(count, 1);
    uint8_t *expected = host_array(count, 1);
    pk_context_options on_cpu = PK_CONTEXT_OPTIONS_INIT;
    on_cpu.device = PK_CPU;
    pk_context *cpu = NULL;
    must(pk_copy(context, found, job->kept, count));
    bool agrees = pk_context_create(&on_cpu, &cpu) == PK_OK &&
                  pk_filter_points(cpu, &job->points.host, &job->options, expected, NULL) == PK_OK &&
                  memcmp(found, expected, count) == 0;
    pk_context_destroy(cpu);
    free(found);
    free(expected);
    return agrees;
}

void bench_filters(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        if (!is_wanted(ROWS[i].name)) continue;
        filter_job job = {make_points((workload){PK_SCAN, .count = TEN_MILLION}, 1), PK_FILTER_OPTIONS_INIT, NULL};
        job.options.rule = ROWS[i].rule;
        job.options.side = 0.1;
        job.kept = device_array((size_t)job.points.host.count, 1);
        double ms = median_ms(run, &job);
        print_row(ROWS[i].name, ms, cpu_agrees(&job));
        pk_release(context, job.kept);
        free_points(job.points);
    }
}
