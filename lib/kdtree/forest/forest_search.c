/* A search through a forest, in two turns. A query goes first to its home, the rank whose box is nearest, and then only
 * to those others whose boxes come within what it has found. A process that runs alone needs only the first turn.
 *
 * In a turn every rank writes requests, exchanges them, answers those that arrive from each of its parts, and sends the
 * answers back. Lists are merged by (squared distance, row), as one tree would order them. Sums travel unrounded,
 * so they too come out as one tree's. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/team.h"
#include "kdtree/forest/forest.h"
#include "kdtree/search/call.h"
#include "kdtree/search/walk.h"

/* An entry of a list. */
typedef struct {
    double distance2;
    int64_t row;
} found;

static const found NOTHING = {INFINITY, INT64_MAX};

/* For a count or a sum, a query's list has one entry, of this kind instead. It starts as zeros. */
typedef struct {
    int64_t count;
    double farthest;
    pk_sum sum;
} tally;

/* The query's coordinates follow. */
typedef struct {
    int64_t own_row; /* to leave out, or -1 */
    int64_t room;    /* in its list */
} request;

/* A search's arrays, which grow as they must and serve both turns. */
typedef enum {
    /* For each of this rank's queries: */
    QUERIES, /* its coordinates, in the forest's precision */
    BEST,    /* its list so far */
    HOMES,   /* the rank that it went to first, or -1 */
    WANTED,  /* a flag for each rank: whether it goes there in this turn */
    /* For asking: */
    TRAFFIC, /* how many requests go to each rank, and then how many come from each */
    SENT,    /* the requests, in the order of the ranks that they go to */
    ASKERS,  /* the query behind each of those */
    REPLIES, /* the list that comes back for each; until then, spare room for answering */
    /* For answering: */
    ARRIVED,       /* the requests that have come */
    ANSWERS,       /* the list for each of those */
    TREE_STARTS,   /* where one tree's rows for each begin */
    TREE_ROWS,     /* or its counts */
    TREE_FARTHEST, /* its greatest distance for each */
    /* For both: */
    OFFSETS, /* where each request's list begins, and where the last ends */
    ARRAYS
} array_name;

typedef struct {
    pk_forest *forest;
    const pk_forest_call *call;
    bool tallying;
    size_t entry_bytes;
    real period[PK_MAX_DIMS]; /* 0 where space is open */
    size_t request_bytes;
    pk_bytes arrays[ARRAYS];
} searcher;

/* Makes an array this long. NULL comes with a failure in the context. */
static void *resize(searcher *run, array_name array, int64_t count, size_t size) {
    pk_bytes *bytes = &run->arrays[array];
    bytes->length = (size_t)count * size;
    if (pk_make_room(&bytes->data, &bytes->capacity, bytes->length + 1, 1)) return bytes->data;
    pk_refuse_memory(run->forest->context, (double)bytes->length);
    return NULL;
}

static void *data_of(const searcher *run, array_name array) { return run->arrays[array].data; }

/* ---- Lists ---- */

static bool asks_for_tallies(const pk_forest_call *call) {
    return call->question == ASK_COUNT || call->question == ASK_SUM;
}

/* Where a query's list begins among all of the call's. Without queries, there may be no starts. */
static int64_t start_of(const pk_forest_call *call, int64_t query) {
    if (asks_for_tallies(call) || query == 0) return query;
    return call->question == ASK_WITHIN ? call->starts[query] : query * call->options.k;
}

PK_INLINE bool comes_before(found a, found b) {
    return a.distance2 < b.distance2 || (a.distance2 == b.distance2 && a.row < b.row);
}

/* Keeps the best of two sorted lists of one length in the first. It counts how many each list gives, and then fills
 * from the back, which overwrites nothing that is still needed. */
PK_INLINE void merge(found *best, const found *more, int64_t room) {
    int64_t own = 0;
    int64_t other = 0;
    while (own + other < room) {
        if (comes_before(more[other], best[own]))
            other++;
        else
            own++;
    }
    while (other > 0) {
        found *last = &best[own + other - 1];
        if (own == 0 || comes_before(best[own - 1], more[other - 1]))
            *last = more[--other];
        else
            *last = best[--own];
    }
}

