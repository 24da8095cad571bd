/* A path is a route through the points and a kernel that follows it. Every path gives the same answers, so the choice
 * is one of speed alone, and choose_path() is the only place that makes it.
 *
 * To add a path, give each device its kernel in pk_search_ops, and add a row to PATHS. */
#include "kdtree/search/paths.h"

#include <stdio.h>

#include "core/memory.h"
#include "kdtree/search/periodic/wrapped.h"
#include "kdtree/search/screen/screen.h"

/* Walking a balanced tree needs no preparation, but a spatial tree over the same points is several times faster and no
 * data can slow it much. So the walk is for a few queries, counted over all calls, and gives way once it has cost as
 * much as building one. */
enum { POINTS_PER_FEW_QUERY = 32, STEPS_PER_BUILT_POINT = 16 };

/* A tree rules out little unless it is deep enough to have split every dimension. */
enum { ALWAYS_WORTH_A_TREE = 6, LEAF_BITS = 6 };

/* Of a search's `shrink`. It is an eps of about 0.41. */
static const double WIDE_TOLERANCE = 0.5;

/* A balanced tree's splits say little about what a spatial tree would rule out in many dimensions. After this many
 * queries, building one for the trial adds little to the time that the screen takes. */
enum { QUERIES_WORTH_A_FAIR_TRIAL = 4096 };

/* Up to this many turns are counted exactly by one multiplication, in either precision (periodic/space.h). */
enum { MOST_COUNTED_PERIODS = 1 << 16 };

/* How the queries of a balanced tree are sorted along the curve. */
enum { FEWEST_TO_SORT = 256, QUERY_KEY_BITS = 30, QUERY_REGION_SLACK = 1 };

typedef bool condition(const pk_tree *tree, const pk_search *search);

typedef struct {
    const char *name;
    pk_route route;
    pk_kernel_kind kernel;
    condition *serves; /* it can answer the search, if k is within the kernel's limit */
    condition *pays;   /* it is then faster than the paths below it; NULL means always */
} search_path;

/* ---- What each path can do ---- */

static bool names_traversal(const pk_tree *tree, const pk_search *search) {
    return tree->shape.count > 0 && search->traversal != PK_ANY_TRAVERSAL;
}

static bool scan_serves(const pk_tree *tree, const pk_search *search) {
    return !names_traversal(tree, search) && search->goal != LINK_FRIENDS;
}

/* The CPU's walk is vectorised just as its all pairs are, so only a GPU gains by them in periodic space. An approximate
 * search must take the same path on both. */
static bool all_pairs_serves(const pk_tree *tree, const pk_search *search) {
    if (!scan_serves(tree, search) || !wants_k_each(search)) return false;
    if (!search->period) return true;
    return tree->context->device == PK_GPU && search->shrink == 1 && search->periods_apart <= MOST_COUNTED_PERIODS;
}

static bool screen_serves(const pk_tree *tree, const pk_search *search) {
    if (search->period || tree->shape.dims <= CURVE_DIMS) return false;
    return search->goal == LINK_FRIENDS ? tree->context->device == PK_GPU : scan_serves(tree, search);
}

static bool balanced_serves(const pk_tree *tree, const pk_search *search) {
    return tree->shape.count > 0 && tree->options.layout == PK_BALANCED && search->goal != LINK_FRIENDS;
}

static bool registers_serve(const pk_tree *tree, const pk_search *search) {
    return balanced_serves(tree, search) && is_plain_nearest(search) && search->candidates != PK_HEAP &&
           tree->shape.dims == CURVE_DIMS;
}

/* Groups are always found in a spatial tree, whatever the traversal. */
static bool spatial_serves(const pk_tree *tree, const pk_search *search) {
    if (search->goal == LINK_FRIENDS) return true;
    return tree->shape.count > 0 && search->traversal != PK_STACK_FREE;
}

static bool tuned_serves(const pk_tree *tree, const pk_search *search) {
    if (tree->shape.count == 0 || search->traversal != PK_ANY_TRAVERSAL || search->candidates == PK_HEAP) return false;
    return tree->context->device == PK_CPU || search->goal == FIND_NEAREST || tree->shape.dims <= MOST_PACKET_DIMS;
}

/* ---- When each is the fastest ---- */

static bool has_many_dims(const pk_tree *tree) { return tree->shape.dims >= pk_screen_ops_of(tree)->fewest_dims; }

