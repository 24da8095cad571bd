/* Gets the fields that have one value for each query from the library. */
#include "figures.h"

#include <math.h>
#include <stdlib.h>

/* ---- From tallies ---- */

/* A field's figures, which are sums or greatest distances so far, become what is printed. */
static void finish_tally(const search *job, const print_field *field, const void *counts, const answers *batch) {
    double *figures = figures_of(batch, field->first_figure);
    for (int64_t query = 0; query < batch->queries; query++) {
        double found = (double)count_at(job, counts, query);
        if (field->kind == COUNT)
            figures[query] = found;
        else if (found == 0)
            figures[query] = INFINITY;
        else if (field->kind != KTH)
            figures[query] /= found;
    }
}

/* The first field of this kind that has no answer yet gets the next call's. NULL if there is none. */
static double *next_of_kind(const field_list *fields, field_kind kind, bool *is_served, const answers *batch) {
    for (int i = 0; i < fields->count; i++) {
        if (fields->items[i].kind != kind || is_served[i]) continue;
        is_served[i] = true;
        return figures_of(batch, fields->items[i].first_figure);
    }
    return NULL;
}

/* One walk gives the count, the greatest distance and one kind of sum. */
void tally_figures(search *job, question about, const answers *batch) {
    const field_list *fields = &job->asked->fields;
    bool is_served[MOST_FIELDS] = {false};
    about.rows = allocate((size_t)batch->queries, row_size(job));
    for (bool has_counts = false;; has_counts = true) {
        about.farthest = next_of_kind(fields, KTH, is_served, batch);
        about.sums = next_of_kind(fields, MEAN, is_served, batch);
        about.summand = about.sums ? PK_DISTANCES : PK_SQUARED_DISTANCES;
        if (!about.sums) about.sums = next_of_kind(fields, MEAN_SQUARE, is_served, batch);
        about.kind = about.sums || about.farthest ? ASK_SUMS : ASK_COUNTS;
        if (about.kind == ASK_COUNTS && has_counts) break;
        ask(job, &about);
    }
    for (int i = 0; i < fields->count; i++)
        if (fields->items[i].is->source == OF_DISTANCES) finish_tally(job, &fields->items[i], about.rows, batch);
    free(about.rows);
}

/* ---- From lists ---- */

void ask_for_figures(search *job, question about, const answers *batch) {
    about.kind = ASK_FIGURES;
    about.batch = batch;
    ask(job, &about);
}

/* A forest's rows are too wide for the library's lists, but it serves only figures of distances, which need none. */
void reduce_lists(search *job, question about, const answers *batch) {
    pk_figure figures[MOST_FIGURES];
    pk_figure_options options = describe_figures(job, batch, figures);
    if (options.figure_count == 0) return;
    pk_neighbour_lists lists = {batch->starts, batch->narrow_rows, batch->distances, batch->type};
    pk_context *host = job->run->host;
    check(job->run, pk_figures_of_lists(host, &lists, &about.queries, &job->options, &options), host, NULL);
}

void copy_labels(const search *job, int64_t first, const answers *batch) {
    const field_list *fields = &job->asked->fields;
    for (int i = 0; i < fields->count; i++) {
        if (fields->items[i].kind != GROUP) continue;
        double *figures = figures_of(batch, fields->items[i].first_figure);
        for (int64_t query = 0; query < batch->queries; query++) figures[query] = job->labels[first + query];
    }
}
