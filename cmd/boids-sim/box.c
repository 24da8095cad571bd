/* Takes a flock's box from its start, and brings the boids into it. */
#include "box.h"

#include <math.h>

#include "common/input/box.h"
#include "common/run/claims.h"

#define REMEDY "; --extent and --boundary together give the flock another"

static void find_faces(const pk_reader *start, int dims, double *faces) {
    const char *name = pk_reader_name(start);
    if (pk_reader_box(start)->sheared)
        fail(EXIT_BAD_INPUT, "%s: the periodic box is sheared, and a flock's is rectangular" REMEDY, name);
    for (int axis = 0; axis < dims; axis++) {
        periodic_side side = side_along(start, axis);
        if (side.length == 0)
            fail(EXIT_BAD_INPUT, "%s: the box is periodic along only some axes%s" REMEDY, name,
                 axis == 2 ? " (--dims 2 is for a plane)" : "");
        faces[2 * axis] = side.low;
        faces[2 * axis + 1] = side.low + side.length;
    }
}

/* A box that is not periodic is no default, so a final state in the place of its start would record another. */
static void refuse_to_lose_box(const run_state *run, const pk_reader *start, const settings *asked) {
    const pk_file_box *box = pk_reader_box(start);
    double extent = asked->options.extent;
    for (int axis = 0; box && updater_of(run, asked->start_path) && axis < asked->options.dims; axis++)
        if (box->low[axis] != -extent || box->side[axis] != 2 * extent)
            usage_error(
                "%s is also an input, and replacing it would lose its box; give --extent, or write to another file",
                pk_reader_name(start));
}

void adopt_box(const run_state *run, const pk_reader *start, settings *asked) {
    pk_flock_options *options = &asked->options;
    bool varies_extent = asked->vary.option && varied_number(&asked->vary, options) == &options->extent;
    bool has_extent = varies_extent || option_given(&run->line, &options->extent);
    bool has_boundary = option_given(&run->line, &options->boundary);
    if (has_extent && has_boundary) return;
    bool has_box = start && has_periodic_box(start);
    if (start && !has_box && !has_extent) refuse_to_lose_box(run, start, asked);
    if (has_box) find_faces(start, options->dims, asked->faces);
    tell_ranks(run, &has_box, sizeof has_box);
    if (!has_box) return;
    tell_ranks(run, asked->faces, sizeof asked->faces);
    if (!has_extent) options->faces = asked->faces;
    if (!has_boundary) options->boundary = PK_PERIODIC;
}

void bring_into_box(const double *faces, int dims, float *values, const pk_points *shape) {
    for (int64_t row = 0; row < shape->count; row++, values += shape->dims) {
        for (int axis = 0; axis < dims && axis < shape->dims; axis++) {
            double low = faces[2 * axis];
            double high = faces[2 * axis + 1];
            if (values[axis] >= (float)low && values[axis] <= (float)high) continue;
            double beyond_low = fmod(values[axis] - low, high - low);
            values[axis] = (float)fmin(beyond_low < 0 ? high + beyond_low : low + beyond_low, high);
        }
    }
}
