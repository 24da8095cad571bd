/* Making kdtree-query's tree, and passing batches of queries through it to the printer. */
#include "searches.h"

#include <math.h>
#include <stdlib.h>

#include "search_plan.h"

typedef enum { ASK_NEAREST, ASK_COUNTS, ASK_SUMS, ASK_FARTHEST, ASK_WITHIN, ASK_GROUPS, ASK_NO_MORE } question;

/* The queries of one read. */
typedef struct {
    pk_points queries;
    row_cursor done;
} pending;

/* ---- The tree ---- */

/* Points that come from a feed are held only until the tree has its own copy. */
static pk_status build_tree(search *job) {
    pk_points points = job->print.points;
    void *fetched = NULL;
    if (job->feed) {
        points.stride = (size_t)points.dims * pk_type_size(points.type); /* a feed packs them */
        fetched = allocate((size_t)points.count, points.stride);
        points.data = fetched;
        const char *fault = job->feed->fetch(job->feed->user, 0, points.count, fetched);
        if (fault) {
            free(fetched);
            fail(EXIT_BAD_INPUT, "%s", fault);
        }
    }
    pk_status status = pk_tree_build(job->run->device, &points, &job->plan.build, &job->tree);
    free(fetched);
    return status;
}

static pk_status make_tree_or_forest(search *job) {
    pk_tree_destroy(job->tree);
    job->tree = NULL;
    if (job->plan.source == PK_IMPORTED_TREE)
        return pk_tree_import_as(job->run->device, stored_tree(job), job->print.points.type, &job->tree);
    if (job->plan.source == PK_BUILT_TREE) return build_tree(job);
    return pk_forest_create(job->run->device, job->feed, &job->forest);
}

/* The plan counts on the room that the library's scratch had. */
static void give_back_scratch(const search *job) {
    if (!job->run->memory_cap || job->run->device != job->run->host || job->forest) return;
    pk_release_scratch(job->run->host);
}

typedef struct {
    search *job;
    bool may_decline, has_declined;
} tree_attempt;

static pk_status attempt_tree(pk_context *device, void *argument) {
    tree_attempt *attempt = argument;
    attempt->job->tree_device = device;
    pk_status status = make_tree_or_forest(attempt->job);
    give_back_scratch(attempt->job);
    attempt->has_declined = status == PK_NO_MEMORY && attempt->may_decline;
    return attempt->has_declined ? PK_OK : status;
}

bool begin_search(search *job, bool may_decline) {
    begin_phase(job->run, "build");
    tree_attempt attempt = {.job = job, .may_decline = may_decline};
    compute(job->run, attempt_tree, &attempt, job->points_name);
    if (attempt.has_declined) return false;
    plan_batches(job);
    if (!job->radius_alone) require_room_for_answers(job, job->options.k);
    return true;
}

/* ---- Asking ---- */

static pk_summand summand_of(const search *job) {
    return job->print.field == MEAN_SQUARE ? PK_SQUARED_DISTANCES : PK_DISTANCES;
}

static pk_status ask_forest(const search *job, question asked, const pk_points *queries, const answers *batch) {
    pk_forest *forest = job->forest;
    const pk_search_options *options = &job->options;
    int64_t *rows = batch->rows;
    void *distances = batch->distances;
    switch (asked) {
    case ASK_NEAREST: return pk_forest_nearest(forest, queries, options, rows, distances);
    case ASK_COUNTS: return pk_forest_count(forest, queries, options, rows);
    case ASK_SUMS: return pk_forest_sum(forest, queries, options, summand_of(job), rows, distances, NULL);
    case ASK_FARTHEST: return pk_forest_sum(forest, queries, options, PK_DISTANCES, rows, NULL, distances);
    default: return pk_forest_within(forest, queries, options, batch->starts, rows, distances);
    }
}

typedef struct {
    search *job;
    question asked;
    const pk_points *queries;
    const answers *batch;
} tree_question;