/* Exact answers are within any tolerance, and only the general kernels can use one. Those beat the exact paths only
 * where a wide tolerance lets a tree rule out much that it otherwise could not. */
bool pk_tolerance_pays(const pk_tree *tree, const pk_search *search) {
    if (names_traversal(tree, search) || search->candidates == PK_HEAP) return true;
    return search->shrink <= WIDE_TOLERANCE && tree->shape.dims > ALWAYS_WORTH_A_TREE && !search->period;
}

/* The data chooses between a tree and comparing all pairs. An approximate search is left out, because its answers
 * depend on the path. */
static bool is_chosen_by_trial(const pk_tree *tree, const pk_search *search) {
    bool tree_has_rival = screen_serves(tree, search) || all_pairs_serves(tree, search);
    return tree->shape.count > 0 && has_many_dims(tree) && search->shrink == 1 && tree_has_rival;
}

/* Judged by the points' shape alone. A search with a wide tolerance can make use of a tree in any dimension. */
static bool is_tree_too_shallow(const pk_tree *tree, const pk_search *search) {
    int depth = bit_length((uint32_t)tree->shape.count) - LEAF_BITS;
    bool is_nearly_exact = search->shrink > WIDE_TOLERANCE;
    return tree->shape.dims > PK_MAX(ALWAYS_WORTH_A_TREE, depth) && is_nearly_exact;
}

static bool all_pairs_pays(const pk_tree *tree, const pk_search *search) {
    return is_chosen_by_trial(tree, search) ? tree->winner == ALL_PAIRS_WIN : is_tree_too_shallow(tree, search);
}

static bool screen_pays(const pk_tree *tree, const pk_search *search) {
    if (is_chosen_by_trial(tree, search)) return tree->winner == SCREEN_WINS;
    return !tree->screen_lacks_room && all_pairs_serves(tree, search) && all_pairs_pays(tree, search);
}

static bool balanced_pays(const pk_tree *tree, const pk_search *search) {
    bool few_queries = tree->queries_so_far <= tree->shape.count / POINTS_PER_FEW_QUERY;
    return names_traversal(tree, search) || (few_queries && !tree->spatial.records);
}

/* The tuned kernels are exact, so an approximate search goes to the general one, which uses its tolerance. */
static bool tuned_pays(const pk_tree *tree, const pk_search *search) {
    (void)tree;
    return search->shrink == 1;
}

/* ---- The choice ---- */

/* In order of preference. */
static const search_path PATHS[] = {
    {"screen", BY_ALL_PAIRS, SCREEN_KERNEL, screen_serves, screen_pays},
    {"all-pairs", BY_ALL_PAIRS, TILED_KERNEL, all_pairs_serves, all_pairs_pays},
    {"balanced-registers", BY_BALANCED_TREE, REGISTER_KERNEL, registers_serve, names_traversal},
    {"balanced", BY_BALANCED_TREE, GENERAL_KERNEL, balanced_serves, balanced_pays},
    {PK_TUNED_PATH, BY_SPATIAL_TREE, TUNED_KERNEL, tuned_serves, tuned_pays},
    {"spatial", BY_SPATIAL_TREE, GENERAL_KERNEL, spatial_serves, NULL},
    {"scan", BY_ALL_PAIRS, GENERAL_KERNEL, scan_serves, NULL},
};

static const search_path *path_named(const char *name) {
    for (size_t i = 0; i < PK_LENGTH(PATHS); i++)
        if (strcmp(PATHS[i].name, name) == 0) return &PATHS[i];
    return NULL;
}

static const pk_search_kernel *kernel_of(const pk_tree *tree, const search_path *path) {
    return &pk_search_ops_of(tree)->kernels[path->kernel];
}

static bool can_serve(const search_path *path, const pk_tree *tree, const pk_search *search) {
    return search->k <= kernel_of(tree, path)->largest_k && path->serves(tree, search);
}

static void explain_refusal(const pk_tree *tree, const char *named, const pk_search *search) {
    char usable[256] = "";
    for (size_t i = 0; i < PK_LENGTH(PATHS); i++) {
        if (!can_serve(&PATHS[i], tree, search)) continue;
        size_t length = strlen(usable);
        snprintf(usable + length, sizeof usable - length, "%s%s", length ? ", " : "", PATHS[i].name);
    }
    const char *fault = path_named(named) ? "cannot serve this search" : "does not exist";
    pk_record_failure(tree->context, PK_BAD_ARGUMENT, "the path '%.40s' %s; choose from: %s", named, fault, usable);
}