static void merge_tallies(tally *total, tally more) {
    total->count += more.count;
    total->farthest = PK_MAX(total->farthest, more.farthest);
    merge_sums(&total->sum, more.sum);
}

/* Fills an array with empty lists that have so many entries in all. */
static pk_status start_lists(searcher *run, array_name array, int64_t entries) {
    void *lists = resize(run, array, entries, run->entry_bytes);
    if (!lists) return PK_NO_MEMORY;
    if (run->tallying)
        memset(lists, 0, (size_t)entries * sizeof(tally));
    else
        for (int64_t i = 0; i < entries; i++) ((found *)lists)[i] = NOTHING;
    return PK_OK;
}

/* ---- Requests ---- */

static int64_t requests_in(const searcher *run, array_name array) {
    return (int64_t)(run->arrays[array].length / run->request_bytes);
}

static request *request_at(const searcher *run, array_name array, int64_t i) {
    return (request *)(run->arrays[array].data + (size_t)i * run->request_bytes);
}

static int64_t *find_offsets(searcher *run, array_name requests) {
    int64_t count = requests_in(run, requests);
    int64_t *offsets = resize(run, OFFSETS, count + 1, sizeof *offsets);
    if (!offsets) return NULL;
    offsets[0] = 0;
    for (int64_t i = 0; i < count; i++) offsets[i + 1] = offsets[i] + request_at(run, requests, i)->room;
    return offsets;
}

/* ---- Answering ---- */

/* Merges what one tree has found into a request's list. A tree gives roots, of which two may be equal where the squares
 * are not, so the squares are worked out again. */
PK_VECTORISED static void take_tree_rows(const searcher *run, const request *asked, const int32_t *rows, int64_t count,
                                         found *list, found *spare) {
    pk_points points = pk_record_points(run->forest);
    const real *query = (const real *)(asked + 1);
    int64_t taken = 0;
    for (int64_t i = 0; points.data && i < count && rows[i] >= 0 && taken < asked->room; i++) {
        found one = {walk_distance2(&points, (uint32_t)rows[i], query, run->period),
                     pk_record_row(run->forest, rows[i])};
        if (one.row != asked->own_row) spare[taken++] = one;
    }
    while (taken < asked->room) spare[taken++] = NOTHING;
    merge(list, spare, asked->room);
}

/* A part's tree numbers its rows in its own way, so it cannot leave out a query's own. It is asked for one more. */
static int spare_places(const searcher *run) {
    int64_t count = requests_in(run, ARRIVED);
    for (int64_t i = 0; i < count; i++)
        if (request_at(run, ARRIVED, i)->own_row >= 0) return 1;
    return 0;
}

static pk_points arrived_queries(const searcher *run) {
    const pk_feed *feed = &run->forest->feed;
    return (pk_points){request_at(run, ARRIVED, 0) + 1, requests_in(run, ARRIVED), feed->dims, feed->type,
                       run->request_bytes};
}

static pk_search_options options_for_tree(const searcher *run, int spare) {
    pk_search_options options = run->call->options;
    options.k += spare;
    options.self_from = -1;
    return options;
}

