/* Checks a flock's options, and works out its rules and grid from them. */
#include <stdio.h>

#include "boids/vicsek.h"

/* Lengths, speeds and weights within these keep every product and square of a step finite and normal. */
static const double SMALLEST = 1e-12;
static const double LARGEST = 1e12;

/* A steer word must resolve a radius at the farthest position, within the 51 bits that it is rounded from. */
static const double MOST_MERGED_RADII = 0x1p27;

/* Above this many boids in a cube one radius wide, narrow rows save more distances than their number costs. */
static const double CROWDED = 4;
static const double CROWDED_PLANE = 16; /* the same for a square */

static pk_status check_size(pk_context *context, const char *name, double value, bool may_be_zero) {
    if ((value >= SMALLEST && value <= LARGEST) || (may_be_zero && value == 0)) return PK_OK;
    return pk_fail(context, PK_BAD_ARGUMENT, "the %s must be %sfrom 1e-12 to 1e12", name, may_be_zero ? "0, or " : "");
}

/* ---- The box ---- */

static double face_of(const pk_flock_options *options, int axis, bool is_high) {
    if (options->faces) return options->faces[2 * axis + is_high];
    return is_high ? options->extent : -options->extent;
}

static pk_status check_box(pk_context *context, const pk_flock_options *options) {
    if (!options->faces) return check_size(context, "extent", options->extent, false);
    for (int axis = 0; axis < options->dims; axis++) {
        double low = face_of(options, axis, false);
        double high = face_of(options, axis, true);
        if (!(low >= -LARGEST && high <= LARGEST && high - low >= SMALLEST && (float)low < (float)high))
            return pk_fail(context, PK_BAD_ARGUMENT,
                           "the faces of the box must be within 1e12 of the origin, and far enough apart for float32");
    }
    return PK_OK;
}

/* Rules that have nothing yet but their box. */
static pk_rules plan_box(const pk_flock_options *options) {
    pk_rules rules = {.model = options->model, .dims = options->dims, .boundary = options->boundary};
    for (int axis = 0; axis < options->dims; axis++) {
        rules.low[axis] = (float)face_of(options, axis, false);
        rules.high[axis] = (float)face_of(options, axis, true);
    }
    return rules;
}

static float shortest_side(const pk_rules *rules) {
    float side = INFINITY;
    for (int axis = 0; axis < rules->dims; axis++) side = fminf(side, rules->high[axis] - rules->low[axis]);
    return side;
}

static float longest_side(const pk_rules *rules) {
    float side = 0;
    for (int axis = 0; axis < rules->dims; axis++) side = fmaxf(side, rules->high[axis] - rules->low[axis]);
    return side;
}

double pk_farthest_face(const pk_rules *rules) {
    float farthest = 0;
    for (int axis = 0; axis < rules->dims; axis++)
        farthest = fmaxf(farthest, fmaxf(-rules->low[axis], rules->high[axis]));
    return farthest;
}

/* ---- The rules ---- */

static float active_radius(pk_rule rule) { return rule.weight == 0 ? 0 : (float)rule.radius; }

/* Offsets are rounded to a part of the radius, so a radius that takes in the whole box is cut to just over its
 * diagonal. */
static float useful_radius(const pk_rules *box, pk_rule rule) {
    return fminf(active_radius(rule), 1.75F * longest_side(box));
}

static pk_status check_rule(pk_context *context, const pk_flock_options *options, const char *name, pk_rule rule) {
    char radius[32], weight[32];
    snprintf(radius, sizeof radius, "%s radius", name);
    snprintf(weight, sizeof weight, "%s weight", name);
    PK_TRY(check_size(context, radius, rule.radius, true));
    PK_TRY(check_size(context, weight, rule.weight, true));
    for (int axis = 0; axis < options->dims && options->boundary == PK_PERIODIC; axis++) {
        float half_side = (float)((face_of(options, axis, true) - face_of(options, axis, false)) / 2);
        if (active_radius(rule) > half_side)
            return pk_fail(context, PK_BAD_ARGUMENT, "the %s is over half the periodic box, so it may be at most %g",
                           radius, half_side);
    }
    return PK_OK;
}

pk_flock_options pk_in_terms_of_rules(pk_flock_options options) {
    if (options.model != PK_VICSEK) return options;
    options.cohesion = (pk_rule){0, 0};
    options.separation = (pk_rule){0, 0};
    options.alignment = (pk_rule){options.radius, 1};
    options.max_speed = options.speed;
    options.dt = 1;
    options.fov = 360;
    return options;
}

