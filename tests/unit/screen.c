/* The search in many dimensions on each device: the screen's answers, and the choice between it and a tree. */
#include "awkward.h"
#include "space/screen_bound.h"

/* ---- The CPU's bound ---- */

enum { PAIRS = 100000, MOST_DIMS = 40 };

static bool rules_out(const float *query, const float *point, const float *origin, int dims, float worst) {
    pk_short_pair a[MOST_DIMS / 2] = {{{0}}};
    pk_short_pair b[MOST_DIMS / 2] = {{{0}}};
    screened_vector rounded_query = round_for_screen(query, origin, dims, a);
    screened_vector rounded_point = round_for_screen(point, origin, dims, b);
    int32_t dot = 0;
    for (int i = 0; i < pairs_in(dims); i++) dot += a[i].of[0] * b[i].of[0] + a[i].of[1] * b[i].of[1];
    return is_ruled_out(dot, rounded_query.unit, terms_of_query(rounded_query, worst, dims),
                        terms_of_point(rounded_point, dims));
}

/* Pairs of every size, and from far apart to all but equal. Rounding comes nearest its bound in few dimensions. */
static void check_bound(void) {
    int wrongly_dropped = 0;
    int needlessly_kept = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        int dims = ONE_OF(1, 2, 3, 4, 7, MOST_DIMS);
        double size = ldexp(1, random_below(135) - 80);
        double gap = ldexp(size, -random_below(24));
        float query[MOST_DIMS];
        float point[MOST_DIMS];
        float origin[MOST_DIMS];
        for (int axis = 0; axis < dims; axis++) {
            origin[axis] = (float)(size * random_unit());
            query[axis] = (float)(size * random_unit());
            point[axis] = (float)(query[axis] + gap * (random_unit() - 0.5));
        }
        float distance2 = squared_distance(query, point, dims);
        wrongly_dropped += rules_out(query, point, origin, dims, distance2);
        bool is_plainly_apart = distance2 > 1e-30 && distance2 > 1e-3 * squared_distance(query, origin, dims);
        needlessly_kept += is_plainly_apart && !rules_out(query, point, origin, dims, 0.9F * distance2);
    }
    ok(wrongly_dropped == 0, "the bound keeps a point that ties with the worst (%d dropped)", wrongly_dropped);
    ok(needlessly_kept == 0, "and drops one that is plainly farther (%d kept)", needlessly_kept);
}

/* ---- The answers ---- */

typedef struct {
    int32_t *rows;
    void *distances;
} answers;

static answers search_by(pk_context *context, pk_tree *tree, const pk_points *queries, pk_search_options options,
                         const char *path) {
    size_t count = (size_t)queries->count * (size_t)options.k;
    answers found = {zeroed(count, sizeof(int32_t)), zeroed(count, sizeof(double))};
    options.path = path;
    must(pk_tree_nearest(tree, queries, &options, found.rows, found.distances), context);
    return found;
}

static void free_answers(answers found) {
    free(found.rows);
    free(found.distances);
}

static bool are_same(answers a, answers b, size_t count, pk_type type) {
    return memcmp(a.rows, b.rows, count * sizeof *a.rows) == 0 &&
           memcmp(a.distances, b.distances, count * pk_type_size(type)) == 0;
}

/* Whether the screen counts and lists the points within the radius as a plain scan does. */
static bool agrees_within(pk_context *context, pk_tree *tree, const pk_points *queries, pk_search_options options) {
    size_t count = (size_t)queries->count;
    const char *paths[] = {"scan", "screen"};
    int64_t *starts = zeroed(count + 1, sizeof *starts);
    int32_t *counts[2];
    answers lists[2];
    for (int i = 0; i < 2; i++) {
        options.path = paths[i];
        counts[i] = zeroed(count, sizeof(int32_t));
        must(pk_tree_count(tree, queries, &options, counts[i]), context);
        for (size_t query = 0; query < count; query++) starts[query + 1] = starts[query] + counts[0][query];
        lists[i] =
            (answers){zeroed((size_t)starts[count], sizeof(int32_t)), zeroed((size_t)starts[count], sizeof(double))};
        must(pk_tree_within(tree, queries, &options, starts, lists[i].rows, lists[i].distances), context);
    }
    bool same = memcmp(counts[0], counts[1], count * sizeof(int32_t)) == 0;
    same &= are_same(lists[0], lists[1], (size_t)starts[count], queries->type);
    for (int i = 0; i < 2; i++) {
        free(counts[i]);
        free_answers(lists[i]);
    }
    free(starts);
    return same;
}

