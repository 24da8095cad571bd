/* Writes each frame of a flock on a second thread, while the next steps are computed. */
#include "frames.h"

#include <stdlib.h>

/* ---- Opening ---- */

void plan_frames(frame_writer *frames, run_state *run, const settings *asked) {
    const pk_flock_options *options = &asked->options;
    *frames = (frame_writer){.run = run, .layout = FINAL_STATE, .frame = PK_FRAME_INIT, .dt = options->dt};
    frames->frame.boids.dims = 2 * options->dims;
    if (!asked->every) return;

    frames->series.first = options->first_step;
    frames->series.stride = asked->every;
    frames->series.count = asked->steps / asked->every + 1;
    frames->layout = parse_series(&frames->series, run->output_path) ? FILE_EACH : ONE_FILE;
    if (frames->layout == FILE_EACH) frames->path = path_in_series(&frames->series, options->first_step);
}

/* A series is continued from its own file, which the first frame replaces with the same state. */
const char *updater_of_start(const frame_writer *frames) {
    if (frames->layout == FILE_EACH) return frames->path;
    return frames->layout == FINAL_STATE ? frames->run->output_path : NULL;
}

static void open_numbered(frame_writer *frames, int64_t step) {
    free(frames->path);
    frames->path = path_in_series(&frames->series, step);
    frames->file = open_claimed_output(frames->run, frames->path, frames->run->output_format);
}

void open_frames(frame_writer *frames) {
    if (frames->layout == FILE_EACH) {
        claim_series(frames->run, &frames->series);
        open_numbered(frames, frames->series.first);
    } else {
        frames->file = open_main_output(frames->run);
    }
    if (has_format(frames->file, "kdt")) usage_error("the format kdt holds a tree, not a flock");
    refuse_on_ranks(frames->run, has_format(frames->file, "vtk"), "the format vtk");
    if (frames->layout != ONE_FILE) return;

    const char *format = pk_writer_format(frames->file->writer);
    if (!has_format(frames->file, "txt|xyz|npy"))
        usage_error("%s holds one frame to a file, so the name needs a %%d, as in -o frame%%04d.%s", format, format);
    pk_writer_expect(frames->file->writer, frames->series.count);
}

void describe_flock(frame_writer *frames, const pk_flock_options *options, int64_t boid_count) {
    frames->frame.total = boid_count;
    frames->frame.extent = options->extent;
    frames->frame.faces = options->faces;
    frames->frame.periodic = options->boundary == PK_PERIODIC;
}

/* ---- Writing a piece: the whole frame, or one rank's share of it ---- */

/* A state by itself, in a format for tables, is just its rows. */
static bool write_as_table(output *file, const pk_frame *frame) {
    static const char *const names[2][3] = {{"x", "y", "z"}, {"vx", "vy", "vz"}};
    const pk_points *boids = &frame->boids;
    int axes = boids->dims / 2;
    pk_column columns[2 * 3];
    for (int i = 0; i < boids->dims; i++)
        columns[i] = (pk_column){.name = names[i / axes][i % axes],
                                 .type = PK_FLOAT,
                                 .data = (const float *)boids->data + i,
                                 .stride = (size_t)boids->dims * sizeof(float)};
    pk_writer_expect(file->writer, frame->total);
    return write_columns(file, columns, boids->dims, boids->count);
}

static bool is_last_piece(const pk_frame *frame) { return frame->first + frame->boids.count == frame->total; }

static bool append_piece(output *file, const pk_frame *frame) {
    begin_whole_write(file);
    pk_status status = pk_write_frame(file->writer, frame);
    if (status == PK_OK && is_last_piece(frame)) status = pk_writer_flush(file->writer);
    return end_whole_write(file, status);
}

static bool write_piece(void *argument) {
    frame_writer *frames = argument;
    const pk_frame *frame = &frames->frame;
    if (frames->layout == ONE_FILE) return append_piece(frames->file, frame);
    if (!frames->file) open_numbered(frames, frame->step);
    output *file = frames->file;
    bool is_open = has_format(file, "txt|csv|tsv|npy|las|laz") ? write_as_table(file, frame)
                                                               : written(file, pk_write_frame(file->writer, frame));
    if (frames->layout == FILE_EACH && is_last_piece(frame)) {
        commit_last_output(frames->run);
        frames->file = NULL;
    }
    return is_open;
}

/* ---- Writing a frame ---- */

/* With room for any rank's share. */
static float *state_of(frame_writer *frames, int turn) {
    size_t boids = (size_t)(frames->frame.total / frames->run->ranks + 1);
    if (!frames->states[turn]) frames->states[turn] = allocate(boids, (size_t)frames->frame.boids.dims * sizeof(float));
    return frames->states[turn];
}

/* Rank 0 writes one share after another. Only the last has the frame's last boid, and it is written even if empty. */
static bool write_shares(frame_writer *frames) {
    const run_state *run = frames->run;
    pk_frame *frame = &frames->frame;
    bool is_open = true;
    for (int from = 0; from < run->ranks; from++) {
        float *state = state_of(frames, 0);
        frame->first = share_start(run, frame->total, from);
        frame->boids.data = state;
        frame->boids.count = share_start(run, frame->total, from + 1) - frame->first;
        pass_between_ranks(run, from, 0, state, (size_t)(frame->boids.count * frame->boids.dims) * sizeof *state);
        if (run->rank == 0 && is_open && (frame->boids.count || from == run->ranks - 1)) is_open = write_piece(frames);
    }
    tell_ranks(run, &is_open, sizeof is_open);
    return is_open;
}

bool write_frame(frame_writer *frames, pk_flock *flock, int64_t step) {
    run_state *run = frames->run;
    begin_phase(run, "write");
    float *state = state_of(frames, frames->turn);
    check(run, pk_flock_state(flock, state), run->device, NULL);
    if (!wait_for_background(&run->worker)) return false;

    frames->frame.step = step;
    frames->frame.time = (double)step * frames->dt;
    if (run->ranks > 1) return write_shares(frames);
    frames->frame.boids.data = state;
    frames->frame.boids.count = frames->frame.total;
    frames->turn = !frames->turn;
    return in_background(&run->worker, write_piece, frames);
}

void finish_frames(frame_writer *frames) {
    begin_phase(frames->run, "write");
    wait_for_background(&frames->run->worker);
    free(frames->states[0]);
    free(frames->states[1]);
    free(frames->path);
}
