/* The column of the points behind a field such as mean:COLUMN, as the numbers that the library works on. */
#pragma once

#include "fields.h"

typedef struct {
    char *header;     /* of the field's column */
    double *numbers;  /* for each point, or NaN. For mode:, the number of the first point that has the same cell. */
    bool has_gaps;    /* some are NaN, or there are none */
    pk_column cells;  /* for each point */
    pk_table *picked; /* holds those, if some rows have no point */
} value_column;

/* The columns that the fields name, as a list for the reader, after `others` if that is not NULL. NULL, or for free().
 */
char *columns_of_fields(const field_list *fields, const char *others);
/* The reader has given all its points, and this table. */
value_column take_values(run_state *run, const print_field *field, pk_reader *reader, const pk_points *points,
                         const pk_table *table);
void free_values(value_column *values);