pk_status pk_check_flock_options(pk_context *context, const pk_flock_options *options) {
    if (options->dims != 2 && options->dims != 3)
        return pk_fail(context, PK_BAD_ARGUMENT, "a flock has 2 or 3 dimensions");
    if ((unsigned)options->boundary > PK_REFLECT || (unsigned)options->method > PK_COHERENT ||
        (unsigned)options->model > PK_VICSEK)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such boundary, method or model");
    if (options->block < 0 || options->block > 1024 || options->block % 32)
        return pk_fail(context, PK_BAD_ARGUMENT, "the block size must be a multiple of 32, up to 1024");
    if (!(options->fov > 0 && options->fov <= 360))
        return pk_fail(context, PK_BAD_ARGUMENT, "the field of view must be above 0 and at most 360 degrees");
    if (options->first_step < 0) return pk_fail(context, PK_BAD_ARGUMENT, "the first step cannot be negative");
    PK_TRY(check_box(context, options));
    PK_TRY(check_size(context, options->model == PK_VICSEK ? "speed" : "maximum speed", options->max_speed, false));
    PK_TRY(check_size(context, "time step", options->dt, false));
    PK_TRY(check_size(context, "noise", options->noise, true));
    PK_TRY(check_rule(context, options, "cohesion", options->cohesion));
    PK_TRY(check_rule(context, options, "separation", options->separation));
    return check_rule(context, options, options->model == PK_VICSEK ? "interaction" : "alignment", options->alignment);
}

/* A radius of exactly half a torus gives up its last digit, so that rounding cannot show a boid on both sides. */
static float reach2_of(const pk_rules *box, float radius) {
    if (box->boundary == PK_PERIODIC) radius = fminf(radius, shortest_side(box) / 2 * (1 - 0x1p-21F));
    return radius * radius;
}

pk_rules pk_plan_rules(const pk_flock_options *options) {
    pk_rules rules = plan_box(options);
    rules.max_speed = (float)options->max_speed;
    rules.dt = (float)options->dt;
    rules.noise = (float)options->noise;
    rules.noise_spread = spread_of_noise(options->noise, options->dims);
    rules.seed = options->seed;
    double cosine = cosine_of_turns(options->fov / 720); /* of half the field of view */
    rules.view = options->fov < 360 ? (float)(cosine * fabs(cosine)) : ALL_ROUND;

    float separation = useful_radius(&rules, options->separation);
    float cohesion = useful_radius(&rules, options->cohesion);
    float alignment = useful_radius(&rules, options->alignment);
    float least = (float)SMALLEST;
    rules.radius = fmaxf(separation, fmaxf(cohesion, alignment));
    rules.reaches.separation2 = reach2_of(&rules, separation);
    float separation_range = SEPARATION_RANGE * fmaxf(separation, least);
    rules.separation_rounder = offset_rounder(separation_range);
    rules.separation_unit = offset_unit(separation_range);
    rules.per_separation_unit = 1 / rules.separation_unit;
    rules.separation_gain = (float)options->separation.weight * rules.separation_unit;
    rules.reaches.alignment2 = reach2_of(&rules, alignment);
    rules.alignment_weight = (float)options->alignment.weight;
    rules.own_weight = options->relative ? 0 : (float)options->alignment.weight;

    /* Where cohesion and alignment have the same neighbours, one sum of steer words serves both. */
    bool merged = cohesion == alignment && pk_farthest_face(&rules) <= cohesion * MOST_MERGED_RADII;
    rules.reaches.cohesion2 = merged ? 0 : reach2_of(&rules, cohesion);
    rules.reaches.cohesion_rounder = offset_rounder(fmaxf(cohesion, least));
    rules.cohesion_gain = (float)options->cohesion.weight * offset_unit(fmaxf(cohesion, least));
    rules.merged_weight = merged ? (float)options->cohesion.weight : 0;
    rules.merged_greatest = rules.merged_weight * cohesion;
    rules.parts = options->model == PK_VICSEK ? 0 : USUAL_PARTS;
    if (options->dims == 3) rules.parts |= WITH_DEPTH;
    if (rules.reaches.cohesion2 > 0) rules.parts |= WITH_COHESION;
    if (rules.view != ALL_ROUND) rules.parts |= WITH_BLIND_ANGLE;
    return rules;
}

/* ---- The grid ---- */