/* If the GPU has given out, the tree first follows the run to the CPU. */
static pk_status ask_tree(pk_context *device, void *argument) {
    const tree_question *own = argument;
    search *job = own->job;
    if (job->tree_device != device) {
        begin_search(job, false);
        begin_phase(job->run, "search");
    }
    int32_t *rows = own->batch->narrow_rows;
    void *distances = own->batch->distances;
    switch (own->asked) {
    case ASK_NEAREST: return pk_tree_nearest(job->tree, own->queries, &job->options, rows, distances);
    case ASK_COUNTS: return pk_tree_count(job->tree, own->queries, &job->options, rows);
    case ASK_SUMS: return pk_tree_sum(job->tree, own->queries, &job->options, summand_of(job), rows, distances, NULL);
    case ASK_FARTHEST: return pk_tree_sum(job->tree, own->queries, &job->options, PK_DISTANCES, rows, NULL, distances);
    case ASK_GROUPS: return pk_tree_groups(job->tree, &job->options, rows);
    default: return pk_tree_within(job->tree, own->queries, &job->options, own->batch->starts, rows, distances);
    }
}

/* Asks about as many of the pending queries as the batch has room for. */
static void ask(search *job, question asked, const pending *left, const answers *batch) {
    run_state *run = job->run;
    pk_points part = left->queries;
    part.count = batch->queries;
    part.data = part.count ? point_at(&left->queries, left->done.points) : NULL;
    job->options.self_from = job->self ? job->answered : -1;
    begin_phase(run, "search");
    tell_ranks(run, &asked, sizeof asked);
    if (job->forest)
        check(run, ask_forest(job, asked, &part, batch), run->device, job->queries_name);
    else
        compute(run, ask_tree, &(tree_question){job, asked, &part, batch}, job->queries_name);
    give_back_scratch(job);
}

static answers *next_batch(search *job, int64_t queries, int32_t k, int64_t count, bool with_distances) {
    answer_slot *slot = &job->slots[job->turn];
    pk_type type = job->print.points.type;
    slot->batch = (answers){queries, k, .type = type};
    if (job->tree)
        slot->batch.narrow_rows = reuse(&slot->rows, (size_t)count, sizeof(int32_t));
    else
        slot->batch.rows = reuse(&slot->rows, (size_t)count, sizeof(int64_t));
    if (with_distances) slot->batch.distances = reuse(&slot->distances, (size_t)count, pk_type_size(type));
    return &slot->batch;
}

static bool print_slot(void *argument) {
    answer_slot *slot = argument;
    return print_answers(slot->print, &slot->batch);
}

static bool send_batch(search *job, pending *left) {
    answer_slot *slot = &job->slots[job->turn];
    int64_t count = slot->batch.queries;
    slot->print = &job->print;
    slot->batch.lines = next_rows(&left->done, count, &slot->invalid);
    job->answered += count;
    job->turn = !job->turn;
    if (job->self && count) show_progress(&job->run->progress, (double)job->answered / (double)job->print.points.count);
    begin_phase(job->run, "write");
    return wait_for_background(&job->run->worker) && in_background(&job->run->worker, print_slot, slot);
}

/* ---- The kinds of answer ---- */

static bool answer_nearest(search *job, pending *left, int64_t count) {
    ask(job, ASK_NEAREST, left, next_batch(job, count, job->options.k, count * job->options.k, true));
    return send_batch(job, left);
}

static bool answer_with_counts(search *job, pending *left, int64_t count) {
    ask(job, ASK_COUNTS, left, next_batch(job, count, 1, count, false));
    return send_batch(job, left);
}