static bool agrees_on_sums(pk_context *context, pk_tree *tree, const pk_points *queries, pk_search_options options) {
    size_t count = (size_t)queries->count;
    pk_summand summand = ONE_OF(PK_DISTANCES, PK_SQUARED_DISTANCES);
    int32_t *counts = zeroed(2 * count, sizeof *counts);
    double *values = zeroed(4 * count, sizeof *values); /* sums and then farthest distances, for each path */
    for (size_t i = 0; i < 2; i++) {
        double *sums = values + 2 * i * count;
        options.path = i ? "screen" : "scan";
        must(pk_tree_sum(tree, queries, &options, summand, counts + i * count, sums, sums + count), context);
    }
    bool same = memcmp(counts, counts + count, count * sizeof *counts) == 0;
    for (size_t i = 0; i < 2 * count; i++) same &= values[i] == values[2 * count + i];
    free(counts);
    free(values);
    return same;
}

/* Whether the screen, and then the library's own choice, give the bytes of a plain scan. The second round is cut off at
 * the distance of some neighbour, which must then be kept. */
static bool agrees_with_scan(pk_context *context, pk_tree *tree, const pk_points *queries, pk_search_options options) {
    size_t count = (size_t)queries->count * (size_t)options.k;
    const char *paths[] = {"screen", NULL};
    bool same = true;
    for (int round = 0; round < 2; round++) {
        answers expected = search_by(context, tree, queries, options, "scan");
        for (size_t i = 0; i < PK_LENGTH(paths); i++) {
            answers found = search_by(context, tree, queries, options, paths[i]);
            same &= are_same(found, expected, count, queries->type);
            free_answers(found);
        }
        options.radius = value_at(expected.distances, queries->type, (size_t)random_below((int)count));
        free_answers(expected);
        if (round > 0) break;
        same &= agrees_within(context, tree, queries, options);
        same &= agrees_on_sums(context, tree, queries, options);
    }
    return same;
}

/* Leaves the last columns out, so that the points have a stride. */
static pk_points without_columns(pk_points points, int columns) {
    points.stride = (size_t)points.dims * pk_type_size(points.type);
    points.dims -= columns;
    return points;
}

/* A GPU takes more points, so that they fill several cells, and more dimensions than its shared memory holds. */
static bool random_search_is_right(pk_context *context, bool on_gpu, point_kind kind, pk_type type) {
    int dims = on_gpu ? ONE_OF(4, 7, 12, 13, 33, 70, 284, 301) : ONE_OF(4, 7, 16, 33, 70);
    int spare = ONE_OF(0, 1);
    bool self = random_below(3) == 0;
    int count = self ? ONE_OF(1, 48, 400) : ONE_OF(5, 49, 1500);
    if (on_gpu && random_below(2)) count = self ? 1100 : 6000;
    point_kind query_kind = random_below(4) ? kind : UNIFORM;
    pk_points points = without_columns(awkward_points(kind, count, dims + spare, type), spare);
    pk_points others = without_columns(awkward_points(query_kind, ONE_OF(1, 64, 270), dims + spare, type), spare);
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_tree *tree = NULL;
    build.layout = ONE_OF(PK_BALANCED, PK_SPATIAL);
    options.k = on_gpu ? ONE_OF(1, 3, 10, 60, 1025) : ONE_OF(1, 3, 10, 60);
    options.self_from = self ? 0 : -1;
    must(pk_tree_build(context, &points, &build, &tree), context);
    bool right = agrees_with_scan(context, tree, self ? &points : &others, options);
    if (!right) printf("# %d x %d of type %d, k = %d, self = %d\n", count, dims, type, options.k, self);
    pk_tree_destroy(tree);
    free((void *)points.data);
    free((void *)others.data);
    return right;
}

