/* Where a tool computes: --device, and the GPU's start while the input is read. */
#pragma once

#include "options.h"
#include "pointkit.h"

/* The context for files, and for work on the CPU. */
extern pk_context *host;
extern pk_context_options device_options;

option_parser parse_device;
void open_host(void);

/* Work is given in seconds on one core. This starts the GPU in the background, if it is wanted or will pay. */
void expect_work(double core_seconds);
/* Before the tool exits: CUDA must not be torn down while it starts. */
void wait_for_gpu(void);
/* The context to compute on. */
pk_context *choose_device(double core_seconds);
/* Checks a computation, as check() does. But if a GPU that nobody asked for proves too small or fails, this moves to
 * the CPU and gives false: the call is to be made again. */
bool computed(pk_context **device, pk_status status, const char *file);
const char *device_name(void);
