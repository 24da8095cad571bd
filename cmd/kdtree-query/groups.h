/* --print group: every point's label is found before any line is written. */
#pragma once

#include "query.h"

/* All ranks call this. It writes the catalogue too. */
void find_groups(query_job *job);
void close_groups(query_job *job);