static void check_answers(pk_context *context, bool on_gpu, long rounds) {
    for (int kind = 0; kind < KINDS; kind++) {
        bool right = true;
        for (int round = 0; round < rounds; round++)
            right &= random_search_is_right(context, on_gpu, kind, (kind + round) % 2 ? PK_FLOAT : PK_DOUBLE);
        ok(right, "%s: the screen gives a scan's answers for points of kind %d", pk_device_name(context), kind);
    }
}

/* Corners of the largest box that is allowed, in more queries than one block of each thread holds. */
static void check_extremes(pk_context *context) {
    enum { QUERIES = 3500, POINTS = 300, DIMS = 12 };
    static float corners[QUERIES * DIMS];
    double limit = 0.999 * pk_coordinate_limit(PK_FLOAT, DIMS);
    for (size_t i = 0; i < PK_LENGTH(corners); i++) corners[i] = (float)copysign(limit, random_unit() - 0.5);
    pk_points points = {corners, POINTS, DIMS, PK_FLOAT, 0};
    pk_points queries = {corners, QUERIES, DIMS, PK_FLOAT, 0};
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_tree *tree = NULL;
    options.k = 2;
    must(pk_tree_build(context, &points, NULL, &tree), context);
    ok(agrees_with_scan(context, tree, &queries, options), "and for the largest coordinates");
    pk_tree_destroy(tree);
}

/* Every third list has no room, and the others have too little or too much for the points within the radius. */
static bool agrees_on_odd_lists(pk_context *context, pk_tree *tree, const pk_points *queries,
                                pk_search_options options) {
    size_t count = (size_t)queries->count;
    int64_t *starts = zeroed(count + 1, sizeof *starts);
    for (size_t query = 0; query < count; query++) starts[query + 1] = starts[query] + (int64_t)(query % 3 * query);
    size_t places = (size_t)starts[count];
    answers lists[2];
    for (int i = 0; i < 2; i++) {
        options.path = i ? "screen" : "scan";
        lists[i] = (answers){zeroed(places, sizeof(int32_t)), zeroed(places, sizeof(double))};
        must(pk_tree_within(tree, queries, &options, starts, lists[i].rows, lists[i].distances), context);
    }
    bool same = are_same(lists[0], lists[1], places, queries->type);
    free_answers(lists[0]);
    free_answers(lists[1]);
    free(starts);
    return same;
}

/* The queries are a few of the points, from the middle. The wider radii hold all the points, so that on a GPU many
 * threads add to one sum at once. */
static void check_extreme_radii(pk_context *context, point_kind kind, pk_type type, int count, int dims) {
    enum { FIRST = 100, QUERIES = 9 };
    const double radii[] = {0, 1000, INFINITY};
    pk_points points = awkward_points(kind, count, dims, type);
    const char *first_query = (const char *)points.data + (size_t)FIRST * dims * pk_type_size(type);
    pk_points queries = {first_query, QUERIES, dims, type, 0};
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_tree *tree = NULL;
    options.self_from = FIRST;
    must(pk_tree_build(context, &points, NULL, &tree), context);
    bool same = true;
    for (size_t i = 0; i < PK_LENGTH(radii); i++) {
        options.radius = radii[i];
        same &= agrees_on_sums(context, tree, &queries, options);
        same &= agrees_on_odd_lists(context, tree, &queries, options);
    }
    ok(same, "and for radii that hold nothing or everything, with %d points in %d dimensions", count, dims);
    pk_tree_destroy(tree);
    free((void *)points.data);
}

static void check_radii(pk_context *context) {
    check_extreme_radii(context, LATTICE, PK_FLOAT, 30000, 5);
    check_extreme_radii(context, UNIFORM, PK_DOUBLE, 30000, 20);
    check_extreme_radii(context, UNIFORM, PK_FLOAT, 450, PK_MAX_DIMS);
}

/* ---- What only a GPU's screen does ---- */

