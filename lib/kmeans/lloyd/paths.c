/* The table of paths, and the one function that chooses among them. A new path needs a row here, and one in the tables
 * of cpu/lloyd_cpu.c and gpu/lloyd_gpu.cu. */
#include "kmeans/lloyd/paths.h"

#include <stdio.h>

#include "space/distance.h"

enum {
    CPU_SORT_COST = 600,         /* of a point, in the centres times dimensions that it could meet instead */
    GPU_SORT_COST = 4000,        /* the same, in more than three dimensions */
    CPU_SCREEN_COST = 800,       /* the same, for rounding a point and reading its scores */
    STRIP_LOAD_COST = 10,        /* and for turning one coordinate into a strip */
    USUAL_ROUNDS = 30,           /* that share the cost of a sort */
    LEAST_SCREENED_CENTRES = 17, /* on a GPU, fewer fill at most half of one batch of exact distances */
    LEAST_SCREENED_WORK = 1024   /* centres times dimensions */
};

static int64_t work_per_point(const pk_kmeans_problem *problem) { return (int64_t)problem->k * problem->dims; }

/* On a GPU, tiles and the screen sum the means in their own ways, so they cannot honour a chosen update. */
static bool tiles_serve(const pk_kmeans_problem *problem) {
    return problem->device == PK_CPU || (problem->dims <= MOST_TILED_DIMS && problem->update == PK_ANY_UPDATE);
}

static bool tiles_pay(const pk_kmeans_problem *problem) {
    if (problem->dims > MOST_TILED_DIMS) return false;
    if (problem->device == PK_CPU) return !problem->one_round || work_per_point(problem) > CPU_SORT_COST;
    int rounds = problem->one_round ? 1 : USUAL_ROUNDS;
    return problem->dims <= FEW_DIMS || work_per_point(problem) * rounds > GPU_SORT_COST;
}

static bool screen_serves(const pk_kmeans_problem *problem) {
    return problem->dims > FEW_DIMS && (problem->device == PK_CPU || problem->update == PK_ANY_UPDATE);
}

static bool screen_pays(const pk_kmeans_problem *problem) {
    if (problem->dims <= MOST_TILED_DIMS) return false;
    if (problem->device == PK_CPU) return work_per_point(problem) + STRIP_LOAD_COST * problem->dims > CPU_SCREEN_COST;
    if (problem->cramped) return false;
    return problem->k >= LEAST_SCREENED_CENTRES && work_per_point(problem) >= LEAST_SCREENED_WORK;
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
