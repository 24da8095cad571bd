/* The benchmark's row for arranging a caller's own structs with the fast builder. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

typedef struct {
    float position[3];
    float velocity[3];
    float mass;
    int32_t number;
} particle;

typedef struct {
    int64_t count;
    particle *given;  /* in host memory */
    particle *placed; /* on the device */
} struct_job;

/* Each run starts from the given order, and the time to restore that does not count. */
static double arrange_ms(const struct_job *job) {
    must(pk_copy(context, job->placed, job->given, (size_t)job->count * sizeof(particle)));
    pk_points points = {job->placed, job->count, 3, PK_FLOAT, sizeof(particle)};
    pk_arrange_options options = PK_ARRANGE_OPTIONS_INIT;
    options.builder = PK_FAST;
    options.coordinate_offset = offsetof(particle, position);
    double start = now_ms();
    must(pk_tree_arrange(context, &points, &options));
    return now_ms() - start;
}

static bool is_on_its_side_of_each_ancestor(const particle *nodes, int64_t node) {
    int depth = 0;
    for (int64_t child = node; child > 0; child = (child - 1) / 2) depth++;
    for (int64_t child = node; child > 0; child = (child - 1) / 2) {
        int axis = --depth % 3;
        float plane = nodes[(child - 1) / 2].position[axis];
        bool is_left = child % 2 == 1;
        if (is_left ? nodes[node].position[axis] > plane : nodes[node].position[axis] < plane) return false;
    }
    return true;
}

/* Every struct is there once, unchanged, and where a tree must have it. */
static bool is_tree(const struct_job *job) {
    particle *nodes = host_array((size_t)job->count, sizeof *nodes);
    bool *seen = host_array((size_t)job->count, sizeof *seen);
    must(pk_copy(context, nodes, job->placed, (size_t)job->count * sizeof *nodes));
    bool right = true;
    for (int64_t node = 0; right && node < job->count; node++) {
        int32_t number = nodes[node].number;
        right = number >= 0 && number < job->count && !seen[number] &&
                memcmp((const char *)&nodes[node], (const char *)&job->given[number], sizeof *nodes) == 0 &&
                is_on_its_side_of_each_ancestor(nodes, node);
        if (right) seen[number] = true;
    }
    free(nodes);
    free(seen);
    return right;
}

void bench_structs(void) {
    const char *name = "build-structs";
    if (!is_wanted(name)) return;
    point_set points = make_points((workload){PK_UNIFORM, .count = 10000000}, 1);
    struct_job job = {.count = points.host.count};
    job.given = host_array((size_t)job.count, sizeof(particle));
    job.placed = device_array((size_t)job.count, sizeof(particle));
    for (int64_t row = 0; row < job.count; row++) {
        job.given[row] = (particle){.mass = 1, .number = (int32_t)row};
        for (int axis = 0; axis < 3; axis++) job.given[row].position[axis] = (float)value_at(&points.host, row, axis);
    }
    free_points(points);

    double ms[RUNS];
    arrange_ms(&job); /* takes the scratch */
    for (int i = 0; i < RUNS; i++) ms[i] = arrange_ms(&job);
    print_row(name, median_of(ms), is_tree(&job));
    pk_release(context, job.placed);
    free(job.given);
}
