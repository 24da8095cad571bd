/* What the public searches share: turning a caller's options into a search. */
#pragma once

#include "kdtree/search/search.h"

/* A search, and the path that the caller has named for it, if any. */
typedef struct {
    pk_search search;
    const char *path;
} pk_search_call;

/* Checks the options, and puts their period on the device. */
pk_status pk_take_options(const pk_tree *tree, const pk_search_options *given, pk_goal goal, pk_search_call *call);
