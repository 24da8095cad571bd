/* A second spatial tree, for points that are spread over several periods. Only the tuned path walks it.
 *
 * In the ordinary tree, a query has neighbours in every period, so a search grows with their number until it is
 * quadratic. This tree is ordered by where the points fall within one period. Its records keep the points' own
 * coordinates, so distances round as they always do. A node's box holds an image of each of its points, and is padded
 * by what rounding can add at the points' real size. The box of a node of duplicates is the point itself. */
#pragma once

#include "kdtree/search/search.h"

PK_BEGIN_C

/* Readies a periodic search for the tuned path. It gets the wrapped tree in place of the ordinary one if that pays, and
 * the tree keeps that. `positions` are the queries, moved by whole periods to where the search's tree lies if they are
 * not there already. They are only for sorting. */
pk_status pk_prepare_period(pk_tree *tree, pk_search *search, pk_points *positions);

/* ---- What each device does: a loop around one of the steps in wrapping.h ---- */

typedef struct {
    /* Packs images of the points that lie within half a period of the centre. */
    pk_status (*wrap)(pk_context *context, const pk_points *points, const void *period, const double *centre,
                      void *images);
    pk_status (*restore_records)(pk_context *context, const pk_spatial *ordinary, const pk_spatial *wrapped);
    /* Nodes `first` to `end` - 1, which are one level. `true_boxes` has room for a copy of every node. */
    pk_status (*refit)(pk_context *context, const pk_spatial *wrapped, int32_t first, int32_t end, void *true_boxes);
} pk_wrapping_ops;

PK_DECLARE_BACKENDS(pk_wrapping_ops, pk_wrapping);

PK_END_C
