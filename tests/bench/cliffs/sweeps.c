/* The settings that are swept. Kernels change at round numbers, so each series has those and the numbers after them. */
#include <stdio.h>

#include "cliffs.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { MOST_SETTINGS = 32, POINTS = 2000000, MOST_FEW_DIMS = 9 };

static const int NEIGHBOURS[] = {1,  2,  4,  5,   8,   9,   16,  17,  32,  33,   48,
                                 49, 64, 65, 128, 129, 256, 257, 512, 513, 1024, 1025};
static const int DIMS[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 16, 17, 24, 32, 33, 64, 65, 128, 129, 256, 257};
static const int FEW_DIMS[] = {1, 2, 3, 4, 5, 6, 7, 8, MOST_FEW_DIMS};
static const int PERIODIC_DIMS[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 32, 33, 64};
static const int IN_RADIUS[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024};
static const int PERIODS[] = {1, 2, 3, 10, 100, 1000};
static const int CLUSTERS[] = {2,   4,   5,   8,   9,    16,   17,   32,   33,    64,   65,
                               128, 255, 256, 257, 1024, 1025, 4096, 4097, 16384, 16385};
static const int BOIDS[] = {2048,  4096,   8192,   16384,  16385,  32768,  65536,
                            65537, 131072, 131073, 262144, 262145, 524288, 1048577};

typedef enum { BY_K, BY_DIMS, BY_RADIUS, BY_PERIODS, BY_COUNT } quantity;

/* The name of a sweep is its family's and then its own, as in knn-k. */
static void vary(const char *family, setting base, quantity what, const int *values, int count) {
    static const char *const NAMES[] = {
        [BY_K] = "k", [BY_DIMS] = "dims", [BY_RADIUS] = "radius", [BY_PERIODS] = "periods", [BY_COUNT] = "count"};
    static const char *const FORMS[] = {[BY_K] = "k =",
                                        [BY_DIMS] = "dims =",
                                        [BY_RADIUS] = "a radius for",
                                        [BY_PERIODS] = "periods =",
                                        [BY_COUNT] = "n ="};
    setting settings[MOST_SETTINGS];
    for (int i = 0; i < count; i++) {
        settings[i] = base;
        if (what == BY_K) settings[i].k = values[i];
        if (what == BY_DIMS) settings[i].points.dims = values[i];
        if (what == BY_RADIUS) settings[i].neighbours = values[i];
        if (what == BY_PERIODS) settings[i].periods = values[i];
        if (what == BY_COUNT) settings[i].points.count = values[i];
        snprintf(settings[i].name, sizeof settings[i].name, "%s %d", FORMS[what], values[i]);
    }
    char name[64];
    snprintf(name, sizeof name, "%s-%s", family, NAMES[what]);
    sweep_series(name, settings, count);
}

typedef struct {
    setting all[MOST_SETTINGS];
    int count;
} variants;

/* A copy of the first, for the caller to change. */
static setting *add_variant(variants *list, const char *name) {
    setting *added = &list->all[list->count++];
    *added = list->all[0];
    snprintf(added->name, sizeof added->name, "%s", name);
    return added;
}

static void vary_input(const char *family, setting base) {
    variants list = {{base}, 0};
    add_variant(&list, "the plain case");
    add_variant(&list, "double precision")->points.type = PK_DOUBLE;
    add_variant(&list, "an outlier")->points.blemish = WITH_OUTLIER;
    add_variant(&list, "an offset")->points.blemish = WITH_OFFSET;
    add_variant(&list, "a lattice")->points.blemish = ON_LATTICE;
    if (base.job != LISTS) { /* whose answers would not fit in memory */
        add_variant(&list, "duplicates")->points.blemish = WITH_DUPLICATES;
        /* A sum must measure every pair in a clump, which would take minutes. */
        if (base.job != SUMS) add_variant(&list, "tight clumps")->points.blemish = IN_TIGHT_CLUMPS;
        add_variant(&list, "clustered points")->points.distribution = PK_CLUSTERED;
        if (base.points.dims == 3) add_variant(&list, "a scan")->points.distribution = PK_SCAN;
    }
    if (base.job == KMEANS) {
        add_variant(&list, "weights")->weighted = true;
        add_variant(&list, "cosine")->cosine = true;
    } else {
        /* Many dimensions are screened by dot products, which say nothing about distances the short way round. Their
         * periodic searches are compared with each other instead, in knn-periodic-dims. */
        if (base.points.dims <= MOST_FEW_DIMS) add_variant(&list, "a period")->periods = 1;
        add_variant(&list, "a balanced tree")->balanced = true;
        add_variant(&list, "--self")->self = true;
    }
    if (base.job == NEAREST) add_variant(&list, "a cut-off")->neighbours = base.k / 2.0;
    char name[64];
    snprintf(name, sizeof name, "%s-inputs", family);
    sweep_variants(name, list.all, list.count);
}