/* The library gives a count and a double for each query, which make its figure. With no neighbour, that is infinite. */
static bool answer_with_figures(search *job, pending *left, int64_t count) {
    bool is_mean = job->print.field != KTH;
    answers *batch = next_batch(job, count, 1, count, true);
    double *values = allocate((size_t)count, sizeof *values);
    answers tallies = *batch;
    tallies.distances = values;
    ask(job, is_mean ? ASK_SUMS : ASK_FARTHEST, left, &tallies);
    for (int64_t query = 0; query < count; query++) {
        int64_t found = batch->narrow_rows ? batch->narrow_rows[query] : batch->rows[query];
        double figure = INFINITY;
        if (found > 0) figure = is_mean ? values[query] / (double)found : values[query];
        store_number(batch->distances, batch->type, (size_t)query, figure);
    }
    free(values);
    return send_batch(job, left);
}

/* The counts tell how many queries' answers fit in a batch. */
static bool answer_within_radius(search *job, pending *left, int64_t count) {
    void *lengths = allocate((size_t)count, job->tree ? sizeof(int32_t) : sizeof(int64_t));
    answers counts = {count, 1, .rows = job->tree ? NULL : lengths, .narrow_rows = job->tree ? lengths : NULL};
    ask(job, ASK_COUNTS, left, &counts);
    int64_t first = 0;
    bool open = true;
    do {
        int64_t *starts = reuse(&job->slots[job->turn].starts, (size_t)count + 1, sizeof *starts);
        int64_t taken = 0;
        int64_t longest = 0;
        for (starts[0] = 0; first + taken < count && starts[taken] < job->plan.call_answers; taken++) {
            int64_t length = job->tree ? ((int32_t *)lengths)[first + taken] : ((int64_t *)lengths)[first + taken];
            starts[taken + 1] = starts[taken] + length;
            if (length > longest) longest = length;
        }
        require_room_for_answers(job, longest);
        answers *batch = next_batch(job, taken, job->options.k, starts[taken], true);
        batch->starts = starts;
        first += taken;
        ask(job, ASK_WITHIN, left, batch);
        open = send_batch(job, left);
    } while (open && first < count);
    free(lengths);
    return open;
}

static bool answer_some(search *job, pending *left) {
    int64_t count = least(left->queries.count - left->done.points, job->plan.call_queries);
    if (!job->radius_alone) return answer_nearest(job, left, count);
    if (job->print.field == COUNT) return answer_with_counts(job, left, count);
    if (job->print.gets_figures) return answer_with_figures(job, left, count);
    return answer_within_radius(job, left, count);
}

bool answer(search *job, const pk_points *queries, pk_table rows) {
    pending left = {*queries, {rows, 0, 0}};
    do {
        if (!answer_some(job, &left)) return false;
    } while (left.done.points < queries->count);
    return true;
}

void answer_with_groups(search *job) {
    pending left = {job->print.points, {job->print.table, 0, 0}};
    answers *batch = next_batch(job, left.queries.count, 1, left.queries.count, false);
    begin_phase(job->run, "search");
    compute(job->run, ask_tree, &(tree_question){job, ASK_GROUPS, NULL, batch}, NULL);
    give_back_scratch(job);
    send_batch(job, &left);
}

/* The other ranks bring no queries to a call, but search their parts of the forest for rank 0's. */
static void serve_until_done(search *job) {
    for (;;) {
        question asked = ASK_NO_MORE;
        tell_ranks(job->run, &asked, sizeof asked);
        if (asked == ASK_NO_MORE) return;
        check(job->run, ask_forest(job, asked, &(pk_points){0}, &(answers){0}), job->run->device, job->queries_name);
    }
}

void end_search(search *job) {
    serve_until_done(job);
    begin_phase(job->run, "write");
    wait_for_background(&job->run->worker);
    pk_tree_destroy(job->tree);
    pk_forest_destroy(job->forest);
    close_printer(&job->print);
    for (answer_slot *slot = job->slots; slot < job->slots + 2; slot++) {
        free(slot->starts.data);
        free(slot->rows.data);
        free(slot->distances.data);
        free(slot->invalid.data);
    }
}
