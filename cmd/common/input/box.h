/* The periodic box that a simulation's file records, as it lies along the coordinates that were chosen. */
#pragma once

#include "common/run/run.h"

typedef struct {
    double low;
    double length; /* 0 if the coordinate is not periodic */
} periodic_side;

/* Only the columns x, y and z lie along the box. Any other coordinate is open. */
periodic_side side_along(const pk_reader *reader, int axis);
/* Whether the box is periodic along any coordinate. */
bool has_periodic_box(const pk_reader *reader);

/* The lengths of --period. */
typedef struct {
    double lengths[PK_MAX_DIMS];
    int count; /* 0 without a box */
} box_lengths;

option_parser parse_period; /* box_lengths */

/* Makes one length serve every dimension. False if the user has turned the box off. */
bool spread_period(box_lengths *period, int dims);
/* No lengths describe a sheared box, so it is refused even if the user gives some. */
void refuse_shear(const pk_reader *input);
/* For a tool with one input: the box of --period, or else the one that the input records. */
void settle_box(box_lengths *period, const pk_reader *input);
