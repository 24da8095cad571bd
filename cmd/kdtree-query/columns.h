/* What each field of --print makes of a batch of answers: one or more columns. */
#pragma once

#include "answers.h"

typedef struct {
    result_column *columns;
    int count;
    /* What the columns point into: */
    void **arrays;
    int array_count;
    pk_table *tables[MOST_FIELDS];
    int table_count;
} field_columns;

/* The batch's lists have a place for each of its lines, skipped ones too. Their rows are renumbered as the file's. */
field_columns make_columns(const printer *print, const answers *batch);
void free_columns(field_columns *made);