static void sweep_nearest(void) {
    const setting usual = {.job = NEAREST, .points = {PK_UNIFORM, POINTS, .dims = 3}, .queries = POINTS, .k = 16};
    vary_input("knn", usual);

    setting base = usual;
    base.queries = POINTS / 10;
    vary("knn", base, BY_K, NEIGHBOURS, LENGTH(NEIGHBOURS));
    vary("knn", base, BY_PERIODS, PERIODS, LENGTH(PERIODS));
    base.points.type = PK_DOUBLE;
    vary("knn-double", base, BY_K, NEIGHBOURS, LENGTH(NEIGHBOURS));
    base.points.type = PK_FLOAT;
    base.periods = 1;
    vary("knn-periodic", base, BY_K, NEIGHBOURS, LENGTH(NEIGHBOURS));
    base.periods = 0;
    base.points.dims = 5;
    vary_input("knn-5d", base);

    /* Many dimensions are quadratic. */
    base.points.count = POINTS / 5;
    base.queries = POINTS / 50;
    vary("knn", base, BY_DIMS, DIMS, LENGTH(DIMS));
    base.periods = 1;
    vary("knn-periodic", base, BY_DIMS, PERIODIC_DIMS, LENGTH(PERIODIC_DIMS));
    base.periods = 0;
    base.points.dims = 64;
    vary("knn-64d", base, BY_K, NEIGHBOURS, LENGTH(NEIGHBOURS));
    vary_input("knn-64d", base);
}

static void sweep_radius(const char *family, job_kind job) {
    setting base = {
        .job = job, .points = {PK_UNIFORM, POINTS, .dims = 3}, .queries = POINTS / 10, .k = 1, .neighbours = 30};
    base.self = job == GROUPS;
    vary(family, base, BY_RADIUS, IN_RADIUS, LENGTH(IN_RADIUS));
    vary(family, base, BY_PERIODS, PERIODS, LENGTH(PERIODS));
    vary_input(family, base);
    base.points.count = POINTS / 5;
    base.queries = POINTS / 50;
    vary(family, base, BY_DIMS, FEW_DIMS, LENGTH(FEW_DIMS));
}

void sweep_searches(void) {
    sweep_nearest();
    sweep_radius("count", COUNT);
    sweep_radius("sums", SUMS);
    sweep_radius("within", LISTS);
    sweep_radius("groups", GROUPS);
}

void sweep_kmeans(void) {
    setting base = {.job = KMEANS, .points = {PK_MIXTURE, POINTS, .dims = 3}, .k = 256};
    vary("kmeans", base, BY_K, CLUSTERS, LENGTH(CLUSTERS));
    vary_input("kmeans", base);
    base.points.count = POINTS / 5;
    vary("kmeans", base, BY_DIMS, DIMS, LENGTH(DIMS));
    base.points.dims = 64;
    vary("kmeans-64d", base, BY_K, CLUSTERS, LENGTH(CLUSTERS));
    vary_input("kmeans-64d", base);
}

static void sweep_model(const char *family, setting base) {
    vary(family, base, BY_COUNT, BOIDS, LENGTH(BOIDS));
    vary(family, base, BY_RADIUS, IN_RADIUS, LENGTH(IN_RADIUS));

    variants list = {{base}, 0};
    add_variant(&list, "the plain case");
    add_variant(&list, "a periodic box")->flock.boundary = PK_PERIODIC;
    add_variant(&list, "walls")->flock.boundary = PK_REFLECT;
    add_variant(&list, "noise")->flock.noise = 0.05;
    add_variant(&list, "a vast box")->empty_space = 1000;
    add_variant(&list, "a lattice")->points.blemish = ON_LATTICE;
    add_variant(&list, "duplicates")->points.blemish = WITH_DUPLICATES;
    add_variant(&list, "clustered boids")->points.distribution = PK_CLUSTERED;
    if (base.flock.model == PK_BOIDS) {
        add_variant(&list, "a blind angle")->flock.fov = 270;
        add_variant(&list, "three radii")->flock.alignment.radius = 4;
        add_variant(&list, "relative alignment")->flock.relative = true;
    }
    char name[64];
    snprintf(name, sizeof name, "%s-inputs", family);
    sweep_variants(name, list.all, list.count);
}

void sweep_flocks(void) {
    setting base = {
        .job = FLOCK, .points = {PK_UNIFORM, .count = POINTS / 4}, .neighbours = 30, .flock = PK_FLOCK_OPTIONS_INIT};
    sweep_model("boids", base);
    base.flock.dims = 2;
    sweep_model("boids-2d", base);
    base.flock.model = PK_VICSEK;
    sweep_model("vicsek", base);
}
