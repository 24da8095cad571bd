/* From the library's results to kmeans' outputs: the centres, a line for each point, and the catalogue. */
#pragma once

#include "clustering.h"

/* Call this before the library, for each batch of points. */
void expect_results(clustering *job);
/* And this after it. False if there is no batch to come, or nobody to read its labels. */
bool write_results(clustering *job);
/* Once all points have their labels. */
void write_cluster_catalogue(clustering *job);
void close_results(clustering *job);
