/* The conditions of --where. */
#pragma once

#include "common/tool.h"

/* A value to equal, or a closed range to lie in. A long double holds every double and every 64-bit integer. */
typedef struct {
    const char *text; /* NULL for a range */
    bool is_numeric;
    long double low, high;
} wanted_value;

typedef struct {
    char *column; /* a name, or a number from 1; the values' text follows it in this allocation */
    bool is_negated;
    wanted_value *values;
    int value_count;
} condition;

condition parse_condition(const char *text);
void free_condition(condition *where);

/* The column of the input's latest table that the condition is about. */
const pk_column *column_of_condition(const condition *where, const pk_reader *input, const pk_table *table);

/* Clears the flag of each of the rows that fails, and returns how many of those were set. `on_grid` says that the
 * doubles were worked out from steps and a scale, and so may be a rounding off the decimals that they stand for. */
int64_t apply_condition(const condition *where, const pk_column *column, int64_t rows, bool on_grid, int threads,
                        uint8_t *kept);
