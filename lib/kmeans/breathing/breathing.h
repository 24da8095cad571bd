/* The default start. It grows its centres by splitting clusters, and then "breathes": it adds centres by splitting,
 * iterates, takes as many away by merging, and keeps the result if the error has fallen (after Fritzke, 2020).
 *
 *     breathing.c     the plan: which of these steps, on which sample
 *     splits.c        every cluster tries a split at once, in a few passes over the points (trials.h)
 *     mergers.c       neighbouring clusters are merged, from their means and weights alone (neighbours.h)
 *     clusters.c      Lloyd's iterations with momentum, which the host steers a pass at a time
 *
 * Nothing here takes K steps one after another, as k-means++ does. */
#pragma once

#include "kmeans/engine/engine.h"

/* The most centres that it holds at once, for this K. */
int64_t pk_most_while_breathing(int32_t k);

/* Finds fit->k centres, and iterates until that gains next to nothing, which fit->converged says. The engine's labels
 * are then not yet the fit's. */
pk_status pk_breathe(pk_engine *engine, uint64_t seed, pk_fit *fit);
