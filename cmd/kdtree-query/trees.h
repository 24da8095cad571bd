/* The tree or the forest that kdtree-query searches. */
#pragma once

#include "search.h"

/* Makes what the plan says. If it `may_decline`, it gives false for want of memory, instead of ending the tool. */
bool begin_search(search *job, bool may_decline);
void release_copies(search *job);
/* For after each call of the library. */
void give_back_scratch(const search *job);
