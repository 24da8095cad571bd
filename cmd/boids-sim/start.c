/* Gets the starting boids, chooses the device, and makes the flock there. */
#include "start.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "box.h"
#include "common/input/share.h"

/* What a run holds, with its start and its frames. On several ranks, a boid may also be in a neighbour's slab. */
enum { BYTES_PER_BOID = 240, BYTES_PER_SLAB_BOID = 400, LEAST_BYTES = 1 << 18 };

typedef struct {
    const pk_flock_options *options;
    pk_points boids; /* this rank's */
    void *storage;   /* of those, unless they are the reader's */
    int64_t total;
    pk_flock *flock;
} flock_start;

void require_room_for_boids(const run_state *run, int64_t total, int ranks) {
    if (total / ranks >= PK_MAX_POINTS)
        usage_error("a process holds up to %d boids; a single run can have more on several ranks", PK_MAX_POINTS - 1);
    double bytes_each = ranks > 1 ? BYTES_PER_SLAB_BOID : BYTES_PER_BOID;
    require_memory(run, LEAST_BYTES + (double)total / ranks * bytes_each,
                   "a flock cannot be stepped in parts, and this one");
}

static void require_room(const run_state *run, int64_t total) { require_room_for_boids(run, total, run->ranks); }

/* A step costs something for each boid, and for each other boid that it is compared with. The log measures as much
 * again. */
double core_seconds(const settings *asked, int64_t count) {
    const pk_flock_options *options = &asked->options;
    double radius = fmax(options->cohesion.radius, fmax(options->separation.radius, options->alignment.radius));
    if (options->model == PK_VICSEK) radius = options->radius;
    double share_compared = 1;
    for (int axis = 0; axis < options->dims; axis++) {
        double side = options->faces ? options->faces[2 * axis + 1] - options->faces[2 * axis] : 2 * options->extent;
        share_compared *= fmin(1, 3.4 * radius / side);
    }
    if (options->method == PK_NAIVE) share_compared = 1;
    double per_boid = 3e-7 + 7e-10 * (double)count * share_compared;
    return (double)asked->steps * (double)count * per_boid * (asked->log_path ? 2 : 1);
}

static void scatter_boids(run_state *run, const settings *asked, flock_start *start) {
    start->total = asked->boid_count;
    require_room(run, start->total);
    expect_work(run, core_seconds(asked, start->total));

    int dims = asked->options.dims;
    int64_t first = share_start(run, start->total, run->rank);
    int64_t count = share_start(run, start->total, run->rank + 1) - first;
    start->storage = allocate((size_t)count, (size_t)dims * sizeof(float));
    begin_phase(run, "generate");
    check(run, pk_flock_scatter(run->host, &asked->options, first, count, start->storage), run->host, NULL);
    start->boids = (pk_points){start->storage, count, dims, PK_FLOAT, 0};
}

/* The library refuses these too, but cannot know their lines or the options. */
static void check_boids(pk_reader *input, const pk_flock_options *options, const pk_points *start) {
    const float *values = start->data;
    if (start->count && options->dims == 3 && (start->dims == 2 || start->dims == 4))
        fail(EXIT_BAD_INPUT, "%s: a boid is x y z or x y z vx vy vz, not %d numbers; --dims 2 is for a plane",
             pk_reader_name(input), start->dims);
    for (int64_t row = 0; row < start->count && !options->faces; row++, values += start->dims)
        for (int axis = 0; axis < options->dims && axis < start->dims; axis++)
            if (fabsf(values[axis]) > (float)options->extent)
                fail(EXIT_BAD_INPUT, "%s: %.9g is outside the box, which reaches to %.9g; --extent makes it larger",
                     pk_reader_place(input, row), values[axis], options->extent);
}

static void read_own_share(run_state *run, const char *path, pk_reader *input, flock_start *start) {
    share shared;
    open_share(run, &shared, path, input);
    start->total = shared.all.count;
    require_room(run, start->total);
    start->storage = allocate((size_t)shared.feed.count, shared.all.stride);
    fetch_rows(&shared, shared.first, shared.feed.count, start->storage);
    start->boids = (pk_points){start->storage, shared.feed.count, shared.all.dims, PK_FLOAT, 0};
    close_share(&shared);
}

static void read_boids(run_state *run, settings *asked, flock_start *start) {
    pk_reader *input = open_input(run, asked->start_path);
    adopt_box(run, input, asked);
    int64_t estimate = told_shape(run, input).count;
    bool is_exact = input && pk_reader_shape(input).count >= 0;
    if (is_exact) require_room(run, estimate);
    expect_work(run, core_seconds(asked, estimate));
    if (run->ranks > 1) {
        read_own_share(run, asked->start_path, input, start);
        return;
    }
    start->boids = read_points(run, input, -1);
    start->total = start->boids.count;
    check_boids(input, &asked->options, &start->boids);
    require_room(run, start->total);
}

/* A simulation writes atoms that have just left its periodic box, or that it never brings back. */
static void fold_boids(const pk_flock_options *options, flock_start *start) {
    pk_points *boids = &start->boids;
    if (!start->storage && boids->data) {
        size_t count = (size_t)(boids->count * boids->dims);
        start->storage = memcpy(allocate(count, sizeof(float)), boids->data, count * sizeof(float));
        boids->data = start->storage;
    }
    bring_into_box(options->faces, options->dims, start->storage, boids);
}

static pk_status create_flock(pk_context *device, void *argument) {
    flock_start *start = argument;
    return pk_flock_create(device, &start->boids, start->options, &start->flock);
}

pk_flock *start_flock(run_state *run, settings *asked, int64_t *total) {
    flock_start start = {.options = &asked->options};
    if (asked->start_path)
        read_boids(run, asked, &start);
    else
        scatter_boids(run, asked, &start);
    if (asked->options.faces) fold_boids(&asked->options, &start);

    choose_device(run, core_seconds(asked, start.total));
    if (asked->options.block) note_if_on_cpu(run, "--block");
    begin_phase(run, "set-up");
    compute(run, create_flock, &start, asked->start_path ? name_of_input(asked->start_path) : NULL);
    free(start.storage);
    *total = start.total;
    return start.flock;
}

pk_points read_whole_start(run_state *run, settings *asked) {
    pk_reader *input = open_input(run, asked->start_path);
    adopt_box(run, input, asked);
    bool varies_extent = asked->vary.option && varied_number(&asked->vary, &asked->options) == &asked->options.extent;
    if (varies_extent) asked->options.faces = NULL;
    pk_points boids = input ? read_points(run, input, -1) : (pk_points){0};
    if (input && !varies_extent) check_boids(input, &asked->options, &boids);
    tell_ranks(run, &boids, sizeof boids);
    size_t bytes = (size_t)boids.count * boids.stride;
    float *copy = allocate(bytes, 1);
    if (input && bytes) memcpy(copy, boids.data, bytes);
    tell_ranks(run, copy, bytes);
    boids.data = copy;
    if (asked->options.faces) bring_into_box(asked->options.faces, asked->options.dims, copy, &boids);
    return boids;
}