/* These two improve the answers to all the requests that have arrived with the part that is loaded. */
static pk_status list_from_tree(searcher *run, const int64_t *offsets) {
    pk_tree *tree = run->forest->tree;
    int extra = spare_places(run);
    pk_points queries = arrived_queries(run);
    pk_search_options options = options_for_tree(run, extra);
    int64_t count = queries.count;
    int64_t *starts = resize(run, TREE_STARTS, count + 1, sizeof *starts);
    if (!starts) return PK_NO_MEMORY;
    for (int64_t i = 0; i <= count; i++) starts[i] = offsets[i] + i * extra;
    int32_t *rows = resize(run, TREE_ROWS, starts[count], sizeof *rows);
    found *spare = resize(run, REPLIES, offsets[count], sizeof *spare);
    if (!rows || !spare) return PK_NO_MEMORY;
    if (run->call->question == ASK_WITHIN)
        PK_TRY(pk_tree_within(tree, &queries, &options, starts, rows, NULL));
    else
        PK_TRY(pk_tree_nearest(tree, &queries, &options, rows, NULL));

    found *answers = data_of(run, ANSWERS);
#pragma omp parallel for num_threads(pk_threads_for(run->forest->context, starts[count]))
    for (int64_t i = 0; i < count; i++)
        take_tree_rows(run, request_at(run, ARRIVED, i), rows + starts[i], starts[i + 1] - starts[i],
                       answers + offsets[i], spare + offsets[i]);
    return PK_OK;
}

static pk_status tally_from_tree(searcher *run) {
    pk_tree *tree = run->forest->tree;
    bool summing = run->call->question == ASK_SUM;
    pk_points queries = arrived_queries(run);
    pk_search_options options = options_for_tree(run, 0);
    int64_t sum_count = summing ? queries.count : 0;
    int32_t *counts = resize(run, TREE_ROWS, queries.count, sizeof *counts);
    double *farthest = resize(run, TREE_FARTHEST, sum_count, sizeof *farthest);
    pk_sum *sums = resize(run, REPLIES, sum_count, sizeof *sums);
    if (!counts || !farthest || !sums) return PK_NO_MEMORY;
    if (summing)
        PK_TRY(pk_tree_open_sums(tree, &queries, &options, run->call->summand, counts, sums, farthest));
    else
        PK_TRY(pk_tree_count(tree, &queries, &options, counts));

    tally *answers = data_of(run, ANSWERS);
#pragma omp parallel for num_threads(pk_threads_for(run->forest->context, queries.count))
    for (int64_t i = 0; i < queries.count; i++)
        merge_tallies(&answers[i], summing ? (tally){counts[i], farthest[i], sums[i]} : (tally){.count = counts[i]});
    return PK_OK;
}

/* `counts` are of the requests from each rank, and become those of the entries that go back to it. */
static pk_status answer_requests(searcher *run, int64_t *counts) {
    pk_forest *forest = run->forest;
    int64_t count = requests_in(run, ARRIVED);
    const int64_t *offsets = find_offsets(run, ARRIVED);
    if (!offsets) return PK_NO_MEMORY;
    PK_TRY(start_lists(run, ANSWERS, offsets[count]));
    for (int64_t part = 0; count > 0 && part < pk_forest_parts(forest); part++) {
        PK_TRY(pk_load_forest_part(forest, part, &run->call->options));
        PK_TRY(run->tallying ? tally_from_tree(run) : list_from_tree(run, offsets));
    }
    int64_t first = 0;
    for (int rank = 0; rank < pk_ranks(forest->context); rank++) {
        int64_t end = first + counts[rank];
        counts[rank] = offsets[end] - offsets[first];
        first = end;
    }
    return PK_OK;
}

/* ---- Asking ---- */

/* Never more than the squared distance to any of the rank's points; infinite if it has none. */
PK_INLINE real distance2_to_rank(const searcher *run, const real *query, int rank) {
    int dims = run->forest->feed.dims;
    const double *low = (const double *)run->forest->boxes.data + 2 * (size_t)rank * (size_t)dims;
    const double *high = low + dims;
    if (dims == 0 || low[0] > high[0]) return REAL_INFINITY;
    real sum = 0;
    for (int axis = 0; axis < dims; axis++)
        sum = add_square(sum, walk_periodic_gap(query[axis], (real)low[axis], (real)high[axis], run->period[axis]));
    return sum;
}

static const real *query_at(const searcher *run, int64_t query) {
    return (const real *)data_of(run, QUERIES) + (size_t)query * (size_t)run->call->queries.dims;
}

