/* A tool's output files: whole or absent, however the tool ends. */
#pragma once

#include <stdbool.h>

#include "pointkit.h"

/* From here on, exits and signals drop what is unfinished. */
void watch_over_outputs(void);
/* Between these two, a signal that would end the tool waits. */
void hold_signals(void);
void release_signals(void);

/* With no format, the extension picks it. The path must last as long as the writer. What any rank but the first writes
 * goes nowhere. */
pk_writer *open_writer(const char *path, const char *format);
/* Checks a write. False if nobody reads that output any more: the tool should stop writing, and finish its others. */
bool written(pk_writer *writer, pk_status status);
/* The file is then not put in place. */
void abandon(pk_writer *writer);
/* These put outputs in place and close them, the latest opened first. */
void commit_last_output(void);
void commit_outputs(void);
