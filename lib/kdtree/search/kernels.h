/* The specialised kernels that have files of their own, for each device's table of operations. */
#pragma once

#include "kdtree/search/answer.h"

enum { MOST_IN_REGISTERS = 32 }; /* the largest k of the register kernel */

/* warp/tuned_gpu.cu: the GPU's tuned kernel. */
pk_status PK_TYPED(pk_warp_search)(pk_context *context, const pk_search *search);
/* warp/order_gpu.cu: two of the GPU's operations. */
pk_status PK_TYPED(pk_order_by_leaf_gpu)(pk_context *context, const pk_spatial *tree, const pk_points *queries,
                                         pk_pairs *pairs);
pk_status PK_TYPED(pk_order_as_records_gpu)(pk_context *context, const pk_spatial *tree, pk_pairs *pairs);
/* list_search_gpu.cu: the GPU's register kernel. */
pk_status PK_TYPED(pk_list_search)(pk_context *context, const pk_search *search);
