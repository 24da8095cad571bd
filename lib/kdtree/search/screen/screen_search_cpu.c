/* The path "screen": every query meets every point, but most pairs only as a dot product of 16-bit integers, which
 * proves them too far apart (space/screen_bound.h). The few that survive get exact distances, and those alone decide.
 *
 * A thread holds a block of queries, with one in each vector lane, and takes the points past them a tile at a time. It
 * rounds both about the middle of its own queries, so an offset costs no digits and no copy of the points is kept.
 * Where the integers cannot tell points apart, as among duplicates, a strip of queries goes without the screen. */
#include <omp.h>

#include "core/memory.h"
#include "kdtree/search/answer.h"
#include "kdtree/search/screen/screen.h"
#include "space/screen_bound.h"
#include "space/strips.h"

enum {
    TILE = 8 * DOT_ROWS, /* points */
    MOST_STRIPS = 16,    /* in a block. The more there are, the less it matters that each block rounds every point. */
    MOST_BLOCK_ANSWERS = 1 << 17, /* so that long lists, which are read at random, stay in a core's own cache */
    ORIGIN_SAMPLE = 15,           /* queries */
    CHAINS = 8, /* exact distances that are summed side by side, since each fma waits for the one before */
    STRIP_COST = REAL_IS_FLOAT ? 6 : 12, /* a strip of exact distances takes as long as this many of those */
    LONGEST_REST = 63                    /* tiles for which a strip goes without the screen before it tries again */
};

/* STRIP queries. Each array has an entry for each. */
typedef struct {
    int64_t first; /* query */
    int count;
    real *coordinates;     /* as in space/strips.h */
    pk_short_pair *panels; /* rounded, as in space/short_dots.h */
    real units[STRIP], lengths2[STRIP];
    real worst[STRIP];                /* squared distance that can still count; negative in a spare lane */
    real lifts[STRIP], biases[STRIP]; /* the query_terms for that */
    distance_tally tallies[STRIP];    /* for SUM_WITHIN */
    int rest;                         /* tiles still to be taken without the screen */
    int last_rest;                    /* how many that began as, or 0 if the screen has paid since */
} query_strip;

/* A pair that awaits its exact distance. */
typedef struct {
    query_strip *strip;
    int lane;
    int32_t place; /* in the cloud */
} survivor;

/* What one thread works with. */
typedef struct {
    const pk_search *search;
    point_cloud cloud;
    int dims;
    real *origin;
    query_strip *strips;

    int32_t tile_first;
    int tile_count;
    pk_short_pair *tile; /* rounded */
    point_terms tile_terms[TILE];

    survivor waiting[CHAINS];
    int waiting_count;
} screener;

/* ---- Exact distances ---- */

PK_INLINE void set_worst(const screener *work, query_strip *strip, int lane, real worst) {
    screened_vector query = {strip->units[lane], strip->lengths2[lane]};
    query_terms terms = terms_of_query(query, worst, work->dims);
    strip->worst[lane] = worst;
    strip->lifts[lane] = terms.lift;
    strip->biases[lane] = terms.bias;
}

/* Counts a point, adds its distance, or puts it on the query's list, if it belongs there. */
PK_INLINE void offer(const screener *work, survivor pair, real distance2) {
    if (distance2 > pair.strip->worst[pair.lane]) return;
    int64_t query = pair.strip->first + pair.lane;
    if (work->search->goal == COUNT_WITHIN) {
        work->search->rows[query]++;
        return;
    }
    if (work->search->goal == SUM_WITHIN) {
        tally_distance(&pair.strip->tallies[pair.lane], work->search->squares, distance2, 1);
        return;
    }
    shortlist best = answers_to(work->search, query);
    if (best.k == 0) return;
    neighbour found = {distance2, row_in(&work->cloud, pair.place)};
    if (!precedes(found, entry_at(&best, 0)) || found.row == own_row_of(work->search, query)) return;
    set_worst(work, pair.strip, pair.lane, admit(&best, found).distance2);
}

/* Spare chains repeat the last pair. */
PK_VECTORISED static void settle_survivors(screener *work) {
    const real *queries[CHAINS];
    const real *points[CHAINS];
    real sums[CHAINS] = {0};
    for (int i = 0; i < CHAINS; i++) {
        survivor pair = work->waiting[PK_MIN(i, work->waiting_count - 1)];
        queries[i] = point_at(&work->search->queries, pair.strip->first + pair.lane);
        points[i] = point_at(&work->cloud.points, pair.place);
    }
    for (int axis = 0; axis < work->dims; axis++)
        for (int i = 0; i < CHAINS; i++) sums[i] = add_square(sums[i], queries[i][axis] - points[i][axis]);
    for (int i = 0; i < work->waiting_count; i++) offer(work, work->waiting[i], sums[i]);
    work->waiting_count = 0;
}

