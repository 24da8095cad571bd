/* The table of paths, and the one function that chooses among them. A new path needs a row here, and one in the tables
 * of cpu/lloyd_cpu.c and gpu/lloyd_gpu.cu. */
#include "kmeans/lloyd/paths.h"

#include <stdio.h>

#include "space/distance.h"

/* Costs for each point, in the centres times dimensions that it could meet instead. */
enum {
    CPU_SORT_COST = 600,
    GPU_SORT_COST = 4000, /* in more than three dimensions */
    CPU_SCREEN_COST = 800,
    GPU_SCREEN_COST = 1024,
    STRIP_LOAD_COST = 10,     /* of one coordinate, on the CPU */
    SCREEN_LAUNCH_COST = 6000 /* of its many kernels, when the points are too few to fill a GPU */
};

enum {
    LEAST_SCREENED_CENTRES = 17, /* on a GPU, fewer are compared as fast as the points are read */
    LEAST_PADDED_ROWS = 4096     /* under a cap, fewer leave no room for a GPU screen's padding */
};

/* A GPU's screen makes up for its kernels from so many points times centres times dimensions. */
static const double LEAST_SCREENED_WORK = 1e9;

/* A GPU's tiles rule out enough from so many points times centres, and four times as many for each dimension. */
static const double LEAST_TILED_PAIRS = 5e4;

static int64_t work_per_point(const pk_kmeans_problem *problem) { return (int64_t)problem->k * problem->dims; }

/* On a GPU, tiles and the screen sum the means in their own ways, so they cannot honour a chosen update. */
static bool tiles_serve(const pk_kmeans_problem *problem) {
    return problem->device == PK_CPU || (problem->dims <= MOST_TILED_DIMS && problem->update == PK_ANY_UPDATE);
}

static bool tiles_pay(const pk_kmeans_problem *problem) {
    if (problem->dims > MOST_TILED_DIMS) return false;
    if (problem->device == PK_CPU) return !problem->one_round || work_per_point(problem) > CPU_SORT_COST;
    if (problem->dims <= FEW_DIMS) return true;
    if (problem->one_round && work_per_point(problem) <= GPU_SORT_COST) return false;
    return (double)problem->rows * problem->k >= ldexp(LEAST_TILED_PAIRS, 2 * problem->dims);
}

static bool screen_serves(const pk_kmeans_problem *problem) {
    return problem->dims > FEW_DIMS && (problem->device == PK_CPU || problem->update == PK_ANY_UPDATE);
}

static bool screen_pays(const pk_kmeans_problem *problem) {
    int64_t work = work_per_point(problem);
    if (problem->device == PK_CPU)
        return problem->dims > MOST_TILED_DIMS && work + STRIP_LOAD_COST * problem->dims > CPU_SCREEN_COST;
    if (problem->k < LEAST_SCREENED_CENTRES || (problem->capped && problem->rows < LEAST_PADDED_ROWS)) return false;
    return work >= SCREEN_LAUNCH_COST ||
           (work > GPU_SCREEN_COST && (double)problem->rows * (double)work >= LEAST_SCREENED_WORK);
}

static bool always(const pk_kmeans_problem *problem) {
    (void)problem;
    return true;
}

/* In order of preference. */
static const struct {
    const char *name;
    bool (*serves)(const pk_kmeans_problem *problem); /* whether it can give the result at all */
    bool (*pays)(const pk_kmeans_problem *problem);   /* whether it then beats the paths below it */
} PATHS[PK_KMEANS_PATHS] = {
    [PK_KMEANS_TILES] = {"tiles", tiles_serve, tiles_pay},
    [PK_KMEANS_SCREEN] = {"screen", screen_serves, screen_pays},
    [PK_KMEANS_ALL_PAIRS] = {"all-pairs", always, always},
};

const char *pk_kmeans_path_name(pk_kmeans_path path) { return PATHS[path].name; }

static pk_status refuse_path(pk_context *context, const pk_kmeans_problem *problem, const char *name) {
    char serving[128] = "";
    bool known = false;
    for (int path = 0; path < PK_KMEANS_PATHS; path++) {
        known |= strcmp(name, PATHS[path].name) == 0;
        if (!PATHS[path].serves(problem)) continue;
        size_t length = strlen(serving);
        snprintf(serving + length, sizeof serving - length, "%s%s", length ? ", " : "", PATHS[path].name);
    }
    return pk_fail(context, PK_BAD_ARGUMENT, "the path '%s' %s; these can serve this clustering: %s", name,
                   known ? "does not suit these points and options" : "is unknown", serving);
}

pk_status pk_choose_kmeans_path(pk_context *context, const pk_kmeans_problem *problem, const char *name,
                                pk_kmeans_path *path) {
    for (int candidate = 0; candidate < PK_KMEANS_PATHS; candidate++) {
        bool wanted = name ? strcmp(name, PATHS[candidate].name) == 0 : PATHS[candidate].pays(problem);
        if (wanted && PATHS[candidate].serves(problem)) {
            *path = (pk_kmeans_path)candidate;
            return PK_OK;
        }
    }
    return refuse_path(context, problem, name ? name : "");
}
