/* The two passes of tensor-core products, in which k-means' points are the queries and its centres the tiles. They see
 * only float16 rows and their scores, so both precisions share them. */
#pragma once

#include "space/tensor/tiles.cuh"

/* In device memory, and all zeros at the start of a round. */
struct pass_counts {
    int32_t bands; /* gathered */
    int32_t strips;
    int32_t taken; /* of the strips */
};

/* A point's two best scores. */
struct leaders {
    float best, second;
    uint32_t centre; /* the slot of the best among the rounded centres */
};

PK_DEVICE leaders merge_leaders(leaders one, leaders other) {
    leaders merged = other.best > one.best ? other : one;
    merged.second = fmaxf(fmaxf(one.second, other.second), fminf(one.best, other.best));
    return merged;
}

/* The lowest bits of those scores tell where they were found. If the rest are equal, `centre` may be wrong. */
enum { MARK_BITS = 5 };

PK_DEVICE bool are_tied(leaders top) {
    return (__float_as_uint(top.best) ^ __float_as_uint(top.second)) >> MARK_BITS == 0;
}

/* What is known of a point from round to round. Lengths are in its origin's units. */
struct standing {
    float lead;       /* how much nearer its centre is than any other, at least */
    float fresh_lead; /* what that was when the point last met all the centres */
    float floor;      /* a centre that scores below this loses to its own; minus infinity if that is not known */
};

/* The bands of `queries` are first those of all the points, and then those gathered for this pass. A strip has at most
 * one part of an origin's tiles. */
struct screen_pass : tile_operands {
    pass_counts *counts;
    tile_strip *strips;
};

struct first_pass : screen_pass {
    int32_t origin_tiles, part_tiles;
    size_t part_step; /* in `found` */
    leaders *found;   /* for each part, and each row of the queries */
};

struct second_pass : screen_pass {
    uint32_t slots;          /* in the bands of all the points */
    const int32_t *gathered; /* for each row of the gathered bands: the point's own slot, or -1 */
    const standing *standings;
    int32_t most_candidates; /* that a slot has room for */
    int32_t *candidate_counts;
    uint32_t *candidates; /* slots among the rounded centres */
    int32_t *crowded;     /* the gathered slots that have too many, in no particular order */
    int32_t *crowded_count;
};

/* Each runs the strips that have been listed on the device. */
pk_status pk_find_leaders(pk_context *context, const first_pass *pass);
pk_status pk_find_candidates(pk_context *context, const second_pass *pass);
