/* Finding good centres: each kind of start, with restarts. */
#pragma once

#include "kmeans/engine/engine.h"

/* The most centres that an engine for these options holds at once. */
int32_t pk_most_centres(const pk_kmeans_options *options, int64_t points);

/* The engine's points must all have positive weight. Under PK_INIT_GIVEN the fit holds the start. It ends as the fit
 * that was iterated last. */
pk_status pk_find_centres(pk_engine *engine, pk_fit *fit);
