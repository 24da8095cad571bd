/* Finds the links between points a slab at a time. Each rank searches its slab and its guests, and sends rank 0 only a
 * link for each point. Sets do not depend on the order of their links, so the groups are those of one tree. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/team.h"
#include "kdtree/search/call.h"
#include "kdtree/search/friends/sets.h"
#include "neighbourhood/groups/parted.h"

typedef struct {
    int32_t row, other; /* which may be NO_GROUP */
} row_link;

typedef struct {
    pk_context *context;
    pk_slabs *slabs;
    const pk_grouping_rules *rules;
    int32_t *parents;         /* on rank 0 */
    uint64_t *cores;          /* a bit for each row of all ranks; NULL if every point is a core point */
    real period[PK_MAX_DIMS]; /* 0 where space is open */
    pk_tree *tree;            /* the latest */
    pk_bytes hosts;           /* records: this rank's slab, or its core points */
    pk_bytes others;          /* the rest of it */
    pk_bytes guests;
    neighbour *nearest; /* for each of the others: the nearest core point so far */
    pk_bytes links;     /* that rank 0 has yet to get */
} linking;

static pk_points points_in(const linking *run, const pk_bytes *records) {
    return pk_points_in_records(run->slabs, records);
}

static int32_t row_of(const pk_points *points, int64_t i) { return (int32_t)*pk_record_of_point(points, i); }

static pk_status plant_tree(linking *run, const pk_points *points) {
    return pk_build_for_grouping(run->context, run->rules, points, &run->tree);
}

/* Under a cap, the records count on the room that the round's searches had. */
static void end_round(linking *run, size_t mark) {
    pk_tree_destroy(run->tree);
    run->tree = NULL;
    pk_scratch_rewind(run->context, mark);
    if (run->context->memory) pk_release_scratch(run->context);
}

/* ---- Core points ---- */

/* Adds the number of these points around each host. */
static pk_status count_around_hosts(linking *run, const pk_bytes *records, int32_t *totals, int32_t *counts) {
    pk_points hosts = points_in(run, &run->hosts);
    pk_points points = points_in(run, records);
    if (hosts.count == 0 || points.count == 0) return PK_OK;
    pk_search_options search = pk_helping_search(run->rules);
    PK_TRY(plant_tree(run, &points));
    PK_TRY(pk_count_until(run->tree, &hosts, &search, run->rules->options.min_points, counts));
    for (int64_t i = 0; i < hosts.count; i++) totals[i] += counts[i];
    return PK_OK;
}

static pk_status find_cores_in_round(linking *run, int64_t first_host) {
    pk_slab_visit visit = {.first_host = first_host};
    PK_TRY(pk_load_visit(run->slabs, &visit, &run->hosts));
    pk_points hosts = points_in(run, &run->hosts);
    int32_t *totals = PK_HOST_SCRATCH(run->context, int32_t, hosts.count);
    int32_t *counts = PK_HOST_SCRATCH(run->context, int32_t, hosts.count);
    PK_TRY(run->context->status);
    PK_TRY(count_around_hosts(run, &run->hosts, totals, counts));
    for (visit.offset = 1; visit.offset < run->slabs->count; visit.offset++) {
        PK_TRY(pk_load_visit(run->slabs, &visit, &run->guests));
        PK_TRY(count_around_hosts(run, &run->guests, totals, counts));
    }
    for (int64_t i = 0; i < hosts.count; i++) {
        uint64_t is_core = totals[i] >= run->rules->options.min_points;
        run->cores[row_of(&hosts, i) / 64] |= is_core << row_of(&hosts, i) % 64;
    }
    return PK_OK;
}

/* ---- Links ---- */

static pk_status add_link(linking *run, int32_t row, int32_t other) {
    return pk_append(&run->links, &(row_link){row, other}, sizeof(row_link)) ? PK_OK : pk_no_memory(run->context);
}

