/* Reading one cell of a column, whatever its type. */
#pragma once

#include <stdbool.h>

#include "pointkit.h"

static inline bool holds_text(const pk_column *column) { return column->as_text || column->type == PK_TEXT; }

/* Of a column that holds text. */
const char *text_of_cell(const pk_column *column, int64_t row);
/* Of any other. A long double holds every double and every 64-bit integer. */
long double number_of_cell(const pk_column *column, int64_t row);
