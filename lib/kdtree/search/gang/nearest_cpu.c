/* The visitor that makes sorted lists: the k nearest for any k, or all the points within a radius.
 *
 * A lane drops its hits into a pool, and sorts them at the end. A pool that fills up is cut back to k, which lowers the
 * lane's bound. That is rare, because a gang starts from a guess: a little more than the last gang's k-th distances. A
 * lane that finds too few points within the guess walks again with a wider one. */
#include "core/memory.h"
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/pool.h"
#include "kdtree/search/gang/visitors.h"

enum {
    SPARE = 32,               /* a pool is cut back when it holds 2k and this many */
    CACHED_ENTRIES = 1 << 16, /* a gang takes fewer queries rather than have more than this in its pools */
    MEMORY_DIVISOR = 16       /* the pools of all threads take at most this part of the memory that is left */
};

/* Each walk's guess, as a multiple of the greatest squared distance in the last gang's answers. */
static const real WIDENINGS[] = {(real)1.125, 2, 8};

/* For each thread: `entries` for its gang's pools, then `longest` for sorting one of them. */
typedef struct {
    int64_t entries, longest;
    real *distances2;
    int32_t *rows;
    uint32_t *slots, *buckets;
} workspace;

/* A list that is too long for the workspace has no pool, and is kept as a heap in the answers themselves. */
typedef struct {
    shortlist answers;
    pool candidates;
    int32_t wanted; /* k, unless the tree has fewer points */
    int32_t own_row;
} lane_list;

typedef struct {
    lane_list lists[GANG];
    sorting_room room;
} collector;

static int64_t full_at(int64_t wanted) { return 2 * wanted + SPARE; }
static int64_t room_for(int64_t wanted) { return full_at(wanted) + BLOCK + RANKED_AT_ONCE; }

/* ---- The visitor ---- */

PK_INLINE void set_bound(gang *team, int lane, neighbour bound) {
    team->bounds[lane] = bound.distance2;
    team->bound_rows[lane] = bound.row;
}

PK_VECTORISED static void cut_back(gang *team, collector *job, int lane) {
    lane_list *list = &job->lists[lane];
    keep_best(&list->candidates, list->wanted, &job->room);
    if (list->candidates.count == list->wanted) set_bound(team, lane, pooled_at(&list->candidates, list->wanted - 1));
}

PK_INLINE neighbour hit_at(const pk_spatial *tree, const gang_block *block, int i, int lane) {
    return (neighbour){block->distances2[i][lane], tag_of(record_at(tree, block->first + i))};
}

static void add_to_heap(gang *team, const lane_list *list, const gang_block *block, int lane) {
    for (uint32_t hits = (uint32_t)block->hits[lane]; hits;) {
        neighbour found = hit_at(&team->search->spatial, block, take_lowest(&hits), lane);
        if (found.row != list->own_row && precedes(found, entry_at(&list->answers, 0)))
            set_bound(team, lane, admit(&list->answers, found));
    }
}

PK_VECTORISED static void collect_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    collector *job = state;
    const pk_spatial tree = team->search->spatial;
    while (lanes) {
        int lane = take_lowest(&lanes);
        lane_list *list = &job->lists[lane];
        pool candidates = list->candidates;
        int32_t own_row = list->own_row;
        if (!candidates.rows) {
            add_to_heap(team, list, block, lane);
            continue;
        }
        for (uint32_t hits = (uint32_t)block->hits[lane]; hits;) {
            neighbour found = hit_at(&tree, block, take_lowest(&hits), lane);
            set_pooled(&candidates, candidates.count, found);
            candidates.count += found.row != own_row;
        }
        list->candidates.count = candidates.count;
        if (candidates.count >= full_at(list->wanted)) cut_back(team, job, lane);
    }
}

/* ---- A gang's lists ---- */

static pool pool_at(const workspace *space, int thread, int64_t offset) {
    int64_t first = thread * (space->entries + space->longest) + offset;
    return (pool){space->distances2 + first, space->rows + first, 0};
}

/* Starts the lists of as many turns as there are lanes and room for, and returns how many that is. */
static int start_lists(const gang *team, const workspace *space, int64_t first, int64_t end, collector *job) {
    const pk_search *search = team->search;
    int64_t used = 0;
    int size = 0;
    for (; size < GANG && first + size < end; size++) {
        int64_t query = query_at(search, first + size);
        lane_list list = {.answers = answers_to(search, query), .own_row = own_row_of(search, query)};
        list.answers.heap = true;
        list.wanted = PK_MIN(list.answers.k, search->spatial.count);
        if (room_for(list.wanted) <= space->longest) {
            if (used + room_for(list.wanted) > space->entries) break;
            list.candidates = pool_at(space, team->thread, used);
            used += room_for(list.wanted);
        }
        /* Answers stand in the caller's order, so each is a cache miss. */
        __builtin_prefetch(list.answers.rows, 1);
        __builtin_prefetch(list.answers.distances, 1);
        job->lists[size] = list;
    }
    return size;
}

