/* points-convert's usual output: the coordinates, and then the columns that are kept. */
#pragma once

#include "common/tool.h"

/* The first input decides the columns, and later ones are matched with it. */
typedef struct {
    output *file;
    const pk_reader *input;
    char *first_name; /* of the first input; NULL until there is one */
    int dims, column_count;
    char **names;       /* as the first input has them */
    pk_column *columns; /* as they are written */
    int *sources;       /* for each, its place among the present input's coordinates and kept columns */
    char (*axis_names)[PK_NUMBER_LENGTH]; /* for coordinates that cannot keep their own */
} table_writer;

/* Makes this the input whose points follow. It is refused unless it has the columns of the first. */
void join_input(table_writer *table, const pk_reader *input);
/* The input's latest points. False if nobody reads the output any more. */
bool write_batch(table_writer *table, const pk_points *points);
void close_table(table_writer *table);
