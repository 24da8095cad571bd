/* The help and the options of boids-sim. */
#include "settings.h"

#include <string.h>

/* Lengths, speeds and times lie between these. */
#define SMALLEST 1e-12
#define LARGEST 1e12

static const command TOOL = {
    .name = "boids-sim",
    .purpose = "simulate a flock",
    .operands = "[START]",
    .summary = "Simulates a flock from 'x y z' or 'x y z vx vy vz' rows, or from -n, and writes the final\n"
               "'x y z vx vy vz' in the starting order.",
    .examples = "  boids-sim -n 1000000 --steps 1000 > flock.txt\n"
                "  boids-sim --steps 500 flock.txt -o later.npy\n"
                "  boids-sim -n 20000 --boundary periodic --every 10 -o flock.xyz --log log.csv\n"
                "  boids-sim --model vicsek --dims 2 -n 400 --extent 5 --steps 4000 --runs 8 --vary noise=0:6:13\n",
    .most_operands = 1,
    .traits = READS_POINTS | COMPUTES | SHARES_WORK};

static void parse_rule(const option_entry *option, const char *text) {
    pk_rule *rule = option->target;
    char radius[64];
    const char *comma = cut_item(text, ',', radius, sizeof radius);
    if (!comma || !*comma || !pk_parse_number(radius, &rule->radius) || !pk_parse_number(comma + 1, &rule->weight))
        usage_error("--%s must be a radius and a weight, such as 5,0.1, not '%s'", option->name, text);
}

static bool has_reading_options(const run_state *run) {
    const pk_read_options *reading = &run->read_options;
    return reading->columns || reading->exclude || reading->format || reading->header != PK_FIND_HEADER ||
           reading->skip_lines || reading->comment || option_given(&run->line, &reading->frame);
}

static void check_usage(const run_state *run, const settings *asked) {
    if (run->read_options.precision == PK_DOUBLE_PRECISION)
        usage_error("--precision double is not possible: a flock's state is float32");
    if (!asked->start_path && run->line.operand_count) usage_error("give either -n or a start file, not both");
    if (!asked->start_path && has_reading_options(run))
        usage_error("-n reads no file, so it takes no -c, --from or --frame, nor another option on reading");

    if (asked->measures.count && !asked->log_path && !asked->is_ensemble)
        usage_error("--measure adds columns to --log, or to an ensemble's table, so it needs one of those");
    if (asked->is_ensemble) return; /* each of its values is checked later */

    /* Whether the radii fit a torus must wait if the start may still bring its box. */
    pk_flock_options options = asked->options;
    if (asked->start_path && !option_given(&run->line, &asked->options.extent)) options.boundary = PK_WRAP;
    check_options(run, &options);
}

/* The library checks the options of a flock of no boids as it does any other's. */
void check_options(const run_state *run, const pk_flock_options *options) {
    pk_flock *empty = NULL;
    check(run, pk_flock_create(run->host, &(pk_points){0}, options, &empty), run->host, NULL);
    pk_flock_destroy(empty);
}

static void take_model(const command_line *line, const option_entry *table, pk_flock_options *options) {
    bool is_vicsek = options->model == PK_VICSEK;
    const char *unused = is_vicsek ? "cohesion|separation|alignment|align|fov|max-speed|dt" : "speed|radius";
    for (const option_entry *option = table; option->parse; option++)
        if (option->name && choice_place(unused, option->name) >= 0 && option_given(line, option->target))
            usage_error("--%s is for --model %s", option->name, is_vicsek ? "boids" : "vicsek");
    if (!is_vicsek) return;
    options->dt = 1; /* which gives frames their times */
    if (!option_given(line, &options->boundary)) options->boundary = PK_PERIODIC;
}