/* The radius is the distance from one point to its nearest, so there are groups of many sizes. */
static bool groups_are_right(pk_context *gpu, point_kind kind, pk_type type) {
    enum { POINTS = 2000 };
    static int32_t labels[2][POINTS];
    pk_points points = awkward_points(kind, POINTS, ONE_OF(5, 20), type);
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_tree *tree = NULL;
    for (int row = 1; row < POINTS; row++)
        options.radius = fmin(options.radius, sqrt(distance2_between(&points, 0, &points, row)));
    must(pk_tree_build(gpu, &points, NULL, &tree), gpu);
    for (int i = 0; i < 2; i++) {
        options.path = i ? "screen" : "spatial";
        must(pk_tree_groups(tree, &options, labels[i]), gpu);
    }
    pk_tree_destroy(tree);
    free((void *)points.data);
    return memcmp(labels[0], labels[1], sizeof labels[0]) == 0;
}

static void check_groups(pk_context *gpu) {
    bool right = true;
    for (int kind = 0; kind < KINDS; kind++) right &= groups_are_right(gpu, kind, kind % 2 ? PK_FLOAT : PK_DOUBLE);
    ok(right, "the screen finds a tree's groups");
}

/* With little memory the queries go in batches, and the list of survivors is emptied many times. With less, there is no
 * room for the cells. */
static void check_little_memory(pk_context *gpu, size_t left, const char *expected_path) {
    enum { POINTS = 40000, QUERIES = 5000, DIMS = 40, K = 20 };
    pk_context_options capped = PK_CONTEXT_OPTIONS_INIT;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_points points = awkward_points(UNIFORM, POINTS, DIMS, PK_FLOAT);
    pk_points queries = awkward_points(UNIFORM, QUERIES, DIMS, PK_FLOAT);
    pk_context *context = NULL;
    pk_tree *trees[2] = {NULL, NULL};
    void *ballast = NULL;
    capped.device = PK_GPU;
    capped.memory = 64 << 20;
    options.k = K;
    must(pk_context_create(&capped, &context), context);
    must(pk_tree_build(gpu, &points, NULL, &trees[0]), gpu);
    must(pk_tree_build(context, &points, NULL, &trees[1]), context);
    pk_release_scratch(context);
    must(pk_allocate(context, pk_memory_left(context) - left, &ballast), context);
    answers expected = search_by(gpu, trees[0], &queries, options, "scan");
    answers found = search_by(context, trees[1], &queries, options, NULL);
    ok(are_same(found, expected, (size_t)QUERIES * K, PK_FLOAT) && strcmp(pk_last_path(context), expected_path) == 0,
       "with %zu MB left, the path %s is right", left >> 20, pk_last_path(context));
    free_answers(expected);
    free_answers(found);
    pk_tree_destroy(trees[0]);
    pk_tree_destroy(trees[1]);
    pk_context_destroy(context);
    free((void *)points.data);
    free((void *)queries.data);
}

/* A GPU has kernels of its own for building trees of long records. */
static void check_same_trees(pk_context *cpu, pk_context *gpu) {
    bool same = true;
    for (int kind = 0; kind < KINDS; kind++) {
        pk_points points = awkward_points(kind, 3001, ONE_OF(10, 11, 32, 70), ONE_OF(PK_FLOAT, PK_DOUBLE));
        pk_tree_options build = PK_TREE_OPTIONS_INIT;
        pk_tree_image images[2] = {PK_TREE_IMAGE_INIT, PK_TREE_IMAGE_INIT};
        pk_tree *trees[2] = {NULL, NULL};
        build.layout = PK_SPATIAL;
        build.leaf = ONE_OF(3, 64);
        for (int i = 0; i < 2; i++) {
            pk_context *context = i ? gpu : cpu;
            must(pk_tree_build(context, &points, &build, &trees[i]), context);
            must(pk_tree_export(trees[i], &images[i]), context);
        }
        size_t count = (size_t)points.count;
        same &= memcmp(images[0].rows, images[1].rows, count * sizeof(int32_t)) == 0;
        same &= memcmp(images[0].depths, images[1].depths, count * sizeof(uint16_t)) == 0;
        same &= memcmp(images[0].points.data, images[1].points.data, count * images[0].points.stride) == 0;
        pk_tree_destroy(trees[0]);
        pk_tree_destroy(trees[1]);
        free((void *)points.data);
    }
    ok(same, "both devices build the same trees in many dimensions");
}

