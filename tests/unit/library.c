/* The conventions of pointkit.h: strides, types, device memory, struct sizes, failures and scratch. */
#include <stddef.h>

#include "awkward.h"

typedef struct {
    int32_t id, position[2];
} station;

static const station STATIONS[] = {{7, {0, 0}}, {8, {3, 4}}, {9, {2000000001, 0}}};

static void test_own_structs(pk_context *context, const char *device) {
    void *resident = NULL;
    void *answers = NULL;
    must(pk_allocate(context, sizeof STATIONS, &resident), context);
    must(pk_allocate(context, 2 * sizeof(double), &answers), context);
    must(pk_copy(context, resident, STATIONS, sizeof STATIONS), context);
    for (int on_device = 0; on_device < 2; on_device++) {
        const char *stations = on_device ? resident : (const void *)STATIONS;
        pk_points points = {stations + offsetof(station, position), 3, 2, PK_INT32, sizeof(station)};
        pk_points queries = {(const float[]){6, 8, 2e9F, 0}, 2, 2, PK_FLOAT, 0};
        pk_tree *tree = NULL;
        int32_t rows[2];
        double distances[2];
        must(pk_tree_build(context, &points, NULL, &tree), context);
        must(pk_tree_nearest(tree, &queries, NULL, rows, on_device ? answers : distances), context);
        if (on_device) must(pk_copy(context, distances, answers, sizeof distances), context);
        ok(rows[0] == 1 && distances[0] == 5 && rows[1] == 2 && distances[1] == 1,
           "%s: int32 fields of structs in %s memory", device, on_device ? "its own" : "host");
        pk_tree_destroy(tree);
    }
    pk_release(context, resident);
    pk_release(context, answers);
}

static void test_wide_answers(pk_context *context, const char *device) {
    pk_points points = {(const float[]){0, 0, -0.25F, 0, 3, -4}, 3, 2, PK_FLOAT, 0};
    double least, greatest;
    must(pk_find_magnitudes(context, &points, &least, &greatest), context);
    ok(least == 0.25 && greatest == 4, "%s: magnitudes leave out zeros and signs", device);

    pk_tree *tree = NULL;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    options.k = 4;
    int64_t rows[4];
    double distances[4];
    must(pk_tree_build(context, &points, NULL, &tree), context);
    points.count = 1;
    must(pk_tree_nearest_wide(tree, &points, &options, rows, distances), context);
    ok(rows[0] == 0 && rows[1] == 1 && rows[2] == 2 && rows[3] == -1 && distances[0] == 0 && distances[1] == 0.25 &&
           distances[2] == 5 && isinf(distances[3]),
       "%s: wide answers from a tree of floats", device);
    pk_tree_destroy(tree);
}

static bool refused(pk_status status, pk_status expected, const pk_context *context, const char *cause) {
    return status == expected && strstr(pk_message(context), cause);
}

static void test_coordinate_offset(pk_context *context, const char *device) {
    station *stations = NULL;
    station arranged[3];
    must(pk_allocate(context, sizeof STATIONS, (void **)&stations), context);
    must(pk_copy(context, stations, STATIONS, sizeof STATIONS), context);
    pk_points points = {stations->position, 3, 2, PK_INT32, sizeof(station)};
    pk_arrange_options options = PK_ARRANGE_OPTIONS_INIT;
    ok(refused(pk_tree_arrange(context, &points, &options), PK_BAD_ARGUMENT, context, "set coordinate_offset") &&
           refused(pk_tree_arrange(context, &points, NULL), PK_BAD_ARGUMENT, context, "set coordinate_offset"),
       "%s: wide structs need their offset", device);

    options.coordinate_offset = 0;
    options.ids = (pk_field_array){&stations->id, sizeof(station), sizeof stations->id};
    ok(refused(pk_tree_arrange(context, &points, &options), PK_BAD_ARGUMENT, context, "too small"),
       "%s: an offset that leaves the ids out is refused", device);

    options.coordinate_offset = offsetof(station, position);
    must(pk_tree_arrange(context, &points, &options), context);
    must(pk_copy(context, arranged, stations, sizeof arranged), context);
    const station expected[] = {STATIONS[1], STATIONS[0], STATIONS[2]};
    ok(memcmp(arranged, expected, sizeof expected) == 0, "%s: structs move whole", device);

    points = (pk_points){stations, 3, 3, PK_INT32, sizeof(station)};
    ok(pk_tree_arrange(context, &points, NULL) == PK_OK, "%s: bare coordinates need no offset", device);
    pk_release(context, stations);
}

static void test_failures(pk_context *context, const char *device) {
    float values[] = {1, 2, 3, NAN};
    pk_points points = {values, 2, 2, PK_FLOAT, 0};
    pk_tree *tree = NULL;
    ok(refused(pk_tree_build(context, &points, NULL, &tree), PK_BAD_INPUT, context,
               "coordinate 2 of a point is not a finite") &&
           !tree,
       "%s: NaN is refused", device);
    values[3] = -1e30F;
    ok(refused(pk_tree_build(context, &points, NULL, &tree), PK_BAD_INPUT, context, "overflow"),
       "%s: a huge value is refused", device);
    values[3] = 4;
    points.stride = 4;
    ok(refused(pk_tree_build(context, &points, NULL, &tree), PK_BAD_ARGUMENT, context, "stride"),
       "%s: a short stride is refused", device);
    points.stride = 0;
    void *memory = NULL;
    ok(refused(pk_allocate(context, SIZE_MAX / 2, &memory), PK_NO_MEMORY, context, "not enough"),
       "%s: too much memory is refused", device);
    ok(pk_tree_build(context, &points, NULL, &tree) == PK_OK, "%s: the context works after failures", device);
    pk_tree_destroy(tree);
    pk_flock *flock = NULL;
    pk_points outside = {(const double[]){0, 101, 0}, 1, 3, PK_DOUBLE, 0};
    ok(refused(pk_flock_create(context, &outside, NULL, &flock), PK_BAD_INPUT, context, "outside") && !flock,
       "%s: a boid outside the box is refused", device);
}

