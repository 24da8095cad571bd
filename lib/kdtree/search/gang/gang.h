/* The CPU's radius walk, and what a job needs in order to use it.
 *
 * A gang is up to 16 queries that are adjacent along the curve. It walks the spatial tree as one, with a query in each
 * vector lane, as a warp does on a GPU. Every lane has a bound, and the walk shows a visitor the points within it. The
 * visitor is the job: it counts them, links them, or keeps the best and lowers the bound. */
#pragma once

#include "kdtree/search/answer.h"
#include "kdtree/search/periodic/space.h"

enum { GANG = 16 };       /* lanes */
enum { BLOCK = FAN_OUT }; /* the points or children that are measured at a time: one for each bit of a mask */

typedef uint32_t lane_set; /* bit i stands for lane i */

typedef struct {
    const pk_search *search;
    int thread;
    const ring *rings;     /* one for each axis, if the search has a period */
    space_kind space;      /* between the gang and the node that it has come to */
    lane_set lanes;        /* that have a query */
    int64_t queries[GANG]; /* the query's number in the batch */
    real (*at)[GANG];      /* for each axis, every lane's coordinate */
    interval *box;         /* and their range, if the search has a period */
    /* A lane wants what comes before this distance and row. A visitor may lower them during a walk. */
    real bounds[GANG];
    int32_t bound_rows[GANG];
} gang;

/* Consecutive records, as a gang sees them. */
typedef struct {
    int32_t first;
    real_bits hits[GANG]; /* bit i is set if record first + i is no farther than the lane's bound */
    real distances2[BLOCK][GANG];
} gang_block;

typedef struct {
    /* Deals with a whole node for any of the lanes that it can, and returns the others. It may be NULL. */
    lane_set (*settle)(gang *team, void *state, int32_t node, lane_set lanes);
    /* Each of the lanes has a hit in the block. */
    void (*take)(gang *team, void *state, const gang_block *block, lane_set lanes);
} gang_visitor;

/* Answers turns `first` to `end` - 1 on one thread, by forming gangs and walking with them. */
typedef void gang_job(gang *team, void *shared, int64_t first, int64_t end);

/* Deals the search's turns out to as many threads as pk_gang_threads() says. */
pk_status PK_TYPED(pk_run_gangs)(pk_context *context, const pk_search *search, gang_job *job, void *shared);
int PK_TYPED(pk_gang_threads)(const pk_context *context, const pk_search *search);

/* Gives the lanes `count` queries from turn `first` on, each with the search's own bound. */
void PK_TYPED(pk_form_gang)(gang *team, int64_t first, int count);
void PK_TYPED(pk_walk_gang)(gang *team, lane_set lanes, const gang_visitor *visitor, void *state);
/* Those of the lanes that have every point of the node within their bound. */
lane_set PK_TYPED(pk_lanes_covering)(const gang *team, int32_t node, lane_set lanes);
/* For each lane, bounds on the squared distances of the node's points. */
void PK_TYPED(pk_measure_node)(const gang *team, int32_t node, real least[GANG], real most[GANG]);

/* Takes the lowest member out of a set of lanes or hits, which must have one. */
PK_INLINE int take_lowest(uint32_t *set) {
    int lowest = __builtin_ctz(*set);
    *set &= *set - 1;
    return lowest;
}
