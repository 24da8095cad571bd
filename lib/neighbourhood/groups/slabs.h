/* A feed's points, cut across one axis into slabs that each fit in memory.
 *
 * Work goes in rounds. In each, every rank is the host of one slab, and is then visited by guests: the points of other
 * slabs that could lie within the radius of its own. Usually those are thin layers of the two adjacent slabs. Points at
 * the same coordinate are divided by row, so no input makes a slab too large; it only makes more of them touch. */
#pragma once

#include "core/bytes.h"
#include "core/points.h"

enum { NO_SLAB = -1 };

/* Points are ordered by this. */
typedef struct {
    double at; /* along the axis, and within one period */
    int64_t row;
} pk_slab_key;

typedef struct {
    pk_context *context;
    pk_feed feed;
    int64_t first_row, total; /* of this rank's share, and of all ranks' */
    int axis;
    double period; /* along it, or 0 */
    double reach;  /* points that are farther apart along it are not within the radius, however that is rounded */
    int64_t count;
    pk_slab_key *starts; /* of each slab, and the end of the last */

    /* For going through the feed: */
    int64_t chunk_rows, chunks; /* every rank takes as many turns as the one with the largest share */
    char *chunk;
    double (*chunk_ranges)[2]; /* the least and the greatest place in each, by which most are passed over if the
                                  input is in spatial order */
    double *places;            /* of the chunk's points along the axis */
    int64_t *traffic;          /* records for each rank */
    pk_bytes sent;
} pk_slabs;

/* Which points a rank gets in the round whose first host is `first_host`. */
typedef struct {
    int64_t first_host;
    int64_t offset;       /* from its own slab to the one that they are of, round the end; 0 gives its whole own slab */
    bool later_only;      /* if set, an earlier slab sends no guests, so each pair of slabs meets once */
    const uint64_t *only; /* NULL, or a bit for each row that may come */
} pk_slab_visit;

/* All ranks call these two. The slabs take scratch, so they last until the caller leaves. Free them even on failure. */
pk_status pk_cut_slabs(pk_context *context, const pk_feed *feed, const pk_search_options *search, pk_slabs *slabs);
/* Replaces the records, in the order of their rows. It takes a pass over the feed, unless no rank gets any. */
pk_status pk_load_visit(pk_slabs *slabs, const pk_slab_visit *visit, pk_bytes *records);
void pk_free_slabs(pk_slabs *slabs);

/* The slab that a rank gets points of, or NO_SLAB. */
int64_t pk_visiting_slab(const pk_slabs *slabs, const pk_slab_visit *visit, int rank);
/* Whether any rank gets points. All ranks find the same. */
bool pk_has_visitors(const pk_slabs *slabs, const pk_slab_visit *visit);
bool pk_is_near_slab(const pk_slabs *slabs, const pk_points *points, int64_t i, int64_t slab);

/* ---- A record is a row, as int64_t, and then its point ---- */

static inline size_t pk_slab_record_bytes(const pk_slabs *slabs) {
    int64_t point_bytes = slabs->feed.dims * (int64_t)pk_type_size(slabs->feed.type);
    return sizeof(int64_t) * (size_t)(1 + divide_up(point_bytes, sizeof(int64_t)));
}

static inline pk_points pk_points_in_records(const pk_slabs *slabs, const pk_bytes *records) {
    size_t size = pk_slab_record_bytes(slabs);
    int64_t count = (int64_t)(records->length / size);
    return (pk_points){count ? records->data + sizeof(int64_t) : NULL, count, slabs->feed.dims, slabs->feed.type, size};
}

static inline const int64_t *pk_record_of_point(const pk_points *points, int64_t i) {
    return (const int64_t *)point_address(points, i) - 1;
}

static inline bool has_bit(const uint64_t *bits, int64_t row) { return bits[row / 64] >> row % 64 & 1; }