static void test_struct_sizes(pk_context *context, const char *device) {
    pk_points points = {(const double[]){0, 1, 8, 9}, 4, 1, PK_DOUBLE, 0};
    pk_kmeans_options options = PK_KMEANS_OPTIONS_INIT;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    options.k = 2;
    options.max_iterations = -5;
    options.size = offsetof(pk_kmeans_options, max_iterations);
    result.iterations = -7;
    result.size = offsetof(pk_kmeans_result, iterations);
    ok(pk_kmeans(context, &points, &options, &result) == PK_OK && result.sse == 1 && result.iterations == -7,
       "%s: nothing past a struct's size is read or written", device);
    options.size = sizeof options + 8;
    ok(refused(pk_kmeans(context, &points, &options, &result), PK_BAD_ARGUMENT, context, "size field"),
       "%s: a struct from a later release is refused", device);
}

static void test_scratch(pk_context *context, const char *device) {
    enum { COUNT = 200000, BYTES_PER_POINT = 64 };
    pk_points points = awkward_points(UNIFORM, COUNT, 3, PK_FLOAT);
    pk_tree_options options = PK_TREE_OPTIONS_INIT;
    for (options.layout = PK_BALANCED; options.layout <= PK_SPATIAL; options.layout++) {
        pk_tree *tree = NULL;
        must(pk_tree_build(context, &points, &options, &tree), context);
        ok(pk_scratch_peak(context) > 0 && pk_scratch_peak(context) <= (size_t)COUNT * BYTES_PER_POINT,
           "%s: scratch of layout %d", device, options.layout);
        must(pk_tree_nearest(tree, &points, NULL, NULL, NULL), context);
        ok(pk_scratch_peak(context) <= (size_t)COUNT * BYTES_PER_POINT, "%s: scratch of searching it", device);
        pk_tree_destroy(tree);
    }
    options.layout = PK_BALANCED;
    for (options.builder = PK_LEAN; options.builder <= PK_IN_PLACE; options.builder++) {
        pk_points resident = points;
        pk_tree *tree = NULL;
        must(pk_allocate(context, COUNT * sizeof(float[3]), (void **)&resident.data), context);
        must(pk_copy(context, (void *)resident.data, points.data, COUNT * sizeof(float[3])), context);
        must(pk_tree_build(context, &resident, &options, &tree), context);
        ok(pk_scratch_peak(context) <= (options.builder == PK_LEAN ? COUNT * 41 / 10 : 1024),
           "%s: scratch of builder %d", device, options.builder);
        pk_tree_destroy(tree);
        pk_release(context, (void *)resident.data);
    }
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    must(pk_kmeans(context, &points, NULL, &result), context);
    ok(pk_scratch_peak(context) <= (size_t)COUNT * BYTES_PER_POINT, "%s: scratch of k-means", device);
    free((void *)points.data);
}

/* The cap counts the flock's own state too. */
static void test_flock_memory(pk_device device, const char *name) {
    enum { COUNT = 200000, BYTES_PER_BOID = 128 };
    pk_points start = awkward_points(UNIFORM, COUNT, 3, PK_FLOAT);
    pk_context_options capped = PK_CONTEXT_OPTIONS_INIT;
    pk_context *context = NULL;
    pk_flock *flock = NULL;
    capped.device = device;
    capped.memory = (size_t)COUNT * BYTES_PER_BOID;
    pk_status started = pk_context_create(&capped, &context);
    must(started, context);
    pk_flock_options options = PK_FLOCK_OPTIONS_INIT;
    options.cohesion.radius = options.separation.radius = options.alignment.radius = 0.01;
    ok(pk_flock_create(context, &start, &options, &flock) == PK_OK && pk_flock_step(flock, 1) == PK_OK,
       "%s: a flock fits in %d bytes a boid", name, BYTES_PER_BOID);
    pk_flock_destroy(flock);
    pk_context_destroy(context);
    free((void *)start.data);
}

static void test_filled_lines(pk_context *context) {
    pk_column column = {"n", PK_INT32, (const int32_t[]){1, 2, 3}, sizeof(int32_t), false};
    pk_records records = {sizeof records, 2, &column, 1, 1, (const int64_t[]){0, 1, 3}, false, {0}, NULL};
    pk_writer *writer = NULL;
    must(pk_writer_open(context, "/dev/null", NULL, &writer), context);
    ok(refused(pk_write_records(writer, &records), PK_BAD_ARGUMENT, context, "filled out"),
       "a line longer than its repeat is refused");
    records.repeat = 4;
    records.starts = (const int64_t[]){0, 0, 3};
    ok(refused(pk_write_records(writer, &records), PK_BAD_ARGUMENT, context, "filled out"),
       "an empty line has nothing to be filled out with");
    pk_writer_close(writer);
}

int main(void) {
    for (pk_device device = PK_CPU; device <= PK_GPU; device++) {
        pk_context *context = open_device(device, 2);
        const char *name = device == PK_CPU ? "cpu" : "gpu";
        if (!context) continue;
        test_own_structs(context, name);
        test_wide_answers(context, name);
        test_coordinate_offset(context, name);
        test_failures(context, name);
        test_struct_sizes(context, name);
        test_scratch(context, name);
        test_flock_memory(device, name);
        if (device == PK_CPU) test_filled_lines(context);

        pk_context_destroy(context);
    }
    return done_testing();
}
