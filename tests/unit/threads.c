/* Two threads use the library at once, each with its own context; and a caller's own feed. */
#include <pthread.h>
#include <string.h>

#include "tap.h"

enum { COUNT = 20000, ROUNDS = 3, NEIGHBOURS = 4 };

typedef struct {
    pk_device device;
    uint64_t seed;
    float points[COUNT][3], state[COUNT][6];
    int32_t labels[COUNT], rows[COUNT][NEIGHBOURS];
} job;

static void *work(void *argument) {
    job *own = argument;
    pk_context *context = open_device(own->device, 2);
    pk_generate_options shape = PK_GENERATE_OPTIONS_INIT;
    pk_kmeans_options clustering = PK_KMEANS_OPTIONS_INIT;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    pk_search_options search = PK_SEARCH_OPTIONS_INIT;
    pk_points points = {own->points, COUNT, 3, PK_FLOAT, 0};
    shape.distribution = PK_MIXTURE, shape.seed = own->seed, clustering.init = PK_INIT_PLUS_PLUS,
    result.labels = own->labels, search.k = NEIGHBOURS;
    for (int round = 0; round < ROUNDS; round++) {
        pk_tree *tree = NULL;
        pk_flock *flock = NULL;
        must(pk_generate(context, &shape, 0, COUNT, own->points), context);
        must(pk_kmeans(context, &points, &clustering, &result), context);
        must(pk_tree_build(context, &points, NULL, &tree), context);
        must(pk_tree_nearest(tree, &points, &search, *own->rows, NULL), context);
        must(pk_flock_create(context, &points, NULL, &flock), context);
        must(pk_flock_step(flock, own->device == PK_GPU ? 60 : 1), context); /* enough there for a graph */
        must(pk_flock_state(flock, *own->state), context);
        pk_tree_destroy(tree), pk_flock_destroy(flock);
    }
    pk_context_destroy(context);
    return NULL;
}

static void test_two_threads(pk_device device, const char *name) {
    job *alone = zeroed(4, sizeof *alone), *together = alone + 2;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        alone[i].device = together[i].device = device, alone[i].seed = together[i].seed = (uint64_t)i, work(&alone[i]);
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, &together[i]);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    ok(memcmp((char *)alone, (char *)together, 2 * sizeof *alone) == 0,
       "%s: two threads at once get what each gets alone", name);
    free(alone);
}

/* Row r is the number r, until the feed breaks down. */
static const char *count_up(void *limit, int64_t first, int64_t count, void *rows) {
    for (int64_t i = 0; i < count; i++) ((double *)rows)[i] = (double)(first + i);
    return first + count > *(const int64_t *)limit ? "the tape has run out" : NULL;
}

static void test_feed(pk_device device, const char *name) {
    pk_context_options settings = PK_CONTEXT_OPTIONS_INIT;
    pk_context *context = NULL;
    settings.device = device, settings.memory = 200000, settings.threads = 2;
    pk_status status = pk_context_create(&settings, &context);
    must(status, context);
    int64_t limit = COUNT, sizes[2] = {0}, rows[2] = {0};
    int32_t *labels = zeroed(COUNT, sizeof *labels);
    pk_feed feed = {sizeof feed, COUNT, 1, PK_DOUBLE, 0, count_up, &limit};
    pk_kmeans_options options = PK_KMEANS_OPTIONS_INIT;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    options.k = 2, options.init = PK_INIT_GIVEN, options.centres = (const double[]){0, COUNT - 1},
    result.labels = labels, result.sizes = sizes;
    must(pk_kmeans_feed(context, &feed, &options, &result), context);
    ok(sizes[0] == COUNT / 2 && labels[COUNT / 2 - 1] == 0 && labels[COUNT / 2] == 1 && labels[COUNT - 1] == 1,
       "%s: a feed is clustered in parts", name);

    pk_forest *forest = NULL;
    must(pk_forest_create(context, &feed, &forest), context);
    must(pk_forest_nearest(forest, &(pk_points){(const double[]){7.5, 1e9}, 2, 1, PK_DOUBLE, 0}, NULL, rows, NULL),
         context);
    ok(rows[0] == 7 && rows[1] == COUNT - 1, "%s: and searched in parts", name);
    pk_forest_destroy(forest);

    limit = COUNT - 1;
    ok(pk_kmeans_feed(context, &feed, &options, &result) == PK_IO_ERROR && strstr(pk_message(context), "tape"),
       "%s: a feed's failure comes back in its own words", name);
    pk_context_destroy(context), free(labels);
}

int main(void) {
    pk_context *gpu = open_device(PK_GPU, 0);
    test_two_threads(PK_CPU, "cpu"), test_feed(PK_CPU, "cpu");
    if (gpu) test_two_threads(PK_GPU, "gpu"), test_feed(PK_GPU, "gpu");
    pk_context_destroy(gpu);
    return done_testing();
}
