/* The path "screen" on a GPU: tensor cores rule out most pairs (space/tensor/), and exact distances decide the rest.
 *
 * A search goes in rounds, each of which brings some cells together with the queries that must visit them:
 *
 *     visits.cuh     lists the visitors of each cell
 *     rounding.cuh   rounds them about its centre, with their present reach
 *     tiles.cuh      multiplies them by its points, and lists the survivors
 *     recheck.cuh    offers those to the queries' pools
 *     pools.cuh      trims the pools, which shortens the reaches
 *
 * Queries begin at home, where their best neighbours are likeliest to be. A round takes a few times as many points as
 * all before it, in random order, so it finds each query a few times k candidates. Each step is a kernel of its own,
 * so the tensor cores never wait for a recheck, and one query fills the card as well as a million do. */
#include "kdtree/search/screen/gpu/recheck.cuh"
#include "kdtree/search/screen/gpu/screen.cuh"
#include "kdtree/search/screen/gpu/visits.cuh"
#include "kdtree/search/screen/screen.h"

enum { GROWTH = 3 };              /* of the points seen, in each round */
enum { LISTING_WARPS = 1 << 15 }; /* are enough to fill the card */

/* Scratch beyond this makes a search no faster. The shares are of that, or of half the free memory. */
constexpr double MOST_SCRATCH = 0x1p31;
constexpr double QUERY_SHARE = 1.0 / 2;
constexpr double BAND_SHARE = 1.0 / 4;
constexpr double LIST_SHARE = 1.0 / 8;

struct searcher {
    pk_context *context;
    const pk_cells *cells;
    screen_tally *tally;

    /* For all batches. */
    tile_screen screen;
    tile_step *bands;
    int64_t band_capacity;
    visitor_lists lists;
    panel *panels;     /* in host memory: those that are gathered for the next pass */
    int32_t *visitors; /* in host memory: how many each cell has in this round */

    /* For the batch in hand. */
    recheck_job job;
    visit_table table;
    bool at_home;
};

/* The points of each cell that a round takes. Both ends are multiples of a tile, or multiples of 8 within the first. */
struct point_range {
    int64_t begin, end;
};

constexpr point_range WHOLE_CELLS = {0, INT32_MAX};

/* ---- A pass: as many panels as the bands have room for ---- */

/* Empties the list, and says how far the screen has come. A trimmed pool has room for any one offer, so each turn of
 * the loop settles some pairs. */
static pk_status settle_survivors(searcher *work, recheck_progress *seen) {
    pk_context *context = work->context;
    recheck_progress *progress = work->job.progress;
    for (;;) {
        PK_TRY(recheck(context, work->job, work->screen));
        PK_TRY(pk_transfer(context, seen, progress, sizeof *seen));
        work->tally->rechecks = (double)seen->rechecked;
        if (!seen->postponed) return pk_fill(context, &progress->screen.listed, 0, sizeof progress->screen.listed);
        PK_TRY(trim(context, work->job.search, work->job.pools, FULL_POOLS));
        PK_TRY(pk_fill(context, &progress->postponed, 0, sizeof progress->postponed));
    }
}

