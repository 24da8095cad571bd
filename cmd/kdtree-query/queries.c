/* Reads the queries a batch at a time, on rank 0, and hands each batch to the search. */
#include "queries.h"

#include <stdlib.h>

#include "common/precision/precision.h"
#include "inputs.h"
#include "searches.h"

int64_t expected_queries(const query_job *job) {
    int64_t expected =
        job->asked.self ? job->search.print.points.count : greatest(job->query_estimate, job->batch.count);
    tell_ranks(job->run, &expected, sizeof expected);
    return expected;
}

static void answer_shared_points(query_job *job) {
    row_cursor done = {job->shared.rows, 0, 0};
    reusable rows = {0};
    reusable invalid = {0};
    bool is_open = true;
    do {
        pk_points batch = job->shared.all;
        batch.count = least(job->shared.all.count - done.points, job->search.plan.batch_queries);
        batch.data = reuse(&rows, (size_t)batch.count, batch.stride + 1); /* an empty input's stride is 0 */
        begin_phase(job->run, "read");
        fetch_rows(&job->shared, done.points, batch.count, rows.data);
        is_open = answer(&job->search, &batch, next_rows(&done, batch.count, &invalid));
    } while (is_open && done.points < job->shared.all.count);
    free(rows.data);
    free(invalid.data);
}

/* Results that come with their queries must be written before the next read replaces those. */
static bool answer_batch(query_job *job) {
    printer *print = &job->search.print;
    pk_table rows = pk_reader_table(job->queries);
    if (!print->appends) return answer(&job->search, &job->batch, rows);
    begin_queries(&print->appended, &job->batch, rows);
    return answer(&job->search, &job->batch, rows) && wait_for_background(&job->run->worker);
}

/* The first batch has been read. */
static void answer_file(query_job *job) {
    while (answer_batch(job)) {
        show_progress(&job->run->progress, pk_reader_progress(job->queries));
        job->surveyed_batch.first_point += job->batch.count;
        read_queries(job);
        if (!has_rows(job->queries)) return;
        check_batch(&job->surveyed_batch, &job->seen, job->batch.dims);
        check_directions(&job->surveyed_batch, job->asked.distance.metric.kind, job->batch.dims);
    }
}

/* These are the points, which have been checked. */
static void answer_rows_again(query_job *job) {
    open_rows_again(job);
    do {
        read_queries(job);
        if (job->search.answered + job->batch.count > job->search.print.points.count)
            fail(EXIT_BAD_INPUT, "%s has grown while it was read", job->search.points_name);
    } while (answer_batch(job) && has_rows(job->queries));
}

/* The lines that will be written, or -1 if that is not known yet. A tree's count leaves out its skipped rows. */
static int64_t expected_lines(const query_job *job) {
    if (!writes_lines(&job->asked) || job->search.print.appends) return -1;
    if (job->asked.self) return job->search.print.table.count;
    return pk_reader_tree(job->queries) ? -1 : pk_reader_shape(job->queries).count;
}

static void ask_all(query_job *job) {
    printer *print = &job->search.print;
    int64_t lines = expected_lines(job);
    if (lines >= 0) pk_writer_expect(print->file->writer, lines);
    if (print->appends && job->asked.self) begin_queries(&print->appended, &print->points, print->table);
    if (job->reads_twice)
        answer_rows_again(job);
    else if (!job->asked.self)
        answer_file(job);
    else if (job->is_shared)
        answer_shared_points(job);
    else
        answer(&job->search, &print->points, print->table);
}

static void prepare_pairs(search *own) {
    const number_list *radii = &own->asked->pair_radii;
    size_t count = (size_t)radii->count;
    own->pairs.count = radii->count;
    own->pairs.radii = allocate(count, sizeof *own->pairs.radii);
    own->pairs.latest = allocate(count, sizeof *own->pairs.latest);
    own->pairs.totals = allocate(count, sizeof *own->pairs.totals);
    for (size_t i = 0; i < count; i++)
        own->pairs.radii[i] = pk_chord_within(metric_of(own), searched_shape(own).type, radii->values[i]);
}

void answer_queries(query_job *job) {
    search *own = &job->search;
    const settings *asked = &job->asked;
    prepare_pairs(own);
    if (job->run->rank == 0) ask_all(job);
    end_search(own);
    if (asked->summary) print_summary(own->print.file, &own->print.summary);
    if (own->pairs.count) print_pair_counts(own->print.file, &asked->pair_radii, own->pairs.totals, asked->self);
    free(own->pairs.radii);
    free(own->pairs.latest);
    free(own->pairs.totals);
}
