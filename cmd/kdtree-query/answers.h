/* kdtree-query's output: batches of answers, and the printer that turns them into lines. */
#pragma once

#include "appended.h"
#include "common/input/matching.h"
#include "settings.h"
#include "summary.h"
#include "values.h"

typedef struct {
    int64_t queries;
    pk_type type; /* of distances */

    /* If any field needs them: k neighbours for each query, or as many as `starts` says. */
    int32_t k;
    int64_t *starts;
    int64_t *rows;
    int32_t *narrow_rows; /* in their place, as a tree gives them */
    void *distances;

    /* Figure f of query q is at f * figure_stride + q. */
    double *figures;
    int64_t figure_stride;

    pk_table lines; /* the rows of the queries; an invalid one gets a line too */
} answers;

static inline bool has_lists(const answers *batch) { return batch->distances != NULL; }
static inline int64_t start_of(const answers *batch, int64_t query) {
    return batch->starts ? batch->starts[query] : query * batch->k;
}
static inline int64_t answer_count(const answers *batch) { return start_of(batch, batch->queries); }
static inline double *figures_of(const answers *batch, int figure) {
    return batch->figures + figure * batch->figure_stride;
}

typedef struct {
    const settings *asked;
    output *file;
    bool appends; /* results come after their queries' rows: by --append, or because the format is one for points */
    appender appended;

    pk_points points;    /* in the order of their rows, if a field needs them */
    pk_type stored_type; /* of the points in their file, which they are printed in even if they were widened */
    axis_names axes;     /* of the points */
    pk_table table;      /* the rows of the points */
    column_view payload; /* among their columns */
    value_column values[MOST_FIELDS]; /* for each field that names a column */

    bool may_miss; /* whether a line can have a missing neighbour */
    int32_t k;     /* places on a line; a batch with fewer has a missing neighbour in its last, which fills the rest */
    int64_t slice_answers; /* unless 0, about the most to print at a time */
    reusable slice_rows, slice_starts, slice_invalid;
    distance_summary summary;
} printer;

/* A line is usually one field after another. Pairs, a lone field, and all within a radius go by neighbour instead. */
static inline bool goes_by_neighbour(const printer *print) {
    const settings *asked = print->asked;
    if (print->appends || !(asked->fields.sources & PER_NEIGHBOUR)) return false;
    return asked->has_default_fields || asked->fields.count == 1 || asked->radius_alone;
}

/* False if nobody reads the output any more. The batch is used up. */
bool print_answers(printer *print, const answers *batch);
void close_printer(printer *print);
