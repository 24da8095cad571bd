/* The CPU's loops over the steps of arrange_fast.h. */
#include "kdtree/build/arrange_fast.h"

static pk_status count_open_words(pk_context *context, const pk_tie_sort *sort, uint32_t *most) {
    uint32_t known = 0;
#pragma omp parallel for num_threads(pk_threads_for(context, sort->pairs.count)) reduction(max : known)
    for (int64_t place = 0; place < sort->pairs.count; place++) known = open_words_at(sort, place, known);
    *most = known;
    return PK_OK;
}

static pk_status write_next_keys(pk_context *context, const pk_tie_sort *sort) {
#pragma omp parallel for num_threads(pk_threads_for(context, sort->pairs.count))
    for (int64_t place = 0; place < sort->pairs.count; place++) write_next_key(sort, place);
    return PK_OK;
}

static pk_status rank_runs(pk_context *context, const pk_tie_sort *sort) {
#pragma omp parallel for num_threads(pk_threads_for(context, sort->pairs.count))
    for (int64_t place = 0; place < sort->pairs.count; place++) rank_in_run(sort, place);
    return PK_OK;
}

static pk_status gather(pk_context *context, const pk_gather *copy) {
#pragma omp parallel for num_threads(pk_threads_for(context, copy->count))
    for (int64_t i = 0; i < copy->count; i++) {
        size_t row = (size_t)(copy->rows ? copy->rows[i] : i);
        memcpy((char *)copy->to + (size_t)i * copy->to_stride, (const char *)copy->from + row * copy->from_stride,
               copy->bytes);
    }
    return PK_OK;
}

const pk_arrange_fast_ops pk_arrange_fast_cpu = {count_open_words, write_next_keys, rank_runs, gather};
