/* What the files of the GPU's screen call in each other. */
#pragma once

#include "kdtree/search/answer.h"
#include "kdtree/search/screen/cells.h"

/* The tree's points, by the route that compares all pairs. */
static inline point_cloud whole_cloud_of(const pk_tree *tree) {
    pk_search search = {};
    search.route = BY_ALL_PAIRS;
    search.balanced = tree->balanced;
    search.spatial = tree->spatial;
    return cloud_of(&search);
}

/* Whether a query's reach gets shorter as it finds neighbours. Lists within a radius have room for all of theirs. */
static inline bool shrinks_reach(const pk_search &search) {
    return search.goal == FIND_NEAREST && !(search.starts && isfinite(search.bound));
}

/* What a search did. */
struct screen_tally {
    double visits; /* of a query to a cell */
    double pairs;  /* that were scored */
    double rechecks;
};

/* cells_gpu.cu: cuts the tree's points into so many cells. What it leaves in `made` must be destroyed, even after a
 * failure. */
pk_status PK_TYPED(pk_make_cells)(const pk_tree *tree, int32_t count, pk_cells **made);

/* refine_gpu.cu. The first gives the tree cells unless it has some, and finer ones where that pays; `rival` is what
 * the search would cost by another path. The second says what making the first cells would cost. */
pk_status PK_TYPED(pk_refine_cells)(pk_tree *tree, const pk_search *search, double rival);
double PK_TYPED(pk_cost_of_first_cells)(const pk_tree *tree);

/* search_gpu.cu: pk_tensor_search(), which also fills in a tally that starts at zero. */
pk_status PK_TYPED(pk_search_cells)(pk_context *context, const pk_search *search, screen_tally *tally);
