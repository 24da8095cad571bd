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

/* Clears the flag of each row that fails, and returns how many of those were set. */
int64_t apply_condition(const condition *where, const pk_reader *input, int threads, uint8_t *kept);