/* Gives the named path, or else the first that serves and pays. NULL comes with a failure in the context. */
static const search_path *choose_path(const pk_tree *tree, const char *named, const pk_search *search) {
    for (size_t i = 0; i < PK_LENGTH(PATHS); i++) {
        const search_path *path = &PATHS[i];
        if (!can_serve(path, tree, search)) continue;
        if (named && strcmp(path->name, named) == 0) return path;
        if (!named && (!path->pays || path->pays(tree, search))) return path;
    }
    explain_refusal(tree, named ? named : "", search);
    return NULL;
}

pk_status pk_check_path(const pk_tree *tree, const char *named, const pk_search *search) {
    return choose_path(tree, named, search) ? PK_OK : PK_BAD_ARGUMENT;
}

static bool names_route(const pk_search_options *options, pk_route route) {
    const search_path *path = options->path ? path_named(options->path) : NULL;
    return path && path->route == route;
}

bool pk_needs_balanced_tree(const pk_search_options *options) {
    return options->traversal == PK_STACK_FREE || names_route(options, BY_BALANCED_TREE);
}

bool pk_may_add_spatial_tree(const pk_search_options *options) {
    return options->path ? names_route(options, BY_SPATIAL_TREE) : options->traversal == PK_ANY_TRAVERSAL;
}

/* In many dimensions, a GPU's screen may beat its walk by more than one walk for all radii would gain. */
bool pk_suits_tuned_walk(const pk_tree *tree, const char *named, const pk_search *search) {
    if (!tuned_serves(tree, search) || (named && strcmp(named, PK_TUNED_PATH) != 0)) return false;
    if (tree->context->device == PK_CPU) return true;
    return search->goal == BIN_PAIRS && (named || !has_many_dims(tree) || search->period);
}

/* ---- Taking a path ---- */

