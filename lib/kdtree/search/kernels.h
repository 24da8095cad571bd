/* The specialised kernels that have files of their own, for each device's table of operations. */
#pragma once

#include "kdtree/search/answer.h"

/* The largest k that each of them takes. */
enum { MOST_BY_WARP = REAL_IS_FLOAT ? 64 : 32, MOST_IN_REGISTERS = 32 };

/* gang/nearest_cpu.c, gang/count_cpu.c and gang/groups_cpu.c: the CPU's tuned kernel, which has a visitor a goal. */
pk_status PK_TYPED(pk_gang_nearest)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_count)(pk_context *context, const pk_search *search);
pk_status PK_TYPED(pk_gang_groups)(pk_context *context, const pk_search *search);
/* warp/nearest_gpu.cu: the GPU's tuned kernel. */
pk_status PK_TYPED(pk_warp_search)(pk_context *context, const pk_search *search);
/* list_search_gpu.cu: the GPU's register kernel. */
pk_status PK_TYPED(pk_list_search)(pk_context *context, const pk_search *search);
