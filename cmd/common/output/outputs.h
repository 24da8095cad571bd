/* A tool's output files: whole or absent, however the tool ends. What any rank but the first writes goes nowhere. */
#pragma once

#include "common/run/run.h"

/* For has_format(). */
#define LAS_FORMATS "las|laz"
#define POINT_FORMATS "ply|" LAS_FORMATS /* whose rows must have a position */

typedef struct output {
    run_state *run;
    const char *path;
    pk_context *context; /* its own, so that it can be written while another thread computes */
    pk_writer *writer;
    _Atomic(const char *) temporary; /* for the signal handler */
    bool is_regular;                 /* signals are not held for a pipe, whose reader may never come */
    bool is_abandoned;               /* it will not be put in place */
} output;

void start_outputs(run_state *run);
/* These drop what is unfinished: the first in a signal handler, and the second at exit. */
void remove_temporaries(run_state *run);
void close_outputs(run_state *run);

/* Claims the file and opens it. With no format, the extension picks it. The path must last as long as the output. */
output *open_output(run_state *run, const char *path, const char *format);
/* The one that -o and --to name. */
output *open_main_output(run_state *run);
/* Opens a file that has been claimed already. */
output *open_claimed_output(run_state *run, const char *path, const char *format);
/* The format of the output that is open under this path. */
const char *format_of_output(const run_state *run, const char *path);
/* Whether its format is one of several, such as "txt|csv". */
bool has_format(const output *file, const char *formats);

/* Checks a write. False if nobody reads that output any more: the tool should stop writing, and finish its others. */
bool written(output *file, pk_status status);
/* These write, and give what written() does. */
bool write_records(output *file, const pk_records *records);
bool write_columns(output *file, const pk_column *columns, int column_count, int64_t rows);
bool write_points(output *file, const pk_points *points);
bool write_text(output *file, const char *text);
/* No signal cuts short what is written to a regular file between these two. The second checks it as written() does. */
void begin_whole_write(output *file);
bool end_whole_write(output *file, pk_status status);

/* These put outputs in place and close them, the latest opened first. */
void commit_last_output(run_state *run);
void commit_outputs(run_state *run);
