/* Where a tool computes: --device, the GPU's start while the input is read, and the fall-back to the CPU. */
#pragma once

#include "run.h"

option_parser parse_device; /* device_choice */
/* Opens the contexts on the CPU. Until choose_device(), the run's device is the host. */
void open_host(run_state *run);

/* Work is given in seconds on one core. This starts the GPU in the background, if it is wanted or will pay. */
void expect_work(run_state *run, double core_seconds);
/* Sets the run's device. */
void choose_device(run_state *run, double core_seconds);
/* After that, for a variant that the user asked for and that only a GPU has. */
void note_if_on_cpu(const run_state *run, const char *variant);
/* Before the tool exits: CUDA must not be torn down while it starts. */
void wait_for_gpu(run_state *run);

/* Does a computation on the run's device, and checks it. If a GPU that nobody asked for proves too small or fails, the
 * run moves to the CPU and the computation is done again there. `file` is as for check(). */
typedef pk_status computation(pk_context *device, void *job);
void compute(run_state *run, computation *work, void *job, const char *file);
