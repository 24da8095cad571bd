/* An input as rows that can be fetched again and again, each rank its own share, without any holding them all. Ranks
 * read a binary file where it lies. Anything else rank 0 reads once, into temporary files. */
#pragma once

#include "inputs.h"

typedef struct {
    run_state *run;
    pk_feed feed;  /* of this rank's rows */
    pk_points all; /* of all ranks, with data only if they are in memory */
    int64_t first; /* this rank's first row */
    pk_table rows; /* on rank 0, which of them are invalid */
    const char *name;
    pk_reader *reader;
    FILE *spool;
    int64_t spool_first;
    bool spooled_narrow; /* the spool has floats, which are fetched as doubles */
} share;

/* All ranks call this, and only rank 0 has a reader. */
void open_share(run_state *run, share *own, const char *path, pk_reader *reader);
/* Of points that have been read. */
void share_points(run_state *run, share *own, const pk_points *points, const pk_table *rows);
/* Rows by their numbers among all: its own, or on rank 0 any. Ends the tool on failure. */
void fetch_rows(share *own, int64_t first, int64_t count, void *rows);
/* For rank 0. */
pk_feed feed_of_all_rows(share *own);
/* Makes the rows of an opened share doubles from now on. */
void widen_share(share *own);

/* Visits some rows that fetch_rows() can give, a chunk at a time. `first` is the number of the chunk's first row. */
typedef void chunk_visitor(const pk_points *chunk, int64_t first, void *argument);
void each_chunk(share *own, int64_t first, int64_t count, chunk_visitor *visit, void *argument);

void close_share(share *own);
