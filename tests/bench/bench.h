/* The benchmarks go through pointkit.h as a user would, and check a sample of each result by brute force. */
#pragma once

#include "common.h"

enum { RUNS = 5 };

double median_of(double ms[RUNS]);
/* Of five runs, after a warm-up that takes the scratch and lets clocks and idle threads settle. Under
 * $FIRST_CALL, the time of the first run instead. */
double median_ms(void (*run)(void *), void *argument);
void print_row(const char *name, double ms, bool right);
/* Says why the row has no time. The other rows still run, and the benchmark then fails. */
void fail_row(const char *name, const char *fault);

/* A row that compares the variants of a kernel, for scripts/sweep_kernels.py. */
typedef struct {
    char text[64];
} comparison_name;
/* Names the row compare/CHART/VARIANT/X, and says whether to run it. A run without a pattern leaves these rows out. */
bool wants_comparison(comparison_name *name, const char *chart, const char *variant, int64_t x);

/* Periodic rows have three dimensions, and points in the unit cube. */
extern const double UNIT_PERIOD[3];
double squared_distance_in(bool periodic, const pk_points *a, int64_t i, const pk_points *b, int64_t j);
double squared_distance(const pk_points *a, int64_t i, const pk_points *b, int64_t j);

/* The tools must be on the PATH, and data/ in the working folder. */
void bench_commands(void);
void bench_trees(void);
void bench_radius(void);
void bench_structs(void);
void bench_jobs(void);
void bench_filters(void);
void bench_kmeans(void);
void bench_boids(void);