/* ---- The choice ---- */

static const char *path_taken(pk_context *context, point_kind kind, pk_layout layout, int count, int query_count) {
    pk_points points = awkward_points(kind, count, 20, PK_FLOAT);
    pk_points queries = awkward_points(kind, query_count, 20, PK_FLOAT);
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    pk_tree *tree = NULL;
    build.layout = layout;
    must(pk_tree_build(context, &points, &build, &tree), context);
    must(pk_tree_nearest(tree, &queries, NULL, NULL, NULL), context);
    pk_tree_destroy(tree);
    free((void *)points.data);
    free((void *)queries.data);
    return pk_last_path(context);
}

static void check_choices(pk_context *context, int points, int queries) {
    const char *what[] = {"20 independent columns", "20 correlated columns",
                          "20 independent columns in a balanced tree", "20 correlated columns in a balanced tree"};
    for (int i = 0; i < 4; i++) {
        point_kind kind = i % 2 ? LINE : UNIFORM;
        const char *path = path_taken(context, kind, i < 2 ? PK_SPATIAL : PK_BALANCED, points, queries);
        bool compares_all = strcmp(path, "screen") == 0 || strcmp(path, "all-pairs") == 0;
        bool right = kind == UNIFORM ? strcmp(path, "screen") == 0 : !compares_all;
        ok(right, "%s: %s take the path %s", pk_device_name(context), what[i], path);
    }
}

/* So many queries would give a balanced tree a spatial one for the trial, but there is room only for their answers. */
static void check_no_room_for_trial(pk_context *uncapped, pk_device device) {
    enum { POINTS = 6000, QUERIES = 4100, DIMS = 40, COORDINATE_BYTES = DIMS * sizeof(float), SPARE_BYTES = 400000 };
    pk_context_options capped = PK_CONTEXT_OPTIONS_INIT;
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_points points = awkward_points(UNIFORM, POINTS, DIMS, PK_FLOAT);
    pk_points queries = awkward_points(UNIFORM, QUERIES, DIMS, PK_FLOAT);
    pk_context *context = NULL;
    pk_tree *trees[2] = {NULL, NULL};
    void *ballast = NULL;
    capped.device = device;
    capped.threads = 2;
    capped.memory = 16 << 20;
    build.layout = PK_BALANCED;
    must(pk_context_create(&capped, &context), context);
    must(pk_tree_build(uncapped, &points, &build, &trees[0]), uncapped);
    must(pk_tree_build(context, &points, &build, &trees[1]), context);
    pk_release_scratch(context);
    must(pk_allocate(context, pk_memory_left(context) - (size_t)QUERIES * COORDINATE_BYTES - SPARE_BYTES, &ballast),
         context);
    answers expected = search_by(uncapped, trees[0], &queries, options, NULL);
    answers found = search_by(context, trees[1], &queries, options, NULL);
    ok(are_same(found, expected, QUERIES, PK_FLOAT), "without room for a second tree, the path %s is right",
       pk_last_path(context));
    free_answers(expected);
    free_answers(found);
    pk_tree_destroy(trees[0]);
    pk_tree_destroy(trees[1]);
    pk_context_destroy(context);
    free((void *)points.data);
    free((void *)queries.data);
}

int main(int count, char **arguments) {
    long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 8;
    pk_context *cpu = open_device(PK_CPU, 3);
    pk_context *gpu = open_device(PK_GPU, 0);
    check_bound();
    check_answers(cpu, false, rounds);
    check_extremes(cpu);
    check_choices(cpu, 20000, 128);
    check_radii(cpu);
    check_no_room_for_trial(cpu, PK_CPU);
    if (gpu) {
        check_answers(gpu, true, rounds);
        check_extremes(gpu);
        check_groups(gpu);
        check_little_memory(gpu, 16 << 20, "screen");
        check_little_memory(gpu, 4 << 20, "all-pairs");
        check_same_trees(cpu, gpu);
        check_choices(gpu, 200000, 20000);
        check_radii(gpu);
        check_no_room_for_trial(gpu, PK_GPU);
    }
    pk_context_destroy(cpu);
    pk_context_destroy(gpu);
    return done_testing();
}