static void join_links(const linking *run) {
    const row_link *links = (const row_link *)run->links.data;
    for (size_t i = 0; i < run->links.length / sizeof *links; i++) {
        if (links[i].other == NO_GROUP)
            run->parents[links[i].row] = NO_GROUP;
        else
            link_rows(run->parents, links[i].row, links[i].other);
    }
}

/* One rank's at a time, so that rank 0 holds no more of them than any other does. */
static pk_status hand_in_links(linking *run) {
    pk_context *context = run->context;
    pk_bytes *links = &run->links;
    for (int from = 0; from < pk_ranks(context); from++) {
        PK_TRY(pk_team_pass(context, from, 0, &links->length, sizeof links->length));
        if (!pk_make_room(&links->data, &links->capacity, links->length + 1, 1)) return pk_no_memory(context);
        PK_TRY(pk_team_pass(context, from, 0, links->data, links->length));
        if (pk_rank(context) == 0) join_links(run);
    }
    links->length = 0;
    return PK_OK;
}

/* Links each point of the latest tree to the first of its group there. */
static pk_status link_within_tree(linking *run, const pk_points *points) {
    size_t mark = pk_scratch_mark(run->context);
    int32_t *labels = PK_HOST_SCRATCH(run->context, int32_t, points->count);
    int32_t *first_rows = PK_HOST_SCRATCH(run->context, int32_t, points->count);
    PK_TRY(run->context->status);
    PK_TRY(pk_tree_groups(run->tree, &run->rules->search, labels));
    int32_t groups = 0;
    for (int64_t i = 0; i < points->count; i++) {
        if (labels[i] == groups)
            first_rows[groups++] = row_of(points, i);
        else
            PK_TRY(add_link(run, row_of(points, i), first_rows[labels[i]]));
    }
    pk_scratch_rewind(run->context, mark);
    return PK_OK;
}

/* A link across the cut can only be between the guests and those hosts that are near their slab. */
static pk_status link_with_guests(linking *run, int64_t their_slab) {
    pk_points hosts = points_in(run, &run->hosts);
    for (int64_t i = 0; i < hosts.count; i++)
        if (pk_is_near_slab(run->slabs, &hosts, i, their_slab) &&
            !pk_append(&run->guests, pk_record_of_point(&hosts, i), hosts.stride))
            return pk_no_memory(run->context);
    pk_points both = points_in(run, &run->guests);
    PK_TRY(plant_tree(run, &both));
    return link_within_tree(run, &both);
}

/* ---- The other points ---- */

static pk_status part_cores_from_others(linking *run) {
    pk_points all = points_in(run, &run->hosts);
    run->others.length = 0;
    run->hosts.length = 0;
    for (int64_t i = 0; i < all.count; i++) {
        const int64_t *record = pk_record_of_point(&all, i);
        if (has_bit(run->cores, *record)) {
            memmove(run->hosts.data + run->hosts.length, record, all.stride);
            run->hosts.length += all.stride;
        } else if (!pk_append(&run->others, record, all.stride)) {
            return pk_no_memory(run->context);
        }
    }
    int64_t others = points_in(run, &run->others).count;
    run->nearest = PK_HOST_SCRATCH(run->context, neighbour, others);
    PK_TRY(run->context->status);
    for (int64_t i = 0; i < others; i++) run->nearest[i] = (neighbour){REAL_INFINITY, NO_GROUP};
    return PK_OK;
}

/* The latest tree is of these core points. Its answers are compared by their squared distances, as one tree would. */
static pk_status offer_cores(linking *run, const pk_points *cores) {
    pk_points others = points_in(run, &run->others);
    if (others.count == 0) return PK_OK;
    size_t mark = pk_scratch_mark(run->context);
    int32_t *found = PK_HOST_SCRATCH(run->context, int32_t, others.count);
    PK_TRY(run->context->status);
    pk_search_options search = pk_helping_search(run->rules);
    PK_TRY(pk_tree_nearest(run->tree, &others, &search, found, NULL));
    for (int64_t i = 0; i < others.count; i++) {
        if (found[i] < 0) continue;
        neighbour offer = {walk_distance2(cores, (uint32_t)found[i], point_at(&others, i), run->period),
                           row_of(cores, found[i])};
        if (precedes(offer, run->nearest[i])) run->nearest[i] = offer;
    }
    pk_scratch_rewind(run->context, mark);
    return PK_OK;
}

