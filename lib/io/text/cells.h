/* What a cell of a table holds: a number, something that stands where a number was meant, or a word. */
#pragma once

#include "io/text/lines.h"
#include "pointkit.h"

/* In order of how much they show their column to be one of numbers: from CELL_MARK on, a number was meant. */
typedef enum {
    CELL_EMPTY,
    CELL_WORD,
    CELL_MARK,    /* for a missing number, such as NA or #REF! */
    CELL_DAMAGED, /* a number in brackets, with a sign such as % or with thousands; its column is refused, not passed
                     over */
    CELL_NUMBER
} pk_cell_kind;

pk_cell_kind pk_kind_of_cell(pk_span cell);
/* A comma is taken as a decimal comma here; whether the table allows one is for the caller to say. */
bool pk_parse_cell(pk_span cell, pk_type type, double *value);
bool pk_is_missing_mark(pk_span cell);
/* words.c: a word such as "unknown" that stands for a missing number; and one such as kg or m/s, or a ruled line. */
bool pk_is_excuse(pk_span cell);
bool pk_is_unit(pk_span cell);
/* Whether it could be a number with its thousands parted, such as 12,345 or 1.234,5. */
bool pk_may_have_thousands(pk_span cell);
/* Whether a spreadsheet would run the cell as a formula, once any leading apostrophes were gone. In CSV such a cell
 * gets one more apostrophe, which reading takes off again. */
bool pk_needs_formula_guard(pk_span cell);
