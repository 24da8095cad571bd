/* A tool's input files. Rank 0 opens and reads them, and tells the other ranks what they need to know. */
#pragma once

#include "common/run/run.h"

/* The file as messages name it. */
const char *name_of_input(const char *path);

/* Opens a file with the command line's options for reading, or gives NULL on any rank but the first. The path must have
 * been claimed with claim_input(). The readers are closed when the tool ends. */
pk_reader *open_input(run_state *run, const char *path);
/* On any rank, and with other options; a tree is not refused for their columns. */
pk_reader *open_with(run_state *run, const char *path, const pk_read_options *options);
/* A usage error if the file is a tree, and the options that were meant for it choose columns. */
void refuse_columns_of_tree(const pk_reader *reader, const pk_read_options *options);
/* All ranks call this. It gives the shape of rank 0's input, with an estimate for the count. */
pk_points told_shape(const run_state *run, const pk_reader *reader);

/* About so many points, or all that remain if that is negative. They last until the next read. */
pk_points read_points(run_state *run, pk_reader *reader, int64_t wanted);
/* Whether the latest read gave anything, be it only invalid rows. */
bool has_rows(const pk_reader *reader);

int count_columns(const pk_reader *reader);
/* In any letter case. An empty name matches nothing. */
bool has_column_named(const pk_reader *reader, const char *name);

/* Prints what the readers have to say about how they read their files. */
void note_inputs(const run_state *run);
void close_inputs(run_state *run);
