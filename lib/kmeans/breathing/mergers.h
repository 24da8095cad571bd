/* Merging neighbouring clusters. No point is read. */
#pragma once

#include "kmeans/breathing/clusters.h"

/* Lists pairs of a cluster and its nearest neighbour, the cheapest first, with no cluster in two of them. There must be
 * at least two clusters, and room for k mergers. */
pk_status pk_find_mergers(pk_clusters *clusters, pk_change *mergers, int32_t *count);

/* Makes the cheapest of those, up to `most`. */
pk_status pk_merge_clusters(pk_clusters *clusters, int32_t most);
