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
    bool includes_query; /* in its own neighbourhood */
    bool has_viewpoint;
    double viewpoint[SHAPE_DIMS];
    double period[SHAPE_DIMS]; /* 0 where space is open */
    const pk_figure *figures;
    int32_t figure_count;
    int64_t first_result; /* the place of the batch's first query among the results */
    int32_t *ballots;     /* for commonest values: BALLOTS_PER_PLACE for each place of the lists */
} pk_figure_batch;

enum { BALLOTS_PER_PLACE = 3 };

PK_INLINE bool is_of_shape(pk_figure_kind kind) { return kind >= PK_CURVATURE; }
PK_INLINE bool is_of_values(pk_figure_kind kind) { return kind >= PK_MEAN_VALUE && !is_of_shape(kind); }

/* Each works out the figures of its own kinds. They are apart so that the first needs few registers on a GPU. */
typedef struct {
    pk_status (*reduce_lists)(pk_context *context, const pk_figure_batch *batch);
    pk_status (*reduce_shapes)(pk_context *context, const pk_figure_batch *batch);
} pk_figure_ops;

extern const pk_figure_ops pk_figures_cpu, pk_figures_gpu;

PK_END_C
