/* Reading an input a second time. Results that need all the points can then be written beside their rows, though those
 * rows were never held. */
#pragma once

#include <sys/stat.h>

#include "inputs.h"

typedef struct {
    const char *path;
    int descriptor;   /* that the path stands for, or -1 */
    int64_t start;    /* of the input in that */
    struct stat file; /* before the first read */
} rereadable;

/* Whether the rows should not be held: under --memory, or on ranks. */
static inline bool should_stream_rows(const run_state *run) { return run->memory_cap || run->ranks > 1; }

/* All ranks call this, before the input is opened. A pipe on standard input or behind /dev/fd is first copied into a
 * temporary file. False for a named pipe or a device, which can be read only once. */
bool prepare_rereading(run_state *run, const char *path, rereadable *input);
/* On rank 0. The new reader gives the same points as the first. */
pk_reader *open_again(run_state *run, const rereadable *input, const pk_reader *first, const pk_read_options *options);
/* As many rows as a reader has room for, with all their columns. */
int64_t rows_that_fit(const run_state *run, const pk_reader *reader);
