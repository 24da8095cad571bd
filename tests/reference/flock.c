/* flock START [name=value...]: one step of all pairs, in double precision, from x y z vx vy vz rows. Only whether two
 * boids are neighbours is decided in REAL, as the contract's distance is. */
#include "table.h"

static int argument_count;
static char **arguments;

static double setting(const char *name, double otherwise) {
    size_t length = strlen(name);
    for (int i = 2; i < argument_count; i++)
        if (strncmp(arguments[i], name, length) == 0 && arguments[i][length] == '=')
            return strtod(arguments[i] + length + 1, NULL);
    return otherwise;
}

typedef struct {
    double offset[3], velocity[3], count;
} neighbours;

static neighbours gather(table boids, long own, double radius) {
    neighbours sums = {{0}, {0}, 0};
    const REAL *boid = row_of(boids, own);
    for (long row = 0; row < boids.rows; row++) {
        const REAL *other = row_of(boids, row);
        if (row == own || !(squared_distance(other, boid, 3) < (REAL)radius * (REAL)radius)) continue;
        for (int d = 0; d < 3; d++) sums.offset[d] += (double)other[d] - boid[d], sums.velocity[d] += other[3 + d];
        sums.count++;
    }
    return sums;
}

static void print_next(table boids, long row) {
    const REAL *boid = row_of(boids, row);
    neighbours cohesion = gather(boids, row, setting("rc", 5)), separation = gather(boids, row, setting("rs", 3));
    neighbours alignment = gather(boids, row, setting("ra", 5));
    double v[3], extent = setting("extent", 100);
    for (int d = 0; d < 3; d++) {
        v[d] = boid[3 + d] - setting("ws", 0.1) * separation.offset[d];
        if (cohesion.count > 0) v[d] += setting("wc", 0.01) * cohesion.offset[d] / cohesion.count;
        if (alignment.count > 0) v[d] += setting("wa", 0.1) * alignment.velocity[d] / alignment.count;
    }
    double excess = fmax(1.0, sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]) / setting("speed", 1));
    for (int d = 0; d < 3; d++) {
        double x = boid[d] + (v[d] /= excess) * setting("dt", 0.2);
        printf("%.17g ", fabs(x) > extent ? copysign(extent, -x) : x);
    }
    printf("%.17g %.17g %.17g\n", v[0], v[1], v[2]);
}

int main(int count, char **words) {
    argument_count = count, arguments = words;
    table boids = read_table(words[1]);
    for (long row = 0; row < boids.rows; row++) print_next(boids, row);
    exit(0);
}
