/* Decides how the points are held and in what precision, and what is made of them to be searched. */
#include "points.h"

#include <math.h>
#include <stdlib.h>

#include "common/precision/precision.h"
#include "inputs.h"
#include "search_plan.h"
#include "trees.h"

/* ---- Holding or sharing ---- */

/* Results that come with their points need the whole table, unless that can be read again. */
static bool holds_whole_rows(const query_job *job) {
    return job->asked.self && job->search.print.appends && !job->reads_twice;
}

/* To end a message about --memory with. */
static const char *why_held_whole(const query_job *job) {
    if (job->asked.fields.sources & OF_LISTED_ROWS) return "; --print points and payload cannot work in parts";
    if (job->asked.fields.sources & OF_VALUES) return "; --print mean:, idw: and mode: cannot work in parts";
    if (job->asked.fields.sources & OF_SHAPES) return "; --print normal and the other shapes cannot work in parts";
    return holds_whole_rows(job) ? "; a named pipe cannot be read twice, so its rows are held to append to" : "";
}

static void require_whole_tree(const query_job *job, const pk_points *points) {
    if (!job->run->memory_cap || !needs_all_points(&job->asked)) return;
    char what[128];
    snprintf(what, sizeof what, "the whole tree, for --print %s,",
             field_from(&job->asked.fields, FROM_ALL_POINTS)->is->name);
    require_memory(job->run, cap_for_tree(&job->search, points), what);
}

/* Under a cap, points that are only searched are better fetched when they are needed, which leaves their memory to the
 * batches. That may take a temporary file, so those that are known to need under half of the cap are simply read. */
static bool should_share(const query_job *job) {
    const run_state *run = job->run;
    if (run->ranks > 1) return true;
    if (!run->memory_cap || needs_all_points(&job->asked) || stored_tree(&job->search)) return false;
    if (holds_whole_rows(job)) return false;
    bool count_is_known = pk_reader_shape(job->search.input).count >= 0;
    return !count_is_known || 2 * cap_for_tree(&job->search, &job->shape) > (double)run->memory_cap;
}

static void hold_points(query_job *job) {
    const settings *asked = &job->asked;
    pk_reader *input = job->search.input;
    printer *print = &job->search.print;
    job->run->why_held_whole = why_held_whole(job);
    if (pk_reader_shape(input).count >= 0) require_whole_tree(job, &job->shape);

    const pk_tree_image *image = pk_reader_tree(input);
    bool needs_rows_in_order = has_field(&asked->fields, POINTS) || (asked->fields.sources & (OF_SHAPES | OF_VALUES));
    bool tree_is_enough = image && !asked->self && !needs_rows_in_order && is_euclidean(&asked->distance);
    print->points = tree_is_enough ? image->points : read_points(job->run, input, -1);
    print->table = image ? image->table : pk_reader_table(input);
    require_whole_tree(job, &print->points);
    if (has_field(&asked->fields, PAYLOAD) && print->payload.count == 0)
        fail(EXIT_BAD_INPUT, "%s: there is no payload to print%s", pk_reader_name(input),
             print->table.count == 0 ? ", because there are no rows" : "; kdtree-build --keep carries columns along");

    bool may_run_short = asked->has_radius || asked->options.k > print->points.count - asked->self;
    print->may_miss = (may_run_short && !asked->radius_alone) || pk_reader_may_skip(job->queries);
}

/* A coordinate may be among them, so this waits until the points have their precision. */
static void take_value_columns(query_job *job) {
    printer *print = &job->search.print;
    const field_list *fields = &job->asked.fields;
    for (int i = 0; i < fields->count; i++)
        if (fields->items[i].column)
            print->values[i] =
                take_values(job->run, &fields->items[i], job->search.input, &print->points, &print->table);
}

void take_points(query_job *job) {
    printer *print = &job->search.print;
    job->is_shared = should_share(job);
    if (job->is_shared) {
        open_share(job->run, &job->shared, job->asked.points_path, job->search.input);
        print->points = job->shared.all;
        print->table = job->shared.rows;
    } else {
        hold_points(job);
    }
    /* A LAS file on a pipe may give its coordinate system only after its points. */
    if (job->search.input) check_axes_for_metric(&job->asked.distance, job->search.input, job->shape.dims);
    /* With one more place than there are points, the last is always missing. The printer repeats that up to K. */
    print->k = job->asked.options.k;
    job->search.options.k = (int32_t)least(print->k, print->points.count + 1);
    plan_search(&job->search, job->shape.type); /* for the size of the first batch */
}

/* ---- Precision ---- */

/* Gives whether the points by themselves need to be widened. */
static bool survey_held_points(query_job *job) {
    pk_points *points = &job->search.print.points;
    const pk_tree_image *image = stored_tree(&job->search);
    surveyed_input *surveyed = &job->surveyed_points;
    *surveyed = (surveyed_input){.run = job->run,
                                 .name = job->search.points_name,
                                 .reader = job->search.input,
                                 .shared = job->is_shared ? &job->shared : NULL,
                                 .points = points,
                                 .first_point = image && image->points.data == points->data ? -1 : 0};
    survey_input(surveyed);
    job->seen = surveyed->found;
    check_input_rounding(surveyed);
    return points->type == PK_FLOAT && must_widen(surveyed, why_distances_need_double(surveyed, points->dims));
}

