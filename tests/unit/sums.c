/* Sums of distances and the starts of lists, against brute force: on awkward points, by every path, on every device,
 * and in a forest. And the accumulator behind the sums, against one that keeps every bit. */
#include <float.h>

#include "awkward.h"
#include "core/sum.h"

enum { MOST_DIMS = 12 };

/* ---- Exact sums ---- */

/* A counter for each power of two that a sum of doubles can hold. */
enum { LEAST_POWER = DBL_MIN_EXP - 2 * DBL_MANT_DIG, POWERS = DBL_MAX_EXP - LEAST_POWER + 64 };

/* Written out bit by bit, and then rounded to the nearest double, ties to even. */
static double exact_sum(const double *terms, int count) {
    int64_t bits[POWERS] = {0};
    for (int i = 0; i < count; i++) {
        int exponent;
        int64_t digits = (int64_t)ldexp(frexp(terms[i], &exponent), DBL_MANT_DIG);
        for (int bit = 0; bit < DBL_MANT_DIG; bit++)
            bits[exponent - DBL_MANT_DIG - LEAST_POWER + bit] += digits >> bit & 1;
    }
    int top = DBL_MANT_DIG;
    for (int power = 0; power + 1 < POWERS; power++) {
        bits[power + 1] += bits[power] / 2;
        bits[power] %= 2;
        if (bits[power] && power > top) top = power;
    }
    int last = top - DBL_MANT_DIG + 1;
    int64_t digits = 0;
    for (int power = top; power >= last; power--) digits = 2 * digits + bits[power];
    bool is_past_half = false;
    for (int power = 0; power < last - 1; power++) is_past_half |= bits[power];
    if (bits[last - 1] && (is_past_half || digits % 2)) digits++;
    return ldexp((double)digits, last + LEAST_POWER);
}

/* Forward, backward, and as two halves that are merged. */
static bool adds_up_in_any_order(const double *terms, int count) {
    pk_sum forward = empty_sum();
    pk_sum backward = empty_sum();
    pk_sum halves[2] = {empty_sum(), empty_sum()};
    for (int i = 0; i < count; i++) {
        add_to_sum(&forward, terms[i]);
        add_to_sum(&backward, terms[count - 1 - i]);
        add_to_sum(&halves[i % 2], terms[i]);
    }
    merge_sums(&halves[0], halves[1]);
    return memcmp(forward.places, backward.places, sizeof forward.places) == 0 &&
           memcmp(forward.places, halves[0].places, sizeof forward.places) == 0 &&
           total_of_sum(&forward) == exact_sum(terms, count);
}

static void test_accumulator(void) {
    enum { TRIALS = 2000, MOST_TERMS = 40 };
    bool right = true;
    for (int trial = 0; trial < TRIALS; trial++) {
        double terms[MOST_TERMS];
        int count = random_below(MOST_TERMS);
        int spread = ONE_OF(1, 30, 70, 2000);
        int largest = random_below(2080) - 1070;
        for (int i = 0; i < count; i++) terms[i] = ldexp(random_unit(), largest - random_below(spread));
        right &= adds_up_in_any_order(terms, count);
    }
    ok(right, "a sum is exact, in any order and at any scale");
    ok(adds_up_in_any_order((double[]){1, 0x1p-53}, 2), "a tie is rounded to even");
    ok(adds_up_in_any_order((double[]){1, 0x1p-53, 0x1p-96}, 3), "a small term breaks a tie");
    ok(adds_up_in_any_order((double[]){DBL_TRUE_MIN, 0, DBL_MIN}, 3), "subnormal numbers count");

    pk_sum full = empty_sum();
    add_to_sum_times(&full, 2 - DBL_EPSILON, UINT32_MAX);
    add_to_sum(&full, 2 - DBL_EPSILON);
    ok(total_of_sum(&full) == (2 - DBL_EPSILON) * (double)SUM_MOST_TERMS, "the most terms do not overflow");
}

/* ---- Searches ---- */

typedef struct {
    pk_points points, queries;
    pk_search_options search;
    pk_summand summand;
    double period[MOST_DIMS];
    /* By brute force, for each query: */
    int32_t *counts;
    double *sums, *farthest;
} problem;

static double rounded(pk_type type, double value) { return type == PK_FLOAT ? (float)value : value; }

static double distance_to(const problem *test, int64_t query, int64_t row) {
    pk_type type = test->points.type;
    int dims = test->points.dims;
    double sum = 0;
    for (int axis = 0; axis < dims; axis++) {
        double offset = rounded(type, fabs(value_at(test->queries.data, type, query * dims + axis) -
                                           value_at(test->points.data, type, row * dims + axis)));
        double length = test->search.period ? rounded(type, test->period[axis]) : 0;
        if (length > 0) offset = fmin(fmod(offset, length), rounded(type, length - fmod(offset, length)));
        sum = type == PK_FLOAT ? fmaf((float)offset, (float)offset, (float)sum) : fma(offset, offset, sum);
    }
    return type == PK_FLOAT ? sqrtf((float)sum) : sqrt(sum);
}

