/* The tensor-core screen, which finds the pairs of a query and a point that may be within the query's reach.
 *
 * rounding.cuh turns queries and points into rows of float16, such that the product of two rows, their score, is
 * negative only if the pair is too far apart. pk_screen_tiles() multiplies the rows, and lists the pairs whose scores
 * are not negative. The caller then takes the exact distances of those survivors. Which pairs survive may depend on the
 * card, but every pair that matters is among them. */
#pragma once

#include "core/warp.cuh"

enum {
    TILE_ROWS = 128,   /* of queries or points. A row's number among all the tiles' rows is its slot. */
    BAND_TILES = 2,    /* of queries, which a block multiplies by each tile of points that it loads */
    STEP_COLUMNS = 16, /* that one instruction takes */
    TERM_COLUMNS = 4,  /* at the end of a row, which turn a dot product into a test of distance */
    BAND_ROWS = BAND_TILES * TILE_ROWS
};

/* One step of a tile, in the blocks of 8 rows and 8 columns that tensor cores read. A tile is its steps in turn. */
struct tile_step {
    uint4 blocks[TILE_ROWS / 8][STEP_COLUMNS / 8][8];
};

PK_INLINE int steps_for(int dims) { return (int)divide_up(dims + TERM_COLUMNS, STEP_COLUMNS); }

/* Some bands of queries that are to meet some tiles of points. Both were rounded about the same origin. */
struct panel {
    int32_t origin;
    int32_t first_band, bands;
    int32_t first_tile, tiles;
    int64_t first_strip; /* set by pk_plan_screen() */
};

/* A part of a panel that one block takes. */
struct tile_strip {
    int32_t band, first_tile, tiles;
};

/* A lane's share of the product of 16 queries and a tile: a bit for each of 2 queries times 32 points. */
struct __align__(16) survivors {
    uint32_t query_slot, point_slot; /* of bit 0 */
    unsigned long long bits;
};

/* Tensor cores give a lane two adjacent points of every eight, for two queries that are eight apart. */
PK_DEVICE uint32_t query_slot_of(uint32_t first_slot, int bit) { return first_slot + bit / 2 % 2 * 8; }
PK_DEVICE uint32_t point_slot_of(uint32_t first_slot, int bit) { return first_slot + bit / 4 * 8 + bit % 2; }

/* The bits that stand for the first points of a tile, whose number must be a multiple of 8. Every eight points have
 * four bits. */
PK_INLINE uint64_t bits_of_first(int64_t points) {
    return points >= TILE_ROWS ? UINT64_MAX : ((uint64_t)1 << points / 2) - 1;
}

struct screen_progress {
    unsigned long long next_strip; /* all before it have been screened */
    uint32_t listed;               /* entries of the list */
};

struct tile_operands {
    const tile_step *queries, *points;
    int steps;
};

/* Pointers are to the device's memory. */
struct tile_screen : tile_operands {
    uint64_t wanted; /* the bits of `survivors` that may be set */
    survivors *list;
    uint32_t capacity; /* of the list; at least LEAST_SURVIVORS */
    screen_progress *progress;

    /* Set by pk_plan_screen(). */
    const panel *panels;
    const tile_strip *strips;
    int64_t strip_count;
    int blocks;
    uint32_t nearly_full; /* once the list is longer than this, no block begins another strip */
};

enum { LEAST_SURVIVORS = 1 << 14 };

/* Puts the panels on the device and cuts them into strips, both in scratch, and starts the progress from nothing. */
pk_status pk_plan_screen(pk_context *context, tile_screen *screen, panel *panels, int count);

/* Screens strips until there are no more, or the list is nearly full. The list cannot overflow. To go on, deal with its
 * entries, set `listed` to 0, and call again. */
pk_status pk_screen_tiles(pk_context *context, const tile_screen *screen);
