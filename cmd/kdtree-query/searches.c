/* Passes batches of queries through the tree to the printer, asking for no more than the fields need. */
#include "searches.h"

#include <stdlib.h>

#include "figures.h"
#include "search_plan.h"
#include "trees.h"

/* ---- Batches ---- */

static answers *next_batch(search *job, int64_t queries) {
    answer_slot *slot = &job->slots[job->turn];
    size_t figures = (size_t)queries * (size_t)job->asked->fields.figure_count;
    slot->batch = (answers){.queries = queries,
                            .type = searched_shape(job).type,
                            .figures = reuse(&slot->figures, figures, sizeof(double)),
                            .figure_stride = queries};
    return &slot->batch;
}

static bool print_slot(void *argument) {
    answer_slot *slot = argument;
    return print_answers(slot->print, &slot->batch);
}

static void count_as_answered(search *job, int64_t count) {
    job->answered += count;
    if (job->asked->self && count)
        show_progress(&job->run->progress, (double)job->answered / (double)job->print.points.count);
}

static bool send_batch(search *job, row_cursor *done) {
    answer_slot *slot = &job->slots[job->turn];
    copy_labels(job, job->answered, &slot->batch);
    slot->print = &job->print;
    slot->batch.lines = next_rows(done, slot->batch.queries, &slot->invalid);
    count_as_answered(job, slot->batch.queries);
    job->turn = !job->turn;
    begin_phase(job->run, "write");
    return wait_for_background(&job->run->worker) && in_background(&job->run->worker, print_slot, slot);
}

/* ---- Lists ---- */

/* For lists that were only a means to the figures. */
static void drop_lists(answers *batch) {
    batch->k = 0;
    batch->starts = NULL;
    batch->distances = NULL;
}

/* Without `starts`, the k nearest. */
static bool answer_with_lists(search *job, question about, int64_t *starts, row_cursor *done) {
    answer_slot *slot = &job->slots[job->turn];
    answers *batch = next_batch(job, about.queries.count);
    batch->k = job->options.k;
    batch->starts = starts;
    about.kind = starts ? ASK_WITHIN : ASK_NEAREST;
    about.starts = starts;
    about.rows = reuse(&slot->rows, (size_t)answer_count(batch), row_size(job));
    about.distances = reuse(&slot->distances, (size_t)answer_count(batch), pk_type_size(batch->type));
    ask(job, &about);
    if (job->tree)
        batch->narrow_rows = about.rows;
    else
        batch->rows = about.rows;
    batch->distances = about.distances;
    pk_context *host = job->run->host;
    check(job->run, pk_measure_chords(host, metric_of(job), batch->type, batch->distances, answer_count(batch)), host,
          NULL);
    reduce_lists(job, about, batch);
    if (!(job->asked->fields.sources & PER_NEIGHBOUR)) drop_lists(batch);
    return send_batch(job, done);
}

static question about_some(const question *about, int64_t first, int64_t count) {
    question some = {.queries = about->queries, .first = about->first + first};
    some.queries.data = count ? point_at(&about->queries, first) : NULL;
    some.queries.count = count;
    return some;
}

/* The counts tell how many queries' answers fit in a batch. */
static bool answer_within_radius(search *job, question about, row_cursor *done) {
    int64_t count = about.queries.count;
    about.kind = ASK_COUNTS;
    about.rows = allocate((size_t)count, row_size(job));
    ask(job, &about);
    int64_t first = 0;
    bool is_open = true;
    do {
        int64_t *starts = reuse(&job->slots[job->turn].starts, (size_t)count + 1, sizeof *starts);
        int64_t taken = 0;
        int64_t longest = 0;
        for (starts[0] = 0; first + taken < count && starts[taken] < job->plan.call_answers; taken++) {
            int64_t length = count_at(job, about.rows, first + taken);
            starts[taken + 1] = starts[taken] + length;
            longest = greatest(longest, length);
        }
        require_room_for_answers(job, longest);
        is_open = answer_with_lists(job, about_some(&about, first, taken), starts, done);
        first += taken;
    } while (is_open && first < count);
    free(about.rows);
    return is_open;
}

/* ---- Counts of pairs ---- */

static void count_pairs(search *job, question about, row_cursor *done) {
    about.kind = ASK_PAIRS;
    ask(job, &about);
    for (int32_t i = 0; i < job->pairs.count; i++) job->pairs.totals[i] += job->pairs.latest[i];
    done->points += about.queries.count;
    count_as_answered(job, about.queries.count);
}

/* ---- Choosing ---- */

static bool answer_some(search *job, const pk_points *queries, row_cursor *done) {
    const settings *asked = job->asked;
    int64_t count = least(queries->count - done->points, job->plan.call_queries);
    if (!needs_search(asked)) {
        next_batch(job, count);
        return send_batch(job, done);
    }
    question about = about_some(&(question){.queries = *queries}, done->points, count);
    about.first = job->answered;
    about.queries = points_to_search(job->run, metric_of(job), &about.queries, &job->query_directions);
    if (asked->pair_radii.count) {
        count_pairs(job, about, done);
        return true;
    }
    bool needs_lists = (asked->fields.sources & PER_NEIGHBOUR) || (job->forest && !is_tallied(asked));
    if (needs_lists)
        return asked->radius_alone ? answer_within_radius(job, about, done) : answer_with_lists(job, about, NULL, done);
    (is_tallied(asked) ? tally_figures : ask_for_figures)(job, about, next_batch(job, count));
    return send_batch(job, done);
}

bool answer(search *job, const pk_points *queries, pk_table rows) {
    row_cursor done = {rows, 0, 0};
    do {
        if (!answer_some(job, queries, &done)) return false;
    } while (done.points < queries->count);
    return true;
}

void end_search(search *job) {
    serve_until_done(job);
    begin_phase(job->run, "write");
    wait_for_background(&job->run->worker);
    release_copies(job);
    pk_tree_destroy(job->tree);
    pk_forest_destroy(job->forest);
    close_printer(&job->print);
    free(job->query_directions.data);
    for (answer_slot *slot = job->slots; slot < job->slots + 2; slot++) {
        free(slot->starts.data);
        free(slot->rows.data);
        free(slot->distances.data);
        free(slot->figures.data);
        free(slot->invalid.data);
    }
}