static void solve(problem *test) {
    size_t queries = (size_t)test->queries.count;
    double *terms = zeroed((size_t)test->points.count, sizeof *terms);
    test->counts = zeroed(queries, sizeof *test->counts);
    test->sums = zeroed(queries, sizeof *test->sums);
    test->farthest = zeroed(queries, sizeof *test->farthest);
    for (int64_t query = 0; query < test->queries.count; query++) {
        for (int64_t row = 0; row < test->points.count; row++) {
            double distance = distance_to(test, query, row);
            bool is_itself = test->search.self_from == 0 && row == query;
            if (is_itself || distance > rounded(test->points.type, test->search.radius)) continue;
            terms[test->counts[query]++] = test->summand == PK_DISTANCES ? distance : distance * distance;
            test->farthest[query] = fmax(test->farthest[query], distance);
        }
        test->sums[query] = exact_sum(terms, test->counts[query]);
    }
    free(terms);
}

/* The radius is some pair's very distance, or else takes in everything. */
static void pose(point_kind kind, problem *test) {
    pk_type type = ONE_OF(PK_FLOAT, PK_DOUBLE);
    int dims = ONE_OF(1, 2, 3, 3, 3, 5, MOST_DIMS);
    *test = (problem){.search = PK_SEARCH_OPTIONS_INIT, .summand = ONE_OF(PK_DISTANCES, PK_SQUARED_DISTANCES)};
    test->points = awkward_points(kind, ONE_OF(1, 70, 900, 3000), dims, type);
    if (random_below(2)) {
        test->queries = awkward_points(kind, 70, dims, type);
    } else {
        test->queries = test->points;
        test->queries.count = test->points.count < 70 ? test->points.count : 70;
        test->search.self_from = 0;
    }
    for (int axis = 0; axis < dims; axis++) test->period[axis] = ONE_OF(0, 3, 10, 70) / 10.0;
    if (random_below(3) == 0) test->search.period = test->period;
    if (random_below(8)) test->search.radius = distance_to(test, 0, random_below((int)test->points.count));
    solve(test);
}

static void forget(const problem *test) {
    if (test->queries.data != test->points.data) free((void *)test->queries.data);
    free((void *)test->points.data);
    free(test->counts);
    free(test->sums);
    free(test->farthest);
}

/* A path that cannot serve the search passes. */
static bool sums_are_right(const problem *test, pk_context *context, pk_tree *tree, const char *path) {
    size_t queries = (size_t)test->queries.count;
    int32_t *counts = zeroed(queries, sizeof *counts);
    double *sums = zeroed(queries, sizeof *sums);
    double *farthest = zeroed(queries, sizeof *farthest);
    pk_search_options options = test->search;
    options.path = path;
    pk_status status = pk_tree_sum(tree, &test->queries, &options, test->summand, counts, sums, farthest);
    bool is_right = status == PK_OK && memcmp(counts, test->counts, queries * sizeof *counts) == 0 &&
                    memcmp(sums, test->sums, queries * sizeof *sums) == 0 &&
                    memcmp(farthest, test->farthest, queries * sizeof *farthest) == 0;
    free(counts);
    free(sums);
    free(farthest);
    return is_right || (path && status == PK_BAD_ARGUMENT && strstr(pk_message(context), "cannot serve"));
}

/* The starts stay in the device's memory, and the lists that they place end at the farthest distances. */
static bool starts_are_right(const problem *test, pk_context *context, pk_tree *tree) {
    size_t queries = (size_t)test->queries.count;
    int64_t *starts = zeroed(queries + 1, sizeof *starts);
    void *on_device = NULL;
    int64_t total = -1;
    must(pk_allocate(context, (queries + 1) * sizeof *starts, &on_device), context);
    must(pk_tree_starts(tree, &test->queries, &test->search, on_device, &total), context);
    must(pk_copy(context, starts, on_device, (queries + 1) * sizeof *starts), context);
    double *distances = zeroed((size_t)total, sizeof *distances);
    must(pk_tree_within(tree, &test->queries, &test->search, on_device, NULL, distances), context);
    bool right = starts[0] == 0 && starts[queries] == total;
    for (size_t query = 0; right && query < queries; query++) {
        right = starts[query + 1] - starts[query] == test->counts[query];
        if (right && test->counts[query] > 0)
            right = value_at(distances, test->points.type, (size_t)starts[query + 1] - 1) == test->farthest[query];
    }
    pk_release(context, on_device);
    free(starts);
    free(distances);
    return right;
}

static const char *fetch_points(void *user, int64_t first, int64_t count, void *rows) {
    const pk_points *points = user;
    size_t point_bytes = (size_t)points->dims * pk_type_size(points->type);
    memcpy(rows, (const char *)points->data + (size_t)first * point_bytes, (size_t)count * point_bytes);
    return NULL;
}

