/* Lets the data choose the size of the cells.
 *
 * Small cells let a query pass over most of the points, if the data has clumps or fills few of its dimensions. If it
 * does neither, they only add visits; and they take longer to make. So a tree begins with large ones. Once its searches
 * cost several times what finer cells would take to make, it tries those, and keeps the better. */
#include <utility>

#include "kdtree/search/screen/gpu/costs.cuh"
#include "kdtree/search/screen/gpu/homes.cuh"
#include "kdtree/search/screen/gpu/screen.cuh"

enum { LARGE_CELL_POINTS = 16384, SMALL_CELL_POINTS = 900, LEAST_CELL_POINTS = 200 };
enum { FEWEST_CELLS = PAIR_POINTS };   /* since a batch of centres costs no more than one */
enum { REFINEMENT = 4, PATIENCE = 3 }; /* times as many cells; times the cost of making them */
enum { PROBES = 256, PROBE_NEIGHBOURS = 10 };

static int32_t first_count(int64_t points) {
    int64_t fewest = PK_MIN(FEWEST_CELLS, points / LEAST_CELL_POINTS + 1);
    return (int32_t)PK_MIN(PK_MAX(points / LARGE_CELL_POINTS, fewest), MOST_CELLS);
}

/* Pruning begins only when cells are about as small as clumps, so the first refinement is a leap. 0 means no more. */
static int32_t count_after(int32_t count, int64_t points) {
    int64_t finer = PK_MAX((int64_t)count * REFINEMENT, points / SMALL_CELL_POINTS);
    finer = PK_MIN(finer, PK_MIN(points / LEAST_CELL_POINTS, MOST_CELLS));
    return finer >= 2 * count ? (int32_t)finer : 0;
}

double PK_TYPED(pk_cost_of_first_cells)(const pk_tree *tree) {
    return making_cost(tree->shape.dims, first_count(tree->shape.count), (double)tree->shape.count);
}

/* Sets the cells' cost, by searching for the neighbours of a few of the points themselves. It leaves out the rechecks
 * that any cells would need, but not those of a clump that lacks a centre of its own. */
static pk_status probe_cells(pk_context *context, pk_cells *cells) {
    pk_search probe = {};
    probe.goal = FIND_NEAREST;
    probe.cells = cells;
    probe.queries = every_nth(cells->points, PROBES);
    probe.k = PROBE_NEIGHBOURS;
    probe.longest = PROBE_NEIGHBOURS;
    probe.self_from = -1;
    probe.bound = INFINITY;
    probe.rows = PK_SCRATCH(context, int32_t, PROBES * PROBE_NEIGHBOURS);
    probe.distances = PK_SCRATCH(context, real, PROBES * PROBE_NEIGHBOURS);
    PK_TRY(context->status);
    screen_tally tally = {};
    PK_TRY(PK_TYPED(pk_search_cells)(context, &probe, &tally));

    int dims = cells->points.dims;
    double probes = (double)probe.queries.count;
    double pairs = (tally.visits * VISIT_PAIRS + tally.pairs) / probes;
    double extra_rechecks = fmax(tally.rechecks / probes - usual_rechecks(PROBE_NEIGHBOURS), 0);
    cells->cost = centres_cost(dims, (double)cells->centres.count) + pairs * scored_pair_cost(dims) +
                  extra_rechecks * recheck_cost(dims);
    return PK_OK;
}

/* This is a call of its own, so that its failure need not be the search's. */
static pk_status try_cells(pk_tree *tree, int32_t count) {
    pk_context *context = tree->context;
    pk_cells *cells = NULL;
    PK_TRY(pk_enter(context));
    pk_status status = PK_TYPED(pk_make_cells)(tree, count, &cells);
    if (status == PK_OK) status = probe_cells(context, cells);
    status = pk_leave(context, status);
    if (status == PK_OK && (!tree->cells || cells->cost < tree->cells->cost)) std::swap(cells, tree->cells);
    pk_destroy_cells(context, cells);
    if (tree->cells) tree->cells->most_tried = count;
    return status;
}

pk_status PK_TYPED(pk_refine_cells)(pk_tree *tree, const pk_search *search, double rival) {
    int64_t points = tree->shape.count;
    int dims = tree->shape.dims;
    double queries = (double)PK_MAX(tree->queries_so_far, search->queries.count);
    if (!tree->cells) PK_TRY(try_cells(tree, first_count(points)));
    while (int32_t finer = count_after(tree->cells->most_tried, points)) {
        double each = fmin(tree->cells->cost, rival / (double)search->queries.count);
        double most_saved = queries * (each - centres_cost(dims, finer));
        if (most_saved < PATIENCE * making_cost(dims, finer, (double)points)) break;
        pk_status status = try_cells(tree, finer);
        if (status != PK_NO_MEMORY) PK_TRY(status);
    }
    return PK_OK;
}
