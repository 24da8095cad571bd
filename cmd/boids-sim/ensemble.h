/* --runs and --vary: many runs, and a row of figures for each. */
#pragma once

#include "settings.h"

/* Does all the work of such a run of the tool, and gives its exit status. */
int run_ensemble(run_state *run, settings *asked);
