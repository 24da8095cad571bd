/* Every path of k-means gives the bytes that comparing all pairs does, on seeded awkward cases. The CPU gets small
 * ones. A GPU also gets large ones, because some of its mechanisms begin only there. An argument multiplies their
 * number. */
#include "awkward.h"

enum { GENERATED_KINDS = 8, SMALL_CASES = 40, LARGE_CASES = 40 };

typedef struct {
    int kind; /* a point_kind, or above those a mixture or tight clumps */
    pk_points points;
    pk_kmeans_options options;
} kmeans_case;

static pk_points make_points(pk_context *context, int kind, int64_t count, int dims, pk_type type) {
    if (kind < KINDS) return awkward_points((point_kind)kind, count, dims, type);
    pk_generate_options options = PK_GENERATE_OPTIONS_INIT;
    options.distribution = kind % 2 ? PK_MIXTURE : PK_CLUSTERED;
    options.dims = dims;
    options.blobs = ONE_OF(1, 3, 20, 200);
    options.type = type;
    options.seed = (uint64_t)random_below(1000);
    void *data = zeroed((size_t)count * dims, pk_type_size(type));
    must(pk_generate(context, &options, 0, count, data), context);
    return (pk_points){data, count, dims, type, 0};
}

static double *make_weights(int64_t count) {
    double *weights = zeroed((size_t)count, sizeof *weights);
    int octaves = ONE_OF(1, 1, 40);
    for (int64_t row = 0; row < count; row++) weights[row] = ldexp(0.5 + random_unit(), -random_below(octaves));
    return weights;
}

static kmeans_case make_case(pk_context *context, bool large) {
    kmeans_case made = {.kind = random_below(KINDS + GENERATED_KINDS), .options = PK_KMEANS_OPTIONS_INIT};
    pk_kmeans_options *options = &made.options;
    int dims = large ? ONE_OF(2, 3, 4, 6, 7, 8, 12, 13, 28, 61, 128, 300) : ONE_OF(1, 3, 4, 5, 6, 8, 9, 29, 70);
    int64_t count = large ? (dims <= 8 ? 150000 : 20000) + random_below(9000) : 200 + random_below(900);
    /* Each cluster that such points leave empty is restarted by itself, which would take long. */
    bool few_distinct = made.kind < KINDS && made.kind != UNIFORM && made.kind != FLAT && made.kind != OUTLIER;
    options->k = large ? ONE_OF(5, 16, 129, 300, 700) : ONE_OF(1, 7, 17, 40, 130);
    if (large && dims <= 8 && !few_distinct && random_below(2)) options->k = ONE_OF(5000, 9000, 66000);
    options->init = options->k < 1000 && random_below(4) == 0 ? PK_INIT_PLUS_PLUS : PK_INIT_FIRST;
    options->restarts = 1;
    options->max_iterations = options->k > 1000 ? 2 : ONE_OF(1, 6, 25);
    options->tolerance = 0;
    options->cosine = made.kind >= KINDS && dims > 2 && options->k < 1000 && random_below(4) == 0;
    options->weights = random_below(3) == 0 ? make_weights(count) : NULL;
    made.points = make_points(context, made.kind, count, dims, random_below(3) ? PK_FLOAT : PK_DOUBLE);
    return made;
}

static size_t centre_bytes(const kmeans_case *given) {
    return (size_t)given->options.k * given->points.dims * pk_type_size(given->points.type);
}

static pk_kmeans_result cluster(pk_context *context, const kmeans_case *given, const char *path, pk_update update) {
    pk_kmeans_options options = given->options;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    options.path = path;
    options.update = update;
    result.labels = zeroed((size_t)given->points.count, sizeof *result.labels);
    result.centres = zeroed(centre_bytes(given), 1);
    must(pk_kmeans(context, &given->points, &options, &result), context);
    return result;
}

static void check_path(pk_context *context, const char *device, const kmeans_case *given, const char *path,
                       const pk_kmeans_result *expected) {
    const pk_points *points = &given->points;
    pk_kmeans_result found = cluster(context, given, path, PK_ANY_UPDATE);
    bool same = found.sse == expected->sse && found.iterations == expected->iterations &&
                memcmp(found.labels, expected->labels, (size_t)points->count * sizeof *found.labels) == 0 &&
                memcmp(found.centres, expected->centres, centre_bytes(given)) == 0;
    ok(same, "%s on the %s: kind %d, %d x %d in %s precision, k = %d%s%s", path, device, given->kind,
       (int)points->count, points->dims, points->type == PK_FLOAT ? "single" : "double", given->options.k,
       given->options.weights ? ", weighted" : "", given->options.cosine ? ", cosine" : "");
    free(found.labels);
    free(found.centres);
}

static void check_device(pk_context *context, const char *device, const kmeans_case *given,
                         const pk_kmeans_result *expected) {
    if (given->points.dims <= 8) check_path(context, device, given, "tiles", expected);
    if (given->points.dims > 3) check_path(context, device, given, "screen", expected);
    check_path(context, device, given, "all-pairs", expected);
}

static void check_case(pk_context *cpu, pk_context *gpu, bool large) {
    kmeans_case given = make_case(cpu, large);
    pk_kmeans_result expected = cluster(large ? gpu : cpu, &given, "all-pairs", PK_SCATTER);
    if (!large) check_device(cpu, "CPU", &given, &expected);
    if (gpu) check_device(gpu, "GPU", &given, &expected);
    free(expected.labels);
    free(expected.centres);
    free((void *)given.points.data);
    free((void *)given.options.weights);
}

int main(int argc, char **argv) {
    long times = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    pk_context *cpu = open_device(PK_CPU, 2);
    pk_context *gpu = open_device(PK_GPU, 2);
    for (long i = 0; i < times * SMALL_CASES; i++) check_case(cpu, gpu, false);
    for (long i = 0; gpu && i < times * LARGE_CASES; i++) check_case(cpu, gpu, true);
    pk_context_destroy(cpu);
    pk_context_destroy(gpu);
    return done_testing();
}
