/* The part of a search's plan for memory that the library itself follows. The rest is public: see pk_plan_search(). */
#pragma once

#include "core/context.h"

/* How many of a feed's points a forest can hold in one tree. On ranks, call pk_place_among_ranks() first, so that those
 * that share a GPU divide its memory. */
pk_status pk_plan_forest_part(pk_context *context, const pk_feed *feed, int64_t *rows);

/* Whether the context can spare what a wrapped tree of the points (search/periodic/wrapped.h) takes while it is built.
 */
bool pk_can_afford_wrapping(pk_context *context, const pk_points *points);
