/* Notes on a clustering that may not be what the user meant. */
#pragma once

#include "clustering.h"

/* Suggests --standardize if one named column holds nearly all the variance. */
void note_dominant_column(clustering *job);
/* Of a fit: empty clusters, and iterations that ran out. */
void note_shortcomings(const clustering *job);
