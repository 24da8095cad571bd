/* boids-sim's output: the final state, a file of frames, or a file for each frame. */
#pragma once

#include "common/output/series.h"
#include "settings.h"

typedef enum { FINAL_STATE, ONE_FILE, FILE_EACH } frame_layout;

typedef struct {
    run_state *run;
    frame_layout layout;
    pk_frame frame; /* the tool sets its total */
    double dt;
    file_series series; /* the frames' steps; and with a file each, their names */
    char *path;         /* of the latest file of that series */
    output *file;
    float *states[2]; /* one is filled while the other is written; on several ranks, the first serves alone */
    int turn;
} frame_writer;

/* Decides where the frames go, but opens nothing yet. */
void plan_frames(frame_writer *frames, run_state *run, const settings *asked);
/* The path of the output that may replace the start's file, or NULL. */
const char *updater_of_start(const frame_writer *frames);
void open_frames(frame_writer *frames);
/* Before the first frame, once the start has settled the count and the box. */
void describe_flock(frame_writer *frames, const pk_flock_options *options, int64_t boid_count);
/* Takes the flock's state, and returns before that is written. False if nobody reads the frames any more. */
bool write_frame(frame_writer *frames, pk_flock *flock, int64_t step);
void finish_frames(frame_writer *frames);
