/* Seeded random searches with every option, on awkward points, against brute force on every device; and then every
 * path, forced by name. `searches N` runs N rounds instead of the usual few. */
#include "awkward.h"

enum { ROUNDS = 8 * KINDS, MOST_DIMS = 40 };

typedef struct {
    double distance2;
    int32_t row;
} pair;

typedef struct {
    pk_points points, queries;
    pk_tree_options build;
    pk_search_options search;
    double period[MOST_DIMS];
    char name[200];
} problem;

static double rounded(const problem *test, double value) {
    return test->points.type == PK_FLOAT ? (float)value : value;
}
static double root_of(const problem *test, double distance2) {
    return test->points.type == PK_FLOAT ? sqrtf((float)distance2) : sqrt(distance2);
}

static double distance2_of(const problem *test, const pk_points *from, int64_t i, int64_t row) {
    double sum = 0;
    for (int axis = 0; axis < from->dims; axis++) {
        double offset = rounded(test, fabs(value_at(from->data, from->type, i * from->dims + axis) -
                                           value_at(test->points.data, from->type, row * from->dims + axis)));
        double length = test->search.period ? rounded(test, test->period[axis]) : 0;
        if (length > 0) offset = fmin(fmod(offset, length), rounded(test, length - fmod(offset, length)));
        sum = from->type == PK_FLOAT ? fmaf((float)offset, (float)offset, (float)sum) : fma(offset, offset, sum);
    }
    return sum;
}

static int by_distance(const void *left, const void *right) {
    const pair *a = left;
    const pair *b = right;
    if (a->distance2 == b->distance2) return a->row - b->row;
    return a->distance2 < b->distance2 ? -1 : 1;
}

/* Everything within the radius, in order. */
static int32_t brute_force(const problem *test, int64_t query, pair *all) {
    int32_t count = 0;
    for (int32_t row = 0; row < test->points.count; row++) {
        all[count] = (pair){distance2_of(test, &test->queries, query, row), row};
        count += root_of(test, all[count].distance2) <= rounded(test, test->search.radius) &&
                 !(test->search.self_from == 0 && row == query);
    }
    qsort(all, (size_t)count, sizeof *all, by_distance);
    return count;
}

static bool list_is_right(const problem *test, const pair *all, int32_t count, int64_t first, int64_t length,
                          const int32_t *rows, const void *distances) {
    bool approximate = test->search.eps > 0 && isinf(test->search.radius);
    for (int64_t i = 0; i < length; i++) {
        double found = value_at(distances, test->points.type, first + i);
        double expected = i < count ? root_of(test, all[i].distance2) : INFINITY;
        if (approximate ? found < expected || found > expected * (1 + test->search.eps)
                        : found != expected || rows[first + i] != (i < count ? all[i].row : -1))
            return false;
    }
    return true;
}

