/* Works out which queries must visit each cell, and lists them for the screen. */
#pragma once

#include "kdtree/search/screen/gpu/borders.cuh"
#include "kdtree/search/screen/gpu/homes.cuh"

/* The visits of a batch of queries to a range of cells. A query's turn is its place in the order of homes. */
struct visit_table {
    housed_vectors queries;
    int32_t first_cell, cells;
    int64_t groups;   /* of 32 words, for each cell */
    uint32_t *wanted; /* a bit for each turn */
    int32_t *counts;  /* of those bits, for each cell */
    int32_t *offsets; /* for each group: where its visitors begin among the cell's */
};

enum { GROUP_TURNS = WARP * WARP };

/* What the test of a cell needs. */
struct cell_outlines {
    pk_points centres;
    const real *radii;
    const border *borders;
};

/* A thread tests every cell of the range for one query, and a warp's ballot is one word of the table. The queries of a
 * warp mostly have the same home, so they read the same borders. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    choose_visits(pk_points queries, const real *reaches, cell_outlines cells, visit_table table) {
    int dims = queries.dims;
    int64_t turn = min(thread_index(), queries.count - 1);
    int32_t query = table.queries.pairs.rows[turn];
    int32_t home = home_in(((const uint32_t *)table.queries.pairs.keys)[turn]);
    real to_home2 = distance2_above(table.queries.to_centres[query], dims);
    real reach = distance_above(reaches[query], dims);
    const border *borders = cells.borders + home * cells.centres.count + table.first_cell;
    const real *radii = cells.radii + table.first_cell;
    pk_points centres = cells.centres;
    centres.data = point_at(&cells.centres, table.first_cell);
    centres.count = table.cells;

    for (int first = 0; first < table.cells; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(queries, first_of_block(), centres, first, distances2, table.queries.pairs.rows);
        uint32_t word = 0;
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            int cell = min(first + j, table.cells - 1);
            bool passes =
                is_out_of_reach(borders[cell], radii[cell], to_home2, distance2_below(distances2[j], dims), reach);
            uint32_t visiting = __ballot_sync(ALL_LANES, !passes & (cell != home - table.first_cell));
            if (j == lane_index()) word = visiting;
        }
        int64_t word_number = thread_index() / WARP;
        int64_t present = queries.count - word_number * WARP;
        if (present <= 0 || first + lane_index() >= table.cells) continue;
        if (present < WARP) word &= (1u << present) - 1;
        table.wanted[(first + lane_index()) * table.groups * WARP + word_number] = word;
    }
}

/* The lane's word of a group. Those past the last query were never written. */
PK_DEVICE uint32_t word_of(const visit_table &table, int64_t cell, int64_t group) {
    bool is_present = (group * WARP + lane_index()) * WARP < table.queries.pairs.count;
    return is_present ? table.wanted[(cell * table.groups + group) * WARP + lane_index()] : 0;
}

/* A warp counts the visitors in one group of one cell, and finds them a place. The counts start at zero. */
static __global__ void count_visits(visit_table table) {
    int64_t warp = thread_index() / WARP;
    int64_t cell = warp / table.groups;
    if (cell >= table.cells) return;
    int count = warp_sum(__popc(word_of(table, cell, warp % table.groups)));
    if (lane_index() == 0 && count > 0) table.offsets[warp] = atomicAdd(&table.counts[cell], count);
}

/* Where the queries of some panels are put. */
struct visitor_lists {
    int32_t *queries;    /* for each slot of the bands, or -1 */
    int32_t *tile_cells; /* for each of their tiles */
};

/* The warp takes the words of a group in turn, with a lane for each bit. */
PK_DEVICE void list_group(const visit_table &table, int64_t cell, int64_t group, int32_t *visitors) {
    uint32_t own_word = word_of(table, cell, group);
    unsigned words = __ballot_sync(ALL_LANES, own_word != 0);
    if (words) visitors += table.offsets[cell * table.groups + group];
    for (; words; words &= words - 1) {
        int i = __ffs(words) - 1;
        uint32_t word = from_lane(own_word, i);
        int64_t turn = group * GROUP_TURNS + i * WARP + lane_index();
        if (word >> lane_index() & 1) visitors[lanes_before(word)] = table.queries.pairs.rows[turn];
        visitors += __popc(word);
    }
}

/* Lists the visitors of each panel's cell: those who are at home there, or else those in the table. A panel has
 * `warps_each` warps, which share out its groups and its slots. */
static __global__ void list_visitors(const panel *panels, int count, int warps_each, visit_table table, bool at_home,
                                     visitor_lists lists) {
    int64_t warp = thread_index() / WARP;
    if (warp / warps_each >= count) return;
    panel own = panels[warp / warps_each];
    int32_t *visitors = lists.queries + (size_t)own.first_band * BAND_ROWS;
    int64_t in_table = own.origin - table.first_cell;
    for (int64_t group = warp % warps_each; !at_home && group < table.groups; group += warps_each)
        list_group(table, in_table, group, visitors);

    const int32_t *starts = table.queries.starts + own.origin;
    int32_t present = at_home ? starts[1] - starts[0] : table.counts[in_table];
    int32_t thread = (int32_t)(warp % warps_each) * WARP + lane_index();
    for (int32_t i = (at_home ? 0 : present) + thread; i < own.bands * BAND_ROWS; i += warps_each * WARP)
        visitors[i] = i < present ? table.queries.pairs.rows[starts[0] + i] : -1;
    for (int32_t i = thread; i < own.bands * BAND_TILES; i += warps_each * WARP)
        lists.tile_cells[own.first_band * BAND_TILES + i] = own.origin;
}
