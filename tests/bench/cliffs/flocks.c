/* Times the steps of a flock through pointkit.h, and says how much work its neighbours explain. */
#include <math.h>
#include <stdlib.h>

#include "cliffs.h"

enum { STEPS = 8 };

/* What it costs to bin and move a boid, in neighbours. */
enum { FIXED_WORK = 16 };

/* Half the side of the cube in which evenly spread boids have so many neighbours. */
static double spread_of(const setting *at, int64_t count) {
    const pk_flock_options *rules = &at->flock;
    double radius = rules->model == PK_VICSEK ? rules->radius : rules->cohesion.radius;
    double unit_ball = rules->dims == 2 ? M_PI : 4 * M_PI / 3;
    return radius * fmax(1, pow((double)count * unit_ball / at->neighbours, 1.0 / rules->dims) / 2);
}

static pk_flock *start_flock(const setting *at) {
    pk_flock_options rules = at->flock;
    workload points = at->points;
    points.dims = rules.dims;
    point_set start = make_points(points, 1);
    double spread = spread_of(at, start.host.count);
    float *positions = (float *)start.host.data;
    for (int64_t i = 0; i < rules.dims * start.host.count; i++)
        positions[i] = (float)(0.999 * spread * (2 * (positions[i] - floorf(positions[i])) - 1));
    rules.extent = spread * (1 + 2 * at->empty_space);
    pk_flock *flock = NULL;
    must(pk_flock_create(context, &start.host, &rules, &flock));
    free_points(start);
    return flock;
}

measurement measure_flock(const setting *at, int runs) {
    measurement best = {INFINITY, 0, "the grid"};
    for (int run = 0; run < runs; run++) {
        pk_flock *flock = start_flock(at);
        pk_flock_figures figures = PK_FLOCK_FIGURES_INIT;
        must(pk_flock_measure(flock, &figures));
        best.work = (double)shrunk(at->points.count) * (FIXED_WORK + figures.mean_neighbours);
        double start = now_ms();
        must(pk_flock_step(flock, STEPS));
        best.ms = fmin(best.ms, (now_ms() - start) / STEPS);
        pk_flock_destroy(flock);
    }
    return best;
}