pk_status pk_need_spatial_tree(pk_tree *tree) {
    pk_context *context = tree->context;
    if (tree->spatial.records) return PK_OK;
    size_t mark = pk_scratch_mark(context);
    pk_points points = tree->shape;
    void *by_row = pk_scratch(context, (size_t)points.count, points.stride);
    PK_TRY(context->status);
    points.data = by_row;
    PK_TRY(PK_BACKEND(context, pk_balanced, points.type)->restore_order(context, &tree->balanced, by_row));
    PK_TRY(pk_build_spatial(tree, &points));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* Queries that are near each other visit the same nodes, so both trees have them taken in spatial order. */
static pk_status order_for_spatial_tree(pk_tree *tree, const pk_points *queries, pk_search *search) {
    pk_context *context = tree->context;
    pk_spatial *spatial = &search->spatial;
    if (queries_are_records(search)) {
        spatial->leaf_keys = NULL; /* the keys will name the leaves themselves */
        PK_TRY(pk_scratch_pairs(context, queries->count, sizeof(uint32_t), &search->order));
        return pk_search_ops_of(tree)->order_as_records(context, spatial, &search->order);
    }
    if (spatial->leaf_keys)
        return pk_order_points(context, queries, &spatial->region, spatial->key_bits, &search->order);
    PK_TRY(pk_scratch_pairs(context, queries->count, sizeof(uint32_t), &search->order));
    return pk_search_ops_of(tree)->order_by_leaf(context, spatial, queries, &search->order);
}

/* For the tuned path in periodic space, both the tree and the order of the queries may follow positions within one
 * period. */
static pk_status prepare_spatial_route(pk_tree *tree, const search_path *path, pk_search *search) {
    PK_TRY(pk_need_spatial_tree(tree));
    search->spatial = tree->spatial;
    pk_points positions = search->queries;
    if (search->period && path->kernel == TUNED_KERNEL) PK_TRY(pk_prepare_period(tree, search, &positions));
    if (search->goal == LINK_FRIENDS) return PK_OK; /* the queries are the tree's own records, which are in order */
    return order_for_spatial_tree(tree, &positions, search);
}

static pk_status order_for_balanced_tree(pk_tree *tree, pk_search *search) {
    if (search->queries.count < FEWEST_TO_SORT) return PK_OK;
    pk_region region;
    PK_TRY(pk_bulk_region(tree->context, &tree->balanced.points, tree->low, tree->high, QUERY_REGION_SLACK, &region));
    return pk_order_points(tree->context, &search->queries, &region, QUERY_KEY_BITS, &search->order);
}

static pk_status prepare_screen(pk_tree *tree, pk_search *search) {
    const pk_screen_ops *ops = pk_screen_ops_of(tree);
    if (ops->prepare) PK_TRY(ops->prepare(tree, search));
    search->cells = tree->cells;
    return PK_OK;
}

static pk_status take_path(pk_tree *tree, const search_path *path, pk_search *search) {
    search->route = path->route;
    search->balanced = tree->balanced;
    search->spatial = tree->spatial;
    if (path->route == BY_SPATIAL_TREE) PK_TRY(prepare_spatial_route(tree, path, search));
    if (path->route == BY_BALANCED_TREE) PK_TRY(order_for_balanced_tree(tree, search));
    if (path->kernel == SCREEN_KERNEL) PK_TRY(prepare_screen(tree, search));
    tree->context->path = path->name;
    return kernel_of(tree, path)->run(tree->context, search);
}

/* Walks the balanced tree with a limit on each query's steps. If any query reaches it, the answers are void. */
static pk_status take_path_on_trial(pk_tree *tree, const search_path *path, pk_search search, bool *gave_up) {
    pk_context *context = tree->context;
    size_t mark = pk_scratch_mark(context);
    search.allowance = STEPS_PER_BUILT_POINT * tree->shape.count / search.queries.count;
    search.gave_up = PK_SCRATCH(context, bool, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, search.gave_up, 0, sizeof(bool)));
    PK_TRY(take_path(tree, path, &search));
    PK_TRY(pk_transfer(context, gave_up, search.gave_up, sizeof(bool)));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status hold_trial(pk_tree *tree, const pk_search *search) {
    if (!is_chosen_by_trial(tree, search)) return PK_OK;
    if (tree->queries_so_far >= QUERIES_WORTH_A_FAIR_TRIAL) PK_TRY(pk_need_spatial_tree(tree));
    return pk_screen_ops_of(tree)->hold_trial(tree, search, &tree->winner);
}

static pk_status take_best_path(pk_tree *tree, pk_search *search) {
    PK_TRY(hold_trial(tree, search));
    const search_path *path = choose_path(tree, NULL, search);
    if (path && path->route == BY_BALANCED_TREE && search->traversal == PK_ANY_TRAVERSAL) {
        bool gave_up = false;
        PK_TRY(take_path_on_trial(tree, path, *search, &gave_up));
        if (!gave_up) return PK_OK;
        PK_TRY(pk_need_spatial_tree(tree)); /* after which the balanced one no longer pays */
        return take_best_path(tree, search);
    }
    return path ? take_path(tree, path, search) : PK_BAD_ARGUMENT;
}

/* A call of its own, on a copy of the search, so that another attempt can follow a failure. */
static pk_status attempt_best_path(pk_tree *tree, pk_search search) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, take_best_path(tree, &search));
}

/* A GPU's screen keeps a second copy of the points, and takes more scratch than any other path. So a search that runs
 * out of memory begins again without it. The trial may want a second tree too. If that does not fit, and would probably
 * not have helped, all pairs are compared, which takes hardly any memory. */
static pk_status take_best_path_that_fits(pk_tree *tree, pk_search *search) {
    if (!has_many_dims(tree)) return take_best_path(tree, search);
    pk_status status = attempt_best_path(tree, *search);
    bool may_keep_cells = pk_screen_ops_of(tree)->prepare && !tree->screen_lacks_room;
    if (status == PK_NO_MEMORY && may_keep_cells) {
        pk_destroy_cells(tree->context, tree->cells);
        tree->cells = NULL;
        tree->screen_lacks_room = true;
        status = attempt_best_path(tree, *search);
    }
    if (status == PK_NO_MEMORY && all_pairs_serves(tree, search) && is_tree_too_shallow(tree, search))
        return take_path(tree, path_named("all-pairs"), search);
    return status;
}

pk_status pk_run_search(pk_tree *tree, const char *named, pk_search *search) {
    if (named) {
        const search_path *path = choose_path(tree, named, search);
        return path ? take_path(tree, path, search) : PK_BAD_ARGUMENT;
    }
    if (search->traversal == PK_ANY_TRAVERSAL) tree->queries_so_far += search->queries.count;
    return take_best_path_that_fits(tree, search);
}
