/* The points that kdtree-query searches, from their file to a tree or a forest. All ranks call these. */
#pragma once

#include "query.h"

/* Reads the points, or takes a tree file's, or shares them out. */
void take_points(query_job *job);
/* Widens the points if need be. It reads the first batch of queries, which has its say too. */
void choose_precision(query_job *job);
/* The points as a share, even if they are held. Then they must be held by row. */
share *share_of_points(query_job *job);
/* Makes what is searched, on the run's device. */
void plant_tree(query_job *job);
void close_points(query_job *job);
