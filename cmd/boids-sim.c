#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

#define SMALLEST 1e-12
#define LARGEST 1e12
enum { STATE_VALUES = 6 };

static pk_flock_options options = PK_FLOCK_OPTIONS_INIT;
static pk_generate_options scatter = PK_GENERATE_OPTIONS_INIT;
static int64_t boid_count, steps = 100;

static void parse_rule(const option_entry *option, const char *text) {
    pk_rule *rule = option->target;
    char radius[64];
    const char *comma = cut_item(text, ',', radius, sizeof radius);
    if (!comma || !*comma || !pk_parse_number(radius, &rule->radius) || !pk_parse_number(comma + 1, &rule->weight))
        usage_error("--%s must be a radius and a weight, such as 5,0.1, not '%s'", option->name, text);
}

static const option_entry OPTIONS[] = {
    {NULL, 'n', "N", parse_int64, &boid_count, "start with N boids at rest, uniform in the box", 0, PK_MAX_POINTS},
    {"seed", 0, "S", parse_seed, &scatter.seed, .help = "for that start (0)"},
    {"steps", 0, "N", parse_int64, &steps, "how many steps to take (100)", 0, 1e15},
    {"extent", 0, "S", parse_real, &options.extent, "the box is [-S, S] in each dimension (100)", SMALLEST, LARGEST},
    {"cohesion", 0, "R,W", parse_rule, &options.cohesion,
     .help = "v += W * (mean position of those within R - x)  (5,0.01)"},
    {"separation", 0, "R,W", parse_rule, &options.separation,
     .help = "v += W * sum of (x - position) of those within R  (3,0.1)"},
    {"alignment", 0, "R,W", parse_rule, &options.alignment,
     .help = "v += W * mean velocity of those within R  (5,0.1)"},
    {"max-speed", 0, "V", parse_real, &options.max_speed, "the cap on speed (1)", SMALLEST, LARGEST},
    {"dt", 0, "T", parse_real, &options.dt, "x += v * T  (0.2)", SMALLEST, LARGEST},
    {0}};

static const command TOOL = {
    .name = "boids-sim",
    .operands = "[START]",
    .summary = "Simulates a flock from 'x y z' or 'x y z vx vy vz' rows, or from -n, and writes the final\n"
               "'x y z vx vy vz' in the starting order. A boid that leaves the box enters at the opposite face.",
    .examples = "  boids-sim -n 1000000 --steps 1000 > flock.txt\n"
                "  boids-sim --steps 500 flock.txt -o later.npy\n",
    .options = OPTIONS,
    .most_operands = 1,
    .traits = READS_POINTS};

static float *scatter_boids(void) {
    float *positions = allocate((size_t)boid_count, 3 * sizeof *positions);
    begin_phase("generate");
    check(pk_generate(host, &scatter, 0, boid_count, positions), host, NULL);
    for (int64_t i = 0; i < 3 * boid_count; i++) positions[i] = (2 * positions[i] - 1) * (float)options.extent;
    return positions;
}

/* The library refuses such a start too, but cannot know its line. */
static void check_inside_box(pk_reader *input, const pk_points *start) {
    const float *values = start->data;
    for (int64_t row = 0; row < start->count; row++, values += start->dims)
        for (int axis = 0; axis < 3 && axis < start->dims; axis++)
            if (fabsf(values[axis]) > (float)options.extent)
                fail(EXIT_BAD_INPUT, "%s: %.9g is outside the box, which reaches to %.9g; --extent makes it larger",
                     pk_reader_place(input, row), values[axis], options.extent);
}

static double core_seconds(int64_t count) {
    double radii =
        2 * options.extent / fmax(options.cohesion.radius, fmax(options.separation.radius, options.alignment.radius));
    double candidates = (double)count * fmin(1, 20 / (radii * radii * radii));
    return (double)steps * (double)count * (2e-7 + 4e-9 * candidates);
}

static void write_state(pk_writer *output, pk_context *device, pk_flock *flock, int64_t count) {
    static const char *const names[STATE_VALUES] = {"x", "y", "z", "vx", "vy", "vz"};
    float *state = allocate((size_t)count + 1, STATE_VALUES * sizeof *state);
    pk_column columns[STATE_VALUES];
    for (int i = 0; i < STATE_VALUES; i++)
        columns[i] = (pk_column){names[i], PK_FLOAT, state + i, STATE_VALUES * sizeof *state};
    pk_records records = {sizeof records, count, columns, STATE_VALUES, 0, NULL};
    begin_phase("write");
    check(pk_flock_state(flock, state), device, NULL);
    pk_writer_expect(output, count);
    written(output, pk_write_records(output, &records));
    free(state);
}

int main(int count, char **arguments) {
    operands given = start_tool(&TOOL, count, arguments);
    bool scattered = option_given(&boid_count);
    if (read_options.precision == PK_DOUBLE_PRECISION)
        usage_error("--precision double is not possible: a flock's state is float32");
    if (scattered && given.count) usage_error("give either -n or a start file, not both");
    read_options.precision = PK_SINGLE_PRECISION, read_options.velocities = true;
    pk_writer *output = open_output();
    pk_reader *input = scattered ? NULL : open_input(operand_or_stdin(given, 0));
    float *positions = scattered ? scatter_boids() : NULL;
    pk_points start = scattered ? (pk_points){positions, boid_count, 3, PK_FLOAT, 0} : read_points(input, -1);
    if (input) check_inside_box(input, &start);

    pk_context *device = choose_device(core_seconds(start.count));
    pk_flock *flock = NULL;
    begin_phase("simulate");
    check(pk_flock_create(device, &start, &options, &flock), device, input ? pk_reader_name(input) : NULL);
    free(positions);
    check(pk_flock_step(flock, steps), device, NULL);
    write_state(output, device, flock, start.count);
    pk_flock_destroy(flock);

    report_problem(start.count, 3);
    report_integer("steps", steps);
    return finish_tool();
}
