/* The CPU's tuned kernel, which has a visitor of the gangs' walk for each goal. Each has a file of its own. */
#pragma once

#include "core/real.h"
#include "kdtree/search/search.h"

pk_status PK_TYPED(pk_gang_nearest)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_count)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_sum)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_groups)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_pairs)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_lists)(pk_context *context, const pk_search *search);
