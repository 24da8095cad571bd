/* What search.c offers to the library's other searches, such as turning a caller's options into a search. */
#pragma once

#include "core/sort.h"
#include "kdtree/search/search.h"

/* A search, and the path that the caller has named for it, if any. */
typedef struct {
    pk_search search;
    const char *path;
    const double *period; /* the caller's, in host memory */
} pk_search_call;

/* Checks the options, and puts their period on the device. */
pk_status pk_take_options(const pk_tree *tree, const pk_search_options *given, pk_goal goal, pk_search_call *call);
/* Brings the queries to the device in the tree's precision, and refuses any whose coordinates cannot be used. */
pk_status pk_take_queries(const pk_tree *tree, const pk_points *given, pk_search_call *call);
/* Brings the starts of so many lists to the device, unless they lie there, and checks them. */
pk_status pk_take_starts(pk_context *context, const int64_t **starts, int64_t count, pk_list_extent *extent);
/* The largest squared distance that counts as within the radius: every one whose root rounds to no more. */
double pk_squared_radius(double radius, pk_type type);

/* pk_tree_count() for a caller who only asks which counts are `enough`. Those may come out lower, but never below that.
 */
pk_status pk_count_until(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t enough,
                         int32_t *counts);

pk_status pk_check_summand(pk_context *context, pk_summand summand);
/* pk_tree_sum() without the rounding, for sums that go on in other trees. */
pk_status pk_tree_open_sums(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                            pk_summand summand, int32_t *counts, pk_sum *sums, double *farthest);

/* Shows the visitor each query's neighbours within the radius. Only the CPU's tuned path can. */
bool pk_can_visit_lists(const pk_tree *tree, const pk_search_options *options, const char *path);
pk_status pk_visit_lists(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                         const pk_list_visitor *visitor);