/* Each has just this one link, so it cannot join two groups. */
static pk_status attach_others(linking *run) {
    pk_points others = points_in(run, &run->others);
    for (int64_t i = 0; i < others.count; i++) PK_TRY(add_link(run, row_of(&others, i), run->nearest[i].row));
    return hand_in_links(run);
}

/* ---- Rounds ---- */

static pk_status receive_guests(linking *run, const pk_slab_visit *visit) {
    int rank = pk_rank(run->context);
    PK_TRY(pk_load_visit(run->slabs, visit, &run->guests));
    pk_points guests = points_in(run, &run->guests);
    if (guests.count > 0 && run->others.length > 0) {
        PK_TRY(plant_tree(run, &guests));
        PK_TRY(offer_cores(run, &guests));
    }
    int64_t their_slab = pk_visiting_slab(run->slabs, visit, rank);
    if (guests.count > 0 && their_slab > visit->first_host + rank) PK_TRY(link_with_guests(run, their_slab));
    return hand_in_links(run);
}

static pk_status link_in_round(linking *run, int64_t first_host) {
    pk_slab_visit visit = {.first_host = first_host};
    PK_TRY(pk_load_visit(run->slabs, &visit, &run->hosts));
    if (run->cores) PK_TRY(part_cores_from_others(run));
    pk_points hosts = points_in(run, &run->hosts);
    if (hosts.count > 0) {
        PK_TRY(plant_tree(run, &hosts));
        PK_TRY(link_within_tree(run, &hosts));
        PK_TRY(offer_cores(run, &hosts));
    }
    PK_TRY(hand_in_links(run));
    visit.only = run->cores;
    visit.later_only = !run->cores; /* the nearest core point may lie on either side */
    for (visit.offset = 1; visit.offset < run->slabs->count; visit.offset++)
        if (pk_has_visitors(run->slabs, &visit)) PK_TRY(receive_guests(run, &visit));
    return attach_others(run);
}

static pk_status make_rounds(linking *run, pk_status (*make_round)(linking *, int64_t)) {
    for (int64_t first_host = 0; first_host < run->slabs->count; first_host += pk_ranks(run->context)) {
        size_t mark = pk_scratch_mark(run->context);
        PK_TRY(make_round(run, first_host));
        end_round(run, mark);
    }
    return PK_OK;
}

static pk_status link_all(linking *run) {
    if (run->rules->options.min_points > 1) {
        size_t words = (size_t)divide_up(run->slabs->total, 64);
        run->cores = PK_HOST_SCRATCH(run->context, uint64_t, words);
        PK_TRY(run->context->status);
        PK_TRY(make_rounds(run, find_cores_in_round));
        PK_TRY(pk_all_sum(run->context, (int64_t *)run->cores, words)); /* no two ranks have set the same bit */
    }
    return make_rounds(run, link_in_round);
}

pk_status PK_TYPED(pk_link_slabs)(pk_slabs *slabs, const pk_grouping_rules *rules, int32_t *parents) {
    linking run = {.context = slabs->context, .slabs = slabs, .rules = rules, .parents = parents};
    for (int axis = 0; rules->search.period && axis < slabs->feed.dims; axis++)
        run.period[axis] = (real)rules->search.period[axis];
    pk_status status = link_all(&run);
    pk_tree_destroy(run.tree);
    free(run.hosts.data);
    free(run.others.data);
    free(run.guests.data);
    free(run.links.data);
    return status;
}
