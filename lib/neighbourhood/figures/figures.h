/* A batch of neighbour lists in device memory, and the passes that reduce each list to figures. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

enum { SHAPE_DIMS = 3 };

/* Kernels take this by value. Every pointer in it is to the device's memory. */
typedef struct {
    pk_neighbour_lists lists;
    int32_t k;
    pk_points queries, points;
    const int32_t *order; /* in which a GPU takes the queries, or NULL for their own */
    bool includes_query;  /* in its own neighbourhood */
    bool has_viewpoint, is_periodic;
    double viewpoint[SHAPE_DIMS];
    double period[SHAPE_DIMS]; /* 0 where space is open */
    const pk_figure *figures;
    int32_t figure_count;
    bool has_shapes, has_others; /* among those */
    int64_t first_result;        /* the place of the batch's first query among the results */
    int32_t *ballots;            /* scratch for commonest values */
    int ballots_per_place;       /* of the lists; 0 if no figure needs any */
} pk_figure_batch;

enum { BALLOTS_PER_PLACE = 3 };

/* pk_figure_kind lists those of distances, then those of values, and last those of shapes. */
PK_INLINE bool is_of_shape(pk_figure_kind kind) { return kind >= PK_CURVATURE; }
PK_INLINE bool is_of_values(pk_figure_kind kind) { return kind >= PK_MEAN_VALUE && !is_of_shape(kind); }

pk_status pk_reduce_lists_cpu(pk_context *context, const pk_figure_batch *batch);
pk_status pk_reduce_lists_gpu(pk_context *context, const pk_figure_batch *batch);

/* For the CPU, whose walk hands over each query's neighbours as it finds them. The batch needs no lists. Each thread
 * has `room` for so many neighbours, and each query must fit in that. */
pk_status pk_reduce_during_walk(pk_tree *tree, const pk_search_options *search, const pk_metric *metric,
                                const pk_figure_batch *batch, const int32_t *counts, int64_t room);

PK_END_C
