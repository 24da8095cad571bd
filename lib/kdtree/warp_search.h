/* The GPU's fastest search, for few dimensions and short lists. */
#pragma once

#include "core/real.h"
#include "kdtree/tree.h"

bool PK_TYPED(pk_warp_search_serves)(const pk_spatial *tree, const pk_search *search);
pk_status PK_TYPED(pk_warp_search)(pk_context *context, const pk_spatial *tree, const pk_search *search,
                                   const pk_pairs *order);
