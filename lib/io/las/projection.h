/* What a LAS file's coordinate system says about its units. */
#pragma once

#include "io/las/header.h"

/* Whether a VLR or an EVLR of the kind PROJECTION_VLR makes x and y a longitude and a latitude. */
bool pk_says_geographic(const char *head, pk_span contents);
