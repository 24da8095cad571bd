/* Which function takes each step of vectors.h. */
#pragma once

#include "kmeans/breathing/split_steps.h"

PK_INLINE void take_vector_step(const pk_vector_work *work, int32_t i) {
    const pk_vectors *vectors = &work->vectors;
    switch (work->step) {
    case PLACE_CENTRE: place_centre(work, i); break;
    case TAKE_MEAN: take_mean(vectors, i); break;
    case ROUND_MEAN: round_mean(vectors, i); break;
    case LAY_FIRST_PLANE: lay_first_plane(work, i); break;
    case WEIGH_PEELING: work->split.peeling_gains[i] = peeling_gain(work, i); break;
    case PLACE_HALVES: place_halves(work, i); break;
    case PEEL_IF_BETTER: peel_if_better(work, i); break;
    case MAKE_SPLIT: make_split(work, work->changes[i].cluster, work->k + i); break;
    case COST_MERGER: vectors->figures[i] = cost_of_merger(work, i, work->neighbours[i]); break;
    case BLEND_MEANS: blend_means(vectors, work->blends[i], i); break;
    }
}
