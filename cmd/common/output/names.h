/* Naming the columns of an output. */
#pragma once

#include "common/run/run.h"

/* In any letter case. */
bool has_column(const pk_column *columns, int count, const char *name);
/* The name itself if none of the columns has it, and otherwise with _2, _3 and so on. For free(). */
char *unused_name(const char *wanted, const pk_column *columns, int count);
/* Gives name_N. For free(). */
char *numbered_name(const char *name, int number);

/* PLY and LAS want an x, a y and a z, so the coordinates among the input's columns get those names if none has them. */
void name_axes(const run_state *run, const pk_reader *input, pk_column *columns, int count);