/* The squared distance beyond which a point cannot improve a query's answer. Negative if its list has no room. */
static double worst_distance2(const searcher *run, int64_t query) {
    if (run->tallying) return INFINITY;
    const found *best = data_of(run, BEST);
    int64_t end = start_of(run->call, query + 1);
    return end == start_of(run->call, query) ? -1 : best[end - 1].distance2;
}

/* Marks the ranks that a query goes to in this turn. */
PK_VECTORISED static void route(const searcher *run, int64_t query, bool first_turn, bool *wanted) {
    int ranks = pk_ranks(run->forest->context);
    int *home = (int *)data_of(run, HOMES) + query;
    double worst = worst_distance2(run, query);
    real radius = (real)run->call->options.radius;
    real least = REAL_INFINITY;
    if (first_turn) *home = -1;
    for (int rank = 0; rank < ranks; rank++) {
        real distance2 = distance2_to_rank(run, query_at(run, query), rank);
        bool in_reach = distance2 < REAL_INFINITY && distance2 <= worst && real_sqrt(distance2) <= radius;
        if (first_turn && in_reach && distance2 < least) {
            least = distance2;
            *home = rank;
        }
        wanted[rank] = !first_turn && in_reach && rank != *home;
    }
    if (first_turn && *home >= 0) wanted[*home] = true;
}

static void write_request(const searcher *run, int64_t query, request *one) {
    const pk_forest_call *call = run->call;
    one->own_row = call->options.self_from < 0 ? -1 : call->options.self_from + query;
    one->room = start_of(call, query + 1) - start_of(call, query);
    memcpy(one + 1, query_at(run, query), pk_forest_point_bytes(run->forest));
}

/* `counts` receives the number for each rank. */
static pk_status write_requests(searcher *run, bool first_turn, int64_t *counts) {
    int64_t ranks = pk_ranks(run->forest->context);
    int64_t queries = run->call->queries.count;
    int64_t flags = queries * ranks;
    bool *wanted = resize(run, WANTED, flags, sizeof *wanted);
    if (!wanted) return PK_NO_MEMORY;
#pragma omp parallel for num_threads(pk_threads_for(run->forest->context, flags))
    for (int64_t query = 0; query < queries; query++) route(run, query, first_turn, wanted + query * ranks);

    int64_t total = 0;
    for (int64_t i = 0; i < flags; i++) total += wanted[i];
    int64_t *askers = resize(run, ASKERS, total, sizeof *askers);
    if (!askers || !resize(run, SENT, total, run->request_bytes)) return PK_NO_MEMORY;

    int64_t written = 0;
    for (int64_t rank = 0; rank < ranks; rank++) {
        counts[rank] = 0;
        for (int64_t query = 0; query < queries; query++) {
            if (!wanted[query * ranks + rank]) continue;
            write_request(run, query, request_at(run, SENT, written));
            askers[written++] = query;
            counts[rank]++;
        }
    }
    return PK_OK;
}

/* One rank's replies are all to different queries, so threads can share them. */
static pk_status take_replies(searcher *run, const int64_t *counts) {
    const int64_t *offsets = find_offsets(run, SENT);
    if (!offsets) return PK_NO_MEMORY;
    const int64_t *askers = data_of(run, ASKERS);
    const void *replies = data_of(run, REPLIES);
    void *best = data_of(run, BEST);
    int64_t first = 0;
    for (int rank = 0; rank < pk_ranks(run->forest->context); rank++) {
        int64_t end = first + counts[rank];
#pragma omp parallel for num_threads(pk_threads_for(run->forest->context, counts[rank]))
        for (int64_t i = first; i < end; i++) {
            int64_t place = start_of(run->call, askers[i]);
            if (run->tallying)
                merge_tallies((tally *)best + place, ((const tally *)replies)[i]);
            else
                merge((found *)best + place, (const found *)replies + offsets[i], offsets[i + 1] - offsets[i]);
        }
        first = end;
    }
    return PK_OK;
}

/* ---- The search ---- */

