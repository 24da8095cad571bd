/* kdtree-query's output: what each --print field makes of a batch of neighbours. */
#pragma once

#include "appended.h"
#include "common/input/matching.h"
#include "settings.h"

/* k neighbours for each query, or as many as `starts` says; or only a count or a group, in the place of a row;
 * or a count there, and the figure to print in the place of a distance. */
typedef struct {
    int64_t queries;
    int32_t k;
    int64_t *starts;
    int64_t *rows;
    int32_t *narrow_rows; /* in their place, as a tree gives them */
    void *distances;      /* NULL for counts and groups */
    pk_type type;
    pk_table lines; /* the rows of the queries; an invalid one gets a line too */
} answers;

typedef struct {
    print_field field;
    output *file;
    bool appends; /* the format is one for points, so results come with their queries */
    appender appended;
    pk_points points;    /* in the order of their rows, if the field needs them */
    pk_type stored_type; /* of the points in their file, which they are printed in even if they were widened */
    axis_names axes;     /* of the points */
    pk_table table;      /* the rows of the points, with their payload */
    bool gets_figures;   /* the search has worked them out, and there are no lists */
    bool may_miss;       /* whether a line can have a missing neighbour */
    int32_t k; /* places on a line; a batch with fewer has a missing neighbour in its last, which fills the rest */
    int64_t slice_answers; /* unless 0, about the most to print at a time */
    reusable slice_rows, slice_starts, slice_invalid;
    struct {
        int64_t count;
        double sum, squares, largest;
    } summary;
} printer;

/* False if nobody reads the output any more. The batch is used up. */
bool print_answers(printer *print, const answers *batch);
void print_summary(const printer *print);
void close_printer(printer *print);