/* Lists and rounds the panels' visitors, and then screens them. The screen pauses whenever its list is nearly full. */
static pk_status run_pass(searcher *work, int panels, int64_t bands) {
    if (panels == 0) return PK_OK;
    pk_context *context = work->context;
    size_t mark = pk_scratch_mark(context);
    PK_TRY(pk_plan_screen(context, &work->screen, work->panels, panels));
    int warps_each = (int)PK_MIN(work->table.groups, LISTING_WARPS / panels);
    PK_TRY(launch(context, list_visitors, thread_per_item((int64_t)panels * warps_each * WARP), work->screen.panels,
                  panels, warps_each, work->table, work->at_home, work->lists));
    rounding_job rounding = {work->job.search.queries,
                             work->lists.queries,
                             work->job.pools.reaches,
                             work->lists.tile_cells,
                             work->cells->centres,
                             work->cells->unit_exponents,
                             work->bands};
    PK_TRY(round_to_tiles(context, rounding, bands * BAND_TILES));
    recheck_progress seen = {};
    while ((int64_t)seen.screen.next_strip < work->screen.strip_count) {
        PK_TRY(pk_screen_tiles(context, &work->screen));
        PK_TRY(settle_survivors(work, &seen));
    }
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- Rounds ---- */

static pk_status run_round(searcher *work, int32_t first_cell, int32_t end_cell, point_range range) {
    const pk_cells *cells = work->cells;
    work->screen.wanted = range.end > TILE_ROWS ? UINT64_MAX : bits_of_first(range.end) & ~bits_of_first(range.begin);
    int panels = 0;
    int32_t bands = 0;
    for (int32_t cell = first_cell; cell < end_cell; cell++) {
        int64_t end = PK_MIN(range.end, cells->sizes[cell]);
        if (work->visitors[cell] == 0 || end <= range.begin) continue;
        int32_t own_bands = (int32_t)divide_up(work->visitors[cell], BAND_ROWS);
        if (bands + own_bands > work->band_capacity) {
            PK_TRY(run_pass(work, panels, bands));
            panels = 0;
            bands = 0;
        }
        int32_t skipped = (int32_t)(range.begin / TILE_ROWS);
        int32_t tiles = (int32_t)divide_up(end, TILE_ROWS) - skipped;
        work->panels[panels++] = {cell, bands, own_bands, cells->first_tiles[cell] + skipped, tiles};
        bands += own_bands;
        work->tally->visits += work->visitors[cell];
        work->tally->pairs += (double)work->visitors[cell] * tiles * TILE_ROWS;
    }
    PK_TRY(run_pass(work, panels, bands));
    return trim(work->context, work->job.search, work->job.pools, GROWN_POOLS);
}

/* Rounds are for reaches that shrink. A search within a radius takes all the points at once. */
static int64_t points_in_first_round(const pk_search &search) {
    if (!shrinks_reach(search)) return WHOLE_CELLS.end;
    int64_t points = 2 * (int64_t)search.longest + 8;
    int unit = points < TILE_ROWS ? 8 : TILE_ROWS;
    return divide_up(points, unit) * unit;
}

static pk_status visit_homes(searcher *work) {
    int32_t count = (int32_t)work->cells->centres.count;
    int32_t *starts = work->visitors; /* which the loop below turns into counts, in place */
    PK_TRY(pk_transfer(work->context, starts, work->table.queries.starts, (count + 1) * sizeof *starts));
    int32_t largest = 0;
    for (int32_t cell = 0; cell < count; cell++) {
        work->visitors[cell] = starts[cell + 1] - starts[cell];
        if (work->visitors[cell] > 0) largest = PK_MAX(largest, work->cells->sizes[cell]);
    }
    work->at_home = true;
    point_range range = {0, points_in_first_round(work->job.search)};
    while (range.begin < largest) {
        PK_TRY(run_round(work, 0, count, range));
        range = {range.end, range.end < TILE_ROWS ? TILE_ROWS : range.end * GROWTH};
    }
    return PK_OK;
}

static pk_status find_visitors(searcher *work, int32_t first_cell, int32_t end_cell) {
    pk_context *context = work->context;
    const pk_points &queries = work->job.search.queries;
    cell_outlines outlines = {work->cells->centres, (const real *)work->cells->radii,
                              (const border *)work->cells->borders};
    visit_table &table = work->table;
    table.first_cell = first_cell;
    table.cells = end_cell - first_cell;
    size_t bytes = table.cells * sizeof *table.counts;
    PK_TRY(launch(context, choose_visits, thread_per_vector(queries.count), queries, work->job.pools.reaches, outlines,
                  table));
    PK_TRY(pk_fill(context, table.counts, 0, bytes));
    PK_TRY(launch(context, count_visits, thread_per_item(table.cells * table.groups * WARP), table));
    return pk_transfer(context, work->visitors + first_cell, table.counts, bytes);
}

/* A round takes whole cells, until the points seen have grown enough. Its visitors are chosen by the latest reaches. */
static pk_status visit_other_cells(searcher *work) {
    const pk_cells *cells = work->cells;
    int32_t count = (int32_t)cells->centres.count;
    if (count == 1) return PK_OK;
    work->at_home = false;
    int64_t seen = cells->distinct / count; /* at home, by a typical query */
    for (int32_t first = 0, end = 0; first < count; first = end) {
        int64_t goal = PK_MAX(seen * GROWTH, points_in_first_round(work->job.search));
        do {
            seen += cells->sizes[end++];
        } while (end < count && seen < goal);
        PK_TRY(find_visitors(work, first, end));
        PK_TRY(run_round(work, first, end, WHOLE_CELLS));
    }
    return PK_OK;
}

/* ---- Batches ---- */

static pk_search part_of(pk_search search, int64_t first, int64_t count) {
    search.queries.data = point_at(&search.queries, first);
    search.queries.count = count;
    if (search.self_from >= 0) search.self_from += (int32_t)first;
    if (search.goal == COUNT_WITHIN || search.goal == SUM_WITHIN) search.rows += first;
    if (search.goal == SUM_WITHIN && search.distances) search.distances = (double *)search.distances + first;
    if (search.open_sums) search.open_sums += first;
    if (search.farthest) search.farthest += first;
    if (search.goal != FIND_NEAREST) return search;
    if (search.starts) {
        search.starts += first;
    } else {
        search.rows += first * search.k;
        search.distances = (real *)search.distances + first * search.k;
    }
    return search;
}

static pk_status answer_batch(searcher *work, const pk_search &batch, int64_t answers) {
    pk_context *context = work->context;
    size_t mark = pk_scratch_mark(context);
    int64_t queries = batch.queries.count;
    int64_t cells = work->cells->centres.count;
    query_pools pools = {PK_SCRATCH(context, pool_entry, batch.goal == FIND_NEAREST ? places_for(queries, answers) : 0),
                         PK_SCRATCH(context, unsigned long long, queries), PK_SCRATCH(context, real, queries),
                         PK_SCRATCH(context, int32_t, queries)};
    work->job.search = batch;
    work->job.pools = pools;
    work->job.tallies = PK_SCRATCH(context, shared_tally, batch.goal == SUM_WITHIN ? queries : 0);
    work->table.groups = divide_up(queries, GROUP_TURNS);
    work->table.wanted = PK_SCRATCH(context, uint32_t, cells * work->table.groups * WARP);
    work->table.offsets = PK_SCRATCH(context, int32_t, cells * work->table.groups);
    work->table.counts = PK_SCRATCH(context, int32_t, cells);
    PK_TRY(context->status);

    PK_TRY(launch(context, start_answers, thread_per_item(queries), work->job));
    PK_TRY(sort_by_home(context, batch.queries, work->cells->centres, &work->table.queries));
    PK_TRY(visit_homes(work));
    PK_TRY(visit_other_cells(work));
    if (batch.goal == FIND_NEAREST)
        PK_TRY(launch(context, finish_pools, thread_per_item(queries * WARP), batch, pools));
    if (batch.goal == SUM_WITHIN) PK_TRY(launch(context, finish_sums, thread_per_item(queries), work->job));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* Takes the bands and the list, no larger than the search could fill. */
static pk_status start_searcher(searcher *work, int64_t queries, double room) {
    pk_context *context = work->context;
    const pk_cells *cells = work->cells;
    int64_t count = cells->centres.count;
    int steps = steps_for(cells->points.dims);
    double band_bytes = (double)(BAND_TILES * steps * sizeof(tile_step) + BAND_ROWS * sizeof(int32_t));
    int64_t bands = divide_up(queries, BAND_ROWS);
    work->band_capacity = (int64_t)fmax(fmin(room * BAND_SHARE / band_bytes, (double)(bands * count)), 1);
    double pairs = (double)(bands * BAND_ROWS) * (double)(cells->distinct + count * TILE_ROWS);
    double entries = fmax(fmin(room * LIST_SHARE / sizeof(survivors), pairs), LEAST_SURVIVORS);

    work->bands = PK_SCRATCH(context, tile_step, work->band_capacity * BAND_TILES * steps);
    work->lists.queries = PK_SCRATCH(context, int32_t, work->band_capacity * BAND_ROWS);
    work->lists.tile_cells = PK_SCRATCH(context, int32_t, work->band_capacity * BAND_TILES);
    work->panels = PK_HOST_SCRATCH(context, panel, count);
    work->visitors = PK_HOST_SCRATCH(context, int32_t, count + 1);
    survivors *list = PK_SCRATCH(context, survivors, entries);
    recheck_progress *progress = PK_SCRATCH(context, recheck_progress, 1);
    PK_TRY(context->status);
    work->screen = {work->bands, (const tile_step *)cells->tiles, steps, 0, list, (uint32_t)entries, &progress->screen};
    work->job = {{}, {}, NULL, cells->points, cells->slots, cells->copy_rows, work->lists.queries, list, progress};
    return pk_fill(context, progress, 0, sizeof *progress);
}

/* Before so many queries. `starts` is in host memory. */
static int64_t answers_before(const pk_search *search, const int64_t *starts, int64_t query) {
    if (search->goal != FIND_NEAREST) return 0;
    return starts ? starts[query] : query * search->k;
}

/* The queries that are left are halved until their scratch fits, and one cell's visitors fit in the bands. */
static int64_t batch_from(const searcher *work, const pk_search *search, const int64_t *starts, int64_t first,
                          double room) {
    enum { QUERY_BYTES = 128 }; /* for its worst, its home, its sum and the sort; it also has a bit for each cell */
    int64_t count = search->queries.count - first;
    for (; count > 1; count = divide_up(count, 2)) {
        int64_t answers = answers_before(search, starts, first + count) - answers_before(search, starts, first);
        double bytes = (double)places_for(count, answers) * sizeof(pool_entry) +
                       (double)count * (QUERY_BYTES + (double)work->cells->centres.count / 8);
        if (bytes <= room * QUERY_SHARE && count <= work->band_capacity * BAND_ROWS) break;
    }
    return count;
}

pk_status PK_TYPED(pk_search_cells)(pk_context *context, const pk_search *search, screen_tally *tally) {
    size_t mark = pk_scratch_mark(context);
    int64_t queries = search->queries.count;
    double room = fmin(MOST_SCRATCH, (double)pk_memory_left(context) / 2);
    searcher work = {context, search->cells, tally};
    PK_TRY(start_searcher(&work, queries, room));
    int64_t *starts = search->starts ? PK_HOST_SCRATCH(context, int64_t, queries + 1) : NULL;
    PK_TRY(context->status);
    if (starts) PK_TRY(pk_transfer(context, starts, search->starts, (queries + 1) * sizeof *starts));
    for (int64_t first = 0; first < queries;) {
        int64_t count = batch_from(&work, search, starts, first, room);
        int64_t answers = answers_before(search, starts, first + count) - answers_before(search, starts, first);
        PK_TRY(answer_batch(&work, part_of(*search, first, count), answers));
        first += count;
    }
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

pk_status PK_TYPED(pk_tensor_search)(pk_context *context, const pk_search *search) {
    screen_tally tally = {};
    return PK_TYPED(pk_search_cells)(context, search, &tally);
}
