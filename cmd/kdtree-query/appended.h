/* Results as a table, one field after another. Under --append, and in a format for points such as PLY or LAS, they come
 * after their query's row. */
#pragma once

#include "common/output/rows.h"
#include "views.h"

typedef struct {
    output *file;
    char **names; /* of the results' columns, once the first have been written */
    int name_count;

    /* The rest is only for results that come with their queries. */
    bool has_queries;
    column_view kept;    /* the columns of their table that are written */
    int dims;            /* of the coordinates that come before those, taken from the points themselves; or 0 */
    char **axis_names;   /* of those */
    pk_type stored_type; /* of the queries in their file */
    pk_points queries;   /* those that are being answered */
    row_cursor done;     /* their rows, and how many have been written */
} appender;

typedef struct {
    pk_column column;
    bool per_neighbour; /* or else it has one value for each row */
} result_column;

/* Results for some rows of the queries, skipped ones too. */
typedef struct {
    int64_t rows;
    const result_column *columns;
    int column_count;
    /* A row has `stored` neighbours. Its last stands for any further ones, up to `places`. */
    int32_t stored, places;
    const int64_t *starts; /* or, unless this is NULL, row i has those from starts[i] on, and each gets a record */
} row_results;

/* Makes a reader keep what its rows need. */
void keep_rows_for(const output *file, pk_read_options *options);
/* `options` are those that the queries were opened with. `axes`, unless NULL, is the order that their axes are put in.
 * Call this before their precision is changed. */
void append_to_queries(appender *own, pk_reader *queries, const pk_read_options *options, const int *axes);
/* The queries that the next results are for. They must last until those have been written. */
void begin_queries(appender *own, const pk_points *queries, pk_table rows);
/* False if nobody reads the output any more. */
bool append_results(appender *own, const row_results *results);
void close_appender(appender *own);

/* Picks rows on the writer's own context, because this runs beside the search. */
pk_table *pick_rows(const output *file, const pk_table *table, const int64_t *rows, int64_t count);