static pk_status take_turn(searcher *run, bool first_turn) {
    pk_context *context = run->forest->context;
    int64_t *sent = resize(run, TRAFFIC, 2 * (int64_t)pk_ranks(context), sizeof *sent);
    if (!sent) return PK_NO_MEMORY;
    int64_t *arrived = sent + pk_ranks(context);
    PK_TRY(write_requests(run, first_turn, sent));
    run->arrays[ARRIVED].length = 0;
    PK_TRY(pk_exchange(context, data_of(run, SENT), run->request_bytes, sent, &run->arrays[ARRIVED], arrived));
    PK_TRY(answer_requests(run, arrived));
    run->arrays[REPLIES].length = 0;
    PK_TRY(pk_exchange(context, data_of(run, ANSWERS), run->entry_bytes, arrived, &run->arrays[REPLIES], NULL));
    return take_replies(run, sent);
}

/* They are checked here, because a query that is in reach of no rank would meet no tree to refuse it. */
static pk_status take_queries(searcher *run) {
    const pk_points *given = &run->call->queries;
    real *queries = resize(run, QUERIES, given->count * given->dims, sizeof *queries);
    if (!queries) return PK_NO_MEMORY;
    pk_device_cpu.convert(run->forest->context, given, run->forest->feed.type, queries);
    double limit = pk_coordinate_limit(run->forest->feed.type, given->dims);
    for (int64_t i = 0; i < given->count * given->dims; i++)
        if (!(real_abs(queries[i]) <= limit))
            return pk_fail(run->forest->context, PK_BAD_INPUT, "coordinate %d of a query %s",
                           (int)(i % given->dims) + 1, pk_coordinate_fault(queries[i], run->forest->feed.type));
    return PK_OK;
}

static pk_status deliver_tallies(const searcher *run) {
    const pk_forest_call *call = run->call;
    const tally *totals = data_of(run, BEST);
    for (int64_t i = 0; i < call->queries.count; i++) {
        if (call->sums && totals[i].count > SUM_MOST_TERMS)
            return pk_fail(run->forest->context, PK_BAD_INPUT,
                           "a query has over 2^32 distances to add up; give a smaller radius");
        if (call->counts) call->counts[i] = totals[i].count - (call->options.self_from >= 0);
        if (call->sums) call->sums[i] = total_of_sum(&totals[i].sum);
        if (call->farthest) call->farthest[i] = totals[i].farthest;
    }
    return PK_OK;
}

static pk_status deliver_lists(const searcher *run, int64_t entries) {
    const found *best = data_of(run, BEST);
    const pk_forest_call *call = run->call;
#pragma omp parallel for num_threads(pk_threads_for(run->forest->context, entries))
    for (int64_t i = 0; i < entries; i++) {
        if (call->rows) call->rows[i] = best[i].row == NOTHING.row ? -1 : best[i].row;
        if (call->distances) ((real *)call->distances)[i] = real_sqrt((real)best[i].distance2);
    }
    return PK_OK;
}

static pk_status search(searcher *run) {
    int64_t queries = run->call->queries.count;
    int64_t entries = start_of(run->call, queries);
    PK_TRY(start_lists(run, BEST, entries));
    if (!resize(run, HOMES, queries, sizeof(int))) return PK_NO_MEMORY;
    PK_TRY(take_queries(run));
    PK_TRY(take_turn(run, true));
    if (run->forest->context->team) PK_TRY(take_turn(run, false));
    return run->tallying ? deliver_tallies(run) : deliver_lists(run, entries);
}

pk_status PK_TYPED(pk_search_forest)(pk_forest *forest, const pk_forest_call *call) {
    searcher run = {.forest = forest,
                    .call = call,
                    .tallying = asks_for_tallies(call),
                    .entry_bytes = asks_for_tallies(call) ? sizeof(tally) : sizeof(found),
                    .request_bytes = sizeof(request) + pk_padded_point_bytes(forest)};
    for (int axis = 0; call->options.period && axis < forest->feed.dims; axis++)
        run.period[axis] = (real)call->options.period[axis];
    pk_status status = search(&run);
    for (int array = 0; array < ARRAYS; array++) free(run.arrays[array].data);
    return status;
}