/* How finely a grid cuts space. A search spans at most `widest` rows each way, and `longest` cells along them, rounding
 * included. The table is at least so long each way, and no search meets a cell twice. */
typedef struct {
    double rows_per_radius, cells_per_radius;
    int widest, longest;
} grid_kind;

static const grid_kind WIDE_ROWS = {1, 2, 13, LONGEST_SEARCH};
static const grid_kind SHORT_CELLS = {1, 4, 13, LONGEST_SEARCH};
static const grid_kind NARROW_ROWS = {2, 6, 13, LONGEST_SEARCH};
static const grid_kind FOR_SMALL_TABLE = {1, 4, 7, 31};

enum { LARGEST_TABLE_BITS = 30, LEAST_SCANNED_TABLE_BITS = 18 };

/* The table has two to four cells for each boid. */
static int plan_table_bits(const pk_flock *flock) {
    int bits = bit_length((uint32_t)flock->capacity) + 1;
    if (bits <= SMALL_TABLE_BITS) return SMALL_TABLE_BITS;
    /* Beyond a small table, a GPU's scan costs its launches whatever the size, and a larger one folds less. */
    if (flock->context->device == PK_GPU && !flock->context->memory) bits = PK_MAX(bits, LEAST_SCANNED_TABLE_BITS);
    return PK_MIN(bits, LARGEST_TABLE_BITS);
}

double pk_radius_for_grid(const pk_rules *rules) {
    return (rules->radius > 0 ? rules->radius : longest_side(rules) * 0x1p-21) * 1.001;
}

/* The table covers a cube whose side, in radii, is the box's or as much of it as there are cells for. A radius more at
 * each face keeps a search from meeting the boids at the opposite one. */
static pk_grid lay_out_grid(const pk_rules *rules, grid_kind kind, int table_bits) {
    double radius = pk_radius_for_grid(rules);
    double cells = ldexp(1, table_bits);
    double cells_per_cube = kind.cells_per_radius * pow(kind.rows_per_radius, rules->dims - 1);
    double side = fmin(longest_side(rules) / radius + 2, pow(cells / cells_per_cube, 1.0 / rules->dims));
    uint32_t length = (uint32_t)fmax(side * kind.cells_per_radius + 2, kind.longest) | 1;
    double most_rows = cells / length / kind.widest - 1;
    uint32_t rows = (uint32_t)fmax(fmin(side * kind.rows_per_radius + 2, most_rows), kind.widest) | 1;
    return (pk_grid){.rows_per_unit = (float)(kind.rows_per_radius / radius),
                     .cells_per_unit = (float)(kind.cells_per_radius / radius),
                     .reach = (float)kind.rows_per_radius * GRID_REACH,
                     .cells_per_row_width = (float)(kind.cells_per_radius / kind.rows_per_radius),
                     .y_step = length, /* odd steps spread a line or a sheet of boids over the whole table */
                     .z_step = rules->dims == 3 ? length * rows : 0,
                     .mask = (1U << table_bits) - 1,
                     .cells = 1U << table_bits};
}

pk_grid pk_plan_grid(const pk_flock *flock) {
    const pk_rules *rules = &flock->rules;
    double radii = longest_side(rules) / pk_radius_for_grid(rules); /* across the box */
    double density = (double)flock->total / pow(radii, rules->dims);
    int bits = plan_table_bits(flock);
    if (flock->context->device == PK_CPU) return lay_out_grid(rules, WIDE_ROWS, bits);
    if (density > (rules->dims == 2 ? CROWDED_PLANE : CROWDED)) return lay_out_grid(rules, NARROW_ROWS, bits);
    if (rules->dims == 3 || density < SHORT_CELLS.cells_per_radius / 2) return lay_out_grid(rules, WIDE_ROWS, bits);

    /* These cover the plane, often with half of the table, which is then scanned sooner. */
    bool half_covers = ldexp(0.5, bits) >= (radii + 4) * (radii + 4) * SHORT_CELLS.cells_per_radius;
    return lay_out_grid(rules, SHORT_CELLS, bits - (half_covers && bits > LEAST_SCANNED_TABLE_BITS));
}

pk_grid pk_plan_small_grid(const pk_rules *rules, int32_t count) {
    int least_bits = rules->dims == 3 ? 11 : 10; /* that hold a search, and the rows about it */
    return lay_out_grid(rules, FOR_SMALL_TABLE, PK_MAX(bit_length((uint32_t)count), least_bits));
}
