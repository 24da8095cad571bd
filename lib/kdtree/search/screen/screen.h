/* What each device has for many dimensions: a fast way to compare all pairs, and a trial that says when to use it. */
#pragma once

#include "kdtree/search/search.h"

PK_BEGIN_C

typedef struct {
    int fewest_dims; /* below this, a tree always wins */
    /* Says what would answer a search soonest, by counting work and not by a clock. It may use the
     * search's places for answers. */
    pk_status (*hold_trial)(pk_tree *tree, const pk_search *search, pk_contender *winner);
    /* Gives the tree what the screen keeps with it, for this search. NULL if the screen keeps nothing. */
    pk_status (*prepare)(pk_tree *tree, const pk_search *search);
} pk_screen_ops;

/* tree_trial_cpu.c and gpu/trial_gpu.cu */
PK_DECLARE_BACKENDS(pk_screen_ops, pk_screen);

static inline const pk_screen_ops *pk_screen_ops_of(const pk_tree *tree) {
    return PK_BACKEND(tree->context, pk_screen, tree->shape.type);
}

/* screen_search_cpu.c and gpu/search_gpu.cu: the kernels of the path "screen". */
pk_status pk_screen_search_f32(pk_context *context, const pk_search *search);
pk_status pk_screen_search_f64(pk_context *context, const pk_search *search);
pk_status pk_tensor_search_f32(pk_context *context, const pk_search *search);
pk_status pk_tensor_search_f64(pk_context *context, const pk_search *search);

PK_END_C
