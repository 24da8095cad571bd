/* Some of the columns that a reader keeps. One table serves as payload, as whole rows and as values to average. */
#pragma once

#include "common/tool.h"

typedef struct {
    int32_t *places; /* in the reader's tables; for free() */
    int count;
} column_view;

/* Those of a list as --keep takes it, in which "all" is every column that is no coordinate. */
column_view view_of_list(const run_state *run, pk_reader *reader, const char *list);
/* All the kept ones, in the file's order. */
column_view view_of_whole_rows(const pk_reader *reader);
/* Describes them as they are in one of the reader's tables, from a row on. */
void look_through(const column_view *view, const pk_table *table, int64_t first_row, pk_column *columns);
