/* The passes of groups.c on the CPU. */
#include "neighbourhood/groups/passes.h"

pk_status pk_pass_over_groups_cpu(pk_context *context, const pk_group_arrays *arrays, pk_group_pass pass,
                                  int32_t items) {
#pragma omp parallel for num_threads(pk_threads_for(context, items))
    for (int32_t item = 0; item < items; item++) make_group_pass(arrays, pass, item);
    return PK_OK;
}