/* Under this cap, all but the smallest problems are searched in several parts. */
static bool forest_is_right(problem *test) {
    pk_context_options capped = PK_CONTEXT_OPTIONS_INIT;
    pk_context *context = NULL;
    capped.threads = 1;
    capped.memory = 200000;
    pk_status status = pk_context_create(&capped, &context);
    must(status, context);
    pk_feed feed = {sizeof feed, test->points.count, test->points.dims, test->points.type,
                    0,           fetch_points,       &test->points};
    pk_forest *forest = NULL;
    must(pk_forest_create(context, &feed, &forest), context);

    size_t queries = (size_t)test->queries.count;
    int64_t *counts = zeroed(queries, sizeof *counts);
    double *sums = zeroed(queries, sizeof *sums);
    double *farthest = zeroed(queries, sizeof *farthest);
    must(pk_forest_sum(forest, &test->queries, &test->search, test->summand, counts, sums, farthest), context);
    bool right = true;
    for (size_t i = 0; i < queries; i++)
        right &= counts[i] == test->counts[i] && sums[i] == test->sums[i] && farthest[i] == test->farthest[i];
    free(counts);
    free(sums);
    free(farthest);
    pk_forest_destroy(forest);
    pk_context_destroy(context);
    return right;
}

static void test_searches(pk_context *context, pk_device device) {
    enum { ROUNDS = 6 * KINDS };
    static const char *const paths[] = {"balanced", NULL, "spatial-tuned", "spatial", "scan", "screen"};
    random_state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        problem test;
        pose((point_kind)(round % KINDS), &test);
        pk_tree_options build = PK_TREE_OPTIONS_INIT;
        build.layout = ONE_OF(PK_BALANCED, PK_SPATIAL);
        build.leaf = ONE_OF(5, 64, 64, 200);
        pk_tree *tree = NULL;
        must(pk_tree_build(context, &test.points, &build, &tree), context);
        const char *wrong = NULL;
        for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
            if (!sums_are_right(&test, context, tree, paths[i])) wrong = paths[i] ? paths[i] : "the chosen path";
        if (!starts_are_right(&test, context, tree)) wrong = "the starts";
        if (device == PK_CPU && !forest_is_right(&test)) wrong = "a forest";
        ok(!wrong, "%s: round %d, %d points in %d dimensions%s%s", pk_device_name(context), round,
           (int)test.points.count, test.points.dims, wrong ? ", wrong by " : "", wrong ? wrong : "");
        pk_tree_destroy(tree);
        forget(&test);
    }
}

/* ---- Limits and refusals ---- */

static pk_status list_with_starts(pk_context *context, pk_tree *tree, const pk_points *queries, const int64_t *starts) {
    size_t bytes = (size_t)(queries->count + 1) * sizeof *starts;
    void *on_device = NULL;
    must(pk_allocate(context, bytes, &on_device), context);
    must(pk_copy(context, on_device, starts, bytes), context);
    pk_status status = pk_tree_within(tree, queries, NULL, on_device, NULL, NULL);
    pk_release(context, on_device);
    return status;
}

static void test_equal_points(pk_context *context) {
    enum { COUNT = 300000 };
    const char *name = pk_device_name(context);
    pk_points points = awkward_points(IDENTICAL, COUNT, 3, PK_FLOAT);
    pk_tree *tree = NULL;
    must(pk_tree_build(context, &points, NULL, &tree), context);

    int64_t *starts = zeroed(COUNT + 1, sizeof *starts);
    int64_t total = 0;
    must(pk_tree_starts(tree, &points, NULL, starts, &total), context);
    ok(total == (int64_t)COUNT * COUNT && starts[COUNT - 1] == total - COUNT, "%s: starts pass 32 bits", name);

    memset(starts, 0, (COUNT + 1) * sizeof *starts);
    ok(list_with_starts(context, tree, &points, starts) == PK_OK, "%s: lists may all be empty", name);
    starts[COUNT - 1] = 1;
    ok(list_with_starts(context, tree, &points, starts) == PK_BAD_ARGUMENT, "%s: starts may not fall", name);
    points.count = 1;
    ok(list_with_starts(context, tree, &points, (int64_t[]){1, 2}) == PK_BAD_ARGUMENT, "%s: nor begin at 1", name);
    ok(list_with_starts(context, tree, &points, (int64_t[]){0, 1LL << 31}) == PK_BAD_ARGUMENT,
       "%s: nor make a list longer than any tree", name);
    ok(pk_tree_sum(tree, &points, NULL, (pk_summand)2, NULL, NULL, NULL) == PK_BAD_ARGUMENT, "%s: no such summand",
       name);

    points.count = 0;
    starts[0] = -1;
    must(pk_tree_starts(tree, &points, NULL, starts, &total), context);
    ok(starts[0] == 0 && total == 0, "%s: no queries have one start", name);
    pk_tree_destroy(tree);
    free((void *)points.data);
    free(starts);
}

int main(void) {
    test_accumulator();
    for (pk_device device = PK_CPU; device <= PK_GPU; device++) {
        pk_context *context = open_device(device, 2);
        if (!context) continue;
        test_searches(context, device);
        test_equal_points(context);
        pk_context_destroy(context);
    }
    return done_testing();
}
