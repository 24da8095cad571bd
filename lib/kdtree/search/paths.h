/* The named ways to carry out a search, and the choice among them. */
#pragma once

#include "kdtree/search/search.h"

#define PK_TUNED_PATH "spatial-tuned"

/* Chooses a path, or takes the one that is `named` unless that is NULL, and runs the search by it. */
pk_status pk_run_search(pk_tree *tree, const char *named, pk_search *search);
/* For a search that has nothing to do: fails only if pk_run_search() would refuse the name. */
pk_status pk_check_path(const pk_tree *tree, const char *named, const pk_search *search);

/* Gives a balanced tree a spatial one over the same points, unless it has one. */
pk_status pk_need_spatial_tree(pk_tree *tree);

/* Whether the options ask for something that only a balanced tree can do. */
bool pk_needs_balanced_tree(const pk_search_options *options);
/* Whether a search with these options may give a balanced tree a spatial one. */
bool pk_may_add_spatial_tree(const pk_search_options *options);
/* Whether the tuned path should take a search with the goal BIN_PAIRS or VISIT_LISTS, which no other path serves. */
bool pk_suits_tuned_walk(const pk_tree *tree, const char *named, const pk_search *search);
/* Whether using the search's tolerance can be faster than answering it exactly. */
bool pk_tolerance_pays(const pk_tree *tree, const pk_search *search);