/* Compares some points with every query of the strip. */
PK_VECTORISED static void compare_exactly(const screener *work, query_strip *strip, int32_t first, int count) {
    for (int32_t place = first; place < first + count; place++) {
        real distances2[STRIP];
        int any = 0;
        strip_distances(strip->coordinates, point_at(&work->cloud.points, place), work->dims, distances2);
        for (int lane = 0; lane < STRIP; lane++) any |= distances2[lane] <= strip->worst[lane];
        for (int lane = 0; any && lane < strip->count; lane++)
            offer(work, (survivor){strip, lane, place}, distances2[lane]);
    }
}

/* ---- The screen ---- */

PK_VECTORISED static void round_tile(screener *work) {
    for (int i = 0; i < work->tile_count; i++) {
        const real *point = point_at(&work->cloud.points, work->tile_first + i);
        pk_short_pair *rounded = work->tile + i * pairs_in(work->dims);
        work->tile_terms[i] = terms_of_point(round_for_screen(point, work->origin, work->dims, rounded), work->dims);
    }
}

/* A bit for each query that the point may matter to. Masks of 32 bits vectorise better than one of 64. */
PK_INLINE uint64_t surviving_lanes(const query_strip *strip, const int32_t *dots, point_terms point) {
    uint64_t lanes = 0;
    for (int first = 0; first < STRIP; first += 32) {
        uint32_t ruled_out = 0;
        for (int i = 0; i < 32; i++) {
            int lane = first + i;
            query_terms query = {strip->lifts[lane], strip->biases[lane]};
            ruled_out |= (uint32_t)is_ruled_out(dots[lane], strip->units[lane], query, point) << i;
        }
        lanes |= (uint64_t)~ruled_out << first;
    }
    return lanes & (UINT64_MAX >> (STRIP - strip->count));
}

/* Returns what the survivors cost, in exact distances. */
PK_VECTORISED static int screen_tile(screener *work, query_strip *strip) {
    int pairs = pairs_in(work->dims);
    int32_t dots[TILE][STRIP];
    for (int lane = 0; lane < STRIP; lane += DOT_COLUMNS)
        for (int i = 0; i < work->tile_count; i += DOT_ROWS)
            pk_short_dots(work->tile + i * pairs, strip->panels + lane * pairs, pairs, &dots[i][lane], STRIP);

    int cost = 0;
    for (int i = 0; i < work->tile_count; i++) {
        int32_t place = work->tile_first + i;
        uint64_t lanes = surviving_lanes(strip, dots[i], work->tile_terms[i]);
        int survivors = __builtin_popcountll(lanes);
        cost += PK_MIN(survivors, STRIP_COST);
        if (survivors >= STRIP_COST) {
            compare_exactly(work, strip, place, 1);
            continue;
        }
        for (; lanes; lanes &= lanes - 1) {
            work->waiting[work->waiting_count++] = (survivor){strip, __builtin_ctzll(lanes), place};
            if (work->waiting_count == CHAINS) settle_survivors(work);
        }
    }
    return cost;
}

/* The screen takes about a third as long as exact distances, so it must save more than that. Each time that it does
 * not, the strip goes without it for twice as long. */
static void meet_tile(screener *work, int strips) {
    bool is_rounded = false;
    for (query_strip *strip = work->strips; strip < work->strips + strips; strip++) {
        if (strip->rest > 0) {
            strip->rest--;
            compare_exactly(work, strip, work->tile_first, work->tile_count);
            continue;
        }
        if (!is_rounded) round_tile(work);
        is_rounded = true;
        bool paid = 3 * screen_tile(work, strip) < 2 * STRIP_COST * work->tile_count;
        strip->last_rest = paid ? 0 : PK_MIN(2 * strip->last_rest + 1, LONGEST_REST);
        strip->rest = strip->last_rest;
    }
}

/* ---- A block of queries ---- */

/* The median of a sample in each dimension, which outliers cannot drag away as they would a mean. */
static void choose_origin(const screener *work, int64_t first, int count) {
    for (int axis = 0; axis < work->dims; axis++) {
        real sorted[ORIGIN_SAMPLE];
        for (int i = 0; i < ORIGIN_SAMPLE; i++) {
            real value = point_at(&work->search->queries, first + i * count / ORIGIN_SAMPLE)[axis];
            int hole = i;
            for (; hole > 0 && sorted[hole - 1] > value; hole--) sorted[hole] = sorted[hole - 1];
            sorted[hole] = value;
        }
        work->origin[axis] = sorted[ORIGIN_SAMPLE / 2];
    }
}

PK_INLINE void start_answer(const pk_search *search, query_strip *strip, int lane) {
    if (search->goal == COUNT_WITHIN) write_count(search, strip->first + lane, 0);
    if (search->goal == SUM_WITHIN) strip->tallies[lane] = empty_tally();
    if (search->goal == FIND_NEAREST) start_shortlist(search, strip->first + lane);
}

static void finish_answer(const pk_search *search, const query_strip *strip, int lane) {
    if (search->goal == SUM_WITHIN) write_tally(search, strip->first + lane, &strip->tallies[lane]);
    if (search->goal != FIND_NEAREST) return;
    shortlist best = answers_to(search, strip->first + lane);
    finish_shortlist(&best);
}

