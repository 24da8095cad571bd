/* Writing the rows that the steps have chosen. */
#pragma once

#include "steps.h"

/* False if nobody reads the output any more. */
bool write_chosen_rows(const settings *asked, const row_batch *batch, output *file);