PK_VECTORISED static void write_answer(const lane_list *list) {
    const shortlist *answers = &list->answers;
    if (!list->candidates.rows) {
        finish_shortlist(answers);
        return;
    }
    int64_t found = list->candidates.count;
    memcpy(answers->rows, list->candidates.rows, (size_t)found * sizeof *answers->rows);
    for (int64_t i = 0; i < found; i++) answers->distances[i] = real_sqrt(list->candidates.distances2[i]);
    for (int64_t i = found; i < answers->k; i++) set_entry(answers, i, (neighbour){REAL_INFINITY, -1});
}

/* Makes the lanes' lists from the points within a bound. Returns those whose lists that leaves short. */
static lane_set collect_within(gang *team, collector *job, lane_set lanes, real bound2) {
    const gang_visitor visitor = {NULL, collect_hits};
    neighbour bound = {bound2, -1};
    for (lane_set left = lanes; left;) {
        int lane = take_lowest(&left);
        lane_list *list = &job->lists[lane];
        set_bound(team, lane, bound);
        list->candidates.count = 0;
        if (!list->candidates.rows) fill_shortlist(&list->answers, bound);
    }
    PK_TYPED(pk_walk_gang)(team, lanes, &visitor, job);
    lane_set short_lanes = 0;
    while (lanes) {
        int lane = take_lowest(&lanes);
        if (job->lists[lane].candidates.rows) cut_back(team, job, lane);
        short_lanes |= (lane_set)(team->bound_rows[lane] < 0) << lane; /* only a full list gives its bound a row */
    }
    return short_lanes;
}

/* Returns the greatest of the lanes' last bounds, which is the next gang's `reach`. */
static real answer_gang(gang *team, collector *job, real reach) {
    real limit = cut_off(team->search).distance2;
    lane_set listing = 0;
    for (lane_set left = team->lanes; left;) {
        int lane = take_lowest(&left);
        listing |= (lane_set)(job->lists[lane].wanted > 0) << lane;
    }
    lane_set unfinished = listing;
    for (size_t walk = 0; unfinished && walk < PK_LENGTH(WIDENINGS) && reach * WIDENINGS[walk] < limit; walk++)
        unfinished = collect_within(team, job, unfinished, reach * WIDENINGS[walk]);
    if (unfinished) collect_within(team, job, unfinished, limit);
    real greatest = 0;
    while (listing) {
        int lane = take_lowest(&listing);
        write_answer(&job->lists[lane]);
        greatest = real_max(greatest, team->bounds[lane]);
    }
    return greatest;
}

static void list_turns(gang *team, void *shared, int64_t first, int64_t end) {
    const workspace *space = shared;
    collector job;
    job.room.spare = pool_at(space, team->thread, space->entries);
    job.room.slots = space->slots + team->thread * space->longest;
    job.room.buckets = space->buckets + team->thread * space->longest * BUCKETS_PER_ENTRY;
    real reach = REAL_INFINITY;
    for (int64_t turn = first; turn < end;) {
        int size = start_lists(team, space, turn, end, &job);
        PK_TYPED(pk_form_gang)(team, turn, size);
        real reached = answer_gang(team, &job, reach);
        if (!team->search->starts) reach = reached; /* lists within a radius need no guess */
        turn += size;
    }
}

/* ---- The workspace ---- */

pk_status PK_TYPED(pk_gang_nearest)(pk_context *context, const pk_search *search) {
    int64_t threads = PK_TYPED(pk_gang_threads)(context, search);
    size_t entry_bytes =
        2 * (sizeof(real) + sizeof(int32_t)) + (1 + BUCKETS_PER_ENTRY) * sizeof(uint32_t); /* at most */
    int64_t affordable = (int64_t)(pk_memory_left(context) / MEMORY_DIVISOR / entry_bytes) / threads;
    int64_t longest_list = PK_MIN(search->longest, search->spatial.count);
    workspace space = {.longest = PK_MIN(room_for(longest_list), affordable)};
    int64_t for_all_lanes = PK_MIN(GANG * space.longest, affordable);
    space.entries = PK_MAX(PK_MIN(for_all_lanes, CACHED_ENTRIES), space.longest);
    space.distances2 = PK_SCRATCH(context, real, threads * (space.entries + space.longest));
    space.rows = PK_SCRATCH(context, int32_t, threads * (space.entries + space.longest));
    space.slots = PK_SCRATCH(context, uint32_t, threads * space.longest);
    space.buckets = PK_SCRATCH(context, uint32_t, threads * space.longest * BUCKETS_PER_ENTRY);
    PK_TRY(context->status);
    return PK_TYPED(pk_run_gangs)(context, search, list_turns, &space);
}
