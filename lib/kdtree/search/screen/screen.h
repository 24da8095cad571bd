/* What the CPU has for many dimensions: a fast way to compare all pairs, and a trial that says when to use it. */
#pragma once

#include "kdtree/search/search.h"

/* screen_search_cpu.c: the kernel of the path "screen". */
pk_status pk_screen_search_f32(pk_context *context, const pk_search *search);
pk_status pk_screen_search_f64(pk_context *context, const pk_search *search);

/* tree_trial_cpu.c: whether the tree would answer a search in open space sooner than the screen. It walks the tree for
 * a few of the queries, and uses their places among the answers to do so. */
bool pk_tree_beats_screen_f32(const pk_tree *tree, const pk_search *search);
bool pk_tree_beats_screen_f64(const pk_tree *tree, const pk_search *search);

static inline bool pk_tree_beats_screen(const pk_tree *tree, const pk_search *search) {
    return PK_OF_PRECISION(pk_tree_beats_screen, tree->shape.type)(tree, search);
}
