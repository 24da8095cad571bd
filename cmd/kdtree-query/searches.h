/* kdtree-query's work: a batch of queries is searched while the one before is printed. */
#pragma once

#include "search.h"

/* False if nobody reads the output any more. */
bool answer(search *job, const pk_points *queries, pk_table rows);
/* Waits until all is printed. The other ranks come here at once, and answer what rank 0 asks until it does. */
void end_search(search *job);