/* Spare lanes repeat the last query. */
PK_VECTORISED static void start_strip(const screener *work, query_strip *strip, int64_t first) {
    const pk_points *queries = &work->search->queries;
    pk_short_pair rounded[PK_MAX_DIMS / 2] = {{{0}}};
    strip->first = first;
    strip->count = (int)PK_MIN(STRIP, queries->count - first);
    strip->rest = 0;
    strip->last_rest = 0;
    load_strip(queries, NULL, first, strip->coordinates);
    for (int lane = 0; lane < STRIP; lane++) {
        const real *at = point_at(queries, first + PK_MIN(lane, strip->count - 1));
        screened_vector query = round_for_screen(at, work->origin, work->dims, rounded);
        set_column(strip->panels, lane, rounded, pairs_in(work->dims));
        strip->units[lane] = query.unit;
        strip->lengths2[lane] = query.length2;
        set_worst(work, strip, lane, (real)work->search->bound);
        if (lane < strip->count)
            start_answer(work->search, strip, lane);
        else
            strip->worst[lane] = -1;
    }
}

/* A tree's points lie in spatial order, in which tile after tile may come nearer and fill a list anew. Taking the tiles
 * by their numbers with the bits reversed samples all of space early. */
static int64_t reverse_bits(int64_t number, int bits) {
    int64_t reversed = 0;
    for (int bit = 0; bit < bits; bit++) reversed = reversed << 1 | (number >> bit & 1);
    return reversed;
}

static void answer_block(screener *work, int64_t first, int count) {
    int strips = (int)divide_up(count, STRIP);
    choose_origin(work, first, count);
    for (int i = 0; i < strips; i++) start_strip(work, &work->strips[i], first + i * STRIP);

    int64_t points = work->cloud.points.count;
    int bits = bit_length((uint32_t)(points / TILE));
    for (int64_t turn = 0; turn < (int64_t)1 << bits; turn++) {
        int64_t place = reverse_bits(turn, bits) * TILE;
        if (place >= points) continue;
        work->tile_first = (int32_t)place;
        work->tile_count = (int)PK_MIN(TILE, points - place);
        meet_tile(work, strips);
    }
    if (work->waiting_count > 0) settle_survivors(work);

    for (int i = 0; i < count; i++) finish_answer(work->search, &work->strips[i / STRIP], i % STRIP);
}

/* ---- Sharing out the work ---- */

static size_t screener_bytes(int dims, int strips) {
    size_t exact = (size_t)dims * sizeof(real);
    size_t rounded = (size_t)pairs_in(dims) * sizeof(pk_short_pair);
    return (size_t)strips * (sizeof(query_strip) + STRIP * (exact + rounded)) + exact + TILE * rounded;
}

static pk_status make_screener(pk_context *context, const pk_search *search, int strips, screener *work) {
    int dims = search->queries.dims;
    int pairs = pairs_in(dims);
    *work = (screener){.search = search, .cloud = cloud_of(search), .dims = dims};
    work->origin = PK_SCRATCH(context, real, dims);
    work->strips = PK_SCRATCH(context, query_strip, strips);
    work->tile = PK_SCRATCH(context, pk_short_pair, TILE * pairs);
    real *coordinates = PK_SCRATCH(context, real, strips * STRIP * dims);
    pk_short_pair *panels = PK_SCRATCH(context, pk_short_pair, strips * STRIP * pairs);
    PK_TRY(context->status);
    for (int i = 0; i < strips; i++) {
        work->strips[i].coordinates = coordinates + i * STRIP * dims;
        work->strips[i].panels = panels + i * STRIP * pairs;
    }
    /* Spare rows are multiplied too, and so is the spare half of an odd dimension's pair. */
    return pk_fill(context, work->tile, 0, (size_t)TILE * pairs * sizeof *work->tile);
}

pk_status PK_TYPED(pk_screen_search)(pk_context *context, const pk_search *search) {
    int dims = search->queries.dims;
    int64_t count = search->queries.count;
    int64_t all_strips = divide_up(count, STRIP);
    int threads = (int)PK_MIN(context->threads, all_strips);
    int64_t strip_answers = search->goal == FIND_NEAREST && !search->starts ? (int64_t)STRIP * search->k : 1;
    int64_t most_strips = PK_MIN(MOST_STRIPS, divide_up(MOST_BLOCK_ANSWERS, strip_answers));
    /* Every thread gets the same number of blocks, unless memory is short. */
    int64_t blocks = divide_up(all_strips, threads * most_strips) * threads;
    int strips = (int)divide_up(all_strips, blocks);
    size_t room = pk_memory_left(context) / 2;
    while (strips > 1 && (size_t)threads * screener_bytes(dims, strips) > room) strips--;
    while (threads > 1 && (size_t)threads * screener_bytes(dims, strips) > room) threads--;

    screener *screeners = PK_HOST_SCRATCH(context, screener, threads);
    PK_TRY(context->status);
    for (int i = 0; i < threads; i++) PK_TRY(make_screener(context, search, strips, &screeners[i]));
    int block = strips * STRIP;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < count; first += block) {
        screener work = screeners[omp_get_thread_num()]; /* a copy, which shares no cache line with another thread's */
        answer_block(&work, first, (int)PK_MIN(block, count - first));
    }
    return PK_OK;
}
