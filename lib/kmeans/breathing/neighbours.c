/* Each centre's nearest other centre, from a tree or by comparing all pairs. The library's search is exact, and both
 * ways measure distances alike, so the choice between them changes no result. */
#include "kmeans/breathing/neighbours.h"

#include "core/memory.h"
#include "space/distance.h"

enum { MOST_WORK_WITHOUT_TREE = 1 << 17 }; /* centres squared, times dimensions */
enum { MOST_COMPARED_ON_GPU = 1 << 13 };   /* centres */

/* Ample room for a tree and its search. */
enum { TREE_COPIES = 8, TREE_BYTES_PER_CENTRE = 256, TREE_BYTES_PER_THREAD = 1 << 20 };

PK_VECTORISED static int32_t nearest_other(const pk_points *centres, int32_t own) {
    real least = REAL_INFINITY;
    int32_t nearest = 0;
    for (int32_t other = 0; other < centres->count; other++) {
        real distance2 = squared_distance(point_at(centres, own), point_at(centres, other), centres->dims);
        if (other == own || distance2 >= least) continue;
        least = distance2;
        nearest = other;
    }
    return nearest;
}

static pk_status search_tree(pk_context *context, const pk_points *centres, int32_t *neighbours) {
    const char *path = context->path;
    pk_search_options among_themselves = PK_SEARCH_OPTIONS_INIT;
    among_themselves.self_from = 0;
    pk_tree *tree = NULL;
    PK_TRY(pk_tree_build(context, centres, NULL, &tree));
    pk_status status = pk_tree_nearest(tree, centres, &among_themselves, neighbours, NULL);
    pk_tree_destroy(tree);
    context->path = path; /* the report names the clustering's, and not this search's */
    return status;
}

/* Only a cap is looked at, because asking a GPU for its free memory is slow. */
static bool has_room_for_tree(pk_context *context, const pk_points *centres) {
    size_t bytes = (size_t)centres->count * (TREE_COPIES * centres->stride + TREE_BYTES_PER_CENTRE) +
                   (size_t)context->threads * TREE_BYTES_PER_THREAD;
    return !context->memory || bytes <= pk_memory_left(context);
}

pk_status PK_TYPED(pk_find_neighbours)(pk_context *context, const pk_points *centres, int32_t *neighbours) {
    int64_t work = centres->count * centres->count;
    bool are_many = work > MOST_WORK_WITHOUT_TREE / centres->dims;
    bool lie_on_gpu = context->device == PK_GPU && context->ops->holds(context, centres->data);
    if (lie_on_gpu || (are_many && has_room_for_tree(context, centres))) {
        if (centres->count > MOST_COMPARED_ON_GPU) return search_tree(context, centres, neighbours);
        return PK_ON_DEVICE(context, search_tree, PK_TYPED(pk_compare_centres_gpu))(context, centres, neighbours);
    }
#pragma omp parallel for num_threads(are_many ? context->threads : 1)
    for (int32_t own = 0; own < centres->count; own++) neighbours[own] = nearest_other(centres, own);
    return PK_OK;
}
