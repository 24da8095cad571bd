/* A flock's start: from a file, or from -n. All ranks call these. */
#pragma once

#include "settings.h"

/* Makes the flock on the device that suits it. A box that the start records goes into the settings. */
pk_flock *start_flock(run_state *run, settings *asked, int64_t *total);
/* For an ensemble: every rank gets all the boids of the file. Their data is for free(). */
pk_points read_whole_start(run_state *run, settings *asked);

/* A guess at the time that one core would take for a flock of so many. */
double core_seconds(const settings *asked, int64_t count);
/* Ends the tool unless a flock that is divided among so many ranks fits. */
void require_room_for_boids(const run_state *run, int64_t total, int ranks);