/* Returns whether the number of boids is what varies. */
static bool take_ensemble(const command_line *line, settings *asked) {
    asked->is_ensemble = asked->vary.option || option_given(line, &asked->runs);
    if (asked->is_ensemble && (asked->every || asked->log_path))
        usage_error("an ensemble writes a row for each run, so it takes no --every or --log");
    if (!asked->vary.option) return false;
    check_variation(&asked->vary, asked->options.model);
    const double *varied = varied_number(&asked->vary, &asked->options);
    bool is_of_rule = strchr(name_of_varied(&asked->vary), '-') && varied != &asked->options.max_speed;
    if (!is_of_rule && option_given(line, varied ? (const void *)varied : &asked->boid_count))
        usage_error("%s is given a value, and is varied too", name_of_varied(&asked->vary));
    return !varied;
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){.steps = 100, .runs = 1, .options = PK_FLOCK_OPTIONS_INIT};
    const option_entry table[] = {
        {NULL, 'n', "N", parse_int64, &asked->boid_count, "start with N boids, uniform in the box", 0, 1e15},
        {"steps", 0, "N", parse_int64, &asked->steps, "how many steps to take (default 100)", 0, 1e15},
        {"model", 0, "boids|vicsek", parse_choice, &asked->options.model,
         .help = "boids (default) follow the three rules below; under vicsek, all\n"
                 "have one speed, and take their neighbours' mean heading"},
        {"dims", 0, "2|3", parse_int32, &asked->options.dims, "with 2, a boid is 'x y vx vy' (default 3)", 2, 3},
        {"extent", 0, "S", parse_real, &asked->options.extent,
         "the box is [-S, S] in each dimension (default 100, or the\nperiodic box that the start records)", SMALLEST,
         LARGEST},
        {"boundary", 0, "wrap|periodic|reflect", parse_choice, &asked->options.boundary,
         .help = "wrap (default) sets a boid that leaves on the opposite face;\n"
                 "periodic (vicsek's default) also lets boids see across"},
        {"every", 0, "M", parse_int64, &asked->every,
         "write a frame at the start and every M steps, as text, .xyz or .npy;\n"
         "with %d in the name, a file for each, which may be .vtk or .ply too",
         1, 1e15},
        {"log", 0, "FILE", parse_text, &asked->log_path,
         .help = "write a CSV row for each step: time, polarisation, speed, neighbours"},
        {"measure", 0, "LIST", parse_measures, &asked->measures,
         .help = "add milling, groups or nearest to the log or the ensemble"},
        {"runs", 0, "N", parse_int64, &asked->runs,
         "make an ensemble of N seeds, and write a CSV row for each run,\n"
         "with its figures over the second half of the steps",
         1, 1e7},
        {"vary", 0, "OPTION=A:B:STEPS or OPTION=V,V...", parse_variation, &asked->vary,
         .help = "make an ensemble at each of these values, as in noise=0:5:11"},
        {"noise", 0, "X", parse_real, &asked->options.noise,
         "v += a random kick, uniform in a ball of radius X; under vicsek,\n"
         "a random turn of up to X/2 radians (default 0)",
         0, LARGEST},
        {"seed", 0, "S", parse_seed, &asked->options.seed, .help = "random seed for -n and the noise (default 0)"},
        {"speed", 0, "V", parse_real, &asked->options.speed, "under vicsek, the move in a step (default 0.03)",
         SMALLEST, LARGEST},
        {"radius", 0, "R", parse_real, &asked->options.radius, "under vicsek, how far a boid sees (default 1)", 0,
         LARGEST},
        {"cohesion", 0, "R,W", parse_rule, &asked->options.cohesion,
         .help = "v += W * (mean position of those within R - x) (default 5,0.01)"},
        {"separation", 0, "R,W", parse_rule, &asked->options.separation,
         .help = "v += W * sum of (x - position) of those within R (default 3,0.1)"},
        {"alignment", 0, "R,W", parse_rule, &asked->options.alignment,
         .help = "v += W * mean velocity of those within R (default 5,0.1)"},
        {"align", 0, "absolute|relative", parse_choice, &asked->options.relative,
         .help = "relative uses (mean velocity - v) instead (default absolute)"},
        {"fov", 0, "DEGREES", parse_real, &asked->options.fov,
         "the field of view; the rest is a blind angle behind (default 360)", SMALLEST, 360},
        {"max-speed", 0, "V", parse_real, &asked->options.max_speed, "the cap on speed (default 1)", SMALLEST, LARGEST},
        {"dt", 0, "T", parse_real, &asked->options.dt, "x += v * T (default 0.2)", SMALLEST, LARGEST},
        {"first-step", 0, "N", parse_int64, &asked->options.first_step,
         "the step that the start is at, to continue a run (default 0)", 0, 1e15},
        {"method", 0, "auto|naive|scattered|coherent", parse_choice, &asked->options.method,
         .help =
             "find neighbours by all pairs, a grid of indices, or a grid of\nthe boids' data; only the speed differs"},
        {"block", 0, "N", parse_int32, &asked->options.block, "CUDA threads in a block, a multiple of 32 (default 256)",
         32, 1024},
        {0}};
    start_run(run, table, count, arguments);
    take_model(&run->line, table, &asked->options);
    bool varies_count = take_ensemble(&run->line, asked);
    if (!varies_count && !option_given(&run->line, &asked->boid_count))
        asked->start_path = operand_or_stdin(&run->line, 0);
    check_usage(run, asked);
    run->read_options.precision = PK_SINGLE_PRECISION;
    run->read_options.velocities = true;
    return run;
}
