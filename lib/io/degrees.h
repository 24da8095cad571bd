/* Recognising longitudes and latitudes. */
#pragma once

#include "io/reader.h"

/* The columns that are so named, or a geographic LAS file's x and y. Refuses a name that two columns have. Gives -1 for
 * both unless there is one of each. */
pk_status pk_find_degree_columns(pk_reader *reader, int *longitude, int *latitude);
/* Makes the longitude the first of the chosen coordinates, if their names say that it is the second. */
void pk_put_longitude_first(pk_reader *reader);
