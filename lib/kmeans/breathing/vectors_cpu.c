/* The steps of vectors.h on the host. */
#include "kmeans/breathing/steps.h"

pk_status pk_take_vector_step_cpu(pk_context *context, const pk_vector_work *work, int32_t items) {
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)items * work->vectors.dims / 4))
    for (int32_t item = 0; item < items; item++) take_vector_step(work, item);
    return PK_OK;
}
