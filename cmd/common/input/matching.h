/* Two inputs' coordinates are matched by name. With no name in common, they are matched by position. */
#pragma once

#include "common/run/run.h"

/* What an input calls its coordinates. The names last as long as its reader. */
typedef struct {
    const pk_reader *reader;
    const char *file; /* as messages name it */
    int dims;
    const char **names; /* for free(); NULL if the file has none */
} axis_names;

/* Of the reader's first `dims` coordinates. */
axis_names name_axes_of(const pk_reader *reader, int dims);

/* Whether they are those that pk_name_axis() gives to coordinates without a name. */
bool look_made_up(const axis_names *axes);

/* Gives, for each of the first input's axes, the second's axis of that name, for free(); or NULL if they match as they
 * stand. Unless the user `has_chosen` the columns, two things are errors that ask for `option`: names that are only
 * partly the same, and an input that has the other's coordinates among its other columns. */
int *match_axes(const axis_names *first, const axis_names *second, bool has_chosen, const char *option);

/* Copies points so that axis i is what axis order[i] was. The copy lasts until `storage` is used again. */
pk_points reorder_axes(const pk_points *points, const int *order, reusable *storage);
