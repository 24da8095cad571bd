/* When a flock is stepped by tiles, and the grid that it then has. */
#include "boids/rules.h"
#include "boids/tiles/tiles.h"

enum {
    FEWEST_BOIDS = 1 << 16,
    MOST_BOIDS = 1 << 27,
    FEWEST_PER_CUBE = 6, /* one radius wide */
    FEWEST_PER_ROW = 64, /* a tile ends where its row does */
    FEWEST_ROWS = 4,
    /* The farthest face is at most so many of each rule's radii from the origin. Within that no word wraps round, so
       words can be summed byte by byte. */
    MOST_RADII = 250,
    BOIDS_PER_CELL = 2,
    MOST_CELLS_PER_RADIUS = 16
};

static double side_in_radii(const pk_rules *rules, int axis) {
    return ((double)rules->high[axis] - rules->low[axis]) / pk_radius_for_grid(rules);
}

static double boids_per_cube(const pk_flock *flock) {
    const pk_rules *rules = &flock->rules;
    return (double)flock->total / side_in_radii(rules, 0) / side_in_radii(rules, 1) / side_in_radii(rules, 2);
}

static bool words_fit(const pk_rules *rules, float reach2) {
    return reach2 == 0 || pk_farthest_face(rules) <= MOST_RADII * sqrtf(reach2);
}

/* Across such a face, measuring from it rounds neither a coordinate nor its word. */
static bool is_exact_face(const pk_rules *rules, float face) {
    bool is_even_in_units = fmodf(face, 2 * rules->separation_unit) == 0;
    return face == 0 || (is_even_in_units && fabsf(face) >= 2.01F * rules->radius);
}

bool pk_suits_tiles(const pk_flock *flock) {
    const pk_rules *rules = &flock->rules;
    if (flock->context->device != PK_GPU || !flock->context->gpu.multiplies_doubles || flock->context->team)
        return false;
    if (rules->parts != USUAL_PARTS || rules->dims != 3 || rules->radius == 0) return false;
    if (flock->total < FEWEST_BOIDS || flock->total > MOST_BOIDS) return false;
    if (!words_fit(rules, rules->reaches.separation2) || !words_fit(rules, rules->reaches.alignment2)) return false;
    for (int axis = 0; axis < 3; axis++) {
        bool has_exact_faces = is_exact_face(rules, rules->low[axis]) && is_exact_face(rules, rules->high[axis]);
        if (side_in_radii(rules, axis) < FEWEST_ROWS || (rules->boundary == PK_PERIODIC && !has_exact_faces))
            return false;
    }
    double density = boids_per_cube(flock);
    return density >= FEWEST_PER_CUBE && density * side_in_radii(rules, 0) >= FEWEST_PER_ROW;
}

/* Rows are a radius wide. The table covers the box and a margin without folding, so cells that follow each other in it
 * hold boids that do so in the copy. */
pk_grid pk_plan_grid_for_tiles(const pk_flock *flock) {
    const pk_rules *rules = &flock->rules;
    double radius = pk_radius_for_grid(rules);
    double cells_per_radius = fmin(floor(boids_per_cube(flock) / BOIDS_PER_CELL), MOST_CELLS_PER_RADIUS);
    pk_grid grid = {.rows_per_unit = (float)(1 / radius),
                    .cells_per_unit = (float)(cells_per_radius / radius),
                    .reach = GRID_REACH,
                    .cells_per_row_width = (float)cells_per_radius,
                    .mask = UINT32_MAX};
    uint32_t steps[4] = {1};
    for (int axis = 0; axis < 3; axis++) {
        float per_unit = axis == 0 ? grid.cells_per_unit : grid.rows_per_unit;
        int32_t first = (int32_t)floorf(rules->low[axis] * per_unit);
        int32_t last = (int32_t)floorf(rules->high[axis] * per_unit);
        int32_t margin = axis == 0 ? 2 * (int32_t)cells_per_radius : 2; /* that a ball across a face reaches */
        grid.origin -= (uint32_t)first * steps[axis];
        steps[axis + 1] = steps[axis] * (uint32_t)(last - first + 1 + margin);
    }
    grid.y_step = steps[1];
    grid.z_step = steps[2];
    grid.cells = steps[3];
    return grid;
}
