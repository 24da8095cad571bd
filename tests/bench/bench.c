/* bench [PATTERN]: prints name<TAB>ms for each row whose name matches the extended regular expression. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WARM_UP_MS = 200 };

static int rows_run, rows_wrong;

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

double median_of(double ms[RUNS]) {
    qsort(ms, RUNS, sizeof *ms, ascending);
    return ms[RUNS / 2];
}

double median_ms(void (*run)(void *), void *argument) {
    double ms[RUNS];
    pk_release_scratch(context);
    double began = now_ms();
    run(argument);
    if (getenv("FIRST_CALL")) return now_ms() - began;
    while (now_ms() - began < WARM_UP_MS) run(argument);
    for (int i = 0; i < RUNS; i++) {
        double start = now_ms();
        run(argument);
        ms[i] = now_ms() - start;
    }
    return median_of(ms);
}

void fail_row(const char *name, const char *fault) {
    fprintf(stderr, "bench: %s %s\n", name, fault);
    rows_run++;
    rows_wrong++;
}

static int decimals_for(double ms) {
    if (ms < 0.1) return 4;
    return ms < 1 ? 3 : 2;
}

void print_row(const char *name, double ms, bool right) {
    if (!right) {
        fail_row(name, "differs from brute force");
        return;
    }
    printf("%s\t%.*f\n", name, decimals_for(ms), ms);
    fflush(stdout);
    rows_run++;
}

bool wants_comparison(comparison_name *name, const char *chart, const char *variant, int64_t x) {
    snprintf(name->text, sizeof name->text, "compare/%s/%s/%lld", chart, variant, (long long)x);
    bool wants_every_row = is_wanted("");
    return is_wanted(name->text) && !wants_every_row;
}

const double UNIT_PERIOD[3] = {1, 1, 1};

double squared_distance_in(bool periodic, const pk_points *a, int64_t i, const pk_points *b, int64_t j) {
    double sum = 0;
    for (int axis = 0; axis < a->dims; axis++) {
        double x = value_at(a, i, axis);
        double y = value_at(b, j, axis);
        double offset = a->type == PK_FLOAT ? fabsf((float)x - (float)y) : fabs(x - y);
        if (periodic && offset > 0.5) offset = 1 - offset; /* which is exact */
        sum = a->type == PK_FLOAT ? fmaf((float)offset, (float)offset, (float)sum) : fma(offset, offset, sum);
    }
    return sum;
}

double squared_distance(const pk_points *a, int64_t i, const pk_points *b, int64_t j) {
    return squared_distance_in(false, a, i, b, j);
}

int main(int count, char **arguments) {
    want_names(count > 1 ? arguments[1] : "");
    must(pk_context_create(NULL, &context));
    bench_commands();
    pk_context_destroy(context);
    open_device();
    bench_trees();
    bench_radius();
    bench_structs();
    bench_jobs();
    bench_filters();
    bench_kmeans();
    bench_boids();
    pk_context_destroy(context);
    if (rows_run == 0) fail("no row matches the pattern");
    return rows_wrong > 0;
}