static bool searches_are_right(const problem *test, pk_tree *tree, pk_context *context) {
    size_t count = (size_t)test->queries.count;
    size_t k = (size_t)test->search.k;
    int32_t *rows = zeroed(count * k, sizeof *rows);
    int32_t *counts = zeroed(count, sizeof *counts);
    int64_t *starts = zeroed(count + 1, sizeof *starts);
    double *distances = zeroed(count * k, sizeof *distances);
    pair *all = zeroed((size_t)test->points.count, sizeof *all);
    bool ranged = isfinite(test->search.radius);
    bool right = true;
    must(pk_tree_nearest(tree, &test->queries, &test->search, rows, distances), context);
    if (ranged) must(pk_tree_count(tree, &test->queries, &test->search, counts), context);
    bool is_misfit =
        random_below(3) == 0; /* a list with too little room has the nearest, and one with too much has gaps */
    for (size_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + (is_misfit && ranged ? random_below(2 * counts[i] + 3) : counts[i]);
    int32_t *listed = zeroed((size_t)starts[count], sizeof *listed);
    double *listed_distances = zeroed((size_t)starts[count], sizeof *listed_distances);
    if (ranged) must(pk_tree_within(tree, &test->queries, &test->search, starts, listed, listed_distances), context);
    for (size_t query = 0; query < count; query += 1 + count / 30) {
        int32_t within = brute_force(test, (int64_t)query, all);
        right &= list_is_right(test, all, within, (int64_t)(query * k), (int64_t)k, rows, distances);
        if (ranged)
            right &=
                counts[query] == within && list_is_right(test, all, within, starts[query],
                                                         starts[query + 1] - starts[query], listed, listed_distances);
    }
    free(rows);
    free(counts);
    free(starts);
    free(distances);
    free(all);
    free(listed);
    free(listed_distances);
    return right;
}

/* Floods each group from its first row. */
static bool groups_are_right(const problem *test, pk_tree *tree, pk_context *context) {
    int32_t count = (int32_t)test->points.count;
    int32_t *labels = zeroed((size_t)count, sizeof *labels);
    int32_t *queue = zeroed((size_t)count, sizeof *queue);
    int32_t groups = 0;
    bool *reached = zeroed((size_t)count, sizeof *reached);
    bool right = true;
    must(pk_tree_groups(tree, &test->search, labels), context);
    for (int32_t first = 0, next = 0, end = 0; first < count; first++) {
        if (reached[first]) continue;
        for (reached[queue[end++] = first] = true; next < end; next++) {
            right &= labels[queue[next]] == groups;
            for (int32_t row = first; row < count; row++)
                if (!reached[row] && root_of(test, distance2_of(test, &test->points, queue[next], row)) <=
                                         rounded(test, test->search.radius))
                    reached[queue[end++] = row] = true;
        }
        groups++;
    }
    free(labels);
    free(queue);
    free(reached);
    return right;
}

static pk_points widened(const pk_points *points) {
    size_t values = (size_t)points->count * (size_t)points->dims;
    double *data = zeroed(values, sizeof *data);
    for (size_t i = 0; i < values; i++) data[i] = value_at(points->data, points->type, i);
    return (pk_points){data, points->count, points->dims, PK_DOUBLE, 0};
}

/* Float points that a double tree has imported must be searched as the same values in double would be. */
static bool widened_is_right(const problem *test, const pk_tree_image *image, pk_context *context) {
    problem wide = *test;
    wide.points = widened(&test->points);
    wide.queries = widened(&test->queries);
    pk_tree *tree = NULL;
    must(pk_tree_import_as(context, image, PK_DOUBLE, &tree), context);
    bool right = searches_are_right(&wide, tree, context);
    pk_tree_destroy(tree);
    free((void *)wide.points.data);
    free((void *)wide.queries.data);
    return right;
}

/* Half of the trees are searched after a trip through their image. */
static void solve(const problem *test, pk_context *context, bool through_image) {
    pk_tree *built = NULL;
    pk_tree *imported = NULL;
    pk_tree_image image = PK_TREE_IMAGE_INIT;
    must(pk_tree_build(context, &test->points, &test->build, &built), context);
    must(pk_tree_export(built, &image), context);
    must(pk_tree_import(context, &image, &imported), context);
    pk_tree *tree = through_image ? imported : built;
    bool right = searches_are_right(test, tree, context);
    ok(right && (isinf(test->search.radius) || test->points.count > 1500 || groups_are_right(test, tree, context)),
       "%s: %s%s", pk_device_name(context), test->name, right ? ", groups" : "");
    if (test->points.type == PK_FLOAT)
        ok(widened_is_right(test, &image, context), "%s: %s, widened", pk_device_name(context), test->name);
    pk_tree_destroy(built);
    pk_tree_destroy(imported);
}

/* The radius is some point's distance, so that it is met exactly; periods are about the data's size, or less. */
static void choose_geometry(problem *test) {
    double span = 1e-30;
    for (int64_t row = 0; row < test->points.count; row++)
        span = fmax(span, sqrt(distance2_of(test, &test->points, 0, row)));
    for (int axis = 0; axis < test->points.dims; axis++) test->period[axis] = span * ONE_OF(0, 3, 10, 10, 12) / 10;
    if (random_below(3) == 0) test->search.period = test->period;
    for (int tries = ONE_OF(0, 0, 2, 60, 300); tries > 0; tries--)
        test->search.radius =
            fmin(test->search.radius,
                 root_of(test, distance2_of(test, &test->queries, 0, random_below((int)test->points.count))));
}

static void run_round(int round, pk_context *cpu, pk_context *gpu) {
    point_kind kind = round % KINDS;
    int dims = ONE_OF(1, 2, 3, 3, 3, 3, 5, 12, MOST_DIMS);
    int type = ONE_OF(PK_FLOAT, PK_DOUBLE);
    problem test = {.points = awkward_points(kind, 1 + random_below(ONE_OF(8, 300, 1500, 3000)), dims, type),
                    .build = PK_TREE_OPTIONS_INIT,
                    .search = PK_SEARCH_OPTIONS_INIT};
    pk_points others = awkward_points(ONE_OF(kind, kind, kind, UNIFORM, SURVEY), ONE_OF(1, 5, 70, 300), dims, type);
    test.queries = others;
    test.build.layout = ONE_OF(PK_BALANCED, PK_SPATIAL);
    test.build.split = ONE_OF(PK_CYCLE, PK_WIDEST);
    test.build.leaf = ONE_OF(64, 64, 2, 100);
    test.build.builder = ONE_OF(PK_FAST, PK_LEAN, PK_IN_PLACE);
    test.search.k = ONE_OF(1, 1, 3, 8, 16, 30, 60, 140);
    test.search.self_from = ONE_OF(-1, -1, 0);
    test.search.eps = ONE_OF(0, 0, 0, 0, 2) / 4.0;
    test.search.traversal = ONE_OF(PK_ANY_TRAVERSAL, PK_ANY_TRAVERSAL, PK_STACK, PK_CCT,
                                   test.build.layout == PK_BALANCED ? PK_STACK_FREE : PK_CCT);
    test.search.candidates = ONE_OF(PK_ANY_CANDIDATES, PK_ANY_CANDIDATES, PK_SORTED_LIST, PK_HEAP);
    if (test.search.self_from == 0) {
        test.queries = test.points;
        test.queries.count = test.points.count < 300 ? test.points.count : 300;
    }
    choose_geometry(&test);
    snprintf(test.name, sizeof test.name,
             "round %d, kind %d, %d x %d of type %d, layout %d, traversal %d, k %d, radius %g, period %d, eps %g",
             round, kind, (int)test.points.count, dims, type, test.build.layout, test.search.traversal, test.search.k,
             test.search.radius, test.search.period != NULL, test.search.eps);
    solve(&test, cpu, round % 2);
    if (gpu) solve(&test, gpu, round % 2);
    free((void *)test.points.data);
    free((void *)others.data);
}

/* ---- Paths ---- */

typedef struct {
    const char *name;
    bool gpu_only;
    bool general; /* it takes a period, and counts and lists within a radius too */
} known_path;

static const known_path PATHS[] = {
    {"all-pairs", false, false}, {"balanced-registers", true, false},
    {"balanced", false, true},   {"spatial-tuned", false, true},
    {"spatial", false, true},    {"scan", false, true},
};

/* Every path can serve a balanced tree of three dimensions. */
static problem problem_for_paths(point_kind kind, pk_type type) {
    problem test = {.points = awkward_points(kind, 700, 3, type),
                    .queries = awkward_points(kind, 300, 3, type),
                    .build = PK_TREE_OPTIONS_INIT,
                    .search = PK_SEARCH_OPTIONS_INIT};
    test.build.layout = PK_BALANCED;
    return test;
}

static bool path_is_right(const known_path *path, point_kind kind, pk_type type, pk_context *context) {
    problem test = problem_for_paths(kind, type);
    test.search.path = path->name;
    test.search.k = ONE_OF(1, 5, 16, 32);
    if (path->general) choose_geometry(&test);
    pk_tree *tree = NULL;
    must(pk_tree_build(context, &test.points, &test.build, &tree), context);
    bool right = searches_are_right(&test, tree, context) && strcmp(pk_last_path(context), path->name) == 0;
    pk_tree_destroy(tree);
    free((void *)test.points.data);
    free((void *)test.queries.data);
    return right;
}

static void force_each_path(pk_context *context, bool on_gpu) {
    for (const known_path *path = PATHS; path < PATHS + sizeof PATHS / sizeof *PATHS; path++) {
        if (path->gpu_only && !on_gpu) continue;
        bool right = true;
        for (int kind = 0; kind < KINDS; kind++) {
            right &= path_is_right(path, kind, PK_FLOAT, context);
            right &= path_is_right(path, kind, PK_DOUBLE, context);
        }
        ok(right, "%s: the path %s runs when it is named, and is right", pk_device_name(context), path->name);
    }
}

/* ---- The tuned path, which has a method for every search ---- */

/* The period divides the points' extent by anything from 1 to more than a float can count. */
static void choose_short_periods(problem *test) {
    double shortening = ldexp(1 + random_unit(), -ONE_OF(1, 2, 4, 12, 21, 30, 52));
    for (int axis = 0; axis < test->points.dims; axis++) test->period[axis] *= shortening;
    test->search.period = test->period;
    test->search.radius = INFINITY;
    for (int tries = ONE_OF(0, 3, 100, 400); tries > 0; tries--) {
        double distance2 = distance2_of(test, &test->queries, 0, random_below((int)test->points.count));
        test->search.radius = fmin(test->search.radius, root_of(test, distance2));
    }
}

static bool is_usable_period(const problem *test) {
    for (int axis = 0; axis < test->points.dims; axis++)
        if (test->period[axis] > 0 && rounded(test, test->period[axis]) == 0) return false;
    return true;
}

/* One tree is searched in three spaces in turn, so a wrapped tree that it keeps must follow the period. */
static void run_tuned_round(int round, pk_context *context) {
    point_kind kind = round % KINDS;
    int dims = ONE_OF(1, 2, 3, 3, 3, 3, 4, 5, 6, 7, 8, 9, 32);
    int type = ONE_OF(PK_FLOAT, PK_DOUBLE);
    problem test = {.points = awkward_points(kind, ONE_OF(20, 500, 500, 2500), dims, type),
                    .build = PK_TREE_OPTIONS_INIT};
    pk_points others = awkward_points(ONE_OF(kind, kind, UNIFORM, OUTLIER), ONE_OF(17, 300), dims, type);
    test.build.layout = PK_SPATIAL;
    test.build.leaf = ONE_OF(64, 64, 3, 100);
    pk_tree *tree = NULL;
    must(pk_tree_build(context, &test.points, &test.build, &tree), context);
    bool right = true;
    for (int space = 0; space < 3; space++) {
        test.search = (pk_search_options)PK_SEARCH_OPTIONS_INIT;
        test.search.path = "spatial-tuned";
        test.search.k = ONE_OF(1, 2, 16, 16, 32, 50, 65, 200, 600, 3000);
        test.search.self_from = ONE_OF(-1, 0);
        test.queries = test.search.self_from < 0 ? others : test.points;
        if (test.queries.count > 300) test.queries.count = 300;
        choose_geometry(&test);
        if (space > 0) choose_short_periods(&test);
        if (!is_usable_period(&test)) test.search.period = NULL;
        right &= searches_are_right(&test, tree, context);
        if (isfinite(test.search.radius) && test.points.count <= 500) right &= groups_are_right(&test, tree, context);
    }
    ok(right, "%s: tuned round %d, kind %d, %d x %d of type %d", pk_device_name(context), round, kind,
       (int)test.points.count, dims, type);
    pk_tree_destroy(tree);
    free((void *)test.points.data);
    free((void *)others.data);
}

/* Points in the unit square, whose first coordinate is then stretched. */
static pk_points stretched_points(int64_t count, pk_type type, double stretch) {
    pk_points points = awkward_points(UNIFORM, count, 2, type);
    for (int64_t i = 0; i < 2 * count; i += 2) {
        double value = stretch * value_at(points.data, type, (size_t)i);
        if (type == PK_FLOAT)
            ((float *)points.data)[i] = (float)value;
        else
            ((double *)points.data)[i] = value;
    }
    return points;
}

/* Frees the problem's points and queries. */
static void expect_tuned_to_solve(problem *test, pk_context *context, const char *what) {
    test->build = (pk_tree_options)PK_TREE_OPTIONS_INIT;
    test->search.path = "spatial-tuned";
    pk_tree *tree = NULL;
    must(pk_tree_build(context, &test->points, &test->build, &tree), context);
    ok(searches_are_right(test, tree, context), "%s: %s, of type %d", pk_device_name(context), what, test->points.type);
    pk_tree_destroy(tree);
    free((void *)test->points.data);
    free((void *)test->queries.data);
}

/* The number of turns along the first axis overflows, so only the second one can rule anything out. */
static void check_countless_periods(pk_context *context, pk_type type) {
    problem test = {.points = stretched_points(500, type, 1e12),
                    .queries = stretched_points(100, type, 1e12),
                    .search = PK_SEARCH_OPTIONS_INIT,
                    .period = {type == PK_FLOAT ? 1e-30 : 1e-300, 0}};
    test.search.period = test.period;
    test.search.radius = 0.05;
    expect_tuned_to_solve(&test, context, "more periods than a number can count");
}

/* The queries reach beyond the points, so their lists have anything from all of them to none. */
static void check_uneven_lists(pk_context *context, pk_type type) {
    problem test = {.points = stretched_points(9000, type, 10),
                    .queries = stretched_points(58, type, 20),
                    .search = PK_SEARCH_OPTIONS_INIT};
    test.search.radius = 7;
    expect_tuned_to_solve(&test, context, "lists of very different lengths");
}

static void check_tuned_extremes(pk_context *context) {
    check_countless_periods(context, PK_FLOAT);
    check_countless_periods(context, PK_DOUBLE);
    check_uneven_lists(context, PK_FLOAT);
    check_uneven_lists(context, PK_DOUBLE);
}

/* A GPU compares all pairs within one period and across many, and leaves more than it can count to the tree. */
static void run_periodic_pairs_round(int round, pk_context *gpu) {
    point_kind kind = round % KINDS;
    int dims = ONE_OF(5, 12, 33, MOST_DIMS);
    int type = ONE_OF(PK_FLOAT, PK_DOUBLE);
    problem test = {.points = awkward_points(kind, ONE_OF(20, 500), dims, type),
                    .queries = awkward_points(kind, ONE_OF(17, 300), dims, type),
                    .build = PK_TREE_OPTIONS_INIT,
                    .search = PK_SEARCH_OPTIONS_INIT};
    test.search.k = ONE_OF(1, 16, 200);
    choose_geometry(&test);
    test.search.period = test.period;
    if (round % 2) choose_short_periods(&test);
    if (!is_usable_period(&test)) test.search.period = NULL;
    pk_tree *tree = NULL;
    must(pk_tree_build(gpu, &test.points, &test.build, &tree), gpu);
    ok(searches_are_right(&test, tree, gpu), "periodic pairs, round %d, kind %d, %d dimensions of type %d, by %s",
       round, kind, dims, type, pk_last_path(gpu));
    pk_tree_destroy(tree);
    free((void *)test.points.data);
    free((void *)test.queries.data);
}

/* ---- Choices ---- */

/* The path that a search of a new tree takes, or the message if it is refused. */
static const char *path_taken(pk_context *context, const problem *test) {
    pk_tree *tree = NULL;
    must(pk_tree_build(context, &test->points, &test->build, &tree), context);
    pk_status status = pk_tree_nearest(tree, &test->queries, &test->search, NULL, NULL);
    pk_tree_destroy(tree);
    if (status == PK_BAD_ARGUMENT) return pk_message(context);
    must(status, context);
    return pk_last_path(context);
}

static void expect_path(pk_context *context, const problem *test, const char *expected, const char *what) {
    const char *taken = path_taken(context, test);
    ok(strcmp(taken, expected) == 0, "%s: %s: %s", pk_device_name(context), what, taken);
}

static void check_choices(pk_context *context, bool on_gpu) {
    const problem usual = {.points = awkward_points(UNIFORM, 3200, 3, PK_FLOAT),
                           .queries = awkward_points(UNIFORM, 300, 3, PK_FLOAT),
                           .build = PK_TREE_OPTIONS_INIT,
                           .search = PK_SEARCH_OPTIONS_INIT};
    expect_path(context, &usual, "spatial-tuned", "the usual search");

    problem test = usual;
    test.search.k = 200;
    expect_path(context, &test, "spatial-tuned", "a large k");
    test.search.eps = 1;
    expect_path(context, &test, "spatial-tuned", "a tolerance that cannot pay in three dimensions");
    test.search.candidates = PK_HEAP;
    expect_path(context, &test, "spatial", "a tolerance with a heap");
    test.search.path = "spatial-tuned";
    expect_path(context, &test,
                "the path 'spatial-tuned' cannot serve this search; choose from: all-pairs, spatial, scan",
                "a path that cannot keep a heap");

    test = usual;
    test.search.path = "fastest";
    test.queries.count = 0;
    expect_path(context, &test,
                "the path 'fastest' does not exist; choose from: all-pairs, spatial-tuned, spatial, scan",
                "an unknown name, even without queries");

    test = usual;
    test.points.dims = test.queries.dims = 30;
    test.points.count = test.queries.count = 30;
    expect_path(context, &test, on_gpu ? "all-pairs" : "screen", "many dimensions");
    for (int axis = 0; axis < test.points.dims; axis++) test.period[axis] = 0.1;
    test.search.period = test.period;
    expect_path(context, &test, on_gpu ? "all-pairs" : "spatial-tuned", "many dimensions and a period");
    test.period[0] = 1e-9;
    expect_path(context, &test, "spatial-tuned", "and too many periods to count");

    test = usual;
    test.build.layout = PK_BALANCED;
    expect_path(context, &test, "spatial-tuned", "many queries of a balanced tree");
    test.queries.count = 100;
    expect_path(context, &test, "balanced", "a few");
    test.search.k = 1000;
    expect_path(context, &test, "spatial-tuned", "a few that take too many steps");
    test.search.k = 8;
    test.search.traversal = PK_STACK_FREE;
    expect_path(context, &test, on_gpu ? "balanced-registers" : "balanced", "a named traversal");

    free((void *)usual.points.data);
    free((void *)usual.queries.data);
}

int main(int count, char **arguments) {
    pk_context *cpu = open_device(PK_CPU, 3);
    pk_context *gpu = open_device(PK_GPU, 0);
    long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : ROUNDS;
    for (int round = 0; round < rounds; round++) run_round(round, cpu, gpu);
    force_each_path(cpu, false);
    check_choices(cpu, false);
    for (int round = 0; round < rounds; round++) run_tuned_round(round, cpu);
    if (gpu) {
        force_each_path(gpu, true);
        check_choices(gpu, true);
        for (int round = 0; round < 2 * rounds; round++) run_tuned_round(round, gpu);
        for (int round = 0; round < rounds; round++) run_periodic_pairs_round(round, gpu);
        check_tuned_extremes(gpu);
    }
    check_tuned_extremes(cpu);
    pk_context_destroy(cpu);
    pk_context_destroy(gpu);
    return done_testing();
}
