/* The visitor that gathers each query's neighbours within a radius, unsorted, and hands them straight on. A gang's
 * lists are used while they are still in the cache, and then the next gang's take their place. */
#include "core/memory.h"
#include "kdtree/search/gang/gang.h"
#include "kdtree/search/gang/visitors.h"

/* Room for one thread's lists; in the shared copy, for the first thread's. */
typedef struct {
    int32_t *rows;
    real *distances;
    int64_t starts[GANG + 1]; /* of each lane's list */
    int64_t ends[GANG];       /* of what it has so far */
} gathered;

PK_VECTORISED static void gather_hits(gang *team, void *state, const gang_block *block, lane_set lanes) {
    gathered *lists = state;
    const pk_search *search = team->search;
    const real *records = record_at(&search->spatial, block->first);
    int width = search->spatial.width;
    while (lanes) {
        int lane = take_lowest(&lanes);
        int32_t own_row = own_row_of(search, team->queries[lane]);
        int64_t end = lists->ends[lane];
        for (uint32_t hits = (uint32_t)block->hits[lane]; hits;) {
            int hit = take_lowest(&hits);
            int32_t row = tag_of(records + hit * width);
            /* A count is one short if the query is not where its own row lies. */
            if (row == own_row || end == lists->starts[lane + 1]) continue;
            lists->rows[end] = row;
            lists->distances[end++] = block->distances2[hit][lane];
        }
        lists->ends[lane] = end;
    }
}

PK_VECTORISED static void take_roots(real *squares, int64_t count) {
    for (int64_t i = 0; i < count; i++) squares[i] = real_sqrt(squares[i]);
}

/* Gives each lane the start of its list, and returns how many lanes there is room for. */
static int lay_out_lists(const pk_search *search, int64_t turn, int64_t end, int64_t starts[GANG + 1]) {
    const pk_list_visitor *user = search->list_visitor;
    int size = 0;
    for (starts[0] = 0; size < GANG && turn + size < end; size++) {
        starts[size + 1] = starts[size] + user->counts[query_at(search, turn + size)];
        if (starts[size + 1] > user->room) break;
    }
    return size;
}

static void gather_turns(gang *team, void *shared, int64_t first, int64_t end) {
    const gang_visitor gatherer = {NULL, gather_hits};
    const pk_list_visitor *user = team->search->list_visitor;
    gathered lists = *(const gathered *)shared;
    lists.rows += team->thread * user->room;
    lists.distances += team->thread * user->room;
    for (int64_t turn = first; turn < end;) {
        int64_t *starts = lists.starts;
        int size = lay_out_lists(team->search, turn, end, starts);
        memcpy(lists.ends, starts, sizeof lists.ends);
        PK_TYPED(pk_form_gang)(team, turn, size);
        PK_TYPED(pk_walk_gang)(team, team->lanes, &gatherer, &lists);
        take_roots(lists.distances, starts[size]);
        for (int lane = 0; lane < size; lane++)
            user->visit(user->user, team->thread, team->queries[lane], lists.rows + starts[lane],
                        lists.distances + starts[lane]);
        turn += size;
    }
}

pk_status PK_TYPED(pk_gang_lists)(pk_context *context, const pk_search *search) {
    int64_t places = PK_TYPED(pk_gang_threads)(context, search) * search->list_visitor->room;
    gathered all = {PK_SCRATCH(context, int32_t, places), PK_SCRATCH(context, real, places), {0}, {0}};
    PK_TRY(context->status);
    return PK_TYPED(pk_run_gangs)(context, search, gather_turns, &all);
}