/* Gives whether the points need to be widened, for their own sake or the queries'. The batch then has been. */
static bool read_first_queries(query_job *job, bool wider) {
    const pk_points *points = &job->search.print.points;
    surveyed_input *surveyed = &job->surveyed_batch;
    *surveyed = (surveyed_input){
        .run = job->run, .name = job->search.queries_name, .reader = job->queries, .points = &job->batch};
    survey_queries_ahead(job);
    read_queries(job);
    survey_input(surveyed);
    join_surveys(&job->seen, &surveyed->found);

    if (points->type == PK_FLOAT && must_widen(surveyed, why_sizes_need_double(&job->seen, points->dims))) wider = true;
    if (wider) widen_input(surveyed);
    check_rounding(surveyed->name, &job->seen);
    check_sizes(surveyed, job->batch.dims);
    check_directions(surveyed, job->asked.distance.metric.kind, job->batch.dims);
    return wider;
}

/* A stored tree's own points are widened as they are imported or fetched, so only their shape is kept here. */
static void widen_points(query_job *job) {
    pk_points *points = &job->search.print.points;
    if (job->surveyed_points.first_point >= 0)
        widen_input(&job->surveyed_points);
    else if (points->type == PK_FLOAT)
        *points = (pk_points){NULL, points->count, points->dims, PK_DOUBLE, (size_t)points->dims * sizeof(double)};
}

void choose_precision(query_job *job) {
    bool wider = survey_held_points(job);
    if (job->queries && !job->asked.self) wider = read_first_queries(job, wider);
    tell_ranks(job->run, &wider, sizeof wider);
    if (wider || job->shape.type == PK_DOUBLE) widen_points(job);
    check_sizes(&job->surveyed_points, job->search.print.points.dims);
    check_gaps(&job->surveyed_points);
    check_directions(&job->surveyed_points, job->asked.distance.metric.kind, job->shape.dims);
    take_value_columns(job);
}

/* ---- The tree ---- */

/* Picks some rows out of a stored tree's points, in the search's precision. One pass over them all costs little beside
 * the tree that is built of those rows, and spares a second copy of the points. */
static const char *fetch_stored_points(void *user, int64_t first, int64_t count, void *rows) {
    const search *own = user;
    const pk_tree_image *image = stored_tree(own);
    const pk_points *stored = &image->points;
    pk_type type = own->print.points.type;
#pragma omp parallel for num_threads(pk_thread_count(own->run->host))
    for (int64_t i = 0; i < stored->count; i++) {
        int64_t place = image->rows[i] - first;
        if (place < 0 || place >= count) continue;
        for (int axis = 0; axis < stored->dims; axis++)
            store_number(rows, type, (size_t)(place * stored->dims + axis),
                         number_at(point_at(stored, i), stored->type, axis));
    }
    return NULL;
}

share *share_of_points(query_job *job) {
    if (!job->is_shared) share_points(job->run, &job->shared, &job->search.print.points, &job->search.print.table);
    return &job->shared;
}

/* NULL if the plan can take the points as they are held. */
static const pk_feed *feed_for_plan(query_job *job) {
    search *own = &job->search;
    const pk_points *points = &own->print.points;
    if (job->is_shared) return &job->shared.feed;
    if (stored_tree(own) && !has_points_by_row(own)) {
        job->stored_feed = (pk_feed){.size = sizeof(pk_feed),
                                     .count = points->count,
                                     .dims = points->dims,
                                     .type = points->type,
                                     .fetch = fetch_stored_points,
                                     .user = own};
        return &job->stored_feed;
    }
    return own->plan.source == PK_FOREST ? &share_of_points(job)->feed : NULL;
}

/* Makes what the plan says. False if there was no memory for it, and a forest may serve instead. */
static bool follow_plan(query_job *job) {
    job->search.feed = feed_for_plan(job);
    return begin_search(&job->search, job->search.plan.source != PK_FOREST && !needs_all_points(&job->asked));
}

/* A tree of directions is searched by chords. A cosine distance goes with the square of its chord, and an arc may
 * stretch by more than its chord does, so that is searched exactly. */
static void search_by_chords(search *own) {
    const pk_metric *metric = metric_of(own);
    own->options.radius = pk_chord_within(metric, searched_shape(own).type, own->options.radius);
    if (metric->kind == PK_COSINE) own->options.eps = sqrt(1 + own->options.eps) - 1;
    if (metric->kind == PK_GREAT_CIRCLE) own->options.eps = 0;
}

/* The size of a tree depends on how its points lie, so one that was expected to fit may not. */
void plant_tree(query_job *job) {
    search_by_chords(&job->search);
    plan_search(&job->search, job->search.print.points.type);
    if (follow_plan(job)) return;
    job->search.plan.source = PK_FOREST;
    follow_plan(job);
}

void close_points(query_job *job) {
    close_share(&job->shared);
    free(job->surveyed_points.widened.data);
    free(job->surveyed_batch.widened.data);
}
