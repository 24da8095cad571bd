/* kdtree-build: reads points, builds a k-d tree over them, and writes it. */
#include <stdlib.h>

#include "common/input/box.h"
#include "common/input/matching.h"
#include "common/precision/precision.h"
#include "settings.h"

static const double CORE_SECONDS_PER_POINT = 9e-7;
/* A point is held four times: as it was read, in the tree, in the tree's image and in the file. */
enum { COPIES = 4, FAST_SCRATCH_BYTES = 80, LEAN_SCRATCH_BYTES = 24 };

typedef struct {
    const pk_tree_options *options;
    pk_points points;
    pk_tree *tree;
} building;

static void require_room(const run_state *run, const pk_tree_options *options, pk_points points) {
    bool is_lean = options->layout == PK_BALANCED && options->builder != PK_FAST;
    size_t bytes_each = COPIES * points.stride + (is_lean ? LEAN_SCRATCH_BYTES : FAST_SCRATCH_BYTES);
    require_memory(run, (double)points.count * (double)bytes_each, "a tree cannot be built in parts, and this one");
}

static pk_status build(pk_context *device, void *argument) {
    building *job = argument;
    return pk_tree_build(device, &job->points, job->options, &job->tree);
}

static void write_tree(run_state *run, output *file, pk_tree *tree, const pk_reader *input) {
    axis_names axes = name_axes_of(input, pk_reader_shape(input).dims);
    /* A LAS file calls its degrees x and y. A tree has no coordinate system, so its names must say what they are. */
    int longitude = pk_reader_longitude(input);
    if (longitude >= 0 && choice_place(LAS_FORMATS, pk_reader_format(input)) >= 0) {
        axes.names[longitude] = "longitude";
        axes.names[!longitude] = "latitude";
    }
    pk_tree_image image = PK_TREE_IMAGE_INIT;
    image.names = axes.names;
    image.table = pk_reader_table(input);
    if (has_periodic_box(input)) image.box = pk_reader_box(input);
    begin_phase(run, "write");
    check(run, pk_tree_export(tree, &image), run->device, NULL);
    written(file, pk_write_tree(file->writer, &image));
    free((void *)axes.names);
}

int main(int count, char **arguments) {
    settings asked;
    run_state *run = parse_settings(&asked, count, arguments);

    claim_input(run, asked.path, NULL);
    output *file = open_main_output(run);
    pk_reader *input = open_input(run, asked.path);
    expect_work(run, CORE_SECONDS_PER_POINT * (double)pk_reader_estimate(input));
    require_room(run, &asked.options, pk_reader_shape(input));
    building job = {.options = &asked.options, .points = read_points(run, input, -1)};
    surveyed_input surveyed = {.run = run, .name = pk_reader_name(input), .reader = input, .points = &job.points};
    settle_precision(&surveyed);
    require_room(run, &asked.options, job.points); /* now that their count and their type are certain */

    choose_device(run, CORE_SECONDS_PER_POINT * (double)job.points.count);
    /* The CPU has one builder that saves memory, and it works in place. */
    if (asked.options.builder == PK_LEAN) note_if_on_cpu(run, "--builder lean");
    begin_phase(run, "build");
    compute(run, build, &job, pk_reader_name(input));
    size_t scratch = pk_scratch_peak(run->device);

    write_tree(run, file, job.tree, input);
    pk_tree_destroy(job.tree);
    free(surveyed.widened.data);
    report_problem(run, job.points.count, job.points.dims);
    report_text(&run->report, "layout", asked.options.layout == PK_BALANCED ? "balanced" : "spatial");
    report_integer(&run->report, "scratch", (int64_t)scratch);
    return finish_run(run);
}
